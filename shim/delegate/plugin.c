/* TFLite's interface for external delegates. The options have the names of OpenHarmony's example. */
#define _POSIX_C_SOURCE 200809L
#include <limits.h>
#include <strings.h>

#include "delegate.h"

/* Its place in `words`. */
static unsigned read_word(const char *key, const char *value, const char *const *words, size_t count,
                          problem *trouble) {
  for (size_t i = 0; i < count; i++)
    if (strcasecmp(value, words[i]) == 0) return (unsigned)i;
  return note(trouble, "%s cannot be \"%s\"", key, value);
}

static bool read_switch(const char *key, const char *value, problem *trouble) {
  static const char *const words[] = {"false", "true", "0", "1"};
  return read_word(key, value, words, TENON_COUNT_OF(words), trouble) % 2;
}

static int read_limit(const char *key, const char *value, problem *trouble) {
  char *end;
  long limit = strtol(value, &end, 10);
  if (*end) return note(trouble, "%s must be a whole number, got \"%s\"", key, value);
  return limit > 0 && limit < INT_MAX ? (int)limit : 0;
}

static void read_text(char **text, const char *value, problem *trouble) {
  free(*text);
  if (!(*text = strdup(value))) note_no_memory(trouble);
}

static void read_option(delegate *self, const char *key, const char *value, problem *trouble) {
  static const char *const levels[] = {"default", "low", "medium", "high", "extreme"};
  if (strcmp(key, "performance") == 0)
    self->performance = read_word(key, value, levels, TENON_COUNT_OF(levels), trouble);
  else if (strcmp(key, "priority") == 0)
    self->priority = read_word(key, value, levels, TENON_COUNT_OF(levels) - 1, trouble);
  else if (strcmp(key, "enable_fp16") == 0)
    self->float16 = read_switch(key, value, trouble);
  else if (strcmp(key, "allow_dynamic_dimensions") == 0)
    self->dynamic = read_switch(key, value, trouble);
  else if (strcmp(key, "max_delegate_num") == 0)
    self->most_partitions = read_limit(key, value, trouble);
  else if (strcmp(key, "cache_optional") == 0)
    self->is_cache_optional = read_switch(key, value, trouble);
  else if (strcmp(key, "cache_dir") == 0)
    read_text(&self->cache_folder, value, trouble);
  else if (strcmp(key, "model_token") != 0)
    note(trouble, "there is no option \"%s\"", key);
  else if (strchr(value, '/'))
    note(trouble, "model_token cannot hold a \"/\"");
  else
    read_text(&self->cache_token, value, trouble);
}

TENON_EXPORT void tflite_plugin_destroy_delegate(tfl_delegate *base) {
  delegate *self = (delegate *)base;
  if (!self) return;
  release_partitions(self);
  free_choices(self);
  free_report(self);
  free(self->device_name);
  free(self->cache_folder);
  free(self->cache_token);
  free(self);
}

/* `report_error` may be NULL, and lasts only for this call. An empty value is no value. */
TENON_EXPORT tfl_delegate *tflite_plugin_create_delegate(const char *const *keys, const char *const *values,
                                                         size_t count, void (*report_error)(const char *)) {
  delegate *self = calloc(1, sizeof *self);
  const char *library = NULL, *device = NULL;
  problem trouble = {""};
  if (!self) note_no_memory(&trouble);
  for (size_t i = 0; self && i < count; i++) {
    if (!values[i][0]) continue;
    if (strcmp(keys[i], "library") == 0)
      library = values[i];
    else if (strcmp(keys[i], "device") == 0)
      device = values[i];
    else
      read_option(self, keys[i], values[i], &trouble);
  }
  if (trouble.text[0] || !open_nnrt(self, library, device, &trouble)) {
    if (report_error) report_error(trouble.text);
    tflite_plugin_destroy_delegate((tfl_delegate *)self);
    return NULL;
  }
  /* Without the flag, TFLite would refuse us any graph in which a shape is computed. */
  self->base = (tfl_delegate){.data = self, .prepare = take_nodes, .flags = TFL_ALLOWS_DYNAMIC};
  return &self->base;
}
