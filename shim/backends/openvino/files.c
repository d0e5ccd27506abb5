/* This gets a model's files to OpenVINO's readers, from disk or from memory. */
#define _GNU_SOURCE
#include <errno.h>

#include "openvino.h"

static tenon_status read_source(const tenon_core *core, const tenon_file *file, ov_source *source,
                                tenon_report *report) {
  *source = (ov_source){.data = file->data, .size = file->size};
  if (!file->path) return TENON_OK;
  if (!core->read_file(file->path, &source->copy))
    return errno == ENOMEM
               ? tenon_out_of_memory(core, report)
               : core->fail(report, TENON_INVALID_MODEL, "it cannot be read: %s", strerror(errno));
  source->size = source->copy.size;
  if (!core->append(&source->copy, "", 1)) return tenon_out_of_memory(core, report);
  source->data = source->copy.data;
  return TENON_OK;
}

#ifdef __linux__
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "../memory-file.h"

/* TFLite's reader takes only a path that ends in .tflite. It gets a link to a file that is in memory, so
   that no byte of the model reaches a disk. */
static tenon_status read_tflite_through_link(ov_model *model, const ov_source *source, tenon_report *report) {
  const ov_runtime *api = model->api;
  const char *temporary = getenv("TMPDIR");
  char folder[PATH_MAX], link[PATH_MAX + 16];
  if (!temporary || !*temporary) temporary = "/tmp";
  int memory = memory_file_create(source->data, source->size);
  if (memory < 0) return tenon_out_of_memory(api->core, report);
  snprintf(folder, sizeof folder, "%s/tenon-XXXXXX", temporary);
  bool has_folder = mkdtemp(folder);
  snprintf(link, sizeof link, "%s/model.tflite", folder);
  const descriptor_path target = path_of_descriptor(memory);
  tenon_status status =
      has_folder && symlink(target.text, link) == 0 && access(link, R_OK) == 0
          ? ov_check_reading(api, api->core_read_model(api->engine, link, NULL, &model->graph), source,
                             report)
          : api->core->fail(report, TENON_UNSUPPORTED,
                            "OpenVINO reads this format only from a .tflite file, and no link to it can be "
                            "made in %s: %s",
                            temporary, strerror(errno));
  if (has_folder) unlink(link), rmdir(folder);
  close(memory);
  return status;
}
#else
static tenon_status read_tflite_through_link(ov_model *model, const ov_source *source, tenon_report *report) {
  (void)source;
  return model->api->core->fail(report, TENON_UNSUPPORTED,
                                "OpenVINO reads this format only from a .tflite file");
}
#endif

static int read_from_memory(ov_model *model, const tenon_file *file, const tenon_file *weights) {
  const ov_runtime *api = model->api;
  int status =
      weights && weights->size
          ? api->tensor_create_from_host_ptr(OV_UINT8, (ov_shape){1, (int64_t[]){(int64_t)weights->size}},
                                             weights->data, &model->weights)
          : 0;
  return status ? status
                : api->core_read_model_from_memory_buffer(api->engine, file->data, file->size, model->weights,
                                                          &model->graph);
}

static tenon_status read_from_disk(ov_model *model, const char *file, const char *weights,
                                   const ov_source *source, tenon_report *report) {
  const ov_runtime *api = model->api;
  tenon_buffer memory[2] = {{0}};
  const tenon_system_char *first = api->core->system_path(file, &memory[0]);
  const tenon_system_char *second = weights ? api->core->system_path(weights, &memory[1]) : NULL;
  tenon_status status =
      !first || (weights && !second)
          ? tenon_out_of_memory(api->core, report)
          : ov_check_reading(api, api->core_read_model(api->engine, first, second, &model->graph), source,
                             report);
  free(memory[0].data);
  free(memory[1].data);
  return status;
}

tenon_status ov_read_graph(ov_model *model, const tenon_request *request, ov_source *source,
                           tenon_report *report) {
  const ov_runtime *api = model->api;
  const tenon_file *file = request->files[0], *weights = request->file_count > 1 ? request->files[1] : NULL;
  const char *format = tenon_option_text(request, "format");
  bool is_tflite = strcmp(format, "tflite") == 0;
  if (is_tflite || strcmp(format, "ir") == 0) TENON_TRY(read_source(api->core, file, source, report));
  if (is_tflite && !file->path) return read_tflite_through_link(model, source, report);
  if (file->path) return read_from_disk(model, file->path, weights ? weights->path : NULL, source, report);
  return ov_check_reading(api, read_from_memory(model, file, weights), source, report);
}

/* Only an IR can have them, as layers of the type ReadValue. The C interface does not list layers. */
bool ov_has_variables(const ov_source *source) {
  static const char space[] = " \t\r\n";
  for (const char *at = source->data; at && (at = strstr(at, "type"));) {
    at += strlen("type");
    at += strspn(at, space);
    if (*at != '=') continue;
    at += 1 + strspn(at + 1, space);
    if (strncmp(at, "\"ReadValue\"", 11) == 0 || strncmp(at, "'ReadValue'", 11) == 0) return true;
  }
  return false;
}
