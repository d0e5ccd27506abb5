/* Reading a model, describing it, and compiling it for a device. */
#define _POSIX_C_SOURCE 200809L
#include "openvino.h"

static const dtype_code dtypes[] = {
    {1, TENON_BOOL},    {2, TENON_BFLOAT16},     {3, TENON_FLOAT16}, {OV_FLOAT32, TENON_FLOAT32},
    {5, TENON_FLOAT64}, {7, TENON_INT8},         {8, TENON_INT16},   {9, TENON_INT32},
    {10, TENON_INT64},  {OV_UINT8, TENON_UINT8}, {17, TENON_UINT16}, {18, TENON_UINT32},
    {19, TENON_UINT64}};

static int read_graph(ov_model *model, const tenon_request *request) {
  const ov_runtime *api = model->api;
  const tenon_file *file = &request->files[0], *weights = request->file_count > 1 ? file + 1 : NULL;
  if (file->path)
    return api->core_read_model(api->engine, file->path, weights ? weights->path : NULL, &model->graph);
  int status =
      weights && weights->size
          ? api->tensor_create_from_host_ptr(OV_UINT8, (ov_shape){1, (int64_t[]){(int64_t)weights->size}},
                                             weights->data, &model->weights)
          : 0;
  return status ? status
                : api->core_read_model_from_memory_buffer(api->engine, file->data, file->size, model->weights,
                                                          &model->graph);
}

static int read_port(ov_model *model, ov_port *port, bool is_output) {
  const ov_runtime *api = model->api;
  void *handle;
  ov_open_shape shape;
  int status = (is_output ? api->model_const_output_by_index
                          : api->model_const_input_by_index)(model->graph, port->position, &handle);
  if (status) return status;
  /* A tensor need not have a name. */
  if (!port->name && api->port_get_any_name(handle, &port->name)) port->name = NULL;
  if (!(status = api->port_get_element_type(handle, &port->code)) &&
      !(status = api->port_get_partial_shape(handle, &shape))) {
    bool has_rank = shape.rank.least == shape.rank.most && shape.rank.least >= 0;
    port->info = (tenon_port){.name = port->name ? port->name : "",
                              .dtype = dtype_of_code(dtypes, COUNT_OF(dtypes), port->code),
                              .rank = has_rank ? (int32_t)shape.rank.least : -1};
    for (int32_t axis = 0; axis < port->info.rank && axis < TENON_MAX_RANK; axis++)
      port->info.dims[axis] = shape.dims[axis].least == shape.dims[axis].most ? shape.dims[axis].least : -1;
    api->partial_shape_free(&shape);
  }
  api->output_const_port_free(handle);
  return status;
}

static tenon_status read_ports(ov_model *model, tenon_report *report) {
  for (size_t i = 0; i < model->count; i++) {
    TRY(ov_check(model->api, read_port(model, &model->ports[i], i >= model->input_count),
                 TENON_BACKEND_FAILED, report));
    model->ports[i].bound.data = NULL;
  }
  return TENON_OK;
}

#define PAIRS_AT(p, i) p[i], p[i + 1], p[i + 2], p[i + 3], p[i + 4], p[i + 5], p[i + 6], p[i + 7]

tenon_status ov_compile(ov_model *model, tenon_status failure, tenon_report *report) {
  const ov_runtime *api = model->api;
  void *compiled = NULL, *request = NULL;
  char **p = model->properties;
  ov_replace_compiled(model, NULL, NULL);
  /* The call is variadic, and reads as many as the count says. */
  int status =
      api->core_compile_model(api->engine, model->graph, model->device, 2 * model->property_count, &compiled,
                              PAIRS_AT(p, 0), PAIRS_AT(p, 8), PAIRS_AT(p, 16), PAIRS_AT(p, 24));
  if (!status) status = api->compiled_model_create_infer_request(compiled, &request);
  ov_replace_compiled(model, compiled, request);
  TRY(ov_check(api, status, failure, report));
  return read_ports(model, report);
}

static tenon_status keep_options(ov_model *model, const tenon_request *request, tenon_report *report) {
  const tenon_core *core = model->api->core;
  bool has_room = (model->device = strdup(option_text(request, "device")));
  for (size_t i = 0; i < request->option_count; i++) {
    const char *key = key_after(&request->options[i], "property.");
    if (!key) continue;
    if (model->property_count == OV_MOST_PROPERTIES)
      return core->fail(report, TENON_LIMIT_EXCEEDED, "at most %d properties can be set, ours included",
                        OV_MOST_PROPERTIES);
    char **pair = &model->properties[2 * model->property_count++];
    has_room &= (pair[0] = strdup(key)) && (pair[1] = strdup(request->options[i].value));
  }
  return has_room ? TENON_OK : out_of_memory(core, report);
}

/* A device that lacks a precision takes another without a word. */
static tenon_status check_precision(const ov_model *model, const char *wanted, tenon_report *report) {
  const ov_runtime *api = model->api;
  char *used;
  if (!wanted || api->compiled_model_get_property(model->compiled, "INFERENCE_PRECISION_HINT", &used))
    return TENON_OK;
  tenon_status status =
      strcmp(used, wanted) == 0
          ? TENON_OK
          : api->core->fail(report, TENON_UNSUPPORTED, "%s cannot compute in %s here, and would use %s",
                            model->device, wanted, used);
  api->free(used);
  return status;
}

/* The port from `first` on that has `name` among its names, or NULL. */
static ov_port *port_named(ov_model *model, ov_port *first, ov_port *end, const char *name, bool is_output) {
  const ov_runtime *api = model->api;
  void *handle;
  char *shown = NULL;
  if ((is_output ? api->model_const_output_by_name : api->model_const_input_by_name)(model->graph, name,
                                                                                     &handle))
    return NULL;
  if (api->port_get_any_name(handle, &shown)) first = end;
  while (first < end && strcmp(first->info.name, shown) != 0) first++;
  api->free(shown);
  api->output_const_port_free(handle);
  return first < end ? first : NULL;
}

/* A tensor can have several names, and OpenVINO tells any one. "input" and "output" options give the file's
   own, in the file's order. */
static tenon_status describe_side(ov_model *model, const tenon_request *request, bool is_output,
                                  tenon_report *report) {
  ov_port *port = model->ports + (is_output ? model->input_count : 0),
          *end = model->ports + (is_output ? model->count : model->input_count);
  const tenon_option *option = request->options, *last = option + request->option_count;
  for (; port < end; port++) {
    while (option < last && strcmp(option->key, is_output ? "output" : "input") != 0) option++;
    const char *name = option < last ? option++->value : NULL;
    ov_port *found = name ? port_named(model, port, end, name, is_output) : NULL, displaced = *port;
    if (found) {
      *port = *found;
      *found = displaced;
    }
    tenon_port info = port->info;
    if (found) info.name = name;
    info.resizable = true;
    info.zero_copy = strcmp(model->device, "CPU") == 0;
    TRY(add_tensor_port(model->api->core, report, is_output, &info, port->code));
  }
  return TENON_OK;
}

tenon_status ov_load(void *state, const tenon_request *request, tenon_report *report) {
  ov_model *model = state;
  const ov_runtime *api = model->api;
  size_t inputs = 0, outputs = 0;
  TRY(keep_options(model, request, report));
  TRY(ov_check(api, read_graph(model, request), TENON_INVALID_MODEL, report));
  api->model_inputs_size(model->graph, &inputs);
  api->model_outputs_size(model->graph, &outputs);
  if (!outputs) return api->core->fail(report, TENON_INVALID_MODEL, "it has no outputs");
  if (!(model->ports = calloc(inputs + outputs, sizeof *model->ports)))
    return out_of_memory(api->core, report);
  model->input_count = inputs;
  model->count = inputs + outputs;
  for (size_t i = 0; i < model->count; i++) model->ports[i].position = i < inputs ? i : i - inputs;
  TRY(ov_compile(model, TENON_UNSUPPORTED, report));
  TRY(check_precision(model, option_text(request, "precision"), report));
  api->core->add_graph(report, "main");
  TRY(describe_side(model, request, false, report));
  return describe_side(model, request, true, report);
}
