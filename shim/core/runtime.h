/* A runtime is a backend's module together with one library of its vendor's. */
#ifndef TENON_RUNTIME_H
#define TENON_RUNTIME_H

#include "../backend.h"

typedef struct runtime {
  tenon_backend backend; /* a copy, with NULL in the fields that an older module lacks */
  const tenon_backend *source;
  void *library;
  void *state;
  struct runtime *next;
} runtime;

/* The result lives as long as the process. */
tenon_status runtime_open(const char *module_path, void *library, const runtime **result,
                          tenon_report *report);

#endif
