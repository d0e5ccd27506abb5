/* One inference, in the caller's memory wherever shapes are known beforehand. */
#include "openvino.h"

static bool fits(const tenon_port *port, const tenon_value *value) {
  for (int32_t axis = 0; axis < port->rank; axis++)
    if (port->dims[axis] >= 0 && port->dims[axis] != value->dims[axis]) return false;
  return true;
}

/* A fixed dimension can only change by compiling the model again. */
static tenon_status recompile(ov_model *model, const tenon_value *inputs, tenon_report *report) {
  const ov_runtime *api = model->api;
  size_t count = model->input_count, *positions = calloc(count + 1, sizeof *positions);
  ov_open_shape *shapes = calloc(count + 1, sizeof *shapes);
  ov_range *dims = calloc(count * TENON_MAX_RANK + 1, sizeof *dims);
  tenon_status status = positions && shapes && dims ? TENON_OK : out_of_memory(api->core, report);
  for (size_t i = 0; i < count && !status; i++) {
    const tenon_port *port = &model->ports[i].info;
    positions[i] = model->ports[i].position;
    shapes[i] = (ov_open_shape){{port->rank, port->rank}, dims + i * TENON_MAX_RANK};
    for (int32_t axis = 0; axis < port->rank; axis++) {
      int64_t size = port->dims[axis] < 0 ? -1 : inputs[i].dims[axis];
      shapes[i].dims[axis] = (ov_range){size, size};
    }
  }
  if (!status)
    status = ov_check(api, api->model_reshape_by_port_indexes(model->graph, positions, shapes, count),
                      TENON_INVALID_ARGUMENT, report);
  free(positions);
  free(shapes);
  free(dims);
  return status ? status : ov_compile(model, TENON_INVALID_ARGUMENT, report);
}

static int bind_port(ov_model *model, ov_port *port, const tenon_value *value, bool is_output) {
  const ov_runtime *api = model->api;
  void *tensor;
  if (is_same_tensor(&port->bound, value)) return 0;
  port->bound = *value;
  int status = api->tensor_create_from_host_ptr(port->code, (ov_shape){value->rank, port->bound.dims},
                                                value->data, &tensor);
  if (!status) {
    status =
        (is_output ? api->infer_request_set_output_tensor_by_index
                   : api->infer_request_set_input_tensor_by_index)(model->request, port->position, tensor);
    api->tensor_free(tensor);
  }
  if (status) port->bound.data = NULL;
  return status;
}

/* False if the output is dynamic, and so is left to OpenVINO. */
static bool fixed_shape(const ov_model *model, const ov_port *port, tenon_value *shape) {
  *shape = (tenon_value){.rank = (uint32_t)port->info.rank};
  memcpy(shape->dims, port->info.dims, sizeof shape->dims);
  return measure_value(shape, model->api->core->dtype_size(port->info.dtype));
}

/* The data stays the request's. */
static tenon_status read_dynamic(ov_model *model, const ov_port *port, tenon_value *output,
                                 tenon_report *report) {
  const ov_runtime *api = model->api;
  void *tensor;
  ov_shape shape;
  tenon_value result = {0};
  TRY(ov_check(api, api->infer_request_get_output_tensor_by_index(model->request, port->position, &tensor),
               TENON_BACKEND_FAILED, report));
  bool is_valid = !api->tensor_get_shape(tensor, &shape);
  if (is_valid) {
    result.rank = (uint32_t)shape.rank;
    for (int64_t axis = 0; axis < shape.rank && axis < TENON_MAX_RANK; axis++)
      result.dims[axis] = shape.dims[axis];
    api->shape_free(&shape);
    is_valid = measure_value(&result, api->core->dtype_size(port->info.dtype)) &&
               (!result.size || !api->tensor_data(tensor, &result.data));
  }
  api->tensor_free(tensor);
  if (!is_valid) return impossible_output(api->core, report, port->info.name);
  give_output(output, &result);
  return TENON_OK;
}

tenon_status ov_run(void *state, uint32_t graph, const tenon_value *inputs, tenon_value *outputs,
                    tenon_report *report) {
  (void)graph;
  ov_model *model = state;
  const ov_runtime *api = model->api;
  ov_port *results = model->ports + model->input_count;
  size_t result_count = model->count - model->input_count;
  bool is_compiled = model->request;
  tenon_value shape;
  for (size_t i = 0; i < model->input_count; i++) is_compiled &= fits(&model->ports[i].info, &inputs[i]);
  if (!is_compiled) TRY(recompile(model, inputs, report));

  for (size_t i = 0; i < model->input_count; i++)
    TRY(ov_check(api, bind_port(model, &model->ports[i], &inputs[i], false), TENON_INVALID_ARGUMENT, report));
  for (size_t i = 0; i < result_count; i++) {
    if (!fixed_shape(model, &results[i], &shape)) continue;
    if (!find_room(&outputs[i], &shape, &results[i].spare)) return out_of_memory(api->core, report);
    TRY(ov_check(api, bind_port(model, &results[i], &outputs[i], true), TENON_BACKEND_FAILED, report));
  }
  if (atomic_load(&model->stop)) return api->core->fail(report, TENON_BACKEND_FAILED, "The run was stopped");
  TRY(ov_check(api, api->infer_request_infer(model->request), TENON_BACKEND_FAILED, report));
  for (size_t i = 0; i < result_count; i++)
    if (outputs[i].used && !results[i].bound.data) TRY(read_dynamic(model, &results[i], &outputs[i], report));
  return TENON_OK;
}
