/* The quantisation of an input or output, from the bytes of a .tflite file. */
#ifndef TENON_TFLITE_QUANTIZATION_H
#define TENON_TFLITE_QUANTIZATION_H

#include "../flatbuffer.h"
#include "../support.h"

/* All zeros is none. The lists are in the file's bytes, and need not be aligned. */
typedef struct tflite_quantization {
  uint32_t count, axis;
  const uint8_t *scales;      /* floats */
  const uint8_t *zero_points; /* int64s, of which there can be fewer: the last then stands for the rest */
  uint32_t zero_point_count;
} tflite_quantization;

tflite_quantization tflite_quantization_of(flat *file, flat_table tensor);

/* That of the main subgraph's input or output whose tensor has this name, or else of the one at `position`.
   `name` may be NULL. Bytes that are no TFLite model have none. */
tflite_quantization tflite_find_quantization(const void *data, size_t size, bool is_output, const char *name,
                                             size_t position);

/* As add_tensor_port. A port of whole numbers gets the quantisation, per tensor or per channel. */
tenon_status tflite_add_port(const tenon_core *core, tenon_report *report, bool is_output, tenon_port *port,
                             int code, const tflite_quantization *quantization);

#endif
