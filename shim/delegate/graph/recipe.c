/* A converter often computes a RESHAPE's shape from other tensors' shapes. This finds the nodes that do. */
#include "graph.h"

typedef struct search {
  const tfl_tensor *tensors;
  const step *earlier;
  int depth;
} search;

static bool is_short_list(const tfl_tensor *tensor) {
  return (tensor->type == TFL_INT32 || tensor->type == TFL_INT64) && tensor->dims &&
         (tensor->dims->size == 0 || (tensor->dims->size == 1 && tensor->dims->data[0] <= MOST_NUMBERS));
}

/* Adds the node that makes a tensor, after those that it reads. No shape is looked at here, since a file
   writes an unknown rank as it does a scalar's. */
static bool follow(search within, const step *reader, int tensor, recipe *self) {
  if (tensor == TFL_NO_TENSOR || !is_short_list(&within.tensors[tensor])) return false;
  if (within.tensors[tensor].allocation == TFL_IN_FILE) return true;
  for (int i = 0; i < self->count; i++)
    if (is_among(self->makers[i].outputs, tensor)) return true;
  const step *node = within.earlier;
  while (node < reader && !is_among(node->outputs, tensor)) node++;
  if (node == reader || node->has_offsets || ++within.depth > MOST_MAKERS) return false;
  maker found = {node->code, node->inputs, node->outputs, node->options};
  if (!can_compute(&found)) return false;
  for (int i = 0; !is_measuring(&found) && i < node->inputs->size; i++)
    if (!follow(within, node, node->inputs->data[i], self)) return false;
  if (self->count == MOST_MAKERS) return false;
  self->makers[self->count++] = found;
  return true;
}

bool find_recipe(const tfl_tensor *tensors, const step *earlier, step *node) {
  int list = node->inputs->size == 2 ? node->inputs->data[1] : TFL_NO_TENSOR;
  node->recipe.count = 0;
  if (list == TFL_NO_TENSOR || tensors[list].type != TFL_INT32 || tensors[list].allocation == TFL_IN_FILE)
    return true;
  return is_short_list(&tensors[list]) &&
         (tensors[list].dims->size == 0 || tensors[list].dims->data[0] <= MOST_RANK) &&
         follow((search){tensors, earlier, 0}, node, list, &node->recipe);
}
