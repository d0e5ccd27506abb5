/* The vector kernels' primitives on NEON, where a vector is one lane of 16 bytes. */
#include "kernels.h"

#ifdef __aarch64__
#include <arm_neon.h>
#include <string.h>

#define LANES 1
#define KERNEL static
#include "vector.h"

PRIMITIVE ints load_lanes(const uint8_t *from, size_t step) { return (void)step, load(from); }
PRIMITIVE void store_lanes(uint8_t *to, size_t step, ints value) { (void)step, store(to, value); }
PRIMITIVE ints load_windows(const uint8_t *row, const int32_t *starts) { return load(row + starts[0]); }

PRIMITIVE int32_t word_at(const uint8_t *from) {
  int32_t word;
  memcpy(&word, from, sizeof word);
  return word;
}

PRIMITIVE ints load_words(const uint8_t *row, const int32_t *starts) {
  return (ints){word_at(row + starts[0]), word_at(row + starts[1]), word_at(row + starts[2]),
                word_at(row + starts[3])};
}

PRIMITIVE ints load_longs(const uint8_t *row, const int32_t *starts) {
  return (ints)vcombine_u8(vld1_u8(row + starts[0]), vld1_u8(row + starts[1]));
}

PRIMITIVE ints shuffle(ints bytes, ints picks) {
  return (ints)vqtbl1q_u8((uint8x16_t)bytes, (uint8x16_t)picks);
}

PRIMITIVE ints low_then_high(ints a, ints b) {
  return (ints)vcombine_s32(vget_low_s32((int32x4_t)a), vget_high_s32((int32x4_t)b));
}

#define ZIP(half)                                                                                            \
  (size == 1   ? (ints)vzip##half##q_u8((uint8x16_t)a, (uint8x16_t)b)                                        \
   : size == 2 ? (ints)vzip##half##q_u16((uint16x8_t)a, (uint16x8_t)b)                                       \
   : size == 4 ? (ints)vzip##half##q_u32((uint32x4_t)a, (uint32x4_t)b)                                       \
               : (ints)vzip##half##q_u64((uint64x2_t)a, (uint64x2_t)b))
PRIMITIVE ints zip_low(ints a, ints b, size_t size) { return ZIP(1); }
PRIMITIVE ints zip_high(ints a, ints b, size_t size) { return ZIP(2); }

PRIMITIVE ints multiply_pairs(ints a, ints b) {
  int16x8_t x = (int16x8_t)a, y = (int16x8_t)b;
  return (ints)vpaddq_s32(vmull_s16(vget_low_s16(x), vget_low_s16(y)), vmull_high_s16(x, y));
}

PRIMITIVE ints pack_levels(ints a, ints b) {
  return (ints)vshrq_n_u16(vqmovun_high_s32(vqmovun_s32((int32x4_t)a), (int32x4_t)b), 8);
}

PRIMITIVE ints lesser(ints a, ints b) { return (ints)vminq_s32((int32x4_t)a, (int32x4_t)b); }
PRIMITIVE ints greater(ints a, ints b) { return (ints)vmaxq_s32((int32x4_t)a, (int32x4_t)b); }

PRIMITIVE ints round_between(floats value, floats least, floats most) {
  return (ints)vcvtnq_s32_f32(
      vminq_f32(vmaxq_f32((float32x4_t)value, (float32x4_t)least), (float32x4_t)most));
}

PRIMITIVE ints load_widened(const void *from, tenon_dtype dtype) {
  if (dtype == TENON_INT16) return (ints)vmovl_s16(vld1_s16(from));
  if (dtype == TENON_UINT16) return (ints)vmovl_u16(vld1_u16(from));
  int32x2_t bytes = vdup_n_s32(word_at(from));
  return dtype == TENON_INT8 ? (ints)vmovl_s16(vget_low_s16(vmovl_s8((int8x8_t)bytes)))
                             : (ints)vmovl_u16(vget_low_u16(vmovl_u8((uint8x8_t)bytes)));
}

PRIMITIVE void store_narrowed(void *to, ints value, size_t size) {
  if (size == 1)
    memcpy(to, &(int32_t){shuffle(value, splat(0x0c080400))[0]}, sizeof(int32_t));
  else
    vst1_s16(to, vmovn_s32((int32x4_t)value));
}

PRIMITIVE floats load_float16(const uint16_t *from) {
  return (floats)vcvt_f32_f16((float16x4_t)vld1_u16(from));
}

PRIMITIVE void store_float16(uint16_t *to, floats value) {
  vst1_u16(to, (uint16x4_t)vcvt_f16_f32((float32x4_t)value));
}

#include "vector-filter.h"
#include "vector-image.h"
#include "vector-tensor.h"
#include "vector-warp.h"

/* Every 64-bit Arm CPU has it. */
const kernels *vector_kernels(void) {
  static const kernels table = VECTOR_KERNELS;
  return &table;
}
#endif
