/* Conversions of one number, without the maths library. */
#ifndef TENON_NUMBERS_H
#define TENON_NUMBERS_H

#include <string.h>

#include "../backend.h"

static inline int fraction_bits_of(tenon_dtype half) { return half == TENON_FLOAT16 ? 10 : 7; }

/* Rounds once, to the nearest with ties to even. A NaN keeps the top of its payload, as in hardware. */
static inline uint16_t half_from_double(double value, tenon_dtype half) {
  const int kept = fraction_bits_of(half), bias = (1 << (14 - kept)) - 1;
  const uint16_t infinity = (uint16_t)((2 * bias + 1) << kept);
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  const uint16_t sign = (bits >> 48) & 0x8000;
  const int exponent = (int)((bits >> 52) & 0x7ff) - 1023;
  uint64_t fraction = bits & ((1ull << 52) - 1);
  if (value != value) return sign | infinity | 1 << (kept - 1) | (uint16_t)(fraction >> (52 - kept));
  if (exponent > bias) return sign | infinity;

  const int stored = exponent > 1 - bias ? exponent : 1 - bias, dropped = 52 - kept + stored - exponent;
  if (dropped > 54) return sign;
  fraction |= 1ull << 52;
  fraction += (1ull << (dropped - 1)) - 1 + ((fraction >> dropped) & 1);
  /* The implicit bit, and any carry out of the fraction, add into the exponent. */
  return sign | (uint16_t)(((stored + bias - 1) << kept) + (int)(fraction >> dropped));
}

static inline float float_from_half(uint16_t bits, tenon_dtype half) {
  const uint32_t sign = (uint32_t)(bits & 0x8000) << 16, exponent = (bits >> 10) & 31, fraction = bits & 1023;
  uint32_t wide = (uint32_t)bits << 16;
  float value;
  if (half == TENON_FLOAT16 && exponent == 0) return (sign ? -0x1p-24f : 0x1p-24f) * (float)fraction;
  if (half == TENON_FLOAT16 && exponent == 31)
    wide = sign | (fraction ? 0x7fc00000 : 0x7f800000) | fraction << 13;
  if (half == TENON_FLOAT16 && exponent < 31) wide = sign | (exponent + 112) << 23 | fraction << 13;
  memcpy(&value, &wide, sizeof value);
  return value;
}

/* Divides in float32, rounds ties to even and saturates, as ONNX's QuantizeLinear does. NaN is 0. */
static inline int64_t quantised(float real, float scale, int64_t zero_point, int64_t least, int64_t most) {
  const float ratio = real / scale;
  if (ratio != ratio) return zero_point < least ? least : zero_point > most ? most : zero_point;
  if (ratio <= (double)(least - zero_point)) return least;
  if (ratio >= (double)(most - zero_point)) return most;
  /* Beside this, a double has no bits left for a fraction. */
  return (int64_t)(((double)ratio + 0x1.8p52) - 0x1.8p52) + zero_point;
}

#endif
