#include "kernels.h"

#define LARGEST_HALF 65504

void allocate_value(operand *self, shape shape) {
  self->shape = shape;
  self->data = calloc(shape_count(&shape) + 1, type_size(self->type));
  if (!self->data) abort();
}

int64_t integer_at(const operand *self, size_t index) {
  switch (self->type) {
    case INT8: return ((const int8_t *)self->data)[index];
    case UINT8: return ((const uint8_t *)self->data)[index];
    case INT32: return ((const int32_t *)self->data)[index];
    case INT64: return ((const int64_t *)self->data)[index];
    default: abort();
  }
}

void put_integer(operand *self, size_t index, int64_t value) {
  size_t size = type_size(self->type);
  memcpy((char *)self->data + index * size, &value, size);
}

static size_t channel_of(const operand *self, size_t index) {
  return self->scale_count == 1 ? 0 : index / (shape_count(&self->shape) / self->scale_count);
}

double real_at(const operand *self, size_t index) {
  if (self->type == FLOAT32) return ((const float *)self->data)[index];
  if (!self->scale_count) return (double)integer_at(self, index);
  size_t channel = channel_of(self, index);
  return (double)(integer_at(self, index) - self->zero_points[channel]) * self->scales[channel];
}

void put_real(operand *self, size_t index, double value) {
  if (self->type == FLOAT32) {
    ((float *)self->data)[index] = (float)value;
  } else if (self->scale_count) {
    double lowest = self->type == INT8 ? INT8_MIN : 0;
    double level = round(value / self->scales[0]) + self->zero_points[0];
    put_integer(self, index, (int64_t)fmin(fmax(level, lowest), lowest + UINT8_MAX));
  } else {
    put_integer(self, index, (int64_t)value);
  }
}

float *all_reals(const operand *self) {
  size_t count = shape_count(&self->shape);
  if (self->type == FLOAT32) return copy_of(self->data, count * sizeof(float));
  float *reals = malloc(count * sizeof *reals);
  for (size_t i = 0; i < count; i++) reals[i] = (float)real_at(self, i);
  return reals;
}

void round_to_half(operand *self) {
  float *values = self->data;
  for (size_t i = 0, count = self->type == FLOAT32 ? shape_count(&self->shape) : 0; i < count; i++) {
    int exponent;
    if (!isfinite(values[i])) continue;
    frexpf(values[i], &exponent);
    float step = ldexpf(1, exponent < -13 ? -24 : exponent - 11);
    values[i] = nearbyintf(values[i] / step) * step;
    if (fabsf(values[i]) > LARGEST_HALF) values[i] *= INFINITY;
  }
}

double activated(const operation *self, double value) {
  int64_t activation = self->parameters[ACTIVATION].at[0];
  return activation && value < 0 ? 0 : activation == 2 && value > 6 ? 6 : value;
}

bool is_real(const operand *self) {
  bool is_narrow = self->type == INT8 || self->type == UINT8;
  return self->type == FLOAT32 || (is_narrow && self->scale_count == 1 && self->scales[0] > 0);
}

bool is_whole(const operand *self) {
  return (self->type == INT32 || self->type == INT64) && !self->scale_count;
}

size_t axis_in(int64_t axis, size_t rank) {
  if (axis < 0) axis += (int64_t)rank;
  return axis >= 0 && (size_t)axis < rank ? (size_t)axis : SIZE_MAX;
}

size_t count_between(const shape *self, size_t first, size_t end) {
  size_t count = 1;
  for (size_t i = first; i < end; i++) count *= (size_t)self->dims[i];
  return count;
}

void advance(int32_t *position, const shape *within) {
  for (size_t axis = within->rank; axis-- > 0 && ++position[axis] == within->dims[axis];) position[axis] = 0;
}
