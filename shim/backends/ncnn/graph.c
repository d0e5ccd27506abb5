#define _POSIX_C_SOURCE 200809L
#include "graph.h"

/* An array that starts with its length has this, less its own id, as its id. */
#define FIRST_ARRAY_ID (-23300)

/* Ends the text before the next separator, and moves past that. */
static char *cut(char **text, const char *separators) {
  char *start = *text, *end = start + strcspn(start, separators);
  *text = *end ? end + 1 : end;
  *end = 0;
  return start;
}

static size_t cut_count(char **line) { return strtoul(cut(line, " "), NULL, 10); }

static int compare_names(const void *a, const void *b) {
  return strcmp((*(graph_blob *const *)a)->name, (*(graph_blob *const *)b)->name);
}

graph_blob *find_ncnn_blob(const ncnn_graph *graph, const char *name) {
  graph_blob wanted = {.name = name}, *key = &wanted;
  graph_blob **found = bsearch(&key, graph->by_name, graph->blob_count, sizeof key, compare_names);
  return found ? *found : NULL;
}

/* Until `link_layers`, each link holds where its blob's name is in the text. */
static bool read_layers(ncnn_graph *graph, char *rest) {
  size_t linked = 0, made = 0;
  for (graph_layer *layer = graph->layers; layer < graph->layers + graph->layer_count; layer++) {
    char *line = cut(&rest, "\n");
    layer->type = cut(&line, " ");
    layer->name = cut(&line, " ");
    layer->input_count = cut_count(&line);
    layer->output_count = cut_count(&line);
    if (layer->input_count > made - linked || layer->output_count > graph->blob_count - made) return false;
    layer->inputs = graph->links + linked;
    layer->first_output = made;
    for (size_t i = 0; i < layer->input_count; i++)
      graph->links[linked++] = (size_t)(cut(&line, " ") - graph->text);
    for (size_t i = 0; i < layer->output_count; i++, made++) {
      graph->blobs[made] = (graph_blob){.name = cut(&line, " "), .maker = layer};
      graph->by_name[made] = &graph->blobs[made];
    }
    layer->settings = line;
  }
  return made == graph->blob_count;
}

static bool link_layers(ncnn_graph *graph) {
  qsort(graph->by_name, graph->blob_count, sizeof *graph->by_name, compare_names);
  size_t *link = graph->links;
  for (const graph_layer *layer = graph->layers; layer < graph->layers + graph->layer_count; layer++) {
    for (size_t i = 0; i < layer->input_count; i++, link++) {
      graph_blob *blob = find_ncnn_blob(graph, graph->text + *link);
      if (!blob || blob->reader || blob->maker >= layer) return false;
      blob->reader = layer;
      *link = (size_t)(blob - graph->blobs);
    }
  }
  return true;
}

tenon_status read_ncnn_graph(ncnn_graph *graph, const char *text, const tenon_core *core,
                             tenon_report *report) {
  char *rest = graph->text = strdup(text);
  if (!rest) return tenon_out_of_memory(core, report);
  cut(&rest, "\n");
  char *counts = cut(&rest, "\n");
  size_t layers = cut_count(&counts), blobs = cut_count(&counts), most = strlen(rest);
  if (layers <= most && blobs <= most) {
    if (!(graph->layers = calloc(layers + 1, sizeof *graph->layers)) ||
        !(graph->blobs = calloc(blobs + 1, sizeof *graph->blobs)) ||
        !(graph->by_name = calloc(blobs + 1, sizeof *graph->by_name)) ||
        !(graph->links = calloc(blobs + 1, sizeof *graph->links)))
      return tenon_out_of_memory(core, report);
    graph->layer_count = layers;
    graph->blob_count = blobs;
    if (read_layers(graph, rest) && link_layers(graph)) return TENON_OK;
  }
  return core->fail(report, TENON_INVALID_MODEL, "its layers and blobs do not fit together");
}

void free_ncnn_graph(ncnn_graph *graph) {
  free(graph->text);
  free(graph->layers);
  free(graph->blobs);
  free(graph->by_name);
  free(graph->links);
}

layer_settings settings_of_layer(const graph_layer *layer) {
  layer_settings settings = {0};
  for (const char *at = layer->settings; *at; at += *at == ' ') {
    char *end;
    long id = strtol(at, &end, 10);
    if (*end != '=') break;
    bool is_array = id <= FIRST_ARRAY_ID;
    if (is_array) id = FIRST_ARRAY_ID - id;
    at = end + 1;
    if (id >= 0 && id < SETTING_COUNT) {
      settings.values[id] = at;
      settings.starts_with_length[id] = is_array;
    }
    if (*at == '"') at += 1 + strcspn(at + 1, "\"");
    at += strcspn(at, " ");
  }
  return settings;
}

/* As in ncnn, a value of another kind counts as absent, and one past 32 bits wraps. */
int64_t integer_setting(const layer_settings *settings, int id, int64_t otherwise) {
  if (!settings->values[id] || settings->starts_with_length[id]) return otherwise;
  char *end;
  long long value = strtoll(settings->values[id], &end, 10);
  return *end == ' ' || !*end ? (int32_t)value : otherwise;
}

float float_setting(const layer_settings *settings, int id, float otherwise) {
  return settings->values[id] ? strtof(settings->values[id], NULL) : otherwise;
}

setting_list list_setting(const layer_settings *settings, int id) {
  setting_list list = {settings->values[id], 0};
  if (!list.next) return list;
  const char *at = list.next;
  for (; *at && *at != ' '; at++) list.count += *at == ',';
  /* An array with no length has a comma, if only after its one value. */
  if (list.count && at[-1] != ',') list.count++;
  if (settings->starts_with_length[id]) take_from_list(&list);
  return list;
}

int64_t take_from_list(setting_list *list) {
  if (!list->count) return 0;
  int32_t value = (int32_t)strtoll(list->next, NULL, 10);
  if (--list->count) list->next = strchr(list->next, ',') + 1;
  return value;
}

const char *text_setting(const layer_settings *settings, int id) {
  const char *text = settings->values[id];
  if (text && *text == '"') text++;
  return text && *text != '"' ? text : NULL;
}
