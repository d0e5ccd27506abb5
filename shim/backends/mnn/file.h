/* Reads the graphs of an MNN model, of which the vendor tells little before a run. */
#ifndef TENON_MNN_FILE_H
#define TENON_MNN_FILE_H

#include <algorithm>
#include <map>

#include "../cxx.h"
#include "../flatbuffer.h"

namespace mnn {

/* The types of operator that Tenon looks into. */
enum OperatorType {
  ARG_MAX = 2,
  BINARY = 7,
  CAST = 9,
  CONCAT,
  CONSTANT,
  CONVOLUTION,
  DEPTHWISE,
  IMAGE_PROCESS = 16,
  DECONVOLUTION,
  DEPTHWISE_DECONVOLUTION,
  DEQUANTIZE,
  DETECTION_OUTPUT,
  ELTWISE = 22,
  UNIQUE = 24,
  EXPAND_DIMS = 26,
  FILL,
  FLATTEN,
  GATHER = 30,
  GATHER_V2,
  INPUT = 34,
  INTERPOLATE,
  LSTM = 38,
  MATMUL,
  EXPERTS,
  SUPPRESSION = 42,
  PACK = 44,
  PAD,
  PERMUTE,
  POOL,
  PRELU = 49,
  PRIOR_BOX,
  RANGE = 65,
  RANK,
  REDUCTION = 68,
  RESHAPE = 73,
  RNN = 75,
  SCALE = 77,
  SHAPE = 80,
  SIZE = 82,
  SPLIT,
  SLICE,
  SEGMENT = 89,
  SQUEEZE,
  STRIDED_SLICE,
  CAST_LIKE,
  TILE = 98,
  TOP_K,
  TRANSPOSE,
  WHERE = 103,
  GRU = 105,
  UNSQUEEZE = 107,
  DEPTH_TO_SPACE = 109,
  CONVOLUTION_3D = 113,
  GATHER_ND = 115,
  DETECTION_POST_PROCESS,
  UNRAVEL_INDEX,
  SCATTER_ND,
  ONE_HOT,
  BROADCAST,
  CONVERT = 129,
  ARG_MIN,
  LINSPACE,
  RANDOM_UNIFORM,
  ARRAY,
  ARRAY_SIZE,
  ARRAY_READ,
  ARRAY_WRITE,
  ARRAY_GATHER,
  ARRAY_SCATTER,
  ARRAY_SPLIT,
  ARRAY_CONCAT,
  ROI_ALIGN = 143,
  RANDOM_NORMAL,
  ARRAY_INSERT,
  ARRAY_ERASE,
  SCATTER_ELEMENTS = 151,
  GATHER_ELEMENTS,
  HISTOGRAM = 154,
  DYNAMIC_QUANTIZE,
  PLUGIN = 256,
  SELECT,
  IDENTITY = 262,
  TRAINABLE = 266,
  LINEAR_ATTENTION = 305,
  CUSTOM = 512,
  CONVOLUTION_INT8,
  INT8_TO_FLOAT,
  DEPTHWISE_INT8,
  FLOAT_TO_INT8 = 517,
  WHILE = 600,
  IF,
  LAYER_NORM = 603,
  GRID_SAMPLE,
  LAST_TYPE = GRID_SAMPLE,
};

/* Which table an operator's parameters are. */
enum ParametersKind {
  AXIS_KIND = 4,
  BINARY_KIND = 6,
  BLOB_KIND,
  CONVOLUTION_KIND = 9,
  INPUT_KIND = 21,
  SCALE_KIND = 58,
  WHILE_KIND = 85,
  LAYER_NORM_KIND = 88,
};

enum Format { FORMAT_NCHW, FORMAT_NHWC, FORMAT_NC4HW4 };
enum Source { FROM_CAFFE, FROM_TENSORFLOW, FROM_TFLITE, FROM_ONNX, FROM_TORCH };

/* One table of a file. Its fields go by their places in MNN's schema. */
struct Table {
  flat *file;
  flat_table at;

  bool has(unsigned field) const { return flat_field(file, at, field); }
  int integer(unsigned field, int usual = 0) const {
    return has(field) ? static_cast<int>(flat_number(file, at, field, 4)) : usual;
  }
  int byte(unsigned field, int usual = 0) const {
    return has(field) ? static_cast<int>(flat_number(file, at, field, 1)) : usual;
  }
  const char *text(unsigned field) const { return flat_string(file, at, field); }
  Table child(unsigned field) const { return {file, flat_child(file, at, field)}; }
  uint32_t length(unsigned field, size_t element_size = 4) const {
    return flat_list(file, at, field, element_size).count;
  }

  /* Each element that is kept counts as many steps, so that a tangled file cannot fill the memory. */
  template <class Item, class Read> std::vector<Item> list(unsigned field, size_t size, Read read) const {
    flat_vector vector = flat_list(file, at, field, size);
    std::vector<Item> items;
    for (uint32_t i = 0; i < vector.count && !file->broken; i++, file->steps += FLAT_STEPS_A_BYTE)
      items.push_back(static_cast<Item>(read(vector.start + size * i)));
    return items;
  }
  template <class Number = int> std::vector<Number> numbers(unsigned field) const {
    return list<Number>(field, sizeof(Number),
                        [&](size_t place) { return flat_read(file, place, sizeof(Number)); });
  }
  std::vector<Table> tables(unsigned field) const {
    return list<Table>(field, 4, [&](size_t place) { return Table{file, flat_follow(file, place)}; });
  }
  std::vector<const char *> texts(unsigned field) const {
    return list<const char *>(field, 4,
                              [&](size_t place) { return flat_string_at(file, flat_follow(file, place)); });
  }
};

struct Operator {
  enum { INPUTS, KIND, PARAMETERS, NAME, OUTPUTS, TYPE, WEIGHTS_PATH = 7 };
  Table table, parameters;
  int type, kind;
  std::string name;
  std::vector<int> inputs, outputs;

  explicit Operator(Table entry)
      : table(entry), parameters(entry.child(PARAMETERS)), type(entry.integer(TYPE)), kind(entry.byte(KIND)),
        name(entry.text(NAME)), inputs(entry.numbers(INPUTS)), outputs(entry.numbers(OUTPUTS)) {}

  /* How the vendor's functions take it. */
  const uint8_t *address() const { return table.file->data + table.at; }
  bool is_constant() const { return type == CONSTANT || type == TRAINABLE; }
  bool is_control_flow() const { return type == IF || (type == WHILE && kind == WHILE_KIND); }
  bool is_division() const {
    enum { DIVIDE = 3, REAL_DIVIDE = 7, FLOOR_DIVIDE = 13, FLOOR_MOD = 17, MOD = 19 };
    int operation = type == BINARY && inputs.size() == 2 ? parameters.integer(0) : 0;
    return operation == DIVIDE || operation == REAL_DIVIDE || operation == FLOOR_DIVIDE ||
           operation == FLOOR_MOD || operation == MOD;
  }
  bool is_any_of(std::initializer_list<int> types) const {
    return std::find(types.begin(), types.end(), type) != types.end();
  }

  /* An offset in the separate weights, and then the sizes of the parts there. Empty if it has none. */
  std::vector<uint64_t> external_parts() const {
    for (auto [known, field] :
         {std::pair{BLOB_KIND, 9u}, {CONVOLUTION_KIND, 6u}, {SCALE_KIND, 3u}, {LAYER_NORM_KIND, 5u}})
      if (kind == known) return parameters.numbers<uint64_t>(field);
    return {};
  }
};

/* Tensors go by their places in `tensors`. */
struct Graph {
  std::vector<const char *> tensors;
  std::vector<Operator> operators;
  /* Only a branch or a loop's body has these. */
  std::vector<int> inputs, outputs;

  /* -1 if there is none. */
  int find(const char *name) const {
    for (size_t at = 0; at < tensors.size(); at++)
      if (!strcmp(tensors[at], name)) return static_cast<int>(at);
    return -1;
  }
};

} // namespace mnn

/* It borrows the file's bytes until `let_go`. */
class MnnFile {
  enum {
    NET_DESCRIPTIONS = 1,
    NET_OPERATORS = 3,
    NET_OUTPUTS,
    NET_SOURCE = 6,
    NET_TENSORS,
    NET_USAGE = 9,
    NET_SUBGRAPHS
  };
  enum { GRAPH_NAME, GRAPH_INPUTS, GRAPH_OUTPUTS, GRAPH_TENSORS, GRAPH_OPERATORS };
  enum { DESCRIPTION_REGIONS = 3, REGION_ORIGIN = 3, USAGE_STATIC = 2 };

  flat file;

  void check_tensors(const mnn::Graph &graph, const std::vector<int> &tensors) {
    for (int tensor : tensors) file.broken |= static_cast<size_t>(tensor) >= graph.tensors.size();
  }

  void read_operators(mnn::Graph &graph, mnn::Table owner, unsigned field) {
    for (mnn::Table entry : owner.tables(field)) {
      if (file.broken) return;
      mnn::Operator &added = graph.operators.emplace_back(entry);
      /* A custom operator keeps the gaps in its list of inputs. */
      if (added.type == mnn::CUSTOM)
        added.inputs.erase(std::remove(added.inputs.begin(), added.inputs.end(), -1), added.inputs.end());
      check_tensors(graph, added.inputs);
      check_tensors(graph, added.outputs);
      file.broken |= added.type < 0;
    }
  }

  void read_subgraph(mnn::Table entry) {
    mnn::Graph &graph = subgraphs[entry.text(GRAPH_NAME)];
    graph = {entry.texts(GRAPH_TENSORS), {}, entry.numbers(GRAPH_INPUTS), entry.numbers(GRAPH_OUTPUTS)};
    check_tensors(graph, graph.inputs);
    check_tensors(graph, graph.outputs);
    read_operators(graph, entry, GRAPH_OPERATORS);
  }

  void read_links(mnn::Table net) {
    makers.resize(main.tensors.size());
    is_read.resize(main.tensors.size());
    for (const mnn::Operator &entry : main.operators) {
      for (int tensor : entry.inputs) is_read[tensor] = true;
      for (int tensor : entry.outputs)
        if (!makers[tensor])
          makers[tensor] = &entry;
        else
          is_stateful |= makers[tensor]->is_constant();
      is_stateful |= entry.type == mnn::LINEAR_ATTENTION;
    }
    if (!is_static) return;
    for (mnn::Table description : net.tables(NET_DESCRIPTIONS))
      for (mnn::Table region : description.tables(DESCRIPTION_REGIONS))
        if (size_t origin = region.integer(REGION_ORIGIN); origin < is_read.size()) is_read[origin] = true;
  }

  void read_ports(mnn::Table net) {
    for (const mnn::Operator &entry : main.operators) {
      if (entry.kind != mnn::INPUT_KIND || entry.type == mnn::GATHER_V2 || entry.outputs.empty()) continue;
      file.broken |= entry.outputs.size() > 1;
      const char *name = main.tensors[entry.outputs[0]];
      file.steps += strlen(name);
      inputs[name] = entry.outputs[0];
      input_shapes[name] = entry.parameters.numbers(0);
      if (file.broken) return;
    }
    for (const auto &[name, tensor] : inputs) file.broken |= makers[tensor]->type != mnn::INPUT;
    file.broken |= inputs.size() != static_cast<size_t>(std::count_if(
                                        main.operators.begin(), main.operators.end(),
                                        [](const mnn::Operator &entry) { return entry.type == mnn::INPUT; }));
    std::map<std::string, int> by_name;
    for (const char *name : net.texts(NET_OUTPUTS)) by_name[name] = -1;
    for (size_t tensor = 0; tensor < main.tensors.size(); tensor++)
      if (by_name.count(main.tensors[tensor])) outputs[main.tensors[tensor]] = static_cast<int>(tensor);
    if (!outputs.empty()) return;
    /* An old file names none, and gives whatever it computes and does not read. */
    for (size_t tensor = 0; tensor < main.tensors.size(); tensor++)
      if (const mnn::Operator *maker = makers[tensor]; maker && !is_read[tensor])
        if (maker->type != mnn::INPUT && !maker->is_constant())
          outputs[main.tensors[tensor]] = static_cast<int>(tensor);
  }

public:
  mnn::Graph main;
  std::map<std::string, mnn::Graph> subgraphs;
  /* By the main graph's tensor: the operator that first gives it a value, if any, and whether one takes it.
   */
  std::vector<const mnn::Operator *> makers;
  std::vector<bool> is_read;
  /* By tensor, whether the vendor computes it along with the shapes. `find_early` fills this in. */
  std::vector<bool> is_early;
  /* Tensors by name, in the order in which a session lists them. */
  std::map<std::string, int> inputs, outputs;
  std::map<std::string, std::vector<int>> input_shapes;
  int source;
  /* The converter has worked out every shape, and the vendor never does again. */
  bool is_static;
  /* An operator writes to a constant, or keeps something of its own. */
  bool is_stateful = false;

  explicit MnnFile(const tenon_file &bytes) : file(flat_over(bytes.data, bytes.size)) {
    mnn::Table net = {&file, flat_root(&file)};
    source = net.byte(NET_SOURCE);
    is_static = net.byte(NET_USAGE) == USAGE_STATIC;
    main.tensors = net.texts(NET_TENSORS);
    read_operators(main, net, NET_OPERATORS);
    for (mnn::Table entry : net.tables(NET_SUBGRAPHS)) read_subgraph(entry);
    if (!file.broken) read_links(net);
    if (!file.broken) read_ports(net);
    file.broken |= main.operators.empty();
    check_whole();
  }
  MnnFile(const MnnFile &) = delete;

  /* A tensor is early if it follows from constants and shapes within one piece of the graph. What an earlier
     piece has computed is an input like any other. `splits` marks each operator that is a piece. */
  void find_early(const std::vector<bool> &splits) {
    is_early.assign(main.tensors.size(), false);
    /* By tensor, the place of the operator that makes it. A constant belongs to every piece. */
    std::vector<size_t> places(main.tensors.size());
    size_t piece_start = 0;
    for (size_t at = 0; at < main.operators.size(); at++) {
      const mnn::Operator &entry = main.operators[at];
      bool is_split = at < splits.size() && splits[at], is_known = entry.type != mnn::INPUT && !is_split;
      if (is_split) piece_start = at + 1;
      for (int tensor : entry.inputs)
        is_known = is_known && is_early[tensor] && places[tensor] >= piece_start;
      for (int tensor : entry.outputs) {
        is_early[tensor] = is_known || entry.is_any_of({mnn::SHAPE, mnn::SIZE, mnn::RANK});
        places[tensor] = entry.is_constant() ? SIZE_MAX : at;
      }
    }
  }

  /* Operators are read as they are needed, so this is worth calling again afterwards. */
  void check_whole() const {
    if (flat_is_tangled(&file)) throw Failure{TENON_LIMIT_EXCEEDED, FLAT_TANGLED};
    if (file.broken) throw Failure{TENON_INVALID_MODEL, "the file is truncated, damaged or not an MNN model"};
  }

  /* Afterwards, operators have no parameters and tensors no names. */
  void let_go() {
    file = flat_over(nullptr, 0);
    main.tensors.clear();
    subgraphs.clear();
  }

  template <class Visit> void each_operator(Visit visit) const {
    for (const mnn::Operator &entry : main.operators) visit(entry);
    for (const auto &[name, graph] : subgraphs)
      for (const mnn::Operator &entry : graph.operators) visit(entry);
  }
};

#endif
