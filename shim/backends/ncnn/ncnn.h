/* What the parts of the ncnn backend share. */
#ifndef TENON_NCNN_H
#define TENON_NCNN_H

#include <stdio.h>

#include "rules.h"

#define NCNN_FUNCTIONS(X)                                                                                    \
  X(const char *, version, (void))                                                                           \
  X(void *, net_create, (void))                                                                              \
  X(void, net_destroy, (void *))                                                                             \
  X(void *, net_get_option, (void *))                                                                        \
  X(void, option_set_num_threads, (void *, int))                                                             \
  X(int, option_get_use_vulkan_compute, (void *))                                                            \
  X(int, net_load_param_memory, (void *, const char *))                                                      \
  X(void *, datareader_create_from_stdio, (FILE *))                                                          \
  X(void, datareader_destroy, (void *))                                                                      \
  X(int, net_load_model_datareader, (void *, void *))                                                        \
  X(void *, layer_create_by_type, (const char *))                                                            \
  X(void, layer_destroy, (void *))                                                                           \
  X(void *, extractor_create, (void *))                                                                      \
  X(void, extractor_destroy, (void *))                                                                       \
  X(int, extractor_input_index, (void *, int, void *))                                                       \
  X(int, extractor_extract_index, (void *, int, void **))                                                    \
  X(void *, mat_create_1d, (int, void *))                                                                    \
  X(void *, mat_create_2d, (int, int, void *))                                                               \
  X(void *, mat_create_3d, (int, int, int, void *))                                                          \
  X(void *, mat_create_4d, (int, int, int, int, void *))                                                     \
  X(void, mat_destroy, (void *))                                                                             \
  X(int, mat_get_dims, (void *))                                                                             \
  X(int, mat_get_w, (void *))                                                                                \
  X(int, mat_get_h, (void *))                                                                                \
  X(int, mat_get_d, (void *))                                                                                \
  X(int, mat_get_c, (void *))                                                                                \
  X(size_t, mat_get_elemsize, (void *))                                                                      \
  X(size_t, mat_get_cstep, (void *))                                                                         \
  X(void *, mat_get_data, (void *))

/* Older releases lack these, and a build can leave them out. */
#define NCNN_BATCH_FUNCTIONS(X)                                                                              \
  X(void *, mat_create_1d_batch, (int, int, void *))                                                         \
  X(void *, mat_create_2d_batch, (int, int, int, void *))                                                    \
  X(void *, mat_create_3d_batch, (int, int, int, int, void *))                                               \
  X(void *, mat_create_4d_batch, (int, int, int, int, int, void *))                                          \
  X(int, mat_get_n, (void *))                                                                                \
  X(size_t, mat_get_nstep, (void *))

/* Only a build with Vulkan has these, and only from 2026 on. */
#define NCNN_CACHE_FUNCTIONS(X)                                                                              \
  X(void *, pipelinecache_create, (int))                                                                     \
  X(void, pipelinecache_destroy, (void *))                                                                   \
  X(int, pipelinecache_load, (void *, const char *))                                                         \
  X(int, pipelinecache_save, (void *, const char *))                                                         \
  X(void, option_set_pipeline_cache, (void *, void *))

/* One pool is for blobs, and one for the layers' workspace. */
enum { POOL_COUNT = 2 };

/* This is how the C interface's allocator starts. */
typedef struct ncnn_pool {
  void *allocator;
} ncnn_pool;

typedef struct ncnn_runtime {
  const tenon_core *core;
  void *library;
  NCNN_FUNCTIONS(TENON_DECLARE_FUNCTION)
  bool has_batches;
  NCNN_BATCH_FUNCTIONS(TENON_DECLARE_FUNCTION)
  bool has_cache;
  NCNN_CACHE_FUNCTIONS(TENON_DECLARE_FUNCTION)
  void (*net_set_vulkan_device)(void *, int); /* only in a build with Vulkan */
  /* A net's own pools cannot be emptied. Where a build exports all of these, each model has its own. */
  bool has_pools;
  ncnn_pool *(*create_pool)(void);
  void (*destroy_pool)(ncnn_pool *);
  void (*set_pool[POOL_COUNT])(void *extractor, void *allocator);
} ncnn_runtime;

typedef struct ncnn_port {
  char *name;
  int blob;
  bool is_used;      /* whether the last run wanted this output */
  void *mat;         /* an input's, kept while `shape` stays the same; NULL if that is empty */
  blob_shape shape;  /* an input's */
  tenon_value given; /* the same, as the caller gave it; of rank 0 before the first */
  tenon_spare spare;
} ncnn_port;

/* The latest sets of input shapes and wanted outputs that passed the check. */
typedef struct passed_runs {
  int32_t *keys; /* there is room for one more than `capacity`, to build a key in */
  size_t key_length, capacity, count;
} passed_runs;

typedef struct ncnn_model {
  const ncnn_runtime *api;
  void *net;
  void *pipelines; /* a GPU's compiled shaders, if they are cached; they outlive the net */
  ncnn_graph graph;
  rule_context context;
  size_t input_count, count;
  ncnn_port *ports;             /* the inputs, and then the outputs */
  ncnn_pool *pools[POOL_COUNT]; /* a run makes them */
  passed_runs passed;
  bool has_passed; /* the ports are as in a run that passed */
} ncnn_model;

/* run.c */
blob_shape shape_of_mat(const ncnn_runtime *api, void *mat);
tenon_status run_ncnn(void *state, uint32_t graph, tenon_inputs inputs, tenon_outputs outputs,
                      tenon_report *report);
bool trim_ncnn(void *state);

/* check.c */
/* Call it once the graph and the ports are there. */
tenon_status prepare_ncnn_checks(ncnn_model *model, tenon_report *report);
/* Whether the ports are as in an earlier run that passed. */
bool has_ncnn_run_passed(ncnn_model *model);
/* Checks each layer that the wanted outputs need, before it runs. The extractor must have its inputs, and
   keeps what this computes. A blob that is then known to be empty must not be extracted. */
tenon_status check_ncnn_run(ncnn_model *model, void *extractor, tenon_report *report);

#endif
