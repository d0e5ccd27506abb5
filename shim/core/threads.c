#include "threads.h"

#include <errno.h>
#include <math.h>
#include <stdatomic.h>
#include <stdio.h>

#include "cgroup.h"
#include "report.h"
#include "system.h"

/* Hosts start threads as they go, and crash if they cannot. */
#define SPARE_THREADS 4
/* Room is left for at most this many threads of other claims, since trying each takes time. */
#define MOST_FOR_OTHERS 256
/* A claim that has no room beside the others waits this long for them to end. */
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
  double user_limit = sys_thread_limit(), group_limit = cgroup_thread_limit("");
  if (user_limit < INFINITY) snprintf(by_user, sizeof by_user, "%.0f", user_limit);
  if (group_limit < INFINITY) snprintf(by_group, sizeof by_group, "%.0f", group_limit);
  snprintf(
      text, sizeof text,
      "the system's limit on threads is reached (`ulimit -u` is %s, and the control group's pids.max %s)",
      by_user, by_group);
  errno = EAGAIN;
  return text;
}

/* This returns how many of `count` could start. Other claims' threads may be running already, so those count
   only while they can be waited for. */
static int find_room(int count) {
  int others = smaller(claimed, MOST_FOR_OTHERS);
  int room = sys_threads_try(count + others + SPARE_THREADS) - SPARE_THREADS;
  if (room >= count + others || !others) return room;
  for (double deadline = sys_now() + PATIENCE_MS; claimed && sys_now() < deadline;) sys_sleep(1);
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
