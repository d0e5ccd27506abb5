/* A run of a model that has one shape, or gears. */
#include <inttypes.h>
#include <stdio.h>

#include "ascend.h"

static bool has_rows(const ascend_port *port) { return port->described.dim_names[0] != NULL; }

/* The batch that the inputs ask for, if a larger one can stand in for it; otherwise 0. */
static int64_t rows_to_pad(const ascend_model *model, tenon_inputs inputs) {
  int64_t rows = 0;
  for (const ascend_port *port = model->ports; port < model->ports + model->input_count; port++) {
    if (!model->pads_batches || !has_rows(port)) continue;
    const int64_t own = inputs[port->place]->dims[0];
    if (!own || (rows && own != rows)) return 0;
    rows = own;
  }
  return rows;
}

static bool fits(const ascend_model *model, const ascend_gear *gear, tenon_inputs inputs) {
  for (size_t at = 0; at < model->input_count; at++)
    if (!model->ports[at].is_hidden &&
        !tenon_is_same_shape(&gear->shapes[at], inputs[model->ports[at].place]))
      return false;
  return true;
}

typedef struct text {
  char bytes[1500];
  size_t length;
} text;

/* What does not fit is dropped. */
static void add_text(text *self, const char *words) {
  snprintf(self->bytes + self->length, sizeof self->bytes - self->length, "%s", words);
  self->length += strlen(self->bytes + self->length);
}

/* Those of a gear, or else of the inputs. */
static void add_shapes(text *self, const ascend_model *model, const ascend_gear *gear, tenon_inputs inputs) {
  for (size_t at = 0; at < model->input_count; at++) {
    const ascend_port *port = &model->ports[at];
    if (port->is_hidden) continue;
    const tenon_value *shape = gear ? &gear->shapes[at] : inputs[port->place];
    add_text(self, port->place ? " with [" : "[");
    for (uint32_t axis = 0; axis < shape->rank; axis++) {
      char number[32];
      snprintf(number, sizeof number, "%s%" PRId64, axis ? ", " : "", shape->dims[axis]);
      add_text(self, number);
    }
    add_text(self, "]");
  }
}

static tenon_status refuse_shapes(const ascend_model *model, tenon_inputs inputs, tenon_report *report) {
  text given = {0}, compiled = {0};
  add_shapes(&given, model, NULL, inputs);
  for (size_t i = 0; i < model->gear_count; i++) {
    add_text(&compiled, i ? "; " : "");
    add_shapes(&compiled, model, &model->gears[i], NULL);
  }
  const bool explains = model->shaping == BATCH_GEARS && !model->pads_batches;
  return REFUSE(
      TENON_INVALID_ARGUMENT, "The model was not compiled for %s, but for %s%s", given.bytes, compiled.bytes,
      explains ? ". Its batches cannot be padded, since not every output has a row for each item" : "");
}

/* Padding repeats the last row, because other values can be bad input. */
static tenon_status send_tensor(const ascend_model *model, const ascend_port *port, const tenon_value *input,
                                const tenon_value *shape, tenon_report *report) {
  TENON_TRY(ascend_write(model, port, 0, input->data, input->size, report));
  if (input->size == shape->size) return TENON_OK;
  const size_t row = input->size / (size_t)input->dims[0];
  for (size_t offset = input->size; offset < shape->size; offset += row)
    TENON_TRY(
        ascend_write(model, port, offset, (const uint8_t *)input->data + input->size - row, row, report));
  return TENON_OK;
}

tenon_status ascend_run_in_gear(ascend_model *model, tenon_inputs inputs, tenon_outputs outputs,
                                tenon_report *report) {
  const int64_t rows = rows_to_pad(model, inputs);
  const ascend_gear *gear = model->gears, *end = gear + model->gear_count;
  while (gear < end && !(rows ? gear->setting.dims[0] >= rows : fits(model, gear, inputs))) gear++;
  if (gear == end) return refuse_shapes(model, inputs, report);

  TENON_TRY(ascend_select_gear(model, gear, report));
  for (size_t at = 0; at < model->input_count; at++) {
    const ascend_port *port = &model->ports[at];
    if (port->is_hidden) continue;
    const tenon_value *input = inputs[port->place], *shape = &gear->shapes[at];
    TENON_TRY(port->aipp_kind == ACL_DYNAMIC_AIPP
                  ? ascend_send_frames(model, port, input, (size_t)shape->dims[0], report)
                  : send_tensor(model, port, input, shape, report));
  }
  TENON_TRY(CALL(aclmdlExecute, model->id, model->inputs, model->outputs));
  for (size_t at = model->input_count; at < model->count; at++) {
    ascend_port *port = &model->ports[at];
    if (!outputs[port->place]->used) continue;
    tenon_value shape = gear->shapes[at];
    if (rows) {
      shape.size = shape.size / (size_t)shape.dims[0] * (size_t)rows;
      shape.dims[0] = rows;
    }
    TENON_TRY(ascend_give_output(model, port, &shape, outputs[port->place], report));
  }
  return TENON_OK;
}
