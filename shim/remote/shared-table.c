#include "shared-table.h"

#include <string.h>

#include "os.h"
#include "regions.h"

static block *shared; /* retained */

const char *shared_table_open(session *self, uint64_t region, uint64_t graph) {
  block *theirs = region <= INT32_MAX ? region_find((int32_t)region) : NULL;
  tenon_status status = TENON_INVALID_ARGUMENT;
  if (theirs && graph <= UINT32_MAX) {
    block *ours = block_create(theirs->size);
    status = ours ? table_open(&self->table, (uint32_t)graph, ours, &self->report) : TENON_OUT_OF_MEMORY;
    block_release(ours);
  }
  if (status == TENON_OUT_OF_MEMORY) return "there is no memory for a slot table";
  if (status) return "a slot table does not fit the model";
  self->table.find_block = region_find;
  block_release(shared);
  shared = block_retain(theirs);
  return NULL;
}

/* This copies each of `count` slots from its field `start` on, or only the one at `index` among them. */
static bool copy_slots(block *to, const block *from, size_t first, size_t count, uint64_t index,
                       size_t start) {
  if (!to || !from || (index != ALL_SLOTS && index >= count)) return false;
  size_t end = index == ALL_SLOTS ? count : (size_t)index + 1;
  for (size_t i = index == ALL_SLOTS ? 0 : (size_t)index; i < end; i++) {
    size_t at = (TENON_TABLE_HEADER + (first + i) * TENON_SLOT_LENGTH + start) * sizeof(double);
    memcpy(to->data + at, from->data + at, (TENON_SLOT_LENGTH - start) * sizeof(double));
  }
  return true;
}

static size_t output_count(const slot_table *self) { return self->count - self->input_count; }

bool shared_table_take_inputs(session *self, uint64_t index) {
  return copy_slots(self->table.slots, shared, 0, self->table.input_count, index, 0);
}

bool shared_table_give_outputs(session *self, uint64_t index) {
  const slot_table *ours = &self->table;
  return copy_slots(shared, ours->slots, ours->input_count, output_count(ours), index, TENON_SLOT_RESULT);
}

static size_t held_size(const slot_table *self, size_t output) {
  size_t at = self->input_count + output;
  return self->values[at].used && self->ports[at].result == TENON_HELD ? self->values[at].size : 0;
}

static tenon_status share_held(session *self, int *held) {
  const slot_table *ours = &self->table;
  size_t table_size = output_count(ours) * 2 * sizeof(uint64_t), size = table_size;
  for (size_t i = 0; i < output_count(ours); i++) size += held_size(ours, i);
  if (size == table_size) return TENON_OK;
  uint64_t *table = (*held = sys_shared_create(size)) < 0 ? NULL : sys_shared_map(NULL, *held, size);
  if (!table)
    return report_fail(&self->report, TENON_OUT_OF_MEMORY, "Cannot share %zu bytes of outputs: %s", size,
                       sys_last_error());
  for (size_t i = 0, at = table_size; i < output_count(ours); at += held_size(ours, i++)) {
    table[2 * i] = at;
    if ((table[2 * i + 1] = held_size(ours, i)))
      memcpy((uint8_t *)table + at, ours->values[ours->input_count + i].data, held_size(ours, i));
  }
  sys_pages_unmap(table, size);
  return TENON_OK;
}

int32_t shared_table_run(session *self, int *held) {
  slot_table *ours = &self->table;
  copy_slots(ours->slots, shared, ours->input_count, output_count(ours), ALL_SLOTS, 0);
  double start = sys_now();
  /* The table is read as a job's is, so that a slot cannot name an address. */
  tenon_status status = operation_begin(self, TENON_RUN, true);
  if (!status) status = operation_perform(self, TENON_RUN);
  if (!status) status = share_held(self, held);
  table_let_go(ours);
  if (!status) ((double *)shared->data)[TENON_TABLE_ELAPSED] = sys_now() - start;
  return operation_end(self, TENON_RUN, status);
}

int32_t shared_table_read_kept(session *self) {
  slot_table *ours = &self->table;
  copy_slots(ours->slots, shared, ours->input_count, output_count(ours), ALL_SLOTS, 0);
  tenon_status status = operation_begin(self, TENON_READ_KEPT, true);
  if (!status) status = operation_perform(self, TENON_READ_KEPT);
  table_let_go(ours);
  return operation_end(self, TENON_READ_KEPT, status);
}
