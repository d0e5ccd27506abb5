#define _GNU_SOURCE
#include "service.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "../core/system.h"
#include "guest.h"

/* At most this many connections may be greeting, or waiting for a slot. */
#define MOST_WITHOUT_SLOT 256
#define TICK_MS (HEARTBEAT_MS / 2)

static service_view here;
static guest *guests;
static size_t guest_count;
static int listener = -1, signal_pair[2];
static struct stat socket_file;
static volatile sig_atomic_t stop_signal;
static const int stop_signals[] = {SIGTERM, SIGINT, SIGHUP, SIGQUIT};

static void on_signal(int number) {
  int failure = errno;
  if (number != SIGCHLD) stop_signal = number;
  sys_wake_send(signal_pair[1]);
  errno = failure;
}

void service_handle_stop_signals(void (*terminate)(int), void (*others)(int)) {
  for (size_t i = 0; i < sizeof stop_signals / sizeof *stop_signals; i++)
    sigaction(stop_signals[i], &(struct sigaction){.sa_handler = i ? others : terminate}, NULL);
  signal(SIGPIPE, SIG_IGN);
}

static size_t count_in(guest_state state) {
  size_t count = 0;
  for (size_t i = 0; i < guest_count; i++) count += guests[i].state == state;
  return count;
}

static void accept_clients(void) {
  for (int socket;
       guest_count < here.settings->slots + MOST_WITHOUT_SLOT && (socket = os_accept(listener)) >= 0;) {
    guest *arrived = &guests[guest_count++];
    *arrived = guest_on(socket, &here);
    if (!os_peer_is_this_user(socket))
      guest_dismiss(arrived, &here, TENON_UNSUPPORTED, "The service belongs to another user");
  }
}

static void refuse(guest *self) {
  size_t slots = here.settings->slots, kept = count_in(GUEST_KEPT);
  if (kept)
    guest_dismiss(
        self, &here, TENON_LIMIT_EXCEEDED,
        "All remote model slots are in use: %zu of the service's %zu by models whose clean-up failed. "
        "Stop the other models, and restart the service",
        kept, slots);
  else
    guest_dismiss(self, &here, TENON_LIMIT_EXCEEDED,
                  "All remote model slots are in use: the service has %zu. Close a model, or raise --slots",
                  slots);
}

static void give_slots(void) {
  /* Ids start from the time, so that no id is that of an earlier service's model. */
  static uint64_t last_instance;
  if (!last_instance) last_instance = (uint64_t)time(NULL) << 32 | (uint64_t)(getpid() & 0xffff) << 16;
  size_t waiting = 0;
  for (guest *next = guests; next < guests + guest_count; next++) {
    if (next->state != GUEST_WAITING) continue;
    size_t leaving = count_in(GUEST_LEAVING);
    if (count_in(GUEST_SERVED) + count_in(GUEST_KEPT) + leaving < here.settings->slots)
      guest_start_worker(next, ++last_instance, &here);
    else if (++waiting > leaving)
      refuse(next);
  }
}

static void hear_of_workers(void) {
  char bytes[64];
  while (read(signal_pair[0], bytes, sizeof bytes) > 0) continue;
  int status;
  for (pid_t worker; (worker = waitpid(-1, &status, WNOHANG | WUNTRACED | WCONTINUED)) > 0;)
    for (size_t i = 0; i < guest_count; i++)
      if (guests[i].worker == worker) guest_hear_of_worker(&guests[i], status, &here);
}

static void stop(void) {
  struct stat file;
  /* Someone may have removed the socket, and another service made its own. */
  if (listener >= 0 && !stat(here.settings->path, &file) && file.st_ino == socket_file.st_ino &&
      file.st_dev == socket_file.st_dev)
    unlink(here.settings->path);
  os_close(&listener);
  for (guest *each = guests; each < guests + guest_count; each++) {
    if (each->state == GUEST_KEPT) kill(each->worker, SIGKILL);
    guest_dismiss(each, &here, TENON_OK, "The service was stopped by %s", os_signal_name(stop_signal));
  }
}

static void forget_the_gone(void) {
  size_t kept = 0;
  for (size_t i = 0; i < guest_count; i++) {
    if (guests[i].state == GUEST_GONE)
      guest_close_descriptors(&guests[i]);
    else if (kept++ != i)
      guests[kept - 1] = guests[i];
  }
  guest_count = kept;
}

/* poll refuses more entries than the process may have descriptors, so none is spent on -1. */
static void watch(struct pollfd *watched, nfds_t *count, int descriptor) {
  if (descriptor >= 0) watched[(*count)++] = (struct pollfd){descriptor, POLLIN, 0};
}

static void await_events(struct pollfd *watched, bool can_accept) {
  nfds_t count = 0;
  watch(watched, &count, signal_pair[0]);
  if (can_accept) watch(watched, &count, listener);
  for (const guest *each = guests; each < guests + guest_count; each++) {
    if (!each->has_hung_up) watch(watched, &count, each->control.socket);
    watch(watched, &count, each->lifeline.socket);
    watch(watched, &count, each->output);
  }
  poll(watched, count, guest_count || !can_accept ? TICK_MS : -1);
}

/* A private service has no stderr, and tells its client. */
static _Noreturn void fail_to_start(bool is_shared, int socket) {
  char reason[256];
  int size = snprintf(reason, sizeof reason, "The service could not start: %s\n", sys_last_error());
  if (is_shared)
    sys_write_error(reason, (size_t)size);
  else
    channel_post(socket, &(message_header){.size = (uint32_t)size, ENDED, TENON_LIMIT_EXCEEDED}, reason);
  _exit(1);
}

int service_run(const service_settings *settings, int socket) {
  size_t most = settings->slots + MOST_WITHOUT_SLOT;
  bool is_shared = settings->path[0];
  struct pollfd *watched = calloc(2 + 3 * most, sizeof *watched);
  guests = calloc(most, sizeof *guests);
  if (!watched || !guests || !os_socket_pair(signal_pair)) fail_to_start(is_shared, socket);
  here.settings = settings;
  sigaction(SIGCHLD, &(struct sigaction){.sa_handler = on_signal}, NULL);
  bool is_under_nohup = signal(SIGHUP, SIG_IGN) == SIG_IGN;
  service_handle_stop_signals(is_shared ? on_signal : SIG_IGN, is_shared ? on_signal : SIG_IGN);
  if (is_under_nohup) signal(SIGHUP, SIG_IGN);
  os_unblock_signals();
  if (is_shared) {
    listener = socket;
    stat(settings->path, &socket_file);
  } else {
    /* Its socket closes with its parent, which it can only notice if it is running. */
    os_signal_on_parent_end(SIGCONT);
    guests[guest_count++] = guest_on(socket, &here);
  }

  waking_clock clock = {0};
  for (bool can_accept = true; listener >= 0 || guest_count;) {
    await_events(watched, can_accept);
    here.now = waking_now(&clock);
    errno = EAGAIN;
    if (listener >= 0) accept_clients();
    can_accept = errno != EMFILE && errno != ENFILE && guest_count < most;
    hear_of_workers();
    for (size_t i = 0; i < guest_count; i++) guest_attend(&guests[i], &here);
    if (stop_signal) stop();
    give_slots();
    forget_the_gone();
  }
  free(watched);
  return 0;
}
