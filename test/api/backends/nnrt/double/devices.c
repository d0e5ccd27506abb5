#include "kernels.h"

#define DEVICE_COUNT 3

/* A real identifier is a hash of the device's name. */
static const size_t ids[DEVICE_COUNT] = {0x9b1f03c4d2e5a771, 0x2c64e8b09a7d1f35, 0xe07a5d19c3b2846f};
static const char *const names[DEVICE_COUNT] = {"double-gpu", "nnrt-reference", "double-npu"};
static const unsigned types[DEVICE_COUNT] = {2, 1, 3};

static int listed(void) {
  long count = double_setting("devices", DEVICE_COUNT);
  return count < DEVICE_COUNT ? (int)count : DEVICE_COUNT;
}

int device_position(size_t id) {
  for (int i = 0; i < listed(); i++)
    if (id == ids[i] || id == 0) return i;
  return -1;
}

bool device_runs(unsigned code) { return kernel_for(code) && double_setting("lacks", 0) != (long)code; }

EXPORT status OH_NNDevice_GetAllDevicesID(const size_t **all, uint32_t *count) {
  STEP(FAILED);
  RULE(all && *all == NULL && count, INVALID);
  *count = (uint32_t)listed();
  *all = *count ? ids : NULL;
  return OK;
}

EXPORT status OH_NNDevice_GetName(size_t id, const char **name) {
  STEP(FAILED);
  RULE(name && *name == NULL, INVALID);
  RULE(device_position(id) >= 0, FAILED);
  *name = names[device_position(id)];
  return OK;
}

EXPORT status OH_NNDevice_GetType(size_t id, unsigned *type) {
  STEP(DEVICE_FAILED);
  RULE(device_position(id) >= 0 && type, INVALID);
  *type = types[device_position(id)];
  return OK;
}
