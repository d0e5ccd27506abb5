/* MNN's Module interface, which is part of its Express library. It cuts a graph wherever values decide what
   comes next, so it runs control flow and shapes that depend on data, at some cost for each run. */
#ifndef TENON_MNN_EXPRESS_H
#define TENON_MNN_EXPRESS_H

#include "engine.h"

namespace mnn {

/* The vendor's variables, executors and managers are all held like this. */
using Shared = std::shared_ptr<void>;

struct VariableInfo {
  enum { NHWC, NC4HW4, NCHW };
  int order;
  Dims dims;
  ElementType type;
};

struct ModuleConfig {
  bool is_lazy = false, changes_shapes = true, rearranges = false;
  void *backend = nullptr, *base = nullptr;
};

/* How a Module starts. */
struct Network {
  struct Methods {
    void (*destruct)(Network *), (*destroy)(Network *);
    std::vector<Shared> (*forward)(Network *, const std::vector<Shared> &);
  } const *methods;
};

struct ExpressApi : Library {
#define EXPRESS(rest) "_ZN3MNN7Express" rest
#define MANAGER(rest) EXPRESS("8Executor14RuntimeManager" rest)
#define LOAD(strings, same)                                                                                  \
  EXPRESS("6Module4loadERKSt6vectorI" strings "EE" same                                                      \
          "PKhmSt10shared_ptrINS0_8Executor14RuntimeManagerEEPKNS1_6ConfigE")
  static constexpr const char *SIGN = EXPRESS("6Module7destroyEPS1_");
  void (*destroy)(Network *) = need(SIGN);
  Network *(*load)(const List &, const List &, const void *, size_t, Shared,
                   const ModuleConfig *) = need(LOAD(STRING "SaIS8_", "SC_"), LOAD("SsSaISs", "S6_"));
  Shared (*create_executor)(int, const BackendConfig &, int) =
      need(EXPRESS("8Executor11newExecutorE14MNNForwardTypeRKNS_13BackendConfigEi"));
  Shared (*start_device)(void *, int, const BackendConfig *, int, bool) =
      need(EXPRESS("8Executor19_getOrCreateRuntimeE14MNNForwardTypePKNS_13BackendConfigEib"));
  void (*enter)(void *, const Shared &) = need(EXPRESS("13ExecutorScopeC1ERKSt10shared_ptrINS0_8ExecutorEE"));
  void (*leave)(void *) = need(EXPRESS("13ExecutorScopeD1Ev"));
  void *(*create_manager)(const ScheduleConfig &) =
      need(MANAGER("20createRuntimeManagerERKNS_14ScheduleConfigE"));
  void (*destroy_manager)(void *) = need(MANAGER("7destroyEPS2_"));
  void (*set_hint)(void *, int, int) = need(MANAGER("7setHintENS_11Interpreter8HintModeEi"));
  bool (*info)(void *, int, int *) = need(MANAGER("7getInfoENS_11Interpreter15SessionInfoCodeEPv"));
  /* A string that is passed by value goes by its address. */
  void (*set_weights)(void *, const void *) = need(MANAGER("15setExternalFileE" STRING),
                                                   MANAGER("15setExternalFileESs"));
  void (*set_cache)(void *, const void *) = find(MANAGER("8setCacheE" STRING), MANAGER("8setCacheESs"));
  void (*save_cache)(void *) = find(MANAGER("11updateCacheEv"));
  Shared (*create_input)(Dims, int, ElementType) =
      need(EXPRESS("6_InputESt6vectorIiSaIiEENS0_15DimensionformatE13halide_type_t"));
  Shared (*convert)(Shared, int) = need(EXPRESS("8_ConvertENS0_4VARPENS0_15DimensionformatE"));
  const VariableInfo *(*describe)(void *) = need(EXPRESS("8Variable7getInfoEv"));
  void (*collect)(void *, int) = find(EXPRESS("8Executor2gcENS1_6GCFlagE"));
  void *(*read)(void *, bool) = need(EXPRESS("8Variable12readInternalEb"));
  void *(*write)(void *, bool) = need(EXPRESS("8Variable13writeInternalEb"));
};

class ExpressEngine final : public Engine {
  /* The vendor works through the executor of its thread, or else one that all threads share with no lock. */
  class Scope {
    const ExpressApi &express;
    void *object[2] = {};

  public:
    explicit Scope(const ExpressEngine &engine) : express(engine.express) {
      express.enter(object, engine.executor);
    }
    ~Scope() { express.leave(object); }
  };

  const Blueprint blueprint;
  const ExpressApi express;
  Shared executor, manager;
  Network *network = nullptr;
  std::vector<tenon_value> results;
  /* They hold the data of the results. */
  std::vector<Shared> variables;
  CachePace pace;

  bool keeps_cache() const {
    return !blueprint.settings.cache_file.empty() && express.set_cache && express.save_cache;
  }

  static Library find_express(const Api &api) {
    void *handle = api.find(ExpressApi::SIGN).address ? api.handle : api.open_sibling("libMNN_Express.so");
    if (handle) return {api.core, handle, Api::TITLE};
    throw Failure{
        TENON_UNSUPPORTED,
        "it has control flow, or shapes that depend on values, and for that this build of MNN needs "
        "its libMNN_Express.so beside it"};
  }

  static ExpressApi bind(const Api &api) try { return {find_express(api)}; } catch (const Failure &failure) {
    throw Failure{TENON_UNSUPPORTED, failure.message};
  }

  Shared variable_of(const Terminal &input, const tenon_value &value) const {

    Dims dims = dims_of(input, value);
    blueprint.watch.see(input.tensor, dims);
    Shared variable =
        express.create_input(dims, input.format == FORMAT_NHWC ? VariableInfo::NHWC : VariableInfo::NCHW,
                             element_type_of(input.dtype));
    if (value.size) {
      void *data = express.write(variable.get(), true);
      if (!data) throw std::bad_alloc();
      memcpy(data, value.data, value.size);
    }
    return input.format == FORMAT_NC4HW4 ? express.convert(variable, VariableInfo::NC4HW4) : variable;
  }

  /* False if the vendor has no value for it. */
  bool take_result(size_t index) {
    Shared &variable = variables[index];
    const VariableInfo *info = variable ? express.describe(variable.get()) : nullptr;
    if (info && info->order == VariableInfo::NC4HW4) {
      variable = express.convert(variable, VariableInfo::NCHW);
      info = express.describe(variable.get());
    }
    if (!info) return false;
    tenon_value &result = results[index] = value_of(info->dims);
    if (!tenon_measure_value(&result, blueprint.api.core->dtype_size(blueprint.outputs[index].dtype)))
      return false;
    if (result.size) check_type(blueprint.outputs[index], info->type);
    result.data = result.size ? express.read(variable.get(), false) : &result;
    return result.data;
  }

  void release() {
    Scope scope(*this);
    variables.clear();
    if (network) express.destroy(network);
    manager.reset();
  }

  void load() {
    Scope scope(*this);
    const Settings &settings = blueprint.settings;
    /* MNN would carry on with the backup, or with no device at all. */
    if (settings.forward != FORWARD_CPU &&
        !express.start_device(executor.get(), settings.forward, &settings.backend, settings.threads_or_mode,
                              false))
      throw device_failure();
    manager = Shared(express.create_manager(settings.schedule()), express.destroy_manager);
    int forward = settings.forward;
    express.info(manager.get(), INFO_FORWARD, &forward);
    if (forward != settings.forward) throw device_failure();
    express.set_hint(manager.get(), HINT_GEOMETRY, GEOMETRY_WITHOUT_REUSE);
    bool are_old = blueprint.api.has_old_strings;
    Strings path({blueprint.weights_path}, are_old), inputs(Blueprint::names_of(blueprint.inputs), are_old),
        outputs(Blueprint::names_of(blueprint.outputs), are_old);
    express.set_weights(manager.get(), path.list.begin);
    if (keeps_cache()) express.set_cache(manager.get(), Strings({settings.cache_file}, are_old).list.begin);
    ModuleConfig config;
    network =
        express.load(inputs.list, outputs.list, blueprint.bytes.data, blueprint.bytes.size, manager, &config);
    if (!network) throw Failure{TENON_UNSUPPORTED, "MNN cannot make a module of it"};
  }

public:
  explicit ExpressEngine(const Blueprint &given)
      : blueprint(given), express(bind(blueprint.api)), results(blueprint.outputs.size()) {
    const Settings &settings = blueprint.settings;
    executor = express.create_executor(FORWARD_CPU, settings.backend,
                                       settings.forward == FORWARD_CPU ? settings.threads_or_mode : 1);
    if (!executor) throw device_failure();
    try {
      load();
    } catch (...) {
      release();
      throw;
    }
  }

  ~ExpressEngine() override { release(); }

  void trim() override {
    enum { EVERYTHING };
    Scope scope(*this);
    variables.clear();
    if (express.collect) express.collect(executor.get(), EVERYTHING);
  }

  void prepare(tenon_inputs) override {}

  void run(tenon_inputs given) override {
    Scope scope(*this);
    /* The vendor would otherwise find new memory for each result. */
    variables.clear();
    bool is_done = blueprint.watch.over([&] {
      std::vector<Shared> inputs;
      for (const Terminal &input : blueprint.inputs) inputs.push_back(variable_of(input, **given++));
      variables = network->methods->forward(network, inputs);
      if (variables.size() != results.size()) return false;
      for (size_t at = 0; at < results.size(); at++)
        if (!take_result(at))
          throw Failure{TENON_BACKEND_FAILED,
                        "The model gave no valid value for " + quoted(blueprint.outputs[at].name)};
      return true;
    });
    if (!is_done) throw Failure{TENON_UNSUPPORTED, "MNN cannot prepare or run its operators"};
    if (keeps_cache() && pace.takes_chance()) express.save_cache(manager.get());
  }

  void read(size_t index, tenon_value &result, tenon_report *) override {
    tenon_give_output(&result, &results[index]);
  }
};

} // namespace mnn

#endif
