/* A filter that widens as the image shrinks. Rows are resized and rounded to levels first, then columns. */
#include <string.h>

#include "image.h"

static double filter_at(tenon_filter filter, double distance) {
  const double x = distance < 0 ? -distance : distance;
  if (filter == TENON_ANTIALIAS) return x < 1 ? 1 - x : 0;
  /* Keys' cubic, with a = -0.5. */
  return x < 1 ? (1.5 * x - 2.5) * x * x + 1 : x < 2 ? ((-0.5 * x + 2.5) * x - 4) * x + 2 : 0;
}

/* The starts are from the axis's first pixel. */
static bool weigh(filter_taps *taps, image_axis axis, tenon_filter filter, scratch *memory) {
  const double scale = axis.length / (double)axis.resized, stretch = scale > 1 ? scale : 1;
  const double reach = filter == TENON_ANTIALIAS ? stretch : 2 * stretch, end = (double)axis.count;
  const size_t length = padded(axis.resized);
  taps->most = padded(2 * reach + 2 < end ? (size_t)(2 * reach + 2) : axis.count);
  taps->starts = scratch_take(memory, length, sizeof(int32_t));
  taps->counts = scratch_take(memory, length, sizeof(int32_t));
  taps->weights = scratch_take(memory, length * taps->most, sizeof(int32_t));
  double *raw = scratch_take(memory, taps->most, sizeof *raw);
  for (size_t i = 0; i < axis.resized && !memory->failed; i++) {
    const double wanted = axis.start - (double)axis.first + ((double)i + 0.5) * scale;
    const double centre = wanted < 0 ? 0 : wanted > end ? end : wanted;
    const int32_t start = taps->starts[i] = clamp((int32_t)(centre - reach + 0.5), 0, (int32_t)axis.count);
    const int32_t count = clamp((int32_t)(centre + reach + 0.5), 0, (int32_t)axis.count) - start;
    double total = 0;
    for (int32_t tap = 0; tap < count; tap++)
      total += raw[tap] = filter_at(filter, (start + tap - centre + 0.5) / stretch);
    for (int32_t tap = 0; tap < count; tap++) {
      const double weight = raw[tap] / total * (1 << FILTER_BITS);
      taps->weights[i * taps->most + (size_t)tap] = (int32_t)(weight < 0 ? weight - 0.5 : weight + 0.5);
    }
    taps->counts[i] = count;
    if ((size_t)count > taps->longest) taps->longest = (size_t)count;
  }
  return !memory->failed;
}

/* A turned crop is first made upright, with no fewer pixels than it has or than are wanted. */
static image_axis upright(image_axis axis) {
  const size_t own = (size_t)(axis.length + 0.5), count = own > axis.resized ? own : axis.resized;
  return (image_axis){.length = (double)count, .count = count, .resized = axis.resized};
}

/* Leaves the starts counting from the first pixel that any tap reads, and returns those pixels. */
static image_axis pixels_read(filter_taps *taps, image_axis axis) {
  const int32_t first = taps->starts[0];
  const size_t last = axis.resized - 1, count = (size_t)(taps->starts[last] + taps->counts[last] - first);
  for (size_t i = 0; i < axis.resized; i++) taps->starts[i] -= first;
  const size_t start = axis.first + (size_t)first;
  return (image_axis){(double)start, (double)count, start, count, count, 0};
}

static packing packing_of(const component parts[3]) {
  packing pixel = {parts[0].step, {0}};
  for (int c = 0; c < 3; c++) pixel.offsets[c] = (uint32_t)(parts[c].offset - plane_base(parts, 0, 2));
  return pixel;
}

bool antialias_init(antialias *self, const image_program *program, const image_item *item,
                    const uint8_t *frame, scratch *memory) {
  const bool turns = is_turned(item);
  const image_axis x = turns ? upright(item->x) : item->x, y = turns ? upright(item->y) : item->y;
  *self = (antialias){.program = program, .item = item, .frame = frame, .pixel = {4, {0, 1, 2}}};
  if (!weigh(&self->x, x, item->filter, memory) || !weigh(&self->y, y, item->filter, memory)) return false;
  self->columns = pixels_read(&self->x, x);
  self->rows = pixels_read(&self->y, y);
  self->is_packed = !turns && !program->colours.is_used && has_whole_pixels(program->components);
  if (self->is_packed) self->pixel = packing_of(program->components);

  const size_t width = padded(self->columns.count);
  self->pair_step = 4 * (width + self->x.most);
  self->pair = scratch_take(memory, 2, self->pair_step);
  self->ring_rows = self->y.most + 2;
  self->ring = scratch_take(memory, self->ring_rows, 4 * padded(x.resized));
  self->window = scratch_take(memory, self->y.most, sizeof *self->window);
  if (turns) return turned_crop_init(&self->turned, program, item, x.count, y.count, memory);
  if (self->is_packed) return !memory->failed;
  for (int c = 0; c < 3; c++) self->samples[c] = scratch_take(memory, width, sizeof(int32_t));
  return !memory->failed && sampler_init(&self->straight, program, self->columns, memory);
}

static const uint8_t *packed_row(const antialias *self, size_t y) {
  const component *parts = self->program->components;
  return self->frame + plane_base(parts, 0, 2) + y * parts->stride + self->columns.first * parts->step;
}

static void read_row(antialias *self, size_t y, uint8_t *to) {
  const kernels *use = self->program->use;
  if (self->is_packed) {
    uint32_t last = 0;
    for (int c = 0; c < 3; c++) last = self->pixel.offsets[c] > last ? self->pixel.offsets[c] : last;
    memcpy(to, packed_row(self, y), (self->columns.count - 1) * self->pixel.step + last + 1);
    return;
  }
  if (is_turned(self->item))
    turned_crop_read(&self->turned, use, self->frame, y, self->samples);
  else
    sampler_read(&self->straight, use, self->frame, y, self->samples);
  use->pack(self->samples, to, self->columns.count);
}

static uint8_t *ring_row(const antialias *self, size_t row) {
  return self->ring + row % self->ring_rows * 4 * padded(self->item->x.resized);
}

/* The filter reads past a row's end, so it uses a packed frame where it is only while enough rows follow. */
static void resize_next_pair(antialias *self) {
  const image_program *program = self->program;
  const size_t y = self->rows.first + self->rows_read, stride = program->components->stride;
  const bool is_in_place =
      self->is_packed && (y + 2) * stride + 4 * self->x.most <= program->frame_height * stride;
  for (size_t at = 0; !is_in_place && at < 2 && self->rows_read + at < self->rows.count; at++)
    read_row(self, y + at, self->pair + at * self->pair_step);
  program->use->filter_rows(is_in_place ? packed_row(self, y) : self->pair,
                            is_in_place ? stride : self->pair_step, self->pixel, &self->x,
                            ring_row(self, self->rows_read), self->item->x.resized);
  self->rows_read += 2;
}

void antialias_read(antialias *self, size_t y, int32_t *const samples[3]) {
  const size_t start = (size_t)self->y.starts[y], count = (size_t)self->y.counts[y];
  while (self->rows_read < start + count) resize_next_pair(self);
  for (size_t tap = 0; tap < count; tap++) self->window[tap] = ring_row(self, start + tap);
  self->program->use->filter_columns(self->window, self->y.weights + y * self->y.most, count, samples,
                                     self->item->x.resized);
}
