/* What the files of the OpenVINO backend share, and the part of its C interface that we use. */
#ifndef TENON_OPENVINO_H
#define TENON_OPENVINO_H

#include <stdatomic.h>

#include "../support.h"

#define OV_MOST_PROPERTIES 16
enum { OV_FLOAT32 = 4, OV_UINT8 = 16 };

typedef struct ov_shape {
  int64_t rank;
  int64_t *dims;
} ov_shape;

/* The least and the greatest size. They differ, or are both -1, if it is dynamic. */
typedef struct ov_range {
  int64_t least, most;
} ov_range;

typedef struct ov_open_shape {
  ov_range rank;
  ov_range *dims;
} ov_open_shape;

typedef struct ov_version {
  const char *build, *description;
} ov_version;

typedef struct ov_names {
  char **names;
  size_t count;
} ov_names;

#define OV_FUNCTIONS(X)                                                                                      \
  X(const char *, get_last_err_msg, (void))                                                                  \
  X(void, free, (const char *))                                                                              \
  X(int, get_openvino_version, (ov_version *))                                                               \
  X(int, core_create, (void **))                                                                             \
  X(void, core_free, (void *))                                                                               \
  X(int, core_set_property, (void *, const char *, ...))                                                     \
  X(int, core_get_available_devices, (void *, ov_names *))                                                   \
  X(int, core_read_model, (void *, const char *, const char *, void **))                                     \
  X(int, core_read_model_from_memory_buffer, (void *, const char *, size_t, void *, void **))                \
  X(int, core_compile_model, (void *, void *, const char *, size_t, void **, ...))                           \
  X(void, model_free, (void *))                                                                              \
  X(int, model_inputs_size, (void *, size_t *))                                                              \
  X(int, model_outputs_size, (void *, size_t *))                                                             \
  X(int, model_const_input_by_index, (void *, size_t, void **))                                              \
  X(int, model_const_output_by_index, (void *, size_t, void **))                                             \
  X(int, model_const_input_by_name, (void *, const char *, void **))                                         \
  X(int, model_const_output_by_name, (void *, const char *, void **))                                        \
  X(int, model_reshape_by_port_indexes, (void *, const size_t *, const ov_open_shape *, size_t))             \
  X(int, port_get_any_name, (void *, char **))                                                               \
  X(int, port_get_partial_shape, (void *, ov_open_shape *))                                                  \
  X(int, port_get_element_type, (void *, int *))                                                             \
  X(void, partial_shape_free, (ov_open_shape *))                                                             \
  X(void, output_const_port_free, (void *))                                                                  \
  X(int, compiled_model_get_property, (void *, const char *, char **))                                       \
  X(int, compiled_model_create_infer_request, (void *, void **))                                             \
  X(void, compiled_model_free, (void *))                                                                     \
  X(int, infer_request_set_input_tensor_by_index, (void *, size_t, void *))                                  \
  X(int, infer_request_set_output_tensor_by_index, (void *, size_t, void *))                                 \
  X(int, infer_request_get_output_tensor_by_index, (void *, size_t, void **))                                \
  X(int, infer_request_infer, (void *))                                                                      \
  X(int, infer_request_cancel, (void *))                                                                     \
  X(void, infer_request_free, (void *))                                                                      \
  X(int, tensor_create_from_host_ptr, (int, ov_shape, void *, void **))                                      \
  X(int, tensor_get_shape, (void *, ov_shape *))                                                             \
  X(int, tensor_get_byte_size, (void *, size_t *))                                                           \
  X(int, tensor_data, (void *, void **))                                                                     \
  X(void, tensor_free, (void *))                                                                             \
  X(int, shape_free, (ov_shape *))

typedef struct ov_runtime {
  const tenon_core *core;
  void *engine; /* OpenVINO's core */
  char version[32];
  ov_names devices; /* listing them loads every plugin, so it is done once */
  OV_FUNCTIONS(DECLARE_FUNCTION)
} ov_runtime;

typedef struct ov_port {
  char *name;      /* from OpenVINO */
  size_t position; /* among its inputs or outputs, whose order need not be ours */
  int code;
  tenon_port info;   /* as compiled now */
  tenon_value bound; /* what the request has; its data is NULL if nothing */
  spare_room spare;
} ov_port;

typedef struct ov_model {
  const ov_runtime *api;
  void *weights, *graph, *compiled;
  void *request;
  atomic_flag request_lock; /* held to cancel or to replace the request */
  atomic_bool stop;
  char *device, *properties[2 * OV_MOST_PROPERTIES]; /* keys and values */
  size_t property_count, input_count, count;
  ov_port *ports;
} ov_model;

/* Reports a status that is not 0 as `failure`, in OpenVINO's words. */
tenon_status ov_check(const ov_runtime *api, int status, tenon_status failure, tenon_report *report);

/* model.c */
tenon_status ov_load(void *model, const tenon_request *request, tenon_report *report);
/* Compiles the graph as it is now, and reads its ports' shapes again. */
tenon_status ov_compile(ov_model *model, tenon_status failure, tenon_report *report);

/* run.c */
tenon_status ov_run(void *model, uint32_t graph, const tenon_value *inputs, tenon_value *outputs,
                    tenon_report *report);

/* openvino.c: takes these over, either of which may be NULL, and frees the old ones. */
void ov_replace_compiled(ov_model *model, void *compiled, void *request);

#endif
