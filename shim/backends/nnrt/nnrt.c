/* The backend for OpenHarmony's Neural Network Runtime: its devices, and their makers' offline models. */
#include "nnrt.h"

#include <pthread.h>

#include <stdio.h>

#define HIAI_LIBRARY "libhiai_foundation.so"

tenon_status nnrt_check(const nnrt_runtime *api, tenon_report *report, const char *call, nn_code code) {
  if (code == NN_SUCCESS) return TENON_OK;
  return api->core->fail(report, code == NN_MEMORY_ERROR ? TENON_OUT_OF_MEMORY : TENON_BACKEND_FAILED,
                         "OH_NN%s failed (code %u: %s); hilog has NNRt's own messages", call, code,
                         nnrt_explain(code));
}

tenon_status nnrt_check_made(const nnrt_runtime *api, tenon_report *report, const char *call,
                             const void *made) {
  if (made) return TENON_OK;
  return api->core->fail(report, TENON_BACKEND_FAILED, "OH_NN%s failed; hilog has NNRt's own messages", call);
}

/* On a Kirin chip, the device that takes offline models is listed only once this library is loaded. */
static void *open_hiai(const tenon_core *core, void *nnrt) {
  const char *own = core->library_path(nnrt), *slash = own ? strrchr(own, '/') : NULL, *problem;
  char beside[4096];
  if (!slash) return NULL;
  snprintf(beside, sizeof beside, "%.*s/" HIAI_LIBRARY, (int)(slash - own), own);
  return core->open_library(beside, &problem);
}

static tenon_status open_runtime(const tenon_core *core, void *library, void **result, tenon_report *report) {
  nnrt_runtime runtime = {.core = core}, *api = &runtime;
  tenon_binder binder = {core, library, "OH_NN", ""};
  NNRT_FUNCTIONS(TENON_BIND_FUNCTION)
  TENON_TRY(tenon_check_bound(&binder, "NNRt of API level 11 or later", report));
  void *hiai = open_hiai(core, library);
  if (hiai) api->hiai_version = (const char *(*)(void))core->symbol(hiai, "HMS_HiAI_GetVersion");
  return tenon_keep_runtime(core, api, sizeof *api, result, report);
}

/* NNRt's identifiers are 64-bit hashes, so a device's id is its place in the list. */
static tenon_status probe(void *state, tenon_report *report) {
  const nnrt_runtime *api = state;
  const char *hiai = api->hiai_version ? api->hiai_version() : NULL;
  char version[128] = "unknown"; /* NNRt has no call for its own */
  if (hiai) snprintf(version, sizeof version, "HiAI %s", hiai);
  api->core->add_version(report, version);

  const size_t *ids = NULL;
  uint32_t count = 0;
  CALL(Device_GetAllDevicesID, &ids, &count);
  for (uint32_t i = 0; i < count; i++) {
    tenon_device device = {.id = i};
    CALL(Device_GetName, ids[i], &device.name);
    CALL(Device_GetType, ids[i], &device.type);
    device.accelerator = device.type == NN_CPU ? "cpu" : device.type == NN_GPU ? "gpu" : "npu";
    api->core->add_device(report, &device, sizeof device);
  }
  return TENON_OK;
}

tenon_status nnrt_find_device(const nnrt_runtime *api, const char *name, size_t *id, tenon_report *report) {
  const size_t *ids = NULL;
  uint32_t count = 0;
  CALL(Device_GetAllDevicesID, &ids, &count);
  for (uint32_t i = 0; i < count; i++) {
    const char *each = NULL;
    CALL(Device_GetName, ids[i], &each);
    *id = ids[i];
    if (strcmp(each, name) == 0) return TENON_OK;
  }
  return api->core->fail(report, TENON_UNSUPPORTED, "the device \"%s\" is no longer listed", name);
}

static tenon_status create(void *state, void **result, tenon_report *report) {
  const nnrt_runtime *api = state;
  nnrt_model *model = *result = calloc(1, sizeof *model);
  if (!model) return tenon_out_of_memory(api->core, report);
  model->api = api;
  return TENON_OK;
}

static tenon_status load(void *state, const tenon_request *request, tenon_report *report) {
  nnrt_model *model = state;
  const nnrt_runtime *api = model->api;
  model->output_limit = (size_t)tenon_option_number(request, "output-limit", 0);
  TENON_TRY(nnrt_build(model, request, report));
  MAKE(model->executor, Executor_Construct, model->compilation);
  api->core->add_graph(report, "main");
  return nnrt_describe(model, report);
}

static tenon_status destroy(void *state, tenon_report *report) {
  (void)report;
  nnrt_model *model = state;
  const nnrt_runtime *api = model->api;
  for (size_t i = 0; i < model->port_count; i++) {
    nnrt_release(model, i);
    if (model->ports[i].descriptor) api->TensorDesc_Destroy(&model->ports[i].descriptor);
  }
  if (model->executor) api->Executor_Destroy(&model->executor);
  if (model->compilation) api->Compilation_Destroy(&model->compilation);
  free(model->tensors);
  free(model->ports);
  free(model->path);
  free(model);
  return TENON_OK;
}

/* NNRt's headers do not allow calls from several threads at once. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

#define IN_TURN(name, parameters, ...)                                                                       \
  static tenon_status name##_in_turn parameters {                                                            \
    pthread_mutex_lock(&lock);                                                                               \
    tenon_status status = name(__VA_ARGS__);                                                                 \
    pthread_mutex_unlock(&lock);                                                                             \
    return status;                                                                                           \
  }

IN_TURN(probe, (void *state, tenon_report *report), state, report)
IN_TURN(load, (void *state, const tenon_request *request, tenon_report *report), state, request, report)
IN_TURN(nnrt_run,
        (void *state, uint32_t graph, tenon_inputs inputs, tenon_outputs outputs, tenon_report *report),
        state, graph, inputs, outputs, report)
IN_TURN(destroy, (void *state, tenon_report *report), state, report)

static const tenon_backend backend = {
    .abi = TENON_BACKEND_ABI,
    .struct_size = sizeof(tenon_backend),
    .name = "nnrt",
    /* At exit NNRt unloads its devices' libraries. */
    .flags = TENON_BORROWS_FILES | TENON_CLOSES_AT_EXIT,
    .open = open_runtime,
    .probe = probe_in_turn,
    .create = create,
    .load = load_in_turn,
    .run = nnrt_run_in_turn,
    .destroy = destroy_in_turn,
};

TENON_EXPORT const tenon_backend *tenon_backend_entry(void) { return &backend; }
