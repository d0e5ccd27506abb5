/* One partition of the graph, which runs as one NNRt model. */
#ifndef TENON_DELEGATE_PARTITION_H
#define TENON_DELEGATE_PARTITION_H

#include "builder.h"

typedef struct known_shape {
  int tensor; /* TFLite's */
  shape shape;
} known_shape;

typedef struct partition {
  delegate *owner;
  struct partition *next; /* among its owner's */
  step *steps;
  int step_count;
  bool is_degenerate; /* one of them is, at the present shapes */

  bool is_compiled;
  nn_executor *executor; /* NULL if no output needs data */
  char *cache_path;      /* NNRt keeps the pointer */
  known_shape *compiled; /* every tensor that is not a constant, as the executor has it */
  size_t compiled_count;

  int input_count, count;                  /* the inputs come first, and then the outputs */
  known_shape ports[2 * NN_MOST_OPERANDS]; /* as their tensors were made */
  nn_tensor *tensors[2 * NN_MOST_OPERANDS];
} partition;

/* compile.c. Each sets or clears everything but the steps and the tensors. */
bool compile_partition(partition *self, const tfl_context *context, const int_list *outputs,
                       problem *trouble);
void release_compiled(partition *self);

/* Its model is for a range of shapes. */
bool is_dynamic(const partition *self);

/* empty.c. Each is for a node that `resize_output` has accepted. */
bool has_empty_tensor(const tfl_tensor *tensors, const step *node);
/* It has one, or picks an index that its input lacks. A file's stand-ins for open dimensions cause both. */
bool is_degenerate(const tfl_tensor *tensors, const step *node);
bool needs_no_data(const tfl_tensor *tensors, const step *node);
/* The node that makes this tensor, if it needs no data. */
const step *find_dataless(const partition *self, const tfl_tensor *tensors, int tensor);
void write_dataless(const tfl_tensor *tensors, const step *node, void *target);

#endif
