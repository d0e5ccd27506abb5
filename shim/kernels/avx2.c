/* The vector kernels' primitives on AVX2, where a vector is two lanes of 16 bytes. */
#include "kernels.h"

#ifdef __x86_64__
#include <cpuid.h>
#include <immintrin.h>
#include <stdatomic.h>
#include <string.h>

#define LANES 2
#define KERNEL static __attribute__((target("avx2,f16c")))
#include "vector.h"

#define BITS(value) ((__m256i)(value))

/* GCC 9 has neither _mm256_loadu2_m128i nor its store. */
PRIMITIVE ints load_two(const uint8_t *low, const uint8_t *high) {
  return (ints)_mm256_inserti128_si256(_mm256_castsi128_si256(_mm_loadu_si128((const void *)low)),
                                       _mm_loadu_si128((const void *)high), 1);
}

PRIMITIVE ints load_lanes(const uint8_t *from, size_t step) { return load_two(from, from + step); }

PRIMITIVE void store_lanes(uint8_t *to, size_t step, ints value) {
  _mm_storeu_si128((void *)to, _mm256_castsi256_si128(BITS(value)));
  _mm_storeu_si128((void *)(to + step), _mm256_extracti128_si256(BITS(value), 1));
}

PRIMITIVE ints load_windows(const uint8_t *row, const int32_t *starts) {
  return load_two(row + starts[0], row + starts[4]);
}

/* Broadcasts and blends use neither the shuffle units nor a gather, which is slow on many CPUs. */
PRIMITIVE __m256i word_at(const uint8_t *from) {
  int32_t word;
  memcpy(&word, from, sizeof word);
  return _mm256_set1_epi32(word);
}

PRIMITIVE __m256i long_at(const uint8_t *from) {
  int64_t word;
  memcpy(&word, from, sizeof word);
  return _mm256_set1_epi64x(word);
}

PRIMITIVE ints load_words(const uint8_t *row, const int32_t *starts) {
#define PAIR(i) _mm256_blend_epi32(word_at(row + starts[i]), word_at(row + starts[i + 1]), 0xaa)
  return (ints)_mm256_blend_epi32(_mm256_blend_epi32(PAIR(0), PAIR(2), 0xcc),
                                  _mm256_blend_epi32(PAIR(4), PAIR(6), 0xcc), 0xf0);
#undef PAIR
}

PRIMITIVE ints load_longs(const uint8_t *row, const int32_t *starts) {
#define PAIR(i) _mm256_blend_epi32(long_at(row + starts[i]), long_at(row + starts[i + 1]), 0xcc)
  return (ints)_mm256_blend_epi32(PAIR(0), PAIR(4), 0xf0);
#undef PAIR
}

PRIMITIVE ints shuffle(ints bytes, ints picks) { return (ints)_mm256_shuffle_epi8(BITS(bytes), BITS(picks)); }

PRIMITIVE ints low_then_high(ints a, ints b) { return (ints)_mm256_blend_epi32(BITS(a), BITS(b), 0xcc); }

#define ZIP(half)                                                                                            \
  (ints)(size == 1   ? _mm256_unpack##half##_epi8(BITS(a), BITS(b))                                          \
         : size == 2 ? _mm256_unpack##half##_epi16(BITS(a), BITS(b))                                         \
         : size == 4 ? _mm256_unpack##half##_epi32(BITS(a), BITS(b))                                         \
                     : _mm256_unpack##half##_epi64(BITS(a), BITS(b)))
PRIMITIVE ints zip_low(ints a, ints b, size_t size) { return ZIP(lo); }
PRIMITIVE ints zip_high(ints a, ints b, size_t size) { return ZIP(hi); }

PRIMITIVE ints multiply_pairs(ints a, ints b) { return (ints)_mm256_madd_epi16(BITS(a), BITS(b)); }

PRIMITIVE ints pack_levels(ints a, ints b) {
  return (ints)_mm256_srli_epi16(_mm256_packus_epi32(BITS(a), BITS(b)), 8);
}

PRIMITIVE ints lesser(ints a, ints b) { return (ints)_mm256_min_epi32(BITS(a), BITS(b)); }
PRIMITIVE ints greater(ints a, ints b) { return (ints)_mm256_max_epi32(BITS(a), BITS(b)); }

PRIMITIVE ints round_between(floats value, floats least, floats most) {
  return (ints)_mm256_cvtps_epi32(_mm256_min_ps(_mm256_max_ps((__m256)value, (__m256)least), (__m256)most));
}

PRIMITIVE ints load_widened(const void *from, tenon_dtype dtype) {
  return (ints)(dtype == TENON_INT8    ? _mm256_cvtepi8_epi32(_mm_loadl_epi64(from))
                : dtype == TENON_UINT8 ? _mm256_cvtepu8_epi32(_mm_loadl_epi64(from))
                : dtype == TENON_INT16 ? _mm256_cvtepi16_epi32(_mm_loadu_si128(from))
                                       : _mm256_cvtepu16_epi32(_mm_loadu_si128(from)));
}

PRIMITIVE void store_narrowed(void *to, ints value, size_t size) {
  if (size == 1) {
    __m256i bytes = _mm256_shuffle_epi8(BITS(value), _mm256_set1_epi32(0x0c080400));
    _mm_storel_epi64(to,
                     _mm_blend_epi32(_mm256_castsi256_si128(bytes), _mm256_extracti128_si256(bytes, 1), 2));
  } else {
    __m256i words = _mm256_shuffle_epi8(BITS(value), _mm256_set1_epi64x(0x0d0c090805040100));
    _mm_storeu_si128(to, _mm256_castsi256_si128(_mm256_permute4x64_epi64(words, 8)));
  }
}

PRIMITIVE floats load_float16(const uint16_t *from) {
  return (floats)_mm256_cvtph_ps(_mm_loadu_si128((const void *)from));
}

PRIMITIVE void store_float16(uint16_t *to, floats value) {
  _mm_storeu_si128((void *)to, _mm256_cvtps_ph((__m256)value, _MM_FROUND_TO_NEAREST_INT));
}

#include "vector-filter.h"
#include "vector-image.h"
#include "vector-tensor.h"
#include "vector-warp.h"

static bool has_avx2(void) {
  const unsigned wanted = bit_OSXSAVE | bit_AVX | bit_F16C, vector_state = 6;
  unsigned a, b, c, d;
  if (!__get_cpuid(1, &a, &b, &c, &d) || (c & wanted) != wanted) return false;
  __asm__("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
  return (a & vector_state) == vector_state && __get_cpuid_count(7, 0, &a, &b, &c, &d) && (b & bit_AVX2);
}

const kernels *vector_kernels(void) {
  static const kernels table = VECTOR_KERNELS;
  /* A virtual machine takes microseconds to answer cpuid. */
  static const kernels *_Atomic best;
  if (!best) best = has_avx2() ? &table : &scalar_kernels;
  return best;
}
#endif
