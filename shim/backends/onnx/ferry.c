/* A ferry copies tensors between the host and a provider's device. ONNX Runtime's own call for that knows
   only the providers that were registered as plugins, but any session copies its inputs and outputs to where
   they are wanted. So a ferry is a session with the model's provider and a graph that has no nodes. */
#include <string.h>

#include "onnx.h"

/* The graph has an input for each element type, which is also an output, and is named by one letter. */
static char letter_of(tenon_dtype dtype) { return (char)('a' + dtype); }

enum { PORT_BYTES = 11, GRAPH_BYTES = 3 + 2 * TENON_DTYPE_COUNT * PORT_BYTES, HEAD_BYTES = 9 };

/* This writes a ModelProto. A key is a field's number times 8, plus 2 if a length follows it. */
static void write_model(uint8_t bytes[HEAD_BYTES + GRAPH_BYTES]) {
  enum {
    IR_VERSION = 8,
    OPSET = 66,
    GRAPH = 58,
    OPSET_VERSION = 16,
    GRAPH_NAME = 18,
    INPUT = 90,
    OUTPUT = 98
  };
  enum { NAME = 10, TYPE = 18, TENSOR_TYPE = 10, ELEMENT_TYPE = 8 };
  const uint8_t start[] = {IR_VERSION,        8,          OPSET, 2,
                           OPSET_VERSION,     17,         GRAPH, GRAPH_BYTES % 128 + 128,
                           GRAPH_BYTES / 128, GRAPH_NAME, 1,     'g'};
  uint8_t *at = (uint8_t *)memcpy(bytes, start, sizeof start) + sizeof start;
  for (int i = 0; i < 2 * TENON_DTYPE_COUNT; i++, at += PORT_BYTES) {
    const tenon_dtype dtype = (tenon_dtype)(i / 2);
    const uint8_t side = i % 2 ? OUTPUT : INPUT, name = (uint8_t)letter_of(dtype);
    const uint8_t type = (uint8_t)onnx_element_type(dtype);
    memcpy(at, (uint8_t[PORT_BYTES]){side, 9, NAME, 1, name, TYPE, 4, TENSOR_TYPE, 2, ELEMENT_TYPE, type},
           PORT_BYTES);
  }
}

static tenon_status create(onnx_call call, OrtSessionOptions *options, const tenon_request *request,
                           OrtSession **ferry) {
  uint8_t model[HEAD_BYTES + GRAPH_BYTES];
  write_model(model);
  TENON_TRY(ORT(SetIntraOpNumThreads, options, 1));
  TENON_TRY(ORT(DisableCpuMemArena, options));
  TENON_TRY(onnx_add_providers(call, options, request));
  return ORT(CreateSessionFromArray, call.runtime->env, model, sizeof model, options, ferry);
}

tenon_status onnx_open_ferry(onnx_call call, const tenon_request *request, OrtSession **ferry) {
  OrtSessionOptions *options;
  TENON_TRY(ORT(CreateSessionOptions, &options));
  tenon_status status = create(call, options, request, ferry);
  call.runtime->api.ReleaseSessionOptions(options);
  return status;
}

bool onnx_is_device(const onnx_runtime *runtime, const OrtMemoryInfo *memory) {
  OrtMemoryInfoDeviceType type;
  runtime->api.MemoryInfoGetDeviceType(memory, &type);
  return type != OrtMemoryInfoDeviceType_CPU;
}

/* The caller releases `copy`, even after a failure. */
static tenon_status carry(onnx_call call, OrtSession *ferry, const OrtValue *tensor, tenon_dtype dtype,
                          const OrtMemoryInfo *to, OrtValue **copy) {
  const char name[] = {letter_of(dtype), '\0'}, *names = name;
  const onnx_arguments arguments = {&names, &tensor, 1, &names, copy, 1};
  const OrtMemoryInfo *arrived;
  TENON_TRY(onnx_run_bound(call, ferry, NULL, arguments, &to));
  TENON_TRY(ORT(GetTensorMemoryInfo, *copy, &arrived));
  if (onnx_is_device(call.runtime, arrived) == onnx_is_device(call.runtime, to)) return TENON_OK;
  return FAIL(TENON_BACKEND_FAILED, "The provider did not copy a value between the host and its device");
}

tenon_status onnx_upload(onnx_call call, OrtSession *ferry, const tenon_value *value, tenon_dtype dtype,
                         const OrtMemoryInfo *device, OrtValue **result) {
  OrtValue *wrapper, *copy = NULL;
  TENON_TRY(ORT(CreateTensorWithDataAsOrtValue, call.runtime->cpu_memory, value->data, value->size,
                value->dims, value->rank, onnx_element_type(dtype), &wrapper));
  tenon_status status = carry(call, ferry, wrapper, dtype, device, &copy);
  call.runtime->api.ReleaseValue(wrapper);
  if (status)
    call.runtime->api.ReleaseValue(copy);
  else
    *result = copy;
  return status;
}

tenon_status onnx_download(onnx_call call, OrtSession *ferry, OrtValue *tensor, void *data, size_t size) {
  OrtValue *copy = NULL;
  tenon_dtype dtype;
  tenon_value view;
  TENON_TRY(onnx_view(call, tensor, "A kept value", &dtype, &view));
  tenon_status status = carry(call, ferry, tensor, dtype, call.runtime->cpu_memory, &copy);
  if (!status) status = ORT(GetTensorMutableData, copy, &view.data);
  if (!status) memcpy(data, view.data, size);
  call.runtime->api.ReleaseValue(copy);
  return status;
}
