/* This is loaded as libvulkan.so.1. It passes every call on to SwiftShader, a real Vulkan driver that
   computes on the CPU, and notes each copy between buffers. WebGPU reads a buffer back only through such a
   copy. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef void *finder(void *owner, const char *name);
typedef struct region {
  uint64_t from, to, size;
} region;
typedef void copier(void *commands, uint64_t from, uint64_t to, uint32_t count, const region *regions);

static finder *find_in_instance, *find_in_device;
static copier *copy;
static int copies;

__attribute__((constructor)) static void start(void) {
  find_in_instance = (finder *)dlsym(dlopen(getenv("VULKAN_DRIVER"), RTLD_NOW), "vkGetInstanceProcAddr");
  copies = open(getenv("VULKAN_COPIES"), O_WRONLY | O_APPEND);
}

static void note_and_copy(void *commands, uint64_t from, uint64_t to, uint32_t count, const region *regions) {
  for (uint32_t i = 0; i < count; i++) dprintf(copies, "%llu\n", (unsigned long long)regions[i].size);
  copy(commands, from, to, count, regions);
}

static void *find_for_device(void *device, const char *name) {
  void *found = find_in_device(device, name);
  if (strcmp(name, "vkCmdCopyBuffer") != 0) return found;
  copy = (copier *)found;
  return (void *)note_and_copy;
}

void *vkGetInstanceProcAddr(void *instance, const char *name) {
  void *found = find_in_instance(instance, name);
  if (!found || strcmp(name, "vkGetDeviceProcAddr") != 0) return found;
  find_in_device = (finder *)found;
  return (void *)find_for_device;
}
