/* Works out, once for an item, which bytes of a row each output pixel needs. */
#include "image.h"

bilinear_tap bilinear_tap_at(image_axis axis, size_t index) {
  const double resized = (double)axis.resized, last = (double)(axis.count - 1) * WHOLE_WEIGHT;
  /* In units of the weights. With one division of whole numbers, a tie is exactly that. */
  const double position = ((2 * (double)index + 1) * axis.length - resized) * (WHOLE_WEIGHT / 2) / resized +
                          (axis.start - (double)axis.first) * WHOLE_WEIGHT;
  const int32_t fixed = (int32_t)((position < 0 ? 0 : position > last ? last : position) + 0.5);
  const int32_t first = (int32_t)axis.first + fixed / WHOLE_WEIGHT, weight = fixed % WHOLE_WEIGHT;
  return (bilinear_tap){first, first + (weight != 0), weight};
}

static bool share_rows(const component *a, const component *b) {
  return a->stride == b->stride && a->y_shift == b->y_shift && a->offset - b->offset + 3 <= 6;
}

static int32_t byte_of(const component *part, size_t base, int32_t x) {
  return (int32_t)(part->offset - base + (size_t)(x >> part->x_shift) * part->step);
}

int count_planes(const component parts[3]) {
  return !share_rows(&parts[1], &parts[2]) ? 3 : !share_rows(&parts[0], &parts[1]) ? 2 : 1;
}

size_t plane_base(const component parts[3], int first, int last) {
  size_t base = SIZE_MAX;
  for (int c = first; c <= last; c++)
    if (parts[c].offset < base) base = parts[c].offset;
  return base;
}

bool has_whole_pixels(const component parts[3]) {
  const size_t base = plane_base(parts, 0, 2);
  for (const component *part = parts; part < parts + 3; part++)
    if (part->x_shift || part->y_shift || part->step != parts->step || part->offset - base >= part->step)
      return false;
  return count_planes(parts) == 1;
}

int32_t last_window_start(const component parts[3], int first, int last, size_t frame_width,
                          int32_t window_bytes) {
  int32_t last_start = -1;
  for (int c = first; c <= last; c++) {
    int32_t start =
        byte_of(&parts[c], plane_base(parts, first, last), (int32_t)frame_width - 1) + 1 - window_bytes;
    if (start > last_start) last_start = start;
  }
  return last_start;
}

/* For the plane that has components `first` to `last`. False if a window cannot hold its taps within a row.
 */
static bool place_windows(sampler *self, int first, int last, size_t frame_width, int32_t window_bytes) {
  const component *parts = self->components;
  const size_t pixels = window_bytes == 16 ? 4 : 1;
  const size_t base = plane_base(parts, first, last);
  const int32_t last_start = last_window_start(parts, first, last, frame_width, window_bytes);
  if (last_start < 0) return false;

  for (size_t i = 0; i < padded(self->count); i += pixels) {
    int32_t start = last_start;
    for (int c = first; c <= last; c++)
      if (byte_of(&parts[c], base, self->left[i]) < start) start = byte_of(&parts[c], base, self->left[i]);
    self->windows.starts[first][i] = start;
    const uint32_t place = (uint32_t)(i / pixels * (size_t)window_bytes % 16);
    for (int c = first; c <= last; c++) {
      for (size_t at = i; at < i + pixels; at++) {
        int32_t left = byte_of(&parts[c], base, self->left[at]) - start;
        int32_t right = byte_of(&parts[c], base, self->right[at]) - start;
        if (right >= window_bytes) return false;
        self->windows.picks[c][at] = (place + (uint32_t)left) | (place + (uint32_t)right) << 16 | ZERO_PICKS;
      }
    }
  }
  return true;
}

static bool place_all_windows(sampler *self, int planes, size_t frame_width, bool is_wide) {
  for (int plane = 0; plane < planes; plane++)
    if (!place_windows(self, plane, plane == planes - 1 ? 2 : plane, frame_width,
                       is_wide       ? 16
                       : planes == 1 ? 8
                                     : 4))
      return false;
  self->windows.plane_count = (uint32_t)planes;
  self->windows.is_wide = is_wide;
  return true;
}

bool sampler_init(sampler *self, const image_program *program, image_axis x, scratch *memory) {
  const component *parts = program->components;
  const size_t length = padded(x.resized);
  int32_t *tables = scratch_take(memory, 9 * length, sizeof *tables);
  if (!tables) return false;
  *self = (sampler){.components = parts,
                    .colours = &program->colours,
                    .count = x.resized,
                    .left = tables,
                    .right = tables + length,
                    .weights = (uint32_t *)tables + 2 * length};
  for (size_t c = 0; c < 3; c++) {
    self->windows.starts[c] = tables + (3 + c) * length;
    self->windows.picks[c] = (uint32_t *)tables + (6 + c) * length;
  }
  for (size_t i = 0; i < length; i++) {
    bilinear_tap tap = bilinear_tap_at(x, i < x.resized ? i : x.resized - 1);
    self->left[i] = tap.first;
    self->right[i] = tap.second;
    self->weights[i] = (uint32_t)tap.weight << 16 | (uint32_t)(WHOLE_WEIGHT - tap.weight);
  }
  const int planes = count_planes(parts);
  if (!place_all_windows(self, planes, program->frame_width, true))
    place_all_windows(self, planes, program->frame_width, false);
  return true;
}

void sampler_read(const sampler *self, const kernels *use, const uint8_t *frame, size_t y,
                  int32_t *const samples[3]) {
  const uint8_t *rows[3];
  for (int c = 0; c < 3; c++)
    rows[c] =
        frame + self->components[c].offset + (y >> self->components[c].y_shift) * self->components[c].stride;
  use->sample(self, rows, samples);
}
