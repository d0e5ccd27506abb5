/* A TEST DOUBLE of a backend, for threads.c. It is instrumented, as no vendor's library is, so the sanitisers
   see every way in which the core breaks backend.h's promises about threads. A run doubles its input, and
   first waits to be interrupted if that starts with a negative number. */
#define _POSIX_C_SOURCE 200809L
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>

#include "../../shim/support.h"

typedef struct model {
  const char *file; /* borrowed; it is this source */
  unsigned calls;   /* not atomic, since a model gets one call at a time */
  atomic_bool stop;
  tenon_spare spare;
} model;

static const tenon_core *core;
static unsigned calls_in_turn;
static atomic_int running, loaded;

TENON_EXPORT int echo_loaded(void) { return loaded; }

/* As a vendor's static destructors would crash. */
static void check_at_exit(void) {
  if (!running) return;
  fprintf(stderr, "%d runs are under way as the backend is destroyed\n", running);
  abort();
}

static tenon_status open_runtime(const tenon_core *given_core, void *library, void **runtime,
                                 tenon_report *report) {
  (void)library, (void)runtime, (void)report;
  core = given_core;
  atexit(check_at_exit);
  return TENON_OK;
}

static tenon_status probe(void *runtime, tenon_report *report) {
  (void)runtime;
  calls_in_turn++;
  core->add_version(report, "0");
  return TENON_OK;
}

static tenon_status create(void *runtime, void **result, tenon_report *report) {
  (void)runtime;
  if (!(*result = calloc(1, sizeof(model)))) return tenon_out_of_memory(core, report);
  loaded++;
  return TENON_OK;
}

static tenon_status load(void *state, const tenon_request *request, tenon_report *report) {
  model *self = state;
  calls_in_turn++;
  self->calls++;
  self->file = request->files[0]->data;
  core->add_graph(report, "");
  for (int is_output = 0; is_output < 2; is_output++)
    core->add_port(report, is_output, &(tenon_port){"x", TENON_TENSOR, TENON_FLOAT32, .rank = -1},
                   sizeof(tenon_port));
  core->log(TENON_LOG_INFO, "loaded");
  return TENON_OK;
}

static tenon_status compute(model *self, const tenon_value *input, tenon_value *output,
                            tenon_report *report) {
  if (strncmp(self->file, "/* A TEST", 9) != 0)
    return core->fail(report, TENON_INVALID_MODEL, "its file has gone");
  if (self->calls++ % 4 == 0) printf("call %u\n", self->calls);
  while (*(const float *)input->data < 0 && !self->stop)
    nanosleep(&(struct timespec){.tv_nsec = 50000}, NULL);
  if (self->stop) return core->fail(report, TENON_BACKEND_FAILED, "interrupted");
  if (!tenon_reserve_output(output, input, &self->spare)) return tenon_out_of_memory(core, report);
  for (size_t i = 0; i < input->size / sizeof(float); i++)
    ((float *)output->data)[i] = 2 * ((const float *)input->data)[i];
  return TENON_OK;
}

static tenon_status run(void *state, uint32_t graph, tenon_inputs inputs, tenon_outputs outputs,
                        tenon_report *report) {
  (void)graph;
  /* Relaxed, so that counting orders no two threads. */
  atomic_fetch_add_explicit(&running, 1, memory_order_relaxed);
  tenon_status status = compute(state, inputs[0], outputs[0], report);
  atomic_fetch_sub_explicit(&running, 1, memory_order_relaxed);
  return status;
}

static void interrupt(void *state, bool stop) { ((model *)state)->stop = stop; }

static tenon_status destroy(void *state, tenon_report *report) {
  (void)report;
  model *self = state;
  calls_in_turn++;
  free(self->spare.data);
  free(self);
  loaded--;
  return TENON_OK;
}

TENON_EXPORT const tenon_backend *tenon_backend_entry(void) {
  static const tenon_backend backend = {.abi = TENON_BACKEND_ABI,
                                        .struct_size = sizeof backend,
                                        .name = "echo",
                                        .flags =
                                            TENON_BORROWS_FILES | TENON_CLOSES_AT_EXIT | TENON_LOADS_IN_TURN,
                                        .open = open_runtime,
                                        .probe = probe,
                                        .create = create,
                                        .load = load,
                                        .run = run,
                                        .interrupt = interrupt,
                                        .destroy = destroy};
  return &backend;
}
