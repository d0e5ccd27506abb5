/* This is the SNPE backend's table. It opens the library, and makes and destroys models. */
#include "snpe.h"

#include <stdio.h>

/* An SDK's libraries find each other by name, so two SDKs in one process would mix. */
static struct {
  snpe_api api;
  void *library;
  char version[64];
} only;

static const struct {
  const char *name, *accelerator;
  snpe_processor code;
} processors[SNPE_PROCESSOR_COUNT] = {{"cpu", "cpu", SNPE_CPU},
                                      {"dsp", "dsp", SNPE_DSP},
                                      {"aip", "npu", SNPE_AIP},
                                      {"gpu", "gpu", SNPE_GPU},
                                      {"gpu-float16", "gpu", SNPE_GPU_FLOAT16}};

static tenon_status read_version(const snpe_api *api, tenon_report *report) {
  void *version = api->Util_GetLibraryVersion();
  const char *text = version ? api->DlVersion_ToString(version) : NULL;
  if (text) snprintf(only.version, sizeof only.version, "%s", text);
  tenon_status status =
      text ? TENON_OK : snpe_fail(api, TENON_BACKEND_NOT_FOUND, "it gives no version", report);
  if (version) api->DlVersion_Delete(version);
  return status;
}

static tenon_status open_runtime(const tenon_core *core, void *library, void **result, tenon_report *report) {
  snpe_api functions = {.core = core}, *api = &functions;
  tenon_binder binder = {core, library, "Snpe_", ""};
  SNPE_FUNCTIONS(TENON_BIND_FUNCTION)
  if (!api->SNPEBuilder_Create && core->symbol(library, SNPE_1_SYMBOL))
    return core->fail(
        report, TENON_UNSUPPORTED,
        "it is SNPE 1.x, which has no C API. Install SNPE 2 (Qualcomm's QAIRT SDK), and convert the "
        "model again with it");
  TENON_TRY(tenon_check_bound(&binder, "SNPE 2", report));
  if (only.library) {
    const char *path = core->library_path(only.library);
    return core->fail(report, TENON_BACKEND_NOT_FOUND,
                      "a process can use only one SNPE, and this one has %s from %s", only.version,
                      path ? path : "another file");
  }
  TENON_TRY(read_version(api, report));
  only.api = functions;
  only.library = library;
  *result = &only.api;
  return TENON_OK;
}

static tenon_status probe(void *state, tenon_report *report) {
  const snpe_api *api = state;
  api->core->add_version(report, only.version);
  snpe_take_turn();
  for (size_t i = 0; i < SNPE_PROCESSOR_COUNT; i++)
    if (api->Util_IsRuntimeAvailable(processors[i].code))
      tenon_add_plain_device(api->core, report, processors[i].name, processors[i].accelerator,
                             (uint32_t)processors[i].code);
  api->ErrorCode_clearLastErrorCode();
  snpe_end_turn();
  return TENON_OK;
}

static tenon_status create(void *state, void **result, tenon_report *report) {
  const snpe_api *api = state;
  snpe_model *model = *result = calloc(1, sizeof *model);
  if (!model) return tenon_out_of_memory(api->core, report);
  model->api = api;
  model->core = api->core;
  return TENON_OK;
}

/* A file from the cache has been checked, and is this model's alone. */
static tenon_status open_cached(snpe_model *model, const char *path, tenon_report *report) {
  model->container = model->api->DlContainer_Open(path);
  return snpe_own(model, model->container, model->api->DlContainer_Delete, "the cached file cannot be read",
                  report);
}

/* The build has added the init cache to the container. The model runs without the file. */
static void save_container(const snpe_model *model, const char *path) {
  if (!model->api->DlContainer_Save(model->container, path)) return;
  remove(path);
  model->api->ErrorCode_clearLastErrorCode();
  model->core->log(TENON_LOG_WARNING, "The compiled model could not be saved in the cacheFolder");
}

static tenon_status load(void *state, const tenon_request *request, tenon_report *report) {
  snpe_model *model = state;
  const tenon_file *file = request->files[0];
  TENON_TRY(tenon_option_text(request, "cached") ? open_cached(model, file->path, report)
                                                 : snpe_open_container(model, file, report));
  TENON_TRY(snpe_read_settings(model, request, report));
  model->lasting_bytes = model->owned.size;
  TENON_TRY(snpe_build(model, NULL, report));
  TENON_TRY(snpe_describe(model, request, report));
  const char *path = tenon_option_text(request, "save");
  if (path) save_container(model, path);
  return TENON_OK;
}

static tenon_status destroy(void *state, tenon_report *report) {
  snpe_model *model = state;
  TENON_TRY(snpe_release(model, 0, report));
  for (size_t i = 0; i < model->count; i++) {
    free(model->ports[i].name);
    free(model->ports[i].spare.data);
  }
  free(model->ports);
  free(model->owned.data);
  free(model);
  return TENON_OK;
}

static const tenon_backend backend = {
    .abi = TENON_BACKEND_ABI,
    .struct_size = sizeof(tenon_backend),
    .name = "snpe",
    .flags = TENON_BORROWS_FILES,
    .open = open_runtime,
    .probe = probe,
    .create = create,
    .load = load,
    .run = snpe_run,
    .destroy = destroy,
};

TENON_EXPORT const tenon_backend *tenon_backend_entry(void) { return &backend; }
