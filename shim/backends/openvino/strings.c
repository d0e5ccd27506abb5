/* Tensors of strings, to and from the packed form that backend.h describes. */
#include "openvino.h"

typedef struct reader {
  const uint8_t *at;
  size_t left;
} reader;

/* Returns the next `size` bytes, also copied to `copy` if given, or NULL if there are not so many. */
static const uint8_t *take(reader *in, void *copy, size_t size) {
  if (size > in->left) return NULL;
  if (copy) memcpy(copy, in->at, size);
  in->at += size;
  in->left -= size;
  return in->at - size;
}

static const uint8_t *take_string(reader *in, uint32_t *length) {
  return take(in, length, sizeof *length) ? take(in, NULL, *length) : NULL;
}

/* The size that `shape` gets is the number of strings. False if the value is malformed. */
static bool read_header(reader *in, tenon_value *shape, uint32_t *longest) {
  uint32_t header[2], length;
  uint64_t dtype_and_size[2];
  if (!take(in, header, sizeof header) || header[0] != TENON_TENSOR || header[1] > TENON_MAX_RANK)
    return false;
  *shape = (tenon_value){.rank = header[1]};
  if (!take(in, shape->dims, shape->rank * sizeof *shape->dims) ||
      !take(in, dtype_and_size, sizeof dtype_and_size) || dtype_and_size[0] != TENON_STRING ||
      !measure_value(shape, 1))
    return false;
  reader rest = *in;
  *longest = 0;
  for (size_t i = 0; i < shape->size; i++) {
    if (!take_string(&rest, &length)) return false;
    if (length > *longest) *longest = length;
  }
  return true;
}

/* The C interface would end a string at its first NUL. So it gets blanks of the right lengths, which are
   then written over. */
tenon_status ov_unpack_strings(const ov_runtime *api, ov_port *port, const tenon_value *input,
                               tenon_report *report) {
  reader in = {input->data, input->size};
  uint32_t longest, length = 0;
  if (!read_header(&in, &port->bound, &longest))
    return api->core->fail(report, TENON_INVALID_ARGUMENT, "A packed input is malformed");
  size_t count = port->bound.size;
  port->packing.size = port->packing.failed = 0;
  const char **blanks = api->core->append(&port->packing, NULL, count * sizeof *blanks + longest + 1);
  if (!blanks) return out_of_memory(api->core, report);
  const char *end = (char *)memset(blanks + count, ' ', longest) + longest;
  reader again = in;
  for (size_t i = 0; i < count; i++) blanks[i] = take_string(&in, &length) ? end - length : end;

  void *strings = NULL;
  api->tensor_free(port->strings);
  port->strings = NULL;
  int status = api->tensor_create_from_string_array(
      blanks, count, (ov_shape){port->bound.rank, port->bound.dims}, &port->strings);
  if (!status && count) status = api->tensor_data(port->strings, &strings);
  TRY(ov_check(api, status, TENON_BACKEND_FAILED, report));
  for (size_t i = 0; i < count; i++) {
    const uint8_t *text = take_string(&again, &length);
    if (text && length) memcpy(ov_string_at(api, strings, i).data, text, length);
  }
  return TENON_OK;
}

tenon_status ov_pack_strings(const ov_runtime *api, ov_port *port, tenon_value *result,
                             tenon_report *report) {
  const tenon_core *core = api->core;
  tenon_buffer *out = &port->packing;
  uint64_t size = 0;
  for (size_t i = 0; i < result->size; i++) {
    size_t length = ov_string_at(api, result->data, i).size;
    if (length > UINT32_MAX)
      return core->fail(report, TENON_LIMIT_EXCEEDED, "A string of %zu bytes is too long", length);
    size += sizeof(uint32_t) + length;
  }
  out->size = out->failed = 0;
  core->append(out, (uint32_t[]){TENON_TENSOR, result->rank}, 2 * sizeof(uint32_t));
  core->append(out, result->dims, result->rank * sizeof *result->dims);
  core->append(out, (uint64_t[]){TENON_STRING, size}, 2 * sizeof(uint64_t));
  for (size_t i = 0; i < result->size; i++) {
    ov_text text = ov_string_at(api, result->data, i);
    core->append(out, &(uint32_t){(uint32_t)text.size}, sizeof(uint32_t));
    core->append(out, text.data, text.size);
  }
  core->append(out, NULL, -size & 7);
  *result = (tenon_value){.data = out->data, .size = out->size};
  return out->failed ? out_of_memory(core, report) : TENON_OK;
}
