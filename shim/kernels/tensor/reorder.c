/* Conversion among the layouts. */
#include <string.h>

#include "../../core/block.h"
#include "../../core/realm.h"
#include "../../tenon.h"
#include "../kernels.h"

/* Pixels of many channels are done a few at a time, so that their lines stay in the cache. */
#define TILE_BYTES 16384
#define SMALLEST_TILE 64

typedef struct image_shape {
  size_t channels, pixels, size;
} image_shape;

static size_t image_bytes(image_shape shape, int32_t layout) {
  return (layout == TENON_NC4HW4 ? (shape.channels + 3) / 4 * 4 : shape.channels) * shape.pixels * shape.size;
}

/* In NC4HW4 the channel is a multiple of 4. */
static grid grid_at(uint8_t *image, image_shape shape, int32_t layout, size_t channel, size_t pixel) {
  const size_t size = shape.size, plane = shape.pixels * size, row = shape.channels * size;
  if (layout == TENON_NCHW) return (grid){image + channel * plane + pixel * size, plane, size};
  if (layout == TENON_NHWC) return (grid){image + pixel * row + channel * size, size, row};
  return (grid){image + channel * plane + pixel * 4 * size, size, 4 * size};
}

/* NHWC or NC4HW4, with each four channels taken as one element. */
static grid quads_at(uint8_t *image, image_shape shape, int32_t layout, size_t pixel) {
  grid side = grid_at(image, shape, layout, 0, pixel);
  side.channel_step = 4 * shape.size * (layout == TENON_NHWC ? 1 : shape.pixels);
  return side;
}

static void reorder_image(const kernels *use, image_shape shape, uint8_t *to, int32_t to_layout,
                          uint8_t *from, int32_t from_layout) {
  const bool has_quads = to_layout == TENON_NC4HW4 || from_layout == TENON_NC4HW4;
  const bool has_long_pixels = shape.channels > 4 && (to_layout == TENON_NHWC || from_layout == TENON_NHWC);
  const size_t group = has_quads ? 4 : shape.channels,
               quads = has_quads && has_long_pixels ? shape.channels / 4 : 0;
  const size_t tile = has_long_pixels
                          ? (TILE_BYTES / (shape.channels * shape.size * SMALLEST_TILE) + 1) * SMALLEST_TILE
                          : shape.pixels;
  for (size_t p = 0; p < shape.pixels; p += tile) {
    const size_t pixels = shape.pixels - p < tile ? shape.pixels - p : tile;
    if (quads)
      use->move(quads_at(to, shape, to_layout, p), quads_at(from, shape, from_layout, p), quads, 0, pixels,
                4 * shape.size);
    for (size_t c = 4 * quads; c < shape.channels; c += group) {
      size_t channels = shape.channels - c < group ? shape.channels - c : group;
      use->move(grid_at(to, shape, to_layout, c, p), grid_at(from, shape, from_layout, c, p), channels,
                to_layout == TENON_NC4HW4 ? 4 - channels : 0, pixels, shape.size);
    }
  }
}

int32_t tenon_reorder(int32_t simd, double target, int32_t to_layout, double source, int32_t from_layout,
                      double image_count, double channels, double pixels, int32_t element_size) {
  image_shape shape = {.size = (size_t)element_size};
  size_t images;
  uint8_t *to, *from;
  if (!to_pointer(target, &to) || !to_pointer(source, &from) || !to_size(image_count, &images) ||
      !to_size(channels, &shape.channels) || !to_size(pixels, &shape.pixels) || shape.size - 1 > 7 ||
      (shape.size & (shape.size - 1)) || (uint32_t)to_layout > TENON_NC4HW4 ||
      (uint32_t)from_layout > TENON_NC4HW4)
    return realm_fail(TENON_INVALID_ARGUMENT, "A reordering needs two addresses, layouts and a shape");
  const size_t to_bytes = image_bytes(shape, to_layout), from_bytes = image_bytes(shape, from_layout);
  const bool is_same_order = to_layout != TENON_NC4HW4 && from_layout != TENON_NC4HW4 &&
                             (to_layout == from_layout || shape.channels == 1 || shape.pixels == 1);
  if (is_same_order) memcpy(to, from, images * to_bytes);
  for (size_t i = 0; i < images && to_bytes && !is_same_order; i++)
    reorder_image(kernels_for(simd), shape, to + i * to_bytes, to_layout, from + i * from_bytes, from_layout);
  return TENON_OK;
}
