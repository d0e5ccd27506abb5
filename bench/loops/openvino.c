/* The floor for OpenVINO: infer in a plain loop, on one thread and in float32, with its tensors bound once.
 */
#include "../../shim/backends/openvino/openvino.h"
#include "loop.h"

static ov_runtime api;
static void *graph, *compiled, *request;
static _Alignas(512) float image[IMAGE_LENGTH], scores[SCORE_COUNT];

int32_t loop_open(const char *library, const char *model, const float *input, int32_t count) {
  void *handle = dlopen(library, RTLD_NOW), *tensors[2];
#define X(result, name, parameters) api.name = (result(*) parameters)dlsym(handle, "ov_" #name);
  OV_FUNCTIONS(X)
  X(int, core_read_model, (void *, const char *, const char *, void **))
  check(api.core_create(&api.engine));
  check(api.core_read_model(api.engine, model, NULL, &graph));
  check(api.core_compile_model(api.engine, graph, "CPU", 6, &compiled, "INFERENCE_PRECISION_HINT", "f32",
                               "INFERENCE_NUM_THREADS", "1", "ENABLE_CPU_PINNING", "NO"));
  check(api.compiled_model_create_infer_request(compiled, &request));
  check(api.tensor_create_from_host_ptr(OV_FLOAT32, (ov_shape){4, (int64_t[]){1, 3, SIDE, SIDE}}, image,
                                        &tensors[0]));
  check(api.tensor_create_from_host_ptr(OV_FLOAT32, (ov_shape){2, (int64_t[]){1, SCORE_COUNT}}, scores,
                                        &tensors[1]));
  check(api.infer_request_set_input_tensor_by_index(request, 0, tensors[0]));
  check(api.infer_request_set_output_tensor_by_index(request, 0, tensors[1]));
  for (int i = 0; i < 2; i++) api.tensor_free(tensors[i]);
  memcpy(image, input, sizeof(float) * (size_t)count);
  return 0;
}

double loop_run(int32_t count) {
  while (count-- > 0) check(api.infer_request_infer(request));
  return scores[0];
}

int32_t loop_close(void) {
  api.infer_request_free(request);
  api.compiled_model_free(compiled);
  api.model_free(graph);
  return 0;
}
