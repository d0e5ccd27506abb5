/* The part of librknnrt's C interface that we use, on 64-bit systems. The README beside its test double says
 * how it was checked.
 */
#ifndef TENON_RKNN_API_H
#define TENON_RKNN_API_H

#include <stddef.h>
#include <stdint.h>

#define RK_MAX_RANK 16
#define RK_MAX_SHAPES 512
#define RK_TEXT_BYTES 256
/* Without this flag of `init`, the library gives its caller a nice value of -19. */
#define RK_KEEP_PRIORITY 0x2000
#define RK_ANY_CORE 0
#define RK_ALL_CORES 0xffff

enum { RK_BAD_PARAMETER = -5, RK_BAD_MODEL = -6 };
enum {
  RK_FLOAT32,
  RK_FLOAT16,
  RK_INT8,
  RK_UINT8,
  RK_INT16,
  RK_UINT16,
  RK_INT32,
  RK_UINT32,
  RK_INT64,
  RK_BOOL,
  RK_INT4,
  RK_BFLOAT16
};
enum { RK_NCHW, RK_NHWC, RK_NC1HWC2, RK_NO_LAYOUT };
enum { RK_FIXED_POINT = 1, RK_AFFINE };
enum { RK_TO_DEVICE = 1, RK_FROM_DEVICE };

/* The question about an output is always the one after that about an input. */
enum {
  RK_ASK_COUNTS = 0,
  RK_ASK_INPUT = 1,
  RK_ASK_VERSIONS = 5,
  RK_ASK_CUSTOM_TEXT = 7,
  RK_ASK_NATIVE_INPUT = 8,
  RK_ASK_SHAPES = 13,
  RK_ASK_CURRENT_INPUT = 14,
  RK_ASK_CURRENT_NATIVE_INPUT = 16,
};

typedef uint64_t rk_context;

typedef struct rk_counts {
  uint32_t inputs, outputs;
} rk_counts;

typedef struct rk_versions {
  char library[RK_TEXT_BYTES], driver[RK_TEXT_BYTES];
} rk_versions;

typedef struct rk_custom_text {
  char text[1024];
} rk_custom_text;

typedef struct rk_attributes {
  uint32_t index, rank, dims[RK_MAX_RANK];
  char name[RK_TEXT_BYTES];
  uint32_t count, size;
  uint32_t layout, type, quantization;
  int8_t fraction_bits;
  int32_t zero_point;
  float scale;
  uint32_t row_pixels; /* with padding; 0 means the width */
  uint32_t padded_size;
  uint8_t is_raw;      /* the data is already normalised, quantised and in the native layout */
  uint32_t image_rows; /* with padding; 0 means the height. The caller sets it, and no query does */
} rk_attributes;

typedef struct rk_shapes {
  uint32_t index, count, layout;
  char name[RK_TEXT_BYTES];
  uint32_t dims[RK_MAX_SHAPES][RK_MAX_RANK];
  uint32_t rank;
} rk_shapes;

typedef struct rk_input {
  uint32_t index;
  void *data;
  uint32_t size;
  uint8_t is_raw;
  uint32_t type, layout;
} rk_input;

typedef struct rk_output {
  uint8_t as_float, is_placed;
  uint32_t index;
  void *data;
  uint32_t size;
} rk_output;

typedef struct rk_memory {
  void *data;
  uint64_t physical_address;
  int32_t descriptor, offset;
  uint32_t size, flags;
  void *own;
} rk_memory;

_Static_assert(sizeof(rk_attributes) == 376 && offsetof(rk_attributes, count) == 328 &&
                   offsetof(rk_attributes, zero_point) == 352 && offsetof(rk_attributes, image_rows) == 372,
               "rknn_tensor_attr");
_Static_assert(sizeof(rk_shapes) == 33040 && offsetof(rk_shapes, dims) == 268, "rknn_input_range");
_Static_assert(sizeof(rk_input) == 32 && offsetof(rk_input, type) == 24, "rknn_input");
_Static_assert(sizeof(rk_output) == 24 && offsetof(rk_output, data) == 8, "rknn_output");
_Static_assert(sizeof(rk_memory) == 40 && offsetof(rk_memory, size) == 24, "rknn_tensor_mem");

/* Each symbol is "rknn_" and the name. */
#define RK_FUNCTIONS(X)                                                                                      \
  X(int, init, (rk_context *, void *model, uint32_t size, uint32_t flags, void *more))                       \
  X(int, destroy, (rk_context))                                                                              \
  X(int, query, (rk_context, uint32_t question, void *answer, uint32_t size))                                \
  X(int, inputs_set, (rk_context, uint32_t count, rk_input *))                                               \
  X(int, run, (rk_context, void *more))                                                                      \
  X(int, outputs_get, (rk_context, uint32_t count, rk_output *, void *more))                                 \
  X(int, outputs_release, (rk_context, uint32_t count, rk_output *))

#define RK_OPTIONAL_FUNCTIONS(X)                                                                             \
  X(int, dup_context, (rk_context * original, rk_context * copy))                                            \
  X(int, set_core_mask, (rk_context, uint32_t mask))                                                         \
  X(int, set_input_shapes, (rk_context, uint32_t count, rk_attributes *))                                    \
  X(rk_memory *, create_mem, (rk_context, uint32_t size))                                                    \
  X(int, destroy_mem, (rk_context, rk_memory *))                                                             \
  X(int, set_io_mem, (rk_context, rk_memory *, rk_attributes *))                                             \
  X(int, mem_sync, (rk_context, rk_memory *, uint32_t direction))

#endif
