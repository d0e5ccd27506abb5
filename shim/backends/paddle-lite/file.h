/* Checks a .nb file, and reads its program. Paddle Lite ends the process at whatever it dislikes,
   and tells no shapes before a run.

   The file is a 16-bit format version, the converter's version in 16 bytes, the size of the program in 8, the
   program as a FlatBuffer, and the weights. */
#ifndef TENON_PADDLE_LITE_FILE_H
#define TENON_PADDLE_LITE_FILE_H

#include <map>
#include <optional>
#include <set>

#include "../cxx.h"
#include "operator.h"

/* A type's code in a file, and a tensor's own code for it. */
inline const struct ElementType {
  int stored, precision;
  tenon_dtype dtype;
  const char *name;
  const char *spelling; /* in a mangled name, of a C++ type of its size */
} element_types[] = {{0, 6, TENON_BOOL, "bool", "b"},        {1, 8, TENON_INT16, "int16", "s"},
                     {2, 3, TENON_INT32, "int32", "i"},      {3, 7, TENON_INT64, "int64", "l"},
                     {4, 5, TENON_FLOAT16, "float16", "t"},  {5, 1, TENON_FLOAT32, "float32", "f"},
                     {6, 10, TENON_FLOAT64, "float64", "d"}, {20, 9, TENON_UINT8, "uint8", "h"},
                     {21, 2, TENON_INT8, "int8", "a"}};

/* Null for a code that is none of them. */
inline const ElementType *element_type(int64_t stored) {
  for (const ElementType &type : element_types)
    if (type.stored == stored) return &type;
  return nullptr;
}

using Dims = std::vector<int64_t>;
using Values = std::optional<Dims>;

/* What is known of a tensor before a run. Only a few whole numbers, such as make a shape, are kept as values.
   Every number is within the range of an int32. */
struct LiteTensor {
  Values dims, values;

  static LiteTensor of(const Dims &dims, const Values &values) {
    auto is_short = [](const Dims &list, int64_t least) {
      return list.size() <= TENON_MAX_RANK && std::all_of(list.begin(), list.end(), [&](int64_t number) {
               return number >= least && number <= INT32_MAX;
             });
    };
    if (!is_short(dims, 0)) return {};
    bool fits = values && is_short(*values, INT32_MIN) && dims.size() <= 1 &&
                values->size() == static_cast<size_t>(dims.empty() ? 1 : dims[0]);
    return {dims, fits ? values : Values{}};
  }
};

using LiteTensors = std::map<std::string, LiteTensor>;

class LiteFile {
  /* Paddle calls a graph a block. */
  enum { GRAPHS, VARIABLES = 2, OPERATORS };

  std::string program;

public:
  struct Variable {
    int type = -1;
    Dims dims;
  };

  std::map<std::string, Variable> variables; /* of the main graph */
  LiteTensors weights;
  std::vector<std::string> inputs, outputs;
  std::set<std::string> state; /* the weights that a run reads and then changes */
  std::set<std::string> operators;
  std::set<int> targets; /* the kinds of processor that its kernels are for */

  /* `visit` is given each, and whether it is in the main graph. */
  template <class Visit> void each_operator(Visit visit) const {
    flat file = flat_over(program.data(), program.size());
    flat_vector graphs = flat_list(&file, flat_root(&file), GRAPHS, 4);
    for (uint32_t at = 0; at < graphs.count; at++) {
      flat_vector steps = flat_list(&file, flat_item(&file, graphs, at), OPERATORS, 4);
      for (uint32_t i = 0; i < steps.count && !file.broken; i++)
        visit(LiteOperator(&file, flat_item(&file, steps, i)), at == 0);
    }
    check_whole(file);
  }

  LiteFile(const void *data, size_t size) {
    const size_t program_start = 26;
    flat whole = flat_over(data, size);
    uint64_t version = flat_read(&whole, 0, 2), program_size = flat_read(&whole, 18, 8);
    if (size >= 4 && memcmp(data, "VPMN", 4) == 0)
      throw Failure{TENON_UNSUPPORTED, "it is a network binary graph for a VeriSilicon NPU, which shares "
                                       "only its extension with Paddle Lite's files"};
    if (version != 1 && version != 2)
      throw Failure{TENON_INVALID_MODEL, "it is not a .nb file from Paddle Lite 2.7 or later"};
    if (!flat_holds(&whole, program_start, program_size)) throw damaged();
    size_t weights_start = program_start + program_size;
    program.assign(static_cast<const char *>(data) + program_start, program_size);
    read_variables();
    read_operators();
    flat rest = flat_over(whole.data + weights_start, size - weights_start);
    version == 1 ? read_combined_weights(rest) : read_streamed_weights(rest);
    find_state();
  }

private:
  static Failure damaged() { return {TENON_INVALID_MODEL, "the file is truncated or damaged"}; }

  static void check_whole(const flat &file) {
    if (flat_is_tangled(&file)) throw Failure{TENON_LIMIT_EXCEEDED, FLAT_TANGLED};
    if (file.broken) throw damaged();
  }

  /* One more than a port can have is enough to refuse it. */
  static Dims read_dims(flat *file, flat_table tensor, unsigned field) {
    flat_vector stored = flat_list(file, tensor, field, 8);
    Dims dims;
    for (size_t axis = 0; axis < stored.count && axis <= TENON_MAX_RANK; axis++)
      dims.push_back(static_cast<int64_t>(flat_read(file, stored.start + 8 * axis, 8)));
    return dims;
  }

  void read_variables() {
    enum { NAME, TYPE, DENSE = 2, TENSOR = 0, ELEMENT_TYPE = 0, DIMS };
    flat whole = flat_over(program.data(), program.size()), *file = &whole;
    flat_table graph = flat_item(file, flat_list(file, flat_root(file), GRAPHS, 4), 0);
    flat_vector declared = flat_list(file, graph, VARIABLES, 4);
    for (uint32_t i = 0; i < declared.count; i++) {
      flat_table variable = flat_item(file, declared, i),
                 dense = flat_child(file, flat_child(file, variable, TYPE), DENSE);
      if (flat_table tensor = flat_child(file, dense, TENSOR))
        variables[flat_string(file, variable, NAME)] = {
            static_cast<int>(flat_number(file, tensor, ELEMENT_TYPE, 4)), read_dims(file, tensor, DIMS)};
    }
    check_whole(whole);
  }

  void read_operators() {
    std::map<int64_t, std::string> feeds, fetches;
    each_operator([&](const LiteOperator &op, bool is_main) {
      std::string type = op.type();
      operators.insert(type);
      targets.insert(op.target());
      if (!is_main || (type != "feed" && type != "fetch")) return;
      std::vector<const char *> names = type == "feed" ? op.outputs("Out") : op.inputs("X");
      if (names.empty() || !(type == "feed" ? feeds : fetches).emplace(op.integer("col"), names[0]).second)
        throw damaged();
    });
    if (fetches.empty()) throw damaged();
    inputs = in_order(feeds);
    outputs = in_order(fetches);
  }

  void find_state() {
    std::map<std::string, bool> is_read_first;
    each_operator([&](const LiteOperator &op, bool is_main) {
      if (!is_main) return;
      op.each_input([&](const char *, const char *name) { is_read_first.emplace(name, true); });
      for (const char *name : op.outputs("Out"))
        if (is_read_first.emplace(name, false).first->second && weights.count(name)) state.insert(name);
    });
  }

  static std::vector<std::string> in_order(const std::map<int64_t, std::string> &columns) {
    std::vector<std::string> names;
    for (const auto &[column, name] : columns) {
      if (column != static_cast<int64_t>(names.size())) throw damaged();
      names.push_back(name);
    }
    return names;
  }

  void read_weight(flat *file, flat_table weight) {
    enum { NAME = 1, VARIABLE = 3, DIMS = 2, TYPE, DATA, INT32 = 2 };
    flat_table tensor = flat_child(file, weight, VARIABLE);
    flat_vector data = flat_list(file, tensor, DATA, 1);
    Values values;
    if (flat_number(file, tensor, TYPE, 4) == INT32 && data.count <= 4 * TENON_MAX_RANK) {
      values.emplace();
      for (size_t at = 0; at + 4 <= data.count; at += 4)
        values->push_back(static_cast<int32_t>(flat_read(file, data.start + at, 4)));
    }
    weights[flat_string(file, weight, NAME)] = LiteTensor::of(read_dims(file, tensor, DIMS), values);
    if (file->broken || !tensor) throw damaged();
  }

  void read_combined_weights(flat file) {
    flat_vector stored = flat_list(&file, flat_root(&file), 0, 4);
    for (uint32_t i = 0; i < stored.count; i++) read_weight(&file, flat_item(&file, stored, i));
    if (file.broken) throw damaged();
  }

  /* A version, two sized headers of which the second starts with the count, and then a record for each:
     its size, where in it the FlatBuffer starts, and that. */
  void read_streamed_weights(flat file) {
    size_t at = 4 + flat_read(&file, 2, 2);
    uint64_t count = flat_read(&file, at + 2, 2);
    at += 2 + flat_read(&file, at, 2);
    for (uint64_t i = 0; i < count; i++) {
      size_t size = flat_read(&file, at, 4), start = flat_read(&file, at + 4, 4);
      if (start < 4 || start > size || !flat_holds(&file, at + 4, size)) throw damaged();
      flat record = flat_over(file.data + at + 4 + start, size - start);
      read_weight(&record, flat_root(&record));
      at += 4 + size;
    }
    if (!flat_holds(&file, at, 0) || file.broken || flat_read(&file, 0, 2) != 0) throw damaged();
  }
};

#endif
