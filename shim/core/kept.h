/* A session keeps values between runs, each under a number that TypeScript chose. A value is the backend's
   own if that handed it over, and otherwise it is in memory of the core's. */
#ifndef TENON_KEPT_H
#define TENON_KEPT_H

#include "slot-table.h"

/* All zeros is an empty store. Its session's `kept_lock` guards it. */
typedef struct kept_store {
  const tenon_backend *backend;
  void *model;
  tenon_buffer values; /* struct kept_value *[], by number */
  uint64_t run;        /* it counts the runs */
} kept_store;

/* A value is taken as `count` equal rows, and this is the first `size` bytes of each. */
typedef struct kept_rows {
  size_t count, size;
} kept_rows;

/* Before the backend's run, this points the table's values at the kept ones that its slots name. */
tenon_status kept_bind(kept_store *self, slot_table *table, tenon_report *report);
/* After kept_bind has succeeded, this keeps the outputs if `status` is TENON_OK, or else releases them. */
tenon_status kept_collect(kept_store *self, slot_table *table, tenon_status status, tenon_report *report);
/* This copies to each output's memory the kept value that its slot names. */
tenon_status kept_read(kept_store *self, const slot_table *table, tenon_report *report);
/* These two may be called during a run. The first reads a value that is in the CPU's memory or is updatable,
   and the second gives false unless both values have such rows in the CPU's memory. */
tenon_status kept_copy_rows(const kept_store *self, size_t number, kept_rows rows, uint8_t *to,
                            tenon_report *report);
bool kept_rows_match(const kept_store *self, size_t number, size_t other, kept_rows rows);
/* `numbers` has spaces between them. One that has no value is passed over. */
void kept_release(kept_store *self, const char *numbers);
void kept_close(kept_store *self);

#endif
