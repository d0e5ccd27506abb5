/* The tensor kernels; see vector.h. Those that move elements return how many pixels they did. */

enum { LINE_BYTES = 64, TILES_AHEAD = 2 };

PRIMITIVE bool is_planar(grid side, size_t size) { return side.pixel_step == size; }

/* For at most four channels. A lane's worth of pixels is a few lanes on either side, a plane each or in a
   row, and each that is written is picked from all that are read. */
PRIMITIVE size_t weave_as(grid to, grid from, size_t channels, size_t pixels, size_t size, size_t reads,
                          size_t writes) {
  const size_t run = 16 / size, from_step = run * from.pixel_step, to_step = run * to.pixel_step;
  const size_t from_gap = is_planar(from, size) ? from.channel_step : 16;
  const size_t to_gap = is_planar(to, size) ? to.channel_step : 16;
  uint8_t bytes[4][4][16];
  memset(bytes, 0x80, sizeof bytes);
  for (size_t c = 0; c < channels; c++) {
    for (size_t p = 0; p < run; p++) {
      size_t source = (is_planar(from, size) ? c * run + p : p * reads + c) * size;
      size_t target = (is_planar(to, size) ? c * run + p : p * writes + c) * size;
      for (size_t b = 0; b < size; b++)
        bytes[target / 16][source / 16][target % 16 + b] = (uint8_t)(source % 16 + b);
    }
  }
  ints picks[4][4];
  for (size_t i = 0; i < 16; i++) picks[i / 4][i % 4] = load_lanes(bytes[i / 4][i % 4], 0);

  const size_t steps = pixels / (run * LANES);
  for (size_t step = 0; step < steps; step++, from.data += LANES * from_step, to.data += LANES * to_step) {
    ints read[4];
    UNROLLED for (size_t r = 0; r < reads; r++) read[r] = load_lanes(from.data + r * from_gap, from_step);
    UNROLLED for (size_t w = 0; w < writes; w++) {
      ints written = {0};
      UNROLLED for (size_t r = 0; r < reads; r++) written |= shuffle(read[r], picks[w][r]);
      store_lanes(to.data + w * to_gap, to_step, written);
    }
  }
  return steps * run * LANES;
}

KERNEL size_t weave(grid to, grid from, size_t channels, size_t writes, size_t pixels, size_t size) {
#define WEAVE(r, w)                                                                                          \
  if (reads == r && writes == w) return weave_as(to, from, channels, pixels, size, r, w);
  const size_t reads = is_planar(from, size) ? channels : from.pixel_step / size;
  WEAVE(2, 2)
  WEAVE(3, 3) WEAVE(4, 4) WEAVE(1, 4) WEAVE(2, 4) WEAVE(3, 4) WEAVE(4, 1) WEAVE(4, 2) WEAVE(4, 3) return 0;
#undef WEAVE
}

/* A lane's worth of channels by a vector's worth of pixels. The gaps are between the rows of each side. */
PRIMITIVE void transpose_square(uint8_t *target, size_t to_gap, const uint8_t *source, size_t from_gap,
                                size_t size, bool to_planes) {
  const size_t side = 16 / size;
  ints square[16], zipped[16];
  UNROLLED for (size_t i = 0; i < side; i++) square[i] =
      to_planes ? load_lanes(source + i * from_gap, side * from_gap) : load(source + i * from_gap);
  UNROLLED for (size_t pass = 0; pass < (size_t)__builtin_ctzl(side); pass++) {
    UNROLLED for (size_t i = 0; i < side / 2; i++) {
      zipped[2 * i] = zip_low(square[i], square[i + side / 2], size);
      zipped[2 * i + 1] = zip_high(square[i], square[i + side / 2], size);
    }
    UNROLLED for (size_t i = 0; i < side; i++) square[i] = zipped[i];
  }
  UNROLLED for (size_t i = 0; i < side; i++) {
    if (to_planes)
      store(target + i * to_gap, square[i]);
    else
      store_lanes(target + i * to_gap, side * to_gap, square[i]);
  }
}

/* A tile is a cache line of channels by one of pixels. It moves all at once, because lines a power of two
   apart evict each other. So many streams defeat the CPU's own prefetching. */
PRIMITIVE void transpose_tile(uint8_t *target, size_t to_gap, const uint8_t *source, size_t from_gap,
                              size_t size, bool to_planes) {
  const size_t side = 16 / size, line = LINE_BYTES / size;
  for (size_t c = 0; c < line; c += side) {
    UNROLLED for (size_t i = 0; i < side; i++) {
      __builtin_prefetch(source + (c + i) * from_gap +
                         TILES_AHEAD * (to_planes ? line * from_gap : LINE_BYTES));
      __builtin_prefetch(target + (c + i) * to_gap + TILES_AHEAD * (to_planes ? LINE_BYTES : line * to_gap));
    }
    UNROLLED for (size_t p = 0; p < line; p += side * LANES) {
      const size_t row = to_planes ? p : c, column = to_planes ? c : p;
      transpose_square(target + column * to_gap + row * size, to_gap, source + row * from_gap + column * size,
                       from_gap, size, to_planes);
    }
  }
}

/* This moves many channels between planes and pixels, by tiles or else by squares. The last channels are done
   twice. */
PRIMITIVE size_t transpose_by(grid to, grid from, size_t channels, size_t pixels, size_t size, bool to_planes,
                              bool by_tiles) {
  const size_t across = (by_tiles ? LINE_BYTES : 16) / size, along = by_tiles ? across : across * LANES;
  const size_t from_gap = to_planes ? from.pixel_step : from.channel_step, whole = pixels - pixels % along;
  const size_t to_gap = to_planes ? to.channel_step : to.pixel_step;
  for (size_t next = 0; next < channels; next += across) {
    const size_t c = next + across <= channels ? next : channels - across;
    uint8_t *target = element_at(to, c, 0), *source = element_at(from, c, 0);
    for (size_t p = 0; p < whole;
         p += along, target += along * to.pixel_step, source += along * from.pixel_step) {
      if (by_tiles)
        transpose_tile(target, to_gap, source, from_gap, size, to_planes);
      else
        transpose_square(target, to_gap, source, from_gap, size, to_planes);
    }
  }
  return whole;
}

PRIMITIVE size_t transpose_as(grid to, grid from, size_t channels, size_t pixels, size_t size,
                              bool to_planes) {
  return channels * size >= LINE_BYTES ? transpose_by(to, from, channels, pixels, size, to_planes, true)
                                       : transpose_by(to, from, channels, pixels, size, to_planes, false);
}

KERNEL size_t transpose(grid to, grid from, size_t channels, size_t pixels, size_t size) {
#define TRANSPOSE(bytes)                                                                                     \
  if (size == bytes)                                                                                         \
    return is_planar(to, size) ? transpose_as(to, from, channels, pixels, bytes, true)                       \
                               : transpose_as(to, from, channels, pixels, bytes, false);
  TRANSPOSE(1) TRANSPOSE(2) TRANSPOSE(4) TRANSPOSE(8) TRANSPOSE(16) return 0;
#undef TRANSPOSE
}

KERNEL void move(grid to, grid from, size_t channels, size_t zeros, size_t pixels, size_t size) {
  const size_t written = channels + zeros;
  size_t done = 0;
  if (!zeros && is_planar(to, size) != is_planar(from, size) && channels * size >= 16)
    done = transpose(to, from, channels, pixels, size);
  else if (size < 16 && from.pixel_step <= 4 * size && from.pixel_step % size == 0 &&
           (is_planar(to, size) ? !zeros : to.pixel_step == written * size))
    done = weave(to, from, channels, written, pixels, size);
  if (done == pixels) return;
  to.data = element_at(to, 0, done);
  from.data = element_at(from, 0, done);
  scalar_kernels.move(to, from, channels, zeros, pixels - done, size);
}

PRIMITIVE void quantise_as(const float *real, uint8_t *stored, quantiser how, size_t count, size_t size) {
  const floats least = to_floats(splat(how.least - how.zero_point)),
               most = to_floats(splat(how.most - how.zero_point));
  size_t i = 0;
  for (; i + WIDTH <= count; i += WIDTH) {
    floats ratio = (floats)load(real + i) / how.scale;
    ratio = (floats)((ints)ratio & (ratio == ratio));
    store_narrowed(stored + i * size, round_between(ratio, least, most) + how.zero_point, size);
  }
  scalar_kernels.quantise(real + i, stored + i * size, how, count - i);
}

KERNEL void quantise(const float *real, void *stored, quantiser how, size_t count) {
  if (how.most <= UINT8_MAX)
    quantise_as(real, stored, how, count, 1);
  else
    quantise_as(real, stored, how, count, 2);
}

PRIMITIVE void dequantise_as(const uint8_t *stored, float *real, quantiser how, size_t count,
                             tenon_dtype dtype) {
  const size_t size = dtype == TENON_INT8 || dtype == TENON_UINT8 ? 1 : 2;
  size_t i = 0;
  for (; i + WIDTH <= count; i += WIDTH)
    store(real + i, (ints)(to_floats(load_widened(stored + i * size, dtype) - how.zero_point) * how.scale));
  scalar_kernels.dequantise(stored + i * size, real + i, how, count - i);
}

KERNEL void dequantise(const void *stored, float *real, quantiser how, size_t count) {
  switch (how.dtype) {
    case TENON_INT8: dequantise_as(stored, real, how, count, TENON_INT8); break;
    case TENON_UINT8: dequantise_as(stored, real, how, count, TENON_UINT8); break;
    case TENON_INT16: dequantise_as(stored, real, how, count, TENON_INT16); break;
    default: dequantise_as(stored, real, how, count, TENON_UINT16); break;
  }
}

PRIMITIVE ints bfloat16_bits(floats values) {
  naturals bits = (naturals)values, is_number = (naturals)(values == values);
  naturals rounded = bits + 0x7fff + (bits >> 16 & 1), quiet = bits | 0x400000;
  return (ints)(((rounded & is_number) | (quiet & ~is_number)) >> 16);
}

KERNEL void to_half(const float *values, uint16_t *bits, tenon_dtype half, size_t count) {
  size_t i = 0;
  for (; i + WIDTH <= count; i += WIDTH) {
    if (half == TENON_FLOAT16)
      store_float16(bits + i, (floats)load(values + i));
    else
      store_narrowed(bits + i, bfloat16_bits((floats)load(values + i)), 2);
  }
  scalar_kernels.to_half(values + i, bits + i, half, count - i);
}

KERNEL void from_half(const uint16_t *bits, float *values, tenon_dtype half, size_t count) {
  size_t i = 0;
  for (; i + WIDTH <= count; i += WIDTH)
    store(values + i, half == TENON_FLOAT16 ? (ints)load_float16(bits + i)
                                            : (ints)((naturals)load_widened(bits + i, TENON_UINT16) << 16));
  scalar_kernels.from_half(bits + i, values + i, half, count - i);
}
