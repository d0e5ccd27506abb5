#include "../support.h"

static tenon_status open_runtime(const tenon_core *core, void *library, void **result, tenon_report *report) {
  (void)library, (void)result;
  return core->fail(report, TENON_BACKEND_NOT_FOUND, "this backend is not written yet");
}

const tenon_backend rknn_backend = {
    .abi = TENON_BACKEND_ABI, .struct_size = sizeof(tenon_backend), .name = "rknn", .open = open_runtime};
