/* What the tests need to know of memory, and JavaScript cannot find out. */
#define _GNU_SOURCE
#include <stdint.h>
#ifdef _WIN32
#include <windows.h>
#else
#include <sys/mman.h>
#include <unistd.h>
#endif

/* The address of `size` bytes, a whole number of pages, with an unreadable page on either side. */
double between_guard_pages(int32_t size) {
#ifdef _WIN32
  size_t page = 4096;
  char *start = VirtualAlloc(NULL, (size_t)size + 2 * page, MEM_RESERVE, PAGE_NOACCESS);
  VirtualAlloc(start + page, (size_t)size, MEM_COMMIT, PAGE_READWRITE);
#else
  size_t page = (size_t)sysconf(_SC_PAGESIZE);
  char *start = mmap(NULL, (size_t)size + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(start + page, (size_t)size, PROT_READ | PROT_WRITE);
#endif
  return (double)(uintptr_t)(start + page);
}
