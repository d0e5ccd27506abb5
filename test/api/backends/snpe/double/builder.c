/* The double's builder: it gives layers to runtimes, chooses the outputs, and finds their shapes by a run. */
#include <stdatomic.h>

#include "double.h"

typedef struct builder {
  container *container;
  order order;
  list tensors, layers, shapes;
  bool has_user_buffers, gives_unconsumed, uses_init_cache;
} builder;

static void count(const char *what, long number) {
  char name[64];
  snprintf(name, sizeof name, "%s %ld", what, number);
  double_count(name, 1);
}

EXPORT void *Snpe_SNPEBuilder_Create(void *file) {
  STEP_HANDLE();
  RULE(double_is(file, "DlContainer"), NULL);
  builder *self = double_create("SNPEBuilder", sizeof *self);
  self->order.count = 1; /* the CPU */
  (self->container = file)->users++;
  return self;
}

DELETER(SNPEBuilder, true, ((builder *)handle)->container->users--)

#define SETTER(name, type, condition, action)                                                                \
  EXPORT code Snpe_SNPEBuilder_##name(void *handle, type value) {                                            \
    STEP_CODE();                                                                                             \
    builder *self = handle;                                                                                  \
    RULE(double_is(self, "SNPEBuilder") && (condition), BAD_HANDLE);                                         \
    action;                                                                                                  \
    return 0;                                                                                                \
  }

SETTER(SetRuntimeProcessorOrder, void *, double_is(value, "RuntimeList"), self->order = *(order *)value)
SETTER(SetOutputTensors, void *, double_is(value, "StringList") && !self->layers.count,
       self->tensors = *(list *)value)
SETTER(SetOutputLayers, void *, double_is(value, "StringList") && !self->tensors.count,
       self->layers = *(list *)value)
SETTER(SetInputDimensions, void *, double_is(value, "TensorShapeMap"), self->shapes = *(list *)value)
SETTER(SetUnconsumedTensorsAsOutputs, int, true, self->gives_unconsumed = value)
SETTER(SetInitCacheMode, int, true, self->uses_init_cache = value)
SETTER(SetUseUserSuppliedBuffers, int, true, self->has_user_buffers = value)
SETTER(SetPerformanceProfile, unsigned, value <= 9,
       if (double_setting("refusesProfile", 0)) return fail(BAD_ARGUMENT, "No such profile");
       count("profile", value))

static bool is_input(const stored_tensor *tensor) { return strcmp(tensor->layer, "-") == 0; }

/* Each layer goes to the first runtime that is there and has it, and nothing says which that was. */
static code assign_layers(const builder *self, instance *made) {
  const container *file = self->container;
  for (const stored_tensor *each = file->tensors; each < file->tensors + file->count; each++) {
    if (is_input(each)) continue;
    const int *runtime = self->order.runtimes, *end = runtime + self->order.count;
    while (runtime < end && (!is_available(*runtime) || each->refused >> *runtime & 1)) runtime++;
    if (runtime == end) return fail(LAYER_NOT_ASSIGNED, each->layer);
    made->runtimes |= 1u << *runtime;
  }
  return 0;
}

/* They are listed from the last to the first, whatever order they were named in. */
static code choose_outputs(const builder *self, instance *made) {
  const container *file = self->container;
  list layers = {0};
  for (const stored_tensor *last = &file->tensors[file->count - 1], *each = last; !is_input(each); each--) {
    if (!(self->tensors.count      ? find_name(&self->tensors, each->name) >= 0
          : self->layers.count     ? find_name(&self->layers, each->layer) >= 0
          : self->gives_unconsumed ? !each->is_consumed
                                   : strcmp(each->layer, last->layer) == 0))
      continue;
    add_name(&made->outputs, each->name);
    if (find_name(&layers, each->layer) < 0) add_name(&layers, each->layer);
  }
  bool has_all = made->outputs.count >= self->tensors.count && layers.count >= self->layers.count;
  return has_all || double_setting("dropsUnknownNames", 0) ? 0
                                                           : fail(NAME_NOT_FOUND, "An output does not exist");
}

network_tensor *computed_named(network *self, const char *name) {
  for (size_t i = 0; i < self->input_count + self->output_count; i++) {
    network_tensor *each = i < self->input_count ? &self->inputs[i] : &self->outputs[i - self->input_count];
    if (strcmp(each->name, name) == 0) return each;
  }
  abort();
}

static code find_shapes(const builder *self, instance *made) {
  for (const stored_tensor *each = self->container->tensors; is_input(each); each++) {
    int given = double_setting("ignoresResize", 0) ? -1 : find_name(&self->shapes, each->name);
    shape dims = made->inputs.shapes[add_name(&made->inputs, each->name)] =
        given < 0 ? each->shape : self->shapes.shapes[given];
    network_tensor *input = computed_named(&made->network, each->name);
    for (size_t axis = 0; axis < input->rank; axis++) input->dims[axis] = (int64_t)dims.dims[axis];
    input->data = calloc(network_bytes(input), 1);
  }
  bool fits = network_run(&made->network);
  for (size_t i = 0; i < made->network.input_count; i++) free(made->network.inputs[i].data);
  if (!fits) return fail(WRONG_DIMENSIONS, "A layer cannot be resized");
  for (size_t i = 0; i < made->outputs.count; i++) {
    const network_tensor *output = computed_named(&made->network, made->outputs.names[i]);
    shape *dims = &made->outputs.shapes[i];
    for (; dims->rank < output->rank; dims->rank++) dims->dims[dims->rank] = (size_t)output->dims[dims->rank];
    if (stored_named(self->container, output->name)->is_open) dims->dims[0] = 0;
  }
  return 0;
}

static code build(const builder *self, instance *made) {
  const container *file = made->container = self->container;
  if (file->format != 2) return fail(BAD_FORMAT_VERSION, "The DLC has another format version");
  if (assign_layers(self, made) || choose_outputs(self, made)) return BAD_ARGUMENT;
  if (!network_open(&made->network, file->onnx, file->onnx_size))
    return fail(PARSING_FAILED, "The model cannot be parsed");
  code error = find_shapes(self, made);
  if (error) network_close(&made->network);
  return error;
}

/* Only the DSP and the AIP have an init cache. One for other runtimes, outputs or shapes is replaced. */
static void prepare(const builder *self, const instance *made) {
  if (!(made->runtimes & (1u << DSP | 1u << AIP))) return;
  char purpose[NAME_BYTES], *cache = self->container->init_cache;
  snprintf(purpose, sizeof purpose, "%u %zu %.64s %zu", made->runtimes, made->outputs.count,
           made->outputs.names[0], self->shapes.count);
  if (!self->uses_init_cache || strcmp(cache, purpose) != 0) double_count("prepared", 1);
  if (self->uses_init_cache) strcpy(cache, purpose);
}

EXPORT void *Snpe_SNPEBuilder_Build(void *handle) {
  static atomic_int building;
  STEP_HANDLE();
  builder *self = handle;
  RULE(double_is(self, "SNPEBuilder") && self->has_user_buffers, NULL);
  instance *made = double_create("SNPE", sizeof *made);
  if (building++) double_violation("two networks were built at once");
  code error = build(self, made);
  building--;
  if (error) {
    double_destroy(made);
    return NULL;
  }
  for (int runtime = CPU; runtime <= AIP; runtime++)
    if (made->runtimes >> runtime & 1) count("built on", runtime);
  prepare(self, made);
  made->container->users++;
  return made;
}

DELETER(SNPE, true, (((instance *)handle)->container->users--, network_close(&((instance *)handle)->network)))
