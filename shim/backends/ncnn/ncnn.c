/* The ncnn backend. Its descriptor has read the .param file, and sends the inputs and outputs as options. */
#define _POSIX_C_SOURCE 200809L
#include "ncnn.h"

#include <limits.h>
#include <unistd.h>

static void bind_pools(ncnn_runtime *api) {
  tenon_binder binder = {api->core, api->library, "ncnn_allocator_", ""};
  api->create_pool = (ncnn_pool * (*)(void)) tenon_bind_symbol(&binder, "create_pool_allocator");
  api->destroy_pool = (void (*)(ncnn_pool *))tenon_bind_symbol(&binder, "destroy");
  binder.prefix = "_ZN4ncnn9Extractor";
  const char *setters[POOL_COUNT] = {"18set_blob_allocatorEPNS_9AllocatorE",
                                     "23set_workspace_allocatorEPNS_9AllocatorE"};
  for (size_t i = 0; i < POOL_COUNT; i++)
    api->set_pool[i] = (void (*)(void *, void *))tenon_bind_symbol(&binder, setters[i]);
  api->has_pools = !binder.missing[0];
}

static tenon_status open_runtime(const tenon_core *core, void *library, void **result, tenon_report *report) {
  ncnn_runtime runtime = {.core = core, .library = library}, *api = &runtime;
  tenon_binder binder = {core, library, "ncnn_", ""};
  NCNN_FUNCTIONS(TENON_BIND_FUNCTION)
  TENON_TRY(tenon_check_bound(&binder, "ncnn", report));
  NCNN_BATCH_FUNCTIONS(TENON_BIND_FUNCTION)
  api->has_batches = !binder.missing[0];
  binder.missing[0] = 0;
  NCNN_CACHE_FUNCTIONS(TENON_BIND_FUNCTION)
  api->has_cache = !binder.missing[0];
  TENON_BIND_FUNCTION(void, net_set_vulkan_device, (void *, int))
  bind_pools(api);
  return tenon_keep_runtime(core, api, sizeof *api, result, report);
}

static tenon_status probe(void *state, tenon_report *report) {
  const ncnn_runtime *api = state;
  api->core->add_version(report, api->version());
  tenon_add_plain_device(api->core, report, "cpu", "cpu", 0);
  if (api->net_set_vulkan_device) tenon_add_plain_device(api->core, report, "vulkan", "gpu", 0);
  return TENON_OK;
}

static tenon_status create(void *state, void **result, tenon_report *report) {
  const ncnn_runtime *api = state;
  ncnn_model *model = *result = calloc(1, sizeof *model);
  if (!model) return tenon_out_of_memory(api->core, report);
  model->api = api;
  return TENON_OK;
}

/* Older releases have fewer switches, and a build can leave a feature out. */
static bool set_switch(const ncnn_runtime *api, void *options, const char *name, int value) {
  tenon_binder setter = {api->core, api->library, "ncnn_option_set_use_", ""};
  tenon_binder getter = {api->core, api->library, "ncnn_option_get_use_", ""};
  void (*set)(void *, int) = (void (*)(void *, int))tenon_bind_symbol(&setter, name);
  int (*get)(void *) = (int (*)(void *))tenon_bind_symbol(&getter, name);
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
  if (tenon_option_text(request, "threads"))
    api->option_set_num_threads(options, tenon_option_number(request, "threads", 1));
  if (tenon_option_text(request, "gpu"))
    TENON_TRY(choose_gpu(model, tenon_option_number(request, "gpu", 0), report));
  for (const tenon_option *option = request->options; option < request->options + request->option_count;
       option++) {
    const char *wanted = tenon_key_after(option, "set."), *preferred = tenon_key_after(option, "prefer.");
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
  const tenon_file *file = request->file_count > 1 ? request->files[1] : NULL;
  size_t size = file ? file->size : 0;
  char nothing[1] = "";
  FILE *stream = size ? fmemopen(file->data, size, "r") : fmemopen(nothing, 1, "r");
  if (!stream) return tenon_out_of_memory(api->core, report);
  void *reader = api->datareader_create_from_stdio(stream);
  int failed = api->net_load_model_datareader(model->net, reader);
  size_t used = (size_t)ftell(stream);
  api->datareader_destroy(reader);
  fclose(stream);
  if (failed || used > size)
    return api->core->fail(report, TENON_INVALID_MODEL,
                           file ? "its weights are truncated, or are another model's"
                                : "it needs its weights, the .bin file");
  if (used < size && !tenon_option_text(request, "allow-unused-weights"))
    return api->core->fail(report, TENON_INVALID_MODEL,
                           "it uses only %zu of the %zu bytes of its weights, so they may be another "
                           "model's. If they are not, set ncnn.allowUnusedWeights",
                           used, size);
  return TENON_OK;
}

/* Loading the weights compiles the shaders. ncnn refuses a cache from another driver, which is then replaced.
 */
static tenon_status load_through_cache(ncnn_model *model, const char *folder, const tenon_request *request,
                                       tenon_report *report) {
  const ncnn_runtime *api = model->api;
  int (*usual)(void) = (int (*)(void))api->core->symbol(api->library, "_ZN4ncnn21get_default_gpu_indexEv");
  int device = tenon_option_number(request, "gpu", usual ? usual() : -1);
  char file[PATH_MAX];
  snprintf(file, sizeof file, "%s/pipelines", folder);
  if (!(model->pipelines = api->pipelinecache_create(device))) return load_weights(model, request, report);
  bool is_saved = access(file, F_OK) == 0 && !api->pipelinecache_load(model->pipelines, file);
  api->option_set_pipeline_cache(api->net_get_option(model->net), model->pipelines);
  TENON_TRY(load_weights(model, request, report));
  if (!is_saved && api->pipelinecache_save(model->pipelines, file)) remove(file);
  return TENON_OK;
}

/* Each "input" or "output" option is a name, followed by options for its "blob" and "dtype". */
static tenon_status describe(ncnn_model *model, const tenon_request *request, tenon_report *report) {
  const tenon_core *core = model->api->core;
  if (!(model->ports = calloc(request->option_count + 1, sizeof *model->ports)))
    return tenon_out_of_memory(core, report);
  core->add_graph(report, "main");
  for (size_t i = 0; i + 2 < request->option_count; i++) {
    const tenon_option *option = &request->options[i];
    bool is_input = strcmp(option->key, "input") == 0;
    if (!is_input && strcmp(option->key, "output") != 0) continue;
    const graph_blob *blob = find_ncnn_blob(&model->graph, option[1].value);
    if (!blob) return core->fail(report, TENON_INVALID_MODEL, "it has no blob \"%s\"", option[1].value);
    ncnn_port *port = &model->ports[model->count++];
    model->input_count += is_input;
    port->blob = (int)(blob - model->graph.blobs);
    if (!(port->name = strdup(option[0].value))) return tenon_out_of_memory(core, report);
    tenon_port info = {.name = port->name,
                       .rank = -1,
                       .layout = "NCHW",
                       .dtype = strcmp(option[2].value, "int32") == 0 ? TENON_INT32 : TENON_FLOAT32};
    TENON_TRY(tenon_add_tensor_port(core, report, !is_input, &info, 0));
  }
  return TENON_OK;
}

/* ncnn itself stops at the first type that it lacks, and does not tell that from damage. */
static tenon_status explain_refusal(const ncnn_model *model, tenon_report *report) {
  const ncnn_runtime *api = model->api;
  char missing[1024] = "";
  for (size_t i = 0; i < model->graph.layer_count; i++) {
    const char *type = model->graph.layers[i].type;
    void *layer = api->layer_create_by_type(type);
    if (layer) {
      api->layer_destroy(layer);
      continue;
    }
    char entry[sizeof missing / 2];
    snprintf(entry, sizeof entry, ", \"%s\"", type);
    if (!strstr(missing, entry) && strlen(missing) + strlen(entry) < sizeof missing) strcat(missing, entry);
  }
  if (!missing[0]) return api->core->fail(report, TENON_INVALID_MODEL, "ncnn refuses its layers");
  return api->core->fail(report, TENON_UNSUPPORTED,
                         "this ncnn has no layer of the type %s. A custom layer, or an operator that the "
                         "converter left as it was, runs only in a build of ncnn that has it",
                         missing + 2);
}

/* A release without batches passes over these settings, and so computes something else. */
static tenon_status refuse_batch_axes(const ncnn_model *model, tenon_report *report) {
  for (size_t i = 0; i < model->graph.layer_count; i++) {
    const graph_layer *layer = &model->graph.layers[i];
    if (reshapes_batch(layer))
      return model->api->core->fail(report, TENON_UNSUPPORTED,
                                    "its layer \"%s\" reshapes a batch, and this ncnn has no batches",
                                    layer->name);
  }
  return TENON_OK;
}

static tenon_status load_net(ncnn_model *model, const tenon_request *request, tenon_report *report) {
  const ncnn_runtime *api = model->api;
  if (!api->has_batches) TENON_TRY(refuse_batch_axes(model, report));
  model->net = api->net_create();
  TENON_TRY(configure(model, request, report));
  if (api->net_load_param_memory(model->net, request->files[0]->data)) return explain_refusal(model, report);
  if (tenon_option_text(request, "set.vulkan_compute") &&
      !api->option_get_use_vulkan_compute(api->net_get_option(model->net)))
    return api->core->fail(report, TENON_UNSUPPORTED, "ncnn found no such Vulkan device");
  const char *folder = tenon_option_text(request, "cache");
  TENON_TRY(folder && api->has_cache ? load_through_cache(model, folder, request, report)
                                     : load_weights(model, request, report));
  model->api->core->offer_shared(request, model->net);
  return TENON_OK;
}

static tenon_status load(void *state, const tenon_request *request, tenon_report *report) {
  ncnn_model *model = state;
  const ncnn_runtime *api = model->api;
  TENON_TRY(read_ncnn_graph(&model->graph, request->files[0]->data, api->core, report));
  if (tenon_option_text(request, TENON_DESCRIBE_ONLY)) return describe(model, request, report);
  if (!(model->net = model->api->core->join_shared(request))) TENON_TRY(load_net(model, request, report));
  TENON_TRY(describe(model, request, report));
  model->context = (rule_context){
      .core = api->core,
      .library = api->library,
      .packs = tenon_option_number(request, "set.packing_layout", 1),
      .caches_by_heads = api->core->symbol(api->library, "ncnn_option_set_kvcache_allocator") != NULL};
  return prepare_ncnn_checks(model, report);
}

static tenon_status destroy(void *state, tenon_report *report) {
  (void)report;
  ncnn_model *model = state;
  trim_ncnn(model);
  for (size_t i = 0; i < model->count; i++) free(model->ports[i].name);
  if (model->net && model->api->core->leave_shared(model->net)) model->api->net_destroy(model->net);
  if (model->pipelines) model->api->pipelinecache_destroy(model->pipelines);
  free_ncnn_graph(&model->graph);
  free(model->passed.keys);
  free(model->ports);
  free(model);
  return TENON_OK;
}

static const tenon_backend backend = {
    .abi = TENON_BACKEND_ABI,
    .struct_size = sizeof(tenon_backend),
    .name = "ncnn",
    .open = open_runtime,
    .probe = probe,
    .create = create,
    .load = load,
    .run = run_ncnn,
    .destroy = destroy,
    .trim = trim_ncnn,
};

TENON_EXPORT const tenon_backend *tenon_backend_entry(void) { return &backend; }
