/* A plugin is a provider in a library of its own. It is registered once, and is never unloaded. */
#include <stdatomic.h>

#include "onnx.h"

typedef struct plugin {
  struct plugin *next;
  const onnx_runtime *runtime;
  char *name, *library;
  size_t device_count;
  const OrtEpDevice *devices[];
} plugin;

/* A registration moves ONNX Runtime's list of devices, so no other thread may be reading that. */
static atomic_flag is_busy = ATOMIC_FLAG_INIT;
static plugin *plugins;

static char lower(char letter) {
  return letter >= 'A' && letter <= 'Z' ? (char)(letter - 'A' + 'a') : letter;
}

bool onnx_is_named(const char *full_name, const char *name) {
  while (*name && lower(*name) == lower(*full_name)) name++, full_name++;
  return !*name && (!*full_name || strcmp(full_name, "ExecutionProvider") == 0);
}

static bool is_among(const OrtEpDevice *device, const tenon_buffer *list) {
  const OrtEpDevice *const *devices = (const OrtEpDevice *const *)list->data;
  for (size_t i = 0; i < list->size / sizeof *devices; i++)
    if (devices[i] == device) return true;
  return false;
}

static tenon_status register_library(onnx_call call, const char *name, const char *library) {
  const onnx_runtime *runtime = call.runtime;
  tenon_buffer memory = {0};
  const tenon_system_char *path = runtime->core->system_path(library, &memory);
  if (!path) return tenon_out_of_memory(runtime->core, call.report);
  OrtStatus *status = runtime->api.RegisterExecutionProviderLibrary(runtime->env, name, path);
  free(memory.data);
  if (!status) return TENON_OK;
  FAIL(TENON_UNSUPPORTED, "%s does not load as a provider's plugin: %s", library,
       runtime->api.GetErrorMessage(status));
  runtime->api.ReleaseStatus(status);
  return TENON_UNSUPPORTED;
}

/* The plugin's devices are those that were not there before it. It goes to the front of `plugins`. */
static tenon_status add_plugin(onnx_call call, const char *name, const char *library, tenon_buffer *earlier) {
  const OrtEpDevice *const *devices;
  size_t count;
  TENON_TRY(ORT(GetEpDevices, call.runtime->env, &devices, &count));
  call.runtime->core->append(earlier, devices, count * sizeof *devices);
  if (earlier->failed) return tenon_out_of_memory(call.runtime->core, call.report);
  TENON_TRY(register_library(call, name, library));
  TENON_TRY(ORT(GetEpDevices, call.runtime->env, &devices, &count));

  plugin *self = malloc(sizeof *self + count * sizeof *devices + strlen(name) + strlen(library) + 2);
  if (!self) return tenon_out_of_memory(call.runtime->core, call.report);
  *self = (plugin){.next = plugins, .runtime = call.runtime};
  self->name = strcpy((char *)(self->devices + count), name);
  self->library = strcpy(self->name + strlen(name) + 1, library);
  for (size_t i = 0; i < count; i++)
    if (!is_among(devices[i], earlier)) self->devices[self->device_count++] = devices[i];
  plugins = self;
  return TENON_OK;
}

static tenon_status find_or_add(onnx_call call, const char *name, const char *library,
                                const plugin **result) {
  for (const plugin *known = plugins; known; known = known->next) {
    if (known->runtime != call.runtime || strcmp(known->name, name) != 0) continue;
    *result = known;
    if (strcmp(known->library, library) == 0) return TENON_OK;
    return FAIL(TENON_UNSUPPORTED,
                "this process has its %s from %s, and ONNX Runtime takes one library for each name. Use "
                "that path, or implementation: \"remote\"",
                name, known->library);
  }
  tenon_buffer earlier = {0};
  tenon_status status = add_plugin(call, name, library, &earlier);
  free(earlier.data);
  *result = plugins;
  return status;
}

static const char *kind_of(const ort_api *api, const OrtEpDevice *device) {
  const OrtHardwareDeviceType type = api->HardwareDevice_Type(api->EpDevice_Device(device));
  return type == OrtHardwareDeviceType_NPU   ? "npu"
         : type == OrtHardwareDeviceType_GPU ? "gpu"
         : type == OrtHardwareDeviceType_CPU ? "cpu"
                                             : "unknown device";
}

static tenon_status choose_device(onnx_call call, const plugin *self, const char *kinds,
                                  const OrtEpDevice **device) {
  const ort_api *api = &call.runtime->api;
  const char *best = NULL;
  bool has_name = false;
  for (size_t i = 0; i < self->device_count; i++) {
    const char *name = api->EpDevice_EpName(self->devices[i]);
    if (!onnx_is_named(name, self->name) && !onnx_is_named(self->name, name)) continue;
    has_name = true;
    const char *rank = strstr(kinds, kind_of(api, self->devices[i]));
    if (!rank || (best && best <= rank)) continue;
    best = rank;
    *device = self->devices[i];
  }
  if (best) return TENON_OK;
  if (!self->device_count)
    return FAIL(TENON_UNSUPPORTED, "%s finds no device that it can use on this machine", self->library);
  if (!has_name)
    return FAIL(TENON_INVALID_ARGUMENT, "the provider in %s is named %s, and not %s", self->library,
                api->EpDevice_EpName(self->devices[0]), self->name);
  return FAIL(TENON_UNSUPPORTED, "%s finds no %s on this machine", self->library, kinds);
}

tenon_status onnx_find_plugin_device(onnx_call call, const char *name, const char *library, const char *kinds,
                                     const OrtEpDevice **device) {
  const plugin *found = NULL;
  if (!call.runtime->api.RegisterExecutionProviderLibrary)
    return FAIL(TENON_UNSUPPORTED, "a provider's plugin needs ONNX Runtime 1.22 or later, and this is %s",
                call.runtime->version);
  while (atomic_flag_test_and_set(&is_busy)) {
  }
  tenon_status status = find_or_add(call, name, library, &found);
  atomic_flag_clear(&is_busy);
  return status ? status : choose_device(call, found, kinds, device);
}
