/* A TEST DOUBLE of another SDK's libQnnSystem.so, which takes a provider of PROVIDER_BYTES by value. It
   passes everything to the real library at REAL_SYSTEM, with only the functions that SDK 2.40 has. */
#include <dlfcn.h>
#include <string.h>

#include "../../../../shim/backends/qnn/api.h"

/* A test defines these. The defaults let the file be checked alone. */
#ifndef REAL_SYSTEM
#define REAL_SYSTEM ""
#define PROVIDER_BYTES REAL_BYTES
#endif

enum { OLDEST_BYTES = 592, REAL_BYTES = 640 };
typedef struct {
  uint64_t words[PROVIDER_BYTES / 8];
} own_provider;
typedef struct {
  uint64_t words[REAL_BYTES / 8];
} real_provider;
typedef qnn_error compose_graphs(void *, void *, uint32_t, void *, void *, real_provider, uint32_t, void *,
                                 void *);
typedef qnn_error list_providers(const qnn_system_provider ***, uint32_t *);

static const qnn_system_provider *real;

static qnn_error compose(void *dlc, void *configs, uint32_t config_count, void *backend, void *context,
                         own_provider given, uint32_t version, void *graphs, void *count) {
  real_provider provider = {{0}};
  memcpy(&provider, &given, OLDEST_BYTES);
  return ((compose_graphs *)real->table[QNN_DLC_COMPOSE])(dlc, configs, config_count, backend, context,
                                                          provider, version, graphs, count);
}

qnn_error QnnSystemInterface_getProviders(const qnn_system_provider ***providers, uint32_t *count) {
  static void *words[sizeof(qnn_system_provider) / sizeof(void *) + QNN_DLC_FREE + 1];
  static const qnn_system_provider *list[1];
  ((list_providers *)dlsym(dlopen(REAL_SYSTEM, RTLD_NOW), "QnnSystemInterface_getProviders"))(providers,
                                                                                              count);
  qnn_system_provider *own = memcpy(words, real = (*providers)[0], sizeof words);
  own->table[QNN_DLC_COMPOSE] = (void *)compose;
  list[0] = own;
  *providers = list;
  return 0;
}
