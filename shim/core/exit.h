/* exit() runs the vendors' destructors while other threads may be inside their code. The guard runs first:
   it interrupts those threads, waits for them to come out, lets none go back in, and finishes what must not
   be left open. */
#ifndef TENON_EXIT_H
#define TENON_EXIT_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct exit_guest {
  atomic_bool inside;
  atomic_uintptr_t thread; /* the one that is inside */
  void (*interrupt)(struct exit_guest *guest);
  void (*finish)(struct exit_guest *guest); /* called last, unless the guest would not come out */
  struct exit_guest *previous, *next;
} exit_guest;

void exit_guest_add(exit_guest *guest);
void exit_guest_remove(exit_guest *guest);
/* Bracket every use of a vendor's code or memory. If exit_enter returns false, make no call. */
bool exit_enter(exit_guest *guest);
void exit_leave(exit_guest *guest);

/* On the main thread, makes the guard the very first thing that exit() runs. */
void exit_guard_main_thread(void);
/* For a process whose main thread never called us: puts the guard ahead of the destructors known so far. */
void exit_guard_renew(void);

#endif
