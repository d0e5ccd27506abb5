/* Copies tensors to and from Mats, and runs the network. */
#include "ncnn.h"

#define ELEMENT_BYTES 4

blob_shape shape_of_mat(const ncnn_runtime *api, void *mat) {
  blob_shape shape = {0};
  if (!api->mat_get_data(mat)) return shape;
  shape.rank = api->mat_get_dims(mat);
  shape.n = api->has_batches ? api->mat_get_n(mat) : 1;
  shape.c = api->mat_get_c(mat);
  shape.d = api->mat_get_d(mat);
  shape.h = api->mat_get_h(mat);
  shape.w = api->mat_get_w(mat);
  return shape;
}

/* A Mat pads each of its channels, and each item of its batch. */
static void copy_values(const ncnn_runtime *api, void *mat, const blob_shape *shape, char *dense,
                        bool to_mat) {
  size_t size = (size_t)(shape->d * shape->h * shape->w) * ELEMENT_BYTES;
  size_t channel_step = api->mat_get_cstep(mat) * ELEMENT_BYTES;
  size_t item_step = shape->n > 1 ? api->mat_get_nstep(mat) * ELEMENT_BYTES : 0;
  char *item = api->mat_get_data(mat);
  for (int64_t n = 0; n < shape->n; n++, item += item_step) {
    char *padded = item;
    for (int64_t c = 0; c < shape->c; c++, padded += channel_step, dense += size)
      memcpy(to_mat ? padded : dense, to_mat ? dense : padded, size);
  }
}

/* A Mat over the caller's memory would crash a first layer that works in place. */
static void *create_mat(const ncnn_runtime *api, uint32_t rank, const int *d) {
  if (d[0] == 1)
    return rank == 2   ? api->mat_create_1d(d[1], NULL)
           : rank == 3 ? api->mat_create_2d(d[2], d[1], NULL)
           : rank == 4 ? api->mat_create_3d(d[3], d[2], d[1], NULL)
                       : api->mat_create_4d(d[4], d[3], d[2], d[1], NULL);
  return rank == 2   ? api->mat_create_1d_batch(d[1], d[0], NULL)
         : rank == 3 ? api->mat_create_2d_batch(d[2], d[1], d[0], NULL)
         : rank == 4 ? api->mat_create_3d_batch(d[3], d[2], d[1], d[0], NULL)
                     : api->mat_create_4d_batch(d[4], d[3], d[2], d[1], d[0], NULL);
}

/* A cache starts empty. It goes to an attention layer, or is joined to what is new. */
static bool may_be_empty(const ncnn_model *model, const ncnn_port *port) {
  const graph_layer *reader = model->graph.blobs[port->blob].reader;
  if (!reader) return false;
  for (size_t i = first_cache_input(reader); i < reader->input_count; i++)
    if (reader->inputs[i] == (size_t)port->blob) return true;
  return strcmp(reader->type, "Concat") == 0;
}

static tenon_status reshape_input(ncnn_model *model, ncnn_port *port, const tenon_value *input,
                                  tenon_report *report) {
  const ncnn_runtime *api = model->api;
  if (input->rank < 2 || input->rank > 5)
    return api->core->fail(
        report, TENON_INVALID_ARGUMENT,
        "Input \"%s\" needs a leading batch and then 1 to 4 dimensions, such as [1, 3, 224, "
        "224]; got %u in all",
        port->name, input->rank);
  if (input->dims[0] > 1 && !api->has_batches)
    return api->core->fail(report, TENON_UNSUPPORTED,
                           "Input \"%s\" has a batch of %lld, and this ncnn takes only a batch of 1",
                           port->name, (long long)input->dims[0]);
  void *mat = NULL;
  if (input->size || !may_be_empty(model, port)) {
    int dims[TENON_MAX_RANK] = {0};
    TENON_TRY(tenon_narrow_dims(api->core, report, port->name, input, dims));
    if (!api->mat_get_data(mat = create_mat(api, input->rank, dims))) {
      api->mat_destroy(mat);
      return tenon_out_of_memory(api->core, report);
    }
  }
  if (port->mat) api->mat_destroy(port->mat);
  port->mat = mat;
  port->shape = mat ? shape_of_mat(api, mat) : (blob_shape){0};
  port->given = *input;
  model->has_passed = false;
  return TENON_OK;
}

/* An empty result, as from a detector that found nothing, is [1, 0]. */
static tenon_status read_output(const ncnn_runtime *api, ncnn_port *port, void *mat, tenon_value *output,
                                tenon_report *report) {
  blob_shape shape = mat ? shape_of_mat(api, mat) : (blob_shape){0};
  tenon_value dense = {.rank = 1, .dims = {shape.rank ? shape.n : 1}};
  if (shape.rank >= 3) dense.dims[dense.rank++] = shape.c;
  if (shape.rank >= 4) dense.dims[dense.rank++] = shape.d;
  if (shape.rank >= 2) dense.dims[dense.rank++] = shape.h;
  dense.dims[dense.rank++] = shape.w;
  if (shape.rank && api->mat_get_elemsize(mat) != ELEMENT_BYTES)
    return api->core->fail(report, TENON_UNSUPPORTED,
                           "ncnn gives \"%s\" as %s, and does not convert it to float32", port->name,
                           api->mat_get_elemsize(mat) == 1 ? "int8" : "float16");
  if (!tenon_measure_value(&dense, ELEMENT_BYTES))
    return tenon_impossible_output(api->core, report, port->name);
  if (!tenon_reserve_output(output, &dense, &port->spare)) return tenon_out_of_memory(api->core, report);
  if (dense.size) copy_values(api, mat, &shape, output->data, false);
  return TENON_OK;
}

static tenon_status extract(ncnn_model *model, void *extractor, tenon_outputs outputs, tenon_report *report) {
  const ncnn_runtime *api = model->api;
  ncnn_port *port = model->ports;
  for (; port < model->ports + model->input_count; port++)
    if (port->mat && api->extractor_input_index(extractor, port->blob, port->mat))
      return api->core->fail(report, TENON_BACKEND_FAILED, "ncnn refuses the input \"%s\"", port->name);
  bool is_checked_now = !model->has_passed && !has_ncnn_run_passed(model);
  if (is_checked_now) TENON_TRY(check_ncnn_run(model, extractor, report));
  for (; port < model->ports + model->count; port++, outputs++) {
    if (!(*outputs)->used) continue;
    const graph_blob *blob = &model->graph.blobs[port->blob];
    bool is_empty = is_checked_now && blob->is_known && !blob->shape.rank;
    void *mat = NULL;
    int failed = is_empty ? 0 : api->extractor_extract_index(extractor, port->blob, &mat);
    tenon_status status =
        failed ? api->core->fail(report, TENON_BACKEND_FAILED,
                                 "ncnn cannot compute \"%s\" from inputs of these shapes (status %d)",
                                 port->name, failed)
               : read_output(api, port, mat, *outputs, report);
    if (mat) api->mat_destroy(mat);
    if (status) return status;
  }
  return TENON_OK;
}

tenon_status run_ncnn(void *state, uint32_t graph, tenon_inputs inputs, tenon_outputs outputs,
                      tenon_report *report) {
  (void)graph;
  ncnn_model *model = state;
  ncnn_port *port = model->ports;
  for (; port < model->ports + model->input_count; port++, inputs++) {
    if (!port->given.rank || !tenon_is_same_shape(&port->given, *inputs))
      TENON_TRY(reshape_input(model, port, *inputs, report));
    if (port->mat) copy_values(model->api, port->mat, &port->shape, (*inputs)->data, true);
  }
  for (tenon_outputs output = outputs; port < model->ports + model->count; port++, output++) {
    model->has_passed &= port->is_used == (*output)->used;
    port->is_used = (*output)->used;
  }
  /* An extractor that is used again repeats its first results. */
  void *extractor = model->api->extractor_create(model->net);
  for (size_t i = 0; model->api->has_pools && i < POOL_COUNT; i++) {
    if (!model->pools[i]) model->pools[i] = model->api->create_pool();
    if (model->pools[i]) model->api->set_pool[i](extractor, model->pools[i]->allocator);
  }
  tenon_status status = extract(model, extractor, outputs, report);
  model->api->extractor_destroy(extractor);
  return status;
}

bool trim_ncnn(void *state) {
  ncnn_model *model = state;
  for (ncnn_port *port = model->ports; port < model->ports + model->count; port++) {
    if (port->mat) model->api->mat_destroy(port->mat);
    port->mat = NULL;
    port->given.rank = 0;
    tenon_free_spare(&port->spare);
  }
  for (size_t i = 0; i < POOL_COUNT; i++) {
    if (model->pools[i]) model->api->destroy_pool(model->pools[i]);
    model->pools[i] = NULL;
  }
  return true;
}
