#include "exit.h"

#include "system.h"

/* An operator that ignores interruption delays the exit by at most this. */
#define EXIT_WAIT_MS 30000
/* A thread that met the exit waits this long to be ended, rather than hand JavaScript an error to print. */
#define PARK_MS 5000
/* atexit cannot forget a handler, and vendors register their destructors early on. */
#define MOST_RENEWALS 4096

static sys_mutex lock = SYS_MUTEX_INIT;
static exit_guest *guests;
static atomic_bool exiting;
static atomic_int renewals;

void exit_guest_add(exit_guest *guest) {
  sys_lock(&lock);
  guest->next = guests;
  if (guests) guests->previous = guest;
  guests = guest;
  sys_unlock(&lock);
}

void exit_guest_remove(exit_guest *guest) {
  sys_lock(&lock);
  *(guest->previous ? &guest->previous->next : &guests) = guest->next;
  if (guest->next) guest->next->previous = guest->previous;
  sys_unlock(&lock);
}

bool exit_enter(exit_guest *guest) {
  atomic_store_explicit(&guest->thread, sys_thread_id(), memory_order_relaxed);
  atomic_store(&guest->inside, true);
  if (!atomic_load(&exiting)) return true;
  exit_leave(guest);
  return false;
}

void exit_leave(exit_guest *guest) {
  atomic_store_explicit(&guest->inside, false, memory_order_release);
  if (atomic_load_explicit(&exiting, memory_order_relaxed)) sys_sleep(PARK_MS);
}

/* A vendor that itself calls exit() will never come out. */
static bool is_this_thread(exit_guest *guest) { return atomic_load(&guest->thread) == sys_thread_id(); }

static bool interrupt_those_inside(void) {
  bool any = false;
  sys_lock(&lock);
  for (exit_guest *guest = guests; guest; guest = guest->next) {
    if (!atomic_load(&guest->inside) || is_this_thread(guest)) continue;
    guest->interrupt(guest);
    any = true;
  }
  sys_unlock(&lock);
  return any;
}

/* A thread that is being turned away is inside for a moment. */
static void finish(exit_guest *guest, double deadline) {
  while (atomic_load(&guest->inside)) {
    if (is_this_thread(guest) || sys_now() >= deadline) return;
    sys_sleep(0.5);
  }
  guest->finish(guest);
}

static void guard(void) {
  if (atomic_exchange(&exiting, true)) return;
  double deadline = sys_now() + EXIT_WAIT_MS;
  while (interrupt_those_inside() && sys_now() < deadline) sys_sleep(0.5);
  sys_lock(&lock);
  for (exit_guest *guest = guests; guest; guest = guest->next) finish(guest, deadline);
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
