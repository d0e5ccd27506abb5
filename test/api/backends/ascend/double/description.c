/* A TEST DOUBLE of AscendCL: what a model says of itself, and choosing its gear. */
#include "double.h"

struct aclmdlDesc {
  model *of;
};

EXPORT aclmdlDesc *aclmdlCreateDesc(void) {
  STEP(NULL);
  return double_create("description", sizeof(aclmdlDesc));
}

EXPORT aclError aclmdlDestroyDesc(aclmdlDesc *self) {
  STEP(FAILED);
  RULE(double_is(self, "description"), INVALID);
  double_destroy(self);
  return 0;
}

EXPORT aclError aclmdlGetDesc(aclmdlDesc *self, uint32_t id) {
  STEP(FAILED);
  RULE(double_is(self, "description") && (self->of = find_model(id)), INVALID);
  return 0;
}

static bool is_filled(const aclmdlDesc *self) {
  return double_is(self, "description") && double_is(self->of, "model");
}

static const port *input(const aclmdlDesc *self, size_t index) {
  static const port none;
  RULE(is_filled(self) && index < self->of->input_count, &none);
  return &self->of->inputs[index];
}

static const port *output(const aclmdlDesc *self, size_t index) {
  static const port none;
  RULE(is_filled(self) && index < self->of->net.output_count, &none);
  return &self->of->outputs[index];
}

EXPORT size_t aclmdlGetNumInputs(aclmdlDesc *self) {
  RULE(is_filled(self), 0);
  return self->of->input_count;
}

EXPORT size_t aclmdlGetNumOutputs(aclmdlDesc *self) {
  RULE(is_filled(self), 0);
  return self->of->net.output_count;
}

EXPORT size_t aclmdlGetInputSizeByIndex(aclmdlDesc *self, size_t at) { return input(self, at)->size; }
EXPORT size_t aclmdlGetOutputSizeByIndex(aclmdlDesc *self, size_t at) { return output(self, at)->size; }
EXPORT const char *aclmdlGetInputNameByIndex(const aclmdlDesc *self, size_t at) {
  return input(self, at)->name;
}
EXPORT const char *aclmdlGetOutputNameByIndex(const aclmdlDesc *self, size_t at) {
  return output(self, at)->name;
}
EXPORT aclDataType aclmdlGetInputDataType(const aclmdlDesc *self, size_t at) { return input(self, at)->type; }
EXPORT aclDataType aclmdlGetOutputDataType(const aclmdlDesc *self, size_t at) {
  return output(self, at)->type;
}
EXPORT aclFormat aclmdlGetInputFormat(const aclmdlDesc *self, size_t at) { return input(self, at)->format; }
EXPORT aclFormat aclmdlGetOutputFormat(const aclmdlDesc *self, size_t at) { return output(self, at)->format; }

EXPORT aclError aclmdlGetInputDims(const aclmdlDesc *self, size_t at, aclmdlIODims *dims) {
  STEP(FAILED);
  write_dims(dims, &input(self, at)->stated);
  return 0;
}

EXPORT aclError aclmdlGetInputDimsV2(const aclmdlDesc *self, size_t at, aclmdlIODims *dims) {
  STEP(FAILED);
  write_dims(dims, &input(self, at)->as_bytes);
  return 0;
}

EXPORT aclError aclmdlGetOutputDims(const aclmdlDesc *self, size_t at, aclmdlIODims *dims) {
  STEP(FAILED);
  write_dims(dims, &output(self, at)->stated);
  return 0;
}

EXPORT aclError aclmdlGetCurOutputDims(const aclmdlDesc *self, size_t at, aclmdlIODims *dims) {
  STEP(FAILED);
  RULE(output(self, at)->name[0] && self->of->defined.shaping != OPEN, NOT_SUPPORTED);
  write_dims(dims, &self->of->output_shapes[self->of->gear][at]);
  return 0;
}

static size_t gears_of(const aclmdlDesc *self, shaping kind) {
  return self->of->defined.shaping == kind ? (size_t)self->of->defined.gear_count : 0;
}

EXPORT aclError aclmdlGetDynamicBatch(const aclmdlDesc *self, aclmdlBatch *result) {
  STEP(FAILED);
  RULE(is_filled(self), INVALID);
  memset(result, JUNK, sizeof *result);
  result->batchCount = gears_of(self, BY_BATCH);
  for (size_t i = 0; i < result->batchCount; i++) result->batch[i] = (uint64_t)self->of->defined.gears[i][0];
  return 0;
}

EXPORT aclError aclmdlGetDynamicHW(const aclmdlDesc *self, size_t index, aclmdlHW *result) {
  STEP(FAILED);
  RULE(is_filled(self) && index == (size_t)-1, INVALID);
  memset(result, JUNK, sizeof *result);
  result->hwCount = gears_of(self, BY_IMAGE);
  for (size_t i = 0; i < result->hwCount; i++)
    memcpy(result->hw[i], self->of->defined.gears[i], sizeof *result->hw);
  return 0;
}

EXPORT aclError aclmdlGetInputDynamicGearCount(const aclmdlDesc *self, size_t index, size_t *count) {
  STEP(FAILED);
  RULE(is_filled(self) && index == (size_t)-1, INVALID);
  *count = gears_of(self, BY_DIMS);
  return 0;
}

/* Every dimension of the inputs that the compiler was told of: all, or as a setting says. */
static void list_dims(const model *self, size_t gear, aclmdlIODims *result) {
  const size_t count = self->net.input_count, skipped = (size_t)double_setting("unlistedInputs", 0);
  write_dims(result, &(shape){0});
  for (size_t i = skipped; i < count; i++) {
    const shape *each = &self->input_shapes[gear][double_setting("listsBackwards", 0) ? count - 1 - i : i];
    for (size_t axis = 0; axis < each->rank; axis++) result->dims[result->dimCount++] = each->dims[axis];
  }
}

EXPORT aclError aclmdlGetInputDynamicDims(const aclmdlDesc *self, size_t index, aclmdlIODims *all,
                                          size_t count) {
  STEP(FAILED);
  RULE(is_filled(self) && index == (size_t)-1 && count > 0 && count == gears_of(self, BY_DIMS), INVALID);
  for (size_t gear = 0; gear < count; gear++) list_dims(self->of, gear, &all[gear]);
  return 0;
}

/* The choice is written to the hidden input, from which a run reads it. */
static aclError choose(uint32_t id, aclmdlDataset *inputs, size_t index, shaping kind, const int64_t *values,
                       size_t count) {
  model *self = find_model(id);
  RULE(self && self->defined.shaping == kind && index == self->input_count - 1, INVALID);
  uint8_t *control = entry_bytes(inputs, index, self->inputs[index].size);
  RULE(control, INVALID);
  for (size_t gear = 0; gear < (size_t)self->defined.gear_count; gear++) {
    aclmdlIODims listed;
    list_dims(self, gear, &listed);
    if (kind == BY_DIMS && count != listed.dimCount) break;
    if (memcmp(kind == BY_DIMS ? listed.dims : self->defined.gears[gear], values, count * sizeof *values))
      continue;
    self->gear = control[0] = (uint8_t)gear;
    return 0;
  }
  double_violation("a gear was chosen that the model does not have");
  return BAD_GEAR;
}

EXPORT aclError aclmdlSetDynamicBatchSize(uint32_t id, aclmdlDataset *inputs, size_t index, uint64_t batch) {
  STEP(FAILED);
  return choose(id, inputs, index, BY_BATCH, (int64_t[]){(int64_t)batch}, 1);
}

EXPORT aclError aclmdlSetDynamicHWSize(uint32_t id, aclmdlDataset *inputs, size_t index, uint64_t height,
                                       uint64_t width) {
  STEP(FAILED);
  return choose(id, inputs, index, BY_IMAGE, (int64_t[]){(int64_t)height, (int64_t)width}, 2);
}

EXPORT aclError aclmdlSetInputDynamicDims(uint32_t id, aclmdlDataset *inputs, size_t index,
                                          const aclmdlIODims *dims) {
  STEP(FAILED);
  return choose(id, inputs, index, BY_DIMS, dims->dims, dims->dimCount);
}
