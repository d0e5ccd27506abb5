/* A loaded model's inputs and outputs, and their memory on the device. */
#include "ascend.h"

static const tenon_dtype_code dtypes[] = {
    {0, TENON_FLOAT32},  {1, TENON_FLOAT16}, {2, TENON_INT8},      {3, TENON_INT32}, {4, TENON_UINT8},
    {6, TENON_INT16},    {7, TENON_UINT16},  {8, TENON_UINT32},    {9, TENON_INT64}, {10, TENON_UINT64},
    {11, TENON_FLOAT64}, {12, TENON_BOOL},   {27, TENON_BFLOAT16},
};

static const char *const other_types[] = {[13] = "string", [16] = "complex64", "complex128",  [29] = "int4",
                                          "uint1",         [33] = "complex32", "hifloat8",    "float8_e5m2",
                                          "float8_e4m3fn", "float8_e8m0",      "float6_e3m2", "float6_e2m3",
                                          "float4_e2m1",   "float4_e1m2"};

tenon_status ascend_read_dims(const ascend_model *model, const acl_dims *dims, tenon_port *port,
                              tenon_report *report) {
  if (dims->rank > TENON_MAX_RANK)
    return REFUSE(TENON_LIMIT_EXCEEDED, "its tensor \"%s\" has over %d dimensions", port->name,
                  TENON_MAX_RANK);
  port->rank = dims->rank == 1 && dims->dims[0] == ACL_ANY_RANK ? -1 : (int32_t)dims->rank;
  memcpy(port->dims, dims->dims, dims->rank * sizeof *dims->dims);
  return TENON_OK;
}

const char *ascend_layout(int format, int32_t rank) {
  return rank != 4 ? NULL : format == ACL_NCHW ? "NCHW" : format == ACL_NHWC ? "NHWC" : NULL;
}

/* The compiler calls an output "node:index:name" where the original model gave it a name. */
static const char *original_name(const char *name) {
  for (const char *colon = strchr(name, ':'); colon; colon = strchr(colon + 1, ':')) {
    size_t digits = strspn(colon + 1, "0123456789");
    if (digits && colon[1 + digits] == ':' && colon[2 + digits]) return colon + 2 + digits;
  }
  return name;
}

static tenon_status read_port(ascend_model *model, size_t at, tenon_report *report) {
  const acl_api *api = model->api;
  acl_description *all = model->description;
  ascend_port *port = &model->ports[at];
  const bool is_input = at < model->input_count;
  const size_t index = is_input ? at : at - model->input_count;
  const char *name =
      (is_input ? api->aclmdlGetInputNameByIndex : api->aclmdlGetOutputNameByIndex)(all, index);
  port->described.name = !name ? "" : is_input ? name : original_name(name);
  port->capacity = (is_input ? api->aclmdlGetInputSizeByIndex : api->aclmdlGetOutputSizeByIndex)(all, index);
  /* A size that is not known is 0, or in some releases -1. */
  if (port->capacity > SIZE_MAX / 2) port->capacity = 0;
  port->type = (is_input ? api->aclmdlGetInputDataType : api->aclmdlGetOutputDataType)(all, index);
  port->described.dtype = tenon_dtype_of_code(dtypes, TENON_COUNT_OF(dtypes), port->type);
  acl_dims dims = {0};
  TENON_TRY(is_input ? CALL(aclmdlGetInputDims, all, index, &dims)
                     : CALL(aclmdlGetOutputDims, all, index, &dims));
  TENON_TRY(ascend_read_dims(model, &dims, &port->described, report));
  port->described.layout = ascend_layout(
      (is_input ? api->aclmdlGetInputFormat : api->aclmdlGetOutputFormat)(all, index), port->described.rank);
  if (!is_input) return TENON_OK;
  if (strcmp(port->described.name, ACL_GEAR_INPUT) != 0) return ascend_read_aipp(model, index, report);
  port->is_hidden = true;
  model->gear_index = index;
  return TENON_OK;
}

static tenon_status make_dataset(ascend_model *model, acl_dataset **dataset, size_t first, size_t end,
                                 tenon_report *report) {
  if (!(*dataset = model->api->aclmdlCreateDataset())) return tenon_out_of_memory(model->core, report);
  for (ascend_port *port = model->ports + first; port < model->ports + end; port++) {
    if (model->shaping == OPEN_SHAPES && dataset == &model->inputs) port->capacity = 0;
    port->is_made_by_runs = model->shaping == OPEN_SHAPES && dataset == &model->outputs && !port->capacity;
    if (!port->is_made_by_runs) TENON_TRY(ascend_allocate(model, &port->memory, port->capacity, report));
    if (!(port->buffer = model->api->aclCreateDataBuffer(port->memory, port->capacity)))
      return tenon_out_of_memory(model->core, report);
    TENON_TRY(CALL(aclmdlAddDatasetBuffer, *dataset, port->buffer));
  }
  return TENON_OK;
}

static tenon_status report_ports(ascend_model *model, tenon_report *report) {
  uint64_t steps[ACL_MOST];
  const size_t step_count = model->shaping == BATCH_GEARS ? model->gear_count : 0;
  for (size_t i = 0; i < step_count; i++) steps[i] = (uint64_t)model->gears[i].setting.dims[0];
  model->core->add_graph(report, "");
  for (size_t at = 0, place = 0; at < model->count; at++) {
    ascend_port *port = &model->ports[at];
    const bool is_output = at >= model->input_count;
    if (at == model->input_count) place = 0;
    if (port->is_hidden) continue;
    port->place = place++;
    if ((size_t)port->type < TENON_COUNT_OF(other_types) && other_types[port->type])
      return tenon_unsupported_type(model->core, report, is_output, port->described.name,
                                    other_types[port->type]);
    TENON_TRY(tenon_add_tensor_port(model->core, report, is_output, &port->described, port->type));
    if (is_output) continue;
    if (port->described.dim_names[0]) model->core->set_batch_steps(report, steps, step_count);
    ascend_report_aipp(model, port, report);
  }
  return TENON_OK;
}

tenon_status ascend_describe(ascend_model *model, tenon_report *report) {
  if (!(model->description = model->api->aclmdlCreateDesc())) return tenon_out_of_memory(model->core, report);
  TENON_TRY(CALL(aclmdlGetDesc, model->description, model->id));
  const size_t input_count = model->api->aclmdlGetNumInputs(model->description),
               count = input_count + model->api->aclmdlGetNumOutputs(model->description);
  if (!(model->ports = calloc(count + 1, sizeof *model->ports)))
    return tenon_out_of_memory(model->core, report);
  model->input_count = model->gear_index = input_count;
  model->count = count;
  for (size_t at = 0; at < count; at++) TENON_TRY(read_port(model, at, report));
  TENON_TRY(ascend_list_gears(model, report));
  TENON_TRY(make_dataset(model, &model->inputs, 0, input_count, report));
  TENON_TRY(make_dataset(model, &model->outputs, input_count, count, report));
  TENON_TRY(ascend_measure_outputs(model, report));
  return report_ports(model, report);
}

static tenon_status release_port(const ascend_model *model, ascend_port *port, tenon_report *report) {
  if (port->shape) model->api->aclDestroyTensorDesc(port->shape);
  port->shape = NULL;
  if (port->parameters) TENON_TRY(CALL(aclmdlDestroyAIPP, port->parameters));
  port->parameters = NULL;
  if (port->buffer) TENON_TRY(CALL(aclDestroyDataBuffer, port->buffer));
  port->buffer = NULL;
  TENON_TRY(ascend_free(model, &port->memory, report));
  free(port->spare.data);
  return TENON_OK;
}

tenon_status ascend_release_ports(ascend_model *model, tenon_report *report) {
  if (model->inputs) TENON_TRY(CALL(aclmdlDestroyDataset, model->inputs));
  model->inputs = NULL;
  if (model->outputs) TENON_TRY(CALL(aclmdlDestroyDataset, model->outputs));
  model->outputs = NULL;
  for (; model->count; model->count--)
    TENON_TRY(release_port(model, &model->ports[model->count - 1], report));
  for (; model->gear_count; model->gear_count--) free(model->gears[model->gear_count - 1].shapes);
  free(model->gears);
  free(model->ports);
  model->gears = NULL;
  model->ports = NULL;
  return TENON_OK;
}
