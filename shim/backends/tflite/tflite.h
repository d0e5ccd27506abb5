/* What the files of the TFLite backend share. One library has either LiteRT's interface or the classic one.
 */
#ifndef TENON_TFLITE_H
#define TENON_TFLITE_H

#include <stdatomic.h>

#include "context.h"
#include "quantization.h"

/* TFLite frees lists that we allocate, and we grow one of its own. */
#if defined(_WIN32) && !defined(_UCRT)
#error "This backend must use the Universal C Runtime, as LiteRT does"
#endif

#define EDGE_TPU_OPERATOR "edgetpu-custom-op"

typedef struct tflite_port {
  tenon_port info; /* its name is the file's */
  int file_type;
  tflite_quantization quantization;
  int32_t tensor;    /* in its subgraph */
  bool has_rank;     /* a file writes an unknown rank as it does a scalar's, unless it sets this */
  size_t position;   /* among the graph's inputs or outputs */
  tenon_value shape; /* that the vendor has now */
  tenon_buffer text; /* strings, as the vendor reads an input's or the core reads an output's */

  /* LiteRT's. */
  const char *tensor_name;
  size_t first;                   /* the first port that has the same tensor */
  bool is_bound;                  /* its buffer holds its data, and is no stand-in */
  void *buffer;                   /* kept while `bound` stays the same */
  tenon_value bound;              /* the memory of that buffer */
  size_t strides[TENON_MAX_RANK]; /* of an accelerator's buffer, in elements */
  tenon_spare spare;
  tfl_tensor unmasked; /* what its tensor was before it put on a mask */
  char unique_name[24];
} tflite_port;

/* A signature, or the main subgraph of a file that has none. */
typedef struct tflite_graph {
  const char *name;
  uint32_t subgraph;
  size_t signature; /* its place in the file */
  size_t input_count, count;
  tflite_port *ports; /* inputs, then outputs */
  bool is_stateful;
  bool is_prepared; /* for the inputs' current shapes */
  bool was_ever_prepared, has_run;

  void **buffers; /* LiteRT's arguments */
  bool has_masks; /* one of its ports is not bound */
  void *runner;   /* the classic interface's */
} tflite_graph;

/* What the observer saw of one. */
typedef struct tflite_subgraph {
  tfl_context *context; /* NULL if it was not seen. It lasts as long as the executable */
  const char *missing;  /* a custom operator that had no kernel */
} tflite_subgraph;

/* The model's resource variables, which only state.c reads. */
typedef struct tflite_state {
  tfl_context *context;
  int (*read)(tfl_context *, tfl_node *), (*assign)(tfl_context *, tfl_node *);
  tenon_buffer variables, initialisers;
  bool has_started; /* the executable has run its initialisers */
} tflite_state;

typedef struct tflite_delegate {
  void *handle;
  tfl_delegate *applied; /* what TFLite is given: the handle, or an adapter */
  void (*destroy)(void *handle);
  void *accelerator;                   /* that stands for it in LiteRT */
  const char *(*report)(void *handle); /* only our own has one; each call starts it afresh */
  bool (*lacked_memory)(void);         /* likewise */
  int position;                        /* among those that were asked for */
} tflite_delegate;

/* A delegate of ours that stands for another. */
typedef struct tflite_adapter {
  tfl_delegate base, *inner;
} tflite_adapter;

typedef struct tflite_model {
  const struct tflite_runtime *runtime;
  const tenon_core *core;
  tenon_file source;
  size_t graph_count, subgraph_count, delegate_count;
  tflite_graph *graphs;
  tflite_subgraph *subgraphs;
  tflite_delegate *delegates;
  bool uses_signatures; /* otherwise its one graph is the main subgraph */
  bool is_stateful;     /* one of its graphs is */
  bool is_loaded;
  bool is_for_edge_tpu;
  tflite_adapter edge_tpu;    /* it has an `inner` once libedgetpu has started */
  char edge_tpu_problem[640]; /* otherwise, what the file needs */
  tfl_delegate observer;
  size_t next_observed;
  tflite_state state;
  int (*guarded[6])(tfl_context *, tfl_node *); /* the kernels behind the guards */
  atomic_bool stop;
  void *file, *environment; /* the vendor's objects */
  void *_Atomic executable; /* the compiled model, or the interpreter */

  /* The classic interface's. */
  atomic_int cancelling; /* threads that are using the interpreter to cancel it */
  int threads;

  /* LiteRT's. */
  bool is_on_device; /* its buffers are the accelerator's */
  void *observer_accelerator;
  tflite_graph *masked; /* whose tensors have masks on now */
} tflite_model;

typedef struct tflite_interface {
  /* Sets the runtime's `api`, `version` and `needs_guards`. */
  tenon_status (*bind)(struct tflite_runtime *runtime, tenon_report *report);
  tenon_status (*load)(tflite_model *model, const tenon_request *request, tenon_report *report);
  /* Readies a graph for these inputs, or with NULL for the file's shapes. */
  tenon_status (*prepare)(tflite_model *model, tflite_graph *graph, tenon_inputs inputs,
                          tenon_report *report);
  /* The graph has been prepared for these inputs. */
  tenon_status (*run)(tflite_model *model, tflite_graph *graph, tenon_inputs inputs, tenon_outputs outputs,
                      tenon_report *report);
  void (*cancel)(tflite_model *model); /* optional */
  void (*release)(tflite_model *model);
} tflite_interface;

typedef struct tflite_runtime {
  const tenon_core *core;
  void *library;
  const tflite_interface *interface;
  void *api;
  const char *version;
  bool needs_guards;
} tflite_runtime;

extern const tflite_interface tflite_litert, tflite_classic;

static inline flat tflite_bytes(const tflite_model *model) {
  return flat_over(model->source.data, model->source.size);
}

/* On an accelerator it may be NULL. */
static inline tfl_context *tflite_context(const tflite_model *model, const tflite_graph *graph) {
  return model->subgraphs[graph->subgraph].context;
}

/* schema.c: fills in the graphs, and reports the file's metadata. */
tenon_status tflite_read_file(tflite_model *model, const tenon_file *file, tenon_report *report);

/* traits.c: what a file's operators imply. The first sets each `is_stateful`, and is false if memory ran out.
 */
bool tflite_find_state(tflite_model *model, flat *file);
bool tflite_has_custom_operator(const tflite_model *model, const char *name);
/* Of a prepared graph: whether a shape is left for a run to find. */
bool tflite_defers_shapes(const tflite_model *model, const tflite_graph *graph);

/* ports.c. The first refuses ports that cannot cross, and the second reports all. */
tenon_status tflite_check_ports(const tflite_model *model, tenon_report *report);
tenon_status tflite_describe(tflite_model *model, tenon_report *report);

/* observer.c. The first gives a delegate that takes no node, and fills in the subgraphs of one executable. */
tfl_delegate *tflite_observe(tflite_model *model);
/* Refuses a graph that has an operator with no kernel. One in a subgraph that it may call counts only if
   something `has_failed`. */
tenon_status tflite_check_operators(const tflite_model *model, const tflite_graph *graph, bool has_failed,
                                    tenon_report *report);
/* Each of these reports why the vendor could not do that. */
tenon_status tflite_failed_to_prepare(const tflite_model *model, const tflite_graph *graph,
                                      tenon_report *report);
tenon_status tflite_failed_to_run(const tflite_model *model, const tflite_graph *graph, tenon_report *report);

/* values.c. The first sets `shape` to the input's, with its data in the vendor's form. */
tenon_status tflite_read_input(const tflite_model *model, tflite_port *port, const tenon_value *input,
                               tenon_value *shape, tenon_report *report);
bool tflite_is_empty(const tenon_value *shape);
/* Makes a tensor use memory of ours, which the vendor will neither move nor free. */
void tflite_lend(tfl_tensor *tensor, void *data, size_t size);
/* Undoes that, or a buffer of LiteRT's. TFLite finds it memory when it next prepares the graph. */
void tflite_take_back(tfl_tensor *tensor);
bool tflite_has_shape(const tfl_tensor *tensor, const tenon_value *shape);
/* False if no tensor of ours can have its shape. */
bool tflite_read_shape(const tflite_model *model, const tflite_port *port, const tfl_tensor *tensor,
                       tenon_value *shape);
tenon_status tflite_give_output(const tflite_model *model, tflite_port *port, const tfl_tensor *tensor,
                                tenon_value *output, tenon_report *report);

/* state.c. The first is for the observer, with each node. */
void tflite_note_state(tflite_model *model, tfl_context *context, const tfl_node *node,
                       const tfl_operator *kind);
/* Before an executable's first run. */
tenon_status tflite_start_state(tflite_model *model, const tflite_graph *graph, tenon_report *report);
tenon_status tflite_reset_state(tflite_model *model, tenon_report *report);
/* For when an executable is destroyed, and its variables with it. */
void tflite_drop_state(tflite_model *model);

/* classic-refusals.c refuses a file that this release would get wrong, or cannot read. */
tenon_status tflite_check_release(const tflite_model *model, tenon_report *report);

/* guards.c. The first is for the observer, with each node's own copy of its kernel. The second must
   come before a thread runs any of the model's nodes. */
void tflite_guard_kernel(tflite_model *model, tfl_operator *kind);
void tflite_use_guards(const tflite_model *model);
/* With a float input, every release's DEPTHWISE_CONV_2D reads a scale for each channel of its int8 weights,
   even if they have only one. This gives it that many to read. False if memory ran out. */
bool tflite_repeat_scale(tfl_context *context, const tfl_node *node, const tfl_operator *kind);

/* edge-tpu.c. The first gives the option that names a library which loads, or else NULL. */
const char *tflite_find_edge_tpu(tflite_model *model, const tenon_request *request);
void tflite_adapt_edge_tpu(tflite_model *model, tflite_delegate *delegate);

/* libedgetpu flips the sign bits of a signed input where it lies. */
static inline bool tflite_spoils_input(const tflite_model *model, const tflite_port *port) {
  return model->edge_tpu.inner && port->info.dtype != TENON_UINT8;
}

/* delegates.c */
tenon_status tflite_open_delegates(tflite_model *model, const tenon_request *request, tenon_report *report);
tenon_status tflite_report_delegates(tflite_model *model, tenon_report *report);
/* After a call that may have reached our own delegates: `status`, or else that one of them ran out of memory.
 */
tenon_status tflite_check_memory(tflite_model *model, tenon_status status, tenon_report *report);
void tflite_close_delegates(tflite_model *model);

#endif
