/* One run, on the caller's memory. SNPE resizes a network only by building it again. */
#include "snpe.h"

#define RUN_FAILED "The run failed"

static tenon_status fit_network(snpe_model *model, tenon_inputs inputs, tenon_report *report) {
  bool fits = model->is_ready;
  for (size_t i = 0; i < model->input_count; i++) {
    int dims[TENON_MAX_RANK];
    if (tenon_is_same_shape(inputs[i], &model->ports[i].shape)) continue;
    TENON_TRY(tenon_narrow_dims(model->core, report, model->ports[i].name, inputs[i], dims));
    fits = false;
  }
  if (fits) return TENON_OK;
  TENON_TRY(snpe_build(model, inputs, report));
  return snpe_rebind(model, inputs, report);
}

/* SNPE may quantise a result by its own range, and then says so in the buffer. Callers know only the port's.
 */
static tenon_status restore_encoding(const snpe_api *api, const snpe_port *port, void *data,
                                     tenon_report *report) {
  snpe_encoding wanted = port->encoding, used = wanted;
  TENON_TRY(snpe_read_steps(api, api->IUserBuffer_GetEncoding_Ref(port->buffer), &used, report));
  if (is_same_encoding(&used, &wanted)) return TENON_OK;
  bool is_wide = wanted.dtype == TENON_UINT16;
  double most = is_wide ? UINT16_MAX : UINT8_MAX, ratio = (double)used.scale / wanted.scale;
  for (size_t i = 0; i < port->shape.size >> is_wide; i++) {
    double step = is_wide ? ((uint16_t *)data)[i] : ((uint8_t *)data)[i];
    step = (step - (double)used.zero_point) * ratio + (double)wanted.zero_point + 0.5;
    step = step < 0 ? 0 : step > most ? most : step;
    if (is_wide)
      ((uint16_t *)data)[i] = (uint16_t)step;
    else
      ((uint8_t *)data)[i] = (uint8_t)step;
  }
  return TENON_OK;
}

tenon_status snpe_run(void *state, uint32_t graph, tenon_inputs inputs, tenon_outputs outputs,
                      tenon_report *report) {
  (void)graph;
  snpe_model *model = state;
  const snpe_api *api = model->api;
  size_t input_count = model->input_count;
  TENON_TRY(fit_network(model, inputs, report));
  for (size_t i = 0; i < model->count; i++) {
    snpe_port *port = &model->ports[i];
    /* Every output needs memory, wanted or not. */
    if (i >= input_count && !tenon_reserve_output(outputs[i - input_count], &port->shape, &port->spare))
      return tenon_out_of_memory(model->core, report);
    if (!api->IUserBuffer_SetBufferAddress(port->buffer, i < input_count ? inputs[i]->data
                                                                         : outputs[i - input_count]->data))
      return snpe_fail(api, TENON_BACKEND_FAILED, RUN_FAILED, report);
  }
  TENON_TRY(snpe_check(api, api->SNPE_ExecuteUserBuffers(model->network, model->input_map, model->output_map),
                       RUN_FAILED, report));
  for (size_t i = input_count; i < model->count; i++)
    if (model->ports[i].encoding.scale && outputs[i - input_count]->used)
      TENON_TRY(restore_encoding(api, &model->ports[i], outputs[i - input_count]->data, report));
  return TENON_OK;
}
