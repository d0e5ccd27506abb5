/* This converts each item in turn. Only the pixels that the output needs are read or converted. */
#include <stdlib.h>

#include "../../core/block.h"
#include "../../core/realm.h"
#include "image.h"

void *scratch_take(scratch *self, size_t count, size_t size) {
  void *part = self->count < sizeof self->parts / sizeof *self->parts ? calloc(count, size) : NULL;
  self->failed |= !part;
  return part ? self->parts[self->count++] = part : NULL;
}

/* A source row, sampled. */
typedef struct sampled_row {
  int32_t y;
  int32_t *channels[3];
} sampled_row;

static bool take_row(sampled_row *row, size_t width, scratch *memory) {
  int32_t *samples = scratch_take(memory, 3 * padded(width), sizeof *samples);
  if (samples) *row = (sampled_row){-1, {samples, samples + padded(width), samples + 2 * padded(width)}};
  return samples;
}

static bool resize_bilinear(const writer *to, const uint8_t *frame, scratch *memory) {
  const image_item *item = to->item;
  sampler source;
  sampled_row rows[2];
  if (!sampler_init(&source, to->program, item->x, memory) || !take_row(&rows[0], item->x.resized, memory) ||
      !take_row(&rows[1], item->x.resized, memory))
    return false;
  for (size_t y = 0; y < item->y.resized; y++) {
    const bilinear_tap tap = bilinear_tap_at(item->y, y);
    /* Neighbours never share a place, and an enlargement finds its rows still there. */
    for (int32_t wanted = tap.first; wanted <= tap.second; wanted++) {
      sampled_row *row = &rows[wanted % 2];
      if (row->y != wanted)
        sampler_read(&source, to->program->use, frame, (size_t)(row->y = wanted), row->channels);
    }
    writer_write(to, item->y.margin + y, rows[tap.first % 2].channels, rows[tap.second % 2].channels,
                 tap.weight);
  }
  return true;
}

static bool resize_turned(const writer *to, const uint8_t *frame, scratch *memory) {
  const image_item *item = to->item;
  turned_crop source;
  int32_t *row[3];
  if (!turned_crop_init(&source, to->program, item, item->x.resized, item->y.resized, memory)) return false;
  for (size_t y = 0; y < item->y.resized; y++) {
    turned_crop_read(&source, to->program->use, frame, y, row);
    writer_write(to, item->y.margin + y, row, row, 0);
  }
  return true;
}

static bool resize_antialiased(const writer *to, const uint8_t *frame, scratch *memory) {
  antialias source;
  sampled_row row;
  if (!antialias_init(&source, to->program, to->item, frame, memory) ||
      !take_row(&row, to->item->x.resized, memory))
    return false;
  for (size_t y = 0; y < to->item->y.resized; y++) {
    antialias_read(&source, y, row.channels);
    writer_write(to, to->item->y.margin + y, row.channels, row.channels, 0);
  }
  return true;
}

static bool convert_item(const image_program *program, const image_item *item, const uint8_t *frame,
                         uint8_t *output, scratch *memory) {
  writer to;
  if (!writer_init(&to, program, item, output, memory)) return false;
  for (size_t y = 0; y < item->y.margin; y++) writer_pad(&to, y);
  const bool is_done = item->filter != TENON_BILINEAR ? resize_antialiased(&to, frame, memory)
                       : is_turned(item)              ? resize_turned(&to, frame, memory)
                                                      : resize_bilinear(&to, frame, memory);
  if (!is_done) return false;
  for (size_t y = item->y.margin + item->y.resized; y < program->height; y++) writer_pad(&to, y);
  return true;
}

bool image_convert(const image_program *program, const uint8_t *frames, uint8_t *output) {
  bool is_done = true;
  for (size_t i = 0; i < program->item_count && is_done; i++) {
    const image_item *item = &program->items[i];
    scratch memory = {0};
    is_done = convert_item(program, item, frames + item->frame_offset,
                           output + i * image_output_bytes(program), &memory);
    while (memory.count) free(memory.parts[--memory.count]);
  }
  return is_done;
}

int32_t tenon_convert_image(const double *numbers, int32_t count, double frames_address, double frames_size,
                            double output_address, double output_size) {
  uint8_t *frames, *output;
  size_t frame_bytes, output_bytes;
  image_program *program = NULL;
  const char *problem = "has no valid address or size";
  if (count > 0 && to_pointer(frames_address, &frames) && to_pointer(output_address, &output) &&
      to_size(frames_size, &frame_bytes) && to_size(output_size, &output_bytes))
    problem = image_program_read(numbers, (size_t)count, frame_bytes, output_bytes, &program);
  if (problem)
    return realm_fail(problem == image_no_memory ? TENON_OUT_OF_MEMORY : TENON_INVALID_ARGUMENT,
                      "The conversion %s", problem);
  bool is_done = image_convert(program, frames, output);
  free(program);
  return is_done ? TENON_OK : realm_fail(TENON_OUT_OF_MEMORY, "Out of memory for converting a frame");
}

int32_t tenon_has_simd(void) { return vector_kernels() != &scalar_kernels; }
