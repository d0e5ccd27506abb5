/* The vector kernels are written once, over the compiler's vector types and the primitives below. A file for
   an instruction set defines LANES (of 16 bytes) and KERNEL, includes this, defines the primitives, and
   includes each vector-*.h. */

#define PRIMITIVE KERNEL inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 16")
#define VECTOR_KERNELS                                                                                       \
  {sample,         blend, blend_to_float, warp,       pack,    filter_rows,                                  \
   filter_columns, move,  quantise,       dequantise, to_half, from_half}

enum { WIDTH = 4 * LANES };
typedef int32_t ints __attribute__((vector_size(16 * LANES)));
typedef uint32_t naturals __attribute__((vector_size(16 * LANES)));
typedef float floats __attribute__((vector_size(16 * LANES)));

PRIMITIVE ints load(const void *from) {
  ints value;
  memcpy(&value, from, sizeof value);
  return value;
}

PRIMITIVE void store(void *to, ints value) { memcpy(to, &value, sizeof value); }
PRIMITIVE ints splat(int32_t value) { return (ints){0} + value; }
PRIMITIVE floats to_floats(ints value) { return __builtin_convertvector(value, floats); }
PRIMITIVE ints levels_of(const int32_t *samples) {
  return (load(samples) + (1 << (SAMPLE_SHIFT - 1))) >> SAMPLE_SHIFT;
}

/* Each lane is `step` bytes after the last. */
PRIMITIVE ints load_lanes(const uint8_t *from, size_t step);
PRIMITIVE void store_lanes(uint8_t *to, size_t step, ints value);
/* A lane has four starts. These load 16 bytes from its first, 4 from each, and 8 from its first two. */
PRIMITIVE ints load_windows(const uint8_t *row, const int32_t *starts);
PRIMITIVE ints load_words(const uint8_t *row, const int32_t *starts);
PRIMITIVE ints load_longs(const uint8_t *row, const int32_t *starts);

/* These work within each lane. A pick of 0x80 gives zero. */
PRIMITIVE ints shuffle(ints bytes, ints picks);
PRIMITIVE ints low_then_high(ints a, ints b);
PRIMITIVE ints zip_low(ints a, ints b, size_t size);
PRIMITIVE ints zip_high(ints a, ints b, size_t size);
/* Multiplies signed 16-bit values, and adds each two. */
PRIMITIVE ints multiply_pairs(ints a, ints b);
/* clamp(value >> 8, 0, 255) as 16-bit values: a's, then b's. */
PRIMITIVE ints pack_levels(ints a, ints b);

PRIMITIVE ints lesser(ints a, ints b);
PRIMITIVE ints greater(ints a, ints b);
PRIMITIVE ints between(ints value, int32_t least, int32_t most) {
  return lesser(greater(value, splat(least)), splat(most));
}

/* Ties go to even. The value is not NaN. */
PRIMITIVE ints round_between(floats value, floats least, floats most);
/* WIDTH integers of one or two bytes. Storing keeps their low bytes. */
PRIMITIVE ints load_widened(const void *from, tenon_dtype dtype);
PRIMITIVE void store_narrowed(void *to, ints value, size_t size);
PRIMITIVE floats load_float16(const uint16_t *from);
PRIMITIVE void store_float16(uint16_t *to, floats value);
