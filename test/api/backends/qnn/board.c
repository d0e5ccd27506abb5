/* A TEST DOUBLE of what only a board has; README.md says where its behaviour is from. Built as libQnnHtp.so,
   it passes everything to the real emulator at REAL_HTP, but adds shared memory, which that lacks, and says
   on descriptor 1 what it is told of clocks and skel libraries. Built as libcdsprpc.so, it gives that memory.
   BOARD_FAULT names a fault. BOARD_SDK is another SDK's interface number and build id, such as "30 v2.40.0".
   With BOARD_TRACE it also says when it compiles, and how much it is to log in a run. */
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
      ftruncate(regions[count].descriptor = fileno(tmpfile()), CAPACITY))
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
static qnn_log_callback *log_callback;
static uint32_t log_level;

static bool has_fault(const char *name) {
  return getenv("BOARD_FAULT") && strcmp(getenv("BOARD_FAULT"), name) == 0;
}

static void say(uint32_t level, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  if (log_callback && level <= log_level) log_callback(format, level, 0, arguments);
  va_end(arguments);
}

static qnn_error create_log(qnn_log_callback *callback, uint32_t level, void **log) {
  log_callback = callback;
  log_level = level;
  return ((qnn_error (*)(qnn_log_callback *, uint32_t, void **))real->table[25])(callback, level, log);
}

static qnn_error set_log_level(void *log, uint32_t level) {
  return ((qnn_error (*)(void *, uint32_t))real->table[26])(log, log_level = level);
}

static qnn_error find_no_snapdragon(void) {
  say(QNN_LOG_ERRORS, "No Snapdragon SOC detected");
  return 4000;
}

/* It returns whether the device is at fault. */
static bool say_cause(void) {
  if (has_fault("stub") || has_fault("fastrpc"))
    say(QNN_LOG_WARNINGS, "Failed in loading stub: libQnnHtpV73Stub.so: cannot open shared object file");
  else if (has_fault("mixed"))
    say(QNN_LOG_ERRORS, "Stub lib id mismatch: expected (v2.51.0), detected (v2.25.0)");
  else if (has_fault("skel"))
    say(QNN_LOG_ERRORS, "uri=file:///libQnnHtpV73Skel.so?\nUnable to load lib 0x80000406\nerror in creation "
                        "of transport instance");
  else if (has_fault("node"))
    say(QNN_LOG_ERRORS, "Fail to get effective domain id from rpc\nerror in creation of transport instance");
  else
    return false;
  return true;
}

static qnn_error create_device(void *log, const qnn_device_config **configs, void **device) {
  if (!say_cause())
    return ((qnn_error (*)(void *, const qnn_device_config **, void **))real->table[40])(log, configs,
                                                                                         device);
  say(QNN_LOG_ERRORS, "Failed to load skel");
  return 14001;
}

static qnn_error get_build_id(const char **build) {
  *build = strchr(getenv("BOARD_SDK"), 'v');
  return 0;
}

static qnn_error finalize(void *graph, void *profile, void *signal) {
  if (getenv("BOARD_TRACE")) dprintf(1, "compiles\n");
  return ((qnn_error (*)(void *, void *, void *))real->table[19])(graph, profile, signal);
}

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
  if (getenv("BOARD_TRACE")) dprintf(1, "runs at log level %u\n", log_level);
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
  own->table[19] = (void *)finalize;
  own->table[21] = (void *)execute;
  own->table[25] = (void *)create_log;
  own->table[26] = (void *)set_log_level;
  own->table[35] = (void *)map;
  own->table[36] = (void *)unmap;
  own->table[39] = (void *)get_power;
  own->table[40] = (void *)create_device;
  if (has_fault("chip")) own->table[1] = own->table[37] = (void *)find_no_snapdragon;
  if (getenv("BOARD_SDK")) {
    own->core_version[1] = (uint32_t)atoi(getenv("BOARD_SDK"));
    own->table[4] = (void *)get_build_id;
  }
  list[0] = own;
  *providers = list;
  dprintf(1, "skels: %s\n", getenv("ADSP_LIBRARY_PATH"));
  return 0;
}
#endif
