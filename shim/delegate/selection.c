/* Chooses the nodes that NNRt gets. */
#include "partition.h"

/* A float16 model's weights each come from a DEQUANTIZE, which stays on the CPU while we read past it. */
static int find_half(const delegate *self, const tfl_context *context, int tensor) {
  for (const step *node = self->steps; node < self->steps + self->step_count; node++) {
    if (node->code != OP_DEQUANTIZE || node->inputs->size != 1 || node->outputs->size != 1 ||
        node->outputs->data[0] != tensor)
      continue;
    int index = node->inputs->data[0];
    if (index == TFL_NO_TENSOR) break;
    const tfl_tensor *source = &context->tensors[index];
    if (source->type == TFL_FLOAT16 && source->allocation == TFL_IN_FILE && !source->sparsity) return index;
  }
  return TFL_NO_TENSOR;
}

static void read_nodes(delegate *self, tfl_context *context, problem *trouble) {
  if (!(self->steps = read_steps(context, &self->step_count))) note(trouble, "TFLite's nodes cannot be read");
  for (int i = 0; i < self->step_count; i++) {
    step *node = &self->steps[i];
    for (int input = 0; input < FOLDED_INPUTS; input++)
      node->halves[input] =
          input < node->inputs->size ? find_half(self, context, node->inputs->data[input]) : TFL_NO_TENSOR;
  }
}

/* Each node is asked about in a model of its own, so that one which NNRt refuses costs no other its place. */
static const char *find_reason(const delegate *self, const tfl_context *context, tfl_context *sketch,
                               step *node, problem *trouble) {
  const nn_api *api = &self->api;
  if (node->code == OP_DELEGATE) return "an earlier delegate has it";
  if (!has_translation(node->code)) return "the delegate does not have this operator";
  if (node->code == OP_DEQUANTIZE && node->outputs->size == 1 &&
      find_half(self, sketch, node->outputs->data[0]) != TFL_NO_TENSOR)
    return "it unpacks float16 weights, which NNRt is given directly";
  if (node->code == OP_RESHAPE && !find_recipe(context->tensors, self->steps, node))
    return "its shape is computed from the data, or in a way that is not followed";
  if (!sketch_node(sketch, node)) return "its shapes or its parameters are computed, or unusual";
  if (has_empty_tensor(sketch->tensors, node)) return "a tensor is empty";
  builder model;
  const bool *available = NULL;
  uint32_t count = 0;
  builder_open(&model, self, sketch, trouble);
  translate(&model, node);
  if (builder_finish(&model, node->outputs) &&
      CALL(Model_GetAvailableOperations, model.model, self->device, &available, &count)) {
    bool has_all = count == model.operation_count;
    for (uint32_t i = 0; has_all && i < count; i++) has_all = available[i];
    require(&model, has_all, "the device does not support it");
  }
  builder_close(&model);
  return model.refusal;
}

/* TFLite computes from shapes before a run, and LiteRT cannot do without that for a node of its own. */
static bool leave_shape_arithmetic(delegate *self, const tfl_context *context, problem *trouble) {
  bool *is_early = calloc(context->tensor_count, sizeof *is_early);
  if (!is_early) return note_no_memory(trouble);
  step *end = self->steps + self->step_count;
  for (const step *node = self->steps; node < end; node++) {
    bool is_known = true;
    for (int i = 0; i < node->inputs->size; i++) {
      int input = node->inputs->data[i];
      is_known &=
          input == TFL_NO_TENSOR || is_early[input] || context->tensors[input].allocation == TFL_IN_FILE;
    }
    for (int i = 0; i < node->outputs->size; i++) {
      int output = node->outputs->data[i];
      if (output != TFL_NO_TENSOR && context->tensors[output].type != TFL_FLOAT32)
        is_early[output] = is_known || node->code == OP_SHAPE || node->code == OP_RANK;
    }
  }
  for (int at = self->step_count; at--;) {
    step *node = &self->steps[at];
    for (const step *reader = node + 1; reader < end && !node->reason && is_early[node->outputs->data[0]];
         reader++)
      if (reader->reason && is_among(reader->inputs, node->outputs->data[0]))
        node->reason = "it computes a shape for a node that stays";
  }
  free(is_early);
  return true;
}

static int_list *list_own(const delegate *self, problem *trouble) {
  int_list *list = list_claimed(self->steps, self->step_count);
  if (!list) note_no_memory(trouble);
  return list;
}

static void leave(delegate *self, const tfl_partition *partition, const char *reason) {
  for (step *node = self->steps; node < self->steps + self->step_count; node++)
    if (is_among(partition->nodes, node->index)) node->reason = reason;
}

/* TFLite counts among a partition's inputs the weights and the shapes, which NNRt is given as constants. */
static bool is_fed(const delegate *self, const tfl_context *context, const tfl_partition *partition,
                   int tensor) {
  if (tensor == TFL_NO_TENSOR || context->tensors[tensor].allocation == TFL_IN_FILE) return false;
  for (const step *node = self->steps; node < self->steps + self->step_count; node++)
    for (int i = 0; !node->reason && i < count_data_inputs(node); i++)
      if (node->inputs->data[i] == tensor && (i >= FOLDED_INPUTS || node->halves[i] == TFL_NO_TENSOR) &&
          is_among(partition->nodes, node->index))
        return true;
  return false;
}

static bool is_too_wide(const delegate *self, const tfl_context *context, const tfl_partition *partition) {
  int inputs = 0;
  for (int i = 0; i < partition->inputs->size; i++)
    inputs += is_fed(self, context, partition, partition->inputs->data[i]);
  return inputs > NN_MOST_OPERANDS || partition->outputs->size > NN_MOST_OPERANDS;
}

/* Where there are too many, it keeps the largest, and of equals the earliest. Returns whether it left any. */
static bool limit_partitions(delegate *self, tfl_context *context, problem *trouble) {
  tfl_partition *all = NULL;
  int count = 0, left = 0;
  int_list *claimed = list_own(self, trouble);
  if (claimed && context->preview(context, claimed, &all, &count))
    note(trouble, "TFLite cannot partition the graph");
  free(claimed);
  for (int i = 0; IS_WELL && i < count; i++) {
    if (!is_too_wide(self, context, &all[i])) continue;
    leave(self, &all[i], "its partition has over 200 inputs or outputs");
    left++;
  }
  if (left || !IS_WELL || !self->most_partitions || count <= self->most_partitions) return left;
  for (int i = 0; i < count; i++) {
    int better = 0;
    for (int other = 0; other < count; other++)
      better += all[other].nodes->size + (other < i) > all[i].nodes->size;
    if (better >= self->most_partitions)
      leave(self, &all[i], "its partition is not among the largest, and their number is limited");
  }
  return true;
}

static void choose(delegate *self, tfl_context *context, problem *trouble) {
  tfl_context sketch;
  if (!open_sketch(&sketch, context)) note_no_memory(trouble);
  pthread_mutex_lock(&nnrt_lock);
  for (int i = 0; IS_WELL && i < self->step_count; i++)
    self->steps[i].reason = find_reason(self, context, &sketch, &self->steps[i], trouble);
  pthread_mutex_unlock(&nnrt_lock);
  close_sketch(&sketch);
  /* Nodes that leave change the partitions of the rest. */
  while (IS_WELL && leave_shape_arithmetic(self, context, trouble) &&
         limit_partitions(self, context, trouble))
    continue;
  if (IS_WELL && !keep_choice(self, context)) note_no_memory(trouble);
}

int take_nodes(tfl_context *context, tfl_delegate *base) {
  delegate *self = base->data;
  problem *trouble = &(problem){""};
  self->partition_count = 0;
  read_nodes(self, context, trouble);
  if (IS_WELL && !repeat_choice(self, context)) choose(self, context, trouble);
  int_list *claimed = IS_WELL ? list_own(self, trouble) : NULL;
  if (claimed && claimed->size > 0 && context->replace(context, kernel_operator, claimed, base))
    note(trouble, "TFLite did not hand the nodes over");
  if (IS_WELL && !record_steps(self, context)) note_no_memory(trouble);
  free(claimed);
  free(self->steps);
  self->steps = NULL;
  return tell_tflite(context, trouble);
}
