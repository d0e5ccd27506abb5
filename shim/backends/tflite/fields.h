/* The fields of a .tflite file's tables, by their places in the schema. */
#ifndef TENON_TFLITE_FIELDS_H
#define TENON_TFLITE_FIELDS_H

#include "../flatbuffer.h"

enum { MODEL_VERSION, MODEL_CODES, MODEL_SUBGRAPHS, MODEL_DESCRIPTION, MODEL_BUFFERS, MODEL_SIGNATURES = 7 };
enum { SUBGRAPH_TENSORS, SUBGRAPH_INPUTS, SUBGRAPH_OUTPUTS, SUBGRAPH_OPERATORS, SUBGRAPH_NAME };
enum { TENSOR_SHAPE, TENSOR_TYPE, TENSOR_BUFFER, TENSOR_NAME, TENSOR_QUANTIZATION };
enum { TENSOR_IS_VARIABLE = 5, TENSOR_SIGNATURE = 7, TENSOR_HAS_RANK, TENSOR_VARIANTS };
enum { QUANTIZATION_SCALES = 2, QUANTIZATION_ZERO_POINTS, QUANTIZATION_AXIS = 6 };
enum { OPERATOR_CODE, OPERATOR_INPUTS, OPERATOR_OUTPUTS };
enum { OPERATOR_OPTIONS = 4, OPERATOR_MUTATED_INPUTS = 7, OPERATOR_INTERMEDIATES };
enum { CALL_ONCE_SUBGRAPH };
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

static inline flat_vector list_in_subgraph(flat *file, size_t subgraph, unsigned field) {
  return flat_list(file, flat_item(file, subgraphs_of(file), subgraph), field, 4);
}

static inline uint64_t code_of(flat *file, flat_table operation) {
  flat_table code = flat_item(file, flat_list(file, flat_root(file), MODEL_CODES, 4),
                              flat_number(file, operation, OPERATOR_CODE, 4));
  uint64_t old = flat_number(file, code, CODE_SHORT, 1), wide = flat_number(file, code, CODE_LONG, 4);
  return old > wide ? old : wide;
}

#endif
