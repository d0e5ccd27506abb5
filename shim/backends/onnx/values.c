/* Element types and shapes, between ONNX Runtime's terms and ours. */
#include "onnx.h"

#define ELEMENT(name) ONNX_TENSOR_ELEMENT_DATA_TYPE_##name
static const ONNXTensorElementDataType element_types[TENON_DTYPE_COUNT] = {
    [TENON_FLOAT32] = ELEMENT(FLOAT),   [TENON_FLOAT64] = ELEMENT(DOUBLE),
    [TENON_FLOAT16] = ELEMENT(FLOAT16), [TENON_BFLOAT16] = ELEMENT(BFLOAT16),
    [TENON_INT8] = ELEMENT(INT8),       [TENON_INT16] = ELEMENT(INT16),
    [TENON_INT32] = ELEMENT(INT32),     [TENON_INT64] = ELEMENT(INT64),
    [TENON_UINT8] = ELEMENT(UINT8),     [TENON_UINT16] = ELEMENT(UINT16),
    [TENON_UINT32] = ELEMENT(UINT32),   [TENON_UINT64] = ELEMENT(UINT64),
    [TENON_BOOL] = ELEMENT(BOOL),       [TENON_STRING] = ELEMENT(STRING),
};

/* By ONNX's numbers. */
static const char *const other_types[] = {[14] = "complex64",
                                          "complex128",
                                          [17] = "float8e4m3fn",
                                          "float8e4m3fnuz",
                                          "float8e5m2",
                                          "float8e5m2fnuz",
                                          "uint4",
                                          "int4",
                                          "float4e2m1",
                                          "float8e8m0",
                                          "uint2",
                                          "int2"};

ONNXTensorElementDataType onnx_element_type(tenon_dtype dtype) { return element_types[dtype]; }

tenon_status onnx_read_type(onnx_call call, const OrtTensorTypeAndShapeInfo *info, const char *name,
                            tenon_dtype *dtype, tenon_value *shape) {
  ONNXTensorElementDataType type;
  size_t rank;
  TENON_TRY(ORT(GetTensorElementType, info, &type));
  for (*dtype = 0; *dtype < TENON_DTYPE_COUNT && element_types[*dtype] != type;) ++*dtype;
  if (*dtype == TENON_DTYPE_COUNT)
    return FAIL(TENON_UNSUPPORTED,
                "\"%s\" is %s, a type that may be used inside a model but not for an input or output", name,
                (size_t)type < TENON_COUNT_OF(other_types) && other_types[type]
                    ? other_types[type]
                    : "of an element type that is newer than Tenon");
  TENON_TRY(ORT(GetDimensionsCount, info, &rank));
  if (rank > TENON_MAX_RANK)
    return FAIL(TENON_LIMIT_EXCEEDED, "\"%s\" has %zu dimensions, and the limit is %d", name, rank,
                TENON_MAX_RANK);
  shape->rank = (uint32_t)rank;
  return ORT(GetDimensions, info, shape->dims, rank);
}

tenon_status onnx_view(onnx_call call, OrtValue *tensor, const char *name, tenon_dtype *dtype,
                       tenon_value *view) {
  OrtTensorTypeAndShapeInfo *info;
  TENON_TRY(ORT(GetTensorTypeAndShape, tensor, &info));
  tenon_status status = onnx_read_type(call, info, name, dtype, view);
  call.runtime->api.ReleaseTensorTypeAndShapeInfo(info);
  TENON_TRY(status);
  view->data = NULL;
  view->size = *dtype == TENON_STRING ? 1 : call.runtime->core->dtype_size(*dtype);
  for (uint32_t i = 0; i < view->rank; i++) view->size *= (size_t)view->dims[i];
  return *dtype == TENON_STRING ? TENON_OK : ORT(GetTensorMutableData, tensor, &view->data);
}
