/* The inner loops, once for each instruction set. Every set gives the same bits as the scalar one, and none
   touches a byte outside what it is given, unless a row's padding is mentioned. */
#ifndef TENON_KERNELS_H
#define TENON_KERNELS_H

#include "../backend.h"

/* Rows of working values and their tables are padded to a multiple of this, which kernels may use. */
#define ROW_PADDING 8
/* A bilinear weight of 1, and the shift from a sampled value to its level. */
#define WEIGHT_SHIFT 11
#define WHOLE_WEIGHT (1 << WEIGHT_SHIFT)
#define SAMPLE_SHIFT 7
/* The wider filters' weights have Pillow's precision, which decides how ties round. */
#define FILTER_BITS 22

/* A pixel's byte is at offset + (y >> y_shift) * stride + (x >> x_shift) * step. */
typedef struct component {
  size_t offset, stride;
  uint32_t step, x_shift, y_shift;
} component;

/* A level is clamp((matrix * components + constant) >> 8). */
typedef struct colour_map {
  bool is_used;
  int32_t matrix[3][3], constant[3];
} colour_map;

/* The part of a pixel's byte shuffle that clears the high bytes of its two taps. */
#define ZERO_PICKS 0x80008000u

/* How vectors fetch both taps of each pixel: from a window of 16 bytes for four pixels, or else from one for
   each pixel, of 4 bytes in a plane or 8 in a packed row. */
typedef struct windows {
  uint32_t plane_count; /* 0 where they cannot; with 2, the last two components share one */
  bool is_wide;
  int32_t *starts[3]; /* by plane and pixel, from the lowest of the plane's components */
  uint32_t *picks[3]; /* by component and pixel: a byte shuffle that gives its taps as two 16-bit values */
} windows;

/* Reads `count` pixels from a row of a frame, each between two columns. */
typedef struct sampler {
  const component *components;
  const colour_map *colours;
  size_t count;
  int32_t *left, *right;
  uint32_t *weights; /* the left's in the low half, and the right's in the high */
  windows windows;
} sampler;

/* A warp reads this many lines at once, so that it can go through a frame's memory in tiles. */
#define BAND_LINES 16

/* Reads `count` pixels along each of some parallel lines. Positions are in weights, from the centre of a
 * frame's first pixel. */
typedef struct warper {
  const component *components;
  const colour_map *colours;
  bool is_cubic; /* from 4×4 pixels, and not 2×2 */
  size_t count;
  int32_t last_column, last_row;
  int32_t *x_steps, *y_steps; /* from a line's start to each pixel; they never turn back, padding included */
  size_t lines;
  int32_t x_starts[BAND_LINES], y_starts[BAND_LINES]; /* nor do these */
  /* As in `windows`, with one for each pixel. By plane: its first byte, and the last start within a row. */
  uint32_t plane_count;
  bool is_regular; /* each pixel has bytes of its own, side by side */
  size_t bases[3];
  int32_t last_starts[3];
} warper;

/* A pixel's levels are at these offsets among its `step` bytes, of which there are at most four. */
typedef struct packing {
  uint32_t step, offsets[3];
} packing;

/* By output, and padded: the first pixel that it reads, how many, and their weights followed by zeros. */
typedef struct filter_taps {
  size_t longest, most; /* the largest count, and the padded distance between two outputs' weights */
  int32_t *starts, *counts, *weights;
} filter_taps;

typedef struct normaliser {
  float mean, min, factor;
} normaliser;

/* Some channels of an image; steps are in bytes. */
typedef struct grid {
  uint8_t *data;
  size_t channel_step, pixel_step;
} grid;

static inline uint8_t *element_at(grid side, size_t channel, size_t pixel) {
  return side.data + channel * side.channel_step + pixel * side.pixel_step;
}

/* For integers of at most 16 bits, and a zero point within 2^16 of 0. */
typedef struct quantiser {
  tenon_dtype dtype;
  float scale;
  int32_t zero_point, least, most;
} quantiser;

typedef struct kernels {
  /* `rows` is where each component's row starts. Gives levels << SAMPLE_SHIFT, in padded rows. */
  void (*sample)(const sampler *how, const uint8_t *const rows[3], int32_t *const samples[3]);
  /* From two padded rows of samples; `weight` is the bottom's. `levels` is padded, and `values` is not. */
  void (*blend)(const int32_t *top, const int32_t *bottom, int32_t weight, int32_t *levels, size_t count);
  void (*blend_to_float)(const int32_t *top, const int32_t *bottom, int32_t weight, normaliser how,
                         float *values, size_t count);
  /* Gives each line's three rows as `sample` does, all end to end. Past the frame, its edge is repeated. */
  void (*warp)(const warper *how, const uint8_t *frame, int32_t *samples);
  /* Makes a padded row of pixels of four bytes, of which the first three are the samples' levels. */
  void (*pack)(int32_t *const samples[3], uint8_t *pixels, size_t count);
  /* Resizes two rows that are `step` bytes apart to two padded ones, end to end, as `pack` makes them. It may
     read 4 × taps->most bytes from any start. */
  void (*filter_rows)(const uint8_t *rows, size_t step, packing pixel, const filter_taps *taps, uint8_t *to,
                      size_t count);
  /* Gives the weighted sum of `taps` such rows, as `sample` does. */
  void (*filter_columns)(const uint8_t *const *rows, const int32_t *weights, size_t taps,
                         int32_t *const samples[3], size_t count);

  /* Copies elements of 1 to 32 bytes, and clears `zeros` more channels. Each side has one step of `size`. */
  void (*move)(grid to, grid from, size_t channels, size_t zeros, size_t pixels, size_t size);
  void (*quantise)(const float *real, void *stored, quantiser how, size_t count);
  void (*dequantise)(const void *stored, float *real, quantiser how, size_t count);
  /* `half` is float16 or bfloat16. */
  void (*to_half)(const float *values, uint16_t *bits, tenon_dtype half, size_t count);
  void (*from_half)(const uint16_t *bits, float *values, tenon_dtype half, size_t count);
} kernels;

extern const kernels scalar_kernels;
/* The best that this CPU has, which may be the scalar ones. */
const kernels *vector_kernels(void);

static inline const kernels *kernels_for(bool simd) { return simd ? vector_kernels() : &scalar_kernels; }

static inline size_t padded(size_t count) { return (count + ROW_PADDING - 1) / ROW_PADDING * ROW_PADDING; }

static inline int32_t clamp(int32_t value, int32_t least, int32_t most) {
  return value < least ? least : value > most ? most : value;
}

#endif
