/* Our declarations of what TFLite shows a delegate. They hold from TensorFlow Lite 2.9 to LiteRT 2.4. Every
   call goes through the context, since LiteRT exports none. */
#ifndef TENON_TFLITE_HOST_H
#define TENON_TFLITE_HOST_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { HOST_OK, HOST_ERROR };
enum {
  HOST_FLOAT32 = 1,
  HOST_INT32,
  HOST_UINT8,
  HOST_INT64,
  HOST_STRING,
  HOST_BOOL,
  HOST_INT8 = 9,
  HOST_FLOAT16
};
/* A tensor's allocation. */
enum {
  HOST_UNMANAGED,
  HOST_IN_FILE, /* a constant */
  HOST_ARENA,
  HOST_PERSISTENT,
  HOST_DYNAMIC, /* its shape is known only once its node has run */
  HOST_FOLDED,  /* computed as the graph was prepared */
  HOST_CUSTOM,
  HOST_EXTERNAL = 8, /* LiteRT will give it memory */
};
enum { HOST_AFFINE = 1 }; /* a kind of quantisation */
enum { HOST_SAME = 1, HOST_VALID };
enum { HOST_NO_ACTIVATION, HOST_RELU, HOST_RELU6 = 3 };
enum { HOST_ALLOWS_DYNAMIC = 1 };
#define HOST_NO_TENSOR (-1)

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

typedef struct host_affine {
  float_list *scales;
  int_list *zero_points;
  int32_t axis;
} host_affine;

typedef struct host_tensor {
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
    host_affine *affine;
  } quantization;
  void *sparsity;
  const int_list *signature; /* its dims in the file, with -1 for the dynamic; NULL or empty if none is */
} host_tensor;

/* Its start. The host owns every node. */
typedef struct host_node {
  int_list *inputs, *outputs, *intermediates, *temporaries;
  void *state, *options;
} host_node;

typedef struct host_context host_context;

typedef struct host_operator {
  void *(*init)(host_context *, const char *, size_t);
  void (*release)(host_context *, void *);
  int (*prepare)(host_context *, host_node *), (*invoke)(host_context *, host_node *);
  void *describe;
  int32_t code;
  const char *name;
  int version;
  void *zeros[8]; /* it is passed by value, and has grown from release to release */
} host_operator;

typedef struct host_delegate {
  void *data;
  int (*prepare)(host_context *, struct host_delegate *);
  void *buffer_functions[3];
  int64_t flags;
  void *zeros[4];
} host_delegate;

typedef struct host_partition {
  host_delegate *delegate;
  int_list *nodes, *inputs, *outputs;
} host_partition;

/* Its start. `plan`, `node_at`, and the functions from `replace` on work only during a delegate's own
 * `prepare`. */
struct host_context {
  size_t tensor_count;
  int (*plan)(host_context *, int_list **);
  host_tensor *tensors;
  void *self;
  int (*resize)(host_context *, host_tensor *, int_list *dims);
  void (*complain)(host_context *, const char *format, ...);
  void *add_tensors;
  int (*node_at)(host_context *, int, host_node **, host_operator **);
  int (*replace)(host_context *, host_operator, const int_list *nodes, host_delegate *);
  void *unused[10];
  int (*preview)(host_context *, const int_list *nodes, host_partition **, int *count);
  void *more_unused[3];
  /* These two give another subgraph's context, and 2.9 lacks them. */
  int (*acquire)(host_context *, int subgraph, host_context **), (*release)(host_context *, int subgraph);
};

/* How the operators' options start. Those of ADD, SUB, MUL and DIV start with the activation, SOFTMAX's
   with a float, and a reduction's with a bool. */
typedef struct host_convolution {
  int padding, stride_x, stride_y, activation, dilation_x, dilation_y;
} host_convolution;

typedef struct host_depthwise {
  int padding, stride_x, stride_y, multiplier, activation, dilation_x, dilation_y;
} host_depthwise;

typedef struct host_pool {
  int padding, stride_x, stride_y, width, height, activation;
} host_pool;

typedef struct host_dense {
  int activation, weights_format;
  bool keeps_dims;
} host_dense;

typedef struct host_concatenation {
  int axis, activation;
} host_concatenation;

typedef struct host_gather {
  int axis, batch_dims;
} host_gather;

typedef struct host_pack {
  int count, axis;
} host_pack;

typedef struct host_reshape {
  int32_t dims[8];
  int rank;
} host_reshape;

typedef struct host_slice {
  int begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_mask;
  bool offset; /* older hosts end before it, so only offsets.c may read it */
} host_slice;

#endif
