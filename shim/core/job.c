/* A job is an operation off the JavaScript thread. Each session starts a thread when it needs one, so a long
   job never waits behind another model's, and the thread ends when it has been idle for a while. */
#include "session.h"

#define IDLE_MS 5000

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

/* This is called, and returns, with the lock held. */
static void do_job(session *self) {
  tenon_operation operation = self->operation;
  int wake_fd = self->wake_fd;
  self->job = JOB_RUNNING;
  sys_unlock(&self->lock);

  double start = sys_now();
  tenon_status status = operation_perform(self, operation);
  double elapsed_ms = sys_now() - start;
  if (operation == TENON_RUN || operation == TENON_READ_KEPT) table_let_go(&self->table);

  sys_lock(&self->lock);
  self->status = status;
  self->elapsed_ms = elapsed_ms;
  self->job = JOB_DONE;
  sys_unlock(&self->lock);
  sys_notify(&self->changed);
  if (wake_fd >= 0) sys_wake_send(wake_fd);
  sys_lock(&self->lock);
}

static void *serve(void *argument) {
  session *self = argument;
  log_direct_to(&self->owner->logs);
  sys_lock(&self->lock);
  for (double idle_until = sys_now() + IDLE_MS; !self->abandoned;) {
    if (self->job == JOB_WAITING) {
      do_job(self);
      idle_until = self->operation == TENON_CLOSE ? 0 : sys_now() + IDLE_MS;
    } else if (!sys_wait(&self->changed, &self->lock, idle_until)) {
      break;
    }
  }
  bool abandoned = self->abandoned;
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

int32_t tenon_submit(int32_t handle, int32_t operation, int32_t wake_fd) {
  session *self;
  tenon_status status = session_get_idle(handle, &self);
  if (status) return status;
  if ((status = operation_begin(self, operation, true)))
    return realm_reply(self->owner, status, &self->report);

  sys_lock(&self->lock);
  if ((self->busy = ensure_thread_locked(self))) {
    self->operation = (tenon_operation)operation;
    self->wake_fd = wake_fd;
    self->job = JOB_WAITING;
  }
  sys_unlock(&self->lock);
  if (!self->busy) {
    status = realm_fail(TENON_LIMIT_EXCEEDED, "Cannot start a thread: %s", sys_last_error());
    table_let_go(&self->table);
    request_clear(&self->request);
    return status;
  }
  sys_notify(&self->changed);
  return TENON_OK;
}

int32_t tenon_finish(int32_t handle, double wait_ms) {
  session *self = session_get(handle);
  if (!self) return TENON_CLOSED;
  if (!self->busy) return realm_fail(TENON_INVALID_ARGUMENT, "The session has no job");
  double deadline = sys_now() + wait_ms;
  sys_lock(&self->lock);
  while (self->job != JOB_DONE && sys_wait(&self->changed, &self->lock, deadline)) continue;
  if (self->job == JOB_DONE) {
    self->job = JOB_NONE;
    self->busy = false;
    interrupt_locked(self, false);
  }
  sys_unlock(&self->lock);
  if (self->busy) return TENON_PENDING;
  if (self->operation == TENON_RUN && !self->status) table_write_elapsed(&self->table, self->elapsed_ms);
  return operation_end(self, self->operation, self->status);
}

int32_t tenon_interrupt(int32_t handle) {
  session *self = session_get(handle);
  if (self && self->busy) job_interrupt(self, true);
  return self ? TENON_OK : TENON_CLOSED;
}
