/* Vendors log from any thread, and the shim never calls JavaScript, so messages wait in queues. */
#ifndef TENON_LOG_H
#define TENON_LOG_H

#include <stdatomic.h>

#include "../backend.h"

typedef struct log_queue {
  tenon_buffer lines;
  uint32_t dropped;
  atomic_bool waiting;
} log_queue;

/* This sends this thread's messages to `queue`. Threads that have none share one, which any reader takes. */
void log_direct_to(log_queue *queue);
void log_write(tenon_log_level level, const char *message);
/* From now on, messages and what vendors print also go to stderr, where they outlive a crash. */
void log_echo_to_stderr(void);
bool log_is_echoed(void);
bool log_is_waiting(log_queue *queue);
/* This returns the length of the waiting text, and takes it if it fits. */
size_t log_take(log_queue *queue, uint8_t *text, size_t capacity);

#endif
