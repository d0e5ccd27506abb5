/* A filter that widens as the image shrinks. Rows are resized and rounded to levels first, then columns. */
#include <string.h>

#include "image.h"

/* Pillow's, which decides how ties round. */
#define WEIGHT_BITS 22

static double filter_at(tenon_filter filter, double distance) {
  const double x = distance < 0 ? -distance : distance;
  if (filter == TENON_ANTIALIAS) return x < 1 ? 1 - x : 0;
  /* Keys' cubic, with a = -0.5. */
  return x < 1 ? (1.5 * x - 2.5) * x * x + 1 : x < 2 ? ((-0.5 * x + 2.5) * x - 4) * x + 2 : 0;
}

static bool weigh(filter_taps *taps, image_axis axis, tenon_filter filter, scratch *memory) {
  const double scale = (double)axis.length / (double)axis.resized, stretch = scale > 1 ? scale : 1;
  const double reach = filter == TENON_ANTIALIAS ? stretch : 2 * stretch;
  taps->most = padded(2 * reach + 2 < (double)axis.length ? (size_t)(2 * reach + 2) : axis.length);
  taps->starts = scratch_take(memory, axis.resized, sizeof(int32_t));
  taps->counts = scratch_take(memory, axis.resized, sizeof(int32_t));
  taps->weights = scratch_take(memory, axis.resized * taps->most, sizeof(int32_t));
  for (size_t i = 0; i < axis.resized && !memory->failed; i++) {
    const double centre = ((double)i + 0.5) * scale;
    const int32_t start = taps->starts[i] = clamp((int32_t)(centre - reach + 0.5), 0, (int32_t)axis.length);
    const int32_t end = clamp((int32_t)(centre + reach + 0.5), 0, (int32_t)axis.length);
    double total = 0;
    taps->counts[i] = end - start;
    for (int32_t at = start; at < end; at++) total += filter_at(filter, (at - centre + 0.5) / stretch);
    for (int32_t at = start; at < end; at++) {
      double weight = filter_at(filter, (at - centre + 0.5) / stretch) / total * (1 << WEIGHT_BITS);
      taps->weights[i * taps->most + (size_t)(at - start)] =
          (int32_t)(weight < 0 ? weight - 0.5 : weight + 0.5);
    }
  }
  return !memory->failed;
}

bool antialias_init(antialias *self, const image_program *program, const image_item *item,
                    const uint8_t *frame, scratch *memory) {
  const image_axis whole_row = {item->x.start, item->x.length, item->x.length, 0};
  *self = (antialias){.program = program, .item = item, .frame = frame};
  if (!weigh(&self->x, item->x, item->filter, memory) || !weigh(&self->y, item->y, item->filter, memory))
    return false;
  for (int c = 0; c < 3; c++)
    self->samples[c] = scratch_take(memory, padded(item->x.length) + self->x.most, sizeof(int32_t));
  self->ring =
      scratch_take(memory, self->y.most * program->channels * padded(item->x.resized), sizeof(int32_t));
  return !memory->failed && sampler_init(&self->source, program, whole_row, memory);
}

static void round_to_samples(int32_t *sums, size_t count) {
  for (size_t i = 0; i < count; i++)
    sums[i] = clamp((sums[i] + (1 << (WEIGHT_BITS - 1))) >> WEIGHT_BITS, 0, 255) << SAMPLE_SHIFT;
}

static int32_t *ring_row(const antialias *self, size_t row, size_t channel) {
  return self->ring +
         (row % self->y.most * self->program->channels + channel) * padded(self->item->x.resized);
}

void antialias_read(antialias *self, size_t y, int32_t *const samples[3]) {
  const kernels *use = self->program->use;
  const size_t width = self->item->x.resized, start = (size_t)self->y.starts[y],
               count = (size_t)self->y.counts[y];
  for (; self->rows_read < start + count; self->rows_read++) {
    sampler_read(&self->source, use, self->frame, self->item->y.start + self->rows_read, self->samples);
    for (size_t c = 0; c < self->program->channels; c++) {
      int32_t *resized = ring_row(self, self->rows_read, c);
      use->convolve(self->samples[c], self->x.starts, self->x.weights, self->x.most, resized, width);
      round_to_samples(resized, width);
    }
  }
  for (size_t c = 0; c < self->program->channels; c++) {
    memset(samples[c], 0, padded(width) * sizeof(int32_t));
    for (size_t tap = 0; tap < count; tap++)
      use->accumulate(ring_row(self, start + tap, c), self->y.weights[y * self->y.most + tap], samples[c],
                      width);
    round_to_samples(samples[c], width);
  }
}
