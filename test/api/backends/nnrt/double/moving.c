/* Kernels that only move elements. As in MindSpore Lite, CONCAT and RESHAPE requantise them. */
#include "kernels.h"

enum { CONSTANT, REFLECT, SYMMETRIC };

static bool is_alike(const operand *one, const operand *other) {
  if (one->type != other->type || one->scale_count != other->scale_count || one->scale_count > 1)
    return false;
  return !one->scale_count ||
         (one->scales[0] == other->scales[0] && one->zero_points[0] == other->zero_points[0]);
}

static bool can_convert(const operand *from, const operand *to) {
  return is_alike(from, to) || (from->type == to->type && is_real(from) && is_real(to));
}

static void move(operand *to, size_t at, const operand *from, size_t first, size_t count) {
  size_t size = type_size(to->type);
  if (is_alike(from, to))
    memcpy((char *)to->data + at * size, (const char *)from->data + first * size, count * size);
  else
    for (size_t i = 0; i < count; i++) put_real(to, at + i, real_at(from, first + i));
}

static void interleave(const operation *self, const operand *const *in, operand *out, size_t axis) {
  size_t rounds = count_between(&out->shape, 0, axis), at = 0;
  for (size_t round = 0; round < rounds; round++)
    for (uint32_t i = 0; i < self->input_count; i++) {
      size_t count = shape_count(&in[i]->shape) / rounds;
      move(out, at, in[i], round * count, count);
      at += count;
    }
}

bool concat(const operation *self, const operand *const *in, operand *out) {
  shape result = in[0]->shape;
  size_t axis = axis_in(self->parameters[AXIS].at[0], result.rank);
  RULE(axis < result.rank, false);
  result.dims[axis] = 0;
  for (uint32_t i = 0; i < self->input_count; i++) {
    shape others = in[i]->shape;
    others.dims[axis] = result.dims[axis];
    RULE(can_convert(in[i], out) && same_shape(&others, &result), false);
    result.dims[axis] += in[i]->shape.dims[axis];
  }
  allocate_value(out, result);
  interleave(self, in, out, axis);
  return true;
}

bool stack(const operation *self, const operand *const *in, operand *out) {
  shape result = {.rank = in[0]->shape.rank + 1};
  size_t axis = axis_in(self->parameters[AXIS].at[0], result.rank);
  RULE(axis < result.rank && result.rank <= MOST_RANK, false);
  for (uint32_t i = 0; i < self->input_count; i++)
    RULE(is_alike(in[i], out) && same_shape(&in[i]->shape, &in[0]->shape), false);
  for (size_t i = 0; i < result.rank; i++)
    result.dims[i] = i == axis ? (int32_t)self->input_count : in[0]->shape.dims[i - (i > axis)];
  allocate_value(out, result);
  interleave(self, in, out, axis);
  return true;
}

/* -1 takes what is left, and 0 copies the input's dimension. */
bool reshape(const operation *self, const operand *const *in, operand *out) {
  (void)self;
  shape result = {.rank = shape_count(&in[1]->shape)};
  size_t count = shape_count(&in[0]->shape), open = SIZE_MAX;
  RULE(can_convert(in[0], out) && is_whole(in[1]) && in[1]->shape.rank == 1 && result.rank <= MOST_RANK,
       false);
  for (size_t i = 0; i < result.rank; i++) {
    int64_t dim = integer_at(in[1], i);
    RULE(dim > 0 || (dim == 0 && i < in[0]->shape.rank) || (dim == -1 && open == SIZE_MAX), false);
    if (dim == -1) open = i;
    result.dims[i] = dim == 0 ? in[0]->shape.dims[i] : (int32_t)llabs(dim);
  }
  if (open != SIZE_MAX) result.dims[open] = (int32_t)(count / shape_count(&result));
  RULE(shape_count(&result) == count, false);
  allocate_value(out, result);
  move(out, 0, in[0], 0, count);
  return true;
}

/* The constant is a real value, so 0 fills a quantised tensor with its zero point. */
bool pad(const operation *self, const operand *const *in, operand *out) {
  const shape *source = &in[0]->shape;
  int64_t mode = self->parameters[FILL_MODE].at[0];
  shape result = *source, paddings_shape = {2, {(int32_t)source->rank, 2}};
  RULE(is_alike(in[0], out) && (is_real(out) || is_whole(out)) && mode <= SYMMETRIC, false);
  RULE(is_whole(in[1]) && same_shape(&in[1]->shape, &paddings_shape), false);
  for (size_t i = 0; i < 2 * source->rank; i++) {
    int64_t width = integer_at(in[1], i);
    RULE(width >= 0 && (mode == CONSTANT || width + (mode == REFLECT) <= source->dims[i / 2]), false);
    result.dims[i / 2] += (int32_t)width;
  }
  allocate_value(out, result);
  int32_t position[MOST_RANK] = {0};
  for (size_t i = 0, count = shape_count(&result); i < count; i++, advance(position, &result)) {
    int64_t index = 0;
    bool is_inside = true;
    for (size_t axis = 0; axis < result.rank; axis++) {
      int64_t at = position[axis] - integer_at(in[1], 2 * axis), length = source->dims[axis];
      is_inside &= at >= 0 && at < length;
      if (at < 0) at = -at - (mode == SYMMETRIC);
      if (at >= length) at = 2 * length - 1 - at - (mode == REFLECT);
      index = index * length + at;
    }
    if (is_inside || mode != CONSTANT)
      move(out, i, in[0], (size_t)index, 1);
    else
      put_real(out, i, self->parameters[FILL].real);
  }
  return true;
}

static bool has_bit(const operation *self, parameter_name mask, size_t axis) {
  return self->parameters[mask].at[0] >> axis & 1;
}

static int64_t bound(int64_t at, int64_t length, bool is_backward) {
  if (at < 0) at += length;
  return at < -is_backward ? -is_backward : at > length - is_backward ? length - is_backward : at;
}

/* Unlike TensorFlow's, the ellipsis stands for just one axis. */
bool strided_slice(const operation *self, const operand *const *in, operand *out) {
  size_t given = shape_count(&in[1]->shape);
  for (int i = 1; i <= 3; i++)
    RULE(is_whole(in[i]) && in[i]->shape.rank == 1 && shape_count(&in[i]->shape) == given, false);
  shape source = {0}, result = {0};
  for (size_t taken = 0; taken < in[0]->shape.rank || source.rank < given; source.rank++) {
    bool is_new = source.rank < given && has_bit(self, NEW_AXIS_MASK, source.rank);
    RULE(source.rank < MOST_RANK && (is_new || taken < in[0]->shape.rank), false);
    source.dims[source.rank] = is_new ? 1 : in[0]->shape.dims[taken++];
  }
  RULE(is_alike(in[0], out), false);
  shape picked = source;
  int64_t firsts[MOST_RANK], strides[MOST_RANK];
  for (size_t axis = 0; axis < source.rank; axis++) {
    int64_t length = source.dims[axis], first = 0, end = length, stride = 1;
    bool is_cut = axis < given && !has_bit(self, NEW_AXIS_MASK, axis) && !has_bit(self, ELLIPSIS_MASK, axis);
    bool shrinks = is_cut && has_bit(self, SHRINK_MASK, axis);
    if (is_cut) {
      stride = integer_at(in[3], axis);
      RULE(stride != 0, false);
      int64_t start = stride < 0 ? INT32_MAX : 0, stop = stride < 0 ? INT32_MIN : INT32_MAX;
      first = bound(has_bit(self, BEGIN_MASK, axis) ? start : integer_at(in[1], axis), length, stride < 0);
      end = bound(has_bit(self, END_MASK, axis) ? stop : integer_at(in[2], axis), length, stride < 0);
    }
    picked.dims[axis] = shrinks ? 1 : (int32_t)((end - first + stride + (stride < 0 ? 1 : -1)) / stride);
    RULE(picked.dims[axis] > 0 && first >= 0 && first < length, false);
    if (!shrinks) result.dims[result.rank++] = picked.dims[axis];
    firsts[axis] = first;
    strides[axis] = stride;
  }
  allocate_value(out, result);
  int32_t position[MOST_RANK] = {0};
  for (size_t i = 0, count = shape_count(&picked); i < count; i++, advance(position, &picked)) {
    int64_t index = 0;
    for (size_t axis = 0; axis < source.rank; axis++)
      index = index * source.dims[axis] + firsts[axis] + position[axis] * strides[axis];
    move(out, i, in[0], (size_t)index, 1);
  }
  return true;
}

/* MindSpore Lite's is always int32. */
bool measure(const operation *self, const operand *const *in, operand *out) {
  (void)self;
  RULE(out->type == INT32 && in[0]->shape.rank > 0, false);
  allocate_value(out, (shape){1, {(int32_t)in[0]->shape.rank}});
  memcpy(out->data, in[0]->shape.dims, in[0]->shape.rank * sizeof(int32_t));
  return true;
}
