/* exit() runs the vendors' destructors while other threads may be inside their code. The guard runs first:
   it interrupts those threads, waits for them to come out, lets none go back in, and finishes what must not
   be left open. */
#ifndef TENON_EXIT_H
#define TENON_EXIT_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Whatever calls a vendor gives the guard one of these. */
typedef struct exit_hook {
  atomic_bool inside;
  atomic_uintptr_t thread; /* it is the thread that is inside */
  void (*interrupt)(struct exit_hook *hook);
  void (*finish)(struct exit_hook *hook); /* it is called last, unless the thread stays inside */
  struct exit_hook *previous, *next;
} exit_hook;

void exit_hook_add(exit_hook *hook);
void exit_hook_remove(exit_hook *hook);
/* These bracket every use of a vendor's code or memory. No call may follow an exit_enter that returns false.
 */
bool exit_enter(exit_hook *hook);
void exit_leave(exit_hook *hook);

/* On the main thread, this makes the guard the very first thing that exit() runs. */
void exit_guard_main_thread(void);
/* This puts the guard ahead of the destructors known so far, in case the main thread never called us. */
void exit_guard_renew(void);

#endif
