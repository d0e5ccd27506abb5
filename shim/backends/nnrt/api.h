/* The part of NNRt's C interface, from API level 11, that compiles and runs. Each name follows "OH_NN". */
#ifndef TENON_NNRT_API_H
#define TENON_NNRT_API_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct OH_NNCompilation nn_compilation;
typedef struct OH_NNExecutor nn_executor;
typedef struct NN_TensorDesc nn_descriptor;
typedef struct NN_Tensor nn_tensor;

/* Any of NNRt's enums. */
typedef unsigned nn_code;
_Static_assert(sizeof(nn_code) == 4, "NNRt's enums have 32 bits");

enum {
  NN_SUCCESS = 0,
  NN_INVALID_PARAMETER = 2,
  NN_MEMORY_ERROR = 3,
  NN_OPERATION_FORBIDDEN = 4,
  NN_CONNECTION_EXCEPTION = 11
};
enum { NN_OTHERS, NN_CPU, NN_GPU, NN_ACCELERATOR };
enum { NN_FORMAT_NCHW = 1, NN_FORMAT_NHWC = 2 };

/* A pointer that is passed by its address, to be filled in, must hold NULL. What it then points to is NNRt's.
 */
#define NNRT_COMMON_FUNCTIONS(X)                                                                             \
  X(nn_code, Device_GetAllDevicesID, (const size_t **, uint32_t *))                                          \
  X(nn_code, Device_GetName, (size_t, const char **))                                                        \
  X(nn_code, Device_GetType, (size_t, nn_code *))                                                            \
  X(nn_code, Compilation_SetDevice, (nn_compilation *, size_t))                                              \
  X(nn_code, Compilation_SetPerformanceMode, (nn_compilation *, nn_code))                                    \
  X(nn_code, Compilation_SetPriority, (nn_compilation *, nn_code))                                           \
  X(nn_code, Compilation_EnableFloat16, (nn_compilation *, bool))                                            \
  X(nn_code, Compilation_Build, (nn_compilation *))                                                          \
  X(void, Compilation_Destroy, (nn_compilation **))                                                          \
  X(nn_executor *, Executor_Construct, (nn_compilation *))                                                   \
  X(nn_descriptor *, Executor_CreateInputTensorDesc, (const nn_executor *, size_t))                          \
  X(nn_descriptor *, Executor_CreateOutputTensorDesc, (const nn_executor *, size_t))                         \
  X(nn_code, Executor_GetOutputShape, (nn_executor *, uint32_t, int32_t **, uint32_t *))                     \
  X(nn_code, Executor_RunSync, (nn_executor *, nn_tensor **, size_t, nn_tensor **, size_t))                  \
  X(void, Executor_Destroy, (nn_executor **))                                                                \
  X(nn_code, TensorDesc_SetShape, (nn_descriptor *, const int32_t *, size_t))                                \
  X(nn_code, TensorDesc_Destroy, (nn_descriptor **))                                                         \
  X(nn_tensor *, Tensor_Create, (size_t, nn_descriptor *))                                                   \
  X(void *, Tensor_GetDataBuffer, (const nn_tensor *))                                                       \
  X(nn_code, Tensor_Destroy, (nn_tensor **))

/* The backend's, for offline models. The delegate has its own list. */
#define NNRT_FUNCTIONS(X)                                                                                    \
  NNRT_COMMON_FUNCTIONS(X)                                                                                   \
  X(nn_compilation *, Compilation_ConstructWithOfflineModelFile, (const char *))                             \
  X(nn_compilation *, Compilation_ConstructWithOfflineModelBuffer, (const void *, size_t))                   \
  X(nn_code, Compilation_AddExtensionConfig, (nn_compilation *, const char *, const void *, size_t))         \
  X(nn_code, Executor_GetInputCount, (const nn_executor *, size_t *))                                        \
  X(nn_code, Executor_GetOutputCount, (const nn_executor *, size_t *))                                       \
  X(nn_code, Executor_GetInputDimRange, (const nn_executor *, size_t, size_t **, size_t **, size_t *))       \
  X(nn_code, TensorDesc_GetName, (const nn_descriptor *, const char **))                                     \
  X(nn_code, TensorDesc_GetDataType, (const nn_descriptor *, nn_code *))                                     \
  X(nn_code, TensorDesc_GetFormat, (const nn_descriptor *, nn_code *))                                       \
  X(nn_code, TensorDesc_GetShape, (const nn_descriptor *, int32_t **, size_t *))                             \
  X(nn_tensor *, Tensor_CreateWithSize, (size_t, nn_descriptor *, size_t))

static inline const char *nnrt_explain(nn_code code) {
  static const char *const meanings[] = {
      [1] = "it gives no reason",
      [2] = "an argument is not valid",
      [3] = "memory ran out",
      [4] = "that is not allowed",
      [5] = "a pointer is null",
      [6] = "a file is not valid",
      [7] = "the device failed or is not available",
      [8] = "a path is not valid",
      [9] = "it took too long",
      [10] = "that is not supported",
      [11] = "the connection to the driver failed",
      [12] = "the cache could not be saved",
      [13] = "a shape is dynamic",
      [14] = "the device failed or is not available",
  };
  return code && code < sizeof meanings / sizeof *meanings ? meanings[code] : "not a known code";
}

#endif
