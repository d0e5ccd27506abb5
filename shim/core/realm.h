/* A realm is what one JavaScript thread owns. Only that thread touches its handles, so they need no lock. */
#ifndef TENON_REALM_H
#define TENON_REALM_H

#include "log.h"
#include "report.h"

/* Each kind of object has one of these, which also tells its handles from others. */
typedef struct handle_type {
  const char *name;
  void (*abandon)(void *object); /* the thread has ended without releasing it */
} handle_type;

typedef struct realm {
  atomic_int references; /* the thread, and each of its sessions */
  tenon_buffer handles;
  size_t first_free;
  tenon_buffer wakes; /* sys_wake[] */
  tenon_report reply;
  log_queue logs;
} realm;

/* This returns the thread's realm, which it makes on first use, or NULL if memory ran out. */
realm *realm_current(void);
realm *realm_retain(realm *self);
void realm_release(realm *self);

/* This leaves a message for tenon_read_reply and returns `status`. */
tenon_status realm_fail(tenon_status status, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* This moves the outcome of an operation to tenon_read_reply, and returns the status for TypeScript. */
int32_t realm_reply(realm *self, tenon_status status, tenon_report *report);

/* This returns the handle, or a negated status. */
int32_t handle_add(const handle_type *type, void *object);
/* Both leave a message and return NULL if the handle is not a live one of that type. */
void *handle_get(const handle_type *type, int32_t handle);
void *handle_take(const handle_type *type, int32_t handle);

#endif
