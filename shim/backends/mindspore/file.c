#include "file.h"

#include "../flatbuffer.h"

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
enum {
  SUPPRESSION = 104,
  RANK = 114,
  SHAPE = 130,
  TOP_K = 161,
  UNIQUE = 163,
  WHERE = 168,
  NON_ZERO = 173,
  SIZE = 175
};

#define FROM(first) (uint8_t)(0xff << (first))
#define ONLY(index) (1 << (index))

/* By operator: the inputs whose values decide the shape of its result, a bit for each. */
static const uint8_t deciding_inputs[256] = {
    [21] = FROM(1),                                  /* BatchToSpace */
    [22] = FROM(1),                                  /* BatchToSpaceND */
    [27] = FROM(1),                                  /* BroadcastTo */
    [38] = FROM(0),                                  /* ConstantOfShape */
    [56] = FROM(1),                                  /* ExpandDims */
    [66] = FROM(1),                                  /* Fill */
    [69] = FROM(2),                                  /* Gather */
    [105] = ONLY(1),                                 /* OneHot */
    [107] = ONLY(1),                                 /* Pad */
    [115] = FROM(0),                                 /* Range */
    [118] = FROM(1),   /* Reduce */ [119] = FROM(1), /* Reshape */
    [120] = FROM(1),                                 /* Resize */
    [128] = FROM(2),                                 /* ScatterNd */
    [135] = FROM(1),                                 /* Slice */
    [140] = FROM(1),                                 /* SpaceToBatch */
    [141] = FROM(1),                                 /* SpaceToBatchND */
    [144] = ONLY(1),                                 /* SparseToDense */
    [145] = FROM(1),                                 /* Split */
    [147] = FROM(1),                                 /* Squeeze */
    [151] = FROM(1),                                 /* StridedSlice */
    [160] = FROM(1),                                 /* Tile */
    [TOP_K] = FROM(1), [162] = FROM(1),              /* Transpose */
    [164] = FROM(2),                                 /* UnsortedSegmentSum */
    [176] = FROM(0),                                 /* RandomStandardNormal */
    [177] = FROM(3),                                 /* CropAndResize */
    [181] = FROM(2),                                 /* LinSpace */
    [182] = FROM(0),                                 /* UniformReal */
    [195] = FROM(0),                                 /* RaggedRange */
};

/* The graph's inputs on whose values a tensor's values, and its shape, depend. */
typedef struct sources {
  uint64_t of_values, of_shape;
  bool varies; /* it is no constant */
} sources;

static bool is_lite(const flat *file) { return file->size >= 8 && memcmp(file->data + 4, "MSL2", 4) == 0; }

/* NULL for an index that is not one of the `count` tensors. */
static sources *sources_at(flat *file, sources *all, uint32_t count, flat_vector indices, uint32_t at) {
  uint32_t index = (uint32_t)flat_int(file, indices, at);
  return index < count ? &all[index] : NULL;
}

static uint8_t type_of(flat *file, flat_table node) {
  return (uint8_t)flat_number(file, flat_child(file, node, NODE_PRIMITIVE), 0, 1);
}

/* An operator works out its sizes again only when an input's shape has changed, so it misses a change in the
   values that decide them. TopK never resizes its indices. */
static void follow_node(flat *file, flat_table node, sources *all, uint32_t count, ms_outline *outline) {
  uint8_t type = type_of(file, node);
  flat_vector inputs = flat_list(file, node, NODE_INPUTS, 4),
              outputs = flat_list(file, node, NODE_OUTPUTS, 4);
  sources result = {.varies = true};
  for (uint32_t i = 0; i < inputs.count && !file->broken; i++) {
    const sources *input = sources_at(file, all, count, inputs, i);
    if (!input) continue;
    result.of_values |= input->of_values;
    result.of_shape |= input->of_shape;
    if (!input->varies || !(i < 8 && deciding_inputs[type] >> i & 1)) continue;
    outline->keeps_sizes = true;
    outline->shaping_inputs |= input->of_values;
    result.of_shape |= input->of_values;
  }
  if (type == TOP_K) {
    outline->keeps_sizes = true;
    outline->shaping_inputs |= result.of_shape;
  } else if (type == SHAPE || type == SIZE || type == RANK) {
    result = (sources){.of_values = result.of_shape, .varies = true};
  } else if (type == SUPPRESSION || type == UNIQUE || type == NON_ZERO ||
             (type == WHERE && inputs.count == 1)) {
    outline->keeps_sizes = outline->selects = true;
    result.of_shape |= result.of_values;
  }
  for (uint32_t i = 0; i < outputs.count && !file->broken; i++) {
    sources *output = sources_at(file, all, count, outputs, i);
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
  if (type_of(file, node) != SHAPE) return TENON_OK;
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
  if (!is_lite(&file)) return TENON_OK;
  flat_table root = flat_root(&file);
  flat_vector tensors = flat_list(&file, root, GRAPH_TENSORS, 4),
              nodes = flat_list(&file, root, GRAPH_NODES, 4);
  flat_vector inputs = flat_list(&file, root, GRAPH_INPUTS, 4);
  sources *all = calloc((size_t)tensors.count + 1, sizeof *all);
  if (!all) return tenon_out_of_memory(core, report);
  for (uint32_t i = 0; i < tensors.count && !file.broken; i++)
    flat_list(&file, flat_item(&file, tensors, i), MS_TENSOR_DATA, 1);
  for (uint32_t i = 0; i < inputs.count && !file.broken; i++) {
    sources *input = sources_at(&file, all, tensors.count, inputs, i);
    if (input) *input = (sources){.of_values = ms_input_bit(i), .varies = true};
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
