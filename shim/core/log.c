#include "log.h"

#include <stdio.h>
#include <string.h>

#include "buffer.h"
#include "system.h"

#define QUEUE_LIMIT_BYTES (1u << 20)

static sys_mutex lock = SYS_MUTEX_INIT;
static log_queue shared_queue;
static _Thread_local log_queue *thread_queue;
static bool is_echoed;

void log_direct_to(log_queue *queue) { thread_queue = queue; }
void log_echo_to_stderr(void) { is_echoed = true; }
bool log_is_echoed(void) { return is_echoed; }

/* A line is added whole or not at all. */
static bool add_line(tenon_buffer *lines, tenon_log_level level, const char *message) {
  size_t size = lines->size;
  buffer_print(lines, "{\"level\":%d", level);
  buffer_json(lines, ",\"message\":", message);
  buffer_print(lines, "}\n");
  if (!lines->failed) return true;
  lines->size = size;
  return lines->failed = false;
}

void log_write(tenon_log_level level, const char *message) {
  log_queue *queue = thread_queue ? thread_queue : &shared_queue;
  if (is_echoed && level > TENON_LOG_INFO && message) {
    sys_write_error(message, strlen(message));
    sys_write_error("\n", 1);
  }
  sys_lock(&lock);
  if (queue->lines.size >= QUEUE_LIMIT_BYTES || !add_line(&queue->lines, level, message ? message : ""))
    queue->dropped++;
  atomic_store(&queue->waiting, true);
  sys_unlock(&lock);
}

bool log_is_waiting(log_queue *queue) {
  return atomic_load_explicit(&queue->waiting, memory_order_relaxed) ||
         atomic_load_explicit(&shared_queue.waiting, memory_order_relaxed);
}

/* This accounts for what did not fit, and returns the length of the text. */
static size_t settle(log_queue *queue) {
  if (queue->dropped) {
    char message[64];
    snprintf(message, sizeof message, "%u more messages were dropped", queue->dropped);
    if (add_line(&queue->lines, TENON_LOG_WARNING, message)) queue->dropped = 0;
  }
  return queue->lines.size;
}

static uint8_t *drain(log_queue *queue, uint8_t *text) {
  size_t size = queue->lines.size;
  if (size) memcpy(text, queue->lines.data, size);
  buffer_free(&queue->lines);
  atomic_store(&queue->waiting, false);
  return text + size;
}

size_t log_take(log_queue *queue, uint8_t *text, size_t capacity) {
  sys_lock(&lock);
  size_t size = settle(queue) + settle(&shared_queue);
  if (size <= capacity) drain(&shared_queue, drain(queue, text));
  sys_unlock(&lock);
  return size;
}
