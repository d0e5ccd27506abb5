/* A file for Coral's Edge TPU has an operator that only libedgetpu's delegate runs. Each "edge-tpu" option is
   a place where that library may be. */
#include <stdio.h>

#include "tflite.h"

/* Google's builds of libedgetpu are for TensorFlow 2.5 or earlier, whose operator ends here. A later TFLite
   would take what follows it in memory for further fields, and crash. */
typedef struct short_operator {
  void *(*init)(tfl_context *, const char *, size_t);
  void (*release)(tfl_context *, void *);
  int (*prepare)(tfl_context *, tfl_node *), (*invoke)(tfl_context *, tfl_node *);
  void *describe;
  int32_t code;
  const char *name;
  int version;
} short_operator;

typedef int replace_function(tfl_context *, tfl_operator, const int_list *, tfl_delegate *);

/* These two are set while libedgetpu chooses its nodes. */
static _Thread_local replace_function *true_replace;
static _Thread_local tfl_delegate *preparing;

static int replace_nodes(tfl_context *context, short_operator given, const int_list *nodes,
                         tfl_delegate *inner) {
  (void)inner;
  tfl_operator whole = {0};
  memcpy(&whole, &given, offsetof(short_operator, version) + sizeof given.version);
  return true_replace(context, whole, nodes, preparing);
}

static int prepare(tfl_context *context, tfl_delegate *adapter) {
  tfl_delegate *inner = ((tflite_adapter *)adapter)->inner;
  preparing = adapter;
  true_replace = context->replace;
  context->replace = (replace_function *)(void (*)(void))replace_nodes;
  int status = inner->prepare(context, inner);
  context->replace = true_replace;
  return status;
}

static int take_nothing(tfl_context *context, tfl_delegate *self) {
  (void)context, (void)self;
  return 0;
}

static const char *report_nothing(void *handle) {
  (void)handle;
  return "{\"nodes\":[]}";
}

/* The delegate's own struct is shorter than ours too, so TFLite never sees it. The first takes every node
   that is for an Edge TPU, and none takes any other. */
void tflite_adapt_edge_tpu(tflite_model *model, tflite_delegate *delegate) {
  static tfl_delegate idle = {.prepare = take_nothing, .flags = TFL_ALLOWS_DYNAMIC};
  tfl_delegate *inner = delegate->handle;
  if (model->is_for_edge_tpu && !model->edge_tpu.inner) {
    model->edge_tpu =
        (tflite_adapter){{.data = inner->data, .prepare = prepare, .flags = inner->flags}, inner};
    delegate->applied = &model->edge_tpu.base;
  } else {
    delegate->applied = &idle;
    delegate->report = report_nothing;
  }
}

const char *tflite_find_edge_tpu(tflite_model *model, const tenon_request *request) {
  const char *name = NULL, *problem = NULL;
  for (size_t i = 0; i < request->option_count; i++) {
    if (strcmp(request->options[i].key, "edge-tpu") != 0) continue;
    name = request->options[i].value;
    if (model->core->open_library(name, &problem)) return name;
  }
  if (name)
    snprintf(model->edge_tpu_problem, sizeof model->edge_tpu_problem,
             "libedgetpu. Install Coral's Edge TPU runtime, which on Linux is the package libedgetpu1-std: "
             "https://coral.ai/software. %s did not load: %s",
             name, problem);
  return NULL;
}
