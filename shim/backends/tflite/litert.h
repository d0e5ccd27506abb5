/* The part of LiteRT's interface that we use, as 2.2 to 2.4 have it. Each function's name starts "LiteRt". */
#ifndef TENON_LITERT_H
#define TENON_LITERT_H

#include "tflite.h"

#define LITERT_MAX_RANK 8
enum { LITERT_CPU = 1, LITERT_NPU = 4 };
enum { LITERT_NO_MEMORY = 2 }; /* a status */

typedef struct litert_layout {
  uint32_t rank_and_flags; /* the rank is the low 7 bits; the others, and unused dims, may be garbage */
  int32_t dims[LITERT_MAX_RANK];
  uint32_t strides[LITERT_MAX_RANK];
} litert_layout;

typedef struct litert_type {
  int32_t element;
  litert_layout layout;
} litert_type;

typedef struct litert_setting {
  int32_t tag;
  struct {
    int32_t type;
    union {
      int64_t number;
      const char *text;
      const void *pointer;
    };
  } value;
} litert_setting;

#define LITERT_FUNCTIONS(X)                                                                                  \
  X(int, CreateEnvironment, (int, const litert_setting *, void **))                                          \
  X(void, DestroyEnvironment, (void *))                                                                      \
  X(int, CreateModelFromBuffer, (void *, const void *, size_t, void **))                                     \
  X(void, DestroyModel, (void *))                                                                            \
  X(int, CreateOptions, (void **))                                                                           \
  X(void, DestroyOptions, (void *))                                                                          \
  X(int, SetOptionsHardwareAccelerators, (void *, int))                                                      \
  X(int, CreateOpaqueOptions, (const char *, void *, void (*)(void *), void **))                             \
  X(int, AddOpaqueOptions, (void *, void *))                                                                 \
  X(int, CreateCompiledModel, (void *, void *, void *, void **))                                             \
  X(void, DestroyCompiledModel, (void *))                                                                    \
  X(int, SetCompiledModelCancellationFunction, (void *, void *, bool (*)(void *)))                           \
  X(int, CompiledModelResizeInputTensorNonStrict, (void *, size_t, size_t, const int *, size_t))             \
  X(int, GetCompiledModelOutputTensorLayouts, (void *, size_t, size_t, litert_layout *, bool))               \
  X(int, GetCompiledModelInputBufferRequirements, (void *, size_t, size_t, void **))                         \
  X(int, GetCompiledModelOutputBufferRequirements, (void *, size_t, size_t, void **))                        \
  X(int, GetTensorBufferRequirementsSupportedTensorBufferType, (void *, int, int *))                         \
  X(int, GetTensorBufferRequirementsBufferSize, (void *, size_t *))                                          \
  X(int, GetTensorBufferRequirementsStrides, (void *, int *, const uint32_t **))                             \
  X(int, DispatchGetVendorId, (const char **))                                                               \
  X(int, CreateTensorBufferFromHostMemory, (const litert_type *, void *, size_t, void (*)(void *), void **)) \
  X(int, CreateManagedTensorBufferFromRequirements, (void *, const litert_type *, void *, void **))          \
  X(int, LockTensorBuffer, (void *, void **, int))                                                           \
  X(int, UnlockTensorBuffer, (void *))                                                                       \
  X(void, DestroyTensorBuffer, (void *))                                                                     \
  X(int, RunCompiledModel, (void *, size_t, size_t, void **, size_t, void **))                               \
  X(int, CreateAccelerator, (void **))                                                                       \
  X(int, SetAcceleratorGetName, (void *, void *))                                                            \
  X(int, SetAcceleratorGetVersion, (void *, void *))                                                         \
  X(int, SetAcceleratorGetHardwareSupport, (void *, void *))                                                 \
  X(int, SetIsAcceleratorDelegateResponsibleForJitCompilation, (void *, void *))                             \
  X(int, SetDelegateFunction, (void *, void *))                                                              \
  X(int, RegisterAccelerator, (void *, void *, void *, void (*)(void *)))                                    \
  X(int, WrapDelegate, (void *, void (*)(void *), void **))

typedef struct litert_api {
  LITERT_FUNCTIONS(TENON_DECLARE_FUNCTION)
} litert_api;

/* Reports a status that is not 0 as `failure`, after `what`. */
tenon_status litert_check(const tflite_model *model, int status, tenon_status failure, const char *what,
                          tenon_report *report);

/* litert-parse.c. The first makes the model's `file`. If LiteRT will write that out again, as it does for an
   NPU's compiler, it must see all of it. */
tenon_status litert_parse(tflite_model *model, bool is_rewritten, tenon_report *report);
/* `list` starts empty, and is `failed` if memory ran out. The second undoes the first, and frees it. */
void litert_hide_signatures(const tflite_model *model, tenon_buffer *list);
void litert_reveal(tenon_buffer *list);

/* litert-delegates.c: adds the model's delegates to its environment, then XNNPACK, then the observer. */
tenon_status litert_register_delegates(tflite_model *model, const tenon_request *request, bool observes,
                                       tenon_report *report);

/* litert-copy.c. The first sets a port's `strides` from the accelerator's `needs`, or refuses them. The
   second copies between its `bound` memory and its buffer. */
tenon_status litert_find_strides(const tflite_model *model, tflite_port *port, void *needs,
                                 tenon_report *report);
int litert_transfer(const tflite_model *model, const tflite_port *port, bool is_input);

/* litert-run.c */
tenon_status litert_prepare(tflite_model *model, tflite_graph *graph, tenon_inputs inputs,
                            tenon_report *report);
tenon_status litert_run(tflite_model *model, tflite_graph *graph, tenon_inputs inputs, tenon_outputs outputs,
                        tenon_report *report);
/* While the model has a graph that is `masked`. */
void litert_take_off_masks(tflite_model *model);

#endif
