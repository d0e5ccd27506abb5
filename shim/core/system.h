/* This is everything that the shim asks of the operating system. posix/ has it for Linux and macOS, and
   windows/ for Windows. A call that fails leaves the cause in errno. */
#ifndef TENON_SYSTEM_H
#define TENON_SYSTEM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "../backend.h"

#ifdef _WIN32
/* These hold an SRWLOCK and a CONDITION_VARIABLE, so that no other file needs windows.h. */
typedef struct sys_mutex {
  void *state;
} sys_mutex;
typedef struct sys_condition {
  void *state;
} sys_condition;
#define SYS_MUTEX_INIT {NULL}
#else
#include <pthread.h>
typedef pthread_mutex_t sys_mutex;
typedef pthread_cond_t sys_condition;
#define SYS_MUTEX_INIT PTHREAD_MUTEX_INITIALIZER
#endif

bool sys_monitor_init(sys_mutex *mutex, sys_condition *condition);
void sys_monitor_destroy(sys_mutex *mutex, sys_condition *condition);
void sys_lock(sys_mutex *mutex);
void sys_unlock(sys_mutex *mutex);
void sys_notify(sys_condition *condition);
/* This returns false once sys_now has reached `deadline`. It may also wake for no reason. */
bool sys_wait(sys_condition *condition, sys_mutex *mutex, double deadline);

double sys_now(void); /* monotonic milliseconds */
void sys_sleep(double ms);
void sys_yield(void); /* offers the processor to another thread */
void sys_relax(void); /* is one step of a spin */
int sys_online_cpus(void);
/* The process's affinity and CPU quota allow this many, and at least one. They are read on the first call. */
int sys_usable_cpus(void);
const char *sys_last_error(void);
bool sys_set_environment(const char *name, const char *value);
/* This returns how much of Linux's description of the processors it read. */
size_t sys_read_cpu_info(uint8_t *text, size_t capacity);

/* backend.h describes these four. */
const tenon_system_char *sys_path(const char *path, tenon_buffer *memory);
const tenon_system_char *sys_text(const char *text, tenon_buffer *memory);
void *sys_file_map(const char *path, size_t *size);
void sys_file_unmap(void *data, size_t size);
int sys_file_open(const char *path); /* for reading; a descriptor, or -1 */
ptrdiff_t sys_file_read(int file, uint8_t *data, unsigned capacity);
void sys_file_close(int file);
/* This changes whenever the file is written, replaced or removed. */
uint64_t sys_file_stamp(const char *path);

uintptr_t sys_thread_id(void);
bool sys_thread_start(void *(*main)(void *), void *argument); /* detached */
/* This starts up to `count` threads, ends them all, and returns how many there were. If that is fewer, errno
   says why. */
int sys_threads_try(int count);
int sys_thread_count(void);          /* the process's, or 0 where the system does not tell */
double sys_thread_limit(void);       /* the user's, or INFINITY, as for root */
double sys_group_thread_limit(void); /* the control group's, or INFINITY */
/* One callback serves the whole process; `argument` is this thread's. It is not called for the main
   thread. */
bool sys_at_thread_end(void (*callback)(void *), void *argument);
/* This says whether other threads still run while an exit destroys the libraries' globals. */
bool sys_threads_outlive_exit(void);
/* The callback runs before the destructors of the libraries loaded so far. */
void sys_at_exit(void (*callback)(void));
/* On the main thread, where the C library allows it, the callback runs before any library's destructors at
   all. */
void sys_first_at_exit(void (*callback)(void *));

/* This returns addresses, or NULL. Those that are then claimed read as zeros. */
void *sys_pages_map(size_t size);
bool sys_pages_claim(void *pages, size_t size);
/* This gives back the memory of a whole mapping, which may then be claimed again. If it `may_be_used` without
   that, it reads as zeros. */
bool sys_pages_release(void *pages, size_t size, bool may_be_used);
/* This gives the memory back but keeps the addresses valid; they read as zeros. */
bool sys_pages_discard(void *pages, size_t size);
/* This does the same for shared memory, in every process that maps it. Only Linux can. */
void sys_shared_discard(void *pages, size_t size);
/* This puts private, zeroed pages in the place of shared ones. */
bool sys_pages_replace(void *pages, size_t size);
void sys_pages_unmap(void *pages, size_t size);
/* This asks for huge pages, where the system has them, for memory that is about to be written from end to
 * end. */
void sys_pages_prefer_huge(void *data, size_t size);

/* This makes zeroed memory with no name, which lasts while a descriptor or a mapping has it. It returns the
   descriptor, or -1. */
int sys_shared_create(size_t size);
size_t sys_shared_size(int descriptor); /* 0 unless it is such memory, which can never shrink */
/* This maps it in the place of the pages at `address`, or anywhere if that is NULL. */
void *sys_shared_map(void *address, int descriptor, size_t size);
/* This maps shared pages a second time, in the place of the whole pages at `mirror`. */
bool sys_shared_mirror(void *pages, void *mirror, size_t size);
void sys_shared_close(int descriptor);

/* This gives the system the pages that malloc holds free. It can take milliseconds. */
void sys_heap_trim(void);
/* This returns the process's resident bytes that no file backs, or 0 where the system does not tell. */
size_t sys_resident_bytes(void);
/* This returns the bytes that malloc has handed out, or 0 where it does not tell. */
size_t sys_heap_in_use(void);

/* Libraries are never unloaded: their threads and destructors may still run. */
void *sys_library_open(const char *path, const char **error);
const char *sys_library_path(void *library); /* NULL where the system does not say */
void *sys_library_symbol(void *library, const char *name);
void *sys_process_symbol(const char *name); /* one that the host's program exports, or NULL */
const char *sys_own_path(void);             /* of the shim */

/* Between these, whatever any thread prints through C's stdout and stderr is first offered to `take`, which
   returns whether it took it. Hosts write to the descriptors, and so are not affected. Calls may overlap.
   Only glibc allows this; elsewhere they do nothing. */
void sys_streams_divert(bool (*take)(const char *text, size_t size));
void sys_streams_restore(void);
void sys_write_error(const void *text, size_t size);

/* This gives `take` the far port of each of the process's TCP connections whose far end has not closed, and
   on Windows those of other processes too. It returns whether it has given them all. */
bool sys_list_far_ports(void (*take)(uint16_t port, void *context), void *context);

typedef struct sys_wake {
  int reader; /* the host's to close; on Windows, the number in the pipe's name */
  int writer;
  uint64_t reader_identity;
} sys_wake;

bool sys_wake_open(sys_wake *wake);
void sys_wake_send(int writer);
/* This is for a host's thread that has ended. */
void sys_wake_close(const sys_wake *wake);

#endif
