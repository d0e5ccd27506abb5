#include "runtime.h"

#include <stdlib.h>
#include <string.h>

#include "report.h"
#include "system.h"

extern const tenon_backend onnx_backend, tflite_backend, ncnn_backend, mindspore_backend, qnn_backend,
    openvino_backend, snpe_backend, rknn_backend, ascend_backend, nnrt_backend;
static const tenon_backend *const built_in[] = {
    &onnx_backend,     &tflite_backend, &ncnn_backend, &mindspore_backend, &qnn_backend,
    &openvino_backend, &snpe_backend,   &rknn_backend, &ascend_backend,    &nnrt_backend};

static sys_mutex lock = SYS_MUTEX_INIT;
static runtime *opened;

static const tenon_backend *find_built_in(const char *name) {
  for (size_t i = 0; i < sizeof built_in / sizeof *built_in; i++)
    if (strcmp(built_in[i]->name, name) == 0) return built_in[i];
  return NULL;
}

bool runtime_is_quiet(const char *name) {
  const tenon_backend *backend = name ? find_built_in(name) : NULL;
  return backend && backend->is_quiet;
}

static const tenon_backend *find_in_module(const char *path, tenon_report *report) {
  const char *problem = "it exports no tenon_backend_entry";
  void *module = sys_library_open(path, &problem);
  tenon_backend_entry_fn *entry =
      module ? (tenon_backend_entry_fn *)sys_library_symbol(module, "tenon_backend_entry") : NULL;
  const tenon_backend *backend = entry ? entry() : NULL;
  if (backend && backend->abi == TENON_BACKEND_ABI &&
      backend->struct_size >= offsetof(tenon_backend, destroy) + sizeof backend->destroy)
    return backend;
  if (entry) problem = "it was built for another version of backend.h";
  report_fail(report, TENON_BACKEND_NOT_FOUND, "cannot use the module %s: %s", path, problem);
  return NULL;
}

static tenon_status open_locked(const tenon_backend *backend, const char *path, const runtime **result,
                                tenon_report *report) {
  const char *problem = "";
  void *library = sys_library_open(path, &problem);
  if (!library) return report_fail(report, TENON_BACKEND_NOT_FOUND, "%s", problem);
  for (runtime *known = opened; known; known = known->next) {
    if (known->library != library || known->source != backend) continue;
    *result = known;
    return TENON_OK;
  }

  runtime *self = calloc(1, sizeof *self);
  if (!self) return report_fail(report, TENON_OUT_OF_MEMORY, "Out of memory while opening %s", path);
  memcpy(&self->backend, backend,
         backend->struct_size < sizeof *backend ? backend->struct_size : sizeof *backend);
  tenon_status status = backend->open(&core_services, library, &self->state, report);
  if (status) {
    free(self);
    return status;
  }
  self->source = backend;
  self->library = library;
  self->next = opened;
  *result = opened = self;
  return TENON_OK;
}

tenon_status runtime_open(const char *name, const char *module_path, const char *library_path,
                          const runtime **result, tenon_report *report) {
  const tenon_backend *backend = module_path ? find_in_module(module_path, report) : find_built_in(name);
  if (!backend && !module_path)
    report_fail(report, TENON_BACKEND_NOT_FOUND, "the shim has no backend \"%s\"", name);
  if (!backend) return TENON_BACKEND_NOT_FOUND;
  sys_lock(&lock);
  tenon_status status = open_locked(backend, library_path, result, report);
  sys_unlock(&lock);
  return status;
}
