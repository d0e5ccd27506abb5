/* A whole backend, outside Tenon. Its "vendor" is the C maths library, and a model is text: the word MATH,
   and then the names of functions to apply in turn to each element. docs/writing-a-backend.md goes through
   it. */
#include <stdio.h>

#include "support.h"

#define MOST_STEPS 16

typedef struct math_model {
  void *library;
  float (*steps[MOST_STEPS])(float);
  size_t step_count;
  float gain;
  tenon_spare result;
} math_model;

static const tenon_core *core;

static tenon_status open_runtime(const tenon_core *given_core, void *library, void **runtime,
                                 tenon_report *report) {
  core = given_core;
  *runtime = library;
  return core->symbol(library, "expf") ? TENON_OK
                                       : core->fail(report, TENON_BACKEND_NOT_FOUND, "it has no expf");
}

static tenon_status probe(void *runtime, tenon_report *report) {
  (void)runtime;
  core->add_version(report, "1.0");
  tenon_add_plain_device(core, report, "cpu", "cpu", 0);
  return TENON_OK;
}

static tenon_status create(void *runtime, void **result, tenon_report *report) {
  math_model *model = *result = calloc(1, sizeof *model);
  if (!model) return tenon_out_of_memory(core, report);
  model->library = runtime;
  model->gain = 1;
  return TENON_OK;
}

static tenon_status load(void *state, const tenon_request *request, tenon_report *report) {
  math_model *model = state;
  const char *text = request->files[0]->data;
  char word[32], spaced[40];
  int used;
  if (sscanf(text, "%31s%n", word, &used) != 1 || strcmp(word, "MATH") != 0)
    return core->fail(report, TENON_INVALID_MODEL, "it does not start with MATH");
  for (text += used; sscanf(text, "%31s%n", word, &used) == 1; text += used) {
    /* A model must not be able to call whatever it likes. */
    snprintf(spaced, sizeof spaced, " %s ", word);
    if (!strstr(" expf logf sqrtf tanhf floorf ", spaced))
      return core->fail(report, TENON_UNSUPPORTED, "there is no step \"%s\"", word);
    if (model->step_count == MOST_STEPS)
      return core->fail(report, TENON_LIMIT_EXCEEDED, "it has over %d steps", MOST_STEPS);
    model->steps[model->step_count++] = (float (*)(float))core->symbol(model->library, word);
  }
  const char *gain = tenon_option_text(request, "gain");
  if (gain) model->gain = strtof(gain, NULL);

  core->add_graph(report, "main");
  tenon_port port = {.name = "x", .kind = TENON_TENSOR, .dtype = TENON_FLOAT32, .rank = -1};
  core->add_port(report, false, &port, sizeof port);
  port.name = "y";
  core->add_port(report, true, &port, sizeof port);
  return TENON_OK;
}

static tenon_status run(void *state, uint32_t graph, tenon_inputs inputs, tenon_outputs outputs,
                        tenon_report *report) {
  (void)graph;
  math_model *model = state;
  if (!outputs[0]->used) return TENON_OK;
  /* The result has the input's shape. It goes to the caller's memory if that shape was expected. */
  if (!tenon_reserve_output(outputs[0], inputs[0], &model->result)) return tenon_out_of_memory(core, report);
  const float *x = inputs[0]->data;
  float *y = outputs[0]->data;
  for (size_t at = 0; at < inputs[0]->size / sizeof *x; at++) {
    float value = x[at];
    for (size_t step = 0; step < model->step_count; step++) value = model->steps[step](value);
    y[at] = value * model->gain;
  }
  return TENON_OK;
}

static tenon_status destroy(void *state, tenon_report *report) {
  (void)report;
  math_model *model = state;
  free(model->result.data);
  free(model);
  return TENON_OK;
}

TENON_EXPORT const tenon_backend *tenon_backend_entry(void) {
  static const tenon_backend backend = {
      .abi = TENON_BACKEND_ABI,
      .struct_size = sizeof backend,
      .name = "math",
      .open = open_runtime,
      .probe = probe,
      .create = create,
      .load = load,
      .run = run,
      .destroy = destroy,
  };
  return &backend;
}
