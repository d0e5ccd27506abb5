/* A dynamic model takes a list of shapes. Entry i of each input's list goes with entry i of the others'. */
#include <stdio.h>

#include "rknn.h"

#define LISTED_BYTES 1200

static tenon_status read_lists(rk_model *model, rk_shapes *list, tenon_report *report) {
  for (uint32_t i = 0; i < model->input_count; i++) {
    rk_tensor *input = &model->tensors[i];
    memset(list, 0, sizeof *list);
    list->index = i;
    int code = model->api->query(model->context, RK_ASK_SHAPES, list, sizeof *list);
    /* This is how a model with fixed shapes answers. */
    if (i == 0 && (code == RK_BAD_MODEL || code == RK_BAD_PARAMETER || (!code && !list->count)))
      return TENON_OK;
    TENON_TRY(rk_check(model, code, "rknn_query of the shapes", report));
    if (list->count > RK_MAX_SHAPES || list->rank != input->logical.rank ||
        (i && list->count != model->shape_count))
      return model->core->fail(report, TENON_BACKEND_FAILED, "RKNN gave no valid list of shapes for \"%s\"",
                               input->logical.name);
    if (!(input->shapes = malloc(list->count * sizeof *list->dims)))
      return tenon_out_of_memory(model->core, report);
    memcpy(input->shapes, list->dims, list->count * sizeof *list->dims);
    model->shape_count = list->count;
  }
  return TENON_OK;
}

tenon_status rk_read_shapes(rk_model *model, tenon_report *report) {
  if (!model->api->set_input_shapes) return TENON_OK;
  rk_shapes *list = malloc(sizeof *list);
  tenon_status status = list ? read_lists(model, list, report) : tenon_out_of_memory(model->core, report);
  free(list);
  return status;
}

tenon_status rk_set_shape(rk_model *model, int shape, tenon_report *report) {
  rk_attributes *wanted = calloc(model->input_count, sizeof *wanted);
  if (!wanted) return tenon_out_of_memory(model->core, report);
  for (uint32_t i = 0; i < model->input_count; i++) {
    wanted[i] = model->tensors[i].logical;
    memcpy(wanted[i].dims, model->tensors[i].shapes[shape], sizeof wanted[i].dims);
  }
  model->shape = -1;
  model->is_bound = false;
  int code = model->api->set_input_shapes(model->context, model->input_count, wanted);
  free(wanted);
  TENON_TRY(rk_check(model, code, "rknn_set_input_shapes", report));
  TENON_TRY(rk_measure(model, report));
  for (const rk_tensor *input = model->tensors; input < model->tensors + model->input_count; input++)
    if (memcmp(input->logical.dims, input->shapes[shape], input->logical.rank * sizeof(uint32_t)) != 0)
      return model->core->fail(report, TENON_BACKEND_FAILED,
                               "RKNN did not give \"%s\" the shape that was set", input->logical.name);
  model->shape = shape;
  return TENON_OK;
}

static bool fits(const rk_model *model, int shape, tenon_inputs inputs) {
  for (uint32_t i = 0; i < model->input_count; i++)
    for (uint32_t axis = 0; axis < inputs[i]->rank; axis++)
      if (inputs[i]->dims[axis] != model->tensors[i].shapes[shape][axis]) return false;
  return true;
}

static void add_text(const rk_model *model, tenon_buffer *buffer, const char *text) {
  model->core->append(buffer, text, strlen(text));
}

/* Those of the list's entry, or with -1 the inputs' own. */
static void add_shapes(const rk_model *model, tenon_buffer *buffer, int shape, tenon_inputs inputs) {
  for (uint32_t i = 0; i < model->input_count; i++) {
    add_text(model, buffer, i ? " with [" : "[");
    for (uint32_t axis = 0; axis < inputs[i]->rank; axis++) {
      char number[32];
      snprintf(number, sizeof number, "%s%lld", axis ? ", " : "",
               (long long)(shape < 0 ? inputs[i]->dims[axis] : model->tensors[i].shapes[shape][axis]));
      add_text(model, buffer, number);
    }
    add_text(model, buffer, "]");
  }
}

static tenon_status refuse_shapes(const rk_model *model, tenon_inputs inputs, tenon_report *report) {
  tenon_buffer text = {0};
  char more[32] = "";
  uint32_t listed = 0;
  add_shapes(model, &text, -1, inputs);
  add_text(model, &text, ". It takes ");
  for (; listed < model->shape_count && text.size < LISTED_BYTES; listed++) {
    if (listed) add_text(model, &text, " or ");
    add_shapes(model, &text, (int)listed, inputs);
  }
  if (listed < model->shape_count) snprintf(more, sizeof more, ", or %u more", model->shape_count - listed);
  tenon_status status = text.failed ? tenon_out_of_memory(model->core, report)
                                    : model->core->fail(report, TENON_INVALID_ARGUMENT,
                                                        "The model was not converted for %.*s%s",
                                                        (int)text.size, (const char *)text.data, more);
  free(text.data);
  return status;
}

tenon_status rk_fit_shapes(rk_model *model, tenon_inputs inputs, tenon_report *report) {
  if (!model->shape_count || (model->shape >= 0 && fits(model, model->shape, inputs))) return TENON_OK;
  for (int shape = 0; shape < (int)model->shape_count; shape++)
    if (fits(model, shape, inputs)) return rk_set_shape(model, shape, report);
  return refuse_shapes(model, inputs, report);
}
