#include "realm.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../tenon.h"
#include "buffer.h"
#include "exit.h"
#include "system.h"

/* A host joins its Workers before it exits, so this is their jobs' chance to leave the vendor's code. Windows
   needs no such wait, and under Wine no thread could start or end during it. */
#define THREAD_END_WAIT_MS 1000

/* A handle is an index, plus one, under a generation: a stale one does not name its entry's next object. */
#define INDEX_MASK 0xfffff

typedef struct handle_entry {
  const handle_type *type; /* NULL if free */
  void *object;
  int32_t handle; /* the last one given out here */
} handle_entry;

static _Thread_local realm *current;

static handle_entry *entries_of(realm *self) { return (handle_entry *)self->handles.data; }
static size_t entry_count(realm *self) { return self->handles.size / sizeof(handle_entry); }

static void end_thread(void *argument) {
  realm *self = argument;
  for (size_t i = 0; i < entry_count(self); i++)
    if (entries_of(self)[i].type) entries_of(self)[i].type->abandon(entries_of(self)[i].object);
  double deadline = sys_now() + (sys_threads_outlive_exit() ? THREAD_END_WAIT_MS : 0);
  while (atomic_load(&self->references) > 1 && sys_now() < deadline) sys_sleep(0.2);
  if (atomic_load(&self->references) > 1) exit_guard_renew();
  current = NULL;
  log_direct_to(NULL);
  realm_release(self);
}

realm *realm_current(void) {
  if (current) return current;
  realm *self = calloc(1, sizeof *self);
  if (!self || !sys_at_thread_end(end_thread, self)) {
    free(self);
    return NULL;
  }
  atomic_init(&self->references, 1);
  log_direct_to(&self->logs);
  exit_guard_main_thread();
  return current = self;
}

realm *realm_retain(realm *self) {
  atomic_fetch_add(&self->references, 1);
  return self;
}

void realm_release(realm *self) {
  if (atomic_fetch_sub(&self->references, 1) > 1) return;
  for (size_t i = 0; i < self->wakes.size / sizeof(sys_wake); i++)
    sys_wake_close((sys_wake *)self->wakes.data + i);
  buffer_free(&self->wakes);
  buffer_free(&self->handles);
  buffer_free(&self->logs.lines);
  report_free(&self->reply);
  free(self);
}

tenon_status realm_fail(tenon_status status, const char *format, ...) {
  realm *self = realm_current();
  if (!self) return TENON_OUT_OF_MEMORY;
  report_clear(&self->reply);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(self->reply.error, sizeof self->reply.error, format, arguments);
  va_end(arguments);
  return status;
}

int32_t realm_reply(realm *self, tenon_status status, tenon_report *report) {
  if (!status && report->text.size) {
    /* This makes a copy, since freeing what a job's thread allocated would wait on its allocator, which
       vendors keep busy. */
    report_clear(&self->reply);
    if (!buffer_append(&self->reply.text, report->text.data, report->text.size))
      status = report_fail(report, TENON_OUT_OF_MEMORY, "Out of memory for a reply");
  }
  report->text.size = 0;
  if (status) realm_fail(status, "%s", report->error);
  return (int32_t)status | (log_is_waiting(&self->logs) ? TENON_HAS_LOGS : 0);
}

int32_t handle_add(const handle_type *type, void *object) {
  realm *self = realm_current();
  if (!self) return -TENON_OUT_OF_MEMORY;
  size_t index = self->first_free;
  while (index < entry_count(self) && entries_of(self)[index].type) index++;
  if (index >= INDEX_MASK)
    return -(int32_t)realm_fail(TENON_LIMIT_EXCEEDED, "One thread can hold at most %d sessions and blocks",
                                INDEX_MASK);
  self->handles.failed = false;
  if (index == entry_count(self) && !buffer_append(&self->handles, NULL, sizeof(handle_entry)))
    return -(int32_t)realm_fail(TENON_OUT_OF_MEMORY, "Out of memory for another %s", type->name);
  handle_entry *entry = &entries_of(self)[index];
  uint32_t generation = ((uint32_t)entry->handle | INDEX_MASK) + 1;
  *entry = (handle_entry){type, object, (int32_t)((generation | (uint32_t)(index + 1)) & INT32_MAX)};
  self->first_free = index + 1;
  return entry->handle;
}

static size_t index_of(int32_t handle) { return (size_t)(handle & INDEX_MASK) - 1; }

void *handle_get(const handle_type *type, int32_t handle) {
  realm *self = current;
  if (self && index_of(handle) < entry_count(self)) {
    const handle_entry *entry = &entries_of(self)[index_of(handle)];
    if (entry->handle == handle && entry->type == type) return entry->object;
  }
  realm_fail(TENON_CLOSED, "%d is not a live %s of this thread", handle, type->name);
  return NULL;
}

void *handle_take(const handle_type *type, int32_t handle) {
  void *object = handle_get(type, handle);
  if (!object) return NULL;
  size_t index = index_of(handle);
  entries_of(current)[index].type = NULL;
  if (index < current->first_free) current->first_free = index;
  return object;
}

int32_t tenon_read_reply(uint8_t *text, int32_t capacity) {
  if (!current) return 0;
  const tenon_report *reply = &current->reply;
  size_t size = reply->text.size ? reply->text.size : strlen(reply->error);
  if (capacity >= 0 && size <= (size_t)capacity)
    memcpy(text, reply->text.size ? (const void *)reply->text.data : reply->error, size);
  return size < INT32_MAX ? (int32_t)size : INT32_MAX;
}

int32_t tenon_read_logs(uint8_t *text, int32_t capacity) {
  return current && capacity >= 0 ? (int32_t)log_take(&current->logs, text, (size_t)capacity) : 0;
}

int32_t tenon_wake_open(int32_t fds[2]) {
  realm *self = realm_current();
  sys_wake wake;
  if (!self) return TENON_OUT_OF_MEMORY;
  if (!sys_wake_open(&wake))
    return realm_fail(TENON_LIMIT_EXCEEDED, "Cannot open a channel for wake-ups: %s", sys_last_error());
  self->wakes.failed = false;
  if (!buffer_append(&self->wakes, &wake, sizeof wake)) {
    sys_wake_close(&wake);
    return realm_fail(TENON_OUT_OF_MEMORY, "Out of memory for a channel for wake-ups");
  }
  fds[0] = wake.reader;
  fds[1] = wake.writer;
  return TENON_OK;
}
