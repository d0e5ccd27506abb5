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

static void read_output(reader *from, image_plan *plan) {
  plan->width = count_in(from, 1, MOST_SIDE);
  plan->height = count_in(from, 1, MOST_SIDE);
  plan->channels = count_in(from, 1, 3);
  plan->dtype = (tenon_dtype)integer(from, 0, TENON_STRING);
  plan->layout = (tenon_layout)integer(from, 0, TENON_NC4HW4);
  plan->scale = (float)real(from);
  plan->zero_point = integer(from, -(1ll << 32), 1ll << 32);
  switch (plan->dtype) {
    case TENON_FLOAT32: plan->element_size = 4; break;
    case TENON_FLOAT16:
    case TENON_INT16:
    case TENON_UINT16: plan->element_size = 2; break;
    case TENON_INT8:
    case TENON_UINT8: plan->element_size = 1; break;
    default: from->failed = true;
  }
}

/* Returns how many bytes of a frame the components reach. */
static size_t read_components(reader *from, image_plan *plan, size_t height) {
  size_t reach = 0;
  for (component *part = plan->components; part < plan->components + 3; part++) {
    part->offset = count_in(from, 0, MOST_BYTES);
    part->stride = count_in(from, 0, INT32_MAX);
    part->step = (uint32_t)count_in(from, 1, 4);
    part->x_shift = (uint32_t)count_in(from, 0, 1);
    part->y_shift = (uint32_t)count_in(from, 0, 1);
    size_t last = part->offset + ((height - 1) >> part->y_shift) * part->stride +
                  ((plan->frame_width - 1) >> part->x_shift) * part->step;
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

static image_axis read_axis(reader *from, size_t frame_side, size_t output_side) {
  image_axis axis;
  axis.start = count_in(from, 0, frame_side - 1);
  axis.length = count_in(from, 1, frame_side - axis.start);
  axis.resized = count_in(from, 1, output_side);
  axis.margin = count_in(from, 0, output_side - axis.resized);
  return axis;
}

static void read_values(reader *from, image_item *item) {
  item->pads_with_levels = integer(from, 0, 1);
  for (int c = 0; c < 3; c++) {
    item->mean[c] = real(from);
    item->min[c] = real(from);
    item->factor[c] = real(from);
    item->padding[c] = item->pads_with_levels ? (double)integer(from, 0, 255) : real(from);
  }
}

size_t image_output_bytes(const image_plan *plan) {
  return (plan->layout == TENON_NC4HW4 ? 4 : plan->channels) * plan->height * plan->width *
         plan->element_size;
}

const char image_no_memory[] = "has no memory for its image plan";

const char *image_plan_read(const double *numbers, size_t count, size_t frame_bytes, size_t output_bytes,
                            image_plan **result) {
  reader from = {numbers, numbers + count, false};
  const bool simd = integer(&from, 0, 1);
  const size_t item_count = count_in(&from, 1, MOST_SIDE);
  image_plan *plan = calloc(1, sizeof *plan + item_count * sizeof *plan->items);
  if (!plan) return image_no_memory;
  plan->use = kernels_for(simd);
  plan->item_count = item_count;
  read_output(&from, plan);
  plan->frame_width = count_in(&from, 1, MOST_SIDE);
  const size_t frame_height = count_in(&from, 1, MOST_SIDE),
               reach = read_components(&from, plan, frame_height);
  read_colours(&from, &plan->colours);
  from.failed |= reach > frame_bytes || item_count * image_output_bytes(plan) != output_bytes;
  for (image_item *item = plan->items; item < plan->items + item_count && !from.failed; item++) {
    item->frame_offset = count_in(&from, 0, frame_bytes - reach);
    item->x = read_axis(&from, plan->frame_width, plan->width);
    item->y = read_axis(&from, frame_height, plan->height);
    item->filter = (tenon_filter)integer(&from, 0, TENON_BICUBIC);
    read_values(&from, item);
  }
  if (from.failed) free(plan);
  *result = from.failed ? NULL : plan;
  return from.failed ? "has an image plan that does not fit its frames or its tensor" : NULL;
}
