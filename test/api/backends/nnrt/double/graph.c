#include "nnrt.h"

void *copy_of(const void *bytes, size_t size) {
  if (!bytes || !size) return NULL;
  void *copy = malloc(size);
  if (!copy) abort();
  return memcpy(copy, bytes, size);
}

void graph_copy(graph *self, const graph *original) {
  *self = *original;
  self->operations = copy_of(self->operations, self->operation_count * sizeof(operation));
  self->operands = copy_of(self->operands, self->operand_count * sizeof(operand));
  for (operand *each = self->operands; each < self->operands + self->operand_count; each++) {
    each->scales = copy_of(each->scales, each->scale_count * sizeof *each->scales);
    each->zero_points = copy_of(each->zero_points, each->scale_count * sizeof *each->zero_points);
    each->data = copy_of(each->data, shape_count(&each->shape) * type_size(each->type));
  }
}

void graph_free(graph *self) {
  for (size_t i = 0; i < self->operand_count; i++) {
    free(self->operands[i].scales);
    free(self->operands[i].zero_points);
    free(self->operands[i].data);
  }
  free(self->operands);
  free(self->operations);
  *self = (graph){0};
}

static bool flows(const graph *self, bool *exists) {
  for (size_t i = 0; i < self->operand_count; i++) exists[i] = self->operands[i].data;
  for (uint32_t i = 0; i < self->counts[0]; i++) {
    uint32_t model_input = self->ends[0][i];
    RULE(!exists[model_input], false);
    exists[model_input] = true;
  }
  for (const operation *each = self->operations; each < self->operations + self->operation_count; each++) {
    for (uint32_t i = 0; i < each->input_count; i++) RULE(exists[each->inputs[i]], false);
    RULE(!exists[each->output], false);
    exists[each->output] = true;
  }
  for (uint32_t i = 0; i < self->counts[1]; i++) {
    uint32_t model_output = self->ends[1][i];
    RULE(exists[model_output] && !self->operands[model_output].data, false);
  }
  return true;
}

bool graph_is_ordered(const graph *self) {
  bool *exists = malloc(self->operand_count), is_ordered = flows(self, exists);
  free(exists);
  return is_ordered;
}

bool graph_is_dynamic(const graph *self) {
  for (uint32_t i = 0; i < self->counts[0]; i++)
    if (shape_count(&self->operands[self->ends[0][i]].shape) == 0) return true;
  return false;
}
