/* Vendors hang, abort or exit if a thread of their pool cannot start. So the core first tries that itself. */
#ifndef TENON_THREADS_H
#define TENON_THREADS_H

#include "../backend.h"

typedef struct thread_need {
  int count;          /* a run uses this many beside the one that calls the vendor */
  bool is_per_caller; /* each calling thread gets its own, as with OpenMP */
} thread_need;

/* A claim lasts for a call in which a vendor may start threads. Other claims leave room for those. */
typedef struct thread_claim {
  int count;
  int running; /* the process had this many threads before, if they are to be counted afterwards */
} thread_claim;

/* This fails unless the threads that this thread still needs can start. threads_settle follows a success. */
tenon_status threads_claim(thread_need need, thread_claim *claim, tenon_report *report);
/* After a load, some of the threads may be yet to start. After a run, all that it needs are there. */
void threads_settle(thread_claim claim, bool was_run);

/* This is sys_last_error for a thread or a process that did not start. It also names the limits. */
const char *threads_last_error(void);

#endif
