/* Kept values are OrtValues. With the option "keep-on-device" they stay where the provider makes them: all of
   them if it is "outputs", and otherwise only those that runs update in place. */
#include <string.h>

#include "onnx.h"

static tenon_status try_round_trip(onnx_call call, OrtSession *ferry, const OrtMemoryInfo *device) {
  float sent[] = {1, -2, 3, -4}, received[TENON_COUNT_OF(sent)];
  const tenon_value value = {.rank = 1, .dims = {TENON_COUNT_OF(sent)}, .data = sent, .size = sizeof sent};
  OrtValue *tensor;
  TENON_TRY(onnx_upload(call, ferry, &value, TENON_FLOAT32, device, &tensor));
  tenon_status status = onnx_download(call, ferry, tensor, received, sizeof received);
  call.runtime->api.ReleaseValue(tensor);
  return status || memcmp(sent, received, sizeof sent) ? TENON_BACKEND_FAILED : TENON_OK;
}

static tenon_status find_devices(onnx_call call, onnx_model *model, const tenon_request *request) {
  const size_t count = model->count - model->input_count;
  const OrtMemoryInfo **places =
      call.runtime->core->append(&model->destinations, NULL, count * sizeof *places);
  if (!places) return TENON_OUT_OF_MEMORY;
  TENON_TRY(ORT(SessionGetMemoryInfoForOutputs, model->session, places, count));
  const OrtMemoryInfo *device = NULL;
  for (size_t i = 0; i < count; i++)
    if (!places[i] || !onnx_is_device(call.runtime, places[i]))
      places[i] = NULL;
    else
      device = places[i];
  if (!device) return TENON_OK;
  TENON_TRY(onnx_open_ferry(call, request, &model->ferry));
  TENON_TRY(try_round_trip(call, model->ferry, device));
  for (size_t i = 0; i < count; i++) model->ports[model->input_count + i].device = places[i];
  return TENON_OK;
}

void onnx_prepare_keeping(onnx_call call, onnx_model *model, const tenon_request *request) {
  const char *which = tenon_option_text(request, "keep-on-device");
  if (!which || !call.runtime->api.SessionGetMemoryInfoForOutputs) return;
  model->leaves_outputs_on_device = strcmp(which, "outputs") == 0;
  if (find_devices(call, model, request))
    call.runtime->core->log(TENON_LOG_WARNING, "The model's state passes through the host's memory, since "
                                               "ONNX Runtime cannot keep it on the device");
}

tenon_status onnx_make_updatable(void *state, size_t output, const tenon_value *value, void **kept,
                                 tenon_report *report) {
  const onnx_model *model = state;
  const onnx_port *port = &model->ports[model->input_count + output];
  if (!port->device || !value->size) return TENON_OK;
  OrtValue *tensor;
  TENON_TRY(onnx_upload((onnx_call){model->runtime, report}, model->ferry, value, port->dtype, port->device,
                        &tensor));
  *kept = tensor;
  return TENON_OK;
}

tenon_status onnx_read_kept(void *state, void *kept, void *data, size_t size, tenon_report *report) {
  const onnx_model *model = state;
  onnx_call call = {model->runtime, report};
  const OrtMemoryInfo *memory;
  void *source;
  if (!size) return TENON_OK;
  TENON_TRY(ORT(GetTensorMemoryInfo, kept, &memory));
  if (onnx_is_device(call.runtime, memory)) return onnx_download(call, model->ferry, kept, data, size);
  TENON_TRY(ORT(GetTensorMutableData, kept, &source));
  memcpy(data, source, size);
  return TENON_OK;
}

void onnx_release_kept(void *state, void *kept) { ((onnx_model *)state)->runtime->api.ReleaseValue(kept); }
