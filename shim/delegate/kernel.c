/* The operator that stands for a partition in TFLite's graph. Data is copied to and from NNRt's shared
 * memory. */
#include "partition.h"

/* NULL if memory ran out, which `prepare` reports. */
static void *init(host_context *host, const char *argument, size_t size) {
  (void)host, (void)size;
  const host_partition *given = (const host_partition *)argument;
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

static void release(host_context *host, void *state) {
  (void)host;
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

static bool still_fits(const partition *self, const host_context *host) {
  for (const known_shape *known = self->compiled; known < self->compiled + self->compiled_count; known++) {
    shape now = shape_of(&host->tensors[known->tensor], self->owner->dynamic);
    if (!is_same(&now, &known->shape)) return false;
  }
  return true;
}

static bool make_tensor(partition *self, int port, const host_tensor *source, problem *trouble) {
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

/* NNRt has no empty tensors. */
static bool has_no_result(const host_context *host, const host_node *node) {
  for (int i = 0; i < node->outputs->size; i++)
    if (host->tensors[node->outputs->data[i]].bytes > 0) return false;
  return true;
}

/* TFLite calls it again for each later delegate, and each resize. It compiles only for shapes that are new.
 */
static int prepare(host_context *host, host_node *node) {
  partition *self = node->state;
  problem *trouble = &(problem){""};
  if (!self) note(trouble, "out of memory");
  for (int i = 0; IS_WELL && i < self->step_count; i++)
    if (!resize_output(host, &self->steps[i]))
      note(trouble, "node %d cannot take inputs of these shapes", self->steps[i].index);
  if (!IS_WELL || has_no_result(host, node)) return tell_host(host, trouble);
  pthread_mutex_lock(&nnrt_lock);
  if (!still_fits(self, host)) unload(self);
  if (!self->executor) compile_partition(self, host, node->outputs, trouble);
  for (int port = 0; IS_WELL && port < self->count; port++)
    make_tensor(self, port, &host->tensors[self->ports[port].tensor], trouble);
  pthread_mutex_unlock(&nnrt_lock);
  return tell_host(host, trouble);
}

static bool transfer(const partition *self, const host_context *host, int port, problem *trouble) {
  const nn_api *api = &self->owner->api;
  const host_tensor *tensor = &host->tensors[self->ports[port].tensor];
  shape now = shape_of(tensor, false);
  void *shared;
  if (!self->tensors[port] || !tensor->data || !is_same(&now, &self->ports[port].shape))
    return note(trouble, "a tensor was not prepared");
  if (!MAKE(shared, Tensor_GetDataBuffer, self->tensors[port])) return false;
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

static int invoke(host_context *host, host_node *node) {
  partition *self = node->state;
  const nn_api *api = &self->owner->api;
  problem *trouble = &(problem){""};
  size_t inputs = (size_t)self->input_count;
  if (has_no_result(host, node)) return HOST_OK;
  pthread_mutex_lock(&nnrt_lock);
  if (!self->executor) note(trouble, "the partition was not compiled");
  for (int port = 0; IS_WELL && port < self->input_count; port++) transfer(self, host, port, trouble);
  (void)CALL(Executor_RunSync, self->executor, self->tensors, inputs, self->tensors + inputs,
             (size_t)self->count - inputs);
  for (int port = self->input_count; IS_WELL && port < self->count; port++)
    if (!self->owner->dynamic || check_output(self, port, trouble)) transfer(self, host, port, trouble);
  pthread_mutex_unlock(&nnrt_lock);
  return tell_host(host, trouble);
}

const host_operator kernel_operator = {.init = init,
                                       .release = release,
                                       .prepare = prepare,
                                       .invoke = invoke,
                                       .code = OP_DELEGATE,
                                       .name = "TenonNnrtDelegate",
                                       .version = 1};
