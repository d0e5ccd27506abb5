/* The part of AscendCL's C interface that we use. The README beside its test double says
   how it was checked. */
#ifndef TENON_ASCEND_API_H
#define TENON_ASCEND_API_H

#include <stddef.h>
#include <stdint.h>

typedef struct acl_description acl_description;
typedef struct acl_dataset acl_dataset;
typedef struct acl_buffer acl_buffer;
typedef struct acl_shape acl_shape;
typedef struct acl_aipp acl_aipp;

/* Of dimensions, of gears, and of a name's bytes. */
#define ACL_MOST 128
/* In the place of an input's index. */
#define ACL_ALL_INPUTS ((size_t)-1)
/* The input that the compiler adds to a model with gears. */
#define ACL_GEAR_INPUT "ascend_mbatch_shape_data"
/* The only dimension of a tensor that can have any rank. */
#define ACL_ANY_RANK (-2)

enum {
  ACL_BAD_PARAMETER = 100000,
  ACL_ALREADY_INITIALISED = 100002,
  ACL_IS_A_STUB = 100039,
  ACL_FINDS_NO_DEVICE = 207004
};
enum { ACL_RUNS_ON_DEVICE, ACL_RUNS_BESIDE_DEVICE };
enum { ACL_TO_DEVICE = 1, ACL_FROM_DEVICE };
enum { ACL_HUGE_PAGES_FIRST };
enum { ACL_NCHW, ACL_NHWC, ACL_ANY_FORMAT };
enum { ACL_NO_AIPP, ACL_STATIC_AIPP, ACL_DYNAMIC_AIPP, ACL_AIPP_PARAMETERS };
enum { ACL_NV12 = 1, ACL_XRGB, ACL_RGB, ACL_GREY };

typedef struct acl_dims {
  char name[ACL_MOST];
  size_t rank;
  int64_t dims[ACL_MOST];
} acl_dims;

typedef struct acl_batches {
  size_t count;
  uint64_t sizes[ACL_MOST];
} acl_batches;

typedef struct acl_image_sizes {
  size_t count;
  uint64_t sizes[ACL_MOST][2]; /* height, width */
} acl_image_sizes;

/* In one gear. */
typedef struct acl_aipp_shapes {
  acl_dims original; /* of the input, before the compiler put an AIPP in front of it */
  size_t original_bytes;
  acl_dims converted;
  size_t converted_bytes;
} acl_aipp_shapes;

typedef struct acl_aipp_info {
  unsigned frame_format;
  int32_t static_parameters[43];
  int original_format, original_type;
  size_t original_rank, gear_count;
  acl_aipp_shapes gears[ACL_MOST];
  void *extension; /* must be NULL */
} acl_aipp_info;

/* Dynamic parameters are a header, and a record for each item. */
typedef struct acl_aipp_header {
  uint8_t format;
  int8_t converts_colours, swaps_rb_uv, swaps_ax, item_count;
  int32_t width, height;
  int16_t matrix[9], unused[3];
  uint8_t output_bias[3], input_bias[3], rest[18];
} acl_aipp_header;

typedef struct acl_aipp_record {
  int8_t crops, resizes, pads, unused[5];
  int32_t crop[4];    /* x, y, width, height */
  int32_t resize[4];  /* which no Ascend chip does */
  int32_t padding[4]; /* top, bottom, left, right */
  int16_t mean[4];
  uint16_t min[4], factor[4]; /* float16 */
  uint8_t rest[16];
} acl_aipp_record;

_Static_assert(sizeof(acl_aipp_header) == 64 && offsetof(acl_aipp_header, output_bias) == 40, "the header");
_Static_assert(sizeof(acl_aipp_record) == 96 && offsetof(acl_aipp_record, mean) == 56, "a record");
#if SIZE_MAX > UINT32_MAX
_Static_assert(sizeof(acl_dims) == 1160 && offsetof(acl_dims, dims) == 136, "dims");
_Static_assert(sizeof(acl_batches) == 1032 && sizeof(acl_image_sizes) == 2056, "gears");
_Static_assert(offsetof(acl_aipp_info, original_format) == 176 && offsetof(acl_aipp_info, gears) == 200 &&
                   sizeof(acl_aipp_info) == 299216,
               "an AIPP's description");
#endif

typedef struct acl_api {
#define X(result, name, parameters) result(*name) parameters;
#define OPTIONAL X
#include "functions.def"
#undef OPTIONAL
#undef X
} acl_api;

#endif
