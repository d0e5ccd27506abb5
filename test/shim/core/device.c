/* A TEST DOUBLE of a backend whose values stay on a device: the core can reach a kept one only through
   `read_kept`. Its outputs are y = x + 1, and "counts": the objects that exist, how often one has been read,
   and how often one has come back as x. A run with a negative x fails after it has handed y over. */
#include <stdlib.h>
#include <string.h>

#include "../../../shim/backend.h"

static const tenon_core *core;

typedef struct model {
  float objects, reads, returns;
} model;

static tenon_status open_runtime(const tenon_core *given, void *library, void **runtime,
                                 tenon_report *report) {
  (void)library, (void)runtime, (void)report;
  core = given;
  return TENON_OK;
}

static tenon_status probe(void *runtime, tenon_report *report) {
  (void)runtime;
  core->add_device(report, &(tenon_device){.name = "card", .accelerator = "cpu"}, sizeof(tenon_device));
  return TENON_OK;
}

static tenon_status create(void *runtime, void **result, tenon_report *report) {
  (void)runtime;
  return (*result = calloc(1, sizeof(model))) ? TENON_OK
                                              : core->fail(report, TENON_OUT_OF_MEMORY, "no memory");
}

static tenon_status load(void *self, const tenon_request *request, tenon_report *report) {
  (void)self, (void)request;
  core->add_graph(report, "main");
  const char *names[] = {"x", "y", "counts"};
  for (int i = 0; i < 3; i++) {
    tenon_port port = {.name = names[i], .kind = TENON_TENSOR, .rank = 1, .dims = {i < 2 ? 2 : 3}};
    core->add_port(report, i > 0, &port, sizeof port);
  }
  return TENON_OK;
}

static tenon_status run(void *state, uint32_t graph, tenon_inputs inputs, tenon_outputs outputs,
                        tenon_report *report) {
  (void)graph;
  model *self = state;
  if (inputs[0]->kept && inputs[0]->data) abort();
  const float *x = inputs[0]->kept ? inputs[0]->kept : inputs[0]->data;
  self->returns += inputs[0]->kept != NULL;
  float *y = outputs[0]->data;
  if (outputs[0]->may_keep) {
    if (!(y = outputs[0]->kept = malloc(outputs[0]->size)))
      return core->fail(report, TENON_OUT_OF_MEMORY, "no memory");
    self->objects++;
  }
  if (x[0] < 0) return core->fail(report, TENON_BACKEND_FAILED, "x is negative");
  for (int i = 0; i < 2 && outputs[0]->used; i++) y[i] = x[i] + 1;
  if (outputs[1]->used) memcpy(outputs[1]->data, self, sizeof *self);
  return TENON_OK;
}

static tenon_status read_kept(void *self, void *kept, void *data, size_t size, tenon_report *report) {
  (void)report;
  ((model *)self)->reads++;
  memcpy(data, kept, size);
  return TENON_OK;
}

static void release_kept(void *self, void *kept) {
  ((model *)self)->objects--;
  free(kept);
}

static tenon_status destroy(void *self, tenon_report *report) {
  if (((model *)self)->objects) return core->fail(report, TENON_BACKEND_FAILED, "objects are left");
  free(self);
  return TENON_OK;
}

TENON_EXPORT const tenon_backend *tenon_backend_entry(void) {
  static const tenon_backend backend = {.abi = TENON_BACKEND_ABI,
                                        .struct_size = sizeof backend,
                                        .name = "device",
                                        .open = open_runtime,
                                        .probe = probe,
                                        .create = create,
                                        .load = load,
                                        .run = run,
                                        .destroy = destroy,
                                        .read_kept = read_kept,
                                        .release_kept = release_kept};
  return &backend;
}
