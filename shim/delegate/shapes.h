/* TFLite does not prepare the nodes that it has handed over, so their shapes are worked out, and checked,
 * here. */
#ifndef TENON_DELEGATE_SHAPES_H
#define TENON_DELEGATE_SHAPES_H

#include "delegate.h"

typedef struct shape {
  int rank;
  int32_t dims[MOST_RANK];
} shape;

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
