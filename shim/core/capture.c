#include "capture.h"

#include <stdio.h>
#include <string.h>

#include "buffer.h"
#include "log.h"
#include "system.h"

#define KEPT_BYTES (64u << 10)
/* The first lines give the cause, and the rest how it was passed up. */
#define QUOTED_BYTES 1500

static _Thread_local capture *current;

/* The last words of libstdc++, assert, glog and loggers like it, such as Paddle Lite's, begin with these. */
static bool is_fatal(const char *text, size_t size) {
  static const char *const marks[] = {"terminate called", "Assertion ", "Check failed", "[F ", "FATAL"};
  for (size_t i = 0; i < sizeof marks / sizeof *marks; i++)
    for (size_t at = 0, length = strlen(marks[i]); at + length <= size; at++)
      if (memcmp(text + at, marks[i], length) == 0) return true;
  return false;
}

static bool take(const char *text, size_t size) {
  capture *self = current;
  if (!self) return false;
  if (!self->is_echoed && (self->is_echoed = is_fatal(text, size)) && self->text.size)
    sys_write_error(self->text.data, self->text.size);
  if (self->is_echoed) sys_write_error(text, size);
  if (self->text.size < KEPT_BYTES) buffer_append(&self->text, text, size);
  return true;
}

void capture_quote(const char *text) {
  size_t size = strlen(text);
  if (!take(text, size))
    log_write(TENON_LOG_INFO, text);
  else if (size && text[size - 1] != '\n')
    take("\n", 1);
}

void capture_begin(capture *self) {
  *self = (capture){.is_echoed = log_is_echoed()};
  current = self;
  sys_streams_divert(take);
}

/* This logs the lines at the start that the vendor marks as news, which explain no failure. It returns the
   rest. */
static char *log_news(char *text) {
  for (char *end; strncmp(text, "INFO: ", 6) == 0 && (end = strchr(text, '\n')); text = end + 1) {
    *end = '\0';
    log_write(TENON_LOG_INFO, text);
  }
  return text;
}

static void deliver(char *text, tenon_report *failed) {
  if (failed) text = log_news(text);
  size_t end = strlen(text), used = failed ? strlen(failed->error) : 0;
  while (end && strchr(" \r\n", text[end - 1])) text[--end] = '\0';
  if (end && failed)
    snprintf(failed->error + used, sizeof failed->error - used, "\n%.*s", QUOTED_BYTES, text);
  else if (end)
    log_write(TENON_LOG_INFO, text);
}

void capture_end(capture *self, tenon_report *failed) {
  sys_streams_restore();
  current = NULL;
  if (!self->text.size) return;
  if (buffer_append(&self->text, NULL, 1)) deliver((char *)self->text.data, failed);
  buffer_free(&self->text);
}
