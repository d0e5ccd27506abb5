/* External delegates. An option "delegate" or "optional-delegate" names a library, and its settings follow it
   as "delegate.KEY". */
#include <stdio.h>

#include "tflite.h"

#define MOST_OPTIONS 256
/* libedgetpu gives no reason. */
#define NO_EDGE_TPU                                                                                          \
  "it found no Edge TPU that is free and that this user may open; `tenon backends tflite` checks for one"

/* Why the delegate that this thread is starting does not. */
static _Thread_local char complaint[1024];

static void complain(const char *text) {
  size_t length = strlen(complaint);
  snprintf(complaint + length, sizeof complaint - length, ": %s", text);
}

/* Takes over a delegate, or destroys it if memory runs out. */
static tenon_status add_delegate(tflite_model *model, tflite_delegate added, tenon_report *report) {
  tflite_delegate *grown = realloc(model->delegates, (model->delegate_count + 1) * sizeof *grown);
  if (!grown) {
    added.destroy(added.handle);
    return tenon_out_of_memory(model->core, report);
  }
  model->delegates = grown;
  grown[model->delegate_count++] = added;
  return TENON_OK;
}

static void say(const tflite_model *model, tenon_report *report, const char *what, int position,
                const char *text) {
  char key[48];
  snprintf(key, sizeof key, "%s %d", what, position);
  model->core->add_metadata(report, false, key, text);
}

/* A failure's message is in `complaint`. */
static tenon_status start(tflite_model *model, const tenon_option *option, const tenon_option *end,
                          tflite_delegate *result) {
  const tenon_core *core = model->core;
  typedef void *create_delegate(const char *const *, const char *const *, size_t, void (*)(const char *));
  const char *path = option->value, *problem = "it exports no tflite_plugin_create_delegate";
  void *library = core->open_library(path, &problem);
  create_delegate *make =
      library ? (create_delegate *)core->symbol(library, "tflite_plugin_create_delegate") : NULL;
  if (make) result->destroy = (void (*)(void *))core->symbol(library, "tflite_plugin_destroy_delegate");
  if (!result->destroy) {
    snprintf(complaint, sizeof complaint, "cannot use the delegate %s: %s", path, problem);
    return TENON_BACKEND_NOT_FOUND;
  }
  result->report = (const char *(*)(void *))core->symbol(library, "tenon_delegate_report");
  result->lacked_memory = (bool (*)(void))core->symbol(library, "tenon_delegate_lacked_memory");

  const char *keys[MOST_OPTIONS], *values[MOST_OPTIONS];
  size_t count = 0;
  snprintf(complaint, sizeof complaint, "the delegate %s did not start", result->report ? "for NNRt" : path);
  for (; ++option < end && tenon_key_after(option, "delegate."); values[count++] = option->value) {
    if (count == MOST_OPTIONS) {
      snprintf(complaint, sizeof complaint, "a delegate takes at most %d options", MOST_OPTIONS);
      return TENON_LIMIT_EXCEEDED;
    }
    keys[count] = tenon_key_after(option, "delegate.");
  }
  result->applied = result->handle = make(keys, values, count, complain);
  if (core->symbol(library, "edgetpu_version")) {
    if (result->handle)
      tflite_adapt_edge_tpu(model, result);
    else
      complain(NO_EDGE_TPU);
  }
  if (result->handle) return TENON_OK;
  return result->lacked_memory && result->lacked_memory() ? TENON_OUT_OF_MEMORY : TENON_UNSUPPORTED;
}

/* If it does not start, the operator that needs it is refused later, like any other that has no kernel. */
static tenon_status start_edge_tpu(tflite_model *model, const tenon_request *request, tenon_report *report) {
  const tenon_option found = {"delegate", tflite_find_edge_tpu(model, request)};
  tflite_delegate delegate = {0};
  if (!found.value) return TENON_OK;
  if (!start(model, &found, &found + 1, &delegate)) return add_delegate(model, delegate, report);
  snprintf(model->edge_tpu_problem, sizeof model->edge_tpu_problem, "that device, but %.600s", complaint);
  return TENON_OK;
}

tenon_status tflite_open_delegates(tflite_model *model, const tenon_request *request, tenon_report *report) {
  const tenon_option *end = request->options + request->option_count;
  int position = 0;
  for (const tenon_option *option = request->options; option < end; option++) {
    bool is_optional = strcmp(option->key, "optional-delegate") == 0;
    if (!is_optional && strcmp(option->key, "delegate") != 0) continue;
    tflite_delegate delegate = {.position = position++};
    tenon_status status = start(model, option, end, &delegate);
    if (!status)
      TENON_TRY(add_delegate(model, delegate, report));
    else if (is_optional && status != TENON_LIMIT_EXCEEDED && status != TENON_OUT_OF_MEMORY)
      say(model, report, "unavailable-delegate", delegate.position, complaint);
    else
      return model->core->fail(report, status, "%s", complaint);
  }
  return model->is_for_edge_tpu && !model->edge_tpu.inner ? start_edge_tpu(model, request, report) : TENON_OK;
}

tenon_status tflite_report_delegates(tflite_model *model, tenon_report *report) {
  if (model->edge_tpu.inner)
    model->core->add_metadata(report, false, "needed-device",
                              "{\"name\":\"edgetpu\",\"accelerator\":\"npu\"}");
  for (tflite_delegate *each = model->delegates; each < model->delegates + model->delegate_count; each++) {
    if (!each->report) continue;
    const char *text = each->report(each->handle);
    if (!text) return tenon_out_of_memory(model->core, report);
    say(model, report, "applied-delegate", each->position, text);
  }
  return TENON_OK;
}

tenon_status tflite_check_memory(tflite_model *model, tenon_status status, tenon_report *report) {
  bool was_short = false;
  for (size_t i = 0; i < model->delegate_count; i++)
    was_short |= model->delegates[i].lacked_memory && model->delegates[i].lacked_memory();
  return was_short ? tenon_out_of_memory(model->core, report) : status;
}

void tflite_close_delegates(tflite_model *model) {
  for (size_t i = model->delegate_count; i--;) model->delegates[i].destroy(model->delegates[i].handle);
  free(model->delegates);
}
