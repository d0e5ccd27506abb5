/* Waking a thread that sleeps takes tens of microseconds, so both sides of a hand-off first wait awake. They
   do so only while a processor is spare, since spinning would otherwise take time from real work. */
#ifndef TENON_SPIN_H
#define TENON_SPIN_H

#include <stdatomic.h>
#include <stdbool.h>

/* This says whether so many threads can each have a processor, as far as recent spins have shown. */
bool spin_is_free(int threads, double now);
/* This waits for `bell` to reach `wanted`, until sys_now reaches `deadline`. It returns whether it did.
   It ends early if another thread turns out to want this processor. */
bool spin_until_rung(const atomic_uint *bell, unsigned wanted, double now, double deadline);

#endif
