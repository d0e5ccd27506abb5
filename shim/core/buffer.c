#include "buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool reserve(tenon_buffer *buffer, size_t extra) {
  if (extra > SIZE_MAX / 2 - buffer->size) return false;
  size_t needed = buffer->size + extra;
  if (buffer->data && needed <= buffer->capacity) return true;
  size_t capacity = needed + needed / 2 + 64;
  uint8_t *data = realloc(buffer->data, capacity);
  if (!data) return false;
  buffer->data = data;
  buffer->capacity = capacity;
  return true;
}

void *buffer_append(tenon_buffer *buffer, const void *data, size_t size) {
  if (buffer->failed || (buffer->failed = !reserve(buffer, size))) return NULL;
  uint8_t *end = buffer->data + buffer->size;
  buffer->size += size;
  return data ? memcpy(end, data, size) : memset(end, 0, size);
}

void buffer_print(tenon_buffer *buffer, const char *format, ...) {
  char text[256];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  buffer_append(buffer, text, strlen(text));
}

void buffer_json(tenon_buffer *buffer, const char *prefix, const char *text) {
  buffer_print(buffer, "%s%s", prefix, text ? "\"" : "null");
  if (!text) return;
  for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
    if (*at < ' ' || *at == '"' || *at == '\\')
      buffer_print(buffer, "\\u%04x", *at);
    else
      buffer_append(buffer, at, 1);
  }
  buffer_append(buffer, "\"", 1);
}

void buffer_clear(tenon_buffer *buffer) {
  buffer->size = 0;
  buffer->failed = false;
}

void buffer_free(tenon_buffer *buffer) {
  free(buffer->data);
  *buffer = (tenon_buffer){0};
}
