/* A run of a model with open dimensions, whose shapes and memory are settled anew each time. */
#include "ascend.h"

tenon_status ascend_check_open(const ascend_model *model, tenon_report *report) {
  const acl_api *api = model->api;
  if (api->aclUpdateDataBuffer && api->aclGetDataBufferSizeV2 && api->aclCreateTensorDesc &&
      api->aclDestroyTensorDesc && api->aclGetTensorDescNumDims && api->aclGetTensorDescDimV2 &&
      api->aclmdlSetDatasetTensorDesc && api->aclmdlGetDatasetTensorDesc)
    return TENON_OK;
  return REFUSE(TENON_UNSUPPORTED, "it has open dimensions, for which this AscendCL is too old");
}

static tenon_status send_input(const ascend_model *model, size_t index, const tenon_value *input,
                               tenon_report *report) {
  ascend_port *port = &model->ports[index];
  if (input->size > port->capacity || !port->memory) {
    TENON_TRY(ascend_free(model, &port->memory, report));
    TENON_TRY(ascend_allocate(model, &port->memory, input->size, report));
    port->capacity = input->size;
  }
  TENON_TRY(CALL(aclUpdateDataBuffer, port->buffer, port->memory, input->size));
  TENON_TRY(ascend_write(model, port, 0, input->data, input->size, report));
  /* Its shape is fixed, and to the vendor is not that of the frames' bytes. */
  if (port->aipp_kind == ACL_STATIC_AIPP) return TENON_OK;
  if (port->shape) model->api->aclDestroyTensorDesc(port->shape);
  port->shape = model->api->aclCreateTensorDesc(port->type, (int)input->rank, input->dims, ACL_ANY_FORMAT);
  if (!port->shape) return tenon_out_of_memory(model->core, report);
  return CALL(aclmdlSetDatasetTensorDesc, model->inputs, port->shape, index);
}

/* The vendor allocates for a buffer that is empty, even in a run that then fails, and we must free that. */
static tenon_status execute(ascend_model *model, tenon_report *report) {
  ascend_port *const first = model->ports + model->input_count, *const end = model->ports + model->count;
  for (ascend_port *port = first; port < end; port++) {
    if (!port->is_made_by_runs) continue;
    TENON_TRY(ascend_free(model, &port->memory, report));
    TENON_TRY(CALL(aclUpdateDataBuffer, port->buffer, NULL, 0));
  }
  tenon_status status = CALL(aclmdlExecute, model->id, model->inputs, model->outputs);
  for (ascend_port *port = first; port < end; port++) {
    if (!port->is_made_by_runs) continue;
    port->memory = model->api->aclGetDataBufferAddr(port->buffer);
    port->capacity = model->api->aclGetDataBufferSizeV2(port->buffer);
  }
  return status;
}

static tenon_status receive_output(const ascend_model *model, ascend_port *port, tenon_value *output,
                                   tenon_report *report) {
  const acl_shape *found = model->api->aclmdlGetDatasetTensorDesc(model->outputs, port->place);
  const size_t rank = found ? model->api->aclGetTensorDescNumDims(found) : SIZE_MAX;
  if (rank > TENON_MAX_RANK) return tenon_impossible_output(model->core, report, port->described.name);
  tenon_value shape = {.rank = (uint32_t)rank};
  for (size_t axis = 0; axis < rank; axis++)
    TENON_TRY(CALL(aclGetTensorDescDimV2, found, axis, &shape.dims[axis]));
  if (!tenon_measure_value(&shape, model->core->dtype_size(port->described.dtype)))
    return tenon_impossible_output(model->core, report, port->described.name);
  return ascend_give_output(model, port, &shape, output, report);
}

tenon_status ascend_run_open(ascend_model *model, tenon_inputs inputs, tenon_outputs outputs,
                             tenon_report *report) {
  for (size_t at = 0; at < model->input_count; at++)
    if (!model->ports[at].is_hidden) TENON_TRY(send_input(model, at, inputs[model->ports[at].place], report));
  TENON_TRY(execute(model, report));
  for (ascend_port *port = model->ports + model->input_count; port < model->ports + model->count; port++)
    if (outputs[port->place]->used) TENON_TRY(receive_output(model, port, outputs[port->place], report));
  return TENON_OK;
}
