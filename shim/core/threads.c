#include "threads.h"

#include <errno.h>
#include <math.h>
#include <stdatomic.h>
#include <stdio.h>

#include "report.h"
#include "system.h"

/* Hosts start threads as they go, and crash if they cannot. */
#define SPARE_THREADS 4
/* Room is left for at most this many threads of other claims, since trying each takes time. */
#define MOST_FOR_OTHERS 256
/* Other processes count too, so a limit is near if it leaves this one fewer than this. */
#define NEAR_THREADS 512
/* A claim waits at most this long for the others to end. */
#define PATIENCE_MS 5000

static sys_mutex lock = SYS_MUTEX_INIT;
static atomic_int claimed;
/* The vendors have this many threads for this one. */
static _Thread_local int team;

static int smaller(int a, int b) { return a < b ? a : b; }

const char *threads_last_error(void) {
  static _Thread_local char text[256];
  if (errno != EAGAIN) return sys_last_error();
  char by_user[32] = "unlimited", by_group[32] = "unlimited";
  double user_limit = sys_thread_limit(), group_limit = sys_group_thread_limit();
  errno = EAGAIN;
  if (user_limit == INFINITY && group_limit == INFINITY)
    return "the system has no thread to give, or no memory for its stack; a container may limit its pids";
  if (user_limit < INFINITY) snprintf(by_user, sizeof by_user, "%.0f", user_limit);
  if (group_limit < INFINITY) snprintf(by_group, sizeof by_group, "%.0f", group_limit);
  snprintf(
      text, sizeof text,
      "the system's limit on threads is reached (`ulimit -u` is %s, and the control group's pids.max %s)",
      by_user, by_group);
  errno = EAGAIN;
  return text;
}

static void await_other_claims(void) {
  for (double deadline = sys_now() + PATIENCE_MS; claimed && sys_now() < deadline;) sys_sleep(1);
}

/* This returns how many of `count` could start. A trial that fails has left no room for anybody for a moment.
   So near a limit that is known it waits for the other claims, and is not made if it cannot succeed. */
static int find_room(int count) {
  double by_user = sys_thread_limit(), by_group = sys_group_thread_limit();
  double limit = by_user < by_group ? by_user : by_group;
  if (limit < sys_thread_count() + count + claimed + NEAR_THREADS) await_other_claims();
  double most = limit - sys_thread_count() - SPARE_THREADS;
  errno = EAGAIN;
  if (most < count) return (int)most;
  int others = limit < sys_thread_count() + count + NEAR_THREADS ? 0 : smaller(claimed, MOST_FOR_OTHERS);
  int room = sys_threads_try(count + others + SPARE_THREADS) - SPARE_THREADS;
  if (room >= count + others || !others) return room;
  await_other_claims();
  return sys_threads_try(count + SPARE_THREADS) - SPARE_THREADS;
}

tenon_status threads_claim(thread_need need, thread_claim *claim, tenon_report *report) {
  int count = need.is_per_caller ? need.count - team : need.count;
  *claim = (thread_claim){0};
  if (count <= 0) return TENON_OK;
  sys_lock(&lock);
  int room = find_room(count), failure = errno;
  if (room >= count) claimed += count;
  sys_unlock(&lock);
  errno = failure;
  if (room < count)
    return report_fail(report, TENON_LIMIT_EXCEEDED,
                       "The model needs %d more threads, and %d can start: %s. Raise that limit, or lower "
                       "`threads`",
                       count, room > 0 ? room : 0, threads_last_error());
  *claim = (thread_claim){count, need.is_per_caller ? sys_thread_count() : 0};
  return TENON_OK;
}

void threads_settle(thread_claim claim, bool was_run) {
  if (!claim.count) return;
  int started = was_run ? claim.count : claim.running ? sys_thread_count() - claim.running : 0;
  if (started > 0) team += smaller(started, claim.count);
  claimed -= claim.count;
}
