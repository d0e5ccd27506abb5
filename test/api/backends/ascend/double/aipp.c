/* A TEST DOUBLE of AscendCL: AIPP, a pixel at a time from the documented arithmetic. It shares no code with
 * Tenon's. */
#include <math.h>

#include "double.h"

/* The hidden input holds as many bytes as the real parameters, in a layout of the double's own. */
typedef struct stored_frame {
  int16_t numbers[sizeof(frame_settings) / 8], count;
} stored_frame;

typedef struct stored_item {
  int32_t places[10];
  float mean[3], min[3], factor[3];
} stored_item;

_Static_assert(sizeof(stored_frame) <= 64 && sizeof(stored_item) <= 96, "the hidden input's size");

size_t frame_size(int64_t format, int64_t width, int64_t height) {
  const size_t pixels = (size_t)(width * height);
  return format == ACL_YUV420SP_U8 ? pixels * 3 / 2
                                   : pixels * (format == ACL_XRGB8888_U8 ? 4
                                               : format == ACL_RGB888_U8 ? 3
                                                                         : 1);
}

/* The nearest float16: 11 significant bits, and nothing finer than 2 to the -24. */
static double half(double value) {
  int exponent;
  frexp(value, &exponent);
  const double step = ldexp(1, exponent < -13 ? -24 : exponent - 11), near = nearbyint(value / step) * step;
  return fabs(near) > 65504 ? copysign(INFINITY, value) : near;
}

static void read_pixel(const frame_settings *how, const uint8_t *frame, int64_t x, int64_t y,
                       int64_t pixel[3]) {
  const int64_t at = y * how->width + x;
  if (how->format == ACL_YUV400_U8) {
    pixel[0] = frame[at], pixel[1] = pixel[2] = 0;
    return;
  }
  const bool is_yuv = how->format == ACL_YUV420SP_U8;
  if (is_yuv) {
    const uint8_t *chroma = frame + how->width * (how->height + y / 2) + x / 2 * 2;
    pixel[0] = frame[at], pixel[1] = chroma[0], pixel[2] = chroma[1];
  } else {
    const uint8_t *bytes = how->format == ACL_RGB888_U8 ? frame + 3 * at : frame + 4 * at + how->swaps_ax;
    for (int c = 0; c < 3; c++) pixel[c] = bytes[c];
  }
  if (how->swaps_rb_uv) {
    const int64_t last = pixel[2];
    pixel[2] = pixel[is_yuv];
    pixel[is_yuv] = last;
  }
  if (!how->converts) return;
  const int64_t before[3] = {pixel[0], pixel[1], pixel[2]};
  for (int c = 0; c < 3; c++) {
    double sum = 0;
    for (int j = 0; j < 3; j++)
      sum += (double)(how->matrix[3 * c + j] * (before[j] - (is_yuv ? how->input_bias[j] : 0)));
    pixel[c] =
        (int64_t)fmin(fmax(floor(sum / 256 + 0.5) + (double)(is_yuv ? 0 : how->output_bias[c]), 0), 255);
  }
}

static int64_t output_width(const frame_settings *frame, const item_settings *item) {
  return (item->crops ? item->width : frame->width) + (item->pads ? item->left + item->right : 0);
}

static int64_t output_height(const frame_settings *frame, const item_settings *item) {
  return (item->crops ? item->height : frame->height) + (item->pads ? item->top + item->bottom : 0);
}

static bool convert(const frame_settings *how, const item_settings *item, const uint8_t *frames, int64_t n,
                    bool is_nhwc, network_tensor *to) {
  const int64_t channels = to->dims[is_nhwc ? 3 : 1], height = to->dims[is_nhwc ? 1 : 2],
                width = to->dims[is_nhwc ? 2 : 3];
  if (to->type != 1 || channels > 3 || width != output_width(how, item) || height != output_height(how, item))
    return false;
  const uint8_t *frame = frames + (size_t)n * frame_size(how->format, how->width, how->height);
  float *image = (float *)to->data + n * channels * height * width;
  for (int64_t y = 0; y < height; y++)
    for (int64_t x = 0; x < width; x++) {
      const bool is_border = item->pads && (x < item->left || x >= width - item->right || y < item->top ||
                                            y >= height - item->bottom);
      int64_t pixel[3] = {0};
      if (!is_border)
        read_pixel(how, frame, x - (item->pads ? item->left : 0) + (item->crops ? item->x : 0),
                   y - (item->pads ? item->top : 0) + (item->crops ? item->y : 0), pixel);
      for (int64_t c = 0; c < channels; c++)
        image[is_nhwc ? (y * width + x) * channels + c : (c * height + y) * width + x] =
            is_border ? 0
                      : (float)half(half(half((double)pixel[c] - item->mean[c]) - half(item->min[c])) *
                                    half(item->factor[c]));
    }
  double_count("frames converted", 1);
  return true;
}

bool convert_static(const model *self, size_t index, const aclmdlDataset *inputs, network_tensor *to) {
  const int source = self->inputs[index].source;
  const bool is_nhwc = self->defined.inputs[source].format == NHWC;
  frame_settings how = self->defined.inputs[source].frame;
  if (!how.width) how.height = to->dims[is_nhwc ? 1 : 2], how.width = to->dims[is_nhwc ? 2 : 3];
  const uint8_t *frames =
      entry_bytes(inputs, index, (size_t)to->dims[0] * frame_size(how.format, how.width, how.height));
  for (int64_t n = 0; n < to->dims[0]; n++)
    if (!frames || !convert(&how, &self->defined.inputs[source].item, frames, n, is_nhwc, to)) return false;
  return true;
}

bool convert_dynamic(const model *self, size_t index, const aclmdlDataset *inputs, network_tensor *to) {
  uint8_t *parameters = entry_bytes(inputs, index + 1, self->inputs[index + 1].size);
  const stored_frame *stored = (const stored_frame *)parameters;
  if (!parameters || stored->count < to->dims[0]) return false;
  int64_t numbers[sizeof(frame_settings) / 8];
  frame_settings how;
  for (size_t i = 0; i < sizeof numbers / 8; i++) numbers[i] = stored->numbers[i];
  memcpy(&how, numbers, sizeof how);
  const uint8_t *frames =
      entry_bytes(inputs, index, (size_t)to->dims[0] * frame_size(how.format, how.width, how.height));
  for (int64_t n = 0; n < to->dims[0]; n++) {
    const stored_item *each = (const stored_item *)(parameters + 64 + 96 * n);
    const int32_t *p = each->places;
    item_settings item = {p[0], p[1], p[2], p[3], p[4], p[5], p[6], p[7], p[8], p[9], {0}, {0}, {0}};
    for (int c = 0; c < 3; c++)
      item.mean[c] = each->mean[c], item.min[c] = each->min[c], item.factor[c] = each->factor[c];
    if (!frames ||
        !convert(&how, &item, frames, n, self->defined.inputs[self->inputs[index].source].format == NHWC, to))
      return false;
  }
  /* Nothing promises that an input outlasts a run. */
  memset(parameters, JUNK, self->inputs[index + 1].size);
  return true;
}

EXPORT aclError aclmdlSetInputAIPP(uint32_t id, aclmdlDataset *inputs, size_t index,
                                   const aclmdlAIPP *given) {
  STEP(FAILED);
  const model *self = find_model(id);
  RULE(self && double_is(given, "AIPP") && index < self->input_count, INVALID);
  RULE(self->inputs[index].aipp == ACL_DYNAMIC_AIPP_NODE, INVALID);
  const port *image = &self->inputs[index - 1];
  const frame_settings *frame = &given->frame;
  const int64_t *largest = self->input_shapes[self->largest][image->source].dims;
  const int64_t *sides = largest + (self->defined.inputs[image->source].format == NHWC ? 1 : 2);
  const bool is_yuv = frame->format == ACL_YUV420SP_U8;
  uint8_t *parameters = entry_bytes(inputs, index, 64 + 96 * given->count);
  RULE(parameters && (int64_t)given->count == largest[0] && frame->format && frame->width, INVALID);
  RULE(given->count * frame_size(frame->format, frame->width, frame->height) <= image->size, INVALID);
  RULE(!is_yuv || (frame->width % 2 == 0 && frame->height % 2 == 0), INVALID);
  RULE(!(frame->format == ACL_YUV400_U8 && frame->converts) &&
           !(frame->format != ACL_XRGB8888_U8 && frame->swaps_ax),
       INVALID);
  for (size_t n = 0; n < given->count; n++) {
    const item_settings *i = &given->items[n];
    RULE(!i->crops || (i->x + i->width <= frame->width && i->y + i->height <= frame->height), INVALID);
    RULE(!i->crops || !is_yuv || (i->x % 2 == 0 && i->y % 2 == 0), INVALID);
    RULE(output_height(frame, i) == sides[0] && output_width(frame, i) == sides[1], INVALID);
    REFUSE_IF(!ON_BOARD && i->pads && sides[1] > 1080, INVALID,
              "EH9999: this chip pads up to a width of 1080");
    stored_item *each = (stored_item *)(parameters + 64 + 96 * n);
    const int64_t places[] = {i->crops, i->x,   i->y,      i->width, i->height,
                              i->pads,  i->top, i->bottom, i->left,  i->right};
    for (int k = 0; k < 10; k++) each->places[k] = (int32_t)places[k];
    for (int c = 0; c < 3; c++)
      each->mean[c] = (float)i->mean[c], each->min[c] = (float)i->min[c],
      each->factor[c] = (float)i->factor[c];
  }
  int64_t numbers[sizeof *frame / 8];
  memcpy(numbers, frame, sizeof numbers);
  stored_frame *stored = (stored_frame *)parameters;
  for (size_t i = 0; i < sizeof numbers / 8; i++) stored->numbers[i] = (int16_t)numbers[i];
  stored->count = (int16_t)given->count;
  return 0;
}

EXPORT aclError aclmdlGetAippType(uint32_t id, size_t index, aclmdlInputAippType *type, size_t *attached) {
  STEP(FAILED);
  const model *self = find_model(id);
  RULE(self && index < self->input_count, INVALID);
  *type = self->inputs[index].aipp;
  *attached = *type == ACL_DATA_WITH_DYNAMIC_AIPP ? index + 1 : 0xffffffff;
  return 0;
}

EXPORT aclError aclmdlGetFirstAippInfo(uint32_t id, size_t index, aclAippInfo *info) {
  STEP(FAILED);
  const model *self = find_model(id);
  RULE(self && index < self->input_count && self->inputs[index].source >= 0 && !info->aippExtend, INVALID);
  if (!self->inputs[index].aipp) return 145015;
  const int source = self->inputs[index].source;
  memset(info, JUNK, offsetof(aclAippInfo, aippExtend));
  info->inputFormat = (aclAippInputFormat)self->defined.inputs[source].frame.format;
  info->srcImageSizeW = (int32_t)self->defined.inputs[source].frame.width;
  info->srcImageSizeH = (int32_t)self->defined.inputs[source].frame.height;
  info->srcFormat = (aclFormat)self->defined.inputs[source].format;
  info->srcDatatype = 0;
  info->srcDimNum = 4;
  info->shapeCount = self->defined.gear_count ? (size_t)self->defined.gear_count : 1;
  for (size_t gear = 0; gear < info->shapeCount; gear++) {
    shape original = self->input_shapes[gear][source];
    if (self->defined.shaping == OPEN) original = shape_of(&self->net.inputs[source]);
    write_dims(&info->outDims[gear].srcDims, &original);
  }
  return 0;
}
