#define _GNU_SOURCE
#include "lifeline.h"

#include <math.h>
#include <unistd.h>

#include "channel.h"

static channel from_service;
static session *model;
static int work_socket;

static sys_mutex lock = SYS_MUTEX_INIT;
static uint64_t current;  /* 0 between requests */
static uint64_t unwanted; /* it can come before its request, which has another socket */
static bool has_left;

static void apply_locked(void) { job_interrupt(model, current && (has_left || current == unwanted)); }

static void *listen_to_service(void *unused) {
  (void)unused;
  while (channel_await(&from_service, INFINITY) == CHANNEL_MESSAGE) {
    sys_lock(&lock);
    if (from_service.header.kind == INTERRUPT) unwanted = from_service.header.sequence;
    if (from_service.header.kind == LEAVE) {
      has_left = true;
      os_shut_down(work_socket);
    }
    apply_locked();
    sys_unlock(&lock);
  }
  _exit(1);
}

bool lifeline_start(int lifeline, session *interrupted, int work) {
  from_service = channel_on(lifeline, 0);
  model = interrupted;
  work_socket = work;
  return sys_thread_start(listen_to_service, NULL);
}

void lifeline_begin(uint64_t sequence) {
  sys_lock(&lock);
  current = sequence;
  apply_locked();
  sys_unlock(&lock);
}

void lifeline_end(void) { lifeline_begin(0); }
