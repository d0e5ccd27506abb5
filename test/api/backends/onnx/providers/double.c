/* TEST DOUBLE, for providers whose hardware we lack. It passes for a build of ONNX Runtime that has them, and
   writes down how each was asked for. The real library then runs the model on the CPU. Its file is named for
   its release, as in "20.so". It refuses what that release's source refuses, and knows nothing of what the
   providers compute. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../../../../../shim/backends/onnx/api.h"

/* Each stand-in has the real function's parameters, and reads few of them. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

#ifndef REAL_LIBRARY
#define REAL_LIBRARY ""
#endif

enum {
  CREATE_STATUS = 0,
#define X(position, since, result, name, parameters) AT_##name = position,
#include "../../../../../shim/backends/onnx/functions.def"
#undef X
};

typedef const char *const *texts;

static void *table[AT_EpAssignedSubgraph_GetEpName + 1];
static char version[32], notes[4096];
static int release;

static OrtStatus *refuse(const char *message) {
  return ((OrtStatus * (*)(int, const char *)) table[CREATE_STATUS])(ORT_INVALID_ARGUMENT, message);
}

/* A line has a provider's name, its options and any variable that affects it, with tabs between. */
static OrtStatus *note(const char *name, texts keys, texts values, size_t count) {
  FILE *file = fopen(notes, "a");
  fputs(name, file);
  for (size_t i = 0; i < count; i++) fprintf(file, "\t%s=%s", keys[i], values[i]);
  if (getenv("NVIDIA_TF32_OVERRIDE"))
    fprintf(file, "\tNVIDIA_TF32_OVERRIDE=%s", getenv("NVIDIA_TF32_OVERRIDE"));
  fputs("\n", file);
  fclose(file);
  return NULL;
}

static bool has_word(const char *words, const char *word) {
  char spaced[128];
  snprintf(spaced, sizeof spaced, " %s ", word);
  return strstr(words, spaced);
}

static bool has_key(const char *wanted, texts keys, size_t count) {
  while (count--)
    if (has_word(wanted, keys[count])) return true;
  return false;
}

static OrtStatus *list_providers(char ***names, int *count) {
  static char *all[] = {"TensorrtExecutionProvider", "CUDAExecutionProvider",     "MIGraphXExecutionProvider",
                        "CoreMLExecutionProvider",   "OpenVINOExecutionProvider", "QNNExecutionProvider",
                        "DnnlExecutionProvider",     "CANNExecutionProvider",     "NovelExecutionProvider",
                        "CPUExecutionProvider"};
  static char *of_a_mac[] = {"CoreMLExecutionProvider", "CPUExecutionProvider"};
  const bool is_mac = strstr(notes, "-mac.so");
  *names = is_mac ? of_a_mac : all;
  *count = is_mac ? 2 : sizeof all / sizeof *all;
  return NULL;
}

static OrtStatus *do_nothing(void) { return NULL; }

static OrtStatus *append_by_name(void *options, const char *name, texts keys, texts values, size_t count) {
  const int since = has_word(" QNN OpenVINO ", name)             ? 17
                    : has_word(" CoreML ", name)                 ? 21
                    : has_word(" NovelExecutionProvider ", name) ? 22
                    : has_word(" MIGraphX ", name)               ? 23
                                                                 : 1000;
  if (release < since) return refuse("Unknown provider name");
  for (size_t i = 0; i < count && strcmp(name, "CoreML") == 0; i++)
    if (!has_word(
            " MLComputeUnits ModelFormat RequireStaticInputShapes EnableOnSubgraphs ModelCacheDirectory ",
            keys[i]))
      return refuse("Unknown option");
  return note(name, keys, values, count);
}

static OrtStatus *note_number(const char *name, int number) {
  char text[16];
  snprintf(text, sizeof text, "%d", number);
  return note(name, (const char *[]){"argument"}, (const char *[]){text}, 1);
}

OrtStatus *OrtSessionOptionsAppendExecutionProvider_CoreML(void *options, uint32_t flags) {
  return flags >= (release < 18   ? 0x10
                   : release < 20 ? 0x20
                                  : 0x40)
             ? refuse("Unknown flag")
             : note_number("CoreML", flags);
}

OrtStatus *OrtSessionOptionsAppendExecutionProvider_MIGraphX(void *options, int device) {
  return note_number("MIGraphX", device);
}

static OrtStatus *update_cuda(void *settings, texts keys, texts values, size_t count) {
  if (release < 18 && has_key(" use_tf32 ", keys, count)) return refuse("Unknown provider option: use_tf32");
  return note("CUDA", keys, values, count);
}

static OrtStatus *update_tensorrt(void *settings, texts keys, texts values, size_t count) {
  if (release < 23 && has_key(" trt_bf16_enable ", keys, count)) return refuse("Unknown provider option");
  return note("TensorRT", keys, values, count);
}

static OrtStatus *update_cann(void *settings, texts keys, texts values, size_t count) {
  return note("CANN", keys, values, count);
}

static OrtStatus *update_dnnl(void *settings, texts keys, texts values, size_t count) {
  return note("Dnnl", keys, values, count);
}

/* Whatever library is registered is OpenVINO's plugin, on a machine with a CPU and a GPU. */
static const int kinds[] = {OrtHardwareDeviceType_CPU, OrtHardwareDeviceType_GPU};
static const int *const devices[] = {kinds, kinds + 1};
static size_t device_count;

static OrtStatus *register_library(void) {
  device_count = 2;
  return NULL;
}

static OrtStatus *list_devices(void *env, const int *const **list, size_t *count) {
  *list = devices;
  *count = device_count;
  return NULL;
}

static const char *name_of_plugin(void) { return "OpenVINOExecutionProvider"; }
static const int *hardware_of(const int *device) { return device; }
static int kind_of(const int *hardware) { return *hardware; }

static OrtStatus *append_plugin(void *options, void *env, const int *const *chosen, size_t one, texts keys,
                                texts values, size_t count) {
  if (has_key(" precision cache_dir device_type ", keys, count))
    return refuse("cannot be set when using AppendExecutionProvider_V2");
  return note(**chosen == OrtHardwareDeviceType_GPU ? "plugin on the GPU" : "plugin on the CPU", keys, values,
              count);
}

static OrtStatus *list_no_parts(void *session, void *parts, size_t *count) {
  *count = 0;
  return NULL;
}

static void *const *table_for(uint32_t api_version) { return table; }
static const char *version_text(void) { return version; }

const ort_entry *OrtGetApiBase(void) {
  static const ort_entry entry = {table_for, version_text};
  if (release) return &entry;
  Dl_info self;
  dladdr(table, &self);
  release = atoi(strrchr(self.dli_fname, '/') + 1);
  snprintf(version, sizeof version, "1.%d.0", release);
  snprintf(notes, sizeof notes, "%s.txt", self.dli_fname);

  const ort_entry *(*real)(void) = dlsym(dlopen(REAL_LIBRARY, RTLD_NOW), "OrtGetApiBase");
  memcpy(table, real()->table_for(NEWEST_API), sizeof table);
#define STAND_IN(vendor, append, update)                                                                     \
  table[AT_Create##vendor##ProviderOptions] = table[AT_Release##vendor##ProviderOptions] = do_nothing;       \
  table[AT_SessionOptionsAppendExecutionProvider_##append] = do_nothing;                                     \
  table[AT_Update##vendor##ProviderOptions] = update
  STAND_IN(CUDA, CUDA_V2, update_cuda);
  STAND_IN(TensorRT, TensorRT_V2, update_tensorrt);
  STAND_IN(CANN, CANN, update_cann);
  STAND_IN(Dnnl, Dnnl, update_dnnl);
  table[AT_GetAvailableProviders] = list_providers;
  table[AT_ReleaseAvailableProviders] = do_nothing;
  table[AT_SessionOptionsAppendExecutionProvider] = append_by_name;
  table[AT_RegisterExecutionProviderLibrary] = register_library;
  table[AT_GetEpDevices] = list_devices;
  table[AT_EpDevice_EpName] = name_of_plugin;
  table[AT_EpDevice_Device] = hardware_of;
  table[AT_HardwareDevice_Type] = kind_of;
  table[AT_SessionOptionsAppendExecutionProvider_V2] = append_plugin;
  table[AT_Session_GetEpGraphAssignmentInfo] = list_no_parts;
  return &entry;
}
