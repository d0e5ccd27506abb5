/* This is the QNN backend's table. It opens an SDK's libraries, and makes and destroys models. */
#include "qnn.h"

#include <dlfcn.h>
#include <stdio.h>

/* An SDK's libraries find each other by name, so two SDKs in one process would mix. */
static qnn_runtime only;

tenon_status qnn_check(const qnn_model *model, qnn_error error, tenon_status failure, const char *what,
                       tenon_report *report) {
  return error ? model->core->fail(report, failure, "%s (error %u)", what, (unsigned)(error & 0xffff))
               : TENON_OK;
}

static void quote_log(const char *format, uint32_t level, uint64_t time, va_list arguments) {
  (void)level, (void)time;
  char text[1024];
  vsnprintf(text, sizeof text, format, arguments);
  only.core->quote(text);
}

void *qnn_open_log(qnn_log_maker *create, uint32_t level) {
  void *log;
  return create && !create(quote_log, level, &log) ? log : NULL;
}

/* The first provider of a library in the SDK's folder, or NULL. */
static const void *find_provider(const qnn_runtime *runtime, const char *file, const char *function) {
  char path[QNN_FOLDER_BYTES + 32];
  const char *problem = "";
  const void **providers;
  uint32_t count = 0;
  snprintf(path, sizeof path, "%s%s", runtime->folder, file);
  void *library = runtime->core->open_library(path, &problem);
  if (!library) runtime->core->quote(problem);
  qnn_error (*list)(const void ***, uint32_t *) =
      library ? (qnn_error (*)(const void ***, uint32_t *))runtime->core->symbol(library, function) : NULL;
  return list && !list(&providers, &count) && count ? providers[0] : NULL;
}

static void open_processor(qnn_runtime *runtime, qnn_processor *api) {
  const qnn_provider *provider = find_provider(runtime, api->file, "QnnInterface_getProviders");
  const char *build;
  if (!provider || provider->core_version[0] != 2) return;
  api->provider = provider;
#define X(position, name, parameters) api->name = (qnn_error(*) parameters)provider->table[position];
  QNN_FUNCTIONS(X)
#undef X
  if (!runtime->version[0] && !api->backendGetBuildId(&build))
    snprintf(runtime->version, sizeof runtime->version, "%s", build + (build[0] == 'v'));
}

/* Another runtime's plugin may have loaded an SDK's library for the HTP, and a second copy aborts. */
static tenon_status check_only_htp(const qnn_runtime *runtime, tenon_report *report) {
  char path[QNN_FOLDER_BYTES + 32];
  snprintf(path, sizeof path, "%slibQnnHtp.so", runtime->folder);
  void *held = dlopen("libQnnHtp.so", RTLD_LAZY | RTLD_NOLOAD);
  if (!held || held == dlopen(path, RTLD_LAZY | RTLD_NOLOAD)) return TENON_OK;
  return runtime->core->fail(
      report, TENON_UNSUPPORTED,
      "a process can use only one QNN, and this one has %s. Pass implementation: \"isolated\"",
      runtime->core->library_path(held));
}

static tenon_status open_sdk(qnn_runtime *runtime, tenon_report *report) {
  const tenon_core *core = runtime->core;
  TENON_TRY(check_only_htp(runtime, report));
  const qnn_system_provider *system =
      find_provider(runtime, "libQnnSystem.so", "QnnSystemInterface_getProviders");
  if (!(runtime->system_provider = system))
    return core->fail(report, TENON_BACKEND_NOT_FOUND,
                      "it is not QNN: there is no libQnnSystem.so in its folder");
#define X(position, name, parameters) runtime->system.name = (qnn_error(*) parameters)system->table[position];
  QNN_SYSTEM_FUNCTIONS(X)
#undef X
  for (size_t i = 0; i < TENON_COUNT_OF(runtime->processors); i++)
    open_processor(runtime, &runtime->processors[i]);
  return runtime->version[0] ? TENON_OK
                             : core->fail(report, TENON_BACKEND_NOT_FOUND,
                                          "its folder has no CPU, HTP or GPU library that loads");
}

static tenon_status open_runtime(const tenon_core *core, void *library, void **result, tenon_report *report) {
  qnn_runtime runtime = {.core = core,
                         .processors = {{.name = "cpu", .accelerator = "cpu", .file = "libQnnCpu.so"},
                                        {.name = "htp", .accelerator = "npu", .file = "libQnnHtp.so"},
                                        {.name = "gpu", .accelerator = "gpu", .file = "libQnnGpu.so"}}};
  const char *path = core->library_path(library), *slash = path ? strrchr(path, '/') : NULL;
  if (!slash || (!core->symbol(library, "QnnSystemInterface_getProviders") &&
                 !core->symbol(library, "QnnInterface_getProviders")))
    return core->fail(report, TENON_BACKEND_NOT_FOUND,
                      "it is not QNN: it exports no QnnSystemInterface_getProviders");
  snprintf(runtime.folder, sizeof runtime.folder, "%.*s", (int)(slash + 1 - path), path);
  if (only.core && strcmp(only.folder, runtime.folder) != 0)
    return core->fail(report, TENON_BACKEND_NOT_FOUND,
                      "a process can use only one QNN, and this one has %s from %s", only.version,
                      only.folder);
  if (!only.core) {
    TENON_TRY(open_sdk(&runtime, report));
    only = runtime;
    for (qnn_processor *api = only.processors; api < only.processors + TENON_COUNT_OF(only.processors); api++)
      api->is_present = api->provider && qnn_is_present(api);
  }
  *result = &only;
  return TENON_OK;
}

static tenon_status probe(void *state, tenon_report *report) {
  const qnn_runtime *runtime = state;
  runtime->core->add_version(report, runtime->version);
  for (size_t i = 0; i < TENON_COUNT_OF(runtime->processors); i++)
    if (runtime->processors[i].is_present) qnn_describe_devices(runtime, &runtime->processors[i], report);
  return TENON_OK;
}

static tenon_status create(void *state, void **result, tenon_report *report) {
  const qnn_runtime *runtime = state;
  qnn_model *model = *result = calloc(1, sizeof *model);
  if (!model) return tenon_out_of_memory(runtime->core, report);
  model->runtime = runtime;
  model->core = runtime->core;
  return TENON_OK;
}

/* Only a warning names the cause when a device does not start. Later ones are routine, and would slow each
 * run. */
static tenon_status start(qnn_model *model, const tenon_request *request, tenon_report *report) {
  const qnn_processor *api = model->api;
  model->log = qnn_open_log(api->logCreate, QNN_LOG_WARNINGS);
  qnn_error error = api->backendCreate(model->log, NULL, &model->backend);
  if (error) model->backend = NULL;
  TENON_TRY(qnn_check(model, error, TENON_UNSUPPORTED, "the device is absent, or its driver did not start",
                      report));
  TENON_TRY(qnn_start_device(model, request, report));
  if (model->log && api->logSetLogLevel && !tenon_option_text(request, "verbose"))
    api->logSetLogLevel(model->log, QNN_LOG_ERRORS);
  return TENON_OK;
}

static tenon_status load_graphs(qnn_model *model, const tenon_request *request, tenon_report *report) {
  const char *format = tenon_option_text(request, "format");
  const tenon_file *file = request->files[0];
  const qnn_binary_info *info = NULL;
  if (strcmp(format, "binary") == 0) TENON_TRY(qnn_read_binary(model, file, &info, report));
  TENON_TRY(start(model, request, report));
  if (tenon_option_text(request, "cached")) return qnn_load_saved(model, file->path, report);
  if (strcmp(format, "dlc") == 0) return qnn_load_dlc(model, file, report);
  if (!info) return qnn_load_library(model, file->path, report);
  if (info->build) model->core->add_metadata(report, false, "producer", info->build);
  TENON_TRY(qnn_open_binary(model, file, report));
  return qnn_add_graphs(model, qnn_graphs_in(info)->graphs, qnn_graphs_in(info)->count, true, report);
}

static tenon_status load(void *state, const tenon_request *request, tenon_report *report) {
  qnn_model *model = state;
  for (model->api = model->runtime->processors;
       strcmp(model->api->name, tenon_option_text(request, "processor")) != 0;)
    model->api++;
  model->batch = (uint32_t)tenon_option_number(request, "batch", 1);
  model->keeps_float32 = tenon_option_text(request, "keep-float32");

  TENON_TRY(load_graphs(model, request, report));
  const char *path = tenon_option_text(request, "save");
  if (path) qnn_save_context(model, path);
  return tenon_option_text(request, "shared-buffer") ? qnn_share_memory(model, report) : TENON_OK;
}

static tenon_status destroy(void *state, tenon_report *report) {
  qnn_model *model = state;
  qnn_release_graphs(model);
  if (model->context)
    TENON_TRY(qnn_check(model, model->api->contextFree(model->context, NULL), TENON_BACKEND_FAILED,
                        "the context was not freed", report));
  qnn_release_descriptions(model);
  qnn_stop_device(model);
  if (model->backend) model->api->backendFree(model->backend);
  if (model->log) model->api->logFree(model->log);
  free(model);
  return TENON_OK;
}

static const tenon_backend backend = {
    .abi = TENON_BACKEND_ABI,
    .struct_size = sizeof(tenon_backend),
    .name = "qnn",
    /* The HTP library crashes when two contexts are read at once. */
    .flags = TENON_BORROWS_FILES | TENON_LOADS_IN_TURN,
    .open = open_runtime,
    .probe = probe,
    .create = create,
    .load = load,
    .run = qnn_run,
    .destroy = destroy,
};

TENON_EXPORT const tenon_backend *tenon_backend_entry(void) { return &backend; }
