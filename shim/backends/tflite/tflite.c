/* The TFLite backend: choosing the library's interface, external delegates, and a model's life. */
#include "tflite.h"

#define MOST_DELEGATE_OPTIONS 256

static tenon_status open_runtime(const tenon_core *core, void *library, void **result, tenon_report *report) {
  tflite_runtime runtime = {.core = core, .library = library};
  runtime.interface = core->symbol(library, "LiteRtCreateCompiledModel") ? &tflite_litert : &tflite_classic;
  TRY(runtime.interface->bind(&runtime, report));
  return keep_runtime(core, &runtime, sizeof runtime, result, report);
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

tenon_status tflite_add_delegate(tflite_model *model, void *handle, void (*destroy)(void *),
                                 tenon_report *report) {
  tflite_delegate *grown = realloc(model->delegates, (model->delegate_count + 1) * sizeof *grown);
  if (!grown) {
    destroy(handle);
    return out_of_memory(model->core, report);
  }
  model->delegates = grown;
  grown[model->delegate_count++] = (tflite_delegate){handle, destroy, NULL};
  return TENON_OK;
}

/* `option` names the library, and its settings follow it as "delegate.KEY". */
static tenon_status open_delegate(tflite_model *model, const tenon_option *option, const tenon_option *end,
                                  tenon_report *report) {
  typedef void *create_delegate(const char *const *, const char *const *, size_t, void (*)(const char *));
  const tenon_core *core = model->core;
  const char *path = option->value, *problem = "it exports no tflite_plugin_create_delegate";
  void *library = core->open_library(path, &problem);
  create_delegate *make =
      library ? (create_delegate *)core->symbol(library, "tflite_plugin_create_delegate") : NULL;
  void (*destroy)(void *) =
      make ? (void (*)(void *))core->symbol(library, "tflite_plugin_destroy_delegate") : NULL;
  if (!destroy)
    return core->fail(report, TENON_BACKEND_NOT_FOUND, "cannot use the delegate %s: %s", path, problem);

  const char *keys[MOST_DELEGATE_OPTIONS], *values[MOST_DELEGATE_OPTIONS];
  size_t count = 0;
  for (; ++option < end && key_after(option, "delegate."); values[count++] = option->value) {
    if (count == MOST_DELEGATE_OPTIONS)
      return core->fail(report, TENON_LIMIT_EXCEEDED, "a delegate takes at most %d options",
                        MOST_DELEGATE_OPTIONS);
    keys[count] = key_after(option, "delegate.");
  }
  void *handle = make(keys, values, count, core->quote);
  if (!handle) return core->fail(report, TENON_UNSUPPORTED, "the delegate %s did not start", path);
  return tflite_add_delegate(model, handle, destroy, report);
}

static tenon_status describe(tflite_model *model, tenon_report *report) {
  for (tflite_graph *graph = model->graphs; graph < model->graphs + model->graph_count; graph++) {
    model->core->add_graph(report, graph->name);
    for (size_t i = 0; i < graph->count; i++) {
      tflite_port *port = &graph->ports[i];
      port->info.resizable = !model->is_on_device;
      port->info.zero_copy = model->runtime->interface == &tflite_litert && !model->is_on_device;
      TRY(add_tensor_port(model->core, report, i >= graph->input_count, &port->info, port->file_type));
    }
  }
  return TENON_OK;
}

static tenon_status load(void *state, const tenon_request *request, tenon_report *report) {
  tflite_model *model = state;
  model->is_on_device = option_text(request, "hardware") != NULL;
  TRY(tflite_read_file(model, &request->files[0], report));
  TRY(describe(model, report));
  const tenon_option *end = request->options + request->option_count;
  for (const tenon_option *option = request->options; option < end; option++)
    if (strcmp(option->key, "delegate") == 0) TRY(open_delegate(model, option, end, report));
  return model->runtime->interface->load(model, request, report);
}

static tenon_status run(void *state, uint32_t graph, const tenon_value *inputs, tenon_value *outputs,
                        tenon_report *report) {
  tflite_model *model = state;
  return model->runtime->interface->run(model, &model->graphs[graph], inputs, outputs, report);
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
  for (size_t i = model->delegate_count; i--;) model->delegates[i].destroy(model->delegates[i].handle);
  for (size_t i = 0; i < model->graph_count; i++) free(model->graphs[i].ports);
  free(model->delegates);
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
