/* Applies the options that src/api/backends/onnx/ and src/api/onnxruntime/options.ts send. */
#include <stdlib.h>
#include <string.h>

#include "onnx.h"

#define MOST_PROVIDER_OPTIONS 128

typedef struct provider {
  const char *name;
  const char *keys[MOST_PROVIDER_OPTIONS], *values[MOST_PROVIDER_OPTIONS];
  size_t count;
} provider;

/* The rest of `key` after `prefix`, or NULL. */
static const char *after(const char *prefix, const char *key) {
  size_t length = strlen(prefix);
  return strncmp(key, prefix, length) == 0 ? key + length : NULL;
}

static OrtStatus *append_cuda(const ort_api *api, OrtSessionOptions *options, const provider *cuda) {
  OrtCUDAProviderOptionsV2 *settings;
  OrtStatus *status = api->CreateCUDAProviderOptions(&settings);
  if (status) return status;
  status = api->UpdateCUDAProviderOptions(settings, cuda->keys, cuda->values, cuda->count);
  if (!status) status = api->SessionOptionsAppendExecutionProvider_CUDA_V2(options, settings);
  api->ReleaseCUDAProviderOptions(settings);
  return status;
}

static OrtStatus *append_tensorrt(const ort_api *api, OrtSessionOptions *options, const provider *tensorrt) {
  OrtTensorRTProviderOptionsV2 *settings;
  OrtStatus *status = api->CreateTensorRTProviderOptions(&settings);
  if (status) return status;
  status = api->UpdateTensorRTProviderOptions(settings, tensorrt->keys, tensorrt->values, tensorrt->count);
  if (!status) status = api->SessionOptionsAppendExecutionProvider_TensorRT_V2(options, settings);
  api->ReleaseTensorRTProviderOptions(settings);
  return status;
}

/* `list` starts with a "provider" option; the "provider.KEY" options that follow are its own. */
static tenon_status append_provider(onnx_call call, OrtSessionOptions *options, const tenon_option *list,
                                    size_t length) {
  const ort_api *api = &call.runtime->api;
  provider wanted = {.name = list[0].value};
  for (size_t i = 1; i < length && after("provider.", list[i].key); i++) {
    if (wanted.count == MOST_PROVIDER_OPTIONS)
      return FAIL(TENON_LIMIT_EXCEEDED, "A provider takes at most %d options", MOST_PROVIDER_OPTIONS);
    wanted.keys[wanted.count] = after("provider.", list[i].key);
    wanted.values[wanted.count++] = list[i].value;
  }
  OrtStatus *status = strcmp(wanted.name, "CUDA") == 0 ? append_cuda(api, options, &wanted)
                      : strcmp(wanted.name, "TensorRT") == 0
                          ? append_tensorrt(api, options, &wanted)
                          : api->SessionOptionsAppendExecutionProvider(options, wanted.name, wanted.keys,
                                                                       wanted.values, wanted.count);
  if (!status) return ORT(AddSessionConfigEntry, options, "session.record_ep_graph_assignment_info", "1");
  FAIL(TENON_UNSUPPORTED, "the %s provider cannot start: %s", wanted.name, api->GetErrorMessage(status));
  api->ReleaseStatus(status);
  return TENON_UNSUPPORTED;
}

static GraphOptimizationLevel optimization_level(const char *name) {
  if (strcmp(name, "none") == 0) return ORT_DISABLE_ALL;
  if (strcmp(name, "basic") == 0) return ORT_ENABLE_BASIC;
  if (strcmp(name, "layout") == 0) return ORT_ENABLE_LAYOUT;
  return strcmp(name, "extended") == 0 ? ORT_ENABLE_EXTENDED : ORT_ENABLE_ALL;
}

static tenon_status add_custom_ops(onnx_call call, OrtSessionOptions *options, const char *library) {
  const ort_api *api = &call.runtime->api;
  /* Opening it here keeps it loaded, as every vendor's library is. */
  const char *problem = "";
  void *opened = call.runtime->core->open_library(library, &problem);
  if (!opened) return FAIL(TENON_INVALID_ARGUMENT, "a library in onnx.customOps does not load: %s", problem);
  if (!call.runtime->core->symbol(opened, "RegisterCustomOps"))
    return FAIL(TENON_INVALID_ARGUMENT,
                "%s is not a library of custom operators: it exports no RegisterCustomOps", library);
  OrtStatus *status = api->RegisterCustomOpsLibrary_V2(options, library);
  return status ? onnx_fail(call, status, TENON_UNSUPPORTED) : TENON_OK;
}

static tenon_status apply(onnx_call call, OrtSessionOptions *options, const tenon_option *list,
                          size_t length) {
  const char *key = list->key, *value = list->value, *rest;
  if (strcmp(key, "threads") == 0) return ORT(SetIntraOpNumThreads, options, atoi(value));
  if (strcmp(key, "verbose") == 0) return ORT(SetSessionLogSeverityLevel, options, ORT_LOGGING_LEVEL_INFO);
  if (strcmp(key, "log-severity") == 0) return ORT(SetSessionLogSeverityLevel, options, atoi(value));
  if (strcmp(key, "log-id") == 0) return ORT(SetSessionLogId, options, value);
  if (strcmp(key, "inter-op-threads") == 0) return ORT(SetInterOpNumThreads, options, atoi(value));
  if (strcmp(key, "parallel") == 0) return ORT(SetSessionExecutionMode, options, ORT_PARALLEL);
  if (strcmp(key, "profile") == 0) return ORT(EnableProfiling, options, value);
  if (strcmp(key, "optimized_model") == 0) return ORT(SetOptimizedModelFilePath, options, value);
  if (strcmp(key, "optimization") == 0)
    return ORT(SetSessionGraphOptimizationLevel, options, optimization_level(value));
  if (strcmp(key, "no-arena") == 0) return ORT(DisableCpuMemArena, options);
  if (strcmp(key, "no-memory-pattern") == 0) return ORT(DisableMemPattern, options);
  if (strcmp(key, "provider") == 0) return append_provider(call, options, list, length);
  if (strcmp(key, "custom-ops") == 0) return add_custom_ops(call, options, value);
  if (after("provider.", key) || strcmp(key, TENON_DESCRIBE_ONLY) == 0 || strcmp(key, "share") == 0 ||
      strcmp(key, "loose-scalars") == 0 || strcmp(key, "keep-on-device") == 0)
    return TENON_OK;
  if ((rest = after("dimension.", key)))
    return ORT(AddFreeDimensionOverrideByName, options, rest, atoll(value));
  if ((rest = after("config.", key))) return ORT(AddSessionConfigEntry, options, rest, value);
  return FAIL(TENON_INVALID_ARGUMENT, "The ONNX backend has no option \"%s\"", key);
}

tenon_status onnx_configure(onnx_call call, OrtSessionOptions *options, const tenon_request *request) {
  for (size_t i = 0; i < request->option_count; i++)
    TENON_TRY(apply(call, options, request->options + i, request->option_count - i));
  return TENON_OK;
}

tenon_status onnx_add_providers(onnx_call call, OrtSessionOptions *options, const tenon_request *request) {
  for (size_t i = 0; i < request->option_count; i++)
    if (strcmp(request->options[i].key, "provider") == 0)
      TENON_TRY(append_provider(call, options, request->options + i, request->option_count - i));
  return TENON_OK;
}

tenon_status onnx_check_placement(onnx_call call, const OrtSession *session, const tenon_request *request) {
  const char *wanted = NULL;
  for (size_t i = 0; i < request->option_count; i++) {
    const tenon_option *option = &request->options[i];
    if (strcmp(option->key, "provider") != 0) continue;
    /* 1.26 leaves WebGPU's nodes out of its record, and 1.31 has them. */
    if (strcmp(option->value, "WebGPU") == 0 && call.runtime->release < 31) return TENON_OK;
    if (!wanted) wanted = option->value;
  }
  if (!wanted || !call.runtime->api.Session_GetEpGraphAssignmentInfo) return TENON_OK;

  const OrtEpAssignedSubgraph *const *parts;
  size_t count;
  TENON_TRY(ORT(Session_GetEpGraphAssignmentInfo, session, &parts, &count));
  for (size_t i = 0; i < count; i++) {
    const char *name;
    TENON_TRY(ORT(EpAssignedSubgraph_GetEpName, parts[i], &name));
    if (strcmp(name, "CPUExecutionProvider") != 0) return TENON_OK;
  }
  return count ? FAIL(TENON_UNSUPPORTED, "the %s provider takes none of the model's nodes", wanted)
               : TENON_OK;
}
