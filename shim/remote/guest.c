#define _GNU_SOURCE
#include "guest.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../core/system.h"
#include "../core/threads.h"
#include "../tenon.h"

/* This stops one who floods a socket from keeping the service from the others. */
#define MOST_READS_IN_A_TURN 64

guest guest_on(int control, const service_view *at) {
  return (guest){.control = channel_on(control, 0),
                 .lifeline = channel_on(-1, MOST_ENDING_BYTES),
                 .work = -1,
                 .wake = -1,
                 .output = -1,
                 .silent_at = at->now + FIRST_GRACE_MS};
}

void guest_close_descriptors(guest *self) {
  channel_close(&self->control);
  channel_close(&self->lifeline);
  os_close(&self->work);
  os_close(&self->wake);
  os_close(&self->output);
}

/* It is dropped if stderr is full, since waiting would stop every client's heartbeats. */
__attribute__((format(printf, 1, 2))) static void log_line(const char *format, ...) {
  char line[MOST_ENDING_BYTES];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(line, sizeof line, format, arguments);
  va_end(arguments);
  if (poll(&(struct pollfd){STDERR_FILENO, POLLOUT, 0}, 1, 0) > 0) sys_write_error(line, strlen(line));
}

static void kill_worker(guest *self) {
  if (self->worker) kill(self->worker, SIGKILL);
  self->was_killed = true;
}

static void leave(guest *self, const service_view *at) {
  if (!self->worker) self->state = GUEST_GONE;
  if (self->state != GUEST_SERVED) return;
  self->state = GUEST_LEAVING;
  self->kill_at = at->now + (at->settings->path[0] ? SHARED_PATIENCE_MS : PRIVATE_PATIENCE_MS);
  if (self->is_stopped || !channel_post(self->lifeline.socket, &(message_header){.kind = LEAVE}, NULL))
    kill_worker(self);
}

void guest_dismiss(guest *self, const service_view *at, tenon_status refusal, const char *format, ...) {
  char reason[MOST_ENDING_BYTES];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(reason, sizeof reason, format, arguments);
  va_end(arguments);
  channel_post(self->control.socket, &(message_header){.size = (uint32_t)strlen(reason), ENDED, refusal},
               reason);
  channel_close(&self->control);
  leave(self, at);
}

static void hear_greeting(guest *self, const service_view *at) {
  const message_header *hello = &self->control.header;
  self->capabilities = hello->flags & at->settings->capabilities;
  self->work = channel_take(&self->control, 0);
  self->wake = channel_take(&self->control, 1);
  self->state = GUEST_WAITING;
  if (hello->kind != HELLO || hello->first != PROTOCOL_MAGIC)
    guest_dismiss(self, at, TENON_UNSUPPORTED, "This is Tenon's service, and that was not its greeting");
  else if (hello->second != WHOLE_VERSION)
    guest_dismiss(self, at, TENON_UNSUPPORTED,
                  "The service speaks version %d.%d of the protocol, and the client %u.%u. Start the service "
                  "from the client's version of Tenon",
                  PROTOCOL_VERSION, TENON_ABI, (uint32_t)(hello->second >> 32), (uint32_t)hello->second);
  else if (self->control.brought.were_lost)
    guest_dismiss(self, at, TENON_LIMIT_EXCEEDED, "The service has run out of file descriptors");
  else if (self->work < 0)
    guest_dismiss(self, at, TENON_INVALID_ARGUMENT, "The greeting brought no work socket");
}

static void hear_message(guest *self, const service_view *at) {
  const message_header *header = &self->control.header;
  if (self->state == GUEST_GREETING)
    hear_greeting(self, at);
  else if (header->kind == HEARTBEAT)
    self->silent_at = at->now + LATER_GRACE_MS;
  else if (header->kind != INTERRUPT)
    guest_dismiss(self, at, TENON_OK, "The service takes no control message of kind %u", header->kind);
  else if (header->instance == self->instance)
    channel_post(self->lifeline.socket, header, NULL);
}

static void hear_client(guest *self, const service_view *at) {
  for (int turn = 0; turn < MOST_READS_IN_A_TURN && self->control.socket >= 0 && !self->has_hung_up; turn++) {
    channel_state state = channel_receive(&self->control);
    if (state == CHANNEL_WAITING) return;
    if (state == CHANNEL_MESSAGE) hear_message(self, at);
    if (state == CHANNEL_TOO_LONG) guest_dismiss(self, at, TENON_OK, "A control message was too long");
    if ((self->has_hung_up = state == CHANNEL_CLOSED)) leave(self, at);
  }
}

static void hear_lifeline(guest *self, const service_view *at) {
  channel_state state = self->lifeline.socket < 0 ? CHANNEL_WAITING : channel_receive(&self->lifeline);
  if (state == CHANNEL_WAITING) return;
  const char *failure = channel_text(&self->lifeline);
  if (state != CHANNEL_MESSAGE) {
    channel_close(&self->lifeline);
  } else if (at->settings->path[0]) {
    self->state = GUEST_KEPT;
    guest_dismiss(self, at, TENON_BACKEND_FAILED, "%s", failure);
    log_line("tenon: process %d could not release its model, and keeps its slot until it ends: %s\n",
             (int)self->worker, failure);
  } else {
    kill_worker(self);
  }
}

/* This keeps the end of what the worker prints. */
static void hear_output(guest *self) {
  char text[sizeof self->last_words - 1];
  for (int turn = 0; turn < MOST_READS_IN_A_TURN && self->output >= 0; turn++) {
    ssize_t count = read(self->output, text, sizeof text);
    if (count == 0) os_close(&self->output);
    if (count <= 0) return;
    size_t size = (size_t)count, had = strlen(self->last_words);
    size_t kept = had + size > sizeof text ? sizeof text - size : had;
    memmove(self->last_words, self->last_words + had - kept, kept);
    for (size_t i = 0; i < size; i++) self->last_words[kept + i] = text[i] ? text[i] : ' ';
    self->last_words[kept + size] = '\0';
  }
}

void guest_attend(guest *self, const service_view *at) {
  hear_client(self, at);
  hear_lifeline(self, at);
  hear_output(self);
  bool is_due = self->state == GUEST_LEAVING || (self->state == GUEST_SERVED && self->is_stopped);
  if (is_due && at->now >= self->kill_at) kill_worker(self);
  if (self->control.socket < 0) return;
  if (self->state <= GUEST_SERVED && at->now >= self->silent_at) {
    guest_dismiss(self, at, TENON_OK, "The service gave up the model, since this process sent no heartbeats");
  } else if (self->state != GUEST_GREETING && at->now >= self->next_beat) {
    channel_post(self->control.socket, &(message_header){.kind = HEARTBEAT}, NULL);
    self->next_beat = at->now + HEARTBEAT_MS / 2;
  }
}

/* The worker is a new program, since on macOS one that was only forked cannot use Metal or Core ML. */
static bool start_worker(guest *self, const service_view *at) {
  int lifeline[2] = {-1, -1}, output[2] = {-1, -1};
  const worker_settings given = {self->work, self->wake, self->instance, self->capabilities,
                                 .is_shared = at->settings->path[0]};
  os_set_inherited(self->work, true);
  os_set_inherited(self->wake, true);
  pid_t worker;
  bool is_started = os_socket_pair(lifeline) && os_pipe(output) &&
                    os_start(worker_command(at->settings->launcher, &given, &(command_words){0}), lifeline[1],
                             output[1], &worker);
  if (is_started) self->worker = worker;
  self->lifeline.socket = lifeline[0];
  self->output = output[0];
  os_close(&lifeline[1]);
  os_close(&output[1]);
  os_close(&self->work);
  os_close(&self->wake);
  return is_started;
}

void guest_start_worker(guest *self, uint64_t instance, const service_view *at) {
  self->instance = instance;
  if (start_worker(self, at))
    self->state = GUEST_SERVED;
  else if (errno == ENOENT)
    guest_dismiss(self, at, TENON_BACKEND_FAILED,
                  "The service's program, %s, has been removed. Restart the service", at->settings->launcher);
  else
    guest_dismiss(self, at, TENON_LIMIT_EXCEEDED, "The service cannot start a process: %s",
                  threads_last_error());
}

static void report_end(guest *self, int status, const service_view *at) {
  char how[64] = "was stopped, as by SIGSTOP, and so was killed";
  if (!self->is_stopped || !self->was_killed) os_describe_status(status, how, sizeof how);
  hear_output(self);
  const char *words = self->last_words + strspn(self->last_words, " \n");
  int worker = (int)self->worker;
  self->worker = 0;
  if (status && at->settings->path[0]) log_line("tenon: process %d %s\n%s", worker, how, words);
  guest_dismiss(self, at, TENON_OK, "The service's process %d %s%s%s", worker, how,
                words[0] ? ". Its last words:\n" : "", words);
}

void guest_hear_of_worker(guest *self, int status, const service_view *at) {
  if (WIFEXITED(status) || WIFSIGNALED(status)) {
    report_end(self, status, at);
  } else if ((self->is_stopped = !WIFCONTINUED(status))) {
    double due = at->now + LATER_GRACE_MS;
    if (self->state == GUEST_SERVED || due < self->kill_at) self->kill_at = due;
  }
}
