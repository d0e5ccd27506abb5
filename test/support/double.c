/* A TEST DOUBLE, not a vendor's runtime. It has what ONNX Runtime lacks: several graphs, quantised and
   laid-out ports, ports with no shape, borrowed files, no interruption, loads that must not overlap, and a
   clean-up that can fail. Every graph copies its input to its output. A model is text: "DOUBLE", a digit that
   says how many times destroy fails, and "!" if loading fails. With "?", a run's first value can make it
   crash or hang, and with "~" it says so. Given an option, it refuses with that as its reason. */
#define _POSIX_C_SOURCE 200809L
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "../../shim/support.h"

static const tenon_core *core;

typedef struct model {
  const char *text; /* borrowed */
  bool is_begun;
  int destroys;
} model;

static tenon_status open_runtime(const tenon_core *given_core, void *library, void **runtime,
                                 tenon_report *report) {
  (void)library, (void)report;
  core = given_core;
  *runtime = NULL;
  return TENON_OK;
}

static tenon_status probe(void *runtime, tenon_report *report) {
  (void)runtime;
  core->add_version(report, "0.0");
  core->add_device(report, &(tenon_device){"unit", "npu", 7, 3, 2, (const uint32_t[]){4, 5}},
                   sizeof(tenon_device));
  return TENON_OK;
}

static tenon_status create(void *runtime, void **result, tenon_report *report) {
  (void)runtime;
  return (*result = calloc(1, sizeof(model))) ? TENON_OK
                                              : core->fail(report, TENON_OUT_OF_MEMORY, "no memory");
}

static void add_graph(tenon_report *report, const char *name, tenon_port port) {
  core->add_graph(report, name);
  port.kind = TENON_TENSOR;
  port.name = "x";
  core->add_port(report, false, &port, sizeof port);
  port.name = "y";
  core->add_port(report, true, &port, sizeof port);
}

static tenon_status load(void *state, const tenon_request *request, tenon_report *report) {
  model *self = state;
  self->text = request->files[0]->data;
  if (request->option_count) return core->fail(report, TENON_UNSUPPORTED, "%s", request->options[0].value);
  static atomic_int loading;
  bool overlaps = atomic_fetch_add(&loading, 1) > 0;
  nanosleep(&(struct timespec){.tv_nsec = 5000000}, NULL);
  atomic_fetch_sub(&loading, 1);
  if (overlaps) return core->fail(report, TENON_BACKEND_FAILED, "two loads overlap");
  self->is_begun = true;
  if (strchr(self->text, '!')) return core->fail(report, TENON_INVALID_MODEL, "the double refuses");
  add_graph(report, "shapeless", (tenon_port){.dtype = TENON_FLOAT32, .rank = -1});
  add_graph(report, "quantised",
            (tenon_port){.dtype = TENON_INT8, .rank = 1, .dims = {6}, .scale = 0.5, .zero_point = -3});
  add_graph(report, "image",
            (tenon_port){.dtype = TENON_FLOAT32, .rank = 4, .dims = {1, 1, 2, 3}, .layout = "NHWC"});
  if (strchr(self->text, '~')) core->set_fragile(report);
  core->log(TENON_LOG_WARNING, "the double has \"loaded\"\nits graphs");
  return TENON_OK;
}

static void misbehave(float how) {
  if (how > 0) printf("the double is told to do %g\n", how);
  if (how == 1) abort();
  if (how == 2) raise(SIGSEGV);
  if (how == 3) exit(7);
  if (how > 3) nanosleep(&(struct timespec){(time_t)how / 1000, (long)how % 1000 * 1000000}, NULL);
}

static tenon_status run(void *state, uint32_t graph, tenon_inputs inputs, tenon_outputs outputs,
                        tenon_report *report) {
  (void)graph;
  if (strchr(((model *)state)->text, '?')) misbehave(*(const float *)inputs[0]->data);
  if ((uintptr_t)inputs[0]->data % 512)
    return core->fail(report, TENON_BACKEND_FAILED, "the input is misaligned");
  if (outputs[0]->used) tenon_point_output(outputs[0], inputs[0]);
  return TENON_OK;
}

static tenon_status destroy(void *state, tenon_report *report) {
  model *self = state;
  if (self->is_begun && self->destroys++ < self->text[6] - '0')
    return core->fail(report, TENON_BACKEND_FAILED, "the device is stuck");
  free(self);
  return TENON_OK;
}

TENON_EXPORT const tenon_backend *tenon_backend_entry(void) {
  static const tenon_backend backend = {.abi = TENON_BACKEND_ABI,
                                        .struct_size = sizeof backend,
                                        .name = "double",
                                        .flags = TENON_BORROWS_FILES | TENON_LOADS_IN_TURN,
                                        .open = open_runtime,
                                        .probe = probe,
                                        .create = create,
                                        .load = load,
                                        .run = run,
                                        .destroy = destroy};
  return &backend;
}
