/* Our declarations of the part of NNRt's C interface, at API level 11 and later, that builds and runs a
 * model. */
#ifndef TENON_DELEGATE_NNRT_H
#define TENON_DELEGATE_NNRT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { NN_INVALID_PARAMETER = 2, NN_FORBIDDEN = 4 };
enum { NN_BOOL = 1, NN_INT8, NN_INT32 = 4, NN_INT64, NN_UINT8, NN_FLOAT32 = 11 };
enum { NN_OTHER_DEVICE, NN_CPU, NN_GPU, NN_ACCELERATOR };
enum { NN_NHWC = 2 };
#define NN_MOST_OPERANDS 200 /* inputs or outputs, of an operation or of a model */
#define NN_LARGEST_TENSOR (1u << 30)

enum {
  NN_ADD = 1,
  NN_AVG_POOL = 2,
  NN_CONCAT = 7,
  NN_CONV2D = 8,
  NN_DEPTHWISE_CONV2D_NATIVE = 10,
  NN_FULL_CONNECTION = 15,
  NN_HSWISH = 17,
  NN_MAX_POOL = 21,
  NN_MUL = 22,
  NN_PAD = 24,
  NN_SHAPE = 27,
  NN_SIGMOID = 28,
  NN_SOFTMAX = 30,
  NN_STACK = 36,
  NN_STRIDED_SLICE = 37,
  NN_SUB = 38,
  NN_REDUCE_MEAN = 42,
  NN_RESHAPE = 45,
  NN_RELU = 47,
  NN_RELU6 = 48,
  NN_QUANT_DTYPE_CAST = 52,
};

/* An operation's parameters are constant tensors, each marked with one of these. */
enum {
  TAG_ADD_ACTIVATIONTYPE = 1,
  TAG_AVG_POOL_KERNEL_SIZE = 2,
  TAG_AVG_POOL_STRIDE = 3,
  TAG_AVG_POOL_PAD_MODE = 4,
  TAG_AVG_POOL_ACTIVATION_TYPE = 6,
  TAG_CONCAT_AXIS = 10,
  TAG_CONV2D_STRIDES = 11,
  TAG_CONV2D_DILATION = 13,
  TAG_CONV2D_PAD_MODE = 14,
  TAG_CONV2D_ACTIVATION_TYPE = 15,
  TAG_CONV2D_GROUP = 16,
  TAG_DEPTHWISE_CONV2D_NATIVE_STRIDES = 24,
  TAG_DEPTHWISE_CONV2D_NATIVE_DILATION = 26,
  TAG_DEPTHWISE_CONV2D_NATIVE_PAD_MODE = 27,
  TAG_DEPTHWISE_CONV2D_NATIVE_ACTIVATION_TYPE = 28,
  TAG_FULL_CONNECTION_ACTIVATIONTYPE = 32,
  TAG_MAX_POOL_KERNEL_SIZE = 36,
  TAG_MAX_POOL_STRIDE = 37,
  TAG_MAX_POOL_PAD_MODE = 38,
  TAG_MAX_POOL_ACTIVATION_TYPE = 40,
  TAG_MUL_ACTIVATION_TYPE = 41,
  TAG_PAD_CONSTANT_VALUE = 43,
  TAG_SOFTMAX_AXIS = 46,
  TAG_STACK_AXIS = 53,
  TAG_STRIDED_SLICE_BEGIN_MASK = 54,
  TAG_STRIDED_SLICE_END_MASK = 55,
  TAG_SUB_ACTIVATIONTYPE = 59,
  TAG_REDUCE_MEAN_KEEP_DIMS = 60,
  TAG_QUANT_DTYPE_CAST_SRC_T = 72,
  TAG_QUANT_DTYPE_CAST_DST_T = 73,
  TAG_FULL_CONNECTION_HAS_BIAS = 111,
};

typedef struct nn_list {
  uint32_t *data;
  uint32_t size;
} nn_list;

typedef struct NN_QuantParam nn_quantization;
typedef struct NN_Tensor nn_tensor;
typedef struct NN_TensorDesc nn_descriptor;
typedef struct OH_NNCompilation nn_compilation;
typedef struct OH_NNExecutor nn_executor;
typedef struct OH_NNModel nn_model;
typedef unsigned nn_enum, nn_status;

/* Each name follows "OH_NN". A pointer that a call fills in must hold NULL before it. */
#define NN_FUNCTIONS(X)                                                                                      \
  X(nn_status, Device_GetAllDevicesID, (const size_t **, uint32_t *))                                        \
  X(nn_status, Device_GetName, (size_t, const char **))                                                      \
  X(nn_status, Device_GetType, (size_t, nn_enum *))                                                          \
  X(nn_model *, Model_Construct, (void))                                                                     \
  X(nn_status, Model_AddTensorToModel, (nn_model *, const nn_descriptor *))                                  \
  X(nn_status, Model_SetTensorData, (nn_model *, uint32_t, const void *, size_t))                            \
  X(nn_status, Model_SetTensorType, (nn_model *, uint32_t, nn_enum))                                         \
  X(nn_status, Model_SetTensorQuantParams, (nn_model *, uint32_t, nn_quantization *))                        \
  X(nn_status, Model_AddOperation, (nn_model *, nn_enum, const nn_list *, const nn_list *, const nn_list *)) \
  X(nn_status, Model_SpecifyInputsAndOutputs, (nn_model *, const nn_list *, const nn_list *))                \
  X(nn_status, Model_Finish, (nn_model *))                                                                   \
  X(nn_status, Model_GetAvailableOperations, (nn_model *, size_t, const bool **, uint32_t *))                \
  X(void, Model_Destroy, (nn_model **))                                                                      \
  X(nn_quantization *, QuantParam_Create, (void))                                                            \
  X(nn_status, QuantParam_SetScales, (nn_quantization *, const double *, size_t))                            \
  X(nn_status, QuantParam_SetZeroPoints, (nn_quantization *, const int32_t *, size_t))                       \
  X(nn_status, QuantParam_SetNumBits, (nn_quantization *, const uint32_t *, size_t))                         \
  X(nn_status, QuantParam_Destroy, (nn_quantization **))                                                     \
  X(nn_compilation *, Compilation_Construct, (const nn_model *))                                             \
  X(nn_status, Compilation_SetDevice, (nn_compilation *, size_t))                                            \
  X(nn_status, Compilation_SetCache, (nn_compilation *, const char *, uint32_t))                             \
  X(nn_status, Compilation_SetPerformanceMode, (nn_compilation *, nn_enum))                                  \
  X(nn_status, Compilation_SetPriority, (nn_compilation *, nn_enum))                                         \
  X(nn_status, Compilation_EnableFloat16, (nn_compilation *, bool))                                          \
  X(nn_status, Compilation_Build, (nn_compilation *))                                                        \
  X(void, Compilation_Destroy, (nn_compilation **))                                                          \
  X(nn_descriptor *, TensorDesc_Create, (void))                                                              \
  X(nn_status, TensorDesc_SetDataType, (nn_descriptor *, nn_enum))                                           \
  X(nn_status, TensorDesc_SetFormat, (nn_descriptor *, nn_enum))                                             \
  X(nn_status, TensorDesc_SetShape, (nn_descriptor *, const int32_t *, size_t))                              \
  X(nn_status, TensorDesc_Destroy, (nn_descriptor **))                                                       \
  X(nn_tensor *, Tensor_Create, (size_t, nn_descriptor *))                                                   \
  X(void *, Tensor_GetDataBuffer, (const nn_tensor *))                                                       \
  X(nn_status, Tensor_GetSize, (const nn_tensor *, size_t *))                                                \
  X(nn_status, Tensor_Destroy, (nn_tensor **))                                                               \
  X(nn_executor *, Executor_Construct, (nn_compilation *))                                                   \
  X(nn_descriptor *, Executor_CreateInputTensorDesc, (const nn_executor *, size_t))                          \
  X(nn_descriptor *, Executor_CreateOutputTensorDesc, (const nn_executor *, size_t))                         \
  X(nn_status, Executor_GetOutputShape, (nn_executor *, uint32_t, int32_t **, uint32_t *))                   \
  X(nn_status, Executor_RunSync, (nn_executor *, nn_tensor **, size_t, nn_tensor **, size_t))                \
  X(void, Executor_Destroy, (nn_executor **))

static inline const char *nn_meaning(nn_status status) {
  static const char *const meanings[] = {"success",
                                         "a failure",
                                         "an invalid parameter",
                                         "no memory",
                                         "not allowed here",
                                         "a null pointer",
                                         "an invalid file",
                                         "the device is unavailable",
                                         "an invalid path",
                                         "a timeout",
                                         "not supported",
                                         "no connection to the device's service",
                                         "the cache cannot be saved",
                                         "a shape that cannot be dynamic",
                                         "the device is unavailable"};
  return status < sizeof meanings / sizeof *meanings ? meanings[status] : "an unknown status";
}

#endif
