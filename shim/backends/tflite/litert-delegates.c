/* LiteRT takes a classic delegate only inside an accelerator, so each gets one. */
#include "litert.h"

/* How a built-in accelerator's definition starts. Each function is as an accelerator's setter takes it. */
typedef struct definition {
  uint16_t size, major;
  void *name, *version, *hardware, *compiles, *create;
} definition;

/* LiteRT gives an accelerator's callbacks no data of ours, but calls them on the thread that compiles. */
static _Thread_local tflite_model *compiling;
static _Thread_local const tenon_request *requested;

static int get_name(void *accelerator, const char **name) {
  (void)accelerator;
  *name = "external delegate";
  return 0;
}

static int get_version(void *accelerator, int version[3]) {
  (void)accelerator;
  version[0] = 1;
  version[1] = version[2] = 0;
  return 0;
}

/* From 2.3 on, one that says it is an NPU is silently skipped. */
static int get_hardware(void *accelerator, int *hardware) {
  (void)accelerator;
  *hardware = LITERT_CPU;
  return 0;
}

/* The model destroys its delegates itself, but LiteRT calls this without checking for NULL. */
static void leave_delegate(void *delegate) { (void)delegate; }

static int wrap_delegate(void *context, void *environment, void *accelerator, void *options, void **wrapper) {
  (void)context, (void)environment, (void)options;
  const litert_api *api = compiling->runtime->api;
  if (accelerator == compiling->observer_accelerator)
    return api->WrapDelegate(tflite_observe(compiling), leave_delegate, wrapper);
  for (size_t i = 0; i < compiling->delegate_count; i++)
    if (compiling->delegates[i].accelerator == accelerator)
      return api->WrapDelegate(compiling->delegates[i].applied, leave_delegate, wrapper);
  return 1;
}

static tenon_status add_accelerator(tflite_model *model, const definition *parts, void **result,
                                    tenon_report *report) {
  const litert_api *api = model->runtime->api;
  int status = api->CreateAccelerator(result);
  if (!status) {
    void *accelerator = *result;
    api->SetAcceleratorGetName(accelerator, parts->name);
    api->SetAcceleratorGetVersion(accelerator, parts->version);
    api->SetAcceleratorGetHardwareSupport(accelerator, parts->hardware);
    api->SetDelegateFunction(accelerator, parts->create);
    if (parts->compiles)
      api->SetIsAcceleratorDelegateResponsibleForJitCompilation(accelerator, parts->compiles);
    status = api->RegisterAccelerator(model->environment, accelerator, NULL, NULL);
  }
  return litert_check(model, status, TENON_BACKEND_FAILED, "LiteRT did not take the delegate", report);
}

/* This is only the start of XNNPACK's options, which have grown from release to release. */
typedef struct xnnpack_options {
  int32_t threads;
  uint32_t runtime_flags, flags;
  void *others[30];
} xnnpack_options;

static void *xnnpack_function(const tflite_runtime *runtime, const char *name) {
  tenon_binder binder = {runtime->core, runtime->library, "TfLiteXNNPackDelegate", ""};
  return tenon_bind_symbol(&binder, name);
}

static int wrap_xnnpack(void *context, void *environment, void *accelerator, void *options, void **wrapper) {
  (void)context, (void)environment, (void)accelerator, (void)options;
  const tflite_runtime *runtime = compiling->runtime;
  *wrapper = NULL;
  if (!tenon_option_text(requested, "xnnpack")) return 0;
  xnnpack_options settings = ((xnnpack_options (*)(void))xnnpack_function(runtime, "OptionsDefault"))();
  settings.threads = tenon_option_number(requested, "threads", 1);
  settings.flags = (uint32_t)tenon_option_number(requested, "xnnpack-flags", (int)settings.flags);
  void *made = ((void *(*)(const xnnpack_options *))xnnpack_function(runtime, "Create"))(&settings);
  const litert_api *api = runtime->api;
  return made ? api->WrapDelegate(made, (void (*)(void *))xnnpack_function(runtime, "Delete"), wrapper) : 1;
}

static const definition classic_xnnpack = {.name = (void *)get_name,
                                           .version = (void *)get_version,
                                           .hardware = (void *)get_hardware,
                                           .create = (void *)wrap_xnnpack};

/* The build for Windows exports no accelerator's definition, but it does export XNNPACK's classic delegate.
 */
static const definition *find_xnnpack(const tflite_runtime *runtime) {
  if (xnnpack_function(runtime, "Create")) return &classic_xnnpack;
  const definition *const *found =
      runtime->core->symbol(runtime->library, "LiteRtStaticLinkedAcceleratorXnnpackDef");
  if (!found) found = runtime->core->symbol(runtime->library, "LiteRtStaticLinkedAcceleratorCpuDef");
  return found && *found && (*found)->size == 200 && (*found)->major == 1 ? *found : NULL;
}

static const definition external = {.name = (void *)get_name,
                                    .version = (void *)get_version,
                                    .hardware = (void *)get_hardware,
                                    .create = (void *)wrap_delegate};

static tenon_status add_before_xnnpack(tflite_model *model, tenon_report *report) {
  const definition *xnnpack = find_xnnpack(model->runtime);
  if (!xnnpack)
    return model->core->fail(report, TENON_UNSUPPORTED,
                             "delegates need LiteRT 2.2 to 2.4, or the classic library");
  for (size_t i = 0; i < model->delegate_count; i++)
    TENON_TRY(add_accelerator(model, &external, &model->delegates[i].accelerator, report));
  void *last;
  return add_accelerator(model, xnnpack, &last, report);
}

tenon_status litert_register_delegates(tflite_model *model, const tenon_request *request, bool observes,
                                       tenon_report *report) {
  compiling = model;
  requested = request;
  if (model->delegate_count) TENON_TRY(add_before_xnnpack(model, report));
  return observes ? add_accelerator(model, &external, &model->observer_accelerator, report) : TENON_OK;
}
