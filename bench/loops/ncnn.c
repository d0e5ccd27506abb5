/* The floor for ncnn: a new extractor for each run, as it needs, on one thread and in float32, with the input
   filled once and the output left in ncnn's memory. */
#include "loop.h"

#define FUNCTIONS(X)                                                                                         \
  X(void *, net_create, (void))                                                                              \
  X(void, net_destroy, (void *))                                                                             \
  X(void *, net_get_option, (void *))                                                                        \
  X(void, option_set_num_threads, (void *, int))                                                             \
  X(void, option_set_use_fp16_storage, (void *, int))                                                        \
  X(int, net_load_param, (void *, const char *))                                                             \
  X(int, net_load_model, (void *, const char *))                                                             \
  X(void *, extractor_create, (void *))                                                                      \
  X(void, extractor_destroy, (void *))                                                                       \
  X(int, extractor_input, (void *, const char *, void *))                                                    \
  X(int, extractor_extract, (void *, const char *, void **))                                                 \
  X(void *, mat_create_3d, (int, int, int, void *))                                                          \
  X(void, mat_destroy, (void *))                                                                             \
  X(float *, mat_get_data, (void *))

#define DECLARE(result, name, parameters) static result(*name) parameters;
FUNCTIONS(DECLARE)
static void *net, *image;

int32_t loop_open(const char *library, const char *model, const float *input, int32_t count) {
  void *handle = dlopen(library, RTLD_NOW);
#define BIND(result, name, parameters) name = (result(*) parameters)dlsym(handle, "ncnn_" #name);
  FUNCTIONS(BIND)
  char weights[4096];
  snprintf(weights, sizeof weights, "%.*sbin", (int)(strlen(model) - strlen("param")), model);
  net = net_create();
  option_set_num_threads(net_get_option(net), 1);
  option_set_use_fp16_storage(net_get_option(net), 0);
  check(net_load_param(net, model));
  check(net_load_model(net, weights));
  image = mat_create_3d(SIDE, SIDE, 3, NULL);
  memcpy(mat_get_data(image), input, sizeof(float) * (size_t)count);
  return 0;
}

double loop_run(int32_t count) {
  float first = 0;
  while (count-- > 0) {
    void *extractor = extractor_create(net), *scores;
    check(extractor_input(extractor, "in0", image));
    check(extractor_extract(extractor, "out0", &scores));
    first = mat_get_data(scores)[0];
    mat_destroy(scores);
    extractor_destroy(extractor);
  }
  return first;
}

int32_t loop_close(void) {
  mat_destroy(image);
  net_destroy(net);
  return 0;
}
