/* Takes a run with new shapes through the network layer by layer, and asks each layer's rule before the layer
   runs. A shape that no rule has worked out is seen by extracting its blob, so no layer runs twice. */
#include <stdarg.h>
#include <stdio.h>

#include "ncnn.h"

#define MOST_PASSED_RUNS 256
#define MOST_KEY_BYTES (1 << 20)
/* An input's rank and five sizes. */
#define KEY_LENGTH_OF_INPUT 6
/* How many shapes a message lists. */
#define MOST_SHOWN 6

typedef struct run_check {
  ncnn_model *model;
  void *extractor;
  tenon_report *report;
  bool must_repeat; /* other values of the same shapes might not pass, or need our help too */
} run_check;

tenon_status prepare_ncnn_checks(ncnn_model *model, tenon_report *report) {
  bool is_fragile = false;
  for (size_t i = 0; i < model->graph.layer_count; i++) {
    graph_layer *layer = &model->graph.layers[i];
    layer->rule = find_layer_rule(layer->type);
    is_fragile |= !layer->rule || layer->rule->flags & RULE_IS_FRAGILE;
  }
  if (is_fragile) model->api->core->set_fragile(report);
  passed_runs *passed = &model->passed;
  passed->key_length = model->count + model->input_count * (KEY_LENGTH_OF_INPUT - 1);
  size_t key_bytes = (passed->key_length + 1) * sizeof *passed->keys,
         fitting = MOST_KEY_BYTES / key_bytes + 1;
  passed->capacity = fitting < MOST_PASSED_RUNS ? fitting : MOST_PASSED_RUNS;
  passed->keys = calloc(passed->capacity + 1, key_bytes);
  return passed->keys ? TENON_OK : tenon_out_of_memory(model->api->core, report);
}

static int32_t *key_at(const passed_runs *passed, size_t index) {
  return passed->keys + index * passed->key_length;
}

static const int32_t *build_key(const ncnn_model *model) {
  int32_t *key = key_at(&model->passed, model->passed.capacity), *at = key;
  for (size_t i = 0; i < model->input_count; i++) {
    const blob_shape *shape = &model->ports[i].shape;
    int64_t fields[KEY_LENGTH_OF_INPUT] = {shape->rank, shape->n, shape->c, shape->d, shape->h, shape->w};
    for (size_t k = 0; k < TENON_COUNT_OF(fields); k++) *at++ = (int32_t)fields[k];
  }
  for (size_t i = model->input_count; i < model->count; i++) *at++ = model->ports[i].is_used;
  return key;
}

bool has_ncnn_run_passed(ncnn_model *model) {
  const passed_runs *passed = &model->passed;
  const int32_t *key = build_key(model);
  for (size_t i = 0; i < passed->count && i < passed->capacity && !model->has_passed; i++)
    model->has_passed = memcmp(key_at(passed, i), key, passed->key_length * sizeof *key) == 0;
  return model->has_passed;
}

/* The oldest makes way. */
static void remember_run(ncnn_model *model) {
  passed_runs *passed = &model->passed;
  memcpy(key_at(passed, passed->count++ % passed->capacity), build_key(model),
         passed->key_length * sizeof *passed->keys);
  model->has_passed = true;
}

typedef struct phrase {
  char text[1024];
} phrase;

__attribute__((format(printf, 2, 3))) static void extend(phrase *self, const char *format, ...) {
  size_t length = strlen(self->text);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(self->text + length, sizeof self->text - length, format, arguments);
  va_end(arguments);
}

/* Adds one of a list of shapes, each perhaps with a name. */
static void add_shape(phrase *self, size_t index, size_t count, const char *name, blob_shape shape) {
  if (index == MOST_SHOWN) extend(self, " and %zu more", count - index);
  if (index >= MOST_SHOWN) return;
  if (index) extend(self, "%s", index + 1 < count ? ", " : " and ");
  if (name) extend(self, "\"%s\" as ", name);
  extend(self, "[%lld", shape.rank ? (long long)shape.n : 1);
  for (int axis = 0; axis < shape.rank; axis++) extend(self, ", %lld", (long long)axis_size(shape, axis));
  extend(self, "%s]", shape.rank ? "" : ", 0");
}

static tenon_status refuse(const run_check *self, const layer_check *check) {
  const ncnn_model *model = self->model;
  const graph_layer *layer = check->layer;
  if (check->is_incomplete)
    return model->api->core->fail(self->report, TENON_INVALID_MODEL,
                                  "The model cannot run on any input: its %s layer \"%s\" needs %s",
                                  layer->type, layer->name, check->need);
  phrase inputs = {""}, shapes = {""};
  for (size_t i = 0; i < model->input_count; i++)
    add_shape(&inputs, i, model->input_count, model->ports[i].name, model->ports[i].shape);
  for (size_t i = 0; i < layer->input_count; i++)
    add_shape(&shapes, i, layer->input_count, NULL, input_shape(check, i));
  return model->api->core->fail(self->report, TENON_INVALID_ARGUMENT,
                                "The model cannot take %s: its %s layer \"%s\" would get %s, and needs %s",
                                model->input_count ? inputs.text : "no input", layer->type, layer->name,
                                layer->input_count ? shapes.text : "nothing", check->need);
}

/* The caller destroys the Mat, unless this fails. */
static tenon_status extract_blob(const run_check *self, size_t index, void **mat) {
  const ncnn_runtime *api = self->model->api;
  const graph_layer *maker = self->model->graph.blobs[index].maker;
  int failed = api->extractor_extract_index(self->extractor, (int)index, mat);
  if (!failed) return TENON_OK;
  api->mat_destroy(*mat);
  return api->core->fail(self->report, TENON_BACKEND_FAILED,
                         "ncnn cannot compute its %s layer \"%s\" from inputs of these shapes (status %d)",
                         maker->type, maker->name, failed);
}

static bool has_flag(const graph_layer *layer, unsigned flag) {
  return layer->rule && layer->rule->flags & flag;
}

static tenon_status learn_shape(run_check *self, size_t index) {
  graph_blob *blob = &self->model->graph.blobs[index];
  if (blob->is_known) return TENON_OK;
  void *mat;
  TENON_TRY(extract_blob(self, index, &mat));
  blob->shape = shape_of_mat(self->model->api, mat);
  blob->is_known = true;
  self->model->api->mat_destroy(mat);
  /* ncnn takes an empty blob as one that it has yet to compute, from inputs that it has already freed. */
  self->must_repeat |= !blob->shape.rank || !blob->maker->rule || has_flag(blob->maker, RULE_VARIES);
  return TENON_OK;
}

static tenon_status read_region(run_check *self, layer_check *check) {
  const ncnn_runtime *api = self->model->api;
  size_t count = (size_t)input_shape(check, 1).w;
  void *mat;
  TENON_TRY(extract_blob(self, check->layer->inputs[1], &mat));
  if (api->mat_get_elemsize(mat) == sizeof *check->region)
    memcpy(check->region, api->mat_get_data(mat),
           (count < CROP_VALUE_COUNT ? count : CROP_VALUE_COUNT) * sizeof *check->region);
  api->mat_destroy(mat);
  self->must_repeat = true;
  return TENON_OK;
}

static void set_results(const run_check *self, const graph_layer *layer, blob_shape shape) {
  for (size_t i = 0; i < layer->output_count; i++) {
    graph_blob *blob = &self->model->graph.blobs[layer->first_output + i];
    blob->shape = shape;
    blob->is_known = true;
  }
}

/* ncnn's Concat cannot take an empty blob, so we give it the result, which is its other input. */
static tenon_status pass_on(run_check *self, const graph_layer *layer, size_t input) {
  const ncnn_runtime *api = self->model->api;
  void *mat;
  TENON_TRY(extract_blob(self, input, &mat));
  api->extractor_input_index(self->extractor, (int)layer->first_output, mat);
  api->mat_destroy(mat);
  set_results(self, layer, self->model->graph.blobs[input].shape);
  self->must_repeat = true;
  return TENON_OK;
}

/* Raises `batch` to that of the layer's results. An input with a batch of 1 serves every item. */
static bool takes_batches(layer_check *check, int64_t *batch) {
  for (size_t i = 0; i < check->layer->input_count && !has_flag(check->layer, RULE_MIXES_BATCHES); i++) {
    int64_t own = input_shape(check, i).n;
    NEED(own <= 1 || *batch == 1 || own == *batch, "batches that are equal, or are 1");
    if (own > 1) *batch = own;
  }
  /* ncnn makes room for every item by the size of the first. */
  NEED(*batch == 1 || !(has_flag(check->layer, RULE_VARIES) || crops_by_values(check)),
       "a batch of 1, since the size of its result depends on the values");
  return true;
}

static bool is_accepted(layer_check *check, size_t empty_count, int64_t *batch) {
  const layer_rule *rule = check->layer->rule;
  NEED(!empty_count, "inputs that are not empty");
  NEED_FROM_FILE(!rule || check->layer->input_count >= rule->least_inputs, "%zu inputs", rule->least_inputs);
  if (has_flag(check->layer, RULE_KEEPS_SHAPE)) check->result = input_shape(check, 0);
  return takes_batches(check, batch) && (!rule || !rule->accepts || rule->accepts(check));
}

static tenon_status check_layer(run_check *self, const graph_layer *layer) {
  const ncnn_graph *graph = &self->model->graph;
  size_t empty_count = 0, last_full = 0, caches = first_cache_input(layer);
  for (size_t i = 0; i < layer->input_count; i++) {
    TENON_TRY(learn_shape(self, layer->inputs[i]));
    if (graph->blobs[layer->inputs[i]].shape.rank)
      last_full = layer->inputs[i];
    else
      empty_count += i < caches;
  }
  if (empty_count && has_flag(layer, RULE_KEEPS_SHAPE)) {
    set_results(self, layer, (blob_shape){0});
    return TENON_OK;
  }
  if (empty_count && empty_count + 1 == layer->input_count && strcmp(layer->type, "Concat") == 0)
    return pass_on(self, layer, last_full);
  layer_check check = {
      .context = &self->model->context, .graph = graph, .layer = layer, .settings = settings_of_layer(layer)};
  if (!empty_count && crops_by_values(&check)) TENON_TRY(read_region(self, &check));
  int64_t batch = 1;
  if (!is_accepted(&check, empty_count, &batch)) return refuse(self, &check);
  check.result.n = batch;
  if (check.result.rank) set_results(self, layer, check.result);
  return TENON_OK;
}

static bool is_needed(const ncnn_graph *graph, const graph_layer *layer) {
  for (size_t i = 0; i < layer->output_count; i++)
    if (graph->blobs[layer->first_output + i].is_needed) return true;
  return false;
}

static void mark_blobs(ncnn_model *model) {
  ncnn_graph *graph = &model->graph;
  for (size_t i = 0; i < graph->blob_count; i++) graph->blobs[i].is_needed = graph->blobs[i].is_known = false;
  for (size_t i = 0; i < model->count; i++) {
    graph_blob *blob = &graph->blobs[model->ports[i].blob];
    blob->is_needed |= model->ports[i].is_used;
    if (i >= model->input_count) continue;
    blob->shape = model->ports[i].shape;
    blob->is_known = true;
  }
  for (const graph_layer *layer = graph->layers + graph->layer_count; layer > graph->layers;) {
    if (!is_needed(graph, --layer)) continue;
    for (size_t i = 0; i < layer->input_count; i++) graph->blobs[layer->inputs[i]].is_needed = true;
  }
}

tenon_status check_ncnn_run(ncnn_model *model, void *extractor, tenon_report *report) {
  run_check self = {model, extractor, report, false};
  const ncnn_graph *graph = &model->graph;
  mark_blobs(model);
  for (const graph_layer *layer = graph->layers; layer < graph->layers + graph->layer_count; layer++)
    if (is_needed(graph, layer)) TENON_TRY(check_layer(&self, layer));
  if (!self.must_repeat) remember_run(model);
  return TENON_OK;
}
