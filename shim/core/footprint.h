/* Trimming a model slows its next run, and so is only for one whose runs have taken much memory. No vendor
   says how much, so this watches the process around each run that has larger inputs than those before. */
#ifndef TENON_FOOTPRINT_H
#define TENON_FOOTPRINT_H

#include "slot-table.h"

/* All zeros is that of a model that has not run. */
typedef struct footprint {
  size_t largest_inputs; /* in bytes, plus one */
  size_t resident;       /* the process had this much when it was last measured */
  size_t growth;         /* the runs that were watched added this much */
} footprint;

/* If this returns true before a run, footprint_end_run must follow it. */
bool footprint_begin_run(footprint *self, const slot_table *table);
void footprint_end_run(footprint *self);
bool footprint_is_large(const footprint *self);

#endif
