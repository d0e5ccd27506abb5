/* A region is a block that a worker shares with its client, known by an id that the client chose. */
#ifndef TENON_REGIONS_H
#define TENON_REGIONS_H

#include "../core/block.h"

/* These two return what is wrong, or NULL. The descriptor stays the caller's. */
const char *region_add(uint64_t id, int descriptor, uint64_t size);
const char *region_drop(uint64_t id);
/* The block is borrowed until it is dropped, and is NULL if there is none. */
block *region_find(int32_t id);

#endif
