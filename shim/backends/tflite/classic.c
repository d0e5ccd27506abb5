/* The classic TfLite* interface, which boards ship as libtensorflowlite_c. Data is copied in and out. */
#include <stdarg.h>
#include <stdio.h>

#include "tflite.h"

#define FUNCTIONS(X)                                                                                         \
  X(const char *, Version, (void))                                                                           \
  X(void *, ModelCreate, (const void *, size_t))                                                             \
  X(void, ModelDelete, (void *))                                                                             \
  X(void *, InterpreterOptionsCreate, (void))                                                                \
  X(void, InterpreterOptionsDelete, (void *))                                                                \
  X(void, InterpreterOptionsSetNumThreads, (void *, int32_t))                                                \
  X(void, InterpreterOptionsAddDelegate, (void *, void *))                                                   \
  X(void, InterpreterOptionsSetErrorReporter, (void *, void (*)(void *, const char *, va_list), void *))     \
  X(void *, InterpreterCreate, (void *, void *))                                                             \
  X(void, InterpreterDelete, (void *))                                                                       \
  X(int, InterpreterResizeInputTensor, (void *, int32_t, const int *, int32_t))                              \
  X(int, InterpreterAllocateTensors, (void *))                                                               \
  X(int, InterpreterInvoke, (void *))                                                                        \
  X(tfl_tensor *, InterpreterGetInputTensor, (void *, int32_t))                                              \
  X(tfl_tensor *, InterpreterGetOutputTensor, (void *, int32_t))

#define OPTIONAL_FUNCTIONS(X)                                                                                \
  X(int, InterpreterOptionsEnableCancellation, (void *, bool))                                               \
  X(int, InterpreterCancel, (void *))                                                                        \
  X(void *, InterpreterGetSignatureRunner, (void *, const char *))                                           \
  X(int, SignatureRunnerResizeInputTensor, (void *, const char *, const int *, int32_t))                     \
  X(int, SignatureRunnerAllocateTensors, (void *))                                                           \
  X(int, SignatureRunnerInvoke, (void *))                                                                    \
  X(tfl_tensor *, SignatureRunnerGetInputTensor, (void *, const char *))                                     \
  X(tfl_tensor *, SignatureRunnerGetOutputTensor, (void *, const char *))                                    \
  X(void, SignatureRunnerDelete, (void *))

typedef struct classic_api {
  FUNCTIONS(TENON_DECLARE_FUNCTION)
  OPTIONAL_FUNCTIONS(TENON_DECLARE_FUNCTION)
} classic_api;

static tenon_status bind_api(tflite_runtime *runtime, tenon_report *report) {
  classic_api table, *api = &table;
  tenon_binder binder = {runtime->core, runtime->library, "TfLite", ""};
  FUNCTIONS(TENON_BIND_FUNCTION)
  TENON_TRY(tenon_check_bound(&binder, "LiteRT or TensorFlow Lite", report));
  OPTIONAL_FUNCTIONS(TENON_BIND_FUNCTION)
  runtime->version = api->Version();
  runtime->needs_guards = true;
  return tenon_keep_runtime(runtime->core, api, sizeof *api, &runtime->api, report);
}

static void quote_error(void *core, const char *format, va_list arguments) {
  char text[1024];
  vsnprintf(text, sizeof text, format, arguments);
  ((const tenon_core *)core)->quote(text);
}

/* NULL if it failed. */
static void *make_interpreter(tflite_model *model) {
  const classic_api *api = model->runtime->api;
  void *options = api->InterpreterOptionsCreate();
  if (!options) return NULL;
  api->InterpreterOptionsSetNumThreads(options, model->threads);
  api->InterpreterOptionsSetErrorReporter(options, quote_error, (void *)model->core);
  if (api->InterpreterOptionsEnableCancellation) api->InterpreterOptionsEnableCancellation(options, true);
  /* It comes first, since an old release takes no delegate after one that needs fixed shapes. */
  api->InterpreterOptionsAddDelegate(options, tflite_observe(model));
  for (size_t i = 0; i < model->delegate_count; i++)
    api->InterpreterOptionsAddDelegate(options, model->delegates[i].applied);
  void *interpreter = api->InterpreterCreate(model->file, options);
  api->InterpreterOptionsDelete(options);
  for (size_t i = 0; !interpreter && i < model->subgraph_count; i++) model->subgraphs[i].context = NULL;
  return interpreter;
}

static tenon_status load(tflite_model *model, const tenon_request *request, tenon_report *report) {
  const classic_api *api = model->runtime->api;
  const tenon_core *core = model->core;
  model->threads = tenon_option_number(request, "threads", 1);
  if (!(model->file = api->ModelCreate(request->files[0]->data, request->files[0]->size)))
    return core->fail(report, TENON_INVALID_MODEL, "the file is damaged");
  if (!(model->executable = make_interpreter(model)))
    return core->fail(report, TENON_UNSUPPORTED, "TensorFlow Lite %s cannot run it", model->runtime->version);
  return tflite_check_release(model, report);
}

static void drop_interpreter(tflite_model *model) {
  const classic_api *api = model->runtime->api;
  void *interpreter = atomic_exchange(&model->executable, NULL);
  while (model->cancelling) continue;
  for (tflite_graph *graph = model->graphs; graph < model->graphs + model->graph_count; graph++) {
    if (graph->runner) api->SignatureRunnerDelete(graph->runner);
    graph->runner = NULL;
    graph->is_prepared = false;
    for (size_t i = 0; i < graph->input_count; i++) graph->ports[i].shape.rank = TENON_MAX_RANK + 1;
  }
  for (size_t i = 0; i < model->subgraph_count; i++) model->subgraphs[i].context = NULL;
  tflite_drop_state(model);
  if (interpreter) api->InterpreterDelete(interpreter);
}

/* The interpreter itself runs the main subgraph. Any other needs a runner. */
static tenon_status find_runner(tflite_model *model, tflite_graph *graph, tenon_report *report) {
  const classic_api *api = model->runtime->api;
  if (graph->subgraph == 0 || graph->runner) return TENON_OK;
  if (api->InterpreterGetSignatureRunner)
    graph->runner = api->InterpreterGetSignatureRunner(model->executable, graph->name);
  if (graph->runner) return TENON_OK;
  return model->core->fail(
      report, TENON_UNSUPPORTED,
      "TensorFlow Lite %s runs only the main graph, not \"%s\". Use a newer build, or LiteRT",
      model->runtime->version, graph->name);
}

static tfl_tensor *tensor_of(const tflite_model *model, const tflite_graph *graph, size_t index) {
  const classic_api *api = model->runtime->api;
  bool is_input = index < graph->input_count;
  const tflite_port *port = &graph->ports[index];
  /* A signature need not name a repeated output twice. */
  if (port->first >= graph->input_count) port = &graph->ports[port->first];
  if (graph->runner)
    return (is_input ? api->SignatureRunnerGetInputTensor
                     : api->SignatureRunnerGetOutputTensor)(graph->runner, port->info.name);
  return (is_input ? api->InterpreterGetInputTensor
                   : api->InterpreterGetOutputTensor)(model->executable, (int32_t)port->position);
}

static tenon_status prepare(tflite_model *model, tflite_graph *graph, tenon_inputs inputs,
                            tenon_report *report) {
  const classic_api *api = model->runtime->api;
  if (!model->executable && !(model->executable = make_interpreter(model)))
    return model->core->fail(report, TENON_BACKEND_FAILED, "The model could not be set up again");
  TENON_TRY(find_runner(model, graph, report));
  int failed = 0, dims[TENON_MAX_RANK];
  for (size_t i = 0; inputs && i < graph->input_count && !failed; i++) {
    tflite_port *port = &graph->ports[i];
    if (port->info.dtype != TENON_STRING && tenon_is_same_shape(&port->shape, inputs[i])) continue;
    tenon_value shape;
    TENON_TRY(tflite_read_input(model, port, inputs[i], &shape, report));
    if (!tenon_is_same_shape(&port->shape, &shape)) {
      /* Its softmax, transposition and image resizes, among others, crash on one. */
      if (tflite_is_empty(&shape))
        return model->core->fail(
            report, TENON_UNSUPPORTED,
            "Input \"%s\" is empty, and the classic library takes no empty tensor. Use LiteRT",
            port->info.name);
      TENON_TRY(tenon_narrow_dims(model->core, report, port->info.name, &shape, dims));
      int32_t rank = (int32_t)shape.rank;
      tfl_tensor *tensor = tensor_of(model, graph, i);
      if (tensor) tflite_take_back(tensor);
      graph->is_prepared = false;
      failed = graph->runner
                   ? api->SignatureRunnerResizeInputTensor(graph->runner, port->info.name, dims, rank)
                   : api->InterpreterResizeInputTensor(model->executable, (int32_t)i, dims, rank);
    }
    port->shape = shape;
  }
  if (!failed && !graph->is_prepared)
    failed = graph->runner ? api->SignatureRunnerAllocateTensors(graph->runner)
                           : api->InterpreterAllocateTensors(model->executable);
  graph->was_ever_prepared |= graph->is_prepared = !failed;
  if (!failed) return TENON_OK;
  /* Its delegates are now half undone, and it would crash in the next run. */
  drop_interpreter(model);
  return tflite_failed_to_prepare(model, graph, report);
}

static tenon_status run(tflite_model *model, tflite_graph *graph, tenon_inputs inputs, tenon_outputs outputs,
                        tenon_report *report) {
  const classic_api *api = model->runtime->api;
  for (size_t i = 0; i < graph->input_count; i++) {
    const tflite_port *port = &graph->ports[i];
    tfl_tensor *tensor = tensor_of(model, graph, i);
    if (tensor && port->info.dtype == TENON_STRING)
      tflite_lend(tensor, port->shape.data, port->shape.size);
    else if (!tensor || tensor->bytes != inputs[i]->size)
      return model->core->fail(report, TENON_BACKEND_FAILED, "Input \"%s\" has no room", port->info.name);
    else if (tensor->data)
      memcpy(tensor->data, inputs[i]->data, inputs[i]->size);
  }
  if (graph->runner ? api->SignatureRunnerInvoke(graph->runner) : api->InterpreterInvoke(model->executable))
    return tflite_failed_to_run(model, graph, report);
  for (size_t i = graph->input_count; i < graph->count; i++)
    TENON_TRY(tflite_give_output(model, &graph->ports[i], tensor_of(model, graph, i),
                                 outputs[i - graph->input_count], report));
  return TENON_OK;
}

static void cancel(tflite_model *model) {
  const classic_api *api = model->runtime->api;
  model->cancelling++;
  void *interpreter = model->executable;
  if (interpreter && api->InterpreterCancel) api->InterpreterCancel(interpreter);
  model->cancelling--;
}

static void release(tflite_model *model) {
  const classic_api *api = model->runtime->api;
  if (model->executable) drop_interpreter(model);
  if (model->file) api->ModelDelete(model->file);
}

const tflite_interface tflite_classic = {bind_api, load, prepare, run, cancel, release};
