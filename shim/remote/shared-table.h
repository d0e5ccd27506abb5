/* These do a worker's runs. The client can write to its slot table at any moment, so the session reads a
   private copy. */
#ifndef TENON_SHARED_TABLE_H
#define TENON_SHARED_TABLE_H

#include "../core/session.h"

/* This returns what is wrong, or NULL. */
const char *shared_table_open(session *self, uint64_t region, uint64_t graph);
/* These copy one slot or all. They return false if there is no slot table, or no such slot. */
#define ALL_SLOTS UINT64_MAX
bool shared_table_take_inputs(session *self, uint64_t index);
bool shared_table_give_outputs(session *self, uint64_t index);
/* This returns what tenon_run would. If outputs were held, `held` is shared memory with them, for the caller
   to close. */
int32_t shared_table_run(session *self, int *held);
int32_t shared_table_read_kept(session *self);

#endif
