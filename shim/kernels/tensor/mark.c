/* Finds the few rows of a detector's table that have a high score. */
#include <string.h>

#include "../../core/block.h"
#include "../../core/realm.h"
#include "../../tenon.h"

/* Every processor that we support has vectors of this size, and the scan waits on memory. */
typedef float four_floats __attribute__((vector_size(16)));
typedef int32_t four_flags __attribute__((vector_size(16)));
enum { BLOCK = 16 };

static bool block_reaches(const float *values, float bar) {
  four_flags flags = {0};
  for (size_t at = 0; at < BLOCK; at += 4) {
    four_floats some;
    memcpy(&some, values + at, sizeof some);
    flags |= some >= (four_floats){bar, bar, bar, bar};
  }
  uint64_t halves[2];
  memcpy(halves, &flags, sizeof halves);
  return halves[0] | halves[1];
}

/* Returns the first place from `at` on whose value is at least `bar`, or else `end`. */
static size_t next_reaching(const float *values, size_t at, size_t end, float bar) {
  while (at + BLOCK <= end && !block_reaches(values + at, bar)) at += BLOCK;
  while (at < end && !(values[at] >= bar)) at++;
  return at;
}

int32_t tenon_mark_rows(double table, double length, int32_t is_turned, double first_field, double end_field,
                        double bar, uint8_t *marks, double row_count) {
  uint8_t *bytes;
  size_t count, first, end, rows;
  if (!to_pointer(table, &bytes) || !to_size(length, &count) || !to_size(first_field, &first) ||
      !to_size(end_field, &end) || !to_size(row_count, &rows) || !rows || end > count / rows)
    return realm_fail(TENON_INVALID_ARGUMENT, "A table must have its rows and fields");
  const float *values = (const float *)(const void *)bytes;
  const size_t fields = count / rows;
  for (size_t field = first; is_turned && field < end; field++)
    for (size_t row = 0; (row = next_reaching(values + field * rows, row, rows, (float)bar)) < rows; row++)
      marks[row] = 1;
  for (size_t row = 0; !is_turned && row < rows; row++)
    marks[row] = next_reaching(values + row * fields, first, end, (float)bar) < end;
  return TENON_OK;
}
