/* A run through an IoBinding, which alone can leave on a device an output whose shape is not yet known. */
#include "onnx.h"

static tenon_status bind(onnx_call call, OrtIoBinding *binding, onnx_arguments run,
                         const OrtMemoryInfo *const *destinations) {
  for (size_t i = 0; i < run.input_count; i++)
    TENON_TRY(ORT(BindInput, binding, run.input_names[i], run.inputs[i]));
  for (size_t i = 0; i < run.output_count; i++)
    TENON_TRY(run.outputs[i] ? ORT(BindOutput, binding, run.output_names[i], run.outputs[i])
                             : ORT(BindOutputToDevice, binding, run.output_names[i], destinations[i]));
  return TENON_OK;
}

static tenon_status collect(onnx_call call, const OrtIoBinding *binding, OrtValue **outputs) {
  OrtValue **made;
  size_t count;
  TENON_TRY(ORT(GetBoundOutputValues, binding, call.runtime->allocator, &made, &count));
  for (size_t i = 0; i < count; i++) {
    if (outputs[i])
      call.runtime->api.ReleaseValue(made[i]);
    else
      outputs[i] = made[i];
  }
  onnx_free(call.runtime, made);
  return TENON_OK;
}

tenon_status onnx_run_bound(onnx_call call, OrtSession *session, const OrtRunOptions *options,
                            onnx_arguments run, const OrtMemoryInfo *const *destinations) {
  OrtIoBinding *binding;
  TENON_TRY(ORT(CreateIoBinding, session, &binding));
  tenon_status status = bind(call, binding, run, destinations);
  if (!status) status = ORT(RunWithBinding, session, options, binding);
  if (!status) status = collect(call, binding, run.outputs);
  call.runtime->api.ReleaseIoBinding(binding);
  return status;
}
