/* A built network of the double's: describing it, and running it on user buffers. */
#include <math.h>

#include "double.h"

encoding encoding_of(instance *self, const char *name) {
  /* By ONNX's number. */
  static const unsigned types[17] = {[1] = FLOAT, [2] = 15, [3] = 14, [4] = 17,  [5] = 16, [6] = 12,
                                     [7] = 19,    [9] = 18, [10] = 3, [12] = 13, [13] = 20};
  encoding stored = stored_named(self->container, name)->encoding;
  return stored.type ? stored : (encoding){.type = types[computed_named(&self->network, name)->type]};
}

EXPORT void *Snpe_SNPE_GetInputTensorNames(void *handle) {
  STEP_HANDLE();
  RULE(double_is(handle, "SNPE"), NULL);
  return copy_of("StringList", &((instance *)handle)->inputs, sizeof(list));
}

EXPORT void *Snpe_SNPE_GetOutputTensorNames(void *handle) {
  STEP_HANDLE();
  RULE(double_is(handle, "SNPE"), NULL);
  return copy_of("StringList", &((instance *)handle)->outputs, sizeof(list));
}

EXPORT const char *Snpe_SNPE_GetModelVersion(void *handle) {
  STEP_HANDLE();
  RULE(double_is(handle, "SNPE"), NULL);
  return ((instance *)handle)->container->version;
}

EXPORT void *Snpe_SNPE_GetInputOutputBufferAttributes(void *handle, const char *name) {
  STEP_HANDLE();
  instance *self = handle;
  RULE(double_is(self, "SNPE"), NULL);
  const list *ports = find_name(&self->inputs, name) < 0 ? &self->outputs : &self->inputs;
  RULE(find_name(ports, name) >= 0, NULL);
  attributes made = {ports->shapes[find_name(ports, name)], encoding_of(self, name)};
  return copy_of("IBufferAttributes", &made, sizeof made);
}

static bool is_quantized(encoding of) { return of.type == TF8 || of.type == TF16; }

static size_t element_size(const network_tensor *tensor) {
  return network_bytes(tensor) / network_count(tensor);
}

/* Where an element is, by the buffer's strides. */
static char *element_in(const user_buffer *buffer, const network_tensor *tensor, size_t index) {
  char *address = buffer->address;
  for (size_t axis = tensor->rank; axis--; index /= (size_t)tensor->dims[axis])
    address += index % (size_t)tensor->dims[axis] * buffer->strides.dims[axis];
  return address;
}

/* Each port needs a buffer of its own type, or of floats, that holds it. Only fixed-point runtimes keep to a
 * scale. */
static bool has_buffers(instance *self, const list *ports, const list *map) {
  RULE(double_is(map, "UserBufferMap") && map->count == ports->count, false);
  for (size_t i = 0; i < map->count; i++) {
    const user_buffer *buffer = map->buffers[i];
    RULE(find_name(ports, map->names[i]) >= 0 && double_is(buffer, "IUserBuffer") && buffer->address, false);
    const network_tensor *tensor = computed_named(&self->network, map->names[i]);
    encoding stored = encoding_of(self, tensor->name), given = buffer->encoding;
    size_t size = given.type == TF8 ? 1 : given.type == TF16 ? 2 : element_size(tensor);
    RULE(given.type == stored.type || (given.type == FLOAT && is_quantized(stored)), false);
    RULE(!is_quantized(given) || !(self->runtimes & ~(1u << DSP | 1u << AIP)), false);
    RULE(buffer->strides.rank == (tensor->rank ? tensor->rank : 1), false);
    RULE(element_in(buffer, tensor, network_count(tensor) - 1) + size == buffer->address + buffer->size,
         false);
  }
  return true;
}

static void read_input(const user_buffer *buffer, network_tensor *tensor) {
  size_t size = element_size(tensor);
  encoding from = buffer->encoding;
  char *data = tensor->data = malloc(network_bytes(tensor));
  for (size_t i = 0; i < network_count(tensor); i++) {
    const char *element = element_in(buffer, tensor, i);
    if (!is_quantized(from))
      memcpy(data + i * size, element, size);
    else
      ((float *)data)[i] =
          ((from.type == TF8 ? *(const uint8_t *)element : *(const uint16_t *)element) - (float)from.zero) *
          from.step;
  }
}

/* Keeps the 11 bits that a float16 has. */
static float halved(float value) {
  int exponent;
  float fraction = frexpf(value, &exponent);
  return ldexpf(rintf(fraction * 2048), exponent - 11);
}

static void write_output(instance *self, user_buffer *buffer, const network_tensor *tensor) {
  size_t size = element_size(tensor);
  if (is_quantized(buffer->encoding) && double_setting("choosesScale", 0)) {
    encoding stored = encoding_of(self, tensor->name);
    buffer->encoding = (encoding){stored.type, 2 * stored.step, stored.zero + 3};
  }
  encoding to = buffer->encoding;
  for (size_t i = 0; i < network_count(tensor); i++) {
    char *element = element_in(buffer, tensor, i);
    if (!is_quantized(to)) {
      memcpy(element, (const char *)tensor->data + i * size, size);
      if (to.type == FLOAT && self->runtimes & (1u << GPU | 1u << GPU_HALF))
        *(float *)element = halved(*(float *)element);
      continue;
    }
    float step = fmaxf(rintf(((const float *)tensor->data)[i] / to.step) + (float)to.zero, 0);
    if (to.type == TF8)
      *(uint8_t *)element = (uint8_t)fminf(step, 255);
    else
      *(uint16_t *)element = (uint16_t)fminf(step, 65535);
  }
}

EXPORT code Snpe_SNPE_ExecuteUserBuffers(void *handle, void *input_map, void *output_map) {
  STEP(fail(EXECUTION_FAILED, __func__));
  instance *self = handle;
  list *inputs = input_map, *outputs = output_map;
  RULE(double_is(self, "SNPE"), BAD_HANDLE);
  if (!has_buffers(self, &self->inputs, inputs) || !has_buffers(self, &self->outputs, outputs))
    return BAD_ARGUMENT;
  for (size_t i = 0; i < inputs->count; i++)
    read_input(inputs->buffers[i], computed_named(&self->network, inputs->names[i]));
  bool has_run = network_run(&self->network);
  for (size_t i = 0; i < self->network.input_count; i++) free(self->network.inputs[i].data);
  if (!has_run) return fail(EXECUTION_FAILED, "A layer failed");
  for (size_t i = 0; i < outputs->count; i++)
    write_output(self, outputs->buffers[i], computed_named(&self->network, outputs->names[i]));
  return 0;
}
