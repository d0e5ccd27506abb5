/* A model's inputs and outputs: the type in which each crosses, and whether the NPU's memory can hold them.
 */
#include <stdio.h>

#include "rknn.h"

static const tenon_dtype_code dtypes[] = {
    {RK_FLOAT32, TENON_FLOAT32}, {RK_FLOAT16, TENON_FLOAT16},   {RK_INT8, TENON_INT8},
    {RK_UINT8, TENON_UINT8},     {RK_INT16, TENON_INT16},       {RK_UINT16, TENON_UINT16},
    {RK_INT32, TENON_INT32},     {RK_UINT32, TENON_UINT32},     {RK_INT64, TENON_INT64},
    {RK_BOOL, TENON_BOOL},       {RK_BFLOAT16, TENON_BFLOAT16},
};

static bool is_float(uint32_t type) {
  return type == RK_FLOAT32 || type == RK_FLOAT16 || type == RK_BFLOAT16;
}

/* The library calls every tensor affine, floats and indices too, with a scale of 1. */
static bool is_quantised(const rk_attributes *tensor) {
  return tensor->type >= RK_INT8 && tensor->type <= RK_UINT16 &&
         (tensor->quantization == RK_FIXED_POINT || tensor->quantization == RK_AFFINE);
}

static bool holds_reals(const rk_attributes *tensor) {
  return is_float(tensor->type) || is_quantised(tensor);
}

static bool is_image(const rk_attributes *tensor) {
  uint32_t channels = tensor->dims[3];
  return tensor->rank == 4 && tensor->layout == RK_NHWC && (channels == 1 || channels == 3 || channels == 4);
}

static tenon_status ask(const rk_model *model, uint32_t question, uint32_t at, rk_attributes *result,
                        tenon_report *report) {
  const bool is_output = at >= model->input_count;
  rk_attributes answer = {.index = is_output ? at - model->input_count : at};
  TENON_TRY(rk_check(model, model->api->query(model->context, question + is_output, &answer, sizeof answer),
                     "rknn_query of a tensor", report));
  answer.name[sizeof answer.name - 1] = '\0';
  if (answer.rank > RK_MAX_RANK)
    return model->core->fail(report, TENON_BACKEND_FAILED, "RKNN gave no valid shape for \"%s\"",
                             answer.name);
  if (!answer.padded_size) answer.padded_size = answer.size;
  *result = answer;
  return TENON_OK;
}

static tenon_status measure(rk_model *model, uint32_t at, tenon_report *report) {
  rk_tensor *self = &model->tensors[at];
  const rk_attributes *logical = &self->logical, *native = &self->native;
  const size_t element_size = model->core->dtype_size(self->port.dtype);
  if (model->shape_count) TENON_TRY(ask(model, RK_ASK_CURRENT_INPUT, at, &self->logical, report));
  self->value.rank = logical->rank;
  for (uint32_t i = 0; i < logical->rank; i++) self->value.dims[i] = logical->dims[i];
  if (!tenon_measure_value(&self->value, element_size) || !self->value.size || self->value.size > INT32_MAX)
    return model->core->fail(report, TENON_UNSUPPORTED, "its tensor \"%s\" is empty, or has 2 GiB or more",
                             logical->name);
  if (!self->is_raw && !model->uses_memory) return TENON_OK;

  TENON_TRY(ask(model, model->shape_count ? RK_ASK_CURRENT_NATIVE_INPUT : RK_ASK_NATIVE_INPUT, at,
                &self->native, report));
  /* The NPU itself normalises the pixels of an int8 model. Any other conversion is done by the CPU. */
  const bool takes_pixels =
      at < model->input_count && self->type == RK_UINT8 && native->type == RK_INT8 && is_image(native);
  const bool is_normalised = at < model->input_count && !self->is_raw && holds_reals(logical);
  const bool is_unconverted = self->type == native->type && !is_normalised;
  /* Library 1.6.0 runs only the first shape of a dynamic model whose outputs are bound in their native form.
   */
  const bool must_be_logical = model->shape_count && at >= model->input_count;
  self->is_mapped = (takes_pixels || is_unconverted) && !must_be_logical &&
                    rk_map(logical, native, element_size, &self->mapping);
  if (self->is_raw && !self->is_mapped)
    return model->core->fail(
        report, TENON_UNSUPPORTED,
        "its input \"%s\" cannot be \"stored\": the NPU keeps it in a form that is not documented",
        logical->name);
  const size_t sizes[] = {self->value.size, logical->padded_size, native->padded_size};
  for (size_t i = 0; i < TENON_COUNT_OF(sizes); i++)
    if (sizes[i] > self->largest_size) self->largest_size = sizes[i];
  return TENON_OK;
}

tenon_status rk_measure(rk_model *model, tenon_report *report) {
  for (uint32_t at = 0; at < rk_tensor_count(model); at++) TENON_TRY(measure(model, at, report));
  return TENON_OK;
}

static tenon_status check_named_inputs(const rk_model *model, const tenon_request *request,
                                       tenon_report *report) {
  for (size_t i = 0; i < request->option_count; i++) {
    const char *name = tenon_key_after(&request->options[i], "type:");
    uint32_t at = 0;
    while (name && at < model->input_count && strcmp(model->tensors[at].logical.name, name) != 0) at++;
    if (name && at == model->input_count)
      return model->core->fail(report, TENON_INVALID_ARGUMENT,
                               "rknn.inputType names \"%s\", which is not one of its inputs", name);
  }
  return TENON_OK;
}

/* A model that does no normalising was calibrated on its inputs themselves, and pixels span about 0 to 255.
 */
static bool was_calibrated_on_pixels(const rk_attributes *stored) {
  if (stored->quantization != RK_AFFINE || (stored->type != RK_INT8 && stored->type != RK_INT16))
    return false;
  const int32_t lowest = stored->type == RK_INT8 ? INT8_MIN : INT16_MIN;
  const float top = stored->scale * (float)(-2 * lowest - 1);
  return stored->zero_point == lowest && top >= 192 && top <= 256;
}

static bool expects_pixels(const tenon_file *file, const rk_attributes *stored) {
  if (!is_image(stored)) return false;
  const rk_normalisation applied = rk_read_normalisation(file, stored->name);
  const long larger = applied.mean > applied.deviation ? applied.mean : applied.deviation;
  if (larger >= 32 && larger <= 256) return true;
  return applied.mean == 0 && applied.deviation == 1 && was_calibrated_on_pixels(stored);
}

static tenon_status choose_input_type(const rk_model *model, rk_tensor *self, const tenon_request *request,
                                      tenon_report *report) {
  const rk_attributes *stored = &self->logical;
  char key[RK_TEXT_BYTES + 8];
  snprintf(key, sizeof key, "type:%s", stored->name);
  const char *named = tenon_option_text(request, key),
             *wanted = named ? named : tenon_option_text(request, "type");
  self->type = stored->type;
  if (!holds_reals(stored)) {
    if (!named || strcmp(named, "stored") == 0) return TENON_OK;
    return model->core->fail(report, TENON_UNSUPPORTED,
                             "its input \"%s\" holds no real numbers, so RKNN cannot make it from %s",
                             stored->name, named);
  }
  if (!wanted) wanted = expects_pixels(request->files[0], stored) ? "uint8" : "float32";
  self->is_raw = strcmp(wanted, "stored") == 0;
  if (!self->is_raw) self->type = strcmp(wanted, "uint8") == 0 ? RK_UINT8 : RK_FLOAT32;
  return TENON_OK;
}

static void read_quantization(const rk_attributes *stored, tenon_port *port) {
  if (!is_quantised(stored)) return;
  if (stored->quantization == RK_AFFINE) {
    port->scale = stored->scale;
    port->zero_point = stored->zero_point;
    return;
  }
  port->scale = 1;
  for (int bit = 0; bit < abs(stored->fraction_bits); bit++)
    port->scale *= stored->fraction_bits > 0 ? 0.5 : 2;
}

static tenon_status start_port(rk_model *model, uint32_t at, const tenon_request *request,
                               tenon_report *report) {
  rk_tensor *self = &model->tensors[at];
  const rk_attributes *stored = &self->logical;
  const bool is_output = at >= model->input_count;
  if (is_output)
    self->type = is_float(stored->type) ? RK_FLOAT32 : stored->type;
  else
    TENON_TRY(choose_input_type(model, self, request, report));
  self->port = (tenon_port){.name = stored->name,
                            .dtype = tenon_dtype_of_code(dtypes, TENON_COUNT_OF(dtypes), (int)self->type),
                            .rank = (int32_t)stored->rank};
  if (self->type == RK_INT4)
    return tenon_unsupported_type(model->core, report, is_output, stored->name, "int4");
  if (self->port.dtype == TENON_DTYPE_COUNT)
    return tenon_add_tensor_port(model->core, report, is_output, &self->port, (int)self->type);
  if (stored->rank == 4 && stored->layout <= RK_NHWC)
    self->port.layout = stored->layout == RK_NHWC ? "NHWC" : "NCHW";
  /* An input's scale is that of its values after the model's own normalisation, which only a raw one skips.
   */
  if (is_output || self->is_raw) read_quantization(stored, &self->port);
  return TENON_OK;
}

/* Each of these is the first input that rules out the NPU's memory for its reason, or NULL. */
typedef struct obstacles {
  const rk_tensor *converted; /* the NPU cannot read it as it comes */
  const rk_tensor
      *padded_batch; /* library 1.6.0 divides by zero as it binds several images with padded rows */
} obstacles;

static void note_obstacle(const rk_tensor *input, obstacles *found) {
  const rk_mapping *mapping = &input->mapping;
  if (!input->is_mapped && !found->converted) found->converted = input;
  if (input->is_mapped && mapping->images > 1 && input->native.row_pixels > mapping->width &&
      !found->padded_batch)
    found->padded_batch = input;
}

/* Going through every shape shows which dimensions vary. */
static tenon_status survey_shapes(rk_model *model, obstacles *found, tenon_report *report) {
  for (uint32_t shape = 0; shape == 0 || shape < model->shape_count; shape++) {
    TENON_TRY(model->shape_count ? rk_set_shape(model, (int)shape, report) : rk_measure(model, report));
    for (uint32_t at = 0; at < rk_tensor_count(model); at++) {
      rk_tensor *self = &model->tensors[at];
      if (self->port.rank != (int32_t)self->value.rank) self->port.rank = -1;
      for (int32_t i = 0; i < self->port.rank; i++)
        self->port.dims[i] = shape && self->port.dims[i] != self->value.dims[i] ? -1 : self->value.dims[i];
      if (at < model->input_count) note_obstacle(self, found);
    }
  }
  return TENON_OK;
}

/* Where the CPU converts an input, rknn_inputs_set reads the caller's data directly, which saves a copy. */
static tenon_status choose_memory(rk_model *model, const tenon_request *request, tenon_report *report) {
  const rk_api *api = model->api;
  const int wanted = tenon_option_number(request, "zero-copy", -1);
  const bool has_memory = api->create_mem && api->destroy_mem && api->set_io_mem;
  obstacles found = {0};
  if (wanted == 1 && !has_memory)
    return model->core->fail(report, TENON_UNSUPPORTED,
                             "rknn.zeroCopy needs rknn_set_io_mem, which this library lacks");
  for (const rk_tensor *input = model->tensors; input < model->tensors + model->input_count; input++)
    if (input->type == RK_FLOAT32 && !input->is_raw && !found.converted) found.converted = input;
  model->uses_memory = wanted && has_memory && !found.converted;
  TENON_TRY(survey_shapes(model, &found, report));
  if (wanted == 1 && found.converted)
    return model->core->fail(report, TENON_UNSUPPORTED,
                             "rknn.zeroCopy needs inputs that the NPU reads as they are, but the CPU must "
                             "convert \"%s\"; give it the inputType \"stored\"",
                             found.converted->logical.name);
  if (wanted == 1 && found.padded_batch)
    return model->core->fail(
        report, TENON_UNSUPPORTED,
        "rknn.zeroCopy cannot take \"%s\": the library crashes on a batch whose rows need padding",
        found.padded_batch->logical.name);
  if (found.converted || found.padded_batch) model->uses_memory = false;
  return TENON_OK;
}

static tenon_status read_tensors(rk_model *model, tenon_report *report) {
  rk_counts counts = {0};
  TENON_TRY(rk_check(model, model->api->query(model->context, RK_ASK_COUNTS, &counts, sizeof counts),
                     "rknn_query of the tensors", report));
  if (!counts.inputs || !counts.outputs)
    return model->core->fail(report, TENON_INVALID_MODEL, "it has no inputs, or no outputs");
  model->tensors = calloc((size_t)counts.inputs + counts.outputs, sizeof *model->tensors);
  model->inputs = calloc(counts.inputs, sizeof *model->inputs);
  model->outputs = calloc(counts.outputs, sizeof *model->outputs);
  if (!model->tensors || !model->inputs || !model->outputs) return tenon_out_of_memory(model->core, report);
  model->input_count = counts.inputs;
  model->output_count = counts.outputs;
  for (uint32_t at = 0; at < rk_tensor_count(model); at++)
    TENON_TRY(ask(model, RK_ASK_INPUT, at, &model->tensors[at].logical, report));
  return rk_read_shapes(model, report);
}

tenon_status rk_describe(rk_model *model, const tenon_request *request, tenon_report *report) {
  TENON_TRY(read_tensors(model, report));
  if (model->shape_count && tenon_option_text(request, "share"))
    return model->core->fail(report, TENON_UNSUPPORTED,
                             "a model with dynamic shapes cannot share its weights");
  TENON_TRY(check_named_inputs(model, request, report));
  for (uint32_t at = 0; at < rk_tensor_count(model); at++) TENON_TRY(start_port(model, at, request, report));
  TENON_TRY(choose_memory(model, request, report));
  model->core->add_graph(report, "main");
  for (uint32_t at = 0; at < rk_tensor_count(model); at++) {
    rk_tensor *self = &model->tensors[at];
    TENON_TRY(
        tenon_add_tensor_port(model->core, report, at >= model->input_count, &self->port, (int)self->type));
  }
  return TENON_OK;
}
