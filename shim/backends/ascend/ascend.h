/* What the files of the Ascend backend share. */
#ifndef TENON_ASCEND_H
#define TENON_ASCEND_H

#include "../../support.h"
#include "api.h"

typedef struct ascend_runtime {
  const tenon_core *core;
  acl_api api;
  size_t number; /* in the order of opening */
} ascend_runtime;

/* One entry of a dataset. */
typedef struct ascend_port {
  tenon_port described;
  int type;       /* the vendor's code */
  bool is_hidden; /* an input that the compiler added */
  size_t place;   /* among a run's inputs or outputs, unless it is hidden */

  void *memory; /* the device's */
  size_t capacity;
  acl_buffer *buffer;
  acl_shape *shape;     /* an open input's, in the last run */
  bool is_made_by_runs; /* an output of unknown size, whose memory the vendor allocates */
  tenon_spare spare;

  unsigned aipp_kind, frame_format;
  /* For a dynamic AIPP: the hidden input, and the largest batch, for which parameters are always given. */
  size_t parameter_index, item_count;
  acl_aipp *parameters;
} ascend_port;

/* A model is compiled for a list of shapes, its gears, or else with some dimensions open. */
typedef enum ascend_shaping { ONE_SHAPE, BATCH_GEARS, IMAGE_GEARS, DIMS_GEARS, OPEN_SHAPES } ascend_shaping;

typedef struct ascend_gear {
  acl_dims setting;    /* the batch; or the height and the width; or every input's dims */
  tenon_value *shapes; /* by port, with sizes */
} ascend_gear;

typedef struct ascend_model {
  const tenon_core *core;
  const acl_api *api;
  size_t library_number;

  int32_t device;
  bool holds_device, shares_memory; /* on a board, the CPU reads and writes the device's memory itself */
  void *context;
  void *file; /* a board's copy of a model that came as bytes */
  uint32_t id;
  bool is_loaded;
  acl_description *description;

  size_t input_count, count;
  ascend_port *ports; /* inputs, then outputs */
  acl_dataset *inputs, *outputs;

  ascend_shaping shaping;
  size_t gear_index, gear_count; /* the first is that of the hidden input */
  ascend_gear *gears;            /* batches rise */
  bool pads_batches;             /* every tensor that varies has a row for each item */
} ascend_model;

/* errors.c. The status of a code that means the same from any call, such as a lack of memory; else TENON_OK.
 */
tenon_status ascend_status_of(int code);
/* Reports a code that is not 0 with that status, or else as `failure`. */
tenon_status ascend_explain(const tenon_core *core, const acl_api *api, int code, tenon_status failure,
                            const char *what, tenon_report *report);

/* These expect `model` and `report` in scope. */
#define CALL_OR(failure, function, ...)                                                                      \
  ascend_explain(model->core, model->api, model->api->function(__VA_ARGS__), failure, #function " failed",   \
                 report)
#define CALL(function, ...) CALL_OR(TENON_BACKEND_FAILED, function, __VA_ARGS__)
#define REFUSE(...) model->core->fail(report, __VA_ARGS__)

/* device.c. Every call on a model is made between these two, which leave the thread its own context. */
void *ascend_borrow_thread(const ascend_model *model);
void ascend_return_thread(const ascend_model *model, void *context);
tenon_status ascend_start_device(ascend_model *model, tenon_report *report);
tenon_status ascend_stop_device(ascend_model *model, tenon_report *report);
tenon_status ascend_allocate(const ascend_model *model, void **memory, size_t size, tenon_report *report);
tenon_status ascend_free(const ascend_model *model, void **memory, tenon_report *report);
tenon_status ascend_write(const ascend_model *model, const ascend_port *port, size_t offset, const void *data,
                          size_t size, tenon_report *report);
tenon_status ascend_give_output(const ascend_model *model, ascend_port *port, const tenon_value *shape,
                                tenon_value *output, tenon_report *report);

/* ports.c */
tenon_status ascend_read_dims(const ascend_model *model, const acl_dims *dims, tenon_port *port,
                              tenon_report *report);
const char *ascend_layout(int format, int32_t rank);
tenon_status ascend_describe(ascend_model *model, tenon_report *report);
tenon_status ascend_release_ports(ascend_model *model, tenon_report *report);

/* gears.c */
tenon_status ascend_list_gears(ascend_model *model, tenon_report *report);
/* Once the datasets exist. */
tenon_status ascend_measure_outputs(ascend_model *model, tenon_report *report);
tenon_status ascend_select_gear(const ascend_model *model, const ascend_gear *gear, tenon_report *report);

/* run.c and open.c */
tenon_status ascend_run_in_gear(ascend_model *model, tenon_inputs inputs, tenon_outputs outputs,
                                tenon_report *report);
tenon_status ascend_check_open(const ascend_model *model, tenon_report *report);
tenon_status ascend_run_open(ascend_model *model, tenon_inputs inputs, tenon_outputs outputs,
                             tenon_report *report);

/* aipp.c */
tenon_status ascend_read_aipp(ascend_model *model, size_t index, tenon_report *report);
void ascend_report_aipp(const ascend_model *model, const ascend_port *port, tenon_report *report);
/* Sends a frame for each of `rows`, repeating the last, and the parameters. */
tenon_status ascend_send_frames(const ascend_model *model, const ascend_port *port, const tenon_value *input,
                                size_t rows, tenon_report *report);

#endif
