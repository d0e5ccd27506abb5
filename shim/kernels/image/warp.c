/* Where a crop's pixels are in the frame, and the reading of one that is turned. */
#include "image.h"

/* It keeps a centre that is on the frame's edge from falling either way by rounding. */
#define NUDGE 1e-6

placement placement_of(const image_item *item, size_t columns, size_t rows) {
  const double across = item->x.length / (double)columns, down = item->y.length / (double)rows;
  const double left = (across - item->x.length) / 2, top = (down - item->y.length) / 2;
  return (placement){.first = {item->x.start + item->x.length / 2 + item->cos * left - item->sin * top,
                               item->y.start + item->y.length / 2 + item->sin * left + item->cos * top},
                     .across = {item->cos * across, item->sin * across},
                     .down = {-item->sin * down, item->cos * down}};
}

static point moved(point from, point step, size_t count) {
  return (point){from.x + step.x * (double)count, from.y + step.y * (double)count};
}

static bool is_in_frame(const image_program *program, point at) {
  return at.x >= -NUDGE && at.x < (double)program->frame_width - NUDGE && at.y >= -NUDGE &&
         at.y < (double)program->frame_height - NUDGE;
}

span span_in_frame(const image_program *program, const placement *place, size_t y, size_t columns) {
  const point row = moved(place->first, place->down, y);
  span shown = {0, columns};
  while (shown.start < shown.end && !is_in_frame(program, moved(row, place->across, shown.start)))
    shown.start++;
  while (shown.start < shown.end && !is_in_frame(program, moved(row, place->across, shown.end - 1)))
    shown.end--;
  return shown;
}

static int32_t in_weights(double pixels) {
  return (int32_t)(pixels * WHOLE_WEIGHT + (pixels < 0 ? -0.5 : 0.5));
}

/* False if a vector's window cannot hold two neighbours, or its 32 bits a byte's place. */
static bool place_plane(warper *self, const image_program *program, int plane, int planes) {
  const component *parts = program->components;
  const int last = plane == planes - 1 ? 2 : plane;
  const int32_t window_bytes = planes == 1 ? 8 : 4;
  const size_t base = self->bases[plane] = plane_base(parts, plane, last);
  self->last_starts[plane] = last_window_start(parts, plane, last, program->frame_width, window_bytes);
  for (int c = plane; c <= last; c++)
    if (parts[c].offset - base + parts[c].step >= (size_t)window_bytes) return false;
  return self->last_starts[plane] >= 0 && parts[plane].stride * program->frame_height < INT32_MAX / 2;
}

bool turned_crop_init(turned_crop *self, const image_program *program, const image_item *item, size_t columns,
                      size_t rows, scratch *memory) {
  int32_t *steps = scratch_take(memory, 2 * padded(columns), sizeof *steps);
  self->band = scratch_take(memory, BAND_LINES * 3 * padded(columns), sizeof *self->band);
  if (memory->failed) return false;
  self->rows = rows;
  self->place = placement_of(item, columns, rows);
  self->how = (warper){.components = program->components,
                       .colours = &program->colours,
                       .is_cubic = item->filter == TENON_BICUBIC,
                       .count = columns,
                       .last_column = (int32_t)program->frame_width - 1,
                       .last_row = (int32_t)program->frame_height - 1,
                       .x_steps = steps,
                       .y_steps = steps + padded(columns)};
  for (size_t i = 0; i < padded(columns); i++) {
    const double pixel = (double)(i < columns ? i : columns - 1);
    self->how.x_steps[i] = in_weights(self->place.across.x * pixel);
    self->how.y_steps[i] = in_weights(self->place.across.y * pixel);
  }
  const int planes = count_planes(program->components);
  for (int plane = 0; plane < planes; plane++)
    if (!place_plane(&self->how, program, plane, planes)) return true;
  self->how.plane_count = (uint32_t)planes;
  self->how.is_regular = has_whole_pixels(program->components);
  return true;
}

void turned_crop_read(turned_crop *self, const kernels *use, const uint8_t *frame, size_t y,
                      int32_t *samples[3]) {
  warper *how = &self->how;
  if (y % BAND_LINES == 0) {
    how->lines = self->rows - y < BAND_LINES ? self->rows - y : BAND_LINES;
    for (size_t line = 0; line < how->lines; line++) {
      const point start = moved(self->place.first, self->place.down, y + line);
      how->x_starts[line] = in_weights(start.x - 0.5);
      how->y_starts[line] = in_weights(start.y - 0.5);
    }
    use->warp(how, frame, self->band);
  }
  for (size_t c = 0; c < 3; c++) samples[c] = self->band + (y % BAND_LINES * 3 + c) * padded(how->count);
}
