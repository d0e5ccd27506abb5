/* Gets graphs from a context binary or a model library. dlc.c has the third way. */
#include "qnn.h"

tenon_status qnn_make_context(qnn_model *model, tenon_report *report) {
  qnn_error error = model->api->contextCreate(model->backend, model->device, NULL, &model->context);
  if (error) model->context = NULL;
  return qnn_check(model, error, TENON_BACKEND_FAILED, "no context could be made", report);
}

static tenon_status finalize(qnn_model *model, void *graph, tenon_report *report) {
  return qnn_check(model, model->api->graphFinalize(graph, NULL, NULL), TENON_UNSUPPORTED,
                   "the device cannot run its graph", report);
}

tenon_status qnn_add_graphs(qnn_model *model, const qnn_graph_info *graphs, uint32_t count, bool are_final,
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
tenon_status qnn_read_binary(qnn_model *model, const tenon_file *file, const qnn_binary_info **result,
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
  *result = info;
  return TENON_OK;
}

tenon_status qnn_open_binary(qnn_model *model, const tenon_file *file, tenon_report *report) {
  qnn_error error = model->api->contextCreateFromBinary(model->backend, model->device, NULL, file->data,
                                                        file->size, &model->context, NULL);
  if (error) model->context = NULL;
  return qnn_check(model, error, TENON_INVALID_MODEL,
                   "it is damaged, or was compiled for a newer QNN or another chip", report);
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
  qnn_watch_tensors(table.functions);
  TENON_TRY(qnn_make_context(model, report));
  int error = function(model->backend, table, model->context, NULL, 0, &model->composed,
                       &model->described_count, false, NULL, 0);
  if (error) model->composed = NULL;
  TENON_TRY(qnn_check(model, (qnn_error)error, TENON_UNSUPPORTED, "the device cannot run its graph", report));
  TENON_TRY(qnn_check_precision(model, report));
  for (uint32_t i = 0; i < model->described_count; i++) {
    TENON_TRY(finalize(model, model->composed[i]->handle, report));
    TENON_TRY(qnn_add_graph(model, model->composed[i]->handle, &model->composed[i]->ports, report));
  }
  return TENON_OK;
}

void qnn_release_descriptions(qnn_model *model) {
  if (model->binary_reader) model->runtime->system.free(model->binary_reader);
  if (model->composed && model->free_composed) model->free_composed(&model->composed, model->described_count);
  qnn_release_dlc(model);
  free(model->cached.data);
}
