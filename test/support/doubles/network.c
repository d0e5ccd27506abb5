#include "network.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../../../shim/backends/onnx/api.h"

/* kit.ts gives the library's path. */
#ifndef ONNX_RUNTIME
#define ONNX_RUNTIME "libonnxruntime.so"
#endif
#define FATAL_ONLY 4

static ort_api ort;
static OrtEnv *environment;
static OrtMemoryInfo *memory;
static OrtAllocator *allocator;

static bool ok(OrtStatus *status) {
  if (status) ort.ReleaseStatus(status);
  return !status;
}

static void ignore_log(void *context, int level, const char *category, const char *id, const char *location,
                       const char *message) {
  (void)context, (void)level, (void)category, (void)id, (void)location, (void)message;
}

static void start(void) {
  void *library = dlopen(ONNX_RUNTIME, RTLD_NOW);
  if (!library) abort();
  void *const *table = ((const ort_entry *(*)(void))dlsym(library, "OrtGetApiBase"))()->table_for(OLDEST_API);
#define X(slot, since, result, name, parameters)                                                             \
  if (since == OLDEST_API) ort.name = (result(*) parameters)table[slot];
#include "../../../shim/backends/onnx/functions.def"
#undef X
  if (!ok(ort.CreateEnvWithCustomLogger(ignore_log, NULL, FATAL_ONLY, "double", &environment)) ||
      !ok(ort.DisableTelemetryEvents(environment)) ||
      !ok(ort.CreateCpuMemoryInfo(OrtDeviceAllocator, OrtMemTypeDefault, &memory)) ||
      !ok(ort.GetAllocatorWithDefaultOptions(&allocator)))
    abort();
}

static void read_shape(network_tensor *tensor, const OrtTensorTypeAndShapeInfo *info) {
  if (!info || !ok(ort.GetTensorElementType(info, &tensor->type)) ||
      !ok(ort.GetDimensionsCount(info, &tensor->rank)) || tensor->rank > NETWORK_MOST_RANK ||
      !ok(ort.GetDimensions(info, tensor->dims, tensor->rank)))
    abort();
}

static void read_port(network *self, bool is_output, size_t index) {
  network_tensor *tensor = &(is_output ? self->outputs : self->inputs)[index];
  char *name;
  OrtTypeInfo *type;
  const OrtTensorTypeAndShapeInfo *info;
  if (index >= NETWORK_MOST_PORTS ||
      !ok((is_output ? ort.SessionGetOutputName : ort.SessionGetInputName)(self->session, index, allocator,
                                                                           &name)) ||
      !ok((is_output ? ort.SessionGetOutputTypeInfo : ort.SessionGetInputTypeInfo)(self->session, index,
                                                                                   &type)) ||
      !ok(ort.CastTypeInfoToTensorInfo(type, &info)))
    abort();
  snprintf(tensor->name, sizeof tensor->name, "%s", name);
  read_shape(tensor, info);
  ok(ort.AllocatorFree(allocator, name));
  ort.ReleaseTypeInfo(type);
}

bool network_open(network *self, const void *onnx, size_t size) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, start);
  *self = (network){0};
  OrtSessionOptions *options;
  OrtSession *session = NULL;
  if (!ok(ort.CreateSessionOptions(&options))) abort();
  bool is_open = ok(ort.SetIntraOpNumThreads(options, 1)) && ok(ort.DisableCpuMemArena(options)) &&
                 ok(ort.SetSessionLogSeverityLevel(options, FATAL_ONLY)) &&
                 ok(ort.CreateSessionFromArray(environment, onnx, size, options, &session));
  ort.ReleaseSessionOptions(options);
  if (!is_open) return false;
  self->session = session;
  ok(ort.SessionGetInputCount(session, &self->input_count));
  ok(ort.SessionGetOutputCount(session, &self->output_count));
  for (size_t i = 0; i < self->input_count; i++) read_port(self, false, i);
  for (size_t i = 0; i < self->output_count; i++) read_port(self, true, i);
  return true;
}

static void release_results(network *self) {
  for (size_t i = 0; i < self->output_count; i++) ort.ReleaseValue(self->results[i]);
  memset(self->results, 0, sizeof self->results);
}

static void take_result(network *self, size_t index, OrtValue *result) {
  OrtTensorTypeAndShapeInfo *info;
  self->results[index] = result;
  if (!ok(ort.GetTensorMutableData(result, &self->outputs[index].data)) ||
      !ok(ort.GetTensorTypeAndShape(result, &info)))
    abort();
  read_shape(&self->outputs[index], info);
  ort.ReleaseTensorTypeAndShapeInfo(info);
}

bool network_run(network *self) {
  const char *input_names[NETWORK_MOST_PORTS] = {0}, *output_names[NETWORK_MOST_PORTS] = {0};
  OrtValue *values[NETWORK_MOST_PORTS] = {0}, *results[NETWORK_MOST_PORTS] = {0};
  bool is_good = true;
  release_results(self);
  for (size_t i = 0; i < self->input_count && is_good; i++) {
    network_tensor *input = &self->inputs[i];
    input_names[i] = input->name;
    is_good = ok(ort.CreateTensorWithDataAsOrtValue(memory, input->data, network_bytes(input), input->dims,
                                                    input->rank, input->type, &values[i]));
  }
  for (size_t i = 0; i < self->output_count; i++) output_names[i] = self->outputs[i].name;
  is_good = is_good && ok(ort.Run(self->session, NULL, input_names, (const OrtValue *const *)values,
                                  self->input_count, output_names, self->output_count, results));
  for (size_t i = 0; i < self->output_count && is_good; i++) take_result(self, i, results[i]);
  for (size_t i = 0; i < self->input_count; i++) ort.ReleaseValue(values[i]);
  return is_good;
}

void network_close(network *self) {
  release_results(self);
  ort.ReleaseSession(self->session);
}

size_t network_count(const network_tensor *tensor) {
  size_t count = 1;
  for (size_t i = 0; i < tensor->rank; i++) count *= (size_t)tensor->dims[i];
  return count;
}

size_t network_bytes(const network_tensor *tensor) {
  static const uint8_t sizes[] = {0, 4, 1, 1, 2, 2, 4, 8, 0, 1, 2, 8, 4, 8, 8, 16, 2};
  return network_count(tensor) * sizes[tensor->type];
}
