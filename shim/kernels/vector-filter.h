/* The kernels of the antialiasing filters; see vector.h. */

/* As a byte shuffle, this plus a byte's place widens that byte to 32 bits. */
#define WIDENING ((int32_t)0x80808000)

KERNEL void pack(int32_t *const samples[3], uint8_t *pixels, size_t count) {
  const int32_t *first = samples[0], *second = samples[1], *third = samples[2];
  for (size_t i = 0; i < count; i += WIDTH)
    store(pixels + 4 * i, levels_of(first + i) | levels_of(second + i) << 8 | levels_of(third + i) << 16);
}

/* The levels of two vectors of sums, in the low half of each lane. */
PRIMITIVE ints filtered_bytes(ints a, ints b) {
  static const int32_t even_bytes[4] = {0x06040200, 0x0e0c0a08};
  return shuffle(pack_levels(a >> (FILTER_BITS - 8), b >> (FILTER_BITS - 8)),
                 load_lanes((const uint8_t *)even_bytes, 0));
}

/* A lane has one row, and a sum for each channel of one pixel. Four outputs are made at once. */
KERNEL void filter_rows(const uint8_t *rows, size_t step, packing pixel, const filter_taps *taps, uint8_t *to,
                        size_t count) {
  const size_t to_step = 4 * padded(count), longest = taps->longest, most = taps->most;
  const int32_t offsets[4] = {(int32_t)pixel.offsets[0], (int32_t)pixel.offsets[1],
                              (int32_t)pixel.offsets[2]};
  ints picks[4];
  UNROLLED for (int tap = 0; tap < 4; tap++) picks[tap] =
      load_lanes((const uint8_t *)offsets, 0) + (WIDENING + tap * (int32_t)pixel.step);

  for (size_t row = 0; row < 2; row += LANES, rows += step, to += to_step) {
    const int32_t *starts = taps->starts, *weights = taps->weights;
    for (size_t i = 0; i < count; i += 4) {
      ints sums[4];
      UNROLLED for (size_t at = 0; at < 4; at++, weights += most) {
        const uint8_t *from = rows + (size_t)starts[i + at] * pixel.step;
        ints sum = splat(1 << (FILTER_BITS - 1));
        size_t tap = 0;
        for (; tap + 2 < longest; tap += 4, from += 4 * pixel.step) {
          const ints bytes = load_lanes(from, step);
          sum += (shuffle(bytes, picks[0]) * weights[tap] + shuffle(bytes, picks[1]) * weights[tap + 1]) +
                 (shuffle(bytes, picks[2]) * weights[tap + 2] + shuffle(bytes, picks[3]) * weights[tap + 3]);
        }
        if (tap < longest) {
          const ints bytes = load_lanes(from, step);
          sum += shuffle(bytes, picks[0]) * weights[tap] + shuffle(bytes, picks[1]) * weights[tap + 1];
        }
        sums[at] = sum;
      }
      store_lanes(to + 4 * i, to_step,
                  zip_low(filtered_bytes(sums[0], sums[1]), filtered_bytes(sums[2], sums[3]), 8));
    }
  }
}

KERNEL void filter_columns(const uint8_t *const *rows, const int32_t *weights, size_t taps,
                           int32_t *const samples[3], size_t count) {
  static const int32_t second_bytes[4] = {WIDENING + 1, WIDENING + 5, WIDENING + 9, WIDENING + 13};
  const ints second = load_lanes((const uint8_t *)second_bytes, 0), third = second + 1;
  int32_t *const to[3] = {samples[0], samples[1], samples[2]};
  for (size_t i = 0; i < count; i += WIDTH) {
    ints sums[3];
    sums[0] = sums[1] = sums[2] = splat(1 << (FILTER_BITS - 1));
    for (size_t tap = 0; tap < taps; tap++) {
      const ints pixels = load(rows[tap] + 4 * i);
      sums[0] += (pixels & 0xff) * weights[tap];
      sums[1] += shuffle(pixels, second) * weights[tap];
      sums[2] += shuffle(pixels, third) * weights[tap];
    }
    UNROLLED for (int c = 0; c < 3; c++)
        store(to[c] + i, between(sums[c] >> FILTER_BITS, 0, 255) << SAMPLE_SHIFT);
  }
}
