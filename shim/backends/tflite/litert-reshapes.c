/* LiteRT must know its outputs' shapes before a run, but TFLite's RESHAPE waits for the run if its shape is
   computed, as Keras's are. This delegate takes those nodes and knows sooner. */
#include "../../tflite-graph/graph.h"
#include "litert.h"

typedef struct reshaper {
  host_delegate base;
  const tflite_model *model;
  const step *steps; /* while a subgraph is offered */
  int count;
} reshaper;

typedef struct reshapes {
  int count;
  step steps[];
} reshapes;

static void *init(host_context *host, const char *argument, size_t size) {
  (void)host, (void)size;
  const host_partition *given = (const host_partition *)argument;
  const reshaper *owner = given->delegate->data;
  reshapes *self = note_if_null(calloc(1, sizeof *self + (size_t)given->nodes->size * sizeof(step)));
  for (int i = 0; self && i < owner->count; i++)
    if (is_among(given->nodes, owner->steps[i].index)) self->steps[self->count++] = owner->steps[i];
  return self;
}

static void release(host_context *host, void *state) {
  (void)host;
  free(state);
}

static int prepare(host_context *host, host_node *node) {
  const reshapes *self = node->state;
  for (int i = 0; self && i < self->count; i++) {
    if (resize_output(host, &self->steps[i])) continue;
    host->complain(host, "Node %d cannot reshape its input", self->steps[i].index);
    return HOST_ERROR;
  }
  return self ? HOST_OK : HOST_ERROR;
}

static int invoke(host_context *host, host_node *node) {
  const reshapes *self = node->state;
  for (int i = 0; i < self->count; i++) {
    int from = self->steps[i].inputs->data[0], to = self->steps[i].outputs->data[0];
    /* A tensor that only this kernel sees has no memory. */
    for (int earlier = i; earlier--;)
      if (self->steps[earlier].outputs->data[0] == from) from = self->steps[earlier].inputs->data[0];
    const host_tensor *source = &host->tensors[from], *target = &host->tensors[to];
    if (!is_among(node->outputs, to) || !target->bytes) continue;
    if (!source->data || !target->data || source->bytes != target->bytes) return HOST_ERROR;
    memmove(target->data, source->data, target->bytes);
  }
  return HOST_OK;
}

/* With every node in it, a partition's outputs are the subgraph's. True if TFLite does not say. */
static bool leaves_subgraph(host_context *host, int tensor) {
  int_list *plan;
  host_partition *all;
  int count;
  if (host->plan(host, &plan) || host->preview(host, plan, &all, &count)) return true;
  for (int i = 0; i < count; i++)
    if (is_among(all[i].outputs, tensor)) return true;
  return false;
}

/* TFLite does not say which subgraph it offers, and each numbers its tensors from 0. */
static bool is_output(const tflite_model *model, host_context *host, int tensor) {
  const char *name = host->tensors[tensor].name;
  for (const tflite_graph *graph = model->graphs; graph < model->graphs + model->graph_count; graph++)
    for (const tflite_port *port = graph->ports + graph->input_count; port < graph->ports + graph->count;
         port++)
      if (port->tensor == tensor && strcmp(port->tensor_name, name ? name : "") == 0)
        return leaves_subgraph(host, tensor);
  return false;
}

static bool is_deferred(const host_tensor *tensors, const step *node) {
  if (node->code != OP_RESHAPE || node->inputs->size != 2 || node->outputs->size != 1) return false;
  int data = node->inputs->data[0], list = node->inputs->data[1];
  return data != HOST_NO_TENSOR && list != HOST_NO_TENSOR && node->outputs->data[0] != HOST_NO_TENSOR &&
         tensors[list].allocation != HOST_IN_FILE && tensors[data].type != HOST_STRING;
}

static int take_reshapes(host_context *host, host_delegate *base) {
  static const host_operator kernel = {.init = init,
                                       .release = release,
                                       .prepare = prepare,
                                       .invoke = invoke,
                                       .code = OP_DELEGATE,
                                       .name = "TenonReshape",
                                       .version = 1};
  reshaper *self = base->data;
  step *steps = read_steps(host, &self->count);
  int status = steps ? HOST_OK : HOST_ERROR;
  for (int i = 0; i < self->count; i++) {
    step *node = &steps[i];
    bool is_wanted = is_deferred(host->tensors, node);
    if (!is_wanted || !find_recipe(host->tensors, steps, node)) node->reason = "it is the CPU's";
    /* Its first run would leave the output's memory as it was, and report no error. */
    if (is_wanted && node->reason && is_output(self->model, host, node->outputs->data[0])) {
      host->complain(host, LITERT_LATE_SHAPE);
      status = HOST_ERROR;
    }
  }
  int_list *claimed = status ? NULL : list_claimed(self->steps = steps, self->count);
  status = !claimed ? HOST_ERROR : claimed->size ? host->replace(host, kernel, claimed, base) : HOST_OK;
  free(claimed);
  free(steps);
  return status;
}

tenon_status litert_add_reshaper(tflite_model *model, tenon_report *report) {
  reshaper *self = calloc(1, sizeof *self);
  if (!self) return out_of_memory(model->core, report);
  self->base = (host_delegate){.data = self, .prepare = take_reshapes, .flags = HOST_ALLOWS_DYNAMIC};
  self->model = model;
  return tflite_add_delegate(model, (tflite_delegate){.handle = self, .destroy = free, .position = -1},
                             report);
}
