/* The fields of a .tflite file's tables, by their places in the schema. */
#ifndef TENON_TFLITE_FIELDS_H
#define TENON_TFLITE_FIELDS_H

#include "../flatbuffer.h"

enum { MODEL_CODES = 1, MODEL_SUBGRAPHS, MODEL_DESCRIPTION, MODEL_BUFFERS, MODEL_SIGNATURES = 7 };
enum { SUBGRAPH_TENSORS, SUBGRAPH_INPUTS, SUBGRAPH_OUTPUTS, SUBGRAPH_OPERATORS, SUBGRAPH_NAME };
enum { TENSOR_SHAPE, TENSOR_TYPE, TENSOR_BUFFER, TENSOR_NAME, TENSOR_QUANTIZATION, TENSOR_SIGNATURE = 7 };
enum { QUANTIZATION_SCALES = 2, QUANTIZATION_ZERO_POINTS, QUANTIZATION_AXIS = 6 };
enum { OPERATOR_CODE, OPERATOR_INPUTS, OPERATOR_OUTPUTS };
enum { CODE_SHORT, CODE_NAME, CODE_LONG = 3 };
enum { BUFFER_DATA, BUFFER_OFFSET, BUFFER_SIZE };
enum { SIGNATURE_INPUTS, SIGNATURE_OUTPUTS, SIGNATURE_KEY, SIGNATURE_SUBGRAPH = 4 };
enum { ENTRY_NAME, ENTRY_TENSOR };

static inline bool is_tflite(const flat *file) {
  return file->size >= 8 && memcmp(file->data + 4, "TFL3", 4) == 0;
}

static inline flat_vector subgraphs_of(flat *file) {
  return flat_list(file, flat_root(file), MODEL_SUBGRAPHS, 4);
}

#endif
