/* What the files of the NNRt backend share. */
#ifndef TENON_NNRT_H
#define TENON_NNRT_H

#include "../../support.h"
#include "api.h"

typedef struct nnrt_runtime {
  const tenon_core *core;
  NNRT_FUNCTIONS(TENON_DECLARE_FUNCTION)
  const char *(*hiai_version)(void); /* NULL without Huawei's library */
} nnrt_runtime;

typedef struct nnrt_port {
  nn_descriptor *descriptor;
  const char *name; /* the descriptor's, or `made_up_name` */
  char made_up_name[32];
  size_t element_size;
  bool is_dynamic;
  tenon_value value; /* the tensor's memory, and the shape of what is in it */
  size_t capacity;   /* bytes; a dynamic output keeps it while it has no tensor */
} nnrt_port;

typedef struct nnrt_model {
  const nnrt_runtime *api;
  size_t device;
  char *path; /* a compilation borrows it */
  nn_compilation *compilation;
  nn_executor *executor;
  size_t input_count, port_count;
  nnrt_port *ports;    /* the inputs, then the outputs */
  nn_tensor **tensors; /* by port; NULL until one is needed */
  bool is_dynamic;
  size_t output_limit; /* the most bytes to offer a dynamic output */
} nnrt_model;

/* Whether a failure may have any cause. Drivers do not agree on their codes. */
static inline bool nnrt_is_vague(nn_code code) {
  return code != NN_MEMORY_ERROR && code != NN_CONNECTION_EXCEPTION;
}

/* nnrt.c */
tenon_status nnrt_check(const nnrt_runtime *api, tenon_report *report, const char *call, nn_code code);
/* For a call that gives NULL, and no code, when it fails. */
tenon_status nnrt_check_made(const nnrt_runtime *api, tenon_report *report, const char *call,
                             const void *made);
tenon_status nnrt_find_device(const nnrt_runtime *api, const char *name, size_t *id, tenon_report *report);

/* These expect `api` and `report` in scope. */
#define CALL(name, ...) TENON_TRY(nnrt_check(api, report, #name, api->name(__VA_ARGS__)))
#define MAKE(result, name, ...)                                                                              \
  TENON_TRY(nnrt_check_made(api, report, #name, result = api->name(__VA_ARGS__)))

/* build.c: gives the model its device and a compilation that is built. */
tenon_status nnrt_build(nnrt_model *model, const tenon_request *request, tenon_report *report);

/* ports.c */
tenon_status nnrt_describe(nnrt_model *model, tenon_report *report);
/* Gives a port a new tensor, of its `capacity`. */
tenon_status nnrt_allocate(nnrt_model *model, size_t index, tenon_report *report);
void nnrt_release(nnrt_model *model, size_t index);

/* run.c */
tenon_status nnrt_run(void *model, uint32_t graph, tenon_inputs inputs, tenon_outputs outputs,
                      tenon_report *report);

#endif
