/* The Paddle Inference backend. The descriptor reads the program, and sends its ports as options. */
#include <algorithm>
#include <iterator>

#include "api.h"
#include "error.h"
#include "files.h"
#include "weights.h"

namespace {

using namespace paddle_api;

std::vector<std::string> option_list(const tenon_request *request, const char *key) {
  std::vector<std::string> values;
  for (size_t i = 0; i < request->option_count; i++)
    if (strcmp(request->options[i].key, key) == 0) values.push_back(request->options[i].value);
  return values;
}

std::vector<int> empty_dims(const std::string &name, const tenon_value &input) {
  if (*std::max_element(input.dims, input.dims + input.rank) > INT32_MAX)
    throw Failure{TENON_LIMIT_EXCEEDED, "Input " + quoted(name) + " has a dimension of 2 ** 31 or more"};
  return {input.dims, input.dims + input.rank};
}

/* What the descriptor sends of a variable: its type, its dimensions and its name, each on a line. */
struct Declaration {
  std::string type_name, name;
  std::vector<int64_t> dims;
  const ElementType *type = nullptr;

  explicit Declaration(const std::string &text) {
    std::istringstream lines(text);
    std::string sizes;
    std::getline(std::getline(std::getline(lines, type_name), sizes), name, '\0');
    std::istringstream numbers(sizes);
    dims.assign(std::istream_iterator<int64_t>(numbers), {});
    for (const ElementType &known : element_types)
      if (type_name == known.name) type = &known;
  }
};

class Model {
  struct Port {
    std::string name;
    const ElementType *type;
    std::shared_ptr<Tensor> tensor = {};
    Copy copy = nullptr; /* from or to the caller */
    Spare spare = {};
    bool may_be_empty = false;
  };

  /* A weight that runs change, as it was loaded. */
  struct Saved {
    std::shared_ptr<Tensor> tensor;
    std::vector<int> dims;
    std::vector<char> bytes;
    Copy restore;
  };

  const Runtime &api;
  std::shared_ptr<void> predictor;
  std::vector<Port> inputs, outputs;
  std::vector<Saved> state;
  bool can_retry = false, can_load_again = false;

  void configure(void *config, const tenon_request *request) const {
    api.be_quiet(config);
    api.set_threads(config, tenon_option_number(request, "threads", 1));
    const char *gpu = tenon_option_text(request, "gpu");
    bool optimizes = tenon_option_number(request, "optimize", 1),
         uses_onednn = !gpu && tenon_option_number(request, "onednn", 1);
    api.set_optimizing(config, optimizes);
    /* That switch does not reach a Paddle 3 program, whose operators get to oneDNN by a pass. */
    if (!optimizes && api.choose_passes && tenon_option_number(request, "json", 0))
      api.choose_passes(config, std::vector<std::string>(uses_onednn, "onednn_placement_pass"), true);
    for (const std::string &pass : option_list(request, "skipped-pass"))
      if (api.skip_pass) api.skip_pass(config, pass);
    if (gpu) {
      api.enable_gpu(config, FIRST_GPU_POOL_MB, atoi(gpu), tenon_option_number(request, "precision", 0));
    } else if (uses_onednn) {
      api.enable_onednn(config);
      std::vector<std::string> chosen = option_list(request, "onednn-operator");
      if (!chosen.empty() && api.choose_onednn_operators)
        api.choose_onednn_operators(config, {chosen.begin(), chosen.end()});
    } else if (api.disable_onednn) {
      api.disable_onednn(config);
    }
  }

  void describe(bool is_output, const Declaration &declared, tenon_report *report) {
    const auto &[type_name, name, dims, type] = declared;
    if (!type) check(tenon_unsupported_type(api.core, report, is_output, name.c_str(), type_name.c_str()));
    tenon_port port = port_of(name, type->dtype, dims);
    port.resizable = true;
    check(tenon_add_tensor_port(api.core, report, is_output, &port, 0));
    (is_output ? outputs : inputs).push_back({name, type});
  }

  void create_predictor(const tenon_request *request) {
    std::string joined = join_weight_files(option_list(request, "weight-file"));
    const tenon_file &program = *request->files[0];
    tenon_file weights = request->file_count > 1 ? *request->files[1] : file_of(joined.data(), joined.size());
    bool is_json = tenon_option_number(request, "json", 0);
    size_t wanted = static_cast<size_t>(tenon_option_number(request, "weights", 0)),
           found = PaddleWeights(weights).check().value_or(wanted);
    if (found != wanted)
      throw Failure{TENON_INVALID_MODEL, "its weights are truncated or another model's: they number " +
                                             std::to_string(found) + " where it needs " +
                                             std::to_string(wanted)};
    /* The descriptor has added this weight to the program. */
    if (is_json && !wanted) weights = file_of(SPARE_WEIGHT, sizeof SPARE_WEIGHT);
    Config config(api);
    std::optional<FilePath> program_path, weights_path;
    if (is_json || program.path || weights.path || !weights.size)
      api.set_files(config.get(), program_path.emplace(program).passing_for(is_json ? ".json" : ".pdmodel"),
                    weights_path.emplace(weights).get());
    else
      api.set_bytes(config.get(), program.data, program.size, weights.data, weights.size);
    configure(config.get(), request);
    if (!(predictor = api.create(config.get())))
      throw Failure{TENON_INVALID_MODEL, "Paddle made no predictor of it"};
  }

  void bind(Port &port, bool is_output, const std::string &variable) {
    port.tensor = api.handle_of(predictor.get(), is_output, variable);
    port.copy = api.copier(*port.type, is_output);
  }

  void save(const Declaration &weight, tenon_report *report) {
    if (!weight.type)
      throw Failure{TENON_UNSUPPORTED, "its state " + quoted(weight.name) + " has the element type " +
                                           weight.type_name + ", which is not supported"};
    std::shared_ptr<Tensor> tensor = api.handle_of(predictor.get(), false, weight.name);
    std::vector<int> dims = api.shape(tensor.get());
    std::vector<char> bytes(result_of(api.core, report, weight.name, weight.type->dtype, dims).size);
    if (!bytes.empty()) api.copier(*weight.type, true)(tensor.get(), bytes.data());
    state.push_back({tensor, dims, std::move(bytes), api.copier(*weight.type, false)});
  }

  /* Paddle 3 fails on an operator that it lacks with words that name neither it nor the cause. */
  void check_operators(const tenon_request *request) const {
    for (const std::string &name : option_list(request, "operator"))
      if (api.lacks_operator(name))
        throw Failure{TENON_UNSUPPORTED, "this build of Paddle has no operator " + quoted(name)};
  }

  void give(Port &port, const tenon_value &value, bool are_all_empty, tenon_report *report) {
    if (!value.size && (!port.may_be_empty || are_all_empty))
      throw Failure{TENON_UNSUPPORTED,
                    "Input " + quoted(port.name) +
                        " has 0 bytes, and Paddle takes an empty tensor only to join it to another"};
    api.reshape(port.tensor.get(),
                value.size ? int_dims(api.core, report, port.name, value) : empty_dims(port.name, value));
    port.copy(port.tensor.get(), value.data);
  }

  void compute(tenon_inputs given, tenon_report *report) {
    bool are_all_empty =
        std::all_of(given, given + inputs.size(), [](const tenon_value *value) { return !value->size; });
    for (Port &port : inputs) give(port, **given++, are_all_empty, report);
    if (!api.run(predictor.get())) throw Failure{TENON_BACKEND_FAILED, "The run failed"};
  }

  /* In a .pdmodel, a tensor that turns empty, as when nothing is detected, keeps the last run's layout, and
   * oneDNN refuses that. */
  void compute_or_retry(tenon_inputs given, tenon_report *report) {
    try {
      return compute(given, report);
    } catch (const std::exception &error) {
      if (!can_retry || !PaddleError(error.what()).is_from_onednn()) throw;
    }
    api.forget_intermediates(predictor.get());
    compute(given, report);
  }

  void take(Port &port, tenon_value &result, tenon_report *report) {
    Tensor *tensor = port.tensor.get();
    tenon_value wanted = result_of(api.core, report, port.name, port.type->dtype, api.shape(tensor));
    if (wanted.size && api.type(tensor) != port.type - element_types)
      check(tenon_impossible_output(api.core, report, port.name.c_str()));
    port.spare.place(result, wanted);
    if (result.size) port.copy(tensor, result.data);
  }

public:
  static constexpr uint32_t FLAGS = TENON_BORROWS_FILES;

  explicit Model(const Runtime &runtime) : api(runtime) {}

  void load(const tenon_request *request, tenon_report *report) {
    api.core->add_graph(report, "main");
    for (const std::string &text : option_list(request, "input")) describe(false, Declaration(text), report);
    for (const std::string &name : option_list(request, "may-be-empty"))
      for (Port &port : inputs) port.may_be_empty |= port.name == name;
    for (const std::string &text : option_list(request, "output")) describe(true, Declaration(text), report);
    if (tenon_option_text(request, "state")) api.core->set_stateful(report);
    if (tenon_option_text(request, TENON_DESCRIBE_ONLY)) return;
    if (const char *name = tenon_option_text(request, "lod"))
      throw Failure{TENON_UNSUPPORTED, "its input " + quoted(name) +
                                           " is a LoD tensor, whose sequence lengths a Tensor cannot carry"};
    can_load_again = !tenon_option_text(request, "state") && !tenon_option_text(request, "gpu") &&
                     !tenon_option_text(request, "weight-file");
    can_retry = api.forget_intermediates && !tenon_option_number(request, "json", 0) &&
                !tenon_option_text(request, "state");
    try {
      create_predictor(request);
      for (Port &port : inputs) bind(port, false, port.name);
      std::vector<std::string> fetches = option_list(request, "fetch");
      for (size_t i = 0; i < outputs.size(); i++) bind(outputs[i], true, fetches.at(i));
      for (const std::string &text : option_list(request, "state")) save(Declaration(text), report);
    } catch (const std::bad_alloc &) {
      throw;
    } catch (const std::exception &error) {
      check_operators(request);
      throw PaddleError(error.what()).of_load();
    }
  }

  void reset_state() {
    for (Saved &saved : state) {
      api.reshape(saved.tensor.get(), saved.dims);
      saved.restore(saved.tensor.get(), saved.bytes.data());
    }
  }

  /* The vendor's own call leaves half of the memory, so another load is better where that is possible. */
  bool trim() {
    for (Port &port : outputs) port.spare.release();
    if (api.shrink && state.empty()) api.shrink(predictor.get());
    return !can_load_again;
  }

  void run(tenon_inputs given, tenon_outputs results, tenon_report *report) {
    try {
      compute_or_retry(given, report);
      for (Port &port : outputs)
        if (tenon_value &result = **results++; result.used) take(port, result, report);
    } catch (const std::bad_alloc &) {
      throw;
    } catch (const std::exception &error) {
      throw PaddleError(error.what()).of_run();
    }
  }
};

} // namespace

TENON_DEFINE_MODULE("paddle", Runtime, Model)
