/* A compiled model on disk. As in the runtime, nothing in it says which model it came from. */
#define _POSIX_C_SOURCE 200809L
#include <limits.h>

#include "nnrt.h"

#define RESERVED_VERSION UINT32_MAX

typedef struct cache_info {
  uint64_t version, device, size, checksum;
} cache_info;

static FILE *open_file(const cache *place, const char *name, const char *mode) {
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/%s%s.nncache", place->folder, place->prefix, name);
  return fopen(path, mode);
}

static bool write_file(const cache *place, const char *name, const void *bytes, size_t size) {
  FILE *file = open_file(place, name, "wb");
  if (!file) return false;
  bool is_written = fwrite(bytes, 1, size, file) == size;
  return fclose(file) == 0 && is_written;
}

/* NULL unless the file has just that size. */
static void *read_file(const cache *place, const char *name, size_t size) {
  FILE *file = open_file(place, name, "rb");
  if (!file) return NULL;
  bool fits = fseek(file, 0, SEEK_END) == 0 && (size_t)ftell(file) == size && fseek(file, 0, SEEK_SET) == 0;
  void *bytes = fits ? malloc(size) : NULL;
  if (bytes && fread(bytes, 1, size, file) != size) abort();
  fclose(file);
  return bytes;
}

static uint64_t checksum(const char *bytes, size_t size) {
  uint64_t sum = 0;
  for (size_t i = 0; i < size; i++) sum = sum * 31 + (unsigned char)bytes[i];
  return sum;
}

/* Pointers are written too. When they are read back, they say only whether an array follows. */
static void *put(FILE *stream, void *array, size_t size) {
  if (array) fwrite(array, 1, size, stream);
  return array;
}

static void *take(FILE *stream, void *was, size_t size) {
  void *array = was ? malloc(size) : NULL;
  if (was && fread(array, 1, size, stream) != size) abort();
  return array;
}

static void each_array(graph *self, FILE *stream, void *(*visit)(FILE *, void *, size_t)) {
  self->operations = visit(stream, self->operations, self->operation_count * sizeof(operation));
  self->operands = visit(stream, self->operands, self->operand_count * sizeof(operand));
  for (operand *each = self->operands; each < self->operands + self->operand_count; each++) {
    each->scales = visit(stream, each->scales, each->scale_count * sizeof *each->scales);
    each->zero_points = visit(stream, each->zero_points, each->scale_count * sizeof *each->zero_points);
    each->data = visit(stream, each->data, shape_count(&each->shape) * type_size(each->type));
  }
}

status cache_write(const cache *place, const graph *source) {
  RULE(place->version != RESERVED_VERSION, INVALID);
  char *bytes;
  size_t size;
  graph written = *source;
  FILE *stream = open_memstream(&bytes, &size);
  put(stream, &written, sizeof written);
  each_array(&written, stream, put);
  fclose(stream);
  cache_info info = {place->version, (uint64_t)place->device, size, checksum(bytes, size)};
  /* The folder is not made. */
  bool is_written =
      write_file(place, "0", bytes, size) && write_file(place, "cache_info", &info, sizeof info);
  free(bytes);
  if (is_written) double_count("cache_writes", 1);
  return is_written ? OK : INVALID;
}

static status read_graph(const cache *place, const cache_info *info, graph *target) {
  if (info->device != (uint64_t)place->device || place->version > info->version) return BAD_FILE;
  if (place->version < info->version) return FORBIDDEN;
  char *bytes = read_file(place, "0", info->size);
  bool is_whole = bytes && checksum(bytes, info->size) == info->checksum;
  if (is_whole) {
    FILE *stream = fmemopen(bytes, info->size, "rb");
    if (fread(target, sizeof *target, 1, stream) != 1) abort();
    each_array(target, stream, take);
    fclose(stream);
    double_count("cache_hits", 1);
  }
  free(bytes);
  return is_whole ? OK : BAD_FILE;
}

status cache_read(const cache *place, graph *target) {
  cache_info *info = read_file(place, "cache_info", sizeof *info);
  status outcome = info ? read_graph(place, info, target) : INVALID;
  free(info);
  return outcome;
}
