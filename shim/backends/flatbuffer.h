/* Reads a FlatBuffer that may be damaged. Whatever lies outside it reads as absent, and marks it broken. */
#ifndef TENON_FLATBUFFER_H
#define TENON_FLATBUFFER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Many offsets can lead to one table, so a small file could take for ever to walk. A reader has this many
   steps, each a number or a character, after which everything reads as absent. */
#define FLAT_FREE_STEPS ((uint64_t)1 << 26)
#define FLAT_STEPS_A_BYTE 16
#define FLAT_TANGLED "its tables refer to each other more often than a file of its size may"

typedef struct flat {
  const uint8_t *data;
  size_t size;
  bool broken;
  uint64_t steps;
} flat;

/* A table is its position, and 0 is an absent one. */
typedef size_t flat_table;

typedef struct flat_vector {
  size_t start;
  uint32_t count;
} flat_vector;

static inline flat flat_over(const void *data, size_t size) {
  flat self = {(const uint8_t *)data, size, false, 0};
  return self;
}

static inline bool flat_is_tangled(const flat *self) {
  return self->steps > FLAT_FREE_STEPS + FLAT_STEPS_A_BYTE * (uint64_t)self->size;
}

static inline bool flat_holds(flat *self, size_t at, size_t size) {
  self->steps++;
  if (at <= self->size && size <= self->size - at && !flat_is_tangled(self)) return true;
  self->broken = true;
  return false;
}

/* An unsigned little-endian number of up to 8 bytes. */
static inline uint64_t flat_read(flat *self, size_t at, size_t size) {
  uint64_t value = 0;
  if (flat_holds(self, at, size)) memcpy(&value, self->data + at, size);
  return value;
}

static inline size_t flat_follow(flat *self, size_t at) { return at + flat_read(self, at, 4); }
static inline flat_table flat_root(flat *self) { return flat_follow(self, 0); }

/* Where a field is, by its place in the schema; 0 if it is absent. */
static inline size_t flat_field(flat *self, flat_table table, unsigned field) {
  if (!table) return 0;
  size_t layout = table - (size_t)(int64_t)(int32_t)flat_read(self, table, 4), entry = 4 + 2 * field;
  size_t offset = entry < flat_read(self, layout, 2) ? flat_read(self, layout + entry, 2) : 0;
  return offset ? table + offset : 0;
}

/* An absent number is 0. */
static inline uint64_t flat_number(flat *self, flat_table table, unsigned field, size_t size) {
  size_t at = flat_field(self, table, field);
  return at ? flat_read(self, at, size) : 0;
}

static inline flat_table flat_child(flat *self, flat_table table, unsigned field) {
  size_t at = flat_field(self, table, field);
  return at ? flat_follow(self, at) : 0;
}

static inline flat_vector flat_vector_at(flat *self, size_t at, size_t element_size) {
  flat_vector vector = {at + 4, at ? (uint32_t)flat_read(self, at, 4) : 0};
  if (at && !flat_holds(self, vector.start, vector.count * element_size)) vector.count = 0;
  return vector;
}

/* Tables and strings are elements of 4 bytes. */
static inline flat_vector flat_list(flat *self, flat_table table, unsigned field, size_t element_size) {
  return flat_vector_at(self, flat_child(self, table, field), element_size);
}

static inline int32_t flat_int(flat *self, flat_vector vector, size_t index) {
  return index < vector.count ? (int32_t)flat_read(self, vector.start + 4 * index, 4) : -1;
}

static inline flat_table flat_item(flat *self, flat_vector vector, size_t index) {
  if (index < vector.count) return flat_follow(self, vector.start + 4 * index);
  self->broken = true;
  return 0;
}

/* An absent string is empty. The text is the buffer's. */
static inline const char *flat_string_at(flat *self, size_t at) {
  flat_vector text = flat_vector_at(self, at, 1);
  self->steps += text.count;
  if (!text.count || !flat_holds(self, text.start + text.count, 1)) return "";
  if (self->data[text.start + text.count] == 0) return (const char *)self->data + text.start;
  self->broken = true;
  return "";
}

static inline const char *flat_string(flat *self, flat_table table, unsigned field) {
  return flat_string_at(self, flat_child(self, table, field));
}

#endif
