/* This converts between the core's values and TFLite's tensors. A tensor of strings is their count, the
   offset of each and of their end, all int32, and then their bytes. */
#include "../../packed.h"
#include "tflite.h"

static tenon_status unpack_strings(const tenon_core *core, tflite_port *port, const tenon_value *input,
                                   tenon_value *shape, tenon_report *report) {
  if (input->size > INT32_MAX - 8)
    return core->fail(report, TENON_LIMIT_EXCEEDED, "Input \"%s\" has 2 GiB of text or more",
                      port->info.name);
  tenon_strings strings;
  *shape = (tenon_value){0};
  if (!tenon_read_strings(input, shape, &strings) || (int64_t)shape->rank != port->info.rank)
    return core->fail(report, TENON_INVALID_ARGUMENT,
                      "Input \"%s\" must be a tensor of strings with %d dimensions", port->info.name,
                      port->info.rank);
  size_t end = 4 * (strings.count + 2);
  tenon_rewind(&port->text);
  int32_t *head = core->append(&port->text, NULL, shape->size + 8);
  if (!head) return tenon_out_of_memory(core, report);
  head[0] = (int32_t)strings.count;
  for (size_t i = 0; i < strings.count; i++) {
    uint32_t length;
    const char *text = tenon_next_string(&strings, &length);
    head[1 + i] = (int32_t)end;
    if (text) memcpy(port->text.data + end, text, length);
    end += length;
  }
  head[1 + strings.count] = (int32_t)end;
  shape->data = head;
  shape->size = end;
  return TENON_OK;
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

void tflite_lend(tfl_tensor *tensor, void *data, size_t size) {
  tensor->allocation = TFL_UNMANAGED;
  tensor->data = data;
  tensor->bytes = size;
}

void tflite_take_back(tfl_tensor *tensor) {
  int allocation = tensor->allocation;
  if (allocation != TFL_UNMANAGED && allocation != TFL_CUSTOM && allocation != TFL_EXTERNAL) return;
  tensor->allocation = tensor->type == TFL_STRING ? TFL_DYNAMIC
                       : tensor->is_variable      ? TFL_PERSISTENT
                                                  : TFL_ARENA;
  tensor->data = NULL;
  if (tensor->type == TFL_STRING) tensor->bytes = 0;
}

bool tflite_has_shape(const tfl_tensor *tensor, const tenon_value *shape) {
  if ((uint32_t)tensor->dims->size != shape->rank) return false;
  for (uint32_t axis = 0; axis < shape->rank; axis++)
    if (tensor->dims->data[axis] != shape->dims[axis]) return false;
  return true;
}

/* The size of strings is their number. */
bool tflite_read_shape(const tflite_model *model, const tflite_port *port, const tfl_tensor *tensor,
                       tenon_value *shape) {
  if (!tensor || !tensor->dims) return false;
  *shape = (tenon_value){.rank = (uint32_t)tensor->dims->size};
  for (uint32_t axis = 0; axis < shape->rank && axis < TENON_MAX_RANK; axis++)
    shape->dims[axis] = tensor->dims->data[axis];
  return tenon_measure_value(
      shape, port->info.dtype == TENON_STRING ? 1 : model->core->dtype_size(port->info.dtype));
}

static size_t number_at(const tfl_tensor *strings, size_t index) {
  uint32_t value;
  memcpy(&value, (const uint8_t *)strings->data + 4 * index, sizeof value);
  return value;
}

static bool holds_strings(const tfl_tensor *tensor, size_t count) {
  if (!count) return true;
  if (!tensor->data || tensor->bytes < 8 || tensor->bytes / 4 - 2 < count || number_at(tensor, 0) != count)
    return false;
  for (size_t i = 1; i <= count; i++)
    if (number_at(tensor, i) > number_at(tensor, i + 1)) return false;
  return number_at(tensor, count + 1) <= tensor->bytes;
}

static void pack_strings(const tenon_core *core, const tfl_tensor *tensor, const tenon_value *shape,
                         tenon_buffer *packed) {
  tenon_rewind(packed);
  size_t start = tenon_begin_tensor(core, packed, TENON_STRING, shape);
  for (size_t i = 1; i <= shape->size; i++)
    tenon_put_string(core, packed, (const uint8_t *)tensor->data + number_at(tensor, i),
                     (uint32_t)(number_at(tensor, i + 1) - number_at(tensor, i)));
  tenon_end_tensor(core, packed, start);
}

tenon_status tflite_give_output(const tflite_model *model, tflite_port *port, const tfl_tensor *tensor,
                                tenon_value *output, tenon_report *report) {
  const tenon_core *core = model->core;
  bool is_text = port->info.dtype == TENON_STRING;
  tenon_value result;
  if (!output->used) return TENON_OK;
  if (!tflite_read_shape(model, port, tensor, &result) ||
      (is_text ? !holds_strings(tensor, result.size)
               : result.size > tensor->bytes || (result.size && !tensor->data)))
    return tenon_impossible_output(core, report, port->info.name);
  result.data = tensor->data;
  if (is_text) {
    pack_strings(core, tensor, &result, &port->text);
    if (port->text.failed) return tenon_out_of_memory(core, report);
    result = (tenon_value){.data = port->text.data, .size = port->text.size};
  }
  tenon_give_output(output, &result);
  return TENON_OK;
}
