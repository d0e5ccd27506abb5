/* A worker's runs. The client can write to its frame at any moment, so the session reads a private copy. */
#ifndef TENON_SHARED_FRAME_H
#define TENON_SHARED_FRAME_H

#include "../session.h"

/* Returns what is wrong, or NULL. */
const char *shared_frame_open(session *self, uint64_t region, uint64_t graph);
/* For one slot or for all. False if there is no frame, or no such slot. */
#define ALL_SLOTS UINT64_MAX
bool shared_frame_take_inputs(session *self, uint64_t index);
bool shared_frame_give_outputs(session *self, uint64_t index);
/* Returns what tenon_run would. If outputs were held, `held` is shared memory with them, for the caller to
 * close. */
int32_t shared_frame_run(session *self, int *held);

#endif
