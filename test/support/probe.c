/* What the tests need to know of memory, and JavaScript cannot find out. */
#define _GNU_SOURCE
#include <malloc.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

/* The address of `size` bytes that an unreadable page follows. */
double before_guard_page(int32_t size) {
  size_t page = (size_t)sysconf(_SC_PAGESIZE), room = ((size_t)size + page - 1) / page * page;
  char *start = mmap(NULL, room + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(start + room, page, PROT_NONE);
  return (double)(uintptr_t)(start + room - size);
}

double allocated_bytes(void) {
  struct mallinfo2 usage = mallinfo2();
  return (double)(usage.uordblks + usage.hblkhd);
}
