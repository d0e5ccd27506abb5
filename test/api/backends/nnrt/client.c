/* Builds and runs a model of one operation through NNRt's C API, for the tests of its TEST DOUBLE. */
#include "double/nnrt.h"

#define TRY(call) (outcome = outcome ? outcome : (call))

typedef struct OH_NNCompilation compilation;
typedef struct OH_NNExecutor executor;
typedef struct NN_QuantParam quantization;

descriptor *OH_NNTensorDesc_Create(void);
status OH_NNTensorDesc_SetDataType(descriptor *, unsigned);
status OH_NNTensorDesc_SetShape(descriptor *, const int32_t *, size_t);
status OH_NNTensorDesc_Destroy(descriptor **);
quantization *OH_NNQuantParam_Create(void);
status OH_NNQuantParam_SetScales(quantization *, const double *, size_t);
status OH_NNQuantParam_SetZeroPoints(quantization *, const int32_t *, size_t);
status OH_NNQuantParam_SetNumBits(quantization *, const uint32_t *, size_t);
status OH_NNQuantParam_Destroy(quantization **);
model *OH_NNModel_Construct(void);
status OH_NNModel_AddTensorToModel(model *, const descriptor *);
status OH_NNModel_SetTensorType(model *, uint32_t, unsigned);
status OH_NNModel_SetTensorData(model *, uint32_t, const void *, size_t);
status OH_NNModel_SetTensorQuantParams(model *, uint32_t, quantization *);
status OH_NNModel_AddOperation(model *, unsigned, const index_list *, const index_list *, const index_list *);
status OH_NNModel_SpecifyInputsAndOutputs(model *, const index_list *, const index_list *);
status OH_NNModel_Finish(model *);
status OH_NNModel_GetAvailableOperations(model *, size_t, const bool **, uint32_t *);
void OH_NNModel_Destroy(model **);
compilation *OH_NNCompilation_Construct(const model *);
status OH_NNCompilation_SetCache(compilation *, const char *, uint32_t);
status OH_NNCompilation_EnableFloat16(compilation *, bool);
status OH_NNCompilation_Build(compilation *);
void OH_NNCompilation_Destroy(compilation **);
executor *OH_NNExecutor_Construct(compilation *);
descriptor *OH_NNExecutor_CreateInputTensorDesc(const executor *, size_t);
descriptor *OH_NNExecutor_CreateOutputTensorDesc(const executor *, size_t);
status OH_NNExecutor_RunSync(executor *, tensor **, size_t, tensor **, size_t);
status OH_NNExecutor_GetOutputShape(executor *, uint32_t, int32_t **, uint32_t *);
void OH_NNExecutor_Destroy(executor **);
tensor *OH_NNTensor_CreateWithSize(size_t, descriptor *, size_t);
void *OH_NNTensor_GetDataBuffer(const tensor *);
status OH_NNTensor_Destroy(tensor **);

static model *building;
static executor *running;
static uint32_t count;
static status outcome; /* the first failure, after which only clean-up is done */

EXPORT int client_begin(void) {
  building = OH_NNModel_Construct();
  return (int)(count = outcome = 0);
}

/* Add the inputs, of which all but the first are constants; then the parameters; then the output. */
EXPORT int client_add(int type, int role, const int32_t *dims, int rank, const void *data, int size) {
  descriptor *described = OH_NNTensorDesc_Create();
  TRY(OH_NNTensorDesc_SetDataType(described, type));
  if (rank) TRY(OH_NNTensorDesc_SetShape(described, dims, rank));
  TRY(OH_NNModel_AddTensorToModel(building, described));
  OH_NNTensorDesc_Destroy(&described);
  TRY(OH_NNModel_SetTensorType(building, count, role));
  if (size) TRY(OH_NNModel_SetTensorData(building, count, data, size));
  return (int)count++;
}

EXPORT int client_quantize(const double *scales, const int32_t *zero_points, const uint32_t *bits,
                           int length) {
  quantization *given = OH_NNQuantParam_Create();
  TRY(OH_NNQuantParam_SetScales(given, scales, length));
  TRY(OH_NNQuantParam_SetZeroPoints(given, zero_points, length));
  TRY(OH_NNQuantParam_SetNumBits(given, bits, length));
  TRY(OH_NNModel_SetTensorQuantParams(building, count - 1, given));
  return (int)OH_NNQuantParam_Destroy(&given);
}

/* Returns whether the operation is available. */
EXPORT int client_build(int code, int input_count, const char *folder, int version, int is_float16) {
  uint32_t all[16], parameter_count = count - 1 - input_count, operation_count;
  for (uint32_t i = 0; i < count; i++) all[i] = i;
  index_list inputs = {all, input_count}, first = {all, 1}, output = {all + count - 1, 1};
  index_list parameters = {parameter_count ? all + input_count : NULL, parameter_count};
  const bool *available = NULL;
  TRY(OH_NNModel_AddOperation(building, code, &parameters, &inputs, &output));
  TRY(OH_NNModel_SpecifyInputsAndOutputs(building, &first, &output));
  TRY(OH_NNModel_Finish(building));
  TRY(OH_NNModel_GetAvailableOperations(building, 0, &available, &operation_count));
  bool is_available = available && available[0];
  compilation *compiled = OH_NNCompilation_Construct(building);
  TRY(OH_NNCompilation_SetCache(compiled, folder, version));
  TRY(OH_NNCompilation_EnableFloat16(compiled, is_float16));
  TRY(OH_NNCompilation_Build(compiled));
  OH_NNModel_Destroy(&building);
  if (!outcome) running = OH_NNExecutor_Construct(compiled);
  OH_NNCompilation_Destroy(&compiled);
  return is_available;
}

/* `shape` has the input's rank and dimensions, and gets the output's. Returns the first failure's code. */
EXPORT int client_run(int32_t *shape, const void *input, int input_size, void *output, int output_size) {
  if (outcome) return (int)outcome;
  descriptor *ends[2] = {OH_NNExecutor_CreateInputTensorDesc(running, 0),
                         OH_NNExecutor_CreateOutputTensorDesc(running, 0)};
  TRY(OH_NNTensorDesc_SetShape(ends[0], shape + 1, shape[0]));
  tensor *tensors[2] = {OH_NNTensor_CreateWithSize(0, ends[0], input_size),
                        OH_NNTensor_CreateWithSize(0, ends[1], output_size)};
  int32_t *dims = NULL;
  memcpy(OH_NNTensor_GetDataBuffer(tensors[0]), input, input_size);
  TRY(OH_NNExecutor_RunSync(running, tensors, 1, tensors + 1, 1));
  TRY(OH_NNExecutor_GetOutputShape(running, 0, &dims, (uint32_t *)shape));
  if (dims) memcpy(shape + 1, dims, shape[0] * sizeof *dims);
  memcpy(output, OH_NNTensor_GetDataBuffer(tensors[1]), output_size);
  for (int i = 0; i < 2; i++) {
    OH_NNTensorDesc_Destroy(&ends[i]);
    OH_NNTensor_Destroy(&tensors[i]);
  }
  OH_NNExecutor_Destroy(&running);
  return (int)outcome;
}
