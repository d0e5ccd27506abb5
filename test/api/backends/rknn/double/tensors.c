/* The TEST DOUBLE's arithmetic, an element at a time: types, layouts, normalisation and quantisation. */
#include <math.h>

#include "double.h"

size_t size_of_type(uint32_t type) {
  static const size_t sizes[] = {4, 2, 1, 1, 2, 2, 4, 4, 8, 1, 1};
  return sizes[type];
}

static double from_half(uint16_t bits) {
  int exponent = bits >> 10 & 31;
  double size = exponent == 31 ? INFINITY
                               : ldexp((bits & 1023) + (exponent ? 1024 : 0), (exponent ? exponent : 1) - 25);
  return bits >> 15 ? -size : size;
}

static uint16_t to_half(double value) {
  int exponent = fabs(value) < 0x1p-14 ? -14 : ilogb(value);
  double bits =
      !isfinite(value) ? 0x7c00 : (exponent + 14) * 1024 + nearbyint(ldexp(fabs(value), 10 - exponent));
  return (uint16_t)((value < 0 ? 0x8000 : 0) | (uint16_t)fmin(bits, 0x7c00));
}

static double get(const void *data, uint32_t type, size_t at) {
  switch (type) {
    case RKNN_TENSOR_FLOAT32: return ((const float *)data)[at];
    case RKNN_TENSOR_FLOAT16: return from_half(((const uint16_t *)data)[at]);
    case RKNN_TENSOR_INT8: return ((const int8_t *)data)[at];
    case RKNN_TENSOR_INT16: return ((const int16_t *)data)[at];
    case RKNN_TENSOR_INT32: return ((const int32_t *)data)[at];
    case RKNN_TENSOR_INT64: return (double)((const int64_t *)data)[at];
    default: return ((const uint8_t *)data)[at];
  }
}

static double within(double value, double least, double most) {
  return fmin(fmax(nearbyint(value), least), most);
}

static void put(void *data, uint32_t type, size_t at, double value) {
  switch (type) {
    case RKNN_TENSOR_FLOAT32: ((float *)data)[at] = (float)value; break;
    case RKNN_TENSOR_FLOAT16: ((uint16_t *)data)[at] = to_half(value); break;
    case RKNN_TENSOR_INT8: ((int8_t *)data)[at] = (int8_t)within(value, -128, 127); break;
    case RKNN_TENSOR_INT16: ((int16_t *)data)[at] = (int16_t)within(value, -32768, 32767); break;
    case RKNN_TENSOR_INT32: ((int32_t *)data)[at] = (int32_t)value; break;
    case RKNN_TENSOR_INT64: ((int64_t *)data)[at] = (int64_t)value; break;
    default: ((uint8_t *)data)[at] = (uint8_t)within(value, 0, 255);
  }
}

static double step_of(const description *self) {
  return self->qnt_type == RKNN_TENSOR_QNT_DFP ? ldexp(1, -(int)self->fl) : self->scale;
}

static double zero_of(const description *self) {
  return self->qnt_type == RKNN_TENSOR_QNT_DFP ? 0 : self->zp;
}

static double real_of(const description *self, double stored) {
  return (stored - zero_of(self)) * step_of(self);
}

static double stored_of(const description *self, double real) {
  union {
    float f;
    uint16_t h;
    int16_t s;
    int32_t i;
    int64_t l;
  } storage, *cell = &storage;
  put(cell, (uint32_t)self->type, 0, real / step_of(self) + zero_of(self));
  return get(cell, (uint32_t)self->type, 0);
}

static uint32_t rounded_up(size_t count, size_t unit) { return (uint32_t)((count + unit - 1) / unit * unit); }

/* As on a board, a 4-D input is NHWC and an output NCHW; natively, an image's rows are aligned and the rest
 * is NC1HWC2. */
rknn_tensor_attr attributes_of(const tensor *self, bool is_native) {
  const description *stored = &self->stored;
  const network_tensor *source = self->source;
  const size_t unit = (size_t)double_setting("groupBytes", 16), size = size_of_type((uint32_t)stored->type);
  rknn_tensor_attr result = {.index = self->index,
                             .n_dims = (uint32_t)source->rank,
                             .n_elems = (uint32_t)network_count(source),
                             .fmt = source->rank == 4 ? RKNN_TENSOR_NCHW : RKNN_TENSOR_UNDEFINED,
                             .type = (uint32_t)stored->type,
                             .qnt_type = (uint32_t)stored->qnt_type,
                             .fl = (int8_t)stored->fl,
                             .zp = (int32_t)stored->zp,
                             .scale = stored->scale,
                             .h_stride = JUNK};
  snprintf(result.name, sizeof result.name, "%s", source->name);
  for (size_t i = 0; i < source->rank; i++) result.dims[i] = (uint32_t)source->dims[i];
  result.size = result.n_elems * (uint32_t)size;
  result.size_with_stride = rounded_up(result.size, unit);
  if (source->rank != 4 || result.type >= RKNN_TENSOR_INT32) return result;

  const uint32_t n = result.dims[0], c = result.dims[1], h = result.dims[2], w = result.dims[3],
                 c2 = (uint32_t)(unit / size);
  const bool is_image = self->is_input && (c == 1 || c == 3 || c == 4);
  if (self->is_input) {
    result.fmt = RKNN_TENSOR_NHWC;
    result.w_stride = is_image ? rounded_up(w, c2) : w;
    memcpy(result.dims, (uint32_t[]){n, h, w, c}, 4 * sizeof n);
  }
  result.size_with_stride = n * h * (is_image ? result.w_stride * c : w * rounded_up(c, c2)) * (uint32_t)size;
  if (is_native && !is_image) {
    result.fmt = RKNN_TENSOR_NC1HWC2;
    result.n_dims = 5;
    /* An output has an even number of groups. One whose pixels are no multiple of 4 is one row that is. */
    const uint32_t groups = rounded_up(c, self->is_input ? c2 : 2 * c2) / c2;
    const bool is_one_row = !self->is_input && h * w % 4;
    memcpy(result.dims,
           (uint32_t[]){n, groups, is_one_row ? 1 : h, is_one_row ? rounded_up(h * w, 4) : w, c2},
           5 * sizeof n);
    result.n_elems = n * groups * result.dims[2] * result.dims[3] * c2;
    result.size = result.size_with_stride = result.n_elems * (uint32_t)size;
  }
  result.size_with_stride += (uint32_t)double_setting("spareBytes", 0);
  return result;
}

/* Where the network's element `at` is in this form. */
static size_t place_of(const tensor *self, const rknn_tensor_attr *form, size_t at) {
  if (form->fmt != RKNN_TENSOR_NHWC && form->fmt != RKNN_TENSOR_NC1HWC2) return at;
  const size_t channels = (size_t)self->source->dims[1], height = (size_t)self->source->dims[2],
               width = (size_t)self->source->dims[3];
  const size_t x = at % width, y = at / width % height, c = at / width / height % channels,
               n = at / width / height / channels;
  const size_t columns = form->w_stride ? form->w_stride : width,
               rows = form->h_stride ? form->h_stride : height;
  if (form->fmt == RKNN_TENSOR_NHWC) return ((n * rows + y) * columns + x) * channels + c;
  const size_t c1 = form->dims[1], c2 = form->dims[4];
  const size_t pixels = self->is_input ? rows * columns : form->dims[2] * form->dims[3];
  return ((n * c1 + c / c2) * pixels + y * columns + x) * c2 + c % c2;
}

size_t extent_of(const tensor *self, const rknn_tensor_attr *form) {
  return (place_of(self, form, network_count(self->source) - 1) + 1) * size_of_type(form->type);
}

void read_input(tensor *self, const rknn_tensor_attr *form, const void *data) {
  const network_tensor *source = self->source;
  const size_t count = network_count(source);
  self->values = realloc(self->values, count * sizeof *self->values);
  for (size_t at = 0; at < count; at++) {
    double value = get(data, form->type, place_of(self, form, at));
    if (source->rank == 4 && !form->pass_through) {
      size_t c = at / (size_t)(source->dims[2] * source->dims[3]) % (size_t)source->dims[1] % 8;
      value = (value - self->stored.mean[c]) / self->stored.std[c];
    }
    self->values[at] = form->pass_through ? value : stored_of(&self->stored, value);
  }
}

void write_output(const tensor *self, const rknn_tensor_attr *form, void *data) {
  for (size_t at = 0, count = network_count(self->source); at < count; at++) {
    double value = self->values[at];
    put(data, form->type, place_of(self, form, at),
        form->type == RKNN_TENSOR_FLOAT32 ? real_of(&self->stored, value) : value);
  }
}

static uint32_t type_in_network(const network_tensor *source) {
  enum { INT32 = 6, INT64, BOOL = 9 };
  return source->type == INT32   ? RKNN_TENSOR_INT32
         : source->type == INT64 ? RKNN_TENSOR_INT64
         : source->type == BOOL  ? RKNN_TENSOR_BOOL
                                 : RKNN_TENSOR_FLOAT32;
}

bool compute(context *self) {
  tensor *outputs = self->tensors + self->network.input_count;
  for (tensor *input = self->tensors; input < outputs; input++) {
    network_tensor *source = input->source;
    source->data = calloc(1, network_bytes(source));
    for (size_t at = 0, count = network_count(source); input->values && at < count; at++)
      put(source->data, type_in_network(source), at, real_of(&input->stored, input->values[at]));
  }
  bool has_run = network_run(&self->network);
  for (tensor *input = self->tensors; input < outputs; input++) free(input->source->data);
  for (tensor *output = outputs; has_run && output < self->tensors + self->tensor_count; output++) {
    const size_t count = network_count(output->source);
    output->values = realloc(output->values, count * sizeof *output->values);
    for (size_t at = 0; at < count; at++)
      output->values[at] =
          stored_of(&output->stored, get(output->source->data, type_in_network(output->source), at));
  }
  return has_run;
}

void forget_values(context *self) {
  for (tensor *each = self->tensors; each < self->tensors + self->tensor_count; each++) {
    free(each->values);
    each->values = NULL;
  }
}
