/* This is the Ascend backend's table. It opens AscendCL, and makes and destroys models. */
#include "ascend.h"

#include <stdio.h>

/* Newer releases split the library in two. Returns the half beside libacl_mdl.so, or else `library` itself.
 */
static void *find_runtime_half(const tenon_core *core, void *library) {
  const char *path = core->library_path(library), *name = path ? strrchr(path, '/') : NULL, *problem = "";
  if (!name || strcmp(name, "/libacl_mdl.so") != 0) return library;
  char other[4200];
  snprintf(other, sizeof other, "%.*s/libacl_rt.so", (int)(name - path), path);
  void *half = core->open_library(other, &problem);
  if (!half) core->quote(problem);
  return half ? half : library;
}

static void *find_function(tenon_binder *binder, void *other_half, const char *name, bool is_needed) {
  void *found = binder->core->symbol(binder->library, name);
  if (!found) found = binder->core->symbol(other_half, name);
  return found || !is_needed ? found : tenon_bind_symbol(binder, name);
}

/* AscendCL is never finalised, since that would end it for every other user in the process too. */
static tenon_status open_runtime(const tenon_core *core, void *library, void **result, tenon_report *report) {
  ascend_runtime runtime = {.core = core};
  acl_api *api = &runtime.api;
  tenon_binder binder = {core, library, "", ""};
  void *half = find_runtime_half(core, library);
#define X(result, name, parameters)                                                                          \
  api->name = (result(*) parameters)find_function(&binder, half, #name, true);
#define OPTIONAL(result, name, parameters)                                                                   \
  api->name = (result(*) parameters)find_function(&binder, half, #name, false);
#include "functions.def"
#undef OPTIONAL
#undef X
  TENON_TRY(tenon_check_bound(&binder, "AscendCL", report));
  int code = api->aclInit(NULL);
  if (code != ACL_ALREADY_INITIALISED)
    TENON_TRY(ascend_explain(core, api, code, TENON_BACKEND_FAILED, "aclInit failed", report));
  static size_t opened;
  runtime.number = opened++;
  return tenon_keep_runtime(core, &runtime, sizeof runtime, result, report);
}

static const char *chip_name(const acl_api *api) {
  const char *name = api->aclrtGetSocName ? api->aclrtGetSocName() : NULL;
  return name && name[0] ? name : "Ascend";
}

static tenon_status probe(void *state, tenon_report *report) {
  const ascend_runtime *runtime = state;
  const tenon_core *core = runtime->core;
  const acl_api *api = &runtime->api;
  int32_t major, minor, patch;
  uint32_t count = 0;
  char version[40];
  TENON_TRY(ascend_explain(core, api, api->aclrtGetVersion(&major, &minor, &patch), TENON_BACKEND_FAILED,
                           "aclrtGetVersion failed", report));
  snprintf(version, sizeof version, "%d.%d.%d", (int)major, (int)minor, (int)patch);
  core->add_version(report, version);
  int code = api->aclrtGetDeviceCount(&count);
  if (code == ACL_FINDS_NO_DEVICE) return TENON_OK;
  TENON_TRY(ascend_explain(core, api, code, TENON_BACKEND_FAILED, "aclrtGetDeviceCount failed", report));
  for (uint32_t id = 0; id < count; id++)
    core->add_device(report, &(tenon_device){.name = chip_name(api), .accelerator = "npu", .id = id},
                     sizeof(tenon_device));
  return TENON_OK;
}

static tenon_status create(void *state, void **result, tenon_report *report) {
  const ascend_runtime *runtime = state;
  ascend_model *model = *result = calloc(1, sizeof *model);
  if (!model) return tenon_out_of_memory(runtime->core, report);
  model->core = runtime->core;
  model->api = &runtime->api;
  model->library_number = runtime->number;
  return TENON_OK;
}

static tenon_status load_file(ascend_model *model, const tenon_file *file, tenon_report *report) {
  const acl_api *api = model->api;
  /* A board wants the bytes in the device's memory. */
  if (!file->path && model->shares_memory) {
    TENON_TRY(ascend_allocate(model, &model->file, file->size, report));
    memcpy(model->file, file->data, file->size);
  }
  char what[160];
  snprintf(what, sizeof what,
           "it is damaged, or was compiled for another chip than %.64s or for a newer CANN", chip_name(api));
  int code = file->path
                 ? api->aclmdlLoadFromFile(file->path, &model->id)
                 : api->aclmdlLoadFromMem(model->file ? model->file : file->data, file->size, &model->id);
  model->is_loaded = !code;
  return ascend_explain(model->core, api, code, TENON_INVALID_MODEL,
                        ascend_status_of(code) ? "AscendCL could not load it" : what, report);
}

static tenon_status load(void *state, const tenon_request *request, tenon_report *report) {
  ascend_model *model = state;
  if (request->file_count != 1) return REFUSE(TENON_INVALID_ARGUMENT, "an .om model has no second file");
  model->device = tenon_option_number(request, "device", 0);
  void *context = ascend_borrow_thread(model);
  tenon_status status = ascend_start_device(model, report);
  if (!status) status = load_file(model, request->files[0], report);
  if (!status) status = ascend_describe(model, report);
  ascend_return_thread(model, context);
  return status;
}

static tenon_status run(void *state, uint32_t graph, tenon_inputs inputs, tenon_outputs outputs,
                        tenon_report *report) {
  (void)graph;
  ascend_model *model = state;
  void *context = ascend_borrow_thread(model);
  tenon_status status = CALL(aclrtSetCurrentContext, model->context);
  if (status) return status;
  status =
      (model->shaping == OPEN_SHAPES ? ascend_run_open : ascend_run_in_gear)(model, inputs, outputs, report);
  ascend_return_thread(model, context);
  return status;
}

/* Each step notes that it is done, so that another try starts where this one failed. */
static tenon_status release(ascend_model *model, tenon_report *report) {
  TENON_TRY(ascend_release_ports(model, report));
  if (model->description) TENON_TRY(CALL(aclmdlDestroyDesc, model->description));
  model->description = NULL;
  if (model->is_loaded) TENON_TRY(CALL(aclmdlUnload, model->id));
  model->is_loaded = false;
  TENON_TRY(ascend_free(model, &model->file, report));
  return ascend_stop_device(model, report);
}

static tenon_status destroy(void *state, tenon_report *report) {
  ascend_model *model = state;
  void *context = ascend_borrow_thread(model);
  if (model->context) TENON_TRY(CALL(aclrtSetCurrentContext, model->context));
  tenon_status status = release(model, report);
  ascend_return_thread(model, context);
  if (!status) free(model);
  return status;
}

static const tenon_backend backend = {
    .abi = TENON_BACKEND_ABI,
    .struct_size = sizeof(tenon_backend),
    .name = "ascend",
    /* Nothing promises that the vendor copies all that it needs, and its manual wants everything released
       before the exit. Loads take turns so that a device is never reset while it is being started. */
    .flags = TENON_BORROWS_FILES | TENON_CLOSES_AT_EXIT | TENON_LOADS_IN_TURN,
    .open = open_runtime,
    .probe = probe,
    .create = create,
    .load = load,
    .run = run,
    .destroy = destroy,
};

TENON_EXPORT const tenon_backend *tenon_backend_entry(void) { return &backend; }
