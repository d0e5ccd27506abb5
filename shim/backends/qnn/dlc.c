/* Composes graphs from a DLC file, through libQnnSystem. */
#include "qnn.h"

/* The interface of SDK 2.40, which is the oldest that is known to have the functions. */
enum { OLDEST_DLC_API = 30 };

/* A provider grows with the SDK. This is larger than any. */
typedef struct padded_provider {
  void *words[128];
} padded_provider;

/* An SDK between two of these has at least what the older has. */
static size_t known_words(const qnn_provider *provider) {
  uint32_t minor = provider->core_version[1];
  return minor >= 39 ? 80 : minor >= 36 ? 77 : 74;
}

/* The provider goes by value. On arm64 that is by reference, so its size does not matter. On x86-64 it goes
   on the stack, and the function takes the next two words as the addresses for its results. So there, each
   word of the padding is the address of a result, and the two that get written show where the provider ended.
 */
static qnn_error compose(qnn_model *model, void *function) {
  typedef qnn_error compose_graphs(void *, void *, uint32_t, void *, void *, padded_provider, uint32_t,
                                   void *, void *);
  padded_provider provider = {{0}};
  union {
    qnn_graph_info *graphs;
    uint32_t count;
  } results[TENON_COUNT_OF(provider.words)] = {{0}};
  size_t known = known_words(model->api->provider);
  memcpy(provider.words, model->api->provider, known * sizeof(void *));
  qnn_watch_tensors(provider.words + offsetof(qnn_provider, table) / sizeof(void *));
#ifdef __x86_64__
  for (size_t i = known; i < TENON_COUNT_OF(results); i++) provider.words[i] = &results[i];
#endif
  qnn_error error = ((compose_graphs *)function)(model->dlc, NULL, 0, model->backend, model->context,
                                                 provider, 1, &results[0], &results[1]);
  for (size_t i = 0; !error && !model->dlc_graphs && i + 1 < TENON_COUNT_OF(results); i++)
    if ((model->dlc_graphs = results[i].graphs)) model->described_count = results[i + 1].count;
  return error;
}

tenon_status qnn_load_dlc(qnn_model *model, const tenon_file *file, tenon_report *report) {
  void *const *system = model->runtime->system_provider->table;
  if (model->api->provider->core_version[1] < OLDEST_DLC_API || !system[QNN_DLC_CREATE] ||
      !system[QNN_DLC_COMPOSE])
    return model->core->fail(report, TENON_UNSUPPORTED, "QNN %s reads no DLC files", model->runtime->version);
  model->dlc_log = qnn_open_log((qnn_log_maker *)system[QNN_SYSTEM_LOG_CREATE], QNN_LOG_ERRORS);
  qnn_error error = ((qnn_error (*)(void *, const void *, uint64_t, void **))system[QNN_DLC_CREATE])(
      model->dlc_log, file->data, file->size, &model->dlc);
  if (error) model->dlc = NULL;
  TENON_TRY(qnn_check(model, error, TENON_INVALID_MODEL, "the file is truncated, damaged or not a DLC file",
                      report));
  TENON_TRY(qnn_make_context(model, report));
  TENON_TRY(qnn_check(
      model, compose(model, system[QNN_DLC_COMPOSE]), TENON_UNSUPPORTED,
      "the device cannot run its graph. For a file that was made for SNPE, try { backend: \"snpe\" }",
      report));
  TENON_TRY(qnn_check_precision(model, report));
  return qnn_add_graphs(model, model->dlc_graphs, model->described_count, false, report);
}

static void free_tensors(qnn_tensor *tensors, uint32_t count) {
  for (uint32_t i = 0; i < count; i++) {
    free((void *)tensors[i].name);
    free(tensors[i].dims);
  }
  free(tensors);
}

void qnn_release_dlc(qnn_model *model) {
  /* These are the caller's, from malloc. */
  for (uint32_t i = 0; model->dlc_graphs && i < model->described_count; i++) {
    qnn_graph_ports *ports = &model->dlc_graphs[i].ports;
    free((void *)ports->name);
    free_tensors(ports->inputs, ports->input_count);
    free_tensors(ports->outputs, ports->output_count);
  }
  free(model->dlc_graphs);
  void *const *system = model->runtime->system_provider->table;
  if (model->dlc) ((qnn_error (*)(void *))system[QNN_DLC_FREE])(model->dlc);
  if (model->dlc_log) ((qnn_error (*)(void *))system[QNN_SYSTEM_LOG_FREE])(model->dlc_log);
}
