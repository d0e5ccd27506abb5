/* Which of the NPU's cores run a model. */
#include "rknn.h"

#define MOST_CORES 3

static bool takes(const rk_model *model, uint32_t mask) {
  return model->api->set_core_mask && model->api->set_core_mask(model->context, mask) >= 0;
}

/* No call counts them, but a core that the chip lacks is refused; on a chip with one, every mask is. */
static int count_cores(const rk_model *model) {
  int count = MOST_CORES;
  while (count > 1 && !takes(model, 1u << (count - 1))) count--;
  return count;
}

static tenon_status set_named_cores(const rk_model *model, uint32_t mask, tenon_report *report) {
  if (!model->api->set_core_mask)
    return model->core->fail(report, TENON_UNSUPPORTED,
                             "rknn.cores needs rknn_set_core_mask, which this library lacks");
  if (takes(model, mask)) return TENON_OK;
  int count = count_cores(model);
  uint32_t present = (1u << count) - 1;
  /* Libraries before 2.0 have no mask for all. */
  if (mask == RK_ALL_CORES) mask = present;
  if (mask & ~present)
    return model->core->fail(report, TENON_UNSUPPORTED,
                             "rknn.cores names a core that this NPU lacks: it has %d, numbered from 0",
                             count);
  if (count == 1) return TENON_OK;
  return rk_check(model, model->api->set_core_mask(model->context, mask), "rknn_set_core_mask", report);
}

tenon_status rk_choose_cores(rk_model *model, const tenon_request *request, tenon_report *report) {
  int mask = tenon_option_number(request, "cores", RK_ANY_CORE),
      instance = tenon_option_number(request, "instance", -1);
  if (mask != RK_ANY_CORE) return set_named_cores(model, (uint32_t)mask, report);
  int count = instance < 0 ? 1 : count_cores(model);
  if (count == 1) return TENON_OK;
  model->has_hinted_core = true;
  if (!takes(model, 1u << instance % count)) takes(model, RK_ANY_CORE);
  return TENON_OK;
}

tenon_status rk_execute(rk_model *model, tenon_report *report) {
  int code = model->api->run(model->context, NULL);
  /* Some RK3588s are sold with a core turned off, which the driver refuses only when it is given a job. */
  if (code < 0 && model->has_hinted_core && takes(model, RK_ANY_CORE)) {
    model->core->log(TENON_LOG_INFO,
                     "RKNN could not run on this instance's core, and now chooses one itself");
    code = model->api->run(model->context, NULL);
  }
  model->has_hinted_core = false;
  return rk_check(model, code, "rknn_run", report);
}
