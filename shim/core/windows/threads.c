/* These are threads, locks and time. */
#include "win32.h"

#include <math.h>

/* Vendors parse models recursively, and a thread would otherwise get the host's own size. */
#define THREAD_STACK_BYTES (8u << 20)
#define LONGEST_WAIT_MS 3600e3
/* A timed wait ends on a tick of the system's clock, up to 16 ms late. One as short as this yields instead.
 */
#define YIELDING_WAIT_MS 1

_Static_assert(sizeof(sys_mutex) == sizeof(SRWLOCK), "sys_mutex holds an SRWLOCK");
_Static_assert(sizeof(sys_condition) == sizeof(CONDITION_VARIABLE), "sys_condition holds its namesake");

bool sys_monitor_init(sys_mutex *mutex, sys_condition *condition) {
  InitializeSRWLock((SRWLOCK *)mutex);
  InitializeConditionVariable((CONDITION_VARIABLE *)condition);
  return true;
}

void sys_monitor_destroy(sys_mutex *mutex, sys_condition *condition) {
  (void)mutex;
  (void)condition;
}

void sys_lock(sys_mutex *mutex) { AcquireSRWLockExclusive((SRWLOCK *)mutex); }
void sys_unlock(sys_mutex *mutex) { ReleaseSRWLockExclusive((SRWLOCK *)mutex); }
void sys_notify(sys_condition *condition) { WakeAllConditionVariable((CONDITION_VARIABLE *)condition); }

bool sys_wait(sys_condition *condition, sys_mutex *mutex, double deadline) {
  double left = deadline - sys_now();
  if (!(left > 0)) return false;
  if (left > YIELDING_WAIT_MS) {
    SleepConditionVariableSRW((CONDITION_VARIABLE *)condition, (SRWLOCK *)mutex,
                              (DWORD)ceil(fmin(left, LONGEST_WAIT_MS)), 0);
    return true;
  }
  sys_unlock(mutex);
  sys_yield();
  sys_lock(mutex);
  return true;
}

double sys_now(void) {
  LARGE_INTEGER ticks, ticks_a_second;
  QueryPerformanceFrequency(&ticks_a_second);
  QueryPerformanceCounter(&ticks);
  return (double)ticks.QuadPart * 1e3 / (double)ticks_a_second.QuadPart;
}

void sys_sleep(double ms) { Sleep((DWORD)ceil(ms)); }
void sys_yield(void) { SwitchToThread(); }
void sys_relax(void) { YieldProcessor(); }

int sys_online_cpus(void) { return (int)GetActiveProcessorCount(ALL_PROCESSOR_GROUPS); }

int sys_usable_cpus(void) {
  static _Atomic int count;
  if (count) return count;
  /* A mask covers one group of 64 processors, so it counts only if it has been narrowed. */
  DWORD_PTR allowed, all;
  bool is_narrowed = GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all) && allowed && allowed != all;
  return count = is_narrowed ? __builtin_popcountll(allowed) : sys_online_cpus();
}

uintptr_t sys_thread_id(void) { return GetCurrentThreadId(); }

typedef struct thread_start {
  void *(*main)(void *);
  void *argument;
} thread_start;

static DWORD WINAPI begin_thread(void *given) {
  thread_start start = *(thread_start *)given;
  free(given);
  start.main(start.argument);
  return 0;
}

/* _beginthreadex would call the loader, which `end_thread` must not. */
bool sys_thread_start(void *(*main)(void *), void *argument) {
  thread_start *start = malloc(sizeof *start);
  if (!start) return false;
  *start = (thread_start){main, argument};
  HANDLE thread =
      CreateThread(NULL, THREAD_STACK_BYTES, begin_thread, start, STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
  if (thread) {
    CloseHandle(thread);
    return true;
  }
  win_note_error();
  free(start);
  return false;
}

/* Only memory limits the threads of Windows. */
int sys_threads_try(int count) { return count; }
int sys_thread_count(void) { return 0; }
double sys_thread_limit(void) { return INFINITY; }
double sys_group_thread_limit(void) { return INFINITY; }

static void (*at_thread_end)(void *);
static BOOLEAN(WINAPI *is_exiting)(void);

/* Windows also calls this for the thread that ends the process. It has killed the others by then, with
   whatever locks they held. Nothing here may call the loader: a thread that holds the loader's lock can be
   waiting for this one. */
static void WINAPI end_thread(void *argument) {
  if (argument && !is_exiting()) at_thread_end(argument);
}

bool sys_at_thread_end(void (*callback)(void *), void *argument) {
  static sys_mutex lock = SYS_MUTEX_INIT;
  static DWORD slot = FLS_OUT_OF_INDEXES;
  sys_lock(&lock);
  if (slot == FLS_OUT_OF_INDEXES) {
    at_thread_end = callback;
    is_exiting = sys_library_symbol(GetModuleHandleW(L"ntdll.dll"), "RtlDllShutdownInProgress");
    slot = FlsAlloc(end_thread);
  }
  bool registered = slot != FLS_OUT_OF_INDEXES && FlsSetValue(slot, argument);
  sys_unlock(&lock);
  return registered;
}

/* Windows ends every other thread before it runs any library's destructors, so those need no guard. */
bool sys_threads_outlive_exit(void) { return false; }
void sys_at_exit(void (*callback)(void)) { (void)callback; }
void sys_first_at_exit(void (*callback)(void *)) { (void)callback; }
