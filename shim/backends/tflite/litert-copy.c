/* An accelerator's buffer may be padded along any axis. This copies dense tensors to and from such buffers.
 */
#include "litert.h"

enum { LOCK_TO_READ, LOCK_TO_WRITE };
/* LiteRT shows a buffer of these kinds as it is. It packs one of any other, such as a GPU's, as it locks it.
 */
enum { FIRST_PLAIN_KIND = 1, LAST_PLAIN_KIND = 5 };

/* Each stride counts elements, and spans the axes after it. */
static bool are_nested(const tenon_value *shape, const size_t *strides, size_t capacity) {
  size_t span = 1;
  for (uint32_t axis = shape->rank; axis--;) {
    if (strides[axis] < span || __builtin_mul_overflow(strides[axis], shape->dims[axis], &span)) return false;
  }
  return span <= capacity;
}

static void stride_by(const tenon_value *padded, size_t *strides) {
  size_t span = 1;
  for (uint32_t axis = padded->rank; axis--; span *= (size_t)padded->dims[axis]) strides[axis] = span;
}

/* MediaTek's "strides" are 1 and then the padded sizes of all axes but the last, or none if only the last is
   padded. The buffer's size gives the last. */
static bool read_padded_sizes(const tenon_value *shape, const uint32_t *given, size_t capacity,
                              size_t *strides) {
  tenon_value padded = *shape;
  size_t rows = 1;
  for (uint32_t axis = 0; axis + 1 < shape->rank; axis++) {
    if (given) padded.dims[axis] = given[axis + 1];
    if (padded.dims[axis] < shape->dims[axis] || __builtin_mul_overflow(rows, padded.dims[axis], &rows))
      return false;
  }
  const uint32_t last = shape->rank - 1;
  padded.dims[last] = (int64_t)(capacity / rows);
  stride_by(&padded, strides);
  return padded.dims[last] == shape->dims[last] ||
         (padded.dims[last] > shape->dims[last] && capacity % rows == 0);
}

static bool is_mediatek(const litert_api *api) {
  const char *vendor = NULL;
  return !api->DispatchGetVendorId(&vendor) && vendor && strcmp(vendor, "MediaTek") == 0;
}

static bool read_strides(const litert_api *api, const tenon_value *shape, const uint32_t *given, int count,
                         size_t capacity, size_t element_size, size_t *strides) {
  if (count && (uint32_t)count != shape->rank) return false;
  stride_by(shape, strides);
  if (capacity * element_size < shape->size) return false;
  if (shape->rank < 2 || (!count && capacity * element_size == shape->size)) return !count || given[0] == 1;
  /* Other vendors' spare bytes are at the end. */
  if (!count) return !is_mediatek(api) || read_padded_sizes(shape, NULL, capacity, strides);
  for (uint32_t axis = 0; axis < shape->rank; axis++) strides[axis] = given[axis];
  if (given[shape->rank - 1] == 1 && are_nested(shape, strides, capacity)) return true;
  return given[0] == 1 && is_mediatek(api) && read_padded_sizes(shape, given, capacity, strides);
}

tenon_status litert_find_strides(const tflite_model *model, tflite_port *port, void *needs,
                                 tenon_report *report) {
  const litert_api *api = model->runtime->api;
  const size_t element_size = model->core->dtype_size(port->info.dtype);
  const uint32_t *given = NULL;
  size_t size = 0;
  int kind = 0, count = 0,
      status = api->GetTensorBufferRequirementsSupportedTensorBufferType(needs, 0, &kind);
  if (!status) status = api->GetTensorBufferRequirementsBufferSize(needs, &size);
  if (!status) status = api->GetTensorBufferRequirementsStrides(needs, &count, &given);
  TENON_TRY(litert_check(model, status, TENON_BACKEND_FAILED, "LiteRT did not describe a buffer", report));
  stride_by(&port->shape, port->strides);
  if (kind < FIRST_PLAIN_KIND || kind > LAST_PLAIN_KIND ||
      read_strides(api, &port->shape, given, count, size / element_size, element_size, port->strides))
    return TENON_OK;
  return model->core->fail(
      report, TENON_UNSUPPORTED,
      "The accelerator keeps \"%s\" in %zu bytes, with a padding that Tenon cannot work out", port->info.name,
      size);
}

/* This copies one run at a time of the last axes, which are as many as have no padding between them. */
static void copy(const tflite_port *port, size_t element_size, uint8_t *padded, bool is_input) {
  const tenon_value *dense = &port->bound;
  uint32_t outer = dense->rank;
  size_t run = 1;
  while (outer && port->strides[outer - 1] == run) run *= (size_t)dense->dims[--outer];
  for (size_t index = 0, size = run * element_size; index < dense->size / size; index++) {
    size_t offset = 0, rest = index;
    for (uint32_t axis = outer; axis--; rest /= (size_t)dense->dims[axis])
      offset += rest % (size_t)dense->dims[axis] * port->strides[axis];
    uint8_t *theirs = padded + offset * element_size, *ours = (uint8_t *)dense->data + index * size;
    memcpy(is_input ? theirs : ours, is_input ? ours : theirs, size);
  }
}

int litert_transfer(const tflite_model *model, const tflite_port *port, bool is_input) {
  const litert_api *api = model->runtime->api;
  void *mapped;
  int status = api->LockTensorBuffer(port->buffer, &mapped, is_input ? LOCK_TO_WRITE : LOCK_TO_READ);
  if (status) return status;
  copy(port, model->core->dtype_size(port->info.dtype), mapped, is_input);
  return api->UnlockTensorBuffer(port->buffer);
}
