/* One inference, in the caller's memory wherever shapes are known beforehand. */
#include <inttypes.h>

#include "openvino.h"

/* A packed input's shape is known once it is unpacked. */
static const tenon_value *shape_of(const ov_port *port, const tenon_value *input) {
  return port->info.dtype == TENON_STRING ? &port->bound : input;
}

static bool fits(const tenon_port *port, const tenon_value *value) {
  for (int32_t axis = 0; axis < port->rank; axis++)
    if (port->dims[axis] >= 0 && port->dims[axis] != value->dims[axis]) return false;
  return port->rank < 0 || port->rank == (int32_t)value->rank;
}

/* Gives the graph the inputs' sizes: along every axis, or else only along the fixed ones. The C interface
   takes a scalar and an open rank for a vector, so those inputs are left as they are. */
static tenon_status reshape(ov_model *model, tenon_inputs inputs, bool is_exact, tenon_report *report) {
  const ov_runtime *api = model->api;
  size_t most = model->input_count + 1, count = 0, *positions = calloc(most, sizeof *positions);
  ov_open_shape *shapes = calloc(most, sizeof *shapes);
  ov_range *dims = calloc(most * TENON_MAX_RANK, sizeof *dims);
  tenon_status status = positions && shapes && dims ? TENON_OK : tenon_out_of_memory(api->core, report);
  for (size_t i = 0; i < model->input_count && !status; i++) {
    const ov_port *port = &model->ports[i];
    const tenon_value *given = shape_of(port, inputs[i]);
    int64_t rank = model->needs_exact_shapes ? (int64_t)given->rank : port->info.rank;
    if (rank == 0 && port->info.rank != 0)
      status = api->core->fail(report, TENON_UNSUPPORTED,
                               "Input \"%s\" has an open rank, and cannot be a scalar", port->name);
    if (rank <= 0) continue;
    ov_range *sizes = dims + count * TENON_MAX_RANK;
    for (int32_t axis = 0; axis < rank; axis++)
      sizes[axis] = is_exact || port->info.dims[axis] >= 0 ? (ov_range){given->dims[axis], given->dims[axis]}
                                                           : port->ranges[axis];
    positions[count] = port->position;
    shapes[count++] = (ov_open_shape){{rank, rank}, sizes};
  }
  if (!status && count)
    status = ov_check(api, api->model_reshape_by_port_indexes(model->graph, positions, shapes, count),
                      TENON_INVALID_ARGUMENT, report);
  free(positions);
  free(shapes);
  free(dims);
  return status;
}

static tenon_status check_bounds(const ov_model *model, const ov_port *port, const tenon_value *shape,
                                 tenon_report *report) {
  for (int32_t axis = 0; axis < port->info.rank; axis++) {
    ov_range range = port->ranges[axis];
    int64_t size = shape->dims[axis];
    bool is_small = size < range.least;
    if (is_small || (range.most >= 0 && size > range.most))
      return model->api->core->fail(
          report, TENON_INVALID_ARGUMENT,
          "Input \"%s\" must have a size of at %s %" PRId64 " along axis %d, got %" PRId64, port->name,
          is_small ? "least" : "most", is_small ? range.least : range.most, axis, size);
  }
  return TENON_OK;
}

static int bind_port(ov_model *model, ov_port *port, const tenon_value *value, bool is_output) {
  const ov_runtime *api = model->api;
  void *tensor;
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

static tenon_status bind_input(ov_model *model, ov_port *port, const tenon_value *input,
                               tenon_report *report) {
  const ov_runtime *api = model->api;
  TENON_TRY(check_bounds(model, port, shape_of(port, input), report));
  int status = port->strings ? api->infer_request_set_input_tensor_by_index(model->request, port->position,
                                                                            port->strings)
                             : bind_port(model, port, input, false);
  return ov_check(api, status, TENON_INVALID_ARGUMENT, report);
}

static tenon_status set_inputs(ov_model *model, tenon_inputs inputs, tenon_report *report) {
  bool is_compiled = model->request;
  for (size_t i = 0; i < model->input_count; i++) {
    ov_port *port = &model->ports[i];
    if (port->info.dtype == TENON_STRING) TENON_TRY(ov_unpack_strings(model->api, port, inputs[i], report));
    is_compiled &= fits(&port->info, shape_of(port, inputs[i]));
  }
  /* A fixed dimension can only change by compiling the model again. */
  if (!is_compiled) {
    TENON_TRY(reshape(model, inputs, model->needs_exact_shapes, report));
    TENON_TRY(
        ov_compile(model, model->needs_exact_shapes ? TENON_UNSUPPORTED : TENON_INVALID_ARGUMENT, report));
  }
  for (size_t i = 0; i < model->input_count; i++)
    if (!tenon_is_same_tensor(&model->ports[i].bound, inputs[i]))
      TENON_TRY(bind_input(model, &model->ports[i], inputs[i], report));
  return TENON_OK;
}

static tenon_status place_output(ov_model *model, ov_port *port, tenon_value *output, tenon_report *report) {
  const ov_runtime *api = model->api;
  tenon_value shape = {.rank = (uint32_t)port->info.rank};
  memcpy(shape.dims, port->info.dims, sizeof shape.dims);
  tenon_measure_value(&shape, api->core->dtype_size(port->info.dtype));
  if (!tenon_reserve_output(output, &shape, &port->spare)) return tenon_out_of_memory(api->core, report);
  if (tenon_is_same_tensor(&port->bound, output)) return TENON_OK;
  return ov_check(api, bind_port(model, port, output, true), TENON_BACKEND_FAILED, report);
}

/* The data stays the request's. */
static bool view_tensor(const ov_runtime *api, void *tensor, tenon_dtype dtype, tenon_value *result) {
  ov_shape shape = {0};
  size_t count;
  /* The C interface fails to give a scalar's shape. */
  if (api->tensor_get_shape(tensor, &shape) && (api->tensor_get_size(tensor, &count) || count != 1))
    return false;
  *result = (tenon_value){.rank = (uint32_t)shape.rank};
  for (int64_t axis = 0; axis < shape.rank && axis < TENON_MAX_RANK; axis++)
    result->dims[axis] = shape.dims[axis];
  if (shape.dims) api->shape_free(&shape);
  return tenon_measure_value(result, dtype == TENON_STRING ? 1 : api->core->dtype_size(dtype)) &&
         (!result->size || !api->tensor_data(tensor, &result->data));
}

static bool is_callers_memory(const ov_model *model, const void *data) {
  for (size_t i = 0; i < model->count; i++)
    if (model->ports[i].bound.data == data) return true;
  return false;
}

static tenon_status read_output(ov_model *model, ov_port *port, tenon_value *output, tenon_report *report) {
  const ov_runtime *api = model->api;
  void *tensor;
  tenon_value result;
  TENON_TRY(ov_check(api,
                     api->infer_request_get_output_tensor_by_index(model->request, port->position, &tensor),
                     TENON_BACKEND_FAILED, report));
  bool is_valid = view_tensor(api, tensor, port->info.dtype, &result);
  api->tensor_free(tensor);
  if (!is_valid) return tenon_impossible_output(api->core, report, port->name);
  if (result.size > model->largest_result) model->largest_result = result.size;
  if (port->info.dtype == TENON_STRING) TENON_TRY(ov_pack_strings(api, port, &result, report));
  if (!result.size || !is_callers_memory(model, result.data)) {
    tenon_give_output(output, &result);
    return TENON_OK;
  }
  if (!tenon_reserve_output(output, &result, &port->spare)) return tenon_out_of_memory(api->core, report);
  memmove(output->data, result.data, result.size);
  return TENON_OK;
}

/* Open shapes meet the operators only in a run. They are to blame if the graph does not take them either.
   The compiled model has a copy of the graph, and compiling again starts by reshaping it. */
static tenon_status handle_failure(ov_model *model, tenon_inputs inputs, int status, tenon_report *report) {
  ov_check(model->api, status, TENON_BACKEND_FAILED, report);
  /* The CPU's operators are left with the sizes of two runs, and only compiling again clears them. */
  if (model->is_on_cpu && model->is_dynamic) ov_replace_request(model, NULL);
  tenon_status verdict = atomic_load(&model->stop) ? TENON_OK : reshape(model, inputs, true, report);
  return verdict ? verdict : TENON_BACKEND_FAILED;
}

tenon_status ov_run(void *state, uint32_t graph, tenon_inputs inputs, tenon_outputs outputs,
                    tenon_report *report) {
  (void)graph;
  ov_model *model = state;
  const ov_runtime *api = model->api;
  ov_port *results = model->ports + model->input_count;
  size_t result_count = model->count - model->input_count;
  TENON_TRY(set_inputs(model, inputs, report));
  for (size_t i = 0; i < result_count; i++)
    if (results[i].is_placeable) TENON_TRY(place_output(model, &results[i], outputs[i], report));
  if (atomic_load(&model->stop)) return api->core->fail(report, TENON_BACKEND_FAILED, "The run was stopped");
  int status = api->infer_request_infer(model->request);
  model->state = status ? OV_IN_DOUBT : OV_USED;
  if (status) return handle_failure(model, inputs, status, report);
  for (size_t i = 0; i < result_count; i++)
    if (outputs[i]->used && !results[i].is_placeable)
      TENON_TRY(read_output(model, &results[i], outputs[i], report));
  return TENON_OK;
}
