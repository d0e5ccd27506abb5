/* This shows shared memory at a second address, with no descriptor for it. */
#define _GNU_SOURCE
#define _DARWIN_C_SOURCE
#include <sys/mman.h>
#include <unistd.h>

#include "../system.h"

#ifdef __APPLE__
#include <mach/mach.h>

static bool remap(void *pages, void *mirror, size_t size) {
  vm_address_t target = (vm_address_t)mirror;
  vm_prot_t access, most_access;
  return vm_remap(mach_task_self(), &target, size, 0, VM_FLAGS_FIXED | VM_FLAGS_OVERWRITE, mach_task_self(),
                  (vm_address_t)pages, FALSE, &access, &most_access, VM_INHERIT_NONE) == KERN_SUCCESS;
}
#else
/* An old size of 0 leaves the first mapping where it is. */
static bool remap(void *pages, void *mirror, size_t size) {
  return mremap(pages, 0, size, MREMAP_MAYMOVE | MREMAP_FIXED, mirror) != MAP_FAILED;
}
#endif

bool sys_shared_mirror(void *pages, void *mirror, size_t size) {
  size_t page = (size_t)sysconf(_SC_PAGESIZE);
  return (uintptr_t)mirror % page == 0 && remap(pages, mirror, (size + page - 1) / page * page);
}
