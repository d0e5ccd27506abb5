/* What the library's error codes mean. */
#include <stdio.h>

#include "rknn.h"

/* From -1 downwards. */
static const struct {
  const char *name, *meaning;
  tenon_status at_load;
} errors[] = {
    {"FAIL", "it failed", TENON_BACKEND_FAILED},
    {"TIMEOUT", "the NPU did not answer in time", TENON_BACKEND_FAILED},
    {"DEVICE_UNAVAILABLE", "the NPU cannot be reached; `tenon backends` checks its driver and permissions",
     TENON_UNSUPPORTED},
    {"MALLOC_FAIL", "there is not enough memory that the NPU can use", TENON_OUT_OF_MEMORY},
    {"PARAM_INVALID", "an argument was refused", TENON_BACKEND_FAILED},
    {"MODEL_INVALID", "the model is damaged, or is for another chip or a newer library", TENON_INVALID_MODEL},
    {"CTX_INVALID", "the context is not valid", TENON_BACKEND_FAILED},
    {"INPUT_INVALID", "an input was refused", TENON_BACKEND_FAILED},
    {"OUTPUT_INVALID", "an output was refused", TENON_BACKEND_FAILED},
    {"DEVICE_UNMATCH", "the library and the NPU's driver do not match; update both", TENON_UNSUPPORTED},
    {"INCOMPATILE_PRE_COMPILE_MODEL", "the model was precompiled for another driver; convert it again",
     TENON_UNSUPPORTED},
    {"INCOMPATILE_OPTIMIZATION_LEVEL_VERSION",
     "the driver cannot run the model's optimisation level; convert it with another", TENON_UNSUPPORTED},
    {"TARGET_PLATFORM_UNMATCH", "the model is for another chip; convert it with this one as target_platform",
     TENON_UNSUPPORTED},
};

static bool is_known(int code) { return code < 0 && code >= -(int)TENON_COUNT_OF(errors); }

static tenon_status fail(const rk_model *model, tenon_status status, int code, const char *call,
                         const char *note, tenon_report *report) {
  if (!is_known(code)) return model->core->fail(report, status, "%s gave error %d%s", call, code, note);
  return model->core->fail(report, status, "%s gave error %d (RKNN_ERR_%s): %s%s", call, code,
                           errors[-1 - code].name, errors[-1 - code].meaning, note);
}

tenon_status rk_check(const rk_model *model, int code, const char *call, tenon_report *report) {
  if (code >= 0) return TENON_OK;
  bool lacks_memory = is_known(code) && errors[-1 - code].at_load == TENON_OUT_OF_MEMORY;
  return fail(model, lacks_memory ? TENON_OUT_OF_MEMORY : TENON_BACKEND_FAILED, code, call, "", report);
}

tenon_status rk_refuse_model(const rk_model *model, int code, const tenon_file *file, tenon_report *report) {
  char target[32], toolkit[48], note[200] = "";
  rk_read_field(file, "target_platform", target, sizeof target);
  rk_read_field(file, "version", toolkit, sizeof toolkit);
  if (target[0] && toolkit[0])
    snprintf(note, sizeof note, ". The file was converted for %s by toolkit %s, and the library is %s",
             target, toolkit, model->api->version);
  return fail(model, is_known(code) ? errors[-1 - code].at_load : TENON_BACKEND_FAILED, code, "rknn_init",
              note, report);
}
