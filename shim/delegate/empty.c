/* NNRt has no empty tensors. What follows from one needs no data, so the delegate gives it itself. */
#include <math.h>

#include "partition.h"

static bool is_empty(const tfl_tensor *tensors, int index) {
  return index != TFL_NO_TENSOR && tensors[index].bytes == 0;
}

bool has_empty_tensor(const tfl_tensor *tensors, const step *node) {
  for (int i = 0; i < count_data_inputs(node); i++)
    if (is_empty(tensors, node->inputs->data[i])) return true;
  return is_empty(tensors, node->outputs->data[0]);
}

bool is_degenerate(const tfl_tensor *tensors, const step *node) {
  plain_slice slice;
  if (has_empty_tensor(tensors, node)) return true;
  if (node->code != OP_STRIDED_SLICE) return false;
  shape input = shape_of(&tensors[node->inputs->data[0]], false);
  return resolve_slice(tensors, node, &input, &slice) && slice.misses;
}

bool needs_no_data(const tfl_tensor *tensors, const step *node) {
  return is_empty(tensors, node->outputs->data[0]) ||
         (is_empty(tensors, node->inputs->data[0]) &&
          (node->code == OP_PAD || node->code == OP_MEAN || node->code == OP_SHAPE));
}

const step *find_dataless(const partition *self, const tfl_tensor *tensors, int tensor) {
  for (const step *node = self->steps; self->is_degenerate && node < self->steps + self->step_count; node++)
    if (node->outputs->data[0] == tensor && needs_no_data(tensors, node)) return node;
  return NULL;
}

void write_dataless(const tfl_tensor *tensors, const step *node, void *target) {
  const tfl_tensor *output = &tensors[node->outputs->data[0]];
  const tfl_affine *affine = output->quantization.kind == TFL_AFFINE ? output->quantization.affine : NULL;
  bool is_quantised = affine && (output->type == TFL_INT8 || output->type == TFL_UINT8);
  if (output->bytes == 0) return;
  if (node->code == OP_SHAPE)
    memcpy(target, tensors[node->inputs->data[0]].dims->data, output->bytes);
  else if (node->code == OP_MEAN && output->type == TFL_FLOAT32)
    for (size_t i = 0; i < output->bytes / sizeof(float); i++) ((float *)target)[i] = NAN;
  else
    memset(target, node->code == OP_PAD && is_quantised ? affine->zero_points->data[0] : 0, output->bytes);
}
