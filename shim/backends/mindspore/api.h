/* The C interface that devices have. Each name follows "MS", or OpenHarmony's "OH_AI_". */
#ifndef TENON_MINDSPORE_API_H
#define TENON_MINDSPORE_API_H

#include "../../support.h"

typedef struct ms_tensors {
  size_t count;
  void **handles;
} ms_tensors;

typedef struct ms_shape {
  size_t rank;
  int64_t dims[32];
} ms_shape;

/* A run tells of each kernel before it starts. */
typedef struct ms_kernel {
  const char *name, *type;
} ms_kernel;
typedef bool ms_observer(ms_tensors inputs, ms_tensors outputs, ms_kernel kernel);

enum { MS_CPU, MS_GPU, MS_KIRIN, MS_NNRT = 60 };

#define FUNCTIONS(X)                                                                                         \
  X(void *, ContextCreate, (void))                                                                           \
  X(void, ContextDestroy, (void **))                                                                         \
  X(void, ContextSetThreadNum, (void *, int32_t))                                                            \
  X(void, ContextSetThreadAffinityMode, (void *, int))                                                       \
  X(void, ContextAddDeviceInfo, (void *, void *))                                                            \
  X(void *, DeviceInfoCreate, (int))                                                                         \
  X(void, DeviceInfoDestroy, (void **))                                                                      \
  X(void, DeviceInfoSetEnableFP16, (void *, bool))                                                           \
  X(void *, ModelCreate, (void))                                                                             \
  X(void, ModelDestroy, (void **))                                                                           \
  X(int, ModelBuild, (void *, const void *, size_t, int, void *))                                            \
  X(int, ModelBuildFromFile, (void *, const char *, int, void *))                                            \
  X(int, ModelResize, (void *, ms_tensors, ms_shape *, size_t))                                              \
  X(int, ModelPredict, (void *, ms_tensors, ms_tensors *, ms_observer *, ms_observer *))                     \
  X(ms_tensors, ModelGetInputs, (void *))                                                                    \
  X(ms_tensors, ModelGetOutputs, (void *))                                                                   \
  X(const char *, TensorGetName, (void *))                                                                   \
  X(int, TensorGetDataType, (void *))                                                                        \
  X(const int64_t *, TensorGetShape, (void *, size_t *))                                                     \
  X(size_t, TensorGetDataSize, (void *))                                                                     \
  X(void *, TensorGetMutableData, (void *))

/* Only OpenHarmony's build has these. */
#define NNRT_FUNCTIONS(X)                                                                                    \
  X(void *, GetAllNNRTDeviceDescs, (size_t *))                                                               \
  X(void *, GetElementOfNNRTDeviceDescs, (void *, size_t))                                                   \
  X(void, DestroyAllNNRTDeviceDescs, (void **))                                                              \
  X(size_t, GetDeviceIdFromNNRTDeviceDesc, (const void *))                                                   \
  X(int, GetTypeFromNNRTDeviceDesc, (const void *))                                                          \
  X(void, DeviceInfoSetDeviceId, (void *, size_t))                                                           \
  X(int, DeviceInfoAddExtension, (void *, const char *, const char *, size_t))

typedef struct ms_runtime {
  const tenon_core *core;
  FUNCTIONS(TENON_DECLARE_FUNCTION)
  bool has_nnrt;
  NNRT_FUNCTIONS(TENON_DECLARE_FUNCTION)
  const char *(*BridgeVersion)(void); /* the C interface has no version call; our bridge does */
  bool was_probed, has_gpu, has_kirin;
} ms_runtime;

/* Where and how a model is built. */
typedef struct ms_target {
  int device, threads, affinity; /* `threads` is 0 for the default */
  int nnrt_index;                /* it is a place in NNRt's list */
  bool uses_float16;
  const char *cache; /* it is NULL, or a folder for NNRt */
} ms_target;

/* The kernels of one run. A delegate has one for each part of the graph that it took. */
typedef struct ms_census {
  size_t all, off_cpu;
} ms_census;

/* A build that tells of no kernel may have used the device. */
static inline bool ms_stayed_on_cpu(ms_census census) { return census.all && !census.off_cpu; }

/* devices.c */
void ms_add_devices(ms_runtime *api, tenon_report *report);
/* This returns NULL if it fails, and leaves the vendor's status. */
void *ms_build(const ms_runtime *api, const ms_target *target, const tenon_file *file, int *status);
/* This is the vendor's call for a run, and returns its status. */
int ms_predict_with_census(const ms_runtime *api, void *handle, ms_tensors *results, ms_census *census);
/* This runs a model on zeros, and returns false if that fails. */
bool ms_take_census(const ms_runtime *api, void *handle, ms_census *census);

#endif
