/* Building a model, and its quantisation parameters. */
#include "nnrt.h"

#define LAST_ROLE 162
#define LAST_ROLE_OF_LEVEL_11 77

typedef struct list {
  size_t count;
  void *values;
} list;

typedef struct NN_QuantParam {
  list scales, zero_points, bits;
} quantization;

EXPORT quantization *OH_NNQuantParam_Create(void) {
  STEP(NULL);
  return double_create("quantization", sizeof(quantization));
}

static status replace(list *self, const void *values, size_t count, size_t each) {
  free(self->values);
  *self = (list){count, copy_of(values, count * each)};
  return OK;
}

EXPORT status OH_NNQuantParam_SetScales(quantization *self, const double *scales, size_t count) {
  STEP(INVALID);
  RULE(double_is(self, "quantization") && scales && count > 0, INVALID);
  return replace(&self->scales, scales, count, sizeof *scales);
}

EXPORT status OH_NNQuantParam_SetZeroPoints(quantization *self, const int32_t *zero_points, size_t count) {
  STEP(INVALID);
  RULE(double_is(self, "quantization") && zero_points && count > 0, INVALID);
  return replace(&self->zero_points, zero_points, count, sizeof *zero_points);
}

EXPORT status OH_NNQuantParam_SetNumBits(quantization *self, const uint32_t *bits, size_t count) {
  STEP(INVALID);
  RULE(double_is(self, "quantization") && bits && count > 0, INVALID);
  return replace(&self->bits, bits, count, sizeof *bits);
}

EXPORT status OH_NNQuantParam_Destroy(quantization **self) {
  RULE(self && double_is(*self, "quantization"), INVALID);
  free((*self)->scales.values);
  free((*self)->zero_points.values);
  free((*self)->bits.values);
  double_destroy(*self);
  *self = NULL;
  return OK;
}

#define UNFINISHED(self)                                                                                     \
  RULE(double_is(self, "model"), INVALID);                                                                   \
  RULE(!self->is_finished, FORBIDDEN)

EXPORT model *OH_NNModel_Construct(void) {
  STEP(NULL);
  return double_create("model", sizeof(model));
}

EXPORT void OH_NNModel_Destroy(model **self) {
  if (!self || !*self) return;
  RULE(double_is(*self, "model"), );
  graph_free(&(*self)->graph);
  free((*self)->available);
  double_destroy(*self);
  *self = NULL;
}

static void *appended(void *array, size_t *count, const void *item, size_t size) {
  char *longer = realloc(array, (*count + 1) * size);
  if (!longer) abort();
  memcpy(longer + (*count)++ * size, item, size);
  return longer;
}

/* The descriptor's name and format are dropped. One that was never given a shape makes a scalar. */
EXPORT status OH_NNModel_AddTensorToModel(model *self, const descriptor *described) {
  STEP(NO_MEMORY);
  UNFINISHED(self);
  RULE(double_is(described, "descriptor") || double_is(described, "tensor"), INVALID);
  uint64_t bytes = type_size(described->type);
  for (size_t i = 0; i < described->shape.rank; i++) {
    int32_t dim = described->shape.dims[i];
    RULE(dim > 0 || dim == -1, INVALID);
    bytes *= (uint64_t)abs(dim);
    RULE(bytes <= UINT32_MAX, INVALID);
  }
  operand added = {.type = described->type, .shape = described->shape};
  self->graph.operands = appended(self->graph.operands, &self->graph.operand_count, &added, sizeof added);
  return OK;
}

EXPORT status OH_NNModel_SetTensorData(model *self, uint32_t index, const void *data, size_t size) {
  STEP(NO_MEMORY);
  UNFINISHED(self);
  RULE(data && size > 0 && index < self->graph.operand_count, INVALID);
  operand *constant = &self->graph.operands[index];
  RULE(constant->data == NULL, INVALID);
  RULE(shape_count(&constant->shape) > 0, FORBIDDEN);
  RULE(size == shape_count(&constant->shape) * type_size(constant->type), INVALID);
  constant->data = copy_of(data, size);
  return OK;
}

EXPORT status OH_NNModel_SetTensorType(model *self, uint32_t index, unsigned role) {
  STEP(INVALID);
  UNFINISHED(self);
  RULE(role <= LAST_ROLE && index < self->graph.operand_count, INVALID);
  if (role > LAST_ROLE_OF_LEVEL_11 && double_setting("level", 12) == 11) return INVALID;
  self->graph.operands[index].role = role;
  return OK;
}

EXPORT status OH_NNModel_SetTensorQuantParams(model *self, uint32_t index, quantization *given) {
  STEP(INVALID);
  UNFINISHED(self);
  RULE(double_is(given, "quantization") && index < self->graph.operand_count, INVALID);
  size_t count = given->scales.count;
  const uint32_t *bits = given->bits.values;
  RULE(given->zero_points.count == count && given->bits.count == count, INVALID);
  for (size_t i = 0; i < count; i++) RULE(bits[i] == 8, INVALID);
  operand *target = &self->graph.operands[index];
  free(target->scales);
  free(target->zero_points);
  target->scale_count = count;
  target->scales = copy_of(given->scales.values, count * sizeof(double));
  target->zero_points = copy_of(given->zero_points.values, count * sizeof(int32_t));
  return OK;
}

static bool are_indices(const graph *within, const index_list *list) {
  /* An empty list must have a NULL pointer. */
  RULE(list && (list->data != NULL) == (list->size > 0), false);
  for (uint32_t i = 0; i < list->size; i++) RULE(list->data[i] < within->operand_count, false);
  return true;
}

static bool are_data(const graph *within, const index_list *list) {
  RULE(are_indices(within, list) && list->size > 0 && list->size <= MOST_INDICES, false);
  for (uint32_t i = 0; i < list->size; i++) RULE(within->operands[list->data[i]].role == 0, false);
  return true;
}

static bool are_ends(const graph *within, const index_list *inputs, const index_list *outputs) {
  if (!are_data(within, inputs) || !are_data(within, outputs)) return false;
  for (uint32_t i = 0; i < inputs->size; i++)
    for (uint32_t j = 0; j < outputs->size; j++) RULE(inputs->data[i] != outputs->data[j], false);
  return true;
}

/* The parameters are read now, so their data and roles must have been set. */
EXPORT status OH_NNModel_AddOperation(model *self, unsigned code, const index_list *parameters,
                                      const index_list *inputs, const index_list *outputs) {
  STEP(INVALID);
  UNFINISHED(self);
  RULE(code >= ADD && code <= LAST_OPERATION, INVALID);
  if (!are_ends(&self->graph, inputs, outputs) || !are_indices(&self->graph, parameters)) return INVALID;
  operation added = {.code = code};
  status outcome = operation_read(&added, &self->graph, parameters, inputs, outputs);
  if (outcome == OK)
    self->graph.operations =
        appended(self->graph.operations, &self->graph.operation_count, &added, sizeof added);
  return outcome;
}

EXPORT status OH_NNModel_SpecifyInputsAndOutputs(model *self, const index_list *inputs,
                                                 const index_list *outputs) {
  STEP(INVALID);
  UNFINISHED(self);
  RULE(self->graph.counts[0] == 0, FORBIDDEN);
  if (!are_ends(&self->graph, inputs, outputs)) return INVALID;
  for (int side = 0; side < 2; side++) {
    const index_list *list = side ? outputs : inputs;
    self->graph.counts[side] = list->size;
    memcpy(self->graph.ends[side], list->data, list->size * sizeof *list->data);
  }
  return OK;
}

EXPORT status OH_NNModel_Finish(model *self) {
  STEP(NO_MEMORY);
  UNFINISHED(self);
  RULE(self->graph.operation_count > 0 && self->graph.counts[0] > 0, FORBIDDEN);
  for (size_t i = 0; i < self->graph.operation_count; i++) {
    const operation *each = &self->graph.operations[i];
    if (each->code == QUANT_DTYPE_CAST)
      RULE(each->parameters[SOURCE_TYPE].count && each->parameters[TARGET_TYPE].count, FAILED);
  }
  self->is_finished = true;
  return OK;
}

/* As in OpenHarmony's own driver, the answer goes by the operation's code alone. */
EXPORT status OH_NNModel_GetAvailableOperations(model *self, size_t device, const bool **available,
                                                uint32_t *count) {
  STEP(FAILED);
  RULE(double_is(self, "model") && available && *available == NULL && count, INVALID);
  RULE(self->is_finished, FORBIDDEN);
  RULE(device_position(device) >= 0, FAILED);
  *count = (uint32_t)self->graph.operation_count;
  free(self->available);
  *available = self->available = malloc(*count);
  for (uint32_t i = 0; i < *count; i++) self->available[i] = device_runs(self->graph.operations[i].code);
  return OK;
}
