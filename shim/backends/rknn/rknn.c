/* This is the RKNN backend's table. It opens Rockchip's library, and makes and destroys models. */
#include "rknn.h"

#include <stdio.h>

static tenon_status open_runtime(const tenon_core *core, void *library, void **result, tenon_report *report) {
  rk_api state = {.core = core}, *api = &state;
  tenon_binder binder = {core, library, "rknn_", ""};
  RK_FUNCTIONS(TENON_BIND_FUNCTION)
  TENON_TRY(tenon_check_bound(&binder, "RKNN", report));
  RK_OPTIONAL_FUNCTIONS(TENON_BIND_FUNCTION)
  if (!rk_read_version(core->library_path(library), api->version, sizeof api->version))
    return tenon_out_of_memory(core, report);
  int major, minor;
  if (sscanf(api->version, "%3d.%3d", &major, &minor) == 2 && major * 1000 + minor < 1003)
    return core->fail(report, TENON_BACKEND_NOT_FOUND, "it is version %s, and the oldest that works is 1.3",
                      api->version);
  return tenon_keep_runtime(core, api, sizeof *api, result, report);
}

static tenon_status probe(void *runtime, tenon_report *report) {
  const rk_api *api = runtime;
  api->core->add_version(report, api->version);
  tenon_add_plain_device(api->core, report, "rknpu", "npu", 0);
  return TENON_OK;
}

static tenon_status create(void *runtime, void **result, tenon_report *report) {
  const rk_api *api = runtime;
  rk_model *model = *result = calloc(1, sizeof *model);
  if (!model) return tenon_out_of_memory(api->core, report);
  *model = (rk_model){.api = api, .core = api->core, .shape = -1};
  return TENON_OK;
}

static tenon_status load_weights(rk_model *model, const tenon_file *file, tenon_report *report) {
  rk_original *original = malloc(sizeof *original);
  if (!original) return tenon_out_of_memory(model->core, report);
  /* The flag came in the same version as that function. */
  uint32_t flags = model->api->mem_sync ? RK_KEEP_PRIORITY : 0;
  int code = model->api->init(&model->context, file->data, (uint32_t)file->size, flags, NULL);
  if (code < 0) {
    free(original);
    return rk_refuse_model(model, code, file, report);
  }
  original->context = model->context;
  model->original = original;
  return TENON_OK;
}

/* A manager loads every instance before any runs, so the original is idle. */
static tenon_status copy_context(rk_model *model, tenon_report *report) {
  int code = model->api->dup_context(&model->original->context, &model->context);
  model->is_copy = code >= 0;
  /* The descriptor's next attempt loads weights of its own. */
  return rk_check(model, code, "rknn_dup_context", report) ? TENON_UNSUPPORTED : TENON_OK;
}

/* A model runs without any of this, so a query that fails is left out. */
static void add_notes(const rk_model *model, const tenon_file *file, tenon_report *report) {
  char text[2 * RK_TEXT_BYTES + 96], toolkit[48];
  rk_read_field(file, "version", toolkit, sizeof toolkit);
  snprintf(text, sizeof text, "RKNN-Toolkit2 %s", toolkit);
  if (toolkit[0]) model->core->add_metadata(report, false, "producer", text);

  rk_custom_text custom = {0};
  if (model->api->query(model->context, RK_ASK_CUSTOM_TEXT, &custom, sizeof custom) >= 0 && custom.text[0]) {
    custom.text[sizeof custom.text - 1] = '\0';
    model->core->add_metadata(report, false, "description", custom.text);
  }
  rk_versions versions = {0};
  if (model->api->query(model->context, RK_ASK_VERSIONS, &versions, sizeof versions) < 0) return;
  snprintf(text, sizeof text, "RKNN %.255s with driver %.255s runs this model through %s", versions.library,
           versions.driver, model->uses_memory ? "rknn_set_io_mem" : "rknn_inputs_set");
  model->core->log(TENON_LOG_INFO, text);
}

static tenon_status load(void *state, const tenon_request *request, tenon_report *report) {
  rk_model *model = state;
  if (tenon_option_text(request, "share") && !model->api->dup_context)
    return model->core->fail(report, TENON_UNSUPPORTED, "this library cannot share weights");
  TENON_TRY(rk_check_file(model->core, request->files[0], report));
  model->original = model->core->join_shared(request);
  TENON_TRY(model->original ? copy_context(model, report) : load_weights(model, request->files[0], report));
  TENON_TRY(rk_describe(model, request, report));
  TENON_TRY(rk_choose_cores(model, request, report));
  add_notes(model, request->files[0], report);
  if (!model->is_copy) model->core->offer_shared(request, model->original);
  return TENON_OK;
}

/* Rockchip does not say that a copy survives its original, so that goes last, with whichever instance does.
 */
static tenon_status destroy_contexts(rk_model *model, tenon_report *report) {
  if (model->is_copy) TENON_TRY(rk_check(model, model->api->destroy(model->context), "rknn_destroy", report));
  model->is_copy = false;
  if (!model->frees_original)
    model->frees_original = model->original && model->core->leave_shared(model->original);
  if (!model->frees_original) return TENON_OK;
  TENON_TRY(rk_check(model, model->api->destroy(model->original->context), "rknn_destroy", report));
  free(model->original);
  return TENON_OK;
}

static tenon_status destroy(void *state, tenon_report *report) {
  rk_model *model = state;
  for (uint32_t at = 0; at < rk_tensor_count(model); at++) {
    rk_tensor *self = &model->tensors[at];
    if (self->memory)
      TENON_TRY(
          rk_check(model, model->api->destroy_mem(model->context, self->memory), "rknn_destroy_mem", report));
    self->memory = NULL;
  }
  TENON_TRY(destroy_contexts(model, report));
  for (uint32_t at = 0; at < rk_tensor_count(model); at++) {
    free(model->tensors[at].shapes);
    tenon_free_spare(&model->tensors[at].spare);
  }
  free(model->tensors);
  free(model->inputs);
  free(model->outputs);
  free(model);
  return TENON_OK;
}

static const tenon_backend backend = {
    .abi = TENON_BACKEND_ABI,
    .struct_size = sizeof(tenon_backend),
    .name = "rknn",
    /* Nothing says that contexts which share weights can be made or destroyed at once. */
    .flags = TENON_LOADS_IN_TURN,
    .open = open_runtime,
    .probe = probe,
    .create = create,
    .load = load,
    .run = rk_run,
    .destroy = destroy,
};

TENON_EXPORT const tenon_backend *tenon_backend_entry(void) { return &backend; }
