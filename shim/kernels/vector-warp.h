/* The kernel for turned crops; see vector.h. It makes as it goes the windows that `sample` has in tables. */

/* Copies of what a warp reads, which its stores cannot be suspected of changing. */
typedef struct warp_source {
  warper how;
  component parts[3];
  colour_vectors colours;
  const uint8_t *planes[3];
  ints places; /* of each pixel's window within its lane */
} warp_source;

/* Two neighbouring columns for each pixel: where their windows start in a row, and the shuffles for their
 * taps. */
typedef struct column_pair {
  ints starts[3], picks[3];
} column_pair;

PRIMITIVE column_pair locate_columns(const warp_source *from, ints left, ints right, int plane_count) {
  column_pair pair;
  ints lefts[3], rights[3];
  UNROLLED for (int c = 0; c < 3; c++) {
    const component *part = &from->parts[c];
    const int plane = c < plane_count ? c : plane_count - 1;
    const int32_t offset = (int32_t)(part->offset - from->how.bases[plane]);
    lefts[c] = (left >> part->x_shift) * (int32_t)part->step + offset;
    rights[c] = (right >> part->x_shift) * (int32_t)part->step + offset;
    pair.starts[plane] =
        lesser(lefts[c], c == plane ? splat(from->how.last_starts[plane]) : pair.starts[plane]);
  }
  UNROLLED for (int c = 0; c < 3; c++) {
    const ints shift = from->places - pair.starts[c < plane_count ? c : plane_count - 1];
    pair.picks[c] = (lefts[c] + shift) | (rights[c] + shift) << 16 | (int32_t)ZERO_PICKS;
  }
  return pair;
}

/* Each channel's levels in those columns of a row, as pairs of 16-bit values. */
PRIMITIVE void read_pairs(const warp_source *from, const column_pair *pair, ints row, ints taps[3],
                          int plane_count) {
  int32_t starts[3][WIDTH];
  uint32_t picks[3][WIDTH];
  const windows at = {.starts = {starts[0], starts[1], starts[2]}, .picks = {picks[0], picks[1], picks[2]}};
  UNROLLED for (int c = 0; c < 3; c++) {
    store(picks[c], pair->picks[c]);
    if (c < plane_count)
      store(starts[c], pair->starts[c] + (row >> from->parts[c].y_shift) * (int32_t)from->parts[c].stride);
  }
  fetch_taps(&at, from->planes, 0, taps, plane_count, false);
  convert_taps(&from->colours, taps);
}

PRIMITIVE ints pairs_of(ints low, ints high) { return (low & 0xffff) | (ints)((naturals)high << 16); }

/* These two give levels << 18. */
PRIMITIVE void read_bilinear(const warp_source *from, ints x, ints y, ints sums[3], int plane_count) {
  const int32_t fraction = WHOLE_WEIGHT - 1;
  const ints across = pairs_of(WHOLE_WEIGHT - (x & fraction), x & fraction);
  const ints down = pairs_of(WHOLE_WEIGHT - (y & fraction), y & fraction);
  const column_pair pair =
      locate_columns(from, x >> WEIGHT_SHIFT, (x + fraction) >> WEIGHT_SHIFT, plane_count);
  ints top[3], bottom[3];
  read_pairs(from, &pair, y >> WEIGHT_SHIFT, top, plane_count);
  read_pairs(from, &pair, (y + fraction) >> WEIGHT_SHIFT, bottom, plane_count);
  UNROLLED for (int c = 0; c < 3; c++) sums[c] = multiply_pairs(
      multiply_pairs(top[c], across) >> 4 | multiply_pairs(bottom[c], across) >> 4 << 16, down);
}

PRIMITIVE void weigh_cubic(ints position, int32_t last, ints pixels[4], ints weights[4]) {
  const ints t = position & (WHOLE_WEIGHT - 1), square = t * t >> WEIGHT_SHIFT,
             cube = square * t >> WEIGHT_SHIFT;
  weights[0] = (2 * square - cube - t) >> 1;
  weights[2] = (4 * square - 3 * cube + t) >> 1;
  weights[3] = (cube - square) >> 1;
  weights[1] = WHOLE_WEIGHT - weights[0] - weights[2] - weights[3];
  UNROLLED for (int tap = 0; tap < 4; tap++) pixels[tap] =
      between((position >> WEIGHT_SHIFT) + (tap - 1), 0, last);
}

PRIMITIVE void read_bicubic(const warp_source *from, ints x, ints y, ints sums[3], int plane_count) {
  ints columns[4], rows[4], across[4], down[4];
  weigh_cubic(x, from->how.last_column, columns, across);
  weigh_cubic(y, from->how.last_row, rows, down);
  const column_pair first = locate_columns(from, columns[0], columns[1], plane_count),
                    second = locate_columns(from, columns[2], columns[3], plane_count);
  sums[0] = sums[1] = sums[2] = splat(0);
  for (int row = 0; row < 4; row++) {
    ints left[3], right[3];
    read_pairs(from, &first, rows[row], left, plane_count);
    read_pairs(from, &second, rows[row], right, plane_count);
    UNROLLED for (int c = 0; c < 3; c++) sums[c] +=
        ((multiply_pairs(left[c], pairs_of(across[0], across[1])) +
          multiply_pairs(right[c], pairs_of(across[2], across[3]))) >>
         4) *
        down[row];
  }
  UNROLLED for (int c = 0; c < 3; c++) sums[c] = between(sums[c], 0, 255 << 18);
}

PRIMITIVE void warp_as(const warper *how, const uint8_t *frame, int32_t x, int32_t y,
                       int32_t *const samples[3], int plane_count, bool is_cubic) {
  static const int32_t places[2][8] = {{0, 4, 8, 12, 0, 4, 8, 12}, {0, 8, 0, 8, 0, 8, 0, 8}};
  const warp_source from = {*how,
                            {how->components[0], how->components[1], how->components[2]},
                            vectors_of(how->colours),
                            {frame + how->bases[0], frame + how->bases[1], frame + how->bases[2]},
                            load(places[plane_count == 1])};
  int32_t *const to[3] = {samples[0], samples[1], samples[2]};
  for (size_t i = 0; i < from.how.count; i += WIDTH) {
    const ints xs = between(load(from.how.x_steps + i) + x, 0, from.how.last_column * WHOLE_WEIGHT);
    const ints ys = between(load(from.how.y_steps + i) + y, 0, from.how.last_row * WHOLE_WEIGHT);
    ints sums[3];
    if (is_cubic)
      read_bicubic(&from, xs, ys, sums, plane_count);
    else
      read_bilinear(&from, xs, ys, sums, plane_count);
    UNROLLED for (int c = 0; c < 3; c++) store(to[c] + i, (sums[c] + (1 << 17)) >> 18 << SAMPLE_SHIFT);
  }
}

KERNEL void warp(const warper *how, const uint8_t *frame, int32_t x, int32_t y, int32_t *const samples[3]) {
  switch (2 * how->plane_count + how->is_cubic) {
    case 2: warp_as(how, frame, x, y, samples, 1, false); break;
    case 3: warp_as(how, frame, x, y, samples, 1, true); break;
    case 4: warp_as(how, frame, x, y, samples, 2, false); break;
    case 5: warp_as(how, frame, x, y, samples, 2, true); break;
    case 6: warp_as(how, frame, x, y, samples, 3, false); break;
    case 7: warp_as(how, frame, x, y, samples, 3, true); break;
    default: scalar_kernels.warp(how, frame, x, y, samples); break;
  }
}
