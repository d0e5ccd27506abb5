#include "footprint.h"

#include "system.h"

#define LARGE_BYTES (32u << 20)

bool footprint_begin_run(footprint *self, const slot_table *table) {
  if (table->is_checked && self->largest_inputs) return false;
  size_t size = 1;
  for (size_t i = 0; i < table->input_count; i++)
    if (table->values[i].used) size += table->values[i].size;
  if (size <= self->largest_inputs) return false;
  self->largest_inputs = size;
  self->resident = sys_resident_bytes();
  return true;
}

/* A fall means that another thread has freed memory, which may hide as much that the run took. */
void footprint_end_run(footprint *self) {
  size_t now = sys_resident_bytes();
  self->growth += now > self->resident ? now - self->resident : self->resident - now;
  self->resident = now;
}

/* What the process has gained since counts too, because the values of inputs can decide sizes. */
bool footprint_is_large(const footprint *self) {
  if (!self->largest_inputs) return false;
  size_t now = sys_resident_bytes();
  return !now || self->growth + (now > self->resident ? now - self->resident : 0) >= LARGE_BYTES;
}
