/* Frames to a tensor: crop, colour conversion, resize, normalising and padding, a row at a time. */
#ifndef TENON_IMAGE_H
#define TENON_IMAGE_H

#include "../../tenon.h"
#include "../kernels.h"

/* What one axis of a crop becomes, and where that goes in the output. */
typedef struct image_axis {
  size_t start, length, resized, margin;
} image_axis;

typedef struct image_item {
  size_t frame_offset;
  image_axis x, y;
  tenon_filter filter;
  double mean[3], min[3], factor[3], padding[3];
  bool is_normalised, pads_with_levels;
} image_item;

/* Checked against the sizes of the frames and of the output, so converting cannot leave either. */
typedef struct image_program {
  const kernels *use;
  size_t frame_width, width, height, channels, element_size, item_count;
  tenon_dtype dtype;
  int layout;  /* a tenon_layout, or TENON_SEMI_PLANAR */
  float scale; /* 0 if not quantised */
  int64_t zero_point;
  component components[3];
  colour_map colours;
  image_item items[];
} image_program;

/* program.c. Returns what is wrong, or NULL and a program to free. All but image_no_memory are the caller's
 * fault.
 */
extern const char image_no_memory[];
const char *image_program_read(const double *numbers, size_t count, size_t frame_bytes, size_t output_bytes,
                               image_program **program);
size_t image_output_bytes(const image_program *program); /* of one item */

/* convert.c. False if memory ran out. */
bool image_convert(const image_program *program, const uint8_t *frames, uint8_t *output);

/* The working memory of one item: zeroed, and freed all at once. */
typedef struct scratch {
  void *parts[32];
  size_t count;
  bool failed;
} scratch;

void *scratch_take(scratch *self, size_t count, size_t size);

/* sampler.c */
typedef struct bilinear_tap {
  int32_t first, second, weight; /* the second's */
} bilinear_tap;

/* With half-pixel centres and clamped edges. */
bilinear_tap bilinear_tap_at(image_axis axis, size_t index);
bool sampler_init(sampler *self, const image_program *program, image_axis x, scratch *memory);
void sampler_read(const sampler *self, const kernels *use, const uint8_t *frame, size_t y,
                  int32_t *const samples[3]);

/* antialias.c: Pillow's resampling, in its order and with its rounding. */
typedef struct filter_taps {
  size_t most; /* for one output, padded; weights are this far apart */
  int32_t *starts, *counts, *weights;
} filter_taps;

typedef struct antialias {
  const image_program *program;
  const image_item *item;
  const uint8_t *frame;
  sampler source;
  filter_taps x, y;
  size_t rows_read;
  int32_t *samples[3], *ring; /* a row of the crop; the last rows, resized */
} antialias;

bool antialias_init(antialias *self, const image_program *program, const image_item *item,
                    const uint8_t *frame, scratch *memory);
/* Rows must be asked for in order. */
void antialias_read(antialias *self, size_t y, int32_t *const samples[3]);

/* writer.c: puts an item's rows in the output. They must come in order. */
typedef struct writer {
  const image_program *program;
  const image_item *item;
  uint8_t *output;
  uint8_t *padding, *planes; /* a whole row of each channel: of padding, and on its way to another layout */
  int32_t *levels;
  uint8_t *upper_chroma;   /* the last even row of a semi-planar output's second and third channels */
  uint16_t values[3][256]; /* by level, for all but float32 */
} writer;

bool writer_init(writer *self, const image_program *program, const image_item *item, uint8_t *output,
                 scratch *memory);
void writer_pad(const writer *self, size_t y);
void writer_write(const writer *self, size_t y, int32_t *const top[3], int32_t *const bottom[3],
                  int32_t weight);

#endif
