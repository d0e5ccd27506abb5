/* What the core is told of a model's inputs and outputs. */
#include "tflite.h"

static const char *name_of_type(int code) {
  static const char *const names[] = {[8] = "complex64", [11] = "complex128",    [13] = "resource",
                                      [14] = "variant",  [17] = "int4",          [19] = "int2",
                                      [20] = "uint4",    [21] = "float8_e4m3fn", [22] = "float8_e5m2"};
  return (size_t)code < TENON_COUNT_OF(names) && names[code] ? names[code] : "of a newer schema";
}

tenon_status tflite_check_ports(const tflite_model *model, tenon_report *report) {
  for (const tflite_graph *graph = model->graphs; graph < model->graphs + model->graph_count; graph++)
    for (size_t i = 0; i < graph->count; i++) {
      const tflite_port *port = &graph->ports[i];
      bool is_output = i >= graph->input_count;
      if (port->info.dtype == TENON_DTYPE_COUNT)
        return tenon_unsupported_type(model->core, report, is_output, port->info.name,
                                      name_of_type(port->file_type));
      if (port->info.rank > TENON_MAX_RANK)
        return model->core->fail(report, TENON_LIMIT_EXCEEDED, "its %s \"%s\" has over %d dimensions",
                                 is_output ? "output" : "input", port->info.name, TENON_MAX_RANK);
    }
  return TENON_OK;
}

/* A converter cannot tell what a custom operator makes, so the file's shape gives way to a prepared one. */
static void correct_output(const tflite_model *model, tflite_port *port, const tfl_tensor *prepared) {
  tenon_port *info = &port->info;
  tenon_value shape;
  if (!prepared || !tflite_read_shape(model, port, prepared, &shape)) {
    if (!info->rank && !port->has_rank) info->rank = -1;
    return;
  }
  for (uint32_t axis = 0; axis < shape.rank; axis++)
    if (info->rank != (int32_t)shape.rank || info->dims[axis] >= 0) info->dims[axis] = shape.dims[axis];
  info->rank = (int32_t)shape.rank;
}

tenon_status tflite_describe(tflite_model *model, tenon_report *report) {
  for (tflite_graph *graph = model->graphs; graph < model->graphs + model->graph_count; graph++) {
    const tfl_context *context = tflite_context(model, graph);
    bool knows_shapes = context && graph->is_prepared && !tflite_defers_shapes(model, graph);
    model->core->add_graph(report, graph->name);
    if (graph->is_stateful) model->core->set_stateful(report);
    for (size_t i = 0; i < graph->count; i++) {
      tflite_port *port = &graph->ports[i];
      bool is_output = i >= graph->input_count;
      if (is_output) correct_output(model, port, knows_shapes ? &context->tensors[port->tensor] : NULL);
      port->info.resizable = !model->is_on_device;
      port->info.zero_copy = model->runtime->interface == &tflite_litert && !model->is_on_device &&
                             port->info.dtype != TENON_STRING &&
                             (is_output || !tflite_spoils_input(model, port));
      TENON_TRY(
          tflite_add_port(model->core, report, is_output, &port->info, port->file_type, &port->quantization));
    }
  }
  return TENON_OK;
}
