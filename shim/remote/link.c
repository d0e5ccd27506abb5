#define _GNU_SOURCE
#include "link.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "../core/block.h"
#include "../core/buffer.h"
#include "../core/realm.h"
#include "../core/threads.h"
#include "../tenon.h"
#include "service.h"

static void forget_held(service_link *self) {
  if (self->held) sys_pages_unmap((void *)self->held, self->held_size);
  self->held = NULL;
}

void link_release(service_link *self) {
  if (atomic_fetch_sub(&self->references, 1) > 1) return;
  channel_close(&self->work);
  os_close(&self->workers_end);
  channel_close(&self->control);
  sys_monitor_destroy(&self->lock, &self->changed);
  free(self);
}

void link_give_reason(service_link *self, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  sys_lock(&self->lock);
  if (!self->ending[0]) vsnprintf(self->ending, sizeof self->ending, format, arguments);
  sys_unlock(&self->lock);
  va_end(arguments);
}

/* The service answers by ending the worker. No reply is read after this. */
static void leave(service_link *self) {
  self->has_left = true;
  shutdown(self->control.socket, SHUT_WR);
}

static void abandon(void *argument) {
  service_link *self = argument;
  leave(self);
  forget_held(self);
  sys_lock(&self->lock);
  self->news = -1;
  sys_unlock(&self->lock);
  link_release(self);
}

static const handle_type link_type = {"link", abandon};

static tenon_status start_private(service_link *self, const char *launcher) {
  int ends[2];
  if (!os_socket_pair(ends)) return realm_fail(TENON_LIMIT_EXCEEDED, "%s", sys_last_error());
  self->control.socket = ends[0];
  bool started = os_start(service_command(launcher, "", 1, ALL_CAPABILITIES, &(command_words){0}), ends[1],
                          -1, &self->service);
  os_close(&ends[1]);
  return started ? TENON_OK : realm_fail(TENON_BACKEND_FAILED, "%s: %s", launcher, threads_last_error());
}

static tenon_status join_shared(service_link *self, const char *path) {
  if ((self->control.socket = os_connect(path)) < 0)
    return realm_fail(TENON_BACKEND_NOT_FOUND, "%s", sys_last_error());
  return os_peer_is_this_user(self->control.socket)
             ? TENON_OK
             : realm_fail(TENON_BACKEND_FAILED, "it belongs to another user");
}

/* If the greeting cannot be sent, the watching thread finds out why. */
static void greet(service_link *self, int wake) {
  message_header hello = {
      .kind = HELLO, .flags = ALL_CAPABILITIES, .first = PROTOCOL_MAGIC, .second = WHOLE_VERSION};
  if (!channel_send(self->control.socket, &hello, NULL,
                    &(descriptors){{self->workers_end, wake}, .count = wake < 0 ? 1 : 2}, -1))
    leave(self);
}

static tenon_status begin(service_link *self, const char *launcher, const char *path, int wake) {
  int ends[2];
  if (!os_socket_pair(ends)) return realm_fail(TENON_LIMIT_EXCEEDED, "%s", sys_last_error());
  self->work.socket = ends[0];
  self->workers_end = ends[1];
  tenon_status status = path[0] ? join_shared(self, path) : start_private(self, launcher);
  if (status) return status;
  greet(self, wake);
  atomic_fetch_add(&self->references, 1);
  if (sys_thread_start(link_watch, self)) return TENON_OK;
  status = realm_fail(TENON_LIMIT_EXCEEDED, "there is no thread for it: %s", threads_last_error());
  leave(self);
  link_watch(self);
  return status;
}

int32_t tenon_link_open(const char *launcher, const char *path, int32_t wake_fd, int32_t news_fd) {
  service_link *self = calloc(1, sizeof *self);
  if (!self || !sys_monitor_init(&self->lock, &self->changed)) {
    free(self);
    return -(int32_t)realm_fail(TENON_OUT_OF_MEMORY, "Out of memory for a link");
  }
  atomic_init(&self->references, 1);
  self->work = channel_on(-1, MOST_REPLY_BYTES);
  self->workers_end = -1;
  self->control = channel_on(-1, MOST_ENDING_BYTES);
  self->news = news_fd;
  tenon_status status = begin(self, launcher, path, wake_fd);
  int32_t handle = status ? -(int32_t)status : handle_add(&link_type, self);
  if (handle < 0) abandon(self);
  return handle;
}

static void send_work(service_link *self, message_header header, const void *body, const descriptors *with) {
  header.instance = self->instance;
  header.sequence = header.kind >= REQUEST_INIT ? ++self->sequence : 0;
  if (self->has_left || channel_send(self->work.socket, &header, body, with, -1)) return;
  if (errno != EPIPE && errno != ECONNRESET)
    link_give_reason(self, "The service could not be reached: %s", sys_last_error());
  leave(self);
}

int32_t tenon_link_send(int32_t handle, int32_t kind, double first, double second, const uint8_t *texts,
                        int32_t size) {
  service_link *self = handle_get(&link_type, handle);
  size_t numbers[2];
  if (!self) return TENON_CLOSED;
  if (!to_size(first, numbers) || !to_size(second, numbers + 1) || size < 0)
    return realm_fail(TENON_INVALID_ARGUMENT, "A message has a number that is not a count");
  if ((uint32_t)size > MOST_REQUEST_BYTES)
    return realm_fail(TENON_LIMIT_EXCEEDED, "A message to a service has at most %u bytes, and this has %d",
                      MOST_REQUEST_BYTES, size);
  send_work(self, (message_header){(uint32_t)size, (uint16_t)kind, .first = numbers[0], .second = numbers[1]},
            texts, NULL);
  return TENON_OK;
}

int32_t tenon_link_request(int32_t handle, int32_t kind, int32_t index, int32_t wakes) {
  service_link *self = handle_get(&link_type, handle);
  if (!self) return TENON_CLOSED;
  if (kind != GET_OUTPUT) forget_held(self);
  send_work(self, (message_header){0, (uint16_t)kind, wakes != 0, .first = (uint32_t)index}, NULL, NULL);
  return TENON_OK;
}

int32_t tenon_link_share(int32_t handle, int32_t block_handle) {
  service_link *self = handle_get(&link_type, handle);
  block *memory = self ? block_get(block_handle) : NULL;
  if (!memory) return TENON_CLOSED;
  if (!memory->is_shared) return realm_fail(TENON_INVALID_ARGUMENT, "The block cannot be shared");
  if (memory->descriptor < 0 && !block_renew(memory))
    return realm_fail(TENON_OUT_OF_MEMORY, "Cannot share %zu bytes again: %s", memory->size,
                      sys_last_error());
  send_work(self, (message_header){0, ADD_REGION, .first = (uint64_t)block_handle, .second = memory->size},
            NULL, &(descriptors){{memory->descriptor}, .count = 1});
  os_close(&memory->descriptor);
  return TENON_OK;
}

static bool is_the_answer(const service_link *self) {
  const message_header *reply = &self->work.header;
  return reply->kind == REPLY && reply->sequence == self->sequence && reply->flags <= TENON_OUT_OF_MEMORY &&
         (reply->instance == self->instance || !self->instance);
}

static tenon_status map_held(service_link *self) {
  if (self->work.brought.were_lost)
    return realm_fail(TENON_LIMIT_EXCEEDED, "This process has no file descriptor left for a run's outputs");
  int held = channel_take(&self->work, 0);
  if (held < 0) return TENON_OK;
  forget_held(self);
  self->held_size = sys_shared_size(held);
  self->held = sys_shared_map(NULL, held, self->held_size);
  os_close(&held);
  return self->held || !self->held_size
             ? TENON_OK
             : realm_fail(TENON_OUT_OF_MEMORY, "Out of memory for %zu bytes of outputs", self->held_size);
}

static int32_t accept_reply(service_link *self) {
  const message_header *reply = &self->work.header;
  self->instance = reply->instance;
  os_close(&self->workers_end);
  tenon_status status = map_held(self);
  if (status) return status | TENON_HAS_TEXT;
  if (!reply->size) return reply->flags;
  tenon_report *text = &realm_current()->reply;
  report_clear(text);
  if (buffer_append(&text->text, self->work.body.data, reply->size)) return reply->flags | TENON_HAS_TEXT;
  return realm_fail(TENON_OUT_OF_MEMORY, "Out of memory for the service's reply") | TENON_HAS_TEXT;
}

static int32_t await_end(service_link *self, double deadline) {
  sys_lock(&self->lock);
  while (!self->has_ended && sys_wait(&self->changed, &self->lock, deadline)) continue;
  int32_t status =
      self->has_ended ? (int32_t)realm_fail(self->refusal, "%s", self->ending) | TENON_ENDED : TENON_PENDING;
  sys_unlock(&self->lock);
  return status;
}

int32_t tenon_link_wait(int32_t handle, double wait_ms) {
  service_link *self = handle_get(&link_type, handle);
  if (!self) return TENON_CLOSED;
  double deadline = sys_now() + wait_ms;
  if (!self->has_left) {
    channel_state state = channel_await(&self->work, deadline);
    if (state == CHANNEL_WAITING) return TENON_PENDING;
    if (state == CHANNEL_MESSAGE && is_the_answer(self)) return accept_reply(self);
    if (state == CHANNEL_NO_MEMORY) link_give_reason(self, "Out of memory for the service's reply");
    if (state != CHANNEL_CLOSED) link_give_reason(self, "The service sent something that answers no request");
    leave(self);
  }
  return await_end(self, deadline);
}

int32_t tenon_link_read_output(int32_t handle, int32_t index, double address, double byte_count) {
  service_link *self = handle_get(&link_type, handle);
  if (!self) return TENON_CLOSED;
  uint8_t *to;
  size_t size;
  uint64_t place[2];
  if (self->held && index >= 0 && (size_t)index < self->held_size / sizeof place &&
      to_pointer(address, &to) && to_size(byte_count, &size)) {
    memcpy(place, self->held + (size_t)index * sizeof place, sizeof place);
    if (place[1] == size && size <= self->held_size && place[0] <= self->held_size - size) {
      memcpy(to, self->held + place[0], size);
      return TENON_OK;
    }
  }
  return realm_fail(TENON_BACKEND_FAILED, "The service did not send output %d", index);
}

int32_t tenon_link_interrupt(int32_t handle) {
  service_link *self = handle_get(&link_type, handle);
  if (!self) return TENON_CLOSED;
  channel_post(self->control.socket,
               &(message_header){.kind = INTERRUPT, .instance = self->instance, .sequence = self->sequence},
               NULL);
  return TENON_OK;
}

int32_t tenon_link_leave(int32_t handle) {
  service_link *self = handle_get(&link_type, handle);
  if (self) leave(self);
  return self ? TENON_OK : TENON_CLOSED;
}

int32_t tenon_link_release(int32_t handle) {
  service_link *self = handle_take(&link_type, handle);
  if (self) abandon(self);
  return self ? TENON_OK : TENON_CLOSED;
}
