#include "runtime.h"

#include <stdlib.h>
#include <string.h>

#include "report.h"
#include "system.h"

static sys_mutex lock = SYS_MUTEX_INIT;
static runtime *opened;

#define KNOWN_FLAGS (TENON_BORROWS_FILES | TENON_IS_QUIET | TENON_CLOSES_AT_EXIT | TENON_LOADS_IN_TURN)
/* Every table of this ABI reaches as far as this. */
#define SHORTEST_TABLE (offsetof(tenon_backend, interrupt) + sizeof(void (*)(void)))

/* This names a field that every table must fill and this one does not, or returns NULL. */
static const char *find_empty_field(const tenon_backend *backend) {
  if (!backend->name) return "name";
  if (!backend->open) return "open";
  if (!backend->probe) return "probe";
  if (!backend->create) return "create";
  if (!backend->load) return "load";
  if (!backend->destroy) return "destroy";
  return backend->run ? NULL : "run";
}

static const tenon_backend *find_in_module(const char *path, tenon_report *report) {
  const char *problem = "it exports no tenon_backend_entry";
  void *module = sys_library_open(path, &problem);
  tenon_backend_entry_fn *entry =
      module ? (tenon_backend_entry_fn *)sys_library_symbol(module, "tenon_backend_entry") : NULL;
  const tenon_backend *backend = entry ? entry() : NULL;
  if (!backend)
    report_fail(report, TENON_BACKEND_NOT_FOUND, "cannot use the module %s: %s", path,
                entry ? "its tenon_backend_entry returns NULL" : problem);
  else if (backend->abi != TENON_BACKEND_ABI)
    report_fail(report, TENON_BACKEND_NOT_FOUND,
                "cannot use the module %s: it was built for version %u of backend.h, and this Tenon has "
                "version %d. Rebuild it against this Tenon's header",
                path, backend->abi, TENON_BACKEND_ABI);
  else if (backend->struct_size < SHORTEST_TABLE)
    report_fail(report, TENON_BACKEND_NOT_FOUND,
                "cannot use the module %s: its struct_size is not sizeof(tenon_backend)", path);
  else if (backend->flags & ~(uint32_t)KNOWN_FLAGS)
    report_fail(report, TENON_BACKEND_NOT_FOUND,
                "cannot use the module %s: it has a flag that needs a later Tenon", path);
  else if ((problem = find_empty_field(backend)))
    report_fail(report, TENON_BACKEND_NOT_FOUND, "cannot use the module %s: its table has no `%s`", path,
                problem);
  else
    return backend;
  return NULL;
}

static tenon_status open_locked(const tenon_backend *backend, void *library, const runtime **result,
                                tenon_report *report) {
  for (runtime *known = opened; known; known = known->next) {
    if (known->library != library || known->source != backend) continue;
    *result = known;
    return TENON_OK;
  }

  runtime *self = calloc(1, sizeof *self);
  if (!self) return report_fail(report, TENON_OUT_OF_MEMORY, "Out of memory while opening %s", backend->name);
  memcpy(&self->backend, backend,
         backend->struct_size < sizeof *backend ? backend->struct_size : sizeof *backend);
  tenon_status status = backend->open(&core_table, library, &self->state, report);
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

tenon_status runtime_open(const char *module_path, void *library, const runtime **result,
                          tenon_report *report) {
  const tenon_backend *backend = find_in_module(module_path, report);
  if (!backend) return TENON_BACKEND_NOT_FOUND;
  sys_lock(&lock);
  tenon_status status = open_locked(backend, library, result, report);
  sys_unlock(&lock);
  return status;
}
