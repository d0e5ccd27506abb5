/* This is the ONNX Runtime backend's table. It opens the library, and makes and destroys models. */
#include "onnx.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ENVIRONMENT_ID "tenon"

/* ONNX Runtime gives these the code of a malformed graph. */
static bool names_absent_operator(const char *message) {
  return strstr(message, "is not a registered function/op") || strstr(message, "No Op registered for") ||
         strstr(message, "No opset import for domain");
}

/* Most providers first reach their hardware as the session is made, which is no fault of the model's. */
static bool names_provider_failure(const char *message) {
  static const char *const signs[] = {"Error creating execution provider",
                                      "CUDA failure",
                                      "CUDNN failure",
                                      "CUBLAS failure",
                                      "HIP failure",
                                      "CANN failure"};
  for (size_t i = 0; i < TENON_COUNT_OF(signs); i++)
    if (strstr(message, signs[i])) return true;
  return false;
}

tenon_status onnx_fail(onnx_call call, OrtStatus *status, tenon_status failure) {
  const ort_api *api = &call.runtime->api;
  OrtErrorCode code = api->GetErrorCode(status);
  const char *message = api->GetErrorMessage(status);
  if (code == ORT_NOT_IMPLEMENTED || names_absent_operator(message)) failure = TENON_UNSUPPORTED;
  if (failure == TENON_INVALID_MODEL && names_provider_failure(message)) failure = TENON_UNSUPPORTED;
  if (code == ORT_INVALID_ARGUMENT && failure == TENON_BACKEND_FAILED) failure = TENON_INVALID_ARGUMENT;
  FAIL(failure, "%s", message);
  api->ReleaseStatus(status);
  return failure;
}

_Thread_local bool onnx_may_retry;

/* A provider that cannot start may only log why, and then take no node. A load holds its errors here. */
static _Thread_local tenon_buffer *held_errors;

/* Qualcomm's plugin gives these in each load, about features that nobody asked for. */
static bool is_idle_warning(const char *message) {
  return strstr(message, "File mapped weights feature is only available") ||
         strstr(message, "Skip compatibility validation on x86") ||
         strstr(message, "EPContext encryption config unavailable");
}

static void hold_error(const tenon_core *core, const char *message) {
  if (held_errors->size) held_errors->data[held_errors->size - 1] = '\n';
  if (!core->append(held_errors, message, strlen(message) + 1) && held_errors->size)
    held_errors->data[held_errors->size - 1] = '\0';
}

static void forward_log(void *core, OrtLoggingLevel level, const char *category, const char *id,
                        const char *location, const char *message) {
  (void)category;
  /* A node's failure is also what the run returns. Another session's call could take its log for news. */
  if (level == ORT_LOGGING_LEVEL_ERROR && (onnx_may_retry || strstr(location, "ExecuteKernel"))) return;
  if (level == ORT_LOGGING_LEVEL_ERROR && held_errors) {
    hold_error(core, message);
    return;
  }
  if (level == ORT_LOGGING_LEVEL_WARNING && is_idle_warning(message)) level = ORT_LOGGING_LEVEL_INFO;
  /* The id is a session's or a run's own, unless it is the environment's. */
  bool has_id = id && *id && strcmp(id, ENVIRONMENT_ID) != 0;
  char *labelled = has_id ? malloc(strlen(id) + strlen(message) + sizeof "[] ") : NULL;
  if (labelled) sprintf(labelled, "[%s] %s", id, message);
  ((const tenon_core *)core)
      ->log(level <= ORT_LOGGING_LEVEL_INFO      ? TENON_LOG_INFO
            : level == ORT_LOGGING_LEVEL_WARNING ? TENON_LOG_WARNING
            : level == ORT_LOGGING_LEVEL_ERROR   ? TENON_LOG_ERROR
                                                 : TENON_LOG_FATAL,
            labelled ? labelled : message);
  free(labelled);
}

static tenon_status bind_api(onnx_runtime *runtime, void *library, tenon_report *report) {
  onnx_call call = {runtime, report};
  const ort_entry *(*get_entry)(void) =
      (const ort_entry *(*)(void))runtime->core->symbol(library, "OrtGetApiBase");
  if (!get_entry) return FAIL(TENON_BACKEND_NOT_FOUND, "it is not ONNX Runtime: it exports no OrtGetApiBase");

  /* Release 1.N has API N. Asking for a newer one would make it print to stderr. */
  unsigned major = 0, minor = 0;
  runtime->version = get_entry()->version();
  sscanf(runtime->version, "%u.%u", &major, &minor);
  runtime->release = major > 1 ? UINT_MAX : minor;
  unsigned version = runtime->release > NEWEST_API ? NEWEST_API : runtime->release;
  void *const *table = version >= OLDEST_API ? get_entry()->table_for(version) : NULL;
  if (!table)
    return FAIL(TENON_BACKEND_NOT_FOUND, "it is ONNX Runtime %s, and Tenon needs 1.%d or later",
                runtime->version, OLDEST_API);
#define X(position, since, result, name, parameters)                                                         \
  if (version >= since) runtime->api.name = (result(*) parameters)table[position];
#include "functions.def"
#undef X
  return TENON_OK;
}

static tenon_status start(onnx_runtime *runtime, void *library, tenon_report *report) {
  onnx_call call = {runtime, report};
  TENON_TRY(bind_api(runtime, library, report));
  /* Never released: freeing the environment is what crashes other bindings at exit. */
  TENON_TRY(ORT(CreateEnvWithCustomLogger, forward_log, (void *)runtime->core, ORT_LOGGING_LEVEL_WARNING,
                ENVIRONMENT_ID, &runtime->env));
  TENON_TRY(ORT(DisableTelemetryEvents, runtime->env));
  TENON_TRY(ORT(GetAllocatorWithDefaultOptions, &runtime->allocator));
  return ORT(CreateCpuMemoryInfo, OrtDeviceAllocator, OrtMemTypeDefault, &runtime->cpu_memory);
}

static tenon_status open_runtime(const tenon_core *core, void *library, void **result, tenon_report *report) {
  onnx_runtime *runtime = calloc(1, sizeof *runtime);
  if (!runtime) return core->fail(report, TENON_OUT_OF_MEMORY, "Out of memory");
  runtime->core = core;
  runtime->library = library;
  tenon_status status = start(runtime, library, report);
  if (status)
    free(runtime);
  else
    *result = runtime;
  return status;
}

/* Each execution provider in the build is a device. The descriptor knows which accelerator each drives. */
static tenon_status probe(void *state, tenon_report *report) {
  onnx_call call = {state, report};
  char **providers;
  int count;
  call.runtime->core->add_version(report, call.runtime->version);
  TENON_TRY(ORT(GetAvailableProviders, &providers, &count));
  for (int i = 0; i < count; i++)
    call.runtime->core->add_device(
        report, &(tenon_device){.name = providers[i], .accelerator = "cpu", .id = (uint32_t)i},
        sizeof(tenon_device));
  return ORT(ReleaseAvailableProviders, providers, count);
}

static tenon_status destroy(void *state, tenon_report *report) {
  (void)report;
  onnx_model *model = state;
  const ort_api *api = &model->runtime->api;
  for (size_t i = 0; i < model->count; i++) {
    api->ReleaseValue(model->ports[i].wrapper);
    api->ReleaseValue(model->ports[i].temporary);
    onnx_free(model->runtime, model->ports[i].name);
    free(model->ports[i].packing.data);
  }
  api->ReleaseSession(model->ferry);
  if (model->runtime->core->leave_shared(model->session)) api->ReleaseSession(model->session);
  api->ReleaseRunOptions(model->run_options);
  api->ReleaseSessionOptions(model->options);
  free(model->destinations.data);
  free(model->ports);
  free(model->names);
  free(model->values);
  free(model);
  return TENON_OK;
}

static tenon_status create(void *runtime, void **result, tenon_report *report) {
  onnx_call call = {runtime, report};
  onnx_model *model = calloc(1, sizeof *model);
  if (!model) return FAIL(TENON_OUT_OF_MEMORY, "Out of memory");
  model->runtime = runtime;
  tenon_status status = ORT(CreateSessionOptions, &model->options);
  if (!status) status = ORT(CreateRunOptions, &model->run_options);
  if (status)
    destroy(model, report);
  else
    *result = model;
  return status;
}

/* The providers' errors join the load's own, or else go to the log. */
static tenon_status create_session(onnx_call call, onnx_model *model, const tenon_request *request) {
  const tenon_core *core = call.runtime->core;
  tenon_buffer errors = {0};
  if (model->has_provider) held_errors = &errors;
  tenon_status status = onnx_create_session(call, model, request);
  held_errors = NULL;
  if (!status) status = onnx_check_placement(call, model->session, request);
  if (errors.size && status) core->quote((char *)errors.data);
  if (errors.size && !status) core->log(TENON_LOG_ERROR, (char *)errors.data);
  free(errors.data);
  return status;
}

static tenon_status load(void *state, const tenon_request *request, tenon_report *report) {
  onnx_model *model = state;
  onnx_call call = {model->runtime, report};
  if (!request->file_count) return FAIL(TENON_INVALID_ARGUMENT, "No model file was given");
  model->has_loose_scalars = tenon_option_text(request, "loose-scalars") != NULL;
  model->has_provider = tenon_option_text(request, "provider") != NULL;
  if ((model->session = call.runtime->core->join_shared(request))) return onnx_describe(call, model);
  TENON_TRY(onnx_configure(call, model->options, request));
  TENON_TRY(create_session(call, model, request));
  call.runtime->core->offer_shared(request, model->session);
  TENON_TRY(onnx_describe(call, model));
  onnx_prepare_keeping(call, model, request);
  return TENON_OK;
}

static void interrupt(void *state, bool stop) {
  onnx_model *model = state;
  const ort_api *api = &model->runtime->api;
  onnx_ignore(model->runtime,
              (stop ? api->RunOptionsSetTerminate : api->RunOptionsUnsetTerminate)(model->run_options));
  if (api->SessionOptionsSetLoadCancellationFlag)
    onnx_ignore(model->runtime, api->SessionOptionsSetLoadCancellationFlag(model->options, stop));
}

static const tenon_backend backend = {
    .abi = TENON_BACKEND_ABI,
    .struct_size = sizeof(tenon_backend),
    .name = "onnx",
    .flags = TENON_IS_QUIET,
    .open = open_runtime,
    .probe = probe,
    .create = create,
    .load = load,
    .run = onnx_run,
    .interrupt = interrupt,
    .destroy = destroy,
    .control = onnx_control,
    .read_kept = onnx_read_kept,
    .release_kept = onnx_release_kept,
    .make_updatable = onnx_make_updatable,
    .trim = onnx_trim,
};

TENON_EXPORT const tenon_backend *tenon_backend_entry(void) { return &backend; }
