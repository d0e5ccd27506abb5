/* The functions of Paddle Lite that the backend calls. */
#ifndef TENON_PADDLE_LITE_API_H
#define TENON_PADDLE_LITE_API_H

#include "file.h"

namespace lite_api {

struct Tensor {
  void *raw;
};

using Allocate = void *(*)(Tensor *, int target);

/* How the vendor's table of virtual methods starts, from 2.10 to 2.13. */
struct Predictor {
  const struct {
    std::unique_ptr<Tensor> (*input)(Predictor *, int), (*output)(Predictor *, int);
    void (*run)(Predictor *);
  } *methods;
};

#ifdef __x86_64__
constexpr int TARGET_HERE = TARGET_X86;
#else
constexpr int TARGET_HERE = TARGET_ARM;
#endif

struct Runtime : Library {
  static constexpr const char *TITLE = "Paddle Lite";
#define API(rest) "_ZN6paddle8lite_api" rest
#define CONST_API(rest) "_ZNK6paddle8lite_api" rest
  void (*make_config)(void *, int, int) = need(API("10ConfigBaseC1ENS0_9PowerModeEi"));
  void (*set_bytes)(void *,
                    const std::string &) = need(API("12MobileConfig21set_model_from_bufferERK" STRING));
  void (*set_x86_threads)(void *, int) = find(API("10ConfigBase24set_x86_math_num_threadsEi"));
  void (*set_openmp_threads)(int) = find("omp_set_num_threads");
  void (*set_opencl_precision)(void *,
                               int) = find(API("10ConfigBase20set_opencl_precisionENS0_15CLPrecisionTypeE"));
  void (*set_opencl_cache)(void *, const std::string &, const std::string &) =
      find(API("10ConfigBase27set_opencl_binary_path_nameERK" STRING "S9_"));
  bool (*has_opencl)(bool) = find(API("20IsOpenCLBackendValidEb"));
  std::shared_ptr<Predictor> (*create)(const void *) =
      need(API("21CreatePaddlePredictorINS0_12MobileConfigEEESt10shared_ptrINS0_15PaddlePredictorEERKT_"));
  void (*resize)(Tensor *, const std::vector<int64_t> &) = need(API("6Tensor6ResizeERKSt6vectorIlSaIlEE"));
  void (*set_precision)(Tensor *, int) = need(API("6Tensor12SetPrecisionENS0_13PrecisionTypeE"));
  std::vector<int64_t> (*shape)(const Tensor *) = need(CONST_API("6Tensor5shapeEv"));
  int (*precision)(const Tensor *) = need(CONST_API("6Tensor9precisionEv"));
  void *(*data)(const Tensor *) = need(CONST_API("6Tensor4dataIvEEPKT_v"));
  std::vector<std::string> (*all_operators)() = find("_ZN6paddle4lite9GetAllOpsB5cxx11Ev");
  std::unique_ptr<Tensor> (*variable)(const Predictor *, const std::string &) =
      find("_ZNK6paddle4lite18LightPredictorImpl9GetTensorERK" STRING);
  /* It does not use its object. */
  std::string (*version)(const void *) = find("_ZNK6paddle4lite18LightPredictorImpl10GetVersionB5cxx11Ev");

  Allocate allocator(const ElementType &type) const {
    return need(CONST_API("6Tensor12mutable_dataI") + std::string(type.spelling) + "EEPT_NS0_10TargetTypeE");
  }

  bool has_known_faults() const {
    return TARGET_HERE == TARGET_X86 && version && version(nullptr) == "v2.12";
  }

  void probe(tenon_report *report) const {
    std::string text = version ? version(nullptr) : "unknown";
    core->add_version(report, text.c_str() + (text[0] == 'v'));
    tenon_add_plain_device(core, report, "cpu", "cpu", TARGET_HERE);
    if (has_opencl && has_opencl(false)) tenon_add_plain_device(core, report, "opencl", "gpu", TARGET_OPENCL);
  }
};

/* The vendor exports no constructor or destructor for its config, and its layout varies. Zeros will do for
   all but its base, and the only thing in it that needs freeing is its copy of the model. */
class Config {
  std::vector<size_t> words = std::vector<size_t>(512);
  size_t model_size;

public:
  std::string cache_file; /* it keeps OpenCL's programs, or is empty */

  Config(const Runtime &api, const tenon_request *request) : model_size(request->files[0]->size) {
    int threads = tenon_option_number(request, "threads", 1);
    api.make_config(get(), tenon_option_number(request, "power", 3), threads);
    if (api.set_x86_threads && TARGET_HERE == TARGET_X86) api.set_x86_threads(get(), threads);
    if (api.set_opencl_precision && tenon_option_text(request, "opencl"))
      api.set_opencl_precision(get(), tenon_option_number(request, "opencl", 1));
    if (const char *folder = tenon_option_text(request, "cache"); folder && api.set_opencl_cache) {
      api.set_opencl_cache(get(), folder, "programs");
      cache_file = std::string(folder) + "/programs";
    }
    api.set_bytes(get(), std::string(static_cast<const char *>(request->files[0]->data), model_size));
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

} // namespace lite_api

#endif
