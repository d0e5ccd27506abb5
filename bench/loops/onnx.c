/* The floor: ONNX Runtime's Run in a plain loop, on one thread, with one input and one output bound once. */
#include <stdio.h>
#include <stdlib.h>

#include "../../shim/backends/onnx/api.h"

#ifdef _WIN32
#include <windows.h>

/* The next call overwrites the result. */
static const wchar_t *system_path(const char *path) {
  static wchar_t wide[MAX_PATH];
  MultiByteToWideChar(CP_UTF8, 0, path, -1, wide, MAX_PATH);
  return wide;
}

static void *find(const char *library, const char *name) {
  return (void *)GetProcAddress(LoadLibraryW(system_path(library)), name);
}
#else
#include <dlfcn.h>

static const char *system_path(const char *path) { return path; }
static void *find(const char *library, const char *name) { return dlsym(dlopen(library, RTLD_NOW), name); }
#endif

static ort_api api;
static OrtSession *session;
static OrtRunOptions *run_options;
static const char *names[2];
static OrtValue *values[2];

static void check(OrtStatus *status) {
  if (!status) return;
  fprintf(stderr, "%s\n", api.GetErrorMessage(status));
  exit(1);
}

/* Returns a float tensor of the port's shape. */
static OrtValue *allocate_like(OrtTypeInfo *type, OrtAllocator *allocator) {
  const OrtTensorTypeAndShapeInfo *info;
  int64_t dims[8];
  size_t rank;
  OrtValue *value;
  check(api.CastTypeInfoToTensorInfo(type, &info));
  check(api.GetDimensionsCount(info, &rank));
  check(api.GetDimensions(info, dims, rank));
  check(api.CreateTensorAsOrtValue(allocator, dims, rank, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, &value));
  api.ReleaseTypeInfo(type);
  return value;
}

static float *data_of(OrtValue *value) {
  void *data;
  check(api.GetTensorMutableData(value, &data));
  return data;
}

int32_t loop_open(const char *library, const char *model, const float *input, int32_t count) {
  const ort_entry *(*get_entry)(void) = (const ort_entry *(*)(void))find(library, "OrtGetApiBase");
  void *const *table = get_entry()->table_for(NEWEST_API);
#define X(slot, since, result, name, parameters) api.name = (result(*) parameters)table[slot];
#include "../../shim/backends/onnx/functions.def"

  OrtEnv *env;
  OrtSessionOptions *options;
  OrtAllocator *allocator;
  OrtTypeInfo *types[2];
  check(api.CreateEnvWithCustomLogger(NULL, NULL, ORT_LOGGING_LEVEL_WARNING, "loop", &env));
  check(api.CreateSessionOptions(&options));
  check(api.SetIntraOpNumThreads(options, 1));
  check(api.CreateSession(env, system_path(model), options, &session));
  api.ReleaseSessionOptions(options);
  check(api.CreateRunOptions(&run_options));
  check(api.GetAllocatorWithDefaultOptions(&allocator));
  check(api.SessionGetInputName(session, 0, allocator, (char **)&names[0]));
  check(api.SessionGetOutputName(session, 0, allocator, (char **)&names[1]));
  check(api.SessionGetInputTypeInfo(session, 0, &types[0]));
  check(api.SessionGetOutputTypeInfo(session, 0, &types[1]));
  for (int i = 0; i < 2; i++) values[i] = allocate_like(types[i], allocator);
  float *data = data_of(values[0]);
  for (int32_t i = 0; i < count; i++) data[i] = input[i];
  return 0;
}

/* Returns the first value of the output. */
double loop_run(int32_t count) {
  while (count-- > 0)
    check(api.Run(session, run_options, names, (const OrtValue *const *)values, 1, names + 1, 1, values + 1));
  return data_of(values[1])[0];
}

int32_t loop_close(void) {
  for (int i = 0; i < 2; i++) api.ReleaseValue(values[i]);
  api.ReleaseRunOptions(run_options);
  api.ReleaseSession(session);
  return 0;
}
