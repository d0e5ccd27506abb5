/* These helpers serve any backend, in C or in C++. They are inline, so they are no part of the ABI. */
#ifndef TENON_SUPPORT_H
#define TENON_SUPPORT_H

#include <stdlib.h>
#include <string.h>

#include "backend.h"

#define TENON_COUNT_OF(array) (sizeof(array) / sizeof *(array))
/* This returns from the function if the step fails. */
#define TENON_TRY(step)                                                                                      \
  do {                                                                                                       \
    tenon_status tenon_step_status = (step);                                                                 \
    if (tenon_step_status) return tenon_step_status;                                                         \
  } while (0)

/* A vendor's functions are listed once, as X(result, name, parameters). These two make a table of the list,
   and fill it in. TENON_BIND_FUNCTION expects `api`, a `binder` and its `prefix` in scope. */
#define TENON_DECLARE_FUNCTION(result, name, parameters) result(*name) parameters;
#define TENON_BIND_FUNCTION(result, name, parameters)                                                        \
  api->name = (result(*) parameters)tenon_bind_symbol(&binder, #name);

typedef struct tenon_binder {
  const tenon_core *core;
  void *library;
  const char *prefix;
  char missing[256]; /* it names the first symbol that was absent, or is empty */
} tenon_binder;

static inline void *tenon_bind_symbol(tenon_binder *self, const char *name) {
  char whole[sizeof self->missing];
  size_t prefix = strlen(self->prefix), length = strlen(name);
  if (prefix + length >= sizeof whole) return NULL;
  memcpy(whole, self->prefix, prefix);
  memcpy(whole + prefix, name, length + 1);
  void *symbol = self->core->symbol(self->library, whole);
  if (!symbol && !self->missing[0]) memcpy(self->missing, whole, prefix + length + 1);
  return symbol;
}

/* A backend calls this after the required functions are bound, and before the optional ones. */
static inline tenon_status tenon_check_bound(const tenon_binder *self, const char *vendor,
                                             tenon_report *report) {
  if (!self->missing[0]) return TENON_OK;
  return self->core->fail(report, TENON_BACKEND_NOT_FOUND, "it is not %s, or is too old: it exports no %s",
                          vendor, self->missing);
}

/* The size is a multiple of the alignment. Only tenon_aligned_free may free the result. */
static inline void *tenon_aligned_alloc(size_t alignment, size_t size) {
#ifdef _WIN32
  return _aligned_malloc(size, alignment);
#else
  return aligned_alloc(alignment, size);
#endif
}

static inline void tenon_aligned_free(void *memory) {
#ifdef _WIN32
  _aligned_free(memory);
#else
  free(memory);
#endif
}

static inline tenon_status tenon_out_of_memory(const tenon_core *core, tenon_report *report) {
  return core->fail(report, TENON_OUT_OF_MEMORY, "Out of memory");
}

/* This ends a backend's `open`. It hands over a copy of `state`, which is never freed. */
static inline tenon_status tenon_keep_runtime(const tenon_core *core, const void *state, size_t size,
                                              void **result, tenon_report *report) {
  if (!(*result = malloc(size))) return tenon_out_of_memory(core, report);
  memcpy(*result, state, size);
  return TENON_OK;
}

static inline void tenon_add_plain_device(const tenon_core *core, tenon_report *report, const char *name,
                                          const char *accelerator, uint32_t type) {
  tenon_device device = {name, accelerator, 0, type, 0, NULL};
  core->add_device(report, &device, sizeof device);
}

/* This returns the first value of an option, or NULL. */
static inline const char *tenon_option_text(const tenon_request *request, const char *key) {
  for (size_t i = 0; i < request->option_count; i++)
    if (strcmp(request->options[i].key, key) == 0) return request->options[i].value;
  return NULL;
}

static inline int tenon_option_number(const tenon_request *request, const char *key, int otherwise) {
  const char *text = tenon_option_text(request, key);
  return text ? atoi(text) : otherwise;
}

/* This returns what follows `prefix` in a key, or NULL. */
static inline const char *tenon_key_after(const tenon_option *option, const char *prefix) {
  size_t length = strlen(prefix);
  return strncmp(option->key, prefix, length) == 0 ? option->key + length : NULL;
}

/* A list of these gives a vendor's code for each dtype that it has. */
typedef struct tenon_dtype_code {
  int code;
  tenon_dtype dtype;
} tenon_dtype_code;

/* This returns TENON_DTYPE_COUNT if the code is not among them. */
static inline tenon_dtype tenon_dtype_of_code(const tenon_dtype_code *codes, size_t count, int code) {
  while (count--)
    if (codes[count].code == code) return codes[count].dtype;
  return TENON_DTYPE_COUNT;
}

/* This refuses a port whose element type has no dtype. `type` is the vendor's name for it. */
static inline tenon_status tenon_unsupported_type(const tenon_core *core, tenon_report *report,
                                                  bool is_output, const char *name, const char *type) {
  return core->fail(report, TENON_UNSUPPORTED,
                    "its %s \"%s\" has the element type %s, which is not supported",
                    is_output ? "output" : "input", name, type);
}

/* This reports a dense tensor, or refuses one whose type, the vendor's `code`, or rank cannot cross. */
static inline tenon_status tenon_add_tensor_port(const tenon_core *core, tenon_report *report, bool is_output,
                                                 tenon_port *port, int code) {
  const char *role = is_output ? "output" : "input";
  if (port->dtype == TENON_DTYPE_COUNT)
    return core->fail(report, TENON_UNSUPPORTED,
                      "its %s \"%s\" has an element type (%d) that Tenon does not know", role, port->name,
                      code);
  if (port->rank > TENON_MAX_RANK)
    return core->fail(report, TENON_LIMIT_EXCEEDED, "its %s \"%s\" has over %d dimensions", role, port->name,
                      TENON_MAX_RANK);
  port->kind = TENON_TENSOR;
  core->add_port(report, is_output, port, sizeof *port);
  return TENON_OK;
}

static inline bool tenon_is_same_shape(const tenon_value *a, const tenon_value *b) {
  if (a->rank != b->rank) return false;
  for (uint32_t i = 0; i < a->rank; i++)
    if (a->dims[i] != b->dims[i]) return false;
  return true;
}

static inline bool tenon_is_same_tensor(const tenon_value *a, const tenon_value *b) {
  return a->data == b->data && tenon_is_same_shape(a, b);
}

/* This sets the size from the shape. It returns false if the vendor gave a shape that no tensor can have. */
static inline bool tenon_measure_value(tenon_value *value, size_t element_size) {
  if (value->rank > TENON_MAX_RANK) return false;
  value->size = element_size;
  for (uint32_t i = 0; i < value->rank; i++)
    if (value->dims[i] < 0 || __builtin_mul_overflow(value->size, value->dims[i], &value->size)) return false;
  return true;
}

static inline tenon_status tenon_impossible_output(const tenon_core *core, tenon_report *report,
                                                   const char *name) {
  return core->fail(report, TENON_BACKEND_FAILED, "The model gave no valid value for \"%s\"", name);
}

/* Some vendors count in int, and divide by their dimensions. This refuses an input that they cannot take. */
static inline tenon_status tenon_narrow_dims(const tenon_core *core, tenon_report *report, const char *name,
                                             const tenon_value *input, int *dims) {
  if (!input->size)
    return core->fail(report, TENON_UNSUPPORTED,
                      "Input \"%s\" has 0 bytes, and this backend takes no empty tensor", name);
  if (input->size > INT32_MAX)
    return core->fail(report, TENON_LIMIT_EXCEEDED,
                      "Input \"%s\" has %zu bytes, and this backend takes under 2 GiB", name, input->size);
  for (uint32_t i = 0; i < input->rank; i++) dims[i] = (int)input->dims[i];
  return TENON_OK;
}

/* This points an output at a result in the model's own memory, and leaves the core's other fields alone. */
static inline void tenon_point_output(tenon_value *output, const tenon_value *result) {
  output->placed = false;
  output->rank = result->rank;
  memmove(output->dims, result->dims, sizeof output->dims);
  output->data = result->data;
  output->size = result->size;
}

/* This gives a result that is in the vendor's memory, and lasts until the model's next call. */
static inline void tenon_give_output(tenon_value *output, const tenon_value *result) {
  if (!output->used) return;
  if (!output->placed || !tenon_is_same_shape(output, result))
    tenon_point_output(output, result);
  else if (result->size)
    memcpy(output->data, result->data, result->size);
}

/* A model keeps spare memory for an output that the caller did not place. All zeros is empty, and the model
   frees it with tenon_free_spare. */
typedef struct tenon_spare {
  void *data;
  size_t capacity;
} tenon_spare;

static inline void tenon_free_spare(tenon_spare *spare) {
  tenon_aligned_free(spare->data);
  spare->data = NULL;
  spare->capacity = 0;
}

/* This gives `output` the shape and size in `wanted`, and memory to write them to: the caller's if that shape
   was expected, and otherwise `spare`. It returns false if memory ran out. */
static inline bool tenon_reserve_output(tenon_value *output, const tenon_value *wanted, tenon_spare *spare) {
  if (output->used && output->placed && tenon_is_same_shape(output, wanted)) return true;
  if (!spare->data || spare->capacity < wanted->size) {
    tenon_aligned_free(spare->data);
    spare->capacity = wanted->size;
    if (!(spare->data = tenon_aligned_alloc(512, (wanted->size / 512 + 2) * 512))) return false;
  }
  tenon_point_output(output, wanted);
  output->data = spare->data;
  return true;
}

/* This empties a buffer and forgets its failure, but keeps its memory. */
static inline void tenon_rewind(tenon_buffer *buffer) {
  buffer->size = 0;
  buffer->failed = false;
}

#endif
