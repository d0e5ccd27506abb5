/* Strings, sequences, maps and optional values travel packed, in the machine's byte order:
     value    = u32 kind, u32 count, body
     nothing  : count is 0, and there is no body
     tensor   : count is the rank; i64 dims[rank], u64 dtype, u64 size, `size` bytes, zeros up to a multiple
                of 8. Each string in those bytes is a u32 length followed by UTF-8
     sequence : `count` values
     map      : count is 2; a tensor of keys, then a tensor of values
   The core does not look inside, so these helpers check all that they read. */
#ifndef TENON_PACKED_H
#define TENON_PACKED_H

#include "support.h"

typedef struct tenon_reader {
  uint8_t *at;
  size_t left;
} tenon_reader;

static inline tenon_reader tenon_reader_of(const tenon_value *value) {
  tenon_reader reader = {(uint8_t *)value->data, value->size};
  return reader;
}

/* This returns the next `size` bytes, or NULL if there are not so many. It also fills `copy`, if given. */
static inline uint8_t *tenon_take(tenon_reader *from, void *copy, uint64_t size) {
  if (size > from->left) return NULL;
  if (copy) memcpy(copy, from->at, size);
  from->left -= size;
  return (from->at += size) - size;
}

/* This and the next three return false if the value is malformed. */
static inline bool tenon_take_header(tenon_reader *from, uint32_t *kind, uint32_t *count) {
  return tenon_take(from, kind, sizeof *kind) && tenon_take(from, count, sizeof *count);
}

/* This reads the body of a tensor into its shape, data and size. It does not check one against another. */
static inline bool tenon_take_tensor(tenon_reader *from, uint32_t rank, tenon_dtype *dtype,
                                     tenon_value *tensor) {
  uint64_t code, size;
  if (rank > TENON_MAX_RANK || !tenon_take(from, tensor->dims, rank * sizeof *tensor->dims) ||
      !tenon_take(from, &code, sizeof code) || !tenon_take(from, &size, sizeof size) ||
      code >= TENON_DTYPE_COUNT)
    return false;
  *dtype = (tenon_dtype)code;
  tensor->rank = rank;
  tensor->size = size;
  tensor->data = tenon_take(from, NULL, size);
  return tensor->data && tenon_take(from, NULL, -size & 7);
}

/* The strings of a tensor have been checked, so `tenon_next_string` can be called `count` times. */
typedef struct tenon_strings {
  size_t count;
  uint32_t longest;
  tenon_reader rest;
} tenon_strings;

static inline const char *tenon_next_string(tenon_strings *strings, uint32_t *length) {
  *length = 0;
  if (!tenon_take(&strings->rest, length, sizeof *length)) return NULL;
  return (const char *)tenon_take(&strings->rest, NULL, *length);
}

/* `tensor` is one of strings, from `tenon_take_tensor`. */
static inline bool tenon_find_strings(const tenon_value *tensor, tenon_strings *strings) {
  tenon_value counted = *tensor;
  if (!tenon_measure_value(&counted, 1)) return false;
  tenon_strings walked = {counted.size, 0, tenon_reader_of(tensor)};
  *strings = walked;
  for (size_t i = 0; i < walked.count; i++) {
    uint32_t length;
    if (!tenon_next_string(&walked, &length)) return false;
    if (length > strings->longest) strings->longest = length;
  }
  return true;
}

/* This reads a whole input that must be a tensor of strings. */
static inline bool tenon_read_strings(const tenon_value *input, tenon_value *tensor, tenon_strings *strings) {
  tenon_reader from = tenon_reader_of(input);
  uint32_t kind, rank;
  tenon_dtype dtype;
  return tenon_take_header(&from, &kind, &rank) && kind == TENON_TENSOR &&
         tenon_take_tensor(&from, rank, &dtype, tensor) && dtype == TENON_STRING &&
         tenon_find_strings(tensor, strings);
}

/* The writers leave a failure in the buffer, so the caller checks `failed` once, at the end. */
static inline void tenon_put_header(const tenon_core *core, tenon_buffer *to, tenon_kind kind,
                                    uint32_t count) {
  const uint32_t header[] = {kind, count};
  core->append(to, header, sizeof header);
}

/* The tensor's bytes or strings are appended next. `tenon_end_tensor` takes what this returns. */
static inline size_t tenon_begin_tensor(const tenon_core *core, tenon_buffer *to, tenon_dtype dtype,
                                        const tenon_value *shape) {
  const uint64_t dtype_and_size[] = {dtype, 0};
  tenon_put_header(core, to, TENON_TENSOR, shape->rank);
  core->append(to, shape->dims, shape->rank * sizeof *shape->dims);
  core->append(to, dtype_and_size, sizeof dtype_and_size);
  return to->size;
}

/* This returns where the text went, or NULL. With `text` NULL, the caller writes it there. */
static inline void *tenon_put_string(const tenon_core *core, tenon_buffer *to, const void *text,
                                     uint32_t length) {
  core->append(to, &length, sizeof length);
  return core->append(to, text, length);
}

static inline void tenon_end_tensor(const tenon_core *core, tenon_buffer *to, size_t start) {
  if (to->failed) return;
  const uint64_t size = to->size - start;
  memcpy(to->data + start - sizeof size, &size, sizeof size);
  core->append(to, NULL, -size & 7);
}

#endif
