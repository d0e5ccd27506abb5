/* The part of NNRt's C interface, from API level 11, that builds a model. */
#ifndef TENON_DELEGATE_NNRT_H
#define TENON_DELEGATE_NNRT_H

#include "../backends/nnrt/api.h"

enum { NN_BOOL = 1, NN_INT8, NN_INT32 = 4, NN_INT64, NN_UINT8, NN_FLOAT32 = 11 };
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
typedef struct OH_NNModel nn_model;

#define NN_FUNCTIONS(X)                                                                                      \
  NNRT_COMMON_FUNCTIONS(X)                                                                                   \
  X(nn_model *, Model_Construct, (void))                                                                     \
  X(nn_code, Model_AddTensorToModel, (nn_model *, const nn_descriptor *))                                    \
  X(nn_code, Model_SetTensorData, (nn_model *, uint32_t, const void *, size_t))                              \
  X(nn_code, Model_SetTensorType, (nn_model *, uint32_t, nn_code))                                           \
  X(nn_code, Model_SetTensorQuantParams, (nn_model *, uint32_t, nn_quantization *))                          \
  X(nn_code, Model_AddOperation, (nn_model *, nn_code, const nn_list *, const nn_list *, const nn_list *))   \
  X(nn_code, Model_SpecifyInputsAndOutputs, (nn_model *, const nn_list *, const nn_list *))                  \
  X(nn_code, Model_Finish, (nn_model *))                                                                     \
  X(nn_code, Model_GetAvailableOperations, (nn_model *, size_t, const bool **, uint32_t *))                  \
  X(void, Model_Destroy, (nn_model **))                                                                      \
  X(nn_quantization *, QuantParam_Create, (void))                                                            \
  X(nn_code, QuantParam_SetScales, (nn_quantization *, const double *, size_t))                              \
  X(nn_code, QuantParam_SetZeroPoints, (nn_quantization *, const int32_t *, size_t))                         \
  X(nn_code, QuantParam_SetNumBits, (nn_quantization *, const uint32_t *, size_t))                           \
  X(nn_code, QuantParam_Destroy, (nn_quantization **))                                                       \
  X(nn_compilation *, Compilation_Construct, (const nn_model *))                                             \
  X(nn_code, Compilation_SetCache, (nn_compilation *, const char *, uint32_t))                               \
  X(nn_descriptor *, TensorDesc_Create, (void))                                                              \
  X(nn_code, TensorDesc_SetDataType, (nn_descriptor *, nn_code))                                             \
  X(nn_code, Tensor_GetSize, (const nn_tensor *, size_t *))

#endif
