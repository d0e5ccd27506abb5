/* TFLite's operators in NNRt's terms. What has no exact equal there is refused, and so stays on the CPU. */
#include "builder.h"

/* What an operator's data can be. */
enum { FLOATS = 1, QUANTISED = 2, WHOLE = 4, OTHERS = 8, REAL = FLOATS | QUANTISED, ANY = 15 };

typedef struct translation {
  int code, kinds;
  void (*emit)(builder *, const step *, const struct translation *);
  nn_code operation;
  nn_code activation_tag, padding_tag, stride_tag, size_tag; /* the last is a pool's size, or a dilation */
} translation;

static int kind_of(operand tensor) {
  if (tensor.type == NN_FLOAT32) return FLOATS;
  return tensor.affine ? QUANTISED : tensor.type == NN_INT32 || tensor.type == NN_INT64 ? WHOLE : OTHERS;
}

/* TFLite moves or compares stored values in these operators, where a driver may rescale them. */
static void require_same_scale(builder *self, operand input, operand output) {
  const tfl_affine *a = input.affine, *b = output.affine;
  require(
      self,
      !a || !b ||
          (a->scales->data[0] == b->scales->data[0] && a->zero_points->data[0] == b->zero_points->data[0]),
      "its output has another scale or zero point than its input");
}

static void add_number(builder *self, nn_code tag, int64_t value) {
  add_parameter(self, tag, NN_INT64, &value, 1);
}

static void add_activation(builder *self, const translation *how, int activation) {
  int8_t code = activation == TFL_RELU6 ? 2 : (int8_t)activation;
  require(self, activation == TFL_NO_ACTIVATION || activation == TFL_RELU || activation == TFL_RELU6,
          "its activation is not ReLU or ReLU6");
  add_parameter(self, how->activation_tag, NN_INT8, &code, 1);
}

static void add_window(builder *self, const translation *how, int padding, int stride_y, int stride_x,
                       int size_y, int size_x) {
  require(self, padding == TFL_SAME || padding == TFL_VALID, "its padding is unknown");
  add_parameter(self, how->padding_tag, NN_INT8, &(int8_t){padding == TFL_VALID}, 1);
  add_parameter(self, how->stride_tag, NN_INT64, (int64_t[]){stride_y, stride_x}, 2);
  add_parameter(self, how->size_tag, NN_INT64, (int64_t[]){size_y, size_x}, 2);
}

static void add_reshape(builder *self, operand input, operand output) {
  int open = 0;
  for (int i = 0; i < output.shape.rank; i++) open += output.shape.dims[i] < 0;
  require(self, open < 2, "it reshapes to more than one dynamic dimension");
  operand dims = add_numbers(self, output.shape.dims, (shape){1, {output.shape.rank}});
  add_operation(self, NN_RESHAPE, (operand[]){input, dims}, 2, output);
}

/* Of one input, with whatever parameters have been added. */
static void plain(builder *self, const step *node, const translation *how) {
  operand input = add_input(self, node, 0);
  add_operation(self, how->operation, &input, 1, add_output(self, node));
}

static void arithmetic(builder *self, const step *node, const translation *how) {
  operand a = add_input(self, node, 0), b = add_input(self, node, 1);
  require(self, a.type == b.type && kind_of(a) == kind_of(b), "its inputs' types differ");
  add_activation(self, how, node->options ? *(const int *)node->options : TFL_NO_ACTIVATION);
  add_operation(self, how->operation, (operand[]){a, b}, 2, add_output(self, node));
}

static void pool(builder *self, const step *node, const translation *how) {
  const tfl_pool *options = node->options;
  add_window(self, how, options->padding, options->stride_y, options->stride_x, options->height,
             options->width);
  add_activation(self, how, options->activation);
  plain(self, node, how);
}

/* `axis` is that of their output channels. */
static operand describe_weights(builder *self, const step *node, int axis) {
  operand input = describe_input(self, node, 0), weights = describe_input(self, node, 1);
  const tfl_affine *affine = weights.affine;
  require(self, weights.type == input.type && kind_of(weights) == kind_of(input),
          "its weights have another type than its input");
  require(self,
          !affine || affine->scales->size == 1 ||
              (affine->axis == axis && affine->scales->size == weights.shape.dims[axis]),
          "its weights' scales are not by output channel");
  return weights;
}

static operand add_weights(builder *self, const step *node, operand weights) {
  void *values = copy_constant(self, node, 1);
  weights = add_operand(self, weights, values);
  free(values);
  return weights;
}

/* NNRt always needs one, so zeros stand in for none. Its scale follows from the input's and the weights'. */
static operand add_bias(builder *self, const step *node, operand weights) {
  operand bias = {.type = weights.affine ? NN_INT32 : NN_FLOAT32, .shape = {1, {weights.shape.dims[0]}}};
  bool is_given = node->inputs->size > 2 && node->inputs->data[2] != TFL_NO_TENSOR;
  operand given = is_given ? describe_input(self, node, 2) : bias;
  if (!require(self, given.type == bias.type && is_same(&given.shape, &bias.shape),
               "its bias has an unusual type or shape"))
    return bias;
  void *values =
      is_given ? copy_constant(self, node, 2) : calloc((size_t)bias.shape.dims[0], sizeof(int32_t));
  if (!values && !is_given) note_no_memory(self->trouble);
  bias = add_operand(self, bias, values);
  free(values);
  return bias;
}

static void convolution(builder *self, const step *node, const translation *how) {
  const tfl_convolution *options = node->options;
  operand input = add_input(self, node, 0), weights = describe_weights(self, node, 0);
  if (!require(self, input.shape.dims[3] > 0, "its number of channels is not fixed")) return;
  operand inputs[3] = {input, add_weights(self, node, weights)};
  inputs[2] = add_bias(self, node, weights);
  add_window(self, how, options->padding, options->stride_y, options->stride_x, options->dilation_y,
             options->dilation_x);
  add_activation(self, how, options->activation);
  add_number(self, TAG_CONV2D_GROUP, input.shape.dims[3] / weights.shape.dims[3]);
  add_operation(self, how->operation, inputs, 3, add_output(self, node));
}

/* TFLite's are [1, height, width, channels], and NNRt's [channels, height, width, 1]. */
static operand add_depthwise_weights(builder *self, const step *node) {
  operand weights = describe_weights(self, node, 3);
  const shape stored = weights.shape;
  weights.shape = (shape){4, {stored.dims[3], stored.dims[1], stored.dims[2], 1}};
  size_t taps = (size_t)stored.dims[1] * (size_t)stored.dims[2], channels = (size_t)stored.dims[3];
  size_t size = weights.affine ? 1 : sizeof(float);
  char *from = copy_constant(self, node, 1), *to = from ? malloc(taps * channels * size) : NULL;
  if (from && !to) note_no_memory(self->trouble);
  for (size_t i = 0; to && i < taps * channels; i++)
    memcpy(to + (i % channels * taps + i / channels) * size, from + i * size, size);
  weights = add_operand(self, weights, to);
  free(from);
  free(to);
  return weights;
}

static void depthwise(builder *self, const step *node, const translation *how) {
  const tfl_depthwise *options = node->options;
  operand inputs[3] = {add_input(self, node, 0)};
  require(self, inputs[0].shape.dims[3] > 0, "its number of channels is not fixed");
  inputs[1] = add_depthwise_weights(self, node);
  inputs[2] = add_bias(self, node, inputs[1]);
  add_window(self, how, options->padding, options->stride_y, options->stride_x, options->dilation_y,
             options->dilation_x);
  add_activation(self, how, options->activation);
  add_operation(self, how->operation, inputs, 3, add_output(self, node));
}

/* The same values, as a matrix of that width. */
static operand as_rows(operand tensor, int32_t width) {
  int64_t count = 1;
  for (int i = 0; i < tensor.shape.rank && count > 0; i++) count *= tensor.shape.dims[i];
  tensor.shape = (shape){2, {count < 0 ? -1 : (int32_t)(count / width), width}};
  return tensor;
}

/* The two flatten other ranks differently, so NNRt is only given matrices. */
static void dense(builder *self, const step *node, const translation *how) {
  const tfl_dense *options = node->options;
  operand input = add_input(self, node, 0), weights = describe_weights(self, node, 0);
  if (!require(self, options->weights_format == 0, "its weights are shuffled")) return;
  operand inputs[3] = {as_rows(input, weights.shape.dims[1])};
  if (!is_same(&inputs[0].shape, &input.shape))
    add_reshape(self, input, inputs[0] = add_operand(self, inputs[0], NULL));
  inputs[1] = add_weights(self, node, weights);
  inputs[2] = add_bias(self, node, weights);
  operand output = add_output(self, node), rows = as_rows(output, weights.shape.dims[0]);
  bool is_matrix = is_same(&rows.shape, &output.shape);
  if (!is_matrix) rows = add_operand(self, rows, NULL);
  add_activation(self, how, options->activation);
  add_parameter(self, TAG_FULL_CONNECTION_HAS_BIAS, NN_BOOL, &(bool){true}, 1);
  add_operation(self, how->operation, inputs, 3, rows);
  if (!is_matrix) add_reshape(self, rows, output);
}

static void join(builder *self, const step *node, const translation *how) {
  operand inputs[NN_MOST_OPERANDS];
  int count = 0, axis = ((const tfl_pack *)node->options)->axis;
  if (node->code == OP_CONCATENATION) {
    const tfl_concatenation *options = node->options;
    axis = options->axis;
    require(self, options->activation == TFL_NO_ACTIVATION, "NNRt's concatenation has no activation");
  }
  if (!require(self, node->inputs->size <= NN_MOST_OPERANDS, "it has over 200 inputs")) return;
  /* Empty inputs are left out. Only constants may then remain, and NNRt refuses a model with no input. */
  bool has_gaps = false;
  for (int i = 0; i < node->inputs->size; i++) has_gaps |= !self->tensors[node->inputs->data[i]].bytes;
  for (int i = 0; i < node->inputs->size; i++) {
    if (!self->tensors[node->inputs->data[i]].bytes) continue;
    inputs[count] = has_gaps && count == 0 ? add_fed_input(self, node, i) : add_input(self, node, i);
    count++;
  }
  operand output = add_output(self, node);
  for (int i = 0; i < count; i++) require_same_scale(self, inputs[i], output);
  if (count == 1) return add_reshape(self, inputs[0], output);
  /* Scalars have an axis already. */
  bool stacks = how->operation == NN_STACK && output.shape.rank > inputs[0].shape.rank;
  add_number(self, stacks ? TAG_STACK_AXIS : TAG_CONCAT_AXIS, axis < 0 ? axis + output.shape.rank : axis);
  add_operation(self, stacks ? NN_STACK : NN_CONCAT, inputs, count, output);
}

static void softmax(builder *self, const step *node, const translation *how) {
  require(self, *(const float *)node->options == 1, "its beta is not 1");
  add_number(self, TAG_SOFTMAX_AXIS, describe_input(self, node, 0).shape.rank - 1);
  plain(self, node, how);
}

static void reshape(builder *self, const step *node, const translation *how) {
  (void)how;
  operand input = add_input(self, node, 0);
  add_reshape(self, input, add_output(self, node));
}

static void pad(builder *self, const step *node, const translation *how) {
  int32_t amounts[2 * MOST_RANK];
  operand input = add_input(self, node, 0);
  if (!require(self,
               node->inputs->size == 2 && read_numbers(self->tensors, node, 1, amounts, 2 * MOST_RANK) > 0,
               "its padding is unusual"))
    return;
  operand list = add_numbers(self, amounts, (shape){2, {input.shape.rank, 2}});
  add_parameter(self, TAG_PAD_CONSTANT_VALUE, NN_FLOAT32, &(float){0}, 1);
  add_operation(self, how->operation, (operand[]){input, list}, 2, add_output(self, node));
}

static void mean(builder *self, const step *node, const translation *how) {
  int32_t given[2 * MOST_RANK], axes[MOST_RANK], count = 0;
  operand input = add_input(self, node, 0), output = add_output(self, node), result = output;
  int rank = input.shape.rank, given_count = read_numbers(self->tensors, node, 1, given, 2 * MOST_RANK);
  for (int axis = 0; axis < rank; axis++) {
    bool is_reduced = false;
    for (int i = 0; i < given_count; i++) is_reduced |= given[i] == axis || given[i] == axis - rank;
    if (is_reduced) axes[count++] = axis;
  }
  require(self, count > 0, "it reduces no axis");
  /* NNRt has no scalars. */
  bool keeps = *(const bool *)node->options || count == rank, is_scalar = keeps && output.shape.rank != rank;
  if (is_scalar) {
    for (result.shape.rank = 0; result.shape.rank < rank;) result.shape.dims[result.shape.rank++] = 1;
    result = add_operand(self, result, NULL);
  }
  operand list = add_numbers(self, axes, (shape){1, {count}});
  add_parameter(self, TAG_REDUCE_MEAN_KEEP_DIMS, NN_BOOL, &keeps, 1);
  add_operation(self, how->operation, (operand[]){input, list}, 2, result);
  if (is_scalar) add_reshape(self, result, output);
}

static void slice(builder *self, const step *node, const translation *how) {
  plain_slice slice;
  operand inputs[4] = {add_input(self, node, 0)}, output = add_output(self, node), result = output;
  if (!require(self,
               self->tensors[node->inputs->data[0]].dims->size > 0 &&
                   resolve_slice(self->tensors, node, &inputs[0].shape, &slice),
               "its input is a scalar") ||
      !require(self, !slice.misses, "it picks an index that its input lacks"))
    return;
  bool is_reshaped = !is_same(&slice.result, &output.shape);
  result.shape = slice.result;
  if (is_reshaped) result = add_operand(self, result, NULL);
  const int32_t *lists[] = {slice.begin, slice.end, slice.stride};
  for (int i = 0; i < 3; i++) inputs[i + 1] = add_numbers(self, lists[i], (shape){1, {slice.result.rank}});
  add_parameter(self, TAG_STRIDED_SLICE_BEGIN_MASK, NN_INT64, &slice.begin_mask, 1);
  add_parameter(self, TAG_STRIDED_SLICE_END_MASK, NN_INT64, &slice.end_mask, 1);
  add_operation(self, how->operation, inputs, 4, result);
  if (is_reshaped) add_reshape(self, result, output);
}

/* NNRt passes these two on untranslated, and its drivers number types as MindSpore does. */
static int driver_type(nn_code type) { return type == NN_INT8 ? 32 : type == NN_UINT8 ? 37 : 43; }

static void cast(builder *self, const step *node, const translation *how) {
  operand output = describe_output(self, node);
  require(self, kind_of(output) & REAL, "its output is neither float32 nor quantised to 8 bits");
  add_number(self, TAG_QUANT_DTYPE_CAST_SRC_T, driver_type(describe_input(self, node, 0).type));
  add_number(self, TAG_QUANT_DTYPE_CAST_DST_T, driver_type(output.type));
  plain(self, node, how);
}

static void measure(builder *self, const step *node, const translation *how) {
  require(self, describe_output(self, node).type == NN_INT32, "NNRt gives shapes only as int32");
  require(self, self->tensors[node->inputs->data[0]].dims->size > 0, "its input is a scalar");
  plain(self, node, how);
}

#define WINDOW(name, stride, size)                                                                           \
  TAG_##name##_ACTIVATION_TYPE, TAG_##name##_PAD_MODE, TAG_##name##_##stride, TAG_##name##_##size
#define NO_TAGS 0, 0, 0, 0

static const translation translations[] = {
    {OP_ADD, REAL | WHOLE, arithmetic, NN_ADD, TAG_ADD_ACTIVATIONTYPE, 0, 0, 0},
    {OP_SUB, REAL | WHOLE, arithmetic, NN_SUB, TAG_SUB_ACTIVATIONTYPE, 0, 0, 0},
    {OP_MUL, REAL | WHOLE, arithmetic, NN_MUL, TAG_MUL_ACTIVATION_TYPE, 0, 0, 0},
    {OP_AVERAGE_POOL_2D, REAL, pool, NN_AVG_POOL, WINDOW(AVG_POOL, STRIDE, KERNEL_SIZE)},
    {OP_MAX_POOL_2D, REAL, pool, NN_MAX_POOL, WINDOW(MAX_POOL, STRIDE, KERNEL_SIZE)},
    {OP_CONV_2D, REAL, convolution, NN_CONV2D, WINDOW(CONV2D, STRIDES, DILATION)},
    {OP_DEPTHWISE_CONV_2D, REAL, depthwise, NN_DEPTHWISE_CONV2D_NATIVE,
     WINDOW(DEPTHWISE_CONV2D_NATIVE, STRIDES, DILATION)},
    {OP_FULLY_CONNECTED, REAL, dense, NN_FULL_CONNECTION, TAG_FULL_CONNECTION_ACTIVATIONTYPE, 0, 0, 0},
    {OP_CONCATENATION, ANY, join, NN_CONCAT, NO_TAGS},
    {OP_PACK, ANY, join, NN_STACK, NO_TAGS},
    {OP_SOFTMAX, REAL, softmax, NN_SOFTMAX, NO_TAGS},
    {OP_RESHAPE, ANY, reshape, NN_RESHAPE, NO_TAGS},
    {OP_PAD, REAL | WHOLE, pad, NN_PAD, NO_TAGS},
    {OP_MEAN, REAL, mean, NN_REDUCE_MEAN, NO_TAGS},
    {OP_STRIDED_SLICE, ANY, slice, NN_STRIDED_SLICE, NO_TAGS},
    {OP_QUANTIZE, REAL, cast, NN_QUANT_DTYPE_CAST, NO_TAGS},
    {OP_DEQUANTIZE, QUANTISED, cast, NN_QUANT_DTYPE_CAST, NO_TAGS},
    {OP_LOGISTIC, REAL, plain, NN_SIGMOID, NO_TAGS},
    {OP_HARD_SWISH, REAL, plain, NN_HSWISH, NO_TAGS},
    {OP_RELU, REAL, plain, NN_RELU, NO_TAGS},
    {OP_RELU6, REAL, plain, NN_RELU6, NO_TAGS},
    {OP_SHAPE, ANY, measure, NN_SHAPE, NO_TAGS},
};

static const translation *find_translation(int code) {
  for (size_t i = 0; i < TENON_COUNT_OF(translations); i++)
    if (translations[i].code == code) return &translations[i];
  return NULL;
}

bool has_translation(int code) { return find_translation(code); }

int count_data_inputs(const step *node) { return node->code == OP_RESHAPE ? 1 : node->inputs->size; }

void translate(builder *self, const step *node) {
  const translation *how = find_translation(node->code);
  /* A concatenation leaves out its empty inputs. */
  int first = 0;
  while (how->emit == join && first < node->inputs->size - 1 &&
         !self->tensors[node->inputs->data[first]].bytes)
    first++;
  operand input = describe_input(self, node, first), output = describe_output(self, node);
  require(self, kind_of(input) & how->kinds, "NNRt does not have it for this type");
  if (how->emit == reshape || how->emit == pool || how->emit == pad || how->emit == slice)
    require_same_scale(self, input, output);
  if (require(self,
              how->emit == cast || how->emit == measure ||
                  (output.type == input.type && kind_of(output) == kind_of(input)),
              "its output has another type than its input"))
    how->emit(self, node, how);
}
