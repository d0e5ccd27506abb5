/* These calls concern no object. */
#include <string.h>

#include "../tenon.h"
#include "block.h"
#include "realm.h"
#include "system.h"

int32_t tenon_abi(void) { return TENON_ABI; }
int32_t tenon_online_cpus(void) { return sys_online_cpus(); }
int32_t tenon_usable_cpus(void) { return sys_usable_cpus(); }
double tenon_allocated_bytes(void) { return (double)sys_heap_in_use(); }
double tenon_address_of(const void *buffer) { return (double)(uintptr_t)buffer; }

int32_t tenon_trim_heap(void) {
  sys_heap_trim();
  return TENON_OK;
}

int32_t tenon_prefer_huge_pages(double address, double byte_count) {
  size_t start, size;
  if (to_size(address, &start) && to_size(byte_count, &size))
    sys_pages_prefer_huge((void *)(uintptr_t)start, size);
  return TENON_OK;
}

int32_t tenon_read_cpu_info(uint8_t *text, int32_t capacity) {
  return capacity > 0 ? (int32_t)sys_read_cpu_info(text, (size_t)capacity) : 0;
}

int32_t tenon_set_environment(const char *name, const char *value) {
  return sys_set_environment(name, value)
             ? TENON_OK
             : realm_fail(TENON_OUT_OF_MEMORY, "Out of memory for setting %s", name);
}

static void mark_port(uint16_t port, void *ports) { ((uint8_t *)ports)[port >> 3] |= 1u << (port & 7); }

int32_t tenon_connected_ports(uint8_t ports[8192]) {
  return sys_list_far_ports(mark_port, memset(ports, 0, 8192));
}
