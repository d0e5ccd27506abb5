/* This finds out which devices work, and where a model runs. MindSpore Lite makes the description of any
   device in any build, and has no call for either question. */
#include <pthread.h>
#include <stdatomic.h>

#include "api.h"

enum { NNRT_CPU = 1, NNRT_GPU };

/* This returns false past the end of NNRt's list. */
static bool find_nnrt_device(const ms_runtime *api, size_t index, size_t *id, int *type) {
  size_t count = 0;
  void *all = api->has_nnrt ? api->GetAllNNRTDeviceDescs(&count) : NULL;
  if (!all) return false;
  if (index < count) {
    *id = api->GetDeviceIdFromNNRTDeviceDesc(api->GetElementOfNNRTDeviceDescs(all, index));
    *type = api->GetTypeFromNNRTDeviceDesc(api->GetElementOfNNRTDeviceDescs(all, index));
  }
  api->DestroyAllNNRTDeviceDescs(&all);
  return index < count;
}

/* This returns NULL if the device cannot be had. The context owns its devices. */
static void *make_context(const ms_runtime *api, const ms_target *target) {
  size_t id = 0;
  if (target->device == MS_NNRT && !find_nnrt_device(api, (size_t)target->nnrt_index, &id, &(int){0}))
    return NULL;
  void *context = api->ContextCreate();
  void *device = context ? api->DeviceInfoCreate(target->device) : NULL;
  if (!device) {
    if (context) api->ContextDestroy(&context);
    return NULL;
  }
  if (target->device == MS_NNRT) api->DeviceInfoSetDeviceId(device, id);
  if (target->cache) api->DeviceInfoAddExtension(device, "CachePath", target->cache, strlen(target->cache));
  if (target->uses_float16) api->DeviceInfoSetEnableFP16(device, true);
  api->ContextAddDeviceInfo(context, device);
  if (target->threads) api->ContextSetThreadNum(context, target->threads);
  api->ContextSetThreadAffinityMode(context, target->affinity);
  return context;
}

void *ms_build(const ms_runtime *api, const ms_target *target, const tenon_file *file, int *status) {
  void *handle = api->ModelCreate(), *context = handle ? make_context(api, target) : NULL;
  /* The model takes the context, even if this fails. */
  *status = !context     ? -1
            : file->path ? api->ModelBuildFromFile(handle, file->path, 0, context)
                         : api->ModelBuild(handle, file->data, file->size, 0, context);
  if (*status && handle) api->ModelDestroy(&handle);
  return *status ? NULL : handle;
}

/* An observer gets nothing of its caller's, and may be called on any thread. So there is one census at a
 * time. */
static pthread_mutex_t census_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_size_t kernels, kernels_off_cpu;

/* A delegate's kernel has no type, and OpenCL converts each input with one whose name starts so. */
static bool count_kernel(ms_tensors inputs, ms_tensors outputs, ms_kernel kernel) {
  (void)inputs, (void)outputs;
  kernels++;
  kernels_off_cpu +=
      !kernel.type[0] || strcmp(kernel.type, "NONE") == 0 || strncmp(kernel.name, "ToFormat_", 9) == 0;
  return true;
}

int ms_predict_with_census(const ms_runtime *api, void *handle, ms_tensors *results, ms_census *census) {
  pthread_mutex_lock(&census_lock);
  kernels = kernels_off_cpu = 0;
  int status = api->ModelPredict(handle, api->ModelGetInputs(handle), results, count_kernel, NULL);
  *census = (ms_census){kernels, kernels_off_cpu};
  pthread_mutex_unlock(&census_lock);
  return status;
}

bool ms_take_census(const ms_runtime *api, void *handle, ms_census *census) {
  ms_tensors inputs = api->ModelGetInputs(handle);
  for (size_t i = 0; i < inputs.count; i++) {
    void *data = api->TensorGetMutableData(inputs.handles[i]);
    if (!data) return false;
    memset(data, 0, api->TensorGetDataSize(inputs.handles[i]));
  }
  return !ms_predict_with_census(api, handle, &(ms_tensors){0}, census);
}

/* This is a .ms file with one ReLU of float32 [1, 4, 4, 4], as little-endian words. Each line starts with the
   index of its first word. A table's layout comes just before it. */
#define PAIR(first, second) ((uint32_t)(first) | (uint32_t)(second) << 16)
#define LINK(from, to) (4 * ((to) - (from)))
// clang-format off
static const uint32_t RELU_MODEL[] = {
    /*  0 */ LINK(0, 8), 0x324c534d /* "MSL2" */,
    /*  2 the graph: its inputs, outputs, nodes and tensors */
             PAIR(20, 20), 0, PAIR(0, 4), PAIR(8, 0), PAIR(12, 16), 0,
    /*  8 */ 24, LINK(9, 56), LINK(10, 58), LINK(11, 13), LINK(12, 15),
    /* 13 */ 1, LINK(14, 22),
    /* 15 */ 2, LINK(16, 39), LINK(17, 45),
    /* 18 the node: its name, primitive, inputs and outputs */
             PAIR(14, 20), PAIR(4, 0), PAIR(8, 12), PAIR(16, 0),
    /* 22 */ 16, LINK(23, 60), LINK(24, 29), LINK(25, 56), LINK(26, 58),
    /* 27 the primitive, which is an activation */
             PAIR(8, 12), PAIR(4, 8),
    /* 29 */ 8, 2, LINK(31, 34),
    /* 32 the activation, which is a ReLU */
             PAIR(6, 8), PAIR(4, 0),
    /* 34 */ 8, 1,
    /* 36 the tensors, which share a layout: kind, type, shape and format (NHWC) */
             PAIR(12, 20), PAIR(4, 8), PAIR(12, 16),
    /* 39 */ 12, 1, 43, LINK(42, 51), 1, 0,
    /* 45 */ 36, 1, 43, LINK(48, 51), 1, 0,
    /* 51 */ 4, 1, 4, 4, 4,
    /* 56 */ 1, 0,
    /* 58 */ 1, 1,
    /* 60 */ 1, 'r'};
// clang-format on

static bool runs_off_cpu(const ms_runtime *api, int device) {
  uint32_t words[TENON_COUNT_OF(RELU_MODEL)];
  memcpy(words, RELU_MODEL, sizeof words);
  ms_census census;
  void *handle = ms_build(api, &(ms_target){.device = device, .threads = 1},
                          &(tenon_file){.data = words, .size = sizeof words}, &(int){0});
  if (!handle) return false;
  bool has_run = ms_take_census(api, handle, &census);
  api->ModelDestroy(&handle);
  return has_run && !ms_stayed_on_cpu(census);
}

void ms_add_devices(ms_runtime *api, tenon_report *report) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_lock(&lock);
  if (!api->was_probed) {
    api->has_gpu = runs_off_cpu(api, MS_GPU);
    api->has_kirin = runs_off_cpu(api, MS_KIRIN);
    api->was_probed = true;
  }
  pthread_mutex_unlock(&lock);
  tenon_add_plain_device(api->core, report, "cpu", "cpu", MS_CPU);
  if (api->has_gpu) tenon_add_plain_device(api->core, report, "gpu", "gpu", MS_GPU);
  int type;
  for (uint32_t index = 0; find_nnrt_device(api, index, &(size_t){0}, &type); index++) {
    tenon_device device = {
        .name = "nnrt", .accelerator = type == NNRT_GPU ? "gpu" : "npu", .id = index, .type = MS_NNRT};
    if (type != NNRT_CPU) api->core->add_device(report, &device, sizeof device);
  }
  if (api->has_kirin) tenon_add_plain_device(api->core, report, "kirin", "npu", MS_KIRIN);
}
