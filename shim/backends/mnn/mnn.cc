/* The MNN backend. A model runs in a session if all its shapes follow from its inputs', and else as a module.
 */
#include "express.h"
#include "indices.h"
#include "repairs.h"
#include "session.h"
#include "weights.h"

namespace {
using namespace mnn;

struct Runtime : Api {
  Runtime(const Library &library) : Api{library} { Watch::install(*this); }

  void probe(tenon_report *report) const {
    const tenon_device others[] = {{"cuda", "gpu", 0, 2, 0, nullptr},   {"metal", "gpu", 0, 1, 0, nullptr},
                                   {"opencl", "gpu", 0, 3, 0, nullptr}, {"vulkan", "gpu", 0, 7, 0, nullptr},
                                   {"opengl", "gpu", 0, 6, 0, nullptr}, {"nn", "npu", 0, 5, 0, nullptr}};
    core->add_version(report, version());
    tenon_add_plain_device(core, report, "cpu", "cpu", FORWARD_CPU);
    /* These register themselves as they load. */
    for (const char *file : {"libMNN_CL.so", "libMNN_Vulkan.so"}) open_sibling(file);
    for (const tenon_device &device : others)
      if (!creator_for || creator_for(static_cast<int>(device.type)))
        core->add_device(report, &device, sizeof device);
  }
};

/* By operator, whether values decide its shapes or what it runs. Only a module can run such an operator,
   which it makes a piece of its own, between a piece for what comes before and one for what comes after. */
std::vector<bool> find_splits(const Api &api, const MnnFile &file) {
  std::vector<bool> splits, is_known(file.makers.size());
  if (file.is_static) return splits;
  /* After a branch, or an operator of the list below, the vendor knows none of these tensors. */
  std::vector<int> derived;
  for (const Operator &entry : file.main.operators) {
    splits.push_back(entry.is_control_flow() ||
                     entry.is_any_of({WHERE, SEGMENT, UNIQUE, SUPPRESSION, EXPERTS}));
    if (splits.back()) {
      for (int tensor : derived) is_known[tensor] = false;
      derived.clear();
      continue;
    }
    if (!api.deciding_inputs || !api.reads_values || entry.type == INPUT) continue;
    int count = static_cast<int>(entry.inputs.size());
    for (int at : api.deciding_inputs(entry.address(), count))
      if (at >= 0 && at < count && !is_known[entry.inputs[at]]) splits.back() = true;
    bool is_fixed = true;
    for (int at = 0; at < count; at++)
      is_fixed &= is_known[entry.inputs[at]] || !api.reads_values(entry.address(), at);
    for (int tensor : entry.outputs) is_known[tensor] = is_fixed;
    if (!entry.is_constant()) derived.insert(derived.end(), entry.outputs.begin(), entry.outputs.end());
  }
  return splits;
}

void check_operators(const Api &api, const MnnFile &file, int forward) {
  file.each_operator([&](const Operator &entry) {
    /* On a GPU, one of these can be a kernel's source. */
    if (entry.type == CUSTOM && forward == FORWARD_CPU)
      throw Failure{TENON_UNSUPPORTED, "MNN has no operator " + quoted(entry.parameters.text(0)) +
                                           ", which its converter kept as a custom one"};
    /* The vendor would look it up past the end of a table. */
    if (entry.type > LAST_TYPE && strverscmp(api.version(), "3.6.1") <= 0)
      throw Failure{TENON_UNSUPPORTED, "its operator " + quoted(entry.name) +
                                           " is of a type that is newer than MNN " + api.version()};
  });
}

class Model {
  /* Where a tensor's value is: in an input, or in one of the engine's outputs. */
  struct Source {
    bool is_input;
    size_t index;
  };

  const Runtime &api;
  std::vector<uint8_t> own_bytes; /* what `bytes` points to, where that is not the caller's */
  tenon_file bytes = {};
  std::optional<MnnFile> file;
  std::optional<Watch> watch;
  Settings settings;
  Weights weights;
  TensorTypes types;
  /* The engine gives the outputs that are computed, and the indices that are checked. */
  std::vector<Terminal> inputs, computed;
  std::vector<Source> outputs;
  std::vector<Spare> copies; /* by input, for one that is also an output */
  std::vector<std::pair<IndexCheck, Source>> index_checks;
  bool is_module = false, has_run = false, must_restart = false;
  std::unique_ptr<Engine> engine;

  bool is_input(int tensor) const { return file->makers[tensor] && file->makers[tensor]->type == INPUT; }

  int format_of(int tensor) const {
    return is_input(tensor) ? file->makers[tensor]->parameters.byte(2, FORMAT_NC4HW4) : FORMAT_NCHW;
  }

  bool is_needed(int tensor) const {
    return file->is_read[tensor] || file->outputs.count(file->main.tensors[tensor]);
  }

  Source source_of(int tensor) {
    std::vector<Terminal> &side = is_input(tensor) ? inputs : computed;
    size_t at = 0;
    while (at < side.size() && side[at].tensor != tensor) at++;
    if (at == side.size())
      side.push_back({file->main.tensors[tensor], tensor, types[tensor].dtype, format_of(tensor),
                      file->is_read[tensor]});
    return {is_input(tensor), at};
  }

  void find_ports() {
    for (const auto &[name, tensor] : file->inputs)
      if (is_needed(tensor)) source_of(tensor);
    for (const auto &[name, tensor] : file->outputs) outputs.push_back(source_of(tensor));
    copies.resize(inputs.size());
    if (file->is_static) return;
    for (const IndexCheck &found : IndexFinder(*file, types).find(*watch))
      index_checks.emplace_back(found, source_of(found.tensor));
  }

  void start_engine() {
    engine.reset();
    Blueprint blueprint = {api, bytes, settings, weights.path, inputs, computed, *watch};
    if (is_module)
      engine = std::make_unique<ExpressEngine>(blueprint);
    else if (!computed.empty())
      engine = std::make_unique<SessionEngine>(blueprint);
    has_run = must_restart = false;
  }

  /* A file has no dimensions for a scalar and for an unknown rank alike. These formats always give a rank. */
  bool has_ranks() const { return file->source == FROM_ONNX || file->source == FROM_TFLITE; }

  /* What the file's own shapes tell. */
  struct Trial {
    const SessionEngine *session = nullptr; /* if it took them */
    bool is_exact = true;                   /* no axis was open */
    bool is_refused = false;
  };

  /* Prepares a session where no axis but the first is open, which is enough to tell the outputs' ranks. */
  Trial try_stored_shapes() {
    Trial trial;
    if (is_module || !engine) return trial;
    std::vector<tenon_value> values;
    bool is_certain = true;
    for (const Terminal &input : inputs) {
      Dims dims = file->input_shapes.at(input.name);
      if (dims.size() > MOST_AXES || (dims.empty() && !has_ranks())) return trial;
      for (size_t axis = 1; axis < dims.size(); axis++)
        if (dims[axis] < 1) return trial;
      is_certain &= !dims.empty() && dims[0] > 1;
      if (!dims.empty() && dims[0] < 1) {
        trial.is_exact = false;
        dims[0] = 1;
      }
      values.push_back(value_of(dims));
    }
    std::vector<const tenon_value *> given;
    for (const tenon_value &value : values) given.push_back(&value);
    try {
      engine->prepare(given.data());
      trial.session = static_cast<const SessionEngine *>(engine.get());
    } catch (const Failure &failure) {
      if (!watch->has_refused()) throw;
      if (is_certain)
        throw Failure{TENON_UNSUPPORTED, "MNN cannot prepare it at its own shapes. " + failure.message};
      trial.is_refused = true;
    }
    return trial;
  }

  tenon_port stored_port(const std::string &name, const Trial &trial) const {
    Dims dims = file->input_shapes.at(name);
    /* Old converters wrote an open size as 0. */
    for (int &dim : dims) dim = dim < 1 ? -1 : dim;
    int tensor = file->inputs.at(name);
    tenon_port port = port_of(name, types[tensor].dtype, dims);
    if (dims.empty() && (!has_ranks() || trial.is_refused)) port.rank = -1;
    if (port.rank == 4) port.layout = format_of(tensor) == FORMAT_NHWC ? "NHWC" : "NCHW";
    return port;
  }

  void add_input(const std::string &name, int tensor, const Trial &trial, tenon_report *report) const {
    StoredType type = stored_type(file->makers[tensor]->parameters.integer(1, 1));
    if (type.dtype == TENON_DTYPE_COUNT)
      check(tenon_unsupported_type(api.core, report, false, name.c_str(), type.name));
    tenon_port port = stored_port(name, trial);
    port.resizable = !file->is_static;
    check(tenon_add_tensor_port(api.core, report, false, &port, 0));
    /* The converter writes an open first axis as 1. */
    if (port.resizable && (port.rank == 0 || port.dims[0] == 1)) api.core->set_loose(report);
    if (!is_needed(tensor)) api.core->set_default(report);
  }

  void add_output(const std::string &name, Source source, const Trial &trial, tenon_report *report) {
    tenon_port port;
    if (source.is_input) {
      port = stored_port(name, trial);
    } else if (trial.session) {
      const Tensor &tensor = trial.session->output(source.index);
      computed[source.index].dtype = dtype_of(tensor.type);
      port = port_of(name, dtype_of(tensor.type), trial.is_exact ? tensor.dims() : Dims(tensor.rank, -1));
      if (port.rank == 4) port.layout = api.order(&tensor) == ORDER_NHWC ? "NHWC" : "NCHW";
    } else {
      port = port_of(name, computed[source.index].dtype, Dims());
      port.rank = -1;
      /* The other frameworks have only this order. */
      if (file->source != FROM_TENSORFLOW && file->source != FROM_TFLITE) port.layout = "NCHW";
    }
    check(tenon_add_tensor_port(api.core, report, true, &port, 0));
  }

  /* A branch that fails ends in a null pointer, as may a loop. An integer division by 0 is a signal. Indices
   * that are computed are seen too late. */
  bool is_fragile() const {
    bool is_found = false;
    for (const Operator &entry : file->main.operators)
      is_found |=
          entry.is_control_flow() || (entry.is_division() && types[entry.inputs[1]].dtype == TENON_INT32 &&
                                      !file->is_early[entry.inputs[1]]);
    for (const auto &[found, source] : index_checks)
      is_found |= found.guards_memory() && (is_module || !source.is_input);
    return is_found;
  }

  void describe(const Trial &trial, tenon_report *report) {
    api.core->add_graph(report, "main");
    for (bool wanted : {true, false})
      for (const auto &[name, tensor] : file->inputs)
        if (is_needed(tensor) == wanted) add_input(name, tensor, trial, report);
    size_t at = 0;
    for (const auto &[name, tensor] : file->outputs) add_output(name, outputs[at++], trial, report);
    if (file->is_stateful) api.core->set_stateful(report);
    if (engine && is_fragile()) api.core->set_fragile(report);
  }

  /* A model that was made for one item may reshape to [1, -1, ...], and would run several together. */
  void check_batch(tenon_inputs given, tenon_report *report) {
    int items = watch->fold.items;
    bool is_batch = false;
    for (size_t at = 0; at < inputs.size(); at++) {
      if (given[at]->rank < 2 || given[at]->dims[0] != items) continue;
      const Dims &stored = file->input_shapes.at(inputs[at].name);
      is_batch |= !stored.empty() && stored[0] == 1;
    }
    if (!is_batch) return;
    for (Source source : outputs)
      if (tenon_value result = value_at(source, given, report); result.rank < 2 || result.dims[0] != 1)
        return;
    throw Failure{TENON_INVALID_ARGUMENT, "The model takes a batch of 1, not " + std::to_string(items) +
                                              ": its operator " + quoted(watch->fold.name) +
                                              " reshapes a batch to one item"};
  }

  tenon_value value_at(Source source, tenon_inputs given, tenon_report *report) {
    if (source.is_input) return *given[source.index];
    tenon_value value = {};
    value.used = true;
    engine->read(source.index, value, report);
    return value;
  }

  static void pass(const tenon_value &input, tenon_value &result, Spare &spare) {
    spare.place(result, input);
    memmove(result.data, input.data, input.size);
  }

  void compute(tenon_inputs given, tenon_report *report) {
    engine->prepare(given);
    /* A session knows the indexed sizes before it runs, and a module only afterwards. */
    for (const auto &[found, source] : index_checks)
      if (source.is_input && !is_module) found.check(*given[source.index]);
    has_run = true;
    engine->run(given);
    for (const auto &[found, source] : index_checks)
      if (!source.is_input || is_module) found.check(value_at(source, given, report));
    if (watch->fold.items) check_batch(given, report);
  }

public:
  explicit Model(const Runtime &runtime) : api(runtime) {}

  void load(const tenon_request *request, tenon_report *report) {
    bytes = *request->files[0];
    file.emplace(bytes);
    if (api.is_well_formed && !api.is_well_formed(bytes.data, bytes.size)) throw damage();
    settings = {{tenon_option_number(request, "memory", 0), tenon_option_number(request, "power", 0),
                 tenon_option_number(request, "precision", 0), 0},
                tenon_option_number(request, "forward", FORWARD_CPU),
                tenon_option_number(request, "threads", 1),
                ""};
    if (const char *folder = tenon_option_text(request, "cache"))
      settings.cache_file = std::string(folder) + "/kernels";
    watch.emplace(*file);
    types = TypeFinder(*file).find();
    bool will_run = !tenon_option_text(request, TENON_DESCRIBE_ONLY);
    if (will_run) check_operators(api, *file, settings.forward);
    const std::vector<bool> splits = will_run ? find_splits(api, *file) : std::vector<bool>();
    file->find_early(splits);
    find_ports();
    if (will_run) {
      weights.keep(*file, request->file_count > 1 ? request->files[1] : nullptr);
      is_module = !computed.empty() && std::count(splits.begin(), splits.end(), true);
      file->check_whole();
      own_bytes = repair(*file, bytes);
      if (own_bytes.empty() && file->is_stateful)
        own_bytes.assign(static_cast<uint8_t *>(bytes.data), static_cast<uint8_t *>(bytes.data) + bytes.size);
      if (!own_bytes.empty()) bytes.data = own_bytes.data();
      start_engine();
    }
    describe(try_stored_shapes(), report);
    file->let_go();
    /* Only a reset of the state starts an engine again. */
    if (!file->is_stateful) own_bytes = std::vector<uint8_t>();
  }

  void run(tenon_inputs given, tenon_outputs results, tenon_report *report) {
    if (must_restart) start_engine();
    if (engine) compute(given, report);
    for (Source source : outputs) {
      tenon_value &result = **results++;
      if (!result.used) continue;
      if (source.is_input)
        pass(*given[source.index], result, copies[source.index]);
      else
        engine->read(source.index, result, report);
    }
  }

  bool trim() {
    for (Spare &copy : copies) copy.release();
    if (engine && !file->is_stateful) engine->trim();
    return true;
  }

  /* The vendor cannot reset a state, so the next run starts the engine again. */
  void reset_state() { must_restart |= has_run && file->is_stateful; }
};

} // namespace

TENON_DEFINE_MODULE("mnn", Runtime, Model)
