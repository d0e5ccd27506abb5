/* The plain reference, which also finishes what is too short for a vector. */
#include "kernels.h"
#include "numbers.h"

static void read_pixel(const sampler *how, const uint8_t *const rows[3], int32_t x, int32_t levels[3]) {
  int32_t bytes[3];
  for (int c = 0; c < 3; c++)
    bytes[c] = levels[c] = rows[c][(x >> how->components[c].x_shift) * how->components[c].step];
  for (int c = 0; c < 3 && how->colours->is_used; c++) {
    const int32_t *row = how->colours->matrix[c];
    int32_t sum = row[0] * bytes[0] + row[1] * bytes[1] + row[2] * bytes[2] + how->colours->constant[c];
    levels[c] = clamp(sum >> 8, 0, 255);
  }
}

static void sample(const sampler *how, const uint8_t *const rows[3], int32_t *const samples[3]) {
  for (size_t i = 0; i < how->count; i++) {
    int32_t left[3], right[3], weight = (int32_t)(how->weights[i] >> 16);
    read_pixel(how, rows, how->left[i], left);
    read_pixel(how, rows, how->right[i], right);
    for (int c = 0; c < 3; c++) samples[c][i] = (left[c] * (WHOLE_WEIGHT - weight) + right[c] * weight) >> 4;
  }
}

static int32_t level_between(int32_t top, int32_t bottom, int32_t weight) {
  return (top * (WHOLE_WEIGHT - weight) + bottom * weight + (1 << 17)) >> 18;
}

static void blend(const int32_t *top, const int32_t *bottom, int32_t weight, int32_t *levels, size_t count) {
  for (size_t i = 0; i < count; i++) levels[i] = level_between(top[i], bottom[i], weight);
}

static void blend_to_float(const int32_t *top, const int32_t *bottom, int32_t weight, normaliser how,
                           float *values, size_t count) {
  for (size_t i = 0; i < count; i++)
    values[i] = ((float)level_between(top[i], bottom[i], weight) - how.mean - how.min) * how.factor;
}

static void convolve(const int32_t *samples, const int32_t *starts, const int32_t *weights, size_t taps,
                     int32_t *sums, size_t count) {
  for (size_t i = 0; i < count; i++) {
    int32_t sum = 0;
    for (size_t tap = 0; tap < taps; tap++) sum += (samples[starts[i] + tap] >> SAMPLE_SHIFT) * *weights++;
    sums[i] = sum;
  }
}

static void accumulate(const int32_t *samples, int32_t weight, int32_t *sums, size_t count) {
  for (size_t i = 0; i < count; i++) sums[i] += (samples[i] >> SAMPLE_SHIFT) * weight;
}

static inline void move_sized(grid to, grid from, size_t channels, size_t zeros, size_t pixels, size_t size) {
  for (size_t c = 0; c < channels + zeros; c++) {
    for (size_t p = 0; p < pixels; p++) {
      uint8_t *place = element_at(to, c, p);
      if (c < channels)
        memcpy(place, element_at(from, c, p), size);
      else
        memset(place, 0, size);
    }
  }
}

static void move(grid to, grid from, size_t channels, size_t zeros, size_t pixels, size_t size) {
  switch (size) {
    case 1: move_sized(to, from, channels, zeros, pixels, 1); break;
    case 2: move_sized(to, from, channels, zeros, pixels, 2); break;
    case 4: move_sized(to, from, channels, zeros, pixels, 4); break;
    case 8: move_sized(to, from, channels, zeros, pixels, 8); break;
    default: move_sized(to, from, channels, zeros, pixels, size); break;
  }
}

static void quantise(const float *real, void *stored, quantiser how, size_t count) {
  for (size_t i = 0; i < count; i++) {
    int64_t value = quantised(real[i], how.scale, how.zero_point, how.least, how.most);
    if (how.most <= UINT8_MAX)
      ((uint8_t *)stored)[i] = (uint8_t)value;
    else
      ((uint16_t *)stored)[i] = (uint16_t)value;
  }
}

static void dequantise(const void *stored, float *real, quantiser how, size_t count) {
  for (size_t i = 0; i < count; i++) {
    int32_t value = how.dtype == TENON_INT8    ? ((const int8_t *)stored)[i]
                    : how.dtype == TENON_UINT8 ? ((const uint8_t *)stored)[i]
                    : how.dtype == TENON_INT16 ? ((const int16_t *)stored)[i]
                                               : ((const uint16_t *)stored)[i];
    real[i] = (float)(value - how.zero_point) * how.scale;
  }
}

static void to_half(const float *values, uint16_t *bits, tenon_dtype half, size_t count) {
  for (size_t i = 0; i < count; i++) bits[i] = half_from_double(values[i], half);
}

static void from_half(const uint16_t *bits, float *values, tenon_dtype half, size_t count) {
  for (size_t i = 0; i < count; i++) values[i] = float_from_half(bits[i], half);
}

const kernels scalar_kernels = {sample, blend,    blend_to_float, convolve, accumulate,
                                move,   quantise, dequantise,     to_half,  from_half};

#if !defined(__x86_64__) && !defined(__aarch64__)
const kernels *vector_kernels(void) { return &scalar_kernels; }
#endif
