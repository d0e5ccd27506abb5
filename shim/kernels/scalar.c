/* The plain reference, which also finishes what is too short for a vector. */
#include "kernels.h"
#include "numbers.h"

static void convert_pixel(const colour_map *colours, const int32_t bytes[3], int32_t levels[3]) {
  for (int c = 0; c < 3; c++) {
    const int32_t *row = colours->matrix[c];
    levels[c] =
        !colours->is_used
            ? bytes[c]
            : clamp((row[0] * bytes[0] + row[1] * bytes[1] + row[2] * bytes[2] + colours->constant[c]) >> 8,
                    0, 255);
  }
}

static void read_pixel(const sampler *how, const uint8_t *const rows[3], int32_t x, int32_t levels[3]) {
  int32_t bytes[3];
  for (int c = 0; c < 3; c++) bytes[c] = rows[c][(x >> how->components[c].x_shift) * how->components[c].step];
  convert_pixel(how->colours, bytes, levels);
}

static void sample(const sampler *how, const uint8_t *const rows[3], int32_t *const samples[3]) {
  for (size_t i = 0; i < how->count; i++) {
    int32_t left[3], right[3], weight = (int32_t)(how->weights[i] >> 16);
    read_pixel(how, rows, how->left[i], left);
    read_pixel(how, rows, how->right[i], right);
    for (int c = 0; c < 3; c++) samples[c][i] = (left[c] * (WHOLE_WEIGHT - weight) + right[c] * weight) >> 4;
  }
}

/* Each product is cut short by itself, as OpenCV does it, so that a quantised model gets the same levels. */
static int32_t level_between(int32_t top, int32_t bottom, int32_t weight) {
  return ((top * (WHOLE_WEIGHT - weight) >> 16) + (bottom * weight >> 16) + 2) >> 2;
}

static void blend(const int32_t *top, const int32_t *bottom, int32_t weight, int32_t *levels, size_t count) {
  for (size_t i = 0; i < count; i++) levels[i] = level_between(top[i], bottom[i], weight);
}

static void blend_to_float(const int32_t *top, const int32_t *bottom, int32_t weight, normaliser how,
                           float *values, size_t count) {
  for (size_t i = 0; i < count; i++)
    values[i] = ((float)level_between(top[i], bottom[i], weight) - how.mean - how.min) * how.factor;
}

/* Gives the weights of the pixels around a position, and returns the first of those. */
static int32_t weigh_position(int32_t position, int32_t last, bool is_cubic, int32_t weights[4]) {
  const int32_t inside = clamp(position, 0, last * WHOLE_WEIGHT), t = inside % WHOLE_WEIGHT;
  const int32_t square = t * t / WHOLE_WEIGHT, cube = square * t / WHOLE_WEIGHT;
  if (!is_cubic) {
    weights[0] = WHOLE_WEIGHT - t;
    weights[1] = t;
    return inside / WHOLE_WEIGHT;
  }
  weights[0] = (2 * square - cube - t) >> 1;
  weights[2] = (4 * square - 3 * cube + t) >> 1;
  weights[3] = (cube - square) >> 1;
  weights[1] = WHOLE_WEIGHT - weights[0] - weights[2] - weights[3];
  return inside / WHOLE_WEIGHT - 1;
}

static void read_pixel_at(const warper *how, const uint8_t *frame, int32_t x, int32_t y, int32_t levels[3]) {
  const size_t column = (size_t)clamp(x, 0, how->last_column), row = (size_t)clamp(y, 0, how->last_row);
  int32_t bytes[3];
  for (int c = 0; c < 3; c++) {
    const component *part = &how->components[c];
    bytes[c] =
        frame[part->offset + (row >> part->y_shift) * part->stride + (column >> part->x_shift) * part->step];
  }
  convert_pixel(how->colours, bytes, levels);
}

static void warp_line(const warper *how, const uint8_t *frame, int32_t x, int32_t y, int32_t *samples) {
  const int taps = how->is_cubic ? 4 : 2;
  for (size_t i = 0; i < how->count; i++) {
    int32_t across[4], down[4], sums[3] = {0};
    const int32_t left = weigh_position(x + how->x_steps[i], how->last_column, how->is_cubic, across);
    const int32_t top = weigh_position(y + how->y_steps[i], how->last_row, how->is_cubic, down);
    for (int row = 0; row < taps; row++) {
      int32_t levels[3], in_row[3] = {0};
      for (int column = 0; column < taps; column++) {
        read_pixel_at(how, frame, left + column, top + row, levels);
        for (int c = 0; c < 3; c++) in_row[c] += levels[c] * across[column];
      }
      for (int c = 0; c < 3; c++) sums[c] += (in_row[c] >> 4) * down[row];
    }
    for (size_t c = 0; c < 3; c++)
      samples[c * padded(how->count) + i] = clamp(sums[c], 0, 255 << 18) >> (18 - SAMPLE_SHIFT);
  }
}

static void warp(const warper *how, const uint8_t *frame, int32_t *samples) {
  for (size_t line = 0; line < how->lines; line++, samples += 3 * padded(how->count))
    warp_line(how, frame, how->x_starts[line], how->y_starts[line], samples);
}

static void pack(int32_t *const samples[3], uint8_t *pixels, size_t count) {
  for (size_t i = 0; i < count; i++)
    for (size_t c = 0; c < 3; c++) pixels[4 * i + c] = (uint8_t)level_between(samples[c][i], 0, 0);
}

static int32_t filtered_level(int32_t sum) {
  return clamp((sum + (1 << (FILTER_BITS - 1))) >> FILTER_BITS, 0, 255);
}

static void filter_rows(const uint8_t *rows, size_t step, packing pixel, const filter_taps *taps, uint8_t *to,
                        size_t count) {
  for (int row = 0; row < 2; row++, rows += step, to += 4 * padded(count)) {
    for (size_t i = 0; i < count; i++) {
      const uint8_t *from = rows + (size_t)taps->starts[i] * pixel.step;
      const int32_t *weights = taps->weights + i * taps->most;
      int32_t sums[3] = {0};
      for (int32_t tap = 0; tap < taps->counts[i]; tap++, from += pixel.step)
        for (size_t c = 0; c < 3; c++) sums[c] += from[pixel.offsets[c]] * weights[tap];
      for (size_t c = 0; c < 3; c++) to[4 * i + c] = (uint8_t)filtered_level(sums[c]);
    }
  }
}

static void filter_columns(const uint8_t *const *rows, const int32_t *weights, size_t taps,
                           int32_t *const samples[3], size_t count) {
  for (size_t i = 0; i < count; i++) {
    int32_t sums[3] = {0};
    for (size_t tap = 0; tap < taps; tap++)
      for (size_t c = 0; c < 3; c++) sums[c] += rows[tap][4 * i + c] * weights[tap];
    for (size_t c = 0; c < 3; c++) samples[c][i] = filtered_level(sums[c]) << SAMPLE_SHIFT;
  }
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

const kernels scalar_kernels = {sample,         blend, blend_to_float, warp,       pack,    filter_rows,
                                filter_columns, move,  quantise,       dequantise, to_half, from_half};

#if !defined(__x86_64__) && !defined(__aarch64__)
const kernels *vector_kernels(void) { return &scalar_kernels; }
#endif
