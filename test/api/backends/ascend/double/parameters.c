/* A TEST DOUBLE of AscendCL: the object that gathers a dynamic AIPP's parameters. */
#include "double.h"

EXPORT aclmdlAIPP *aclmdlCreateAIPP(uint64_t count) {
  STEP(NULL);
  RULE(count >= 1 && count <= MOST_ITEMS, NULL);
  aclmdlAIPP *self = double_create("AIPP", sizeof *self);
  self->count = count;
  for (size_t i = 0; i < 3 * count; i++) self->items[i / 3].factor[i % 3] = 1;
  return self;
}

EXPORT aclError aclmdlDestroyAIPP(const aclmdlAIPP *self) {
  STEP(FAILED);
  RULE(double_is(self, "AIPP"), INVALID);
  double_destroy((void *)self);
  return 0;
}

static bool within(double value, double least, double most) { return value >= least && value <= most; }

#define SETTER(condition)                                                                                    \
  STEP(FAILED);                                                                                              \
  RULE(double_is(self, "AIPP") && (condition), INVALID)

EXPORT aclError aclmdlSetAIPPInputFormat(aclmdlAIPP *self, aclAippInputFormat format) {
  SETTER(within(format, 1, 4));
  self->frame.format = format;
  return 0;
}

EXPORT aclError aclmdlSetAIPPSrcImageSize(aclmdlAIPP *self, int32_t width, int32_t height) {
  SETTER(within(width, 2, 4096) && within(height, 1, 4096));
  self->frame.width = width, self->frame.height = height;
  return 0;
}

EXPORT aclError aclmdlSetAIPPRbuvSwapSwitch(aclmdlAIPP *self, int8_t on) {
  SETTER(within(on, 0, 1));
  self->frame.swaps_rb_uv = on;
  return 0;
}

EXPORT aclError aclmdlSetAIPPAxSwapSwitch(aclmdlAIPP *self, int8_t on) {
  SETTER(within(on, 0, 1));
  self->frame.swaps_ax = on;
  return 0;
}

EXPORT aclError aclmdlSetAIPPCscParams(aclmdlAIPP *self, int8_t on, int16_t a, int16_t b, int16_t c,
                                       int16_t d, int16_t e, int16_t f, int16_t g, int16_t h, int16_t i,
                                       uint8_t out0, uint8_t out1, uint8_t out2, uint8_t in0, uint8_t in1,
                                       uint8_t in2) {
  SETTER(within(on, 0, 1));
  if (!(self->frame.converts = on)) return 0;
  const int64_t matrix[] = {a, b, c, d, e, f, g, h, i}, out[] = {out0, out1, out2}, in[] = {in0, in1, in2};
  for (int at = 0; at < 9; at++) RULE(within((double)matrix[at], -32677, 32676), INVALID);
  memcpy(self->frame.matrix, matrix, sizeof matrix);
  memcpy(self->frame.output_bias, out, sizeof out);
  memcpy(self->frame.input_bias, in, sizeof in);
  return 0;
}

EXPORT aclError aclmdlSetAIPPCropParams(aclmdlAIPP *self, int8_t on, int32_t x, int32_t y, int32_t width,
                                        int32_t height, uint64_t n) {
  SETTER(n < self->count && within(on, 0, 1));
  item_settings *item = &self->items[n];
  if (!(item->crops = on)) return 0;
  RULE(within(x, 0, 4095) && within(y, 0, 4095) && within(width, 1, 4096) && within(height, 1, 4096),
       INVALID);
  item->x = x, item->y = y, item->width = width, item->height = height;
  return 0;
}

EXPORT aclError aclmdlSetAIPPPaddingParams(aclmdlAIPP *self, int8_t on, int32_t top, int32_t bottom,
                                           int32_t left, int32_t right, uint64_t n) {
  SETTER(n < self->count && within(on, 0, 1));
  item_settings *item = &self->items[n];
  if (!(item->pads = on)) return 0;
  RULE(within(top, 0, 32) && within(bottom, 0, 32) && within(left, 0, 32) && within(right, 0, 32), INVALID);
  item->top = top, item->bottom = bottom, item->left = left, item->right = right;
  return 0;
}

/* The fourth channel is checked and dropped. */
static bool set_channels(double *to, const double given[4], double least, double most) {
  memcpy(to, given, 3 * sizeof *to);
  for (int c = 0; c < 4; c++)
    if (!within(given[c], least, most)) return false;
  return true;
}

EXPORT aclError aclmdlSetAIPPDtcPixelMean(aclmdlAIPP *self, int16_t a, int16_t b, int16_t c, int16_t d,
                                          uint64_t n) {
  SETTER(n < self->count && set_channels(self->items[n].mean, (double[]){a, b, c, d}, 0, 255));
  return 0;
}

EXPORT aclError aclmdlSetAIPPDtcPixelMin(aclmdlAIPP *self, float a, float b, float c, float d, uint64_t n) {
  SETTER(n < self->count && set_channels(self->items[n].min, (double[]){a, b, c, d}, 0, 255));
  return 0;
}

EXPORT aclError aclmdlSetAIPPPixelVarReci(aclmdlAIPP *self, float a, float b, float c, float d, uint64_t n) {
  SETTER(n < self->count && set_channels(self->items[n].factor, (double[]){a, b, c, d}, -65504, 65504));
  return 0;
}
