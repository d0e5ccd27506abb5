/* STRIDED_SLICE's options gained `offset` after TensorFlow Lite 2.9, and TFLite tells a delegate neither its
   version nor their size. So its own kernel prepares a slice of ours, which shows whether it has the field.
 */
#include "graph.h"

/* The first version of the operator whose `end` can be a length. Not every writer states it. */
#define VERSION_WITH_OFFSETS 8

enum { DATA, BEGIN, END, STRIDE, OUTPUT, TENSOR_COUNT };

static int note_length(tfl_context *context, tfl_tensor *tensor, int_list *dims) {
  (void)tensor;
  *(int *)context->self = dims->size == 1 ? dims->data[0] : 0;
  free(dims);
  return TFL_OK;
}

static void ignore(tfl_context *context, const char *format, ...) { (void)context, (void)format; }

static int_list *make_list(int size, const int *values) {
  int_list *list = note_if_null(malloc(sizeof *list + (size_t)size * sizeof *values));
  if (!list) return NULL;
  list->size = size;
  memcpy(list->data, values, (size_t)size * sizeof *values);
  return list;
}

/* This returns the length of [1:3] with `offset` set: 3 if TFLite has it, 2 if not, and 0 if it cannot be
 * asked. */
static int try_offset(const tfl_operator *kind) {
  int length = 0;
  int32_t values[] = {[BEGIN] = 1, [END] = 3, [STRIDE] = 1};
  int_list *one = make_list(1, (int[]){1}), *four = make_list(1, (int[]){4});
  /* TFLite's structs go on where our declarations stop. */
  struct {
    tfl_context context;
    void *after_context[32];
    tfl_node node;
    void *after_node[16];
    tfl_slice options;
    void *after_options[16];
  } own = {.options = {.offset = true}};
  tfl_tensor tensors[TENSOR_COUNT];
  for (int i = 0; i < TENSOR_COUNT; i++)
    tensors[i] = i == DATA || i == OUTPUT
                     ? (tfl_tensor){.type = TFL_FLOAT32, .dims = four, .allocation = TFL_ARENA}
                     : (tfl_tensor){.type = TFL_INT32,
                                    .data = &values[i],
                                    .dims = one,
                                    .allocation = TFL_IN_FILE,
                                    .bytes = sizeof *values};
  own.context = (tfl_context){.tensor_count = TENSOR_COUNT,
                              .tensors = tensors,
                              .self = &length,
                              .resize = note_length,
                              .complain = ignore};
  own.node = (tfl_node){.inputs = make_list(4, (int[]){DATA, BEGIN, END, STRIDE}),
                        .outputs = make_list(1, (int[]){OUTPUT}),
                        .options = &own.options};
  if (kind->prepare && one && four && own.node.inputs && own.node.outputs) {
    if (kind->init) own.node.state = kind->init(&own.context, (const char *)&own.options, 0);
    kind->prepare(&own.context, &own.node);
    if (kind->release) kind->release(&own.context, own.node.state);
  }
  free(one);
  free(four);
  free(own.node.inputs);
  free(own.node.outputs);
  return length;
}

bool has_offsets(const tfl_operator *kind, const tfl_slice *options) {
  if (kind->code != OP_STRIDED_SLICE || !options) return false;
  int length = try_offset(kind);
  return length ? length == 3 && options->offset : kind->version >= VERSION_WITH_OFFSETS;
}
