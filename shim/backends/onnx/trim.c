/* ONNX Runtime shrinks an arena only at the end of a run, even of one that has failed. */
#include "onnx.h"

/* The run has no inputs, and is told to stop before its first node. */
static void shrink_arena(const onnx_model *model) {
  const ort_api *api = &model->runtime->api;
  OrtRunOptions *options = NULL;
  OrtValue *output = NULL;
  const char *name = model->ports[model->input_count].name;
  OrtStatus *status = api->CreateRunOptions(&options);
  if (!status) status = api->AddRunConfigEntry(options, "memory.enable_memory_arena_shrinkage", "cpu:0");
  if (!status) status = api->RunOptionsSetTerminate(options);
  onnx_may_retry = true;
  if (!status) status = api->Run(model->session, options, model->names, NULL, 0, &name, 1, &output);
  onnx_may_retry = false;
  onnx_ignore(model->runtime, status);
  api->ReleaseValue(output);
  api->ReleaseRunOptions(options);
}

bool onnx_trim(void *state) {
  onnx_model *model = state;
  for (onnx_port *port = model->ports; port < model->ports + model->count; port++) {
    model->runtime->api.ReleaseValue(port->temporary);
    port->temporary = NULL;
    free(port->packing.data);
    port->packing = (tenon_buffer){0};
  }
  /* Another provider may replay a captured graph, whatever the run is given. */
  if (!model->has_provider && model->count > model->input_count) shrink_arena(model);
  return true;
}
