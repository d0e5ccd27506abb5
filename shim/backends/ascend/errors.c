/* What AscendCL's codes mean. */
#include <stdio.h>

#include "ascend.h"

static const struct {
  int code;
  const char *meaning;
  tenon_status status; /* where it does not depend on the call */
} known[] = {
    {ACL_BAD_PARAMETER, "a parameter is not valid", 0},
    {100001, "AscendCL is not initialised; something else in the process may have finalised it",
     TENON_BACKEND_FAILED},
    {100003, "the file is not valid", 0},
    {100012, "the model could not be decoded", 0},
    {100013, "the model could not be parsed", 0},
    {ACL_IS_A_STUB, "this library is CANN's stub, which is only for linking", TENON_BACKEND_NOT_FOUND},
    {107001, "there is no such device", 0},
    {107002, "the context is gone; something else in the process may have reset the device",
     TENON_BACKEND_FAILED},
    {145000, "a parameter is not valid", 0},
    {145001, "AscendCL is not initialised; something else in the process may have finalised it",
     TENON_BACKEND_FAILED},
    {145002, "the file cannot be opened", 0},
    {145006, "the model's parts do not have the sizes that it states", 0},
    {145013, "the model was not compiled for this shape", 0},
    {200000, "main memory has run out", TENON_OUT_OF_MEMORY},
    {200001, "this release or chip cannot do that", TENON_UNSUPPORTED},
    {207000, "this release or chip cannot do that", TENON_UNSUPPORTED},
    {207001, "the device is out of memory", TENON_OUT_OF_MEMORY},
    {ACL_FINDS_NO_DEVICE, "there is no device", 0},
    {207006, "this user may not use the device", TENON_BACKEND_FAILED},
    {207018, "the device is out of memory", TENON_OUT_OF_MEMORY},
    {245000, "the device is out of memory", TENON_OUT_OF_MEMORY},
    {500000, "an internal error", 0},
    {500002, "the graph engine failed", 0},
    {507008, "the chip could not be identified; check the driver", TENON_BACKEND_FAILED},
    {507010, "the device has stopped answering", TENON_BACKEND_FAILED},
    {507011, "the model failed on the device", 0},
    {507014, "an AI Core ran out of time", 0},
    {507015, "an AI Core met an exception", 0},
    {507018, "an operator on the AI CPU met an exception", 0},
    {507033, "the device did not start; it may be in another container's use", TENON_BACKEND_FAILED},
    {507899, "the driver failed; `tenon backends` may say why", TENON_BACKEND_FAILED},
    {545001, "the model could not be loaded", 0},
};

tenon_status ascend_status_of(int code) {
  for (size_t i = 0; i < TENON_COUNT_OF(known); i++)
    if (known[i].code == code) return known[i].status;
  return TENON_OK;
}

tenon_status ascend_explain(const tenon_core *core, const acl_api *api, int code, tenon_status failure,
                            const char *what, tenon_report *report) {
  if (!code) return TENON_OK;
  char meaning[128] = "";
  for (size_t i = 0; i < TENON_COUNT_OF(known); i++)
    if (known[i].code == code) snprintf(meaning, sizeof meaning, ": %s", known[i].meaning);
  if (ascend_status_of(code)) failure = ascend_status_of(code);
  const char *words = api->aclGetRecentErrMsg ? api->aclGetRecentErrMsg() : NULL;
  if (!words) words = "";
  return core->fail(report, failure, "%s (error %d%s)%s%s", what, code, meaning, words[0] ? ". " : "", words);
}
