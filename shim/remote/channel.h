/* A channel carries whole messages over a stream socket, with the descriptors that they bring. */
#ifndef TENON_CHANNEL_H
#define TENON_CHANNEL_H

#include "../backend.h"
#include "os.h"
#include "protocol.h"

typedef struct channel {
  int socket; /* owned; -1 once closed */
  size_t most_body_bytes;
  /* These hold the last message until the next receive. That closes the descriptors which have not been
     taken. */
  message_header header;
  tenon_buffer body; /* see channel_text */
  descriptors brought;
  size_t received;
  bool is_whole, was_quick;
} channel;

typedef enum channel_state {
  CHANNEL_MESSAGE,
  CHANNEL_WAITING,
  CHANNEL_CLOSED,
  CHANNEL_TOO_LONG, /* after this and the next, nothing more can be read */
  CHANNEL_NO_MEMORY,
} channel_state;

channel channel_on(int socket, size_t most_body_bytes);
void channel_close(channel *self);

channel_state channel_receive(channel *self); /* never blocks */
/* This waits until sys_now reaches `deadline`. Between two who answer each other at once, it does not
   sleep. */
channel_state channel_await(channel *self, double deadline);
/* This returns the body, followed by a zero byte. An empty one takes no memory. */
const char *channel_text(const channel *self);
/* The caller then owns the descriptor, which is -1 if the message did not bring that many. */
int channel_take(channel *self, size_t index);

/* This waits until the socket takes it, first waking the reader through `wake` unless that is -1. `with` may
   be NULL. */
bool channel_send(int socket, const message_header *header, const void *body, const descriptors *with,
                  int wake);
/* This sends a short message without waiting, and returns false if it was not sent. */
bool channel_post(int socket, const message_header *header, const void *body);

/* This clock counts milliseconds, leaving out any long time for which this process did not run: a peer that
   was suspended along with it has not been silent. It must be read at least every HEARTBEAT_MS. All zeros is
   a new one. */
typedef struct waking_clock {
  double now, read_at;
} waking_clock;

double waking_now(waking_clock *self);

#endif
