/* librknnrt's types, as far as this TEST DOUBLE needs them, under the names in Rockchip's API reference. */
#ifndef DOUBLE_RKNN_ABI_H
#define DOUBLE_RKNN_ABI_H

#include <stdint.h>

enum {
  RKNN_ERR_FAIL = -1,
  RKNN_ERR_PARAM_INVALID = -5,
  RKNN_ERR_MODEL_INVALID = -6,
  RKNN_ERR_CTX_INVALID = -7,
  RKNN_ERR_INPUT_INVALID = -8,
  RKNN_ERR_OUTPUT_INVALID = -9
};
enum { RKNN_FLAG_DISABLE_PROC_HIGH_PRIORITY = 1 << 13 };
enum {
  RKNN_TENSOR_FLOAT32,
  RKNN_TENSOR_FLOAT16,
  RKNN_TENSOR_INT8,
  RKNN_TENSOR_UINT8,
  RKNN_TENSOR_INT16,
  RKNN_TENSOR_INT32 = 6,
  RKNN_TENSOR_INT64 = 8,
  RKNN_TENSOR_BOOL,
  RKNN_TENSOR_INT4
};
enum { RKNN_TENSOR_NCHW, RKNN_TENSOR_NHWC, RKNN_TENSOR_NC1HWC2, RKNN_TENSOR_UNDEFINED };
enum { RKNN_TENSOR_QNT_DFP = 1, RKNN_TENSOR_QNT_AFFINE_ASYMMETRIC };
enum { RKNN_MEMORY_SYNC_TO_DEVICE = 1, RKNN_MEMORY_SYNC_FROM_DEVICE };
enum { RKNN_NPU_CORE_ALL = 0xffff };
enum {
  RKNN_QUERY_IN_OUT_NUM,
  RKNN_QUERY_INPUT_ATTR,
  RKNN_QUERY_OUTPUT_ATTR,
  RKNN_QUERY_SDK_VERSION = 5,
  RKNN_QUERY_CUSTOM_STRING = 7,
  RKNN_QUERY_NATIVE_INPUT_ATTR,
  RKNN_QUERY_NATIVE_OUTPUT_ATTR,
  RKNN_QUERY_INPUT_DYNAMIC_RANGE = 13,
  RKNN_QUERY_CURRENT_INPUT_ATTR,
  RKNN_QUERY_CURRENT_OUTPUT_ATTR,
  RKNN_QUERY_CURRENT_NATIVE_INPUT_ATTR,
  RKNN_QUERY_CURRENT_NATIVE_OUTPUT_ATTR,
};

typedef uint64_t rknn_context;
typedef unsigned rknn_query_cmd, rknn_core_mask, rknn_mem_sync_mode;
typedef void rknn_init_extend, rknn_run_extend, rknn_output_extend;

typedef struct {
  uint32_t n_input, n_output;
} rknn_input_output_num;

typedef struct {
  char api_version[256], drv_version[256];
} rknn_sdk_version;

typedef struct {
  char string[1024];
} rknn_custom_string;

typedef struct {
  uint32_t index, n_dims, dims[16];
  char name[256];
  uint32_t n_elems, size, fmt, type, qnt_type;
  int8_t fl;
  int32_t zp;
  float scale;
  uint32_t w_stride, size_with_stride;
  uint8_t pass_through;
  uint32_t h_stride;
} rknn_tensor_attr;

typedef struct {
  uint32_t index, shape_number, fmt;
  char name[256];
  uint32_t dyn_range[512][16], n_dims;
} rknn_input_range;

typedef struct {
  uint32_t index;
  void *buf;
  uint32_t size;
  uint8_t pass_through;
  uint32_t type, fmt;
} rknn_input;

typedef struct {
  uint8_t want_float, is_prealloc;
  uint32_t index;
  void *buf;
  uint32_t size;
} rknn_output;

typedef struct {
  void *virt_addr;
  uint64_t phys_addr;
  int32_t fd, offset;
  uint32_t size, flags;
  void *priv_data;
} rknn_tensor_mem;

#endif
