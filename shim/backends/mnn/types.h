/* Works out the dtypes of a model's tensors from its file. The vendor knows them only once it has real
 * shapes. */
#ifndef TENON_MNN_TYPES_H
#define TENON_MNN_TYPES_H

#include "file.h"

namespace mnn {

/* A type as a file has it. MNN computes with 32 bits at most, and holds a bool as an int32. */
struct StoredType {
  const char *name;
  tenon_dtype dtype;
};

inline StoredType stored_type(int code) {
  constexpr tenon_dtype NONE = TENON_DTYPE_COUNT;
  static constexpr StoredType TYPES[] = {
      {"invalid", NONE},       {"float", TENON_FLOAT32},  {"double", TENON_FLOAT32},
      {"int32", TENON_INT32},  {"uint8", TENON_UINT8},    {"int16", TENON_INT16},
      {"int8", TENON_INT8},    {"string", NONE},          {"complex64", NONE},
      {"int64", TENON_INT32},  {"bool", TENON_INT32},     {"qint8", TENON_INT8},
      {"quint8", TENON_UINT8}, {"qint32", TENON_INT32},   {"bfloat16", TENON_BFLOAT16},
      {"qint16", TENON_INT16}, {"quint16", TENON_UINT16}, {"uint16", TENON_UINT16},
      {"complex128", NONE},    {"half", TENON_FLOAT32},   {"resource", NONE},
      {"variant", NONE}};
  return TYPES[static_cast<size_t>(code) < TENON_COUNT_OF(TYPES) ? code : 0];
}

struct TensorType {
  tenon_dtype dtype = TENON_FLOAT32;
  /* It is in NC4HW4, where ArgMax follows Caffe and gives floats. */
  bool is_packed = false;
};

using TensorTypes = std::vector<TensorType>;

class TypeFinder {
  enum { STORED_FLOAT = 1, STORED_INT8 = 6, DEEPEST_NESTING = 64 };

  const MnnFile &file;
  /* A subgraph is typed at its first use. One that is being typed has no entries yet. */
  std::map<const Graph *, TensorTypes> typed;
  int depth = 0;

  static TensorType item(const TensorTypes &types, size_t at) {
    return at < types.size() ? types[at] : TensorType();
  }

  /* The vendor leaves a tensor as float where it has no such type. */
  static tenon_dtype dtype_in(Table table, unsigned field, int usual = 0) {
    tenon_dtype dtype = stored_type(table.integer(field, usual)).dtype;
    return dtype == TENON_DTYPE_COUNT ? TENON_FLOAT32 : dtype;
  }

  static bool is_comparison(int operation) {
    enum { GREATER = 10, GREATER_EQUAL, LESS, EQUAL = 15, LESS_EQUAL, NOT_EQUAL = 22 };
    for (int known : {GREATER, GREATER_EQUAL, LESS, EQUAL, LESS_EQUAL, NOT_EQUAL})
      if (operation == known) return true;
    return false;
  }

  static TensorType result_of(const Operator &entry, const TensorTypes &given, size_t index) {
    const Table &with = entry.parameters;
    TensorType first = item(given, 0);
    auto as = [&](tenon_dtype dtype) { return TensorType{dtype, first.is_packed}; };
    switch (entry.type) {
      case INPUT: return {dtype_in(with, 1, STORED_FLOAT), with.byte(2, FORMAT_NC4HW4) == FORMAT_NC4HW4};
      case CONSTANT:
      case TRAINABLE: return {dtype_in(with, 2, STORED_FLOAT), with.byte(1) == FORMAT_NC4HW4};
      case CONVERT: return {first.dtype, with.byte(1) == FORMAT_NC4HW4};
      case CAST: return as(dtype_in(with, 1));
      case IMAGE_PROCESS: return as(dtype_in(with, 9));
      case RANDOM_UNIFORM:
      case RANDOM_NORMAL: return as(dtype_in(with, 2, STORED_FLOAT));
      case ARRAY:
      case ARRAY_GATHER:
      case ARRAY_CONCAT: return as(dtype_in(with, 3, STORED_FLOAT));
      case ARG_MAX:
      case ARG_MIN: return as(first.is_packed ? TENON_FLOAT32 : TENON_INT32);
      case BINARY: return is_comparison(with.integer(0)) ? as(TENON_INT32) : first;
      case SHAPE:
      case SIZE:
      case RANK:
      case ARRAY_SIZE:
      case WHERE:
      case SUPPRESSION:
      case UNRAVEL_INDEX: return {TENON_INT32};
      case TOP_K:
      case UNIQUE:
      case POOL: return index ? as(TENON_INT32) : first;
      case FLOAT_TO_INT8: return as(TENON_INT8);
      case DYNAMIC_QUANTIZE: return as(index ? TENON_FLOAT32 : TENON_INT8);
      case INT8_TO_FLOAT:
      case DEQUANTIZE:
      case DETECTION_OUTPUT:
      case DETECTION_POST_PROCESS:
      case PRIOR_BOX:
      case HISTOGRAM:
      case LINSPACE: return as(TENON_FLOAT32);
      case CONVOLUTION:
      case DEPTHWISE:
      case CONVOLUTION_INT8:
      case DEPTHWISE_INT8: {
        Table quantized = with.child(4);
        return quantized.integer(11, STORED_INT8) == STORED_INT8 ? first : as(dtype_in(quantized, 11));
      }
      case GATHER_V2: return entry.kind == INPUT_KIND ? as(dtype_in(with, 1, STORED_FLOAT)) : first;
      case CAST_LIKE: return as(item(given, 1).dtype);
      case FILL:
      case SELECT:
      case SCATTER_ND:
      case ARRAY_SPLIT: return item(given, 1);
      case ONE_HOT:
      case ARRAY_READ:
      case ARRAY_WRITE:
      case ARRAY_SCATTER:
      case ARRAY_INSERT:
      case ARRAY_ERASE: return item(given, 2);
      case CONCAT: return as(item(given, given.size() - 1).dtype);
      case IDENTITY: return item(given, index);
      default: return first;
    }
  }

  /* TensorFlow's control flow, and every If, list for each input the names that it has in the subgraphs. */
  static std::map<int, TensorType> by_aliases(const Graph &graph, const Operator &entry,
                                              const TensorTypes &given) {
    std::map<int, TensorType> inputs;
    size_t at = 0;
    for (Table aliases : entry.parameters.tables(2)) {
      for (const char *name : aliases.texts(0)) inputs[graph.find(name)] = item(given, at);
      at++;
    }
    return inputs;
  }

  TensorTypes results_of_control_flow(const Operator &entry, const TensorTypes &given) {
    const Table &with = entry.parameters;
    bool is_if = entry.type == IF, is_onnx_loop = !is_if && !with.has(0);
    auto found = file.subgraphs.find(with.text(is_if ? 0 : 1));
    if (found == file.subgraphs.end() || (is_if && !file.subgraphs.count(with.text(1))))
      throw Failure{TENON_INVALID_MODEL, "the file is damaged: " + quoted(entry.name) + " has no body"};
    const Graph &graph = found->second;
    std::map<int, TensorType> inputs;
    if (!is_onnx_loop) inputs = by_aliases(graph, entry, given);
    for (size_t at = 0; is_onnx_loop && at < graph.inputs.size(); at++)
      inputs[graph.inputs[at]] = item(given, at);
    const TensorTypes &types = types_in(graph, inputs);

    std::vector<int> tensors;
    if (is_onnx_loop || !with.has(3)) {
      /* A loop's body first says whether to go on. */
      for (size_t at = is_onnx_loop; at < graph.outputs.size(); at++) tensors.push_back(graph.outputs[at]);
    } else if (is_if) {
      for (Table aliases : with.tables(3))
        tensors.push_back(aliases.length(0) ? graph.find(aliases.texts(0)[0]) : -1);
    } else {
      for (const char *name : with.texts(3)) tensors.push_back(graph.find(name));
    }
    TensorTypes results;
    for (int tensor : tensors) results.push_back(item(types, tensor));
    return results;
  }

  /* What a subgraph stores of its inputs means nothing, so `inputs` overrides it. */
  const TensorTypes &types_in(const Graph &graph, const std::map<int, TensorType> &inputs) {
    auto [place, is_new] = typed.try_emplace(&graph);
    if (!is_new) return place->second;
    if (++depth > DEEPEST_NESTING)
      throw Failure{TENON_LIMIT_EXCEEDED,
                    "its control flow is nested over " + std::to_string(DEEPEST_NESTING) + " deep"};
    TensorTypes types(graph.tensors.size());
    for (const Operator &entry : graph.operators) {
      TensorTypes given, inner;
      for (int tensor : entry.inputs) given.push_back(types[tensor]);
      if (entry.is_control_flow()) inner = results_of_control_flow(entry, given);
      for (size_t at = 0; at < entry.outputs.size(); at++) {
        int tensor = entry.outputs[at];
        if (entry.type == INPUT && inputs.count(tensor))
          types[tensor] = inputs.at(tensor);
        else
          types[tensor] = entry.is_control_flow() ? item(inner, at) : result_of(entry, given, at);
      }
    }
    depth--;
    return place->second = std::move(types);
  }

public:
  explicit TypeFinder(const MnnFile &stored) : file(stored) {}

  TensorTypes find() { return types_in(file.main, {}); }
};

} // namespace mnn

#endif
