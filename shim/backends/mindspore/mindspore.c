/* The MindSpore Lite backend, over the C interface that devices have. OpenHarmony gives it another prefix. */
#define _POSIX_C_SOURCE 200809L
#include <sys/stat.h>

#include "api.h"
#include "file.h"

static const tenon_dtype_code dtypes[] = {{30, TENON_BOOL},    {32, TENON_INT8},    {33, TENON_INT16},
                                          {34, TENON_INT32},   {35, TENON_INT64},   {37, TENON_UINT8},
                                          {38, TENON_UINT16},  {39, TENON_UINT32},  {40, TENON_UINT64},
                                          {42, TENON_FLOAT16}, {43, TENON_FLOAT32}, {44, TENON_FLOAT64}};

/* MindSpore Lite's own model is built again wherever it would otherwise give wrong values: after a run that
   failed, and when sizes that it keeps from its first run would change. */
typedef struct ms_model {
  const ms_runtime *api;
  void *handle;      /* NULL if it must be built */
  tenon_file file;   /* its path is our copy */
  struct stat stamp; /* of that path, at the load */
  ms_target target;
  char *cache; /* it is our copy of the folder's name */
  ms_outline outline;
  size_t input_count, output_count;
  ms_shape *shapes;            /* by input: what the handle was last resized to */
  tenon_buffer output_types;   /* MindSpore's codes, as ints */
  tenon_buffer shaping_values; /* those of the outline's shaping inputs, in the handle's first run */
  bool has_run;                /* the handle has */
  bool has_left_cpu;           /* the handle is known to run where it was asked to */
} ms_model;

static tenon_status open_runtime(const tenon_core *core, void *library, void **result, tenon_report *report) {
  ms_runtime runtime = {.core = core}, *api = &runtime;
  tenon_binder binder = {core, library, core->symbol(library, "OH_AI_ModelCreate") ? "OH_AI_" : "MS", ""};
  FUNCTIONS(TENON_BIND_FUNCTION)
  TENON_TRY(tenon_check_bound(&binder, "MindSpore Lite", report));
  NNRT_FUNCTIONS(TENON_BIND_FUNCTION)
  api->has_nnrt = !binder.missing[0];
  TENON_BIND_FUNCTION(const char *, BridgeVersion, (void))
  return tenon_keep_runtime(core, api, sizeof *api, result, report);
}

static tenon_status probe(void *state, tenon_report *report) {
  const ms_runtime *api = state;
  api->core->add_version(report, api->BridgeVersion ? api->BridgeVersion() : "unknown");
  ms_add_devices(state, report);
  return TENON_OK;
}

static tenon_status create(void *state, void **result, tenon_report *report) {
  const ms_runtime *api = state;
  ms_model *model = *result = calloc(1, sizeof *model);
  if (!model) return tenon_out_of_memory(api->core, report);
  model->api = api;
  return TENON_OK;
}

static void discard(ms_model *model) {
  if (model->handle) model->api->ModelDestroy(&model->handle);
  model->handle = NULL;
  model->has_run = false;
}

static tenon_status build(ms_model *model, tenon_report *report) {
  const ms_runtime *api = model->api;
  int status;
  model->has_left_cpu = model->target.device == MS_CPU;
  if ((model->handle = ms_build(api, &model->target, &model->file, &status))) return TENON_OK;
  /* The status does not say whether the file or the device is at fault. */
  void *on_cpu =
      model->has_left_cpu ? NULL : ms_build(api, &(ms_target){.threads = 1}, &model->file, &(int){0});
  if (on_cpu) {
    api->ModelDestroy(&on_cpu);
    return api->core->fail(report, TENON_UNSUPPORTED,
                           "MindSpore Lite can prepare it for the CPU, but not for this device (status %d)",
                           status);
  }
  if (model->outline.is_whole)
    return api->core->fail(report, TENON_UNSUPPORTED,
                           "this build of MindSpore Lite cannot prepare it (status %d)", status);
  return api->core->fail(report, TENON_INVALID_MODEL,
                         "the file is damaged, or is not for this build of MindSpore Lite (status %d)",
                         status);
}

static void read_shape(const ms_runtime *api, void *tensor, ms_shape *shape) {
  const int64_t *dims = api->TensorGetShape(tensor, &shape->rank);
  for (size_t axis = 0; axis < shape->rank && axis < TENON_COUNT_OF(shape->dims); axis++)
    shape->dims[axis] = dims[axis];
}

static tenon_status describe(const ms_runtime *api, const tenon_file *file, bool is_output,
                             ms_tensors tensors, tenon_report *report) {
  for (size_t i = 0; i < tensors.count; i++) {
    ms_shape shape;
    read_shape(api, tensors.handles[i], &shape);
    int code = api->TensorGetDataType(tensors.handles[i]);
    tenon_port port = {.name = api->TensorGetName(tensors.handles[i]),
                       .dtype = tenon_dtype_of_code(dtypes, TENON_COUNT_OF(dtypes), code),
                       .rank = (int32_t)shape.rank,
                       .resizable = true};
    memcpy(port.dims, shape.dims, sizeof port.dims);
    /* Until the inputs have shapes, an output has none, or just [-1]. */
    if (is_output && (shape.rank == 0 || (shape.rank == 1 && shape.dims[0] < 0))) port.rank = -1;
    ms_read_stored_facts(file, is_output, i, &port);
    TENON_TRY(tenon_add_tensor_port(api->core, report, is_output, &port, code));
  }
  return TENON_OK;
}

static void read_input_shapes(ms_model *model) {
  ms_tensors inputs = model->api->ModelGetInputs(model->handle);
  for (size_t i = 0; i < model->input_count; i++)
    read_shape(model->api, inputs.handles[i], &model->shapes[i]);
}

static tenon_status refuse_cpu(const ms_model *model, tenon_report *report) {
  return model->api->core->fail(
      report, TENON_UNSUPPORTED,
      "MindSpore Lite gave this device none of the model, and would run it all on the CPU");
}

/* Zeros could make an empty tensor or divide an integer, and either can crash. */
static bool takes_zeros(const ms_model *model) {
  ms_tensors inputs = model->api->ModelGetInputs(model->handle);
  bool is_safe = !model->outline.selects && !model->outline.shaping_inputs;
  for (size_t i = 0; i < inputs.count; i++) {
    ms_shape shape;
    read_shape(model->api, inputs.handles[i], &shape);
    tenon_dtype dtype =
        tenon_dtype_of_code(dtypes, TENON_COUNT_OF(dtypes), model->api->TensorGetDataType(inputs.handles[i]));
    is_safe &= shape.rank > 0 && shape.rank <= TENON_MAX_RANK && dtype != TENON_INT32 && dtype != TENON_INT64;
    for (size_t axis = 0; is_safe && axis < shape.rank; axis++) is_safe = shape.dims[axis] > 0;
  }
  return is_safe;
}

/* MindSpore Lite falls back to the CPU without a word, and only a run shows where its kernels are. A model
   that cannot run on zeros is checked by its first real run. */
static tenon_status try_device(ms_model *model, tenon_report *report) {
  ms_census census;
  if (model->has_left_cpu || !takes_zeros(model)) return TENON_OK;
  bool has_run = ms_take_census(model->api, model->handle, &census);
  if (has_run && ms_stayed_on_cpu(census)) return refuse_cpu(model, report);
  /* NNRt would give each part of a divided model the first one's compiled form. */
  bool starts_cache = has_run && census.off_cpu == 1 && model->cache && !model->target.cache;
  if (has_run && !starts_cache) {
    model->has_left_cpu = model->has_run = true;
    return TENON_OK;
  }
  if (starts_cache) model->target.cache = model->cache;
  discard(model);
  return build(model, report);
}

static tenon_status load(void *state, const tenon_request *request, tenon_report *report) {
  ms_model *model = state;
  const ms_runtime *api = model->api;
  const tenon_file *file = request->files[0];
  model->target = (ms_target){.device = tenon_option_number(request, "device", MS_CPU),
                              .threads = tenon_option_number(request, "threads", 0),
                              .affinity = tenon_option_number(request, "affinity", 0),
                              .nnrt_index = tenon_option_number(request, "index", 0),
                              .uses_float16 = tenon_option_text(request, "float16")};
  const char *cache = tenon_option_text(request, "cache");
  if (cache && !(model->cache = strdup(cache))) return tenon_out_of_memory(api->core, report);
  if (tenon_option_text(request, "is-cached")) model->target.cache = model->cache;
  model->file = (tenon_file){.data = file->data, .size = file->size};
  if (file->path && !(model->file.path = strdup(file->path))) return tenon_out_of_memory(api->core, report);
  if (file->path) stat(file->path, &model->stamp);
  TENON_TRY(ms_read_outline(api->core, file, &model->outline, report));
  TENON_TRY(build(model, report));
  if (!tenon_option_text(request, TENON_DESCRIBE_ONLY)) TENON_TRY(try_device(model, report));

  ms_tensors inputs = api->ModelGetInputs(model->handle), outputs = api->ModelGetOutputs(model->handle);
  for (size_t i = 0; i < outputs.count; i++)
    api->core->append(&model->output_types, &(int){api->TensorGetDataType(outputs.handles[i])}, sizeof(int));
  if (model->output_types.failed || !(model->shapes = calloc(inputs.count + 1, sizeof *model->shapes)))
    return tenon_out_of_memory(api->core, report);
  model->input_count = inputs.count;
  model->output_count = outputs.count;
  api->core->add_graph(report, "main");
  if (model->outline.selects || model->outline.shaping_inputs) api->core->set_fragile(report);
  read_input_shapes(model);
  TENON_TRY(describe(api, file, false, inputs, report));
  return describe(api, file, true, outputs, report);
}

static tenon_status rebuild(ms_model *model, tenon_report *report) {
  const ms_runtime *api = model->api;
  const struct stat *before = &model->stamp;
  struct stat now;
  bool is_same = !model->file.path || (stat(model->file.path, &now) == 0 && now.st_ino == before->st_ino &&
                                       now.st_size == before->st_size && now.st_ctime == before->st_ctime);
  if (is_same) TENON_TRY(build(model, report));
  if (is_same && api->ModelGetInputs(model->handle).count == model->input_count) {
    read_input_shapes(model);
    return TENON_OK;
  }
  discard(model);
  return api->core->fail(report, TENON_BACKEND_FAILED,
                         "The model must be built again for this run, and its file has changed");
}

static bool has_shape(const ms_shape *shape, const tenon_value *value) {
  return shape->rank == value->rank &&
         memcmp(shape->dims, value->dims, value->rank * sizeof *shape->dims) == 0;
}

/* Operators such as Reduce and Transpose keep a shortcut that they took for an axis of size 1. Only a change
   from a batch of over 1 is sure not to lengthen such an axis. */
static bool is_only_rebatched(const ms_shape *shape, const tenon_value *value) {
  return shape->rank && shape->rank == value->rank && shape->dims[0] > 1 &&
         memcmp(shape->dims + 1, value->dims + 1, (value->rank - 1) * sizeof *shape->dims) == 0;
}

/* Whether the handle keeps sizes that these inputs could change. */
static bool is_stale(const ms_model *model, tenon_inputs inputs) {
  size_t at = 0;
  for (size_t i = 0; i < model->input_count; i++) {
    const ms_shape *shape = &model->shapes[i];
    if (!has_shape(shape, inputs[i]) && (model->outline.keeps_sizes || !is_only_rebatched(shape, inputs[i])))
      return true;
    if (!(model->outline.shaping_inputs & ms_input_bit(i)) || !inputs[i]->size) continue;
    if (memcmp(model->shaping_values.data + at, inputs[i]->data, inputs[i]->size) != 0) return true;
    at += inputs[i]->size;
  }
  return false;
}

static tenon_status keep_shaping_values(ms_model *model, tenon_inputs inputs, tenon_report *report) {
  tenon_buffer *kept = &model->shaping_values;
  kept->size = kept->failed = 0;
  for (size_t i = 0; i < model->input_count; i++)
    if (model->outline.shaping_inputs & ms_input_bit(i))
      model->api->core->append(kept, inputs[i]->data, inputs[i]->size);
  return kept->failed ? tenon_out_of_memory(model->api->core, report) : TENON_OK;
}

static tenon_status resize(ms_model *model, tenon_inputs inputs, bool *is_resized, tenon_report *report) {
  const ms_runtime *api = model->api;
  ms_tensors tensors = api->ModelGetInputs(model->handle);
  for (size_t i = 0; i < tensors.count; i++) {
    if (has_shape(&model->shapes[i], inputs[i])) continue;
    TENON_TRY(tenon_narrow_dims(api->core, report, api->TensorGetName(tensors.handles[i]), inputs[i],
                                (int[TENON_MAX_RANK]){0}));
    *is_resized = true;
  }
  if (!*is_resized) return TENON_OK;
  for (size_t i = 0; i < tensors.count; i++) {
    model->shapes[i].rank = inputs[i]->rank;
    memcpy(model->shapes[i].dims, inputs[i]->dims, inputs[i]->rank * sizeof *inputs[i]->dims);
  }
  if (!api->ModelResize(model->handle, tensors, model->shapes, tensors.count)) return TENON_OK;
  discard(model);
  return api->core->fail(report, TENON_INVALID_ARGUMENT, "The model cannot take inputs of these shapes");
}

static tenon_status read_output(const ms_runtime *api, void *tensor, int code, tenon_value *output,
                                tenon_report *report) {
  ms_shape shape;
  read_shape(api, tensor, &shape);
  tenon_value result = {.rank = (uint32_t)shape.rank};
  memcpy(result.dims, shape.dims, sizeof result.dims);
  /* Asking an empty tensor for its size divides by zero. */
  if (api->TensorGetDataType(tensor) != code ||
      !tenon_measure_value(
          &result, api->core->dtype_size(tenon_dtype_of_code(dtypes, TENON_COUNT_OF(dtypes), code))) ||
      (result.size &&
       (result.size != api->TensorGetDataSize(tensor) || !(result.data = api->TensorGetMutableData(tensor)))))
    return tenon_impossible_output(api->core, report, api->TensorGetName(tensor));
  tenon_give_output(output, &result);
  return TENON_OK;
}

static tenon_status predict(ms_model *model, tenon_inputs inputs, tenon_outputs outputs, bool is_resized,
                            tenon_report *report) {
  const ms_runtime *api = model->api;
  ms_tensors tensors = api->ModelGetInputs(model->handle), results = {0};
  for (size_t i = 0; i < tensors.count; i++) {
    void *tensor = tensors.handles[i];
    void *data = api->TensorGetDataSize(tensor) == inputs[i]->size ? api->TensorGetMutableData(tensor) : NULL;
    if (!data)
      return api->core->fail(report, TENON_BACKEND_FAILED, "Input \"%s\" has no room",
                             api->TensorGetName(tensor));
    memcpy(data, inputs[i]->data, inputs[i]->size);
  }
  ms_census census = {0};
  int status = model->has_left_cpu ? api->ModelPredict(model->handle, tensors, &results, NULL, NULL)
                                   : ms_predict_with_census(api, model->handle, &results, &census);
  if (!status && ms_stayed_on_cpu(census)) return refuse_cpu(model, report);
  model->has_left_cpu = true;
  /* A resize may leave all its checks to the run. */
  if (status || results.count != model->output_count)
    return api->core->fail(report, TENON_BACKEND_FAILED, "The run failed (status %d)%s", status,
                           is_resized ? "; the model may not take inputs of these shapes" : "");
  for (size_t i = 0; i < results.count; i++)
    TENON_TRY(
        read_output(api, results.handles[i], ((const int *)model->output_types.data)[i], outputs[i], report));
  return TENON_OK;
}

static tenon_status run(void *state, uint32_t graph, tenon_inputs inputs, tenon_outputs outputs,
                        tenon_report *report) {
  (void)graph;
  ms_model *model = state;
  bool is_resized = false;
  if (model->has_run && is_stale(model, inputs)) discard(model);
  if (!model->handle) TENON_TRY(rebuild(model, report));
  if (!model->has_run) TENON_TRY(keep_shaping_values(model, inputs, report));
  TENON_TRY(resize(model, inputs, &is_resized, report));
  tenon_status status = predict(model, inputs, outputs, is_resized, report);
  model->has_run = true;
  if (status) discard(model);
  return status;
}

/* Only another load frees its pool. A model on disk has further files, which may have changed. */
static bool trim(void *state) { return ((const ms_model *)state)->file.path != NULL; }

static tenon_status destroy(void *state, tenon_report *report) {
  (void)report;
  ms_model *model = state;
  discard(model);
  free((char *)model->file.path);
  free(model->cache);
  free(model->shapes);
  free(model->output_types.data);
  free(model->shaping_values.data);
  free(model);
  return TENON_OK;
}

static const tenon_backend backend = {
    .abi = TENON_BACKEND_ABI,
    .struct_size = sizeof(tenon_backend),
    .name = "mindspore",
    .flags = TENON_BORROWS_FILES | TENON_CLOSES_AT_EXIT,
    .open = open_runtime,
    .probe = probe,
    .create = create,
    .load = load,
    .run = run,
    .destroy = destroy,
    .trim = trim,
};

TENON_EXPORT const tenon_backend *tenon_backend_entry(void) { return &backend; }
