#include "builder.h"

#define IS_GOING (!self->refusal && !self->trouble->text[0])

static size_t size_of_type(nn_code type) {
  return type == NN_INT64 ? 8 : type == NN_INT32 || type == NN_FLOAT32 ? 4 : 1;
}

static size_t bytes_of(const operand *tensor) {
  size_t size = size_of_type(tensor->type);
  for (int i = 0; i < tensor->shape.rank; i++) size *= (size_t)tensor->shape.dims[i];
  return size;
}

void builder_open(builder *self, const delegate *owner, const tfl_context *context, problem *trouble) {
  const nn_api *api = &owner->api;
  *self = (builder){.owner = owner,
                    .tensors = context->tensors,
                    .trouble = trouble,
                    .is_dynamic = owner->dynamic,
                    .hash = 0xcbf29ce484222325};
  if (!(self->places = calloc(context->tensor_count, sizeof *self->places))) note_no_memory(trouble);
  if (IS_WELL) note_handle(trouble, "Model_Construct", self->model = api->Model_Construct());
}

void builder_close(builder *self) {
  if (self->model) self->owner->api.Model_Destroy(&self->model);
  free(self->places);
}

/* FNV-1a. */
void builder_hash(builder *self, const void *bytes, size_t size) {
  uint64_t hash = self->hash;
  for (size_t i = 0; self->hashes && i < size; i++)
    hash = (hash ^ ((const uint8_t *)bytes)[i]) * 0x100000001b3;
  self->hash = hash;
}

bool require(builder *self, bool condition, const char *reason) {
  if (IS_GOING && !condition) self->refusal = reason;
  return IS_GOING;
}

shape shape_of(const tfl_tensor *tensor, bool allows_dynamic) {
  const int_list *dims = tensor->dims, *signature = tensor->signature;
  bool is_open = allows_dynamic && signature && signature->size == dims->size;
  shape result = {dims->size ? dims->size : 1, {1}};
  if (result.rank > MOST_RANK) return (shape){0};
  for (int i = 0; i < dims->size; i++)
    result.dims[i] = is_open && signature->data[i] < 0 ? -1 : dims->data[i];
  return result;
}

static int half_behind(const step *node, int input) {
  return input < FOLDED_INPUTS ? node->halves[input] : TFL_NO_TENSOR;
}

bool is_constant(const builder *self, const step *node, int input) {
  int index = node->inputs->data[input];
  return index != TFL_NO_TENSOR &&
         (self->tensors[index].allocation == TFL_IN_FILE || half_behind(node, input) != TFL_NO_TENSOR);
}

static operand describe(builder *self, int index) {
  static const uint8_t types[] = {[TFL_FLOAT32] = NN_FLOAT32, [TFL_INT32] = NN_INT32, [TFL_UINT8] = NN_UINT8,
                                  [TFL_INT64] = NN_INT64,     [TFL_BOOL] = NN_BOOL,   [TFL_INT8] = NN_INT8};
  operand result = {.shape = {1, {1}}};
  if (!require(self, index != TFL_NO_TENSOR && self->tensors[index].dims, "a tensor is missing"))
    return result;
  const tfl_tensor *tensor = &self->tensors[index];
  result.type = (size_t)tensor->type < TENON_COUNT_OF(types) ? types[tensor->type] : 0;
  require(self, result.type, "a tensor's type is not float32, int8, uint8, int32, int64 or bool");
  require(self, !tensor->sparsity && !tensor->is_variable, "a tensor is sparse or a variable");
  require(self, tensor->bytes > 0, "a tensor is empty");
  require(self, tensor->bytes <= NN_LARGEST_TENSOR, "a tensor is over 1 GiB");
  if (!require(self, tensor->dims->size <= MOST_RANK, "a tensor has over 8 dimensions")) return result;
  result.shape = shape_of(tensor, self->is_dynamic && tensor->allocation != TFL_IN_FILE);
  if (size_of_type(result.type) != 1 || !tensor->quantization.kind) return result;
  const tfl_affine *affine = tensor->quantization.affine;
  if (require(self,
              tensor->quantization.kind == TFL_AFFINE && affine && affine->scales && affine->zero_points &&
                  affine->scales->size > 0 &&
                  (affine->zero_points->size == 1 || affine->zero_points->size == affine->scales->size),
              "a tensor's quantisation is not a scale and a zero point"))
    result.affine = affine;
  return result;
}

operand describe_input(builder *self, const step *node, int input) {
  return describe(self, input < node->inputs->size ? node->inputs->data[input] : TFL_NO_TENSOR);
}

operand describe_output(builder *self, const step *node) { return describe(self, node->outputs->data[0]); }

static void set_quantization(builder *self, const operand *tensor) {
  const nn_api *api = &self->owner->api;
  problem *trouble = self->trouble;
  const tfl_affine *affine = tensor->affine;
  size_t count = (size_t)affine->scales->size, size = count * (sizeof(double) + 2 * sizeof(int32_t));
  double *scales = malloc(size);
  if (!scales) return (void)note_no_memory(trouble);
  int32_t *zero_points = (int32_t *)(scales + count);
  uint32_t *bits = (uint32_t *)(zero_points + count);
  for (size_t i = 0; i < count; i++) {
    scales[i] = affine->scales->data[i];
    zero_points[i] = affine->zero_points->data[affine->zero_points->size > 1 ? i : 0];
    bits[i] = 8;
  }
  builder_hash(self, scales, size);
  nn_quantization *handle = api->QuantParam_Create();
  (void)(note_handle(trouble, "QuantParam_Create", handle) &&
         CALL(QuantParam_SetScales, handle, scales, count) &&
         CALL(QuantParam_SetZeroPoints, handle, zero_points, count) &&
         CALL(QuantParam_SetNumBits, handle, bits, count) &&
         CALL(Model_SetTensorQuantParams, self->model, tensor->place, handle));
  if (handle) api->QuantParam_Destroy(&handle);
  free(scales);
}

operand add_operand(builder *self, operand wanted, const void *data) {
  const nn_api *api = &self->owner->api;
  problem *trouble = self->trouble;
  if (!IS_GOING) return wanted;
  wanted.place = self->tensor_count++;
  builder_hash(self, &wanted.type, sizeof wanted.type);
  builder_hash(self, &wanted.shape, sizeof(int32_t) * (size_t)(1 + wanted.shape.rank));
  if (data) builder_hash(self, data, bytes_of(&wanted));
  nn_descriptor *descriptor = api->TensorDesc_Create();
  (void)(note_handle(trouble, "TensorDesc_Create", descriptor) &&
         CALL(TensorDesc_SetDataType, descriptor, wanted.type) &&
         CALL(TensorDesc_SetShape, descriptor, wanted.shape.dims, (size_t)wanted.shape.rank) &&
         CALL(Model_AddTensorToModel, self->model, descriptor) &&
         (!data || CALL(Model_SetTensorData, self->model, wanted.place, data, bytes_of(&wanted))));
  if (descriptor) api->TensorDesc_Destroy(&descriptor);
  if (IS_WELL && wanted.affine) set_quantization(self, &wanted);
  return wanted;
}

static float from_half(uint16_t half) {
  union {
    uint32_t bits;
    float value;
  } number = {(uint32_t)(half & 0x7fff) << 13};
  if ((half & 0x7c00) == 0x7c00)
    number.bits |= 0x7f800000;
  else
    number.value *= 0x1p112f;
  return half & 0x8000 ? -number.value : number.value;
}

void *copy_constant(builder *self, const step *node, int input) {
  operand wanted = describe_input(self, node, input);
  if (!IS_GOING ||
      !require(self, is_constant(self, node, input), "an input that NNRt needs to be constant is not"))
    return NULL;
  int half = half_behind(node, input);
  const tfl_tensor *source = &self->tensors[half == TFL_NO_TENSOR ? node->inputs->data[input] : half];
  size_t size = bytes_of(&wanted);
  if (!require(self, source->data && source->bytes == (half == TFL_NO_TENSOR ? size : size / 2),
               "a constant's data does not fit its shape"))
    return NULL;
  void *values = malloc(size);
  if (!values) return note_no_memory(self->trouble), NULL;
  if (half == TFL_NO_TENSOR) return memcpy(values, source->data, size);
  for (size_t i = 0; i < size / sizeof(float); i++)
    ((float *)values)[i] = from_half(((const uint16_t *)source->data)[i]);
  return values;
}

operand add_numbers(builder *self, const int32_t *values, shape dims) {
  return add_operand(self, (operand){.type = NN_INT32, .shape = dims}, values);
}

static operand add_variable(builder *self, int index) {
  operand wanted = describe(self, index);
  require(self, !wanted.affine || wanted.affine->scales->size == 1,
          "a tensor that is not weights has a scale for each channel");
  wanted = add_operand(self, wanted, NULL);
  if (IS_GOING) self->places[index] = wanted.place + 1;
  return wanted;
}

operand add_fed_input(builder *self, const step *node, int input) {
  operand wanted = describe_input(self, node, input);
  if (!IS_GOING) return wanted;
  int index = node->inputs->data[input];
  wanted.place = self->places[index] - 1;
  if (self->places[index] || !require(self, self->input_count < NN_MOST_OPERANDS, "it has over 200 inputs"))
    return wanted;
  self->inputs[self->input_count++] = index;
  return add_variable(self, index);
}

operand add_input(builder *self, const step *node, int input) {
  operand wanted = describe_input(self, node, input);
  if (!IS_GOING) return wanted;
  if (!is_constant(self, node, input)) return add_fed_input(self, node, input);
  require(self, !wanted.affine || wanted.affine->scales->size == 1,
          "a tensor that is not weights has a scale for each channel");
  void *values = copy_constant(self, node, input);
  wanted = add_operand(self, wanted, values);
  free(values);
  return wanted;
}

operand add_output(builder *self, const step *node) { return add_variable(self, node->outputs->data[0]); }

void add_parameter(builder *self, nn_code tag, nn_code type, const void *values, int count) {
  operand added = add_operand(self, (operand){.type = type, .shape = {1, {count}}}, values);
  builder_hash(self, &tag, sizeof tag);
  if (!IS_GOING) return;
  nn_code status = self->owner->api.Model_SetTensorType(self->model, added.place, tag);
  /* OpenHarmony 4.1 does not know this one, and always uses the bias. */
  if (status == NN_INVALID_PARAMETER && tag == TAG_FULL_CONNECTION_HAS_BIAS) return;
  if (note_status(self->trouble, "Model_SetTensorType", status))
    self->parameters[self->parameter_count++] = added.place;
}

void add_operation(builder *self, nn_code operation, const operand *inputs, int count, operand output) {
  uint32_t places[NN_MOST_OPERANDS];
  if (!IS_GOING) return;
  for (int i = 0; i < count; i++) places[i] = inputs[i].place;
  builder_hash(self, &operation, sizeof operation);
  builder_hash(self, places, (size_t)count * sizeof *places);
  builder_hash(self, &output.place, sizeof output.place);
  /* An empty list must have no data. */
  nn_list parameters = {self->parameter_count ? self->parameters : NULL, self->parameter_count};
  nn_code status = self->owner->api.Model_AddOperation(
      self->model, operation, &parameters, &(nn_list){places, (uint32_t)count}, &(nn_list){&output.place, 1});
  if (require(self, status != NN_INVALID_PARAMETER, "this version of NNRt refuses its parameters"))
    note_status(self->trouble, "Model_AddOperation", status);
  self->parameter_count = 0;
  self->operation_count++;
}

bool builder_finish(builder *self, const int_list *outputs) {
  const nn_api *api = &self->owner->api;
  problem *trouble = self->trouble;
  uint32_t in[NN_MOST_OPERANDS], out[NN_MOST_OPERANDS];
  require(self, self->input_count > 0, "all of its inputs are constant");
  if (!require(self, outputs->size <= NN_MOST_OPERANDS, "it has over 200 outputs")) return false;
  for (int i = 0; i < self->input_count; i++) in[i] = self->places[self->inputs[i]] - 1;
  for (int i = 0; i < outputs->size; i++) out[i] = self->places[outputs->data[i]] - 1;
  builder_hash(self, out, (size_t)outputs->size * sizeof *out);
  return CALL(Model_SpecifyInputsAndOutputs, self->model, &(nn_list){in, (uint32_t)self->input_count},
              &(nn_list){out, (uint32_t)outputs->size}) &&
         CALL(Model_Finish, self->model);
}
