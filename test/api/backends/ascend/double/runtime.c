/* A TEST DOUBLE of AscendCL: initialising, devices, contexts and memory. */
#include "double.h"

#define MOST_DEVICES 8
/* A card's addresses mean nothing to the CPU, so whoever reads one crashes. */
#define CARD_BIT (ON_BOARD ? 0 : (uintptr_t)1 << 55)

typedef struct context {
  int device;
  bool is_default;
  atomic_int users; /* models and allocations */
} context;

static atomic_bool initialised;
static atomic_flag devices_busy = ATOMIC_FLAG_INIT;
static struct {
  int references, contexts;
  context *default_context;
} devices[MOST_DEVICES];
static _Thread_local context *current;
static _Thread_local const char *recent_message;

static void lock_devices(void) {
  while (atomic_flag_test_and_set(&devices_busy)) {
  }
}

aclError refusal(aclError code, const char *message) {
  recent_message = message;
  return code;
}

bool is_initialised(void) { return initialised; }
void *thread_context(void) { return double_is(current, "context") ? current : NULL; }
void count_user(void *self, int by) { ((context *)self)->users += by; }
int device_of(void *self) { return ((context *)self)->device; }

static bool is_device(int32_t id) { return id >= 0 && id < double_setting("devices", 2); }

EXPORT aclError aclInit(const char *config) {
  STEP(FAILED);
  RULE(!config, INVALID);
  if (double_setting("initError", 0)) return (aclError)double_setting("initError", 0);
  return atomic_exchange(&initialised, true) ? 100002 : 0;
}

EXPORT aclError aclFinalize(void) {
  STEP(FAILED);
  initialised = false;
  return 0;
}

#ifndef OLD_RELEASE
EXPORT const char *aclGetRecentErrMsg(void) {
  const char *message = recent_message;
  recent_message = NULL;
  return message;
}

EXPORT const char *aclrtGetSocName(void) { return ON_BOARD ? "Ascend310B4" : "Ascend310P3"; }
#endif

EXPORT aclError aclrtGetVersion(int32_t *major, int32_t *minor, int32_t *patch) {
  STEP(FAILED);
  *major = 1, *minor = 12, *patch = 0;
  return 0;
}

EXPORT aclError aclrtGetDeviceCount(uint32_t *count) {
  STEP(507899);
  *count = (uint32_t)double_setting("devices", 2);
  return *count ? 0 : 207004;
}

EXPORT aclError aclrtGetRunMode(aclrtRunMode *mode) {
  STEP(FAILED);
  *mode = ON_BOARD ? ACL_DEVICE : ACL_HOST;
  return 0;
}

static context *make_context(int device, bool is_default) {
  context *self = double_create("context", sizeof *self);
  self->device = device;
  self->is_default = is_default;
  return self;
}

EXPORT aclError aclrtSetDevice(int32_t id) {
  STEP(507033);
  RULE(is_device(id), 107001);
  if (!initialised) return UNINITIALISED;
  lock_devices();
  if (!devices[id].references++) devices[id].default_context = make_context(id, true);
  current = devices[id].default_context;
  atomic_flag_clear(&devices_busy);
  return 0;
}

EXPORT aclError aclrtResetDevice(int32_t id) {
  STEP(FAILED);
  RULE(is_device(id), 107001);
  lock_devices();
  const bool was_set = devices[id].references > 0, is_last = devices[id].references == 1,
             has_contexts = devices[id].contexts > 0;
  if (was_set && !--devices[id].references) {
    if (current == devices[id].default_context) current = NULL;
    double_destroy(devices[id].default_context);
  }
  atomic_flag_clear(&devices_busy);
  RULE(was_set && !(is_last && has_contexts), INVALID);
  return 0;
}

static bool count_context(int id, int by) {
  lock_devices();
  const bool is_set = devices[id].references > 0;
  if (is_set) devices[id].contexts += by;
  atomic_flag_clear(&devices_busy);
  return is_set;
}

EXPORT aclError aclrtCreateContext(aclrtContext *result, int32_t id) {
  STEP(FAILED);
  RULE(is_device(id) && count_context(id, 1), 107001);
  *result = current = make_context(id, false);
  return 0;
}

EXPORT aclError aclrtDestroyContext(aclrtContext handle) {
  STEP(FAILED);
  context *self = handle;
  RULE(double_is(self, "context") && !self->is_default && self->users == 0, INVALID);
  count_context(self->device, -1);
  if (current == self) current = NULL;
  double_destroy(self);
  return 0;
}

EXPORT aclError aclrtSetCurrentContext(aclrtContext handle) {
  STEP(FAILED);
  RULE(double_is(handle, "context"), INVALID);
  current = handle;
  return 0;
}

/* A context that another thread destroyed is still given out. */
EXPORT aclError aclrtGetCurrentContext(aclrtContext *result) {
  STEP(FAILED);
  if (!current) return NO_CONTEXT;
  *result = current;
  return 0;
}

/* An allocation starts with its context, and keeps its 64-byte alignment. */
enum { PREFIX = 64 };

void *device_allocate(size_t size) {
  uint8_t *whole = double_create("device memory", PREFIX + size);
  *(context **)whole = current;
  current->users++;
  return (void *)((uintptr_t)memset(whole + PREFIX, JUNK, size) ^ CARD_BIT);
}

uint8_t *device_bytes(const void *address, size_t size) {
  uint8_t *bytes = (uint8_t *)((uintptr_t)address ^ CARD_BIT),
          *whole = double_holding(bytes, size, "device memory");
  return whole && bytes >= whole + PREFIX && *(context **)whole == current ? bytes : NULL;
}

EXPORT aclError aclrtMalloc(void **address, size_t size, aclrtMemMallocPolicy policy) {
  STEP(NO_MEMORY);
  RULE(thread_context() && size > 0 && policy <= 2, INVALID);
  REFUSE_IF(size > (size_t)double_setting("largestAllocation", 1 << 30), NO_MEMORY,
            "EL0004: no memory is left");
  *address = device_allocate(size);
  return 0;
}

EXPORT aclError aclrtFree(void *address) {
  STEP(FAILED);
  uint8_t *bytes = device_bytes(address, 0);
  RULE(thread_context() && bytes && double_is(bytes - PREFIX, "device memory"), INVALID);
  current->users--;
  double_destroy(bytes - PREFIX);
  return 0;
}

EXPORT aclError aclrtMemcpy(void *to, size_t capacity, const void *from, size_t size, aclrtMemcpyKind kind) {
  STEP(FAILED);
  /* A board has no separate device to copy from or to. */
  RULE(!ON_BOARD && (kind == ACL_MEMCPY_HOST_TO_DEVICE || kind == ACL_MEMCPY_DEVICE_TO_HOST), INVALID);
  RULE(thread_context() && size > 0 && size <= capacity, INVALID);
  const bool is_upload = kind == ACL_MEMCPY_HOST_TO_DEVICE;
  uint8_t *bytes = is_upload ? device_bytes(to, capacity) : device_bytes(from, size);
  RULE(bytes, INVALID);
  memcpy(is_upload ? bytes : to, is_upload ? from : bytes, size);
  double_count(is_upload ? "bytes to the device" : "bytes from the device", (long)size);
  return 0;
}
