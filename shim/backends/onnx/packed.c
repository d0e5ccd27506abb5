/* Strings, sequences, maps and optional values, to and from the packed form that backend.h describes. */
#include <stdlib.h>
#include <string.h>

#include "onnx.h"

#define DEEPEST_NESTING 8

static size_t padding_after(size_t size) { return -size & 7; }

static void put_header(onnx_call call, tenon_buffer *out, tenon_kind kind, size_t count) {
  uint32_t header[2] = {kind, (uint32_t)count};
  call.runtime->core->append(out, header, sizeof header);
}

static tenon_status pack_strings(onnx_call call, const OrtValue *tensor, size_t count, tenon_buffer *out) {
  for (size_t i = 0; i < count && !out->failed; i++) {
    size_t length;
    TRY(ORT(GetStringTensorElementLength, tensor, i, &length));
    if (length > UINT32_MAX) return FAIL(TENON_LIMIT_EXCEEDED, "A string of %zu bytes is too long", length);
    call.runtime->core->append(out, &(uint32_t){(uint32_t)length}, sizeof(uint32_t));
    void *text = call.runtime->core->append(out, NULL, length);
    if (text && length) TRY(ORT(GetStringTensorElement, tensor, length, i, text));
  }
  return TENON_OK;
}

static tenon_status pack_tensor(onnx_call call, OrtValue *tensor, onnx_port *port) {
  const tenon_core *core = call.runtime->core;
  tenon_buffer *out = &port->packing;
  tenon_dtype dtype;
  tenon_value view;
  TRY(onnx_view(call, tensor, port->name, &dtype, &view));
  put_header(call, out, TENON_TENSOR, view.rank);
  core->append(out, view.dims, view.rank * sizeof *view.dims);
  core->append(out, (uint64_t[]){dtype, 0}, 2 * sizeof(uint64_t));
  size_t start = out->size;
  if (dtype == TENON_STRING)
    TRY(pack_strings(call, tensor, view.size, out));
  else
    core->append(out, view.data, view.size);
  if (out->failed) return TENON_OK;
  uint64_t size = out->size - start;
  memcpy(out->data + start - sizeof size, &size, sizeof size);
  core->append(out, NULL, padding_after(size));
  return TENON_OK;
}

static tenon_status pack_value(onnx_call call, OrtValue *value, onnx_port *port) {
  int present = 0;
  if (value) TRY(ORT(HasValue, value, &present));
  if (!present) {
    put_header(call, &port->packing, TENON_NOTHING, 0);
    return TENON_OK;
  }
  ONNXType type;
  size_t count;
  TRY(ORT(GetValueType, value, &type));
  if (type == ONNX_TYPE_TENSOR) return pack_tensor(call, value, port);
  TRY(ORT(GetValueCount, value, &count));
  put_header(call, &port->packing, type == ONNX_TYPE_MAP ? TENON_MAP : TENON_SEQUENCE, count);
  for (size_t i = 0; i < count; i++) {
    OrtValue *item;
    TRY(ORT(GetValue, value, (int)i, call.runtime->allocator, &item));
    tenon_status status = pack_value(call, item, port);
    call.runtime->api.ReleaseValue(item);
    TRY(status);
  }
  return TENON_OK;
}

tenon_status onnx_pack(onnx_call call, OrtValue *value, onnx_port *port) {
  port->packing.size = 0;
  port->packing.failed = false;
  TRY(pack_value(call, value, port));
  return port->packing.failed ? FAIL(TENON_OUT_OF_MEMORY, "Out of memory for \"%s\"", port->name) : TENON_OK;
}

typedef struct reader {
  uint8_t *at;
  size_t left;
} reader;

/* Returns the next `size` bytes, also copied to `copy` if given, or NULL if there are not so many. */
static uint8_t *take(reader *in, void *copy, uint64_t size) {
  if (size > in->left) return NULL;
  uint8_t *bytes = in->at;
  in->at += size;
  in->left -= size;
  if (copy) memcpy(copy, bytes, size);
  return bytes;
}

static tenon_status malformed(onnx_call call) {
  return FAIL(TENON_INVALID_ARGUMENT, "A packed input is malformed");
}

static tenon_status unpack_strings(onnx_call call, reader in, const int64_t *dims, size_t rank,
                                   OrtValue **result) {
  size_t count = 1;
  for (size_t i = 0; i < rank; i++)
    if (dims[i] < 0 || __builtin_mul_overflow(count, dims[i], &count)) return malformed(call);
  if (count > in.left / sizeof(uint32_t)) return malformed(call);
  TRY(ORT(CreateTensorAsOrtValue, call.runtime->allocator, dims, rank, onnx_element_type(TENON_STRING),
          result));
  for (size_t i = 0; i < count; i++) {
    uint32_t length;
    char *element;
    uint8_t *text = take(&in, &length, sizeof length) ? take(&in, NULL, length) : NULL;
    if (!text) return malformed(call);
    /* Unlike the calls that fill strings, this keeps embedded NULs. */
    TRY(ORT(GetResizedStringTensorElementBuffer, *result, i, length, &element));
    if (length) memcpy(element, text, length);
  }
  return TENON_OK;
}

static tenon_status unpack_tensor(onnx_call call, reader *in, size_t rank, OrtValue **result) {
  int64_t dims[TENON_MAX_RANK];
  uint64_t dtype, size;
  if (rank > TENON_MAX_RANK || !take(in, dims, rank * sizeof *dims) || !take(in, &dtype, sizeof dtype) ||
      !take(in, &size, sizeof size) || dtype >= TENON_DTYPE_COUNT)
    return malformed(call);
  uint8_t *data = take(in, NULL, size);
  if (!data || !take(in, NULL, padding_after(size))) return malformed(call);
  if (dtype == TENON_STRING) return unpack_strings(call, (reader){data, size}, dims, rank, result);
  return ORT(CreateTensorWithDataAsOrtValue, call.runtime->cpu_memory, data, size, dims, rank,
             onnx_element_type((tenon_dtype)dtype), result);
}

/* The C interface cannot make an empty sequence, so a model of one SequenceEmpty node does. */
static tenon_status make_empty_sequence(onnx_call call, tenon_dtype dtype, OrtValue **result) {
  const uint8_t type = (uint8_t)onnx_element_type(dtype);
  /* clang-format off */
  const uint8_t model[] = {
      0x08, 8, 0x42, 2, 0x10, 13,                              /* IR version 8, opset 13 */
      0x3a, 52, 0x12, 1, 'g',                                  /* a graph "g" */
      0x0a, 32, 0x12, 1, 's',                                  /* with a node that makes "s" */
      0x22, 13, 'S', 'e', 'q', 'u', 'e', 'n', 'c', 'e', 'E', 'm', 'p', 't', 'y',
      0x2a, 12, 0x0a, 5, 'd', 't', 'y', 'p', 'e', 0x18, type, 0xa0, 0x01, 2,
      0x62, 13, 0x0a, 1, 's', 0x12, 8, 0x22, 6, 0x0a, 4, 0x0a, 2, 0x08, type, /* which is its output */
  };
  /* clang-format on */
  OrtSessionOptions *options;
  OrtSession *session = NULL;
  TRY(ORT(CreateSessionOptions, &options));
  tenon_status status = ORT(SetIntraOpNumThreads, options, 1);
  if (!status)
    status = ORT(CreateSessionFromArray, call.runtime->env, model, sizeof model, options, &session);
  if (!status) status = ORT(Run, session, NULL, NULL, NULL, 0, (const char *[]){"s"}, 1, result);
  call.runtime->api.ReleaseSession(session);
  call.runtime->api.ReleaseSessionOptions(options);
  return status;
}

static tenon_status unpack_value(onnx_call call, reader *in, tenon_dtype dtype, int depth,
                                 OrtValue **result) {
  uint32_t kind, count;
  if (depth > DEEPEST_NESTING || !take(in, &kind, sizeof kind) || !take(in, &count, sizeof count))
    return malformed(call);
  if (kind == TENON_TENSOR) return unpack_tensor(call, in, count, result);
  if (kind == TENON_SEQUENCE && count == 0) return make_empty_sequence(call, dtype, result);
  if ((kind != TENON_SEQUENCE && !(kind == TENON_MAP && count == 2)) || count > in->left / 8)
    return malformed(call);

  OrtValue **items = calloc(count, sizeof *items);
  if (!items) return FAIL(TENON_OUT_OF_MEMORY, "Out of memory for a sequence");
  tenon_status status = TENON_OK;
  for (uint32_t i = 0; i < count && !status; i++)
    status = unpack_value(call, in, dtype, depth + 1, &items[i]);
  OrtStatus *refusal =
      status ? NULL
             : call.runtime->api.CreateValue((const OrtValue *const *)items, count,
                                             kind == TENON_MAP ? ONNX_TYPE_MAP : ONNX_TYPE_SEQUENCE, result);
  if (refusal) status = onnx_fail(call, refusal, TENON_INVALID_ARGUMENT);
  for (uint32_t i = 0; i < count; i++) call.runtime->api.ReleaseValue(items[i]);
  free(items);
  return status;
}

tenon_status onnx_unpack(onnx_call call, const tenon_value *packed, const onnx_port *port,
                         OrtValue **result) {
  return unpack_value(call, &(reader){packed->data, packed->size}, port->dtype, 0, result);
}
