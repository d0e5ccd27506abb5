/* These calls make a session, set it up and release it. */
#include "session.h"

#include <stdlib.h>

static atomic_int live_count;

static void abandon(void *self) { job_abandon(self); }
static const handle_type session_type = {"session", abandon};

static void interrupt_for_exit(exit_hook *hook) { job_interrupt((session *)hook, true); }

static void finish_for_exit(exit_hook *hook) { operation_close_at_exit((session *)hook); }

static void leave_alone(exit_hook *hook) { (void)hook; }

int32_t tenon_session_create(void) {
  realm *owner = realm_current();
  session *self = owner ? calloc(1, sizeof *self) : NULL;
  if (!self || !sys_monitor_init(&self->lock, &self->changed)) {
    free(self);
    return -(int32_t)realm_fail(TENON_OUT_OF_MEMORY, "Out of memory for a session");
  }
  self->kept_lock = (sys_mutex)SYS_MUTEX_INIT;
  self->owner = realm_retain(owner);
  self->hook.interrupt = interrupt_for_exit;
  self->hook.finish = finish_for_exit;
  self->reader.interrupt = self->reader.finish = leave_alone;
  atomic_init(&self->references, 1);
  atomic_fetch_add(&live_count, 1);
  exit_hook_add(&self->hook);
  exit_hook_add(&self->reader);
  int32_t handle = handle_add(&session_type, self);
  if (handle < 0) session_release(self);
  return handle;
}

void session_release(session *self) {
  if (atomic_fetch_sub(&self->references, 1) > 1) return;
  exit_hook_remove(&self->hook);
  exit_hook_remove(&self->reader);
  table_close(&self->table);
  request_clear(&self->request);
  /* A model that would not be destroyed may still read its files. */
  if (!self->model) request_clear(&self->borrowed);
  report_free(&self->report);
  sys_monitor_destroy(&self->lock, &self->changed);
  atomic_fetch_sub(&live_count, 1);
  realm_release(self->owner);
  free(self);
}

session *session_get(int32_t handle) { return handle_get(&session_type, handle); }

tenon_status session_get_idle(int32_t handle, session **self) {
  if (!(*self = session_get(handle))) return TENON_CLOSED;
  return (*self)->busy ? realm_fail(TENON_BUSY, "The session has a job that is not finished") : TENON_OK;
}

int32_t tenon_session_release(int32_t handle) {
  session *self = handle_take(&session_type, handle);
  if (self) job_abandon(self);
  return self ? TENON_OK : TENON_CLOSED;
}

int32_t tenon_live_sessions(void) { return atomic_load(&live_count); }

static tenon_status drop_request(session *self, tenon_status status, const char *message) {
  request_clear(&self->request);
  return realm_fail(status, "%s", message);
}

int32_t tenon_session_add_option(int32_t handle, const char *key, const char *value) {
  session *self;
  tenon_status status = session_get_idle(handle, &self);
  if (status || request_add_option(&self->request, key, value)) return status;
  return drop_request(self, TENON_OUT_OF_MEMORY, "Out of memory for an option");
}

int32_t tenon_session_add_file(int32_t handle, const char *name, const char *path, int32_t block_handle,
                               double byte_count) {
  session *self;
  size_t size = 0;
  tenon_status status = session_get_idle(handle, &self);
  if (status) return status;
  block *memory = block_handle ? block_get(block_handle) : NULL;
  if (block_handle && (!memory || !to_size(byte_count, &size) || size > memory->size))
    return drop_request(self, TENON_INVALID_ARGUMENT, "A file lies outside its block");
  if (request_add_file(&self->request, name, path, memory, size)) return TENON_OK;
  return drop_request(self, TENON_OUT_OF_MEMORY, "Out of memory for a file");
}

int32_t tenon_session_set_slot_table(int32_t handle, int32_t graph, int32_t block_handle) {
  session *self;
  tenon_status status = session_get_idle(handle, &self);
  if (status) return status;
  block *slots = block_get(block_handle);
  if (!slots) return TENON_CLOSED;
  status = table_open(&self->table, (uint32_t)graph, slots, &self->report);
  return realm_reply(self->owner, status, &self->report);
}

int32_t tenon_read_output(int32_t handle, int32_t index, double address, double byte_count) {
  session *self;
  size_t to, size;
  tenon_status status = session_get_idle(handle, &self);
  if (status) return status;
  if (index < 0 || !to_size(address, &to) || !to || !to_size(byte_count, &size))
    return realm_fail(TENON_INVALID_ARGUMENT, "An output needs an index, an address and a size");
  if (!exit_enter(&self->hook)) return realm_fail(TENON_CLOSED, "The process is exiting");
  status = table_copy_output(&self->table, (size_t)index, (void *)(uintptr_t)to, size, &self->report);
  exit_leave(&self->hook);
  return realm_reply(self->owner, status, &self->report);
}

int32_t tenon_copy_kept(int32_t handle, int32_t number, double row_count, double row_size, double address) {
  session *self = session_get(handle);
  kept_rows rows;
  size_t to;
  if (!self) return TENON_CLOSED;
  if (!to_size(row_count, &rows.count) || !to_size(row_size, &rows.size) || !to_size(address, &to) || !to)
    return realm_fail(TENON_INVALID_ARGUMENT, "No value %d with such rows is kept", number);
  if (!exit_enter(&self->reader)) return realm_fail(TENON_CLOSED, "The process is exiting");
  /* The session's own report may be a job's. */
  tenon_report *reply = &self->owner->reply;
  report_clear(reply);
  sys_lock(&self->kept_lock);
  tenon_status status = kept_copy_rows(&self->kept, (size_t)number, rows, (uint8_t *)(uintptr_t)to, reply);
  sys_unlock(&self->kept_lock);
  exit_leave(&self->reader);
  return status;
}

int32_t tenon_match_kept(int32_t handle, int32_t number, int32_t other, double row_count, double row_size) {
  session *self = session_get(handle);
  kept_rows rows;
  if (!self || !to_size(row_count, &rows.count) || !to_size(row_size, &rows.size)) return false;
  sys_lock(&self->kept_lock);
  bool matches = kept_rows_match(&self->kept, (size_t)number, (size_t)other, rows);
  sys_unlock(&self->kept_lock);
  return matches;
}
