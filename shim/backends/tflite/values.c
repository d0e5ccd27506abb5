/* Between the core's values and TFLite's tensors. A tensor of strings is their count, the offset of each and
   of their end, all int32, and then their bytes. */
#include "tflite.h"

typedef struct reader {
  const uint8_t *at;
  size_t left;
  bool failed;
} reader;

static const uint8_t *skip(reader *self, size_t size) {
  if ((self->failed |= size > self->left)) return NULL;
  self->left -= size;
  return (self->at += size) - size;
}

static uint64_t take(reader *self, size_t size) {
  uint64_t value = 0;
  const uint8_t *at = skip(self, size);
  if (at) memcpy(&value, at, size);
  return value;
}

/* Leaves the reader at the first string, and the number of strings in `shape->size`. */
static bool read_packed_head(reader *from, const tenon_port *info, tenon_value *shape) {
  if (take(from, 4) != TENON_TENSOR || take(from, 4) != (uint64_t)info->rank) return false;
  *shape = (tenon_value){.rank = (uint32_t)info->rank};
  for (uint32_t axis = 0; axis < shape->rank; axis++) shape->dims[axis] = (int64_t)take(from, 8);
  if (take(from, 8) != TENON_STRING) return false;
  uint64_t size = take(from, 8);
  if (from->failed || size > from->left) return false;
  from->left = size;
  return measure_value(shape, 1) && shape->size <= size / 4;
}

static void start_again(tenon_buffer *buffer) { buffer->size = buffer->failed = 0; }

static tenon_status unpack_strings(const tenon_core *core, tflite_port *port, const tenon_value *input,
                                   tenon_value *shape, tenon_report *report) {
  reader from = {input->data, input->size, false};
  if (input->size > INT32_MAX - 8)
    return core->fail(report, TENON_LIMIT_EXCEEDED, "Input \"%s\" has 2 GiB of text or more",
                      port->info.name);
  if (read_packed_head(&from, &port->info, shape)) {
    size_t count = shape->size, end = 4 * (count + 2);
    start_again(&port->text);
    int32_t *head = core->append(&port->text, NULL, from.left + 8);
    if (!head) return out_of_memory(core, report);
    head[0] = (int32_t)count;
    for (size_t i = 0; i < count && !from.failed; i++) {
      size_t length = take(&from, 4);
      const uint8_t *text = skip(&from, length);
      if ((from.failed |= length > port->text.size - end)) break;
      head[1 + i] = (int32_t)end;
      memcpy(port->text.data + end, text, length);
      end += length;
    }
    head[1 + count] = (int32_t)end;
    shape->data = head;
    shape->size = end;
    if (!from.failed) return TENON_OK;
  }
  return core->fail(report, TENON_INVALID_ARGUMENT,
                    "Input \"%s\" must be a tensor of strings with %d dimensions", port->info.name,
                    port->info.rank);
}

tenon_status tflite_read_input(const tflite_model *model, tflite_port *port, const tenon_value *input,
                               tenon_value *shape, tenon_report *report) {
  if (port->info.dtype == TENON_STRING) return unpack_strings(model->core, port, input, shape, report);
  *shape = *input;
  return TENON_OK;
}

bool tflite_is_empty(const tenon_value *shape) {
  for (uint32_t axis = 0; axis < shape->rank; axis++)
    if (!shape->dims[axis]) return true;
  return false;
}

void tflite_lend(host_tensor *tensor, void *data, size_t size) {
  tensor->allocation = HOST_UNMANAGED;
  tensor->data = data;
  tensor->bytes = size;
}

void tflite_take_back(host_tensor *tensor) {
  int allocation = tensor->allocation;
  if (allocation != HOST_UNMANAGED && allocation != HOST_CUSTOM && allocation != HOST_EXTERNAL) return;
  tensor->allocation = tensor->type == HOST_STRING ? HOST_DYNAMIC
                       : tensor->is_variable       ? HOST_PERSISTENT
                                                   : HOST_ARENA;
  tensor->data = NULL;
  if (tensor->type == HOST_STRING) tensor->bytes = 0;
}

bool tflite_has_shape(const host_tensor *tensor, const tenon_value *shape) {
  if ((uint32_t)tensor->dims->size != shape->rank) return false;
  for (uint32_t axis = 0; axis < shape->rank; axis++)
    if (tensor->dims->data[axis] != shape->dims[axis]) return false;
  return true;
}

/* The size of strings is their number. */
bool tflite_read_shape(const tflite_model *model, const tflite_port *port, const host_tensor *tensor,
                       tenon_value *shape) {
  if (!tensor || !tensor->dims) return false;
  *shape = (tenon_value){.rank = (uint32_t)tensor->dims->size};
  for (uint32_t axis = 0; axis < shape->rank && axis < TENON_MAX_RANK; axis++)
    shape->dims[axis] = tensor->dims->data[axis];
  return measure_value(shape,
                       port->info.dtype == TENON_STRING ? 1 : model->core->dtype_size(port->info.dtype));
}

static size_t number_at(const host_tensor *strings, size_t index) {
  uint32_t value;
  memcpy(&value, (const uint8_t *)strings->data + 4 * index, sizeof value);
  return value;
}

static bool holds_strings(const host_tensor *tensor, size_t count) {
  if (!count) return true;
  if (!tensor->data || tensor->bytes < 8 || tensor->bytes / 4 - 2 < count || number_at(tensor, 0) != count)
    return false;
  for (size_t i = 1; i <= count; i++)
    if (number_at(tensor, i) > number_at(tensor, i + 1)) return false;
  return number_at(tensor, count + 1) <= tensor->bytes;
}

static void pack_strings(const tenon_core *core, const host_tensor *tensor, const tenon_value *shape,
                         tenon_buffer *packed) {
  size_t count = shape->size;
  uint64_t size = count ? 4 * count + number_at(tensor, count + 1) - number_at(tensor, 1) : 0;
  start_again(packed);
  core->append(packed, (uint32_t[]){TENON_TENSOR, shape->rank}, 8);
  core->append(packed, shape->dims, 8 * shape->rank);
  core->append(packed, (uint64_t[]){TENON_STRING, size}, 16);
  for (size_t i = 1; i <= count; i++) {
    uint32_t length = (uint32_t)(number_at(tensor, i + 1) - number_at(tensor, i));
    core->append(packed, &length, sizeof length);
    core->append(packed, (const uint8_t *)tensor->data + number_at(tensor, i), length);
  }
  core->append(packed, NULL, -size % 8);
}

tenon_status tflite_give_output(const tflite_model *model, tflite_port *port, const host_tensor *tensor,
                                tenon_value *output, tenon_report *report) {
  const tenon_core *core = model->core;
  bool is_text = port->info.dtype == TENON_STRING;
  tenon_value result;
  if (!output->used) return TENON_OK;
  if (!tflite_read_shape(model, port, tensor, &result) ||
      (is_text ? !holds_strings(tensor, result.size)
               : result.size > tensor->bytes || (result.size && !tensor->data)))
    return impossible_output(core, report, port->info.name);
  result.data = tensor->data;
  if (is_text) {
    pack_strings(core, tensor, &result, &port->text);
    if (port->text.failed) return out_of_memory(core, report);
    result = (tenon_value){.data = port->text.data, .size = port->text.size};
  }
  give_output(output, &result);
  return TENON_OK;
}
