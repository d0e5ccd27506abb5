/* JavaScript can move a view of a block out of our reach, or lend it to the host's I/O threads. So blocks are
   never unmapped: a released one gives its pages back and keeps its addresses, and no view can ever fault. */
#include "block.h"

#include <stdlib.h>
#include <string.h>

#include "../tenon.h"
#include "realm.h"
#include "system.h"

#define SMALLEST_CLASS 14 /* 16 KiB, a page on Apple silicon */
/* Vendors read past the end of their inputs, and a client of a service need not have allowed for that. */
#define OVERREAD_BYTES 64
#define CLASS_COUNT (sizeof(size_t) * 8 - 1)

static sys_mutex lock = SYS_MUTEX_INIT;
static block *free_blocks[CLASS_COUNT];
static atomic_int live_count;
static atomic_uint epoch;

static void abandon(void *self) { block_release(self); }
static const handle_type block_type = {"block", abandon};

static void push(block **list, block *self) {
  sys_lock(&lock);
  self->next_free = *list;
  *list = self;
  sys_unlock(&lock);
}

static block *reuse_or_map(unsigned size_class) {
  sys_lock(&lock);
  block *self = free_blocks[size_class];
  if (self) free_blocks[size_class] = self->next_free;
  sys_unlock(&lock);
  if (self) return self;

  self = calloc(1, sizeof *self);
  if (self && (self->data = sys_pages_map((size_t)1 << size_class))) return self;
  free(self);
  return NULL;
}

block *block_create(size_t size) {
  if (size > (size_t)1 << (CLASS_COUNT - 1)) return NULL;
  unsigned size_class = SMALLEST_CLASS;
  while ((size_t)1 << size_class < size) size_class++;
  block *self = reuse_or_map(size_class);
  if (!self) return NULL;
  size_t mapped = (size_t)1 << size_class, readable = size + OVERREAD_BYTES;
  if (!sys_pages_claim(self->data, readable < mapped ? readable : mapped)) {
    push(&free_blocks[size_class], self);
    return NULL;
  }
  *self = (block){self->data, size, 1, size_class, .reusable = true, .descriptor = -1};
  atomic_fetch_add(&live_count, 1);
  return self;
}

block *block_map(int descriptor, size_t size) {
  block *self = block_create(size + OVERREAD_BYTES);
  if (!self) return NULL;
  self->size = size;
  self->is_shared = true;
  if (sys_shared_map(self->data, descriptor, size)) return self;
  block_release(self);
  return NULL;
}

static block *create_shared(size_t size) {
  int descriptor = sys_shared_create(size);
  block *self = descriptor < 0 ? NULL : block_map(descriptor, size);
  if (self)
    self->descriptor = descriptor;
  else if (descriptor >= 0)
    sys_shared_close(descriptor);
  return self;
}

bool block_renew(block *self) {
  int descriptor = sys_shared_create(self->size);
  if (descriptor < 0) return false;
  void *copy = sys_shared_map(NULL, descriptor, self->size);
  if (copy) sys_pages_unmap(memcpy(copy, self->data, self->size), self->size);
  if (copy && sys_shared_map(self->data, descriptor, self->size))
    self->descriptor = descriptor;
  else
    sys_shared_close(descriptor);
  return self->descriptor >= 0;
}

int32_t tenon_block_create(double wanted, int32_t sharing) {
  size_t size;
  if (!to_size(wanted, &size) || size > (size_t)1 << (CLASS_COUNT - 1))
    return -(int32_t)realm_fail(TENON_INVALID_ARGUMENT, "%g is not a block size", wanted);
  block *self = sharing ? create_shared(size) : block_create(size);
  if (!self)
    return -(int32_t)realm_fail(TENON_OUT_OF_MEMORY, "Cannot allocate %zu bytes: %s", size, sys_last_error());
  if (sharing == TENON_MIRRORED_BLOCK) {
    sys_shared_close(self->descriptor);
    self->descriptor = -1;
  }
  int32_t handle = handle_add(&block_type, self);
  if (handle < 0) block_release(self);
  return handle;
}

int32_t tenon_block_mirror(double address, double mirror, double byte_count) {
  uint8_t *pages, *hosts_pages;
  size_t size;
  if (!to_pointer(address, &pages) || !to_pointer(mirror, &hosts_pages) || !to_size(byte_count, &size))
    return TENON_INVALID_ARGUMENT;
  return sys_shared_mirror(pages, hosts_pages, size) ? TENON_OK : TENON_OUT_OF_MEMORY;
}

block *block_get(int32_t handle) { return handle_get(&block_type, handle); }

unsigned block_epoch(void) { return atomic_load_explicit(&epoch, memory_order_relaxed); }

block *block_retain(block *self) {
  atomic_fetch_add(&self->references, 1);
  return self;
}

static size_t mapped_size(const block *self) { return (size_t)1 << self->size_class; }

static void retire(block *self, bool is_zeroed) {
  if (is_zeroed && self->reusable)
    push(&free_blocks[self->size_class], self);
  else
    free(self);
}

/* Letting go of shared memory takes a new mapping. Those that get none are tried again along with the next.
 */
static void unshare_and_retire(block *self) {
  static block *still_shared;
  sys_lock(&lock);
  self->next_free = still_shared;
  still_shared = NULL;
  sys_unlock(&lock);
  for (block *next; self; self = next) {
    next = self->next_free;
    if (sys_pages_replace(self->data, mapped_size(self)))
      retire(self, true);
    else
      push(&still_shared, self);
  }
}

void block_release(block *self) {
  if (!self || atomic_fetch_sub(&self->references, 1) > 1) return;
  if (self->descriptor >= 0) sys_shared_close(self->descriptor);
  if (self->is_shared)
    unshare_and_retire(self);
  else
    retire(self, sys_pages_release(self->data, mapped_size(self), !self->reusable));
  atomic_fetch_sub(&live_count, 1);
}

double tenon_block_address(int32_t handle) {
  block *self = block_get(handle);
  return self ? (double)(uintptr_t)self->data : 0;
}

static bool read_range(const block *self, double at, double byte_count, size_t *offset, size_t *size) {
  return to_size(at, offset) && to_size(byte_count, size) && *offset <= self->size &&
         *size <= self->size - *offset;
}

int32_t tenon_block_write(int32_t handle, double at, const uint8_t *bytes, double byte_count) {
  block *self = block_get(handle);
  size_t offset, size;
  if (!self) return TENON_CLOSED;
  if (!read_range(self, at, byte_count, &offset, &size))
    return realm_fail(TENON_INVALID_ARGUMENT, "A write lies outside its block");
  if (size) memcpy(self->data + offset, bytes, size);
  return TENON_OK;
}

int32_t tenon_block_discard(int32_t handle, double at, double byte_count) {
  /* Every system's page divides this. */
  enum { GRAIN = 64 << 10 };
  block *self = block_get(handle);
  size_t offset, size;
  if (!self) return TENON_CLOSED;
  if (!read_range(self, at, byte_count, &offset, &size))
    return realm_fail(TENON_INVALID_ARGUMENT, "The bytes to discard lie outside their block");
  size_t start = (offset + GRAIN - 1) / GRAIN * GRAIN, end = (offset + size) / GRAIN * GRAIN;
  if (start >= end) return TENON_OK;
  if (self->is_shared)
    sys_shared_discard(self->data + start, end - start);
  else
    sys_pages_discard(self->data + start, end - start);
  return TENON_OK;
}

int32_t tenon_block_expose(int32_t handle) {
  block *self = block_get(handle);
  if (self) self->reusable = false;
  return self ? TENON_OK : TENON_CLOSED;
}

int32_t tenon_block_release(int32_t handle, int32_t reusable) {
  block *self = handle_take(&block_type, handle);
  if (!self) return TENON_CLOSED;
  self->reusable = reusable != 0;
  atomic_fetch_add(&epoch, 1);
  block_release(self);
  return TENON_OK;
}

int32_t tenon_live_blocks(void) { return atomic_load(&live_count); }
