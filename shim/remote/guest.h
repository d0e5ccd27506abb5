/* A guest is a service's side of one client: its control socket, and its worker once it has a slot. */
#ifndef TENON_GUEST_H
#define TENON_GUEST_H

#include "service.h"

typedef enum guest_state {
  GUEST_GREETING,
  GUEST_WAITING, /* for a slot that is about to be free */
  GUEST_SERVED,
  GUEST_LEAVING, /* its worker is finishing */
  GUEST_KEPT,    /* its worker could not release the model, and stays */
  GUEST_GONE,
} guest_state;

typedef struct guest {
  guest_state state;
  channel control;
  bool has_hung_up; /* it sends no more, but may still be listening */
  int work, wake;   /* from the greeting, until the worker has them */
  unsigned capabilities;
  uint64_t instance;

  pid_t worker; /* 0 if it has none */
  channel lifeline;
  int output; /* the worker's stdout and stderr */
  char last_words[2048];
  bool is_stopped, was_killed;

  /* These times are by the service's waking clock. */
  double silent_at, next_beat, kill_at;
} guest;

/* This is the service, as its guests see it. */
typedef struct service_view {
  const service_settings *settings;
  double now;
} service_view;

guest guest_on(int control, const service_view *at);
void guest_close_descriptors(guest *self);
/* This reads what its sockets have, and acts on the time. */
void guest_attend(guest *self, const service_view *at);
void guest_start_worker(guest *self, uint64_t instance, const service_view *at);
/* `status` is from waitpid. */
void guest_hear_of_worker(guest *self, int status, const service_view *at);
/* This tells the client why, with the status of a refusal or 0, and has its worker finish. */
void guest_dismiss(guest *self, const service_view *at, tenon_status refusal, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

#endif
