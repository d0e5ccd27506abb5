/* A model's device: its context and its memory. */
#include "ascend.h"

/* A thread cannot be set back to having no context, so it keeps one of ours, which may be destroyed later. */
static _Thread_local void *left_behind[16];

/* Each library has contexts of its own, though a process seldom has two. */
static void **left_by(const ascend_model *model) {
  return &left_behind[model->library_number % TENON_COUNT_OF(left_behind)];
}

static void *current_context(const ascend_model *model) {
  void *context = NULL;
  return model->api->aclrtGetCurrentContext(&context) ? NULL : context;
}

void *ascend_borrow_thread(const ascend_model *model) {
  void *context = current_context(model);
  return context == *left_by(model) ? NULL : context;
}

void ascend_return_thread(const ascend_model *model, void *context) {
  if (context && !model->api->aclrtSetCurrentContext(context))
    *left_by(model) = NULL;
  else
    *left_by(model) = model->context ? model->context : current_context(model);
}

/* The vendor counts those who have set a device, so another user's reset leaves it running. */
tenon_status ascend_start_device(ascend_model *model, tenon_report *report) {
  void *context;
  unsigned mode;
  TENON_TRY(CALL(aclrtSetDevice, model->device));
  model->holds_device = true;
  TENON_TRY(CALL(aclrtCreateContext, &context, model->device));
  model->context = context;
  TENON_TRY(CALL(aclrtGetRunMode, &mode));
  model->shares_memory = mode == ACL_RUNS_ON_DEVICE;
  return TENON_OK;
}

tenon_status ascend_stop_device(ascend_model *model, tenon_report *report) {
  if (model->context) TENON_TRY(CALL(aclrtDestroyContext, model->context));
  model->context = NULL;
  if (model->holds_device) TENON_TRY(CALL(aclrtResetDevice, model->device));
  model->holds_device = false;
  return TENON_OK;
}

tenon_status ascend_allocate(const ascend_model *model, void **memory, size_t size, tenon_report *report) {
  void *made;
  TENON_TRY(CALL(aclrtMalloc, &made, size ? size : 1, ACL_HUGE_PAGES_FIRST));
  *memory = made;
  return TENON_OK;
}

tenon_status ascend_free(const ascend_model *model, void **memory, tenon_report *report) {
  if (*memory) TENON_TRY(CALL(aclrtFree, *memory));
  *memory = NULL;
  return TENON_OK;
}

tenon_status ascend_write(const ascend_model *model, const ascend_port *port, size_t offset, const void *data,
                          size_t size, tenon_report *report) {
  if (offset > port->capacity || size > port->capacity - offset)
    return REFUSE(TENON_LIMIT_EXCEEDED, "Input \"%s\" has room for only %zu bytes on the device",
                  port->described.name, port->capacity);
  if (!size) return TENON_OK;
  void *to = (uint8_t *)port->memory + offset;
  if (!model->shares_memory) return CALL(aclrtMemcpy, to, port->capacity - offset, data, size, ACL_TO_DEVICE);
  memcpy(to, data, size);
  return TENON_OK;
}

tenon_status ascend_give_output(const ascend_model *model, ascend_port *port, const tenon_value *shape,
                                tenon_value *output, tenon_report *report) {
  if (shape->size > port->capacity || (shape->size && !port->memory))
    return tenon_impossible_output(model->core, report, port->described.name);
  if (model->shares_memory) {
    tenon_value result = *shape;
    result.data = port->memory;
    tenon_give_output(output, &result);
    return TENON_OK;
  }
  if (!tenon_reserve_output(output, shape, &port->spare)) return tenon_out_of_memory(model->core, report);
  return shape->size
             ? CALL(aclrtMemcpy, output->data, shape->size, port->memory, shape->size, ACL_FROM_DEVICE)
             : TENON_OK;
}
