/* What the files of the ONNX Runtime backend share. */
#ifndef TENON_ONNX_H
#define TENON_ONNX_H

#include "../../support.h"
#include "api.h"

typedef struct onnx_runtime {
  ort_api api;
  const tenon_core *core;
  void *library;
  const char *version;
  unsigned release; /* it is N in 1.N, and UINT_MAX from 2.0 on */
  OrtEnv *env;
  OrtMemoryInfo *cpu_memory;
  OrtAllocator *allocator;
} onnx_runtime;

typedef struct onnx_port {
  char *name; /* from the runtime's allocator */
  tenon_dtype dtype;
  bool packed;
  bool is_also_input;
  OrtValue *wrapper; /* a tensor over the caller's memory, kept while `wrapped` stays the same */
  tenon_value wrapped;
  OrtValue *temporary; /* an unpacked input, or an output that the runtime allocated */
  tenon_buffer packing;
  const OrtMemoryInfo *device; /* the output is made there, and a ferry can reach it */
} onnx_port;

typedef struct onnx_model {
  const onnx_runtime *runtime;
  OrtSessionOptions *options;
  OrtRunOptions *run_options;
  OrtSession *session;
  bool allocates_outputs;        /* its declared output shapes have proved wrong */
  bool has_loose_scalars;        /* its scalars are reported with no shape */
  bool has_run_settings;         /* `run_options` has some, for the next run only */
  bool leaves_outputs_on_device; /* those that are kept, and have a `device` */
  bool has_provider;             /* other than the CPU's */
  OrtSession *ferry;
  tenon_buffer destinations; /* with a ferry, it has room for a const OrtMemoryInfo * for each output */
  size_t input_count, count;
  /* Each has `count` entries: the inputs, then the outputs. The last two are Run's arguments. */
  onnx_port *ports;
  const char **names;
  OrtValue **values;
} onnx_model;

/* Most functions need these two to make a call and to report its failure. */
typedef struct onnx_call {
  const onnx_runtime *runtime;
  tenon_report *report;
} onnx_call;

/* What a run takes. It makes each output that is NULL, and the caller releases those. */
typedef struct onnx_arguments {
  const char *const *input_names;
  const OrtValue *const *inputs;
  size_t input_count;
  const char *const *output_names;
  OrtValue **outputs;
  size_t output_count;
} onnx_arguments;

/* Set during a run whose failure would not be final, so that its errors stay out of the log. */
extern _Thread_local bool onnx_may_retry;

/* Frees `status`, and reports its message as `failure`. */
tenon_status onnx_fail(onnx_call call, OrtStatus *status, tenon_status failure);

static inline tenon_status onnx_check(onnx_call call, OrtStatus *status) {
  return status ? onnx_fail(call, status, TENON_BACKEND_FAILED) : TENON_OK;
}

/* These expect an `onnx_call call` in scope. */
#define ORT(function, ...) onnx_check(call, call.runtime->api.function(__VA_ARGS__))
#define FAIL(status, ...) call.runtime->core->fail(call.report, status, __VA_ARGS__)

static inline void onnx_ignore(const onnx_runtime *runtime, OrtStatus *status) {
  if (status) runtime->api.ReleaseStatus(status);
}

static inline void onnx_free(const onnx_runtime *runtime, void *memory) {
  if (memory) onnx_ignore(runtime, runtime->api.AllocatorFree(runtime->allocator, memory));
}

/* options.c */
tenon_status onnx_configure(onnx_call call, OrtSessionOptions *options, const tenon_request *request);

/* providers.c. `list` starts with a "provider" option, and those of the same family that follow are its own.
 */
tenon_status onnx_add_provider(onnx_call call, OrtSessionOptions *options, const tenon_option *list,
                               size_t length);
tenon_status onnx_add_providers(onnx_call call, OrtSessionOptions *options, const tenon_request *request);

/* Fails if the request named a provider and all of the model stayed on the CPU. Needs 1.24 to tell, and 1.31
 * for WebGPU. */
tenon_status onnx_check_placement(onnx_call call, const OrtSession *session, const tenon_request *request);

/* plugins.c. It registers the library once, and finds its device of the first of `kinds` that it has. Those
   are words such as "npu gpu". */
tenon_status onnx_find_plugin_device(onnx_call call, const char *name, const char *library, const char *kinds,
                                     const OrtEpDevice **device);
/* Whether a provider's full name is `name`, in any case, with or without "ExecutionProvider". */
bool onnx_is_named(const char *full_name, const char *name);

/* files.c */
tenon_status onnx_create_session(onnx_call call, onnx_model *model, const tenon_request *request);

/* control.c */
tenon_status onnx_control(void *model, const tenon_request *request, tenon_report *report);
void onnx_forget_run_settings(onnx_model *model);

/* describe.c */
tenon_status onnx_describe(onnx_call call, onnx_model *model);

/* values.c */
ONNXTensorElementDataType onnx_element_type(tenon_dtype dtype);
/* Reads the element type, rank and dims of a description; `name` is for messages. */
tenon_status onnx_read_type(onnx_call call, const OrtTensorTypeAndShapeInfo *info, const char *name,
                            tenon_dtype *dtype, tenon_value *shape);
/* Points `view` at a tensor's data, which stays the OrtValue's. For strings, size counts them instead. */
tenon_status onnx_view(onnx_call call, OrtValue *tensor, const char *name, tenon_dtype *dtype,
                       tenon_value *view);

/* packed.c */
tenon_status onnx_pack(onnx_call call, OrtValue *value, onnx_port *port);
/* The result may borrow from `packed`. The caller releases it, even after a failure. */
tenon_status onnx_unpack(onnx_call call, const tenon_value *packed, const onnx_port *port, OrtValue **result);

/* run.c */
tenon_status onnx_run(void *model, uint32_t graph, tenon_inputs inputs, tenon_outputs outputs,
                      tenon_report *report);

/* trim.c */
bool onnx_trim(void *model);

/* binding.c. Each output that the run makes is left in its destination's memory. */
tenon_status onnx_run_bound(onnx_call call, OrtSession *session, const OrtRunOptions *options,
                            onnx_arguments run, const OrtMemoryInfo *const *destinations);

/* ferry.c */
bool onnx_is_device(const onnx_runtime *runtime, const OrtMemoryInfo *memory);
tenon_status onnx_open_ferry(onnx_call call, const tenon_request *request, OrtSession **ferry);
tenon_status onnx_upload(onnx_call call, OrtSession *ferry, const tenon_value *value, tenon_dtype dtype,
                         const OrtMemoryInfo *device, OrtValue **result);
tenon_status onnx_download(onnx_call call, OrtSession *ferry, OrtValue *tensor, void *data, size_t size);

/* kept.c. Unless a value can be copied to the device and back, the first leaves every port with no `device`.
 */
void onnx_prepare_keeping(onnx_call call, onnx_model *model, const tenon_request *request);
tenon_status onnx_make_updatable(void *model, size_t output, const tenon_value *value, void **kept,
                                 tenon_report *report);
tenon_status onnx_read_kept(void *model, void *kept, void *data, size_t size, tenon_report *report);
void onnx_release_kept(void *model, void *kept);

#endif
