/* One inference on LiteRT. On the CPU it works in the caller's memory, and while that and the shapes stay
   the same it costs one call of the vendor's. An accelerator has buffers of its own. */
#include "litert.h"

enum { LOCK_TO_READ, LOCK_TO_WRITE };

/* By tenon_dtype. */
static const int32_t element_types[TENON_DTYPE_COUNT] = {1, 11, 10, 19, 9, 7, 2, 4, 3, 17, 16, 13, 6};

static void drop_buffer(const litert_api *api, tflite_port *port) {
  if (port->buffer) api->DestroyTensorBuffer(port->buffer);
  port->buffer = NULL;
}

/* `has_changed` is set if an output's shape is not its port's. The ports take them only if it `allocates`. */
static int read_shapes(tflite_model *model, tflite_graph *graph, bool allocates, bool *has_changed) {
  const litert_api *api = model->runtime->api;
  size_t count = graph->count - graph->input_count;
  litert_layout *layouts = calloc(count + 1, sizeof *layouts);
  int status = layouts ? api->GetCompiledModelOutputTensorLayouts(model->executable, graph->signature, count,
                                                                  layouts, allocates)
                       : LITERT_NO_MEMORY;
  for (size_t i = 0; i < count && !status; i++) {
    tflite_port *port = &graph->ports[graph->input_count + i];
    tenon_value shape = {.rank = layouts[i].rank_and_flags & 127};
    for (uint32_t axis = 0; axis < shape.rank && axis < LITERT_MAX_RANK; axis++)
      shape.dims[axis] = layouts[i].dims[axis];
    status =
        shape.rank > LITERT_MAX_RANK || !measure_value(&shape, model->core->dtype_size(port->info.dtype));
    *has_changed |= !is_same_shape(&port->shape, &shape);
    if (!status && allocates) port->shape = shape;
  }
  free(layouts);
  return status;
}

/* Finds the outputs' shapes, which LiteRT must know before a run. */
tenon_status litert_prepare(tflite_model *model, tflite_graph *graph, tenon_status failure,
                            tenon_report *report) {
  for (size_t i = 0; i < graph->count; i++)
    if (graph->ports[i].shape.rank > LITERT_MAX_RANK)
      return model->core->fail(report, TENON_LIMIT_EXCEEDED, "LiteRT takes at most %d dimensions",
                               LITERT_MAX_RANK);
  int status = read_shapes(model, graph, true, &(bool){false});
  graph->is_prepared = !status;
  graph->is_settled = false;
  return litert_check(model, status, failure,
                      failure == TENON_INVALID_ARGUMENT ? "The model cannot take inputs of these shapes"
                                                        : "LiteRT cannot prepare its operators",
                      report);
}

static tenon_status resize(tflite_model *model, tflite_graph *graph, const tenon_value *inputs,
                           tenon_report *report) {
  const litert_api *api = model->runtime->api;
  for (size_t i = 0; i < graph->input_count; i++) {
    tflite_port *port = &graph->ports[i];
    int dims[TENON_MAX_RANK];
    if (is_same_shape(&port->shape, &inputs[i])) continue;
    TRY(narrow_dims(model->core, report, port->info.name, &inputs[i], dims));
    graph->is_prepared = false;
    int status = api->CompiledModelResizeInputTensorNonStrict(model->executable, graph->signature, i, dims,
                                                              inputs[i].rank);
    TRY(litert_check(model, status, TENON_INVALID_ARGUMENT, "The model cannot take inputs of these shapes",
                     report));
    port->shape = inputs[i];
  }
  return graph->is_prepared ? TENON_OK : litert_prepare(model, graph, TENON_INVALID_ARGUMENT, report);
}

static int make_buffer(tflite_model *model, tflite_graph *graph, size_t index, const tenon_value *value) {
  const litert_api *api = model->runtime->api;
  tflite_port *port = &graph->ports[index];
  litert_type type = {element_types[port->info.dtype], {.rank_and_flags = value->rank}};
  for (uint32_t axis = 0; axis < value->rank; axis++) type.layout.dims[axis] = (int32_t)value->dims[axis];
  drop_buffer(api, port);
  if (!model->is_on_device)
    return api->CreateTensorBufferFromHostMemory(&type, value->data, value->size, NULL, &port->buffer);
  void *needs; /* the compiled model's */
  int status = (index < graph->input_count ? api->GetCompiledModelInputBufferRequirements
                                           : api->GetCompiledModelOutputBufferRequirements)(
      model->executable, graph->signature, port->position, &needs);
  return status ? status
                : api->CreateManagedTensorBufferFromRequirements(model->environment, &type, needs,
                                                                 &port->buffer);
}

static int bind_port(tflite_model *model, tflite_graph *graph, size_t index, const tenon_value *value) {
  tflite_port *port = &graph->ports[index];
  if (!port->buffer || !is_same_tensor(&port->bound, value)) {
    bool fits = port->buffer && model->is_on_device && is_same_shape(&port->bound, value);
    int status = fits ? 0 : make_buffer(model, graph, index, value);
    if (status) return status;
    port->bound = *value;
  }
  graph->buffers[index] = port->buffer;
  return 0;
}

static int transfer(const litert_api *api, const tflite_port *port, int mode) {
  void *mapped;
  int status = api->LockTensorBuffer(port->buffer, &mapped, mode);
  if (status) return status;
  if (mode == LOCK_TO_WRITE)
    memcpy(mapped, port->bound.data, port->bound.size);
  else
    memcpy(port->bound.data, mapped, port->bound.size);
  return api->UnlockTensorBuffer(port->buffer);
}

/* A tensor has one place in memory, even if it is an input and an output, or several outputs. */
static size_t first_with_tensor(const tflite_graph *graph, size_t index) {
  size_t first = 0;
  while (graph->ports[first].tensor != graph->ports[index].tensor) first++;
  return first;
}

static bool has_open_output(const tflite_graph *graph) {
  for (const tflite_port *port = graph->ports + graph->input_count; port < graph->ports + graph->count;
       port++)
    for (int32_t axis = 0; axis < port->info.rank; axis++)
      if (port->info.dims[axis] < 0) return true;
  return false;
}

tenon_status litert_run(tflite_model *model, tflite_graph *graph, const tenon_value *inputs,
                        tenon_value *outputs, tenon_report *report) {
  const litert_api *api = model->runtime->api;
  size_t input_count = graph->input_count;
  int status = 0;
  TRY(resize(model, graph, inputs, report));
  for (size_t i = 0; i < input_count && !status; i++) {
    status = bind_port(model, graph, i, &inputs[i]);
    if (!status && model->is_on_device) status = transfer(api, &graph->ports[i], LOCK_TO_WRITE);
  }
  for (size_t i = input_count; i < graph->count && !status; i++) {
    size_t first = first_with_tensor(graph, i);
    if (first != i) {
      graph->buffers[i] = graph->buffers[first];
      /* 2.2 cannot lock one buffer twice. */
      if (!model->is_on_device) status = bind_port(model, graph, i, &graph->ports[first].bound);
      continue;
    }
    if (!find_room(&outputs[i - input_count], &graph->ports[i].shape, &graph->ports[i].spare))
      return out_of_memory(model->core, report);
    status = bind_port(model, graph, i, &outputs[i - input_count]);
  }
  if (!status)
    status = api->RunCompiledModel(model->executable, graph->signature, input_count, graph->buffers,
                                   graph->count - input_count, graph->buffers + input_count);
  for (size_t i = input_count; i < graph->count && !status; i++) {
    size_t first = first_with_tensor(graph, i);
    if (first != i)
      give_output(&outputs[i - input_count], &graph->ports[first].bound);
    else if (model->is_on_device)
      status = transfer(api, &graph->ports[i], LOCK_TO_READ);
  }
  /* LiteRT says nothing of an output that came out in another shape than it had foreseen, if it fits. */
  bool has_changed = false;
  if (!status && !graph->is_settled && !model->is_on_device) {
    status = read_shapes(model, graph, false, &has_changed);
    graph->is_settled = !status && !has_changed && graph->has_fixed_shapes;
  }
  if (has_changed) return model->core->fail(report, TENON_BACKEND_FAILED, LITERT_LATE_SHAPE);
  return !status
             ? TENON_OK
             : litert_check(model, status, TENON_BACKEND_FAILED,
                            has_open_output(graph) && !graph->has_fixed_shapes
                                ? "The run failed. If an output's shape depends on the data, or is computed "
                                  "in a way that only a run shows, only the classic library can run the model"
                                : "The run failed",
                            report);
}
