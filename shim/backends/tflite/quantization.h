/* The quantisation of an input or output, from the bytes of a .tflite file. OpenVINO's module uses it too. */
#ifndef TENON_TFLITE_QUANTIZATION_H
#define TENON_TFLITE_QUANTIZATION_H

#include "../../support.h"
#include "../flatbuffer.h"
#include "fields.h"

/* All zeros is none. The lists are in the file's bytes, and need not be aligned. */
typedef struct tflite_quantization {
  uint32_t count, axis;
  const uint8_t *scales;      /* floats */
  const uint8_t *zero_points; /* int64s, of which there can be fewer: the last then stands for the rest */
  uint32_t zero_point_count;
} tflite_quantization;

static inline tflite_quantization tflite_quantization_of(flat *file, flat_table tensor) {
  flat_table table = flat_child(file, tensor, TENSOR_QUANTIZATION);
  flat_vector scales = flat_list(file, table, QUANTIZATION_SCALES, 4);
  flat_vector zero_points = flat_list(file, table, QUANTIZATION_ZERO_POINTS, 8);
  if (!scales.count) return (tflite_quantization){0};
  return (tflite_quantization){.count = scales.count,
                               .axis = (uint32_t)flat_number(file, table, QUANTIZATION_AXIS, 4),
                               .scales = file->data + scales.start,
                               .zero_points = zero_points.count ? file->data + zero_points.start : NULL,
                               .zero_point_count = zero_points.count};
}

/* Finds the quantisation of the main subgraph's input or output whose tensor has this name, or else of the
   one at `position`. `name` may be NULL. Bytes that are no TFLite model have none. */
static inline tflite_quantization tflite_find_quantization(const void *data, size_t size, bool is_output,
                                                           const char *name, size_t position) {
  flat file = flat_over(data, size);
  if (!is_tflite(&file)) return (tflite_quantization){0};
  flat_table graph = flat_item(&file, subgraphs_of(&file), 0);
  flat_vector tensors = flat_list(&file, graph, SUBGRAPH_TENSORS, 4);
  flat_vector ports = flat_list(&file, graph, is_output ? SUBGRAPH_OUTPUTS : SUBGRAPH_INPUTS, 4);
  flat_table found = 0;
  for (uint32_t i = 0; i < ports.count; i++) {
    flat_table tensor = flat_item(&file, tensors, (uint32_t)flat_int(&file, ports, i));
    bool is_named = name && strcmp(flat_string(&file, tensor, TENSOR_NAME), name) == 0;
    if (is_named) return tflite_quantization_of(&file, tensor);
    if (i == position) found = tensor;
  }
  return tflite_quantization_of(&file, found);
}

static inline int64_t zero_point_at(const tflite_quantization *self, uint32_t index) {
  int64_t value = 0;
  size_t count = self->zero_point_count;
  if (count) memcpy(&value, self->zero_points + 8 * (index < count ? index : count - 1), sizeof value);
  return value;
}

static inline tenon_status report_channels(const tenon_core *core, tenon_report *report,
                                           const tenon_port *port, const tflite_quantization *self) {
  if ((int64_t)self->axis >= port->rank ||
      (port->dims[self->axis] >= 0 && port->dims[self->axis] != self->count))
    return core->fail(report, TENON_INVALID_MODEL, "the %u scales of \"%s\" do not match its axis %u",
                      self->count, port->name, self->axis);
  int64_t *zero_points = malloc(self->count * (sizeof(int64_t) + sizeof(float)));
  if (!zero_points) return tenon_out_of_memory(core, report);
  float *scales = memcpy(zero_points + self->count, self->scales, self->count * sizeof(float));
  for (uint32_t i = 0; i < self->count; i++) zero_points[i] = zero_point_at(self, i);
  core->set_channel_quantization(report, self->axis, scales, zero_points, self->count);
  free(zero_points);
  return TENON_OK;
}

/* Does what tenon_add_tensor_port does, and gives a port of whole numbers its quantisation. */
static inline tenon_status tflite_add_port(const tenon_core *core, tenon_report *report, bool is_output,
                                           tenon_port *port, int code,
                                           const tflite_quantization *quantization) {
  uint32_t count = port->dtype >= TENON_INT8 && port->dtype <= TENON_UINT64 ? quantization->count : 0;
  if (count == 1) {
    float scale;
    memcpy(&scale, quantization->scales, sizeof scale);
    port->scale = scale;
    port->zero_point = zero_point_at(quantization, 0);
  }
  TENON_TRY(tenon_add_tensor_port(core, report, is_output, port, code));
  return count > 1 ? report_channels(core, report, port, quantization) : TENON_OK;
}

#endif
