/* Running. NNRt does not tell the size of a dynamic output before a run, nor that a run failed for lack of
   room in one. So such a run is tried again with more, up to a limit. */
#include "nnrt.h"

#define LEAST_CAPACITY 4096
#define GROWTH 4

/* A driver need not give ranges. It then finds out for itself. */
static tenon_status check_range(const nnrt_model *model, size_t index, const tenon_value *input,
                                tenon_report *report) {
  const nnrt_runtime *api = model->api;
  size_t *least = NULL, *most = NULL, rank = 0;
  if (api->Executor_GetInputDimRange(model->executor, index, &least, &most, &rank) || rank != input->rank)
    return TENON_OK;
  for (size_t axis = 0; axis < rank; axis++) {
    size_t dim = (size_t)input->dims[axis];
    if (dim < least[axis] || dim > most[axis])
      return api->core->fail(report, TENON_INVALID_ARGUMENT,
                             "On this device, dimension %zu of input \"%s\" must be from %zu to %zu, got %zu",
                             axis, model->ports[index].name, least[axis], most[axis], dim);
  }
  return TENON_OK;
}

/* A run leaves its shapes in the outputs' tensors, so they do not suit inputs of other shapes. */
static void release_dynamic_outputs(nnrt_model *model) {
  for (size_t i = model->input_count; i < model->port_count; i++)
    if (model->ports[i].is_dynamic) nnrt_release(model, i);
}

static tenon_status resize_input(nnrt_model *model, size_t index, const tenon_value *input,
                                 tenon_report *report) {
  const nnrt_runtime *api = model->api;
  nnrt_port *port = &model->ports[index];
  int32_t dims[TENON_MAX_RANK];
  TENON_TRY(tenon_narrow_dims(api->core, report, port->name, input, dims));
  TENON_TRY(check_range(model, index, input, report));
  CALL(TensorDesc_SetShape, port->descriptor, dims, input->rank);
  release_dynamic_outputs(model);
  port->value = *input;
  port->capacity = input->size;
  return nnrt_allocate(model, index, report);
}

static size_t smaller(size_t a, size_t b) { return a < b ? a : b; }

static tenon_status provide_outputs(nnrt_model *model, size_t guess, tenon_report *report) {
  for (size_t i = model->input_count; i < model->port_count; i++) {
    nnrt_port *port = &model->ports[i];
    if (port->value.data) continue;
    if (port->capacity < guess) port->capacity = guess;
    port->capacity = smaller(port->capacity, model->output_limit);
    TENON_TRY(nnrt_allocate(model, i, report));
  }
  return TENON_OK;
}

/* False if none can grow. */
static bool grow_outputs(nnrt_model *model) {
  bool has_grown = false;
  for (size_t i = model->input_count; i < model->port_count; i++) {
    nnrt_port *port = &model->ports[i];
    if (!port->is_dynamic || port->capacity >= model->output_limit) continue;
    nnrt_release(model, i);
    port->capacity *= GROWTH;
    has_grown = true;
  }
  return has_grown;
}

/* After a failure, the next run starts small again. */
static void forget_capacities(nnrt_model *model) {
  release_dynamic_outputs(model);
  for (size_t i = model->input_count; i < model->port_count; i++)
    if (model->ports[i].is_dynamic) model->ports[i].capacity = 0;
}

static tenon_status give_up(const nnrt_model *model, nn_code code, tenon_report *report) {
  bool has_dynamic_output = false;
  for (size_t i = model->input_count; i < model->port_count; i++)
    has_dynamic_output |= model->ports[i].is_dynamic;
  if (!has_dynamic_output || !nnrt_is_vague(code))
    return nnrt_check(model->api, report, "Executor_RunSync", code);
  return model->api->core->fail(report, TENON_BACKEND_FAILED,
                                "The run failed (code %u: %s). If an output can have over %zu bytes, raise "
                                "nnrt.maxOutputBytes; hilog has NNRt's own messages",
                                code, nnrt_explain(code), model->output_limit);
}

static tenon_status execute(nnrt_model *model, size_t guess, tenon_report *report) {
  size_t inputs = model->input_count;
  nn_code code;
  do {
    TENON_TRY(provide_outputs(model, guess, report));
    code = model->api->Executor_RunSync(model->executor, model->tensors, inputs, model->tensors + inputs,
                                        model->port_count - inputs);
    if (code == NN_SUCCESS) return TENON_OK;
  } while (nnrt_is_vague(code) && grow_outputs(model));
  return give_up(model, code, report);
}

static tenon_status read_shape(nnrt_model *model, size_t output, tenon_report *report) {
  const nnrt_runtime *api = model->api;
  nnrt_port *port = &model->ports[model->input_count + output];
  tenon_value *value = &port->value;
  int32_t *dims = NULL;
  CALL(Executor_GetOutputShape, model->executor, (uint32_t)output, &dims, &value->rank);
  for (uint32_t axis = 0; axis < value->rank && axis < TENON_MAX_RANK; axis++) value->dims[axis] = dims[axis];
  if (tenon_measure_value(value, port->element_size) && value->size <= port->capacity) return TENON_OK;
  return tenon_impossible_output(api->core, report, port->name);
}

tenon_status nnrt_run(void *state, uint32_t graph, tenon_inputs inputs, tenon_outputs outputs,
                      tenon_report *report) {
  (void)graph;
  nnrt_model *model = state;
  size_t largest = LEAST_CAPACITY;
  for (size_t i = 0; i < model->input_count; i++) {
    const tenon_value *held = &model->ports[i].value;
    if (!held->data || !tenon_is_same_shape(held, inputs[i]))
      TENON_TRY(resize_input(model, i, inputs[i], report));
    memcpy(held->data, inputs[i]->data, inputs[i]->size);
    if (inputs[i]->size > largest) largest = inputs[i]->size;
  }
  tenon_status status = execute(model, largest, report);
  if (status) {
    forget_capacities(model);
    return status;
  }
  for (size_t i = 0; i < model->port_count - model->input_count; i++) {
    if (model->is_dynamic && outputs[i]->used) TENON_TRY(read_shape(model, i, report));
    tenon_give_output(outputs[i], &model->ports[model->input_count + i].value);
  }
  return TENON_OK;
}
