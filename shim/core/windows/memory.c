/* Windows charges memory to a limit as it is committed, whether or not it is ever touched. So only what has
   been claimed is committed. */
#include "win32.h"

#include <malloc.h>
#include <psapi.h>

void *sys_pages_map(size_t size) {
  void *pages = VirtualAlloc(NULL, size, MEM_RESERVE, PAGE_READWRITE);
  if (!pages) errno = ENOMEM;
  return pages;
}

bool sys_pages_claim(void *pages, size_t size) {
  if (VirtualAlloc(pages, size, MEM_COMMIT, PAGE_READWRITE)) return true;
  errno = ENOMEM;
  return false;
}

/* These are the ranges that have been given back, and that a view may still touch. The list only grows. */
typedef struct vacant_range {
  const struct vacant_range *next;
  uintptr_t start;
  size_t size;
} vacant_range;

static const vacant_range *_Atomic vacant_ranges;

static LONG WINAPI commit_touched_page(EXCEPTION_POINTERS *fault) {
  const EXCEPTION_RECORD *record = fault->ExceptionRecord;
  if (record->ExceptionCode != EXCEPTION_ACCESS_VIOLATION ||
      record->ExceptionInformation[0] == EXCEPTION_EXECUTE_FAULT)
    return EXCEPTION_CONTINUE_SEARCH;
  uintptr_t address = record->ExceptionInformation[1];
  for (const vacant_range *range = vacant_ranges; range; range = range->next)
    if (address - range->start < range->size && VirtualAlloc((void *)address, 1, MEM_COMMIT, PAGE_READWRITE))
      return EXCEPTION_CONTINUE_EXECUTION;
  return EXCEPTION_CONTINUE_SEARCH;
}

/* This returns whether a page of the range will now be committed as it is touched. */
static bool commit_on_demand(void *pages, size_t size) {
  static sys_mutex lock = SYS_MUTEX_INIT;
  static void *handler;
  sys_lock(&lock);
  if (!handler) handler = AddVectoredExceptionHandler(TRUE, commit_touched_page);
  vacant_range *range = handler ? malloc(sizeof *range) : NULL;
  if (range) {
    *range = (vacant_range){vacant_ranges, (uintptr_t)pages, size};
    vacant_ranges = range;
  }
  sys_unlock(&lock);
  return range != NULL;
}

bool sys_pages_release(void *pages, size_t size, bool may_be_used) {
  return (!may_be_used || commit_on_demand(pages, size)) && VirtualFree(pages, size, MEM_DECOMMIT);
}

/* Should another process take the freed charge in between, the pages are committed as they are touched. */
bool sys_pages_discard(void *pages, size_t size) {
  return VirtualFree(pages, size, MEM_DECOMMIT) &&
         (sys_pages_claim(pages, size) || commit_on_demand(pages, size));
}

void sys_pages_prefer_huge(void *data, size_t size) {
  (void)data;
  (void)size;
}

void sys_heap_trim(void) { _heapmin(); }

size_t sys_resident_bytes(void) {
  PROCESS_MEMORY_COUNTERS counters;
  return K32GetProcessMemoryInfo(GetCurrentProcess(), &counters, sizeof counters) ? counters.PagefileUsage
                                                                                  : 0;
}

size_t sys_heap_in_use(void) { return 0; }
