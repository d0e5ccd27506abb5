/* What a file's operators imply. */
#include "fields.h"
#include "tflite.h"

typedef struct subgraph_use {
  bool has_state, initialises, is_graph;
} subgraph_use;

static void read_use(flat *file, uint32_t index, subgraph_use *uses, size_t count) {
  flat_vector tensors = list_in_subgraph(file, index, SUBGRAPH_TENSORS);
  for (uint32_t i = 0; i < tensors.count; i++)
    uses[index].has_state |= flat_number(file, flat_item(file, tensors, i), TENSOR_IS_VARIABLE, 1) != 0;
  flat_vector operations = list_in_subgraph(file, index, SUBGRAPH_OPERATORS);
  for (uint32_t i = 0; i < operations.count; i++) {
    flat_table operation = flat_item(file, operations, i);
    uint64_t code = code_of(file, operation);
    uses[index].has_state |= code == OP_ASSIGN_VARIABLE;
    if (code != OP_CALL_ONCE) continue;
    uint64_t called = flat_number(file, flat_child(file, operation, OPERATOR_OPTIONS), CALL_ONCE_SUBGRAPH, 4);
    if (called < count) uses[called].initialises = true;
  }
}

/* What only an initialiser assigns is a constant. Any graph may be the one that calls a branch or a loop. */
bool tflite_find_state(tflite_model *model, flat *file) {
  subgraph_use *uses = calloc(model->subgraph_count + 1, sizeof *uses);
  if (!uses) return false;
  for (uint32_t i = 0; i < model->subgraph_count; i++) read_use(file, i, uses, model->subgraph_count);
  for (size_t i = 0; i < model->graph_count; i++) uses[model->graphs[i].subgraph].is_graph = true;
  bool is_in_callee = false;
  for (size_t i = 0; i < model->subgraph_count; i++)
    is_in_callee |= uses[i].has_state && !uses[i].initialises && !uses[i].is_graph;
  for (tflite_graph *graph = model->graphs; graph < model->graphs + model->graph_count; graph++)
    model->is_stateful |= graph->is_stateful = is_in_callee || uses[graph->subgraph].has_state;
  free(uses);
  return true;
}

bool tflite_has_custom_operator(const tflite_model *model, const char *name) {
  flat file = tflite_bytes(model);
  flat_vector codes = flat_list(&file, flat_root(&file), MODEL_CODES, 4);
  for (uint32_t i = 0; i < codes.count; i++)
    if (strcmp(flat_string(&file, flat_item(&file, codes, i), CODE_NAME), name) == 0) return true;
  return false;
}

static bool has_allocation(const tfl_context *context, int32_t tensor, int allocation) {
  return (uint32_t)tensor < context->tensor_count && context->tensors[tensor].allocation == allocation;
}

/* TFLite stops preparing at the first operator that needs data for its shape. That one makes its output
   dynamic, unless it is a RESHAPE, which knows how many bytes it needs. */
bool tflite_defers_shapes(const tflite_model *model, const tflite_graph *graph) {
  const tfl_context *context = tflite_context(model, graph);
  flat file = tflite_bytes(model);
  flat_vector operations = list_in_subgraph(&file, graph->subgraph, SUBGRAPH_OPERATORS);
  for (uint32_t i = 0; i < operations.count; i++) {
    flat_table operation = flat_item(&file, operations, i);
    flat_vector outputs = flat_list(&file, operation, OPERATOR_OUTPUTS, 4);
    for (uint32_t at = 0; at < outputs.count; at++)
      if (has_allocation(context, flat_int(&file, outputs, at), TFL_DYNAMIC)) return true;
    if (code_of(&file, operation) != OP_RESHAPE) continue;
    int32_t list = flat_int(&file, flat_list(&file, operation, OPERATOR_INPUTS, 4), 1);
    if (list >= 0 && !has_allocation(context, list, TFL_IN_FILE) &&
        !has_allocation(context, list, TFL_FOLDED))
      return true;
  }
  return false;
}
