/* The functions of Paddle Inference that the backend calls. */
#ifndef TENON_PADDLE_API_H
#define TENON_PADDLE_API_H

#include <unordered_set>

#include "../cxx.h"

namespace paddle_api {

/* The vendor exports no destructor for a tensor's handle. Its name is the only part that owns memory. */
struct Tensor;
struct Keep {
  void operator()(Tensor *) const {}
};

using Copy = void (*)(Tensor *, void *);

/* In the order of the vendor's codes, with each type's spelling in a mangled name. */
inline const struct ElementType {
  const char *name;
  tenon_dtype dtype;
  const char *spelling;
} element_types[] = {{"float32", TENON_FLOAT32, "f"},
                     {"int64", TENON_INT64, "l"},
                     {"int32", TENON_INT32, "i"},
                     {"uint8", TENON_UINT8, "h"},
                     {"int8", TENON_INT8, "a"},
                     {"float16", TENON_FLOAT16, "N3phi5dtype7float16E"},
                     {"bool", TENON_BOOL, "b"},
                     {"float64", TENON_FLOAT64, "d"},
                     {"bfloat16", TENON_BFLOAT16, "N3phi5dtype8bfloat16E"}};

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
  // Paddle 3.3 prints a warning for each use of the older names.
  void (*enable_onednn)(void *) = need(CONFIG("12EnableONEDNNEv"), CONFIG("12EnableMKLDNNEv"));
  void (*disable_onednn)(void *) = find(CONFIG("13DisableONEDNNEv"), CONFIG("13DisableMKLDNNEv"));
  void (*set_optimizing)(void *, int) = need(CONFIG("13SwitchIrOptimEi"));
  void (*choose_passes)(void *, const std::vector<std::string> &,
                        bool) = find(CONFIG("18EnableCustomPassesERKSt6vectorI" STRING "SaIS7_EEb"));
  void (*skip_pass)(void *, const std::string &) = find(CONFIG("10DeletePassERK" STRING));
  void (*choose_onednn_operators)(void *, std::unordered_set<std::string>) =
      find(CONFIG("11SetONEDNNOpESt13unordered_setI" STRING "St4hashIS7_ESt8equal_toIS7_ESaIS7_EE"));
  void (*enable_gpu)(void *, uint64_t, int, int) = find(CONFIG("12EnableUseGpuEmiNS0_9PrecisionE"));
  bool (*uses_gpu)(const void *) = find("_ZNK6paddle14AnalysisConfig7use_gpuEv");
  std::shared_ptr<void> (*create)(const void *) =
      need("_ZN12paddle_infer15CreatePredictorERKN6paddle14AnalysisConfigE");
  std::unique_ptr<Tensor, Keep> (*input)(void *,
                                         const std::string &) = need(PREDICTOR("14GetInputHandleERK" STRING));
  std::unique_ptr<Tensor, Keep> (*output)(void *, const std::string &) =
      need(PREDICTOR("15GetOutputHandleERK" STRING));
  bool (*run)(void *) = need(PREDICTOR("3RunEv"));
  void (*forget_intermediates)(void *) = find(PREDICTOR("23ClearIntermediateTensorEv"));
  uint64_t (*shrink)(void *) = find(PREDICTOR("15TryShrinkMemoryEv"));
  void (*reshape)(Tensor *,
                  const std::vector<int> &) = need("_ZN12paddle_infer6Tensor7ReshapeERKSt6vectorIiSaIiEE");
  std::vector<int> (*shape)(const Tensor *) = need("_ZNK12paddle_infer6Tensor5shapeEv");
  int (*type)(const Tensor *) = need("_ZNK12paddle_infer6Tensor4typeEv");
  std::string &(*name)(const Tensor *) = need("_ZNK12paddle_infer6Tensor4nameB5cxx11Ev");

  void *(*ir_context)() = find("_ZN3pir9IrContext8InstanceEv");
  void *(*find_ir_operator)(void *,
                            const std::string &) = find("_ZN3pir9IrContext19GetRegisteredOpInfoERK" STRING);

  Copy copier(const ElementType &element, bool to_caller) const {
    std::string spelling = element.spelling;
    return need(to_caller ? "_ZNK12paddle_infer6Tensor9CopyToCpuI" + spelling + "EEvPT_"
                          : "_ZN12paddle_infer6Tensor11CopyFromCpuI" + spelling + "EEvPKT_");
  }

  /* Of Paddle 3. The operators are listed only once a load has begun. */
  bool lacks_operator(const std::string &full_name) const {
    return ir_context && find_ir_operator && find_ir_operator(ir_context(), "pd_op.fetch") &&
           !find_ir_operator(ir_context(), full_name);
  }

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
  std::vector<max_align_t> storage = std::vector<max_align_t>(16384 / sizeof(max_align_t));

public:
  explicit Config(const Runtime &runtime) : api(runtime) { api.make_config(get()); }
  Config(const Config &) = delete;
  ~Config() {
    if (api.destroy_config) api.destroy_config(get());
  }
  void *get() { return storage.data(); }
};

inline void Runtime::probe(tenon_report *report) const {
  /* It is several lines, starting "version: 3.3.1". */
  std::string text = version();
  size_t start = text.find(' ') + 1;
  core->add_version(report, text.substr(start, text.find('\n') - start).c_str());
  tenon_add_plain_device(core, report, "cpu", "cpu", 0);
  if (!enable_gpu || !uses_gpu) return;
  /* A build without CUDA leaves the GPU off. */
  Config config(*this);
  enable_gpu(config.get(), FIRST_GPU_POOL_MB, 0, 0);
  if (uses_gpu(config.get())) tenon_add_plain_device(core, report, "cuda", "gpu", 0);
}

} // namespace paddle_api

#endif
