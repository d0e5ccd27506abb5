/* A TFLite delegate for OpenHarmony's NNRt. It is a library of its own, which any TFLite can load. */
#ifndef TENON_DELEGATE_H
#define TENON_DELEGATE_H

#include <pthread.h>

#include "../support.h"
#include "graph/graph.h"
#include "nnrt.h"

typedef struct nn_api {
  NN_FUNCTIONS(TENON_DECLARE_FUNCTION)
} nn_api;

/* The first thing to go wrong; empty if nothing has. */
typedef struct problem {
  char text[512];
} problem;

typedef struct delegate {
  tfl_delegate base;
  nn_api api;
  size_t device;
  nn_code device_type, performance, priority;
  char *device_name, *cache_folder, *cache_token;
  bool is_cache_optional; /* if so, a device that keeps no cache compiles without one */
  bool float16, dynamic;
  int most_partitions; /* 0 is no limit */

  /* While TFLite offers a subgraph. */
  step *steps;
  int step_count, partition_count;

  struct partition *partitions;
  struct choice *choices;
  struct account *accounts;
  char *report;
} delegate;

/* problem.c. Each returns whether there is still no problem. */
bool note(problem *self, const char *format, ...) __attribute__((format(printf, 2, 3)));
bool note_no_memory(problem *self);
bool note_status(problem *self, const char *call, nn_code status);
bool note_handle(problem *self, const char *call, const void *handle);
/* Tells TFLite, and returns the status for it. */
int tell_tflite(tfl_context *context, problem *self);

/* These need `api` and `trouble` in scope, and make no call once there is a problem. */
#define IS_WELL (!trouble->text[0])
#define CALL(name, ...) (IS_WELL && note_status(trouble, #name, api->name(__VA_ARGS__)))
#define MAKE(handle, name, ...) (IS_WELL && note_handle(trouble, #name, (handle) = api->name(__VA_ARGS__)))

/* NNRt's headers allow one call at a time. Everything that TFLite calls holds this meanwhile. */
extern pthread_mutex_t nnrt_lock;

/* device.c. Either name may be NULL. */
bool open_nnrt(delegate *self, const char *library, const char *device, problem *trouble);

/* selection.c: the delegate's `prepare`. */
int take_nodes(tfl_context *context, tfl_delegate *base);

/* sketch.c. A sketch is a context with a copy of the tensors. It must be closed even if it did not open. */
bool open_sketch(tfl_context *sketch, const tfl_context *context);
/* As `resize_output`, but it first tries other sizes for open dimensions that do not suit the node. */
bool sketch_node(tfl_context *sketch, const step *node);
void close_sketch(tfl_context *sketch);

/* choices.c. The first gives the steps their reasons, unless the subgraph is new. */
bool repeat_choice(delegate *self, const tfl_context *context);
/* False if memory ran out. */
bool keep_choice(delegate *self, const tfl_context *context);
void free_choices(delegate *self);

/* kernel.c: what runs a partition. */
extern const tfl_operator kernel_operator;
/* TFLite 2.9 forgets some kernels when it undoes a delegate. */
void release_partitions(delegate *self);

/* report.c */
bool record_steps(delegate *self, const tfl_context *context);
void free_report(delegate *self);

#endif
