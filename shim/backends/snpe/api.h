/* The part of SNPE 2's C interface that we use. It has no structs: every object is a handle, and every
   enumeration an int. test/api/backends/snpe/double/README.md says what these were checked against. */
#ifndef TENON_SNPE_API_H
#define TENON_SNPE_API_H

#include <stddef.h>
#include <stdint.h>

typedef enum snpe_error {
  SNPE_OK = 0,
  SNPE_NO_MEMORY = 15,
  SNPE_NO_SUCH_NAME = 204,
  SNPE_FIRST_CONTAINER_ERROR = 300,
  SNPE_OTHER_FORMAT_VERSION = 312,
  SNPE_LAST_CONTAINER_ERROR = 314,
  SNPE_NO_SUCH_OUTPUT = 406,
  SNPE_NO_SUCH_RUNTIME = 500,
  SNPE_NO_DSP_STUB = 904,
  SNPE_DSP_UNREACHABLE = 908,
  SNPE_DSP_CRASHED = 911,
} snpe_error;

/* What SNPE calls a runtime. */
typedef enum snpe_processor {
  SNPE_NO_PROCESSOR = -1,
  SNPE_CPU = 0,
  SNPE_GPU = 1,
  SNPE_DSP = 2,
  SNPE_GPU_FLOAT16 = 3,
  SNPE_AIP = 5,
} snpe_processor;

typedef enum snpe_element {
  SNPE_UNKNOWN_ELEMENT = 0,
  SNPE_FLOAT32 = 1,
  SNPE_BYTE = 2,
  SNPE_FLOAT16 = 3,
  SNPE_QUANTIZED8 = 10,
  SNPE_QUANTIZED16 = 11,
  SNPE_INT32 = 12,
  SNPE_UINT32 = 13,
  SNPE_INT8 = 14,
  SNPE_UINT8 = 15,
  SNPE_INT16 = 16,
  SNPE_UINT16 = 17,
  SNPE_BOOL = 18,
  SNPE_INT64 = 19,
  SNPE_UINT64 = 20,
} snpe_element;

/* snpe.ts has the values. */
typedef unsigned snpe_profile;

_Static_assert(sizeof(snpe_error) == 4 && sizeof(snpe_processor) == 4 && sizeof(snpe_element) == 4,
               "SNPE's enumerations have four bytes");

/* Each name follows "Snpe_". A handle that one returns is the caller's to delete, unless the name ends in
   _Ref. Those that return an int give 0 for "no" or for a failure. */
#define SNPE_FUNCTIONS(X)                                                                                    \
  X(snpe_error, ErrorCode_getLastErrorCode, (void))                                                          \
  X(const char *, ErrorCode_GetLastErrorString, (void))                                                      \
  X(void, ErrorCode_clearLastErrorCode, (void))                                                              \
  X(void *, Util_GetLibraryVersion, (void))                                                                  \
  X(const char *, DlVersion_ToString, (void *))                                                              \
  X(snpe_error, DlVersion_Delete, (void *))                                                                  \
  X(int, Util_IsRuntimeAvailable, (snpe_processor))                                                          \
  X(void *, DlContainer_OpenBuffer, (const uint8_t *, size_t))                                               \
  X(void *, DlContainer_Open, (const char *))                                                                \
  X(snpe_error, DlContainer_Save, (void *, const char *))                                                    \
  X(snpe_error, DlContainer_Delete, (void *))                                                                \
  X(void *, StringList_Create, (void))                                                                       \
  X(snpe_error, StringList_Append, (void *, const char *))                                                   \
  X(size_t, StringList_Size, (void *))                                                                       \
  X(const char *, StringList_At, (void *, size_t))                                                           \
  X(snpe_error, StringList_Delete, (void *))                                                                 \
  X(void *, RuntimeList_Create, (void))                                                                      \
  X(snpe_error, RuntimeList_Add, (void *, snpe_processor))                                                   \
  X(snpe_error, RuntimeList_Delete, (void *))                                                                \
  X(void *, TensorShape_CreateDimsSize, (const size_t *, size_t))                                            \
  X(size_t, TensorShape_Rank, (void *))                                                                      \
  X(const size_t *, TensorShape_GetDimensions, (void *))                                                     \
  X(snpe_error, TensorShape_Delete, (void *))                                                                \
  X(void *, TensorShapeMap_Create, (void))                                                                   \
  X(snpe_error, TensorShapeMap_Add, (void *, const char *, void *))                                          \
  X(snpe_error, TensorShapeMap_Delete, (void *))                                                             \
  X(void *, SNPEBuilder_Create, (void *))                                                                    \
  X(snpe_error, SNPEBuilder_SetRuntimeProcessorOrder, (void *, void *))                                      \
  X(snpe_error, SNPEBuilder_SetPerformanceProfile, (void *, snpe_profile))                                   \
  X(snpe_error, SNPEBuilder_SetOutputTensors, (void *, void *))                                              \
  X(snpe_error, SNPEBuilder_SetOutputLayers, (void *, void *))                                               \
  X(snpe_error, SNPEBuilder_SetUnconsumedTensorsAsOutputs, (void *, int))                                    \
  X(snpe_error, SNPEBuilder_SetUseUserSuppliedBuffers, (void *, int))                                        \
  X(snpe_error, SNPEBuilder_SetInputDimensions, (void *, void *))                                            \
  X(snpe_error, SNPEBuilder_SetInitCacheMode, (void *, int))                                                 \
  X(void *, SNPEBuilder_Build, (void *))                                                                     \
  X(snpe_error, SNPEBuilder_Delete, (void *))                                                                \
  X(void *, SNPE_GetInputTensorNames, (void *))                                                              \
  X(void *, SNPE_GetOutputTensorNames, (void *))                                                             \
  X(const char *, SNPE_GetModelVersion, (void *))                                                            \
  X(void *, SNPE_GetInputOutputBufferAttributes, (void *, const char *))                                     \
  X(snpe_error, SNPE_ExecuteUserBuffers, (void *, void *, void *))                                           \
  X(snpe_error, SNPE_Delete, (void *))                                                                       \
  X(snpe_element, IBufferAttributes_GetEncodingType, (void *))                                               \
  X(void *, IBufferAttributes_GetDims, (void *))                                                             \
  X(void *, IBufferAttributes_GetEncoding_Ref, (void *))                                                     \
  X(snpe_error, IBufferAttributes_Delete, (void *))                                                          \
  X(void *, UserBufferEncodingFloat_Create, (void))                                                          \
  X(snpe_error, UserBufferEncodingFloat_Delete, (void *))                                                    \
  X(uint64_t, UserBufferEncodingTfN_GetStepExactly0, (void *))                                               \
  X(float, UserBufferEncodingTfN_GetQuantizedStepSize, (void *))                                             \
  X(void *, Util_CreateUserBuffer, (void *, size_t, void *, void *))                                         \
  X(int, IUserBuffer_SetBufferAddress, (void *, void *))                                                     \
  X(void *, IUserBuffer_GetEncoding_Ref, (void *))                                                           \
  X(snpe_error, IUserBuffer_Delete, (void *))                                                                \
  X(void *, UserBufferMap_Create, (void))                                                                    \
  X(snpe_error, UserBufferMap_Add, (void *, const char *, void *))                                           \
  X(snpe_error, UserBufferMap_Delete, (void *))

/* zdl::SNPE::SNPEFactory::isRuntimeAvailable, by which SNPE 1.x is known. It is never called. */
#define SNPE_1_SYMBOL "_ZN3zdl4SNPE11SNPEFactory18isRuntimeAvailableENS_8DlSystem9Runtime_tE"

#endif
