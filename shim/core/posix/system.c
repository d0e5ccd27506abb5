/* This is the POSIX side of system.h, for Linux and macOS. */
#define _GNU_SOURCE
#define _DARWIN_C_SOURCE
#include "../system.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "cgroup.h"

#ifdef __GLIBC__
#include <malloc.h>
#endif

#ifdef __APPLE__
#include <mach/mach.h>
extern char ***_NSGetEnviron(void);
extern void _tlv_atexit(void (*)(void *), void *);
#define environ (*_NSGetEnviron())
#else
#include <link.h>
#include <sys/syscall.h>
extern int __cxa_thread_atexit_impl(void (*)(void *), void *, void *) __attribute__((weak));
extern void *__dso_handle;
#endif

#ifndef MSG_NOSIGNAL
#define MSG_NOSIGNAL 0
#endif
#ifndef SOCK_CLOEXEC
#define SOCK_CLOEXEC 0
#endif

/* Vendors parse models recursively, and musl and macOS give threads small stacks. */
#define THREAD_STACK_BYTES (8u << 20)
#define LONGEST_WAIT_MS 3600e3

static struct timespec timespec_of(double ms) {
  time_t seconds = (time_t)(ms / 1e3);
  long nanoseconds = (long)((ms - (double)seconds * 1e3) * 1e6);
  return (struct timespec){.tv_sec = seconds, .tv_nsec = nanoseconds < 999999999 ? nanoseconds : 999999999};
}

bool sys_monitor_init(sys_mutex *mutex, sys_condition *condition) {
  pthread_condattr_t attributes;
  if (pthread_condattr_init(&attributes)) return false;
#ifndef __APPLE__
  pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
#endif
  bool ready = pthread_cond_init(condition, &attributes) == 0;
  pthread_condattr_destroy(&attributes);
  if (!ready) return false;
  if (pthread_mutex_init(mutex, NULL) == 0) return true;
  pthread_cond_destroy(condition);
  return false;
}

void sys_monitor_destroy(sys_mutex *mutex, sys_condition *condition) {
  pthread_cond_destroy(condition);
  pthread_mutex_destroy(mutex);
}

void sys_lock(sys_mutex *mutex) { pthread_mutex_lock(mutex); }
void sys_unlock(sys_mutex *mutex) { pthread_mutex_unlock(mutex); }
void sys_notify(sys_condition *condition) { pthread_cond_broadcast(condition); }

bool sys_wait(sys_condition *condition, sys_mutex *mutex, double deadline) {
  double now = sys_now(), left = deadline - now;
  if (!(left > 0)) return false;
  if (left > LONGEST_WAIT_MS) left = LONGEST_WAIT_MS;
#ifdef __APPLE__
  struct timespec relative = timespec_of(left);
  pthread_cond_timedwait_relative_np(condition, mutex, &relative);
#else
  struct timespec absolute = timespec_of(now + left);
  pthread_cond_timedwait(condition, mutex, &absolute);
#endif
  return true;
}

double sys_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

void sys_sleep(double ms) {
  struct timespec left = timespec_of(ms);
  while (nanosleep(&left, &left) && errno == EINTR) continue;
}

void sys_yield(void) { sched_yield(); }

void sys_relax(void) {
#ifdef __x86_64__
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  __asm__ volatile("yield");
#endif
}

int sys_online_cpus(void) { return (int)sysconf(_SC_NPROCESSORS_ONLN); }

static int usable_cpus;

static void count_usable_cpus(void) {
  usable_cpus = sys_online_cpus();
#ifdef __linux__
  /* This asks about the main thread, since a vendor may have pinned the calling one. */
  cpu_set_t allowed;
  if (sched_getaffinity(getpid(), sizeof allowed, &allowed) == 0) usable_cpus = CPU_COUNT(&allowed);
  /* The quota is rounded down, because a pool that overdraws it is stopped as a whole. */
  double quota = cgroup_cpu_quota("");
  if (quota < usable_cpus) usable_cpus = (int)quota;
#endif
  if (usable_cpus < 1) usable_cpus = 1;
}

int sys_usable_cpus(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, count_usable_cpus);
  return usable_cpus;
}

const char *sys_last_error(void) { return strerror(errno); }

/* setenv frees the old table under other threads' getenv, so this swaps in a copy and keeps the old one. */
bool sys_set_environment(const char *name, const char *value) {
  static sys_mutex lock = SYS_MUTEX_INIT;
  static struct copy {
    struct copy *earlier;
    char *table[];
  } *latest;
  sys_lock(&lock);
  const char *current = getenv(name);
  bool set = current && strcmp(current, value) == 0;
  if (!set) {
    size_t count = 0, kept = 0, name_length = strlen(name), entry_size = name_length + strlen(value) + 2;
    while (environ && environ[count]) count++;
    struct copy *made = malloc(sizeof *made + (count + 2) * sizeof *made->table + entry_size);
    if ((set = made != NULL)) {
      char **table = made->table;
      made->earlier = latest;
      latest = made;
      for (size_t i = 0; i < count && environ[i]; i++)
        if (strncmp(environ[i], name, name_length) || environ[i][name_length] != '=')
          table[kept++] = environ[i];
      table[kept] = (char *)(table + count + 2);
      snprintf(table[kept], entry_size, "%s=%s", name, value);
      table[kept + 1] = NULL;
      __atomic_store_n(&environ, table, __ATOMIC_RELEASE);
    }
  }
  sys_unlock(&lock);
  return set;
}

uint64_t sys_file_stamp(const char *path) {
  struct stat file;
  if (stat(path, &file)) return 0;
#ifdef __APPLE__
  struct timespec changed = file.st_ctimespec;
#else
  struct timespec changed = file.st_ctim;
#endif
  const uint64_t parts[] = {file.st_ino, (uint64_t)file.st_size, (uint64_t)changed.tv_sec,
                            (uint64_t)changed.tv_nsec};
  uint64_t stamp = 1;
  for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) stamp = stamp * 0x100000001b3 + parts[i];
  return stamp;
}

const char *sys_path(const char *path, tenon_buffer *memory) { return sys_text(path, memory); }

const char *sys_text(const char *text, tenon_buffer *memory) {
  (void)memory;
  return text;
}

int sys_file_open(const char *path) { return open(path, O_RDONLY | O_CLOEXEC); }
void sys_file_close(int file) { close(file); }

ptrdiff_t sys_file_read(int file, uint8_t *data, unsigned capacity) {
  ssize_t size;
  while ((size = read(file, data, capacity)) < 0 && errno == EINTR) continue;
  return size;
}

void *sys_file_map(const char *path, size_t *size) {
  static char nothing;
  struct stat status;
  int file = sys_file_open(path);
  if (file < 0) return NULL;
  void *pages = MAP_FAILED;
  if (fstat(file, &status) == 0)
    pages = (*size = (size_t)status.st_size) ? mmap(NULL, *size, PROT_READ, MAP_PRIVATE, file, 0) : &nothing;
  int cause = errno;
  close(file);
  errno = cause;
  return pages == MAP_FAILED ? NULL : pages;
}

void sys_file_unmap(void *data, size_t size) {
  if (size) munmap(data, size);
}

/* This returns how much of the file it read. It allocates nothing. */
static size_t read_start(const char *path, uint8_t *data, size_t capacity) {
  int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return 0;
  size_t size = 0;
  for (ssize_t count; (count = read(file, data + size, capacity - size)) > 0;) size += (size_t)count;
  close(file);
  return size;
}

size_t sys_read_cpu_info(uint8_t *text, size_t capacity) {
  return read_start("/proc/cpuinfo", text, capacity);
}

uintptr_t sys_thread_id(void) { return (uintptr_t)pthread_self(); }

static int create_thread(pthread_t *thread, const pthread_attr_t *attributes, void *(*main)(void *),
                         void *argument) {
  /* The new thread inherits this mask, which leaves the host's signals to the host's threads. */
  sigset_t blocked, previous;
  sigfillset(&blocked);
  const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};
  for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) sigdelset(&blocked, faults[i]);
  pthread_sigmask(SIG_SETMASK, &blocked, &previous);
  int failure = pthread_create(thread, attributes, main, argument);
  pthread_sigmask(SIG_SETMASK, &previous, NULL);
  return failure;
}

bool sys_thread_start(void *(*main)(void *), void *argument) {
  pthread_attr_t attributes;
  if ((errno = pthread_attr_init(&attributes))) return false;
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
  pthread_t thread;
  int failure = create_thread(&thread, &attributes, main, argument);
  pthread_attr_destroy(&attributes);
  errno = failure;
  return failure == 0;
}

typedef struct trial_thread {
  pthread_t handle;
  sys_mutex *gate;
  long task; /* Linux's id */
} trial_thread;

static void *pass_gate(void *argument) {
  trial_thread *self = argument;
#ifdef __linux__
  self->task = syscall(SYS_gettid);
#endif
  sys_lock(self->gate);
  sys_unlock(self->gate);
  return NULL;
}

/* Linux counts a thread for a moment after it has been joined. */
static void await_removal(const trial_thread *thread, double deadline) {
#ifdef __linux__
  while (syscall(SYS_tgkill, getpid(), thread->task, 0) == 0 && sys_now() < deadline) sys_sleep(0.05);
#else
  (void)thread;
  (void)deadline;
#endif
}

int sys_threads_try(int count) {
  enum { REMOVAL_MS = 100 };
  trial_thread *threads = calloc((size_t)count, sizeof *threads);
  if (!threads) return 0;
  sys_mutex gate = SYS_MUTEX_INIT;
  int started = 0, failure = 0;
  sys_lock(&gate);
  for (; started < count; started++) {
    threads[started].gate = &gate;
    if ((failure = create_thread(&threads[started].handle, NULL, pass_gate, &threads[started]))) break;
  }
  sys_unlock(&gate);
  for (int i = 0; i < started; i++) pthread_join(threads[i].handle, NULL);
  double deadline = sys_now() + REMOVAL_MS;
  for (int i = 0; i < started; i++) await_removal(&threads[i], deadline);
  free(threads);
  errno = failure;
  return started;
}

int sys_thread_count(void) {
  /* The folder has a link for each thread, and two of its own. */
  struct stat tasks;
  return stat("/proc/self/task", &tasks) ? 0 : (int)tasks.st_nlink - 2;
}

double sys_thread_limit(void) {
  struct rlimit limit;
#ifndef __linux__
  /* Only Linux counts threads as processes. */
  return INFINITY;
#endif
  return getuid() == 0 || getrlimit(RLIMIT_NPROC, &limit) || limit.rlim_cur == RLIM_INFINITY
             ? INFINITY
             : (double)limit.rlim_cur;
}

double sys_group_thread_limit(void) { return cgroup_thread_limit(""); }

bool sys_at_thread_end(void (*callback)(void *), void *argument) {
  static sys_mutex lock = SYS_MUTEX_INIT;
  static pthread_key_t key;
  static bool has_key;
  sys_lock(&lock);
  if (!has_key) has_key = pthread_key_create(&key, callback) == 0;
  bool registered = has_key && pthread_setspecific(key, argument) == 0;
  sys_unlock(&lock);
  return registered;
}

bool sys_threads_outlive_exit(void) { return true; }
void sys_at_exit(void (*callback)(void)) { atexit(callback); }

/* exit() destroys the calling thread's thread-locals before anything else. */
void sys_first_at_exit(void (*callback)(void *)) {
#ifdef __APPLE__
  if (pthread_main_np()) _tlv_atexit(callback, NULL);
#else
  if (__cxa_thread_atexit_impl && syscall(SYS_gettid) == getpid())
    __cxa_thread_atexit_impl(callback, NULL, &__dso_handle);
#endif
}

static void *map_at(void *address, size_t size, int flags) {
  void *pages =
      mmap(address, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON | MAP_NORESERVE | flags, -1, 0);
  return pages == MAP_FAILED ? NULL : pages;
}

void *sys_pages_map(size_t size) { return map_at(NULL, size, 0); }

/* The system finds a page's memory as it is first touched. */
bool sys_pages_claim(void *pages, size_t size) {
  (void)pages;
  (void)size;
  return true;
}

bool sys_pages_release(void *pages, size_t size, bool may_be_used) {
  (void)may_be_used;
  return sys_pages_discard(pages, size);
}

bool sys_pages_discard(void *pages, size_t size) {
#ifdef __linux__
  return madvise(pages, size, MADV_DONTNEED) == 0;
#else
  return sys_pages_replace(pages, size);
#endif
}

void sys_shared_discard(void *pages, size_t size) {
#ifdef MADV_REMOVE
  madvise(pages, size, MADV_REMOVE);
#else
  (void)pages;
  (void)size;
#endif
}

bool sys_pages_replace(void *pages, size_t size) { return map_at(pages, size, MAP_FIXED) != NULL; }
void sys_pages_unmap(void *pages, size_t size) { munmap(pages, size); }

void sys_pages_prefer_huge(void *data, size_t size) {
#ifdef MADV_HUGEPAGE
  size_t page = (size_t)sysconf(_SC_PAGESIZE), before = -(uintptr_t)data & (page - 1);
  if (size > before + page) madvise((uint8_t *)data + before, (size - before) & ~(page - 1), MADV_HUGEPAGE);
#else
  (void)data;
  (void)size;
#endif
}

#ifdef __linux__
int sys_shared_create(size_t size) {
  int memory = memfd_create("tenon", MFD_CLOEXEC | MFD_ALLOW_SEALING);
  if (memory < 0 || (!ftruncate(memory, (off_t)size) && !fcntl(memory, F_ADD_SEALS, F_SEAL_SHRINK)))
    return memory;
  close(memory);
  return -1;
}

static bool can_shrink(int descriptor) {
  int seals = fcntl(descriptor, F_GET_SEALS);
  return seals < 0 || !(seals & F_SEAL_SHRINK);
}
#else
int sys_shared_create(size_t size) {
  char name[32];
  snprintf(name, sizeof name, "/tenon-%08x%08x", arc4random(), arc4random());
  int memory = shm_open(name, O_RDWR | O_CREAT | O_EXCL, 0600);
  if (memory < 0 || (!shm_unlink(name) && !ftruncate(memory, (off_t)size))) return memory;
  close(memory);
  return -1;
}

/* On macOS, the size of shared memory can be set only once. */
static bool can_shrink(int descriptor) {
  struct stat status;
  return fstat(descriptor, &status) || S_ISREG(status.st_mode);
}
#endif

size_t sys_shared_size(int descriptor) {
  struct stat status;
  return can_shrink(descriptor) || fstat(descriptor, &status) ? 0 : (size_t)status.st_size;
}

void *sys_shared_map(void *address, int descriptor, size_t size) {
  void *pages =
      mmap(address, size, PROT_READ | PROT_WRITE, MAP_SHARED | (address ? MAP_FIXED : 0), descriptor, 0);
  return pages == MAP_FAILED ? NULL : pages;
}

void sys_shared_close(int descriptor) { close(descriptor); }

void sys_heap_trim(void) {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

#ifdef __APPLE__
size_t sys_resident_bytes(void) {
  struct task_vm_info memory;
  mach_msg_type_number_t count = TASK_VM_INFO_REV1_COUNT;
  return task_info(mach_task_self(), TASK_VM_INFO, (task_info_t)&memory, &count) ? 0 : memory.phys_footprint;
}
#else
size_t sys_resident_bytes(void) {
  uint8_t text[128] = "";
  size_t resident, backed;
  read_start("/proc/self/statm", text, sizeof text - 1);
  if (sscanf((char *)text, "%*s %zu %zu", &resident, &backed) != 2) return 0;
  return (resident - backed) * (size_t)sysconf(_SC_PAGESIZE);
}
#endif

size_t sys_heap_in_use(void) {
  /* This is the result of glibc's mallinfo2, which is newer than the oldest glibc that a release is built
     for. */
  typedef struct heap_usage {
    size_t arena, free_chunks, fast_chunks, mappings, mapped_bytes, unused, fast_bytes, used_bytes, rest[2];
  } heap_usage;
  heap_usage (*measure)(void) = (heap_usage (*)(void))dlsym(RTLD_DEFAULT, "mallinfo2");
  if (!measure) return 0;
  heap_usage usage = measure();
  return usage.used_bytes + usage.mapped_bytes;
}

/* A library's symbols are bound once, among those of whatever first needs it. Beside a vendor's own unwinder,
   such as QNN's, the system's would be bound to that, and then crash on any other vendor's exception. */
static void load_unwinder_alone(void) {
#ifdef __linux__
  dlopen("libgcc_s.so.1", RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
#endif
}

void *sys_library_open(const char *path, const char **error) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, load_unwinder_alone);
  void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  if (!library) *error = dlerror();
  return library;
}

const char *sys_library_path(void *library) {
#ifdef __linux__
  struct link_map *map;
  if (dlinfo(library, RTLD_DI_LINKMAP, &map) == 0) return map->l_name;
#endif
  (void)library;
  return NULL;
}

void *sys_library_symbol(void *library, const char *name) { return dlsym(library, name); }
void *sys_process_symbol(const char *name) { return dlsym(RTLD_DEFAULT, name); }

const char *sys_own_path(void) {
  Dl_info found;
  return dladdr((void *)sys_own_path, &found) ? found.dli_fname : "";
}

#ifdef __GLIBC__
static struct {
  sys_mutex lock;
  unsigned users;
  bool (*take)(const char *text, size_t size);
  FILE *real[2], *stand_in[2]; /* the stand-ins are never closed, since a vendor may keep them */
} streams = {.lock = SYS_MUTEX_INIT};

static ssize_t write_stand_in(void *real, const char *text, size_t size) {
  if (streams.take(text, size)) return (ssize_t)size;
  size = fwrite(text, 1, size, real);
  return fflush(real) ? 0 : (ssize_t)size;
}

static FILE *stand_in_for(FILE *real) {
  FILE *stream = fopencookie(real, "w", (cookie_io_functions_t){.write = write_stand_in});
  if (!stream) return real;
  setvbuf(stream, NULL, _IONBF, 0);
  stream->_fileno = fileno(real);
  return stream;
}

/* A stream that someone else has replaced is left alone. */
static void swap_streams(FILE *const from[2], FILE *const to[2]) {
  if (stdout == from[0]) stdout = to[0];
  if (stderr == from[1]) stderr = to[1];
}

void sys_streams_divert(bool (*take)(const char *text, size_t size)) {
  sys_lock(&streams.lock);
  if (!streams.take) {
    streams.take = take;
    streams.stand_in[0] = stand_in_for(streams.real[0] = stdout);
    streams.stand_in[1] = stand_in_for(streams.real[1] = stderr);
  }
  if (streams.users++ == 0) swap_streams(streams.real, streams.stand_in);
  sys_unlock(&streams.lock);
}

void sys_streams_restore(void) {
  sys_lock(&streams.lock);
  if (--streams.users == 0) swap_streams(streams.stand_in, streams.real);
  sys_unlock(&streams.lock);
}
#else
void sys_streams_divert(bool (*take)(const char *text, size_t size)) { (void)take; }
void sys_streams_restore(void) {}
#endif

void sys_write_error(const void *text, size_t size) { (void)!write(STDERR_FILENO, text, size); }

static uint64_t socket_identity(int fd) {
  struct stat status;
  return fstat(fd, &status) == 0 && S_ISSOCK(status.st_mode) ? (uint64_t)status.st_ino : 0;
}

bool sys_wake_open(sys_wake *wake) {
  int fds[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds)) return false;
  for (int i = 0; i < 2; i++) {
    fcntl(fds[i], F_SETFD, FD_CLOEXEC);
    fcntl(fds[i], F_SETFL, O_NONBLOCK);
  }
#ifdef SO_NOSIGPIPE
  setsockopt(fds[1], SOL_SOCKET, SO_NOSIGPIPE, &(int){1}, sizeof(int));
#endif
  *wake = (sys_wake){.reader = fds[0], .writer = fds[1], .reader_identity = socket_identity(fds[0])};
  return true;
}

/* A full socket already holds a wake-up, and a closed one needs none. */
void sys_wake_send(int writer) { (void)!send(writer, "", 1, MSG_NOSIGNAL); }

void sys_wake_close(const sys_wake *wake) {
  /* Deno leaves a Worker's end open; the others have closed it, and its number may be someone else's now. */
  if (wake->reader_identity && socket_identity(wake->reader) == wake->reader_identity) close(wake->reader);
  close(wake->writer);
}
