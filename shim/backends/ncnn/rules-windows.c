/* The rules for layers that slide a window over one, two or three axes. */
#include "rules.h"

/* Padding that keeps the size, with the odd one at the front. UNSET puts it at the back. */
#define SAME_LOWER (-234)

static const char *const AXIS_NAMES[] = {"width", "height", "depth"};

/* The ids of a window's settings, for the width, the height and the depth. */
typedef struct window_ids {
  int stride[3], before[3], after[3];
  bool dilates;
} window_ids;

static const window_ids CONVOLUTION_IDS = {{3, 13, 23}, {4, 14, 24}, {15, 16, 17}, true};
static const window_ids POOLING_IDS = {{2, 12, 22}, {3, 13, 23}, {14, 15, 16}, false};

typedef struct window {
  int axes;
  int64_t kernel[3], dilation[3], stride[3], before[3], after[3];
  bool keeps_size; /* ncnn pads as much as the window needs */
} window;

/* A type's name ends in its count of axes, unless that is 2. */
static int axes_of(const layer_check *check) {
  return strstr(check->layer->type, "1D") ? 1 : strstr(check->layer->type, "3D") ? 3 : 2;
}

/* The height's and the depth's settings are the width's by default. */
static window read_window(const layer_check *check, const window_ids *ids) {
  window self = {.axes = axes_of(check), .kernel = {0}, .dilation = {1}, .stride = {1}};
  bool is_padded = false;
  for (int i = 0; i < self.axes; i++) {
    self.kernel[i] = setting(check, 1 + 10 * i, self.kernel[0]);
    self.dilation[i] = ids->dilates ? setting(check, 2 + 10 * i, self.dilation[0]) : 1;
    self.stride[i] = setting(check, ids->stride[i], self.stride[0]);
    self.before[i] = setting(check, ids->before[i], self.before[0]);
    self.after[i] = setting(check, ids->after[i], self.before[i]);
    is_padded |= self.before[i] > 0 || self.after[i] > 0;
  }
  if (is_padded) return self;
  self.keeps_size = self.before[0] == UNSET || self.before[0] == SAME_LOWER;
  for (int i = 0; i < self.axes; i++)
    self.keeps_size &= self.before[i] == self.before[0] && self.after[i] == self.before[0];
  memset(self.before, 0, sizeof self.before);
  memset(self.after, 0, sizeof self.after);
  return self;
}

static int64_t extent_of(const window *self, int axis) {
  return times(self->dilation[axis], self->kernel[axis] - 1) + 1;
}

static int64_t tap_count(const window *self) {
  int64_t count = 1;
  for (int i = 0; i < self->axes; i++) count = times(count, self->kernel[i]);
  return count;
}

static int64_t *size_along(blob_shape *shape, int axis) {
  return axis == 0 ? &shape->w : axis == 1 ? &shape->h : &shape->d;
}

static int64_t *channels_of(blob_shape *shape, int axes) { return axes == 1 ? &shape->h : &shape->c; }

/* ncnn pads a blob by its own rank, so it must have every axis of the window. */
static bool takes_rank(layer_check *check, const blob_shape *shape, int axes) {
  NEED(shape->rank >= (axes == 3 ? 4 : axes), "%d dimensions", axes + 2);
  return passes_for_rank(check, shape, axes + 1);
}

/* Where one axis needs padding and a stride skips the end of another, ncnn pads that by less than nothing. */
static bool pads_soundly(layer_check *check, const window *self, blob_shape shape) {
  int padded = -1, skipped = -1;
  for (int i = 0; i < self->axes; i++) {
    int64_t last = *size_along(&shape, i) - 1;
    int64_t padding = extent_of(self, i) + quotient(last, self->stride[i]) * self->stride[i] - last - 1;
    if (padding) *(padding > 0 ? &padded : &skipped) = i;
  }
  NEED(padded < 0 || skipped < 0, "a %s whose end its stride does not skip, or ncnn pads it wrongly",
       AXIS_NAMES[skipped]);
  return true;
}

/* Turns the shape's sizes into the counts of the window's places. */
static bool slide(layer_check *check, const window *self, blob_shape *shape) {
  if (self->keeps_size && !pads_soundly(check, self, *shape)) return false;
  for (int i = 0; i < self->axes; i++) {
    int64_t *size = size_along(shape, i);
    int64_t least = self->keeps_size ? 1 : extent_of(self, i) - self->before[i] - self->after[i];
    NEED(*size >= least, "a %s of at least %lld", AXIS_NAMES[i], (long long)least);
    *size = quotient(*size - least, self->stride[i]) + 1;
  }
  return true;
}

static int64_t groups_of(const layer_check *check) {
  return strstr(check->layer->type, "DepthWise") ? setting(check, 7, 1) : 1;
}

static bool has_channels(layer_check *check, blob_shape shape, const window *self, int64_t weights,
                         int64_t outputs) {
  int64_t channels = times(quotient(weights, times(outputs, tap_count(self))), groups_of(check));
  NEED(*channels_of(&shape, self->axes) == channels, "%lld channels", (long long)channels);
  return true;
}

/* The second input is the weights, and the third any bias. */
static bool takes_given_weights(layer_check *check, window *self, int64_t outputs) {
  blob_shape weights = input_shape(check, 1), bias = input_shape(check, 2);
  NEED(weights.rank == self->axes + 2, "weights in %d dimensions", self->axes + 3);
  for (int i = 0; i < self->axes; i++) self->kernel[i] = *size_along(&weights, i);
  int64_t groups = groups_of(check);
  NEED(groups > 0 && weights.c % groups == 0, "weights for %lld equal groups", (long long)groups);
  NEED(!setting(check, 5, 0) || value_count(&bias) == outputs, "a bias of %lld values", (long long)outputs);
  return has_channels(check, input_shape(check, 0), self, value_count(&weights), outputs);
}

static bool convolution(layer_check *check) {
  window self = read_window(check, &CONVOLUTION_IDS);
  blob_shape shape = input_shape(check, 0);
  int64_t outputs = setting(check, 0, 0), weights = setting(check, 6, 0);
  bool is_given = self.axes < 3 && setting(check, 19, 0);
  /* This one acts on a vector as an inner product does. */
  if (shape.rank == 1 && !is_given && tap_count(&self) == 1 &&
      strcmp(check->layer->type, "Convolution") == 0) {
    NEED(times(shape.w, outputs) == weights, "%lld channels", (long long)quotient(weights, outputs));
    return true;
  }
  if (is_given) outputs = input_shape(check, 1).c;
  if (!takes_rank(check, &shape, self.axes) ||
      !(is_given ? takes_given_weights(check, &self, outputs)
                 : has_channels(check, shape, &self, weights, outputs)) ||
      !slide(check, &self, &shape))
    return false;
  *channels_of(&shape, self.axes) = outputs;
  if (shape.rank == self.axes + 1) check->result = shape;
  return true;
}

static bool deconvolution(layer_check *check) {
  window self = read_window(check, &CONVOLUTION_IDS);
  blob_shape shape = input_shape(check, 0), weights = input_shape(check, 1);
  NEED(shape.rank <= self.axes + 1, "%d dimensions", self.axes + 2);
  if (!passes_for_rank(check, &shape, self.axes + 1)) return false;
  if (self.axes < 3 && setting(check, 28, 0)
          ? !takes_given_weights(check, &self, times(*size_along(&weights, self.axes), groups_of(check)))
          : !has_channels(check, shape, &self, setting(check, 6, 0), setting(check, 0, 0)))
    return false;
  int fixed_id = self.axes == 3 ? 25 : 20;
  for (int i = 0; i < self.axes; i++) {
    int64_t fixed = self.keeps_size ? setting(check, fixed_id + i, setting(check, fixed_id, 0)) : 0;
    int64_t whole = times(*size_along(&shape, i) - 1, self.stride[i]) + extent_of(&self, i) +
                    setting(check, 18 + i, setting(check, 18, 0));
    NEED(whole >= fixed && whole > self.before[i] + self.after[i], "a greater %s", AXIS_NAMES[i]);
  }
  return true;
}

static bool deformable_convolution(layer_check *check) {
  window self = read_window(check, &CONVOLUTION_IDS);
  blob_shape shape = input_shape(check, 0);
  if (!takes_rank(check, &shape, 2) ||
      !has_channels(check, shape, &self, setting(check, 6, 0), setting(check, 0, 0)) ||
      !slide(check, &self, &shape))
    return false;
  for (size_t i = 1; i < check->layer->input_count; i++) {
    blob_shape given = input_shape(check, i);
    shape.c = times(tap_count(&self), i == 1 ? 2 : 1);
    NEED(has_same_sizes(&given, &shape), "%s of %lld channels, %lld high and %lld wide",
         i == 1 ? "offsets" : "a mask", (long long)shape.c, (long long)shape.h, (long long)shape.w);
    if (!passes_for_rank(check, &given, 3)) return false;
  }
  return true;
}

static bool pooling(layer_check *check) {
  window self = read_window(check, &POOLING_IDS);
  blob_shape shape = input_shape(check, 0);
  bool is_global = setting(check, 4, 0), is_adaptive = setting(check, 7, 0);
  /* Only the plain form of the two-axis layer takes interleaved blobs on every processor. */
  if (is_global || is_adaptive)
    return (shape.rank <= self.axes && (self.axes != 2 || is_adaptive)) ||
           passes_for_rank(check, &shape, self.axes + 1);
  self.keeps_size = setting(check, 5, 0) >= 2;
  return takes_rank(check, &shape, self.axes) && slide(check, &self, &shape);
}

static bool unfold(layer_check *check) {
  window self = read_window(check, &CONVOLUTION_IDS);
  blob_shape shape = input_shape(check, 0);
  NEED(shape.rank > 1 && shape.d == 1, "4 dimensions");
  return slide(check, &self, &shape);
}

static bool fold(layer_check *check) {
  window self = read_window(check, &CONVOLUTION_IDS);
  blob_shape shape = input_shape(check, 0), places = {.w = setting(check, 20, 0)};
  places.h = setting(check, 21, places.w);
  if (!slide(check, &self, &places)) return false;
  int64_t taps = tap_count(&self), columns = times(places.w, places.h);
  NEED(shape.c == 1 && shape.d == 1 && shape.w == columns && taps > 0 && shape.h % taps == 0,
       "a multiple of %lld rows, of %lld values each", (long long)taps, (long long)columns);
  return true;
}

static bool spectrogram(layer_check *check) {
  blob_shape shape = input_shape(check, 0);
  int64_t length = setting(check, 0, 0), half = length / 2;
  bool is_centred = setting(check, 5, 1) == 1, reflects = setting(check, 6, 2) == 2;
  int64_t least = !is_centred ? length : reflects ? half + 1 : 1;
  NEED(value_count(&shape) == shape.w && shape.w >= least, "one row of at least %lld values",
       (long long)least);
  return true;
}

static bool inverse_spectrogram(layer_check *check) {
  blob_shape shape = input_shape(check, 0);
  int64_t length = setting(check, 0, 0), half = length / 2 + 1;
  NEED(shape.w == 2 && shape.d == 1 && (shape.c == length || shape.c == half),
       "%lld or %lld frequencies, by windows, by 2", (long long)half, (long long)length);
  NEED(shape.h > 1 || length % 2 || !setting(check, 5, 1), "at least 2 windows");
  return true;
}

const layer_rule ncnn_window_rules[] = {
    {"Convolution", convolution, 1, 0},
    {"Convolution1D", convolution, 1, 0},
    {"Convolution3D", convolution, 1, 0},
    {"ConvolutionDepthWise", convolution, 1, 0},
    {"ConvolutionDepthWise1D", convolution, 1, 0},
    {"ConvolutionDepthWise3D", convolution, 1, 0},
    {"Deconvolution", deconvolution, 1, 0},
    {"Deconvolution1D", deconvolution, 1, 0},
    {"Deconvolution3D", deconvolution, 1, 0},
    {"DeconvolutionDepthWise", deconvolution, 1, 0},
    {"DeconvolutionDepthWise1D", deconvolution, 1, 0},
    {"DeconvolutionDepthWise3D", deconvolution, 1, 0},
    {"DeformableConv2D", deformable_convolution, 2, 0},
    {"Pooling", pooling, 1, 0},
    {"Pooling1D", pooling, 1, 0},
    {"Pooling3D", pooling, 1, 0},
    {"Unfold", unfold, 1, 0},
    {"Fold", fold, 1, 0},
    {"Spectrogram", spectrogram, 1, 0},
    {"InverseSpectrogram", inverse_spectrogram, 1, 0},
    {0},
};
