/* Behind a delegate that needs fixed shapes, such as an old XNNPACK, TFLite offers the graph again after each
   resize. A tensor can never pass from one delegate to another, so the first choice must be made again. */
#include "delegate.h"

typedef struct choice {
  struct choice *next;
  const tfl_context *context; /* only compared */
  int count;
  struct {
    int index, code;
    const char *reason;
  } nodes[];
} choice;

static choice **find_choice(delegate *self, const tfl_context *context) {
  choice **link = &self->choices;
  while (*link && (*link)->context != context) link = &(*link)->next;
  return link;
}

/* A new subgraph can have a dead one's address, but only an undone one has owners for plain nodes' outputs.
 */
static bool was_undone(const delegate *self, const tfl_context *context) {
  for (const step *node = self->steps; node < self->steps + self->step_count; node++)
    for (int i = 0; node->code != OP_DELEGATE && i < node->outputs->size; i++)
      if (node->outputs->data[i] != TFL_NO_TENSOR && context->tensors[node->outputs->data[i]].delegate)
        return true;
  return false;
}

bool repeat_choice(delegate *self, const tfl_context *context) {
  const choice *first = *find_choice(self, context);
  if (!first || !was_undone(self, context)) return false;
  for (step *node = self->steps; node < self->steps + self->step_count; node++) {
    node->reason = "an earlier delegate had it";
    for (int i = 0; i < first->count; i++)
      if (first->nodes[i].index == node->index && first->nodes[i].code == node->code)
        node->reason = first->nodes[i].reason;
    if (!node->reason && node->code == OP_RESHAPE && !find_recipe(context->tensors, self->steps, node))
      node->reason = "an earlier delegate has its shape";
  }
  return true;
}

bool keep_choice(delegate *self, const tfl_context *context) {
  choice **link = find_choice(self, context);
  choice *made = malloc(sizeof *made + (size_t)self->step_count * sizeof *made->nodes);
  if (!made) return false;
  *made = (choice){*link ? (*link)->next : NULL, context, self->step_count};
  for (int i = 0; i < self->step_count; i++) {
    made->nodes[i].index = self->steps[i].index;
    made->nodes[i].code = self->steps[i].code;
    made->nodes[i].reason = self->steps[i].reason;
  }
  free(*link);
  *link = made;
  return true;
}

void free_choices(delegate *self) {
  for (choice *next; self->choices; self->choices = next) {
    next = self->choices->next;
    free(self->choices);
  }
}
