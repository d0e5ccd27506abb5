/* Loading a model, compiling it for a device, and resetting its state. */
#define _POSIX_C_SOURCE 200809L
#include "openvino.h"

/* Where the request keeps a port's data. NULL if it is dynamic or empty. */
static void *memory_of(const ov_model *model, size_t index) {
  const ov_runtime *api = model->api;
  const ov_port *port = &model->ports[index];
  tenon_value shape = {.rank = (uint32_t)port->info.rank};
  void *tensor, *data = NULL;
  memcpy(shape.dims, port->info.dims, sizeof shape.dims);
  if (!tenon_measure_value(&shape, api->core->dtype_size(port->info.dtype)) || !shape.size ||
      (index < model->input_count
           ? api->infer_request_get_input_tensor_by_index
           : api->infer_request_get_output_tensor_by_index)(model->request, port->position, &tensor))
    return NULL;
  if (api->tensor_data(tensor, &data)) data = NULL;
  api->tensor_free(tensor);
  return data;
}

/* Ports that are one tensor of the graph have one place in a request, so placing the second would displace
   the first. The second is copied from the first instead. */
static void find_placeable(ov_model *model) {
  for (size_t i = 0; i < model->count; i++) {
    ov_port *port = &model->ports[i];
    port->is_placeable = (port->bound.data = memory_of(model, i));
    for (const ov_port *earlier = model->ports; earlier < port; earlier++)
      port->is_placeable &= earlier->bound.data != port->bound.data;
  }
  for (size_t i = 0; i < model->count; i++) model->ports[i].bound.data = NULL;
}

static int renew_request(ov_model *model) {
  void *request = NULL;
  ov_replace_request(model, NULL);
  int status = model->api->compiled_model_create_infer_request(model->compiled, &request);
  ov_replace_request(model, request);
  return status;
}

/* A device that lacks a precision takes another without a word. */
static tenon_status check_precision(const ov_model *model, tenon_report *report) {
  const ov_runtime *api = model->api;
  const char *wanted = model->precision;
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

#define EIGHT(p) (p)[0], (p)[1], (p)[2], (p)[3], (p)[4], (p)[5], (p)[6], (p)[7]
#define THIRTY_TWO(p) EIGHT(p), EIGHT((p) + 8), EIGHT((p) + 16), EIGHT((p) + 24)

enum { MOST_CACHED = 16 };

static int compile(ov_model *model) {
  const ov_runtime *api = model->api;
  const char *p[2 * (OV_MOST_PROPERTIES + 1)] = {0};
  size_t count = 0;
  /* Each new shape would add another copy of the weights to the cache. */
  bool is_cached = ++model->compilations <= MOST_CACHED;
  for (char **pair = model->properties; pair < model->properties + 2 * model->property_count; pair += 2)
    if (is_cached || strcmp(pair[0], "CACHE_DIR") != 0) p[count++] = pair[0], p[count++] = pair[1];
  if (model->has_no_streams) p[count++] = "NUM_STREAMS", p[count++] = "0";
  api->compiled_model_free(model->compiled);
  model->compiled = NULL;
  /* The call is variadic, and reads as many as the count says. */
  return api->core_compile_model(api->engine, model->graph, model->device, count, &model->compiled,
                                 THIRTY_TWO(p), THIRTY_TWO(p + 32), THIRTY_TWO(p + 64), THIRTY_TWO(p + 96));
}

static bool is_one(const ov_model *model, const char *property) {
  char *value;
  if (model->api->compiled_model_get_property(model->compiled, property, &value)) return false;
  bool result = strcmp(value, "1") == 0;
  model->api->free(value);
  return result;
}

tenon_status ov_compile(ov_model *model, tenon_status failure, tenon_report *report) {
  const ov_runtime *api = model->api;
  ov_replace_request(model, NULL);
  TENON_TRY(ov_read_ports(model, report));
  model->is_dynamic = api->model_is_dynamic(model->graph);
  int status = compile(model);
  /* With one stream of one thread, a run that fails says that it succeeded, and a later one can crash. With
     no streams it runs on one thread too, and fails as it should. */
  if (!status && model->is_on_cpu && is_one(model, "NUM_STREAMS") && is_one(model, "INFERENCE_NUM_THREADS")) {
    model->has_no_streams = true;
    status = compile(model);
  }
  TENON_TRY(ov_check(api, status, failure, report));
  TENON_TRY(check_precision(model, report));
  TENON_TRY(ov_check(api, renew_request(model), failure, report));
  find_placeable(model);
  return TENON_OK;
}

static tenon_status keep_options(ov_model *model, const tenon_request *request, tenon_report *report) {
  const tenon_core *core = model->api->core;
  bool has_memory = (model->device = strdup(tenon_option_text(request, "device")));
  for (size_t i = 0; i < request->option_count; i++) {
    const char *key = tenon_key_after(&request->options[i], "property.");
    if (!key) continue;
    if (model->property_count == OV_MOST_PROPERTIES)
      return core->fail(report, TENON_LIMIT_EXCEEDED, "at most %d properties can be set, ours included",
                        OV_MOST_PROPERTIES);
    char **pair = &model->properties[2 * model->property_count++];
    has_memory &= (pair[0] = strdup(key)) && (pair[1] = strdup(request->options[i].value));
    if (tenon_option_text(request, "precision") && strcmp(key, "INFERENCE_PRECISION_HINT") == 0)
      model->precision = pair[1];
  }
  return has_memory ? TENON_OK : tenon_out_of_memory(core, report);
}

static bool has_open_input(const ov_model *model) {
  bool is_open = false;
  for (const ov_port *port = model->ports; port < model->ports + model->input_count; port++) {
    is_open |= port->info.rank < 0;
    for (int32_t axis = 0; axis < port->info.rank; axis++) is_open |= port->info.dims[axis] < 0;
  }
  return is_open;
}

static tenon_status load(ov_model *model, const tenon_request *request, ov_source *source,
                         tenon_report *report) {
  const ov_runtime *api = model->api;
  size_t inputs = 0, outputs = 0;
  TENON_TRY(keep_options(model, request, report));
  model->is_on_cpu = strcmp(model->device, "CPU") == 0;
  TENON_TRY(ov_read_graph(model, request, source, report));
  api->model_inputs_size(model->graph, &inputs);
  api->model_outputs_size(model->graph, &outputs);
  if (!outputs) return api->core->fail(report, TENON_INVALID_MODEL, "it has no outputs");
  if (!(model->ports = calloc(inputs + outputs, sizeof *model->ports)))
    return tenon_out_of_memory(api->core, report);
  model->input_count = inputs;
  model->count = inputs + outputs;
  for (size_t i = 0; i < model->count; i++) model->ports[i].position = i < inputs ? i : i - inputs;
  TENON_TRY(ov_read_ports(model, report));
  TENON_TRY(ov_widen_ports(model, report));
  api->core->add_graph(report, "main");
  bool is_stateful = model->is_stateful = ov_has_variables(source);
  if (is_stateful) api->core->set_stateful(report);
  TENON_TRY(ov_describe_ports(model, request, source, report));
  if (tenon_option_text(request, TENON_DESCRIBE_ONLY)) return TENON_OK;
  if (tenon_option_text(request, "exact-shapes") && has_open_input(model)) {
    model->needs_exact_shapes = true;
    return is_stateful ? api->core->fail(report, TENON_UNSUPPORTED,
                                         "openvino.exactShapes would reset its state with each new shape")
                       : TENON_OK;
  }
  tenon_status status = ov_compile(model, TENON_UNSUPPORTED, report);
  /* The inputs' shapes usually settle every rank. Compiling for each would lose a model's state. */
  model->needs_exact_shapes =
      status && !model->compiled && !is_stateful && has_open_input(model) && ov_refused_open_rank(api);
  return model->needs_exact_shapes ? TENON_OK : status;
}

tenon_status ov_load(void *model, const tenon_request *request, tenon_report *report) {
  ov_source source = {0};
  tenon_status status = load(model, request, &source, report);
  free(source.copy.data);
  return status;
}

/* A new request has fresh variables too. It takes longer to make, but the C interface catches its failure. */
tenon_status ov_control(void *state, const tenon_request *request, tenon_report *report) {
  ov_model *model = state;
  if (!tenon_option_text(request, TENON_RESET_STATE))
    return model->api->core->fail(report, TENON_UNSUPPORTED, "OpenVINO takes no options once it has loaded");
  if (model->state == OV_FRESH) return TENON_OK;
  if (model->state == OV_IN_DOUBT || !model->is_on_cpu)
    return ov_check(model->api, renew_request(model), TENON_BACKEND_FAILED, report);
  ov_reset_variables(model->api, model->request);
  model->state = OV_FRESH;
  return TENON_OK;
}

/* A model that is left with no request is compiled again by its next run. */
bool ov_trim(void *state) {
  enum { LARGE_RESULT_BYTES = 16 << 20 };
  ov_model *model = state;
  if (!model->request || !model->is_on_cpu || model->is_stateful) return true;
  if (model->largest_result < LARGE_RESULT_BYTES) {
    ov_release_memory(model->api, model->compiled);
    renew_request(model);
  } else {
    /* Nothing else frees the memory of an output whose shape is open. */
    ov_replace_request(model, NULL);
    model->api->compiled_model_free(model->compiled);
    model->compiled = NULL;
  }
  model->largest_result = 0;
  for (size_t i = 0; i < model->count; i++) tenon_free_spare(&model->ports[i].spare);
  return true;
}
