/* The floor for LiteRT: RunCompiledModel in a plain loop, on one thread, with ResNet-18's tensors bound once.
 */
#include "../../shim/backends/tflite/litert.h"
#include "loop.h"

static litert_api api;
static void *environment, *file, *compiled, *buffers[2];
static _Alignas(512) float image[IMAGE_LENGTH + 16], scores[SCORE_COUNT + 16];

int32_t loop_open(const char *library, const char *model, const float *input, int32_t count) {
  void *handle = dlopen(library, RTLD_NOW), *options;
#define X(result, name, parameters) api.name = (result(*) parameters)dlsym(handle, "LiteRt" #name);
  LITERT_FUNCTIONS(X)
  int (*read_model)(void *, const char *, void **) =
      (int (*)(void *, const char *, void **))dlsym(handle, "LiteRtCreateModelFromFile");
  const litert_setting cpu_only_and_quiet[] = {{24, {2, {LITERT_CPU}}}, {25, {2, {3}}}};
  check(api.CreateEnvironment(2, cpu_only_and_quiet, &environment));
  check(read_model(environment, model, &file));
  check(api.CreateOptions(&options));
  check(api.SetOptionsHardwareAccelerators(options, LITERT_CPU));
  check(api.CreateCompiledModel(environment, file, options, &compiled));
  api.DestroyOptions(options);
  check(api.CreateTensorBufferFromHostMemory(&(litert_type){1, {4, {1, SIDE, SIDE, 3}, {0}}}, image,
                                             sizeof(float) * IMAGE_LENGTH, NULL, &buffers[0]));
  check(api.CreateTensorBufferFromHostMemory(&(litert_type){1, {2, {1, SCORE_COUNT}, {0}}}, scores,
                                             sizeof(float) * SCORE_COUNT, NULL, &buffers[1]));
  memcpy(image, input, sizeof(float) * (size_t)count);
  return 0;
}

double loop_run(int32_t count) {
  while (count-- > 0) check(api.RunCompiledModel(compiled, 0, 1, buffers, 1, buffers + 1));
  return scores[0];
}

int32_t loop_close(void) {
  for (int i = 0; i < 2; i++) api.DestroyTensorBuffer(buffers[i]);
  api.DestroyCompiledModel(compiled);
  api.DestroyModel(file);
  api.DestroyEnvironment(environment);
  return 0;
}
