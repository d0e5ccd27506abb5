#include "graph.h"

bool is_same(const shape *a, const shape *b) {
  return a->rank == b->rank && memcmp(a->dims, b->dims, (size_t)a->rank * sizeof *a->dims) == 0;
}

static const tfl_tensor *input_of(const tfl_tensor *tensors, const step *node, int input) {
  return input < node->inputs->size && node->inputs->data[input] != TFL_NO_TENSOR
             ? &tensors[node->inputs->data[input]]
             : NULL;
}

int read_constant(const tfl_tensor *list, int32_t *values, int capacity) {
  if (!list || list->allocation != TFL_IN_FILE || !list->data ||
      (list->type != TFL_INT32 && list->type != TFL_INT64))
    return -1;
  size_t size = list->type == TFL_INT32 ? 4 : 8, count = list->bytes / size;
  if (count > (size_t)capacity) return -1;
  for (size_t i = 0; i < count; i++) {
    int64_t value;
    /* A file aligns its constants to only four bytes. */
    if (size == 4)
      value = ((const int32_t *)list->data)[i];
    else
      memcpy(&value, (const char *)list->data + 8 * i, 8);
    values[i] = value > INT32_MAX ? INT32_MAX : value < -INT32_MAX ? -INT32_MAX : (int32_t)value;
  }
  return (int)count;
}

int read_numbers(const tfl_tensor *tensors, const step *node, int input, int32_t *values, int capacity) {
  return read_constant(input_of(tensors, node, input), values, capacity);
}

static bool read_shape(const tfl_tensor *tensor, shape *result) {
  if (!tensor || !tensor->dims || tensor->dims->size > MOST_RANK) return false;
  result->rank = tensor->dims->size;
  memcpy(result->dims, tensor->dims->data, (size_t)result->rank * sizeof *result->dims);
  return true;
}

static bool set_dim(int32_t *dim, int64_t value) { return (*dim = (int32_t)value) == value && value >= 0; }

/* -1 if it is past any tensor's. */
static int64_t count_of(const shape *self) {
  int64_t count = 1;
  for (int i = 0; i < self->rank; i++)
    if (self->dims[i] < 0 || (count *= self->dims[i]) > INT32_MAX) return -1;
  return count;
}

static void insert_dim(shape *self, int axis, int32_t dim) {
  memmove(self->dims + axis + 1, self->dims + axis, (size_t)(self->rank++ - axis) * sizeof dim);
  self->dims[axis] = dim;
}

/* Each of these turns `self` from the first input's shape into the output's. */

static bool broadcast(shape *self, shape other) {
  while (self->rank < other.rank) insert_dim(self, 0, 1);
  while (other.rank < self->rank) insert_dim(&other, 0, 1);
  for (int i = 0; i < self->rank; i++) {
    if (self->dims[i] == 1) self->dims[i] = other.dims[i];
    if (other.dims[i] != 1 && other.dims[i] != self->dims[i]) return false;
  }
  return true;
}

static bool slide(int32_t *dim, int padding, int stride, int size, int dilation) {
  if (stride < 1 || size < 1 || dilation < 1) return false;
  int64_t places = padding == TFL_SAME ? *dim : *dim - (int64_t)(size - 1) * dilation;
  /* As in TFLite, a window that overhangs by less than two strides gives an empty output. */
  return set_dim(dim, (places + stride - 1) / stride);
}

static bool pool(shape *self, const tfl_pool *how) {
  return self->rank == 4 && slide(&self->dims[1], how->padding, how->stride_y, how->height, 1) &&
         slide(&self->dims[2], how->padding, how->stride_x, how->width, 1);
}

static bool convolve(shape *self, const shape *weights, const step *node) {
  if (self->rank != 4 || weights->rank != 4 || count_of(weights) < 1 || self->dims[3] < 1) return false;
  tfl_convolution how = *(const tfl_convolution *)node->options;
  int32_t depth = self->dims[3], groups = depth / weights->dims[3];
  bool fits = groups && depth % weights->dims[3] == 0 && weights->dims[0] % groups == 0;
  self->dims[3] = weights->dims[0];
  if (node->code == OP_DEPTHWISE_CONV_2D) {
    const tfl_depthwise *own = node->options;
    how.dilation_x = own->dilation_x;
    how.dilation_y = own->dilation_y;
    self->dims[3] = weights->dims[3];
    fits = weights->dims[0] == 1 && weights->dims[3] % depth == 0;
  }
  return fits && slide(&self->dims[1], how.padding, how.stride_y, weights->dims[1], how.dilation_y) &&
         slide(&self->dims[2], how.padding, how.stride_x, weights->dims[2], how.dilation_x);
}

static bool dense(shape *self, const shape *weights, const tfl_dense *how) {
  int64_t count = count_of(self);
  if (weights->rank != 2 || count_of(weights) < 1 || count < 0 || count % weights->dims[1]) return false;
  if (!how->keeps_dims) *self = (shape){2, {(int32_t)(count / weights->dims[1]), weights->dims[1]}};
  if (self->rank == 0 || self->dims[self->rank - 1] != weights->dims[1]) return false;
  self->dims[self->rank - 1] = weights->dims[0];
  return true;
}

static bool join(shape *self, const tfl_tensor *tensors, const step *node) {
  bool stacks = node->code == OP_PACK;
  int rank = self->rank + stacks;
  int axis =
      stacks ? ((const tfl_pack *)node->options)->axis : ((const tfl_concatenation *)node->options)->axis;
  if (axis < 0) axis += rank;
  if (rank > MOST_RANK || axis < 0 || axis >= rank) return false;
  if (stacks) insert_dim(self, axis, 1);
  for (int i = 1; i < node->inputs->size; i++) {
    shape other;
    if (!read_shape(input_of(tensors, node, i), &other) || other.rank + stacks != rank) return false;
    if (stacks) insert_dim(&other, axis, 1);
    if (!set_dim(&self->dims[axis], (int64_t)self->dims[axis] + other.dims[axis])) return false;
    other.dims[axis] = self->dims[axis];
    if (!is_same(self, &other)) return false;
  }
  return true;
}

static int64_t count_without_zeros(shape self) {
  for (int i = 0; i < self.rank; i++) self.dims[i] += !self.dims[i];
  return count_of(&self);
}

static bool reshape(shape *self, const tfl_tensor *tensors, const step *node) {
  const shape input = *self;
  int64_t count = count_of(&input);
  int open = -1;
  if (!find_target(tensors, node, self)) return false;
  for (int i = 0; i < self->rank; i++)
    if (self->dims[i] == -1 && open < 0) self->dims[open = i] = 1;
  int64_t known = count_of(self);
  if (open >= 0 && known >= 0)
    self->dims[open] =
        (int32_t)(known ? count / known : count_without_zeros(input) / count_without_zeros(*self));
  return count >= 0 && count_of(self) == count;
}

static bool pad(shape *self, const tfl_tensor *tensors, const step *node) {
  int32_t amounts[2 * MOST_RANK];
  if (read_numbers(tensors, node, 1, amounts, 2 * MOST_RANK) != 2 * self->rank) return false;
  for (int i = 0; i < 2 * self->rank; i++)
    if (amounts[i] < 0 || !set_dim(&self->dims[i / 2], (int64_t)self->dims[i / 2] + amounts[i])) return false;
  return true;
}

static bool mean(shape *self, const tfl_tensor *tensors, const step *node) {
  int32_t axes[2 * MOST_RANK];
  bool is_reduced[MOST_RANK] = {0};
  int count = read_numbers(tensors, node, 1, axes, 2 * MOST_RANK), rank = self->rank;
  for (int i = 0; i < count; i++) {
    if (axes[i] < -rank || axes[i] >= rank) return false;
    is_reduced[(axes[i] + rank) % rank] = true;
  }
  self->rank = 0;
  for (int axis = 0; axis < rank; axis++)
    if (!is_reduced[axis] || *(const bool *)node->options)
      self->dims[self->rank++] = is_reduced[axis] ? 1 : self->dims[axis];
  return count >= 0;
}

static bool infer(shape *self, const tfl_tensor *tensors, const step *node) {
  shape second;
  plain_slice slice;
  bool has_second = read_shape(input_of(tensors, node, 1), &second), has_options = node->options;
  if (!read_shape(input_of(tensors, node, 0), self)) return false;
  switch (node->code) {
    case OP_ADD:
    case OP_SUB:
    case OP_MUL: return has_second && broadcast(self, second);
    case OP_AVERAGE_POOL_2D:
    case OP_MAX_POOL_2D: return has_options && pool(self, node->options);
    case OP_CONV_2D:
    case OP_DEPTHWISE_CONV_2D: return has_options && has_second && convolve(self, &second, node);
    case OP_FULLY_CONNECTED: return has_options && has_second && dense(self, &second, node->options);
    case OP_CONCATENATION:
    case OP_PACK: return has_options && join(self, tensors, node);
    case OP_RESHAPE: return reshape(self, tensors, node);
    case OP_PAD: return pad(self, tensors, node);
    case OP_MEAN: return has_options && mean(self, tensors, node);
    case OP_SOFTMAX: return has_options && self->rank > 0;
    case OP_SHAPE: *self = (shape){1, {self->rank}}; return true;
    case OP_STRIDED_SLICE:
      if (!resolve_slice(tensors, node, self, &slice)) return false;
      *self = slice.output;
      return true;
    default: return true;
  }
}

bool resize_output(tfl_context *context, const step *node) {
  shape wanted, now;
  if (node->outputs->size != 1 || node->outputs->data[0] == TFL_NO_TENSOR ||
      !infer(&wanted, context->tensors, node))
    return false;
  tfl_tensor *output = &context->tensors[node->outputs->data[0]];
  if (output->allocation == TFL_IN_FILE || count_of(&wanted) < 0) return false;
  if (read_shape(output, &now) && is_same(&now, &wanted) && output->allocation != TFL_DYNAMIC) return true;
  /* TFLite frees it. */
  int_list *dims = note_if_null(malloc(sizeof *dims + sizeof wanted.dims));
  if (!dims) return false;
  dims->size = wanted.rank;
  memcpy(dims->data, wanted.dims, (size_t)wanted.rank * sizeof *wanted.dims);
  return context->resize(context, output, dims) == TFL_OK;
}
