/* Conversion among the element types, plain or quantised. */
#include "../../core/block.h"
#include "../../core/realm.h"
#include "../../tenon.h"
#include "../kernels.h"
#include "../numbers.h"

/* Holds any of the integers. */
__extension__ typedef __int128 whole;

#define INTEGERS(X)                                                                                          \
  X(TENON_INT8, int8_t, INT8_MIN, INT8_MAX)                                                                  \
  X(TENON_INT16, int16_t, INT16_MIN, INT16_MAX)                                                              \
  X(TENON_INT32, int32_t, INT32_MIN, INT32_MAX)                                                              \
  X(TENON_INT64, int64_t, INT64_MIN, INT64_MAX)                                                              \
  X(TENON_UINT8, uint8_t, 0, UINT8_MAX)                                                                      \
  X(TENON_UINT16, uint16_t, 0, UINT16_MAX)                                                                   \
  X(TENON_UINT32, uint32_t, 0, UINT32_MAX)                                                                   \
  X(TENON_UINT64, uint64_t, 0, UINT64_MAX)

static const struct range {
  int64_t least;
  uint64_t most;
} ranges[TENON_DTYPE_COUNT] = {
#define X(dtype, type, least, most) [dtype] = {least, most},
    INTEGERS(X)
#undef X
};

static bool is_half(tenon_dtype dtype) { return dtype == TENON_FLOAT16 || dtype == TENON_BFLOAT16; }
static bool is_float(tenon_dtype dtype) { return dtype <= TENON_BFLOAT16; }
static bool fits_bits(tenon_dtype dtype, int bits) {
  return ranges[dtype].most && ranges[dtype].most >> bits == 0;
}

static inline whole read_whole(const void *from, tenon_dtype dtype, size_t i) {
  switch (dtype) {
#define X(dtype, type, least, most)                                                                          \
  case dtype: return ((const type *)from)[i];
    INTEGERS(X)
#undef X
    default: return ((const uint8_t *)from)[i] != 0;
  }
}

static inline void write_whole(void *to, tenon_dtype dtype, size_t i, whole value) {
  switch (dtype) {
#define X(dtype, type, least, most)                                                                          \
  case dtype: ((type *)to)[i] = (type)(value < least ? least : value > most ? most : value); break;
    INTEGERS(X)
#undef X
    default: ((uint8_t *)to)[i] = value != 0;
  }
}

static inline double read_float(const void *from, tenon_dtype dtype, size_t i) {
  if (is_half(dtype)) return float_from_half(((const uint16_t *)from)[i], dtype);
  return dtype == TENON_FLOAT32 ? ((const float *)from)[i] : ((const double *)from)[i];
}

static inline whole truncated(double value) {
  if (value > -0x1p63 && value < 0x1p63) return (int64_t)value;
  return value >= 0x1p64 ? UINT64_MAX : value > 0 ? (whole)(uint64_t)value : value < 0 ? INT64_MIN : 0;
}

static inline void write_float(void *to, tenon_dtype dtype, size_t i, double value) {
  if (is_half(dtype))
    ((uint16_t *)to)[i] = half_from_double(value, dtype);
  else if (dtype == TENON_FLOAT32)
    ((float *)to)[i] = (float)value;
  else if (dtype == TENON_FLOAT64)
    ((double *)to)[i] = value;
  else
    write_whole(to, dtype, i, dtype == TENON_BOOL ? value != 0 : truncated(value));
}

/* For a narrower float, the bits that a double would drop are kept as one, so that it is rounded only once.
 */
static inline double widened(whole value, tenon_dtype target) {
  uint64_t size = (uint64_t)(value < 0 ? -value : value);
  if (size >> 53 && target != TENON_FLOAT64) size = (size & ~0x7ffull) | (size & 0x7ff ? 0x800 : 0);
  return value < 0 ? -(double)size : (double)size;
}

static void cast_each(void *to, tenon_dtype target, const void *from, tenon_dtype source, size_t count) {
  for (size_t i = 0; i < count; i++) {
    if (is_float(source))
      write_float(to, target, i, read_float(from, source, i));
    else if (is_float(target))
      write_float(to, target, i, widened(read_whole(from, source, i), target));
    else
      write_whole(to, target, i, read_whole(from, source, i));
  }
}

/* Between float32 and integers of at most 32 bits. */
static void convert_quantised(const kernels *use, void *to, tenon_dtype target, const void *from,
                              tenon_dtype source, float scale, int64_t zero_point, size_t count) {
  const tenon_dtype dtype = is_float(source) ? target : source;
  const int64_t least = ranges[dtype].least, most = (int64_t)ranges[dtype].most;
  if (fits_bits(dtype, 16) && zero_point >= -65536 && zero_point <= 65536) {
    quantiser how = {dtype, scale, (int32_t)zero_point, (int32_t)least, (int32_t)most};
    if (is_float(source))
      use->quantise(from, to, how, count);
    else
      use->dequantise(from, to, how, count);
    return;
  }
  for (size_t i = 0; i < count; i++) {
    if (is_float(source))
      write_whole(to, dtype, i, quantised(((const float *)from)[i], scale, zero_point, least, most));
    else
      ((float *)to)[i] = (float)((double)((int64_t)read_whole(from, dtype, i) - zero_point) * scale);
  }
}

int32_t tenon_cast(int32_t simd, double target_address, int32_t target, double source_address, int32_t source,
                   double length, double scale, double zero_point) {
  const kernels *use = kernels_for(simd);
  uint8_t *to, *from;
  size_t count;
  if (!to_pointer(target_address, &to) || !to_pointer(source_address, &from) || !to_size(length, &count) ||
      (uint32_t)target >= TENON_STRING || (uint32_t)source >= TENON_STRING ||
      !(zero_point >= -0x1p32 && zero_point <= 0x1p32) ||
      (scale &&
       !(source == TENON_FLOAT32 ? fits_bits(target, 32) : target == TENON_FLOAT32 && fits_bits(source, 32))))
    return realm_fail(TENON_INVALID_ARGUMENT,
                      "A cast needs two addresses, dtypes that it can join and a length");
  if (scale)
    convert_quantised(use, to, target, from, source, (float)scale, (int64_t)zero_point, count);
  else if (target == TENON_FLOAT32 && fits_bits(source, 16))
    convert_quantised(use, to, target, from, source, 1, 0, count);
  else if (source == TENON_FLOAT32 && is_half(target))
    use->to_half((const float *)from, (uint16_t *)to, target, count);
  else if (target == TENON_FLOAT32 && is_half(source))
    use->from_half((const uint16_t *)from, (float *)to, source, count);
  else
    cast_each(to, target, from, source, count);
  return TENON_OK;
}
