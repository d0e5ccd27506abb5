/* The rules for layers that move values, or change a blob's shape. */
#include "rules.h"

/* Reshape's mark for a batch that is none of the axes. */
#define NO_AXIS 233

/* The ids of a setting for the width, the height, the depth and the channels. */
typedef int size_ids[4];

static const size_ids OFFSET_IDS = {0, 1, 13, 2};

static blob_shape read_sizes(const layer_check *check, const size_ids ids, int64_t otherwise) {
  return (blob_shape){.w = setting(check, ids[0], otherwise),
                      .h = setting(check, ids[1], otherwise),
                      .d = setting(check, ids[2], otherwise),
                      .c = setting(check, ids[3], otherwise)};
}

/* Whether two blobs' channels are laid out alike, where their sizes agree. */
static bool is_laid_out_alike(const layer_check *check, const blob_shape *a, const blob_shape *b) {
  return a->rank == b->rank || (a->rank > 2 && b->rank > 2) ||
         (!is_interleaved(check, a) && !is_interleaved(check, b));
}

static bool concat(layer_check *check) {
  blob_shape result = input_shape(check, 0), first = result;
  int64_t axis = setting(check, 0, 0), total = 0;
  if (!resolve_axis(check, &first, &axis)) return false;
  for (size_t i = 0; i < check->layer->input_count; i++) {
    blob_shape other = input_shape(check, i);
    int64_t size = *axis_field(&result, first.rank, axis) = *axis_field(&other, first.rank, axis);
    NEED(has_same_sizes(&result, &other) && is_laid_out_alike(check, &first, &other),
         "shapes that differ only in dimension %lld", axis + 1LL);
    total += size;
  }
  *axis_field(&result, first.rank, axis) = total;
  check->result = result;
  return true;
}

/* It has either its parts' sizes, or where each ends. */
static bool slice(layer_check *check) {
  blob_shape shape = input_shape(check, 0);
  setting_list sizes = list_setting(&check->settings, 0), ends = list_setting(&check->settings, 2);
  int64_t axis = setting(check, 1, 0), start = 0;
  if (!resolve_axis(check, &shape, &axis)) return false;
  int64_t length = axis_size(shape, axis);
  bool has_ends = ends.count;
  NEED_FROM_FILE(sizes.count || has_ends, "the sizes of its parts, which its converter left out");
  for (int64_t left = (int64_t)check->layer->output_count; left; left--) {
    int64_t size = take_from_list(has_ends ? &ends : &sizes);
    if (has_ends)
      size = (left == 1 ? length : size < 0 ? length + size : size) - start;
    else if (size == UNSET)
      size = (length - start) / left;
    NEED(size > 0 && (start += size) <= length, "more than %lld in dimension %lld", (long long)length,
         axis + 1LL);
  }
  /* ncnn would drop the rest. Every converter's parts cover the whole axis, so a rest means a wrong shape. */
  NEED(start == length, "%lld in dimension %lld", (long long)start, axis + 1LL);
  return true;
}

/* `sizes` has the outermost first, and at most one -1. */
static bool holds_values(layer_check *check, const int64_t *sizes, size_t rank, int64_t total) {
  int64_t product = 1, open = 0;
  for (size_t i = 0; i < rank; i++) {
    NEED(sizes[i] > 0 || (sizes[i] == -1 && !open++), "shapes that give it positive sizes");
    if (sizes[i] > 0) product = times(product, sizes[i]);
  }
  NEED(open ? total % product == 0 : total == product, "%s%lld values", open ? "a multiple of " : "",
       (long long)product);
  return true;
}

bool reshapes_batch(const graph_layer *layer) {
  if (strcmp(layer->type, "Reshape") != 0) return false;
  layer_settings settings = settings_of_layer(layer);
  return integer_setting(&settings, 12, NO_AXIS) != NO_AXIS ||
         integer_setting(&settings, 13, NO_AXIS) != NO_AXIS;
}

/* The batch is one of the axes, before or after. A size of 0 is the input's at the same place from the front.
 */
static bool reshape_batch(layer_check *check, int64_t *sizes, size_t rank) {
  blob_shape shape = input_shape(check, 0);
  int64_t batch_axis = setting(check, 12, NO_AXIS);
  int64_t result_axis = setting(check, 13, NO_AXIS), axes = (int64_t)rank;
  NEED_FROM_FILE(result_axis == NO_AXIS || (axes > 1 && result_axis >= -axes && result_axis < axes),
                 "sizes for its batch and for another axis");
  bool has_batch = batch_axis != NO_AXIS;
  if (batch_axis < 0) batch_axis += shape.rank + 1;
  NEED(has_batch || shape.n == 1, "a batch of 1");
  NEED(!has_batch || (batch_axis >= 0 && batch_axis <= shape.rank), "more dimensions");
  for (int64_t i = 0; i < axes && i < shape.rank + has_batch; i++)
    if (!sizes[i]) sizes[i] = i == batch_axis ? shape.n : axis_size(shape, i - (i > batch_axis));
  return holds_values(check, sizes, rank, times(shape.n, value_count(&shape)));
}

static bool reshape(layer_check *check) {
  blob_shape shape = input_shape(check, 0), wanted = read_sizes(check, (size_ids){0, 1, 11, 2}, UNSET);
  const char *expression = text_setting(&check->settings, 6);
  int64_t sizes[MOST_EXPRESSION_VALUES], inner_first[MOST_EXPRESSION_VALUES];
  size_t rank = wanted.w == UNSET   ? 0
                : wanted.h == UNSET ? 1
                : wanted.c == UNSET ? 2
                : wanted.d == UNSET ? 3
                                    : 4;
  if (expression && !evaluate_sizes(check, expression, inner_first, &rank)) return false;
  for (size_t i = 0; i < rank; i++)
    sizes[i] = expression ? inner_first[rank - 1 - i] : *axis_field(&wanted, (int)rank, (int64_t)i);
  if (reshapes_batch(check->layer)) return reshape_batch(check, sizes, rank);
  NEED_FROM_FILE(rank >= 1 && rank <= 4, "1 to 4 sizes");
  for (size_t i = 0; i < rank; i++)
    if (!sizes[i]) sizes[i] = *axis_field(&shape, (int)rank, (int64_t)i);
  return holds_values(check, sizes, rank, value_count(&shape));
}

/* Bounds in NumPy's manner. With no axes they are for every axis in turn. */
typedef struct bounds {
  int64_t values[MOST_EXPRESSION_VALUES];
  size_t count;
} bounds;

static bounds read_bounds(const layer_check *check, int id) {
  bounds self = {0};
  for (setting_list list = list_setting(&check->settings, id);
       list.count && self.count < TENON_COUNT_OF(self.values);)
    self.values[self.count++] = take_from_list(&list);
  return self;
}

static bool evaluate_bounds(layer_check *check, int id, bounds *self) {
  const char *expression = text_setting(&check->settings, id);
  NEED_FROM_FILE(expression, "an expression as its setting %d", id);
  return evaluate_sizes(check, expression, self->values, &self->count);
}

/* Sets the offsets, and cuts down the sizes where there are ends. */
static bool apply_bounds(layer_check *check, bounds starts, const bounds *ends, bounds axes,
                         blob_shape *offsets, blob_shape *sizes) {
  blob_shape shape = input_shape(check, 0);
  size_t count = axes.count ? axes.count : (size_t)shape.rank;
  NEED(count <= 4 && starts.count >= count && (!ends || ends->count >= count), "%zu dimensions",
       starts.count + 1);
  *offsets = (blob_shape){0};
  for (size_t i = 0; i < count; i++) {
    int64_t axis = axes.count ? axes.values[i] : (int64_t)i, start = starts.values[i];
    if (!resolve_axis(check, &shape, &axis)) return false;
    int64_t length = axis_size(shape, axis);
    start = *axis_field(offsets, shape.rank, axis) = start == UNSET ? 0 : start < 0 ? length + start : start;
    if (!ends) continue;
    int64_t end = ends->values[i];
    end = end == UNSET || end > length ? length : end <= 0 ? length + end : end;
    *axis_field(sizes, shape.rank, axis) = end - start;
  }
  return true;
}

/* A region of the input's own sizes is the input, wherever it starts. */
static bool contains_region(layer_check *check, blob_shape offsets, blob_shape sizes) {
  blob_shape shape = input_shape(check, 0);
  offsets.rank = sizes.rank = shape.rank;
  bool is_whole = true;
  for (int axis = 0; axis < shape.rank; axis++) is_whole &= axis_size(sizes, axis) == axis_size(shape, axis);
  for (int axis = 0; axis < shape.rank && !is_whole; axis++) {
    int64_t start = axis_size(offsets, axis), end = start + axis_size(sizes, axis);
    NEED(start >= 0 && start < end && end <= axis_size(shape, axis),
         "dimension %d to have a part from %lld to %lld", axis + 1, (long long)start, (long long)end);
  }
  return true;
}

static const size_ids CROP_SIZE_IDS = {3, 4, 14, 5}, CROP_MARGIN_IDS = {6, 7, 15, 8};

bool crops_by_values(const layer_check *check) {
  return strcmp(check->layer->type, "Crop") == 0 && check->layer->input_count > 1 &&
         setting(check, 0, 0) == UNSET && !text_setting(&check->settings, 19);
}

/* The values are the offsets and then the sizes, with the depth only at rank 4. */
static bool crop_by_values(layer_check *check) {
  blob_shape region = input_shape(check, 1);
  int rank = input_shape(check, 0).rank, half = rank == 4 ? 4 : 3;
  NEED(region.rank == 1 && region.w >= half + rank, "a vector of %d offsets and %d sizes", half, rank);
  const int32_t *at = check->region, *size = at + half;
  return contains_region(check, (blob_shape){.w = at[0], .h = at[1], .d = at[2], .c = at[half - 1]},
                         (blob_shape){.w = size[0], .h = size[1], .d = size[2], .c = size[half - 1]});
}

static bool crop(layer_check *check) {
  if (crops_by_values(check)) return crop_by_values(check);
  blob_shape shape = input_shape(check, 0), sizes = shape, offsets = read_sizes(check, OFFSET_IDS, 0);
  bounds starts = read_bounds(check, 9), ends = read_bounds(check, 10), axes = read_bounds(check, 11);
  if (text_setting(&check->settings, 19) &&
      !(evaluate_bounds(check, 19, &starts) && evaluate_bounds(check, 20, &ends) &&
        evaluate_bounds(check, 21, &axes)))
    return false;
  if (starts.count && ends.count)
    return apply_bounds(check, starts, &ends, axes, &offsets, &sizes) &&
           contains_region(check, offsets, sizes);
  blob_shape most = read_sizes(check, CROP_SIZE_IDS, 0), margins = read_sizes(check, CROP_MARGIN_IDS, 0);
  /* With neither sizes nor margins, it takes the sizes of its second input. */
  if (has_same_sizes(&most, &(blob_shape){0}) && has_same_sizes(&margins, &most)) {
    NEED_FROM_FILE(check->layer->input_count > 1, "2 inputs");
    sizes = input_shape(check, 1);
    if (sizes.rank != shape.rank) sizes.c = shape.c;
    return contains_region(check, offsets, sizes);
  }
  most.rank = margins.rank = offsets.rank = shape.rank;
  for (int axis = 0; axis < shape.rank; axis++) {
    int64_t *size = axis_field(&sizes, shape.rank, axis), limit = axis_size(most, axis);
    *size -= axis_size(offsets, axis) + axis_size(margins, axis);
    if (limit != UNSET && limit < *size) *size = limit;
  }
  return contains_region(check, offsets, sizes);
}

static bool copy_to(layer_check *check) {
  blob_shape shape = input_shape(check, 0), part = input_shape(check, 1),
             offsets = read_sizes(check, OFFSET_IDS, 0);
  bounds starts = read_bounds(check, 9);
  if (starts.count && !apply_bounds(check, starts, NULL, read_bounds(check, 11), &offsets, NULL))
    return false;
  NEED(part.rank == shape.rank || (part.rank < shape.rank && !has_same_sizes(&part, &shape)),
       "inputs with as many dimensions");
  return contains_region(check, offsets, part);
}

/* At rank 3 the front and the back are the channels', and at rank 4 the depth's. */
static bool padding(layer_check *check) {
  static const int ids[3][2] = {{2, 3}, {0, 1}, {7, 8}};
  blob_shape shape = input_shape(check, 0);
  bool reflects = setting(check, 4, 0) == 2;
  for (int i = 0; i < 3; i++) {
    int64_t before = setting(check, ids[i][0], 0), after = setting(check, ids[i][1], 0);
    /* In old releases, such a mark takes the padding from a second input. */
    if (before <= UNSET || (!before && !after)) continue;
    NEED(i < shape.rank, "at least %d dimensions", i + 2);
    NEED_FROM_FILE(before >= 0 && after >= 0, "padding that is not negative");
    int64_t *size = axis_field(&shape, shape.rank, shape.rank - 1 - i),
            most = before > after ? before : after;
    NEED(!reflects || most < *size, "more than %lld in dimension %d, to reflect", (long long)most,
         shape.rank - i);
    *size += before + after;
  }
  int64_t values = setting(check, 6, 0);
  NEED(!values || shape.rank < 3 || shape.c == values, "%lld channels, once padded", (long long)values);
  return true;
}

/* A matrix is resized only along its width, and a vector's values each fill a plane. */
static bool interp(layer_check *check) {
  blob_shape shape = input_shape(check, 0), reference = input_shape(check, 1);
  const char *expression = text_setting(&check->settings, 9);
  double width = (double)setting(check, 4, 0), height = (double)setting(check, 3, 0);
  NEED(shape.d == 1, "4 dimensions");
  if (expression) {
    bounds sizes;
    if (!evaluate_sizes(check, expression, sizes.values, &sizes.count)) return false;
    width = (double)sizes.values[0];
    height = (double)(sizes.count > 1 ? sizes.values[1] : shape.h);
  } else if (setting(check, 5, 0) == 1) {
    NEED_FROM_FILE(reference.rank, "2 inputs");
    int rank = shape.rank == 2 ? 2 : 3;
    return reference.rank >= rank || passes_for_rank(check, &reference, rank);
  } else if (!width || !height) {
    width = (float)(shape.rank == 1 ? 1 : shape.w) * float_setting(&check->settings, 2, 1);
    height = (float)shape.h * float_setting(&check->settings, 1, 1);
  }
  NEED(width >= 1 && (height >= 1 || shape.rank == 2), "an input that is not resized to nothing");
  return true;
}

static bool grid_sample(layer_check *check) {
  blob_shape shape = input_shape(check, 0), grid = input_shape(check, 1);
  NEED(shape.rank > 2 && grid.rank == shape.rank, "an input and a grid that both have 4 or 5 dimensions");
  NEED((setting(check, 3, 0) ? grid.c : grid.w) == shape.rank - 1,
       "%d coordinates for each point of its grid", shape.rank - 1);
  return true;
}

static bool permute(layer_check *check) {
  int64_t order = setting(check, 0, 0);
  int rank = input_shape(check, 0).rank, least = order < 2 ? 1 : order < 6 ? 3 : 4;
  NEED(rank == 1 || rank >= least, "at least %d dimensions", least + 1);
  return true;
}

static bool pixel_shuffle(layer_check *check) {
  blob_shape shape = input_shape(check, 0);
  int64_t cell = times(setting(check, 0, 1), setting(check, 0, 1));
  NEED(shape.d == 1 && cell && shape.c % cell == 0, "a multiple of %lld channels, in 4 dimensions",
       (long long)cell);
  return passes_for_rank(check, &shape, 3);
}

static bool reorg(layer_check *check) {
  blob_shape shape = input_shape(check, 0);
  int64_t stride = setting(check, 0, 1);
  NEED(shape.d == 1 && shape.w >= stride && shape.h >= stride,
       "a width and a height of at least %lld, in 4 dimensions", (long long)stride);
  return true;
}

static bool glu(layer_check *check) {
  blob_shape shape = input_shape(check, 0);
  int64_t axis = setting(check, 0, 0);
  if (!resolve_axis(check, &shape, &axis)) return false;
  NEED(axis_size(shape, axis) % 2 == 0, "an even size in dimension %lld", axis + 1LL);
  return true;
}

static bool has_axes(layer_check *check, int id) {
  blob_shape shape = input_shape(check, 0);
  for (setting_list axes = list_setting(&check->settings, id); axes.count;) {
    int64_t axis = take_from_list(&axes);
    if (!resolve_axis(check, &shape, &axis)) return false;
  }
  return true;
}

static bool flip(layer_check *check) { return has_axes(check, 0); }

static bool reduction(layer_check *check) { return setting(check, 1, 1) || has_axes(check, 3); }

static bool diag(layer_check *check) {
  NEED(input_shape(check, 0).rank < 3, "2 or 3 dimensions");
  return true;
}

const layer_rule ncnn_arranging_rules[] = {
    {"Input", NULL, 0, 0},
    {"MemoryData", NULL, 0, 0},
    {"Noop", NULL, 0, 0},
    {"Packing", NULL, 1, 0},
    {"Flatten", NULL, 1, 0},
    {"Squeeze", NULL, 1, 0},
    {"ExpandDims", NULL, 1, 0},
    {"Tile", NULL, 1, 0},
    {"StatisticsPooling", NULL, 1, 0},
    {"Concat", concat, 1, 0},
    {"Slice", slice, 1, 0},
    {"Reshape", reshape, 1, RULE_MIXES_BATCHES},
    {"Crop", crop, 1, 0},
    {"CopyTo", copy_to, 2, 0},
    {"Padding", padding, 1, 0},
    {"Interp", interp, 1, 0},
    {"GridSample", grid_sample, 2, 0},
    {"Permute", permute, 1, 0},
    {"PixelShuffle", pixel_shuffle, 1, 0},
    {"Reorg", reorg, 1, 0},
    {"GLU", glu, 1, 0},
    {"Flip", flip, 1, 0},
    {"Reduction", reduction, 1, 0},
    {"Diag", diag, 1, 0},
    {0},
};
