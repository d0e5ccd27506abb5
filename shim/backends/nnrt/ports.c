/* A model's inputs and outputs, and their tensors, whose memory the device's driver provides. */
#include <stdio.h>

#include "nnrt.h"

static const tenon_dtype_code dtypes[] = {{1, TENON_BOOL},     {2, TENON_INT8},     {3, TENON_INT16},
                                          {4, TENON_INT32},    {5, TENON_INT64},    {6, TENON_UINT8},
                                          {7, TENON_UINT16},   {8, TENON_UINT32},   {9, TENON_UINT64},
                                          {10, TENON_FLOAT16}, {11, TENON_FLOAT32}, {12, TENON_FLOAT64}};

void nnrt_release(nnrt_model *model, size_t index) {
  if (model->tensors[index]) model->api->Tensor_Destroy(&model->tensors[index]);
  model->tensors[index] = NULL;
  model->ports[index].value.data = NULL;
}

tenon_status nnrt_allocate(nnrt_model *model, size_t index, tenon_report *report) {
  const nnrt_runtime *api = model->api;
  nnrt_port *port = &model->ports[index];
  nnrt_release(model, index);
  nn_tensor *tensor = model->tensors[index] =
      port->is_dynamic ? api->Tensor_CreateWithSize(model->device, port->descriptor, port->capacity)
                       : api->Tensor_Create(model->device, port->descriptor);
  if (!tensor)
    return api->core->fail(report, TENON_OUT_OF_MEMORY, "The device has no %zu bytes for \"%s\"",
                           port->capacity, port->name);
  MAKE(port->value.data, Tensor_GetDataBuffer, tensor);
  return TENON_OK;
}

/* Nothing obliges a driver to name its tensors, or to name them differently. */
static tenon_status read_name(nnrt_model *model, size_t index, tenon_report *report) {
  const nnrt_runtime *api = model->api;
  nnrt_port *port = &model->ports[index];
  size_t first = index < model->input_count ? 0 : model->input_count;
  CALL(TensorDesc_GetName, port->descriptor, &port->name);
  bool is_usable = port->name && port->name[0];
  for (size_t i = first; i < index && is_usable; i++)
    is_usable = strcmp(model->ports[i].name, port->name) != 0;
  if (is_usable) return TENON_OK;
  snprintf(port->made_up_name, sizeof port->made_up_name, "%s%zu",
           index < model->input_count ? "input" : "output", index - first);
  port->name = port->made_up_name;
  return TENON_OK;
}

static tenon_status describe_port(nnrt_model *model, size_t index, tenon_report *report) {
  const nnrt_runtime *api = model->api;
  nnrt_port *own = &model->ports[index];
  bool is_output = index >= model->input_count;
  nn_code type, format;
  int32_t *dims = NULL;
  size_t rank;
  if (is_output)
    MAKE(own->descriptor, Executor_CreateOutputTensorDesc, model->executor, index - model->input_count);
  else
    MAKE(own->descriptor, Executor_CreateInputTensorDesc, model->executor, index);
  TENON_TRY(read_name(model, index, report));
  CALL(TensorDesc_GetDataType, own->descriptor, &type);
  CALL(TensorDesc_GetFormat, own->descriptor, &format);
  CALL(TensorDesc_GetShape, own->descriptor, &dims, &rank);
  if (rank == 0)
    return api->core->fail(report, TENON_UNSUPPORTED, "its %s \"%s\" has no shape, which NNRt's tensors need",
                           is_output ? "output" : "input", own->name);

  tenon_port port = {.name = own->name,
                     .dtype = tenon_dtype_of_code(dtypes, TENON_COUNT_OF(dtypes), (int)type),
                     .rank = (int32_t)rank};
  if (rank == 4) port.layout = format == NN_FORMAT_NCHW ? "NCHW" : format == NN_FORMAT_NHWC ? "NHWC" : NULL;
  for (size_t axis = 0; axis < rank && axis < TENON_MAX_RANK; axis++) {
    port.dims[axis] = dims[axis] > 0 ? dims[axis] : -1;
    own->value.dims[axis] = dims[axis] > 0 ? dims[axis] : 1;
    own->is_dynamic |= dims[axis] <= 0;
  }
  TENON_TRY(tenon_add_tensor_port(api->core, report, is_output, &port, (int)type));
  own->element_size = api->core->dtype_size(port.dtype);
  own->value.rank = (uint32_t)rank;
  if (!tenon_measure_value(&own->value, own->element_size))
    return api->core->fail(report, TENON_LIMIT_EXCEEDED, "its tensor \"%s\" is too large", own->name);
  own->capacity = own->value.size;
  model->is_dynamic |= own->is_dynamic;
  return own->is_dynamic ? TENON_OK : nnrt_allocate(model, index, report);
}

tenon_status nnrt_describe(nnrt_model *model, tenon_report *report) {
  const nnrt_runtime *api = model->api;
  size_t output_count;
  CALL(Executor_GetInputCount, model->executor, &model->input_count);
  CALL(Executor_GetOutputCount, model->executor, &output_count);
  size_t count = model->input_count + output_count;
  model->ports = calloc(count + 1, sizeof *model->ports);
  model->tensors = calloc(count + 1, sizeof *model->tensors);
  if (!model->ports || !model->tensors) return tenon_out_of_memory(api->core, report);
  model->port_count = count;
  for (size_t i = 0; i < count; i++) TENON_TRY(describe_port(model, i, report));
  return TENON_OK;
}
