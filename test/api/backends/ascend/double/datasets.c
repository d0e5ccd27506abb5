/* A TEST DOUBLE of AscendCL: buffers, datasets, and running a model. */
#include <stdio.h>
#include <stdlib.h>

#include "double.h"

EXPORT aclDataBuffer *aclCreateDataBuffer(void *address, size_t size) {
  STEP(NULL);
  aclDataBuffer *self = double_create("buffer", sizeof *self);
  *self = (aclDataBuffer){address, size};
  return self;
}

EXPORT aclError aclDestroyDataBuffer(const aclDataBuffer *self) {
  STEP(FAILED);
  RULE(double_is(self, "buffer"), INVALID);
  double_destroy((void *)self);
  return 0;
}

EXPORT void *aclGetDataBufferAddr(const aclDataBuffer *self) {
  RULE(double_is(self, "buffer"), NULL);
  return self->address;
}

EXPORT aclmdlDataset *aclmdlCreateDataset(void) {
  STEP(NULL);
  return double_create("dataset", sizeof(aclmdlDataset));
}

EXPORT aclError aclmdlDestroyDataset(const aclmdlDataset *self) {
  STEP(FAILED);
  RULE(double_is(self, "dataset"), INVALID);
  double_destroy((void *)self);
  return 0;
}

EXPORT aclError aclmdlAddDatasetBuffer(aclmdlDataset *self, aclDataBuffer *buffer) {
  STEP(FAILED);
  RULE(double_is(self, "dataset") && double_is(buffer, "buffer") && self->count < MOST_INPUTS, INVALID);
  self->buffers[self->count++] = buffer;
  return 0;
}

#ifndef OLD_RELEASE
EXPORT aclError aclUpdateDataBuffer(aclDataBuffer *self, void *address, size_t size) {
  STEP(FAILED);
  RULE(double_is(self, "buffer"), INVALID);
  *self = (aclDataBuffer){address, size};
  return 0;
}

EXPORT size_t aclGetDataBufferSizeV2(const aclDataBuffer *self) {
  RULE(double_is(self, "buffer"), 0);
  return self->size;
}

EXPORT aclTensorDesc *aclCreateTensorDesc(aclDataType type, int rank, const int64_t *dims, aclFormat format) {
  STEP(NULL);
  RULE(type >= 0 && format >= 0 && rank >= 0 && rank <= NETWORK_MOST_RANK, NULL);
  aclTensorDesc *self = double_create("tensor description", sizeof *self);
  self->of.rank = (size_t)rank;
  memcpy(self->of.dims, dims, self->of.rank * sizeof *dims);
  return self;
}

EXPORT void aclDestroyTensorDesc(const aclTensorDesc *self) { double_destroy((void *)self); }
EXPORT size_t aclGetTensorDescNumDims(const aclTensorDesc *self) { return self->of.rank; }

EXPORT aclError aclGetTensorDescDimV2(const aclTensorDesc *self, size_t axis, int64_t *size) {
  STEP(FAILED);
  RULE(axis < self->of.rank, INVALID);
  *size = self->of.dims[axis];
  return 0;
}

EXPORT aclError aclmdlSetDatasetTensorDesc(aclmdlDataset *self, aclTensorDesc *given, size_t index) {
  STEP(FAILED);
  RULE(double_is(self, "dataset") && double_is(given, "tensor description") && index < self->count, INVALID);
  self->shapes[index] = *given;
  self->has_shape[index] = true;
  return 0;
}

/* The dataset owns the result. */
EXPORT aclTensorDesc *aclmdlGetDatasetTensorDesc(const aclmdlDataset *self, size_t index) {
  STEP(NULL);
  RULE(double_is(self, "dataset") && index < self->count, NULL);
  return self->has_shape[index] ? (aclTensorDesc *)&self->shapes[index] : NULL;
}
#endif

uint8_t *entry_bytes(const aclmdlDataset *self, size_t index, size_t size) {
  if (!double_is(self, "dataset") || index >= self->count || !double_is(self->buffers[index], "buffer"))
    return NULL;
  const aclDataBuffer *buffer = self->buffers[index];
  return buffer->size >= size && (uintptr_t)buffer->address % 64 == 0
             ? device_bytes(buffer->address, buffer->size)
             : NULL;
}

static aclError read_input(model *self, size_t index, const aclmdlDataset *inputs, size_t gear) {
  const port *input = &self->inputs[index];
  RULE(entry_bytes(inputs, index, input->size), INVALID);
  if (input->source < 0) return 0;
  network_tensor *tensor = &self->net.inputs[input->source];
  const bool is_open = self->defined.shaping == OPEN && !input->aipp;
  RULE(inputs->has_shape[index] == is_open, INVALID);
  if (self->defined.shaping != OPEN) set_shape(tensor, &self->input_shapes[gear][input->source]);
  if (is_open) set_shape(tensor, &inputs->shapes[index].of);
  tensor->data = malloc(network_bytes(tensor) + 1);
  if (input->aipp) {
    RULE((input->aipp == ACL_DATA_WITH_STATIC_AIPP ? convert_static : convert_dynamic)(self, index, inputs,
                                                                                       tensor),
         RUN_FAILED);
    return 0;
  }
  const uint8_t *bytes = entry_bytes(inputs, index, network_bytes(tensor));
  RULE(bytes, INVALID);
  memcpy(tensor->data, bytes, network_bytes(tensor));
  return 0;
}

static aclError write_output(const model *self, size_t index, aclmdlDataset *outputs) {
  const network_tensor *tensor = &self->net.outputs[index];
  const size_t size = network_bytes(tensor);
  aclDataBuffer *buffer = outputs->buffers[index];
  RULE(double_is(buffer, "buffer") && (buffer->address || !buffer->size), INVALID);
  if ((outputs->has_shape[index] = self->defined.shaping == OPEN))
    outputs->shapes[index].of = shape_of(tensor);
  if (!buffer->address) {
    STEP(NO_MEMORY);
    *buffer = (aclDataBuffer){device_allocate(size), size};
  }
  uint8_t *bytes = entry_bytes(outputs, index, self->outputs[index].size);
  RULE(bytes, INVALID);
  REFUSE_IF(size > buffer->size, 145000, "E19999: an output needs more memory than it was given");
  memset(bytes, JUNK, buffer->size);
  if (size) memcpy(bytes, tensor->data, size);
  return 0;
}

static aclError execute(model *self, const aclmdlDataset *inputs, aclmdlDataset *outputs) {
  size_t gear = 0;
  if (self->defined.shaping != FIXED && self->defined.shaping != OPEN) {
    const uint8_t *control = entry_bytes(inputs, self->input_count - 1, 1);
    RULE(control && (gear = control[0]) < (size_t)self->defined.gear_count, BAD_GEAR);
  }
  aclError result = 0;
  for (size_t i = 0; i < self->net.input_count; i++) self->net.inputs[i].data = NULL;
  for (size_t i = 0; i < self->input_count && !result; i++) result = read_input(self, i, inputs, gear);
  if (!result && !network_run(&self->net)) result = refusal(RUN_FAILED, "EZ9999: an operator failed");
  for (size_t i = 0; i < self->net.output_count && !result; i++) result = write_output(self, i, outputs);
  for (size_t i = 0; i < self->net.input_count; i++) free(self->net.inputs[i].data);
  char name[40];
  snprintf(name, sizeof name, "runs on device %d", device_of(self->context));
  double_count(name, 1);
  snprintf(name, sizeof name, "runs with a batch of %d", (int)self->defined.gears[gear][0]);
  if (self->defined.shaping == BY_BATCH) double_count(name, 1);
  return result;
}

EXPORT aclError aclmdlExecute(uint32_t id, const aclmdlDataset *inputs, aclmdlDataset *outputs) {
  STEP(RUN_FAILED);
  model *self = find_model(id);
  RULE(self && double_is(inputs, "dataset") && double_is(outputs, "dataset"), INVALID);
  RULE(inputs->count == self->input_count && outputs->count == self->net.output_count, INVALID);
  RULE(!atomic_exchange(&self->is_running, true), INVALID);
  const aclError result = execute(self, inputs, outputs);
  self->is_running = false;
  return result;
}
