#include "spin.h"

#include "system.h"

/* A spin offers its processor to other threads this often. */
#define YIELD_EVERY_MS 0.005
/* A spin that misses this much time was not merely interrupted: another thread has had its processor. */
#define DISPLACED_MS 0.05
/* Such a loss counts for at most this long, since the whole process may have been stopped. */
#define LONGEST_LOSS_MS 4
/* Each loss puts off spinning by this many times its length, which bounds what a busy machine loses. */
#define REST_FACTOR 50
/* Spinning that goes well saves up to this much against that, so that one stray loss changes nothing. */
#define CREDIT_MS 400

static _Atomic double rest_until;

bool spin_is_free(int threads, double now) {
  static atomic_int processors;
  if (!processors) processors = sys_usable_cpus();
  return threads <= processors && now >= atomic_load_explicit(&rest_until, memory_order_relaxed);
}

static void note_loss(double now, double ms) {
  double start = rest_until;
  if (start < now - CREDIT_MS) start = now - CREDIT_MS;
  rest_until = start + REST_FACTOR * (ms < LONGEST_LOSS_MS ? ms : LONGEST_LOSS_MS);
}

bool spin_until_rung(const atomic_uint *bell, unsigned wanted, double now, double deadline) {
  for (double yield_at = now + YIELD_EVERY_MS; *bell != wanted && now < deadline;) {
    double before = now;
    if (now < yield_at) {
      sys_relax();
    } else {
      sys_yield();
      yield_at = now + YIELD_EVERY_MS;
    }
    now = sys_now();
    if (now - before < DISPLACED_MS) continue;
    note_loss(now, now - before);
    break;
  }
  return *bell == wanted;
}
