/* The TEST DOUBLE's contexts: loading, copying, queries, cores and shapes. */
#include "double.h"

#ifndef VERSION
#ifdef OLD
#define VERSION "1.4.0"
#else
#define VERSION "2.3.2"
#endif
#endif
#define HEADER_BYTES 64

__attribute__((used)) static const char banner[] =
    "librknnrt version: " VERSION " (double@2025-01-01T00:00:00)";

/* model.ts has the format. */
typedef struct preamble {
  uint32_t root, identifier;
  float tensor_count, shape_count, numbers_size, text_size, onnx_size;
} preamble;

static const float *shape_of(const context *self, size_t shape, size_t input) {
  return self->shapes + (shape * self->network.input_count + input) * NETWORK_MOST_RANK;
}

/* Running the network gives the outputs their shapes. */
static bool take_shape(context *self, size_t shape) {
  for (size_t i = 0; self->shape_count && i < self->network.input_count; i++)
    for (size_t axis = 0; axis < self->network.inputs[i].rank; axis++)
      self->network.inputs[i].dims[axis] = (int64_t)shape_of(self, shape, i)[axis];
  forget_values(self);
  bool has_run = compute(self);
  forget_values(self);
  return has_run;
}

static context *start(char *file, size_t size) {
  const preamble *head = (const preamble *)(file + HEADER_BYTES);
  if (size < HEADER_BYTES + sizeof *head || memcmp(file, "RKNN", 4) != 0 || head->root != 0xd0b1e)
    return NULL;
  const description *descriptions = (const description *)(head + 1);
  const char *text = (const char *)descriptions + (size_t)head->numbers_size,
             *onnx = text + (size_t)head->text_size;
  /* The real library reads past the end of such a file. */
  RULE(onnx + (size_t)head->onnx_size <= file + size, NULL);
  context *self = double_create("context", sizeof *self);
  if (!network_open(&self->network, onnx, (size_t)head->onnx_size)) {
    double_destroy(self);
    return NULL;
  }
  const size_t inputs = self->network.input_count;
  self->file = file;
  self->file_size = size;
  self->custom = text;
  self->tensor_count = (size_t)head->tensor_count;
  self->shapes = (const float *)(descriptions + self->tensor_count);
  self->shape_count = (uint32_t)head->shape_count;
  self->has_shape = !self->shape_count;
  for (size_t i = 0; i < self->tensor_count; i++)
    self->tensors[i] =
        (tensor){.stored = descriptions[i],
                 .source = i < inputs ? &self->network.inputs[i] : &self->network.outputs[i - inputs],
                 .is_input = i < inputs,
                 .index = (uint32_t)(i < inputs ? i : i - inputs)};
  if (!take_shape(self, 0)) abort();
  return self;
}

EXPORT int rknn_init(rknn_context *result, void *model, uint32_t size, uint32_t flags,
                     rknn_init_extend *more) {
  STEP(RKNN_ERR_FAIL);
  RULE(result && model && size && !more, RKNN_ERR_PARAM_INVALID);
#ifdef NEWEST
  if (!(flags & RKNN_FLAG_DISABLE_PROC_HIGH_PRIORITY)) double_count("raised priority", 1);
  flags &= ~(uint32_t)RKNN_FLAG_DISABLE_PROC_HIGH_PRIORITY;
#endif
  RULE(!flags, RKNN_ERR_PARAM_INVALID);
  if (double_setting("noDriver", 0)) {
    printf("E RKNN: failed to open rknpu module\n");
    return RKNN_ERR_FAIL;
  }
  if (double_setting("initError", 0)) return (int)double_setting("initError", 0);
  /* model.ts converts every model for the RK3588. */
  if (double_setting("chip", 3588) != 3588) {
    fprintf(stderr, "E RKNN: This rknn model is for RK3588, but current platform is RK%d\n",
            (int)double_setting("chip", 0));
#ifdef NEWEST
    return RKNN_ERR_MODEL_INVALID;
#else
    return RKNN_ERR_FAIL;
#endif
  }
  char *file = memcpy(double_create("weights", size), model, size);
  context *self = start(file, size);
  if (!self) double_destroy(file);
  *result = (uintptr_t)self;
  return self ? 0 : RKNN_ERR_MODEL_INVALID;
}

EXPORT int rknn_destroy(rknn_context handle) {
  STEP(RKNN_ERR_FAIL);
  context *self = context_of(handle);
  RULE(self && !self->copies && !self->memories && !self->is_running, RKNN_ERR_CTX_INVALID);
  for (size_t i = 0; i < self->tensor_count; i++)
    if (self->tensors[i].lent) double_destroy(self->tensors[i].lent);
  forget_values(self);
  network_close(&self->network);
  if (self->original)
    self->original->copies--;
  else
    double_destroy(self->file);
  double_destroy(self);
  return 0;
}

static int query_tensor(context *self, bool is_input, bool is_native, rknn_tensor_attr *answer,
                        uint32_t size) {
  RULE(size == sizeof *answer, RKNN_ERR_PARAM_INVALID);
  RULE(answer->index < (is_input ? self->network.input_count : self->network.output_count),
       RKNN_ERR_PARAM_INVALID);
  *answer =
      attributes_of(&self->tensors[answer->index + (is_input ? 0 : self->network.input_count)], is_native);
  return 0;
}

#ifdef NEWEST
/* The network's axis for each of those that the library shows. */
static size_t axis_of(const rknn_tensor_attr *shown, size_t axis) {
  return shown->fmt == RKNN_TENSOR_NHWC ? (size_t[]){0, 2, 3, 1}[axis] : axis;
}

static int query_shapes(context *self, rknn_input_range *answer, uint32_t size) {
  RULE(size == sizeof *answer && answer->index < self->network.input_count, RKNN_ERR_PARAM_INVALID);
  if (!self->shape_count) {
    printf("W RKNN: this model's shapes are static\n");
    return RKNN_ERR_MODEL_INVALID;
  }
  const rknn_tensor_attr shown = attributes_of(&self->tensors[answer->index], false);
  answer->shape_number = self->shape_count;
  answer->fmt = shown.fmt;
  answer->n_dims = shown.n_dims;
  memcpy(answer->name, shown.name, sizeof answer->name);
  for (size_t shape = 0; shape < self->shape_count; shape++)
    for (size_t axis = 0; axis < shown.n_dims; axis++)
      answer->dyn_range[shape][axis] = (uint32_t)shape_of(self, shape, answer->index)[axis_of(&shown, axis)];
  return 0;
}

static bool is_shape(const context *self, size_t shape, const rknn_tensor_attr *wanted) {
  for (size_t i = 0; i < self->network.input_count; i++)
    for (size_t axis = 0; axis < wanted[i].n_dims; axis++)
      if (wanted[i].dims[axis] != (uint32_t)shape_of(self, shape, i)[axis_of(&wanted[i], axis)]) return false;
  return true;
}

/* Memory must then be bound again. */
EXPORT int rknn_set_input_shapes(rknn_context handle, uint32_t count, rknn_tensor_attr wanted[]) {
  STEP(RKNN_ERR_FAIL);
  context *self = context_of(handle);
  RULE(self && self->shape_count && count == self->network.input_count, RKNN_ERR_PARAM_INVALID);
  for (uint32_t i = 0; i < count; i++) {
    const rknn_tensor_attr shown = attributes_of(&self->tensors[i], false);
    RULE(wanted[i].index == i && wanted[i].fmt == shown.fmt && wanted[i].n_dims == shown.n_dims,
         RKNN_ERR_PARAM_INVALID);
    RULE(strcmp(wanted[i].name, shown.name) == 0, RKNN_ERR_PARAM_INVALID);
  }
  size_t shape = 0;
  while (shape < self->shape_count && !is_shape(self, shape, wanted)) shape++;
  RULE(shape < self->shape_count, RKNN_ERR_PARAM_INVALID);
  for (size_t i = 0; i < self->tensor_count; i++) self->tensors[i].memory = NULL;
  return (self->has_shape = take_shape(self, shape)) ? 0 : RKNN_ERR_FAIL;
}
#endif

EXPORT int rknn_query(rknn_context handle, rknn_query_cmd command, void *answer, uint32_t size) {
  /* Tests tell apart the two that a model can do without. */
  const bool is_note = command == RKNN_QUERY_SDK_VERSION || command == RKNN_QUERY_CUSTOM_STRING;
  if (double_step(is_note ? "rknn_query of a note" : __func__)) return RKNN_ERR_FAIL;
  context *self = context_of(handle);
  RULE(self && answer, RKNN_ERR_CTX_INVALID);
  switch (command) {
    case RKNN_QUERY_IN_OUT_NUM:
      RULE(size == sizeof(rknn_input_output_num), RKNN_ERR_PARAM_INVALID);
      *(rknn_input_output_num *)answer =
          (rknn_input_output_num){(uint32_t)self->network.input_count, (uint32_t)self->network.output_count};
      return 0;
    case RKNN_QUERY_SDK_VERSION:
      RULE(size == sizeof(rknn_sdk_version), RKNN_ERR_PARAM_INVALID);
      *(rknn_sdk_version *)answer = (rknn_sdk_version){VERSION " (double)", "0.9.8"};
      return 0;
    case RKNN_QUERY_CUSTOM_STRING:
      RULE(size == sizeof(rknn_custom_string), RKNN_ERR_PARAM_INVALID);
      snprintf(((rknn_custom_string *)answer)->string, size, "%s", self->custom);
      return 0;
    case RKNN_QUERY_INPUT_ATTR:
    case RKNN_QUERY_OUTPUT_ATTR:
    case RKNN_QUERY_NATIVE_INPUT_ATTR:
    case RKNN_QUERY_NATIVE_OUTPUT_ATTR:
      /* These do not follow a dynamic model's shapes. */
      RULE(!self->shape_count || !self->has_shape, RKNN_ERR_PARAM_INVALID);
      return query_tensor(self, command == RKNN_QUERY_INPUT_ATTR || command == RKNN_QUERY_NATIVE_INPUT_ATTR,
                          command >= RKNN_QUERY_NATIVE_INPUT_ATTR, answer, size);
#ifdef NEWEST
    case RKNN_QUERY_INPUT_DYNAMIC_RANGE: return query_shapes(self, answer, size);
    case RKNN_QUERY_CURRENT_INPUT_ATTR:
    case RKNN_QUERY_CURRENT_OUTPUT_ATTR:
    case RKNN_QUERY_CURRENT_NATIVE_INPUT_ATTR:
    case RKNN_QUERY_CURRENT_NATIVE_OUTPUT_ATTR:
      RULE(self->shape_count && self->has_shape, RKNN_ERR_PARAM_INVALID);
      return query_tensor(
          self, command == RKNN_QUERY_CURRENT_INPUT_ATTR || command == RKNN_QUERY_CURRENT_NATIVE_INPUT_ATTR,
          command >= RKNN_QUERY_CURRENT_NATIVE_INPUT_ATTR, answer, size);
#endif
    default:
      double_violation("rknn_query has no command %u", (unsigned)command);
      return RKNN_ERR_PARAM_INVALID;
  }
}

#ifndef PLAIN
/* Where the documents are silent it assumes the worst: an original must be idle and bare, and outlive its
 * copies. */
EXPORT int rknn_dup_context(rknn_context *from, rknn_context *result) {
  STEP(RKNN_ERR_FAIL);
  context *original = from ? context_of(*from) : NULL;
  RULE(original && result && !original->shape_count, RKNN_ERR_PARAM_INVALID);
  RULE(!original->is_running && !original->memories, RKNN_ERR_CTX_INVALID);
  if (double_setting("dupFails", 0)) return RKNN_ERR_FAIL;
  context *self = start(original->file, original->file_size);
  self->original = original;
  self->core_mask = original->core_mask;
  original->copies++;
  *result = (uintptr_t)self;
  return 0;
}

EXPORT int rknn_set_core_mask(rknn_context handle, rknn_core_mask mask) {
  STEP(RKNN_ERR_FAIL);
  context *self = context_of(handle);
  RULE(self && (mask <= 4 || mask == 7 || mask == RKNN_NPU_CORE_ALL), RKNN_ERR_PARAM_INVALID);
  const unsigned present = (1u << double_setting("cores", 3)) - 1;
#ifdef NEWEST
  if (mask == RKNN_NPU_CORE_ALL) mask = present;
#endif
  if (present == 1 || mask > present) {
    printf("E RKNN: no such core\n");
    return RKNN_ERR_FAIL;
  }
  self->core_mask = mask;
  return 0;
}
#endif
