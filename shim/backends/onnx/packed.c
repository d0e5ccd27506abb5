/* This converts strings, sequences, maps and optional values to and from the form that packed.h describes. */
#include <stdlib.h>
#include <string.h>

#include "../../packed.h"
#include "onnx.h"

#define DEEPEST_NESTING 8

static tenon_status pack_strings(onnx_call call, const OrtValue *tensor, size_t count, tenon_buffer *out) {
  for (size_t i = 0; i < count && !out->failed; i++) {
    size_t length;
    TENON_TRY(ORT(GetStringTensorElementLength, tensor, i, &length));
    if (length > UINT32_MAX) return FAIL(TENON_LIMIT_EXCEEDED, "A string of %zu bytes is too long", length);
    void *text = tenon_put_string(call.runtime->core, out, NULL, (uint32_t)length);
    if (text && length) TENON_TRY(ORT(GetStringTensorElement, tensor, length, i, text));
  }
  return TENON_OK;
}

static tenon_status pack_tensor(onnx_call call, OrtValue *tensor, onnx_port *port) {
  const tenon_core *core = call.runtime->core;
  tenon_buffer *out = &port->packing;
  tenon_dtype dtype;
  tenon_value view;
  TENON_TRY(onnx_view(call, tensor, port->name, &dtype, &view));
  size_t start = tenon_begin_tensor(core, out, dtype, &view);
  if (dtype == TENON_STRING)
    TENON_TRY(pack_strings(call, tensor, view.size, out));
  else
    core->append(out, view.data, view.size);
  tenon_end_tensor(core, out, start);
  return TENON_OK;
}

static tenon_status pack_value(onnx_call call, OrtValue *value, onnx_port *port) {
  int present = 0;
  if (value) TENON_TRY(ORT(HasValue, value, &present));
  if (!present) {
    tenon_put_header(call.runtime->core, &port->packing, TENON_NOTHING, 0);
    return TENON_OK;
  }
  ONNXType type;
  size_t count;
  TENON_TRY(ORT(GetValueType, value, &type));
  if (type == ONNX_TYPE_TENSOR) return pack_tensor(call, value, port);
  TENON_TRY(ORT(GetValueCount, value, &count));
  tenon_put_header(call.runtime->core, &port->packing, type == ONNX_TYPE_MAP ? TENON_MAP : TENON_SEQUENCE,
                   (uint32_t)count);
  for (size_t i = 0; i < count; i++) {
    OrtValue *item;
    TENON_TRY(ORT(GetValue, value, (int)i, call.runtime->allocator, &item));
    tenon_status status = pack_value(call, item, port);
    call.runtime->api.ReleaseValue(item);
    TENON_TRY(status);
  }
  return TENON_OK;
}

tenon_status onnx_pack(onnx_call call, OrtValue *value, onnx_port *port) {
  tenon_rewind(&port->packing);
  TENON_TRY(pack_value(call, value, port));
  return port->packing.failed ? FAIL(TENON_OUT_OF_MEMORY, "Out of memory for \"%s\"", port->name) : TENON_OK;
}

static tenon_status malformed(onnx_call call) {
  return FAIL(TENON_INVALID_ARGUMENT, "A packed input is malformed");
}

static tenon_status unpack_strings(onnx_call call, const tenon_value *tensor, OrtValue **result) {
  tenon_strings strings;
  if (!tenon_find_strings(tensor, &strings)) return malformed(call);
  TENON_TRY(ORT(CreateTensorAsOrtValue, call.runtime->allocator, tensor->dims, tensor->rank,
                onnx_element_type(TENON_STRING), result));
  for (size_t i = 0; i < strings.count; i++) {
    uint32_t length;
    char *element;
    const char *text = tenon_next_string(&strings, &length);
    /* Unlike the calls that fill strings, this keeps embedded NULs. */
    TENON_TRY(ORT(GetResizedStringTensorElementBuffer, *result, i, length, &element));
    if (text && length) memcpy(element, text, length);
  }
  return TENON_OK;
}

static tenon_status unpack_tensor(onnx_call call, tenon_reader *in, uint32_t rank, OrtValue **result) {
  tenon_dtype dtype;
  tenon_value tensor = {0};
  if (!tenon_take_tensor(in, rank, &dtype, &tensor)) return malformed(call);
  if (dtype == TENON_STRING) return unpack_strings(call, &tensor, result);
  return ORT(CreateTensorWithDataAsOrtValue, call.runtime->cpu_memory, tensor.data, tensor.size, tensor.dims,
             rank, onnx_element_type(dtype), result);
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
  TENON_TRY(ORT(CreateSessionOptions, &options));
  tenon_status status = ORT(SetIntraOpNumThreads, options, 1);
  if (!status)
    status = ORT(CreateSessionFromArray, call.runtime->env, model, sizeof model, options, &session);
  if (!status) status = ORT(Run, session, NULL, NULL, NULL, 0, (const char *[]){"s"}, 1, result);
  call.runtime->api.ReleaseSession(session);
  call.runtime->api.ReleaseSessionOptions(options);
  return status;
}

static tenon_status unpack_value(onnx_call call, tenon_reader *in, tenon_dtype dtype, int depth,
                                 OrtValue **result) {
  uint32_t kind, count;
  if (depth > DEEPEST_NESTING || !tenon_take_header(in, &kind, &count)) return malformed(call);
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
  tenon_reader in = tenon_reader_of(packed);
  return unpack_value(call, &in, port->dtype, 0, result);
}
