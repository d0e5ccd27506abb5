/* The TFLite backend: choosing the library's interface, and a model's life. */
#include "tflite.h"

static tenon_status open_runtime(const tenon_core *core, void *library, void **result, tenon_report *report) {
  tflite_runtime runtime = {.core = core, .library = library};
  runtime.interface = core->symbol(library, "LiteRtCreateCompiledModel") ? &tflite_litert : &tflite_classic;
  TRY(runtime.interface->bind(&runtime, report));
  tenon_status status = keep_runtime(core, &runtime, sizeof runtime, result, report);
  if (status) free(runtime.api);
  return status;
}

static tenon_status probe(void *state, tenon_report *report) {
  const tflite_runtime *runtime = state;
  runtime->core->add_version(report, runtime->version);
  add_plain_device(runtime->core, report, "cpu", "cpu", 1);
  if (runtime->interface != &tflite_litert) return TENON_OK;
  add_plain_device(runtime->core, report, "gpu", "gpu", 2);
  add_plain_device(runtime->core, report, "npu", "npu", 4);
  return TENON_OK;
}

static tenon_status create(void *state, void **result, tenon_report *report) {
  const tflite_runtime *runtime = state;
  tflite_model *model = *result = calloc(1, sizeof *model);
  if (!model) return out_of_memory(runtime->core, report);
  model->runtime = runtime;
  model->core = runtime->core;
  return TENON_OK;
}

static tenon_status describe(tflite_model *model, tenon_report *report) {
  for (tflite_graph *graph = model->graphs; graph < model->graphs + model->graph_count; graph++) {
    model->core->add_graph(report, graph->name);
    for (size_t i = 0; i < graph->count; i++) {
      tflite_port *port = &graph->ports[i];
      port->info.resizable = !model->is_on_device;
      port->info.zero_copy = model->runtime->interface == &tflite_litert && !model->is_on_device;
      TRY(tflite_add_port(model->core, report, i >= graph->input_count, &port->info, port->file_type,
                          &port->quantization));
    }
  }
  return TENON_OK;
}

static tenon_status load(void *state, const tenon_request *request, tenon_report *report) {
  tflite_model *model = state;
  model->is_on_device = option_text(request, "hardware") != NULL;
  TRY(tflite_read_file(model, &request->files[0], report));
  TRY(describe(model, report));
  TRY(tflite_open_delegates(model, request, report));
  /* Even if it loaded: TFLite may have gone on without a delegate. */
  tenon_status status =
      tflite_check_memory(model, model->runtime->interface->load(model, request, report), report);
  return tflite_report_delegates(model, status, report);
}

static tenon_status run(void *state, uint32_t graph, const tenon_value *inputs, tenon_value *outputs,
                        tenon_report *report) {
  tflite_model *model = state;
  tenon_status status = model->runtime->interface->run(model, &model->graphs[graph], inputs, outputs, report);
  return status ? tflite_check_memory(model, status, report) : TENON_OK;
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
  for (size_t i = 0; i < model->graph_count; i++) free(model->graphs[i].ports);
  free(model->graphs);
  free(model);
  return TENON_OK;
}

const tenon_backend tflite_backend = {
    .abi = TENON_BACKEND_ABI,
    .struct_size = sizeof(tenon_backend),
    .name = "tflite",
    .borrows_files = true,
    .open = open_runtime,
    .probe = probe,
    .create = create,
    .load = load,
    .run = run,
    .interrupt = interrupt,
    .destroy = destroy,
};
