/* The Paddle Lite backend. The vendor aborts instead of failing, so all that can be is checked first. */
#include <algorithm>

#include "paddle-lite-file.h"

namespace {

struct Tensor {
  void *raw;
};

/* How the vendor's table of virtual methods starts, from 2.10 to 2.13. */
struct Predictor {
  const struct {
    std::unique_ptr<Tensor> (*input)(Predictor *, int), (*output)(Predictor *, int);
    void (*run)(Predictor *);
    void *unused[3];
    std::vector<std::string> (*input_names)(Predictor *), (*output_names)(Predictor *);
  } *methods;
};

enum { TARGET_HOST = 1, TARGET_X86, TARGET_ARM = 4, TARGET_OPENCL, TARGET_ANY };
#ifdef __x86_64__
constexpr int TARGET_HERE = TARGET_X86;
#else
constexpr int TARGET_HERE = TARGET_ARM;
#endif

/* A type's code in a file, and a tensor's own code for it. */
const struct ElementType {
  int stored, precision;
  tenon_dtype dtype;
  const char *spelling; /* in a mangled name, of a C++ type of its size */
} element_types[] = {{0, 6, TENON_BOOL, "b"},     {1, 8, TENON_INT16, "s"},   {2, 3, TENON_INT32, "i"},
                     {3, 7, TENON_INT64, "l"},    {4, 5, TENON_FLOAT16, "t"}, {5, 1, TENON_FLOAT32, "f"},
                     {6, 10, TENON_FLOAT64, "d"}, {20, 9, TENON_UINT8, "h"},  {21, 2, TENON_INT8, "a"}};

struct Runtime : Library {
  static constexpr const char *TITLE = "Paddle Lite";
#define API(rest) "_ZN6paddle8lite_api" rest
#define CONST_API(rest) "_ZNK6paddle8lite_api" rest
  void (*make_config)(void *, int, int) = need(API("10ConfigBaseC1ENS0_9PowerModeEi"));
  void (*set_bytes)(void *,
                    const std::string &) = need(API("12MobileConfig21set_model_from_bufferERK" STRING));
  void (*set_x86_threads)(void *, int) = find(API("10ConfigBase24set_x86_math_num_threadsEi"));
  void (*set_opencl_precision)(void *,
                               int) = find(API("10ConfigBase20set_opencl_precisionENS0_15CLPrecisionTypeE"));
  bool (*has_opencl)(bool) = find(API("20IsOpenCLBackendValidEb"));
  std::shared_ptr<Predictor> (*create)(const void *) =
      need(API("21CreatePaddlePredictorINS0_12MobileConfigEEESt10shared_ptrINS0_15PaddlePredictorEERKT_"));
  void (*resize)(Tensor *, const std::vector<int64_t> &) = need(API("6Tensor6ResizeERKSt6vectorIlSaIlEE"));
  void (*set_precision)(Tensor *, int) = need(API("6Tensor12SetPrecisionENS0_13PrecisionTypeE"));
  std::vector<int64_t> (*shape)(const Tensor *) = need(CONST_API("6Tensor5shapeEv"));
  int (*precision)(const Tensor *) = need(CONST_API("6Tensor9precisionEv"));
  void *(*data)(const Tensor *) = need(CONST_API("6Tensor4dataIvEEPKT_v"));
  std::vector<std::string> (*all_operators)() = find("_ZN6paddle4lite9GetAllOpsB5cxx11Ev");
  /* It does not use its object. */
  std::string (*version)(const void *) = find("_ZNK6paddle4lite18LightPredictorImpl10GetVersionB5cxx11Ev");

  void probe(tenon_report *report) const {
    std::string text = version ? version(nullptr) : "unknown";
    core->add_version(report, text.c_str() + (text[0] == 'v'));
    add_plain_device(core, report, "cpu", "cpu", TARGET_HERE);
    if (has_opencl && has_opencl(false)) add_plain_device(core, report, "opencl", "gpu", TARGET_OPENCL);
  }
};

/* The vendor exports no constructor or destructor for its config, and its layout varies. Zeros will do for
   all but its base, and the only thing in it that needs freeing is its copy of the model. */
class Config {
  std::vector<size_t> words = std::vector<size_t>(512);
  size_t model_size;

public:
  Config(const Runtime &api, const tenon_request *request) : model_size(request->files[0].size) {
    int threads = option_number(request, "threads", 1);
    api.make_config(get(), option_number(request, "power", 3), threads);
    if (api.set_x86_threads && TARGET_HERE == TARGET_X86) api.set_x86_threads(get(), threads);
    if (api.set_opencl_precision && option_text(request, "opencl"))
      api.set_opencl_precision(get(), option_number(request, "opencl", 1));
    api.set_bytes(get(), std::string(static_cast<const char *>(request->files[0].data), model_size));
  }

  Config(const Config &) = delete;

  /* A string is its text's address, its size and its capacity. */
  ~Config() {
    for (size_t at = 1; at + 1 < words.size(); at++)
      if (words[at] == model_size && words[at + 1] == model_size && words[at - 1])
        std::destroy_at(reinterpret_cast<std::string *>(&words[at - 1]));
  }

  void *get() { return words.data(); }
};

class Model {
  struct Port {
    std::string name;
    const ElementType *type;
    std::unique_ptr<Tensor> tensor;
    void *(*room)(Tensor *, int); /* allocates an input; a model may write to it, so it is not the caller's */
  };

  const Runtime &api;
  std::shared_ptr<Predictor> predictor;
  std::vector<Port> inputs, outputs;

  void check_runnable(const LiteFile &file, bool on_gpu) const {
    if (on_gpu != (file.targets.count(TARGET_OPENCL) > 0))
      throw Failure{TENON_UNSUPPORTED,
                    on_gpu ? "it was not converted for OpenCL" : "it was converted for OpenCL"};
    for (int target : file.targets)
      if (target != TARGET_HOST && target != TARGET_HERE && target != TARGET_OPENCL && target != TARGET_ANY)
        throw Failure{TENON_UNSUPPORTED, std::string("it was converted for ") +
                                             (target == TARGET_ARM   ? "Arm"
                                              : target == TARGET_X86 ? "x86"
                                                                     : "another device") +
                                             ". Convert it again with --valid_targets=" +
                                             (TARGET_HERE == TARGET_X86 ? "x86" : "arm")};
    if (!api.all_operators) return;
    std::vector<std::string> known = api.all_operators();
    for (const std::string &name : file.operators)
      if (std::find(known.begin(), known.end(), name) == known.end())
        throw Failure{TENON_UNSUPPORTED, "this build of Paddle Lite has no operator " + quoted(name)};
  }

  void describe(LiteFile &file, bool is_output, tenon_report *report) {
    std::vector<Port> &side = is_output ? outputs : inputs;
    const auto *methods = predictor->methods;
    for (const std::string &name :
         (is_output ? methods->output_names : methods->input_names)(predictor.get())) {
      const LiteFile::Variable &stored = file.variables[name];
      const ElementType *type =
          std::find_if(std::begin(element_types), std::end(element_types),
                       [&](const ElementType &known) { return known.stored == stored.type; });
      tenon_port port =
          port_of(name, type == std::end(element_types) ? TENON_DTYPE_COUNT : type->dtype, stored.dims);
      if (stored.dims.empty()) port.rank = -1;
      check(add_tensor_port(api.core, report, is_output, &port, stored.type));
      int index = static_cast<int>(side.size());
      side.push_back({name, type, (is_output ? methods->output : methods->input)(predictor.get(), index),
                      api.need(CONST_API("6Tensor12mutable_dataI") + std::string(type->spelling) +
                               "EEPT_NS0_10TargetTypeE")});
    }
  }

public:
  explicit Model(const Runtime &runtime) : api(runtime) {}

  void load(const tenon_request *request, tenon_report *report) {
    LiteFile file(request->files[0].data, request->files[0].size);
    check_runnable(file, option_text(request, "opencl"));
    predictor = api.create(Config(api, request).get());
    api.core->add_graph(report, "main");
    describe(file, false, report);
    describe(file, true, report);
  }

  void run(const tenon_value *given, tenon_value *results, tenon_report *report) {
    for (Port &port : inputs) {
      const tenon_value &value = *given++;
      std::vector<int> dims = int_dims(api.core, report, port.name, value);
      api.resize(port.tensor.get(), {dims.begin(), dims.end()});
      memcpy(port.room(port.tensor.get(), TARGET_HOST), value.data, value.size);
      api.set_precision(port.tensor.get(), port.type->precision);
    }
    predictor->methods->run(predictor.get());
    for (Port &port : outputs) {
      Tensor *tensor = port.tensor.get();
      tenon_value result = result_of(api.core, report, port.name, port.type->dtype, api.shape(tensor));
      if (result.size && (api.precision(tensor) != port.type->precision || !(result.data = api.data(tensor))))
        check(impossible_output(api.core, report, port.name.c_str()));
      give_output(results++, &result);
    }
  }
};

} // namespace

DEFINE_MODULE("paddle-lite", Runtime, Model)
