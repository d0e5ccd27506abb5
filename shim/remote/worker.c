/* A worker is the process that has one client's model. A message that makes no sense ends it, with the reason
   as its last words. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "../core/buffer.h"
#include "lifeline.h"
#include "regions.h"
#include "service.h"
#include "shared-table.h"

#define REFUSED_STATUS 3

typedef struct worker {
  channel work;
  int wake, lifeline;
  uint64_t instance, sequence;
  unsigned capabilities;
  int32_t handle;
  session *model;
  tenon_buffer info; /* what the load said */
  tenon_buffer body; /* of the next reply */
} worker;

static void add_text(tenon_buffer *body, int32_t (*read)(uint8_t *, int32_t)) {
  uint8_t none;
  for (int32_t size = read(&none, 0), capacity = -1; size > capacity;) {
    uint8_t *text = buffer_append(body, NULL, (size_t)(capacity = size));
    if (!text) return;
    size = read(text, capacity);
    body->size -= (size_t)(size > capacity ? capacity : capacity - size);
  }
}

/* `outcome` is an operation's. The body may have a reply in it already. */
static void reply(worker *self, int32_t outcome, int held) {
  tenon_buffer *body = &self->body;
  tenon_status status = outcome & ~TENON_HAS_LOGS;
  if (status) add_text(body, tenon_read_reply);
  size_t text_size = body->size;
  if (outcome & TENON_HAS_LOGS && buffer_append(body, NULL, 1)) add_text(body, tenon_read_logs);
  if (body->size > MOST_REPLY_BYTES) body->size = text_size;
  if (body->failed) {
    status = TENON_OUT_OF_MEMORY;
    body->size = 0;
  }
  int wake = self->work.header.flags & 1 ? self->wake : -1;
  message_header header = {.size = (uint32_t)body->size, REPLY, status, self->instance, self->sequence};
  channel_send(self->work.socket, &header, body->data, &(descriptors){{held}, .count = held >= 0}, wake);
  if (wake >= 0) sys_wake_send(wake);
  buffer_free(body);
}

static int32_t give_model_info(worker *self) {
  if (self->info.failed) return realm_fail(TENON_OUT_OF_MEMORY, "Out of memory for the model's description");
  if (self->info.size > MOST_MODEL_INFO_BYTES)
    return realm_fail(TENON_LIMIT_EXCEEDED,
                      "its names and metadata take %zu bytes, and a service sends at most %u",
                      self->info.size, MOST_MODEL_INFO_BYTES);
  if (self->info.size) buffer_append(&self->body, self->info.data, self->info.size);
  return TENON_OK;
}

static int32_t operate(worker *self, tenon_operation operation) {
  int32_t outcome = tenon_call(self->handle, operation);
  buffer_free(&self->info);
  if (operation <= TENON_LOAD && !(outcome & ~TENON_HAS_LOGS))
    add_text(operation == TENON_LOAD ? &self->info : &self->body, tenon_read_reply);
  return outcome;
}

static int32_t step(bool is_done) {
  return is_done ? TENON_OK : realm_fail(TENON_INVALID_ARGUMENT, "The slot table has no such slot");
}

static int32_t perform(worker *self, const message_header *request, int *held) {
  switch (request->kind) {
    case REQUEST_RUN: {
      shared_table_take_inputs(self->model, ALL_SLOTS);
      int32_t outcome = shared_table_run(self->model, held);
      shared_table_give_outputs(self->model, ALL_SLOTS);
      return outcome;
    }
    case SET_INPUT: return step(shared_table_take_inputs(self->model, request->first));
    case INVOKE: return shared_table_run(self->model, held);
    case GET_OUTPUT: return step(shared_table_give_outputs(self->model, request->first));
    case GET_MODEL_INFO: return give_model_info(self);
    case REQUEST_CONTROL: return operate(self, TENON_CONTROL);
    case REQUEST_READ_KEPT: return shared_table_read_kept(self->model);
    default: return operate(self, (tenon_operation)(request->kind - REQUEST_INIT));
  }
}

/* This and the next two return what is wrong, or NULL. */
static const char *answer(worker *self, const message_header *request) {
  if (request->sequence != ++self->sequence) return "a request is out of sequence";
  if (request->kind == REQUEST_RUN && !(self->capabilities & FUSED_RUN)) return "FUSED_RUN was not agreed";
  int held = -1;
  lifeline_begin(request->sequence);
  int32_t outcome = perform(self, request, &held);
  lifeline_end();
  reply(self, outcome, held);
  os_close(&held);
  return NULL;
}

static const char *take_texts(worker *self, const message_header *message) {
  const char *first = channel_text(&self->work), *second = first + strlen(first) + 1;
  if (second >= first + message->size || second + strlen(second) + 1 != first + message->size)
    return "a message does not have two texts";
  bool is_done;
  if (message->kind == SET_ENVIRONMENT) {
    is_done = sys_set_environment(first, second);
  } else if (message->kind == ADD_OPTION) {
    is_done = request_add_option(&self->model->request, first, second);
  } else {
    block *memory = message->first <= INT32_MAX ? region_find((int32_t)message->first) : NULL;
    if (message->first && (!memory || message->second > memory->size))
      return "a file lies outside its region";
    is_done = request_add_file(&self->model->request, first, second, memory, (size_t)message->second);
  }
  return is_done ? NULL : "there is no memory for a text";
}

static const char *take(worker *self, const message_header *message) {
  if (message->instance != self->instance)
    return "a message is for another instance, which may have had this slot";
  if (message->kind >= REQUEST_INIT && message->kind <= REQUEST_READ_KEPT) return answer(self, message);
  const descriptors *brought = &self->work.brought;
  switch (message->kind) {
    case SET_ENVIRONMENT:
    case ADD_OPTION:
    case ADD_FILE: return take_texts(self, message);
    case ADD_REGION:
      return region_add(message->first, brought->count ? brought->each[0] : -1, message->second);
    case DROP_REGION: return region_drop(message->first);
    case SET_SLOT_TABLE: return shared_table_open(self->model, message->first, message->second);
    default: return "a message is of no known kind";
  }
}

/* Vendors' static destructors are not run: several crash, and the system frees all that they would. */
static _Noreturn void finish(worker *self, const char *problem) {
  if (problem) fprintf(stderr, "The service refused to go on: %s\n", problem);
  if (!(tenon_call(self->handle, TENON_CLOSE) & ~TENON_HAS_LOGS)) {
    fflush(NULL);
    _exit(problem ? REFUSED_STATUS : 0);
  }
  const char *error = self->model->report.error;
  channel_post(self->lifeline, &(message_header){.size = (uint32_t)strlen(error), CLEAN_UP_FAILED}, error);
  for (;;) pause();
}

void worker_run(const worker_settings *settings, int lifeline) {
  service_handle_stop_signals(settings->is_shared ? SIG_DFL : SIG_IGN, SIG_IGN);
  os_unblock_signals();
  os_signal_on_parent_end(SIGKILL);
  setvbuf(stdout, NULL, _IONBF, 0);
  log_echo_to_stderr();
  worker self = {channel_on(settings->work, MOST_REQUEST_BYTES), settings->wake, lifeline, settings->instance,
                 .capabilities = settings->capabilities};
  self.model = session_get(self.handle = tenon_session_create());
  if (!self.model || !lifeline_start(lifeline, self.model, settings->work)) {
    fprintf(stderr, "The service could not begin: %s\n", self.model ? threads_last_error() : "out of memory");
    _exit(1);
  }

  self.work.header.flags = 1;
  buffer_print(&self.body, "{\"pid\":%d,\"capabilities\":%u}\n", (int)getpid(), self.capabilities);
  reply(&self, TENON_OK, -1);
  for (;;) {
    channel_state state = channel_await(&self.work, INFINITY);
    if (state == CHANNEL_CLOSED) finish(&self, NULL);
    if (state == CHANNEL_TOO_LONG) finish(&self, "a message is too long");
    if (state == CHANNEL_NO_MEMORY) finish(&self, "there is no memory for a message");
    const char *problem = take(&self, &self.work.header);
    if (problem) finish(&self, problem);
  }
}
