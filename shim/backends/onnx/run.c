/* One inference. While the caller's memory and shapes stay the same, it costs one call of the vendor's. */
#include "onnx.h"

static void release(onnx_call call, OrtValue **value) {
  if (*value) call.runtime->api.ReleaseValue(*value);
  *value = NULL;
}

static tenon_status wrap(onnx_call call, onnx_port *port, const tenon_value *value) {
  if (port->wrapper && tenon_is_same_tensor(&port->wrapped, value)) return TENON_OK;
  release(call, &port->wrapper);
  port->wrapped = *value;
  return ORT(CreateTensorWithDataAsOrtValue, call.runtime->cpu_memory, value->data, value->size, value->dims,
             value->rank, onnx_element_type(port->dtype), &port->wrapper);
}

static tenon_status bind_inputs(onnx_call call, onnx_model *model, tenon_inputs inputs, size_t *count) {
  for (size_t i = 0; i < model->input_count; i++) {
    onnx_port *port = &model->ports[i];
    if (!inputs[i]->used) continue;
    OrtValue *kept = inputs[i]->kept;
    if (!kept)
      TENON_TRY(port->packed ? onnx_unpack(call, inputs[i], port, &port->temporary)
                             : wrap(call, port, inputs[i]));
    model->names[*count] = port->name;
    model->values[(*count)++] = kept ? kept : port->packed ? port->temporary : port->wrapper;
  }
  return TENON_OK;
}

static bool stays_on_device(const onnx_model *model, const onnx_port *port, const tenon_value *output) {
  return port->device && model->leaves_outputs_on_device && output->may_keep && !port->is_also_input;
}

/* The core has given the output an object of ours to update. */
static bool is_updated(const tenon_value *output) { return output->kept != NULL; }

static bool is_placed(const onnx_model *model, const onnx_port *port, const tenon_value *output) {
  return output->placed && !is_updated(output) && !port->is_also_input && !model->allocates_outputs &&
         !stays_on_device(model, port, output);
}

/* Runs the model, leaving each output that it allocated in its port's `temporary`. */
static tenon_status execute(onnx_call call, onnx_model *model, size_t input_count, tenon_outputs outputs,
                            bool *any_placed) {
  onnx_port *ports = model->ports + model->input_count;
  const char **names = model->names + model->input_count;
  OrtValue **values = model->values + model->input_count;
  size_t output_count = model->count - model->input_count, count = 0;
  const OrtMemoryInfo **destinations = (const OrtMemoryInfo **)model->destinations.data;
  bool any_wanted = false, any_on_device = false;
  for (size_t i = 0; i < output_count; i++) any_wanted |= outputs[i]->used;

  /* ONNX Runtime refuses a run with no outputs, so that one computes them all. */
  *any_placed = false;
  for (size_t i = 0; i < output_count; i++) {
    if (any_wanted && !outputs[i]->used) continue;
    bool placed = is_placed(model, &ports[i], outputs[i]);
    if (placed) TENON_TRY(wrap(call, &ports[i], outputs[i]));
    *any_placed |= placed;
    names[count] = ports[i].name;
    if (model->ferry) {
      bool stays = stays_on_device(model, &ports[i], outputs[i]);
      destinations[count] = stays ? ports[i].device : call.runtime->cpu_memory;
      any_on_device |= stays || is_updated(outputs[i]);
    }
    values[count++] = placed ? ports[i].wrapper : is_updated(outputs[i]) ? outputs[i]->kept : NULL;
  }
  bool *may_retry = &onnx_may_retry;
  *may_retry = *any_placed;
  const OrtValue *const *inputs = (const OrtValue *const *)model->values;
  tenon_status status =
      any_on_device
          ? onnx_run_bound(call, model->session, model->run_options,
                           (onnx_arguments){model->names, inputs, input_count, names, values, count},
                           destinations)
          : ORT(Run, model->session, model->run_options, model->names, inputs, input_count, names, count,
                values);
  *may_retry = false;
  for (size_t i = 0, at = 0; i < output_count; i++) {
    if (any_wanted && !outputs[i]->used) continue;
    if (!is_placed(model, &ports[i], outputs[i]) && !is_updated(outputs[i])) {
      release(call, &ports[i].temporary);
      ports[i].temporary = values[at];
    }
    at++;
  }
  return status;
}

/* Exporters often declare the output shapes of their one example. ONNX Runtime tolerates that only in outputs
   that it allocates itself, and each version words the failure differently. So a run that fails with placed
   outputs is tried once without, and if that works, this model's outputs are never placed again. */
static tenon_status execute_with_retry(onnx_call call, onnx_model *model, size_t input_count,
                                       tenon_outputs outputs) {
  bool any_placed;
  tenon_status status = execute(call, model, input_count, outputs, &any_placed);
  if (!status || !any_placed) return status;
  model->allocates_outputs = true;
  status = execute(call, model, input_count, outputs, &any_placed);
  model->allocates_outputs = !status;
  return status;
}

static tenon_status read_output(onnx_call call, const onnx_model *model, onnx_port *port,
                                tenon_value *output) {
  if (port->packed) {
    TENON_TRY(onnx_pack(call, port->temporary, port));
    output->data = port->packing.data;
    output->size = port->packing.size;
    return TENON_OK;
  }
  tenon_dtype dtype;
  if (!port->temporary) return FAIL(TENON_BACKEND_FAILED, "The model gave no value for \"%s\"", port->name);
  output->placed = false;
  TENON_TRY(onnx_view(call, port->temporary, port->name, &dtype, output));
  if (stays_on_device(model, port, output)) output->data = NULL;
  /* An output that is also an input has that input's memory, so the core must copy it. */
  if (output->may_keep && !port->is_also_input) {
    output->kept = port->temporary;
    port->temporary = NULL;
  }
  return TENON_OK;
}

tenon_status onnx_run(void *state, uint32_t graph, tenon_inputs inputs, tenon_outputs outputs,
                      tenon_report *report) {
  (void)graph;
  onnx_model *model = state;
  onnx_call call = {model->runtime, report};
  for (size_t i = 0; i < model->count; i++) release(call, &model->ports[i].temporary);

  size_t input_count = 0;
  tenon_status status = bind_inputs(call, model, inputs, &input_count);
  if (!status) status = execute_with_retry(call, model, input_count, outputs);
  if (model->has_run_settings) onnx_forget_run_settings(model);
  TENON_TRY(status);

  for (size_t i = model->input_count; i < model->count; i++) {
    tenon_value *output = outputs[i - model->input_count];
    if (output->used && !is_placed(model, &model->ports[i], output) && !is_updated(output))
      TENON_TRY(read_output(call, model, &model->ports[i], output));
  }
  return TENON_OK;
}
