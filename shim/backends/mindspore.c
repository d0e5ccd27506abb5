/* The MindSpore Lite backend, over the C interface that devices have. OpenHarmony gives it another prefix. */
#include "flatbuffer.h"
#include "support.h"

typedef struct ms_tensors {
  size_t count;
  void **handles;
} ms_tensors;

typedef struct ms_shape {
  size_t rank;
  int64_t dims[32];
} ms_shape;

#define FUNCTIONS(X)                                                                                         \
  X(void *, ContextCreate, (void))                                                                           \
  X(void, ContextDestroy, (void **))                                                                         \
  X(void, ContextSetThreadNum, (void *, int32_t))                                                            \
  X(void, ContextSetThreadAffinityMode, (void *, int))                                                       \
  X(void, ContextAddDeviceInfo, (void *, void *))                                                            \
  X(void *, DeviceInfoCreate, (int))                                                                         \
  X(void, DeviceInfoDestroy, (void **))                                                                      \
  X(void, DeviceInfoSetEnableFP16, (void *, bool))                                                           \
  X(void *, ModelCreate, (void))                                                                             \
  X(void, ModelDestroy, (void **))                                                                           \
  X(int, ModelBuild, (void *, const void *, size_t, int, void *))                                            \
  X(int, ModelBuildFromFile, (void *, const char *, int, void *))                                            \
  X(int, ModelResize, (void *, ms_tensors, ms_shape *, size_t))                                              \
  X(int, ModelPredict, (void *, ms_tensors, ms_tensors *, void *, void *))                                   \
  X(ms_tensors, ModelGetInputs, (void *))                                                                    \
  X(ms_tensors, ModelGetOutputs, (void *))                                                                   \
  X(const char *, TensorGetName, (void *))                                                                   \
  X(int, TensorGetDataType, (void *))                                                                        \
  X(const int64_t *, TensorGetShape, (void *, size_t *))                                                     \
  X(size_t, TensorGetDataSize, (void *))                                                                     \
  X(void *, TensorGetMutableData, (void *))

static const dtype_code dtypes[] = {{30, TENON_BOOL},    {32, TENON_INT8},    {33, TENON_INT16},
                                    {34, TENON_INT32},   {35, TENON_INT64},   {37, TENON_UINT8},
                                    {38, TENON_UINT16},  {39, TENON_UINT32},  {40, TENON_UINT64},
                                    {42, TENON_FLOAT16}, {43, TENON_FLOAT32}, {44, TENON_FLOAT64}};

typedef struct ms_runtime {
  const tenon_core *core;
  bool is_openharmony;
  FUNCTIONS(DECLARE_FUNCTION)
  const char *(*BridgeVersion)(void); /* the C interface has no version call; our bridge does */
} ms_runtime;

typedef struct ms_model {
  const ms_runtime *api;
  void *handle;
  size_t output_count;
  ms_shape *shapes;  /* by input: what the model was last resized to */
  bool needs_resize; /* that failed */
} ms_model;

static tenon_status open_runtime(const tenon_core *core, void *library, void **result, tenon_report *report) {
  ms_runtime runtime = {.core = core, .is_openharmony = core->symbol(library, "OH_AI_ModelCreate")},
             *api = &runtime;
  symbol_binder binder = {core, library, runtime.is_openharmony ? "OH_AI_" : "MS", ""};
  FUNCTIONS(BIND_FUNCTION)
  TRY(check_bound(&binder, "MindSpore Lite", report));
  BIND_FUNCTION(const char *, BridgeVersion, (void))
  return keep_runtime(core, api, sizeof *api, result, report);
}

static void probe_device(const ms_runtime *api, tenon_report *report, const char *name,
                         const char *accelerator, int type) {
  void *device = api->DeviceInfoCreate(type);
  if (!device) return;
  api->DeviceInfoDestroy(&device);
  add_plain_device(api->core, report, name, accelerator, (uint32_t)type);
}

static tenon_status probe(void *state, tenon_report *report) {
  const ms_runtime *api = state;
  api->core->add_version(report, api->BridgeVersion ? api->BridgeVersion() : "unknown");
  probe_device(api, report, "cpu", "cpu", 0);
  probe_device(api, report, "gpu", "gpu", 1);
  if (api->is_openharmony) probe_device(api, report, "nnrt", "npu", 60);
  probe_device(api, report, "kirin", "npu", 2);
  return TENON_OK;
}

static tenon_status create(void *state, void **result, tenon_report *report) {
  const ms_runtime *api = state;
  ms_model *model = *result = calloc(1, sizeof *model);
  if (!model) return out_of_memory(api->core, report);
  model->api = api;
  return TENON_OK;
}

/* NULL if the device cannot be had. The context owns its devices. */
static void *make_context(const ms_runtime *api, const tenon_request *request) {
  void *context = api->ContextCreate();
  void *device = context ? api->DeviceInfoCreate(option_number(request, "device", 0)) : NULL;
  if (!device) {
    api->ContextDestroy(&context);
    return NULL;
  }
  if (option_text(request, "float16")) api->DeviceInfoSetEnableFP16(device, true);
  api->ContextAddDeviceInfo(context, device);
  if (option_text(request, "threads"))
    api->ContextSetThreadNum(context, option_number(request, "threads", 1));
  api->ContextSetThreadAffinityMode(context, option_number(request, "affinity", 0));
  return context;
}

static void read_shape(const ms_runtime *api, void *tensor, ms_shape *shape) {
  const int64_t *dims = api->TensorGetShape(tensor, &shape->rank);
  for (size_t axis = 0; axis < shape->rank && axis < COUNT_OF(shape->dims); axis++)
    shape->dims[axis] = dims[axis];
}

/* The interface gives no quantisation, and some builds misreport layouts. A .ms file has both. */
static void read_stored_facts(const tenon_file *source, bool is_output, size_t index, tenon_port *port) {
  enum { GRAPH_INPUTS = 3, GRAPH_OUTPUTS, GRAPH_TENSORS = 7, TENSOR_FORMAT = 3, TENSOR_QUANTIZATION = 7 };
  enum { SCALE, ZERO_POINT, IS_SET = 6 };
  flat file = {.data = source->data, .size = source->size};
  if (file.size < 8 || memcmp(file.data + 4, "MSL2", 4) != 0) return;
  flat_table root = flat_root(&file);
  int32_t at = flat_int(&file, flat_list(&file, root, is_output ? GRAPH_OUTPUTS : GRAPH_INPUTS, 4), index);
  flat_table tensor = flat_item(&file, flat_list(&file, root, GRAPH_TENSORS, 4), (uint32_t)at);
  uint64_t format = flat_number(&file, tensor, TENSOR_FORMAT, 4);
  if (tensor && port->rank == 4 && format <= 1) port->layout = format ? "NHWC" : "NCHW";

  flat_vector parameters = flat_list(&file, tensor, TENSOR_QUANTIZATION, 4);
  flat_table only = parameters.count == 1 && port->dtype >= TENON_INT8 ? flat_item(&file, parameters, 0) : 0;
  if (!flat_number(&file, only, IS_SET, 1)) return;
  uint64_t bits = flat_number(&file, only, SCALE, 8);
  port->scale = 1;
  if (bits) memcpy(&port->scale, &bits, sizeof bits);
  port->zero_point = (int32_t)flat_number(&file, only, ZERO_POINT, 4);
}

static tenon_status describe(const ms_runtime *api, const tenon_file *file, bool is_output,
                             ms_tensors tensors, tenon_report *report) {
  for (size_t i = 0; i < tensors.count; i++) {
    ms_shape shape;
    read_shape(api, tensors.handles[i], &shape);
    int code = api->TensorGetDataType(tensors.handles[i]);
    tenon_port port = {.name = api->TensorGetName(tensors.handles[i]),
                       .dtype = dtype_of_code(dtypes, COUNT_OF(dtypes), code),
                       .rank = (int32_t)shape.rank,
                       .resizable = true};
    memcpy(port.dims, shape.dims, sizeof port.dims);
    /* Until the inputs have shapes, an output has none, or just [-1]. */
    if (is_output && (shape.rank == 0 || (shape.rank == 1 && shape.dims[0] < 0))) port.rank = -1;
    read_stored_facts(file, is_output, i, &port);
    TRY(add_tensor_port(api->core, report, is_output, &port, code));
  }
  return TENON_OK;
}

static tenon_status load(void *state, const tenon_request *request, tenon_report *report) {
  ms_model *model = state;
  const ms_runtime *api = model->api;
  const tenon_file *file = &request->files[0];
  if (!(model->handle = api->ModelCreate())) return out_of_memory(api->core, report);
  void *context = make_context(api, request);
  if (!context) return api->core->fail(report, TENON_UNSUPPORTED, "MindSpore Lite cannot use that device");
  /* The model takes the context, even if this fails. */
  int status = file->path ? api->ModelBuildFromFile(model->handle, file->path, 0, context)
                          : api->ModelBuild(model->handle, file->data, file->size, 0, context);
  if (status)
    return api->core->fail(report, TENON_INVALID_MODEL,
                           "the file is damaged, or is not for this build of MindSpore Lite (status %d)",
                           status);

  ms_tensors inputs = api->ModelGetInputs(model->handle), outputs = api->ModelGetOutputs(model->handle);
  if (!(model->shapes = calloc(inputs.count + 1, sizeof *model->shapes)))
    return out_of_memory(api->core, report);
  for (size_t i = 0; i < inputs.count; i++) read_shape(api, inputs.handles[i], &model->shapes[i]);
  model->output_count = outputs.count;
  api->core->add_graph(report, "main");
  TRY(describe(api, file, false, inputs, report));
  return describe(api, file, true, outputs, report);
}

static tenon_status resize(ms_model *model, ms_tensors tensors, const tenon_value *inputs,
                           tenon_report *report) {
  const ms_runtime *api = model->api;
  for (size_t i = 0; i < tensors.count; i++) {
    ms_shape *shape = &model->shapes[i];
    size_t size = inputs[i].rank * sizeof *shape->dims;
    if (shape->rank == inputs[i].rank && memcmp(shape->dims, inputs[i].dims, size) == 0) continue;
    TRY(narrow_dims(api->core, report, api->TensorGetName(tensors.handles[i]), &inputs[i],
                    (int[TENON_MAX_RANK]){0}));
    shape->rank = inputs[i].rank;
    memcpy(shape->dims, inputs[i].dims, size);
    model->needs_resize = true;
  }
  if (model->needs_resize && api->ModelResize(model->handle, tensors, model->shapes, tensors.count))
    return api->core->fail(report, TENON_INVALID_ARGUMENT, "The model cannot take inputs of these shapes");
  model->needs_resize = false;
  return TENON_OK;
}

static tenon_status read_output(const ms_runtime *api, void *tensor, tenon_value *output,
                                tenon_report *report) {
  ms_shape shape;
  read_shape(api, tensor, &shape);
  tenon_value result = {.rank = (uint32_t)shape.rank};
  memcpy(result.dims, shape.dims, sizeof result.dims);
  tenon_dtype dtype = dtype_of_code(dtypes, COUNT_OF(dtypes), api->TensorGetDataType(tensor));
  if (!measure_value(&result, api->core->dtype_size(dtype)) ||
      result.size != api->TensorGetDataSize(tensor) ||
      (result.size && !(result.data = api->TensorGetMutableData(tensor))))
    return impossible_output(api->core, report, api->TensorGetName(tensor));
  give_output(output, &result);
  return TENON_OK;
}

static tenon_status run(void *state, uint32_t graph, const tenon_value *inputs, tenon_value *outputs,
                        tenon_report *report) {
  (void)graph;
  ms_model *model = state;
  const ms_runtime *api = model->api;
  TRY(resize(model, api->ModelGetInputs(model->handle), inputs, report));
  ms_tensors tensors = api->ModelGetInputs(model->handle), results = {0};
  for (size_t i = 0; i < tensors.count; i++) {
    void *tensor = tensors.handles[i];
    void *room = api->TensorGetDataSize(tensor) == inputs[i].size ? api->TensorGetMutableData(tensor) : NULL;
    if (!room)
      return api->core->fail(report, TENON_BACKEND_FAILED, "Input \"%s\" has no room",
                             api->TensorGetName(tensor));
    memcpy(room, inputs[i].data, inputs[i].size);
  }
  int status = api->ModelPredict(model->handle, tensors, &results, NULL, NULL);
  if (status || results.count != model->output_count)
    return api->core->fail(report, TENON_BACKEND_FAILED, "The run failed (status %d)", status);
  for (size_t i = 0; i < results.count; i++) TRY(read_output(api, results.handles[i], &outputs[i], report));
  return TENON_OK;
}

static tenon_status destroy(void *state, tenon_report *report) {
  (void)report;
  ms_model *model = state;
  model->api->ModelDestroy(&model->handle);
  free(model->shapes);
  free(model);
  return TENON_OK;
}

const tenon_backend mindspore_backend = {
    .abi = TENON_BACKEND_ABI,
    .struct_size = sizeof(tenon_backend),
    .name = "mindspore",
    .borrows_files = true,
    .closes_at_exit = true,
    .open = open_runtime,
    .probe = probe,
    .create = create,
    .load = load,
    .run = run,
    .destroy = destroy,
};
