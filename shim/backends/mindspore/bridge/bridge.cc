/* Gives the engine in MindSpore Lite's Python package the C interface that devices have, as far as our
   backend uses it. `tenon install mindspore` builds it against that package's own headers, with the PREFIX of
   the functions and the VERSION, which the engine does not know. */
#include <cstring>
#include <fstream>
#include <memory>
#include <string>
#include <vector>

#include "include/api/context.h"
#include "include/api/model.h"

#define JOIN(a, b) a##b
#define PREFIXED(prefix, name) JOIN(prefix, name)
#define EXPORT(result, name) extern "C" __attribute__((visibility("default"))) result PREFIXED(PREFIX, name)

namespace ms = mindspore;

struct Handles {
  size_t count;
  void **list;
};

struct Shape {
  size_t rank;
  int64_t dims[32];
};

/* It keeps the name that it hands out. */
struct Tensor {
  ms::MSTensor tensor;
  std::string name;
};

class Tensors {
  std::vector<Tensor> tensors;
  std::vector<void *> handles;

public:
  /* Handles stay the same while their number does. */
  Handles set(const std::vector<ms::MSTensor> &from) {
    tensors.resize(from.size());
    handles.clear();
    for (size_t i = 0; i < from.size(); i++) handles.push_back(&(tensors[i] = {from[i], from[i].Name()}));
    return get();
  }

  Handles get() { return {handles.size(), handles.data()}; }
};

struct Model {
  std::shared_ptr<ms::Context> context;
  ms::Model model;
  Tensors inputs, outputs;
};

template <class Action> static int status_of(Action action) {
  try {
    return static_cast<int>(action().StatusCode());
  } catch (const std::exception &error) {
    fprintf(stderr, "%s\n", error.what());
    return -1;
  }
}

static std::vector<ms::MSTensor> tensors_of(Handles handles) {
  std::vector<ms::MSTensor> tensors;
  for (size_t i = 0; i < handles.count; i++)
    tensors.push_back(static_cast<Tensor *>(handles.list[i])->tensor);
  return tensors;
}

/* The C interface has one model type, and this engine two. */
static ms::ModelType type_of(const char *head, size_t size) {
  return size >= 8 && memcmp(head + 4, "MSL", 3) == 0 ? ms::kMindIR_Lite : ms::kMindIR;
}

/* For a call that changes the model's tensors. */
template <class Action> static int refreshing(Model *self, Action action) {
  return status_of([&] {
    ms::Status status = action();
    if (status.IsOk()) self->inputs.set(self->model.GetInputs()), self->outputs.set(self->model.GetOutputs());
    return status;
  });
}

template <class T> static void destroy(T **handle) {
  delete *handle;
  *handle = nullptr;
}

EXPORT(const char *, BridgeVersion)() { return VERSION; }

EXPORT(ms::Context *, ContextCreate)() { return new (std::nothrow) ms::Context; }
EXPORT(void, ContextDestroy)(ms::Context **context) { destroy(context); }
EXPORT(void, ContextSetThreadNum)(ms::Context *context, int32_t count) { context->SetThreadNum(count); }
EXPORT(void, ContextSetThreadAffinityMode)(ms::Context *context, int mode) {
  context->SetThreadAffinity(mode);
}
EXPORT(void, ContextAddDeviceInfo)(ms::Context *context, ms::CPUDeviceInfo *device) {
  context->MutableDeviceInfo().emplace_back(device);
}

EXPORT(ms::CPUDeviceInfo *, DeviceInfoCreate)(int type) {
  return type == 0 ? new (std::nothrow) ms::CPUDeviceInfo : nullptr;
}
EXPORT(void, DeviceInfoDestroy)(ms::CPUDeviceInfo **device) { destroy(device); }
EXPORT(void, DeviceInfoSetEnableFP16)(ms::CPUDeviceInfo *device, bool on) { device->SetEnableFP16(on); }

EXPORT(Model *, ModelCreate)() { return new (std::nothrow) Model; }
EXPORT(void, ModelDestroy)(Model **self) { destroy(self); }
EXPORT(Handles, ModelGetInputs)(Model *self) { return self->inputs.get(); }
EXPORT(Handles, ModelGetOutputs)(Model *self) { return self->outputs.get(); }

EXPORT(int, ModelBuild)(Model *self, const char *data, size_t size, int, ms::Context *context) {
  self->context.reset(context);
  return refreshing(self, [&] { return self->model.Build(data, size, type_of(data, size), self->context); });
}

EXPORT(int, ModelBuildFromFile)(Model *self, const char *path, int, ms::Context *context) {
  self->context.reset(context);
  return refreshing(self, [&] {
    char head[8] = {};
    std::ifstream(path, std::ios::binary).read(head, sizeof head);
    return self->model.Build(std::string(path), type_of(head, sizeof head), self->context);
  });
}

EXPORT(int, ModelResize)(Model *self, Handles inputs, const Shape *shapes, size_t count) {
  return refreshing(self, [&] {
    std::vector<std::vector<int64_t>> dims;
    for (size_t i = 0; i < count; i++) dims.emplace_back(shapes[i].dims, shapes[i].dims + shapes[i].rank);
    return self->model.Resize(tensors_of(inputs), dims);
  });
}

EXPORT(int, ModelPredict)(Model *self, Handles inputs, Handles *outputs, void *, void *) {
  return status_of([&] {
    std::vector<ms::MSTensor> results;
    ms::Status status = self->model.Predict(tensors_of(inputs), &results);
    if (status.IsOk()) *outputs = self->outputs.set(results);
    return status;
  });
}

EXPORT(const char *, TensorGetName)(Tensor *self) { return self->name.c_str(); }
EXPORT(int, TensorGetDataType)(Tensor *self) { return static_cast<int>(self->tensor.DataType()); }
EXPORT(size_t, TensorGetDataSize)(Tensor *self) { return self->tensor.DataSize(); }
EXPORT(void *, TensorGetMutableData)(Tensor *self) { return self->tensor.MutableData(); }

EXPORT(const int64_t *, TensorGetShape)(Tensor *self, size_t *rank) {
  *rank = self->tensor.Shape().size();
  return self->tensor.Shape().data();
}
