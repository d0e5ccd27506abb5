/* What the files of the RKNN backend share. */
#ifndef TENON_RKNN_H
#define TENON_RKNN_H

#include "../../support.h"
#include "api.h"

typedef struct rk_api {
  RK_FUNCTIONS(TENON_DECLARE_FUNCTION)
  RK_OPTIONAL_FUNCTIONS(TENON_DECLARE_FUNCTION)
  const tenon_core *core;
  char version[32];
} rk_api;

/* These say where a tensor's elements are, counted in elements. Its channels come in one or more groups. */
typedef struct rk_steps {
  size_t image, group, channel, row, pixel;
} rk_steps;

/* How a dense tensor maps to the form that the NPU reads or writes. */
typedef struct rk_mapping {
  size_t images, channels, height, width, group_size, element_size;
  rk_steps dense, native;
} rk_mapping;

typedef struct rk_tensor {
  uint32_t type; /* of the caller's data */
  bool is_raw;   /* an input that the library must leave as it is */
  tenon_port port;
  uint32_t (*shapes)[RK_MAX_RANK]; /* of a dynamic model's input */
  size_t largest_size;             /* over all of the model's shapes, in any form */
  rk_memory *memory;
  tenon_spare spare;

  /* For the shapes that are set. */
  rk_attributes logical, native;
  tenon_value value; /* the shape and size of the caller's data */
  bool is_mapped;    /* the caller's elements need only be moved, by `mapping`, to be the native ones */
  rk_mapping mapping;
} rk_tensor;

/* These are the whole parts of the largest mean and deviation that were compiled into an input. Both are 0 if
   the file does not show them. */
typedef struct rk_normalisation {
  long mean, deviation;
} rk_normalisation;

/* The context that loaded the weights. It outlives its copies. */
typedef struct rk_original {
  rk_context context;
} rk_original;

typedef struct rk_model {
  const rk_api *api;
  const tenon_core *core;
  rk_original *original;
  bool frees_original; /* every other instance has left it */
  rk_context context;
  bool is_copy;
  bool has_hinted_core;

  uint32_t input_count, output_count;
  rk_tensor *tensors; /* the inputs, then the outputs */
  rk_input *inputs;
  rk_output *outputs;
  uint32_t shape_count; /* 0 for a model whose shapes are fixed */
  int shape;            /* the one that is set, or -1 */
  bool uses_memory;     /* rknn_set_io_mem, which cannot be mixed with rknn_inputs_set */
  bool is_bound;
} rk_model;

static inline uint32_t rk_tensor_count(const rk_model *model) {
  return model->input_count + model->output_count;
}

/* errors.c */
tenon_status rk_check(const rk_model *model, int code, const char *call, tenon_report *report);
/* For a failed rknn_init, whose code says whether the file or the device is at fault. */
tenon_status rk_refuse_model(const rk_model *model, int code, const tenon_file *file, tenon_report *report);

/* files.c */
tenon_status rk_check_file(const tenon_core *core, const tenon_file *file, tenon_report *report);
/* A field of the file's closing JSON, or the first of a list. It is empty if there is none. */
void rk_read_field(const tenon_file *file, const char *key, char *text, size_t capacity);
rk_normalisation rk_read_normalisation(const tenon_file *file, const char *input);
/* False if memory ran out. */
bool rk_read_version(const char *library, char *version, size_t capacity);

/* cores.c */
tenon_status rk_choose_cores(rk_model *model, const tenon_request *request, tenon_report *report);
tenon_status rk_execute(rk_model *model, tenon_report *report);

/* describe.c */
tenon_status rk_describe(rk_model *model, const tenon_request *request, tenon_report *report);
/* Reads every tensor's attributes for the shapes that are set. */
tenon_status rk_measure(rk_model *model, tenon_report *report);

/* shapes.c */
tenon_status rk_read_shapes(rk_model *model, tenon_report *report);
tenon_status rk_set_shape(rk_model *model, int shape, tenon_report *report);
tenon_status rk_fit_shapes(rk_model *model, tenon_inputs inputs, tenon_report *report);

/* native.c */
/* False where Rockchip's documents leave open how the native form is arranged. */
bool rk_map(const rk_attributes *logical, const rk_attributes *native, size_t element_size,
            rk_mapping *mapping);
void rk_pack(const rk_mapping *mapping, void *native, const void *dense);
void rk_unpack(const rk_mapping *mapping, void *dense, const void *native);

/* run.c */
tenon_status rk_run(void *model, uint32_t graph, tenon_inputs inputs, tenon_outputs outputs,
                    tenon_report *report);

#endif
