/* Computes a recipe, from the shapes that the tensors have now. */
#include "graph.h"

/* A scalar, or a list. */
typedef struct numbers {
  bool is_list;
  int count;
  int32_t values[MOST_NUMBERS];
} numbers;

typedef struct worksheet {
  const tfl_tensor *tensors;
  const recipe *recipe;
  int done;
  numbers results[MOST_MAKERS];
} worksheet;

bool is_measuring(const maker *node) { return node->code == OP_SHAPE || node->code == OP_RANK; }

bool can_compute(const maker *node) {
  const int *options = node->options;
  int inputs = node->inputs->size;
  if (inputs == 0 || node->inputs->data[0] == TFL_NO_TENSOR) return false;
  if (node->code != OP_UNPACK && node->outputs->size != 1) return false;
  switch (node->code) {
    case OP_ADD:
    case OP_SUB:
    case OP_MUL:
    case OP_DIV: return inputs == 2 && (!options || *options == TFL_NO_ACTIVATION);
    case OP_FLOOR_DIV:
    case OP_FLOOR_MOD:
    case OP_MAXIMUM:
    case OP_MINIMUM:
    case OP_EXPAND_DIMS:
    case OP_RESHAPE: return inputs == 2;
    case OP_REDUCE_PROD:
    case OP_REDUCE_MAX:
    case OP_REDUCE_MIN:
    case OP_SUM: return inputs == 2 && options;
    case OP_GATHER: return inputs == 2 && options && ((const tfl_gather *)options)->batch_dims == 0;
    case OP_SLICE: return inputs == 3;
    case OP_STRIDED_SLICE: return inputs == 4 && options;
    case OP_CONCATENATION:
      return options && ((const tfl_concatenation *)options)->activation == TFL_NO_ACTIVATION;
    case OP_PACK: return true;
    case OP_SHAPE:
    case OP_RANK:
    case OP_CAST:
    case OP_NEG:
    case OP_SQUEEZE:
    case OP_UNPACK: return inputs == 1;
    default: return false;
  }
}

static bool add(numbers *self, int64_t value) {
  if (self->count == MOST_NUMBERS || value != (int32_t)value) return false;
  self->values[self->count++] = (int32_t)value;
  return true;
}

static bool look_up(const worksheet *sheet, int tensor, numbers *self) {
  for (int at = 0; at < sheet->done; at++) {
    const maker *node = &sheet->recipe->makers[at];
    for (int i = 0; i < node->outputs->size; i++) {
      if (node->outputs->data[i] != tensor) continue;
      const numbers *result = &sheet->results[at];
      *self = node->code == OP_UNPACK ? (numbers){false, 1, {result->values[i]}} : *result;
      return true;
    }
  }
  const tfl_tensor *constant = &sheet->tensors[tensor];
  self->is_list = constant->dims->size == 1;
  self->count = read_constant(constant, self->values, MOST_NUMBERS);
  return self->count >= 0 && (self->is_list || self->count == 1);
}

/* Past int32 if there is no answer. */
static int64_t combine(int code, int64_t a, int64_t b) {
  switch (code) {
    case OP_ADD:
    case OP_SUM: return a + b;
    case OP_SUB: return a - b;
    case OP_MUL:
    case OP_REDUCE_PROD: return a * b;
    case OP_MAXIMUM:
    case OP_REDUCE_MAX: return a > b ? a : b;
    case OP_MINIMUM:
    case OP_REDUCE_MIN: return a < b ? a : b;
  }
  if (b == 0) return INT64_MAX;
  int64_t floored = a / b - (a % b && (a < 0) != (b < 0));
  return code == OP_DIV ? a / b : code == OP_FLOOR_DIV ? floored : a - floored * b;
}

static bool pairwise(numbers *self, int code, const numbers *a, const numbers *b) {
  int count = a->count == 1 ? b->count : a->count;
  bool fits = b->count == 1 || b->count == count;
  self->is_list = a->is_list || b->is_list;
  for (int i = 0; fits && i < count; i++)
    fits = add(self, combine(code, a->values[i % a->count], b->values[i % b->count]));
  return fits;
}

static bool reduce(numbers *self, const maker *node, const numbers *list, const numbers *axes) {
  if (!list->is_list || axes->count == 0) return *self = *list, true;
  int64_t total = node->code == OP_REDUCE_MAX   ? INT32_MIN
                  : node->code == OP_REDUCE_MIN ? INT32_MAX
                                                : node->code == OP_REDUCE_PROD;
  for (int i = 0; i < list->count && total == (int32_t)total; i++)
    total = combine(node->code, total, list->values[i]);
  self->is_list = *(const bool *)node->options;
  return add(self, total);
}

static bool take(numbers *self, const numbers *list, int64_t index) {
  return list->is_list && index >= 0 && index < list->count && add(self, list->values[index]);
}

static bool gather(numbers *self, const numbers *list, const numbers *indices) {
  bool fits = true;
  self->is_list = indices->is_list;
  for (int i = 0; fits && i < indices->count; i++) fits = take(self, list, indices->values[i]);
  return fits;
}

static bool slice(numbers *self, const numbers *list, const numbers *begin, const numbers *size) {
  if (begin->count != 1 || size->count != 1) return false;
  int64_t first = begin->values[0], count = size->values[0] == -1 ? list->count - first : size->values[0];
  bool fits = count >= 0;
  self->is_list = true;
  for (int i = 0; fits && i < count; i++) fits = take(self, list, first + i);
  return fits;
}

/* `given` are the list, and the beginnings, ends and strides. */
static bool stride(numbers *self, const tfl_slice *masks, const numbers given[4]) {
  slice_lists lists = {.count = given[1].count};
  plain_slice slice;
  if (lists.count > MOST_RANK || given[2].count != lists.count || given[3].count != lists.count) return false;
  memcpy(lists.begin, given[1].values, sizeof lists.begin);
  memcpy(lists.end, given[2].values, sizeof lists.end);
  memcpy(lists.stride, given[3].values, sizeof lists.stride);
  if (!resolve_slice_by(masks, &lists, &(shape){given->is_list, {given->count}}, &slice) || slice.misses ||
      slice.output.rank > 1)
    return false;
  if (!given->is_list) *self = *given;
  self->is_list = slice.output.rank;
  for (int i = 0; given->is_list && i < slice.result.dims[0]; i++)
    add(self, given->values[slice.begin[0] + i * slice.stride[0]]);
  return true;
}

static bool join(numbers *self, const worksheet *sheet, const maker *node) {
  numbers part;
  bool fits = true;
  self->is_list = true;
  for (int input = 0; fits && input < node->inputs->size; input++) {
    fits = look_up(sheet, node->inputs->data[input], &part) && !(node->code == OP_PACK && part.is_list);
    for (int i = 0; fits && i < part.count; i++) fits = add(self, part.values[i]);
  }
  return fits;
}

static bool measure(numbers *self, int code, const int_list *dims) {
  if (!dims) return false;
  if (code == OP_RANK) return add(self, dims->size);
  bool fits = true;
  self->is_list = true;
  for (int axis = 0; fits && axis < dims->size; axis++) fits = add(self, dims->data[axis]);
  return fits;
}

static bool compute(numbers *self, const worksheet *sheet, const maker *node) {
  numbers given[4] = {0};
  *self = (numbers){0};
  if (is_measuring(node)) return measure(self, node->code, sheet->tensors[node->inputs->data[0]].dims);
  if (node->code == OP_PACK || node->code == OP_CONCATENATION) return join(self, sheet, node);
  for (int i = 0; i < node->inputs->size; i++)
    if (!look_up(sheet, node->inputs->data[i], &given[i])) return false;
  switch (node->code) {
    case OP_REDUCE_PROD:
    case OP_REDUCE_MAX:
    case OP_REDUCE_MIN:
    case OP_SUM: return reduce(self, node, given, given + 1);
    case OP_GATHER: return gather(self, given, given + 1);
    case OP_SLICE: return slice(self, given, given + 1, given + 2);
    case OP_STRIDED_SLICE: return stride(self, node->options, given);
    case OP_NEG: return pairwise(self, OP_SUB, &(numbers){.count = 1}, given);
    case OP_CAST: *self = *given; return true;
    case OP_UNPACK: *self = *given; return self->is_list && self->count == node->outputs->size;
    case OP_SQUEEZE: *self = *given, self->is_list = self->count != 1; return true;
    case OP_EXPAND_DIMS: *self = *given, self->is_list = true; return !given->is_list;
    case OP_RESHAPE:
      *self = *given, self->is_list = given[1].count;
      return given[1].is_list && (given[1].count == 1 || (given[1].count == 0 && self->count == 1));
    default: return pairwise(self, node->code, given, given + 1);
  }
}

bool find_target(const tfl_tensor *tensors, const step *node, shape *target) {
  worksheet sheet = {.tensors = tensors, .recipe = &node->recipe};
  for (; sheet.done < node->recipe.count; sheet.done++)
    if (!compute(&sheet.results[sheet.done], &sheet, &node->recipe.makers[sheet.done])) return false;
  int list = node->inputs->size == 2 ? node->inputs->data[1] : TFL_NO_TENSOR;
  numbers given = {0};
  bool is_given = list != TFL_NO_TENSOR && tensors[list].type == TFL_INT32 &&
                  (sheet.done || tensors[list].dims->size == 1);
  if (is_given && !look_up(&sheet, list, &given)) return false;
  /* TFLite reads the options unless it is given a list. Old files write a scalar's shape there as [0]. */
  const tfl_reshape *options = node->options;
  if (!given.is_list && !options) return false;
  target->rank = given.is_list                                 ? given.count
                 : options->rank == 1 && options->dims[0] == 0 ? 0
                                                               : options->rank;
  if (target->rank < 0 || target->rank > MOST_RANK) return false;
  memcpy(target->dims, given.is_list ? given.values : options->dims, sizeof target->dims);
  return true;
}
