/* A network's layers and blobs, read from the .param text that the descriptor wrote. */
#ifndef TENON_NCNN_GRAPH_H
#define TENON_NCNN_GRAPH_H

#include "../../support.h"

#define SETTING_COUNT 32
/* What ncnn writes for "none", "all" or "work it out". */
#define UNSET (-233)

/* A Mat of rank 1 is (w), of 2 (h, w), of 3 (c, h, w) and of 4 (c, d, h, w); its other sizes are 1. The
   batch, `n`, is apart from those. An empty Mat is all zeros. */
typedef struct blob_shape {
  int rank;
  int64_t n, c, d, h, w;
} blob_shape;

typedef struct graph_layer {
  const char *type, *name, *settings;
  const size_t *inputs; /* indexes of blobs */
  size_t input_count, first_output, output_count;
  const struct layer_rule *rule; /* NULL for a type that we do not know */
} graph_layer;

/* At most one layer reads a blob. Its index is ncnn's own. */
typedef struct graph_blob {
  const char *name;
  const graph_layer *maker, *reader;
  /* These describe the run that was checked last. */
  bool is_needed, is_known;
  blob_shape shape;
} graph_blob;

typedef struct ncnn_graph {
  char *text;
  graph_layer *layers; /* each comes after those that it reads from */
  graph_blob *blobs, **by_name;
  size_t *links;
  size_t layer_count, blob_count;
} ncnn_graph;

/* The graph must be freed even if this fails. */
tenon_status read_ncnn_graph(ncnn_graph *graph, const char *text, const tenon_core *core,
                             tenon_report *report);
void free_ncnn_graph(ncnn_graph *graph);
/* NULL if there is none. */
graph_blob *find_ncnn_blob(const ncnn_graph *graph, const char *name);

/* A layer's settings by their ids. They borrow the graph's text. */
typedef struct layer_settings {
  const char *values[SETTING_COUNT];
  bool starts_with_length[SETTING_COUNT];
} layer_settings;

/* An array of integers that is read from the front. */
typedef struct setting_list {
  const char *next;
  size_t count; /* of those that are left */
} setting_list;

layer_settings settings_of_layer(const graph_layer *layer);
int64_t integer_setting(const layer_settings *settings, int id, int64_t otherwise);
float float_setting(const layer_settings *settings, int id, float otherwise);
setting_list list_setting(const layer_settings *settings, int id);
/* It gives 0 once the list is used up. */
int64_t take_from_list(setting_list *list);
/* The text ends at a quote, a space or a NUL. NULL if the setting is absent or empty. */
const char *text_setting(const layer_settings *settings, int id);

#endif
