/* A job is an operation off the JavaScript thread. Each session starts a thread when it needs one, so a long
   job never waits behind another model's, and the thread ends when it has been idle for a while. */
#include "session.h"
#include "spin.h"

#define IDLE_MS 5000
/* The thread stays awake this long after a job, if the last one followed its forerunner as soon. */
#define AWAKE_MS 0.3
/* tenon_start_run waits this long for a run, if the last one was shorter. That saves a second FFI call. */
#define TINY_MS 0.02
/* tenon_poll waits awake for this long. If it must sleep, it does so until the job is LONGEST_NAP_MS old. */
#define POLL_MS 0.25
#define LONGEST_NAP_MS 1

/* This many jobs of the whole process are waiting or running. */
static atomic_int active_count;

static void interrupt_locked(session *self, bool stop) {
  if (self->interrupted == stop) return;
  self->interrupted = stop;
  if (self->interruptible) self->runtime->backend.interrupt(self->interruptible, stop);
}

void job_interrupt(session *self, bool stop) {
  sys_lock(&self->lock);
  interrupt_locked(self, stop);
  sys_unlock(&self->lock);
}

/* This is called, and returns, with the lock held. It gives the time at which the job ended. */
static double do_job(session *self, double last_end) {
  tenon_operation operation = self->operation;
  unsigned submitted = self->submitted;
  bool was_prompt = self->submitted_at - last_end < AWAKE_MS;
  self->job = JOB_RUNNING;
  sys_unlock(&self->lock);

  double start = sys_now();
  tenon_status status = operation_perform(self, operation);
  double end = sys_now();
  if (operation == TENON_RUN || operation == TENON_READ_KEPT) table_let_go(&self->table);

  sys_lock(&self->lock);
  self->status = status;
  self->elapsed_ms = end - start;
  int wake_fd = self->wake_fd;
  self->job = JOB_DONE;
  sys_unlock(&self->lock);
  int others = --active_count;
  self->finished = submitted;
  sys_notify(&self->changed);
  if (wake_fd >= 0) sys_wake_send(wake_fd);
  /* This thread and JavaScript's each need a processor. */
  if (operation == TENON_RUN && was_prompt && spin_is_free(others + 2, end))
    spin_until_rung(&self->rung, submitted + 1, sys_now(), end + AWAKE_MS);
  sys_lock(&self->lock);
  return end;
}

static void *serve(void *argument) {
  session *self = argument;
  log_direct_to(&self->owner->logs);
  sys_lock(&self->lock);
  for (double last_end = 0, idle_until = sys_now() + IDLE_MS; !self->abandoned;) {
    if (self->job == JOB_WAITING) {
      last_end = do_job(self, last_end);
      idle_until = self->operation == TENON_CLOSE ? 0 : last_end + IDLE_MS;
    } else if (!sys_wait(&self->changed, &self->lock, idle_until)) {
      break;
    }
  }
  bool abandoned = self->abandoned;
  if (self->job == JOB_WAITING) active_count--;
  self->has_thread = false;
  sys_unlock(&self->lock);

  if (abandoned && operation_perform(self, TENON_CLOSE)) log_write(TENON_LOG_ERROR, self->report.error);
  log_direct_to(NULL);
  session_release(self);
  return NULL;
}

static bool ensure_thread_locked(session *self) {
  if (self->has_thread) return true;
  atomic_fetch_add(&self->references, 1);
  self->has_thread = sys_thread_start(serve, self);
  if (!self->has_thread) atomic_fetch_sub(&self->references, 1);
  return self->has_thread;
}

/* This returns false if no thread could be had. It never closes the model itself: this thread may be ending,
   with the vendor's thread-locals already gone. */
static bool close_in_background(session *self) {
  sys_lock(&self->lock);
  self->abandoned = true;
  if (self->busy) interrupt_locked(self, true);
  bool is_in_hand = self->has_thread || !self->model || ensure_thread_locked(self);
  sys_unlock(&self->lock);
  sys_notify(&self->changed);
  return is_in_hand;
}

void job_abandon(session *self) {
  /* These sessions could get no thread. They are tried again along with the next. */
  static _Atomic(session *) orphans;
  self->next_orphan = atomic_exchange(&orphans, NULL);
  for (session *next; self; self = next) {
    next = self->next_orphan;
    if (close_in_background(self)) {
      session_release(self);
      continue;
    }
    self->next_orphan = atomic_load(&orphans);
    while (!atomic_compare_exchange_weak(&orphans, &self->next_orphan, self)) continue;
  }
}

static int32_t submit(session *self, int32_t operation, int32_t wake_fd) {
  tenon_status status = operation_begin(self, operation, true);
  if (status) return realm_reply(self->owner, status, &self->report);

  double now = sys_now();
  sys_lock(&self->lock);
  if ((self->busy = ensure_thread_locked(self))) {
    self->operation = (tenon_operation)operation;
    self->wake_fd = wake_fd;
    self->job = JOB_WAITING;
    self->submitted_at = now;
    self->submitted++;
    active_count++;
  }
  sys_unlock(&self->lock);
  if (!self->busy) {
    status = realm_fail(TENON_LIMIT_EXCEEDED, "Cannot start a thread: %s", threads_last_error());
    table_let_go(&self->table);
    request_clear(&self->request);
    return status;
  }
  self->rung = self->submitted;
  sys_notify(&self->changed);
  return TENON_OK;
}

int32_t tenon_submit(int32_t handle, int32_t operation, int32_t wake_fd) {
  session *self;
  tenon_status status = session_get_idle(handle, &self);
  return status ? (int32_t)status : submit(self, operation, wake_fd);
}

/* This waits awake, if a processor is spare for that, and returns whether the job is done. */
static bool spin_for_job(session *self, double now, double ms) {
  return spin_is_free(active_count + 1, now) &&
         spin_until_rung(&self->finished, self->submitted, now, now + ms);
}

/* This sleeps until the job is done or `deadline`. A job that is left pending will wake `*wake_fd`, if given.
 */
static int32_t finish(session *self, double deadline, const int32_t *wake_fd) {
  sys_lock(&self->lock);
  while (self->job != JOB_DONE && sys_wait(&self->changed, &self->lock, deadline)) continue;
  if (self->job == JOB_DONE) {
    self->job = JOB_NONE;
    self->busy = false;
    interrupt_locked(self, false);
  } else if (wake_fd) {
    self->wake_fd = *wake_fd;
  }
  sys_unlock(&self->lock);
  if (self->busy) return TENON_PENDING;
  if (self->operation == TENON_RUN && !self->status) table_write_elapsed(&self->table, self->elapsed_ms);
  return operation_end(self, self->operation, self->status);
}

static bool nap_for_job(session *self, double deadline) {
  sys_lock(&self->lock);
  while (self->job != JOB_DONE && sys_wait(&self->changed, &self->lock, deadline)) continue;
  bool is_done = self->job == JOB_DONE;
  sys_unlock(&self->lock);
  return is_done;
}

int32_t tenon_start_run(int32_t handle) {
  session *self;
  int32_t status = session_get_idle(handle, &self);
  if (status) return status;
  bool was_tiny = self->elapsed_ms < TINY_MS;
  /* With one processor nothing can run beside the job, so tenon_poll's nap is taken here, in one FFI call. */
  bool naps = self->elapsed_ms < POLL_MS && sys_usable_cpus() == 1 && !active_count;
  if ((status = submit(self, TENON_RUN, -1))) return status;
  bool is_done = naps ? nap_for_job(self, self->submitted_at + LONGEST_NAP_MS)
                      : was_tiny && spin_for_job(self, self->submitted_at, TINY_MS);
  return is_done && !self->status ? finish(self, 0, NULL) : TENON_PENDING;
}

static int32_t get_busy(int32_t handle, session **self) {
  if (!(*self = session_get(handle))) return TENON_CLOSED;
  return (*self)->busy ? TENON_OK : realm_fail(TENON_INVALID_ARGUMENT, "The session has no job");
}

int32_t tenon_poll(int32_t handle, int32_t wake_fd) {
  session *self;
  int32_t status = get_busy(handle, &self);
  if (status) return status;
  /* While this thread is watching, the job need not wake the event loop. */
  static const int32_t NOBODY = -1;
  if ((status = finish(self, 0, &NOBODY)) != TENON_PENDING) return status;
  double now = sys_now();
  bool is_awake = spin_is_free(active_count + 1, now);
  if (is_awake) spin_for_job(self, now, POLL_MS);
  /* A nap would keep this thread from any other job that ends. */
  bool naps = !is_awake && active_count <= 1;
  status = finish(self, naps ? self->submitted_at + LONGEST_NAP_MS : 0, &wake_fd);
  return status == TENON_PENDING && is_awake ? TENON_SOON : status;
}

/* A job in a service is not counted here, but it needs a processor too. */
int32_t tenon_may_spin(void) {
  int jobs = active_count;
  return spin_is_free((jobs ? jobs : 1) + 1, sys_now());
}

int32_t tenon_finish(int32_t handle, double wait_ms) {
  session *self;
  int32_t status = get_busy(handle, &self);
  return status ? status : finish(self, wait_ms > 0 ? sys_now() + wait_ms : 0, NULL);
}

int32_t tenon_interrupt(int32_t handle) {
  session *self = session_get(handle);
  if (self && self->busy) job_interrupt(self, true);
  return self ? TENON_OK : TENON_CLOSED;
}
