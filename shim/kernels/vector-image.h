/* The image kernels; see vector.h. */

PRIMITIVE ints pair_of(int32_t low, int32_t high) {
  return splat((int32_t)((uint32_t)high << 16 | ((uint32_t)low & 0xffff)));
}

PRIMITIVE const uint8_t *lower(const uint8_t *a, const uint8_t *b) { return a < b ? a : b; }

/* Each component's two taps, as pairs of 16-bit values. */
PRIMITIVE void fetch_taps(const windows *at, const uint8_t *const planes[3], size_t i, ints taps[3],
                          int plane_count, bool is_wide) {
  if (plane_count == 1 && !is_wide) {
    ints first = load_longs(planes[0], at->starts[0] + i),
         second = load_longs(planes[0], at->starts[0] + i + 2);
    UNROLLED for (int c = 0; c < 3; c++) {
      ints picks = load(at->picks[c] + i);
      taps[c] = low_then_high(shuffle(first, picks), shuffle(second, picks));
    }
    return;
  }
  ints bytes = {0};
  UNROLLED for (int c = 0; c < 3; c++) {
    if (c < plane_count)
      bytes = is_wide ? load_windows(planes[c], at->starts[c] + i) : load_words(planes[c], at->starts[c] + i);
    taps[c] = shuffle(bytes, load(at->picks[c] + i));
  }
}

typedef struct colour_vectors {
  bool is_used;
  ints first_two[3], third[3], constant[3];
} colour_vectors;

PRIMITIVE colour_vectors vectors_of(const colour_map *colours) {
  colour_vectors map;
  map.is_used = colours->is_used;
  UNROLLED for (int c = 0; c < 3; c++) {
    map.first_two[c] = pair_of(colours->matrix[c][0], colours->matrix[c][1]);
    map.third[c] = pair_of(colours->matrix[c][2], 0);
    map.constant[c] = splat(colours->constant[c]);
  }
  return map;
}

PRIMITIVE void convert_taps(const colour_vectors *map, ints taps[3]) {
  if (!map->is_used) return;
  ints low = zip_low(taps[0], taps[1], 2), low_third = zip_low(taps[2], taps[2], 2);
  ints high = zip_high(taps[0], taps[1], 2), high_third = zip_high(taps[2], taps[2], 2);
  UNROLLED for (int c = 0; c < 3; c++) taps[c] = pack_levels(
      multiply_pairs(low, map->first_two[c]) + multiply_pairs(low_third, map->third[c]) + map->constant[c],
      multiply_pairs(high, map->first_two[c]) + multiply_pairs(high_third, map->third[c]) + map->constant[c]);
}

PRIMITIVE void sample_as(const sampler *how, const uint8_t *const rows[3], int32_t *const samples[3],
                         int plane_count, bool is_wide) {
  const uint8_t *chroma = lower(rows[1], rows[2]);
  const uint8_t *const planes[3] = {plane_count == 1 ? lower(rows[0], chroma) : rows[0],
                                    plane_count == 2 ? chroma : rows[1], rows[2]};
  /* Copies, which the stores below cannot be suspected of changing. */
  const windows at = how->windows;
  const uint32_t *weights = how->weights;
  const size_t count = how->count;
  const colour_vectors colours = vectors_of(how->colours);
  int32_t *const to[3] = {samples[0], samples[1], samples[2]};

  for (size_t i = 0; i < count; i += WIDTH) {
    ints taps[3], weight = load(weights + i);
    fetch_taps(&at, planes, i, taps, plane_count, is_wide);
    convert_taps(&colours, taps);
    UNROLLED for (int c = 0; c < 3; c++) store(to[c] + i, multiply_pairs(taps[c], weight) >> 4);
  }
}

KERNEL void sample(const sampler *how, const uint8_t *const rows[3], int32_t *const samples[3]) {
  switch (2 * how->windows.plane_count + how->windows.is_wide) {
    case 2: sample_as(how, rows, samples, 1, false); break;
    case 3: sample_as(how, rows, samples, 1, true); break;
    case 4: sample_as(how, rows, samples, 2, false); break;
    case 5: sample_as(how, rows, samples, 2, true); break;
    case 6: sample_as(how, rows, samples, 3, false); break;
    case 7: sample_as(how, rows, samples, 3, true); break;
    default: scalar_kernels.sample(how, rows, samples); break;
  }
}

PRIMITIVE ints levels_between(const int32_t *top, const int32_t *bottom, ints weights) {
  return ((multiply_pairs(load(top), weights) >> 16) + (multiply_pairs(load(bottom), weights >> 16) >> 16) +
          2) >>
         2;
}

KERNEL void blend(const int32_t *top, const int32_t *bottom, int32_t weight, int32_t *levels, size_t count) {
  ints weights = pair_of(WHOLE_WEIGHT - weight, weight);
  for (size_t i = 0; i < count; i += WIDTH) store(levels + i, levels_between(top + i, bottom + i, weights));
}

PRIMITIVE ints normalised(ints levels, normaliser how) {
  return (ints)((to_floats(levels) - how.mean - how.min) * how.factor);
}

KERNEL void blend_to_float(const int32_t *top, const int32_t *bottom, int32_t weight, normaliser how,
                           float *values, size_t count) {
  ints weights = pair_of(WHOLE_WEIGHT - weight, weight);
  size_t i = 0;
  for (; weight == 0 && i + WIDTH <= count; i += WIDTH)
    store(values + i, normalised(levels_of(top + i), how));
  for (; i + WIDTH <= count; i += WIDTH)
    store(values + i, normalised(levels_between(top + i, bottom + i, weights), how));
  if (i < count) scalar_kernels.blend_to_float(top + i, bottom + i, weight, how, values + i, count - i);
}
