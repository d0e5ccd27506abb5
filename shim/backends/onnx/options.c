/* Applies the options that src/api/backends/onnx/ and src/api/onnxruntime/options.ts send. */
#include <stdlib.h>
#include <string.h>

#include "onnx.h"

typedef OrtStatus *path_setter(OrtSessionOptions *, const tenon_system_char *);

static tenon_status set_path(onnx_call call, OrtSessionOptions *options, path_setter *set, const char *path,
                             tenon_status failure) {
  tenon_buffer memory = {0};
  const tenon_system_char *converted = call.runtime->core->system_path(path, &memory);
  if (!converted) return tenon_out_of_memory(call.runtime->core, call.report);
  OrtStatus *status = set(options, converted);
  free(memory.data);
  return status ? onnx_fail(call, status, failure) : TENON_OK;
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
  return set_path(call, options, api->RegisterCustomOpsLibrary_V2, library, TENON_UNSUPPORTED);
}

static tenon_status apply(onnx_call call, OrtSessionOptions *options, const tenon_option *list,
                          size_t length) {
  const ort_api *api = &call.runtime->api;
  const char *key = list->key, *value = list->value, *rest;
  if (strcmp(key, "threads") == 0) return ORT(SetIntraOpNumThreads, options, atoi(value));
  if (strcmp(key, "verbose") == 0) return ORT(SetSessionLogSeverityLevel, options, ORT_LOGGING_LEVEL_INFO);
  if (strcmp(key, "log-severity") == 0) return ORT(SetSessionLogSeverityLevel, options, atoi(value));
  if (strcmp(key, "log-id") == 0) return ORT(SetSessionLogId, options, value);
  if (strcmp(key, "inter-op-threads") == 0) return ORT(SetInterOpNumThreads, options, atoi(value));
  if (strcmp(key, "parallel") == 0) return ORT(SetSessionExecutionMode, options, ORT_PARALLEL);
  if (strcmp(key, "profile") == 0)
    return set_path(call, options, api->EnableProfiling, value, TENON_BACKEND_FAILED);
  if (strcmp(key, "optimized_model") == 0)
    return set_path(call, options, api->SetOptimizedModelFilePath, value, TENON_BACKEND_FAILED);
  if (strcmp(key, "optimization") == 0)
    return ORT(SetSessionGraphOptimizationLevel, options, optimization_level(value));
  if (strcmp(key, "no-arena") == 0) return ORT(DisableCpuMemArena, options);
  if (strcmp(key, "no-memory-pattern") == 0) return ORT(DisableMemPattern, options);
  if (strcmp(key, "provider") == 0) return onnx_add_provider(call, options, list, length);
  if (strcmp(key, "custom-ops") == 0) return add_custom_ops(call, options, value);
  if (tenon_key_after(list, "provider") || strcmp(key, TENON_DESCRIBE_ONLY) == 0 ||
      strcmp(key, "share") == 0 || strcmp(key, "loose-scalars") == 0 || strcmp(key, "keep-on-device") == 0)
    return TENON_OK;
  if ((rest = tenon_key_after(list, "dimension.")))
    return ORT(AddFreeDimensionOverrideByName, options, rest, atoll(value));
  if ((rest = tenon_key_after(list, "config."))) return ORT(AddSessionConfigEntry, options, rest, value);
  return FAIL(TENON_INVALID_ARGUMENT, "The ONNX backend has no option \"%s\"", key);
}

tenon_status onnx_configure(onnx_call call, OrtSessionOptions *options, const tenon_request *request) {
  for (size_t i = 0; i < request->option_count; i++)
    TENON_TRY(apply(call, options, request->options + i, request->option_count - i));
  if (!tenon_option_text(request, "provider")) return TENON_OK;
  return ORT(AddSessionConfigEntry, options, "session.record_ep_graph_assignment_info", "1");
}
