/* A network's inputs and outputs, and the user buffers through which SNPE sees the caller's memory. */
#include "snpe.h"

#define NOT_DESCRIBED "the network's tensors could not be read"
#define NOT_BOUND "a tensor's buffer could not be made"

static const tenon_dtype_code dtypes[] = {
    {SNPE_FLOAT32, TENON_FLOAT32},    {SNPE_FLOAT16, TENON_FLOAT16}, {SNPE_QUANTIZED8, TENON_UINT8},
    {SNPE_QUANTIZED16, TENON_UINT16}, {SNPE_BYTE, TENON_UINT8},      {SNPE_BOOL, TENON_BOOL},
    {SNPE_INT8, TENON_INT8},          {SNPE_INT16, TENON_INT16},     {SNPE_INT32, TENON_INT32},
    {SNPE_INT64, TENON_INT64},        {SNPE_UINT8, TENON_UINT8},     {SNPE_UINT16, TENON_UINT16},
    {SNPE_UINT32, TENON_UINT32},      {SNPE_UINT64, TENON_UINT64}};

tenon_status snpe_read_steps(const snpe_api *api, void *handle, snpe_encoding *encoding,
                             tenon_report *report) {
  if (handle) {
    encoding->scale = api->UserBufferEncodingTfN_GetQuantizedStepSize(handle);
    encoding->zero_point = api->UserBufferEncodingTfN_GetStepExactly0(handle);
  }
  if (handle && encoding->scale > 0 && __builtin_isfinite(encoding->scale)) return TENON_OK;
  return snpe_fail(api, TENON_BACKEND_FAILED, "a quantised tensor has no valid scale", report);
}

/* `handle` is SNPE's form of the encoding. */
static tenon_status read_encoding(snpe_model *model, snpe_port *port, void *attributes, void **handle,
                                  tenon_report *report) {
  const snpe_api *api = model->api;
  snpe_element type = port->stored_type = api->IBufferAttributes_GetEncodingType(attributes);
  bool is_quantized = type == SNPE_QUANTIZED8 || type == SNPE_QUANTIZED16;
  if (type == SNPE_FLOAT32 || (is_quantized && model->settings.dequantizes)) {
    port->encoding = (snpe_encoding){.dtype = TENON_FLOAT32};
    *handle = api->UserBufferEncodingFloat_Create();
    return snpe_own(model, *handle, api->UserBufferEncodingFloat_Delete, NOT_BOUND, report);
  }
  port->encoding = (snpe_encoding){.dtype = tenon_dtype_of_code(dtypes, TENON_COUNT_OF(dtypes), (int)type)};
  if (port->encoding.dtype == TENON_DTYPE_COUNT)
    return model->core->fail(report, TENON_UNSUPPORTED,
                             "its tensor \"%s\" has an element type (%d) that is not supported", port->name,
                             (int)type);
  if (!(*handle = api->IBufferAttributes_GetEncoding_Ref(attributes)))
    return snpe_fail(api, TENON_BACKEND_FAILED, NOT_DESCRIBED, report);
  return is_quantized ? snpe_read_steps(api, *handle, &port->encoding, report) : TENON_OK;
}

static tenon_status read_shape(snpe_model *model, snpe_port *port, void *attributes, tenon_report *report) {
  const snpe_api *api = model->api;
  const tenon_core *core = model->core;
  void *shape = api->IBufferAttributes_GetDims(attributes);
  TENON_TRY(snpe_own(model, shape, api->TensorShape_Delete, NOT_DESCRIBED, report));
  size_t rank = api->TensorShape_Rank(shape);
  const size_t *dims = api->TensorShape_GetDimensions(shape);
  if (rank && !dims) return snpe_fail(api, TENON_BACKEND_FAILED, NOT_DESCRIBED, report);
  if (rank > TENON_MAX_RANK)
    return core->fail(report, TENON_LIMIT_EXCEEDED, "its tensor \"%s\" has over %d dimensions", port->name,
                      TENON_MAX_RANK);
  port->shape.rank = (uint32_t)rank;
  for (size_t axis = 0; axis < rank; axis++)
    if (!(port->shape.dims[axis] = (int64_t)dims[axis]))
      return core->fail(report, TENON_UNSUPPORTED, "the size of its tensor \"%s\" depends on the data",
                        port->name);
  if (tenon_measure_value(&port->shape, core->dtype_size(port->encoding.dtype)) &&
      port->shape.size <= INT32_MAX)
    return TENON_OK;
  return core->fail(report, TENON_LIMIT_EXCEEDED, "its tensor \"%s\" has over 2 GiB", port->name);
}

/* The buffer has no memory until a run gives it the caller's. */
static tenon_status bind_port(snpe_model *model, snpe_port *port, tenon_report *report) {
  const snpe_api *api = model->api;
  void *encoding = NULL, *attributes = api->SNPE_GetInputOutputBufferAttributes(model->network, port->name);
  TENON_TRY(snpe_own(model, attributes, api->IBufferAttributes_Delete, NOT_DESCRIBED, report));
  TENON_TRY(read_encoding(model, port, attributes, &encoding, report));
  TENON_TRY(read_shape(model, port, attributes, report));

  uint32_t rank = port->shape.rank;
  size_t strides[TENON_MAX_RANK] = {port->shape.size}, bytes = port->shape.size;
  for (uint32_t axis = 0; axis < rank; axis++) strides[axis] = bytes /= (size_t)port->shape.dims[axis];
  void *layout = api->TensorShape_CreateDimsSize(strides, rank ? rank : 1);
  TENON_TRY(snpe_own(model, layout, api->TensorShape_Delete, NOT_BOUND, report));
  port->buffer = api->Util_CreateUserBuffer(NULL, port->shape.size, layout, encoding);
  return snpe_own(model, port->buffer, api->IUserBuffer_Delete, NOT_BOUND, report);
}

static tenon_status make_maps(snpe_model *model, tenon_report *report) {
  const snpe_api *api = model->api;
  TENON_TRY(snpe_own(model, model->input_map = api->UserBufferMap_Create(), api->UserBufferMap_Delete,
                     NOT_BOUND, report));
  TENON_TRY(snpe_own(model, model->output_map = api->UserBufferMap_Create(), api->UserBufferMap_Delete,
                     NOT_BOUND, report));
  for (size_t i = 0; i < model->count; i++) {
    void *map = i < model->input_count ? model->input_map : model->output_map;
    TENON_TRY(snpe_check(api, api->UserBufferMap_Add(map, model->ports[i].name, model->ports[i].buffer),
                         NOT_BOUND, report));
  }
  model->is_ready = true;
  return TENON_OK;
}

static tenon_status add_ports(snpe_model *model, void *names, tenon_report *report) {
  const snpe_api *api = model->api;
  TENON_TRY(snpe_own(model, names, api->StringList_Delete, NOT_DESCRIBED, report));
  size_t count = api->StringList_Size(names);
  if (!count) return snpe_fail(api, TENON_INVALID_MODEL, "its network has no input, or no output", report);
  snpe_port *ports = realloc(model->ports, (model->count + count) * sizeof *ports);
  if (!ports) return tenon_out_of_memory(model->core, report);
  model->ports = ports;
  for (size_t i = 0; i < count; i++) {
    const char *name = api->StringList_At(names, i);
    if (!name || !name[0]) return snpe_fail(api, TENON_BACKEND_FAILED, NOT_DESCRIBED, report);
    char *copy = malloc(strlen(name) + 1);
    if (!copy) return tenon_out_of_memory(model->core, report);
    ports[model->count++] = (snpe_port){.name = strcpy(copy, name)};
  }
  return TENON_OK;
}

/* SNPE lists outputs in an order of its own, and callers count them in the order that they named. */
static tenon_status order_outputs(snpe_model *model, const tenon_request *request, tenon_report *report) {
  snpe_port *next = model->ports + model->input_count, *end = model->ports + model->count;
  for (const tenon_option *option = request->options; option < request->options + request->option_count;
       option++) {
    if (strcmp(option->key, "tensor") != 0) continue;
    snpe_port *found = next;
    while (found < end && strcmp(found->name, option->value) != 0) found++;
    if (found == end)
      return model->core->fail(report, TENON_INVALID_ARGUMENT, "SNPE gives no output \"%s\"", option->value);
    snpe_port port = *found;
    *found = *next;
    *next++ = port;
  }
  return TENON_OK;
}

static void report_port(const tenon_core *core, const snpe_port *port, bool is_output, tenon_report *report) {
  tenon_port info = {.name = port->name,
                     .kind = TENON_TENSOR,
                     .dtype = port->encoding.dtype,
                     .rank = (int32_t)port->shape.rank,
                     .scale = port->encoding.scale,
                     .zero_point = (int64_t)port->encoding.zero_point,
                     .resizable = !is_output};
  memcpy(info.dims, port->shape.dims, sizeof info.dims);
  core->add_port(report, is_output, &info, sizeof info);
}

/* SNPE shows only a network's edges. One that has float32 there, and nothing quantised, is float32 inside. */
static bool is_float32(const snpe_model *model) {
  bool has_float32 = false;
  for (const snpe_port *port = model->ports; port < model->ports + model->count; port++) {
    if (port->stored_type == SNPE_QUANTIZED8 || port->stored_type == SNPE_QUANTIZED16) return false;
    has_float32 |= port->stored_type == SNPE_FLOAT32;
  }
  return has_float32;
}

tenon_status snpe_describe(snpe_model *model, const tenon_request *request, tenon_report *report) {
  const snpe_api *api = model->api;
  TENON_TRY(add_ports(model, api->SNPE_GetInputTensorNames(model->network), report));
  model->input_count = model->count;
  TENON_TRY(add_ports(model, api->SNPE_GetOutputTensorNames(model->network), report));
  TENON_TRY(order_outputs(model, request, report));

  model->core->add_graph(report, "");
  for (size_t i = 0; i < model->count; i++) {
    snpe_port *port = &model->ports[i];
    TENON_TRY(bind_port(model, port, report));
    port->stored = port->shape;
    report_port(model->core, port, i >= model->input_count, report);
  }
  if (model->settings.keeps_float32 && is_float32(model))
    return model->core->fail(report, TENON_UNSUPPORTED,
                             "this device would compute a float32 model in less. To accept that, name its "
                             "accelerator and leave precision out");
  const char *version = api->SNPE_GetModelVersion(model->network);
  if (version && version[0] && strcmp(version, "N/A") != 0)
    model->core->add_metadata(report, false, "version", version);
  return make_maps(model, report);
}

tenon_status snpe_rebind(snpe_model *model, tenon_inputs inputs, tenon_report *report) {
  for (size_t i = 0; i < model->count; i++) {
    snpe_port port = model->ports[i];
    TENON_TRY(bind_port(model, &port, report));
    /* SNPE would read past the caller's memory, or take it for something else. */
    if (!is_same_encoding(&port.encoding, &model->ports[i].encoding) ||
        (i < model->input_count && !tenon_is_same_shape(&port.shape, inputs[i])))
      return model->core->fail(
          report, TENON_BACKEND_FAILED,
          "SNPE resized the network, but gave \"%s\" another shape or type than it must have", port.name);
    model->ports[i] = port;
  }
  return make_maps(model, report);
}
