#include "request.h"

#include <stdlib.h>
#include <string.h>

#include "buffer.h"
#include "system.h"

static void *keep_bytes(request *self, const void *bytes, size_t size) {
  void *copy = malloc(size);
  if (copy && buffer_append(&self->copies, &copy, sizeof copy)) return memcpy(copy, bytes, size);
  free(copy);
  return NULL;
}

static const char *keep(request *self, const char *text) { return keep_bytes(self, text, strlen(text) + 1); }

bool request_add_option(request *self, const char *key, const char *value) {
  tenon_option option = {keep(self, key), keep(self, value)};
  return option.key && option.value && buffer_append(&self->options, &option, sizeof option);
}

bool request_add_file(request *self, const char *name, const char *path, block *memory, size_t size) {
  tenon_file file = {.struct_size = sizeof file, .name = keep(self, name)};
  if (memory) {
    if (!buffer_append(&self->blocks, &memory, sizeof memory)) return false;
    file.data = block_retain(memory)->data;
    file.size = size;
  } else if (!(file.path = keep(self, path))) {
    return false;
  }
  const tenon_file *kept = file.name ? keep_bytes(self, &file, sizeof file) : NULL;
  return kept && buffer_append(&self->files, &kept, sizeof kept);
}

tenon_request request_view(const request *self) {
  return (tenon_request){.struct_size = sizeof(tenon_request),
                         .files = (const tenon_file *const *)self->files.data,
                         .file_count = self->files.size / sizeof(tenon_file *),
                         .options = (const tenon_option *)self->options.data,
                         .option_count = self->options.size / sizeof(tenon_option)};
}

const char *request_option(const request *self, const char *key) {
  tenon_request view = request_view(self);
  for (size_t i = 0; i < view.option_count; i++)
    if (strcmp(view.options[i].key, key) == 0) return view.options[i].value;
  return NULL;
}

const char *request_take_option(request *self, const char *key) {
  tenon_option *options = (tenon_option *)self->options.data;
  size_t count = self->options.size / sizeof *options;
  for (size_t i = 0; i < count; i++) {
    if (strcmp(options[i].key, key) != 0) continue;
    const char *value = options[i].value;
    memmove(options + i, options + i + 1, (count - i - 1) * sizeof *options);
    self->options.size -= sizeof *options;
    return value;
  }
  return NULL;
}

void request_clear(request *self) {
  for (size_t i = 0; i < self->copies.size / sizeof(void *); i++) free(((void **)self->copies.data)[i]);
  for (size_t i = 0; i < self->blocks.size / sizeof(block *); i++)
    block_release(((block **)self->blocks.data)[i]);
  buffer_free(&self->options);
  buffer_free(&self->files);
  buffer_free(&self->copies);
  buffer_free(&self->blocks);
}

uint64_t request_stamp(const request *self) {
  tenon_request view = request_view(self);
  uint64_t stamp = 0;
  for (size_t i = 0; i < view.file_count; i++)
    if (view.files[i]->path) stamp = stamp * 31 + sys_file_stamp(view.files[i]->path);
  return stamp;
}
