#include "spin.h"

#include "system.h"

/* A spin offers its processor to other threads this often. */
#define YIELD_EVERY_MS 0.005
/* A spin that misses this much time was not merely interrupted: another thread has had its processor. */
#define DISPLACED_MS 0.05
/* Nothing then spins for this many times as long, which bounds what a busy machine loses. */
#define REST_FACTOR 50
#define LONGEST_REST_MS 250

static _Atomic double rest_until;

bool spin_is_free(int threads, double now) {
  static atomic_int processors;
  if (!processors) processors = sys_usable_cpus();
  return threads <= processors && now >= atomic_load_explicit(&rest_until, memory_order_relaxed);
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
    double rest = REST_FACTOR * (now - before);
    rest_until = now + (rest < LONGEST_REST_MS ? rest : LONGEST_REST_MS);
    break;
  }
  return *bell == wanted;
}
