/* The ncnn backend. Its descriptor has read the .param file, and sends the inputs and outputs as options. */
#define _POSIX_C_SOURCE 200809L
#include <stdio.h>

#include "sharing.h"
#include "support.h"

#define FUNCTIONS(X)                                                                                         \
  X(const char *, version, (void))                                                                           \
  X(void *, net_create, (void))                                                                              \
  X(void, net_destroy, (void *))                                                                             \
  X(void *, net_get_option, (void *))                                                                        \
  X(void, option_set_num_threads, (void *, int))                                                             \
  X(int, option_get_use_vulkan_compute, (void *))                                                            \
  X(int, net_load_param_memory, (void *, const char *))                                                      \
  X(void *, datareader_create_from_stdio, (FILE *))                                                          \
  X(void, datareader_destroy, (void *))                                                                      \
  X(int, net_load_model_datareader, (void *, void *))                                                        \
  X(void *, extractor_create, (void *))                                                                      \
  X(void, extractor_destroy, (void *))                                                                       \
  X(int, extractor_input, (void *, const char *, void *))                                                    \
  X(int, extractor_extract, (void *, const char *, void **))                                                 \
  X(void *, mat_create_1d, (int, void *))                                                                    \
  X(void *, mat_create_2d, (int, int, void *))                                                               \
  X(void *, mat_create_3d, (int, int, int, void *))                                                          \
  X(void *, mat_create_4d, (int, int, int, int, void *))                                                     \
  X(void, mat_destroy, (void *))                                                                             \
  X(int, mat_get_dims, (void *))                                                                             \
  X(int, mat_get_w, (void *))                                                                                \
  X(int, mat_get_h, (void *))                                                                                \
  X(int, mat_get_d, (void *))                                                                                \
  X(int, mat_get_c, (void *))                                                                                \
  X(size_t, mat_get_elemsize, (void *))                                                                      \
  X(size_t, mat_get_cstep, (void *))                                                                         \
  X(void *, mat_get_data, (void *))

#define ELEMENT_BYTES 4

typedef struct ncnn_runtime {
  const tenon_core *core;
  void *library;
  FUNCTIONS(DECLARE_FUNCTION)
  void (*net_set_vulkan_device)(void *, int); /* only in a build with Vulkan */
} ncnn_runtime;

typedef struct ncnn_port {
  char *name, *blob;
  int channels, features; /* that a first convolution, or inner product, takes; 0 if unknown */
  void *mat;              /* an input's, kept while `shape` stays the same */
  tenon_value shape;
  spare_room spare;
} ncnn_port;

typedef struct ncnn_model {
  const ncnn_runtime *api;
  void *net;
  size_t input_count, count;
  ncnn_port *ports;
} ncnn_model;

static tenon_status open_runtime(const tenon_core *core, void *library, void **result, tenon_report *report) {
  ncnn_runtime runtime = {.core = core, .library = library}, *api = &runtime;
  symbol_binder binder = {core, library, "ncnn_", ""};
  FUNCTIONS(BIND_FUNCTION)
  TRY(check_bound(&binder, "ncnn", report));
  BIND_FUNCTION(void, net_set_vulkan_device, (void *, int))
  return keep_runtime(core, api, sizeof *api, result, report);
}

static tenon_status probe(void *state, tenon_report *report) {
  const ncnn_runtime *api = state;
  api->core->add_version(report, api->version());
  add_plain_device(api->core, report, "cpu", "cpu", 0);
  if (api->net_set_vulkan_device) add_plain_device(api->core, report, "vulkan", "gpu", 0);
  return TENON_OK;
}

static tenon_status create(void *state, void **result, tenon_report *report) {
  const ncnn_runtime *api = state;
  ncnn_model *model = *result = calloc(1, sizeof *model);
  if (!model) return out_of_memory(api->core, report);
  model->api = api;
  return TENON_OK;
}

/* Older releases have fewer switches, and a build can leave a feature out. */
static bool set_switch(const ncnn_runtime *api, void *options, const char *name, int value) {
  symbol_binder setter = {api->core, api->library, "ncnn_option_set_use_", ""};
  symbol_binder getter = {api->core, api->library, "ncnn_option_get_use_", ""};
  void (*set)(void *, int) = (void (*)(void *, int))bind_symbol(&setter, name);
  int (*get)(void *) = (int (*)(void *))bind_symbol(&getter, name);
  if (set) set(options, value);
  return set && (!get || get(options) == value);
}

/* Given an index that it lacks, ncnn takes its default device. The C interface cannot count them. */
static tenon_status choose_gpu(ncnn_model *model, int index, tenon_report *report) {
  const ncnn_runtime *api = model->api;
  int (*count)(void) = (int (*)(void))api->core->symbol(api->library, "_ZN4ncnn13get_gpu_countEv");
  if (count && index >= count())
    return api->core->fail(report, TENON_UNSUPPORTED, "there is no Vulkan device %d; ncnn found %d", index,
                           count());
  api->net_set_vulkan_device(model->net, index);
  return TENON_OK;
}

/* "set.NAME" was asked for, and "prefer.NAME" is our default. */
static tenon_status configure(ncnn_model *model, const tenon_request *request, tenon_report *report) {
  const ncnn_runtime *api = model->api;
  void *options = api->net_get_option(model->net);
  bool has_defaults = true;
  if (option_text(request, "threads"))
    api->option_set_num_threads(options, option_number(request, "threads", 1));
  if (option_text(request, "gpu")) TRY(choose_gpu(model, option_number(request, "gpu", 0), report));
  for (const tenon_option *option = request->options; option < request->options + request->option_count;
       option++) {
    const char *wanted = key_after(option, "set."), *preferred = key_after(option, "prefer.");
    if (preferred) has_defaults &= set_switch(api, options, preferred, atoi(option->value));
    if (wanted && !set_switch(api, options, wanted, atoi(option->value)))
      return api->core->fail(report, TENON_UNSUPPORTED, "this build of ncnn cannot set use_%s", wanted);
  }
  if (!has_defaults)
    api->core->log(TENON_LOG_WARNING, "This ncnn is too old to be kept from computing in float16");
  return TENON_OK;
}

/* Through a stream, because the call for memory takes no length and keeps pointers into it. */
static tenon_status load_weights(ncnn_model *model, const tenon_request *request, tenon_report *report) {
  const ncnn_runtime *api = model->api;
  const tenon_file *file = request->file_count > 1 ? &request->files[1] : NULL;
  size_t size = file ? file->size : 0;
  char nothing[1] = "";
  FILE *stream = size ? fmemopen(file->data, size, "r") : fmemopen(nothing, 1, "r");
  if (!stream) return out_of_memory(api->core, report);
  void *reader = api->datareader_create_from_stdio(stream);
  int failed = api->net_load_model_datareader(model->net, reader);
  size_t used = (size_t)ftell(stream);
  api->datareader_destroy(reader);
  fclose(stream);
  if (failed || used > size)
    return api->core->fail(report, TENON_INVALID_MODEL,
                           file ? "its weights are truncated, or are another model's"
                                : "it needs its weights, the .bin file");
  if (used < size && !option_text(request, "allow-unused-weights"))
    return api->core->fail(report, TENON_INVALID_MODEL,
                           "it uses only %zu of the %zu bytes of its weights, so they may be another "
                           "model's. If they are not, set ncnn.allowUnusedWeights",
                           used, size);
  return TENON_OK;
}

/* Each "input" or "output" option is a name, followed by options for its "blob", "channels", "features" and
 * "dtype". */
static tenon_status describe(ncnn_model *model, const tenon_request *request, tenon_report *report) {
  const tenon_core *core = model->api->core;
  if (!(model->ports = calloc(request->option_count + 1, sizeof *model->ports)))
    return out_of_memory(core, report);
  core->add_graph(report, "main");
  for (size_t i = 0; i + 4 < request->option_count; i++) {
    const tenon_option *option = &request->options[i];
    bool is_input = strcmp(option->key, "input") == 0;
    if (!is_input && strcmp(option->key, "output") != 0) continue;
    ncnn_port *port = &model->ports[model->count++];
    model->input_count += is_input;
    if (!(port->name = strdup(option[0].value)) || !(port->blob = strdup(option[1].value)))
      return out_of_memory(core, report);
    port->channels = atoi(option[2].value);
    port->features = atoi(option[3].value);
    tenon_port info = {.name = port->name,
                       .rank = -1,
                       .layout = "NCHW",
                       .dtype = strcmp(option[4].value, "int32") == 0 ? TENON_INT32 : TENON_FLOAT32};
    TRY(add_tensor_port(core, report, !is_input, &info, 0));
  }
  return TENON_OK;
}

static tenon_status load(void *state, const tenon_request *request, tenon_report *report) {
  ncnn_model *model = state;
  const ncnn_runtime *api = model->api;
  if ((model->net = sharing_join(request))) return describe(model, request, report);
  model->net = api->net_create();
  TRY(configure(model, request, report));
  if (api->net_load_param_memory(model->net, request->files[0].data))
    return api->core->fail(report, TENON_INVALID_MODEL, "ncnn refuses its layers");
  if (option_text(request, "set.vulkan_compute") &&
      !api->option_get_use_vulkan_compute(api->net_get_option(model->net)))
    return api->core->fail(report, TENON_UNSUPPORTED, "ncnn found no such Vulkan device");
  TRY(load_weights(model, request, report));
  sharing_offer(request, model->net);
  return describe(model, request, report);
}

/* A Mat of three or four dimensions pads each channel to 16 bytes. */
static void copy_channels(const ncnn_runtime *api, void *mat, const tenon_value *dense, bool to_mat) {
  size_t channels = dense->rank > 3 ? (size_t)dense->dims[1] : 1, size = dense->size / channels;
  size_t step = api->mat_get_cstep(mat) * ELEMENT_BYTES;
  char *padded = api->mat_get_data(mat), *packed = dense->data;
  for (size_t i = 0; i < channels; i++, padded += step, packed += size)
    memcpy(to_mat ? padded : packed, to_mat ? packed : padded, size);
}

static tenon_status check_input(const tenon_core *core, const ncnn_port *port, const tenon_value *input,
                                tenon_report *report) {
  if (input->rank < 2 || input->rank > 5 || input->dims[0] != 1)
    return core->fail(report, TENON_INVALID_ARGUMENT,
                      "Input \"%s\" needs a leading batch of 1 and then 1 to 4 dimensions, such as [1, 3, "
                      "224, 224]; got %u in all, starting with %lld",
                      port->name, input->rank, input->rank ? (long long)input->dims[0] : 0);
  long long channels = input->rank == 3 ? 1 : input->dims[1];
  if (port->channels && (channels != port->channels || input->rank == 2 || input->rank == 5))
    return core->fail(
        report, TENON_INVALID_ARGUMENT,
        "Input \"%s\" must have %d channels, as [1, %d, height, width]; got %lld, in %u dimensions",
        port->name, port->channels, port->channels, channels, input->rank);
  /* Each row of a matrix is taken as an item of a batch. */
  size_t values = input->size / ELEMENT_BYTES;
  if (port->features && values != (size_t)port->features &&
      !(input->rank == 3 && input->dims[2] == port->features))
    return core->fail(report, TENON_INVALID_ARGUMENT,
                      "Input \"%s\" must have %d values, or rows of that many; got %zu", port->name,
                      port->features, values);
  return TENON_OK;
}

/* A Mat over the caller's memory crashes a first layer that works in place. */
static tenon_status fill_input(const ncnn_runtime *api, ncnn_port *port, const tenon_value *input,
                               tenon_report *report) {
  if (!port->mat || !is_same_shape(&port->shape, input)) {
    int d[TENON_MAX_RANK];
    TRY(check_input(api->core, port, input, report));
    TRY(narrow_dims(api->core, report, port->name, input, d));
    if (port->mat) api->mat_destroy(port->mat);
    port->mat = input->rank == 2   ? api->mat_create_1d(d[1], NULL)
                : input->rank == 3 ? api->mat_create_2d(d[2], d[1], NULL)
                : input->rank == 4 ? api->mat_create_3d(d[3], d[2], d[1], NULL)
                                   : api->mat_create_4d(d[4], d[3], d[2], d[1], NULL);
    port->shape = *input;
  }
  if (!api->mat_get_data(port->mat)) return out_of_memory(api->core, report);
  copy_channels(api, port->mat, input, true);
  return TENON_OK;
}

static tenon_status read_output(const ncnn_runtime *api, ncnn_port *port, void *mat, tenon_value *output,
                                tenon_report *report) {
  int axes = api->mat_get_data(mat) ? api->mat_get_dims(mat) : 0;
  tenon_value shape = {.rank = 1, .dims = {1}};
  if (axes >= 3) shape.dims[shape.rank++] = api->mat_get_c(mat);
  if (axes >= 4) shape.dims[shape.rank++] = api->mat_get_d(mat);
  if (axes >= 2) shape.dims[shape.rank++] = api->mat_get_h(mat);
  shape.dims[shape.rank++] = axes ? api->mat_get_w(mat) : 0; /* a detector that found nothing gives no Mat */
  if (!measure_value(&shape, ELEMENT_BYTES) || (axes && api->mat_get_elemsize(mat) != ELEMENT_BYTES))
    return impossible_output(api->core, report, port->name);
  if (!find_room(output, &shape, &port->spare)) return out_of_memory(api->core, report);
  if (shape.size) copy_channels(api, mat, output, false);
  return TENON_OK;
}

static tenon_status extract(ncnn_model *model, void *extractor, tenon_value *outputs, tenon_report *report) {
  const ncnn_runtime *api = model->api;
  for (size_t i = 0; i < model->input_count; i++)
    if (api->extractor_input(extractor, model->ports[i].blob, model->ports[i].mat))
      return api->core->fail(report, TENON_BACKEND_FAILED, "ncnn refuses the input \"%s\"",
                             model->ports[i].name);
  for (ncnn_port *port = model->ports + model->input_count; port < model->ports + model->count;
       port++, outputs++) {
    if (!outputs->used) continue;
    void *mat = NULL;
    int failed = api->extractor_extract(extractor, port->blob, &mat);
    tenon_status status =
        failed ? api->core->fail(report, TENON_BACKEND_FAILED,
                                 "ncnn cannot compute \"%s\" from inputs of these shapes (status %d)",
                                 port->name, failed)
               : read_output(api, port, mat, outputs, report);
    if (mat) api->mat_destroy(mat);
    if (status) return status;
  }
  return TENON_OK;
}

static tenon_status run(void *state, uint32_t graph, const tenon_value *inputs, tenon_value *outputs,
                        tenon_report *report) {
  (void)graph;
  ncnn_model *model = state;
  for (size_t i = 0; i < model->input_count; i++)
    TRY(fill_input(model->api, &model->ports[i], &inputs[i], report));
  /* An extractor that is used again repeats its first results. */
  void *extractor = model->api->extractor_create(model->net);
  tenon_status status = extract(model, extractor, outputs, report);
  model->api->extractor_destroy(extractor);
  return status;
}

static tenon_status destroy(void *state, tenon_report *report) {
  (void)report;
  ncnn_model *model = state;
  for (size_t i = 0; i < model->count; i++) {
    ncnn_port *port = &model->ports[i];
    if (port->mat) model->api->mat_destroy(port->mat);
    free(port->name);
    free(port->blob);
    free(port->spare.data);
  }
  if (model->net && sharing_leave(model->net)) model->api->net_destroy(model->net);
  free(model->ports);
  free(model);
  return TENON_OK;
}

const tenon_backend ncnn_backend = {
    .abi = TENON_BACKEND_ABI,
    .struct_size = sizeof(tenon_backend),
    .name = "ncnn",
    .open = open_runtime,
    .probe = probe,
    .create = create,
    .load = load,
    .run = run,
    .destroy = destroy,
};
