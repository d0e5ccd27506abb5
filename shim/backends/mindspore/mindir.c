/* Reads the nodes of a MindIR file, which is protobuf. */
#define _POSIX_C_SOURCE 200809L
#include <stdio.h>

#include "flow.h"

enum { MODEL_GRAPH = 7, GRAPH_NODE = 1, GRAPH_INPUT = 5, PORT_NAME = 1 };
enum { NODE_INPUT = 1, NODE_OUTPUT, NODE_OPERATOR = 4 };
enum { VARINT, FIXED_64, DELIMITED, FIXED_32 = 5 };

typedef struct span {
  const char *data;
  size_t size;
} span;

typedef struct value {
  span name;
  ms_sources sources;
} value;

/* They are sorted by name. */
typedef struct values {
  value *all;
  size_t count;
} values;

static span take(span *from, uint64_t size) {
  span taken = {from->data, size < from->size ? (size_t)size : from->size};
  from->data += taken.size;
  from->size -= taken.size;
  return taken;
}

static uint64_t take_varint(span *from) {
  uint64_t number = 0;
  for (int shift = 0; from->size && shift < 64; shift += 7) {
    uint8_t byte = (uint8_t)*take(from, 1).data;
    number |= (uint64_t)(byte & 0x7f) << shift;
    if (byte < 0x80) break;
  }
  return number;
}

/* Moves past the next text or message that has this field number. */
static bool next(span *message, uint64_t field, span *found) {
  while (message->size) {
    uint64_t tag = take_varint(message);
    if (tag % 8 == VARINT)
      take_varint(message);
    else if (tag % 8 != DELIMITED)
      take(message, tag % 8 == FIXED_64 ? 8 : tag % 8 == FIXED_32 ? 4 : SIZE_MAX);
    else if (*found = take(message, take_varint(message)), tag / 8 == field)
      return true;
  }
  return false;
}

static span first(span message, uint64_t field) {
  span found;
  return next(&message, field, &found) ? found : (span){"", 0};
}

static int compare(const void *a, const void *b) {
  span left = ((const value *)a)->name, right = ((const value *)b)->name;
  return left.size != right.size ? (left.size < right.size ? -1 : 1)
                                 : memcmp(left.data, right.data, left.size);
}

static ms_sources *sources_of(values known, span name) {
  value *found =
      known.count ? bsearch(&(value){.name = name}, known.all, known.count, sizeof(value), compare) : NULL;
  return found ? &found->sources : NULL;
}

/* An operator is "Range", or refers to one as "REF::Range:2". */
static uint8_t type_of(span node) {
  span name = first(node, NODE_OPERATOR);
  if (name.size > 5 && memcmp(name.data, "REF::", 5) == 0) take(&name, 5);
  const char *colon = memchr(name.data, ':', name.size);
  return ms_type_named(name.data, colon ? (size_t)(colon - name.data) : name.size);
}

static bool follow(const tenon_core *core, span graph, ms_outline *outline) {
  tenon_buffer list = {0};
  span item, name;
  size_t index = 0;
  for (span rest = graph; next(&rest, GRAPH_INPUT, &item);) {
    value input = {first(item, PORT_NAME), {.of_values = ms_input_bit(index++), .varies = true}};
    core->append(&list, &input, sizeof input);
  }
  for (span rest = graph; next(&rest, GRAPH_NODE, &item);)
    core->append(&list, &(value){.name = first(item, NODE_OUTPUT)}, sizeof(value));
  values known = {(value *)(void *)list.data, list.failed ? 0 : list.size / sizeof(value)};
  if (known.count) qsort(known.all, known.count, sizeof(value), compare);

  for (span rest = graph; known.count && next(&rest, GRAPH_NODE, &item);) {
    ms_step step = {.type = type_of(item)};
    for (span node = item; next(&node, NODE_INPUT, &name);)
      ms_add_input(&step, sources_of(known, name), outline);
    *sources_of(known, first(item, NODE_OUTPUT)) = ms_result_of(&step, outline);
  }
  free(list.data);
  return !list.failed;
}

tenon_status ms_follow_mindir(const tenon_core *core, const tenon_file *source, ms_outline *outline,
                              tenon_report *report) {
  /* A model is given by its path only where its weights may be in other files. */
  tenon_buffer read = {0};
  FILE *file = source->path ? fopen(source->path, "rb") : NULL;
  char piece[8192];
  for (size_t size; file && (size = fread(piece, 1, sizeof piece, file));) core->append(&read, piece, size);
  if (file) fclose(file);
  span model = source->path ? (span){(const char *)read.data, read.size}
                            : (span){(const char *)source->data, source->size};
  bool is_done = !read.failed && follow(core, first(model, MODEL_GRAPH), outline);
  free(read.data);
  return is_done ? TENON_OK : tenon_out_of_memory(core, report);
}
