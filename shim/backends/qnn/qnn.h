/* What the files of the QNN backend share. */
#ifndef TENON_QNN_H
#define TENON_QNN_H

#include "../../support.h"
#include "api.h"

#define DECLARE_FUNCTION(position, name, parameters) qnn_error(*name) parameters;
#define QNN_FOLDER_BYTES 4096

/* One of libQnnCpu, libQnnHtp and libQnnGpu. */
typedef struct qnn_processor {
  const char *name, *accelerator, *file;
  const qnn_provider *provider; /* NULL if the folder lacks it */
  bool is_present;              /* the library finds its device on this machine */
  QNN_FUNCTIONS(DECLARE_FUNCTION)
} qnn_processor;

typedef struct qnn_runtime {
  const tenon_core *core;
  char folder[QNN_FOLDER_BYTES], version[64];
  const qnn_system_provider *system_provider;
  struct {
    QNN_SYSTEM_FUNCTIONS(DECLARE_FUNCTION)
  } system;
  qnn_processor processors[3];
} qnn_runtime;

typedef struct qnn_port {
  tenon_value shape; /* as the caller sees it, with the whole batch */
  tenon_spare spare;
  void *shared; /* memory that the DSP maps, if that was asked for */
} qnn_port;

typedef struct qnn_graph {
  void *handle;
  const char *name; /* it is the vendor's */
  uint32_t input_count, count;
  qnn_tensor *tensors; /* inputs, then outputs: our copies, whose names and dims stay the vendor's */
  qnn_port *ports;
} qnn_graph;

typedef struct qnn_model {
  const qnn_runtime *runtime;
  const tenon_core *core;
  const qnn_processor *api;
  void *log, *backend, *device, *context;
  const qnn_power *power;
  tenon_buffer power_clients; /* uint32_t[] */
  bool keeps_float32;         /* the device would lower it, so a graph that computes in it is refused */
  uint32_t batch, graph_count;
  qnn_graph *graphs;

  /* Whichever of these described the graphs. */
  void *binary_reader, *dlc, *dlc_log;
  qnn_graph_info *dlc_graphs;
  qnn_composed_graph **composed;
  uint32_t described_count;
  int (*free_composed)(qnn_composed_graph ***, uint32_t);

  tenon_buffer cached; /* the file that qnn_save_context wrote, if the model is from one */
  void (*free_shared)(void *);
} qnn_model;

/* Reports an error that is not 0 as `failure`, after `what`. The reason has come through the log. */
tenon_status qnn_check(const qnn_model *model, qnn_error error, tenon_status failure, const char *what,
                       tenon_report *report);

/* Makes a log that gives QNN's messages to the core, or returns NULL. With no callback, QNN logs to stdout.
 */
typedef qnn_error qnn_log_maker(qnn_log_callback *, uint32_t, void **);
void *qnn_open_log(qnn_log_maker *create, uint32_t level);

/* device.c */
bool qnn_is_present(const qnn_processor *api);
void qnn_describe_devices(const qnn_runtime *runtime, const qnn_processor *api, tenon_report *report);
tenon_status qnn_start_device(qnn_model *model, const tenon_request *request, tenon_report *report);
void qnn_stop_device(qnn_model *model);

/* formats.c */
tenon_status qnn_read_binary(qnn_model *model, const tenon_file *file, const qnn_binary_info **info,
                             tenon_report *report);
tenon_status qnn_open_binary(qnn_model *model, const tenon_file *file, tenon_report *report);
tenon_status qnn_load_library(qnn_model *model, const char *path, tenon_report *report);
void qnn_release_descriptions(qnn_model *model);

tenon_status qnn_make_context(qnn_model *model, tenon_report *report);
/* Finds the context's graphs, and finalises them unless they `are_final`. */
tenon_status qnn_add_graphs(qnn_model *model, const qnn_graph_info *graphs, uint32_t count, bool are_final,
                            tenon_report *report);

/* cache.c */
/* A failure is only logged, since the model runs without the file. */
void qnn_save_context(const qnn_model *model, const char *path);
tenon_status qnn_load_saved(qnn_model *model, const char *path, tenon_report *report);

/* dlc.c */
tenon_status qnn_load_dlc(qnn_model *model, const tenon_file *file, tenon_report *report);
void qnn_release_dlc(qnn_model *model);

/* precision.c. `table` is the copy of the processor's that composes the model. */
void qnn_watch_tensors(void **table);
tenon_status qnn_check_precision(const qnn_model *model, tenon_report *report);

/* graph.c */
tenon_status qnn_add_graph(qnn_model *model, void *handle, const qnn_graph_ports *ports,
                           tenon_report *report);
tenon_status qnn_share_memory(qnn_model *model, tenon_report *report);
tenon_status qnn_run(void *model, uint32_t graph, tenon_inputs inputs, tenon_outputs outputs,
                     tenon_report *report);
void qnn_release_graphs(qnn_model *model);

#endif
