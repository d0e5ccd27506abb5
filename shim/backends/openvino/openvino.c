/* This is the OpenVINO backend's table. It opens the library, and makes and destroys models. */
#include "openvino.h"

#include <stdio.h>

/* Element types were numbered differently before 2025. */
static bool numbers_types_as_we_do(const ov_runtime *api) {
  float value;
  void *tensor;
  size_t size = 0;
  if (api->tensor_create_from_host_ptr(OV_FLOAT32, (ov_shape){1, (int64_t[]){1}}, &value, &tensor))
    return false;
  api->tensor_get_byte_size(tensor, &size);
  api->tensor_free(tensor);
  return size == sizeof value;
}

static tenon_status start_engine(ov_runtime *api, tenon_report *report) {
  TENON_TRY(ov_check(api, api->core_create(&api->engine), TENON_BACKEND_NOT_FOUND, report));
  /* A mapped file that someone rewrites would crash the process. */
  api->core_set_property(api->engine, "", "ENABLE_MMAP", "NO", NULL);
  tenon_status status = ov_check(api, api->core_get_available_devices(api->engine, &api->devices),
                                 TENON_BACKEND_FAILED, report);
  if (status) api->core_free(api->engine);
  return status;
}

static tenon_status open_runtime(const tenon_core *core, void *library, void **result, tenon_report *report) {
  ov_runtime runtime = {.core = core}, *api = &runtime;
  tenon_binder binder = {core, library, "ov_", ""};
  OV_FUNCTIONS(TENON_BIND_FUNCTION)
  api->core_read_model =
      (int (*)(void *, const tenon_system_char *, const tenon_system_char *, void **))tenon_bind_symbol(
          &binder, TENON_HAS_WIDE_PATHS ? "core_read_model_unicode" : "core_read_model");
  ov_bind_objects(api, &binder);
  TENON_TRY(tenon_check_bound(&binder, "OpenVINO", report));
  binder.prefix = "ov_";
  TENON_BIND_FUNCTION(int, tensor_create_from_string_array, (const char **, size_t, ov_shape, void **))
  ov_version version;
  TENON_TRY(ov_check(api, api->get_openvino_version(&version), TENON_BACKEND_NOT_FOUND, report));
  snprintf(api->version, sizeof api->version, "%.*s", (int)strcspn(version.build, "-"), version.build);
  api->free(version.build);
  api->free(version.description);
  if (!numbers_types_as_we_do(api))
    return core->fail(report, TENON_BACKEND_NOT_FOUND, "it is OpenVINO %s, which is too old", api->version);
  TENON_TRY(tenon_keep_runtime(core, api, sizeof *api, result, report));
  tenon_status status = start_engine(*result, report);
  if (status) free(*result);
  return status;
}

static tenon_status probe(void *state, tenon_report *report) {
  const ov_runtime *api = state;
  api->core->add_version(report, api->version);
  for (uint32_t i = 0; i < api->devices.count; i++) {
    const char *name = api->devices.names[i];
    const char *kind = strncmp(name, "GPU", 3) == 0 ? "gpu" : strncmp(name, "NPU", 3) == 0 ? "npu" : "cpu";
    api->core->add_device(report, &(tenon_device){.name = name, .accelerator = kind, .id = i},
                          sizeof(tenon_device));
  }
  return TENON_OK;
}

static tenon_status create(void *state, void **result, tenon_report *report) {
  const ov_runtime *api = state;
  ov_model *model = *result = calloc(1, sizeof *model);
  if (!model) return tenon_out_of_memory(api->core, report);
  model->api = api;
  return TENON_OK;
}

static void interrupt(void *state, bool stop) {
  ov_model *model = state;
  atomic_store(&model->stop, stop);
  /* If the lock is taken, the request is being replaced, and `stop` is seen before the new one starts. */
  if (!stop || atomic_flag_test_and_set(&model->request_lock)) return;
  if (model->request) model->api->infer_request_cancel(model->request);
  atomic_flag_clear(&model->request_lock);
}

void ov_replace_request(ov_model *model, void *request) {
  while (atomic_flag_test_and_set(&model->request_lock)) continue;
  void *old = model->request;
  model->request = request;
  atomic_flag_clear(&model->request_lock);
  model->api->infer_request_free(old);
  model->state = OV_FRESH;
  for (size_t i = 0; i < model->count; i++) model->ports[i].bound.data = NULL;
}

static tenon_status destroy(void *state, tenon_report *report) {
  (void)report;
  ov_model *model = state;
  ov_replace_request(model, NULL);
  model->api->compiled_model_free(model->compiled);
  model->api->model_free(model->graph);
  model->api->tensor_free(model->weights);
  for (size_t i = 0; i < model->count; i++) {
    model->api->free(model->ports[i].any_name);
    model->api->tensor_free(model->ports[i].strings);
    free(model->ports[i].name);
    free(model->ports[i].packing.data);
    tenon_free_spare(&model->ports[i].spare);
  }
  for (size_t i = 0; i < 2 * model->property_count; i++) free(model->properties[i]);
  free(model->device);
  free(model->ports);
  free(model);
  return TENON_OK;
}

static const tenon_backend backend = {
    .abi = TENON_BACKEND_ABI,
    .struct_size = sizeof(tenon_backend),
    .name = "openvino",
    .flags = TENON_BORROWS_FILES,
    .open = open_runtime,
    .probe = probe,
    .create = create,
    .load = ov_load,
    .run = ov_run,
    .interrupt = interrupt,
    .destroy = destroy,
    .control = ov_control,
    .trim = ov_trim,
};

TENON_EXPORT const tenon_backend *tenon_backend_entry(void) { return &backend; }
