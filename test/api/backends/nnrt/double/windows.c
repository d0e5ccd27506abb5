/* Convolutions, pools and the fully connected layer. Images are NHWC, and weights [out, height, width, in].
 */
#include "kernels.h"

#define LANES 8

/* How a window moves along the height or the width. */
typedef struct sweep {
  int64_t length, size, stride, dilation, before, steps;
} sweep;

static bool plan_sweep(sweep *self, const operation *step, const shape *image, int side, int64_t size) {
  const parameter *given = step->parameters;
  bool is_pool = step->code == AVG_POOL || step->code == MAX_POOL;
  *self = (sweep){
      image->dims[1 + side], size, given[STRIDES].at[side], is_pool ? 1 : given[DILATION].at[side], 0, 1};
  if (given[IS_GLOBAL].at[0]) {
    self->size = self->length;
    return true;
  }
  RULE(self->size >= 1 && self->stride >= 1 && self->dilation >= 1, false);
  int64_t span = (size - 1) * self->dilation + 1, padded = self->length;
  if (given[PAD_MODE].count && given[PAD_MODE].at[0] == 0) {
    self->steps = (self->length + self->stride - 1) / self->stride;
    int64_t missing = (self->steps - 1) * self->stride + span - self->length;
    self->before = missing > 0 ? missing / 2 : 0;
    return true;
  }
  if (!given[PAD_MODE].count) {
    const int64_t *pads = given[PAD_LIST].at + 2 * side;
    RULE(pads[0] >= 0 && pads[1] >= 0, false);
    self->before = pads[0];
    padded += pads[0] + pads[1];
  }
  RULE(padded >= span, false);
  /* The runtime does not pass MAX_POOL's rounding mode on. */
  bool rounds_up = step->code == AVG_POOL && given[ROUNDS_UP].at[0];
  self->steps = (padded - span + (rounds_up ? self->stride - 1 : 0)) / self->stride + 1;
  return true;
}

/* Where a tap of a window falls in the image. Negative in the padding. */
static int64_t tap(const sweep *self, int64_t step, int64_t index) {
  int64_t at = step * self->stride - self->before + index * self->dilation;
  return at < self->length ? at : -1;
}

static float dot(const float *a, const float *b, size_t count) {
  float lanes[LANES] = {0}, sum = 0;
  size_t i = 0;
  for (; i + LANES <= count; i += LANES)
    for (size_t lane = 0; lane < LANES; lane++) lanes[lane] += a[i + lane] * b[i + lane];
  for (; i < count; i++) sum += a[i] * b[i];
  for (size_t lane = 0; lane < LANES; lane++) sum += lanes[lane];
  return sum;
}

static bool is_weighted(const operand *input, const operand *weights, const operand *bias,
                        const operand *out) {
  size_t channels = (size_t)weights->shape.dims[0];
  RULE(is_real(input) && is_real(out) && input->type == out->type && weights->type == input->type, false);
  RULE(input->type == FLOAT32 || weights->scale_count == 1 || weights->scale_count == channels, false);
  if (!bias) return true;
  RULE(bias->type == (input->type == FLOAT32 ? FLOAT32 : INT32), false);
  RULE(bias->shape.rank == 1 && shape_count(&bias->shape) == channels, false);
  return true;
}

/* An int32 bias has the scale of the products, whatever quantisation it was given. */
static double bias_at(const operand *const *in, size_t channel) {
  if (in[2]->type == FLOAT32) return real_at(in[2], channel);
  double weight_scale = in[1]->scales[in[1]->scale_count > 1 ? channel : 0];
  return (double)integer_at(in[2], channel) * in[0]->scales[0] * weight_scale;
}

/* Copies one group's channels under a window, with 0 for padding. `at` is the output's position. */
static void gather(float *patch, const float *image, size_t channels, size_t depth, const sweep sweeps[2],
                   const int32_t *at) {
  for (int64_t row = 0; row < sweeps[0].size; row++)
    for (int64_t column = 0; column < sweeps[1].size; column++, patch += depth) {
      int64_t y = tap(&sweeps[0], at[1], row), x = tap(&sweeps[1], at[2], column);
      int64_t pixel = (at[0] * sweeps[0].length + y) * sweeps[1].length + x;
      if (y < 0 || x < 0)
        memset(patch, 0, depth * sizeof *patch);
      else
        memcpy(patch, image + (size_t)pixel * channels, depth * sizeof *patch);
    }
}

bool convolve(const operation *self, const operand *const *in, operand *out) {
  const shape *image = &in[0]->shape, *filter = &in[1]->shape;
  RULE(image->rank == 4 && filter->rank == 4 && is_weighted(in[0], in[1], in[2], out), false);
  int64_t groups = self->parameters[GROUPS].count ? self->parameters[GROUPS].at[0] : 1;
  if (self->code == DEPTHWISE_CONV2D_NATIVE) groups = image->dims[3];
  RULE(groups >= 1 && filter->dims[3] * groups == image->dims[3] && filter->dims[0] % groups == 0, false);
  sweep sweeps[2];
  for (int side = 0; side < 2; side++)
    if (!plan_sweep(&sweeps[side], self, image, side, filter->dims[1 + side])) return false;
  shape result = {4, {image->dims[0], (int32_t)sweeps[0].steps, (int32_t)sweeps[1].steps, filter->dims[0]}};
  allocate_value(out, result);
  size_t depth = (size_t)filter->dims[3], taps = count_between(filter, 1, 4);
  size_t each = (size_t)(filter->dims[0] / groups);
  float *pixels = all_reals(in[0]), *weights = all_reals(in[1]), *patch = malloc(taps * sizeof *patch);
  int32_t at[MOST_RANK] = {0};
  for (size_t i = 0, count = shape_count(&result); i < count; i++, advance(at, &result)) {
    size_t channel = (size_t)at[3];
    if (channel % each == 0)
      gather(patch, pixels + channel / each * depth, (size_t)image->dims[3], depth, sweeps, at);
    put_real(out, i, activated(self, dot(patch, weights + channel * taps, taps) + bias_at(in, channel)));
  }
  free(pixels);
  free(weights);
  free(patch);
  return true;
}

/* Padding is left out of both the largest and the mean, as in MindSpore Lite. */
static double pooled(unsigned code, const operand *image, const sweep sweeps[2], const int32_t *at) {
  double largest = -INFINITY, sum = 0, count = 0;
  for (int64_t row = 0; row < sweeps[0].size; row++)
    for (int64_t column = 0; column < sweeps[1].size; column++) {
      int64_t y = tap(&sweeps[0], at[1], row), x = tap(&sweeps[1], at[2], column);
      if (y < 0 || x < 0) continue;
      int64_t pixel = (at[0] * sweeps[0].length + y) * sweeps[1].length + x;
      double value = real_at(image, (size_t)(pixel * image->shape.dims[3] + at[3]));
      largest = fmax(largest, value);
      sum += value;
      count++;
    }
  return code == MAX_POOL ? largest : sum / fmax(count, 1);
}

bool pool(const operation *self, const operand *const *in, operand *out) {
  const shape *image = &in[0]->shape;
  RULE(image->rank == 4 && is_real(in[0]) && is_real(out) && in[0]->type == out->type, false);
  sweep sweeps[2];
  for (int side = 0; side < 2; side++)
    if (!plan_sweep(&sweeps[side], self, image, side, self->parameters[KERNEL].at[side])) return false;
  shape result = {4, {image->dims[0], (int32_t)sweeps[0].steps, (int32_t)sweeps[1].steps, image->dims[3]}};
  allocate_value(out, result);
  int32_t at[MOST_RANK] = {0};
  for (size_t i = 0, count = shape_count(&result); i < count; i++, advance(at, &result))
    put_real(out, i, activated(self, pooled(self->code, in[0], sweeps, at)));
  return true;
}

bool fully_connect(const operation *self, const operand *const *in, operand *out) {
  const parameter *given = self->parameters;
  /* False unless its parameter says otherwise, however many inputs there are. */
  bool has_bias_parameter = given[HAS_BIAS].at[0];
  RULE(self->input_count == (has_bias_parameter ? 3u : 2u), false);
  RULE(in[1]->shape.rank == 2 && is_weighted(in[0], in[1], has_bias_parameter ? in[2] : NULL, out), false);
  size_t units = (size_t)in[1]->shape.dims[0], depth = (size_t)in[1]->shape.dims[1];
  RULE(shape_count(&in[0]->shape) % depth == 0, false);
  shape result = {2, {(int32_t)(shape_count(&in[0]->shape) / depth), (int32_t)units}};
  if (given[AXIS].count || given[USES_AXIS].at[0]) {
    int64_t axis = given[AXIS].at[0];
    result = in[0]->shape;
    RULE(axis >= 1 && (size_t)axis < result.rank, false);
    RULE(count_between(&result, (size_t)axis, result.rank) == depth, false);
    result.rank = (size_t)axis + 1;
    result.dims[axis] = (int32_t)units;
  }
  allocate_value(out, result);
  float *rows = all_reals(in[0]), *weights = all_reals(in[1]);
  for (size_t i = 0, count = shape_count(&result); i < count; i++) {
    double sum = dot(rows + i / units * depth, weights + i % units * depth, depth);
    put_real(out, i, activated(self, sum + (has_bias_parameter ? bias_at(in, i % units) : 0)));
  }
  free(rows);
  free(weights);
  return true;
}
