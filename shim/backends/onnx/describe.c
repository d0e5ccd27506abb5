/* Reports a loaded model's ports and metadata. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "onnx.h"

static tenon_status read_tensor_type(onnx_call call, const OrtTypeInfo *type, tenon_port *port) {
  const OrtTensorTypeAndShapeInfo *info;
  tenon_value shape;
  TRY(ORT(CastTypeInfoToTensorInfo, type, &info));
  TRY(onnx_read_type(call, info, port->name, &port->dtype, &shape));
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
    TRY(ORT(CastTypeInfoToOptionalTypeInfo, type, &optional));
    return ORT(GetOptionalContainedTypeInfo, optional, inner);
  }
  if (kind == ONNX_TYPE_SEQUENCE) {
    const OrtSequenceTypeInfo *sequence;
    if (port->kind == TENON_TENSOR) port->kind = TENON_SEQUENCE;
    TRY(ORT(CastTypeInfoToSequenceTypeInfo, type, &sequence));
    return ORT(GetSequenceElementType, sequence, inner);
  }
  if (kind == ONNX_TYPE_MAP) {
    const OrtMapTypeInfo *map;
    if (port->kind == TENON_TENSOR) port->kind = TENON_MAP;
    TRY(ORT(CastTypeInfoToMapTypeInfo, type, &map));
    ONNXTensorElementDataType key_type;
    TRY(ORT(GetMapKeyType, map, &key_type));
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
  TRY(ORT(GetOnnxTypeFromTypeInfo, type, &kind));
  if (kind == ONNX_TYPE_TENSOR) {
    TRY(read_tensor_type(call, type, port));
    if (is_loose && port->rank == 0) port->rank = -1;
    call.runtime->core->add_port(call.report, is_output, port);
    return TENON_OK;
  }
  OrtTypeInfo *inner = NULL;
  TRY(read_inner_type(call, type, kind, port, &inner));
  tenon_status status = add_port(call, inner, is_output, is_loose, port);
  call.runtime->api.ReleaseTypeInfo(inner);
  return status;
}

static tenon_status describe_port(onnx_call call, onnx_model *model, size_t at) {
  const ort_api *api = &call.runtime->api;
  onnx_port *own = &model->ports[at];
  bool is_output = at >= model->input_count;
  size_t index = is_output ? at - model->input_count : at;
  OrtTypeInfo *type;
  TRY(onnx_check(call, (is_output ? api->SessionGetOutputName : api->SessionGetInputName)(
                           model->session, index, call.runtime->allocator, &own->name)));
  TRY(onnx_check(call, (is_output ? api->SessionGetOutputTypeInfo
                                  : api->SessionGetInputTypeInfo)(model->session, index, &type)));
  tenon_port port = {.name = own->name, .kind = TENON_TENSOR, .rank = -1, .zero_copy = true};
  tenon_status status = add_port(call, type, is_output, model->has_loose_scalars, &port);
  api->ReleaseTypeInfo(type);
  own->dtype = port.dtype;
  own->packed = tenon_port_is_packed(&port);

  /* ONNX Runtime never writes to an output that is also an input, and does not say so. */
  for (size_t i = 0; is_output && i < model->input_count; i++)
    if (strcmp(model->ports[i].name, own->name) == 0) own->is_also_input = true;
  return status;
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
    TRY(onnx_check(call, fields[i].get(metadata, call.runtime->allocator, &value)));
    if (!fields[i].key)
      core->add_graph(call.report, value);
    else if (*value)
      core->add_metadata(call.report, false, fields[i].key, value);
    onnx_free(call.runtime, value);
  }

  int64_t version;
  char text[24];
  TRY(ORT(ModelMetadataGetVersion, metadata, &version));
  snprintf(text, sizeof text, "%" PRId64, version);
  if (version != INT64_MAX /* unset */) core->add_metadata(call.report, false, "version", text);
  return add_custom_metadata(call, metadata);
}

tenon_status onnx_describe(onnx_call call, onnx_model *model) {
  OrtModelMetadata *metadata;
  TRY(ORT(SessionGetModelMetadata, model->session, &metadata));
  tenon_status status = add_graph_and_metadata(call, metadata);
  call.runtime->api.ReleaseModelMetadata(metadata);
  TRY(status);

  size_t output_count;
  TRY(ORT(SessionGetInputCount, model->session, &model->input_count));
  TRY(ORT(SessionGetOutputCount, model->session, &output_count));
  if (!output_count) return FAIL(TENON_INVALID_MODEL, "The model has no outputs");
  size_t count = model->input_count + output_count;
  model->ports = calloc(count, sizeof *model->ports);
  model->names = calloc(count, sizeof *model->names);
  model->values = calloc(count, sizeof *model->values);
  if (!model->ports || !model->names || !model->values) return FAIL(TENON_OUT_OF_MEMORY, "Out of memory");
  model->count = count;
  for (size_t i = 0; i < count; i++) TRY(describe_port(call, model, i));
  return TENON_OK;
}
