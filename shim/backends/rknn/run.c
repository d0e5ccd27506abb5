/* The two ways to run: through memory that the NPU maps, and through the library's own copies. */
#include "rknn.h"

static tenon_status bind_tensor(rk_model *model, rk_tensor *self, bool is_input, tenon_report *report) {
  if (!self->memory) self->memory = model->api->create_mem(model->context, (uint32_t)self->largest_size);
  if (!self->memory)
    return model->core->fail(report, TENON_OUT_OF_MEMORY, "rknn_create_mem found no %zu bytes for \"%s\"",
                             self->largest_size, self->logical.name);
  /* An output that is not mapped is asked for as the caller takes it, and the library converts it. */
  rk_attributes form = self->is_mapped ? self->native : self->logical;
  if (!self->is_mapped) form.size = (uint32_t)self->value.size;
  form.is_raw = is_input && self->type == form.type;
  form.type = self->type;
  form.image_rows = 0;
  /* The NPU reads the padding of a group of channels, and a NaN there would spread. */
  if (is_input) memset(self->memory->data, 0, self->largest_size);
  return rk_check(model, model->api->set_io_mem(model->context, self->memory, &form), "rknn_set_io_mem",
                  report);
}

/* Libraries before 1.6 have no such call, and always do it themselves. */
static tenon_status sync_cache(const rk_model *model, const rk_tensor *self, uint32_t direction,
                               tenon_report *report) {
  if (!model->api->mem_sync) return TENON_OK;
  return rk_check(model, model->api->mem_sync(model->context, self->memory, direction), "rknn_mem_sync",
                  report);
}

/* Memory is bound at the first run, so that a manager's instances are copied from a context that has none. */
static tenon_status run_in_memory(rk_model *model, tenon_inputs inputs, tenon_outputs outputs,
                                  tenon_report *report) {
  for (uint32_t at = 0; !model->is_bound && at < rk_tensor_count(model); at++)
    TENON_TRY(bind_tensor(model, &model->tensors[at], at < model->input_count, report));
  model->is_bound = true;
  for (uint32_t i = 0; i < model->input_count; i++) {
    rk_pack(&model->tensors[i].mapping, model->tensors[i].memory->data, inputs[i]->data);
    TENON_TRY(sync_cache(model, &model->tensors[i], RK_TO_DEVICE, report));
  }
  TENON_TRY(rk_execute(model, report));
  for (uint32_t i = 0; i < model->output_count; i++) {
    rk_tensor *self = &model->tensors[model->input_count + i];
    if (!outputs[i]->used) continue;
    TENON_TRY(sync_cache(model, self, RK_FROM_DEVICE, report));
    if (!tenon_reserve_output(outputs[i], &self->value, &self->spare))
      return tenon_out_of_memory(model->core, report);
    if (self->is_mapped)
      rk_unpack(&self->mapping, outputs[i]->data, self->memory->data);
    else
      memcpy(outputs[i]->data, self->memory->data, self->value.size);
  }
  return TENON_OK;
}

static tenon_status set_inputs(rk_model *model, tenon_inputs inputs, tenon_report *report) {
  for (uint32_t i = 0; i < model->input_count; i++) {
    rk_tensor *self = &model->tensors[i];
    model->inputs[i] =
        (rk_input){i, inputs[i]->data, (uint32_t)inputs[i]->size, false, self->type, self->logical.layout};
    if (!self->is_raw) continue;
    tenon_value packed = {0};
    if (!tenon_reserve_output(&packed, &(tenon_value){.size = self->native.padded_size}, &self->spare))
      return tenon_out_of_memory(model->core, report);
    memset(packed.data, 0, packed.size);
    rk_pack(&self->mapping, packed.data, inputs[i]->data);
    model->inputs[i] =
        (rk_input){i, packed.data, (uint32_t)packed.size, true, self->type, self->native.layout};
  }
  return rk_check(model, model->api->inputs_set(model->context, model->input_count, model->inputs),
                  "rknn_inputs_set", report);
}

static tenon_status get_outputs(rk_model *model, tenon_outputs outputs, tenon_report *report) {
  rk_tensor *tensors = model->tensors + model->input_count;
  /* Rockchip's samples let the library allocate a dynamic model's outputs. */
  const bool is_placed = !model->shape_count;
  for (uint32_t i = 0; i < model->output_count; i++) {
    tenon_value unwanted = {0}, *target = outputs[i]->used ? outputs[i] : &unwanted;
    if (!tenon_reserve_output(target, &tensors[i].value, &tensors[i].spare))
      return tenon_out_of_memory(model->core, report);
    model->outputs[i] =
        (rk_output){tensors[i].type == RK_FLOAT32, is_placed, i, is_placed ? target->data : NULL,
                    is_placed ? (uint32_t)tensors[i].value.size : 0};
  }
  TENON_TRY(rk_check(model,
                     model->api->outputs_get(model->context, model->output_count, model->outputs, NULL),
                     "rknn_outputs_get", report));
  const rk_tensor *faulty = NULL;
  for (uint32_t i = 0; i < model->output_count; i++) {
    if (!model->outputs[i].data || model->outputs[i].size < tensors[i].value.size)
      faulty = &tensors[i];
    else if (!is_placed && outputs[i]->used)
      memcpy(outputs[i]->data, model->outputs[i].data, tensors[i].value.size);
  }
  TENON_TRY(rk_check(model, model->api->outputs_release(model->context, model->output_count, model->outputs),
                     "rknn_outputs_release", report));
  return faulty ? tenon_impossible_output(model->core, report, faulty->logical.name) : TENON_OK;
}

tenon_status rk_run(void *state, uint32_t graph, tenon_inputs inputs, tenon_outputs outputs,
                    tenon_report *report) {
  (void)graph;
  rk_model *model = state;
  TENON_TRY(rk_fit_shapes(model, inputs, report));
  if (model->uses_memory) return run_in_memory(model, inputs, outputs, report);
  TENON_TRY(set_inputs(model, inputs, report));
  TENON_TRY(rk_execute(model, report));
  return get_outputs(model, outputs, report);
}
