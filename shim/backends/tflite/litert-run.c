/* One inference on LiteRT. On the CPU it works in the caller's memory, and while that and the shapes stay
   the same it costs one call of the vendor's. An accelerator has buffers of its own.

   LiteRT wants a buffer for each output before a run, and then binds the tensor to it. No buffer suits
   strings, an empty tensor, over 8 dimensions, or a shape that only the run will find. Such a tensor wears a
   mask while LiteRT binds it to a stand-in, and is itself again before the first operator runs. TFLite then
   manages it as it does for any other caller, and it is read through the observer's context. */
#include <stdalign.h>

#include "litert.h"

/* By tenon_dtype. A stand-in for strings is bytes. */
static const int32_t element_types[TENON_DTYPE_COUNT] = {1, 11, 10, 19, 9, 7, 2, 4, 3, 17, 16, 13, 6, 3};

/* Nothing reads or writes it. */
static alignas(64) uint8_t nowhere[64];
static const tenon_value stand_in = {.rank = 1, .dims = {1}, .data = nowhere, .size = sizeof nowhere};

/* NULL on an accelerator, where every port has a buffer. */
static tfl_tensor *tensors_of(const tflite_model *model, const tflite_graph *graph) {
  return model->is_on_device ? NULL : tflite_context(model, graph)->tensors;
}

static bool can_bind(const tflite_port *port) {
  return port->info.dtype != TENON_STRING && port->shape.rank <= LITERT_MAX_RANK &&
         !tflite_is_empty(&port->shape);
}

static void choose_bindings(const tflite_model *model, tflite_graph *graph) {
  const tfl_tensor *tensors = tensors_of(model, graph);
  bool is_deferred = tflite_defers_shapes(model, graph);
  graph->has_masks = false;
  for (size_t i = 0; i < graph->count; i++) {
    tflite_port *port = &graph->ports[i];
    const tfl_tensor *tensor = &tensors[port->tensor];
    if (port->first != i)
      port->is_bound = graph->ports[port->first].is_bound;
    else if (i < graph->input_count)
      port->is_bound = can_bind(port);
    else
      port->is_bound = !is_deferred && tensor->allocation == TFL_ARENA &&
                       tflite_read_shape(model, port, tensor, &port->shape) && can_bind(port);
    graph->has_masks |= !port->is_bound;
  }
}

/* The answer is the compiled model's. */
static int ask_needs(const tflite_model *model, const tflite_graph *graph, size_t index, void **needs) {
  const litert_api *api = model->runtime->api;
  return (index < graph->input_count ? api->GetCompiledModelInputBufferRequirements
                                     : api->GetCompiledModelOutputBufferRequirements)(
      model->executable, graph->signature, graph->ports[index].position, needs);
}

static tenon_status take_layouts(const tflite_model *model, tflite_graph *graph, const litert_layout *layouts,
                                 tenon_report *report) {
  for (size_t i = 0; i < graph->count; i++) {
    tflite_port *port = &graph->ports[i];
    if (i >= graph->input_count) {
      port->shape = (tenon_value){.rank = layouts[port->position].rank_and_flags & 127};
      for (uint32_t axis = 0; axis < port->shape.rank && axis < LITERT_MAX_RANK; axis++)
        port->shape.dims[axis] = layouts[port->position].dims[axis];
    }
    if (!(port->is_bound =
              can_bind(port) && tenon_measure_value(&port->shape, model->core->dtype_size(port->info.dtype))))
      return model->core->fail(report, TENON_UNSUPPORTED,
                               "An accelerator takes only numbers in up to %d dimensions, unlike \"%s\"",
                               LITERT_MAX_RANK, port->info.name);
    void *needs;
    TENON_TRY(litert_check(model, ask_needs(model, graph, i, &needs), TENON_BACKEND_FAILED,
                           "LiteRT did not describe a buffer", report));
    TENON_TRY(litert_find_strides(model, port, needs, report));
  }
  return TENON_OK;
}

/* Asking for the outputs' layouts is the one way to make LiteRT prepare a graph. */
static tenon_status allocate(tflite_model *model, tflite_graph *graph, tenon_report *report) {
  /* It writes as many dimensions as a tensor has, even past a layout's end. */
  enum { SPARE_LAYOUTS = 8 };
  const litert_api *api = model->runtime->api;
  size_t count = graph->count - graph->input_count;
  litert_layout *layouts = calloc(count + SPARE_LAYOUTS, sizeof *layouts);
  if (!layouts) return tenon_out_of_memory(model->core, report);
  tenon_status status = TENON_OK;
  if (api->GetCompiledModelOutputTensorLayouts(model->executable, graph->signature, count, layouts, true))
    status = tflite_failed_to_prepare(model, graph, report);
  else if (model->is_on_device)
    status = take_layouts(model, graph, layouts, report);
  else
    choose_bindings(model, graph);
  free(layouts);
  graph->was_ever_prepared |= graph->is_prepared = !status;
  return status;
}

static tenon_status find_dims(const tflite_model *model, const tflite_port *port, const tenon_value *shape,
                              int *dims, tenon_report *report) {
  if (model->is_on_device || !tflite_is_empty(shape))
    return tenon_narrow_dims(model->core, report, port->info.name, shape, dims);
  /* Kernels multiply the other dimensions too. */
  int product = 1;
  for (uint32_t axis = 0; axis < shape->rank; axis++) {
    dims[axis] = (int)shape->dims[axis];
    if (shape->dims[axis] && __builtin_mul_overflow(product, shape->dims[axis], &product))
      return model->core->fail(report, TENON_LIMIT_EXCEEDED,
                               "Input \"%s\" is empty, but its other sizes are too large", port->info.name);
  }
  return TENON_OK;
}

static int ask_to_resize(tflite_model *model, tflite_graph *graph, size_t index, const int *dims,
                         size_t rank) {
  const litert_api *api = model->runtime->api;
  tfl_tensor *tensors = tensors_of(model, graph);
  for (size_t i = 0; tensors && i < graph->count; i++)
    if (i >= graph->input_count || !graph->ports[i].is_bound)
      tflite_take_back(&tensors[graph->ports[i].tensor]);
  graph->is_prepared = false;
  return api->CompiledModelResizeInputTensorNonStrict(model->executable, graph->signature, index, dims, rank);
}

/* LiteRT refuses a size of 0, which TFLite takes. Any other new shape makes it prepare the graph again. */
static int resize_to_empty(tflite_model *model, tflite_graph *graph, size_t index, const int *dims,
                           size_t rank) {
  tfl_context *context = tflite_context(model, graph);
  const int_list *now = context->tensors[graph->ports[index].tensor].dims;
  int_list *wanted = malloc(sizeof *wanted + rank * sizeof *dims);
  if (!wanted) return LITERT_NO_MEMORY;
  wanted->size = (int)rank;
  memcpy(wanted->data, dims, rank * sizeof *dims);
  int status = ask_to_resize(model, graph, index, (int[]){now->size && now->data[0] == 1 ? 2 : 1}, 1);
  if (status) free(wanted);
  return status ? status : context->resize(context, &context->tensors[graph->ports[index].tensor], wanted);
}

static tenon_status resize(tflite_model *model, tflite_graph *graph, size_t index, const tenon_value *shape,
                           tenon_report *report) {
  int dims[TENON_MAX_RANK];
  TENON_TRY(find_dims(model, &graph->ports[index], shape, dims, report));
  int status =
      (tflite_is_empty(shape) ? resize_to_empty : ask_to_resize)(model, graph, index, dims, shape->rank);
  if (status == LITERT_NO_MEMORY) return tenon_out_of_memory(model->core, report);
  return status ? tflite_failed_to_prepare(model, graph, report) : TENON_OK;
}

tenon_status litert_prepare(tflite_model *model, tflite_graph *graph, tenon_inputs inputs,
                            tenon_report *report) {
  for (size_t i = 0; inputs && i < graph->input_count; i++) {
    tflite_port *port = &graph->ports[i];
    if (port->info.dtype != TENON_STRING && tenon_is_same_shape(&port->shape, inputs[i])) continue;
    tenon_value shape;
    TENON_TRY(tflite_read_input(model, port, inputs[i], &shape, report));
    if (!tenon_is_same_shape(&port->shape, &shape)) TENON_TRY(resize(model, graph, i, &shape, report));
    port->shape = shape;
  }
  return graph->is_prepared ? TENON_OK : allocate(model, graph, report);
}

static void drop_buffer(const litert_api *api, tflite_port *port) {
  if (port->buffer) api->DestroyTensorBuffer(port->buffer);
  port->buffer = NULL;
}

static int make_buffer(tflite_model *model, tflite_graph *graph, size_t index, const tenon_value *value) {
  const litert_api *api = model->runtime->api;
  tflite_port *port = &graph->ports[index];
  litert_type type = {element_types[port->info.dtype], {.rank_and_flags = value->rank}};
  for (uint32_t axis = 0; axis < value->rank; axis++) type.layout.dims[axis] = (int32_t)value->dims[axis];
  drop_buffer(api, port);
  if (!model->is_on_device)
    return api->CreateTensorBufferFromHostMemory(&type, value->data, value->size, NULL, &port->buffer);
  void *needs;
  int status = ask_needs(model, graph, index, &needs);
  return status ? status
                : api->CreateManagedTensorBufferFromRequirements(model->environment, &type, needs,
                                                                 &port->buffer);
}

static int bind_port(tflite_model *model, tflite_graph *graph, size_t index, const tenon_value *value) {
  tflite_port *port = &graph->ports[index];
  if (!port->buffer || !tenon_is_same_tensor(&port->bound, value)) {
    bool fits = port->buffer && model->is_on_device && tenon_is_same_shape(&port->bound, value);
    int status = fits ? 0 : make_buffer(model, graph, index, value);
    if (status) return status;
    port->bound = *value;
  }
  graph->buffers[index] = port->buffer;
  return 0;
}

static int bind_input(tflite_model *model, tflite_graph *graph, size_t index, const tenon_value *input) {
  tflite_port *port = &graph->ports[index];
  tenon_value copy;
  if (port->is_bound && tflite_spoils_input(model, port)) {
    copy = (tenon_value){0};
    if (!tenon_reserve_output(&copy, input, &port->spare)) return LITERT_NO_MEMORY;
    memcpy(copy.data, input->data, input->size);
    input = &copy;
  }
  if (port->is_bound) {
    int status = bind_port(model, graph, index, input);
    return status || !model->is_on_device ? status : litert_transfer(model, port, true);
  }
  const tenon_value *value = port->info.dtype == TENON_STRING ? &port->shape : input;
  tflite_lend(&tensors_of(model, graph)[port->tensor], value->data, value->size);
  graph->buffers[index] = NULL;
  return 0;
}

/* A tensor has one place in memory, even if it is an input and an output, or several outputs. */
static int bind_output(tflite_model *model, tflite_graph *graph, size_t index, tenon_value *output) {
  tflite_port *port = &graph->ports[index];
  if (!port->is_bound) return bind_port(model, graph, index, &stand_in);
  if (port->first == index)
    return tenon_reserve_output(output, &port->shape, &port->spare) ? bind_port(model, graph, index, output)
                                                                    : LITERT_NO_MEMORY;
  graph->buffers[index] = graph->buffers[port->first];
  /* 2.2 cannot lock one buffer twice. */
  return model->is_on_device ? 0 : bind_port(model, graph, index, &graph->ports[port->first].bound);
}

static void put_on_masks(tflite_model *model, tflite_graph *graph) {
  tfl_tensor *tensors = tensors_of(model, graph);
  for (size_t i = graph->input_count; i < graph->count; i++)
    graph->ports[i].unmasked = tensors[graph->ports[i].tensor];
  for (size_t i = graph->input_count; i < graph->count; i++) {
    if (graph->ports[i].is_bound) continue;
    tfl_tensor *tensor = &tensors[graph->ports[i].tensor];
    tensor->type = TFL_UINT8;
    tensor->allocation = TFL_CUSTOM;
    tensor->bytes = 0;
  }
  model->masked = graph;
}

void litert_take_off_masks(tflite_model *model) {
  const tflite_graph *graph = model->masked;
  tfl_tensor *tensors = tensors_of(model, graph);
  for (size_t i = graph->input_count; i < graph->count; i++)
    if (!graph->ports[i].is_bound) tensors[graph->ports[i].tensor] = graph->ports[i].unmasked;
  model->masked = NULL;
}

static tenon_status finish_output(tflite_model *model, tflite_graph *graph, size_t index, tenon_value *output,
                                  tenon_report *report) {
  tflite_port *port = &graph->ports[index];
  const tfl_tensor *tensor = model->is_on_device ? NULL : &tensors_of(model, graph)[port->tensor];
  if (!port->is_bound) return tflite_give_output(model, port, tensor, output, report);
  if (port->first != index)
    tenon_give_output(output, &graph->ports[port->first].bound);
  else if (!tensor)
    return litert_check(model, litert_transfer(model, port, false), TENON_BACKEND_FAILED, "The run failed",
                        report);
  /* A delegate's kernel can change a shape that it has already given. */
  else if (tensor->data != output->data || !tflite_has_shape(tensor, output))
    return tenon_impossible_output(model->core, report, port->info.name);
  return TENON_OK;
}

tenon_status litert_run(tflite_model *model, tflite_graph *graph, tenon_inputs inputs, tenon_outputs outputs,
                        tenon_report *report) {
  const litert_api *api = model->runtime->api;
  size_t input_count = graph->input_count;
  int status = 0;
  for (size_t i = 0; i < graph->count && !status; i++)
    status = i < input_count ? bind_input(model, graph, i, inputs[i])
                             : bind_output(model, graph, i, outputs[i - input_count]);
  TENON_TRY(litert_check(model, status, TENON_BACKEND_FAILED, "LiteRT did not take the tensors", report));
  if (graph->has_masks) put_on_masks(model, graph);
  status = api->RunCompiledModel(model->executable, graph->signature, input_count, graph->buffers,
                                 graph->count - input_count, graph->buffers + input_count);
  if (model->masked) litert_take_off_masks(model);
  if (status == LITERT_NO_MEMORY) return tenon_out_of_memory(model->core, report);
  if (status) return tflite_failed_to_run(model, graph, report);
  for (size_t i = input_count; i < graph->count; i++)
    TENON_TRY(finish_output(model, graph, i, outputs[i - input_count], report));
  return TENON_OK;
}
