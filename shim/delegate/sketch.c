/* Shapes at which to ask NNRt about each node. A file has 1 for an open dimension, which a pool makes 0, and
   TFLite has not yet prepared the CPU's nodes. So this works on a copy of the tensors. */
#include "partition.h"

#define LIST_SIZE (sizeof(int_list) + MOST_RANK * sizeof(int))

static void set_shape(tfl_context *sketch, tfl_tensor *tensor, int rank, const int *dims) {
  int_list *own = (int_list *)((char *)sketch->self + (size_t)(tensor - sketch->tensors) * LIST_SIZE);
  memmove(own->data, dims, (size_t)rank * sizeof *dims);
  own->size = rank;
  tensor->dims = own;
  double bytes = tensor->type == TFL_INT64                                  ? 8
                 : tensor->type == TFL_FLOAT32 || tensor->type == TFL_INT32 ? 4
                                                                            : 1;
  for (int i = 0; i < rank; i++) bytes *= dims[i];
  tensor->bytes = bytes < 0 || bytes > NN_LARGEST_TENSOR ? (size_t)NN_LARGEST_TENSOR + 1 : (size_t)bytes;
}

static int resize(tfl_context *sketch, tfl_tensor *tensor, int_list *dims) {
  set_shape(sketch, tensor, dims->size, dims->data);
  free(dims);
  return TFL_OK;
}

bool open_sketch(tfl_context *sketch, const tfl_context *context) {
  *sketch = (tfl_context){.tensor_count = context->tensor_count,
                          .tensors = calloc(context->tensor_count + 1, sizeof *context->tensors),
                          .self = calloc(context->tensor_count + 1, LIST_SIZE),
                          .resize = resize};
  for (size_t i = 0; sketch->tensors && i < context->tensor_count; i++)
    sketch->tensors[i] = context->tensors[i];
  return sketch->tensors && sketch->self;
}

void close_sketch(tfl_context *sketch) {
  free(sketch->tensors);
  free(sketch->self);
}

typedef struct guess {
  int batch, others;
} guess;

static void fill_open_dims(tfl_context *sketch, const int_list *tensors, guess size) {
  for (int i = 0; i < tensors->size; i++) {
    if (tensors->data[i] == TFL_NO_TENSOR) continue;
    tfl_tensor *tensor = &sketch->tensors[tensors->data[i]];
    const int_list *open = tensor->signature;
    if (tensor->allocation == TFL_IN_FILE || !open || open->size == 0 || open->size > MOST_RANK) continue;
    int dims[MOST_RANK];
    for (int axis = 0; axis < open->size; axis++)
      dims[axis] = open->data[axis] >= 0 ? open->data[axis] : axis ? size.others : size.batch;
    set_shape(sketch, tensor, open->size, dims);
  }
}

static bool is_too_large(const tfl_context *sketch, const int_list *tensors) {
  for (int i = 0; i < tensors->size; i++)
    if (tensors->data[i] != TFL_NO_TENSOR && sketch->tensors[tensors->data[i]].bytes > NN_LARGEST_TENSOR)
      return true;
  return false;
}

bool sketch_node(tfl_context *sketch, const step *node) {
  /* The last is the file's own, which is what later nodes should meet if none fits. */
  static const guess guesses[] = {{1, 224}, {16, 16}, {1, 1}};
  for (const guess *next = guesses;; next++) {
    bool fits = resize_output(sketch, node);
    if (next == guesses + TENON_COUNT_OF(guesses) ||
        (fits && !is_degenerate(sketch->tensors, node) && !is_too_large(sketch, node->inputs) &&
         !is_too_large(sketch, node->outputs)))
      return fits;
    fill_open_dims(sketch, node->inputs, *next);
    for (const maker *each = node->recipe.makers; each < node->recipe.makers + node->recipe.count; each++)
      if (is_measuring(each)) fill_open_dims(sketch, each->inputs, *next);
  }
}
