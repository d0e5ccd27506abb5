/* Levels to the output's type and layout, with the padding around them. */
#include "../numbers.h"
#include "image.h"

static double to_float16(double value) {
  return float_from_half(half_from_double(value, TENON_FLOAT16), TENON_FLOAT16);
}

/* A parameter that is too large for a float16 saturates, and does not become infinite. */
static double to_finite_float16(double value) {
  return to_float16(value > 65504 ? 65504 : value < -65504 ? -65504 : value);
}

static normaliser normaliser_of(const image_item *item, size_t c) {
  return (normaliser){(float)item->mean[c], (float)item->min[c], (float)item->factor[c]};
}

static float float_of(const image_item *item, size_t c, double level) {
  const normaliser how = normaliser_of(item, c);
  return ((float)level - how.mean - how.min) * how.factor;
}

/* A number in the output's units, as any type but float32 stores it. */
static uint16_t stored(const image_program *program, double value) {
  if (program->dtype == TENON_FLOAT16) return half_from_double(value, TENON_FLOAT16);
  const int64_t size = 1 << 8 * program->element_size;
  const int64_t least = program->dtype == TENON_INT8 || program->dtype == TENON_INT16 ? -size / 2 : 0;
  return (uint16_t)quantised((float)value, program->scale ? program->scale : 1, program->zero_point, least,
                             least + size - 1);
}

static void tabulate(const image_program *program, const image_item *item, size_t c, uint16_t values[256]) {
  if (program->element_size == 1 && !item->is_normalised) {
    const int least = program->dtype == TENON_INT8 ? INT8_MIN : 0;
    for (int level = 0; level < 256; level++) values[level] = (uint16_t)(least + level);
    return;
  }
  const double min = to_finite_float16(item->min[c]), factor = to_finite_float16(item->factor[c]);
  for (int level = 0; level < 256; level++) {
    double value = level;
    if (program->dtype == TENON_FLOAT16)
      value = to_float16(to_float16(level - item->mean[c]) - min) * factor;
    else if (program->scale)
      value = float_of(item, c, level);
    else if (program->dtype == TENON_INT8)
      value = level - item->mean[c];
    values[level] = stored(program, value);
  }
}

static uint8_t *channel_in(const writer *self, uint8_t *rows, size_t c) {
  return rows + c * self->program->width * self->program->element_size;
}

static void fill_padding(const writer *self, size_t c) {
  const image_program *program = self->program;
  const double given = self->item->padding[c];
  const bool is_level = self->item->pads_with_levels;
  uint8_t *row = channel_in(self, self->padding, c);
  if (program->dtype == TENON_FLOAT32) {
    const float value = is_level ? float_of(self->item, c, given) : (float)given;
    for (size_t x = 0; x < program->width; x++) ((float *)row)[x] = value;
    return;
  }
  const uint16_t value =
      is_level ? self->values[c][(int)given]
               : stored(program, program->dtype == TENON_FLOAT16 ? to_finite_float16(given) : given);
  if (program->element_size == 1) memset(row, (uint8_t)value, program->width);
  for (size_t x = 0; x < program->width && program->element_size == 2; x++) ((uint16_t *)row)[x] = value;
}

bool writer_init(writer *self, const image_program *program, const image_item *item, uint8_t *output,
                 scratch *memory) {
  self->program = program;
  self->item = item;
  self->place = placement_of(item, item->x.resized, item->y.resized);
  self->output = output;
  self->padding = scratch_take(memory, program->channels * program->width, program->element_size);
  self->planes = scratch_take(memory, program->channels * program->width, program->element_size);
  self->levels = scratch_take(memory, padded(item->x.resized), sizeof *self->levels);
  if (program->layout == TENON_SEMI_PLANAR) self->upper_chroma = scratch_take(memory, 2, program->width);
  if (memory->failed) return false;
  for (size_t c = 0; c < program->channels; c++) {
    if (program->dtype != TENON_FLOAT32) tabulate(program, item, c, self->values[c]);
    fill_padding(self, c);
  }
  return true;
}

static bool is_planar(const image_program *program) {
  return program->layout == TENON_NCHW || (program->layout == TENON_NHWC && program->channels == 1);
}

static uint8_t *planar_row(const writer *self, size_t c, size_t y) {
  return channel_in(self, self->output, c * self->program->height + y);
}

static void subsample(const writer *self, size_t y, const uint8_t *planes) {
  const size_t width = self->program->width;
  const uint8_t *upper = self->upper_chroma, *lower = planes + width;
  uint8_t *pairs = self->output + (self->program->height + y / 2) * width;
  memcpy(self->output + y * width, planes, width);
  if (y % 2 == 0) memcpy(self->upper_chroma, lower, 2 * width);
  for (size_t c = 0; c < 2 && y % 2; c++, upper += width, lower += width)
    for (size_t x = 0; x < width; x += 2)
      pairs[x + c] = (uint8_t)((upper[x] + upper[x + 1] + lower[x] + lower[x + 1] + 2) >> 2);
}

static void interleave(const writer *self, size_t y, uint8_t *planes) {
  const image_program *program = self->program;
  if (program->layout == TENON_SEMI_PLANAR) {
    subsample(self, y, planes);
    return;
  }
  const size_t lanes = program->layout == TENON_NC4HW4 ? 4 : program->channels;
  const size_t size = program->element_size;
  program->use->move((grid){channel_in(self, self->output, y * lanes), size, lanes * size},
                     (grid){planes, program->width * size, size}, program->channels,
                     lanes - program->channels, program->width, size);
}

void writer_pad(const writer *self, size_t y) {
  const image_program *program = self->program;
  if (!is_planar(program)) interleave(self, y, self->padding);
  for (size_t c = 0; c < program->channels && is_planar(program); c++)
    memcpy(planar_row(self, c, y), channel_in(self, self->padding, c),
           program->width * program->element_size);
}

static void look_up(const uint16_t *values, const int32_t *levels, void *to, size_t count, size_t size) {
  if (size == 1)
    for (size_t x = 0; x < count; x++) ((uint8_t *)to)[x] = (uint8_t)values[levels[x]];
  else
    for (size_t x = 0; x < count; x++) ((uint16_t *)to)[x] = values[levels[x]];
}

void writer_write(const writer *self, size_t y, int32_t *const top[3], int32_t *const bottom[3],
                  int32_t weight) {
  const image_program *program = self->program;
  const image_item *item = self->item;
  const size_t size = program->element_size, count = item->x.resized, margin = item->x.margin;
  const span shown =
      item->is_whole ? (span){0, count} : span_in_frame(program, &self->place, y - item->y.margin, count);
  const size_t before = (margin + shown.start) * size, after = (program->width - margin - shown.end) * size;
  for (size_t c = 0; c < program->channels; c++) {
    uint8_t *row = is_planar(program) ? planar_row(self, c, y) : channel_in(self, self->planes, c);
    if (program->dtype == TENON_FLOAT32) {
      program->use->blend_to_float(top[c], bottom[c], weight, normaliser_of(item, c), (float *)row + margin,
                                   count);
    } else {
      program->use->blend(top[c], bottom[c], weight, self->levels, count);
      look_up(self->values[c], self->levels, row + margin * size, count, size);
    }
    if (before) memcpy(row, channel_in(self, self->padding, c), before);
    if (after) memcpy(row + (margin + shown.end) * size, channel_in(self, self->padding, c), after);
  }
  if (!is_planar(program)) interleave(self, y, self->planes);
}
