/* Gives a session its execution providers. After the option "provider", which has a provider's name, come:
     provider.KEY       each of the vendor's own options
     provider-needs     each library to load before it
     provider-library   a plugin's library, and "provider-device", the kinds of device to take from it
     provider-argument  the number that its own exported function takes, if that is the only way to start it
*/
#include <stdio.h>

#include "onnx.h"

#define MOST_PROVIDER_OPTIONS 128

typedef struct provider {
  const char *name, *library, *device_kinds, *argument;
  const char *keys[MOST_PROVIDER_OPTIONS], *values[MOST_PROVIDER_OPTIONS];
  size_t count;
} provider;

static tenon_status read_option(onnx_call call, const tenon_option *option, provider *wanted) {
  const char *key = tenon_key_after(option, "provider."), *problem = "";
  if (key) {
    if (wanted->count == MOST_PROVIDER_OPTIONS)
      return FAIL(TENON_LIMIT_EXCEEDED, "A provider takes at most %d options", MOST_PROVIDER_OPTIONS);
    wanted->keys[wanted->count] = key;
    wanted->values[wanted->count++] = option->value;
  }
  if (strcmp(option->key, "provider-library") == 0) wanted->library = option->value;
  if (strcmp(option->key, "provider-device") == 0) wanted->device_kinds = option->value;
  if (strcmp(option->key, "provider-argument") == 0) wanted->argument = option->value;
  if (strcmp(option->key, "provider-needs") == 0 &&
      !call.runtime->core->open_library(option->value, &problem))
    return FAIL(TENON_UNSUPPORTED, "the %s provider cannot start: %s", wanted->name, problem);
  return TENON_OK;
}

static tenon_status check_started(onnx_call call, const provider *wanted, OrtStatus *status) {
  if (!status) return TENON_OK;
  FAIL(TENON_UNSUPPORTED, "the %s provider cannot start: %s", wanted->name,
       call.runtime->api.GetErrorMessage(status));
  call.runtime->api.ReleaseStatus(status);
  return TENON_UNSUPPORTED;
}

static tenon_status append_plugin(onnx_call call, OrtSessionOptions *options, const provider *wanted) {
  const OrtEpDevice *device;
  TENON_TRY(onnx_find_plugin_device(call, wanted->name, wanted->library,
                                    wanted->device_kinds ? wanted->device_kinds : "", &device));
  return check_started(
      call, wanted,
      call.runtime->api.SessionOptionsAppendExecutionProvider_V2(
          options, call.runtime->env, &device, 1, wanted->keys, wanted->values, wanted->count));
}

/* Each such function takes one integer of at most 32 bits, or none. */
static tenon_status append_by_export(onnx_call call, OrtSessionOptions *options, const provider *wanted) {
  typedef OrtStatus *appender(OrtSessionOptions *, int);
  char name[128];
  snprintf(name, sizeof name, "OrtSessionOptionsAppendExecutionProvider_%s", wanted->name);
  appender *append = (appender *)call.runtime->core->symbol(call.runtime->library, name);
  if (!append)
    return FAIL(TENON_UNSUPPORTED, "the %s provider cannot start: the library exports no %s", wanted->name,
                name);
  return check_started(call, wanted, append(options, atoi(wanted->argument)));
}

/* The descriptor gives an unknown name in lower case, and ONNX Runtime wants its own spelling. */
static tenon_status append_by_name(onnx_call call, OrtSessionOptions *options, const provider *wanted) {
  const char *name = wanted->name;
  const bool is_spelt = strpbrk(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
  char **built;
  int count;
  TENON_TRY(ORT(GetAvailableProviders, &built, &count));
  for (int i = 0; i < count && !is_spelt; i++)
    if (onnx_is_named(built[i], wanted->name)) name = built[i];
  OrtStatus *status = call.runtime->api.SessionOptionsAppendExecutionProvider(options, name, wanted->keys,
                                                                              wanted->values, wanted->count);
  onnx_ignore(call.runtime, call.runtime->api.ReleaseAvailableProviders(built, count));
  return check_started(call, wanted, status);
}

/* These providers have functions of their own in the table, which keep their options in an object. */
#define APPEND_IF_NAMED(vendor, settings_type, version)                                                      \
  if (strcmp(wanted->name, #vendor) == 0) {                                                                  \
    settings_type *settings;                                                                                 \
    TENON_TRY(check_started(call, wanted, api->Create##vendor##ProviderOptions(&settings)));                 \
    OrtStatus *status =                                                                                      \
        api->Update##vendor##ProviderOptions(settings, wanted->keys, wanted->values, wanted->count);         \
    if (!status) status = api->SessionOptionsAppendExecutionProvider_##vendor##version(options, settings);   \
    api->Release##vendor##ProviderOptions(settings);                                                         \
    return check_started(call, wanted, status);                                                              \
  }

static tenon_status append(onnx_call call, OrtSessionOptions *options, const provider *wanted) {
  const ort_api *api = &call.runtime->api;
  if (wanted->library) return append_plugin(call, options, wanted);
  if (wanted->argument) return append_by_export(call, options, wanted);
  APPEND_IF_NAMED(CUDA, OrtCUDAProviderOptionsV2, _V2)
  APPEND_IF_NAMED(TensorRT, OrtTensorRTProviderOptionsV2, _V2)
  APPEND_IF_NAMED(ROCM, OrtROCMProviderOptions, )
  APPEND_IF_NAMED(CANN, OrtCANNProviderOptions, )
  APPEND_IF_NAMED(Dnnl, OrtDnnlProviderOptions, )
  return append_by_name(call, options, wanted);
}

tenon_status onnx_add_provider(onnx_call call, OrtSessionOptions *options, const tenon_option *list,
                               size_t length) {
  provider wanted = {.name = list[0].value};
  const char *rest;
  for (size_t i = 1; i < length && (rest = tenon_key_after(&list[i], "provider")) && *rest; i++)
    TENON_TRY(read_option(call, &list[i], &wanted));
  return append(call, options, &wanted);
}

tenon_status onnx_add_providers(onnx_call call, OrtSessionOptions *options, const tenon_request *request) {
  for (size_t i = 0; i < request->option_count; i++)
    if (strcmp(request->options[i].key, "provider") == 0)
      TENON_TRY(onnx_add_provider(call, options, request->options + i, request->option_count - i));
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
