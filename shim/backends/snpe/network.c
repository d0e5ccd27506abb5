/* Builds a network from a container: its processors, its outputs and its inputs' shapes. */
#include "snpe.h"

#define NOT_SET_UP "the network could not be set up"

static tenon_status add_name(snpe_model *model, void **list, const char *name, tenon_report *report) {
  const snpe_api *api = model->api;
  if (!*list)
    TENON_TRY(snpe_own(model, *list = api->StringList_Create(), api->StringList_Delete, NOT_SET_UP, report));
  return snpe_check(api, api->StringList_Append(*list, name), NOT_SET_UP, report);
}

tenon_status snpe_read_settings(snpe_model *model, const tenon_request *request, tenon_report *report) {
  snpe_settings *settings = &model->settings;
  settings->profile = tenon_option_number(request, "profile", -1);
  settings->profile_is_hint = tenon_option_text(request, "profile-is-hint");
  settings->keeps_float32 = tenon_option_text(request, "keep-float32");
  settings->uses_init_cache = tenon_option_text(request, "cached") || tenon_option_text(request, "save");
  settings->dequantizes = tenon_option_text(request, "dequantize");
  for (const tenon_option *option = request->options; option < request->options + request->option_count;
       option++) {
    if (strcmp(option->key, "runtime") == 0 && settings->order_count < SNPE_PROCESSOR_COUNT)
      settings->order[settings->order_count++] = (snpe_processor)atoi(option->value);
    if (strcmp(option->key, "tensor") == 0)
      TENON_TRY(add_name(model, &settings->tensors, option->value, report));
    if (strcmp(option->key, "layer") == 0)
      TENON_TRY(add_name(model, &settings->layers, option->value, report));
  }
  return TENON_OK;
}

static tenon_status set_processors(snpe_model *model, void *builder, tenon_report *report) {
  const snpe_api *api = model->api;
  const snpe_settings *settings = &model->settings;
  void *list = api->RuntimeList_Create();
  TENON_TRY(snpe_own(model, list, api->RuntimeList_Delete, NOT_SET_UP, report));
  for (size_t i = 0; i < settings->order_count; i++)
    TENON_TRY(snpe_check(api, api->RuntimeList_Add(list, settings->order[i]), NOT_SET_UP, report));
  TENON_TRY(snpe_check(api, api->SNPEBuilder_SetRuntimeProcessorOrder(builder, list), NOT_SET_UP, report));
  bool has_profile = settings->profile < 0 ||
                     !api->SNPEBuilder_SetPerformanceProfile(builder, (snpe_profile)settings->profile);
  if (has_profile || settings->profile_is_hint) return TENON_OK;
  return snpe_fail(api, TENON_UNSUPPORTED, "the performance profile was refused", report);
}

static tenon_status set_outputs(const snpe_model *model, void *builder, tenon_report *report) {
  const snpe_api *api = model->api;
  const snpe_settings *settings = &model->settings;
  snpe_error error = settings->tensors  ? api->SNPEBuilder_SetOutputTensors(builder, settings->tensors)
                     : settings->layers ? api->SNPEBuilder_SetOutputLayers(builder, settings->layers)
                                        : api->SNPEBuilder_SetUnconsumedTensorsAsOutputs(builder, 1);
  return snpe_check(api, error, "the outputs could not be chosen", report);
}

/* With the file's own shapes it sets none, so that a graph that was prepared for the DSP still fits. Only
   those use the init cache, since SNPE would replace it with one for the others. `inputs` may be NULL. */
static tenon_status set_shapes(snpe_model *model, void *builder, tenon_inputs inputs, tenon_report *report) {
  const snpe_api *api = model->api;
  void *map = NULL;
  for (size_t i = 0; inputs && i < model->input_count; i++) {
    if (tenon_is_same_shape(inputs[i], &model->ports[i].stored)) continue;
    size_t dims[TENON_MAX_RANK];
    for (uint32_t axis = 0; axis < inputs[i]->rank; axis++) dims[axis] = (size_t)inputs[i]->dims[axis];
    void *shape = api->TensorShape_CreateDimsSize(dims, inputs[i]->rank);
    TENON_TRY(snpe_own(model, shape, api->TensorShape_Delete, NOT_SET_UP, report));
    if (!map)
      TENON_TRY(snpe_own(model, map = api->TensorShapeMap_Create(), api->TensorShapeMap_Delete, NOT_SET_UP,
                         report));
    TENON_TRY(snpe_check(api, api->TensorShapeMap_Add(map, model->ports[i].name, shape), NOT_SET_UP, report));
  }
  snpe_error error = map                               ? api->SNPEBuilder_SetInputDimensions(builder, map)
                     : model->settings.uses_init_cache ? api->SNPEBuilder_SetInitCacheMode(builder, 1)
                                                       : SNPE_OK;
  return snpe_check(api, error, NOT_SET_UP, report);
}

/* UNSUPPORTED lets the next processor be tried, so it is not for what would fail on every one. */
static tenon_status refuse_build(const snpe_model *model, bool is_resized, tenon_report *report) {
  const snpe_api *api = model->api;
  snpe_error error = api->ErrorCode_getLastErrorCode();
  if (is_resized)
    return snpe_fail(api, TENON_BACKEND_FAILED, "The network could not be built for these input shapes",
                     report);
  if (error >= SNPE_FIRST_CONTAINER_ERROR && error <= SNPE_LAST_CONTAINER_ERROR)
    return snpe_fail(api, TENON_INVALID_MODEL, "it is damaged, or was converted for another SNPE", report);
  if ((error == SNPE_NO_SUCH_NAME || error == SNPE_NO_SUCH_OUTPUT) &&
      (model->settings.tensors || model->settings.layers))
    return snpe_fail(api, TENON_INVALID_ARGUMENT, "it lacks one of the outputs that were named", report);
  return snpe_fail(api, TENON_UNSUPPORTED, "the device cannot run its network", report);
}

tenon_status snpe_build(snpe_model *model, tenon_inputs inputs, tenon_report *report) {
  const snpe_api *api = model->api;
  /* The old one goes first, since a DSP may have no room for both. */
  TENON_TRY(snpe_release(model, model->lasting_bytes, report));
  void *builder = api->SNPEBuilder_Create(model->container);
  TENON_TRY(snpe_own(model, builder, api->SNPEBuilder_Delete, NOT_SET_UP, report));
  TENON_TRY(set_processors(model, builder, report));
  TENON_TRY(set_outputs(model, builder, report));
  TENON_TRY(snpe_check(api, api->SNPEBuilder_SetUseUserSuppliedBuffers(builder, 1), NOT_SET_UP, report));
  TENON_TRY(set_shapes(model, builder, inputs, report));

  snpe_take_turn();
  api->ErrorCode_clearLastErrorCode();
  model->network = api->SNPEBuilder_Build(builder);
  tenon_status status = model->network ? snpe_own(model, model->network, api->SNPE_Delete, "", report)
                                       : refuse_build(model, inputs != NULL, report);
  snpe_end_turn();
  return status;
}
