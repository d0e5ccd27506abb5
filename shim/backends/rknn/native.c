/* Moving elements between dense tensors and the padded forms that the NPU reads and writes. */
#include "rknn.h"

static bool has_dims(const rk_attributes *tensor, const uint32_t *dims, uint32_t rank) {
  return tensor->rank == rank && memcmp(tensor->dims, dims, rank * sizeof *dims) == 0;
}

/* A tensor with no layout, which is padded only at its end, is one pixel of many channels. */
static bool map_flat(const rk_attributes *logical, const rk_attributes *native, rk_mapping *self) {
  size_t count = 1;
  for (uint32_t i = 0; i < logical->rank; i++) count *= logical->dims[i];
  self->images = self->height = self->width = 1;
  self->channels = self->group_size = count;
  self->dense = self->native = (rk_steps){.channel = 1, .pixel = count};
  bool has_gaps = native->layout == RK_NCHW && native->rank == 4 && native->row_pixels > native->dims[3];
  return has_dims(native, logical->dims, logical->rank) && !has_gaps &&
         count * self->element_size <= native->padded_size;
}

bool rk_map(const rk_attributes *logical, const rk_attributes *native, size_t element_size,
            rk_mapping *self) {
  const bool is_nhwc = logical->rank == 4 && logical->layout == RK_NHWC;
  self->element_size = element_size;
  if (native->layout == RK_NCHW || native->layout == RK_NO_LAYOUT)
    return !is_nhwc && map_flat(logical, native, self);
  if (logical->rank != 4) return false;

  const uint32_t *dims = logical->dims;
  const uint32_t n = dims[0], c = dims[is_nhwc ? 3 : 1], h = dims[is_nhwc ? 1 : 2], w = dims[is_nhwc ? 2 : 3];
  const bool is_grouped = native->layout == RK_NC1HWC2 && native->rank == 5;
  const uint32_t group_size = is_grouped ? native->dims[4] : c, groups = is_grouped ? native->dims[1] : 1;
  const size_t pixels = (size_t)h * w, row_pixels = native->row_pixels > w ? native->row_pixels : w;
  /* The library may give more groups than the channels fill, and each group's rows as one padded row. */
  const bool is_one_row = is_grouped && native->dims[2] == 1 && native->dims[3] >= pixels && row_pixels == w;
  const size_t group = (is_one_row ? native->dims[3] : row_pixels * h) * group_size;
  *self = (rk_mapping){n,
                       c,
                       h,
                       w,
                       group_size,
                       element_size,
                       .dense = is_nhwc ? (rk_steps){pixels * c, group_size, 1, (size_t)w * c, c}
                                        : (rk_steps){pixels * c, pixels * group_size, pixels, w, 1},
                       .native = {group * groups, group, 1, row_pixels * group_size, group_size}};

  /* Bytes that the dimensions do not account for could be between images or groups, unless there is only one.
   */
  const size_t size = n * self->native.image * element_size;
  if (n * groups > 1 ? size != native->padded_size : size > native->padded_size) return false;
  if (!is_grouped) return native->layout == RK_NHWC && has_dims(native, (uint32_t[]){n, h, w, c}, 4);
  /* With spare groups, the library's own conversion does not find a second image where the dimensions put it.
   */
  if (n > 1 && (size_t)(groups - 1) * group_size >= c) return false;
  return native->dims[0] == n && (size_t)groups * group_size >= c &&
         (is_one_row || (native->dims[2] == h && native->dims[3] == w));
}

/* This moves one row of one group. It is inlined for each size, so that an element is one load and one store.
 */
static inline __attribute__((always_inline)) void move_elements(char *to, rk_steps out, const char *from,
                                                                rk_steps in, size_t channels, size_t width,
                                                                size_t size) {
  for (size_t c = 0; c < channels; c++)
    for (size_t x = 0; x < width; x++)
      memcpy(to + (c * out.channel + x * out.pixel) * size, from + (c * in.channel + x * in.pixel) * size,
             size);
}

static void move_row(char *to, rk_steps out, const char *from, rk_steps in, size_t channels, size_t width,
                     size_t size) {
  if (out.channel == 1 && in.channel == 1 && out.pixel == channels && in.pixel == channels)
    memcpy(to, from, width * channels * size);
  else if (size == 1)
    move_elements(to, out, from, in, channels, width, 1);
  else if (size == 2)
    move_elements(to, out, from, in, channels, width, 2);
  else
    move_elements(to, out, from, in, channels, width, size);
}

static void move(const rk_mapping *self, char *to, rk_steps out, const char *from, rk_steps in) {
  const size_t size = self->element_size, group_size = self->group_size;
  for (size_t n = 0; n < self->images; n++) {
    for (size_t group = 0; group * group_size < self->channels; group++) {
      const size_t left = self->channels - group * group_size;
      for (size_t y = 0; y < self->height; y++)
        move_row(to + (n * out.image + group * out.group + y * out.row) * size, out,
                 from + (n * in.image + group * in.group + y * in.row) * size, in,
                 left < group_size ? left : group_size, self->width, size);
    }
  }
}

void rk_pack(const rk_mapping *self, void *native, const void *dense) {
  move(self, native, self->native, dense, self->dense);
}

void rk_unpack(const rk_mapping *self, void *dense, const void *native) {
  move(self, dense, self->dense, native, self->native);
}
