/* Reports a loaded model's ports and metadata. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "onnx.h"

static tenon_status read_tensor_type(onnx_call call, const OrtTypeInfo *type, tenon_port *port) {
  const OrtTensorTypeAndShapeInfo *info;
  tenon_value shape;
  TENON_TRY(ORT(CastTypeInfoToTensorInfo, type, &info));
  TENON_TRY(onnx_read_type(call, info, port->name, &port->dtype, &shape));
  if (port->kind != TENON_TENSOR) return TENON_OK;
  /* Before 1.24, a scalar cannot be told from a tensor of unknown rank. */
  const ort_api *api = &call.runtime->api;
  if (!shape.rank && !(api->TensorTypeAndShape_HasShape && api->TensorTypeAndShape_HasShape(info)))
    return TENON_OK;
  port->rank = (int32_t)shape.rank;
  memcpy(port->dims, shape.dims, shape.rank * sizeof *shape.dims);
  return ORT(GetSymbolicDimensions, info, port->dim_names, shape.rank);
}

static tenon_status read_inner_type(onnx_call call, const OrtTypeInfo *type, ONNXType kind, tenon_port *port,
                                    OrtTypeInfo **inner) {
  if (kind == ONNX_TYPE_OPTIONAL) {
    const OrtOptionalTypeInfo *optional;
    port->optional = true;
    TENON_TRY(ORT(CastTypeInfoToOptionalTypeInfo, type, &optional));
    return ORT(GetOptionalContainedTypeInfo, optional, inner);
  }
  if (kind == ONNX_TYPE_SEQUENCE) {
    const OrtSequenceTypeInfo *sequence;
    if (port->kind == TENON_TENSOR) port->kind = TENON_SEQUENCE;
    TENON_TRY(ORT(CastTypeInfoToSequenceTypeInfo, type, &sequence));
    return ORT(GetSequenceElementType, sequence, inner);
  }
  if (kind == ONNX_TYPE_MAP) {
    const OrtMapTypeInfo *map;
    if (port->kind == TENON_TENSOR) port->kind = TENON_MAP;
    TENON_TRY(ORT(CastTypeInfoToMapTypeInfo, type, &map));
    ONNXTensorElementDataType key_type;
    TENON_TRY(ORT(GetMapKeyType, map, &key_type));
    port->has_keys = true;
    port->key_dtype = key_type == onnx_element_type(TENON_STRING) ? TENON_STRING : TENON_INT64;
    return ORT(GetMapValueType, map, inner);
  }
  return FAIL(TENON_UNSUPPORTED, "\"%s\" is a sparse or opaque value, which Tenon cannot pass", port->name);
}

/* Adds the port from the innermost type, whose dimension names live only as long as it does. */
static tenon_status add_port(onnx_call call, const OrtTypeInfo *type, bool is_output, bool is_loose,
                             tenon_port *port) {
  ONNXType kind;
  TENON_TRY(ORT(GetOnnxTypeFromTypeInfo, type, &kind));
  if (kind == ONNX_TYPE_TENSOR) {
    TENON_TRY(read_tensor_type(call, type, port));
    if (is_loose && port->rank == 0) port->rank = -1;
    call.runtime->core->add_port(call.report, is_output, port, sizeof *port);
    return TENON_OK;
  }
  OrtTypeInfo *inner = NULL;
  TENON_TRY(read_inner_type(call, type, kind, port, &inner));
  tenon_status status = add_port(call, inner, is_output, is_loose, port);
  call.runtime->api.ReleaseTypeInfo(inner);
  return status;
}

/* How ONNX Runtime lists a session's inputs, those that have default values, or its outputs. */
typedef struct port_list {
  OrtStatus *(*name)(const OrtSession *, size_t, OrtAllocator *, char **);
  OrtStatus *(*type)(const OrtSession *, size_t, OrtTypeInfo **);
  bool is_output;
} port_list;

/* Appends to the model's ports, even if it fails. */
static tenon_status describe_port(onnx_call call, onnx_model *model, port_list list, size_t index) {
  onnx_port *own = &model->ports[model->count++];
  OrtTypeInfo *type;
  TENON_TRY(onnx_check(call, list.name(model->session, index, call.runtime->allocator, &own->name)));
  TENON_TRY(onnx_check(call, list.type(model->session, index, &type)));
  tenon_port port = {.name = own->name, .kind = TENON_TENSOR, .rank = -1, .zero_copy = true};
  tenon_status status = add_port(call, type, list.is_output, model->has_loose_scalars, &port);
  call.runtime->api.ReleaseTypeInfo(type);
  own->dtype = port.dtype;
  own->packed = tenon_port_is_packed(&port);

  /* ONNX Runtime never writes to an output that is also an input, and does not say so. */
  for (size_t i = 0; list.is_output && i < model->input_count; i++)
    if (strcmp(model->ports[i].name, own->name) == 0) own->is_also_input = true;
  return status;
}

/* An input of a type that cannot be fed is left out, and so keeps its default value. */
static tenon_status describe_default(onnx_call call, onnx_model *model, size_t index) {
  const ort_api *api = &call.runtime->api;
  port_list list = {api->SessionGetOverridableInitializerName, api->SessionGetOverridableInitializerTypeInfo,
                    false};
  tenon_status status = describe_port(call, model, list, index);
  if (!status) call.runtime->core->set_default(call.report);
  if (status != TENON_UNSUPPORTED) return status;
  onnx_free(call.runtime, model->ports[--model->count].name);
  model->ports[model->count] = (onnx_port){0};
  return TENON_OK;
}

static tenon_status add_custom_metadata(onnx_call call, const OrtModelMetadata *metadata) {
  char **keys = NULL;
  int64_t count = 0;
  tenon_status status =
      ORT(ModelMetadataGetCustomMetadataMapKeys, metadata, call.runtime->allocator, &keys, &count);
  for (int64_t i = 0; i < count; i++) {
    char *value = NULL;
    if (!status)
      status = ORT(ModelMetadataLookupCustomMetadataMap, metadata, call.runtime->allocator, keys[i], &value);
    if (!status) call.runtime->core->add_metadata(call.report, true, keys[i], value);
    onnx_free(call.runtime, value);
    onnx_free(call.runtime, keys[i]);
  }
  onnx_free(call.runtime, keys);
  return status;
}

static tenon_status add_graph_and_metadata(onnx_call call, const OrtModelMetadata *metadata) {
  const ort_api *api = &call.runtime->api;
  const tenon_core *core = call.runtime->core;
  const struct {
    const char *key;
    OrtStatus *(*get)(const OrtModelMetadata *, OrtAllocator *, char **);
  } fields[] = {{NULL, api->ModelMetadataGetGraphName},
                {"producer", api->ModelMetadataGetProducerName},
                {"domain", api->ModelMetadataGetDomain},
                {"description", api->ModelMetadataGetDescription}};
  for (size_t i = 0; i < sizeof fields / sizeof *fields; i++) {
    char *value;
    TENON_TRY(onnx_check(call, fields[i].get(metadata, call.runtime->allocator, &value)));
    if (!fields[i].key)
      core->add_graph(call.report, value);
    else if (*value)
      core->add_metadata(call.report, false, fields[i].key, value);
    onnx_free(call.runtime, value);
  }

  int64_t version;
  char text[24];
  TENON_TRY(ORT(ModelMetadataGetVersion, metadata, &version));
  snprintf(text, sizeof text, "%" PRId64, version);
  if (version != INT64_MAX /* unset */) core->add_metadata(call.report, false, "version", text);
  return add_custom_metadata(call, metadata);
}

tenon_status onnx_describe(onnx_call call, onnx_model *model) {
  OrtModelMetadata *metadata;
  TENON_TRY(ORT(SessionGetModelMetadata, model->session, &metadata));
  tenon_status status = add_graph_and_metadata(call, metadata);
  call.runtime->api.ReleaseModelMetadata(metadata);
  TENON_TRY(status);

  size_t input_count, default_count, output_count;
  TENON_TRY(ORT(SessionGetInputCount, model->session, &input_count));
  TENON_TRY(ORT(SessionGetOverridableInitializerCount, model->session, &default_count));
  TENON_TRY(ORT(SessionGetOutputCount, model->session, &output_count));
  if (!output_count) return FAIL(TENON_INVALID_MODEL, "The model has no outputs");
  size_t most = input_count + default_count + output_count;
  model->ports = calloc(most, sizeof *model->ports);
  model->names = calloc(most, sizeof *model->names);
  model->values = calloc(most, sizeof *model->values);
  if (!model->ports || !model->names || !model->values) return FAIL(TENON_OUT_OF_MEMORY, "Out of memory");

  const ort_api *api = &call.runtime->api;
  port_list inputs = {api->SessionGetInputName, api->SessionGetInputTypeInfo, false};
  port_list outputs = {api->SessionGetOutputName, api->SessionGetOutputTypeInfo, true};
  for (size_t i = 0; i < input_count; i++) TENON_TRY(describe_port(call, model, inputs, i));
  for (size_t i = 0; i < default_count; i++) TENON_TRY(describe_default(call, model, i));
  model->input_count = model->count;
  for (size_t i = 0; i < output_count; i++) TENON_TRY(describe_port(call, model, outputs, i));
  return TENON_OK;
}
