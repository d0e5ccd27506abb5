/* A double of a device's MindSpore Lite, which has the real engine do the arithmetic. As in the vendor's
   source:
   - any build describes any device, and one that lacks it fails only to build a model, with status -2;
   - a GPU that does not start, or that has none of a model's operators, leaves it all to the CPU in silence;
   - only the kernels that a run tells of show where it is;
   - NNRt's cache does not say which part of a divided model it holds.
   REAL is the bridge's path. The other macros say what this machine has. */
#define _POSIX_C_SOURCE 200809L
#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A test defines these. The defaults let the file be checked alone. */
#ifndef REAL
#define REAL ""
#define GPU_IS ABSENT
#define NNRT_PARTS 1
#endif

enum { CPU, GPU, KIRIN, NNRT = 60 };
/* The macro GPU_IS has one of these. A choosy GPU takes only tiny models, and a failing one fails to build
 * the rest. */
enum { NOT_BUILT, ABSENT, WORKING, CHOOSY, FAILING };
enum { TINY = 512, FIRST_ID = 700 };

typedef struct {
  size_t count;
  void **handles;
} tensors;
typedef struct {
  const char *name, *type;
} kernel;
typedef bool observer(tensors, tensors, kernel);

typedef struct {
  int type;
  size_t id;
  char cache[4096];
} device;
typedef struct {
  void *real;
  device device;
} holder;

static void *real(const char *name) {
  char whole[64];
  snprintf(whole, sizeof whole, "MS%s", name);
  return dlsym(dlopen(REAL, RTLD_NOW), whole);
}

#define ORIGINAL(result, name, types) ((result(*) types)real(#name))
#define OWN(result, name) result OH_AI_##name
#define PASS(result, name, parameters, ...)                                                                  \
  OWN(result, name) parameters { return ORIGINAL(result, name, parameters)(__VA_ARGS__); }

PASS(const char *, TensorGetName, (void *self), self)
PASS(int, TensorGetDataType, (void *self), self)
PASS(void *, TensorGetShape, (void *self, size_t *rank), self, rank)
PASS(size_t, TensorGetDataSize, (void *self), self)
PASS(void *, TensorGetMutableData, (void *self), self)
PASS(tensors, ModelGetInputs, (holder * self), self->real)
PASS(tensors, ModelGetOutputs, (holder * self), self->real)
PASS(int, ModelResize, (holder * self, tensors inputs, void *shapes, size_t count), self->real, inputs,
     shapes, count)

static void release(void **self) {
  free(*self);
  *self = NULL;
}

OWN(device *, DeviceInfoCreate)(int type) {
  device *self = calloc(1, sizeof *self);
  self->type = type;
  return self;
}
OWN(void, DeviceInfoDestroy)(void **self) { release(self); }
OWN(void, DeviceInfoSetEnableFP16)(device *self, bool on) { (void)self, (void)on; }
OWN(void, DeviceInfoSetDeviceId)(device *self, size_t id) { self->id = id; }
OWN(int, DeviceInfoAddExtension)(device *self, const char *name, const char *value, size_t size) {
  if (self->type != NNRT || strcmp(name, "CachePath") != 0 || memchr(value, 0, size)) abort();
  memcpy(self->cache, value, size);
  return 0;
}

/* NNRt lists a CPU, and then an accelerator. */
static int nnrt_types[] = {1, 3};
OWN(int *, GetAllNNRTDeviceDescs)(size_t *count) {
  return (*count = NNRT_PARTS < 0 ? 0 : 2) ? nnrt_types : NULL;
}
OWN(int *, GetElementOfNNRTDeviceDescs)(int *all, size_t index) { return all + index; }
OWN(void, DestroyAllNNRTDeviceDescs)(int **all) { *all = NULL; }
OWN(size_t, GetDeviceIdFromNNRTDeviceDesc)(int *self) { return FIRST_ID + (size_t)(self - nnrt_types); }
OWN(int, GetTypeFromNNRTDeviceDesc)(int *self) { return *self; }

OWN(device *, ContextCreate)(void) { return calloc(1, sizeof(device)); }
OWN(void, ContextDestroy)(void **self) { release(self); }
OWN(void, ContextSetThreadNum)(device *self, int count) { (void)self, (void)count; }
OWN(void, ContextSetThreadAffinityMode)(device *self, int mode) { (void)self, (void)mode; }
OWN(void, ContextAddDeviceInfo)(device *self, device *added) {
  *self = *added;
  free(added);
}

OWN(holder *, ModelCreate)(void) {
  holder *self = calloc(1, sizeof *self);
  self->real = ORIGINAL(void *, ModelCreate, (void))();
  return self;
}
OWN(void, ModelDestroy)(holder **self) {
  ORIGINAL(void, ModelDestroy, (void **))(&(*self)->real);
  release((void **)self);
}

static int compile_for_nnrt(const device *self) {
  char path[4200];
  snprintf(path, sizeof path, "%s/0.nncache", self->cache);
  if (self->id != FIRST_ID + 1 || (self->cache[0] && NNRT_PARTS > 1)) return -1;
  FILE *file = self->cache[0] ? fopen(path, "r") : NULL;
  if (!file) {
    fprintf(stderr, "compiling for NNRt\n");
    if (self->cache[0] && (file = fopen(path, "w"))) fputs("compiled", file);
  }
  return file ? fclose(file) : 0;
}

OWN(int, ModelBuild)(holder *self, const void *data, size_t size, int type, device *context) {
  device *wanted = &self->device;
  *wanted = *context;
  free(context);
  if (wanted->type == KIRIN || (wanted->type == GPU && GPU_IS == NOT_BUILT)) return -2;
  if (wanted->type == GPU && GPU_IS == FAILING && size > TINY) return -1;
  if (wanted->type == GPU && (GPU_IS == ABSENT || (GPU_IS == CHOOSY && size > TINY))) wanted->type = CPU;
  if (wanted->type == NNRT && compile_for_nnrt(wanted)) return -1;
  void *on_cpu = ORIGINAL(void *, ContextCreate, (void))();
  ORIGINAL(void, ContextSetThreadNum, (void *, int))(on_cpu, 1);
  ORIGINAL(void, ContextAddDeviceInfo, (void *, void *))(on_cpu,
                                                         ORIGINAL(void *, DeviceInfoCreate, (int))(CPU));
  return ORIGINAL(int, ModelBuild, (void *, const void *, size_t, int, void *))(self->real, data, size, type,
                                                                                on_cpu);
}

/* The tests give every model as bytes. */
OWN(int, ModelBuildFromFile)(void) { abort(); }

OWN(int, ModelPredict)(holder *self, tensors inputs, tensors *outputs, observer *before, observer *after) {
  if (before) {
    before(inputs, inputs, (kernel){"softmax", "Softmax"});
    if (self->device.type == GPU) before(inputs, inputs, (kernel){"ToFormat_0", "\x10"});
    for (int part = 0; self->device.type == NNRT && part < NNRT_PARTS; part++)
      before(inputs, inputs, (kernel){"", "NONE"});
  }
  return ORIGINAL(int, ModelPredict, (void *, tensors, tensors *, void *, observer *))(self->real, inputs,
                                                                                       outputs, NULL, after);
}
