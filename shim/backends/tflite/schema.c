/* Reads a model's graphs from the file itself, since neither interface tells all of it. */
#include "fields.h"
#include "tflite.h"

static const tenon_dtype_code dtypes[] = {
    {0, TENON_FLOAT32}, {1, TENON_FLOAT16}, {2, TENON_INT32},     {3, TENON_UINT8},    {4, TENON_INT64},
    {6, TENON_BOOL},    {7, TENON_INT16},   {9, TENON_INT8},      {10, TENON_FLOAT64}, {12, TENON_UINT64},
    {15, TENON_UINT32}, {16, TENON_UINT16}, {18, TENON_BFLOAT16}, {5, TENON_STRING}};

/* Convolutions, pools and image resizes, whose first input and output are NHWC. */
static const uint8_t image_operators[] = {1, 3, 4, 5, 12, 17, 23, 26, 97};
/* Arithmetic, activations, casts, padding and concatenation, which keep their operands' axes. */
static const uint8_t axis_keeping_operators[] = {0,  2,  6,  14, 18, 19, 20, 21, 25,  28,  34,
                                                 41, 42, 53, 54, 55, 57, 60, 98, 100, 114, 117};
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
  port->has_rank = flat_number(file, tensor, TENSOR_HAS_RANK, 1);
  port->file_type = (int)flat_number(file, tensor, TENSOR_TYPE, 1);
  port->info = (tenon_port){.name = name ? name : port->tensor_name,
                            .dtype = tenon_dtype_of_code(dtypes, TENON_COUNT_OF(dtypes), port->file_type),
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

/* Whether a signature gives each of its subgraph's inputs, or outputs, a name that no other has. A tool that
   renumbers a file's tensors can leave one that does not, and LiteRT aborts on it. */
static bool names_side(flat *file, flat_table signature, bool is_output) {
  flat_vector tensors = list_in_subgraph(file, flat_number(file, signature, SIGNATURE_SUBGRAPH, 4),
                                         is_output ? SUBGRAPH_OUTPUTS : SUBGRAPH_INPUTS);
  flat_vector entries = flat_list(file, signature, is_output ? SIGNATURE_OUTPUTS : SIGNATURE_INPUTS, 4);
  for (uint32_t i = 0; i < tensors.count && !file->broken; i++) {
    const char *name = NULL;
    for (uint32_t at = 0; at < entries.count && !file->broken; at++) {
      flat_table entry = flat_item(file, entries, at);
      const char *given = flat_string(file, entry, ENTRY_NAME);
      if (flat_number(file, entry, ENTRY_TENSOR, 4) == (uint32_t)flat_int(file, tensors, i))
        name = given;
      else if (name && strcmp(name, given) == 0)
        return false;
    }
    if (!name || !*name) return false;
  }
  return true;
}

static bool is_sound(flat *file, flat_table signature) {
  bool names_inputs = names_side(file, signature, false), names_outputs = names_side(file, signature, true);
  return names_inputs && names_outputs && *flat_string(file, signature, SIGNATURE_KEY);
}

static void find_first_ports(tflite_graph *graph) {
  for (size_t i = 0; i < graph->count; i++)
    while (graph->ports[graph->ports[i].first].tensor != graph->ports[i].tensor) graph->ports[i].first++;
}

static size_t count_ports(flat *file, flat_table signature) {
  size_t subgraph = flat_number(file, signature, SIGNATURE_SUBGRAPH, 4);
  return (size_t)list_in_subgraph(file, subgraph, SUBGRAPH_INPUTS).count +
         list_in_subgraph(file, subgraph, SUBGRAPH_OUTPUTS).count;
}

static tenon_status read_graph(flat *file, flat_table signature, tflite_graph *graph) {
  graph->subgraph = (uint32_t)flat_number(file, signature, SIGNATURE_SUBGRAPH, 4);
  subgraph source = {.file = file, .table = flat_item(file, subgraphs_of(file), graph->subgraph)};
  source.tensors = flat_list(file, source.table, SUBGRAPH_TENSORS, 4);
  graph->name = signature ? flat_string(file, signature, SIGNATURE_KEY)
                          : flat_string(file, source.table, SUBGRAPH_NAME);
  size_t count = count_ports(file, signature);
  if (count > MOST_PORTS) return TENON_LIMIT_EXCEEDED;
  graph->ports = calloc(count + 1, sizeof *graph->ports);
  if (!graph->ports || !(source.is_nhwc = calloc((size_t)source.tensors.count + 1, sizeof(bool))))
    return TENON_OUT_OF_MEMORY;
  find_layouts(&source);
  graph->input_count = read_side(&source, signature, false, graph->ports);
  graph->count = graph->input_count + read_side(&source, signature, true, graph->ports + graph->input_count);
  free(source.is_nhwc);
  if (!file->broken) find_first_ports(graph);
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

static tenon_status too_many_ports(const tenon_core *core, tenon_report *report) {
  return core->fail(report, TENON_LIMIT_EXCEEDED, "its graphs have more than %d inputs and outputs in all",
                    MOST_PORTS);
}

/* A signature that is not sound is left out. If the main subgraph then has none, it is the only graph, as it
   is for Python's Interpreter: LiteRT runs it by position only in a file with no signatures. */
static tenon_status read_graphs(tflite_model *model, flat *file) {
  flat_vector signatures = flat_list(file, flat_root(file), MODEL_SIGNATURES, 4);
  if (signatures.count > MOST_PORTS) return TENON_LIMIT_EXCEEDED;
  if (!(model->graphs = calloc((size_t)signatures.count + 1, sizeof *model->graphs)))
    return TENON_OUT_OF_MEMORY;
  flat_table unsound_main = 0;
  bool has_sound_main = false;
  size_t count = 0, ports = 0;
  for (uint32_t i = 0; i < signatures.count && !file->broken; i++) {
    flat_table signature = flat_item(file, signatures, i);
    if ((ports += count_ports(file, signature)) > MOST_PORTS) return TENON_LIMIT_EXCEEDED;
    bool is_main = flat_number(file, signature, SIGNATURE_SUBGRAPH, 4) == 0;
    if (is_sound(file, signature)) {
      model->graphs[count++].signature = i;
      has_sound_main |= is_main;
    } else if (is_main && !unsound_main) {
      unsound_main = signature;
    }
  }
  model->uses_signatures = count && (has_sound_main || !unsound_main);
  if (!model->uses_signatures) model->graphs[0].signature = 0;
  model->graph_count = model->uses_signatures ? count : 1;
  for (tflite_graph *graph = model->graphs; graph < model->graphs + model->graph_count && !file->broken;
       graph++)
    TENON_TRY(read_graph(
        file, model->uses_signatures ? flat_item(file, signatures, graph->signature) : unsound_main, graph));
  return TENON_OK;
}

tenon_status tflite_read_file(tflite_model *model, const tenon_file *source, tenon_report *report) {
  model->source = *source;
  flat file = tflite_bytes(model);
  file.broken = !is_tflite(&file);
  tenon_status status = file.broken ? TENON_OK : read_graphs(model, &file);
  if (status == TENON_LIMIT_EXCEEDED) return too_many_ports(model->core, report);
  check_buffers(&file);
  model->subgraph_count = subgraphs_of(&file).count;
  if (status || (!file.broken && !tflite_find_state(model, &file)))
    return tenon_out_of_memory(model->core, report);
  const char *description = flat_string(&file, flat_root(&file), MODEL_DESCRIPTION);
  if (flat_is_tangled(&file)) return model->core->fail(report, TENON_LIMIT_EXCEEDED, FLAT_TANGLED);
  if (file.broken || !flat_number(&file, flat_root(&file), MODEL_VERSION, 4))
    return model->core->fail(report, TENON_INVALID_MODEL,
                             "the file is truncated, damaged or not a TFLite model");
  if (*description) model->core->add_metadata(report, false, "description", description);
  return TENON_OK;
}
