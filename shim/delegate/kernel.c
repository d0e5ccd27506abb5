/* The operator that stands for a partition in TFLite's graph. Data is copied to and from NNRt's shared
 * memory. */
#include "partition.h"

/* NULL if memory ran out, which `prepare` reports. */
static void *init(tfl_context *context, const char *argument, size_t size) {
  (void)context, (void)size;
  const tfl_partition *given = (const tfl_partition *)argument;
  delegate *owner = given->delegate->data;
  partition *self = calloc(1, sizeof *self);
  if (!self || !(self->steps = calloc((size_t)given->nodes->size, sizeof *self->steps)))
    return free(self), NULL;
  self->owner = owner;
  self->next = owner->partitions;
  owner->partitions = self;
  for (int i = 0; i < given->nodes->size; i++) {
    for (step *node = owner->steps; node < owner->steps + owner->step_count; node++) {
      if (node->index != given->nodes->data[i]) continue;
      node->partition = owner->partition_count;
      self->steps[self->step_count++] = *node;
    }
  }
  owner->partition_count++;
  return self;
}

static void drop_tensor(partition *self, int port) {
  if (self->tensors[port]) self->owner->api.Tensor_Destroy(&self->tensors[port]);
  self->tensors[port] = NULL;
}

static void unload(partition *self) {
  for (int port = 0; port < self->count; port++) drop_tensor(self, port);
  release_compiled(self);
}

static void release(tfl_context *context, void *state) {
  (void)context;
  partition *self = state;
  if (!self) return;
  pthread_mutex_lock(&nnrt_lock);
  unload(self);
  pthread_mutex_unlock(&nnrt_lock);
  partition **link = &self->owner->partitions;
  while (*link != self) link = &(*link)->next;
  *link = self->next;
  free(self->steps);
  free(self);
}

void release_partitions(delegate *self) {
  while (self->partitions) release(NULL, self->partitions);
}

static bool still_fits(const partition *self, const tfl_context *context) {
  for (const known_shape *known = self->compiled; known < self->compiled + self->compiled_count; known++) {
    shape now = shape_of(&context->tensors[known->tensor], is_dynamic(self));
    if (!is_same(&now, &known->shape)) return false;
  }
  return true;
}

static bool make_tensor(partition *self, int port, const tfl_tensor *source, problem *trouble) {
  const nn_api *api = &self->owner->api;
  shape wanted = shape_of(source, false);
  if (self->tensors[port] && is_same(&wanted, &self->ports[port].shape)) return true;
  drop_tensor(self, port);
  self->ports[port].shape = wanted;
  nn_descriptor *descriptor = NULL;
  size_t size = 0;
  bool is_made = (port < self->input_count
                      ? MAKE(descriptor, Executor_CreateInputTensorDesc, self->executor, (size_t)port)
                      : MAKE(descriptor, Executor_CreateOutputTensorDesc, self->executor,
                             (size_t)(port - self->input_count))) &&
                 CALL(TensorDesc_SetShape, descriptor, wanted.dims, (size_t)wanted.rank) &&
                 MAKE(self->tensors[port], Tensor_Create, self->owner->device, descriptor) &&
                 CALL(Tensor_GetSize, self->tensors[port], &size) &&
                 (size >= source->bytes ||
                  note(trouble, "NNRt made a tensor of %zu bytes for %zu", size, source->bytes));
  if (descriptor) api->TensorDesc_Destroy(&descriptor);
  if (!is_made) drop_tensor(self, port);
  return is_made;
}

static void load(partition *self, const tfl_context *context, const tfl_node *node, problem *trouble) {
  if (!self->is_compiled) compile_partition(self, context, node->outputs, trouble);
  for (int port = 0; IS_WELL && port < self->count; port++)
    make_tensor(self, port, &context->tensors[self->ports[port].tensor], trouble);
}

/* TFLite calls it again for each later delegate, and each resize. It compiles only for shapes that are new.
   Degenerate ones are seldom run, so they wait until they are. */
static int prepare(tfl_context *context, tfl_node *node) {
  partition *self = node->state;
  problem *trouble = &(problem){""};
  bool is_any_degenerate = false;
  if (!self) note_no_memory(trouble);
  for (int i = 0; IS_WELL && i < self->step_count; i++) {
    if (resize_output(context, &self->steps[i]))
      is_any_degenerate |= is_degenerate(context->tensors, &self->steps[i]);
    else
      note(trouble, "node %d cannot take inputs of these shapes", self->steps[i].index);
  }
  if (!IS_WELL) return tell_tflite(context, trouble);
  pthread_mutex_lock(&nnrt_lock);
  if (is_any_degenerate || self->is_degenerate || !still_fits(self, context)) unload(self);
  self->is_degenerate = is_any_degenerate;
  if (!self->is_degenerate) load(self, context, node, trouble);
  pthread_mutex_unlock(&nnrt_lock);
  return tell_tflite(context, trouble);
}

static bool transfer(const partition *self, const tfl_context *context, int port, problem *trouble) {
  const nn_api *api = &self->owner->api;
  const tfl_tensor *tensor = &context->tensors[self->ports[port].tensor];
  shape now = shape_of(tensor, false);
  const step *dataless = find_dataless(self, context->tensors, self->ports[port].tensor);
  void *shared;
  if (!self->tensors[port] || !(tensor->data || dataless) || !is_same(&now, &self->ports[port].shape))
    return note(trouble, "a tensor was not prepared");
  if (!MAKE(shared, Tensor_GetDataBuffer, self->tensors[port])) return false;
  if (dataless) return write_dataless(context->tensors, dataless, shared), true;
  memcpy(port < self->input_count ? shared : tensor->data, port < self->input_count ? tensor->data : shared,
         tensor->bytes);
  return true;
}

/* The device has worked out a dynamic shape for itself. */
static bool check_output(const partition *self, int port, problem *trouble) {
  const nn_api *api = &self->owner->api;
  const shape *wanted = &self->ports[port].shape;
  int32_t *dims = NULL;
  uint32_t rank = 0;
  if (!CALL(Executor_GetOutputShape, self->executor, (uint32_t)(port - self->input_count), &dims, &rank))
    return false;
  return (rank == (uint32_t)wanted->rank && memcmp(dims, wanted->dims, rank * sizeof *dims) == 0) ||
         note(trouble, "the device gave an output of another shape than it should have");
}

static void execute(partition *self, const tfl_context *context, problem *trouble) {
  const nn_api *api = &self->owner->api;
  size_t inputs = (size_t)self->input_count;
  for (int port = 0; IS_WELL && port < self->input_count; port++) transfer(self, context, port, trouble);
  (void)CALL(Executor_RunSync, self->executor, self->tensors, inputs, self->tensors + inputs,
             (size_t)self->count - inputs);
  for (int port = self->input_count; IS_WELL && port < self->count; port++)
    if (!is_dynamic(self) || check_output(self, port, trouble)) transfer(self, context, port, trouble);
}

static int invoke(tfl_context *context, tfl_node *node) {
  partition *self = node->state;
  problem *trouble = &(problem){""};
  pthread_mutex_lock(&nnrt_lock);
  if (self->is_degenerate) load(self, context, node, trouble);
  if (!self->is_compiled) note(trouble, "the partition was not compiled");
  if (self->executor) execute(self, context, trouble);
  pthread_mutex_unlock(&nnrt_lock);
  for (int i = 0; IS_WELL && i < node->outputs->size; i++) {
    const step *dataless = find_dataless(self, context->tensors, node->outputs->data[i]);
    void *target = context->tensors[node->outputs->data[i]].data;
    if (dataless && target) write_dataless(context->tensors, dataless, target);
  }
  return tell_tflite(context, trouble);
}

const tfl_operator kernel_operator = {.init = init,
                                      .release = release,
                                      .prepare = prepare,
                                      .invoke = invoke,
                                      .code = OP_DELEGATE,
                                      .name = "TenonNnrtDelegate",
                                      .version = 1};
