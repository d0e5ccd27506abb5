/* Finds whether a model computes in float32. QNN describes only a graph's edges, where a quantised model can
   have float32 too, so this watches every tensor as the graph is composed. */
#include "qnn.h"

typedef qnn_error create_tensor(void *graph, qnn_tensor *tensor);

/* Models load in turn, so this is always of the one that is loading. */
static struct watch {
  create_tensor *create;
  bool has_float32, has_inner_float32, has_fixed_point;
} seen;

static qnn_error note_tensor(void *graph, qnn_tensor *tensor) {
  enum { INNER = 3, FLOAT32 = 0x232 };
  seen.has_float32 |= tensor->type == FLOAT32;
  seen.has_inner_float32 |= tensor->type == FLOAT32 && tensor->role == INNER;
  seen.has_fixed_point |= qnn_is_fixed_point(tensor);
  return seen.create(graph, tensor);
}

void qnn_watch_tensors(void **table) {
  seen = (struct watch){.create = (create_tensor *)table[QNN_CREATE_TENSOR]};
  table[QNN_CREATE_TENSOR] = (void *)note_tensor;
}

tenon_status qnn_check_precision(const qnn_model *model, tenon_report *report) {
  bool computes_in_float32 = seen.has_fixed_point ? seen.has_inner_float32 : seen.has_float32;
  if (!model->keeps_float32 || !computes_in_float32) return TENON_OK;
  return model->core->fail(
      report, TENON_UNSUPPORTED,
      "the HTP would compute its float32 parts in float16. To accept that, pass { precision: \"float16\" }");
}
