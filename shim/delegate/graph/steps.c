#include "graph.h"

step *read_steps(tfl_context *context, int *count) {
  int_list *order;
  step *steps = context->node_order(context, &order)
                    ? NULL
                    : note_if_null(calloc((size_t)order->size + 1, sizeof *steps));
  *count = 0;
  for (int i = 0; steps && i < order->size; i++) {
    tfl_node *node;
    tfl_operator *kind;
    if (context->node_at(context, order->data[i], &node, &kind)) {
      free(steps);
      return NULL;
    }
    steps[i] = (step){.index = order->data[i],
                      .code = kind->code,
                      .has_offsets = has_offsets(kind, node->options),
                      .custom_name = kind->name,
                      .inputs = node->inputs,
                      .outputs = node->outputs,
                      .options = node->options};
  }
  if (steps) *count = order->size;
  return steps;
}

int_list *list_claimed(const step *steps, int count) {
  int_list *list = note_if_null(calloc(1, sizeof *list + (size_t)count * sizeof(int)));
  for (int i = 0; list && i < count; i++)
    if (!steps[i].reason) list->data[list->size++] = steps[i].index;
  return list;
}

bool is_among(const int_list *list, int value) {
  for (int i = 0; i < list->size; i++)
    if (list->data[i] == value) return true;
  return false;
}
