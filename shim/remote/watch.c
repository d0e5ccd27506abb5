#define _GNU_SOURCE
#include <signal.h>
#include <sys/wait.h>

#include "link.h"
#include "service.h"

/* This returns once the service has ended the link, has gone, or is silent. */
static void exchange_heartbeats(service_link *self) {
  channel *control = &self->control;
  waking_clock clock = {0};
  double silent_at = FIRST_GRACE_MS, next_beat = 0;
  for (double now = waking_now(&clock); now < silent_at;) {
    if (now >= next_beat) {
      channel_post(control->socket, &(message_header){.kind = HEARTBEAT}, NULL);
      next_beat = now + HEARTBEAT_MS;
    }
    channel_state state = channel_await(control, sys_now() + next_beat - now + 1);
    now = waking_now(&clock);
    if (state == CHANNEL_WAITING) continue;
    if (state == CHANNEL_CLOSED) return;
    if (state == CHANNEL_MESSAGE && control->header.kind == HEARTBEAT) {
      silent_at = now + LATER_GRACE_MS;
    } else if (state == CHANNEL_MESSAGE && control->header.kind == ENDED) {
      self->refusal = control->header.flags <= TENON_OUT_OF_MEMORY ? control->header.flags : TENON_OK;
      link_give_reason(self, "%s", channel_text(control));
      return;
    } else if (state == CHANNEL_NO_MEMORY) {
      link_give_reason(self, "The service has given up the model, and there is no memory for its reason");
      return;
    } else {
      link_give_reason(self, "What listens there does not speak the protocol of Tenon's service");
      return;
    }
  }
  link_give_reason(self, "The service stopped sending heartbeats");
}

/* It ends its worker first, unless it has to be killed. */
static void reap_private_service(service_link *self) {
  double deadline = sys_now() + PRIVATE_PATIENCE_MS + LATER_GRACE_MS;
  int status;
  pid_t reaped;
  while ((reaped = waitpid(self->service, &status, WNOHANG)) == 0) {
    kill(self->service, sys_now() < deadline ? SIGCONT : SIGKILL);
    sys_sleep(0.2);
  }
  if (reaped < 0) return;
  char how[64];
  os_describe_status(status, how, sizeof how);
  link_give_reason(self, "The service (process %d) %s", (int)self->service, how);
}

void *link_watch(void *argument) {
  service_link *self = argument;
  exchange_heartbeats(self);
  os_shut_down(self->control.socket);
  os_shut_down(self->work.socket);
  if (self->service) reap_private_service(self);
  link_give_reason(self, "The service has gone without a word, as it does when it is killed");

  sys_lock(&self->lock);
  self->has_ended = true;
  if (self->news >= 0) sys_wake_send(self->news);
  sys_unlock(&self->lock);
  sys_notify(&self->changed);
  link_release(self);
  return NULL;
}
