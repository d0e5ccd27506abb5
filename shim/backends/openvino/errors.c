/* OpenVINO's failures as statuses and messages. It has one status for nearly all, so its words decide. */
#include "../tflite/fields.h"
#include "openvino.h"

/* These two leave no message, so the last one would be another failure's. */
enum { NO_ARGUMENT = -14, UNKNOWN_IN_C = -15 };

/* Each format's reader puts the operators that it lacks between two of these. */
static const char *const around_operators[][2] = {{"No conversion rule found for operations: ", "\n"},
                                                  {"No translator found for ", " node"},
                                                  {"No creator found for ", " node"},
                                                  {"contain the operation with type: ", "\n"},
                                                  {"Cannot create ", " layer "}};

/* A reader says these of a file that it has parsed, and cannot translate. */
static const char *const signs_of_lack[] = {"OpConversionFailure", "OpValidationFailure",
                                            "Unexpected type",     "Unsupported type",
                                            "Not Implemented",     "tflite_transformations"};

/* The last message, less the lines that only say where it passed through. NULL if there is none. */
static char *take_message(const ov_runtime *api, int status) {
  /* A slash follows, of either kind. */
  static const char passing[] = "Exception from src";
  char *message = status == NO_ARGUMENT || status == UNKNOWN_IN_C ? NULL : (char *)api->get_last_err_msg();
  for (char *line; message && (line = strstr(message, passing));) {
    const char *end = line + strcspn(line, "\n");
    if (*end) end++;
    memmove(line, end, strlen(end) + 1);
  }
  return message;
}

static tenon_status fail_with(const ov_runtime *api, const char *message, tenon_status failure,
                              tenon_report *report) {
  return api->core->fail(report, failure, "%s", message && *message ? message : "OpenVINO gave no reason");
}

tenon_status ov_check(const ov_runtime *api, int status, tenon_status failure, tenon_report *report) {
  if (!status) return TENON_OK;
  char *message = take_message(api, status);
  fail_with(api, message, failure, report);
  api->free(message);
  return failure;
}

static bool has_tflite_variables(const ov_source *source) {
  enum { IS_VARIABLE = 5, RESOURCE = 13 };
  flat file = flat_over(source->data, source->size);
  if (!is_tflite(&file)) return false;
  flat_vector tensors = flat_list(&file, flat_item(&file, subgraphs_of(&file), 0), SUBGRAPH_TENSORS, 4);
  for (uint32_t i = 0; i < tensors.count; i++) {
    flat_table tensor = flat_item(&file, tensors, i);
    if (flat_number(&file, tensor, IS_VARIABLE, 1) || flat_number(&file, tensor, TENSOR_TYPE, 1) == RESOURCE)
      return true;
  }
  return false;
}

static tenon_status explain_reading(const ov_runtime *api, const char *message, const ov_source *source,
                                    tenon_report *report) {
  for (size_t i = 0; i < TENON_COUNT_OF(around_operators); i++) {
    const char *names = strstr(message, around_operators[i][0]);
    const char *end = names ? strstr(names += strlen(around_operators[i][0]), around_operators[i][1]) : NULL;
    if (end)
      return api->core->fail(report, TENON_UNSUPPORTED, "OpenVINO %s lacks the operator %.*s", api->version,
                             (int)(end - names), names);
  }
  if (strstr(message, "FrontEnd API failed") && has_tflite_variables(source))
    return api->core->fail(report, TENON_UNSUPPORTED,
                           "it keeps state in TFLite's variables, which OpenVINO %s cannot read",
                           api->version);
  bool is_lack = false;
  for (size_t i = 0; i < TENON_COUNT_OF(signs_of_lack); i++)
    is_lack |= strstr(message, signs_of_lack[i]) != NULL;
  return fail_with(api, message, is_lack ? TENON_UNSUPPORTED : TENON_INVALID_MODEL, report);
}

tenon_status ov_check_reading(const ov_runtime *api, int status, const ov_source *source,
                              tenon_report *report) {
  if (!status) return TENON_OK;
  char *message = take_message(api, status);
  tenon_status failure = explain_reading(api, message ? message : "", source, report);
  api->free(message);
  return failure;
}

bool ov_refused_open_rank(const ov_runtime *api) {
  const char *message = api->get_last_err_msg();
  bool is_refusal = message && strstr(message, "dynamic rank");
  api->free(message);
  return is_refusal;
}
