/* Kernels that work element by element, or along one axis. */
#include "kernels.h"

/* Where a position falls in a shape that is broadcast to it. */
static size_t broadcast_index(const int32_t *position, size_t rank, const shape *small) {
  size_t index = 0;
  for (size_t i = 0; i < small->rank; i++)
    index = index * (size_t)small->dims[i] + (small->dims[i] == 1 ? 0 : position[rank - small->rank + i]);
  return index;
}

#define COMBINED(code, a, b) ((code) == ADD ? (a) + (b) : (code) == SUB ? (a) - (b) : (a) * (b))

bool arithmetic(const operation *self, const operand *const *in, operand *out) {
  RULE(in[0]->type == out->type && in[1]->type == out->type, false);
  RULE(is_whole(out) || (is_real(in[0]) && is_real(in[1]) && is_real(out)), false);
  bool is_first_longer = in[0]->shape.rank >= in[1]->shape.rank;
  shape result = in[!is_first_longer]->shape, other = in[is_first_longer]->shape;
  for (size_t i = 0; i < other.rank; i++) {
    int32_t *dim = &result.dims[result.rank - other.rank + i];
    RULE(*dim == other.dims[i] || *dim == 1 || other.dims[i] == 1, false);
    if (*dim == 1) *dim = other.dims[i];
  }
  allocate_value(out, result);
  int32_t position[MOST_RANK] = {0};
  for (size_t i = 0, count = shape_count(&result); i < count; i++, advance(position, &result)) {
    size_t a = broadcast_index(position, result.rank, &in[0]->shape);
    size_t b = broadcast_index(position, result.rank, &in[1]->shape);
    if (is_whole(out)) {
      put_integer(out, i,
                  (int64_t)COMBINED(self->code, (uint64_t)integer_at(in[0], a), integer_at(in[1], b)));
      double value = real_at(out, i), limited = activated(self, value);
      if (limited != value) put_real(out, i, limited);
    } else {
      put_real(out, i, activated(self, COMBINED(self->code, real_at(in[0], a), real_at(in[1], b))));
    }
  }
  return true;
}

bool unary(const operation *self, const operand *const *in, operand *out) {
  RULE(is_real(in[0]) && is_real(out) && in[0]->type == out->type, false);
  allocate_value(out, in[0]->shape);
  for (size_t i = 0, count = shape_count(&out->shape); i < count; i++) {
    double x = real_at(in[0], i);
    switch (self->code) {
      case SIGMOID: put_real(out, i, 1 / (1 + exp(-x))); break;
      case HSWISH: put_real(out, i, x * fmin(fmax(x + 3, 0), 6) / 6); break;
      case RELU: put_real(out, i, fmax(x, 0)); break;
      default: put_real(out, i, fmin(fmax(x, 0), 6));
    }
  }
  return true;
}

bool softmax(const operation *self, const operand *const *in, operand *out) {
  const shape *whole = &in[0]->shape;
  size_t axis = axis_in(self->parameters[AXIS].at[0], whole->rank);
  RULE(is_real(in[0]) && is_real(out) && in[0]->type == out->type, false);
  RULE(self->parameters[AXIS].count && axis < whole->rank, false);
  allocate_value(out, *whole);
  size_t length = (size_t)whole->dims[axis], step = count_between(whole, axis + 1, whole->rank);
  for (size_t line = 0; line < shape_count(whole) / length; line++) {
    size_t first = line / step * step * length + line % step, end = first + length * step;
    double largest = -INFINITY, sum = 0;
    for (size_t i = first; i < end; i += step) largest = fmax(largest, real_at(in[0], i));
    for (size_t i = first; i < end; i += step) sum += exp(real_at(in[0], i) - largest);
    for (size_t i = first; i < end; i += step) put_real(out, i, exp(real_at(in[0], i) - largest) / sum);
  }
  return true;
}

bool reduce_mean(const operation *self, const operand *const *in, operand *out) {
  const parameter *given = self->parameters;
  const shape *whole = &in[0]->shape;
  RULE(in[0]->type == out->type && (is_whole(out) || (is_real(in[0]) && is_real(out))), false);
  RULE(whole->rank < 8 && is_whole(in[1]) && in[1]->shape.rank <= 1, false);
  RULE(!given[TO_THE_END].at[0] || shape_count(&in[1]->shape) == 1, false);
  bool is_reduced[MOST_RANK] = {0};
  for (size_t i = 0; i < shape_count(&in[1]->shape); i++) {
    size_t axis = axis_in(integer_at(in[1], i), whole->rank);
    RULE(axis < whole->rank, false);
    do is_reduced[axis] = true;
    while (given[TO_THE_END].at[0] && ++axis < whole->rank);
  }
  shape kept = *whole, result = {0};
  for (size_t i = 0; i < whole->rank; i++) {
    if (is_reduced[i]) kept.dims[i] = 1;
    if (!is_reduced[i] || given[KEEPS_DIMS].at[0]) result.dims[result.rank++] = kept.dims[i];
  }
  allocate_value(out, result);
  size_t count = shape_count(whole), sum_count = shape_count(&kept);
  double *sums = calloc(sum_count, sizeof *sums);
  int32_t position[MOST_RANK] = {0};
  for (size_t i = 0; i < count; i++, advance(position, whole))
    sums[broadcast_index(position, whole->rank, &kept)] += real_at(in[0], i);
  /* The runtime's default is 0, which MindSpore Lite takes for no factor. */
  double factor = given[COEFFICIENT].real ? given[COEFFICIENT].real : 1;
  for (size_t i = 0; i < sum_count; i++) put_real(out, i, sums[i] / (double)(count / sum_count) * factor);
  free(sums);
  return true;
}

/* The runtime hands the two types to the driver untranslated, and a driver numbers types as MindSpore does.
 */
static bool names_type(const parameter *given, const operand *value) {
  int wanted = value->type == INT8 ? 32 : value->type == UINT8 ? 37 : 43;
  if (given->at[0] == wanted) return true;
  double_violation("QUANT_DTYPE_CAST was given the type %lld, where a driver reads MindSpore's number, %d",
                   (long long)given->at[0], wanted);
  return false;
}

bool cast(const operation *self, const operand *const *in, operand *out) {
  const shape *whole = &in[0]->shape;
  bool is_per_channel = in[0]->scale_count > 1 && type_size(in[0]->type) == 1;
  size_t axis = axis_in(self->parameters[AXIS].at[0], whole->rank);
  RULE((is_real(in[0]) || is_per_channel) && is_real(out), false);
  RULE(in[0]->type != FLOAT32 || out->type != FLOAT32, false);
  RULE(!is_per_channel || (axis < whole->rank && (size_t)whole->dims[axis] == in[0]->scale_count), false);
  if (!names_type(&self->parameters[SOURCE_TYPE], in[0]) || !names_type(&self->parameters[TARGET_TYPE], out))
    return false;
  allocate_value(out, *whole);
  operand source = *in[0];
  int32_t position[MOST_RANK] = {0};
  for (size_t i = 0, count = shape_count(whole); i < count; i++, advance(position, whole)) {
    if (is_per_channel) {
      source.scale_count = 1;
      source.scales = in[0]->scales + position[axis];
      source.zero_points = in[0]->zero_points + position[axis];
    }
    put_real(out, i, real_at(&source, i));
  }
  return true;
}
