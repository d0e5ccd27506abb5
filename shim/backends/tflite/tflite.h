/* What the files of the TFLite backend share. One library has either LiteRT's interface or the classic one.
 */
#ifndef TENON_TFLITE_H
#define TENON_TFLITE_H

#include <stdatomic.h>

#include "quantization.h"

typedef struct tflite_port {
  tenon_port info; /* its name is the file's */
  int file_type;
  tflite_quantization quantization;
  int32_t tensor; /* in its subgraph */
  const char *tensor_name;
  tenon_value shape; /* that the vendor has now */

  /* LiteRT's. */
  size_t position;   /* among the signature's inputs or outputs */
  void *buffer;      /* kept while `bound` stays the same */
  tenon_value bound; /* the data of this run */
  spare_room spare;
} tflite_port;

/* A signature, or the main subgraph of a file that has none. */
typedef struct tflite_graph {
  const char *name;
  bool is_signature;
  uint32_t subgraph;
  size_t input_count, count;
  tflite_port *ports;    /* inputs, then outputs */
  bool has_fixed_shapes; /* they follow from the inputs' shapes alone */
  bool is_settled;       /* it has, and a run has shown that the outputs' are those that were foreseen */
  bool is_prepared;      /* for the inputs' current shapes */

  size_t signature; /* LiteRT's index */
  void **buffers;   /* LiteRT's arguments */
  void *runner;     /* the classic interface's */
} tflite_graph;

typedef struct tflite_delegate {
  void *handle;
  void (*destroy)(void *handle);
  void *accelerator;                   /* that stands for it in LiteRT */
  const char *(*report)(void *handle); /* only our own has one; each call starts it afresh */
  bool (*lacked_memory)(void);         /* likewise */
  int position;                        /* among those that were asked for; -1 is one of the backend's own */
} tflite_delegate;

typedef struct tflite_model {
  const struct tflite_runtime *runtime;
  const tenon_core *core;
  size_t graph_count, delegate_count;
  tflite_graph *graphs;
  tflite_delegate *delegates;
  atomic_bool stop;
  void *file, *environment; /* the vendor's objects */
  void *_Atomic executable; /* the compiled model, or the interpreter */
  atomic_int cancelling;    /* threads that are using the interpreter to cancel it */
  int threads;              /* of the interpreter */
  bool computes_shapes;     /* a RESHAPE's shape is not a constant */
  bool has_npu_code;        /* compiled into the file */
  bool is_on_device;        /* its buffers are the accelerator's */
} tflite_model;

typedef struct tflite_interface {
  /* Sets the runtime's `api` and `version`. */
  tenon_status (*bind)(struct tflite_runtime *runtime, tenon_report *report);
  tenon_status (*load)(tflite_model *model, const tenon_request *request, tenon_report *report);
  tenon_status (*run)(tflite_model *model, tflite_graph *graph, const tenon_value *inputs,
                      tenon_value *outputs, tenon_report *report);
  void (*cancel)(tflite_model *model); /* optional */
  void (*release)(tflite_model *model);
} tflite_interface;

typedef struct tflite_runtime {
  const tenon_core *core;
  void *library;
  const tflite_interface *interface;
  void *api;
  const char *version;
} tflite_runtime;

extern const tflite_interface tflite_litert, tflite_classic;

/* schema.c: fills in the graphs, and reports the file's metadata. */
tenon_status tflite_read_file(tflite_model *model, const tenon_file *file, tenon_report *report);

/* delegates.c. The first takes over a delegate, or destroys it if memory runs out. */
tenon_status tflite_add_delegate(tflite_model *model, tflite_delegate added, tenon_report *report);
tenon_status tflite_open_delegates(tflite_model *model, const tenon_request *request, tenon_report *report);
/* Returns how the load ended. */
tenon_status tflite_report_delegates(tflite_model *model, tenon_status loaded, tenon_report *report);
/* After a call that may have reached our own delegates: `status`, or else that one of them ran out of memory.
 */
tenon_status tflite_check_memory(tflite_model *model, tenon_status status, tenon_report *report);
void tflite_close_delegates(tflite_model *model);

#endif
