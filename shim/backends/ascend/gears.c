/* The shapes that a model was compiled for, worked out for every tensor as it loads. */
#include "ascend.h"

static bool is_open(const tenon_port *port) {
  for (int32_t axis = 0; axis < port->rank; axis++)
    if (port->dims[axis] < 0) return true;
  return port->rank < 0;
}

static tenon_status make_gears(ascend_model *model, ascend_shaping shaping, size_t count,
                               tenon_report *report) {
  if (!count || count > ACL_MOST) return REFUSE(TENON_INVALID_MODEL, "it has %zu gears", count);
  model->shaping = shaping;
  if (!(model->gears = calloc(count, sizeof *model->gears))) return tenon_out_of_memory(model->core, report);
  model->gear_count = count;
  for (size_t i = 0; i < count; i++)
    if (!(model->gears[i].shapes = calloc(model->count + 1, sizeof(tenon_value))))
      return tenon_out_of_memory(model->core, report);
  return TENON_OK;
}

static int by_size(const void *a, const void *b) {
  return (*(const uint64_t *)a > *(const uint64_t *)b) - (*(const uint64_t *)a < *(const uint64_t *)b);
}

static tenon_status read_dims_settings(ascend_model *model, tenon_report *report) {
  size_t count = 0;
  TENON_TRY(CALL(aclmdlGetInputDynamicGearCount, model->description, ACL_ALL_INPUTS, &count));
  TENON_TRY(make_gears(model, DIMS_GEARS, count, report));
  acl_dims *all = calloc(count, sizeof *all);
  if (!all) return tenon_out_of_memory(model->core, report);
  tenon_status status = CALL(aclmdlGetInputDynamicDims, model->description, ACL_ALL_INPUTS, all, count);
  for (size_t i = 0; i < count; i++) model->gears[i].setting = all[i];
  free(all);
  return status;
}

static tenon_status read_settings(ascend_model *model, tenon_report *report) {
  acl_batches batches = {0};
  TENON_TRY(CALL(aclmdlGetDynamicBatch, model->description, &batches));
  if (batches.count) {
    TENON_TRY(make_gears(model, BATCH_GEARS, batches.count, report));
    qsort(batches.sizes, batches.count, sizeof *batches.sizes, by_size);
    for (size_t i = 0; i < batches.count; i++) model->gears[i].setting.dims[0] = (int64_t)batches.sizes[i];
    return TENON_OK;
  }
  acl_image_sizes images = {0};
  TENON_TRY(CALL(aclmdlGetDynamicHW, model->description, ACL_ALL_INPUTS, &images));
  if (!images.count) return read_dims_settings(model, report);
  TENON_TRY(make_gears(model, IMAGE_GEARS, images.count, report));
  for (size_t i = 0; i < images.count; i++)
    memcpy(model->gears[i].setting.dims, images.sizes[i], sizeof *images.sizes);
  return TENON_OK;
}

/* Whether the setting's dims, from `first` on, can be this input's. */
static bool continues_with(const acl_dims *setting, size_t first, const tenon_port *port) {
  if (port->rank < 0 || setting->rank > ACL_MOST || first + (size_t)port->rank > setting->rank) return false;
  for (int32_t axis = 0; axis < port->rank; axis++)
    if (port->dims[axis] >= 0 && port->dims[axis] != setting->dims[first + axis]) return false;
  return true;
}

/* A setting of dims lists the inputs that the compiler was told of, and does not say which those are:
   here all of them if there are that many dims, or else the open ones. */
static bool shape_inputs(const ascend_model *model, ascend_gear *gear) {
  const int64_t *setting = gear->setting.dims;
  size_t used = 0, all_ranks = 0;
  for (size_t at = 0; at < model->input_count; at++)
    if (!model->ports[at].is_hidden) all_ranks += (size_t)model->ports[at].described.rank;
  for (size_t at = 0; at < model->input_count; at++) {
    const ascend_port *input = &model->ports[at];
    const tenon_port *port = &input->described;
    tenon_value *shape = &gear->shapes[at];
    if (input->is_hidden) continue;
    const bool is_listed = model->shaping == DIMS_GEARS && (all_ranks == gear->setting.rank || is_open(port));
    if (is_listed && !continues_with(&gear->setting, used, port)) return false;
    const bool has_chroma_rows = input->aipp_kind == ACL_STATIC_AIPP && input->frame_format == ACL_NV12;
    shape->rank = (uint32_t)port->rank;
    for (int32_t axis = 0, open_count = 0; axis < port->rank; axis++) {
      int64_t *dim = &shape->dims[axis];
      if ((*dim = port->dims[axis]) >= 0) continue;
      if (is_listed) *dim = setting[used + axis];
      if (model->shaping == BATCH_GEARS) *dim = setting[0];
      if (model->shaping == IMAGE_GEARS && open_count < 2)
        *dim = setting[open_count] + (has_chroma_rows && !open_count ? setting[0] / 2 : 0);
      open_count++;
    }
    if (is_listed) used += shape->rank;
    if (!tenon_measure_value(shape, model->core->dtype_size(port->dtype))) return false;
    if (input->aipp_kind != ACL_DYNAMIC_AIPP && shape->size > input->capacity) return false;
  }
  return used == gear->setting.rank;
}

tenon_status ascend_list_gears(ascend_model *model, tenon_report *report) {
  bool has_open = false, has_dynamic_aipp = false;
  for (const ascend_port *port = model->ports; port < model->ports + model->count; port++) {
    has_open |= !port->is_hidden && is_open(&port->described);
    has_dynamic_aipp |= port->aipp_kind == ACL_DYNAMIC_AIPP;
  }
  if (model->gear_index < model->input_count)
    TENON_TRY(read_settings(model, report));
  else if (has_open)
    model->shaping = OPEN_SHAPES;
  else
    TENON_TRY(make_gears(model, ONE_SHAPE, 1, report));
  if (has_dynamic_aipp && model->shaping != ONE_SHAPE && model->shaping != BATCH_GEARS)
    return REFUSE(TENON_UNSUPPORTED,
                  "it has a dynamic AIPP, with which no size but the batch can be dynamic");
  if (model->shaping == OPEN_SHAPES) return ascend_check_open(model, report);
  for (size_t i = 0; i < model->gear_count; i++)
    if (!shape_inputs(model, &model->gears[i]))
      return REFUSE(
          TENON_UNSUPPORTED, "its inputs do not fit the shapes or the sizes that it states%s",
          model->shaping == DIMS_GEARS ? ". Compile it with --input_shape in the order of its inputs" : "");
  return TENON_OK;
}

tenon_status ascend_select_gear(const ascend_model *model, const ascend_gear *gear, tenon_report *report) {
  const uint64_t first = (uint64_t)gear->setting.dims[0], second = (uint64_t)gear->setting.dims[1];
  const size_t index = model->gear_index;
  switch (model->shaping) {
    case BATCH_GEARS: return CALL(aclmdlSetDynamicBatchSize, model->id, model->inputs, index, first);
    case IMAGE_GEARS: return CALL(aclmdlSetDynamicHWSize, model->id, model->inputs, index, first, second);
    case DIMS_GEARS: return CALL(aclmdlSetInputDynamicDims, model->id, model->inputs, index, &gear->setting);
    default: return TENON_OK;
  }
}

static tenon_status measure_output(const ascend_model *model, size_t at, tenon_value *shape,
                                   tenon_report *report) {
  tenon_port port = model->ports[at].described;
  if (model->shaping != ONE_SHAPE) {
    acl_dims dims = {0};
    TENON_TRY(CALL(aclmdlGetCurOutputDims, model->description, at - model->input_count, &dims));
    TENON_TRY(ascend_read_dims(model, &dims, &port, report));
  }
  shape->rank = (uint32_t)port.rank;
  memcpy(shape->dims, port.dims, sizeof port.dims);
  if (tenon_measure_value(shape, model->core->dtype_size(port.dtype))) return TENON_OK;
  return REFUSE(TENON_UNSUPPORTED, "it has gears, but they do not decide the shape of its output \"%s\"",
                port.name);
}

/* Opens the dimensions that differ between gears, and names the batch. True if only rows are added. */
static bool compare_gears(ascend_model *model, size_t at) {
  tenon_port *port = &model->ports[at].described;
  const tenon_value *first = &model->gears[0].shapes[at];
  bool has_rows = model->shaping == BATCH_GEARS && first->rank > 0, rows_vary = false;
  port->rank = (int32_t)first->rank;
  memcpy(port->dims, first->dims, sizeof port->dims);
  for (const ascend_gear *gear = model->gears; gear < model->gears + model->gear_count; gear++) {
    const tenon_value *shape = &gear->shapes[at];
    if (shape->rank != first->rank) {
      port->rank = -1;
      return false;
    }
    has_rows &= shape->dims[0] == gear->setting.dims[0];
    for (uint32_t axis = 0; axis < shape->rank; axis++) {
      if (shape->dims[axis] == first->dims[axis]) continue;
      port->dims[axis] = -1;
      rows_vary |= axis > 0;
    }
  }
  has_rows &= port->dims[0] < 0;
  if (has_rows) port->dim_names[0] = "batch";
  return has_rows && !rows_vary;
}

/* The description gives an output's shape in the largest gear, so each gear is selected in turn. */
tenon_status ascend_measure_outputs(ascend_model *model, tenon_report *report) {
  if (model->shaping == OPEN_SHAPES) return TENON_OK;
  for (ascend_gear *gear = model->gears; gear < model->gears + model->gear_count; gear++) {
    TENON_TRY(ascend_select_gear(model, gear, report));
    for (size_t at = model->input_count; at < model->count; at++)
      TENON_TRY(measure_output(model, at, &gear->shapes[at], report));
  }
  model->pads_batches = model->shaping == BATCH_GEARS;
  for (size_t at = 0; at < model->count; at++) {
    if (model->ports[at].is_hidden || compare_gears(model, at)) continue;
    /* An output with no rows may sum up the batch, padding and all. */
    if (at >= model->input_count || is_open(&model->ports[at].described)) model->pads_batches = false;
  }
  return TENON_OK;
}
