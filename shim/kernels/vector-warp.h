/* The kernel for turned crops; see vector.h. It makes as it goes the windows that `sample` has in tables. */

/* A frame is seldom in the cache, so a tile asks for the bytes that are this many pixels further along its
 * lines. */
#define PREFETCH_DISTANCE 16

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

PRIMITIVE ints bilinear_weights(ints position) {
  const ints second = position & (WHOLE_WEIGHT - 1);
  return (second << 16) + (WHOLE_WEIGHT - second);
}

/* This and the readers below give levels << 18. */
PRIMITIVE void blend_pairs(const ints top[3], const ints bottom[3], ints x, ints y, ints sums[3]) {
  const ints across = bilinear_weights(x), down = bilinear_weights(y);
  UNROLLED for (int c = 0; c < 3; c++) sums[c] = multiply_pairs(
      multiply_pairs(top[c], across) >> 4 | multiply_pairs(bottom[c], across) >> 4 << 16, down);
}

PRIMITIVE void read_bilinear(const warp_source *from, ints x, ints y, ints sums[3], int plane_count) {
  const int32_t fraction = WHOLE_WEIGHT - 1;
  const column_pair pair =
      locate_columns(from, x >> WEIGHT_SHIFT, (x + fraction) >> WEIGHT_SHIFT, plane_count);
  ints top[3], bottom[3];
  read_pairs(from, &pair, y >> WEIGHT_SHIFT, top, plane_count);
  read_pairs(from, &pair, (y + fraction) >> WEIGHT_SHIFT, bottom, plane_count);
  blend_pairs(top, bottom, x, y, sums);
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

PRIMITIVE void store_samples(const ints sums[3], int32_t *to, size_t row_length) {
  UNROLLED for (size_t c = 0; c < 3; c++) store(to + c * row_length, sums[c] >> (18 - SAMPLE_SHIFT));
}

/* A tile is one vector's pixels, from the `i`th, on every line. */
PRIMITIVE void warp_tile(const warp_source *from, size_t i, int32_t *samples, int plane_count,
                         bool is_cubic) {
  const warper *how = &from->how;
  const size_t length = padded(how->count);
  for (size_t line = 0; line < how->lines; line++) {
    const ints x = between(load(how->x_steps + i) + how->x_starts[line], 0, how->last_column * WHOLE_WEIGHT);
    const ints y = between(load(how->y_steps + i) + how->y_starts[line], 0, how->last_row * WHOLE_WEIGHT);
    ints sums[3];
    if (is_cubic)
      read_bicubic(from, x, y, sums, plane_count);
    else
      read_bilinear(from, x, y, sums, plane_count);
    store_samples(sums, samples + 3 * line * length + i, length);
  }
}

/* Whether all of a tile's positions along one axis come before the pixel `end`, and none before the first. */
PRIMITIVE bool is_within(const int32_t *steps, const int32_t *starts, size_t lines, int32_t end) {
  const uint32_t limit = (uint32_t)end * WHOLE_WEIGHT;
  const int32_t first = steps[0], last = steps[WIDTH - 1], top = starts[0], bottom = starts[lines - 1];
  return (uint32_t)(first + top) < limit && (uint32_t)(last + top) < limit &&
         (uint32_t)(first + bottom) < limit && (uint32_t)(last + bottom) < limit;
}

/* Away from the edges of a frame of RGB or grey pixels, every window has the same shuffles and the one below
   it is a stride on. Finding a whole tile's windows first lets their loads overlap. */
PRIMITIVE void warp_inner_tile(const warp_source *from, const column_pair *pair, size_t i, int32_t *samples,
                               bool converts) {
  const warper *how = &from->how;
  const size_t length = padded(how->count), stride = from->parts[0].stride;
  const ints x_steps = load(how->x_steps + i), y_steps = load(how->y_steps + i);
  const uint8_t *const upper[3] = {from->planes[0]}, *const lower[3] = {from->planes[0] + stride};
  int32_t starts[BAND_LINES][WIDTH];
  for (size_t line = 0; line < how->lines; line++)
    store(starts[line], ((x_steps + how->x_starts[line]) >> WEIGHT_SHIFT) * (int32_t)from->parts[0].step +
                            ((y_steps + how->y_starts[line]) >> WEIGHT_SHIFT) * (int32_t)stride);
  uint32_t picks[3][WIDTH];
  UNROLLED for (int c = 0; c < 3; c++) store(picks[c], pair->picks[c]);
  const size_t ahead = i + PREFETCH_DISTANCE < length ? i + PREFETCH_DISTANCE : i;
  const ptrdiff_t onward =
      ((how->x_steps[ahead] - how->x_steps[i]) >> WEIGHT_SHIFT) * (ptrdiff_t)from->parts[0].step +
      ((how->y_steps[ahead] - how->y_steps[i]) >> WEIGHT_SHIFT) * (ptrdiff_t)stride;
  for (size_t line = 0; line < how->lines; line++) {
    const windows at = {.starts = {starts[line]}, .picks = {picks[0], picks[1], picks[2]}};
    ints top[3], bottom[3], sums[3];
    /* These addresses may be outside the frame, which a prefetch allows. */
    const uintptr_t later = (uintptr_t)upper[0] + (uintptr_t)(starts[line][line % WIDTH] + onward);
    __builtin_prefetch((const void *)later);
    __builtin_prefetch((const void *)(later + stride));
    fetch_taps(&at, upper, 0, top, 1, false);
    fetch_taps(&at, lower, 0, bottom, 1, false);
    if (converts) convert_taps(&from->colours, top);
    if (converts) convert_taps(&from->colours, bottom);
    blend_pairs(top, bottom, x_steps + how->x_starts[line], y_steps + how->y_starts[line], sums);
    store_samples(sums, samples + 3 * line * length + i, length);
  }
}

PRIMITIVE void warp_as(const warper *how, const uint8_t *frame, int32_t *samples, int plane_count,
                       bool is_cubic) {
  static const int32_t places[2][8] = {{0, 4, 8, 12, 0, 4, 8, 12}, {0, 8, 0, 8, 0, 8, 0, 8}};
  const warp_source from = {*how,
                            {how->components[0], how->components[1], how->components[2]},
                            vectors_of(how->colours),
                            {frame + how->bases[0], frame + how->bases[1], frame + how->bases[2]},
                            load(places[plane_count == 1])};
  const bool is_regular = plane_count == 1 && !is_cubic && how->is_regular;
  const column_pair first = locate_columns(&from, splat(0), splat(1), plane_count);
  const int32_t inner_columns = how->last_starts[0] / (int32_t)from.parts[0].step;
  for (size_t i = 0; i < from.how.count; i += WIDTH) {
    if (!is_regular || !is_within(how->x_steps + i, how->x_starts, how->lines, inner_columns) ||
        !is_within(how->y_steps + i, how->y_starts, how->lines, how->last_row))
      warp_tile(&from, i, samples, plane_count, is_cubic);
    else if (from.colours.is_used)
      warp_inner_tile(&from, &first, i, samples, true);
    else
      warp_inner_tile(&from, &first, i, samples, false);
  }
}

KERNEL void warp(const warper *how, const uint8_t *frame, int32_t *samples) {
  switch (2 * how->plane_count + how->is_cubic) {
    case 2: warp_as(how, frame, samples, 1, false); break;
    case 3: warp_as(how, frame, samples, 1, true); break;
    case 4: warp_as(how, frame, samples, 2, false); break;
    case 5: warp_as(how, frame, samples, 2, true); break;
    case 6: warp_as(how, frame, samples, 3, false); break;
    case 7: warp_as(how, frame, samples, 3, true); break;
    default: scalar_kernels.warp(how, frame, samples); break;
  }
}
