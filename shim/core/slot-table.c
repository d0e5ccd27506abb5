#include "slot-table.h"

#include <stdlib.h>
#include <string.h>

#include "../tenon.h"

static double *slot_at(const slot_table *self, size_t index) {
  return (double *)self->slots->data + TENON_TABLE_HEADER + index * TENON_SLOT_LENGTH;
}

static size_t slot_bytes(const slot_table *self) { return self->count * TENON_SLOT_LENGTH * sizeof(double); }

static void add_ports(slot_table *self, const tenon_report *report, bool outputs) {
  const port_rule *rules = (const port_rule *)report->rules.data;
  for (size_t i = 0; i < report->rules.size / sizeof *rules; i++)
    if (rules[i].graph == self->graph && rules[i].is_output == outputs)
      self->ports[self->count++].rule = rules[i];
}

tenon_status table_open(slot_table *self, uint32_t graph, block *slots, tenon_report *report) {
  table_close(self);
  if (graph >= report->graph_count) return report_fail(report, TENON_INVALID_ARGUMENT, "No graph %u", graph);
  size_t most = report->rules.size / sizeof(port_rule) + 1;
  self->graph = graph;
  self->find_block = block_get;
  self->ports = calloc(most, sizeof *self->ports);
  self->values = calloc(most, sizeof *self->values);
  self->value_list = calloc(most, sizeof *self->value_list);
  self->checked = calloc(most * TENON_SLOT_LENGTH, sizeof(double));
  if (!self->ports || !self->values || !self->value_list || !self->checked)
    return report_fail(report, TENON_OUT_OF_MEMORY, "Out of memory for a slot table");
  add_ports(self, report, false);
  self->input_count = self->count;
  add_ports(self, report, true);
  for (size_t i = 0; i < self->count; i++) {
    self->values[i].struct_size = sizeof(tenon_value);
    self->value_list[i] = &self->values[i];
  }
  if (slots->size / sizeof(double) < TENON_TABLE_HEADER + self->count * TENON_SLOT_LENGTH)
    return report_fail(report, TENON_INVALID_ARGUMENT, "The slot table is too small for %zu slots",
                       self->count);
  self->slots = block_retain(slots);
  return TENON_OK;
}

void table_close(slot_table *self) {
  table_let_go(self);
  block_release(self->slots);
  free(self->ports);
  free(self->values);
  free(self->value_list);
  free(self->checked);
  *self = (slot_table){0};
}

void table_let_go(slot_table *self) {
  for (size_t i = 0; i < self->count; i++) {
    table_port *port = &self->ports[i];
    block_release(port->storage.held);
    block_release(port->pixels.held);
    free(port->program);
    port->storage.held = port->pixels.held = NULL;
    port->program = NULL;
  }
}

static bool size_matches_shape(const tenon_value *value, const port_rule *rule) {
  if (value->rank > TENON_MAX_RANK) return false;
  if (rule->packed || rule->is_opaque) return true;
  size_t size = rule->element_size;
  for (uint32_t i = 0; i < value->rank; i++)
    if (value->dims[i] < 0 || __builtin_mul_overflow(size, value->dims[i], &size)) return false;
  return size == value->size;
}

static bool shape_obeys_rule(const tenon_value *value, const port_rule *rule) {
  if (rule->packed || rule->rank < 0) return true;
  if (value->rank != (uint32_t)rule->rank) return false;
  for (uint32_t i = 0; i < value->rank && !rule->resizable; i++)
    if (rule->dims[i] >= 0 && rule->dims[i] != value->dims[i]) return false;
  return true;
}

static bool read_shape(const double *slot, tenon_value *value) {
  size_t rank, dim;
  if (!to_size(slot[TENON_SLOT_RANK], &rank) || rank > TENON_MAX_RANK) return false;
  value->rank = (uint32_t)rank;
  for (size_t i = 0; i < rank; i++) {
    if (!to_size(slot[TENON_SLOT_DIMS + i], &dim)) return false;
    value->dims[i] = (int64_t)dim;
  }
  return true;
}

static block *block_at(const slot_table *self, double handle) {
  size_t whole;
  return to_size(handle, &whole) && whole <= INT32_MAX ? self->find_block((int32_t)whole) : NULL;
}

/* This reads a block, an address and a size. This and the next two return what is wrong, or NULL. */
static const char *read_memory(const slot_table *self, const double *place, memory *into, bool for_job) {
  if (!to_size(place[TENON_SOURCE_SIZE], &into->size)) return "has no valid size";
  if (place[TENON_SOURCE_BLOCK]) {
    block *whole = block_at(self, place[TENON_SOURCE_BLOCK]);
    if (!whole || into->size > whole->size) return "lies outside its block";
    if (for_job) into->held = block_retain(whole);
    into->data = whole->data;
    return NULL;
  }
  if (for_job) return "is host memory, which a job may not use";
  return to_pointer(place[TENON_SOURCE_ADDRESS], &into->data) ? NULL : "has no address";
}

static const char *read_image(const slot_table *self, double handle, table_port *port, bool for_job) {
  const block *source = block_at(self, handle);
  if (!source || source->size < TENON_SOURCE_PROGRAM * sizeof(double) || port->rule.is_output)
    return "has no valid image source";
  const double *numbers = (const double *)source->data;
  const char *problem = read_memory(self, numbers, &port->pixels, for_job);
  return problem ? problem
                 : image_program_read(numbers + TENON_SOURCE_PROGRAM,
                                      source->size / sizeof(double) - TENON_SOURCE_PROGRAM, port->pixels.size,
                                      port->storage.size, &port->program);
}

static const char *read_kept_slot(const double *slot, table_port *port) {
  if (!to_size(slot[TENON_SLOT_KEPT], &port->kept) || port->kept > TENON_MOST_KEPT)
    return "has no valid number of a kept value";
  if (port->rule.packed || port->rule.is_opaque || slot[TENON_SLOT_IMAGE])
    return "is not a plain tensor, and cannot be kept";
  port->storage.data = NULL;
  return to_size(slot[TENON_SLOT_SIZE], &port->storage.size) ? NULL : "has no valid size";
}

static const char *read_slot(const slot_table *self, const double *slot, table_port *port, tenon_value *value,
                             bool for_job) {
  const port_rule *rule = &port->rule;
  value->used = slot[TENON_SLOT_MODE] != TENON_UNUSED;
  value->placed = rule->is_output && slot[TENON_SLOT_MODE] == TENON_PLACED;
  value->may_keep = false;
  value->kept = NULL;
  if (!value->used) return rule->is_output || rule->optional ? NULL : "is a missing input";
  const char *problem = slot[TENON_SLOT_KEPT] ? read_kept_slot(slot, port) : NULL;
  if (!problem && (!port->kept || slot[TENON_SLOT_BLOCK]))
    problem = read_memory(self, slot + TENON_SLOT_BLOCK, &port->storage, for_job);
  if (!problem && slot[TENON_SLOT_IMAGE]) problem = read_image(self, slot[TENON_SLOT_IMAGE], port, for_job);
  if (problem) return problem;
  if (rule->is_output && !value->placed) {
    value->data = NULL;
    value->size = value->rank = 0;
    return NULL;
  }
  value->data = port->storage.data;
  value->size = port->storage.size;
  if (!read_shape(slot, value) || !size_matches_shape(value, rule))
    return "has a size that is not its shape's";
  if (rule->is_output) return rule->packed ? "is packed, and cannot be placed" : NULL;
  return shape_obeys_rule(value, rule) ? NULL : "has a shape that the model does not take";
}

static inline tenon_status read_slots(slot_table *self, bool only_kept_outputs, bool for_job,
                                      tenon_report *report) {
  if (!self->slots) return report_fail(report, TENON_INVALID_ARGUMENT, "The session has no slot table");
  bool is_repeat = self->has_results && self->is_checked && !for_job && !self->has_images &&
                   !self->has_kept && self->checked_epoch == block_epoch() &&
                   memcmp(self->checked, slot_at(self, 0), slot_bytes(self)) == 0;
  self->has_results = false;
  self->is_checked = is_repeat;
  if (is_repeat) return TENON_OK;
  self->checked_epoch = block_epoch();
  if (self->has_images) table_let_go(self);
  self->has_images = self->has_kept = false;
  for (size_t i = 0; i < self->count; i++) {
    self->ports[i].kept = 0;
    if (only_kept_outputs && (i < self->input_count || !slot_at(self, i)[TENON_SLOT_KEPT])) continue;
    const char *problem = read_slot(self, slot_at(self, i), &self->ports[i], &self->values[i], for_job);
    self->has_images |= self->ports[i].program != NULL;
    self->has_kept |= self->ports[i].kept != 0;
    if (!problem) continue;
    table_let_go(self);
    return report_fail(report, problem == image_no_memory ? TENON_OUT_OF_MEMORY : TENON_INVALID_ARGUMENT,
                       "Slot %zu of the slot table %s", i, problem);
  }
  return TENON_OK;
}

tenon_status table_read(slot_table *self, bool for_job, tenon_report *report) {
  return read_slots(self, false, for_job, report);
}

tenon_status table_read_kept_outputs(slot_table *self, bool for_job, tenon_report *report) {
  return read_slots(self, true, for_job, report);
}

tenon_status table_convert_images(const slot_table *self, tenon_report *report) {
  for (const table_port *port = self->ports; port < self->ports + self->input_count; port++)
    if (port->program && !image_convert(port->program, port->pixels.data, port->storage.data))
      return report_fail(report, TENON_OUT_OF_MEMORY, "Out of memory for converting a frame");
  return TENON_OK;
}

tenon_status table_gather(slot_table *self, tenon_report *report) {
  for (size_t i = self->input_count; i < self->count; i++) {
    const tenon_value *value = &self->values[i];
    table_port *port = &self->ports[i];
    if (!value->used) continue;
    bool is_handed_over = value->may_keep && value->kept;
    if (value->placed && value->data == port->storage.data && !is_handed_over) {
      port->result = TENON_AS_PLACED;
      continue;
    }
    if (!size_matches_shape(value, &port->rule) || (value->size && !value->data && !is_handed_over))
      return report_fail(report, TENON_BACKEND_FAILED,
                         "The backend gave output %zu a size that is not its shape's", i - self->input_count);
    self->is_checked = false;
    port->result = port->kept ? TENON_KEPT : value->size <= port->storage.size ? TENON_COPIED : TENON_HELD;
    if (port->result == TENON_COPIED && value->size) memmove(port->storage.data, value->data, value->size);
  }
  self->has_results = true;
  return TENON_OK;
}

void table_write_elapsed(slot_table *self, double ms) {
  ((double *)self->slots->data)[TENON_TABLE_ELAPSED] = ms;
}

void table_write(slot_table *self) {
  if (self->is_checked) return;
  self->is_checked = true;
  for (size_t i = self->input_count; i < self->count; i++) {
    const tenon_value *value = &self->values[i];
    if (!value->used) continue;
    double *slot = slot_at(self, i);
    slot[TENON_SLOT_RESULT] = self->ports[i].result;
    if (self->ports[i].result == TENON_AS_PLACED) continue;
    self->is_checked = false;
    slot[TENON_SLOT_RESULT_SIZE] = (double)value->size;
    slot[TENON_SLOT_RANK] = value->rank;
    for (uint32_t axis = 0; axis < value->rank; axis++)
      slot[TENON_SLOT_DIMS + axis] = (double)value->dims[axis];
  }
  if (self->is_checked) memcpy(self->checked, slot_at(self, 0), slot_bytes(self));
}

tenon_status table_copy_output(const slot_table *self, size_t index, void *to, size_t size,
                               tenon_report *report) {
  size_t at = self->input_count + index;
  if (!self->has_results || index >= self->count - self->input_count || !self->values[at].used ||
      self->ports[at].result != TENON_HELD || self->values[at].size != size)
    return report_fail(report, TENON_INVALID_ARGUMENT, "No output %zu of %zu bytes is held", index, size);
  memmove(to, self->values[at].data, size);
  return TENON_OK;
}
