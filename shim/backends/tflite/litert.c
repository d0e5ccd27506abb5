/* LiteRT: compiling a model, and releasing it. */
#include "litert.h"

enum {
  TAG_COMPILER_FOLDER,
  TAG_DISPATCH_FOLDER,
  TAG_RUNTIME_FOLDER = 22,
  TAG_ACCELERATORS = 24,
  TAG_LOG_LEVEL
};
enum { TYPE_NUMBER = 2, TYPE_TEXT = 8 };
enum { LOG_ERRORS = 3 };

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
  symbol_binder binder = {runtime->core, runtime->library, "LiteRt", ""};
  LITERT_FUNCTIONS(BIND_FUNCTION)
  /* Before 2.2 some of those took other arguments. This one came with 2.2. */
  bind_symbol(&binder, "GetCompiledModelEnvironment");
  TRY(check_bound(&binder, "LiteRT 2.2 or later", report));
  runtime->version = release_of(runtime);
  return keep_runtime(runtime->core, api, sizeof *api, &runtime->api, report);
}

static tenon_status create_environment(tflite_model *model, const tenon_request *request, int hardware,
                                       tenon_report *report) {
  const litert_api *api = model->runtime->api;
  /* What registers by itself comes first, and XNNPACK would leave a delegate nothing. */
  litert_setting settings[5] = {{TAG_ACCELERATORS, {TYPE_NUMBER, {model->delegate_count ? 0 : hardware}}},
                                {TAG_LOG_LEVEL, {TYPE_NUMBER, {LOG_ERRORS}}}};
  int count = 2;
  const char *runtime = option_text(request, "runtime-folder"), *npu = option_text(request, "npu-folder");
  if (runtime) settings[count++] = (litert_setting){TAG_RUNTIME_FOLDER, {TYPE_TEXT, {.text = runtime}}};
  for (int tag = TAG_COMPILER_FOLDER; npu && tag <= TAG_DISPATCH_FOLDER; tag++)
    settings[count++] = (litert_setting){tag, {TYPE_TEXT, {.text = npu}}};
  TRY(litert_check(model, api->CreateEnvironment(count, settings, &model->environment), TENON_BACKEND_FAILED,
                   "LiteRT did not start", report));
  return model->delegate_count ? litert_register_delegates(model, report) : TENON_OK;
}

/* Each "settings.ID" option is the TOML text of one part of the runtime. */
static int add_settings(const litert_api *api, void *options, const tenon_option *option) {
  const char *id = key_after(option, "settings.");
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
  if (!status) status = api->CreateCompiledModel(model->environment, model->file, options, &compiled);
  api->DestroyOptions(options);
  if (!status) model->executable = compiled;
  return status;
}

static tenon_status find_signature(tflite_model *model, tflite_graph *graph, tenon_report *report) {
  const litert_api *api = model->runtime->api;
  size_t count = 0, inputs, outputs;
  api->GetNumModelSignatures(model->file, &count);
  for (graph->signature = 0; graph->signature < count; graph->signature++) {
    void *signature;
    const char *key;
    if (api->GetModelSignature(model->file, graph->signature, &signature) ||
        api->GetSignatureKey(signature, &key))
      break;
    if (graph->is_signature && strcmp(key, graph->name) != 0) continue;
    if (api->GetNumSignatureInputs(signature, &inputs) || api->GetNumSignatureOutputs(signature, &outputs))
      break;
    if (inputs == graph->input_count && inputs + outputs == graph->count) return TENON_OK;
  }
  return model->core->fail(report, TENON_INVALID_MODEL, "its signature \"%s\" does not match its graph",
                           graph->name);
}

static bool should_stop(void *model) {
  return atomic_load_explicit(&((tflite_model *)model)->stop, memory_order_relaxed);
}

static tenon_status load(tflite_model *model, const tenon_request *request, tenon_report *report) {
  const litert_api *api = model->runtime->api;
  const tenon_file *file = &request->files[0];
  int hardware = option_number(request, "hardware", LITERT_CPU);
  /* With no NPU, such a file fails. Any other would quietly stay on the CPU, if that were allowed. */
  if (hardware == LITERT_NPU && model->has_npu_code) hardware |= LITERT_CPU;
  if (model->computes_shapes && !model->is_on_device && litert_takes_delegates(model->runtime))
    TRY(litert_add_reshaper(model, report));
  TRY(create_environment(model, request, hardware, report));
  TRY(litert_check(model,
                   api->CreateModelFromBuffer(model->environment, file->data, file->size, &model->file),
                   TENON_INVALID_MODEL, "the file is damaged", report));
  TRY(litert_check(model, compile(model, request, hardware), TENON_UNSUPPORTED,
                   model->is_on_device ? "the accelerator is absent, or cannot run all of the model"
                                       : "LiteRT cannot run it with these options",
                   report));
  api->SetCompiledModelCancellationFunction(model->executable, model, should_stop);
  for (tflite_graph *graph = model->graphs; graph < model->graphs + model->graph_count; graph++) {
    if (!(graph->buffers = calloc(graph->count + 1, sizeof *graph->buffers)))
      return out_of_memory(model->core, report);
    TRY(find_signature(model, graph, report));
  }
  /* An unknown operator compiles, and only fails here. */
  return litert_prepare(model, model->graphs, TENON_UNSUPPORTED, report);
}

static void release(tflite_model *model) {
  const litert_api *api = model->runtime->api;
  for (tflite_graph *graph = model->graphs; graph < model->graphs + model->graph_count; graph++) {
    for (size_t i = 0; i < graph->count; i++) {
      if (graph->ports[i].buffer) api->DestroyTensorBuffer(graph->ports[i].buffer);
      free(graph->ports[i].spare.data);
    }
    free(graph->buffers);
  }
  if (model->executable) api->DestroyCompiledModel(model->executable);
  if (model->file) api->DestroyModel(model->file);
  if (model->environment) api->DestroyEnvironment(model->environment);
}

const tflite_interface tflite_litert = {bind_api, load, litert_run, NULL, release};
