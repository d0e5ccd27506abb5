#define _GNU_SOURCE
#include "channel.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>

#include "../core/buffer.h"
#include "../core/system.h"

/* Waking an idle core takes tens of microseconds, which is more than a small model's run. */
#define SPIN_MS 0.2
#define LONGEST_POLL_MS 3600000

channel channel_on(int socket, size_t most_body_bytes) {
  return (channel){.socket = socket, .most_body_bytes = most_body_bytes};
}

static void forget_message(channel *self) {
  while (self->brought.count) os_close(&self->brought.each[--self->brought.count]);
  buffer_free(&self->body);
  self->received = 0;
  self->is_whole = self->brought.were_lost = false;
}

void channel_close(channel *self) {
  forget_message(self);
  os_close(&self->socket);
}

const char *channel_text(const channel *self) { return self->body.size ? (const char *)self->body.data : ""; }

int channel_take(channel *self, size_t index) {
  if (index >= self->brought.count) return -1;
  int descriptor = self->brought.each[index];
  self->brought.each[index] = -1;
  return descriptor;
}

/* It never reads past the message, so descriptors stay with the one that brought them. */
static channel_state fill(channel *self, void *data, size_t start, size_t size) {
  while (self->received < start + size) {
    size_t done = self->received - start;
    ssize_t count = os_receive(self->socket, (uint8_t *)data + done, size - done, &self->brought);
    if (count <= 0)
      return count < 0 && (errno == EAGAIN || errno == EINTR) ? CHANNEL_WAITING : CHANNEL_CLOSED;
    self->received += (size_t)count;
  }
  return CHANNEL_MESSAGE;
}

channel_state channel_receive(channel *self) {
  if (self->is_whole) forget_message(self);
  channel_state state = fill(self, &self->header, 0, sizeof self->header);
  if (state != CHANNEL_MESSAGE) return state;
  size_t size = self->header.size;
  if (size > self->most_body_bytes) return CHANNEL_TOO_LONG;
  if (size && !self->body.size && !buffer_append(&self->body, NULL, size + 1)) return CHANNEL_NO_MEMORY;
  state = fill(self, self->body.data, sizeof self->header, size);
  self->is_whole = state == CHANNEL_MESSAGE;
  return state;
}

channel_state channel_await(channel *self, double deadline) {
  double start = sys_now(), now = start;
  channel_state state;
  while ((state = channel_receive(self)) == CHANNEL_WAITING && now < deadline) {
    double left = deadline - now;
    if (left < 1 || (self->was_quick && now - start < SPIN_MS))
      sched_yield();
    else
      poll(&(struct pollfd){self->socket, POLLIN, 0}, 1,
           left < LONGEST_POLL_MS ? (int)left : LONGEST_POLL_MS);
    now = sys_now();
  }
  self->was_quick = now - start < SPIN_MS;
  return state;
}

static ssize_t send_from(int socket, const message_header *header, const void *body, size_t sent,
                         const descriptors *with) {
  struct iovec parts[] = {{(void *)header, sizeof *header}, {(void *)body, header->size}};
  struct iovec *first = sent < sizeof *header ? parts : parts + 1;
  size_t skipped = first == parts ? sent : sent - sizeof *header;
  *first = (struct iovec){(uint8_t *)first->iov_base + skipped, first->iov_len - skipped};
  return os_send(socket, first, (int)(parts + 2 - first), sent ? NULL : with);
}

bool channel_send(int socket, const message_header *header, const void *body, const descriptors *with,
                  int wake) {
  for (size_t sent = 0, crowded_ms = 0; sent < sizeof *header + header->size;) {
    ssize_t count = send_from(socket, header, body, sent, with);
    /* The system limits the descriptors that a user has on their way, and the reader is taking them. */
    if (count < 0 && errno == ETOOMANYREFS && crowded_ms++ < 2 * LATER_GRACE_MS) {
      sys_sleep(1);
      continue;
    }
    if (count < 0 && errno != EAGAIN && errno != EINTR) return false;
    if (count > 0) {
      sent += (size_t)count;
      continue;
    }
    if (wake >= 0) sys_wake_send(wake);
    poll(&(struct pollfd){socket, POLLOUT, 0}, 1, -1);
  }
  return true;
}

bool channel_post(int socket, const message_header *header, const void *body) {
  return send_from(socket, header, body, 0, NULL) == (ssize_t)(sizeof *header + header->size);
}

double waking_now(waking_clock *self) {
  double real = sys_now(), passed = self->read_at ? real - self->read_at : 0;
  self->read_at = real;
  return self->now += passed < 2 * HEARTBEAT_MS ? passed : 0;
}
