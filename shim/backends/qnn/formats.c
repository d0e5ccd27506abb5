/* The three ways to get graphs: a context binary, a DLC file, and a model library. */
#include "qnn.h"

static tenon_status make_context(qnn_model *model, tenon_report *report) {
  qnn_error error = model->api->contextCreate(model->backend, model->device, NULL, &model->context);
  if (error) model->context = NULL;
  return qnn_check(model, error, TENON_BACKEND_FAILED, "no context could be made", report);
}

static tenon_status finalize(qnn_model *model, void *graph, tenon_report *report) {
  return qnn_check(model, model->api->graphFinalize(graph, NULL, NULL), TENON_UNSUPPORTED,
                   "the device cannot run its graph", report);
}

static tenon_status add_graphs(qnn_model *model, const qnn_graph_info *graphs, uint32_t count, bool are_final,
                               tenon_report *report) {
  for (uint32_t i = 0; i < count; i++) {
    void *handle;
    TENON_TRY(qnn_check(model, model->api->graphRetrieve(model->context, graphs[i].ports.name, &handle),
                        TENON_INVALID_MODEL, "one of its graphs is missing", report));
    if (!are_final) TENON_TRY(finalize(model, handle, report));
    TENON_TRY(qnn_add_graph(model, handle, &graphs[i].ports, report));
  }
  return TENON_OK;
}

/* Comes before the device is started, since a binary may be for another. */
tenon_status qnn_read_binary(qnn_model *model, const tenon_file *file, const qnn_graph_list **graphs,
                             tenon_report *report) {
  const qnn_binary_info *info = NULL;
  uint64_t info_size;
  qnn_error error = model->runtime->system.create(&model->binary_reader);
  if (!error)
    error =
        model->runtime->system.getBinaryInfo(model->binary_reader, file->data, file->size, &info, &info_size);
  TENON_TRY(qnn_check(model, error || info ? error : 1, TENON_INVALID_MODEL,
                      "the file is truncated, damaged or not a QNN context binary", report));
  if ((uint32_t)info->version > 3)
    return model->core->fail(report, TENON_UNSUPPORTED,
                             "this QNN describes it in a form that Tenon does not know");
  if (info->backend_id != model->api->provider->backend_id)
    return model->core->fail(report, TENON_UNSUPPORTED, "it was compiled for %s",
                             info->backend_id == QNN_HTP   ? "the HTP"
                             : info->backend_id == QNN_CPU ? "the CPU"
                             : info->backend_id == QNN_GPU ? "the GPU"
                                                           : "another device");
  if (info->build) model->core->add_metadata(report, false, "producer", info->build);
  *graphs = (uint32_t)info->version == 3 ? &info->from_version_3 : &info->before_version_3;
  return TENON_OK;
}

tenon_status qnn_load_binary(qnn_model *model, const tenon_file *file, const qnn_graph_list *graphs,
                             tenon_report *report) {
  qnn_error error = model->api->contextCreateFromBinary(model->backend, model->device, NULL, file->data,
                                                        file->size, &model->context, NULL);
  if (error) model->context = NULL;
  TENON_TRY(qnn_check(model, error, TENON_INVALID_MODEL,
                      "it is damaged, or was compiled for a newer QNN or another chip", report));
  return add_graphs(model, graphs->graphs, graphs->count, true, report);
}

/* The provider goes by value. On x86-64 two arguments follow it on the stack, so its size must be exact; on
   arm64 it goes by reference. */
#define COMPOSE_WITH_PROVIDER_OF(bytes)                                                                      \
  do {                                                                                                       \
    struct copy {                                                                                            \
      uint64_t words[(bytes) / 8];                                                                           \
    } provider;                                                                                              \
    memcpy(&provider, model->api->provider, sizeof provider);                                                \
    typedef qnn_error compose(void *, void *, uint32_t, void *, void *, struct copy, uint32_t,               \
                              qnn_graph_info **, uint32_t *);                                                \
    return ((compose *)function)(model->dlc, NULL, 0, model->backend, model->context, provider, 1,           \
                                 &model->dlc_graphs, &model->described_count);                               \
  } while (0)

enum { OLDEST_DLC_API = 36, NEWEST_DLC_API = 40 };

static qnn_error compose_dlc(qnn_model *model, void *function) {
  if (model->api->provider->core_version[1] <= 38) COMPOSE_WITH_PROVIDER_OF(616);
  COMPOSE_WITH_PROVIDER_OF(640);
}

tenon_status qnn_load_dlc(qnn_model *model, const tenon_file *file, tenon_report *report) {
  void *const *system = model->runtime->system_provider->table;
  uint32_t minor = model->api->provider->core_version[1];
  if (minor < OLDEST_DLC_API || minor > NEWEST_DLC_API)
    return model->core->fail(
        report, TENON_UNSUPPORTED,
        "DLC files need QNN 2.47 to 2.51, and this is %s. Compile it to a context binary",
        model->runtime->version);
  qnn_error error = ((qnn_error (*)(void *, const void *, uint64_t, void **))system[QNN_DLC_CREATE])(
      NULL, file->data, file->size, &model->dlc);
  if (error) model->dlc = NULL;
  TENON_TRY(qnn_check(model, error, TENON_INVALID_MODEL, "the file is truncated, damaged or not a DLC file",
                      report));
  TENON_TRY(make_context(model, report));
  TENON_TRY(qnn_check(model, compose_dlc(model, system[QNN_DLC_COMPOSE]), TENON_UNSUPPORTED,
                      "the device cannot run its graph", report));
  return add_graphs(model, model->dlc_graphs, model->described_count, false, report);
}

/* A model library takes the table by value, in the size that its own SDK gave it. Wherever it then looks for
   its last three arguments it finds zeros, which is what we pass. */
typedef struct padded_table {
  void *functions[256];
} padded_table;

tenon_status qnn_load_library(qnn_model *model, const char *path, tenon_report *report) {
  typedef int compose(void *, padded_table, void *, void *, uint32_t, qnn_composed_graph ***, uint32_t *,
                      bool, qnn_log_callback *, uint32_t);
  const tenon_core *core = model->core;
  const char *problem = "it exports no QnnModel_composeGraphs";
  void *library = core->open_library(path, &problem);
  compose *function = library ? (compose *)core->symbol(library, "QnnModel_composeGraphs") : NULL;
  if (!function)
    return core->fail(report, TENON_INVALID_MODEL, "it is not a QNN model library for this machine: %s",
                      problem);
  model->free_composed =
      (int (*)(qnn_composed_graph ***, uint32_t))core->symbol(library, "QnnModel_freeGraphsInfo");

  padded_table table = {{0}};
  memcpy(table.functions, model->api->provider->table, QNN_POSITIONS_USED * sizeof *table.functions);
  TENON_TRY(make_context(model, report));
  int error = function(model->backend, table, model->context, NULL, 0, &model->composed,
                       &model->described_count, false, NULL, 0);
  if (error) model->composed = NULL;
  TENON_TRY(qnn_check(model, (qnn_error)error, TENON_UNSUPPORTED, "the device cannot run its graph", report));
  for (uint32_t i = 0; i < model->described_count; i++) {
    TENON_TRY(finalize(model, model->composed[i]->handle, report));
    TENON_TRY(qnn_add_graph(model, model->composed[i]->handle, &model->composed[i]->ports, report));
  }
  return TENON_OK;
}

static void free_tensors(qnn_tensor *tensors, uint32_t count) {
  for (uint32_t i = 0; i < count; i++) {
    free((void *)tensors[i].name);
    free(tensors[i].dims);
  }
  free(tensors);
}

void qnn_release_descriptions(qnn_model *model) {
  if (model->binary_reader) model->runtime->system.free(model->binary_reader);
  if (model->composed && model->free_composed) model->free_composed(&model->composed, model->described_count);
  /* These are the caller's, from malloc. */
  for (uint32_t i = 0; model->dlc_graphs && i < model->described_count; i++) {
    qnn_graph_ports *ports = &model->dlc_graphs[i].ports;
    free((void *)ports->name);
    free_tensors(ports->inputs, ports->input_count);
    free_tensors(ports->outputs, ports->output_count);
  }
  free(model->dlc_graphs);
  if (model->dlc) ((qnn_error (*)(void *))model->runtime->system_provider->table[QNN_DLC_FREE])(model->dlc);
}
