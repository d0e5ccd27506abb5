/* TFLite's graph as a delegate sees it. TFLite does not prepare the
   nodes that it has handed over, so their shapes are worked out, and checked, here. */
#ifndef TENON_TFLITE_GRAPH_H
#define TENON_TFLITE_GRAPH_H

#include <stdlib.h>
#include <string.h>

#include "../../backends/tflite/context.h"

#define MOST_RANK 8
#define FOLDED_INPUTS 3
#define MOST_NUMBERS 16 /* in a list that a shape is computed from */
#define MOST_MAKERS 48

typedef struct maker {
  int code;
  const int_list *inputs, *outputs;
  const void *options;
} maker;

/* The nodes that compute a RESHAPE's shape from constants and other tensors' shapes, in their order. */
typedef struct recipe {
  int count;
  maker makers[MOST_MAKERS];
} recipe;

/* A step is a node of TFLite's. What it points to is TFLite's, and outlives our kernels. */
typedef struct step {
  int index, code;
  bool has_offsets; /* a STRIDED_SLICE's ends are lengths */
  const char *custom_name;
  const int_list *inputs, *outputs;
  const void *options;
  int halves[FOLDED_INPUTS]; /* the float16 constant that an input is dequantised from, or TFL_NO_TENSOR */
  recipe recipe;             /* a RESHAPE's */
  const char *reason;        /* why it stays, or NULL */
  int partition;
} step;

typedef struct shape {
  int rank;
  int32_t dims[MOST_RANK];
} shape;

/* shortage.c. The second says whether the first has had NULL on this thread since it was last asked. */
void *note_if_null(void *allocated);
bool take_shortage(void);

/* steps.c. The first gives the nodes in their order, for the caller to free, or NULL. */
step *read_steps(tfl_context *context, int *count);
/* Those with no reason to stay, likewise. */
int_list *list_claimed(const step *steps, int count);
bool is_among(const int_list *list, int value);

/* offsets.c */
bool has_offsets(const tfl_operator *kind, const tfl_slice *options);

/* shapes.c */
bool is_same(const shape *a, const shape *b);
/* Those of a constant list of whole numbers. Returns how many there are, or -1. */
int read_constant(const tfl_tensor *list, int32_t *values, int capacity);
int read_numbers(const tfl_tensor *tensors, const step *node, int input, int32_t *values, int capacity);
/* Gives a node's output the shape that its inputs now imply. False if they do not fit the node. */
bool resize_output(tfl_context *context, const step *node);

/* A STRIDED_SLICE as a plain slice of every axis, whose result has only to be reshaped. */
typedef struct plain_slice {
  int32_t begin[MOST_RANK], end[MOST_RANK], stride[MOST_RANK];
  int64_t begin_mask, end_mask;
  shape result, output;
  bool misses; /* it picks an index that the input lacks, so it has a shape but no values */
} plain_slice;

typedef struct slice_lists {
  int count;
  int32_t begin[MOST_RANK], end[MOST_RANK], stride[MOST_RANK];
} slice_lists;

/* slice.c. `input` may have -1, which then reaches the shapes. */
bool resolve_slice(const tfl_tensor *tensors, const step *node, const shape *input, plain_slice *self);
bool resolve_slice_by(const tfl_slice *masks, const slice_lists *lists, const shape *input,
                      plain_slice *self);

/* recipe.c. Fills in a RESHAPE's recipe; `earlier` are the nodes before it. */
bool find_recipe(const tfl_tensor *tensors, const step *earlier, step *node);

/* arithmetic.c */
bool can_compute(const maker *node);
/* It reads only its input's shape. */
bool is_measuring(const maker *node);
/* The shape that a RESHAPE now asks for, which may have a -1. */
bool find_target(const tfl_tensor *tensors, const step *node, shape *target);

#endif
