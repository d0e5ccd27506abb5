/* A TEST DOUBLE of OpenHarmony's Neural Network Runtime: its C API from level 11 on, and three devices.
 *
 * Settings:
 * - devices: how many are listed of "double-gpu", "nnrt-reference" (a CPU) and "double-npu"; 3
 * - lacks: an operation's code, which is reported as unavailable, and which Build refuses
 * - lacks_hints: Build refuses float16, a priority, a performance mode and a cache
 * - lacks_dynamic: Build refuses dynamic inputs
 * - lacks_ranges: GetInputDimRange is refused, as with a version 1 driver
 * - level: 11 for OpenHarmony 4.1, which has no tensor type above 77, and assumes a bias in FULL_CONNECTION
 * - largest_dim: the most that a dynamic dimension may be; 4096
 * - names: 1 if an offline model's tensors have no names, and 2 if all have the same
 * - largest_buffer: the most bytes that a tensor may have; 1 GiB
 * - format: what an offline model says of its four-dimensional tensors; 0, none
 *
 * Counts, at each Build that succeeds: "device N" (by position), "performance N", "priority N", "float16",
 * "extension NAME=VALUE", "cache_writes" and "cache_hits". At each run: "nodes" and "op N", and "overlaps" if
 * another thread is in a run too, which the headers forbid.
 *
 * A caller's mistake is a violation (kit.h). What a device lacks, or a file's state, is only an error. */
#ifndef DOUBLE_NNRT_H
#define DOUBLE_NNRT_H

#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../../../../support/doubles/kit.h"
#include "../../../../support/doubles/network.h"

#define MOST_RANK 10
#define MOST_INDICES 200

typedef unsigned status;
enum {
  OK = 0,
  FAILED = 1,
  INVALID = 2,
  NO_MEMORY = 3,
  FORBIDDEN = 4,
  BAD_FILE = 6,
  UNSUPPORTED = 10,
  CACHE_UNSAVED = 12,
  DYNAMIC_SHAPE = 13,
  DEVICE_FAILED = 14,
};
enum { BOOL = 1, INT8, INT16, INT32, INT64, UINT8, UINT16, UINT32, UINT64, FLOAT16, FLOAT32, FLOAT64 };
enum { NO_FORMAT, NCHW, NHWC, ANY_FORMAT };
enum {
  ADD = 1,
  AVG_POOL = 2,
  CONCAT = 7,
  CONV2D = 8,
  DEPTHWISE_CONV2D_NATIVE = 10,
  FULL_CONNECTION = 15,
  HSWISH = 17,
  MAX_POOL = 21,
  MUL = 22,
  PAD = 24,
  SHAPE = 27,
  SIGMOID = 28,
  SOFTMAX = 30,
  STACK = 36,
  STRIDED_SLICE = 37,
  SUB = 38,
  REDUCE_MEAN = 42,
  RESHAPE = 45,
  RELU = 47,
  RELU6 = 48,
  QUANT_DTYPE_CAST = 52,
  LAST_OPERATION = 108,
};

typedef struct OH_NN_UInt32Array index_list;
struct OH_NN_UInt32Array {
  uint32_t *data;
  uint32_t size;
};

typedef struct shape {
  size_t rank;
  int32_t dims[MOST_RANK];
} shape;

typedef struct NN_TensorDesc {
  char name[256];
  unsigned type, format;
  shape shape;
} descriptor;

typedef struct NN_Tensor {
  descriptor descriptor; /* a copy, which the tensor owns */
  int device, fd;
  bool owns_fd;
  unsigned char *data;
  size_t size, offset;
} tensor;

/* A tensor of a model, and also its value in a run. */
typedef struct operand {
  unsigned type, role; /* the role is 0 for data, else the parameter that it is */
  shape shape;
  size_t scale_count;
  double *scales;
  int32_t *zero_points;
  void *data;
} operand;

typedef enum parameter_name {
  ACTIVATION,
  KERNEL,
  STRIDES,
  DILATION,
  PAD_MODE,
  PAD_LIST,
  ROUNDS_UP,
  IS_GLOBAL,
  GROUPS,
  AXIS,
  USES_AXIS,
  HAS_BIAS,
  FILL,
  FILL_MODE,
  KEEPS_DIMS,
  TO_THE_END,
  COEFFICIENT,
  BEGIN_MASK,
  END_MASK,
  ELLIPSIS_MASK,
  NEW_AXIS_MASK,
  SHRINK_MASK,
  SOURCE_TYPE,
  TARGET_TYPE,
  PARAMETER_NAMES,
} parameter_name;

typedef struct parameter {
  size_t count; /* 0 if it was not given, and the values are then 0 */
  int64_t at[4];
  float real;
} parameter;

typedef struct operation {
  unsigned code;
  uint32_t input_count, inputs[MOST_INDICES], output;
  parameter parameters[PARAMETER_NAMES];
} operation;

typedef struct graph {
  uint32_t counts[2], ends[2][MOST_INDICES]; /* inputs, then outputs */
  size_t operand_count, operation_count;
  operand *operands;
  operation *operations;
} graph;

typedef struct OH_NNModel {
  graph graph;
  bool is_finished, *available;
} model;

/* What Build makes. A compilation and its executors share it, with the shapes of the last run's outputs. */
typedef struct program {
  atomic_int users;
  int device;
  bool is_float16, is_offline;
  graph graph;
  network network;
  size_t counts[2];
  descriptor *ports[2];
} program;

/* devices.c: the position in the list, or -1. */
int device_position(size_t id);
bool device_runs(unsigned code);

/* tensors.c */
size_t type_size(unsigned type);
/* 0 if a dimension is open. */
size_t shape_count(const shape *self);
bool same_shape(const shape *one, const shape *other);
/* Whether `given` is one of the shapes that `declared` allows. */
bool shape_allows(const shape *declared, const shape *given);
descriptor *descriptor_copy(const descriptor *original);
/* Whether it is live, holds what its descriptor says, and has not been written beyond its end. */
bool tensor_is_sound(const tensor *self);

/* operators.c */
status operation_read(operation *self, const graph *within, const index_list *parameters,
                      const index_list *inputs, const index_list *outputs);

/* graph.c */
void *copy_of(const void *bytes, size_t size);
void graph_copy(graph *self, const graph *original);
void graph_free(graph *self);
/* Whether each operation reads only what exists by then, and each output is made. */
bool graph_is_ordered(const graph *self);
bool graph_is_dynamic(const graph *self);

/* cache.c: the files are in `folder`, and their names start with `prefix`. */
typedef struct cache {
  const char *folder, *prefix;
  uint32_t version;
  int device;
} cache;
status cache_write(const cache *place, const graph *source);
/* FORBIDDEN if what is there is newer. Any other error is a miss. */
status cache_read(const cache *place, graph *target);

/* compilation.c */
struct OH_NNCompilation;
program *compilation_share(struct OH_NNCompilation *self);
void program_release(program *self);

/* offline.c and evaluate.c. A run fills the outputs' buffers and `shapes`. */
bool offline_open(program *self, const void *bytes, size_t size);
bool offline_run(program *self, tensor *const *inputs, tensor *const *outputs, shape *shapes);
bool graph_run(program *self, tensor *const *inputs, tensor *const *outputs, shape *shapes);

#endif
