/* What the files of the OpenVINO backend share, and the part of its C interface that we use. */
#ifndef TENON_OPENVINO_H
#define TENON_OPENVINO_H

#include <stdatomic.h>

#include "../../support.h"

/* No device has so many. */
#define OV_MOST_PROPERTIES 63
enum { OV_FLOAT32 = 4, OV_INT8 = 7, OV_UINT8 = 16 };

typedef struct ov_shape {
  int64_t rank;
  int64_t *dims;
} ov_shape;

/* The least and the greatest size. The greatest is -1 if there is no bound. */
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
  X(int, core_read_model_from_memory_buffer, (void *, const char *, size_t, void *, void **))                \
  X(int, core_compile_model, (void *, void *, const char *, size_t, void **, ...))                           \
  X(void, model_free, (void *))                                                                              \
  X(bool, model_is_dynamic, (void *))                                                                        \
  X(int, model_inputs_size, (void *, size_t *))                                                              \
  X(int, model_outputs_size, (void *, size_t *))                                                             \
  X(int, model_const_input_by_index, (void *, size_t, void **))                                              \
  X(int, model_const_output_by_index, (void *, size_t, void **))                                             \
  X(int, model_reshape_by_port_indexes, (void *, const size_t *, const ov_open_shape *, size_t))             \
  X(int, port_get_any_name, (void *, char **))                                                               \
  X(int, port_get_partial_shape, (void *, ov_open_shape *))                                                  \
  X(int, port_get_element_type, (void *, int *))                                                             \
  X(void, partial_shape_free, (ov_open_shape *))                                                             \
  X(void, output_const_port_free, (void *))                                                                  \
  X(int, preprocess_prepostprocessor_create, (void *, void **))                                              \
  X(int, preprocess_prepostprocessor_get_input_info_by_index, (void *, size_t, void **))                     \
  X(int, preprocess_prepostprocessor_get_output_info_by_index, (void *, size_t, void **))                    \
  X(int, preprocess_prepostprocessor_build, (void *, void **))                                               \
  X(void, preprocess_prepostprocessor_free, (void *))                                                        \
  X(int, preprocess_input_info_get_tensor_info, (void *, void **))                                           \
  X(int, preprocess_output_info_get_tensor_info, (void *, void **))                                          \
  X(int, preprocess_input_tensor_info_set_element_type, (void *, int))                                       \
  X(int, preprocess_output_set_element_type, (void *, int))                                                  \
  X(void, preprocess_input_info_free, (void *))                                                              \
  X(void, preprocess_output_info_free, (void *))                                                             \
  X(void, preprocess_input_tensor_info_free, (void *))                                                       \
  X(void, preprocess_output_tensor_info_free, (void *))                                                      \
  X(int, compiled_model_get_property, (void *, const char *, char **))                                       \
  X(int, compiled_model_create_infer_request, (void *, void **))                                             \
  X(void, compiled_model_free, (void *))                                                                     \
  X(int, infer_request_set_input_tensor_by_index, (void *, size_t, void *))                                  \
  X(int, infer_request_set_output_tensor_by_index, (void *, size_t, void *))                                 \
  X(int, infer_request_get_input_tensor_by_index, (void *, size_t, void **))                                 \
  X(int, infer_request_get_output_tensor_by_index, (void *, size_t, void **))                                \
  X(int, infer_request_infer, (void *))                                                                      \
  X(int, infer_request_cancel, (void *))                                                                     \
  X(void, infer_request_free, (void *))                                                                      \
  X(int, tensor_create_from_host_ptr, (int, ov_shape, void *, void **))                                      \
  X(int, tensor_get_shape, (void *, ov_shape *))                                                             \
  X(int, tensor_get_size, (void *, size_t *))                                                                \
  X(int, tensor_get_byte_size, (void *, size_t *))                                                           \
  X(int, tensor_data, (void *, void **))                                                                     \
  X(void, tensor_free, (void *))                                                                             \
  X(int, shape_free, (ov_shape *))

typedef struct ov_runtime {
  const tenon_core *core;
  void *engine; /* OpenVINO's core */
  char version[32];
  ov_names devices; /* listing them loads every plugin, so it is done once */
  OV_FUNCTIONS(TENON_DECLARE_FUNCTION)
  int (*core_read_model)(void *, const tenon_system_char *, const tenon_system_char *, void **);
  /* NULL in early versions. */
  int (*tensor_create_from_string_array)(const char **, size_t, ov_shape, void **);
  /* These three are for objects.c. */
  const void *(*get_names)(const void *);
  void (*reset_state)(void *);
  void (*release_memory)(void *); /* an old release has none */
  bool has_old_strings;
} ov_runtime;

typedef struct ov_port {
  char *name;      /* as reported */
  char *any_name;  /* the one that OpenVINO picks, or NULL; OpenVINO frees it */
  size_t position; /* among its inputs or outputs, whose order need not be ours */
  int code;
  tenon_port info; /* as compiled now */
  ov_range ranges[TENON_MAX_RANK];
  bool is_placeable; /* an output that OpenVINO can write to our memory */
  tenon_value bound; /* what the request has; its data is NULL if nothing */
  tenon_spare spare;
  void *strings;        /* an input's tensor of them, or NULL */
  tenon_buffer packing; /* for strings */
} ov_port;

typedef struct ov_model {
  const ov_runtime *api;
  void *weights, *graph, *compiled;
  void *request;
  atomic_flag request_lock; /* held to cancel or to replace the request */
  atomic_bool stop;
  size_t largest_result; /* in bytes, among those that OpenVINO allocated since the last trim */
  size_t compilations;
  bool is_on_cpu, is_stateful;
  bool is_dynamic;         /* some tensor of the compiled graph is */
  bool has_no_streams;     /* it is compiled so, whatever the properties say */
  bool needs_exact_shapes; /* it is compiled for each set of shapes, since the device takes no open rank */
  const char *precision;   /* among the properties, if the caller chose it */
  enum { OV_FRESH, OV_USED, OV_IN_DOUBT } state;     /* of the request's variables */
  char *device, *properties[2 * OV_MOST_PROPERTIES]; /* keys and values */
  size_t property_count, input_count, count;
  ov_port *ports;
} ov_model;

/* The bytes of an IR's or a TFLite model's first file. They are empty for other formats. */
typedef struct ov_source {
  const void *data;
  size_t size;
  tenon_buffer copy; /* holds them, if the file is on disk */
} ov_source;

/* errors.c */
/* Reports a status that is not 0 as `failure`, in OpenVINO's words. */
tenon_status ov_check(const ov_runtime *api, int status, tenon_status failure, tenon_report *report);
/* The same for reading a model, which fails as damaged or as unsupported. */
tenon_status ov_check_reading(const ov_runtime *api, int status, const ov_source *source,
                              tenon_report *report);
/* Whether the last failure was a device's refusal of a tensor whose rank is open. */
bool ov_refused_open_rank(const ov_runtime *api);

/* files.c */
/* Sets the model's graph. The caller frees the source's copy, even after a failure. */
tenon_status ov_read_graph(ov_model *model, const tenon_request *request, ov_source *source,
                           tenon_report *report);
bool ov_has_variables(const ov_source *source);

/* ports.c */
/* Reads the ports' types and shapes from the graph as it is now. */
tenon_status ov_read_ports(ov_model *model, tenon_report *report);
/* Makes the graph convert at each port whose type has fewer bits than any dtype of its kind. */
tenon_status ov_widen_ports(ov_model *model, tenon_report *report);
/* Reports the ports, and puts them in the order of the "input" and "output" options. */
tenon_status ov_describe_ports(ov_model *model, const tenon_request *request, const ov_source *source,
                               tenon_report *report);

/* model.c */
tenon_status ov_load(void *model, const tenon_request *request, tenon_report *report);
/* Compiles the graph as it is now. */
tenon_status ov_compile(ov_model *model, tenon_status failure, tenon_report *report);
bool ov_trim(void *model);
tenon_status ov_control(void *model, const tenon_request *request, tenon_report *report);

/* run.c */
tenon_status ov_run(void *model, uint32_t graph, tenon_inputs inputs, tenon_outputs outputs,
                    tenon_report *report);

/* strings.c */
/* Sets the port's `strings` from a packed input, and leaves their shape in its `bound`. */
tenon_status ov_unpack_strings(const ov_runtime *api, ov_port *port, const tenon_value *input,
                               tenon_report *report);
/* `result` has OpenVINO's strings as its data, and their number as its size. It becomes the packed value. */
tenon_status ov_pack_strings(const ov_runtime *api, ov_port *port, tenon_value *result, tenon_report *report);

/* objects.c: what only the C++ interface has. */
typedef struct ov_text {
  char *data; /* terminated */
  size_t size;
} ov_text;

/* A place in the list of a tensor's names. It lasts while the graph is unchanged. */
typedef struct ov_name {
  const char *text; /* it is NULL at the end of the list */
  const void *link, *end;
} ov_name;

void ov_bind_objects(ov_runtime *api, tenon_binder *binder);
/* Of an array of std::string, such as a tensor's data. */
ov_text ov_string_at(const ov_runtime *api, const void *strings, size_t index);
ov_name ov_first_name(const ov_runtime *api, void *port_handle);
ov_name ov_next_name(const ov_runtime *api, ov_name name);
/* The compiled model must have no request that is running. */
void ov_release_memory(const ov_runtime *api, void *compiled);
/* Only for an idle request on the CPU, since any other may throw. */
void ov_reset_variables(const ov_runtime *api, void *request);

/* openvino.c: takes `request` over, which may be NULL, and frees the old one. */
void ov_replace_request(ov_model *model, void *request);

#endif
