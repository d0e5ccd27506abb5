/* A session is one model in one backend, with the thread that does its jobs. */
#ifndef TENON_SESSION_H
#define TENON_SESSION_H

#include "../tenon.h"
#include "exit.h"
#include "footprint.h"
#include "kept.h"
#include "realm.h"
#include "request.h"
#include "runtime.h"
#include "slot-table.h"
#include "system.h"
#include "threads.h"

typedef enum job_state { JOB_NONE, JOB_WAITING, JOB_RUNNING, JOB_DONE } job_state;

typedef struct session {
  exit_hook hook; /* it is first, so that the exit guard's pointer is the session's */
  realm *owner;
  atomic_int references;       /* the handle, and the thread */
  bool busy;                   /* the JavaScript thread's own: a job was submitted and is not yet finished */
  struct session *next_orphan; /* job.c's */

  /* These belong to whoever is performing an operation: the thread while busy, otherwise JavaScript's. */
  const runtime *runtime;
  void *model;
  bool loaded, has_run;
  bool trims_heap; /* after a load and a close; Init's "trim" option sets it */
  request request;
  request borrowed; /* files that the model still reads */
  uint64_t stamp;   /* of those files, before the load */
  thread_need threads;
  footprint footprint;
  slot_table table;
  tenon_report report;

  sys_mutex kept_lock; /* JavaScript's thread reads kept values during a job too */
  exit_hook reader;    /* it is inside while it does so */
  kept_store kept;

  sys_mutex lock; /* guards the rest */
  sys_condition changed;
  void *interruptible; /* the model, except while it is made or destroyed */
  bool interrupted, has_thread, abandoned;
  job_state job;
  tenon_operation operation;
  int wake_fd;
  tenon_status status;
  double submitted_at, elapsed_ms;
  unsigned submitted; /* it counts the jobs */

  /* These follow `submitted` as a job is handed over and as it ends. Each changes only once the lock is free,
     so that a thread which spins on it does not then sleep on the lock. */
  atomic_uint rung, finished;
} session;

/* If there is no such session, this leaves a message and returns NULL. */
session *session_get(int32_t handle);
/* This does the same, and also refuses a busy one. */
tenon_status session_get_idle(int32_t handle, session **self);
void session_release(session *self);

/* These are in operation.c. An operation begins and ends on the JavaScript thread, and is performed on
   either. */
tenon_status operation_begin(session *self, int32_t operation, bool as_job);
tenon_status operation_perform(session *self, tenon_operation operation);
int32_t operation_end(session *self, tenon_operation operation, tenon_status status);
/* The exit guard calls this once no other thread can perform an operation. */
void operation_close_at_exit(session *self);

/* job.c */
void job_interrupt(session *self, bool stop);
/* This takes over the handle's reference, and closes the model once any job has stopped. */
void job_abandon(session *self);

#endif
