/* What is read from a model's file and from the library's, because no call of the library tells it. */
#include <errno.h>
#include <stdio.h>

#include "rknn.h"

#define NEWEST_FORMAT 6
#define LENGTH_BYTES 8

typedef struct span {
  const char *start, *end;
} span;

/* What follows the first `text`; it is empty if there is none. */
static span after(span within, const char *text) {
  size_t length = strlen(text);
  for (const char *at = within.start; (size_t)(within.end - at) >= length; at++) {
    if (!(at = memchr(at, text[0], (size_t)(within.end - at) - length + 1))) break;
    if (memcmp(at, text, length) == 0) return (span){at + length, within.end};
  }
  return (span){within.end, within.end};
}

static span until(span within, char last) {
  const char *found = memchr(within.start, last, (size_t)(within.end - within.start));
  return (span){within.start, found ? found : within.end};
}

static void copy_text(span source, char *text, size_t capacity) {
  size_t length = (size_t)(source.end - source.start);
  snprintf(text, capacity, "%.*s", (int)(length < capacity ? length : capacity), source.start);
}

static bool starts_with(const tenon_file *file, const char *text) {
  return file->size >= strlen(text) && memcmp(file->data, text, strlen(text)) == 0;
}

static uint64_t number_at(const tenon_file *file, size_t offset) {
  uint64_t number;
  memcpy(&number, (const char *)file->data + offset, sizeof number);
  return number;
}

typedef enum file_form { WHOLE, TRUNCATED, FOREIGN, OPAQUE } file_form;

/* A file is "RKNN", its format at byte 8, the network's length at 16, the network, and JSON behind its
 * length. */
static file_form split(const tenon_file *file, span *network, span *json) {
  const char *bytes = file->data;
  *network = *json = (span){bytes, bytes};
  if (starts_with(file, "CYPTRKNN")) return OPAQUE;
  if (!starts_with(file, "RKNN")) return FOREIGN;
  if (file->size < 24) return TRUNCATED;
  uint64_t format = number_at(file, 8), network_size = number_at(file, 16);
  if (format > NEWEST_FORMAT) return OPAQUE;
  size_t start = format > 1 ? 64 : 24;
  if (file->size < start + LENGTH_BYTES || network_size > file->size - start - LENGTH_BYTES) return TRUNCATED;
  size_t end = start + network_size;
  uint64_t json_size = number_at(file, end);
  if (json_size > file->size - end - LENGTH_BYTES) return TRUNCATED;
  *network = (span){bytes + start, bytes + end};
  *json = (span){bytes + end + LENGTH_BYTES, bytes + end + LENGTH_BYTES + json_size};
  return WHOLE;
}

tenon_status rk_check_file(const tenon_core *core, const tenon_file *file, tenon_report *report) {
  span network, json;
  file_form form = split(file, &network, &json);
  if (form == FOREIGN)
    return core->fail(report, TENON_INVALID_MODEL, "it does not start as an RKNN model does");
  if (form == TRUNCATED)
    return core->fail(report, TENON_INVALID_MODEL,
                      "it is truncated: its %zu bytes are fewer than its header says", file->size);
  if (file->size > UINT32_MAX)
    return core->fail(report, TENON_LIMIT_EXCEEDED, "RKNN takes a model of under 4 GiB");
  return TENON_OK;
}

void rk_read_field(const tenon_file *file, const char *key, char *text, size_t capacity) {
  span network, json;
  char quoted[64];
  split(file, &network, &json);
  snprintf(quoted, sizeof quoted, "\"%s\":", key);
  copy_text(until(after(after(json, quoted), "\""), '"'), text, capacity);
}

/* The whole part of the largest number in a list. strtod would depend on the locale. */
static long largest_in(span list) {
  long largest = 0;
  for (; list.start < list.end; list = after(list, ",")) {
    char text[8];
    copy_text(list, text, sizeof text);
    if (atol(text) > largest) largest = atol(text);
  }
  return largest;
}

/* The toolkit leaves its settings in the network as a Python dictionary. */
rk_normalisation rk_read_normalisation(const tenon_file *file, const char *input) {
  span network, json;
  char key[RK_TEXT_BYTES + 8];
  split(file, &network, &json);
  snprintf(key, sizeof key, "'%s': {", input);
  span entry = until(after(after(network, "{'attrs': {"), key), '}');
  return (rk_normalisation){largest_in(until(after(entry, "'mean': ["), ']')),
                            largest_in(until(after(entry, "'std': ["), ']'))};
}

/* rknn_query needs a loaded model. Without one, Rockchip's guide has users look for this text in the file. */
bool rk_read_version(const char *library, char *version, size_t capacity) {
  snprintf(version, capacity, "unknown");
  FILE *stream = library ? fopen(library, "rbe") : NULL;
  if (!stream) return !library || errno != ENOMEM;
  long size = fseek(stream, 0, SEEK_END) ? 0 : ftell(stream);
  char *bytes = size > 0 ? malloc((size_t)size) : NULL;
  bool had_memory = bytes || size <= 0;
  rewind(stream);
  if (bytes) {
    span rest = {bytes, bytes + fread(bytes, 1, (size_t)size, stream)};
    do rest = after(rest, "librknnrt version: ");
    while (rest.start < rest.end && (*rest.start < '0' || *rest.start > '9'));
    if (rest.start < rest.end) copy_text(until(rest, ' '), version, capacity);
  }
  free(bytes);
  fclose(stream);
  return had_memory;
}
