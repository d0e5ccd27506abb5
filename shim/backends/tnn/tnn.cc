/* The TNN backend. */
#include <algorithm>
#include <map>
#include <unistd.h>

#include "../cxx.h"

namespace {

struct Status {
  int code = 0;
  std::string message;
};

struct ModelConfig {
  int format = 1;
  std::vector<std::string> contents; /* of the structure, then the weights */
};

struct NetworkConfig {
  int device = 0, device_id = 0, data_format = -1, network_type = -1, memory_sharing = 0;
  std::vector<std::string> library_paths;
  int precision = 1;
  std::string cache_path;
  bool tunes_kernels = false;
};

struct BlobDescription {
  int device, type, format;
  std::vector<int> dims;
  std::string name;
};

/* It must have a scale and a bias for each channel. */
struct Conversion {
  std::vector<float> scale, bias;
  bool reverses_channels = false;

  explicit Conversion(const std::vector<int> &dims)
      : scale(std::max(4, dims.size() > 1 ? dims[1] : 0), 1.f), bias(scale.size()) {}
};

struct Mat {
  int device, type;
  void *data;
  std::vector<int> dims;
  std::shared_ptr<void> owner;
};

using Shapes = std::map<std::string, std::vector<int>>;
using Blobs = std::map<std::string, void *>;

enum { DEVICE_NAIVE = 0, DEVICE_X86 = 0x10, DEVICE_ARM = 0x20 };
enum { TYPE_INT32 = 3, MAT_FLOAT = 0x20, MAT_INT32 };

struct Runtime : Library {
  static constexpr const char *TITLE = "TNN";
#define INSTANCE(rest) "_ZN3tnn8Instance" rest
#define BLOBS "ERSt3mapI" STRING "PNS_4BlobESt4lessIS7_ESaISt4pairIKS7_S9_EEE"
  /* A network is one shared_ptr. */
  Status (*init)(std::shared_ptr<void> *, ModelConfig &) = need("_ZN3tnn3TNN4InitERNS_11ModelConfigE");
  std::shared_ptr<void> (*instantiate)(std::shared_ptr<void> *, NetworkConfig &, Status &, Shapes) = need(
      "_ZN3tnn3TNN10CreateInstERNS_13NetworkConfigERNS_6StatusESt3mapI" STRING
      "St6vectorIiSaIiEESt4lessISB_ESaISt4pairIKSB_SE_EEE");
  Status (*all_inputs)(void *, Blobs &) = need(INSTANCE("16GetAllInputBlobs" BLOBS));
  Status (*all_outputs)(void *, Blobs &) = need(INSTANCE("17GetAllOutputBlobs" BLOBS));
  Status (*set_threads)(void *, int) = need(INSTANCE("16SetCpuNumThreadsEi"));
  Status (*set_input)(void *, std::shared_ptr<Mat>, Conversion, std::string) =
      need(INSTANCE("11SetInputMatESt10shared_ptrINS_3MatEENS_15MatConvertParamE" STRING));
  Status (*forward)(void *) = need(INSTANCE("7ForwardEv"));
  Status (*get_output)(void *, std::shared_ptr<Mat> &, Conversion, std::string, int, int) = need(INSTANCE(
      "12GetOutputMatERSt10shared_ptrINS_3MatEENS_15MatConvertParamE" STRING "NS_10DeviceTypeENS_7MatTypeE"));
  const BlobDescription &(*describe)(void *) = need("_ZN3tnn4Blob11GetBlobDescEv");

  /* TNN tells neither its version nor its devices, so loading tries each. */
  void probe(tenon_report *report) const {
    core->add_version(report, "unknown");
#ifdef __x86_64__
    tenon_add_plain_device(core, report, "x86", "cpu", DEVICE_X86);
#else
    tenon_add_plain_device(core, report, "arm", "cpu", DEVICE_ARM);
#endif
    tenon_add_plain_device(core, report, "naive", "cpu", DEVICE_NAIVE);
    tenon_add_plain_device(core, report, "cuda", "gpu", 0x1020);
    tenon_add_plain_device(core, report, "opencl", "gpu", 0x1000);
  }
};

void require(const Status &status, tenon_status failure) {
  if (status.code) throw Failure{failure, status.message + " (status " + std::to_string(status.code) + ")"};
}

/* TNN reads past the end of its weights without a word. Each array in them is a mark, a type, a size, perhaps
   a shape, and the data; what lies between arrays depends on the layer, and is skipped. */
bool ends_with_whole_array(const std::string &weights) {
  auto word_at = [&](size_t at) {
    uint32_t word = 0;
    if (at + 4 <= weights.size()) memcpy(&word, &weights[at], 4);
    return static_cast<size_t>(word);
  };
  const size_t plain = 0xFABC0002, shaped = 0xFABC0004, header = 8;
  if (word_at(0) != plain && word_at(0) != shaped) return false;
  size_t end = header;
  for (size_t at = header; at < weights.size();) {
    size_t mark = word_at(at), size = word_at(at + 8);
    if (mark != plain && mark != shaped)
      at++;
    else if (at + 8 == weights.size() && word_at(at + 4) == 0)
      return true; /* an empty table of constants */
    else
      end = at += 12 + (size && mark == shaped ? 4 + 4 * word_at(at + 12) : 0) + size;
  }
  return end == weights.size();
}

class Model {
  struct Port {
    std::string name;
    int mat_type;
    void *blob;
    std::shared_ptr<Mat> result;
  };

  const Runtime &api;
  std::shared_ptr<void> network, instance;
  NetworkConfig config;
  int threads = 1;
  bool has_fixed_channels = false;
  Shapes shapes; /* that the instance was made for */
  std::vector<Port> inputs, outputs;

  std::vector<Port> list(Status (*all)(void *, Blobs &)) const {
    Blobs blobs;
    std::vector<Port> ports;
    require(all(instance.get(), blobs), TENON_BACKEND_FAILED);
    for (const auto &[name, blob] : blobs)
      ports.push_back({name, api.describe(blob).type == TYPE_INT32 ? MAT_INT32 : MAT_FLOAT, blob, nullptr});
    return ports;
  }

  /* An instance cannot grow past the shapes that it was made for, so new shapes get a new one. */
  void instantiate(const Shapes &wanted, tenon_status failure) {
    Status status;
    std::shared_ptr<void> made = api.instantiate(&network, config, status, wanted);
    require(status, failure);
    if (!made) throw Failure{failure, "TNN made no instance"};
    instance = made;
    inputs = list(api.all_inputs);
    outputs = list(api.all_outputs);
    for (const Port &port : inputs) shapes[port.name] = api.describe(port.blob).dims;
  }

  static tenon_dtype dtype_of(const Port &port) {
    return port.mat_type == MAT_INT32 ? TENON_INT32 : TENON_FLOAT32;
  }

  void describe(const std::vector<Port> &ports, bool is_output, tenon_report *report) const {
    for (const Port &port : ports) {
      tenon_port info = port_of(port.name, dtype_of(port), api.describe(port.blob).dims);
      info.layout = info.rank == 4 ? "NCHW" : nullptr;
      info.resizable = true;
      check(tenon_add_tensor_port(api.core, report, is_output, &info, 0));
    }
  }

public:
  explicit Model(const Runtime &runtime) : api(runtime) {}

  void load(const tenon_request *request, tenon_report *report) {
    ModelConfig files;
    for (size_t i = 0; i < request->file_count; i++)
      files.contents.emplace_back(static_cast<const char *>(request->files[i]->data),
                                  request->files[i]->size);
    if (!ends_with_whole_array(files.contents.at(1)))
      throw Failure{TENON_INVALID_MODEL, "its weights are truncated, or are not TNN's"};
    require(api.init(&network, files), TENON_INVALID_MODEL);
    config.device = tenon_option_number(request, "device", DEVICE_NAIVE);
    config.precision = tenon_option_number(request, "precision", config.precision);
    /* TNN names its tuning and its TensorRT engine relative to the working folder, whatever it is told. */
    if (const char *folder = tenon_option_text(request, "cache"); folder && chdir(folder) == 0)
      config.cache_path = folder;
    config.tunes_kernels = tenon_option_text(request, "tune");
    threads = tenon_option_number(request, "threads", threads);
    has_fixed_channels = tenon_option_text(request, "fixed-channels");
    instantiate({}, TENON_UNSUPPORTED);
    api.core->add_graph(report, "main");
    describe(inputs, false, report);
    describe(outputs, true, report);
  }

  void run(tenon_inputs given, tenon_outputs results, tenon_report *report) {
    Shapes wanted;
    for (size_t i = 0; i < inputs.size(); i++)
      wanted[inputs[i].name] = int_dims(api.core, report, inputs[i].name, *given[i]);
    for (const auto &[name, dims] : wanted)
      if (has_fixed_channels && dims.size() == 4 && dims[1] != shapes[name].at(1))
        throw Failure{TENON_INVALID_ARGUMENT, "Input " + quoted(name) + " must have " +
                                                  std::to_string(shapes[name][1]) + " channels"};
    if (wanted != shapes) instantiate(wanted, TENON_INVALID_ARGUMENT);
    /* OpenMP keeps this for each calling thread. */
    require(api.set_threads(instance.get(), threads), TENON_BACKEND_FAILED);
    int cpu = config.device == DEVICE_X86 || config.device == DEVICE_ARM ? config.device : DEVICE_NAIVE;
    for (const Port &port : inputs) {
      const std::vector<int> &dims = shapes[port.name];
      auto mat = std::make_shared<Mat>(Mat{cpu, port.mat_type, (*given++)->data, dims, nullptr});
      require(api.set_input(instance.get(), mat, Conversion(dims), port.name), TENON_BACKEND_FAILED);
    }
    require(api.forward(instance.get()), TENON_BACKEND_FAILED);
    for (Port &port : outputs) {
      tenon_value *output = *results++;
      if (!output->used) continue;
      require(api.get_output(instance.get(), port.result, Conversion(api.describe(port.blob).dims), port.name,
                             cpu, port.mat_type),
              TENON_BACKEND_FAILED);
      tenon_value result = result_of(api.core, report, port.name, dtype_of(port), port.result->dims);
      result.data = port.result->data;
      tenon_give_output(output, &result);
    }
  }
};

} // namespace

TENON_DEFINE_MODULE("tnn", Runtime, Model)
