/* Makes the shim's requests for memory, threads, sockets and processes fail. The sanitised shim is linked
   with
   --wrap for each (builds.ts), and this library is preloaded, so the shipped shim has no hook.

   A request is known by its call stack, and by how often that stack has occurred since faults_arm. The first
   that has never failed does. So none is passed over when others happen only once, or on another thread. The
   state is in the file TENON_TEST_FAULTS, which services share; without it nothing fails. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sanitizer/lsan_interface.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>
#include <unwind.h>

#define MOST_STACKS 16384

typedef struct stack {
  _Atomic uint64_t hash;
  atomic_int attempt, occurred, failed;
} stack;

/* While it is starving, every request fails. sweep.ts has these too. */
typedef enum phase { RESTING, ARMED, STARVING } phase;

static struct {
  _Atomic phase phase, after_failure;
  atomic_int attempt, most_repeats, failures;
  stack stacks[MOST_STACKS];
} *state;

static const char *sites_path;

__attribute__((constructor)) static void map_state(void) {
  const char *path = getenv("TENON_TEST_FAULTS");
  sites_path = getenv("TENON_TEST_FAULT_SITES");
  if (!path) return;
  int file = open(path, O_RDWR | O_CREAT, 0600);
  if (file < 0 || ftruncate(file, sizeof *state)) abort();
  if ((state = mmap(NULL, sizeof *state, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)) == MAP_FAILED) abort();
  close(file);
}

/* Of each stack, only the first `most_repeats` occurrences fail. */
int faults_arm(int most_repeats, phase after_failure) {
  state->attempt++;
  state->most_repeats = most_repeats;
  state->after_failure = after_failure;
  state->failures = 0;
  state->phase = ARMED;
  return 0;
}

/* Returns how many requests failed. */
int faults_disarm(void) {
  state->phase = RESTING;
  return state->failures;
}

int faults_forget(void) {
  memset(state->stacks, 0, sizeof state->stacks);
  return 0;
}

int faults_find_leaks(void) { return __lsan_do_recoverable_leak_check(); }

/* A walk covers the calls on the stack that are Tenon's, up to the first that is a vendor's or the host's. */
typedef struct walk {
  uint64_t hash;
  const char *library; /* this and the offset are of the innermost */
  uintptr_t offset;
} walk;

static _Unwind_Reason_Code visit(struct _Unwind_Context *call, void *argument) {
  walk *self = argument;
  uintptr_t address = _Unwind_GetIP(call) - 1;
  Dl_info found;
  if (!dladdr((void *)address, &found)) return _URC_END_OF_STACK;
  if (!self->library && strstr(found.dli_fname, "/libfaults")) return _URC_NO_REASON;
  if (!strstr(found.dli_fname, "/libtenon")) return _URC_END_OF_STACK;
  uintptr_t offset = address - (uintptr_t)found.dli_fbase;
  if (!self->library) *self = (walk){strlen(found.dli_fname), found.dli_fname, offset};
  self->hash = (self->hash ^ offset) * 0x9e3779b97f4a7c15 | 1;
  return _URC_NO_REASON;
}

static stack *stack_with(uint64_t hash) {
  for (size_t probe = 0; probe < MOST_STACKS; probe++) {
    stack *entry = &state->stacks[((hash >> 32) + probe) % MOST_STACKS];
    uint64_t there = 0;
    if (atomic_compare_exchange_strong(&entry->hash, &there, hash) || there == hash) return entry;
  }
  abort();
}

static bool is_next(uint64_t hash) {
  stack *entry = stack_with(hash);
  if (atomic_exchange(&entry->attempt, state->attempt) != state->attempt) entry->occurred = 0;
  int occurred = ++entry->occurred;
  if (occurred <= entry->failed || occurred > state->most_repeats) return false;
  if (!atomic_compare_exchange_strong(&state->phase, &(phase){ARMED}, state->after_failure)) return false;
  entry->failed = occurred;
  return true;
}

static void note_site(const walk *site) {
  int file = open(sites_path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
  dprintf(file, "%s\t%zx\n", site->library, (size_t)site->offset);
  close(file);
}

static bool fails(int reason) {
  if (!state || state->phase == RESTING) return false;
  walk site = {0};
  _Unwind_Backtrace(visit, &site);
  if (!site.library) return false;
  if (state->phase != STARVING) {
    if (!is_next(site.hash)) return false;
    note_site(&site);
  }
  state->failures++;
  errno = reason;
  return true;
}

#define WRAP(result, name, reason, failure, parameters, arguments)                                           \
  result __wrap_##name parameters { return fails(reason) ? failure : name arguments; }

#define __wrap_pthread_create __wrap_start_thread

// clang-format off
WRAP(void *, malloc, ENOMEM, NULL, (size_t size), (size))
WRAP(void *, calloc, ENOMEM, NULL, (size_t count, size_t size), (count, size))
WRAP(void *, realloc, ENOMEM, NULL, (void *old, size_t size), (old, size))
WRAP(void *, aligned_alloc, ENOMEM, NULL, (size_t alignment, size_t size), (alignment, size))
WRAP(char *, strdup, ENOMEM, NULL, (const char *text), (text))
WRAP(void *, mmap, ENOMEM, MAP_FAILED, (void *at, size_t size, int access, int flags, int file, off_t offset),
     (at, size, access, flags, file, offset))
WRAP(int, memfd_create, EMFILE, -1, (const char *name, unsigned flags), (name, flags))
WRAP(int, ftruncate, ENOMEM, -1, (int file, off_t size), (file, size))
WRAP(int, pthread_create, EAGAIN, EAGAIN,
     (pthread_t *thread, const pthread_attr_t *attributes, void *(*main)(void *), void *argument),
     (thread, attributes, main, argument))
WRAP(int, pthread_setspecific, ENOMEM, ENOMEM, (pthread_key_t key, const void *value), (key, value))
WRAP(int, pthread_cond_init, ENOMEM, ENOMEM, (pthread_cond_t *self, const pthread_condattr_t *how), (self, how))
WRAP(int, pthread_mutex_init, ENOMEM, ENOMEM, (pthread_mutex_t *self, const pthread_mutexattr_t *how), (self, how))
WRAP(pid_t, fork, EAGAIN, -1, (void), ())
WRAP(int, posix_spawn, EAGAIN, EAGAIN,
     (pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions, const posix_spawnattr_t *how,
      char *const words[], char *const environment[]),
     (pid, path, actions, how, words, environment))
WRAP(int, socket, EMFILE, -1, (int domain, int type, int protocol), (domain, type, protocol))
WRAP(int, socketpair, EMFILE, -1, (int domain, int type, int protocol, int ends[2]), (domain, type, protocol, ends))
WRAP(int, pipe, EMFILE, -1, (int ends[2]), (ends))
WRAP(FILE *, fopen, ENOMEM, NULL, (const char *path, const char *mode), (path, mode))
WRAP(FILE *, fmemopen, ENOMEM, NULL, (void *data, size_t size, const char *mode), (data, size, mode))
WRAP(FILE *, open_memstream, ENOMEM, NULL, (char **text, size_t *size), (text, size))
WRAP(FILE *, fopencookie, ENOMEM, NULL, (void *cookie, const char *mode, cookie_io_functions_t functions),
     (cookie, mode, functions))

/* libstdc++'s operator new, and std::__throw_bad_alloc. */
void *_Znwm(size_t size);
void *_ZSt17__throw_bad_allocv(void);
WRAP(void *, _Znwm, ENOMEM, _ZSt17__throw_bad_allocv(), (size_t size), (size))
// clang-format on

/* Starving ends here: a client waits for a service that cannot accept it, and is not told why. */
int __wrap_accept(int listener, struct sockaddr *peer, socklen_t *size) {
  if (!fails(EMFILE)) return accept(listener, peer, size);
  state->phase = RESTING;
  return -1;
}
