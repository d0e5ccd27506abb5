#include "kept.h"

#include <stdlib.h>
#include <string.h>

#include "../support.h"
#include "../tenon.h"
#include "buffer.h"

/* backend.h promises these of a value's data. */
#define ALIGNMENT 512
#define SPARE_BYTES 64

typedef struct kept_value {
  bool is_set;
  uint32_t rank;
  int64_t dims[TENON_MAX_RANK];
  size_t size, element_size;
  void *handed_over;   /* it is the backend's, or NULL if `memory` has the value */
  bool is_updatable;   /* `handed_over` came from make_updatable */
  const uint8_t *lent; /* this is the data of `handed_over`, if the backend said where that is */
  uint8_t *memory;
  size_t capacity;
  uint64_t read_in, written_in; /* these are the last runs that named it */
  size_t writer;                /* this output named it in `written_in` */
} kept_value;

static kept_value **entries(const kept_store *self) { return (kept_value **)self->values.data; }
static size_t entry_count(const kept_store *self) { return self->values.size / sizeof(kept_value *); }

static kept_value *find(const kept_store *self, size_t number) {
  return number < entry_count(self) ? entries(self)[number] : NULL;
}

static kept_value *find_or_add(kept_store *self, size_t number) {
  size_t count = entry_count(self);
  self->values.failed = false;
  if (number >= count && !buffer_append(&self->values, NULL, (number + 1 - count) * sizeof(kept_value *)))
    return NULL;
  if (!entries(self)[number]) entries(self)[number] = calloc(1, sizeof(kept_value));
  return entries(self)[number];
}

static void give_back(kept_store *self, kept_value *kept) {
  if (kept->handed_over) self->backend->release_kept(self->model, kept->handed_over);
  kept->handed_over = NULL;
  kept->is_updatable = false;
}

static void release(kept_store *self, size_t number) {
  kept_value *kept = find(self, number);
  if (!kept) return;
  give_back(self, kept);
  tenon_aligned_free(kept->memory);
  free(kept);
  entries(self)[number] = NULL;
}

static uint8_t *allocate(size_t size) {
  if (size > SIZE_MAX / 2) return NULL;
  uint8_t *memory = tenon_aligned_alloc(ALIGNMENT, ((size + SPARE_BYTES) / ALIGNMENT + 1) * ALIGNMENT);
  if (memory) memset(memory + size, 0, SPARE_BYTES);
  return memory;
}

static void take_memory(kept_value *kept, uint8_t *memory, size_t capacity) {
  tenon_aligned_free(kept->memory);
  kept->memory = memory;
  kept->capacity = capacity;
}

static tenon_status no_memory(tenon_report *report, size_t size) {
  return report_fail(report, TENON_OUT_OF_MEMORY, "Out of memory for keeping a value of %zu bytes", size);
}

/* With `data` NULL it only makes room. The data may lie in the value's old memory. */
static tenon_status store(kept_value *kept, const void *data, size_t size, tenon_report *report) {
  if (kept->memory && size <= kept->capacity) {
    if (data && data != kept->memory) memmove(kept->memory, data, size);
    return TENON_OK;
  }
  /* A value that has grown once will probably grow again. */
  size_t capacity = kept->memory ? size + size / 4 : size;
  uint8_t *memory = allocate(capacity);
  if (!memory) return no_memory(report, size);
  if (data) memcpy(memory, data, size);
  take_memory(kept, memory, capacity);
  return TENON_OK;
}

static tenon_status move_to_core(kept_store *self, kept_value *kept, tenon_report *report) {
  if (!kept->handed_over) return TENON_OK;
  tenon_status status = store(kept, NULL, kept->size, report);
  if (!status)
    status = self->backend->read_kept(self->model, kept->handed_over, kept->memory, kept->size, report);
  if (!status) give_back(self, kept);
  return status;
}

static bool has_shape(const kept_value *kept, const tenon_value *value) {
  return kept->rank == value->rank && memcmp(kept->dims, value->dims, kept->rank * sizeof(int64_t)) == 0;
}

static void take_shape(kept_value *kept, const tenon_value *value) {
  kept->rank = value->rank;
  memcpy(kept->dims, value->dims, value->rank * sizeof(int64_t));
  kept->size = value->size;
}

/* This copies the elements whose indices both shapes have. Neither array is empty. */
static void copy_overlap(uint8_t *to, const int64_t *to_dims, size_t to_size, const uint8_t *from,
                         const int64_t *from_dims, size_t from_size) {
  size_t to_row = to_size / (size_t)*to_dims, from_row = from_size / (size_t)*from_dims;
  size_t rows = (size_t)(*to_dims < *from_dims ? *to_dims : *from_dims);
  if (to_row == from_row) memcpy(to, from, rows * to_row);
  for (size_t row = 0; row < rows && to_row != from_row; row++)
    copy_overlap(to + row * to_row, to_dims + 1, to_row, from + row * from_row, from_dims + 1, from_row);
}

/* This cuts the value, or pads it with zeros, along the one axis where the shapes differ. */
static tenon_status resize(kept_store *self, kept_value *kept, const tenon_value *wanted,
                           tenon_report *report) {
  tenon_status status = move_to_core(self, kept, report);
  if (status) return status;
  uint8_t *memory = allocate(wanted->size);
  if (!memory) return no_memory(report, wanted->size);
  if (wanted->size > kept->size) memset(memory, 0, wanted->size);
  if (wanted->size && kept->size)
    copy_overlap(memory, wanted->dims, wanted->size, kept->memory, kept->dims, kept->size);
  take_memory(kept, memory, wanted->size);
  take_shape(kept, wanted);
  return TENON_OK;
}

static tenon_status refuse(tenon_report *report, size_t slot, const char *problem) {
  return report_fail(report, TENON_INVALID_ARGUMENT, "Slot %zu of the slot table %s", slot, problem);
}

/* This finds the value that a slot reads, and gives it the slot's shape. */
static tenon_status find_to_read(kept_store *self, const slot_table *table, size_t slot, kept_value **result,
                                 tenon_report *report) {
  const tenon_value *value = &table->values[slot];
  kept_value *kept = *result = find(self, table->ports[slot].kept);
  if (!kept || !kept->is_set) return refuse(report, slot, "names no value that is kept");
  uint32_t differences = 0;
  for (uint32_t axis = 0; axis < kept->rank; axis++) differences += kept->dims[axis] != value->dims[axis];
  /* A value that an earlier slot of this run reads must stay where it is. */
  uint32_t most = kept->read_in == self->run ? 0 : 1;
  if (kept->element_size != table->ports[slot].rule.element_size || kept->rank != value->rank ||
      differences > most)
    return refuse(report, slot, "names a kept value of another type or shape");
  kept->read_in = self->run;
  return differences ? resize(self, kept, value, report) : TENON_OK;
}

/* An object that was handed over must not change, so this puts the value where a run may write to it. */
static tenon_status make_updatable(kept_store *self, kept_value *kept, tenon_value *value,
                                   tenon_report *report) {
  if (kept->is_updatable) return TENON_OK;
  tenon_status status = move_to_core(self, kept, report);
  if (status || !self->backend->make_updatable) return status;
  value->data = kept->memory;
  status = self->backend->make_updatable(self->model, kept->writer, value, &kept->handed_over, report);
  if (!kept->handed_over) return status;
  kept->is_updatable = true;
  kept->lent = NULL;
  take_memory(kept, NULL, 0);
  return status;
}

static tenon_status bind_input(kept_store *self, slot_table *table, size_t slot, tenon_report *report) {
  kept_value *kept;
  tenon_status status = find_to_read(self, table, slot, &kept, report);
  if (!status && kept->written_in == self->run)
    status = make_updatable(self, kept, &table->values[slot], report);
  if (status) return status;
  table->values[slot].kept = kept->handed_over;
  table->values[slot].data = kept->handed_over ? NULL : kept->memory;
  return TENON_OK;
}

static tenon_status bind_output(kept_store *self, slot_table *table, size_t slot, tenon_report *report) {
  table_port *port = &table->ports[slot];
  tenon_value *value = &table->values[slot];
  kept_value *kept = find(self, port->kept);
  if (kept->read_in == self->run) {
    if (!value->placed || value->size != kept->size || !has_shape(kept, value))
      return refuse(report, slot, "would update a kept value to another shape");
    value->kept = kept->handed_over;
    value->may_keep = kept->is_updatable;
  } else {
    kept->is_set = false;
    give_back(self, kept);
    value->may_keep = self->backend->read_kept && self->backend->release_kept;
    tenon_status status = value->placed ? store(kept, NULL, value->size, report) : TENON_OK;
    if (status) return status;
  }
  if (value->placed) value->data = port->storage.data = kept->memory;
  return TENON_OK;
}

static tenon_status claim_output(kept_store *self, const slot_table *table, size_t slot,
                                 tenon_report *report) {
  kept_value *kept = find_or_add(self, table->ports[slot].kept);
  if (!kept) return no_memory(report, sizeof *kept);
  if (kept->written_in == self->run) return refuse(report, slot, "names the kept value of another output");
  kept->written_in = self->run;
  kept->writer = slot - table->input_count;
  return TENON_OK;
}

tenon_status kept_bind(kept_store *self, slot_table *table, tenon_report *report) {
  tenon_status status = TENON_OK;
  self->run++;
  for (size_t slot = table->input_count; slot < table->count && !status; slot++)
    if (table->ports[slot].kept) status = claim_output(self, table, slot, report);
  for (size_t slot = 0; slot < table->count && !status; slot++)
    if (table->ports[slot].kept)
      status = (slot < table->input_count ? bind_input : bind_output)(self, table, slot, report);
  return status;
}

tenon_status kept_collect(kept_store *self, slot_table *table, tenon_status status, tenon_report *report) {
  for (size_t slot = table->input_count; slot < table->count; slot++) {
    if (!table->ports[slot].kept) continue;
    const tenon_value *value = &table->values[slot];
    kept_value *kept = find(self, table->ports[slot].kept);
    if (kept->is_updatable) continue;
    if (value->may_keep) kept->handed_over = value->kept;
    kept->lent = value->data == table->ports[slot].storage.data ? NULL : value->data;
    if (kept->handed_over)
      take_memory(kept, NULL, 0);
    else if (!status)
      status = store(kept, value->data, value->size, report);
    if (status) {
      give_back(self, kept);
      continue;
    }
    take_shape(kept, value);
    kept->element_size = table->ports[slot].rule.element_size;
    kept->is_set = true;
  }
  return status;
}

tenon_status kept_read(kept_store *self, const slot_table *table, tenon_report *report) {
  self->run++;
  for (size_t slot = table->input_count; slot < table->count; slot++) {
    if (!table->ports[slot].kept) continue;
    const tenon_value *value = &table->values[slot];
    if (!value->data) return refuse(report, slot, "has no place for the kept value");
    kept_value *kept;
    tenon_status status = find_to_read(self, table, slot, &kept, report);
    if (!status && kept->handed_over)
      status = self->backend->read_kept(self->model, kept->handed_over, value->data, value->size, report);
    else if (!status)
      memcpy(value->data, kept->memory, value->size);
    if (status) return status;
  }
  return TENON_OK;
}

static const kept_value *find_rows(const kept_store *self, size_t number, kept_rows rows) {
  const kept_value *kept = find(self, number);
  bool has_rows = kept && kept->is_set && rows.count && kept->size % rows.count == 0;
  return has_rows && rows.size <= kept->size / rows.count ? kept : NULL;
}

/* This gives NULL unless the value is in the CPU's memory. */
static const uint8_t *data_of(const kept_value *kept) {
  return !kept ? NULL : kept->handed_over ? kept->lent : kept->memory;
}

static void copy_rows(const uint8_t *from, size_t size, kept_rows rows, uint8_t *to) {
  for (size_t row = 0, stride = size / rows.count; row < rows.count; row++)
    memcpy(to + row * rows.size, from + row * stride, rows.size);
}

tenon_status kept_copy_rows(const kept_store *self, size_t number, kept_rows rows, uint8_t *to,
                            tenon_report *report) {
  const kept_value *kept = find_rows(self, number, rows);
  if (data_of(kept)) {
    copy_rows(data_of(kept), kept->size, rows, to);
    return TENON_OK;
  }
  if (!kept || !kept->is_updatable)
    return report_fail(report, TENON_INVALID_ARGUMENT, "No value %zu with such rows is kept", number);
  uint8_t *whole = allocate(kept->size);
  if (!whole) return no_memory(report, kept->size);
  tenon_status status = self->backend->read_kept(self->model, kept->handed_over, whole, kept->size, report);
  if (!status) copy_rows(whole, kept->size, rows, to);
  tenon_aligned_free(whole);
  return status;
}

bool kept_rows_match(const kept_store *self, size_t number, size_t other, kept_rows rows) {
  const kept_value *first = find_rows(self, number, rows), *second = find_rows(self, other, rows);
  const uint8_t *one = data_of(first), *two = data_of(second);
  if (!one || !two) return false;
  size_t stride = first->size / rows.count, other_stride = second->size / rows.count;
  for (size_t row = 0; row < rows.count; row++)
    if (memcmp(one + row * stride, two + row * other_stride, rows.size)) return false;
  return true;
}

void kept_release(kept_store *self, const char *numbers) {
  for (char *end;; numbers = end) {
    size_t number = strtoul(numbers, &end, 10);
    if (end == numbers) return;
    release(self, number);
  }
}

void kept_close(kept_store *self) {
  for (size_t number = 0; number < entry_count(self); number++) release(self, number);
  buffer_free(&self->values);
}
