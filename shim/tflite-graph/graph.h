/* TFLite's graph as a delegate sees it, for both the shim and the NNRt delegate. TFLite does not prepare the
   nodes that it has handed over, so their shapes are worked out, and checked, here. */
#ifndef TENON_TFLITE_GRAPH_H
#define TENON_TFLITE_GRAPH_H

#include <stdlib.h>
#include <string.h>

#include "host.h"

#define MOST_RANK 8
#define FOLDED_INPUTS 3

/* A dimension: a tensor's along the axis `value`, or with HOST_NO_TENSOR that value itself. */
typedef struct ingredient {
  int tensor;
  int32_t value;
} ingredient;

typedef struct recipe {
  int count;
  ingredient dims[MOST_RANK];
} recipe;

/* A node of TFLite's. What it points to is the host's, and outlives our kernels. */
typedef struct step {
  int index, code, version;
  const char *custom_name;
  const int_list *inputs, *outputs;
  const void *options;
  int halves[FOLDED_INPUTS]; /* the float16 constant that an input is dequantised from, or HOST_NO_TENSOR */
  recipe recipe;             /* a RESHAPE's */
  const char *reason;        /* why it stays, or NULL */
  int partition;
} step;

typedef struct shape {
  int rank;
  int32_t dims[MOST_RANK];
} shape;

/* steps.c. The first gives the nodes in their order, for the caller to free, or NULL. */
step *read_steps(host_context *host, int *count);
/* Those with no reason to stay, likewise. */
int_list *list_claimed(const step *steps, int count);
bool is_among(const int_list *list, int value);

/* shapes.c */
bool is_same(const shape *a, const shape *b);
/* Those of a constant list of whole numbers. Returns how many there are, or -1. */
int read_numbers(const host_tensor *tensors, const step *node, int input, int32_t *values, int capacity);
/* Gives a node's output the shape that its inputs now imply. False if they do not fit the node. */
bool resize_output(host_context *host, const step *node);

/* A STRIDED_SLICE as a plain slice of every axis, whose result has only to be reshaped. */
typedef struct plain_slice {
  int32_t begin[MOST_RANK], end[MOST_RANK], stride[MOST_RANK];
  int64_t begin_mask, end_mask;
  shape result, output;
} plain_slice;

/* slice.c. `input` may have -1, which then reaches the shapes. */
bool plan_slice(const host_tensor *tensors, const step *node, const shape *input, plain_slice *self);

/* recipe.c. Fills in where a RESHAPE's dimensions come from; `earlier` are the nodes before it. */
bool find_recipe(const host_tensor *tensors, const step *earlier, step *node);

#endif
