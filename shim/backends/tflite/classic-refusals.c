/* What older releases of the classic library take without complaint, but cannot run. */
#include <limits.h>
#include <stdio.h>

#include "fields.h"
#include "tflite.h"

enum { FILE_FLOAT32 = 0 };

/* With a scale for each channel of their weights, these give zeros before those minor releases of 2. */
static const struct {
  int code;
  const char *name;
  unsigned first_for_integers, first_for_floats; /* by the type of its first input */
} per_channel[] = {
    {OP_FULLY_CONNECTED, "FULLY_CONNECTED", 10, 16},
    {OP_EMBEDDING_LOOKUP, "EMBEDDING_LOOKUP", 18, 18},
    {OP_BATCH_MATMUL, "BATCH_MATMUL", 19, 19},
};

static tenon_status check_scales(const tflite_model *model, flat *file, flat_vector tensors,
                                 flat_table operation, unsigned minor, tenon_report *report) {
  size_t kind = 0;
  while (kind < TENON_COUNT_OF(per_channel) && (uint64_t)per_channel[kind].code != code_of(file, operation))
    kind++;
  if (kind == TENON_COUNT_OF(per_channel)) return TENON_OK;
  flat_vector inputs = flat_list(file, operation, OPERATOR_INPUTS, 4);
  flat_table data = flat_item(file, tensors, (uint32_t)flat_int(file, inputs, 0)),
             weights = flat_item(file, tensors, (uint32_t)flat_int(file, inputs, 1));
  unsigned first = flat_number(file, data, TENSOR_TYPE, 1) == FILE_FLOAT32
                       ? per_channel[kind].first_for_floats
                       : per_channel[kind].first_for_integers;
  if (minor >= first || tflite_quantization_of(file, weights).count < 2 ||
      flat_number(file, weights, TENSOR_TYPE, 1) == FILE_FLOAT32)
    return TENON_OK;
  return model->core->fail(
      report, TENON_UNSUPPORTED,
      "TensorFlow Lite %s gives wrong numbers for a %s whose weights have a scale for each "
      "channel, as \"%s\" has. Use 2.%u or later, or LiteRT",
      model->runtime->version, per_channel[kind].name, flat_string(file, weights, TENSOR_NAME), first);
}

/* A release that does not know of weights behind the FlatBuffer takes them for ordinary tensors. */
static tenon_status check_weights(const tflite_model *model, flat *file, uint32_t subgraph,
                                  tenon_report *report) {
  const tfl_context *context = model->subgraphs[subgraph].context;
  flat_vector tensors = list_in_subgraph(file, subgraph, SUBGRAPH_TENSORS);
  for (uint32_t i = 0; context && i < tensors.count && i < context->tensor_count; i++) {
    flat_table buffer = flat_item(file, flat_list(file, flat_root(file), MODEL_BUFFERS, 4),
                                  flat_number(file, flat_item(file, tensors, i), TENSOR_BUFFER, 4));
    if (flat_number(file, buffer, BUFFER_OFFSET, 8) > 1 && flat_number(file, buffer, BUFFER_SIZE, 8) &&
        context->tensors[i].allocation != TFL_IN_FILE)
      return model->core->fail(report, TENON_UNSUPPORTED,
                               "it keeps its weights behind the FlatBuffer, where TensorFlow Lite %s cannot "
                               "read them. Use a newer build, or LiteRT",
                               model->runtime->version);
  }
  return TENON_OK;
}

tenon_status tflite_check_release(const tflite_model *model, tenon_report *report) {
  flat file = tflite_bytes(model);
  unsigned minor;
  if (sscanf(model->runtime->version, "2.%u", &minor) != 1) minor = UINT_MAX;
  for (uint32_t i = 0; i < model->subgraph_count; i++) {
    TENON_TRY(check_weights(model, &file, i, report));
    flat_vector tensors = list_in_subgraph(&file, i, SUBGRAPH_TENSORS);
    flat_vector operations = list_in_subgraph(&file, i, SUBGRAPH_OPERATORS);
    for (uint32_t at = 0; at < operations.count; at++)
      TENON_TRY(check_scales(model, &file, tensors, flat_item(&file, operations, at), minor, report));
  }
  return TENON_OK;
}
