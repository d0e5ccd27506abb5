/* The Paddle Lite backend. The vendor aborts instead of failing, so all that can be is checked first. */
#include <list>
#include <unistd.h>

#include "api.h"
#include "faults.h"
#include "shapes.h"

namespace {

using namespace lite_api;

/* Each has its own weights and intermediate tensors. */
constexpr size_t MOST_PREDICTORS = 4;
constexpr size_t MOST_CHECKED_SHAPES = 256;

/* A predictor, and its handles on the ports. */
struct Instance {
  Values key; /* none if no later run may use it */
  std::shared_ptr<Predictor> predictor;
  std::vector<std::unique_ptr<Tensor>> inputs = {}, outputs = {};
  bool has_run = false;
};

/* `from` has the size of the integers. False if a float is not a whole number that it must hold exactly. */
template <class Integer> bool convert_exactly(const tenon_value &from, tenon_value &to) {
  for (size_t i = 0; i < from.size / sizeof(Integer); i++) {
    float value = static_cast<const float *>(from.data)[i];
    if (!(std::abs(value) < 1 << 24) || value != std::trunc(value)) return false;
    static_cast<Integer *>(to.data)[i] = static_cast<Integer>(value);
  }
  return true;
}

class Model {
  struct Port {
    std::string name;
    const ElementType *type;
    Allocate allocate; /* a model may write to an input, so that is not the caller's memory */
    Spare spare = {};
  };

  const Runtime &api;
  std::optional<LiteFile> file;
  std::optional<Config> config; /* kept only where a new size, a reset or a cache needs a new predictor */
  int threads = 1;
  std::vector<Port> inputs, outputs;
  std::list<Instance> instances; /* the one that ran last comes first */
  std::vector<Dims> shapes;      /* of the inputs of the run at hand */
  /* The shapes that have passed the checks, each with its predictor's key. */
  std::map<std::vector<Dims>, Values> keys;

  void check_runnable(bool on_gpu) const {
    if (on_gpu != (file->targets.count(TARGET_OPENCL) > 0))
      throw Failure{TENON_UNSUPPORTED,
                    on_gpu ? "it was not converted for OpenCL" : "it was converted for OpenCL"};
    for (int target : file->targets)
      if (target != TARGET_ANY_CPU && target != TARGET_HERE && target != TARGET_OPENCL &&
          target != TARGET_ANY)
        throw Failure{TENON_UNSUPPORTED, std::string("it was converted for ") +
                                             (target == TARGET_ARM   ? "Arm"
                                              : target == TARGET_X86 ? "x86"
                                                                     : "another device") +
                                             ". Convert it again with --valid_targets=" +
                                             (TARGET_HERE == TARGET_X86 ? "x86" : "arm")};
    if (!api.all_operators) return;
    std::vector<std::string> known = api.all_operators();
    for (const std::string &name : file->operators)
      if (std::find(known.begin(), known.end(), name) == known.end())
        throw Failure{TENON_UNSUPPORTED, "this build of Paddle Lite has no operator " + quoted(name)};
  }

  void check_for_faults() const {
    if (!api.has_known_faults()) return;
    file->each_operator([](const LiteOperator &op, bool) {
      if (std::string fault = fault_of(op); !fault.empty())
        throw Failure{TENON_UNSUPPORTED,
                      "Paddle Lite 2.12 cannot run the operator " + quoted(op.type()) + " " + fault};
    });
  }

  void describe(bool is_output, tenon_report *report) {
    for (const std::string &name : is_output ? file->outputs : file->inputs) {
      const LiteFile::Variable &stored = file->variables[name];
      const ElementType *type = element_type(stored.type);
      if (!type)
        throw Failure{TENON_UNSUPPORTED, std::string("its ") + (is_output ? "output " : "input ") +
                                             quoted(name) +
                                             " is not a tensor of a type that Paddle Lite has"};
      tenon_port port = port_of(name, type->dtype, stored.dims);
      if (stored.dims.empty()) port.rank = -1;
      port.resizable = true;
      check(tenon_add_tensor_port(api.core, report, is_output, &port, stored.type));
      (is_output ? outputs : inputs).push_back({name, type, api.allocator(*type)});
    }
  }

  Instance make_instance() {
    Instance made = {{}, api.create(config->get())};
    Predictor *predictor = made.predictor.get();
    for (size_t i = 0; i < inputs.size(); i++)
      made.inputs.push_back(predictor->methods->input(predictor, static_cast<int>(i)));
    for (size_t i = 0; i < outputs.size(); i++)
      made.outputs.push_back(predictor->methods->output(predictor, static_cast<int>(i)));
    return made;
  }

  const Values &check_shapes() {
    if (auto found = keys.find(shapes); found != keys.end()) return found->second;
    LiteShapes followed(*file, shapes, api.has_known_faults());
    if (keys.size() == MOST_CHECKED_SHAPES) keys.clear();
    return keys[shapes] = followed.is_unforeseeable ? Values{} : followed.key;
  }

  void carry_state(const Instance &from, const Instance &to) const {
    for (const std::string &name : file->state) {
      const ElementType *type = element_type(file->variables.at(name).type);
      if (!type || !api.variable)
        throw Failure{TENON_UNSUPPORTED,
                      "The state " + quoted(name) + " cannot be kept when the inputs' size changes"};
      auto source = api.variable(from.predictor.get(), name), target = api.variable(to.predictor.get(), name);
      Dims dims = api.shape(source.get());
      api.resize(target.get(), dims);
      memcpy(api.allocator(*type)(target.get(), TARGET_ANY_CPU), api.data(source.get()),
             static_cast<size_t>(count_of(dims)) * api.core->dtype_size(type->dtype));
    }
  }

  Instance &instance_for(const Values &key) {
    auto chosen = std::find_if(instances.begin(), instances.end(), [&](const Instance &instance) {
      return !instance.has_run || (key && instance.key == key);
    });
    if (chosen == instances.end()) {
      while (instances.size() >= (key ? MOST_PREDICTORS : 2)) instances.pop_back();
      instances.push_back(make_instance());
      --chosen;
    }
    if (chosen != instances.begin()) carry_state(instances.front(), *chosen);
    instances.splice(instances.begin(), instances, chosen);
    if (!chosen->has_run) chosen->key = key;
    chosen->has_run = true;
    return *chosen;
  }

  void take(Port &port, const Tensor *tensor, tenon_value &output, tenon_report *report) {
    tenon_value result = result_of(api.core, report, port.name, port.type->dtype, api.shape(tensor));
    if (result.size && !(result.data = api.data(tensor)))
      check(tenon_impossible_output(api.core, report, port.name.c_str()));
    if (!result.size || api.precision(tensor) == port.type->precision)
      return tenon_give_output(&output, &result);
    if (!output.used) return;
    /* The converter runs an integer operator in float32 where it lacks a kernel, and does not convert back.
     */
    enum { FLOAT32 = 1 };
    tenon_dtype dtype = port.type->dtype;
    if (api.precision(tensor) != FLOAT32 || (dtype != TENON_INT32 && dtype != TENON_INT64))
      check(tenon_impossible_output(api.core, report, port.name.c_str()));
    port.spare.place(output, result);
    if (!(dtype == TENON_INT32 ? convert_exactly<int32_t> : convert_exactly<int64_t>)(result, output))
      throw Failure{TENON_BACKEND_FAILED, "Paddle Lite computed " + quoted(port.name) +
                                              " in float32, which cannot hold its values exactly"};
  }

  /* A run compiles them, and the vendor saves them only as a predictor ends. So one is made for that. */
  void save_programs() {
    if (!config || config->cache_file.empty()) return;
    if (access(config->cache_file.c_str(), F_OK) != 0) make_instance();
    config->cache_file.clear();
  }

public:
  static constexpr uint32_t FLAGS = TENON_BORROWS_FILES;

  explicit Model(const Runtime &runtime) : api(runtime) {}

  void load(const tenon_request *request, tenon_report *report) {
    file.emplace(request->files[0]->data, request->files[0]->size);
    api.core->add_graph(report, "main");
    describe(false, report);
    describe(true, report);
    if (!file->state.empty()) api.core->set_stateful(report);
    if (tenon_option_text(request, TENON_DESCRIBE_ONLY)) return;
    check_runnable(tenon_option_text(request, "opencl"));
    check_no_lod_is_needed(*file);
    check_for_faults();
    shapes.resize(inputs.size());
    threads = tenon_option_number(request, "threads", threads);
    config.emplace(api, request);
    instances.push_back(make_instance());
    bool needs_more = !file->state.empty() || !config->cache_file.empty();
    file->each_operator(
        [&](const LiteOperator &op, bool) { needs_more |= LiteShapes::is_tied_to_size(*file, op); });
    if (!needs_more) config.reset();
  }

  void reset_state() {
    if (file->state.empty() || !instances.front().has_run) return;
    instances.push_front(make_instance());
    instances.resize(1);
  }

  /* Another load frees a predictor's tensors. It would lose a state, and may take a GPU long. */
  bool trim() const { return !file->state.empty() || file->targets.count(TARGET_OPENCL); }

  void run(tenon_inputs given, tenon_outputs results, tenon_report *report) {
    for (size_t i = 0; i < inputs.size(); i++) {
      const tenon_value &value = *given[i];
      int narrowed[TENON_MAX_RANK];
      if (value.size) check(tenon_narrow_dims(api.core, report, inputs[i].name.c_str(), &value, narrowed));
      shapes[i].assign(value.dims, value.dims + value.rank);
    }
    Instance &instance = instance_for(check_shapes());
    for (size_t i = 0; i < inputs.size(); i++) {
      Tensor *tensor = instance.inputs[i].get();
      api.resize(tensor, shapes[i]);
      void *data = inputs[i].allocate(tensor, TARGET_ANY_CPU);
      if (given[i]->size) memcpy(data, given[i]->data, given[i]->size);
      api.set_precision(tensor, inputs[i].type->precision);
    }
    /* On x86 the vendor gives the count only to MKL, and its own loops would take every processor. OpenMP
       keeps this for each calling thread. */
    if (api.set_openmp_threads && TARGET_HERE == TARGET_X86) api.set_openmp_threads(threads);
    instance.predictor->methods->run(instance.predictor.get());
    save_programs();
    for (size_t i = 0; i < outputs.size(); i++)
      take(outputs[i], instance.outputs[i].get(), *results[i], report);
  }
};

} // namespace

TENON_DEFINE_MODULE("paddle-lite", Runtime, Model)
