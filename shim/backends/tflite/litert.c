/* LiteRT: compiling a model, and releasing it. */
#include <stdio.h>

#include "litert.h"
#include "narrow-paths.h"

enum {
  TAG_COMPILER_FOLDER,
  TAG_DISPATCH_FOLDER,
  TAG_CACHE_FOLDER = 18,
  TAG_RUNTIME_FOLDER = 22,
  TAG_ACCELERATORS = 24,
  TAG_LOG_LEVEL,
  TAG_GPU_ACCELERATOR = 30
};
enum { TYPE_NUMBER = 2, TYPE_TEXT = 8, TYPE_POINTER };
enum { LOG_WARNINGS = 2, LOG_ERRORS };

tenon_status litert_check(const tflite_model *model, int status, tenon_status failure, const char *what,
                          tenon_report *report) {
  if (!status) return TENON_OK;
  if (status == LITERT_NO_MEMORY)
    return model->core->fail(report, TENON_OUT_OF_MEMORY, "%s (status %d: out of memory)", what, status);
  return model->core->fail(report, failure, "%s (status %d)", what, status);
}

/* No call gives the release, but each has added a function. */
static const char *release_of(const tflite_runtime *runtime) {
  if (runtime->core->symbol(runtime->library, "LiteRtGetRuntimeAbiVersion")) return "2.4";
  return runtime->core->symbol(runtime->library, "LiteRtCompiledModelIsNonCpuFullyAccelerated") ? "2.3"
                                                                                                : "2.2";
}

static tenon_status bind_api(tflite_runtime *runtime, tenon_report *report) {
  litert_api table, *api = &table;
  tenon_binder binder = {runtime->core, runtime->library, "LiteRt", ""};
  LITERT_FUNCTIONS(TENON_BIND_FUNCTION)
  /* Before 2.2 some of those took other arguments. This one came with 2.2. */
  tenon_bind_symbol(&binder, "GetCompiledModelEnvironment");
  TENON_TRY(tenon_check_bound(&binder, "LiteRT 2.2 or later", report));
  runtime->version = release_of(runtime);
  runtime->needs_guards = strcmp(runtime->version, "2.2") == 0;
  return tenon_keep_runtime(runtime->core, api, sizeof *api, &runtime->api, report);
}

/* On Windows LiteRT could not open it in a folder whose name the system's code page lacks. */
static tenon_status open_gpu_accelerator(const tenon_core *core, const char *path, litert_setting *result,
                                         tenon_report *report) {
  const char *problem = "it exports no LiteRtAcceleratorImpl";
  void *library = core->open_library(path, &problem);
  const void *definition = library ? core->symbol(library, "LiteRtAcceleratorImpl") : NULL;
  *result = (litert_setting){TAG_GPU_ACCELERATOR, {TYPE_POINTER, {.pointer = definition}}};
  return definition ? TENON_OK
                    : core->fail(report, TENON_UNSUPPORTED, "its GPU accelerator, %s, did not load: %s", path,
                                 problem);
}

static tenon_status create_environment(tflite_model *model, const tenon_request *request, int hardware,
                                       tenon_report *report) {
  const litert_api *api = model->runtime->api;
  /* Only a warning says why an NPU's plugin did not load. */
  const int log_level = hardware & LITERT_NPU ? LOG_WARNINGS : LOG_ERRORS;
  /* What registers by itself comes first, and XNNPACK would leave a delegate nothing. */
  litert_setting settings[7] = {{TAG_ACCELERATORS, {TYPE_NUMBER, {model->delegate_count ? 0 : hardware}}},
                                {TAG_LOG_LEVEL, {TYPE_NUMBER, {log_level}}}};
  int count = 2;
  const char *runtime = tenon_option_text(request, "runtime-folder"),
             *npu = tenon_option_text(request, "npu-folder");
  const char *cache = tenon_option_text(request, "npu-cache"),
             *gpu = tenon_option_text(request, "gpu-library");
  if (gpu) TENON_TRY(open_gpu_accelerator(model->core, gpu, &settings[count++], report));
  if (cache) settings[count++] = (litert_setting){TAG_CACHE_FOLDER, {TYPE_TEXT, {.text = cache}}};
  if (runtime) settings[count++] = (litert_setting){TAG_RUNTIME_FOLDER, {TYPE_TEXT, {.text = runtime}}};
  for (int tag = TAG_COMPILER_FOLDER; npu && tag <= TAG_DISPATCH_FOLDER; tag++)
    settings[count++] = (litert_setting){tag, {TYPE_TEXT, {.text = npu}}};
  return litert_check(model, api->CreateEnvironment(count, settings, &model->environment),
                      TENON_BACKEND_FAILED, "LiteRT did not start", report);
}

/* Each "settings.ID" option is the TOML text of one part of the runtime. */
static int add_settings(const litert_api *api, void *options, const tenon_option *option) {
  const char *id = tenon_key_after(option, "settings.");
  if (!id) return 0;
  size_t size = strlen(option->value) + 1;
  void *text = malloc(size), *part;
  if (!text) return LITERT_NO_MEMORY;
  int status = api->CreateOpaqueOptions(id, memcpy(text, option->value, size), free, &part);
  if (status) free(text);
  return status ? status : api->AddOpaqueOptions(options, part);
}

static int compile(tflite_model *model, const tenon_request *request, int hardware) {
  const litert_api *api = model->runtime->api;
  void *options, *compiled = NULL;
  int status = api->CreateOptions(&options);
  if (status) return status;
  status = api->SetOptionsHardwareAccelerators(options, hardware);
  for (size_t i = 0; i < request->option_count && !status; i++)
    status = add_settings(api, options, &request->options[i]);
  tenon_buffer hidden = {0};
  if (!model->uses_signatures) litert_hide_signatures(model, &hidden);
  if (hidden.failed) status = LITERT_NO_MEMORY;
  path_reading before = read_paths_as_utf8();
  if (!status) status = api->CreateCompiledModel(model->environment, model->file, options, &compiled);
  restore_path_reading(&before);
  litert_reveal(&hidden);
  api->DestroyOptions(options);
  if (!status) model->executable = compiled;
  return status;
}

/* Without signatures LiteRT finds a port by its tensor's name, and aborts if another has the same. */
static bool repeats_name(const tflite_graph *graph, size_t index) {
  for (size_t before = 0; before < index && graph->ports[index].first == index; before++)
    if (strcmp(graph->ports[before].tensor_name, graph->ports[index].tensor_name) == 0) return true;
  return false;
}

static void name_tensors(tflite_graph *graph, tfl_context *context) {
  for (size_t i = 0; i < graph->count; i++) {
    tflite_port *port = &graph->ports[i];
    if (!repeats_name(graph, i)) continue;
    snprintf(port->unique_name, sizeof port->unique_name, "tensor #%d", (int)port->tensor);
    context->tensors[port->tensor].name = port->unique_name;
  }
}

/* Each further delegate makes an accelerator prepare its kernels again, so there it must have a use. */
static bool needs_observer(const tflite_model *model) {
  for (size_t i = 0; !model->uses_signatures && i < model->graphs->count; i++)
    if (repeats_name(model->graphs, i)) return true;
  return !model->is_on_device || model->is_stateful;
}

/* TFLite asks this before each operator, and so once LiteRT has bound the tensors. */
static bool should_stop(void *state) {
  tflite_model *model = state;
  if (model->masked) litert_take_off_masks(model);
  return atomic_load_explicit(&model->stop, memory_order_relaxed);
}

static tenon_status load(tflite_model *model, const tenon_request *request, tenon_report *report) {
  const litert_api *api = model->runtime->api;
  int hardware = tenon_option_number(request, "hardware", LITERT_CPU);
  /* With no NPU, such a file fails. Any other would quietly stay on the CPU, if that were allowed. */
  if (hardware == LITERT_NPU && tflite_has_custom_operator(model, "DISPATCH_OP")) hardware |= LITERT_CPU;
  TENON_TRY(create_environment(model, request, hardware, report));
  TENON_TRY(litert_register_delegates(model, request, needs_observer(model), report));
  TENON_TRY(litert_parse(model, hardware & LITERT_NPU, report));
  TENON_TRY(litert_check(model, compile(model, request, hardware), TENON_UNSUPPORTED,
                         model->is_on_device ? "the accelerator is absent, or cannot run all of the model"
                                             : "LiteRT cannot compile it",
                         report));
  api->SetCompiledModelCancellationFunction(model->executable, model, should_stop);
  for (tflite_graph *graph = model->graphs; graph < model->graphs + model->graph_count; graph++) {
    if (!(graph->buffers = calloc(graph->count + 1, sizeof *graph->buffers)))
      return tenon_out_of_memory(model->core, report);
    tfl_context *context = tflite_context(model, graph);
    if (!context && !model->is_on_device)
      return model->core->fail(report, TENON_UNSUPPORTED, "LiteRT does not show its graph \"%s\"",
                               graph->name);
    if (context && !model->uses_signatures) name_tensors(graph, context);
  }
  return TENON_OK;
}

static void release(tflite_model *model) {
  const litert_api *api = model->runtime->api;
  for (tflite_graph *graph = model->graphs; graph < model->graphs + model->graph_count; graph++) {
    for (size_t i = 0; i < graph->count; i++) {
      if (graph->ports[i].buffer) api->DestroyTensorBuffer(graph->ports[i].buffer);
      tenon_free_spare(&graph->ports[i].spare);
    }
    free(graph->buffers);
  }
  if (model->executable) api->DestroyCompiledModel(model->executable);
  if (model->file) api->DestroyModel(model->file);
  if (model->environment) api->DestroyEnvironment(model->environment);
}

const tflite_interface tflite_litert = {bind_api, load, litert_prepare, litert_run, NULL, release};
