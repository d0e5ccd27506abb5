/* The double's errors, version and small objects. */
#include "double.h"

static _Thread_local code last_code;
static _Thread_local char last_text[256];

code fail(code error, const char *message) {
  snprintf(last_text, sizeof last_text, "error_code=%u; error_message=%s; error_component=Double", error,
           message);
  return last_code = error;
}

EXPORT code Snpe_ErrorCode_getLastErrorCode(void) { return last_code; }
EXPORT const char *Snpe_ErrorCode_GetLastErrorString(void) { return last_text; }
EXPORT void Snpe_ErrorCode_clearLastErrorCode(void) { last_code = last_text[0] = 0; }

void *copy_of(const char *kind, const void *from, size_t size) {
  return memcpy(double_create(kind, size), from, size);
}

/* The tests make other versions by changing these bytes in a copy of the library. */
static const char *volatile version = "2.29.0.241129103708_105762";

EXPORT void *Snpe_Util_GetLibraryVersion(void) {
  STEP_HANDLE();
  return copy_of("DlVersion", version, strlen(version) + 1);
}

EXPORT const char *Snpe_DlVersion_ToString(void *handle) {
  STEP_HANDLE();
  RULE(double_is(handle, "DlVersion"), NULL);
  return handle;
}

DELETER(DlVersion, true, (void)0)

static bool is_runtime(int runtime) { return runtime >= CPU && runtime <= AIP && runtime != 4; }
bool is_available(int runtime) { return double_setting("runtimes", 1 << CPU | 1 << DSP) >> runtime & 1; }

EXPORT int Snpe_Util_IsRuntimeAvailable(int runtime) {
  STEP(0);
  RULE(is_runtime(runtime), 0);
  return is_available(runtime) || !fail(TARGET_UNAVAILABLE, "The runtime is not available");
}

EXPORT void *Snpe_RuntimeList_Create(void) {
  STEP_HANDLE();
  return double_create("RuntimeList", sizeof(order));
}

EXPORT code Snpe_RuntimeList_Add(void *handle, int runtime) {
  STEP_CODE();
  order *self = handle;
  RULE(double_is(self, "RuntimeList") && is_runtime(runtime), BAD_HANDLE);
  for (size_t i = 0; i < self->count; i++) RULE(self->runtimes[i] != runtime, BAD_ARGUMENT);
  self->runtimes[self->count++] = runtime;
  return 0;
}

DELETER(RuntimeList, true, (void)0)

int find_name(const list *self, const char *name) {
  for (size_t i = 0; i < self->count; i++)
    if (strcmp(self->names[i], name) == 0) return (int)i;
  return -1;
}

size_t add_name(list *self, const char *name) {
  if (self->count == MOST) abort();
  snprintf(self->names[self->count], NAME_BYTES, "%s", name);
  return self->count++;
}

#define LIST(kind)                                                                                           \
  EXPORT void *Snpe_##kind##_Create(void) {                                                                  \
    STEP_HANDLE();                                                                                           \
    return double_create(#kind, sizeof(list));                                                               \
  }                                                                                                          \
  DELETER(kind, true, (void)0)

LIST(StringList)
LIST(TensorShapeMap)
LIST(UserBufferMap)

EXPORT code Snpe_StringList_Append(void *handle, const char *text) {
  STEP_CODE();
  RULE(double_is(handle, "StringList") && text, BAD_HANDLE);
  add_name(handle, text);
  return 0;
}

EXPORT size_t Snpe_StringList_Size(void *handle) {
  STEP(0);
  RULE(double_is(handle, "StringList"), 0);
  return ((list *)handle)->count;
}

EXPORT const char *Snpe_StringList_At(void *handle, size_t index) {
  STEP_HANDLE();
  list *self = handle;
  RULE(double_is(self, "StringList") && index < self->count, "");
  return self->names[index];
}

EXPORT code Snpe_TensorShapeMap_Add(void *handle, const char *name, void *dims) {
  STEP_CODE();
  list *self = handle;
  RULE(double_is(self, "TensorShapeMap") && double_is(dims, "TensorShape") && find_name(self, name) < 0,
       BAD_HANDLE);
  self->shapes[add_name(self, name)] = *(shape *)dims;
  return 0;
}

EXPORT code Snpe_UserBufferMap_Add(void *handle, const char *name, void *buffer) {
  STEP_CODE();
  list *self = handle;
  RULE(double_is(self, "UserBufferMap") && double_is(buffer, "IUserBuffer") && find_name(self, name) < 0,
       BAD_HANDLE);
  self->buffers[add_name(self, name)] = buffer;
  return 0;
}

EXPORT void *Snpe_TensorShape_CreateDimsSize(const size_t *dims, size_t rank) {
  STEP_HANDLE();
  RULE(dims && rank && rank <= MOST, NULL);
  shape made = {.rank = rank};
  memcpy(made.dims, dims, rank * sizeof *dims);
  return copy_of("TensorShape", &made, sizeof made);
}

EXPORT size_t Snpe_TensorShape_Rank(void *handle) {
  RULE(double_is(handle, "TensorShape"), 0);
  return ((shape *)handle)->rank;
}

EXPORT const size_t *Snpe_TensorShape_GetDimensions(void *handle) {
  STEP_HANDLE();
  shape *self = handle;
  RULE(double_is(self, "TensorShape"), NULL);
  return self->rank ? self->dims : NULL;
}

DELETER(TensorShape, true, (void)0)
