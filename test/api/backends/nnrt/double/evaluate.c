/* Runs a graph's operations in their order. */
#include "kernels.h"

kernel *kernel_for(unsigned code) {
  static kernel *const kernels[LAST_OPERATION + 1] = {
      [ADD] = arithmetic,
      [MUL] = arithmetic,
      [SUB] = arithmetic,
      [AVG_POOL] = pool,
      [MAX_POOL] = pool,
      [CONV2D] = convolve,
      [DEPTHWISE_CONV2D_NATIVE] = convolve,
      [FULL_CONNECTION] = fully_connect,
      [CONCAT] = concat,
      [STACK] = stack,
      [SOFTMAX] = softmax,
      [RESHAPE] = reshape,
      [PAD] = pad,
      [REDUCE_MEAN] = reduce_mean,
      [STRIDED_SLICE] = strided_slice,
      [QUANT_DTYPE_CAST] = cast,
      [SHAPE] = measure,
      [SIGMOID] = unary,
      [HSWISH] = unary,
      [RELU] = unary,
      [RELU6] = unary,
  };
  return kernels[code];
}

static const char *show(char text[128], const shape *self) {
  text[0] = 0;
  for (size_t i = 0; i < self->rank; i++) sprintf(text + strlen(text), i ? ",%d" : "%d", self->dims[i]);
  return text;
}

/* A scalar may be declared as [1]. It is still a scalar to the operations that read it. */
static bool is_as_declared(const operation *step, const shape *declared, const shape *made) {
  if (shape_allows(declared, made) || (made->rank == 0 && same_shape(declared, &(shape){1, {1}})))
    return true;
  char one[128], other[128];
  double_violation("operation %u makes the shape [%s], but tensor %u was declared as [%s]", step->code,
                   show(one, made), step->output, show(other, declared));
  return false;
}

static bool run_operation(const program *self, const operation *step, operand *values) {
  const operand *inputs[MOST_INDICES];
  operand *output = &values[step->output];
  for (uint32_t i = 0; i < step->input_count; i++) inputs[i] = &values[step->inputs[i]];
  if (!kernel_for(step->code)(step, inputs, output)) return false;
  if (self->is_float16) round_to_half(output);
  char name[16];
  snprintf(name, sizeof name, "op %u", step->code);
  double_count(name, 1);
  double_count("nodes", 1);
  return is_as_declared(step, &self->graph.operands[step->output].shape, &output->shape);
}

static size_t bytes_of(const operand *self) { return shape_count(&self->shape) * type_size(self->type); }

bool graph_run(program *self, tensor *const *inputs, tensor *const *outputs, shape *shapes) {
  graph run;
  graph_copy(&run, &self->graph);
  for (size_t i = 0; i < run.counts[0]; i++) {
    operand *input = &run.operands[run.ends[0][i]];
    input->shape = inputs[i]->descriptor.shape;
    input->data = copy_of(inputs[i]->data, bytes_of(input));
  }
  for (size_t i = 0; i < run.operand_count && self->is_float16; i++)
    if (run.operands[i].data) round_to_half(&run.operands[i]);
  bool is_good = true;
  for (size_t i = 0; i < run.operation_count && is_good; i++)
    is_good = run_operation(self, &run.operations[i], run.operands);
  for (size_t i = 0; i < run.counts[1] && is_good; i++) {
    const operand *output = &run.operands[run.ends[1][i]];
    shapes[i] = output->shape;
    is_good = bytes_of(output) <= outputs[i]->size;
    if (is_good) memcpy(outputs[i]->data, output->data, bytes_of(output));
  }
  graph_free(&run);
  return is_good;
}
