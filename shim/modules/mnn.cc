/* The MNN backend, over its Session interface. It serves builds with either of libstdc++'s string types. */
#include <map>

#include "mnn-file.h"

namespace {

struct ElementType {
  int32_t code;
  uint8_t bits;
  uint16_t lanes;
};

/* How a tensor starts. */
struct Tensor {
  uint64_t device[2];
  void *host;
  uint64_t flags;
  ElementType type;
  int32_t rank;
  struct Axis {
    int32_t first, size, stride, flags;
  } *axes;

  std::vector<int> dims() const {
    std::vector<int> dims;
    for (int32_t axis = 0; axis < rank; axis++) dims.push_back(axes[axis].size);
    return dims;
  }
};

struct BackendConfig {
  int memory, power, precision;
  size_t flags;
};

struct ScheduleConfig {
  std::vector<void *> kept_tensors;
  int forward, threads_or_mode;
  std::vector<void *> path_inputs, path_outputs;
  int path_mode, padding, backup;
  BackendConfig *backend;
};

/* Both string types start with their text's address, so the keys can be read. The values cannot. */
using NameMap = std::map<const char *, void *>;

enum { FORWARD_CPU = 0 };
enum { INFO_FORWARD = 2, INFO_RESIZE_STATUS };
enum { MODE_RELEASE = 1 };
enum { ORDER_NHWC = 0 };

/* By the kind (int, unsigned, float, bfloat) and the bits. */
const dtype_code dtypes[] = {{8, TENON_INT8},      {16, TENON_INT16},    {32, TENON_INT32},
                             {64, TENON_INT64},    {108, TENON_UINT8},   {116, TENON_UINT16},
                             {132, TENON_UINT32},  {216, TENON_FLOAT16}, {232, TENON_FLOAT32},
                             {416, TENON_BFLOAT16}};

struct Runtime : Library {
  static constexpr const char *TITLE = "MNN";
#define INTERPRETER(rest) "_ZN3MNN11Interpreter" rest
#define CONST_INTERPRETER(rest) "_ZNK3MNN11Interpreter" rest
  const char *(*version)() = need("_ZN3MNN10getVersionEv");
  void *(*create)(const void *, size_t) = need(INTERPRETER("16createFromBufferEPKvm"));
  void (*destroy)(void *) = need(INTERPRETER("7destroyEPS0_"));
  void (*set_mode)(void *, int) = need(INTERPRETER("14setSessionModeENS0_11SessionModeE"));
  void (*set_weights)(void *, const char *, size_t) = find(INTERPRETER("15setExternalFileEPKcm"));
  void *(*create_session)(void *, const ScheduleConfig &) =
      need(INTERPRETER("13createSessionERKNS_14ScheduleConfigE"));
  bool (*info)(void *, void *, int,
               int *) = need(INTERPRETER("14getSessionInfoEPKNS_7SessionENS0_15SessionInfoCodeEPv"));
  const NameMap &(*all_inputs)(void *,
                               void *) = need(CONST_INTERPRETER("18getSessionInputAllB5cxx11EPKNS_7SessionE"),
                                              CONST_INTERPRETER("18getSessionInputAllEPKNS_7SessionE"));
  const NameMap &(*all_outputs)(void *, void *) =
      need(CONST_INTERPRETER("19getSessionOutputAllB5cxx11EPKNS_7SessionE"),
           CONST_INTERPRETER("19getSessionOutputAllEPKNS_7SessionE"));
  Tensor *(*input)(void *, void *, const char *) = need(INTERPRETER("15getSessionInputEPKNS_7SessionEPKc"));
  Tensor *(*output)(void *, void *, const char *) = need(INTERPRETER("16getSessionOutputEPKNS_7SessionEPKc"));
  void (*resize_tensor)(void *, Tensor *, const std::vector<int> &) =
      need(INTERPRETER("12resizeTensorEPNS_6TensorERKSt6vectorIiSaIiEE"));
  void (*resize_session)(void *, void *) = need(INTERPRETER("13resizeSessionEPNS_7SessionE"));
  int (*run)(void *, void *) = need(CONST_INTERPRETER("10runSessionEPNS_7SessionE"));
  Tensor *(*wrap)(const std::vector<int> &, ElementType, void *, int) =
      need("_ZN3MNN6Tensor6createERKSt6vectorIiSaIiEE13halide_type_tPvNS0_13DimensionTypeE");
  void (*destroy_tensor)(Tensor *) = need("_ZN3MNN6Tensor7destroyEPS0_");
  bool (*copy_in)(Tensor *, const Tensor *) = need("_ZN3MNN6Tensor18copyFromHostTensorEPKS0_");
  bool (*copy_out)(const Tensor *, Tensor *) = need("_ZNK3MNN6Tensor16copyToHostTensorEPS0_");
  int (*order)(const Tensor *) = need("_ZNK3MNN6Tensor16getDimensionTypeEv");
  const void *(*creator_for)(int) = find("_ZN3MNN25MNNGetExtraRuntimeCreatorE14MNNForwardType");

  /* A build may keep these in libraries of their own, which register themselves as they load. */
  void load_gpu_libraries() const {
    const char *problem, *path = core->library_path(handle);
    std::string folder = path ? path : "";
    folder.erase(folder.rfind('/') + 1);
    for (const char *file : {"libMNN_CL.so", "libMNN_Vulkan.so"})
      if (!folder.empty()) core->open_library((folder + file).c_str(), &problem);
  }

  void probe(tenon_report *report) const {
    const tenon_device others[] = {{"cuda", "gpu", 0, 2, 0, nullptr},   {"metal", "gpu", 0, 1, 0, nullptr},
                                   {"opencl", "gpu", 0, 3, 0, nullptr}, {"vulkan", "gpu", 0, 7, 0, nullptr},
                                   {"opengl", "gpu", 0, 6, 0, nullptr}, {"nn", "npu", 0, 5, 0, nullptr}};
    core->add_version(report, version());
    add_plain_device(core, report, "cpu", "cpu", FORWARD_CPU);
    load_gpu_libraries();
    for (const tenon_device &device : others)
      if (!creator_for || creator_for(static_cast<int>(device.type))) core->add_device(report, &device);
  }
};

class Model {
  struct Port {
    std::string name;
    Tensor *tensor; /* the session's, in whatever layout and padding it likes */
    tenon_dtype dtype;
    std::unique_ptr<Tensor, void (*)(Tensor *)> host; /* dense, over the data in `bound` */
    tenon_value bound = {}, shape = {};
    Spare spare = {};
  };

  const Runtime &api;
  std::unique_ptr<void, void (*)(void *)> interpreter;
  void *session = nullptr;
  std::vector<Port> inputs, outputs;
  bool is_ready = false; /* for the inputs' current shapes */

  int info(int code) const {
    int values[8] = {};
    api.info(interpreter.get(), session, code, values);
    return values[0];
  }

  void start_session(const tenon_request *request) {
    BackendConfig backend = {option_number(request, "memory", 0), option_number(request, "power", 0),
                             option_number(request, "precision", 0), 0};
    ScheduleConfig config = {};
    config.forward = option_number(request, "forward", FORWARD_CPU);
    config.backup = option_number(request, "backup", FORWARD_CPU);
    config.threads_or_mode = option_number(request, "threads", 1);
    config.backend = &backend;
    api.set_mode(interpreter.get(), MODE_RELEASE);
    if (!(session = api.create_session(interpreter.get(), config)))
      throw Failure{TENON_UNSUPPORTED, "MNN cannot make a session of it"};
    /* MNN would carry on with the backup. */
    if (config.forward != FORWARD_CPU && info(INFO_FORWARD) != config.forward)
      throw Failure{TENON_UNSUPPORTED, "the device did not start"};
    is_ready = info(INFO_RESIZE_STATUS) == 0;
  }

  void add_port(tenon_report *report, bool is_output, const char *name, Tensor *tensor,
                const std::vector<int> *dims, const char *layout = nullptr) {
    int code = tensor->type.code * 100 + tensor->type.bits;
    std::vector<Port> &side = is_output ? outputs : inputs;
    side.push_back(
        {name, tensor, dtype_of_code(dtypes, COUNT_OF(dtypes), code), {nullptr, api.destroy_tensor}});
    side.back().shape = value_of(tensor->dims());
    tenon_port port = port_of(side.back().name, side.back().dtype, dims ? *dims : std::vector<int>());
    if (!dims) port.rank = -1;
    port.layout = port.rank != 4 ? layout : api.order(tensor) == ORDER_NHWC ? "NHWC" : "NCHW";
    port.resizable = true;
    check(add_tensor_port(api.core, report, is_output, &port, code));
  }

  void describe(MnnFile &stored, tenon_report *report) {
    bool is_dynamic = false;
    api.core->add_graph(report, "main");
    for (const auto &entry : api.all_inputs(interpreter.get(), session)) {
      const std::vector<int> &dims = stored.input_shapes[entry.first];
      for (int dim : dims) is_dynamic |= dim < 0;
      is_dynamic |= dims.empty();
      add_port(report, false, entry.first, api.input(interpreter.get(), session, entry.first),
               dims.empty() ? nullptr : &dims);
    }
    if (!is_ready && !is_dynamic) throw Failure{TENON_UNSUPPORTED, "MNN cannot prepare its operators"};
    for (const auto &entry : api.all_outputs(interpreter.get(), session)) {
      Tensor *tensor = api.output(interpreter.get(), session, entry.first);
      std::vector<int> dims = is_dynamic ? std::vector<int>(tensor->dims().size(), -1) : tensor->dims();
      add_port(report, true, entry.first, tensor, is_ready ? &dims : nullptr,
               !is_ready && stored.is_nchw ? "NCHW" : nullptr);
    }
  }

  void resize(const tenon_value *given, tenon_report *report) {
    for (Port &port : inputs) {
      const tenon_value &value = *given++;
      if (is_same_shape(&port.shape, &value)) continue;
      if (value.rank > MOST_AXES)
        throw Failure{TENON_LIMIT_EXCEEDED, "MNN takes at most " + std::to_string(MOST_AXES) + " dimensions"};
      api.resize_tensor(interpreter.get(), port.tensor, int_dims(api.core, report, port.name, value));
      port.shape = value;
      is_ready = false;
    }
    if (is_ready) return;
    api.resize_session(interpreter.get(), session);
    if (info(INFO_RESIZE_STATUS) != 0)
      throw Failure{TENON_INVALID_ARGUMENT, "The model cannot take inputs of these shapes"};
    measure_outputs(report);
    is_ready = true;
  }

  void measure_outputs(tenon_report *report) {
    for (Port &port : outputs)
      port.shape = result_of(api.core, report, port.name, port.dtype, port.tensor->dims());
  }

  Tensor *host_tensor(Port &port, const tenon_value &value) const {
    if (!port.host || !is_same_tensor(&port.bound, &value)) {
      port.host.reset(api.wrap({value.dims, value.dims + value.rank}, port.tensor->type, value.data,
                               api.order(port.tensor)));
      port.bound = value;
    }
    return port.host.get();
  }

  static constexpr uint32_t MOST_AXES = 8;

public:
  explicit Model(const Runtime &runtime) : api(runtime), interpreter(nullptr, runtime.destroy) {}

  void load(const tenon_request *request, tenon_report *report) {
    const tenon_file &file = request->files[0];
    MnnFile stored(file);
    interpreter.reset(api.create(file.data, file.size));
    if (!interpreter) throw Failure{TENON_INVALID_MODEL, "the file is truncated or damaged"};
    if (request->file_count > 1) {
      if (!request->files[1].path || !api.set_weights)
        throw Failure{TENON_UNSUPPORTED, "this MNN takes separate weights only as a file on disk, if at all"};
      api.set_weights(interpreter.get(), request->files[1].path, 128);
    }
    stored.check_weights(request->file_count > 1 ? request->files[1].path : nullptr);
    start_session(request);
    describe(stored, report);
    if (is_ready) measure_outputs(report);
  }

  void run(const tenon_value *given, tenon_value *results, tenon_report *report) {
    resize(given, report);
    /* A run overwrites the session's inputs, so all are copied every time. */
    for (Port &port : inputs) api.copy_in(port.tensor, host_tensor(port, *given++));
    if (int error = api.run(interpreter.get(), session))
      throw Failure{TENON_BACKEND_FAILED, "The run failed (error " + std::to_string(error) + ")"};
    for (Port &port : outputs) {
      tenon_value &result = *results++;
      if (!result.used) continue;
      port.spare.place(result, port.shape);
      if (result.size && !api.copy_out(port.tensor, host_tensor(port, result)))
        check(impossible_output(api.core, report, port.name.c_str()));
    }
  }
};

} // namespace

DEFINE_MODULE("mnn", Runtime, Model)
