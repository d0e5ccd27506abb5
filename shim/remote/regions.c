#include "regions.h"

#include <string.h>

#include "../core/buffer.h"
#include "../core/system.h"

typedef struct region {
  uint64_t id;
  block *memory;
} region;

static tenon_buffer table; /* region[], by rising id */

static region *regions(void) { return (region *)table.data; }
static size_t region_count(void) { return table.size / sizeof(region); }

/* This finds where the id is, or would go. */
static size_t position_of(uint64_t id) {
  size_t low = 0, high = region_count();
  while (low < high) {
    size_t middle = (low + high) / 2;
    if (regions()[middle].id < id)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

static bool is_at(size_t position, uint64_t id) {
  return position < region_count() && regions()[position].id == id;
}

block *region_find(int32_t id) {
  size_t at = position_of((uint64_t)id);
  return is_at(at, (uint64_t)id) ? regions()[at].memory : NULL;
}

const char *region_add(uint64_t id, int descriptor, uint64_t size) {
  size_t at = position_of(id);
  if (!id || id > INT32_MAX || is_at(at, id)) return "a region's id is not valid, or is taken";
  if (descriptor < 0) return "a region came without its memory; is the service out of descriptors?";
  /* Touching a page that is no longer in its file would be SIGBUS. */
  if (!size || size > sys_shared_size(descriptor)) return "a region's memory is too small, or can shrink";
  block *memory = block_map(descriptor, (size_t)size);
  if (!memory || !buffer_append(&table, NULL, sizeof(region))) {
    block_release(memory);
    return "there is no memory for a region";
  }
  memmove(regions() + at + 1, regions() + at, (region_count() - 1 - at) * sizeof(region));
  regions()[at] = (region){id, memory};
  return NULL;
}

const char *region_drop(uint64_t id) {
  size_t at = position_of(id);
  if (!is_at(at, id)) return "there is no such region to drop";
  block_release(regions()[at].memory);
  table.size -= sizeof(region);
  memmove(regions() + at, regions() + at + 1, (region_count() - at) * sizeof(region));
  return NULL;
}
