/* Neither interface shows a graph's tensors or kernels, but TFLite shows a delegate all of them, in a context
   that lasts. The observer is a delegate that takes no node, and keeps that context. */
#include "fields.h"
#include "tflite.h"

/* LiteRT skips the subgraphs that an earlier delegate has absorbed, but can be asked for each context. The
   classic library has the observer first, and skips by name. */
static bool is_subgraph(const tflite_model *model, tfl_context *context, size_t index) {
  if (model->runtime->interface == &tflite_classic) {
    flat file = tflite_bytes(model);
    const char *name = flat_string(&file, flat_item(&file, subgraphs_of(&file), index), SUBGRAPH_NAME);
    return strncmp(name, "VALIDATION:", strlen("VALIDATION:")) != 0;
  }
  tfl_context *found;
  if (context->acquire(context, (int)index, &found)) return false;
  context->release(context, (int)index);
  return found == context;
}

/* In the classic library, libedgetpu takes its nodes after this has seen them. */
static bool lacks_kernel(const tflite_model *model, const tfl_operator *kind) {
  if (kind->code != OP_CUSTOM || kind->prepare) return false;
  return !model->edge_tpu.inner || !kind->name || strcmp(kind->name, EDGE_TPU_OPERATOR) != 0;
}

/* LiteRT 2.4 sets outputs aside for its buffers before anyone knows whether a buffer will suit them. */
static void take_back_outputs(const tflite_model *model, size_t subgraph) {
  for (const tflite_graph *graph = model->graphs; graph < model->graphs + model->graph_count; graph++)
    for (size_t i = graph->input_count; graph->subgraph == subgraph && i < graph->count; i++)
      tflite_take_back(&tflite_context(model, graph)->tensors[graph->ports[i].tensor]);
}

/* TFLite offers the subgraphs in their order, and may offer one again after a resize. */
static int observe(tfl_context *context, tfl_delegate *base) {
  tflite_model *model = base->data;
  for (size_t i = 0; i < model->next_observed; i++)
    if (model->subgraphs[i].context == context) return TFL_OK;
  size_t index = model->next_observed;
  while (index < model->subgraph_count && !is_subgraph(model, context, index)) index++;
  int_list *order;
  if (index == model->subgraph_count || context->node_order(context, &order)) return TFL_OK;
  model->next_observed = index + 1;
  tflite_subgraph *seen = &model->subgraphs[index];
  seen->context = context;
  if (!model->is_on_device) take_back_outputs(model, index);

  tfl_node *node;
  tfl_operator *kind;
  int node_count = 0;
  for (int i = 0; i < order->size; i++) {
    if (order->data[i] >= node_count) node_count = order->data[i] + 1;
    if (context->node_at(context, order->data[i], &node, &kind)) continue;
    if (!seen->missing && lacks_kernel(model, kind)) seen->missing = kind->name;
    if (model->runtime->needs_guards) tflite_guard_kernel(model, kind);
    if (!tflite_repeat_scale(context, node, kind)) return TFL_ERROR;
  }
  /* The nodes that a delegate took are still there, before its own. */
  for (int i = 0; model->is_stateful && i < node_count; i++)
    if (!context->node_at(context, i, &node, &kind)) tflite_note_state(model, context, node, kind);
  return TFL_OK;
}

tfl_delegate *tflite_observe(tflite_model *model) {
  model->observer = (tfl_delegate){.data = model, .prepare = observe, .flags = TFL_ALLOWS_DYNAMIC};
  model->next_observed = 0;
  return &model->observer;
}

static bool is_graph(const tflite_model *model, size_t subgraph) {
  for (size_t i = 0; i < model->graph_count; i++)
    if (model->graphs[i].subgraph == subgraph) return true;
  return false;
}

tenon_status tflite_check_operators(const tflite_model *model, const tflite_graph *graph, bool has_failed,
                                    tenon_report *report) {
  const char *name = model->subgraphs[graph->subgraph].missing;
  for (size_t i = 0; has_failed && !name && i < model->subgraph_count; i++)
    if (model->subgraphs[i].missing && !is_graph(model, i)) name = model->subgraphs[i].missing;
  /* The classic library's delegates come after the observer, and may have taken the node. */
  if (!name || graph->has_run) return TENON_OK;
  const char *subject = model->is_loaded ? "The model" : "it";
  if (strcmp(name, EDGE_TPU_OPERATOR) == 0)
    return model->core->fail(report, TENON_UNSUPPORTED,
                             "%s was compiled for an Edge TPU: its operator \"%s\" needs %s", subject, name,
                             *model->edge_tpu_problem
                                 ? model->edge_tpu_problem
                                 : "that device. Leave accelerator out, or make it \"npu\"");
  if (strncmp(name, "Flex", 4) == 0)
    return model->core->fail(report, TENON_UNSUPPORTED,
                             "%s has TensorFlow's own operator \"%s\", which needs the Flex delegate",
                             subject, name);
  return model->core->fail(report, TENON_UNSUPPORTED,
                           "%s has the custom operator \"%s\", which this library lacks", subject, name);
}

tenon_status tflite_failed_to_prepare(const tflite_model *model, const tflite_graph *graph,
                                      tenon_report *report) {
  TENON_TRY(tflite_check_operators(model, graph, true, report));
  if (!model->is_loaded)
    return model->core->fail(report, TENON_UNSUPPORTED, "the library cannot prepare its operators");
  return model->core->fail(report, TENON_INVALID_ARGUMENT, "The model cannot take inputs of these shapes%s",
                           graph->was_ever_prepared ? ""
                                                    : ", or the library cannot run one of its operators");
}

tenon_status tflite_failed_to_run(const tflite_model *model, const tflite_graph *graph,
                                  tenon_report *report) {
  TENON_TRY(tflite_check_operators(model, graph, true, report));
  return model->core->fail(report, TENON_BACKEND_FAILED, "The run failed");
}
