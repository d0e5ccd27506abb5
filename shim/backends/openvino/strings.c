/* This converts tensors of strings to and from the form that packed.h describes. */
#include "../../packed.h"
#include "openvino.h"

/* The C interface would end a string at its first NUL. So it gets blanks of the right lengths, which are
   then written over. */
tenon_status ov_unpack_strings(const ov_runtime *api, ov_port *port, const tenon_value *input,
                               tenon_report *report) {
  tenon_strings given;
  port->bound = (tenon_value){0};
  if (!tenon_read_strings(input, &port->bound, &given))
    return api->core->fail(report, TENON_INVALID_ARGUMENT, "A packed input is malformed");
  uint32_t longest = given.longest, length;
  size_t count = port->bound.size = given.count;
  port->bound.data = NULL;
  tenon_rewind(&port->packing);
  const char **blanks = api->core->append(&port->packing, NULL, count * sizeof *blanks + longest + 1);
  if (!blanks) return tenon_out_of_memory(api->core, report);
  const char *end = (char *)memset(blanks + count, ' ', longest) + longest;
  tenon_strings again = given;
  for (size_t i = 0; i < count; i++) blanks[i] = tenon_next_string(&given, &length) ? end - length : end;

  void *strings = NULL;
  api->tensor_free(port->strings);
  port->strings = NULL;
  int status = api->tensor_create_from_string_array(
      blanks, count, (ov_shape){port->bound.rank, port->bound.dims}, &port->strings);
  if (!status && count) status = api->tensor_data(port->strings, &strings);
  TENON_TRY(ov_check(api, status, TENON_BACKEND_FAILED, report));
  for (size_t i = 0; i < count; i++) {
    const char *text = tenon_next_string(&again, &length);
    if (text && length) memcpy(ov_string_at(api, strings, i).data, text, length);
  }
  return TENON_OK;
}

tenon_status ov_pack_strings(const ov_runtime *api, ov_port *port, tenon_value *result,
                             tenon_report *report) {
  const tenon_core *core = api->core;
  tenon_buffer *out = &port->packing;
  tenon_rewind(out);
  size_t start = tenon_begin_tensor(core, out, TENON_STRING, result);
  for (size_t i = 0; i < result->size; i++) {
    ov_text text = ov_string_at(api, result->data, i);
    if (text.size > UINT32_MAX)
      return core->fail(report, TENON_LIMIT_EXCEEDED, "A string of %zu bytes is too long", text.size);
    tenon_put_string(core, out, text.data, (uint32_t)text.size);
  }
  tenon_end_tensor(core, out, start);
  *result = (tenon_value){.data = out->data, .size = out->size};
  return out->failed ? tenon_out_of_memory(core, report) : TENON_OK;
}
