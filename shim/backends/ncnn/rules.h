/* What each type of layer needs of the shapes that reach it. ncnn takes that on trust, and otherwise reads
   outside its blobs and weights, or leaves part of a blob out. */
#ifndef TENON_NCNN_RULES_H
#define TENON_NCNN_RULES_H

#include "graph.h"

#define MOST_EXPRESSION_VALUES 8
#define CROP_VALUE_COUNT 8

/* What the rules must know of the library and its options. */
typedef struct rule_context {
  const tenon_core *core;
  void *library;
  bool packs;           /* an outermost axis that divides by 4 is interleaved */
  bool caches_by_heads; /* attention's cache is (heads, length, width), where it once was a matrix */
} rule_context;

/* One layer that is about to run. All its inputs' shapes are known. */
typedef struct layer_check {
  const rule_context *context;
  const ncnn_graph *graph;
  const graph_layer *layer;
  layer_settings settings;
  int32_t region[CROP_VALUE_COUNT]; /* the values of the second input, where `crops_by_values` */
  /* A rule may set the shape that every output has, without its batch. That saves copying them to see. */
  blob_shape result;
  bool is_incomplete; /* the rule refused the layer itself, whatever its shapes */
  char need[160];     /* why a rule refused; it completes "the layer needs" */
} layer_check;

enum {
  /* The size of its result depends on its inputs' values. */
  RULE_VARIES = 1,
  /* It changes values and nothing else, so an empty input gives an empty result. */
  RULE_KEEPS_SHAPE = 2,
  /* Its inputs may have different batches. */
  RULE_MIXES_BATCHES = 4,
  /* Some values make it read outside its input. */
  RULE_IS_FRAGILE = 8,
};

typedef struct layer_rule {
  const char *type;
  bool (*accepts)(layer_check *check); /* NULL if any shapes will do */
  size_t least_inputs;
  unsigned flags;
} layer_rule;

/* Each ends with a rule that has no type. */
extern const layer_rule ncnn_window_rules[], ncnn_channel_rules[], ncnn_product_rules[],
    ncnn_arranging_rules[], ncnn_detection_rules[];

const layer_rule *find_layer_rule(const char *type);
/* Whether it is a Reshape that moves values into or out of the batch. */
bool reshapes_batch(const graph_layer *layer);
/* Whether it is a Crop whose second input holds the region, as integers. */
bool crops_by_values(const layer_check *check);
/* The index of an attention layer's first input that is a cache, or else its count of inputs. */
size_t first_cache_input(const graph_layer *layer);

/* Sets `need`, and returns false. */
bool layer_needs(layer_check *check, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Gives the values of a list of expressions, such as "+(0w,1),-1". False, with `need` set, if it has none. */
bool evaluate_sizes(layer_check *check, const char *text, int64_t values[MOST_EXPRESSION_VALUES],
                    size_t *count);
/* Whether the layer can take the shape as one of that rank, by adding or dropping axes of size 1. */
bool passes_for_rank(layer_check *check, const blob_shape *shape, int rank);
/* Makes an axis count from the front. False, with `need` set, if the shape lacks it. */
bool resolve_axis(layer_check *check, const blob_shape *shape, int64_t *axis);

#define NEED(condition, ...)                                                                                 \
  do {                                                                                                       \
    if (!(condition)) return layer_needs(check, __VA_ARGS__);                                                \
  } while (0)

/* For what the file should have given the layer. */
#define NEED_FROM_FILE(condition, ...) NEED(!(check->is_incomplete = !(condition)), __VA_ARGS__)

static inline int64_t setting(const layer_check *check, int id, int64_t otherwise) {
  return integer_setting(&check->settings, id, otherwise);
}

/* An input that the layer lacks is empty. */
static inline blob_shape input_shape(const layer_check *check, size_t index) {
  return index < check->layer->input_count ? check->graph->blobs[check->layer->inputs[index]].shape
                                           : (blob_shape){0};
}

/* A file's settings can be anything, so a product that overflows is held at a size that no blob has. */
static inline int64_t times(int64_t a, int64_t b) {
  int64_t product, limit = INT64_C(1) << 60;
  return __builtin_mul_overflow(a, b, &product) || product > limit || product < -limit ? limit : product;
}

/* It gives 0 unless both are positive. */
static inline int64_t quotient(int64_t a, int64_t b) { return a > 0 && b > 0 ? a / b : 0; }

/* It counts one item of the batch. */
static inline int64_t value_count(const blob_shape *shape) {
  return times(times(shape->c, shape->d), times(shape->h, shape->w));
}

/* The field for an axis, counted from the outermost, where a Mat has that rank. */
static inline int64_t *axis_field(blob_shape *shape, int rank, int64_t axis) {
  return axis == rank - 1 ? &shape->w : axis == rank - 2 ? &shape->h : axis == 0 ? &shape->c : &shape->d;
}

static inline int64_t axis_size(blob_shape shape, int64_t axis) {
  return *axis_field(&shape, shape.rank, axis);
}

static inline bool has_same_sizes(const blob_shape *a, const blob_shape *b) {
  return a->c == b->c && a->d == b->d && a->h == b->h && a->w == b->w;
}

static inline bool is_interleaved(const layer_check *check, const blob_shape *shape) {
  return check->context->packs && axis_size(*shape, 0) % 4 == 0;
}

/* Whether its values lie in order with no gaps, in a layer that takes interleaved blobs. */
static inline bool is_flat(const layer_check *check, const blob_shape *shape) {
  int64_t outer = axis_size(*shape, 0), inner = quotient(value_count(shape), outer);
  return is_interleaved(check, shape) ? inner == 1 : shape->c == 1 || inner % 4 == 0;
}

/* Whether its values lie in order with no gaps, in a layer that takes plain blobs. */
static inline bool is_gapless(const blob_shape *shape) {
  return shape->c == 1 || quotient(value_count(shape), shape->c) % 4 == 0;
}

#endif
