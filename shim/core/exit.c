#include "exit.h"

#include "system.h"

/* An operator that ignores interruption delays the exit by at most this. */
#define EXIT_WAIT_MS 30000
/* A thread that met the exit waits this long to be ended, rather than hand JavaScript an error to print. */
#define PARK_MS 5000
/* atexit cannot forget a handler, and vendors register their destructors early on. */
#define MOST_RENEWALS 4096

static sys_mutex lock = SYS_MUTEX_INIT;
static exit_hook *hooks;
static atomic_bool exiting;
static atomic_int renewals;

void exit_hook_add(exit_hook *hook) {
  sys_lock(&lock);
  hook->next = hooks;
  if (hooks) hooks->previous = hook;
  hooks = hook;
  sys_unlock(&lock);
}

void exit_hook_remove(exit_hook *hook) {
  sys_lock(&lock);
  *(hook->previous ? &hook->previous->next : &hooks) = hook->next;
  if (hook->next) hook->next->previous = hook->previous;
  sys_unlock(&lock);
}

bool exit_enter(exit_hook *hook) {
  atomic_store_explicit(&hook->thread, sys_thread_id(), memory_order_relaxed);
  atomic_store(&hook->inside, true);
  if (!atomic_load(&exiting)) return true;
  exit_leave(hook);
  return false;
}

void exit_leave(exit_hook *hook) {
  atomic_store_explicit(&hook->inside, false, memory_order_release);
  if (atomic_load_explicit(&exiting, memory_order_relaxed)) sys_sleep(PARK_MS);
}

/* A vendor that itself calls exit() will never come out. */
static bool is_this_thread(exit_hook *hook) { return atomic_load(&hook->thread) == sys_thread_id(); }

static bool interrupt_those_inside(void) {
  bool any = false;
  sys_lock(&lock);
  for (exit_hook *hook = hooks; hook; hook = hook->next) {
    if (!atomic_load(&hook->inside) || is_this_thread(hook)) continue;
    hook->interrupt(hook);
    any = true;
  }
  sys_unlock(&lock);
  return any;
}

/* A thread that is being turned away is inside for a moment. */
static void finish(exit_hook *hook, double deadline) {
  while (atomic_load(&hook->inside)) {
    if (is_this_thread(hook) || sys_now() >= deadline) return;
    sys_sleep(0.5);
  }
  hook->finish(hook);
}

static void guard(void) {
  if (atomic_exchange(&exiting, true)) return;
  double deadline = sys_now() + EXIT_WAIT_MS;
  while (interrupt_those_inside() && sys_now() < deadline) sys_sleep(0.5);
  sys_lock(&lock);
  for (exit_hook *hook = hooks; hook; hook = hook->next) finish(hook, deadline);
  sys_unlock(&lock);
}

static void guard_with_argument(void *unused) {
  (void)unused;
  guard();
}

void exit_guard_main_thread(void) { sys_first_at_exit(guard_with_argument); }

void exit_guard_renew(void) {
  if (atomic_load(&exiting) || atomic_load(&renewals) >= MOST_RENEWALS) return;
  atomic_fetch_add(&renewals, 1);
  sys_at_exit(guard);
}
