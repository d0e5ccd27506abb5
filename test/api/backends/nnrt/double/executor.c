#include "nnrt.h"

typedef struct OH_NNExecutor {
  program *program;
  size_t least[MOST_INDICES][MOST_RANK], most[MOST_INDICES][MOST_RANK];
} executor;

EXPORT executor *OH_NNExecutor_Construct(struct OH_NNCompilation *compilation) {
  STEP(NULL);
  program *shared = compilation_share(compilation);
  if (!shared) return NULL;
  executor *self = double_create("executor", sizeof *self);
  self->program = shared;
  size_t largest = (size_t)double_setting("largest_dim", 4096);
  for (size_t i = 0; i < shared->counts[0]; i++)
    for (size_t axis = 0; axis < shared->ports[0][i].shape.rank; axis++) {
      int32_t dim = shared->ports[0][i].shape.dims[axis];
      self->least[i][axis] = dim < 0 ? 1 : (size_t)dim;
      self->most[i][axis] = dim < 0 ? largest : (size_t)dim;
    }
  return self;
}

EXPORT void OH_NNExecutor_Destroy(executor **self) {
  if (!self || !*self) return;
  RULE(double_is(*self, "executor"), );
  program_release((*self)->program);
  double_destroy(*self);
  *self = NULL;
}

EXPORT status OH_NNExecutor_GetInputCount(const executor *self, size_t *count) {
  STEP(INVALID);
  RULE(double_is(self, "executor") && count, INVALID);
  *count = self->program->counts[0];
  return OK;
}

EXPORT status OH_NNExecutor_GetOutputCount(const executor *self, size_t *count) {
  STEP(INVALID);
  RULE(double_is(self, "executor") && count, INVALID);
  *count = self->program->counts[1];
  return OK;
}

EXPORT descriptor *OH_NNExecutor_CreateInputTensorDesc(const executor *self, size_t index) {
  STEP(NULL);
  RULE(double_is(self, "executor") && index < self->program->counts[0], NULL);
  return descriptor_copy(&self->program->ports[0][index]);
}

/* After a run, it has that run's shape. */
EXPORT descriptor *OH_NNExecutor_CreateOutputTensorDesc(const executor *self, size_t index) {
  STEP(NULL);
  RULE(double_is(self, "executor") && index < self->program->counts[1], NULL);
  return descriptor_copy(&self->program->ports[1][index]);
}

EXPORT status OH_NNExecutor_GetInputDimRange(const executor *self, size_t index, size_t **least,
                                             size_t **most, size_t *rank) {
  STEP(FORBIDDEN);
  RULE(double_is(self, "executor") && index < self->program->counts[0] && least && most && rank, INVALID);
  RULE(*least == NULL && *most == NULL, INVALID);
  if (double_setting("lacks_ranges", 0)) return FORBIDDEN;
  *least = (size_t *)self->least[index];
  *most = (size_t *)self->most[index];
  *rank = self->program->ports[0][index].shape.rank;
  return OK;
}

EXPORT status OH_NNExecutor_GetOutputShape(executor *self, uint32_t index, int32_t **dims, uint32_t *rank) {
  STEP(INVALID);
  RULE(double_is(self, "executor") && dims && *dims == NULL && rank, INVALID);
  RULE(index < self->program->counts[1], INVALID);
  *dims = self->program->ports[1][index].shape.dims;
  *rank = (uint32_t)self->program->ports[1][index].shape.rank;
  return OK;
}

static unsigned layout_of(const descriptor *self) { return self->format == ANY_FORMAT ? 0 : self->format; }

static status check_input(const executor *self, size_t index, const tensor *input) {
  const descriptor *wanted = &self->program->ports[0][index], *given = &input->descriptor;
  RULE(shape_allows(&wanted->shape, &given->shape), INVALID);
  RULE(given->type == wanted->type && layout_of(given) == layout_of(wanted), DEVICE_FAILED);
  for (size_t axis = 0; axis < given->shape.rank; axis++)
    if ((size_t)given->shape.dims[axis] > self->most[index][axis])
      return double_setting("lacks_ranges", 0) ? DEVICE_FAILED : INVALID;
  return OK;
}

/* An output that is too small gives the same code as any failure of the device, and no shape is updated. */
EXPORT status OH_NNExecutor_RunSync(executor *self, tensor *inputs[], size_t input_count, tensor *outputs[],
                                    size_t output_count) {
  STEP(DEVICE_FAILED);
  RULE(double_is(self, "executor") && inputs && outputs, INVALID);
  program *built = self->program;
  RULE(input_count == built->counts[0] && output_count == built->counts[1], INVALID);
  for (size_t i = 0; i < input_count + output_count; i++) {
    const tensor *each = i < input_count ? inputs[i] : outputs[i - input_count];
    if (!tensor_is_sound(each)) return FAILED;
    RULE(each->device == built->device, DEVICE_FAILED);
    status outcome = i < input_count ? check_input(self, i, each) : OK;
    if (outcome != OK) return outcome;
  }
  for (size_t i = 0; i < output_count; i++)
    RULE(outputs[i]->descriptor.type == built->ports[1][i].type, DEVICE_FAILED);
  shape shapes[MOST_INDICES];
  static atomic_int running;
  if (running++ > 0) double_count("overlaps", 1);
  bool has_run = (built->is_offline ? offline_run : graph_run)(built, inputs, outputs, shapes);
  running--;
  if (!has_run) return DEVICE_FAILED;
  for (size_t i = 0; i < output_count; i++) {
    /* The runtime gives the driver's shape to SetShape, which refuses a scalar's. */
    bool output_is_scalar = shapes[i].rank == 0;
    RULE(!output_is_scalar, INVALID);
    outputs[i]->descriptor.shape = built->ports[1][i].shape = shapes[i];
  }
  return OK;
}

/* OpenHarmony's own devices have no asynchronous runs. */
EXPORT status OH_NNExecutor_SetOnRunDone(executor *self, void (*done)(void *, status, void *[], int32_t)) {
  RULE(double_is(self, "executor") && done, INVALID);
  return FORBIDDEN;
}

EXPORT status OH_NNExecutor_SetOnServiceDied(executor *self, void (*died)(void *)) {
  RULE(double_is(self, "executor") && died, INVALID);
  return FORBIDDEN;
}

EXPORT status OH_NNExecutor_RunAsync(executor *self, tensor *inputs[], size_t input_count, tensor *outputs[],
                                     size_t output_count, int32_t timeout, void *context) {
  (void)timeout;
  RULE(double_is(self, "executor") && inputs && input_count && outputs && output_count && context, INVALID);
  return FORBIDDEN;
}
