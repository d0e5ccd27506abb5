#include "file.h"

#include "../flatbuffer.h"
#include "flow.h"

enum { GRAPH_INPUTS = 3, GRAPH_OUTPUTS, GRAPH_NODES = 6, GRAPH_TENSORS };
enum {
  MS_TENSOR_TYPE = 1,
  MS_TENSOR_DIMS,
  MS_TENSOR_FORMAT,
  MS_TENSOR_DATA = 6,
  MS_TENSOR_QUANTIZATION,
  MS_TENSOR_NAME = 9
};
enum { NODE_NAME, NODE_PRIMITIVE = 2, NODE_INPUTS, NODE_OUTPUTS };

static bool is_lite(const flat *file) { return file->size >= 8 && memcmp(file->data + 4, "MSL2", 4) == 0; }

/* NULL for an index that is not one of the `count` tensors. */
static ms_sources *sources_at(flat *file, ms_sources *all, uint32_t count, flat_vector indices, uint32_t at) {
  uint32_t index = (uint32_t)flat_int(file, indices, at);
  return index < count ? &all[index] : NULL;
}

static uint8_t type_of(flat *file, flat_table node) {
  return (uint8_t)flat_number(file, flat_child(file, node, NODE_PRIMITIVE), 0, 1);
}

static void follow_node(flat *file, flat_table node, ms_sources *all, uint32_t count, ms_outline *outline) {
  flat_vector inputs = flat_list(file, node, NODE_INPUTS, 4),
              outputs = flat_list(file, node, NODE_OUTPUTS, 4);
  ms_step step = {.type = type_of(file, node)};
  for (uint32_t i = 0; i < inputs.count && !file->broken; i++)
    ms_add_input(&step, sources_at(file, all, count, inputs, i), outline);
  ms_sources result = ms_result_of(&step, outline);
  for (uint32_t i = 0; i < outputs.count && !file->broken; i++) {
    ms_sources *output = sources_at(file, all, count, outputs, i);
    if (output) *output = result;
  }
}

static flat_table tensor_at(flat *file, flat_vector indices, uint32_t at) {
  return flat_item(file, flat_list(file, flat_root(file), GRAPH_TENSORS, 4),
                   (uint32_t)flat_int(file, indices, at));
}

static bool lists(flat *file, flat_vector numbers, uint32_t count, int32_t wanted) {
  for (uint32_t i = 0; i < count && !file->broken; i++)
    if (flat_int(file, numbers, i) == wanted) return true;
  return false;
}

static tenon_status check_outputs(const tenon_core *core, flat *file, ms_outline *outline,
                                  tenon_report *report) {
  flat_vector inputs = flat_list(file, flat_root(file), GRAPH_INPUTS, 4);
  flat_vector outputs = flat_list(file, flat_root(file), GRAPH_OUTPUTS, 4);
  for (uint32_t i = 0; i < outputs.count && !file->broken; i++) {
    outline->keeps_sizes |= lists(file, inputs, inputs.count, flat_int(file, outputs, i));
    if (lists(file, outputs, i, flat_int(file, outputs, i)))
      return core->fail(report, TENON_UNSUPPORTED,
                        "it has \"%s\" among its outputs twice, which MindSpore Lite cannot run",
                        flat_string(file, tensor_at(file, outputs, i), MS_TENSOR_NAME));
  }
  return TENON_OK;
}

/* It has no kernel for the Shape of booleans whose shape is fixed, and can crash while it looks for one. */
static tenon_status check_node(const tenon_core *core, flat *file, flat_table node, tenon_report *report) {
  enum { BOOLEAN = 30 };
  if (type_of(file, node) != MS_SHAPE) return TENON_OK;
  flat_table input = tensor_at(file, flat_list(file, node, NODE_INPUTS, 4), 0);
  flat_vector dims = flat_list(file, input, MS_TENSOR_DIMS, 4);
  if (flat_number(file, input, MS_TENSOR_TYPE, 4) != BOOLEAN || !dims.count ||
      lists(file, dims, dims.count, -1))
    return TENON_OK;
  return core->fail(report, TENON_UNSUPPORTED,
                    "MindSpore Lite lacks the operator Shape for booleans, which \"%s\" needs",
                    flat_string(file, node, NODE_NAME));
}

tenon_status ms_read_outline(const tenon_core *core, const tenon_file *source, ms_outline *outline,
                             tenon_report *report) {
  flat file = flat_over(source->data, source->size);
  *outline = (ms_outline){.keeps_sizes = !is_lite(&file)};
  if (!is_lite(&file)) return ms_follow_mindir(core, source, outline, report);
  flat_table root = flat_root(&file);
  flat_vector tensors = flat_list(&file, root, GRAPH_TENSORS, 4),
              nodes = flat_list(&file, root, GRAPH_NODES, 4);
  flat_vector inputs = flat_list(&file, root, GRAPH_INPUTS, 4);
  ms_sources *all = calloc((size_t)tensors.count + 1, sizeof *all);
  if (!all) return tenon_out_of_memory(core, report);
  for (uint32_t i = 0; i < tensors.count && !file.broken; i++)
    flat_list(&file, flat_item(&file, tensors, i), MS_TENSOR_DATA, 1);
  for (uint32_t i = 0; i < inputs.count && !file.broken; i++) {
    ms_sources *input = sources_at(&file, all, tensors.count, inputs, i);
    if (input) *input = (ms_sources){.of_values = ms_input_bit(i), .varies = true};
  }
  for (uint32_t i = 0; i < nodes.count && !file.broken; i++)
    follow_node(&file, flat_item(&file, nodes, i), all, tensors.count, outline);
  free(all);
  outline->is_whole = tensors.count && !file.broken;
  if (!outline->is_whole) return TENON_OK;
  for (uint32_t i = 0; i < nodes.count && !file.broken; i++)
    TENON_TRY(check_node(core, &file, flat_item(&file, nodes, i), report));
  return check_outputs(core, &file, outline, report);
}

void ms_read_stored_facts(const tenon_file *source, bool is_output, size_t index, tenon_port *port) {
  enum { SCALE, ZERO_POINT, IS_SET = 6 };
  flat file = flat_over(source->data, source->size);
  if (!is_lite(&file)) return;
  flat_vector ports = flat_list(&file, flat_root(&file), is_output ? GRAPH_OUTPUTS : GRAPH_INPUTS, 4);
  flat_table tensor = tensor_at(&file, ports, (uint32_t)index);
  uint64_t format = flat_number(&file, tensor, MS_TENSOR_FORMAT, 4);
  if (tensor && port->rank == 4 && format <= 1) port->layout = format ? "NHWC" : "NCHW";

  flat_vector parameters = flat_list(&file, tensor, MS_TENSOR_QUANTIZATION, 4);
  flat_table only = parameters.count == 1 && port->dtype >= TENON_INT8 ? flat_item(&file, parameters, 0) : 0;
  if (!flat_number(&file, only, IS_SET, 1)) return;
  uint64_t bits = flat_number(&file, only, SCALE, 8);
  port->scale = 1;
  if (bits) memcpy(&port->scale, &bits, sizeof bits);
  port->zero_point = (int32_t)flat_number(&file, only, ZERO_POINT, 4);
}
