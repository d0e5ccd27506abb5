/* A TEST DOUBLE of a QNN model library: written by hand, since Qualcomm's converter is not in any package. It
   builds two graphs on the real backend. Each takes 4 floats; "rectify" is a ReLU, and "negate" negates.
   With -DPER_AXIS they take bytes in steps of 1, and describe their outputs as having a scale for each value.
   With -DFLOAT_ROLE=N as well, each also has a float32 tensor of that role, which no operation uses. */
#include <stdlib.h>

#include "../../../../shim/backends/qnn/api.h"

/* As an older SDK than any that we run sized it. */
typedef struct table {
  void *slots[56];
} table;

typedef struct operation {
  uint64_t version;
  const char *name, *package, *type;
  uint32_t parameter_count;
  void *parameters;
  uint32_t input_count;
  qnn_tensor *inputs;
  uint32_t output_count;
  qnn_tensor *outputs;
} operation;

typedef struct graph {
  qnn_composed_graph info;
  qnn_tensor tensors[2];
} graph;

static qnn_composed_graph *build(const table *api, void *context, const char *name, const char *type,
                                 const char *const names[2]) {
  enum { GRAPH_CREATE = 15, ADD_NODE = 18, TENSOR_CREATE = 24, UNDEFINED = 0x7fffffff };
  static uint32_t dims[] = {1, 4};
  graph *self = calloc(1, sizeof *self);
  self->info.ports = (qnn_graph_ports){name, 1, &self->tensors[0], 1, &self->tensors[1]};
  qnn_error error = ((qnn_error (*)(void *, const char *, void *, void **))api->slots[GRAPH_CREATE])(
      context, name, NULL, &self->info.handle);
  for (uint32_t role = 0; role < 2 && !error; role++) {
    self->tensors[role] = (qnn_tensor){.version = 1,
                                       .name = names[role],
                                       .role = role,
                                       .type = 0x232,
                                       .quantization = {.is_defined = UNDEFINED, .encoding = UNDEFINED},
                                       .rank = 2,
                                       .dims = dims};
#ifdef PER_AXIS
    self->tensors[role].type = 0x408;
    self->tensors[role].quantization = (qnn_quantization){1, QNN_PER_TENSOR, .per_tensor = {1, -128}};
#endif
    error = ((qnn_error (*)(void *, qnn_tensor *))api->slots[TENSOR_CREATE])(self->info.handle,
                                                                             &self->tensors[role]);
  }
#ifdef FLOAT_ROLE
  qnn_tensor extra = {.version = 1,
                      .name = type,
                      .role = FLOAT_ROLE,
                      .type = 0x232,
                      .quantization = {.is_defined = UNDEFINED, .encoding = UNDEFINED},
                      .rank = 2,
                      .dims = dims};
  if (!error)
    error = ((qnn_error (*)(void *, qnn_tensor *))api->slots[TENSOR_CREATE])(self->info.handle, &extra);
#endif
  operation step = {1, name, "qti.aisw", type, 0, NULL, 1, &self->tensors[0], 1, &self->tensors[1]};
  if (!error) error = ((qnn_error (*)(void *, operation))api->slots[ADD_NODE])(self->info.handle, step);
#ifdef PER_AXIS
  static const qnn_step steps[] = {{1, -128}, {2, -128}, {0.5f, -130}, {4, -128}};
  self->tensors[1].quantization = (qnn_quantization){1, QNN_PER_AXIS, .per_axis = {1, 4, steps}};
#endif
  return error ? NULL : &self->info;
}

int QnnModel_composeGraphs(void *backend, table api, void *context, void *configs, uint32_t config_count,
                           qnn_composed_graph ***graphs, uint32_t *count, bool debugs, qnn_log_callback *log,
                           uint32_t level) {
  (void)backend, (void)configs;
  if (config_count || debugs || log || level) return 1;
  *graphs = calloc(*count = 2, sizeof **graphs);
  (*graphs)[0] = build(&api, context, "rectify", "Relu", (const char *[]){"x", "y"});
  (*graphs)[1] = build(&api, context, "negate", "ElementWiseNeg", (const char *[]){"a", "b"});
  return (*graphs)[0] && (*graphs)[1] ? 0 : 2;
}

int QnnModel_freeGraphsInfo(qnn_composed_graph ***graphs, uint32_t count) {
  while (count--) free((*graphs)[count]);
  free(*graphs);
  return 0;
}
