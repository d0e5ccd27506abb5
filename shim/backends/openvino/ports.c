/* A model's inputs and outputs: their types, shapes, names and order. */
#define _POSIX_C_SOURCE 200809L
#include <stdio.h>

#include "../tflite/quantization.h"
#include "openvino.h"

#define NO_DTYPE TENON_DTYPE_COUNT

/* By OpenVINO's code. A type with no dtype crosses as `wider`, which holds each of its values. OpenVINO
   cannot convert the rest, or corrupts its heap when it does. */
static const struct element_type {
  const char *name;
  tenon_dtype dtype;
  int wider;
} types[] = {{"dynamic", NO_DTYPE, 0},         {"boolean", TENON_BOOL, 0},
             {"bf16", TENON_BFLOAT16, 0},      {"f16", TENON_FLOAT16, 0},
             {"f32", TENON_FLOAT32, 0},        {"f64", TENON_FLOAT64, 0},
             {"i4", NO_DTYPE, OV_INT8},        {"i8", TENON_INT8, 0},
             {"i16", TENON_INT16, 0},          {"i32", TENON_INT32, 0},
             {"i64", TENON_INT64, 0},          {"u1", NO_DTYPE, 0},
             {"u2", NO_DTYPE, OV_UINT8},       {"u3", NO_DTYPE, 0},
             {"u4", NO_DTYPE, OV_UINT8},       {"u6", NO_DTYPE, 0},
             {"u8", TENON_UINT8, 0},           {"u16", TENON_UINT16, 0},
             {"u32", TENON_UINT32, 0},         {"u64", TENON_UINT64, 0},
             {"nf4", NO_DTYPE, OV_FLOAT32},    {"f8e4m3", NO_DTYPE, OV_FLOAT32},
             {"f8e5m2", NO_DTYPE, OV_FLOAT32}, {"string", TENON_STRING, 0},
             {"f4e2m1", NO_DTYPE, OV_FLOAT32}, {"f8e8m0", NO_DTYPE, OV_FLOAT32}};

static struct element_type type_of(const ov_port *port) {
  return (size_t)port->code < TENON_COUNT_OF(types) ? types[port->code]
                                                    : (struct element_type){"unknown", NO_DTYPE, 0};
}

static bool is_output(const ov_model *model, const ov_port *port) {
  return port >= model->ports + model->input_count;
}

static int open_port(const ov_model *model, const ov_port *port, void **handle) {
  const ov_runtime *api = model->api;
  return (is_output(model, port) ? api->model_const_output_by_index
                                 : api->model_const_input_by_index)(model->graph, port->position, handle);
}

static int read_port(ov_model *model, ov_port *port) {
  const ov_runtime *api = model->api;
  void *handle;
  ov_open_shape shape;
  int status = open_port(model, port, &handle);
  if (status) return status;
  if (!port->any_name && ov_first_name(api, handle).text)
    status = api->port_get_any_name(handle, &port->any_name);
  if (!status && !(status = api->port_get_element_type(handle, &port->code)) &&
      !(status = api->port_get_partial_shape(handle, &shape))) {
    bool has_rank = shape.rank.least == shape.rank.most && shape.rank.least >= 0;
    port->info =
        (tenon_port){.dtype = type_of(port).dtype, .rank = has_rank ? (int32_t)shape.rank.least : -1};
    for (int32_t axis = 0; axis < port->info.rank && axis < TENON_MAX_RANK; axis++) {
      ov_range range = port->ranges[axis] = shape.dims[axis];
      port->info.dims[axis] = range.least == range.most ? range.least : -1;
    }
    api->partial_shape_free(&shape);
  }
  api->output_const_port_free(handle);
  return status;
}

tenon_status ov_read_ports(ov_model *model, tenon_report *report) {
  for (size_t i = 0; i < model->count; i++)
    TENON_TRY(ov_check(model->api, read_port(model, &model->ports[i]), TENON_BACKEND_FAILED, report));
  return TENON_OK;
}

static int widen_input(const ov_runtime *api, void *editor, const ov_port *port) {
  void *input = NULL, *tensor = NULL;
  int status = api->preprocess_prepostprocessor_get_input_info_by_index(editor, port->position, &input);
  if (!status) status = api->preprocess_input_info_get_tensor_info(input, &tensor);
  if (!status) status = api->preprocess_input_tensor_info_set_element_type(tensor, type_of(port).wider);
  api->preprocess_input_tensor_info_free(tensor);
  api->preprocess_input_info_free(input);
  return status;
}

static int widen_output(const ov_runtime *api, void *editor, const ov_port *port) {
  void *output = NULL, *tensor = NULL;
  int status = api->preprocess_prepostprocessor_get_output_info_by_index(editor, port->position, &output);
  if (!status) status = api->preprocess_output_info_get_tensor_info(output, &tensor);
  if (!status) status = api->preprocess_output_set_element_type(tensor, type_of(port).wider);
  api->preprocess_output_tensor_info_free(tensor);
  api->preprocess_output_info_free(output);
  return status;
}

tenon_status ov_widen_ports(ov_model *model, tenon_report *report) {
  const ov_runtime *api = model->api;
  void *editor = NULL, *edited;
  int status = 0;
  for (const ov_port *port = model->ports; port < model->ports + model->count && !status; port++) {
    if (!type_of(port).wider) continue;
    if (!editor) status = api->preprocess_prepostprocessor_create(model->graph, &editor);
    if (!status) status = (is_output(model, port) ? widen_output : widen_input)(api, editor, port);
  }
  if (!editor && !status) return TENON_OK;
  if (!status) status = api->preprocess_prepostprocessor_build(editor, &edited);
  api->preprocess_prepostprocessor_free(editor);
  TENON_TRY(ov_check(api, status, TENON_UNSUPPORTED, report));
  api->model_free(model->graph);
  model->graph = edited;
  return ov_read_ports(model, report);
}

static ov_name names_of(const ov_model *model, const ov_port *port) {
  void *handle;
  if (open_port(model, port, &handle)) return (ov_name){0};
  ov_name first = ov_first_name(model->api, handle);
  model->api->output_const_port_free(handle);
  return first;
}

static bool has_name(const ov_model *model, const ov_port *port, const char *name) {
  ov_name each = names_of(model, port);
  while (each.text && strcmp(each.text, name) != 0) each = ov_next_name(model->api, each);
  return each.text;
}

/* Exporters number the tensors that their authors did not name, and OpenVINO names some after their layers.
 */
static bool is_generated(const char *name) {
  if (strncmp(name, "Result_", 7) == 0 || strncmp(name, "Parameter_", 10) == 0) name = strchr(name, '_') + 1;
  return !name[strspn(name, "0123456789.")];
}

/* Above all it is no earlier port's name; then it is a real one; then it is the one that OpenVINO picks. */
static const char *best_name(const ov_model *model, const ov_port *first, const ov_port *port) {
  const char *best = "";
  int highest = -1;
  for (ov_name each = names_of(model, port); each.text; each = ov_next_name(model->api, each)) {
    const char *name = each.text;
    const ov_port *owner = first;
    while (owner < port && strcmp(owner->name, name) != 0) owner++;
    int merit = 4 * (owner == port) + 2 * !is_generated(name) + (strcmp(name, port->any_name) == 0);
    if (merit < highest || (merit == highest && strcmp(name, best) > 0)) continue;
    best = name;
    highest = merit;
  }
  return best;
}

/* Ports that are one tensor have the same name from OpenVINO. All but the first answer to it with their
 * index. */
static void add_aliases(const ov_model *model, const ov_port *first, const ov_port *port,
                        tenon_report *report) {
  const tenon_core *core = model->api->core;
  char numbered[1024];
  for (ov_name each = names_of(model, port); each.text; each = ov_next_name(model->api, each))
    core->add_alias(report, each.text);
  for (const ov_port *earlier = first; port->any_name && earlier < port; earlier++) {
    if (!earlier->any_name || strcmp(earlier->any_name, port->any_name) != 0) continue;
    snprintf(numbered, sizeof numbered, "%s_%td", port->any_name, port - first);
    core->add_alias(report, numbered);
    return;
  }
}

static tenon_status describe_port(const ov_model *model, const ov_port *port, const ov_source *source,
                                  tenon_report *report) {
  const ov_runtime *api = model->api;
  bool is_result = is_output(model, port), is_text = port->info.dtype == TENON_STRING;
  if (port->info.dtype == NO_DTYPE || (is_text && !is_result && !api->tensor_create_from_string_array))
    return tenon_unsupported_type(api->core, report, is_result, port->name, type_of(port).name);
  tenon_port info = port->info;
  info.name = port->name;
  info.resizable = true;
  info.zero_copy = model->is_on_cpu && !is_text;
  tflite_quantization quantization =
      tflite_find_quantization(source->data, source->size, is_result, port->name, port->position);
  return tflite_add_port(api->core, report, is_result, &info, port->code, &quantization);
}

/* Moves the port that has the next of the options' names to `port`, and returns that name. NULL once they are
   used up. */
static const char *take_listed(const ov_model *model, ov_port *port, ov_port *end,
                               const tenon_request *request, size_t *next) {
  while (*next < request->option_count) {
    const tenon_option *option = &request->options[(*next)++];
    if (strcmp(option->key, is_output(model, port) ? "output" : "input") != 0) continue;
    for (ov_port *found = port; found < end; found++) {
      if (!has_name(model, found, option->value)) continue;
      ov_port displaced = *port;
      *port = *found;
      *found = displaced;
      return option->value;
    }
  }
  return NULL;
}

/* OpenVINO gives a port the names of the layers that it drops as well, and reverses Paddle's inputs. So the
   options list the file's own names, in its order. */
static tenon_status describe_side(ov_model *model, ov_port *first, ov_port *end, const tenon_request *request,
                                  const ov_source *source, tenon_report *report) {
  size_t next_option = 0;
  for (ov_port *port = first; port < end; port++) {
    const char *listed = take_listed(model, port, end, request, &next_option);
    if (!(port->name = strdup(listed ? listed : best_name(model, first, port))))
      return tenon_out_of_memory(model->api->core, report);
    TENON_TRY(describe_port(model, port, source, report));
    add_aliases(model, first, port, report);
  }
  return TENON_OK;
}

tenon_status ov_describe_ports(ov_model *model, const tenon_request *request, const ov_source *source,
                               tenon_report *report) {
  ov_port *outputs = model->ports + model->input_count;
  TENON_TRY(describe_side(model, model->ports, outputs, request, source, report));
  return describe_side(model, outputs, model->ports + model->count, request, source, report);
}
