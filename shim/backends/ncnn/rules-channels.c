/* The rules for layers that keep their input's shape, and have weights or an axis; and for those that combine
   inputs value by value. */
#include "rules.h"

static bool keep_shape(layer_check *check) {
  check->result = input_shape(check, 0);
  return true;
}

/* These layers take a vector's values, and a matrix's rows, as channels. */
static bool has_outer_size(layer_check *check, int64_t size) {
  NEED(axis_size(input_shape(check, 0), 0) == size, "%lld channels", (long long)size);
  return keep_shape(check);
}

/* These take a vector or a matrix as one channel. */
static bool has_planes(layer_check *check, int64_t count) {
  NEED(input_shape(check, 0).c == count, "%lld channels, in 4 dimensions", (long long)count);
  return keep_shape(check);
}

static bool batch_norm(layer_check *check) { return has_outer_size(check, setting(check, 0, 0)); }

static bool group_norm(layer_check *check) { return has_outer_size(check, setting(check, 1, 0)); }

static bool bias(layer_check *check) { return has_planes(check, setting(check, 0, 0)); }

static bool instance_norm(layer_check *check) {
  return setting(check, 2, 1) ? bias(check) : keep_shape(check);
}

static bool normalize(layer_check *check) {
  return setting(check, 1, 0) ? keep_shape(check) : has_planes(check, setting(check, 3, 0));
}

/* The first `count` settings each give the length of a vector that has one value, or one for each channel. */
static bool fits_vectors(layer_check *check, int count) {
  for (int id = 0; id < count; id++)
    if (setting(check, id, 1) > 1 && !has_outer_size(check, setting(check, id, 1))) return false;
  return keep_shape(check);
}

static bool one_vector(layer_check *check) { return fits_vectors(check, 1); }

static bool two_vectors(layer_check *check) { return fits_vectors(check, 2); }

static bool three_vectors(layer_check *check) { return fits_vectors(check, 3); }

static bool scale(layer_check *check) {
  if (setting(check, 0, 0) != UNSET) return batch_norm(check);
  blob_shape factors = input_shape(check, 1);
  int64_t channels = axis_size(input_shape(check, 0), 0);
  NEED(value_count(&factors) == channels && is_flat(check, &factors), "a vector of %lld factors",
       (long long)channels);
  return keep_shape(check);
}

/* It normalises over as many of the inner axes as make up its size. */
static bool layer_norm(layer_check *check) {
  blob_shape shape = input_shape(check, 0);
  int64_t size = setting(check, 0, 0);
  bool is_free = !setting(check, 2, 1) && (shape.rank < 3 || !size);
  NEED(is_free || size == shape.w ||
           (shape.rank > 2 &&
            (size == times(shape.w, shape.h) || size == quotient(value_count(&shape), shape.c))),
       "last dimensions that hold %lld values", (long long)size);
  return keep_shape(check);
}

static bool local_response_norm(layer_check *check) {
  NEED(input_shape(check, 0).d == 1, "4 dimensions");
  return keep_shape(check);
}

static bool along_axis(layer_check *check) {
  blob_shape shape = input_shape(check, 0);
  int64_t axis = setting(check, 0, 0);
  return resolve_axis(check, &shape, &axis) && keep_shape(check);
}

static bool shuffle_channel(layer_check *check) {
  blob_shape shape = input_shape(check, 0);
  int64_t groups = setting(check, 0, 1);
  NEED(groups > 0 && shape.c % groups == 0, "channels that make %lld equal groups", (long long)groups);
  return shape.rank > 2 ? keep_shape(check) : passes_for_rank(check, &shape, 3);
}

static bool rotary_embed(layer_check *check) {
  blob_shape shape = input_shape(check, 0);
  NEED(shape.d == 1 && shape.w % 2 == 0, "heads, by positions, by an even width");
  for (size_t i = 1; i < 3; i++) {
    blob_shape table = input_shape(check, i);
    NEED(table.c == 1 && table.d == 1 && table.h >= shape.h && table.w == input_shape(check, 1).w &&
             (table.w == shape.w || table.w == shape.w / 2),
         "two tables of at least %lld rows, of %lld or %lld values each", (long long)shape.h,
         (long long)shape.w / 2, (long long)shape.w);
  }
  return keep_shape(check);
}

/* Unlike NumPy, ncnn lines up the outer axes. Only a vector that does not fit there goes along the width. */
static blob_shape line_up(blob_shape shape, blob_shape other) {
  if (shape.rank >= other.rank) return shape;
  blob_shape result = {other.rank, shape.n, 1, 1, 1, 1};
  if (shape.rank == 1 && shape.w != axis_size(other, 0))
    result.w = shape.w;
  else
    for (int axis = 0; axis < shape.rank; axis++)
      *axis_field(&result, result.rank, axis) = axis_size(shape, axis);
  return result;
}

static bool binary_op(layer_check *check) {
  if (setting(check, 1, 0)) return keep_shape(check);
  NEED_FROM_FILE(check->layer->input_count > 1, "2 inputs");
  blob_shape first = input_shape(check, 0), second = input_shape(check, 1);
  blob_shape result = line_up(first, second), other = line_up(second, first);
  for (int axis = 0; axis < result.rank; axis++) {
    int64_t *size = axis_field(&result, result.rank, axis), other_size = axis_size(other, axis);
    NEED(*size == other_size || *size == 1 || other_size == 1, "shapes that are equal, or that broadcast");
    if (*size == 1) *size = other_size;
  }
  check->result = result;
  return true;
}

/* It reads every input as it does the first. */
static bool eltwise(layer_check *check) {
  blob_shape first = input_shape(check, 0);
  for (size_t i = 1; i < check->layer->input_count; i++) {
    blob_shape other = input_shape(check, i);
    bool is_alike = first.rank == other.rank || (first.rank > 2 && other.rank > 2);
    bool are_flat = is_flat(check, &first) && is_flat(check, &other);
    bool is_same_vector = first.rank == 1 && first.w == value_count(&other) && first.w == axis_size(other, 0);
    NEED(has_same_sizes(&first, &other) ? is_alike || are_flat : is_same_vector && are_flat, "equal shapes");
  }
  return keep_shape(check);
}

const layer_rule ncnn_channel_rules[] = {
    {"BatchNorm", batch_norm, 1, 0},
    {"GroupNorm", group_norm, 1, 0},
    {"Bias", bias, 1, 0},
    {"InstanceNorm", instance_norm, 1, 0},
    {"Normalize", normalize, 1, 0},
    {"PReLU", one_vector, 1, 0},
    {"Quantize", one_vector, 1, 0},
    {"Dequantize", two_vectors, 1, 0},
    {"Requantize", three_vectors, 1, 0},
    {"Scale", scale, 1, 0},
    {"LayerNorm", layer_norm, 1, 0},
    {"RMSNorm", layer_norm, 1, 0},
    {"LRN", local_response_norm, 1, 0},
    {"MVN", NULL, 1, 0},
    {"Cast", NULL, 1, 0},
    {"Softmax", along_axis, 1, 0},
    {"CumulativeSum", along_axis, 1, 0},
    {"ShuffleChannel", shuffle_channel, 1, 0},
    {"RotaryEmbed", rotary_embed, 3, 0},
    {"BinaryOp", binary_op, 1, 0},
    {"Eltwise", eltwise, 2, 0},
    {0},
};
