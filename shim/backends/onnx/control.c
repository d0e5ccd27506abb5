/* What a loaded model can be told: the settings of its next run, and to end its profile. */
#include <stdlib.h>
#include <string.h>

#include "onnx.h"

/* ONNX Runtime's value for "as the session's". */
#define INHERITED_SEVERITY (-1)

static tenon_status end_profile(onnx_call call, onnx_model *model) {
  char *file = NULL;
  TENON_TRY(ORT(SessionEndProfiling, model->session, call.runtime->allocator, &file));
  onnx_free(call.runtime, file);
  return TENON_OK;
}

static tenon_status apply(onnx_call call, onnx_model *model, const tenon_option *option) {
  const char *key = option->key, *value = option->value;
  if (strcmp(key, "end-profile") == 0) return end_profile(call, model);
  model->has_run_settings = true;
  if (strcmp(key, "tag") == 0) return ORT(RunOptionsSetRunTag, model->run_options, value);
  if (strcmp(key, "log-severity") == 0)
    return ORT(RunOptionsSetRunLogSeverityLevel, model->run_options, atoi(value));
  return FAIL(TENON_INVALID_ARGUMENT, "A loaded ONNX model has no option \"%s\"", key);
}

tenon_status onnx_control(void *state, const tenon_request *request, tenon_report *report) {
  onnx_model *model = state;
  onnx_call call = {model->runtime, report};
  for (size_t i = 0; i < request->option_count; i++) TENON_TRY(apply(call, model, &request->options[i]));
  return TENON_OK;
}

void onnx_forget_run_settings(onnx_model *model) {
  const ort_api *api = &model->runtime->api;
  onnx_ignore(model->runtime, api->RunOptionsSetRunTag(model->run_options, ""));
  onnx_ignore(model->runtime, api->RunOptionsSetRunLogSeverityLevel(model->run_options, INHERITED_SEVERITY));
  model->has_run_settings = false;
}
