/* A TEST DOUBLE of what only a board has. Built as libQnnHtp.so, it passes everything to the real emulator at
   REAL_HTP, but adds shared memory, which that lacks, and says on descriptor 1 what it is told of clocks and
   skel libraries. Built as libcdsprpc.so, it gives that memory. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../../../../shim/backends/qnn/api.h"

#define CAPACITY (1 << 20)

#ifndef REAL_HTP
static struct {
  void *address;
  int descriptor;
} regions[64];
static int count;

void *rpcmem_alloc(int heap, uint32_t flags, int size) {
  if (heap != 25 || flags != 1 || size > CAPACITY ||
      ftruncate(regions[count].descriptor = memfd_create("ion", 0), CAPACITY))
    return NULL;
  regions[count].address =
      mmap(NULL, CAPACITY, PROT_READ | PROT_WRITE, MAP_SHARED, regions[count].descriptor, 0);
  return regions[count++].address;
}

int rpcmem_to_fd(void *address) {
  for (int i = count; i--;)
    if (regions[i].address == address) return regions[i].descriptor;
  return -1;
}

void rpcmem_free(void *address) {
  close(rpcmem_to_fd(address));
  munmap(address, CAPACITY);
}
#else
typedef qnn_error execute_graph(void *, const qnn_tensor *, uint32_t, qnn_tensor *, uint32_t, void *, void *);
static const qnn_provider *real;
static const qnn_power *real_power;

static qnn_error map(void *context, const qnn_memory_info *info, uint32_t count, void **handle) {
  (void)context, (void)count;
  *handle = mmap(NULL, CAPACITY, PROT_READ | PROT_WRITE, MAP_SHARED, (int)info->descriptor, 0);
  return *handle == MAP_FAILED;
}

static qnn_error unmap(void *const *handle, uint32_t count) {
  return count != 1 || munmap(*handle, CAPACITY);
}

/* A handle is this side's own mapping, so it will do as an address. */
static qnn_error execute(void *graph, const qnn_tensor *inputs, uint32_t input_count, qnn_tensor *outputs,
                         uint32_t output_count, void *profile, void *signal) {
  qnn_tensor plain[8];
  for (uint32_t i = 0; i < input_count + output_count; i++) {
    plain[i] = i < input_count ? inputs[i] : outputs[i - input_count];
    if (plain[i].memory_type == 1) dprintf(1, "shared %s\n", plain[i].name);
    plain[i].memory_type = 0;
  }
  return ((execute_graph *)real->table[21])(graph, plain, input_count, plain + input_count, output_count,
                                            profile, signal);
}

static qnn_error set_power(uint32_t client, const qnn_power_config **configs) {
  const uint32_t *words = configs[0]->words;
  if (configs[0]->option == 1)
    dprintf(1, "clocks: %s client, scaling %u, sleep %u, bus %x, core %x\n",
            words[0] == client ? "own" : "other", words[2], words[5], words[10], words[14]);
  else
    dprintf(1, "option %u: %u\n", configs[0]->option, words[0]);
  return real_power->set(client, configs);
}

static qnn_error get_power(const qnn_power **result) {
  static qnn_power power;
  qnn_error error = ((qnn_error (*)(const qnn_power **))real->table[39])(&real_power);
  power = *real_power;
  power.set = set_power;
  *result = &power;
  return error;
}

qnn_error QnnInterface_getProviders(const qnn_provider ***providers, uint32_t *count) {
  static const qnn_provider *list[1];
  qnn_error (*ask)(const qnn_provider ***, uint32_t *) =
      (qnn_error (*)(const qnn_provider ***, uint32_t *))dlsym(dlopen(REAL_HTP, RTLD_NOW),
                                                               "QnnInterface_getProviders");
  ask(providers, count);
  qnn_provider *own = memcpy(malloc(640), real = (*providers)[0], 640);
  own->table[21] = (void *)execute;
  own->table[35] = (void *)map;
  own->table[36] = (void *)unmap;
  own->table[39] = (void *)get_power;
  list[0] = own;
  *providers = list;
  dprintf(1, "skels: %s\n", getenv("ADSP_LIBRARY_PATH"));
  return 0;
}
#endif
