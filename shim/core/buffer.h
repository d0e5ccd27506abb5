/* These append to a buffer: bytes, and the little JSON that the shim writes. */
#ifndef TENON_BUFFER_H
#define TENON_BUFFER_H

#include "../backend.h"

/* This returns where the bytes went, or NULL. With `data` NULL it appends zeros. */
void *buffer_append(tenon_buffer *buffer, const void *data, size_t size);
/* This is for numbers and punctuation, and appends at most 255 bytes. */
void buffer_print(tenon_buffer *buffer, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* This appends `prefix`, then `text` as a JSON string, or null. */
void buffer_json(tenon_buffer *buffer, const char *prefix, const char *text);
void buffer_clear(tenon_buffer *buffer);
void buffer_free(tenon_buffer *buffer);

#endif
