/* Checks a .nb file, and reads its inputs and outputs. Paddle Lite ends the process at whatever it dislikes,
   and tells no shapes before a run.

   The file is a 16-bit format version, the converter's version in 16 bytes, the size of the program in 8, the
   program as a FlatBuffer, and the weights. */
#ifndef TENON_PADDLE_LITE_FILE_H
#define TENON_PADDLE_LITE_FILE_H

#include <map>
#include <set>
#include <sstream>

#include "../backends/flatbuffer.h"
#include "module.h"

class LiteFile {
public:
  struct Variable {
    int type = -1;
    std::vector<int64_t> dims;
  };

  std::map<std::string, Variable> variables;
  std::set<std::string> operators;
  std::set<int> targets; /* the kinds of processor that its kernels are for */

  LiteFile(const void *data, size_t size) {
    const size_t program_start = 26;
    flat whole = flat_over(data, size);
    uint64_t version = flat_read(&whole, 0, 2), program_size = flat_read(&whole, 18, 8);
    if (version != 1 && version != 2)
      throw Failure{TENON_INVALID_MODEL, "it is not a .nb file from Paddle Lite 2.7 or later"};
    if (!flat_holds(&whole, program_start, program_size)) throw damaged();
    size_t weights_start = program_start + program_size;
    read_program(flat_over(whole.data + program_start, program_size));
    (version == 1 ? check_combined_weights
                  : check_streamed_weights)(flat_over(whole.data + weights_start, size - weights_start));
  }

private:
  static Failure damaged() { return {TENON_INVALID_MODEL, "the file is truncated or damaged"}; }

  void read_variable(flat *file, flat_table variable) {
    enum { NAME, TYPE, DENSE = 2, TENSOR = 0, ELEMENT_TYPE = 0, DIMS };
    flat_table tensor = flat_child(file, flat_child(file, flat_child(file, variable, TYPE), DENSE), TENSOR);
    if (!tensor) return;
    Variable &entry = variables[flat_string(file, variable, NAME)] = {};
    entry.type = static_cast<int>(flat_number(file, tensor, ELEMENT_TYPE, 4));
    flat_vector dims = flat_list(file, tensor, DIMS, 8);
    /* One more than a port can have is enough to refuse it. */
    for (size_t axis = 0; axis < dims.count && axis <= TENON_MAX_RANK; axis++)
      entry.dims.push_back(static_cast<int64_t>(flat_read(file, dims.start + 8 * axis, 8)));
  }

  /* Its kernel is named as "operator/alias/target/precision/layout". */
  void read_operator(flat *file, flat_table entry) {
    enum { TYPE, ATTRIBUTES = 3, NAME = 0, TEXT = 4 };
    operators.insert(flat_string(file, entry, TYPE));
    flat_vector attributes = flat_list(file, entry, ATTRIBUTES, 4);
    for (uint32_t i = 0; i < attributes.count; i++) {
      flat_table attribute = flat_item(file, attributes, i);
      if (strcmp(flat_string(file, attribute, NAME), "__@kernel_type_attr@__") != 0) continue;
      std::istringstream kernel(flat_string(file, attribute, TEXT));
      std::string part;
      for (int read = 0; read < 3; read++) std::getline(kernel, part, '/');
      targets.insert(atoi(part.c_str()));
    }
  }

  void read_program(flat file) {
    enum { BLOCKS, VARIABLES = 2, OPERATORS };
    flat_vector blocks = flat_list(&file, flat_root(&file), BLOCKS, 4);
    for (uint32_t at = 0; at < blocks.count; at++) {
      flat_table block = flat_item(&file, blocks, at);
      flat_vector declared = flat_list(&file, block, VARIABLES, 4),
                  steps = flat_list(&file, block, OPERATORS, 4);
      for (uint32_t i = 0; at == 0 && i < declared.count; i++)
        read_variable(&file, flat_item(&file, declared, i));
      for (uint32_t i = 0; i < steps.count; i++) read_operator(&file, flat_item(&file, steps, i));
    }
    if (flat_is_tangled(&file)) throw Failure{TENON_LIMIT_EXCEEDED, FLAT_TANGLED};
    if (file.broken || operators.empty()) throw damaged();
  }

  static void check_weight(flat *file, flat_table weight) {
    enum { NAME = 1, VARIABLE = 3, DIMS = 2, DATA = 4 };
    flat_table tensor = flat_child(file, weight, VARIABLE);
    flat_string(file, weight, NAME);
    flat_list(file, tensor, DIMS, 8);
    flat_list(file, tensor, DATA, 1);
    if (file->broken || !tensor) throw damaged();
  }

  static void check_combined_weights(flat file) {
    flat_vector weights = flat_list(&file, flat_root(&file), 0, 4);
    for (uint32_t i = 0; i < weights.count; i++) check_weight(&file, flat_item(&file, weights, i));
    if (file.broken) throw damaged();
  }

  /* A version, two sized headers of which the second starts with the count, and then a record for each:
     its size, where in it the FlatBuffer starts, and that. */
  static void check_streamed_weights(flat file) {
    size_t at = 4 + flat_read(&file, 2, 2);
    uint64_t count = flat_read(&file, at + 2, 2);
    at += 2 + flat_read(&file, at, 2);
    for (uint64_t i = 0; i < count; i++) {
      size_t size = flat_read(&file, at, 4), start = flat_read(&file, at + 4, 4);
      if (start < 4 || start > size || !flat_holds(&file, at + 4, size)) throw damaged();
      flat record = flat_over(file.data + at + 4 + start, size - start);
      check_weight(&record, flat_root(&record));
      at += 4 + size;
    }
    if (!flat_holds(&file, at, 0) || file.broken || flat_read(&file, 0, 2) != 0) throw damaged();
  }
};

#endif
