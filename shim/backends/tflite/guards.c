/* The classic library, and LiteRT 2.2, have kernels that trust the numbers in their inputs, and then crash,
   or read or write out of bounds. Each such kernel gets a check in front of it. */
#include "tflite.h"

/* A kernel is given no data of ours, but runs on the thread that asked. */
static _Thread_local const tflite_model *running;

typedef struct operands {
  const tfl_tensor *first, *second, *third;
  const void *options;
} operands;

static bool is_whole(const tfl_tensor *list) {
  return list && list->data && (list->type == TFL_INT32 || list->type == TFL_INT64);
}

static size_t count_of(const tfl_tensor *list) {
  return is_whole(list) ? list->bytes / (list->type == TFL_INT32 ? 4 : 8) : 0;
}

static int64_t number_at(const tfl_tensor *list, size_t index) {
  return list->type == TFL_INT32 ? ((const int32_t *)list->data)[index]
                                 : ((const int64_t *)list->data)[index];
}

/* The length of each coordinate in a list of them. */
static size_t width_of(const tfl_tensor *list) {
  return list->dims->size ? (size_t)list->dims->data[list->dims->size - 1] : 1;
}

/* Whether coordinates of `width` numbers lie within the first `width` of `sizes`. */
static bool are_within(const tfl_tensor *indices, size_t width, const int *sizes) {
  for (size_t i = 0, count = count_of(indices); i < count; i++)
    if (number_at(indices, i) < 0 || number_at(indices, i) >= sizes[i % width]) return false;
  return true;
}

static bool are_within_list(const tfl_tensor *indices, size_t width, const tfl_tensor *shape) {
  int sizes[TENON_MAX_RANK];
  if (width > count_of(shape) || width > TENON_MAX_RANK) return false;
  for (size_t i = 0; i < width; i++) sizes[i] = (int)number_at(shape, i);
  return are_within(indices, width, sizes);
}

/* Each kernel's `prepare` has checked the number of operands, and their ranks. */
static bool can_gather(operands given) {
  int axis = ((const tfl_gather *)given.options)->axis;
  return are_within(given.second, 1,
                    given.first->dims->data + (axis < 0 ? axis + given.first->dims->size : axis));
}

static bool can_gather_nd(operands given) {
  return are_within(given.second, width_of(given.second), given.first->dims->data);
}

static bool can_scatter_nd(operands given) {
  return are_within_list(given.first, width_of(given.first), given.third);
}

static bool can_make_dense(operands given) {
  return are_within_list(given.first, given.first->dims->size == 2 ? width_of(given.first) : 1, given.second);
}

static bool can_slice(operands given) {
  for (size_t i = 0; i < count_of(given.second) && i < (size_t)given.first->dims->size; i++) {
    int64_t begin = number_at(given.second, i),
            size = i < count_of(given.third) ? number_at(given.third, i) : 0;
    if (begin < 0 || begin > given.first->dims->data[i] || size > given.first->dims->data[i] - begin)
      return false;
  }
  return true;
}

static bool can_divide(operands given) {
  for (size_t i = 0, count = count_of(given.second); i < count; i++)
    if (!number_at(given.second, i)) return false;
  return true;
}

#define GUARDS(X)                                                                                            \
  X(OP_GATHER, can_gather, "An index is out of range")                                                       \
  X(OP_GATHER_ND, can_gather_nd, "An index is out of range")                                                 \
  X(OP_SCATTER_ND, can_scatter_nd, "An index is out of range")                                               \
  X(OP_SPARSE_TO_DENSE, can_make_dense, "An index is out of range")                                          \
  X(OP_SLICE, can_slice, "A slice is out of range")                                                          \
  X(OP_DIV, can_divide, "A whole number is divided by 0")

#define NAME_PLACE(code, check, problem) PLACE_OF_##code,
enum { GUARDS(NAME_PLACE) GUARD_COUNT };
_Static_assert(GUARD_COUNT == TENON_COUNT_OF(running->guarded), "a model keeps each guarded kernel");

static operands operands_of(const tfl_context *context, const tfl_node *node) {
  const tfl_tensor *found[3] = {NULL};
  for (int i = 0; i < 3 && i < node->inputs->size; i++)
    if (node->inputs->data[i] != TFL_NO_TENSOR) found[i] = &context->tensors[node->inputs->data[i]];
  return (operands){found[0], found[1], found[2], node->options};
}

#define DEFINE_GUARD(code, check, problem)                                                                   \
  static int guard_##code(tfl_context *context, tfl_node *node) {                                            \
    if (check(operands_of(context, node))) return running->guarded[PLACE_OF_##code](context, node);          \
    context->complain(context, problem);                                                                     \
    return TFL_ERROR;                                                                                        \
  }
GUARDS(DEFINE_GUARD)

#define INSTALL_GUARD(wanted, check, problem)                                                                \
  if (kind->code == wanted) {                                                                                \
    model->guarded[PLACE_OF_##wanted] = kind->invoke;                                                        \
    kind->invoke = guard_##wanted;                                                                           \
  }

void tflite_guard_kernel(tflite_model *model, tfl_operator *kind) { GUARDS(INSTALL_GUARD) }

/* The list keeps its stated size, so nothing else sees a change. TFLite frees it with the C library's free.
 */
bool tflite_repeat_scale(tfl_context *context, const tfl_node *node, const tfl_operator *kind) {
  if (kind->code != OP_DEPTHWISE_CONV_2D) return true;
  operands given = operands_of(context, node);
  const tfl_tensor *weights = given.second;
  if (!given.first || given.first->type != TFL_FLOAT32 || !weights || weights->type != TFL_INT8 ||
      weights->quantization.kind != TFL_AFFINE || weights->dims->size != 4 || weights->dims->data[3] < 2)
    return true;
  tfl_affine *affine = weights->quantization.affine;
  if (!affine || !affine->scales || affine->scales->size != 1) return true;
  size_t channels = (size_t)weights->dims->data[3];
  float_list *scales = realloc(affine->scales, sizeof *scales + channels * sizeof(float));
  if (!scales) return false;
  for (size_t i = 1; i < channels; i++) scales->data[i] = scales->data[0];
  affine->scales = scales;
  return true;
}

void tflite_use_guards(const tflite_model *model) { running = model; }
