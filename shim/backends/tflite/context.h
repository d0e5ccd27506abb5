/* These are our declarations of what TFLite shows a delegate. They hold from TensorFlow Lite 2.9 to
   LiteRT 2.4. Every call goes through the context, since LiteRT exports none. */
#ifndef TENON_TFLITE_CONTEXT_H
#define TENON_TFLITE_CONTEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { TFL_OK, TFL_ERROR };
enum { TFL_FLOAT32 = 1, TFL_INT32, TFL_UINT8, TFL_INT64, TFL_STRING, TFL_BOOL, TFL_INT8 = 9, TFL_FLOAT16 };
/* A tensor's allocation. */
enum {
  TFL_UNMANAGED,
  TFL_IN_FILE, /* a constant */
  TFL_ARENA,
  TFL_PERSISTENT,
  TFL_DYNAMIC, /* its shape is known only once its node has run */
  TFL_FOLDED,  /* computed as the graph was prepared */
  TFL_CUSTOM,
  TFL_EXTERNAL = 8, /* LiteRT will give it memory */
};
enum { TFL_AFFINE = 1 }; /* a kind of quantisation */
enum { TFL_SAME = 1, TFL_VALID };
enum { TFL_NO_ACTIVATION, TFL_RELU, TFL_RELU6 = 3 };
enum { TFL_ALLOWS_DYNAMIC = 1 };
#define TFL_NO_TENSOR (-1)

enum {
  OP_ADD = 0,
  OP_AVERAGE_POOL_2D = 1,
  OP_CONCATENATION = 2,
  OP_CONV_2D = 3,
  OP_DEPTHWISE_CONV_2D = 4,
  OP_DEQUANTIZE = 6,
  OP_EMBEDDING_LOOKUP = 7,
  OP_FULLY_CONNECTED = 9,
  OP_LOGISTIC = 14,
  OP_MAX_POOL_2D = 17,
  OP_MUL = 18,
  OP_RELU = 19,
  OP_RELU6 = 21,
  OP_RESHAPE = 22,
  OP_SOFTMAX = 25,
  OP_CUSTOM = 32,
  OP_PAD = 34,
  OP_GATHER = 36,
  OP_MEAN = 40,
  OP_SUB = 41,
  OP_DIV = 42,
  OP_SQUEEZE = 43,
  OP_STRIDED_SLICE = 45,
  OP_DELEGATE = 51,
  OP_CAST = 53,
  OP_MAXIMUM = 55,
  OP_MINIMUM = 57,
  OP_NEG = 59,
  OP_SLICE = 65,
  OP_SPARSE_TO_DENSE = 68,
  OP_EXPAND_DIMS = 70,
  OP_SUM = 74,
  OP_SHAPE = 77,
  OP_REDUCE_PROD = 81,
  OP_REDUCE_MAX = 82,
  OP_PACK = 83,
  OP_UNPACK = 88,
  OP_REDUCE_MIN = 89,
  OP_FLOOR_DIV = 90,
  OP_FLOOR_MOD = 95,
  OP_GATHER_ND = 107,
  OP_RANK = 110,
  OP_QUANTIZE = 114,
  OP_HARD_SWISH = 117,
  OP_SCATTER_ND = 122,
  OP_BATCH_MATMUL = 126,
  OP_CALL_ONCE = 129,
  OP_VAR_HANDLE = 142,
  OP_READ_VARIABLE = 143,
  OP_ASSIGN_VARIABLE = 144,
};

typedef struct int_list {
  int size, data[];
} int_list;

typedef struct float_list {
  int size;
  float data[];
} float_list;

typedef struct tfl_affine {
  float_list *scales;
  int_list *zero_points;
  int32_t axis;
} tfl_affine;

typedef struct tfl_tensor {
  int type;
  void *data;
  int_list *dims;
  float old_scale;
  int32_t old_zero_point;
  int allocation;
  size_t bytes;
  const void *file, *name, *delegate;
  int buffer;
  bool is_stale, is_variable;
  struct {
    int kind;
    tfl_affine *affine;
  } quantization;
  void *sparsity;
  const int_list *signature; /* its dims in the file, with -1 for the dynamic; NULL or empty if none is */
} tfl_tensor;

/* This is only the start of a node. TFLite owns every node. */
typedef struct tfl_node {
  int_list *inputs, *outputs, *intermediates, *temporaries;
  void *state, *options;
} tfl_node;

typedef struct tfl_context tfl_context;

typedef struct tfl_operator {
  void *(*init)(tfl_context *, const char *, size_t);
  void (*release)(tfl_context *, void *);
  int (*prepare)(tfl_context *, tfl_node *), (*invoke)(tfl_context *, tfl_node *);
  void *describe;
  int32_t code;
  const char *name;
  int version;
  void *zeros[8]; /* it is passed by value, and has grown from release to release */
} tfl_operator;

typedef struct tfl_delegate {
  void *data;
  int (*prepare)(tfl_context *, struct tfl_delegate *);
  void *buffer_functions[3];
  int64_t flags;
  void *zeros[4];
} tfl_delegate;

typedef struct tfl_partition {
  tfl_delegate *delegate;
  int_list *nodes, *inputs, *outputs;
} tfl_partition;

/* This is only the start of a context. `node_order`, `node_at`, and the functions from `replace` on work only
 * during a delegate's own `prepare`. */
struct tfl_context {
  size_t tensor_count;
  int (*node_order)(tfl_context *, int_list **);
  tfl_tensor *tensors;
  void *self;
  int (*resize)(tfl_context *, tfl_tensor *, int_list *dims);
  void (*complain)(tfl_context *, const char *format, ...);
  void *add_tensors;
  int (*node_at)(tfl_context *, int, tfl_node **, tfl_operator **);
  int (*replace)(tfl_context *, tfl_operator, const int_list *nodes, tfl_delegate *);
  void *unused[10];
  int (*preview)(tfl_context *, const int_list *nodes, tfl_partition **, int *count);
  void *more_unused[3];
  /* These two give another subgraph's context, and 2.9 lacks them. */
  int (*acquire)(tfl_context *, int subgraph, tfl_context **), (*release)(tfl_context *, int subgraph);
};

/* How the operators' options start. Those of ADD, SUB, MUL and DIV start with the activation, SOFTMAX's
   with a float, and a reduction's with a bool. */
typedef struct tfl_convolution {
  int padding, stride_x, stride_y, activation, dilation_x, dilation_y;
} tfl_convolution;

typedef struct tfl_depthwise {
  int padding, stride_x, stride_y, multiplier, activation, dilation_x, dilation_y;
} tfl_depthwise;

typedef struct tfl_pool {
  int padding, stride_x, stride_y, width, height, activation;
} tfl_pool;

typedef struct tfl_dense {
  int activation, weights_format;
  bool keeps_dims;
} tfl_dense;

typedef struct tfl_concatenation {
  int axis, activation;
} tfl_concatenation;

typedef struct tfl_gather {
  int axis, batch_dims;
} tfl_gather;

typedef struct tfl_pack {
  int count, axis;
} tfl_pack;

typedef struct tfl_reshape {
  int32_t dims[8];
  int rank;
} tfl_reshape;

typedef struct tfl_slice {
  int begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_mask;
  bool offset; /* older releases end before it, so only offsets.c may read it */
} tfl_slice;

#endif
