/* The Paddle Inference backend. */
#include <map>

#include "paddle-weights.h"

namespace {

/* The vendor exports no destructor for a tensor's handle. Its name is the only part that owns memory. */
struct Tensor;
struct Keep {
  void operator()(Tensor *) const {}
};

using Names = std::vector<std::string>;
using Shapes = std::map<std::string, std::vector<int64_t>>;
using Types = std::map<std::string, int>;

/* In the order of the vendor's codes, with each type's spelling in a mangled name. */
const struct {
  tenon_dtype dtype;
  const char *spelling;
} dtypes[] = {{TENON_FLOAT32, "f"}, {TENON_INT64, "l"},   {TENON_INT32, "i"},
              {TENON_UINT8, "h"},   {TENON_INT8, "a"},    {TENON_FLOAT16, "N3phi5dtype7float16E"},
              {TENON_BOOL, "b"},    {TENON_FLOAT64, "d"}, {TENON_BFLOAT16, "N3phi5dtype8bfloat16E"}};

constexpr uint64_t FIRST_GPU_POOL_MB = 100;

struct Runtime : Library {
  static constexpr const char *TITLE = "Paddle Inference";
#define CONFIG(rest) "_ZN6paddle14AnalysisConfig" rest
#define PREDICTOR(rest) "_ZN12paddle_infer9Predictor" rest
  std::string (*version)() = need("_ZN12paddle_infer10GetVersionB5cxx11Ev");
  void (*make_config)(void *) = need(CONFIG("C1Ev"));
  void (*destroy_config)(void *) = find(CONFIG("D1Ev"));
  void (*set_files)(void *, const std::string &,
                    const std::string &) = need(CONFIG("8SetModelERK" STRING "S8_"));
  void (*set_bytes)(void *, const void *, size_t, const void *,
                    size_t) = need(CONFIG("14SetModelBufferEPKcmS2_m"));
  void (*be_quiet)(void *) = need(CONFIG("15DisableGlogInfoEv"));
  void (*set_threads)(void *, int) = need(CONFIG("27SetCpuMathLibraryNumThreadsEi"));
  void (*enable_onednn)(void *) = need(CONFIG("12EnableMKLDNNEv"));
  void (*disable_onednn)(void *) = find(CONFIG("13DisableMKLDNNEv"));
  void (*set_optimizing)(void *, int) = need(CONFIG("13SwitchIrOptimEi"));
  void (*enable_gpu)(void *, uint64_t, int, int) = find(CONFIG("12EnableUseGpuEmiNS0_9PrecisionE"));
  bool (*uses_gpu)(const void *) = find("_ZNK6paddle14AnalysisConfig7use_gpuEv");
  std::shared_ptr<void> (*create)(const void *) =
      need("_ZN12paddle_infer15CreatePredictorERKN6paddle14AnalysisConfigE");
  Names (*input_names)(void *) = need(PREDICTOR("13GetInputNamesB5cxx11Ev"));
  Names (*output_names)(void *) = need(PREDICTOR("14GetOutputNamesB5cxx11Ev"));
  Shapes (*input_shapes)(void *) = need(PREDICTOR("19GetInputTensorShapeB5cxx11Ev"));
  Shapes (*output_shapes)(void *) = need(PREDICTOR("20GetOutputTensorShapeB5cxx11Ev"));
  Types (*input_types)(void *) = need(PREDICTOR("13GetInputTypesB5cxx11Ev"));
  Types (*output_types)(void *) = need(PREDICTOR("14GetOutputTypesB5cxx11Ev"));
  std::unique_ptr<Tensor, Keep> (*input)(void *,
                                         const std::string &) = need(PREDICTOR("14GetInputHandleERK" STRING));
  std::unique_ptr<Tensor, Keep> (*output)(void *, const std::string &) =
      need(PREDICTOR("15GetOutputHandleERK" STRING));
  bool (*run)(void *) = need(PREDICTOR("3RunEv"));
  void (*reshape)(Tensor *,
                  const std::vector<int> &) = need("_ZN12paddle_infer6Tensor7ReshapeERKSt6vectorIiSaIiEE");
  std::vector<int> (*shape)(const Tensor *) = need("_ZNK12paddle_infer6Tensor5shapeEv");
  int (*type)(const Tensor *) = need("_ZNK12paddle_infer6Tensor4typeEv");
  std::string &(*name)(const Tensor *) = need("_ZNK12paddle_infer6Tensor4nameB5cxx11Ev");

  std::shared_ptr<Tensor> handle_of(void *predictor, bool is_output, const std::string &port) const {
    return {(is_output ? output : input)(predictor, port).release(), [this](Tensor *tensor) {
              std::destroy_at(&name(tensor));
              ::operator delete(tensor);
            }};
  }

  void probe(tenon_report *report) const;
};

/* The vendor's config, whose size depends on the build; this is several times any seen. */
class Config {
  const Runtime &api;
  std::vector<max_align_t> room = std::vector<max_align_t>(16384 / sizeof(max_align_t));

public:
  explicit Config(const Runtime &runtime) : api(runtime) { api.make_config(get()); }
  Config(const Config &) = delete;
  ~Config() {
    if (api.destroy_config) api.destroy_config(get());
  }
  void *get() { return room.data(); }
};

void Runtime::probe(tenon_report *report) const {
  /* It is several lines, starting "version: 3.3.1". */
  std::string text = version();
  size_t start = text.find(' ') + 1;
  core->add_version(report, text.substr(start, text.find('\n') - start).c_str());
  add_plain_device(core, report, "cpu", "cpu", 0);
  if (!enable_gpu || !uses_gpu) return;
  /* A build without CUDA leaves the GPU off. */
  Config config(*this);
  enable_gpu(config.get(), FIRST_GPU_POOL_MB, 0, 0);
  if (uses_gpu(config.get())) add_plain_device(core, report, "cuda", "gpu", 0);
}

class Model {
  struct Port {
    std::string name;
    int code;
    std::shared_ptr<Tensor> tensor;
    void (*copy)(Tensor *, void *); /* from or to the caller */
    Spare spare = {};
  };

  const Runtime &api;
  std::shared_ptr<void> predictor;
  std::vector<Port> inputs, outputs;

  void configure(void *config, const tenon_request *request) const {
    const tenon_file &structure = request->files[0], &weights = request->files[1];
    if (structure.path)
      api.set_files(config, structure.path, weights.path);
    else
      api.set_bytes(config, structure.data, structure.size, weights.data, weights.size);
    api.be_quiet(config);
    api.set_threads(config, option_number(request, "threads", 1));
    api.set_optimizing(config, option_number(request, "optimize", 1));
    if (const char *gpu = option_text(request, "gpu")) {
      api.enable_gpu(config, FIRST_GPU_POOL_MB, atoi(gpu), option_number(request, "precision", 0));
    } else if (option_number(request, "onednn", 1)) {
      api.enable_onednn(config);
    } else if (api.disable_onednn) {
      api.disable_onednn(config);
    }
  }

  void describe(bool is_output, tenon_report *report) {
    void *self = predictor.get();
    Shapes shapes = (is_output ? api.output_shapes : api.input_shapes)(self);
    Types types = (is_output ? api.output_types : api.input_types)(self);
    for (const std::string &name : (is_output ? api.output_names : api.input_names)(self)) {
      int code = types.at(name);
      bool is_known = static_cast<size_t>(code) < COUNT_OF(dtypes);
      tenon_port port = port_of(name, is_known ? dtypes[code].dtype : TENON_DTYPE_COUNT, shapes[name]);
      port.resizable = true;
      check(add_tensor_port(api.core, report, is_output, &port, code));
      std::string spelling = dtypes[code].spelling;
      (is_output ? outputs : inputs)
          .push_back({name, code, api.handle_of(self, is_output, name),
                      api.need(is_output ? "_ZNK12paddle_infer6Tensor9CopyToCpuI" + spelling + "EEvPT_"
                                         : "_ZN12paddle_infer6Tensor11CopyFromCpuI" + spelling + "EEvPKT_")});
    }
  }

public:
  explicit Model(const Runtime &runtime) : api(runtime) {}

  void load(const tenon_request *request, tenon_report *report) {
    PaddleWeights(request->files[1]).check();
    Config config(api);
    configure(config.get(), request);
    if (!(predictor = api.create(config.get())))
      throw Failure{TENON_INVALID_MODEL, "Paddle made no predictor of it"};
    api.core->add_graph(report, "main");
    describe(false, report);
    describe(true, report);
    if (outputs.empty()) throw Failure{TENON_INVALID_MODEL, "it has no outputs"};
  }

  void run(const tenon_value *given, tenon_value *results, tenon_report *report) {
    for (Port &port : inputs) {
      api.reshape(port.tensor.get(), int_dims(api.core, report, port.name, *given));
      port.copy(port.tensor.get(), given++->data);
    }
    if (!api.run(predictor.get())) throw Failure{TENON_BACKEND_FAILED, "The run failed"};
    for (Port &port : outputs) {
      tenon_value &result = *results++;
      if (!result.used) continue;
      tenon_dtype dtype =
          api.type(port.tensor.get()) == port.code ? dtypes[port.code].dtype : TENON_DTYPE_COUNT;
      port.spare.place(result, result_of(api.core, report, port.name, dtype, api.shape(port.tensor.get())));
      if (result.size) port.copy(port.tensor.get(), result.data);
    }
  }
};

} // namespace

DEFINE_MODULE("paddle", Runtime, Model)
