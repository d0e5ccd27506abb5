/* The walkers that are in C, for walkers.cc. The linker drops whatever else their files have. */
#include "../../../shim/backends/mindspore/file.c"
#include "../../../shim/backends/mindspore/flow.c"
#define span mindir_span
#define type_of mindir_type_of
#include "../../../shim/backends/mindspore/mindir.c"
#undef span
#undef type_of
#include "../../../shim/backends/rknn/files.c"
#define number_at zip_number_at
#include "../../../shim/backends/snpe/container.c"
#include "../../../shim/backends/tflite/schema.c"
#include "../../../shim/backends/tflite/traits.c"

tenon_status walk_tflite(const tenon_core *core, const tenon_file *file, size_t *found) {
  tflite_model model = {.core = core};
  tenon_status status = tflite_read_file(&model, file, NULL);
  for (tflite_graph *graph = model.graphs; graph < model.graphs + model.graph_count; graph++) {
    for (size_t i = 0; !status && i < graph->count; i++)
      *found += 1 + strlen(graph->name) + strlen(graph->ports[i].info.name);
    free(graph->ports);
  }
  free(model.graphs);
  return status;
}

tenon_status walk_mindspore(const tenon_core *core, const tenon_file *file, size_t *found) {
  ms_outline outline;
  tenon_port port = {.dtype = TENON_INT8, .rank = 4};
  ms_read_stored_facts(file, true, 0, &port);
  tenon_status status = ms_read_outline(core, file, &outline, NULL);
  *found = outline.is_whole;
  return status;
}

tenon_status walk_rknn(const tenon_core *core, const tenon_file *file, size_t *found) {
  char version[16];
  TENON_TRY(rk_check_file(core, file, NULL));
  rk_read_field(file, "version", version, sizeof version);
  *found = strlen(version) + (rk_read_normalisation(file, "x").deviation > 1);
  return TENON_OK;
}

bool is_whole_zip(const tenon_file *file) { return is_whole(file->data, file->size); }
