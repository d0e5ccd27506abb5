/* What AddOperation checks for each operator. */
#include "nnrt.h"

typedef struct operator_rule {
  unsigned code;
  uint32_t fewest_inputs, most_inputs, most_parameters;
} operator_rule;

static const operator_rule operators[] = {
    {ADD, 2, 2, 1},
    {MUL, 2, 2, 1},
    {SUB, 2, 2, 1},
    {AVG_POOL, 1, 1, 7},
    {MAX_POOL, 1, 1, 7},
    {CONV2D, 3, 3, 6},
    {DEPTHWISE_CONV2D_NATIVE, 3, 3, 5},
    {FULL_CONNECTION, 1, MOST_INDICES, 4},
    {CONCAT, 2, MOST_INDICES, 1},
    {STACK, 2, MOST_INDICES, 1},
    {SOFTMAX, 1, 1, 1},
    {RESHAPE, 2, 2, 0},
    {PAD, 2, 2, 2},
    {REDUCE_MEAN, 2, 2, 3},
    {STRIDED_SLICE, 4, 4, 5},
    {QUANT_DTYPE_CAST, 1, 1, 3},
    {SIGMOID, 1, 1, 0},
    {HSWISH, 1, 1, 0},
    {SHAPE, 1, 1, 0},
    {RELU, 1, 1, 0},
    {RELU6, 1, 1, 0},
};

/* The number that SetTensorType takes, and what it means to which operator. */
typedef struct role {
  unsigned code, number;
  parameter_name name;
} role;

#define POOL(number, name)                                                                                   \
  {AVG_POOL, number, name}, { MAX_POOL, number, name }

static const role roles[] = {
    {ADD, 1, ACTIVATION},
    {MUL, 41, ACTIVATION},
    {SUB, 59, ACTIVATION},
    POOL(2, KERNEL),
    POOL(3, STRIDES),
    POOL(4, PAD_MODE),
    POOL(5, PAD_LIST),
    POOL(6, ACTIVATION),
    POOL(109, ROUNDS_UP),
    POOL(110, IS_GLOBAL),
    POOL(36, KERNEL),
    POOL(37, STRIDES),
    POOL(38, PAD_MODE),
    POOL(39, PAD_LIST),
    POOL(40, ACTIVATION),
    POOL(114, ROUNDS_UP),
    POOL(115, IS_GLOBAL),
    {CONV2D, 11, STRIDES},
    {CONV2D, 12, PAD_LIST},
    {CONV2D, 13, DILATION},
    {CONV2D, 14, PAD_MODE},
    {CONV2D, 15, ACTIVATION},
    {CONV2D, 16, GROUPS},
    {DEPTHWISE_CONV2D_NATIVE, 24, STRIDES},
    {DEPTHWISE_CONV2D_NATIVE, 25, PAD_LIST},
    {DEPTHWISE_CONV2D_NATIVE, 26, DILATION},
    {DEPTHWISE_CONV2D_NATIVE, 27, PAD_MODE},
    {DEPTHWISE_CONV2D_NATIVE, 28, ACTIVATION},
    {FULL_CONNECTION, 31, AXIS},
    {FULL_CONNECTION, 32, ACTIVATION},
    {FULL_CONNECTION, 111, HAS_BIAS},
    {FULL_CONNECTION, 112, USES_AXIS},
    {CONCAT, 10, AXIS},
    {STACK, 53, AXIS},
    {SOFTMAX, 46, AXIS},
    {PAD, 43, FILL},
    {PAD, 116, FILL_MODE},
    {REDUCE_MEAN, 60, KEEPS_DIMS},
    {REDUCE_MEAN, 117, TO_THE_END},
    {REDUCE_MEAN, 118, COEFFICIENT},
    {STRIDED_SLICE, 54, BEGIN_MASK},
    {STRIDED_SLICE, 55, END_MASK},
    {STRIDED_SLICE, 56, ELLIPSIS_MASK},
    {STRIDED_SLICE, 57, NEW_AXIS_MASK},
    {STRIDED_SLICE, 58, SHRINK_MASK},
    {QUANT_DTYPE_CAST, 72, SOURCE_TYPE},
    {QUANT_DTYPE_CAST, 73, TARGET_TYPE},
    {QUANT_DTYPE_CAST, 126, AXIS},
};

/* Where the runtime lets any count through, this has the count that its header gives. */
static const struct {
  unsigned type;
  size_t count;
  int64_t largest; /* from 0; or 0 for any value */
} forms[PARAMETER_NAMES] = {
    [ACTIVATION] = {INT8, 1, 2},   [KERNEL] = {INT64, 2, 0},        [STRIDES] = {INT64, 2, 0},
    [DILATION] = {INT64, 2, 0},    [PAD_MODE] = {INT8, 1, 2},       [PAD_LIST] = {INT64, 4, 0},
    [ROUNDS_UP] = {INT32, 1, 1},   [IS_GLOBAL] = {BOOL, 1, 1},      [GROUPS] = {INT64, 1, 0},
    [AXIS] = {INT64, 1, 0},        [USES_AXIS] = {BOOL, 1, 1},      [HAS_BIAS] = {BOOL, 1, 1},
    [FILL] = {FLOAT32, 1, 0},      [FILL_MODE] = {INT32, 1, 3},     [KEEPS_DIMS] = {BOOL, 1, 1},
    [TO_THE_END] = {BOOL, 1, 1},   [COEFFICIENT] = {FLOAT32, 1, 0}, [BEGIN_MASK] = {INT64, 1, 0},
    [END_MASK] = {INT64, 1, 0},    [ELLIPSIS_MASK] = {INT64, 1, 0}, [NEW_AXIS_MASK] = {INT64, 1, 0},
    [SHRINK_MASK] = {INT64, 1, 0}, [SOURCE_TYPE] = {INT64, 1, 0},   [TARGET_TYPE] = {INT64, 1, 0},
};

static status refuse(const operation *self, const operand *given, const char *why) {
  double_violation("operation %u: the parameter of tensor type %u %s", self->code, given->role, why);
  return INVALID;
}

static status read_parameter(operation *self, const operand *given) {
  const role *found = NULL;
  for (size_t i = 0; i < sizeof roles / sizeof *roles; i++)
    if (roles[i].code == self->code && roles[i].number == given->role) found = &roles[i];
  if (!found) return refuse(self, given, "is not one of its own");
  size_t count = shape_count(&given->shape);
  parameter_name name = found->name;
  /* The runtime tells these two apart by their length alone. */
  if (name == PAD_MODE || name == PAD_LIST) name = count == 1 ? PAD_MODE : PAD_LIST;
  if (given->type != forms[name].type) return refuse(self, given, "has the wrong element type");
  if (count != forms[name].count) return refuse(self, given, "has the wrong number of elements");
  if (!given->data) return refuse(self, given, "has no data yet");
  parameter *read = &self->parameters[name];
  read->count = count;
  switch (given->type) {
    case FLOAT32: read->real = *(const float *)given->data; break;
    case INT32: read->at[0] = *(const int32_t *)given->data; break;
    case INT64: memcpy(read->at, given->data, count * sizeof *read->at); break;
    default: read->at[0] = *(const int8_t *)given->data;
  }
  if (forms[name].largest && (read->at[0] < 0 || read->at[0] > forms[name].largest))
    return refuse(self, given, "is out of range");
  return OK;
}

status operation_read(operation *self, const graph *within, const index_list *parameters,
                      const index_list *inputs, const index_list *outputs) {
  self->input_count = inputs->size;
  memcpy(self->inputs, inputs->data, inputs->size * sizeof *inputs->data);
  self->output = outputs->data[0];
  const operator_rule *rule = NULL;
  for (size_t i = 0; i < sizeof operators / sizeof *operators; i++)
    if (operators[i].code == self->code) rule = &operators[i];
  /* No device here has it, so it never runs. */
  if (!rule) return OK;
  if (inputs->size < rule->fewest_inputs || inputs->size > rule->most_inputs || outputs->size != 1 ||
      parameters->size > rule->most_parameters) {
    double_violation("operation %u cannot have %u inputs, %u outputs and %u parameters", self->code,
                     inputs->size, outputs->size, parameters->size);
    return INVALID;
  }
  if (self->code == CONV2D || self->code == DEPTHWISE_CONV2D_NATIVE)
    RULE(within->operands[inputs->data[1]].shape.rank == 4, INVALID);
  if (self->code == DEPTHWISE_CONV2D_NATIVE) RULE(within->operands[inputs->data[0]].shape.rank == 4, INVALID);
  for (uint32_t i = 0; i < parameters->size; i++)
    if (read_parameter(self, &within->operands[parameters->data[i]]) != OK) return INVALID;
  if (self->code == FULL_CONNECTION && double_setting("level", 12) == 11)
    self->parameters[HAS_BIAS].at[0] = 1;
  const parameter *given = self->parameters;
  RULE(!(given[AXIS].count && given[USES_AXIS].count && !given[USES_AXIS].at[0]), INVALID);
  return OK;
}
