/* The rules for layers that multiply matrices, with the recurrent and attention layers. */
#include "rules.h"

/* Einsum's letters start at "i". */
#define LETTER_COUNT 16

static bool has_rows_of(const blob_shape *shape, int64_t width) {
  return shape->c == 1 && shape->d == 1 && shape->w == width;
}

static bool inner_product(layer_check *check) {
  blob_shape shape = input_shape(check, 0);
  int64_t features = quotient(setting(check, 2, 0), setting(check, 0, 0));
  NEED(value_count(&shape) == features || (shape.rank == 2 && shape.w == features),
       "%lld values, or rows of that many", (long long)features);
  return true;
}

static bool embed(layer_check *check) {
  blob_shape shape = input_shape(check, 0);
  NEED(value_count(&shape) == shape.w, "one row of ids for each item of the batch");
  return true;
}

/* Beside a blob of rank 4, one of rank 3 has its channels as its depth. */
static bool mat_mul(layer_check *check) {
  blob_shape a = input_shape(check, 0), b = input_shape(check, 1);
  int64_t inner = b.rank == 1 || setting(check, 0, 0) ? b.w : b.h;
  NEED(a.w == inner, "matrices whose inner sizes agree, not %lld and %lld", (long long)a.w, (long long)inner);
  for (int outward = 3; outward <= a.rank && outward <= b.rank; outward++) {
    int64_t left = axis_size(a, a.rank - outward), right = axis_size(b, b.rank - outward);
    NEED(left == right || left == 1 || right == 1, "stacks of matrices that are equal, or that broadcast");
  }
  return true;
}

/* Sets the sizes of a matrix that is an input. It may have its rows as channels. */
static bool read_matrix(layer_check *check, size_t index, bool is_transposed, int64_t *rows,
                        int64_t *columns) {
  blob_shape shape = input_shape(check, index);
  NEED(shape.rank == 3 ? shape.h == 1 : shape.rank > 0 && shape.c == 1 && shape.d == 1, "3 dimensions");
  if (shape.rank == 1 && !passes_for_rank(check, &shape, 2)) return false;
  *(is_transposed ? columns : rows) = shape.c * shape.h;
  *(is_transposed ? rows : columns) = shape.w;
  return true;
}

static bool takes_addend(layer_check *check, size_t index, int64_t rows, int64_t columns) {
  if (setting(check, 6, 0)) {
    int64_t kind = setting(check, 10, 0), own_rows = setting(check, 7, 0), own_columns = setting(check, 8, 0);
    NEED(kind < 1 || kind > 3 || rows == own_rows, "a product of %lld rows", (long long)own_rows);
    NEED(kind < 3 || columns == own_columns, "a product of %lld columns", (long long)own_columns);
    return true;
  }
  blob_shape shape = input_shape(check, index);
  bool fits = shape.rank == 1 ? shape.w == rows || shape.w == columns
                              : shape.rank == 2 && (shape.h == rows || shape.h == 1) &&
                                    (shape.w == columns || shape.w == 1);
  NEED(fits || value_count(&shape) <= 1, "an addend that broadcasts to %lld rows and %lld columns",
       (long long)rows, (long long)columns);
  return true;
}

/* Each of the two factors and the addend is either a weight or the next input. */
static bool gemm(layer_check *check) {
  int64_t rows = setting(check, 7, 0), columns = setting(check, 8, 0), left = setting(check, 9, 0),
          right = left;
  size_t next = 0;
  if (!setting(check, 4, 0) && !read_matrix(check, next++, setting(check, 2, 0), &rows, &left)) return false;
  if (!setting(check, 5, 0) && !read_matrix(check, next++, setting(check, 3, 0), &right, &columns))
    return false;
  NEED(left == right, "matrices whose inner sizes agree, not %lld and %lld", (long long)left,
       (long long)right);
  return takes_addend(check, next, rows, columns);
}

/* The equation is an array of characters. One that has no arrow is a trace. */
static bool einsum(layer_check *check) {
  setting_list equation = list_setting(&check->settings, 0);
  int64_t sizes[LETTER_COUNT] = {0}, letter = take_from_list(&equation);
  for (size_t i = 0;; i++, letter = take_from_list(&equation)) {
    blob_shape shape = input_shape(check, i);
    int rank = 0;
    for (; letter >= 'i' && letter < 'i' + LETTER_COUNT; rank++, letter = take_from_list(&equation)) {
      if (rank >= shape.rank) continue;
      int64_t *size = &sizes[letter - 'i'];
      NEED(!*size || *size == axis_size(shape, rank), "one size for its index %c", (char)letter);
      *size = axis_size(shape, rank);
    }
    NEED(rank == shape.rank, "%d dimensions in input %zu", rank + 1, i);
    if (letter == ',') continue;
    NEED_FROM_FILE(i + 1 == check->layer->input_count, "%zu inputs", i + 1);
    return true;
  }
}

/* The inputs after the first are the hidden state and an LSTM's cell state. */
static bool recurrent(layer_check *check) {
  bool is_lstm = check->layer->type[0] == 'L';
  int64_t outputs = setting(check, 0, 0), cells = is_lstm ? setting(check, 3, outputs) : outputs;
  int64_t directions = setting(check, 2, 0) == 2 ? 2 : 1;
  int64_t gates = is_lstm ? 4 : check->layer->type[0] == 'G' ? 3 : 1;
  int64_t features = quotient(setting(check, 1, 0), directions * gates * cells);
  blob_shape steps = input_shape(check, 0);
  NEED(has_rows_of(&steps, features), "rows of %lld values", (long long)features);
  for (size_t i = 1; i < check->layer->input_count; i++) {
    blob_shape state = input_shape(check, i);
    int64_t width = i == 1 ? outputs : cells;
    NEED(state.w == width && value_count(&state) == directions * width && is_gapless(&state),
         "a state of %lld by %lld values", (long long)directions, (long long)width);
  }
  return true;
}

size_t first_cache_input(const graph_layer *layer) {
  if (strcmp(layer->type, "MultiHeadAttention") != 0 || layer->input_count < 3) return layer->input_count;
  layer_settings settings = settings_of_layer(layer);
  return layer->input_count - (integer_setting(&settings, 7, 0) ? 2 : 0);
}

/* Sets how many positions the cache holds. */
static bool takes_cache(layer_check *check, size_t index, int64_t *length) {
  blob_shape keys = input_shape(check, index), values = input_shape(check, index + 1);
  int64_t width = setting(check, 0, 0), heads = setting(check, 1, 1);
  bool is_by_heads = check->context->caches_by_heads;
  bool fits = is_by_heads ? keys.rank == 3 && keys.c == heads && keys.w == quotient(width, heads)
                          : keys.rank == 2 && keys.h == width;
  NEED(keys.rank == values.rank && has_same_sizes(&keys, &values) && (fits || !keys.rank),
       "two caches that are empty, or are as it gave them");
  NEED(input_shape(check, 0).n == 1 && keys.n <= 1 && values.n <= 1, "a batch of 1, since it has a cache");
  *length = is_by_heads ? keys.h : keys.w;
  return true;
}

static bool takes_mask(layer_check *check, blob_shape mask, int64_t heads, int64_t queries, int64_t keys,
                       bool repeats_row) {
  NEED(mask.d == 1 && mask.w == keys && (mask.h == queries || (repeats_row && mask.h == 1)) &&
           (mask.c == 1 || (mask.rank == 3 && mask.c == heads)),
       "a mask of %lld by %lld, for all heads or for each of %lld", (long long)queries, (long long)keys,
       (long long)heads);
  return true;
}

/* Its inputs are the queries, perhaps keys and values, perhaps a mask, and perhaps two caches. */
static bool multi_head_attention(layer_check *check) {
  size_t caches = first_cache_input(check->layer), has_mask = setting(check, 5, 0) != 0;
  NEED_FROM_FILE(caches > has_mask && (caches < check->layer->input_count || !setting(check, 7, 0)),
                 "more inputs");
  size_t sources = caches - has_mask;
  int64_t width = setting(check, 0, 0), past = 0, quantization = setting(check, 18, 0);
  int64_t widths[] = {quotient(setting(check, 2, 0), width), setting(check, 3, width),
                      setting(check, 4, width)};
  if (caches < check->layer->input_count && !takes_cache(check, caches, &past)) return false;
  blob_shape shapes[3];
  for (size_t i = 0; i < 3; i++) {
    static const char *const roles[] = {"queries", "keys", "values"};
    /* Attention to other inputs takes its keys and values from a cache that has any. */
    bool is_cached = i && sources > 1 && past;
    shapes[i] = input_shape(check, i < sources ? i : sources - 1);
    NEED(is_cached || (has_rows_of(&shapes[i], widths[i]) && shapes[i].rank != 3),
         "%s in rows of %lld values", roles[i], (long long)widths[i]);
    if (!is_cached && !passes_for_rank(check, &shapes[i], 2)) return false;
  }
  int64_t keys = sources > 1 && past ? past : past + shapes[1].h;
  NEED((sources > 1 && past) || shapes[1].h == shapes[2].h, "as many values as keys");
  /* Weights of 4 or 6 bits have only the plain form of the layer, which does not broadcast. */
  return !has_mask || takes_mask(check, input_shape(check, sources), setting(check, 1, 1), shapes[0].h, keys,
                                 quantization < 400 || quantization >= 800);
}

/* The descriptor has turned its cache into other layers. */
static bool scaled_dot_product_attention(layer_check *check) {
  blob_shape queries = input_shape(check, 0), keys = input_shape(check, 1), values = input_shape(check, 2);
  NEED_FROM_FILE(!setting(check, 7, 0), "two more inputs and outputs, for its cache");
  NEED(queries.d == 1 && keys.d == 1 && values.d == 1, "4 dimensions");
  NEED(keys.w == queries.w, "keys as wide as its queries");
  NEED(keys.c == values.c && keys.h == values.h, "as many values as keys");
  NEED(queries.c % keys.c == 0, "queries with a multiple of the keys' heads");
  return !setting(check, 5, 0) ||
         takes_mask(check, input_shape(check, 3), queries.c, queries.h, keys.h, false);
}

const layer_rule ncnn_product_rules[] = {
    {"InnerProduct", inner_product, 1, 0},
    {"Embed", embed, 1, 0},
    {"MatMul", mat_mul, 2, 0},
    {"Gemm", gemm, 0, 0},
    {"Einsum", einsum, 1, 0},
    {"RNN", recurrent, 1, 0},
    {"GRU", recurrent, 1, 0},
    {"LSTM", recurrent, 1, 0},
    {"MultiHeadAttention", multi_head_attention, 1, 0},
    {"SDPA", scaled_dot_product_attention, 3, 0},
    {0},
};
