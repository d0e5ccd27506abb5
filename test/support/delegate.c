/* An external TFLite delegate, made for the tests. It takes each float ADD of two tensors of one shape, and
   adds its option "extra" to every sum, so that a result shows whether it ran. With the option "fail" it does
   not start. */
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef struct list {
  int size, items[];
} list;

typedef struct tensor {
  int type;
  float *data;
  list *dims;
  uint64_t unused[2];
  size_t bytes;
  uint64_t rest[8];
} tensor;

typedef struct node {
  list *inputs, *outputs, *unused[2];
  void *state;
} node;

typedef struct context context;

typedef struct registration {
  void *(*init)(context *, const char *, size_t);
  void (*release)(context *, void *);
  int (*prepare)(context *, node *), (*invoke)(context *, node *);
  void *profile;
  int32_t code;
  const char *name;
  uint64_t rest[4];
} registration;

typedef struct delegate {
  void *data;
  int (*prepare)(context *, struct delegate *);
  uint64_t rest[5];
  float extra;
} delegate;

struct context {
  size_t tensor_count;
  int (*node_order)(context *, list **);
  tensor *tensors;
  void *unused[4];
  int (*node_at)(context *, int, node **, registration **);
  int (*replace)(context *, registration, const list *, delegate *);
};

/* Its argument starts with the delegate. */
static void *init(context *graph, const char *partition, size_t size) {
  (void)graph, (void)size;
  return *(delegate *const *)partition;
}

static int invoke(context *graph, node *self) {
  /* A tensor that is added to itself is listed once. */
  const list *inputs = self->inputs;
  const tensor *a = &graph->tensors[inputs->items[0]], *b = &graph->tensors[inputs->items[inputs->size - 1]];
  tensor *sum = &graph->tensors[self->outputs->items[0]];
  for (size_t i = 0; i < sum->bytes / sizeof(float); i++)
    sum->data[i] = a->data[i] + b->data[i] + ((delegate *)self->state)->extra;
  return 0;
}

/* It claims only the first that is left, so that a second delegate has one too. */
static int prepare(context *graph, delegate *self) {
  enum { ADD = 0, DELEGATE = 51 };
  list *order;
  graph->node_order(graph, &order);
  for (int i = 0; i < order->size; i++) {
    node *candidate;
    registration *kind;
    graph->node_at(graph, order->items[i], &candidate, &kind);
    int claimed[] = {1, order->items[i]};
    if (kind->code == ADD)
      return graph->replace(graph,
                            (registration){.init = init, .invoke = invoke, .code = DELEGATE, .name = "test"},
                            (list *)claimed, self);
  }
  return 0;
}

delegate *tflite_plugin_create_delegate(char **keys, char **values, size_t count,
                                        void (*report)(const char *)) {
  float extra = 0;
  for (size_t i = 0; i < count; i++) {
    if (strcmp(keys[i], "extra") == 0) extra = (float)atof(values[i]);
    if (strcmp(keys[i], "fail") != 0) continue;
    report(values[i]);
    return NULL;
  }
  delegate *self = malloc(sizeof *self);
  *self = (delegate){.prepare = prepare, .extra = extra};
  return self;
}

void tflite_plugin_destroy_delegate(delegate *self) { free(self); }
