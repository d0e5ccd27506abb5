/* A block is native memory that jobs may use off the JavaScript thread. A count holds it. */
#ifndef TENON_BLOCK_H
#define TENON_BLOCK_H

#include <stdatomic.h>

#include "../backend.h"

typedef struct block {
  uint8_t *data;
  size_t size;
  atomic_int references;
  unsigned size_class;
  bool reusable, is_shared;
  int descriptor; /* of shared memory that has yet to be sent; otherwise -1 */
  struct block *next_free;
} block;

/* These two give a block that has no handle, or NULL. The descriptor of the shared memory stays the caller's.
 */
block *block_create(size_t size);
block *block_map(int descriptor, size_t size);
/* This moves a shared block's contents to new shared memory at the same address, so that it has a descriptor
   again. Whoever mapped the old memory no longer reaches it. */
bool block_renew(block *self);
/* The block is borrowed from the handle. If there is none, this leaves a message and returns NULL. */
block *block_get(int32_t handle);
/* This changes whenever a handle is released. */
unsigned block_epoch(void);
block *block_retain(block *self);
void block_release(block *self); /* takes NULL */

/* This reads a count or an address that came from JavaScript. It returns false unless that is a whole number
   that fits. */
static inline bool to_size(double value, size_t *size) {
  if (!(value >= 0 && value <= 0x1p53 && value <= (double)SIZE_MAX)) return false;
  int64_t whole = (int64_t)value;
  *size = (size_t)whole;
  return (double)whole == value;
}

static inline bool to_pointer(double address, uint8_t **pointer) {
  size_t whole = 0;
  *pointer = to_size(address, &whole) ? (uint8_t *)(uintptr_t)whole : NULL;
  return *pointer;
}

#endif
