/* SNPE's errors, and the ownership of its handles. */
#include <pthread.h>

#include "snpe.h"

typedef struct owned_handle {
  void *handle;
  snpe_error (*delete_handle)(void *);
} owned_handle;

/* SNPE is built on QNN, which crashes when two models load at once. `loads_in_turn` would miss a run that
 * builds. */
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;

void snpe_take_turn(void) { pthread_mutex_lock(&turn); }
void snpe_end_turn(void) { pthread_mutex_unlock(&turn); }

static const char *advice_for(snpe_error error) {
  switch (error) {
    case SNPE_OTHER_FORMAT_VERSION:
      return ". Convert the model again with this SDK; SNPE 2 reads no DLC of SNPE 1";
    case SNPE_NO_SUCH_NAME:
    case SNPE_NO_SUCH_OUTPUT:
      return ". snpe.outputs takes tensors' names, and snpe.outputLayers layers' names";
    case SNPE_NO_SUCH_RUNTIME:
    case SNPE_NO_DSP_STUB:
    case SNPE_DSP_UNREACHABLE: return ". `tenon backends snpe` checks the device's libraries and permissions";
    case SNPE_DSP_CRASHED: return ". The DSP has restarted, so open the model again";
    default: return "";
  }
}

static tenon_status report_error(const snpe_api *api, snpe_error error, tenon_status failure,
                                 const char *what, tenon_report *report) {
  const char *words = api->ErrorCode_GetLastErrorString();
  tenon_status status = api->core->fail(report, error == SNPE_NO_MEMORY ? TENON_OUT_OF_MEMORY : failure,
                                        "%s%s. SNPE says (error %d): %s", what, advice_for(error), (int)error,
                                        words && words[0] ? words : "nothing more");
  /* It would be taken for the reason of a later failure that gives none. */
  api->ErrorCode_clearLastErrorCode();
  return status;
}

tenon_status snpe_fail(const snpe_api *api, tenon_status failure, const char *what, tenon_report *report) {
  return report_error(api, api->ErrorCode_getLastErrorCode(), failure, what, report);
}

tenon_status snpe_check(const snpe_api *api, snpe_error error, const char *what, tenon_report *report) {
  return error ? report_error(api, error, TENON_BACKEND_FAILED, what, report) : TENON_OK;
}

tenon_status snpe_own(snpe_model *model, void *handle, snpe_error (*delete_handle)(void *), const char *what,
                      tenon_report *report) {
  if (!handle) return snpe_fail(model->api, TENON_BACKEND_FAILED, what, report);
  owned_handle entry = {handle, delete_handle};
  if (model->core->append(&model->owned, &entry, sizeof entry)) return TENON_OK;
  delete_handle(handle);
  return tenon_out_of_memory(model->core, report);
}

tenon_status snpe_release(snpe_model *model, size_t kept_bytes, tenon_report *report) {
  snpe_error error = SNPE_OK;
  model->is_ready = false;
  snpe_take_turn();
  while (!error && model->owned.size > kept_bytes) {
    const owned_handle *newest = (const owned_handle *)(model->owned.data + model->owned.size) - 1;
    if (!(error = newest->delete_handle(newest->handle))) model->owned.size -= sizeof *newest;
  }
  snpe_end_turn();
  return snpe_check(model->api, error, "one of SNPE's objects was not deleted", report);
}
