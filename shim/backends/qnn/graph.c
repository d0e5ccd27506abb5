/* A graph's tensors, and running it. QNN checks no buffer's size, so only the core's checks protect them. */
#include <stdio.h>

#include "qnn.h"

/* The high byte is signed, unsigned, float, signed fixed, unsigned fixed or bool; the low one spells the
 * bits. */
static const tenon_dtype_code dtypes[] = {
    {0x008, TENON_INT8},    {0x016, TENON_INT16},   {0x032, TENON_INT32},   {0x064, TENON_INT64},
    {0x108, TENON_UINT8},   {0x116, TENON_UINT16},  {0x132, TENON_UINT32},  {0x164, TENON_UINT64},
    {0x216, TENON_FLOAT16}, {0x232, TENON_FLOAT32}, {0x264, TENON_FLOAT64}, {0x308, TENON_INT8},
    {0x316, TENON_INT16},   {0x332, TENON_INT32},   {0x408, TENON_UINT8},   {0x416, TENON_UINT16},
    {0x432, TENON_UINT32},  {0x508, TENON_BOOL}};

static tenon_status refuse_type(const tenon_core *core, const qnn_tensor *tensor, bool is_output,
                                tenon_report *report) {
  static const char *const kinds[] = {"int", "uint", "float", "sfixed", "ufixed", "bool", "string"};
  char name[32];
  uint32_t kind = tensor->type >> 8;
  snprintf(name, sizeof name, "%s%x", kind < TENON_COUNT_OF(kinds) ? kinds[kind] : "0x",
           kind < TENON_COUNT_OF(kinds) ? tensor->type & 255 : tensor->type);
  return tenon_unsupported_type(core, report, is_output, tensor->name, name);
}

static tenon_status report_channels(const tenon_core *core, const qnn_quantization *quantization,
                                    tenon_report *report) {
  size_t count = quantization->per_axis.steps ? quantization->per_axis.count : 0;
  int64_t *zero_points = calloc(count + 1, sizeof(int64_t) + sizeof(float));
  if (!zero_points) return tenon_out_of_memory(core, report);
  float *scales = (float *)(zero_points + count);
  for (size_t i = 0; i < count; i++) {
    scales[i] = quantization->per_axis.steps[i].scale;
    zero_points[i] = -(int64_t)quantization->per_axis.steps[i].offset;
  }
  core->set_channel_quantization(report, (uint32_t)quantization->per_axis.axis, scales, zero_points, count);
  free(zero_points);
  return TENON_OK;
}

static tenon_status add_port(qnn_model *model, qnn_tensor *tensor, qnn_port *port, bool is_output,
                             tenon_report *report) {
  const tenon_core *core = model->core;
  tenon_port info = {.name = tensor->name,
                     .dtype = tenon_dtype_of_code(dtypes, TENON_COUNT_OF(dtypes), (int)tensor->type),
                     .rank = (int32_t)tensor->rank,
                     .zero_copy = model->api->provider->backend_id == QNN_CPU};
  const qnn_quantization *quantization = &tensor->quantization;
  uint32_t encoding =
      qnn_is_fixed_point(tensor) && quantization->is_defined == 1 ? quantization->encoding : QNN_NO_ENCODING;
  if (info.dtype == TENON_DTYPE_COUNT) return refuse_type(core, tensor, is_output, report);
  if (encoding == QNN_PER_TENSOR) {
    info.scale = quantization->per_tensor.scale;
    info.zero_point = -(int64_t)quantization->per_tensor.offset;
  } else if (encoding != QNN_PER_AXIS && encoding != QNN_NO_ENCODING) {
    return core->fail(report, TENON_UNSUPPORTED,
                      "\"%s\" is quantised in blocks, or to fewer bits than its type has", tensor->name);
  }
  if (model->batch > 1 && !tensor->rank)
    return core->fail(report, TENON_UNSUPPORTED, "\"%s\" is a scalar, so it cannot be batched", tensor->name);
  port->shape.rank = tensor->rank;
  for (uint32_t axis = 0; axis < tensor->rank && axis < TENON_MAX_RANK; axis++)
    port->shape.dims[axis] = info.dims[axis] = (int64_t)tensor->dims[axis] * (axis ? 1 : model->batch);
  TENON_TRY(tenon_add_tensor_port(core, report, is_output, &info, (int)tensor->type));
  if (encoding == QNN_PER_AXIS) TENON_TRY(report_channels(core, quantization, report));
  if (!tenon_measure_value(&port->shape, core->dtype_size(info.dtype)) || port->shape.size > INT32_MAX)
    return core->fail(report, TENON_LIMIT_EXCEEDED, "\"%s\" has over 2 GiB", tensor->name);
  tensor->memory_type = 0;
  tensor->size = (uint32_t)(port->shape.size / model->batch);
  return TENON_OK;
}

tenon_status qnn_add_graph(qnn_model *model, void *handle, const qnn_graph_ports *ports,
                           tenon_report *report) {
  qnn_graph *graph = realloc(model->graphs, (model->graph_count + 1) * sizeof *graph);
  if (!graph) return tenon_out_of_memory(model->core, report);
  model->graphs = graph;
  graph += model->graph_count++;
  uint32_t inputs = ports->input_count, count = inputs + ports->output_count;
  *graph = (qnn_graph){handle,
                       ports->name,
                       inputs,
                       0,
                       calloc(count + 1, sizeof(qnn_tensor)),
                       calloc(count + 1, sizeof(qnn_port))};
  if (!graph->tensors || !graph->ports) return tenon_out_of_memory(model->core, report);
  graph->count = count;
  model->core->add_graph(report, ports->name);
  for (uint32_t i = 0; i < count; i++) {
    graph->tensors[i] = i < inputs ? ports->inputs[i] : ports->outputs[i - inputs];
    TENON_TRY(add_port(model, &graph->tensors[i], &graph->ports[i], i >= inputs, report));
  }
  return TENON_OK;
}

/* Gives each tensor memory that the DSP maps once, instead of on every run. */
tenon_status qnn_share_memory(qnn_model *model, tenon_report *report) {
  enum { SYSTEM_HEAP = 25, DEFAULT_FLAGS = 1 };
  const tenon_core *core = model->core;
  const char *problem = "it lacks the rpcmem functions";
  void *library = core->open_library("libcdsprpc.so", &problem);
  void *(*allocate)(int, uint32_t, int) =
      library ? (void *(*)(int, uint32_t, int))core->symbol(library, "rpcmem_alloc") : NULL;
  int (*descriptor_of)(void *) = allocate ? (int (*)(void *))core->symbol(library, "rpcmem_to_fd") : NULL;
  model->free_shared = descriptor_of ? (void (*)(void *))core->symbol(library, "rpcmem_free") : NULL;
  if (!model->free_shared)
    return core->fail(report, TENON_UNSUPPORTED, "a shared buffer needs a board's libcdsprpc.so: %s",
                      problem);

  for (qnn_graph *graph = model->graphs; graph < model->graphs + model->graph_count; graph++)
    for (uint32_t i = 0; i < graph->count; i++) {
      qnn_tensor *tensor = &graph->tensors[i];
      void *memory = graph->ports[i].shared = allocate(SYSTEM_HEAP, DEFAULT_FLAGS, (int)tensor->size);
      if (!memory) return tenon_out_of_memory(core, report);
      qnn_memory_info info = {.rank = tensor->rank,
                              .dims = tensor->dims,
                              .type = tensor->type,
                              .kind = 1,
                              .descriptor = descriptor_of(memory)};
      qnn_error error = model->api->memRegister
                            ? model->api->memRegister(model->context, &info, 1, &tensor->data)
                            : QNN_NOT_SUPPORTED;
      TENON_TRY(qnn_check(model, error, TENON_UNSUPPORTED, "the device takes no shared buffer", report));
      tensor->memory_type = 1;
    }
  return TENON_OK;
}

/* Runs one item of the batch. */
static qnn_error execute(const qnn_model *model, qnn_graph *graph, tenon_inputs inputs, tenon_outputs outputs,
                         size_t item) {
  uint32_t input_count = graph->input_count;
  for (uint32_t i = 0; i < graph->count; i++) {
    qnn_tensor *tensor = &graph->tensors[i];
    char *data =
        (char *)(i < input_count ? inputs[i]->data : outputs[i - input_count]->data) + item * tensor->size;
    if (!graph->ports[i].shared)
      tensor->data = data;
    else if (i < input_count)
      memcpy(graph->ports[i].shared, data, tensor->size);
  }
  qnn_error error =
      model->api->graphExecute(graph->handle, graph->tensors, input_count, graph->tensors + input_count,
                               graph->count - input_count, NULL, NULL);
  for (uint32_t i = input_count; i < graph->count; i++) {
    size_t size = graph->tensors[i].size;
    if (graph->ports[i].shared)
      memcpy((char *)outputs[i - input_count]->data + item * size, graph->ports[i].shared, size);
  }
  return error;
}

tenon_status qnn_run(void *state, uint32_t index, tenon_inputs inputs, tenon_outputs outputs,
                     tenon_report *report) {
  qnn_model *model = state;
  qnn_graph *graph = &model->graphs[index];
  for (uint32_t i = graph->input_count; i < graph->count; i++)
    if (!tenon_reserve_output(outputs[i - graph->input_count], &graph->ports[i].shape,
                              &graph->ports[i].spare))
      return tenon_out_of_memory(model->core, report);
  for (size_t item = 0; item < model->batch; item++)
    TENON_TRY(qnn_check(model, execute(model, graph, inputs, outputs, item), TENON_BACKEND_FAILED,
                        "The run failed", report));
  return TENON_OK;
}

void qnn_release_graphs(qnn_model *model) {
  for (qnn_graph *graph = model->graphs; graph < model->graphs + model->graph_count; graph++) {
    for (uint32_t i = 0; i < graph->count; i++) {
      qnn_port *port = &graph->ports[i];
      if (port->shared && graph->tensors[i].memory_type)
        model->api->memDeRegister(&graph->tensors[i].data, 1);
      if (port->shared) model->free_shared(port->shared);
      free(port->spare.data);
    }
    free(graph->tensors);
    free(graph->ports);
  }
  free(model->graphs);
  model->graphs = NULL;
  model->graph_count = 0;
}
