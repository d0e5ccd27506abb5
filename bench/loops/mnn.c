/* The floor for MNN: runSession in a plain loop, on one thread and in float32. A run overwrites the session's
   input, so each is preceded by a copy, and followed by one, since the session's layout is its own. */
#include "loop.h"

typedef struct element_type {
  int32_t code;
  uint8_t bits;
  uint16_t lanes;
} element_type;

typedef struct int_vector {
  int *begin, *end, *limit;
} int_vector;

typedef struct schedule {
  uint64_t unused[3];
  int forward, threads;
  uint64_t more[8];
  const int *memory_power_precision;
} schedule;

#define FUNCTIONS(X)                                                                                         \
  X(void *, create, (const char *), "3MNN11Interpreter14createFromFileEPKc")                                 \
  X(void, destroy, (void *), "3MNN11Interpreter7destroyEPS0_")                                               \
  X(void, set_mode, (void *, int), "3MNN11Interpreter14setSessionModeENS0_11SessionModeE")                   \
  X(void *, create_session, (void *, const schedule *),                                                      \
    "3MNN11Interpreter13createSessionERKNS_14ScheduleConfigE")                                               \
  X(void *, input_of, (void *, void *, const char *),                                                        \
    "3MNN11Interpreter15getSessionInputEPKNS_7SessionEPKc")                                                  \
  X(void *, output_of, (void *, void *, const char *),                                                       \
    "3MNN11Interpreter16getSessionOutputEPKNS_7SessionEPKc")                                                 \
  X(int, run, (void *, void *), "K3MNN11Interpreter10runSessionEPNS_7SessionE")                              \
  X(void *, wrap, (const int_vector *, element_type, void *, int),                                           \
    "3MNN6Tensor6createERKSt6vectorIiSaIiEE13halide_type_tPvNS0_13DimensionTypeE")                           \
  X(void, destroy_tensor, (void *), "3MNN6Tensor7destroyEPS0_")                                              \
  X(void, copy_in, (void *, void *), "3MNN6Tensor18copyFromHostTensorEPKS0_")                                \
  X(void, copy_out, (void *, void *), "K3MNN6Tensor16copyToHostTensorEPS0_")

#define DECLARE(result, name, parameters, mangled) static result(*name) parameters;
FUNCTIONS(DECLARE)
static void *interpreter, *session, *tensors[2], *hosts[2];
static float image[IMAGE_LENGTH], scores[SCORE_COUNT];

int32_t loop_open(const char *library, const char *model, const float *input, int32_t count) {
  enum { RELEASE = 1, HIGH = 1, NCHW = 1 };
  void *handle = dlopen(library, RTLD_NOW);
#define BIND(result, name, parameters, mangled) name = (result(*) parameters)dlsym(handle, "_ZN" mangled);
  FUNCTIONS(BIND)
  int dims[] = {1, 3, SIDE, SIDE, 1, SCORE_COUNT};
  set_mode(interpreter = create(model), RELEASE);
  session =
      create_session(interpreter, &(schedule){.threads = 1, .memory_power_precision = (int[6]){0, 0, HIGH}});
  tensors[0] = input_of(interpreter, session, NULL);
  tensors[1] = output_of(interpreter, session, NULL);
  hosts[0] = wrap(&(int_vector){dims, dims + 4, dims + 4}, (element_type){2, 32, 1}, image, NCHW);
  hosts[1] = wrap(&(int_vector){dims + 4, dims + 6, dims + 6}, (element_type){2, 32, 1}, scores, NCHW);
  memcpy(image, input, sizeof(float) * (size_t)count);
  return 0;
}

double loop_run(int32_t count) {
  while (count-- > 0) {
    copy_in(tensors[0], hosts[0]);
    check(run(interpreter, session));
    copy_out(tensors[1], hosts[1]);
  }
  return scores[0];
}

int32_t loop_close(void) {
  for (int i = 0; i < 2; i++) destroy_tensor(hosts[i]);
  destroy(interpreter);
  return 0;
}
