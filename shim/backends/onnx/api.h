/* Our declarations of the part of ONNX Runtime's C interface that we use. */
#ifndef TENON_ONNX_API_H
#define TENON_ONNX_API_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "../../backend.h"

#define OLDEST_API 17
#define NEWEST_API 24 /* the last that we take a function from */

#define OPAQUE(name) typedef struct name name
OPAQUE(OrtAllocator);
OPAQUE(OrtCANNProviderOptions);
OPAQUE(OrtCUDAProviderOptionsV2);
OPAQUE(OrtDnnlProviderOptions);
OPAQUE(OrtEnv);
OPAQUE(OrtEpAssignedSubgraph);
OPAQUE(OrtEpDevice);
OPAQUE(OrtHardwareDevice);
OPAQUE(OrtIoBinding);
OPAQUE(OrtMapTypeInfo);
OPAQUE(OrtMemoryInfo);
OPAQUE(OrtModelMetadata);
OPAQUE(OrtOptionalTypeInfo);
OPAQUE(OrtROCMProviderOptions);
OPAQUE(OrtRunOptions);
OPAQUE(OrtSequenceTypeInfo);
OPAQUE(OrtSession);
OPAQUE(OrtSessionOptions);
OPAQUE(OrtStatus);
OPAQUE(OrtTensorRTProviderOptionsV2);
OPAQUE(OrtTensorTypeAndShapeInfo);
OPAQUE(OrtTypeInfo);
OPAQUE(OrtValue);
#undef OPAQUE

typedef int ExecutionMode, GraphOptimizationLevel, ONNXTensorElementDataType, ONNXType, OrtAllocatorType,
    OrtErrorCode, OrtHardwareDeviceType, OrtLoggingLevel, OrtMemoryInfoDeviceType, OrtMemType;

typedef void (*OrtLoggingFunction)(void *context, OrtLoggingLevel level, const char *category, const char *id,
                                   const char *location, const char *message);

enum {
#define X(name, value) name = value,
#include "constants.def"
#undef X
};

/* What OrtGetApiBase points to. */
typedef struct ort_entry {
  void *const *(*table_for)(uint32_t api_version);
  const char *(*version)(void);
} ort_entry;

/* Copied out of the vendor's table; a function that the build is too old for is NULL. */
typedef struct ort_api {
#define X(position, since, result, name, parameters) result(*name) parameters;
#include "functions.def"
#undef X
} ort_api;

#endif
