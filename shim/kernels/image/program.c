/* Reads the numbers that TypeScript wrote, in the order that tenon.h gives. */
#include <stdlib.h>

#include "image.h"

#define MOST_SIDE 65536
#define MOST_BYTES (1ll << 40)

typedef struct reader {
  const double *next, *end;
  bool failed;
} reader;

static double real(reader *self) {
  self->failed |= self->next == self->end;
  return self->failed ? 0 : *self->next++;
}

static int64_t integer(reader *self, int64_t least, int64_t most) {
  double value = real(self);
  self->failed |= !(value >= (double)least && value <= (double)most) || value != (double)(int64_t)value;
  return self->failed ? least : (int64_t)value;
}

static size_t count_in(reader *self, size_t least, size_t most) {
  return (size_t)integer(self, (int64_t)least, (int64_t)most);
}

static void read_output(reader *from, image_program *program) {
  program->width = count_in(from, 1, MOST_SIDE);
  program->height = count_in(from, 1, MOST_SIDE);
  program->channels = count_in(from, 1, 3);
  program->dtype = (tenon_dtype)integer(from, 0, TENON_STRING);
  program->layout = (int)integer(from, 0, TENON_SEMI_PLANAR);
  program->scale = (float)real(from);
  program->zero_point = integer(from, -(1ll << 32), 1ll << 32);
  switch (program->dtype) {
    case TENON_FLOAT32: program->element_size = 4; break;
    case TENON_FLOAT16:
    case TENON_INT16:
    case TENON_UINT16: program->element_size = 2; break;
    case TENON_INT8:
    case TENON_UINT8: program->element_size = 1; break;
    default: from->failed = true;
  }
  if (program->layout == TENON_SEMI_PLANAR)
    from->failed |=
        program->dtype != TENON_UINT8 || program->channels != 3 || program->width % 2 || program->height % 2;
}

/* Returns how many bytes of a frame the components reach. */
static size_t read_components(reader *from, image_program *program) {
  size_t reach = 0;
  for (component *part = program->components; part < program->components + 3; part++) {
    part->offset = count_in(from, 0, MOST_BYTES);
    part->stride = count_in(from, 0, INT32_MAX);
    part->step = (uint32_t)count_in(from, 1, 4);
    part->x_shift = (uint32_t)count_in(from, 0, 1);
    part->y_shift = (uint32_t)count_in(from, 0, 1);
    size_t last = part->offset + ((program->frame_height - 1) >> part->y_shift) * part->stride +
                  ((program->frame_width - 1) >> part->x_shift) * part->step;
    if (last >= reach) reach = last + 1;
  }
  return reach;
}

static void read_colours(reader *from, colour_map *colours) {
  colours->is_used = integer(from, 0, 1);
  for (int row = 0; row < 3; row++) {
    for (int column = 0; column < 3; column++)
      colours->matrix[row][column] = (int32_t)integer(from, INT16_MIN, INT16_MAX);
    colours->constant[row] = (int32_t)integer(from, -(1 << 30), 1 << 30);
  }
}

static double real_in(reader *self, double least, double most) {
  double value = real(self);
  self->failed |= !(value >= least && value <= most);
  return self->failed ? least : value;
}

static image_axis read_axis(reader *from, size_t frame_side, size_t output_side) {
  image_axis axis = {.count = frame_side};
  axis.start = real_in(from, -MOST_SIDE, MOST_SIDE);
  axis.length = real_in(from, 1, MOST_SIDE);
  axis.resized = count_in(from, 1, output_side);
  axis.margin = count_in(from, 0, output_side - axis.resized);
  return axis;
}

static bool is_whole(image_axis axis) {
  return axis.start >= 0 && axis.start + axis.length <= (double)axis.count &&
         axis.start == (int32_t)axis.start && axis.length == (int32_t)axis.length;
}

static void read_crop(reader *from, const image_program *program, image_item *item) {
  item->x = read_axis(from, program->frame_width, program->width);
  item->y = read_axis(from, program->frame_height, program->height);
  item->cos = real_in(from, -1, 1);
  item->sin = real_in(from, -1, 1);
  item->is_whole = !is_turned(item) && is_whole(item->x) && is_whole(item->y);
  image_axis *const axes[] = {&item->x, &item->y};
  for (int at = 0; at < 2 && item->is_whole; at++) {
    axes[at]->first = (size_t)axes[at]->start;
    axes[at]->count = (size_t)axes[at]->length;
  }
}

static void read_values(reader *from, image_item *item) {
  item->is_normalised = integer(from, 0, 1);
  item->pads_with_levels = integer(from, 0, 1);
  for (int c = 0; c < 3; c++) {
    item->mean[c] = real(from);
    item->min[c] = real(from);
    item->factor[c] = real(from);
    item->padding[c] = item->pads_with_levels ? (double)integer(from, 0, 255) : real(from);
  }
}

size_t image_output_bytes(const image_program *program) {
  if (program->layout == TENON_SEMI_PLANAR) return program->height / 2 * 3 * program->width;
  return (program->layout == TENON_NC4HW4 ? 4 : program->channels) * program->height * program->width *
         program->element_size;
}

const char image_no_memory[] = "has no memory for its image program";

const char *image_program_read(const double *numbers, size_t count, size_t frame_bytes, size_t output_bytes,
                               image_program **result) {
  reader from = {numbers, numbers + count, false};
  const bool simd = integer(&from, 0, 1);
  const size_t item_count = count_in(&from, 1, MOST_SIDE);
  image_program *program = calloc(1, sizeof *program + item_count * sizeof *program->items);
  if (!program) return image_no_memory;
  program->use = kernels_for(simd);
  program->item_count = item_count;
  read_output(&from, program);
  program->frame_width = count_in(&from, 1, MOST_SIDE);
  program->frame_height = count_in(&from, 1, MOST_SIDE);
  const size_t reach = read_components(&from, program);
  read_colours(&from, &program->colours);
  from.failed |= reach > frame_bytes || item_count * image_output_bytes(program) != output_bytes;
  for (image_item *item = program->items; item < program->items + item_count && !from.failed; item++) {
    item->frame_offset = count_in(&from, 0, frame_bytes - reach);
    read_crop(&from, program, item);
    item->filter = (tenon_filter)integer(&from, 0, TENON_BICUBIC);
    read_values(&from, item);
  }
  if (from.failed) free(program);
  *result = from.failed ? NULL : program;
  return from.failed ? "has an image program that does not fit its frames or its tensor" : NULL;
}
