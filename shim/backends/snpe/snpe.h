/* What the files of the SNPE backend share. */
#ifndef TENON_SNPE_H
#define TENON_SNPE_H

#include "../../support.h"
#include "api.h"

#define SNPE_PROCESSOR_COUNT 5

typedef struct snpe_api {
  const tenon_core *core;
  SNPE_FUNCTIONS(TENON_DECLARE_FUNCTION)
} snpe_api;

/* How a tensor's elements are stored. The scale is 0 unless they are quantised. */
typedef struct snpe_encoding {
  tenon_dtype dtype;
  float scale;
  uint64_t zero_point;
} snpe_encoding;

static inline bool is_same_encoding(const snpe_encoding *a, const snpe_encoding *b) {
  return a->dtype == b->dtype && a->scale == b->scale && a->zero_point == b->zero_point;
}

typedef struct snpe_port {
  char *name;
  snpe_element stored_type; /* the type in the file */
  snpe_encoding encoding;
  tenon_value stored; /* the shape in the file */
  tenon_value shape;  /* the shape in the network that is built */
  void *buffer;
  tenon_spare spare;
} snpe_port;

/* What every build of a model is given. */
typedef struct snpe_settings {
  snpe_processor order[SNPE_PROCESSOR_COUNT];
  size_t order_count;
  int profile; /* -1 leaves it to SNPE */
  bool profile_is_hint, uses_init_cache;
  bool keeps_float32;     /* the device would lower it, so a network of float32 is refused */
  bool dequantizes;       /* SNPE is to convert quantised tensors from and to float32 */
  void *tensors, *layers; /* lists of the outputs' names, or NULL; with neither, all that no layer reads */
} snpe_settings;

typedef struct snpe_model {
  const snpe_api *api;
  const tenon_core *core;
  tenon_buffer owned;   /* every handle that must be deleted, the oldest first */
  size_t lasting_bytes; /* the part of `owned` that outlives a build */
  void *container;
  snpe_settings settings;

  bool is_ready; /* the three below, and the ports' shapes and buffers, belong to a whole network */
  void *network, *input_map, *output_map;
  size_t input_count, count;
  snpe_port *ports; /* inputs, then outputs */
} snpe_model;

/* handles.c. `what` says what could not be done, and SNPE's own reason is added to it. */
tenon_status snpe_fail(const snpe_api *api, tenon_status failure, const char *what, tenon_report *report);
tenon_status snpe_check(const snpe_api *api, snpe_error error, const char *what, tenon_report *report);
/* Takes a handle that SNPE has just returned, or fails if it is NULL. */
tenon_status snpe_own(snpe_model *model, void *handle, snpe_error (*delete_handle)(void *), const char *what,
                      tenon_report *report);
/* Deletes the newest handles, until `owned` has this size. After a failure it can be called again. */
tenon_status snpe_release(snpe_model *model, size_t kept_bytes, tenon_report *report);
/* Around whatever starts or stops a device. */
void snpe_take_turn(void);
void snpe_end_turn(void);

/* container.c */
tenon_status snpe_open_container(snpe_model *model, const tenon_file *file, tenon_report *report);

/* network.c */
tenon_status snpe_read_settings(snpe_model *model, const tenon_request *request, tenon_report *report);
/* Replaces the network with one for the shapes of `inputs`, or with NULL for the file's own. */
tenon_status snpe_build(snpe_model *model, tenon_inputs inputs, tenon_report *report);

/* ports.c */
/* Once, for the first network: finds the ports, binds them and reports them. */
tenon_status snpe_describe(snpe_model *model, const tenon_request *request, tenon_report *report);
/* For each later network. */
tenon_status snpe_rebind(snpe_model *model, tenon_inputs inputs, tenon_report *report);
/* Reads the scale and the zero point of one of SNPE's encodings, which may be NULL after a failure. */
tenon_status snpe_read_steps(const snpe_api *api, void *handle, snpe_encoding *encoding,
                             tenon_report *report);

/* run.c */
tenon_status snpe_run(void *model, uint32_t graph, tenon_inputs inputs, tenon_outputs outputs,
                      tenon_report *report);

#endif
