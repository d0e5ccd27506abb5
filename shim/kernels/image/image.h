/* Frames to a tensor: crop, colour conversion, resize, normalising and padding, a row at a time. */
#ifndef TENON_IMAGE_H
#define TENON_IMAGE_H

#include "../../tenon.h"
#include "../kernels.h"

/* What one axis of a crop becomes, and where that goes in the output. */
typedef struct image_axis {
  double start, length; /* before the crop is turned */
  size_t first, count;  /* the pixels that may be read: those of a whole crop, and otherwise the frame's */
  size_t resized, margin;
} image_axis;

typedef struct image_item {
  size_t frame_offset;
  image_axis x, y;
  double cos, sin; /* of the crop's turn about its centre */
  bool is_whole;   /* it is whole pixels inside the frame, and is not turned */
  tenon_filter filter;
  double mean[3], min[3], factor[3], padding[3];
  bool is_normalised, pads_with_levels;
} image_item;

static inline bool is_turned(const image_item *item) { return item->cos != 1 || item->sin != 0; }

/* Checked against the sizes of the frames and of the output, so converting cannot leave either. */
typedef struct image_program {
  const kernels *use;
  size_t frame_width, frame_height, width, height, channels, element_size, item_count;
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
/* Components that lie side by side share a plane. One has those from `first` to `last`. */
int count_planes(const component parts[3]);
/* Whether each pixel has bytes of its own, side by side. */
bool has_whole_pixels(const component parts[3]);
size_t plane_base(const component parts[3], int first, int last);
/* From the base; negative if the window is longer than a row. */
int32_t last_window_start(const component parts[3], int first, int last, size_t frame_width,
                          int32_t window_bytes);
bool sampler_init(sampler *self, const image_program *program, image_axis x, scratch *memory);
void sampler_read(const sampler *self, const kernels *use, const uint8_t *frame, size_t y,
                  int32_t *const samples[3]);

/* warp.c */
typedef struct point {
  double x, y;
} point;

/* The centre of a grid's first pixel in the frame, and the steps to its neighbours. */
typedef struct placement {
  point first, across, down;
} placement;

typedef struct span {
  size_t start, end;
} span;

/* Lays a grid over the crop. */
placement placement_of(const image_item *item, size_t columns, size_t rows);
/* The pixels of one of its rows whose centres are in the frame. */
span span_in_frame(const image_program *program, const placement *place, size_t y, size_t columns);

typedef struct turned_crop {
  placement place;
  warper how;
  size_t rows;
  int32_t *band; /* the samples of the last lines that were read */
} turned_crop;

bool turned_crop_init(turned_crop *self, const image_program *program, const image_item *item, size_t columns,
                      size_t rows, scratch *memory);
/* Points `samples` at a row of its own. Rows must be asked for in order. */
void turned_crop_read(turned_crop *self, const kernels *use, const uint8_t *frame, size_t y,
                      int32_t *samples[3]);

/* antialias.c: Pillow's resampling, in its order and with its rounding. */
typedef struct antialias {
  const image_program *program;
  const image_item *item;
  const uint8_t *frame;
  image_axis columns, rows; /* those that the taps read */
  filter_taps x, y;
  /* A packed frame's rows are filtered as they are. Any other goes through `samples` from one of these. */
  bool is_packed;
  sampler straight;
  turned_crop turned;
  int32_t *samples[3];
  packing pixel;
  uint8_t *pair, *ring; /* two rows as they were read; the last rows, resized */
  size_t pair_step, ring_rows, rows_read;
  const uint8_t **window; /* the rows of the ring that one output needs */
} antialias;

bool antialias_init(antialias *self, const image_program *program, const image_item *item,
                    const uint8_t *frame, scratch *memory);
/* Rows must be asked for in order. */
void antialias_read(antialias *self, size_t y, int32_t *const samples[3]);

/* writer.c: puts an item's rows in the output. They must come in order. */
typedef struct writer {
  const image_program *program;
  const image_item *item;
  placement place;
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
