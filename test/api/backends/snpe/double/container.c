/* The double's DLC files: a zip archive of a list of tensors, and then an ONNX model. */
#include "double.h"

static size_t number_at(const uint8_t *bytes, size_t size) {
  size_t value = 0;
  while (size--) value = value << 8 | bytes[size];
  return value;
}

/* The data of the entry at `*at`, which moves on to the next. NULL if it has another name. */
static const uint8_t *next_entry(const uint8_t **at, const uint8_t *end, const char *name, size_t *size) {
  size_t length = strlen(name), left = (size_t)(end - *at);
  if (left < 30 + length || number_at(*at + 26, 4) != length || memcmp(*at + 30, name, length) != 0)
    return NULL;
  const uint8_t *data = *at + 30 + length;
  if ((*size = number_at(*at + 22, 4)) > left - 30 - length) return NULL;
  *at = data + *size;
  return data;
}

static bool read_tensors(container *self, const char *text) {
  int used;
  if (sscanf(text, "%d %127s%n", &self->format, self->version, &used) != 2) return false;
  for (stored_tensor *each = self->tensors; self->count < MOST; each++, self->count++) {
    unsigned zero;
    if (sscanf(text += used, "%127s %127s %u %d %d %u %f %u %zu%n", each->name, each->layer, &each->refused,
               &each->is_consumed, &each->is_open, &each->encoding.type, &each->encoding.step, &zero,
               &each->shape.rank, &used) != 9)
      break;
    each->encoding.zero = zero;
    for (size_t axis = 0; axis < each->shape.rank; axis++)
      if (axis == MOST || sscanf(text += used, "%zu%n", &each->shape.dims[axis], &used) != 1) return false;
  }
  return self->count > 0;
}

static container *open_archive(const uint8_t *bytes, size_t size) {
  /* Nothing says that the real one survives a file that was cut short. */
  RULE(bytes && size > 22 && memcmp(bytes + size - 22, "PK\5\6", 4) == 0, NULL);
  container made = {.bytes = bytes, .size = size};
  char text[4096] = "";
  size_t length;
  const uint8_t *at = bytes, *tensors = next_entry(&at, bytes + size, "dlc.metadata", &length);
  if (tensors && length < sizeof text) memcpy(text, tensors, length);
  if (!read_tensors(&made, text) || !(made.onnx = next_entry(&at, bytes + size, "model", &made.onnx_size)))
    return NO_HANDLE(PARSING_FAILED, "The container has no model");
  return copy_of("DlContainer", &made, sizeof made);
}

EXPORT void *Snpe_DlContainer_OpenBuffer(const uint8_t *bytes, size_t size) {
  STEP_HANDLE();
  return open_archive(bytes, size);
}

/* It reads only what Snpe_DlContainer_Save wrote. */
EXPORT void *Snpe_DlContainer_Open(const char *path) {
  enum { LARGEST = 1 << 20 };
  STEP_HANDLE();
  FILE *file = fopen(path, "rb");
  RULE(file, NULL);
  uint8_t *bytes = malloc(LARGEST);
  size_t size = fread(bytes, 1, LARGEST, file);
  fclose(file);
  container *self = size > NAME_BYTES ? open_archive(bytes, size - NAME_BYTES) : NULL;
  if (self)
    memcpy(self->init_cache, (self->owned = bytes) + self->size, NAME_BYTES);
  else
    free(bytes);
  return self;
}

/* A failure leaves an empty file, as a full disk would. */
EXPORT code Snpe_DlContainer_Save(void *handle, const char *path) {
  const container *self = handle;
  FILE *file = fopen(path, "wb");
  RULE(double_is(self, "DlContainer") && file, BAD_HANDLE);
  bool fails = double_step(__func__) || double_setting("diskIsFull", 0);
  if (!fails) {
    fwrite(self->bytes, 1, self->size, file);
    fwrite(self->init_cache, 1, NAME_BYTES, file);
  }
  fclose(file);
  return fails ? fail(BAD_ARGUMENT, __func__) : 0;
}

/* It must outlive what was made from it. */
DELETER(DlContainer, !((container *)handle)->users, free(((container *)handle)->owned))

const stored_tensor *stored_named(const container *self, const char *name) {
  for (size_t i = 0; i < self->count; i++)
    if (strcmp(self->tensors[i].name, name) == 0) return &self->tensors[i];
  return NULL;
}
