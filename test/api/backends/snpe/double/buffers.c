/* The double's attributes, encodings and user buffers. */
#include "double.h"

EXPORT unsigned Snpe_IBufferAttributes_GetEncodingType(void *handle) {
  STEP(0);
  RULE(double_is(handle, "IBufferAttributes"), 0);
  return ((attributes *)handle)->encoding.type;
}

EXPORT void *Snpe_IBufferAttributes_GetDims(void *handle) {
  STEP_HANDLE();
  RULE(double_is(handle, "IBufferAttributes"), NULL);
  return copy_of("TensorShape", &((attributes *)handle)->shape, sizeof(shape));
}

EXPORT void *Snpe_IBufferAttributes_GetEncoding_Ref(void *handle) {
  STEP_HANDLE();
  RULE(double_is(handle, "IBufferAttributes"), NULL);
  return &((attributes *)handle)->encoding;
}

DELETER(IBufferAttributes, true, (void)0)

EXPORT void *Snpe_UserBufferEncodingFloat_Create(void) {
  STEP_HANDLE();
  return copy_of("UserBufferEncodingFloat", &(encoding){.type = FLOAT}, sizeof(encoding));
}

DELETER(UserBufferEncodingFloat, true, (void)0)

/* One that was given by reference lasts as long as its parent. */
static bool is_encoding(const void *handle) {
  return double_is(handle, "UserBufferEncodingFloat") ||
         double_holding(handle, sizeof(encoding), "IBufferAttributes") ||
         double_holding(handle, sizeof(encoding), "IUserBuffer");
}

static bool is_quantized(const encoding *self) {
  return is_encoding(self) && (self->type == TF8 || self->type == TF16);
}

EXPORT uint64_t Snpe_UserBufferEncodingTfN_GetStepExactly0(void *handle) {
  RULE(is_quantized(handle), 0);
  return ((encoding *)handle)->zero;
}

EXPORT float Snpe_UserBufferEncodingTfN_GetQuantizedStepSize(void *handle) {
  STEP(0);
  RULE(is_quantized(handle), 0);
  return ((encoding *)handle)->step;
}

EXPORT void *Snpe_Util_CreateUserBuffer(void *address, size_t size, void *strides, void *elements) {
  STEP_HANDLE();
  RULE(size && double_is(strides, "TensorShape") && is_encoding(elements), NULL);
  user_buffer made = {*(shape *)strides, *(encoding *)elements, address, size};
  return copy_of("IUserBuffer", &made, sizeof made);
}

EXPORT int Snpe_IUserBuffer_SetBufferAddress(void *handle, void *address) {
  STEP(!fail(BAD_ARGUMENT, __func__));
  RULE(double_is(handle, "IUserBuffer") && address, 0);
  ((user_buffer *)handle)->address = address;
  return 1;
}

EXPORT void *Snpe_IUserBuffer_GetEncoding_Ref(void *handle) {
  STEP_HANDLE();
  RULE(double_is(handle, "IUserBuffer"), NULL);
  return &((user_buffer *)handle)->encoding;
}

DELETER(IUserBuffer, true, (void)0)
