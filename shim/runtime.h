/* The table of backends, and the vendor libraries that have been opened for them. */
#ifndef TENON_RUNTIME_H
#define TENON_RUNTIME_H

#include "backend.h"

typedef struct runtime {
  tenon_backend backend; /* a copy, with NULL in the slots that an older module lacks */
  const tenon_backend *source;
  void *library;
  void *state;
  struct runtime *next;
} runtime;

/* `module_path` may be NULL for a built-in backend. The result lives as long as the process. */
tenon_status runtime_open(const char *name, const char *module_path, const char *library_path,
                          const runtime **result, tenon_report *report);

/* Whether the built-in backend of this name never prints. False for any other name, and for NULL. */
bool runtime_is_quiet(const char *name);

#endif
