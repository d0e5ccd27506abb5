/* A link is a client's side of one model in a service. */
#ifndef TENON_LINK_H
#define TENON_LINK_H

#include <stdatomic.h>

#include "../core/system.h"
#include "channel.h"

typedef struct service_link {
  atomic_int references; /* the handle, and the watching thread */

  /* These are the JavaScript thread's own. */
  channel work;
  /* The worker's end of that socket is kept until the first reply. macOS takes a socket that only a message
     holds for garbage, and shuts it down. */
  int workers_end;
  uint64_t instance, sequence;
  bool has_left;
  const uint8_t *held; /* the outputs that the last run held, mapped; or NULL */
  size_t held_size;

  /* These are the watching thread's own, though both send on the socket. */
  channel control;
  pid_t service; /* a private one, which it reaps; or 0 */

  sys_mutex lock; /* guards the rest */
  sys_condition changed;
  int news; /* a wake socket for the end, borrowed from the realm; -1 once the handle is gone */
  bool has_ended;
  tenon_status refusal;
  char ending[MOST_ENDING_BYTES]; /* the first reason that was given */
} service_link;

void link_release(service_link *self);
void link_give_reason(service_link *self, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* This is the thread, in watch.c, that sends heartbeats, whatever JavaScript is doing, and notices the
   end. */
void *link_watch(void *self);

#endif
