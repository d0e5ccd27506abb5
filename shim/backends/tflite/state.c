/* A model's state is in variable tensors, which a context shows, and in resource variables, which only their
   kernels can reach. So those kernels are called here, on tensors of ours. */
#include "tflite.h"

/* More than TFLite has. */
#define TYPE_COUNT 32

typedef struct variable {
  int32_t id;
  tfl_tensor initial; /* it owns its dims and data, and has no dims until the variable exists */
} variable;

typedef struct initialiser {
  tfl_context *context;
  tfl_node node;
  int (*prepare)(tfl_context *, tfl_node *), (*invoke)(tfl_context *, tfl_node *);
} initialiser;

static size_t count_variables(const tflite_state *state) { return state->variables.size / sizeof(variable); }
static variable *variable_at(const tflite_state *state, size_t index) {
  return (variable *)state->variables.data + index;
}

/* This is a graph of one node. TFLite's structs go on where our declarations stop. */
typedef struct bench {
  tfl_context context;
  void *after_context[32];
  tfl_node node;
  void *after_node[16];
  tfl_tensor tensors[2]; /* a variable's id, and its value */
  bool lacked_memory;
} bench;

/* As int_list, which cannot be made without malloc. */
typedef struct short_list {
  int size, data[2];
} short_list;

static short_list none = {0}, only_id = {1, {0}}, only_value = {1, {1}}, both = {2, {0, 1}};

static void ignore(tfl_context *context, const char *format, ...) { (void)context, (void)format; }

static size_t size_of_type(int type) {
  static const uint8_t sizes[TYPE_COUNT] = {0, 4, 4, 1, 8, 0, 1, 2, 8, 1, 2, 8, 16, 8, 0, 0, 4, 2, 0, 2};
  return sizes[type];
}

static int allocate_value(tfl_context *context, tfl_tensor *value, int_list *dims) {
  value->dims = dims;
  value->bytes = size_of_type(value->type);
  for (int i = 0; i < dims->size; i++) value->bytes *= (size_t)dims->data[i];
  value->data = malloc(value->bytes + 1);
  return (((bench *)context)->lacked_memory = !value->data) ? TFL_ERROR : TFL_OK;
}

static void set_up(bench *self, const tfl_context *context, int32_t *id, short_list *inputs,
                   short_list *outputs) {
  *self = (bench){
      .context = {.tensor_count = 2,
                  .tensors = self->tensors,
                  .self = context->self,
                  .resize = allocate_value,
                  .complain = ignore},
      .node = {.inputs = (int_list *)inputs, .outputs = (int_list *)outputs},
      .tensors = {{.type = TFL_INT32, .data = id, .dims = (int_list *)&none, .bytes = sizeof *id}},
  };
}

static void forget(tfl_tensor *value) {
  free(value->dims);
  free(value->data);
  *value = (tfl_tensor){0};
}

/* False if memory ran out. Nothing tells a variable's type, but its kernel refuses any other. */
static bool read_variable(const tflite_state *state, int32_t id, tfl_tensor *value) {
  for (int type = 0; type < TYPE_COUNT; type++) {
    if (!size_of_type(type)) continue;
    bench one;
    set_up(&one, state->context, &id, &only_id, &only_value);
    one.tensors[1] = (tfl_tensor){.type = type, .allocation = TFL_DYNAMIC};
    int status = state->read(&one.context, &one.node);
    *value = one.tensors[1];
    if (!status) return true;
    forget(value);
    if (one.lacked_memory) return false;
  }
  return true;
}

static void assign_variable(const tflite_state *state, int32_t id, const tfl_tensor *value) {
  bench one;
  set_up(&one, state->context, &id, &both, &none);
  one.tensors[1] = *value;
  if (value->dims) state->assign(&one.context, &one.node);
}

static void add_variable(tflite_model *model, int32_t id) {
  for (size_t i = 0; i < count_variables(&model->state); i++)
    if (variable_at(&model->state, i)->id == id) return;
  model->core->append(&model->state.variables, &(variable){.id = id}, sizeof(variable));
}

void tflite_note_state(tflite_model *model, tfl_context *context, const tfl_node *node,
                       const tfl_operator *kind) {
  tflite_state *state = &model->state;
  state->context = context;
  if (kind->code == OP_READ_VARIABLE) state->read = kind->invoke;
  if (kind->code == OP_CALL_ONCE)
    model->core->append(&state->initialisers, &(initialiser){context, *node, kind->prepare, kind->invoke},
                        sizeof(initialiser));
  if (kind->code == OP_ASSIGN_VARIABLE) {
    state->assign = kind->invoke;
    const tfl_tensor *id =
        node->inputs->size && node->inputs->data[0] >= 0 ? &context->tensors[node->inputs->data[0]] : NULL;
    int32_t number;
    if (id && id->allocation == TFL_IN_FILE && id->bytes == sizeof number)
      add_variable(model, *(int32_t *)memcpy(&number, id->data, sizeof number));
  }
  if (kind->code == OP_VAR_HANDLE) {
    bench one;
    int32_t id;
    set_up(&one, context, &id, &none, &only_id);
    one.node.state = node->state;
    if (!kind->invoke(&one.context, &one.node)) add_variable(model, id);
  }
}

static bool has_resources(const tflite_state *state) { return state->read && state->assign; }

/* The initialisers would run at the start of the first run, which then goes on to change what they made. */
tenon_status tflite_start_state(tflite_model *model, const tflite_graph *graph, tenon_report *report) {
  tflite_state *state = &model->state;
  if (state->variables.failed || state->initialisers.failed) return tenon_out_of_memory(model->core, report);
  for (size_t i = 0; has_resources(state) && i < state->initialisers.size / sizeof(initialiser); i++) {
    initialiser *each = (initialiser *)state->initialisers.data + i;
    if (each->prepare(each->context, &each->node) || each->invoke(each->context, &each->node))
      return tflite_failed_to_run(model, graph, report);
  }
  for (size_t i = 0; has_resources(state) && i < count_variables(state); i++) {
    variable *each = variable_at(state, i);
    if (!each->initial.dims && !read_variable(state, each->id, &each->initial))
      return tenon_out_of_memory(model->core, report);
  }
  state->has_started = true;
  return TENON_OK;
}

static void reset_tensors(const tfl_context *context) {
  for (const tfl_tensor *each = context->tensors; each < context->tensors + context->tensor_count; each++)
    if (each->is_variable && each->allocation == TFL_PERSISTENT && each->data)
      memset(each->data, each->type == TFL_INT8 ? each->old_zero_point : 0, each->bytes);
}

tenon_status tflite_reset_state(tflite_model *model, tenon_report *report) {
  tflite_state *state = &model->state;
  for (size_t i = 0; i < model->subgraph_count; i++)
    if (model->subgraphs[i].context) reset_tensors(model->subgraphs[i].context);
  if (!state->has_started || !has_resources(state)) return TENON_OK;
  for (size_t i = 0; i < count_variables(state); i++) {
    variable *each = variable_at(state, i);
    /* A variable that no initialiser made cannot be removed, so it becomes zeros. */
    if (!each->initial.dims) {
      if (!read_variable(state, each->id, &each->initial)) return tenon_out_of_memory(model->core, report);
      if (each->initial.dims) memset(each->initial.data, 0, each->initial.bytes);
    }
    assign_variable(state, each->id, &each->initial);
  }
  return TENON_OK;
}

void tflite_drop_state(tflite_model *model) {
  for (size_t i = 0; i < count_variables(&model->state); i++) forget(&variable_at(&model->state, i)->initial);
  free(model->state.variables.data);
  free(model->state.initialisers.data);
  model->state = (tflite_state){0};
}
