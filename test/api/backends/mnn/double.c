/* A double of an MNN with GPUs, which has the real library do the arithmetic on the CPU. As in the vendor's
   source:
   - OpenGL has one context in a process, which is current only on the thread that made it;
   - OpenCL compiles as a session is resized, unless its cache file had the kernels, and saves only when told
   to. It is linked to the real library, whose path is REAL. */
#define _POSIX_C_SOURCE 200809L
#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* A test defines this. The default lets the file be checked alone. */
#ifndef REAL
#define REAL ""
#endif

enum { OPENCL = 3, OPENGL = 6, INFO_FORWARD = 2, FAILED = 1 };

typedef struct {
  void *kept[3];
  int forward;
} schedule_start;

static int forward, contexts;
static pthread_t owner;
static char cache[4096];
static bool has_kernels;

#define CREATOR _ZN3MNN25MNNGetExtraRuntimeCreatorE14MNNForwardType
#define CREATE _ZN3MNN11Interpreter13createSessionERKNS_14ScheduleConfigE
#define INFO _ZN3MNN11Interpreter14getSessionInfoEPKNS_7SessionENS0_15SessionInfoCodeEPv
#define RESIZE _ZN3MNN11Interpreter13resizeSessionEPNS_7SessionE
#define RUN _ZNK3MNN11Interpreter10runSessionEPNS_7SessionE
#define SET_CACHE _ZN3MNN11Interpreter12setCacheFileEPKcm
#define SAVE_CACHE _ZN3MNN11Interpreter15updateCacheFileEPNS_7SessionEi
#define TEXT(name) #name
#define ORIGINAL(name) ((__typeof__(&name))dlsym(dlopen(REAL, RTLD_NOW), TEXT(name)))

const void *CREATOR(int type) {
  return type == OPENCL || type == OPENGL ? &forward : ORIGINAL(CREATOR)(type);
}

void *CREATE(void *self, schedule_start *config) {
  forward = config->forward;
  contexts += forward == OPENGL;
  owner = pthread_self();
  config->forward = 0;
  void *session = ORIGINAL(CREATE)(self, config);
  config->forward = forward;
  return session;
}

bool INFO(void *self, void *session, int code, int *values) {
  bool is_known = ORIGINAL(INFO)(self, session, code, values);
  if (code == INFO_FORWARD) *values = forward;
  return is_known;
}

void SET_CACHE(void *self, const char *file, size_t key_size) {
  snprintf(cache, sizeof cache, "%s", file);
  has_kernels = access(file, R_OK) == 0;
  ORIGINAL(SET_CACHE)(self, file, key_size);
}

void RESIZE(void *self, void *session) {
  if (forward == OPENCL && !has_kernels) fprintf(stderr, "compiling for OpenCL\n");
  has_kernels = true;
  ORIGINAL(RESIZE)(self, session);
}

int SAVE_CACHE(void *self, void *session, int flag) {
  FILE *file = has_kernels ? fopen(cache, "wx") : NULL;
  if (file) fputs("kernels", file), fclose(file);
  return ORIGINAL(SAVE_CACHE)(self, session, flag);
}

int RUN(void *self, void *session) {
  bool has_context = contexts == 1 && pthread_equal(owner, pthread_self());
  return forward == OPENGL && !has_context ? FAILED : ORIGINAL(RUN)(self, session);
}
