/* This is the TFLite backend's table. It chooses the library's interface, and makes and destroys models. */
#include "tflite.h"

static tenon_status open_runtime(const tenon_core *core, void *library, void **result, tenon_report *report) {
  tflite_runtime runtime = {.core = core, .library = library};
  runtime.interface = core->symbol(library, "LiteRtCreateCompiledModel") ? &tflite_litert : &tflite_classic;
  TENON_TRY(runtime.interface->bind(&runtime, report));
  tenon_status status = tenon_keep_runtime(core, &runtime, sizeof runtime, result, report);
  if (status) free(runtime.api);
  return status;
}

static tenon_status probe(void *state, tenon_report *report) {
  const tflite_runtime *runtime = state;
  runtime->core->add_version(report, runtime->version);
  tenon_add_plain_device(runtime->core, report, "cpu", "cpu", 1);
  if (runtime->interface != &tflite_litert) return TENON_OK;
  tenon_add_plain_device(runtime->core, report, "gpu", "gpu", 2);
  tenon_add_plain_device(runtime->core, report, "npu", "npu", 4);
  return TENON_OK;
}

static tenon_status create(void *state, void **result, tenon_report *report) {
  const tflite_runtime *runtime = state;
  tflite_model *model = *result = calloc(1, sizeof *model);
  if (!model) return tenon_out_of_memory(runtime->core, report);
  model->runtime = runtime;
  model->core = runtime->core;
  return TENON_OK;
}

static bool has_open_input(const tflite_graph *graph) {
  for (const tflite_port *port = graph->ports; port < graph->ports + graph->input_count; port++)
    for (int32_t axis = 0; axis < port->info.rank; axis++)
      if (port->info.dims[axis] < 0) return true;
  return false;
}

/* The file has 1 for an open size, which many models cannot take, so such a graph waits for its first inputs.
   So does each of several, since only one may ever be run, unless a delegate may yet refuse it. */
static tenon_status prepare_early(tflite_model *model, tenon_report *report) {
  tflite_graph *first = model->graphs;
  bool lacks_kernels = true;
  for (const tflite_graph *graph = first; graph < first + model->graph_count; graph++)
    lacks_kernels &= model->subgraphs[graph->subgraph].missing != NULL;
  /* Only LiteRT lets the observer see what the other delegates have left. */
  if (lacks_kernels && model->runtime->interface == &tflite_litert)
    return tflite_check_operators(model, first, false, report);
  bool is_needed =
      model->graph_count == 1 || (model->delegate_count && !model->subgraphs[first->subgraph].missing);
  if (!lacks_kernels && (!is_needed || has_open_input(first))) return TENON_OK;
  return model->runtime->interface->prepare(model, first, NULL, report);
}

static tenon_status compile(tflite_model *model, const tenon_request *request, tenon_report *report) {
  model->is_for_edge_tpu = tflite_has_custom_operator(model, EDGE_TPU_OPERATOR);
  const char *refusal = tenon_option_text(request, "unless-for-edge-tpu");
  if (refusal && !model->is_for_edge_tpu) return model->core->fail(report, TENON_UNSUPPORTED, "%s", refusal);
  tflite_use_guards(model);
  TENON_TRY(tflite_open_delegates(model, request, report));
  tenon_status status = model->runtime->interface->load(model, request, report);
  if (!status) status = prepare_early(model, report);
  /* Even if it loaded: TFLite may have gone on without a delegate. */
  TENON_TRY(tflite_check_memory(model, status, report));
  if (model->state.variables.failed || model->state.initialisers.failed)
    return tenon_out_of_memory(model->core, report);
  return tflite_report_delegates(model, report);
}

static tenon_status load(void *state, const tenon_request *request, tenon_report *report) {
  tflite_model *model = state;
  model->is_on_device = tenon_option_text(request, "hardware") != NULL;
  TENON_TRY(tflite_read_file(model, request->files[0], report));
  TENON_TRY(tflite_check_ports(model, report));
  if (!(model->subgraphs = calloc(model->subgraph_count, sizeof *model->subgraphs)))
    return tenon_out_of_memory(model->core, report);
  if (!tenon_option_text(request, TENON_DESCRIBE_ONLY)) {
    TENON_TRY(compile(model, request, report));
    model->is_loaded = true;
  }
  return tflite_describe(model, report);
}

static tenon_status run(void *state, uint32_t index, tenon_inputs inputs, tenon_outputs outputs,
                        tenon_report *report) {
  tflite_model *model = state;
  const tflite_interface *interface = model->runtime->interface;
  tflite_graph *graph = &model->graphs[index];
  if (!model->is_loaded) return model->core->fail(report, TENON_UNSUPPORTED, "The model was only described");
  if (model->runtime->needs_guards) tflite_use_guards(model);
  tenon_status status = interface->prepare(model, graph, inputs, report);
  if (!status && model->is_stateful && !model->state.has_started)
    status = tflite_start_state(model, graph, report);
  if (!status) status = interface->run(model, graph, inputs, outputs, report);
  if (status) return tflite_check_memory(model, status, report);
  graph->has_run = true;
  return TENON_OK;
}

static tenon_status control(void *state, const tenon_request *request, tenon_report *report) {
  return tenon_option_text(request, TENON_RESET_STATE) ? tflite_reset_state(state, report) : TENON_OK;
}

/* Neither interface shrinks its arena. Another load would lose a state, and may take a device long. */
static bool trim(void *state) {
  const tflite_model *model = state;
  return model->is_stateful || model->is_on_device || model->delegate_count;
}

static void interrupt(void *state, bool stop) {
  tflite_model *model = state;
  atomic_store(&model->stop, stop);
  if (stop && model->runtime->interface->cancel) model->runtime->interface->cancel(model);
}

static tenon_status destroy(void *state, tenon_report *report) {
  (void)report;
  tflite_model *model = state;
  model->runtime->interface->release(model);
  tflite_close_delegates(model);
  tflite_drop_state(model);
  for (tflite_graph *graph = model->graphs; graph < model->graphs + model->graph_count; graph++) {
    for (size_t i = 0; i < graph->count; i++) free(graph->ports[i].text.data);
    free(graph->ports);
  }
  free(model->subgraphs);
  free(model->graphs);
  free(model);
  return TENON_OK;
}

static const tenon_backend backend = {
    .abi = TENON_BACKEND_ABI,
    .struct_size = sizeof(tenon_backend),
    .name = "tflite",
    .flags = TENON_BORROWS_FILES,
    .open = open_runtime,
    .probe = probe,
    .create = create,
    .load = load,
    .run = run,
    .interrupt = interrupt,
    .destroy = destroy,
    .control = control,
    .trim = trim,
};

TENON_EXPORT const tenon_backend *tenon_backend_entry(void) { return &backend; }
