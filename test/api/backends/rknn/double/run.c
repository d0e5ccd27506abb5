/* The TEST DOUBLE's two ways to run, which cannot be mixed. */
#include "double.h"

/* Data that is passed through must be native. The library converts only from the layout that it shows. */
static bool takes_input(const tensor *self, const rknn_tensor_attr *form) {
  const rknn_tensor_attr wanted = attributes_of(self, form->pass_through);
  const bool converts = !form->pass_through && wanted.type < RKNN_TENSOR_INT32;
  return form->fmt == wanted.fmt &&
         (converts ? form->type == RKNN_TENSOR_UINT8 || form->type == RKNN_TENSOR_FLOAT32
                   : form->type == wanted.type);
}

EXPORT int rknn_inputs_set(rknn_context handle, uint32_t count, rknn_input inputs[]) {
  STEP(RKNN_ERR_INPUT_INVALID);
  context *self = context_of(handle);
  RULE(self && self->has_shape && !self->uses_memory && count == self->network.input_count,
       RKNN_ERR_PARAM_INVALID);
  self->uses_copies = true;
  for (rknn_input *input = inputs; input < inputs + count; input++) {
    RULE(input->index < count && input->buf, RKNN_ERR_INPUT_INVALID);
    tensor *target = &self->tensors[input->index];
    rknn_tensor_attr form = attributes_of(target, input->pass_through);
    form.pass_through = input->pass_through;
    form.type = input->type;
    form.fmt = input->fmt;
    form.h_stride = 0;
    if (!form.pass_through) form.w_stride = 0;
    RULE(takes_input(target, &form), RKNN_ERR_INPUT_INVALID);
    RULE(input->size == (form.pass_through ? form.size_with_stride : extent_of(target, &form)),
         RKNN_ERR_INPUT_INVALID);
    read_input(target, &form, input->buf);
  }
  return 0;
}

/* It keeps the caches in step only where it has no rknn_mem_sync; a board's is less strict. */
static int run_in_memory(context *self) {
  for (tensor *each = self->tensors; each < self->tensors + self->tensor_count; each++) {
    RULE(double_is(each->memory, "memory"), RKNN_ERR_PARAM_INVALID);
#ifdef OLD
    memcpy(each->memory->device, each->memory->public.virt_addr, each->memory->public.size);
#endif
    if (each->is_input) read_input(each, &each->bound, each->memory->device);
  }
  if (!compute(self)) return RKNN_ERR_FAIL;
  for (tensor *each = self->tensors + self->network.input_count; each < self->tensors + self->tensor_count;
       each++) {
    write_output(each, &each->bound, memset(each->memory->device, JUNK, each->memory->public.size));
#ifdef OLD
    memcpy(each->memory->public.virt_addr, each->memory->device, each->memory->public.size);
#endif
  }
  return 0;
}

EXPORT int rknn_run(rknn_context handle, rknn_run_extend *more) {
  STEP(RKNN_ERR_FAIL);
  context *self = context_of(handle);
  RULE(self && !more && self->has_shape && !self->is_running, RKNN_ERR_PARAM_INVALID);
  for (size_t i = 0; !self->uses_memory && i < self->network.input_count; i++)
    RULE(self->tensors[i].values, RKNN_ERR_INPUT_INVALID);
  if (double_setting("runError", 0)) return (int)double_setting("runError", 0);
  if (self->core_mask >> double_setting("workingCores", 3)) return RKNN_ERR_FAIL;
  char name[32];
  snprintf(name, sizeof name, "runs on mask %u", self->core_mask);
  double_count(name, 1);
  self->is_running = true;
  int code = self->uses_memory ? run_in_memory(self) : compute(self) ? 0 : RKNN_ERR_FAIL;
  self->is_running = false;
  return code;
}

EXPORT int rknn_outputs_get(rknn_context handle, uint32_t count, rknn_output outputs[],
                            rknn_output_extend *more) {
  STEP(RKNN_ERR_OUTPUT_INVALID);
  context *self = context_of(handle);
  RULE(self && !more && self->uses_copies && !self->owes_release && count == self->network.output_count,
       RKNN_ERR_PARAM_INVALID);
  for (rknn_output *output = outputs; output < outputs + count; output++) {
    RULE(output->index < count, RKNN_ERR_OUTPUT_INVALID);
    tensor *source = &self->tensors[self->network.input_count + output->index];
    rknn_tensor_attr form = attributes_of(source, false);
    if (output->want_float) form.type = RKNN_TENSOR_FLOAT32;
    const size_t size = extent_of(source, &form);
    RULE(source->values && (!output->is_prealloc || (output->buf && output->size >= size)),
         RKNN_ERR_OUTPUT_INVALID);
    if (!output->is_prealloc) output->buf = source->lent = double_create("output", size);
    output->size = (uint32_t)size;
    write_output(source, &form, output->buf);
  }
  self->owes_release = true;
  return 0;
}

/* Even when it fails, it takes back what was lent. */
EXPORT int rknn_outputs_release(rknn_context handle, uint32_t count, rknn_output outputs[]) {
  context *self = context_of(handle);
  RULE(self && self->owes_release && count == self->network.output_count, RKNN_ERR_PARAM_INVALID);
  for (rknn_output *output = outputs; output < outputs + count; output++) {
    tensor *source = &self->tensors[self->network.input_count + output->index];
    RULE(source->lent == (output->is_prealloc ? NULL : output->buf), RKNN_ERR_OUTPUT_INVALID);
    if (source->lent) double_destroy(source->lent);
    source->lent = NULL;
  }
  self->owes_release = false;
  STEP(RKNN_ERR_FAIL);
  return 0;
}

#ifndef PLAIN
static memory *memory_of(rknn_context handle, rknn_tensor_mem *given) {
  return double_is(given, "memory") && ((memory *)given)->owner == context_of(handle) ? (memory *)given
                                                                                      : NULL;
}

EXPORT rknn_tensor_mem *rknn_create_mem(rknn_context handle, uint32_t size) {
  STEP(NULL);
  context *owner = context_of(handle);
  RULE(owner && size, NULL);
  memory *self = double_create("memory", sizeof *self);
  *self = (memory){{.virt_addr = memset(malloc(size), JUNK, size), .fd = -1, .size = size},
                   owner,
                   memset(malloc(size), JUNK, size)};
  owner->memories++;
  return &self->public;
}

EXPORT int rknn_destroy_mem(rknn_context handle, rknn_tensor_mem *given) {
  STEP(RKNN_ERR_FAIL);
  memory *self = memory_of(handle, given);
  RULE(self, RKNN_ERR_PARAM_INVALID);
  self->owner->memories--;
  free(self->public.virt_addr);
  free(self->device);
  double_destroy(self);
  return 0;
}

/* Only its name says whether a tensor is an input or an output. */
EXPORT int rknn_set_io_mem(rknn_context handle, rknn_tensor_mem *given, rknn_tensor_attr *form) {
  STEP(RKNN_ERR_FAIL);
  memory *self = memory_of(handle, given);
  RULE(self && form && self->owner->has_shape && !self->owner->uses_copies, RKNN_ERR_PARAM_INVALID);
  tensor *target = self->owner->tensors, *end = target + self->owner->tensor_count;
  while (target < end && strcmp(target->source->name, form->name) != 0) target++;
  RULE(target < end && target->index == form->index, RKNN_ERR_PARAM_INVALID);
  const rknn_tensor_attr native = attributes_of(target, true), shown = attributes_of(target, false);
  const rknn_tensor_attr *basis = form->fmt == native.fmt ? &native : &shown;
  RULE(form->fmt == basis->fmt && form->w_stride == basis->w_stride &&
           memcmp(form->dims, basis->dims, sizeof form->dims) == 0,
       RKNN_ERR_PARAM_INVALID);
  RULE(target->is_input ? takes_input(target, form)
                        : form->type == native.type || form->type == RKNN_TENSOR_FLOAT32,
       RKNN_ERR_PARAM_INVALID);
  RULE(form->size == basis->n_elems * size_of_type(form->type), RKNN_ERR_PARAM_INVALID);
  RULE(given->size >= native.size_with_stride && given->size >= extent_of(target, form),
       RKNN_ERR_PARAM_INVALID);
  const bool is_grouped = form->fmt == RKNN_TENSOR_NC1HWC2, is_batch = form->dims[0] > 1;
  /* Library 1.6.0 fails the runs of all but the first shape. */
  RULE(target->is_input || !is_grouped || !self->owner->shape_count, RKNN_ERR_PARAM_INVALID);
  /* It divides by zero. */
  RULE(!is_batch || form->fmt != RKNN_TENSOR_NHWC || form->w_stride <= form->dims[2], RKNN_ERR_PARAM_INVALID);
  /* Its dimensions and its own conversion disagree on where the second image starts. */
  RULE(!is_batch || !is_grouped || (form->dims[1] - 1) * form->dims[4] < target->source->dims[1],
       RKNN_ERR_PARAM_INVALID);
  if (is_grouped) double_count("bound as NC1HWC2", 1);
  if (form->fmt == RKNN_TENSOR_NHWC && form->w_stride > form->dims[2]) double_count("bound with a stride", 1);
  target->memory = self;
  target->bound = *form;
  self->owner->uses_memory = true;
  return 0;
}
#endif

#ifdef NEWEST
EXPORT int rknn_mem_sync(rknn_context handle, rknn_tensor_mem *given, rknn_mem_sync_mode mode) {
  STEP(RKNN_ERR_FAIL);
  memory *self = memory_of(handle, given);
  RULE(self && mode >= 1 && mode <= 3, RKNN_ERR_PARAM_INVALID);
  if (mode & RKNN_MEMORY_SYNC_TO_DEVICE) memcpy(self->device, given->virt_addr, given->size);
  if (mode & RKNN_MEMORY_SYNC_FROM_DEVICE) memcpy(given->virt_addr, self->device, given->size);
  return 0;
}
#endif
