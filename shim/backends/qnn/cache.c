/* Saves a model that was compiled, and loads it again. A context binary lists graphs and tensors in an order
   of its own, and callers count them in the model's. So the file has the binary, then each graph's name
   followed by those of its inputs and outputs, and last the binary's size. */
#include <stdio.h>

#include "qnn.h"

#define NOT_SAVED_HERE "the cached context is not the model's"

static bool pack(const qnn_model *model, tenon_buffer *file) {
  const tenon_core *core = model->core;
  const qnn_processor *api = model->api;
  uint64_t room = 0, size = 0;
  if (!api->contextGetBinarySize || api->contextGetBinarySize(model->context, &room) ||
      !core->append(file, NULL, room) || api->contextGetBinary(model->context, file->data, room, &size) ||
      size > room)
    return false;
  file->size = size;
  for (const qnn_graph *graph = model->graphs; graph < model->graphs + model->graph_count; graph++) {
    core->append(file, graph->name, strlen(graph->name) + 1);
    for (uint32_t i = 0; i < graph->count; i++)
      core->append(file, graph->tensors[i].name, strlen(graph->tensors[i].name) + 1);
  }
  return core->append(file, &size, sizeof size);
}

void qnn_save_context(const qnn_model *model, const char *path) {
  tenon_buffer file = {0};
  FILE *stream = pack(model, &file) ? fopen(path, "wb") : NULL;
  bool is_written = stream && fwrite(file.data, 1, file.size, stream) == file.size;
  if ((stream && fclose(stream) != 0) || !is_written) {
    remove(path);
    model->core->log(TENON_LOG_WARNING, "The compiled model could not be saved in the cacheFolder");
  }
  free(file.data);
}

static bool read_whole(const tenon_core *core, const char *path, tenon_buffer *file) {
  FILE *stream = fopen(path, "rb");
  if (!stream) return false;
  long size = fseek(stream, 0, SEEK_END) == 0 ? ftell(stream) : -1;
  rewind(stream);
  bool is_read = size > 0 && core->append(file, NULL, (size_t)size) &&
                 fread(file->data, 1, file->size, stream) == file->size;
  fclose(stream);
  return is_read;
}

typedef struct names {
  const char *next, *end;
} names;

/* It gives "" after the last. */
static const char *take(names *self) {
  const char *name = self->next, *zero = memchr(name, 0, (size_t)(self->end - name));
  self->next = zero ? zero + 1 : self->end;
  return zero ? name : "";
}

static bool copy_in_order(names *order, const qnn_tensor *from, uint32_t count, qnn_tensor *to) {
  for (uint32_t i = 0; i < count; i++) {
    const char *name = take(order);
    const qnn_tensor *found = from;
    while (found < from + count && strcmp(found->name, name) != 0) found++;
    if (found == from + count) return false;
    to[i] = *found;
  }
  return true;
}

static tenon_status add_next_graph(qnn_model *model, const qnn_graph_list *list, names *order,
                                   tenon_report *report) {
  const char *name = take(order);
  const qnn_graph_info *found = list->graphs;
  while (found < list->graphs + list->count && strcmp(found->ports.name, name) != 0) found++;
  if (found == list->graphs + list->count)
    return model->core->fail(report, TENON_INVALID_MODEL, NOT_SAVED_HERE);
  qnn_graph_info graph = {.ports = found->ports};
  qnn_graph_ports *ports = &graph.ports;
  if (!(ports->inputs = calloc(ports->input_count + ports->output_count + 1, sizeof(qnn_tensor))))
    return tenon_out_of_memory(model->core, report);
  ports->outputs = ports->inputs + ports->input_count;
  bool has_all = copy_in_order(order, found->ports.inputs, ports->input_count, ports->inputs) &&
                 copy_in_order(order, found->ports.outputs, ports->output_count, ports->outputs);
  tenon_status status = has_all ? qnn_add_graphs(model, &graph, 1, true, report)
                                : model->core->fail(report, TENON_INVALID_MODEL, NOT_SAVED_HERE);
  free(ports->inputs);
  return status;
}

tenon_status qnn_load_saved(qnn_model *model, const char *path, tenon_report *report) {
  tenon_buffer *file = &model->cached;
  uint64_t size;
  if (!read_whole(model->core, path, file) || file->size < sizeof size)
    return file->failed ? tenon_out_of_memory(model->core, report)
                        : model->core->fail(report, TENON_INVALID_MODEL, "the cached context cannot be read");
  size_t end = file->size - sizeof size;
  memcpy(&size, file->data + end, sizeof size);
  if (size >= end) return model->core->fail(report, TENON_INVALID_MODEL, NOT_SAVED_HERE);
  tenon_file binary = {.data = file->data, .size = size};
  const qnn_binary_info *info;
  TENON_TRY(qnn_read_binary(model, &binary, &info, report));
  TENON_TRY(qnn_open_binary(model, &binary, report));
  for (names order = {(const char *)file->data + size, (const char *)file->data + end};
       order.next < order.end;)
    TENON_TRY(add_next_graph(model, qnn_graphs_in(info), &order, report));
  return TENON_OK;
}
