/* Reads what an MNN session does not tell, or does not check, from the model's file. */
#ifndef TENON_MNN_FILE_H
#define TENON_MNN_FILE_H

#include <algorithm>
#include <fstream>
#include <map>

#include "../backends/flatbuffer.h"
#include "module.h"

class MnnFile {
  enum { NET_OPERATORS = 3, NET_SOURCE = 6, NET_TENSOR_NAMES };
  enum { OPERATOR_KIND = 1, OPERATOR_PARAMETERS, OPERATOR_OUTPUTS = 4 };
  enum { KIND_INPUT = 21, SOURCE_TENSORFLOW = 1, SOURCE_TFLITE };

  flat file;
  uint64_t weights_size = 0; /* that its separate file must have */

  void read_input(flat_table entry) {
    flat_vector names = flat_list(&file, flat_root(&file), NET_TENSOR_NAMES, 4);
    uint32_t tensor = static_cast<uint32_t>(flat_int(&file, flat_list(&file, entry, OPERATOR_OUTPUTS, 4), 0));
    flat_vector dims = flat_list(&file, flat_child(&file, entry, OPERATOR_PARAMETERS), 0, 4);
    std::vector<int> &shape = input_shapes[flat_string_at(&file, flat_item(&file, names, tensor))];
    shape.clear();
    /* One more than a port can have is enough to refuse it. */
    for (uint32_t axis = 0; axis < dims.count && axis <= TENON_MAX_RANK; axis++)
      shape.push_back(flat_int(&file, dims, axis));
  }

  /* A constant, a convolution, a scale or a layer norm has an offset and then the sizes of its parts. */
  void read_weights(flat_table entry, uint64_t kind) {
    for (auto [known, field] : {std::pair{7u, 9u}, {9u, 6u}, {58u, 3u}, {88u, 5u}}) {
      if (kind != known) continue;
      flat_vector parts = flat_list(&file, flat_child(&file, entry, OPERATOR_PARAMETERS), field, 8);
      uint64_t end = 0;
      for (size_t i = 0; i < parts.count; i++) end += flat_read(&file, parts.start + 8 * i, 8);
      weights_size = std::max(weights_size, end);
    }
  }

public:
  /* A session shows a dynamic batch as 1. */
  std::map<std::string, std::vector<int>> input_shapes;
  /* It came from a framework that has only that order. */
  bool is_nchw;

  explicit MnnFile(const tenon_file &source) : file(flat_over(source.data, source.size)) {
    flat_vector operators = flat_list(&file, flat_root(&file), NET_OPERATORS, 4);
    for (uint32_t i = 0; i < operators.count; i++) {
      flat_table entry = flat_item(&file, operators, i);
      uint64_t kind = flat_number(&file, entry, OPERATOR_KIND, 1);
      if (kind == KIND_INPUT) read_input(entry);
      read_weights(entry, kind);
    }
    uint64_t origin = flat_number(&file, flat_root(&file), NET_SOURCE, 1);
    is_nchw = origin != SOURCE_TENSORFLOW && origin != SOURCE_TFLITE;
    if (flat_is_tangled(&file)) throw Failure{TENON_LIMIT_EXCEEDED, FLAT_TANGLED};
    if (file.broken || !operators.count)
      throw Failure{TENON_INVALID_MODEL, "the file is truncated, damaged or not an MNN model"};
  }

  /* MNN would carry on with whatever its memory held. `path` may be NULL. */
  void check_weights(const char *path) const {
    if (!weights_size) return;
    if (!path)
      throw Failure{TENON_INVALID_MODEL,
                    "its weights are in a .mnn.weight file, which must be beside it on disk"};
    std::streamoff size = std::ifstream(path, std::ios::binary | std::ios::ate).tellg();
    if (size < 0 || static_cast<uint64_t>(size) < weights_size)
      throw Failure{TENON_INVALID_MODEL,
                    std::string("its weights, ") + path + ", are truncated or cannot be read"};
  }
};

#endif
