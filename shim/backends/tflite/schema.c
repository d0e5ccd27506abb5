/* Reads a model's graphs from the file itself, since neither interface tells all of it. */
#include "fields.h"
#include "tflite.h"

static const dtype_code dtypes[] = {
    {0, TENON_FLOAT32}, {1, TENON_FLOAT16}, {2, TENON_INT32},    {3, TENON_UINT8},    {4, TENON_INT64},
    {6, TENON_BOOL},    {7, TENON_INT16},   {9, TENON_INT8},     {10, TENON_FLOAT64}, {12, TENON_UINT64},
    {15, TENON_UINT32}, {16, TENON_UINT16}, {18, TENON_BFLOAT16}};

/* Convolutions, pools and image resizes, whose first input and output are NHWC. */
static const uint8_t image_operators[] = {1, 3, 4, 5, 12, 17, 23, 26, 97};
/* Arithmetic, activations, casts, padding and concatenation, which keep their operands' axes. */
static const uint8_t axis_keeping_operators[] = {0,  2,  6,  14, 18, 19, 20, 21, 25,  28,  34,
                                                 41, 42, 53, 54, 55, 57, 60, 98, 100, 114, 117};
/* float32, float16, uint8 and int8, which no operator takes for a shape. */
static const uint8_t signal_types[] = {0, 1, 3, 9};
/* An image is rarely further than this from a convolution. */
#define MOST_LAYOUT_PASSES 16
/* Of all graphs together. */
#define MOST_PORTS 65536

typedef struct subgraph {
  flat *file;
  flat_table table;
  flat_vector tensors;
  bool *is_nhwc; /* by tensor */
} subgraph;

static bool is_listed(const uint8_t *codes, size_t count, uint64_t code) {
  return code < 256 && memchr(codes, (int)code, count);
}

static bool is_image(const subgraph *self, int32_t tensor) {
  return (uint32_t)tensor < self->tensors.count &&
         flat_list(self->file, flat_item(self->file, self->tensors, (size_t)tensor), TENSOR_SHAPE, 4).count ==
             4;
}

/* Returns whether the operator showed any more of its tensors to be NHWC. */
static bool spread_layout(subgraph *self, flat_table operation, uint64_t code) {
  flat_vector sides[] = {flat_list(self->file, operation, OPERATOR_INPUTS, 4),
                         flat_list(self->file, operation, OPERATOR_OUTPUTS, 4)};
  bool is_known = is_listed(image_operators, sizeof image_operators, code), changed = false;
  if (is_known)
    sides[0].count = sides[0].count ? 1 : 0;
  else if (!is_listed(axis_keeping_operators, sizeof axis_keeping_operators, code))
    return false;
  for (int marks = 0; marks < 2; marks++)
    for (int side = 0; side < 2; side++)
      for (uint32_t i = 0; i < sides[side].count; i++) {
        int32_t tensor = flat_int(self->file, sides[side], i);
        if (!is_image(self, tensor)) continue;
        is_known |= self->is_nhwc[tensor];
        if (marks && is_known && !self->is_nhwc[tensor]) changed = self->is_nhwc[tensor] = true;
      }
  return changed;
}

static uint64_t code_of(flat *file, flat_table operation) {
  flat_table code = flat_item(file, flat_list(file, flat_root(file), MODEL_CODES, 4),
                              flat_number(file, operation, OPERATOR_CODE, 4));
  uint64_t old = flat_number(file, code, CODE_SHORT, 1), wide = flat_number(file, code, CODE_LONG, 4);
  return old > wide ? old : wide;
}

/* The file states no layouts, and models from PyTorch keep NCHW at their edges. So a tensor is only called
   NHWC if it reaches an image operator with its axes unchanged. */
static void find_layouts(subgraph *self) {
  flat *file = self->file;
  flat_vector operations = flat_list(file, self->table, SUBGRAPH_OPERATORS, 4);
  bool changed = true;
  for (int pass = 0; changed && pass < MOST_LAYOUT_PASSES; pass++) {
    changed = false;
    for (uint32_t i = 0; i < operations.count; i++) {
      flat_table operation = flat_item(file, operations, i);
      changed |= spread_layout(self, operation, code_of(file, operation));
    }
  }
}

static void read_port(const subgraph *graph, int32_t index, const char *name, tflite_port *port) {
  flat *file = graph->file;
  flat_table tensor = flat_item(file, graph->tensors, (uint32_t)index);
  if (!tensor) return;
  flat_vector shape = flat_list(file, tensor, TENSOR_SHAPE, 4),
              open = flat_list(file, tensor, TENSOR_SIGNATURE, 4);
  port->tensor = index;
  port->tensor_name = flat_string(file, tensor, TENSOR_NAME);
  port->file_type = (int)flat_number(file, tensor, TENSOR_TYPE, 1);
  port->info = (tenon_port){.name = name ? name : port->tensor_name,
                            .dtype = dtype_of_code(dtypes, COUNT_OF(dtypes), port->file_type),
                            .rank = (int32_t)shape.count,
                            .layout = graph->is_nhwc[index] ? "NHWC" : NULL};
  port->shape.rank = shape.count;
  for (uint32_t axis = 0; axis < shape.count && axis < TENON_MAX_RANK; axis++) {
    port->shape.dims[axis] = flat_int(file, shape, axis);
    port->info.dims[axis] = flat_int(file, open.count == shape.count ? open : shape, axis);
  }
  port->quantization = tflite_quantization_of(file, tensor);
}

/* Ports go in the subgraph's order, which is the model's own; a signature's table is sorted by name. */
static size_t read_side(const subgraph *graph, flat_table signature, bool is_output, tflite_port *ports) {
  flat *file = graph->file;
  flat_vector tensors = flat_list(file, graph->table, is_output ? SUBGRAPH_OUTPUTS : SUBGRAPH_INPUTS, 4);
  flat_vector entries = flat_list(file, signature, is_output ? SIGNATURE_OUTPUTS : SIGNATURE_INPUTS, 4);
  for (uint32_t i = 0; i < tensors.count && !file->broken; i++) {
    int32_t tensor = flat_int(file, tensors, i);
    const char *name = NULL;
    uint32_t repeats = 0; /* one tensor can be several outputs */
    for (uint32_t before = 0; before < i; before++) repeats += flat_int(file, tensors, before) == tensor;
    for (uint32_t at = 0; at < entries.count && !name; at++) {
      flat_table entry = flat_item(file, entries, at);
      if (flat_number(file, entry, ENTRY_TENSOR, 4) == (uint32_t)tensor && repeats-- == 0)
        name = flat_string(file, entry, ENTRY_NAME);
    }
    read_port(graph, tensor, name, &ports[i]);
    ports[i].position = i;
  }
  return tensors.count;
}

static bool is_constant(flat *file, flat_table tensor) {
  flat_table buffer = flat_item(file, flat_list(file, flat_root(file), MODEL_BUFFERS, 4),
                                flat_number(file, tensor, TENSOR_BUFFER, 4));
  return flat_list(file, buffer, BUFFER_DATA, 1).count || flat_number(file, buffer, BUFFER_SIZE, 8);
}

/* Data reaches a shape only through a tensor of indices or flags, or inside an operator that can hold
 * anything. */
static bool has_fixed_shapes(const subgraph *graph) {
  enum { CUSTOM = 32, WHILE = 119, FIRST_OF_STABLEHLO = 162 };
  flat *file = graph->file;
  flat_vector operations = flat_list(file, graph->table, SUBGRAPH_OPERATORS, 4);
  for (uint32_t i = 0; i < operations.count; i++) {
    uint64_t code = code_of(file, flat_item(file, operations, i));
    if (code == CUSTOM || code == WHILE || code >= FIRST_OF_STABLEHLO) return false;
  }
  for (uint32_t i = 0; i < graph->tensors.count; i++) {
    flat_table tensor = flat_item(file, graph->tensors, i);
    if (!is_listed(signal_types, sizeof signal_types, flat_number(file, tensor, TENSOR_TYPE, 1)) &&
        !is_constant(file, tensor))
      return false;
  }
  return true;
}

/* `ports` counts those of the graphs so far. */
static tenon_status read_graph(flat *file, flat_table signature, tflite_graph *graph, size_t *ports) {
  graph->is_signature = signature != 0;
  graph->subgraph = (uint32_t)flat_number(file, signature, SIGNATURE_SUBGRAPH, 4);
  subgraph source = {
      .file = file,
      .table = flat_item(file, flat_list(file, flat_root(file), MODEL_SUBGRAPHS, 4), graph->subgraph)};
  source.tensors = flat_list(file, source.table, SUBGRAPH_TENSORS, 4);
  graph->name = signature ? flat_string(file, signature, SIGNATURE_KEY)
                          : flat_string(file, source.table, SUBGRAPH_NAME);
  size_t count = (size_t)flat_list(file, source.table, SUBGRAPH_INPUTS, 4).count +
                 flat_list(file, source.table, SUBGRAPH_OUTPUTS, 4).count;
  if ((*ports += count ? count : 1) > MOST_PORTS) return TENON_LIMIT_EXCEEDED;
  graph->ports = calloc(count + 1, sizeof *graph->ports);
  if (!graph->ports || !(source.is_nhwc = calloc((size_t)source.tensors.count + 1, sizeof(bool))))
    return TENON_OUT_OF_MEMORY;
  find_layouts(&source);
  graph->has_fixed_shapes = has_fixed_shapes(&source);
  graph->input_count = read_side(&source, signature, false, graph->ports);
  graph->count = graph->input_count + read_side(&source, signature, true, graph->ports + graph->input_count);
  free(source.is_nhwc);
  return TENON_OK;
}

/* The classic interface verifies nothing from memory, and neither checks weights kept behind the FlatBuffer.
 */
static void check_buffers(flat *file) {
  flat_vector buffers = flat_list(file, flat_root(file), MODEL_BUFFERS, 4);
  for (uint32_t i = 0; i < buffers.count; i++) {
    flat_table buffer = flat_item(file, buffers, i);
    flat_list(file, buffer, BUFFER_DATA, 1);
    flat_holds(file, flat_number(file, buffer, BUFFER_OFFSET, 8), flat_number(file, buffer, BUFFER_SIZE, 8));
  }
}

static bool has_operator_named(flat *file, const char *name) {
  flat_vector codes = flat_list(file, flat_root(file), MODEL_CODES, 4);
  for (uint32_t i = 0; i < codes.count; i++)
    if (strcmp(flat_string(file, flat_item(file, codes, i), CODE_NAME), name) == 0) return true;
  return false;
}

static bool computes_shapes(flat *file, uint32_t index) {
  enum { RESHAPE = 22 };
  flat_table graph = flat_item(file, flat_list(file, flat_root(file), MODEL_SUBGRAPHS, 4), index);
  flat_vector operations = flat_list(file, graph, SUBGRAPH_OPERATORS, 4);
  for (uint32_t i = 0; i < operations.count; i++) {
    flat_table operation = flat_item(file, operations, i);
    flat_vector inputs = flat_list(file, operation, OPERATOR_INPUTS, 4);
    if (code_of(file, operation) != RESHAPE || inputs.count != 2 || flat_int(file, inputs, 1) < 0) continue;
    flat_table list =
        flat_item(file, flat_list(file, graph, SUBGRAPH_TENSORS, 4), (uint32_t)flat_int(file, inputs, 1));
    if (!is_constant(file, list)) return true;
  }
  return false;
}

static tenon_status too_many_ports(const tenon_core *core, tenon_report *report) {
  return core->fail(report, TENON_LIMIT_EXCEEDED, "its graphs have more than %d inputs and outputs in all",
                    MOST_PORTS);
}

tenon_status tflite_read_file(tflite_model *model, const tenon_file *source, tenon_report *report) {
  flat file = flat_over(source->data, source->size);
  file.broken = !is_tflite(&file);
  flat_vector signatures = flat_list(&file, flat_root(&file), MODEL_SIGNATURES, 4);
  size_t count = file.broken ? 0 : signatures.count ? signatures.count : 1;
  if (count > MOST_PORTS) return too_many_ports(model->core, report);
  if (!(model->graphs = calloc(count + 1, sizeof *model->graphs))) return out_of_memory(model->core, report);
  model->graph_count = count;
  for (size_t i = 0, ports = 0; i < count && !file.broken; i++) {
    flat_table signature = signatures.count ? flat_item(&file, signatures, i) : 0;
    tenon_status status = read_graph(&file, signature, &model->graphs[i], &ports);
    if (status == TENON_LIMIT_EXCEEDED) return too_many_ports(model->core, report);
    if (status) return out_of_memory(model->core, report);
  }
  check_buffers(&file);
  for (size_t i = 0; i < count && !file.broken; i++)
    model->computes_shapes |= computes_shapes(&file, model->graphs[i].subgraph);
  model->has_npu_code = has_operator_named(&file, "DISPATCH_OP");
  const char *description = flat_string(&file, flat_root(&file), MODEL_DESCRIPTION);
  if (flat_is_tangled(&file)) return model->core->fail(report, TENON_LIMIT_EXCEEDED, FLAT_TANGLED);
  if (file.broken)
    return model->core->fail(report, TENON_INVALID_MODEL,
                             "the file is truncated, damaged or not a TFLite model");
  if (*description) model->core->add_metadata(report, false, "description", description);
  return TENON_OK;
}
