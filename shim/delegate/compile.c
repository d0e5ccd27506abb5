/* Builds and compiles a partition's model. */
#define _POSIX_C_SOURCE 200809L
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "partition.h"

#define CACHE_VERSION 1

bool is_dynamic(const partition *self) { return self->owner->dynamic && !self->is_degenerate; }

/* A RESHAPE is given its shape, so the nodes that compute that may have nothing left to do. The output of a
   node that needs no data becomes an input of the model. */
static void translate_needed(const partition *self, builder *model, const tfl_context *context,
                             const int_list *outputs) {
  bool *is_needed = calloc(context->tensor_count, sizeof *is_needed);
  if (!is_needed) return (void)note_no_memory(model->trouble);
  for (int i = 0; i < outputs->size; i++) is_needed[outputs->data[i]] = true;
  for (int at = self->step_count; at--;) {
    const step *node = &self->steps[at];
    if (needs_no_data(context->tensors, node)) is_needed[node->outputs->data[0]] = false;
    for (int i = 0; is_needed[node->outputs->data[0]] && i < count_data_inputs(node); i++)
      if (node->inputs->data[i] != TFL_NO_TENSOR) is_needed[node->inputs->data[i]] = true;
  }
  for (const step *node = self->steps; node < self->steps + self->step_count; node++) {
    if (is_needed[node->outputs->data[0]]) translate(model, node);
    if (model->refusal)
      note(model->trouble, "node %d cannot have these shapes: %s", node->index, model->refusal);
  }
  free(is_needed);
}

static bool remember_tensors(partition *self, const builder *model, const tfl_context *context,
                             const int_list *outputs) {
  if (!(self->compiled = calloc(model->tensor_count, sizeof *self->compiled)))
    return note_no_memory(model->trouble);
  for (int i = 0; i < (int)context->tensor_count; i++)
    if (model->places[i])
      self->compiled[self->compiled_count++] =
          (known_shape){i, shape_of(&context->tensors[i], is_dynamic(self))};
  self->input_count = model->input_count;
  for (int i = 0; i < model->input_count; i++) self->ports[self->count++].tensor = model->inputs[i];
  for (int i = 0; i < outputs->size; i++) self->ports[self->count++].tensor = outputs->data[i];
  return true;
}

static bool make_folders(char *path, problem *trouble) {
  for (char *end = path + 1;; end++) {
    char kept = *end;
    if (kept && kept != '/') continue;
    struct stat status;
    *end = 0;
    bool exists = stat(path, &status) == 0 || mkdir(path, 0777) == 0 || errno == EEXIST;
    if (!exists) note(trouble, "cannot make the cache's folder %s: %s", path, strerror(errno));
    *end = kept;
    if (!exists || !kept) return exists;
  }
}

/* NNRt runs whatever a cache's folder holds, so each model, shape and device gets its own. */
static bool make_cache(partition *self, builder *model) {
  const delegate *owner = self->owner;
  const char *token = owner->cache_token ? owner->cache_token : "model";
  nn_code settings[] = {owner->float16, owner->performance, owner->priority};
  builder_hash(model, settings, sizeof settings);
  builder_hash(model, owner->device_name, strlen(owner->device_name));
  size_t size = strlen(owner->cache_folder) + strlen(token) + sizeof "/-0123456789abcdef";
  if (!(self->cache_path = malloc(size))) return note_no_memory(model->trouble);
  snprintf(self->cache_path, size, "%s/%s-%016" PRIx64, owner->cache_folder, token, model->hash);
  return make_folders(self->cache_path, model->trouble);
}

static bool build(const partition *self, nn_compilation *compilation, problem *trouble) {
  const delegate *owner = self->owner;
  const nn_api *api = &owner->api;
  if (!(CALL(Compilation_SetDevice, compilation, owner->device) &&
        (!self->cache_path || CALL(Compilation_SetCache, compilation, self->cache_path, CACHE_VERSION)) &&
        (!owner->performance || CALL(Compilation_SetPerformanceMode, compilation, owner->performance)) &&
        (!owner->priority || CALL(Compilation_SetPriority, compilation, owner->priority)) &&
        (!owner->float16 || CALL(Compilation_EnableFloat16, compilation, true))))
    return false;
  nn_code status = api->Compilation_Build(compilation);
  if (status == NN_OPERATION_FORBIDDEN &&
      (self->cache_path || owner->performance || owner->priority || owner->float16))
    return note(trouble, "\"%s\" lacks one of these, so leave them out:%s%s%s%s", owner->device_name,
                self->cache_path ? " a cache" : "", owner->performance ? " a performance mode" : "",
                owner->priority ? " a priority" : "", owner->float16 ? " float16" : "");
  return note_status(trouble, "Compilation_Build", status);
}

static bool compile_model(partition *self, const tfl_context *context, const int_list *outputs,
                          bool is_cached, problem *trouble) {
  const nn_api *api = &self->owner->api;
  nn_compilation *compilation = NULL;
  builder model;
  builder_open(&model, self->owner, context, trouble);
  model.is_dynamic = is_dynamic(self);
  model.hashes = is_cached;
  translate_needed(self, &model, context, outputs);
  bool is_done = builder_finish(&model, outputs) && remember_tensors(self, &model, context, outputs) &&
                 (!model.hashes || make_cache(self, &model)) &&
                 MAKE(compilation, Compilation_Construct, model.model) && build(self, compilation, trouble) &&
                 MAKE(self->executor, Executor_Construct, compilation);
  if (model.refusal) note(trouble, "a partition cannot be built: %s", model.refusal);
  if (compilation) api->Compilation_Destroy(&compilation);
  builder_close(&model);
  if (!is_done) release_compiled(self);
  return is_done;
}

bool compile_partition(partition *self, const tfl_context *context, const int_list *outputs,
                       problem *trouble) {
  int_list *computed = calloc(1, sizeof *computed + (size_t)outputs->size * sizeof(int));
  if (!computed) return note_no_memory(trouble);
  for (int i = 0; i < outputs->size; i++)
    if (!find_dataless(self, context->tensors, outputs->data[i]))
      computed->data[computed->size++] = outputs->data[i];
  bool has_cache = self->owner->cache_folder, may_drop = has_cache && self->owner->is_cache_optional;
  self->is_compiled = computed->size == 0 ||
                      (may_drop && compile_model(self, context, computed, true, &(problem){0})) ||
                      compile_model(self, context, computed, has_cache && !may_drop, trouble);
  free(computed);
  return self->is_compiled;
}

void release_compiled(partition *self) {
  self->is_compiled = false;
  if (self->executor) self->owner->api.Executor_Destroy(&self->executor);
  free(self->cache_path);
  free(self->compiled);
  self->executor = NULL;
  self->cache_path = NULL;
  self->compiled = NULL;
  self->compiled_count = 0;
  self->input_count = self->count = 0;
}
