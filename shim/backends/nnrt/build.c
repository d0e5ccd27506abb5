/* Building an offline model for a device. NNRt's setters only store their values, so every refusal comes from
   Build, and its code does not say whether the file or a setting is at fault. */
#include "nnrt.h"

/* How much to ask of the device. */
typedef enum demand { FILE_ALONE, WITH_SETTINGS, WITH_HINT } demand;

static bool has_settings(const tenon_request *request) {
  for (size_t i = 0; i < request->option_count; i++)
    if (tenon_key_after(&request->options[i], "extension:")) return true;
  return tenon_option_text(request, "performance") || tenon_option_text(request, "priority") ||
         tenon_option_text(request, "float16");
}

static tenon_status configure(const nnrt_model *model, const tenon_request *request, demand asked,
                              tenon_report *report) {
  const nnrt_runtime *api = model->api;
  int performance = tenon_option_number(request, asked == WITH_HINT ? "performance-hint" : "performance", 0);
  int priority = tenon_option_number(request, "priority", 0);
  if (performance) CALL(Compilation_SetPerformanceMode, model->compilation, (nn_code)performance);
  if (priority) CALL(Compilation_SetPriority, model->compilation, (nn_code)priority);
  if (tenon_option_text(request, "float16")) CALL(Compilation_EnableFloat16, model->compilation, true);
  for (size_t i = 0; i < request->option_count; i++) {
    const char *name = tenon_key_after(&request->options[i], "extension:"),
               *value = request->options[i].value;
    if (name) CALL(Compilation_AddExtensionConfig, model->compilation, name, value, strlen(value));
  }
  return TENON_OK;
}

/* A refusal is left in `verdict`. A compilation cannot be built twice, so each try makes another. */
static tenon_status try_build(nnrt_model *model, const tenon_request *request, demand asked, nn_code *verdict,
                              tenon_report *report) {
  const nnrt_runtime *api = model->api;
  const tenon_file *file = request->files[0];
  if (model->compilation) api->Compilation_Destroy(&model->compilation);
  if (model->path)
    MAKE(model->compilation, Compilation_ConstructWithOfflineModelFile, model->path);
  else
    MAKE(model->compilation, Compilation_ConstructWithOfflineModelBuffer, file->data, file->size);
  CALL(Compilation_SetDevice, model->compilation, model->device);
  if (asked != FILE_ALONE) TENON_TRY(configure(model, request, asked, report));
  *verdict = api->Compilation_Build(model->compilation);
  return nnrt_is_vague(*verdict) ? TENON_OK : nnrt_check(api, report, "Compilation_Build", *verdict);
}

/* The last device to be tried is told of them all, as "tried". The file is at fault unless one of them takes
   it with no settings. */
static tenon_status find_fault(nnrt_model *model, const tenon_request *request, nn_code verdict,
                               tenon_report *report) {
  const nnrt_runtime *api = model->api;
  tenon_buffer names = {0};
  for (size_t i = 0; i < request->option_count && has_settings(request); i++) {
    const tenon_option *option = &request->options[i];
    nn_code alone;
    if (strcmp(option->key, "tried") != 0) continue;
    TENON_TRY(nnrt_find_device(api, option->value, &model->device, report));
    TENON_TRY(try_build(model, request, FILE_ALONE, &alone, report));
    if (alone == NN_SUCCESS)
      return api->core->fail(
          report, TENON_UNSUPPORTED,
          "the device \"%s\" takes this model, but not with the precision, performanceMode, "
          "priority or extensions that were given",
          option->value);
  }
  for (size_t i = 0; i < request->option_count; i++) {
    const tenon_option *option = &request->options[i];
    if (strcmp(option->key, "tried") != 0) continue;
    if (names.size) api->core->append(&names, " or ", 4);
    api->core->append(&names, option->value, strlen(option->value));
  }
  api->core->fail(
      report, TENON_INVALID_MODEL,
      "it is damaged, or is not an offline model for %.*s (code %u: %s); hilog has NNRt's own messages",
      (int)names.size, names.data ? (const char *)names.data : "", verdict, nnrt_explain(verdict));
  free(names.data);
  return TENON_INVALID_MODEL;
}

tenon_status nnrt_build(nnrt_model *model, const tenon_request *request, tenon_report *report) {
  const nnrt_runtime *api = model->api;
  const char *path = request->files[0]->path;
  if (path && !(model->path = malloc(strlen(path) + 1))) return tenon_out_of_memory(api->core, report);
  if (path) strcpy(model->path, path);
  TENON_TRY(nnrt_find_device(api, tenon_option_text(request, "device"), &model->device, report));

  nn_code verdict;
  bool has_hint = tenon_option_text(request, "performance-hint");
  TENON_TRY(try_build(model, request, has_hint ? WITH_HINT : WITH_SETTINGS, &verdict, report));
  if (verdict != NN_SUCCESS && has_hint)
    TENON_TRY(try_build(model, request, WITH_SETTINGS, &verdict, report));
  if (verdict == NN_SUCCESS) return TENON_OK;
  if (tenon_option_text(request, "tried")) return find_fault(model, request, verdict, report);
  return api->core->fail(report, TENON_UNSUPPORTED, "it refuses the model (code %u: %s)", verdict,
                         nnrt_explain(verdict));
}
