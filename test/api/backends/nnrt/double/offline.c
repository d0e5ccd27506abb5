/* An offline model here is 63 bytes of any vendor's signature, the position of the one device that takes it,
   MARK, a 64-bit length, and an ONNX model. */
#include "kernels.h"

#define MARK "NNRTDBL"
#define MARK_AT 64
#define ONNX_AT (MARK_AT + sizeof MARK + sizeof(uint64_t))

static unsigned type_of(const network_tensor *port) {
  static const uint8_t types[] = {0,    FLOAT32, UINT8,   INT8,   UINT16, INT16, INT32, INT64, 0,
                                  BOOL, FLOAT16, FLOAT64, UINT32, UINT64, 0,     0,     0};
  return types[port->type];
}

static shape shape_of(const network_tensor *port) {
  shape result = {.rank = port->rank};
  for (size_t i = 0; i < port->rank; i++) result.dims[i] = (int32_t)port->dims[i];
  return result;
}

bool offline_open(program *self, const void *bytes, size_t size) {
  const char *file = bytes;
  uint64_t length;
  if (size < ONNX_AT || memcmp(file + MARK_AT, MARK, sizeof MARK) != 0) return false;
  if (file[MARK_AT - 1] != self->device) return false;
  memcpy(&length, file + MARK_AT + sizeof MARK, sizeof length);
  if (length != size - ONNX_AT || !network_open(&self->network, file + ONNX_AT, length)) return false;
  self->is_offline = true;
  for (int side = 0; side < 2; side++) {
    self->counts[side] = side ? self->network.output_count : self->network.input_count;
    self->ports[side] = calloc(self->counts[side], sizeof(descriptor));
    for (size_t i = 0; i < self->counts[side]; i++) {
      const network_tensor *port = &(side ? self->network.outputs : self->network.inputs)[i];
      descriptor *described = &self->ports[side][i];
      *described = (descriptor){.type = type_of(port), .shape = shape_of(port)};
      if (port->rank == 4) described->format = (unsigned)double_setting("format", NO_FORMAT);
      long naming = double_setting("names", 0);
      strcpy(described->name, naming == 1 ? "" : naming == 2 ? "tensor" : port->name);
      if (!side && !shape_count(&described->shape) && double_setting("lacks_dynamic", 0)) return false;
    }
  }
  return true;
}

bool offline_run(program *self, tensor *const *inputs, tensor *const *outputs, shape *shapes) {
  for (size_t i = 0; i < self->counts[0]; i++) {
    network_tensor *input = &self->network.inputs[i];
    input->data = inputs[i]->data;
    for (size_t axis = 0; axis < input->rank; axis++)
      input->dims[axis] = inputs[i]->descriptor.shape.dims[axis];
  }
  if (!network_run(&self->network)) return false;
  for (size_t i = 0; i < self->counts[1]; i++) {
    const network_tensor *result = &self->network.outputs[i];
    if (network_bytes(result) > outputs[i]->size) return false;
    shapes[i] = shape_of(result);
    if (network_bytes(result)) memcpy(outputs[i]->data, result->data, network_bytes(result));
    if (self->is_float16)
      round_to_half(&(operand){.type = type_of(result), .shape = shapes[i], .data = outputs[i]->data});
  }
  return true;
}
