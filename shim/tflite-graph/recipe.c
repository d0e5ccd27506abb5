/* NNRt reshapes only to a constant. A converter often computes the shape instead, by SHAPE, STRIDED_SLICE and
   PACK, so those are followed back to the constants and the tensors' dimensions that they start from. */
#include "graph.h"

#define MOST_VISITS 64

typedef struct search {
  const host_tensor *tensors;
  const step *earlier;
  int visits;
} search;

static bool add(recipe *self, int tensor, int32_t value) {
  if (self->count == MOST_RANK) return false;
  self->dims[self->count++] = (ingredient){tensor, value};
  return true;
}

static bool add_numbers(recipe *self, const int32_t *values, int count) {
  for (int i = 0; i < count; i++)
    if (!add(self, HOST_NO_TENSOR, values[i])) return false;
  return count >= 0;
}

/* Adds the values of one of a node's inputs. */
static bool follow(search *within, const step *node, int input, recipe *self) {
  int32_t values[MOST_RANK];
  int count = read_numbers(within->tensors, node, input, values, MOST_RANK),
      tensor = node->inputs->data[input];
  if (count >= 0 || tensor == HOST_NO_TENSOR) return add_numbers(self, values, count);
  const step *maker = within->earlier;
  while (maker < node && !(maker->outputs->size == 1 && maker->outputs->data[0] == tensor)) maker++;
  if (maker == node || maker->inputs->size == 0 || maker->inputs->data[0] == HOST_NO_TENSOR ||
      within->tensors[tensor].dims->size > 1 || ++within->visits > MOST_VISITS)
    return false;

  bool is_known = true;
  if (maker->code == OP_SHAPE) {
    int measured = maker->inputs->data[0];
    for (int axis = 0; is_known && axis < within->tensors[measured].dims->size; axis++)
      is_known = add(self, measured, axis);
    return is_known;
  }
  if (maker->code == OP_PACK || maker->code == OP_CONCATENATION) {
    for (int i = 0; is_known && i < maker->inputs->size; i++) is_known = follow(within, maker, i, self);
    return is_known;
  }
  recipe whole = {0};
  plain_slice slice;
  if (maker->code != OP_STRIDED_SLICE || !follow(within, maker, 0, &whole) ||
      !plan_slice(within->tensors, maker, &(shape){1, {whole.count}}, &slice))
    return false;
  for (int i = 0; is_known && i < slice.result.dims[0]; i++) {
    ingredient taken = whole.dims[slice.begin[0] + i * slice.stride[0]];
    is_known = add(self, taken.tensor, taken.value);
  }
  return is_known;
}

bool find_recipe(const host_tensor *tensors, const step *earlier, step *node) {
  const host_reshape *options = node->options;
  int list = node->inputs->size == 2 ? node->inputs->data[1] : HOST_NO_TENSOR;
  if (list != HOST_NO_TENSOR && tensors[list].type == HOST_INT32 && tensors[list].dims->size == 1)
    return follow(&(search){tensors, earlier, 0}, node, 1, &node->recipe);
  if (!options || options->rank > MOST_RANK) return false;
  /* Old files write a scalar's shape as [0]. */
  return add_numbers(&node->recipe, options->dims,
                     options->rank == 1 && options->dims[0] == 0 ? 0 : options->rank);
}
