/* Opens NNRt, and chooses one of its devices. */
#define _POSIX_C_SOURCE 200809L
#include <dlfcn.h>
#include <stdio.h>

#include "delegate.h"

pthread_mutex_t nnrt_lock = PTHREAD_MUTEX_INITIALIZER;

/* It stays loaded, since it may have threads. It links to the core library, whose symbols it then finds. */
static bool bind_api(nn_api *api, const char *path, problem *trouble) {
  void *library = dlopen(path ? path : "libneural_network_runtime.so", RTLD_NOW | RTLD_LOCAL);
  if (!library) {
    char reason[256];
    snprintf(reason, sizeof reason, "%s", dlerror());
    if (path || !(library = dlopen("libneural_network_runtime.z.so", RTLD_NOW | RTLD_LOCAL)))
      return note(trouble, "NNRt is absent: %s", reason);
  }
#define BIND(result, name, parameters)                                                                       \
  if (!(api->name = (result(*) parameters)dlsym(library, "OH_NN" #name)))                                    \
    return note(trouble, "NNRt is older than API level 11: it exports no OH_NN" #name);
  NN_FUNCTIONS(BIND)
#undef BIND
  return true;
}

/* Higher is better, and 0 is no match. A device's own name comes before any meaning of ours. */
static int suitability(const char *wanted, const char *name, nn_code type) {
  static const char *const kinds[] = {[NN_CPU] = "cpu", [NN_GPU] = "gpu", [NN_ACCELERATOR] = "npu"};
  static const int speeds[] = {[NN_CPU] = 1, [NN_OTHERS] = 2, [NN_GPU] = 3, [NN_ACCELERATOR] = 4};
  if (wanted && strcmp(wanted, name) == 0) return 5;
  /* A Kirin lists this beside its NPU, and takes only offline models there. */
  if (strcmp(name, "HIAI_F") == 0) return 0;
  if (!wanted || strcmp(wanted, "nnrt-reference") == 0) return speeds[type];
  return kinds[type] && strcmp(strcmp(wanted, "apu") == 0 ? "npu" : wanted, kinds[type]) == 0;
}

static bool choose_device(delegate *self, const char *wanted, problem *trouble) {
  const nn_api *api = &self->api;
  const size_t *ids = NULL;
  uint32_t count = 0;
  char names[256] = "";
  int best = 0;
  if (!CALL(Device_GetAllDevicesID, &ids, &count)) return false;
  for (uint32_t i = 0; i < count; i++) {
    const char *name = NULL;
    nn_code type;
    if (!CALL(Device_GetName, ids[i], &name) || !CALL(Device_GetType, ids[i], &type)) return false;
    if (type > NN_ACCELERATOR) type = NN_OTHERS;
    snprintf(names + strlen(names), sizeof names - strlen(names), "%s\"%s\"", i ? ", " : "", name);
    int score = suitability(wanted, name, type);
    if (score <= best) continue;
    best = score;
    self->device = ids[i];
    self->device_type = type;
    free(self->device_name);
    if (!(self->device_name = strdup(name))) return note_no_memory(trouble);
  }
  if (!count) return note(trouble, "NNRt has no device");
  return best || note(trouble, "NNRt has no device \"%s\"; it has %s", wanted ? wanted : "npu", names);
}

bool open_nnrt(delegate *self, const char *library, const char *device, problem *trouble) {
  pthread_mutex_lock(&nnrt_lock);
  bool is_open = bind_api(&self->api, library, trouble) && choose_device(self, device, trouble);
  pthread_mutex_unlock(&nnrt_lock);
  return is_open;
}
