#define _GNU_SOURCE
#define _DARWIN_C_SOURCE
#include "os.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __APPLE__
extern char ***_NSGetEnviron(void);
#define environ (*_NSGetEnviron())
#define SOCK_CLOEXEC 0
#define MSG_CMSG_CLOEXEC 0
#else
#include <sys/prctl.h>
#include <sys/syscall.h>
#endif

#ifndef MSG_NOSIGNAL
#define MSG_NOSIGNAL 0
#endif

typedef union ancillary {
  struct cmsghdr alignment;
  /* macOS installs even those descriptors that do not fit, so this holds more than are wanted. */
  char bytes[CMSG_SPACE(256 * sizeof(int))];
} ancillary;

void os_set_inherited(int descriptor, bool is_inherited) {
  if (descriptor >= 0) fcntl(descriptor, F_SETFD, is_inherited ? 0 : FD_CLOEXEC);
}

static int prepared(int socket) {
  if (socket < 0) return -1;
  os_set_inherited(socket, false);
  fcntl(socket, F_SETFL, O_NONBLOCK);
#ifdef SO_NOSIGPIPE
  setsockopt(socket, SOL_SOCKET, SO_NOSIGPIPE, &(int){1}, sizeof(int));
#endif
  return socket;
}

void os_close(int *descriptor) {
  int failure = errno;
  if (*descriptor >= 0) close(*descriptor);
  *descriptor = -1;
  errno = failure;
}

/* Given SHUT_RDWR, macOS does not go on to the writing side if the reading side is shut already. */
void os_shut_down(int socket) {
  shutdown(socket, SHUT_RD);
  shutdown(socket, SHUT_WR);
}

bool os_pipe(int ends[2]) {
  if (pipe(ends)) return false;
  for (int i = 0; i < 2; i++) os_set_inherited(ends[i], false);
  return fcntl(ends[0], F_SETFL, O_NONBLOCK) == 0;
}

bool os_socket_pair(int ends[2]) {
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends)) return false;
  return prepared(ends[0]) >= 0 && prepared(ends[1]) >= 0;
}

static int socket_for(const char *path, struct sockaddr_un *address) {
  *address = (struct sockaddr_un){.sun_family = AF_UNIX};
  errno = ENAMETOOLONG;
  if (strlen(path) >= sizeof address->sun_path) return -1;
  strcpy(address->sun_path, path);
  return prepared(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
}

int os_connect(const char *path) {
  struct sockaddr_un address;
  int self = socket_for(path, &address);
  if (self >= 0 && connect(self, (struct sockaddr *)&address, sizeof address)) os_close(&self);
  return self;
}

/* Nobody can connect before it listens. */
int os_listen(const char *path) {
  struct sockaddr_un address;
  int self = socket_for(path, &address);
  if (self >= 0 && (bind(self, (struct sockaddr *)&address, sizeof address) || chmod(path, 0600) ||
                    listen(self, SOMAXCONN)))
    os_close(&self);
  return self;
}

int os_accept(int listener) { return prepared(accept(listener, NULL, NULL)); }

bool os_peer_is_this_user(int socket) {
#ifdef __APPLE__
  uid_t user;
  gid_t group;
  return getpeereid(socket, &user, &group) == 0 && user == geteuid();
#else
  struct ucred peer;
  socklen_t size = sizeof peer;
  return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid();
#endif
}

ssize_t os_send(int socket, struct iovec *parts, int count, const descriptors *with) {
  struct msghdr message = {.msg_iov = parts, .msg_iovlen = count};
  ancillary extra;
  if (with && with->count) {
    size_t size = with->count * sizeof(int);
    message.msg_control = memset(extra.bytes, 0, CMSG_SPACE(size));
    message.msg_controllen = CMSG_SPACE(size);
    struct cmsghdr *part = CMSG_FIRSTHDR(&message);
    part->cmsg_level = SOL_SOCKET;
    part->cmsg_type = SCM_RIGHTS;
    part->cmsg_len = CMSG_LEN(size);
    memcpy(CMSG_DATA(part), with->each, size);
  }
  ssize_t sent = sendmsg(socket, &message, MSG_NOSIGNAL | MSG_DONTWAIT);
  /* macOS says this when the socket has no room left for the descriptors. */
  if (sent < 0 && errno == EMSGSIZE && message.msg_control) errno = EAGAIN;
  return sent;
}

ssize_t os_receive(int socket, void *data, size_t size, descriptors *with) {
  ancillary extra;
  struct msghdr message = {.msg_iov = &(struct iovec){data, size},
                           .msg_iovlen = 1,
                           .msg_control = extra.bytes,
                           .msg_controllen = sizeof extra.bytes};
  ssize_t received = recvmsg(socket, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  /* With no room for the descriptors, macOS drops them and fails, and leaves the bytes for the next call. */
  if (received < 0 && (errno == EMSGSIZE || errno == EMFILE)) {
    with->were_lost = true;
    errno = EINTR;
  }
  if (received > 0 && message.msg_flags & MSG_CTRUNC) with->were_lost = true;
  struct cmsghdr *part = received > 0 ? CMSG_FIRSTHDR(&message) : NULL;
  if (!part || part->cmsg_level != SOL_SOCKET || part->cmsg_type != SCM_RIGHTS) return received;
  for (size_t i = 0; i < (part->cmsg_len - CMSG_LEN(0)) / sizeof(int); i++) {
    int descriptor;
    memcpy(&descriptor, CMSG_DATA(part) + i * sizeof(int), sizeof(int));
    os_set_inherited(descriptor, false);
    if (with->count < MOST_DESCRIPTORS)
      with->each[with->count++] = descriptor;
    else
      close(descriptor);
  }
  return received;
}

static int prepare_spawn(posix_spawn_file_actions_t *actions, posix_spawnattr_t *attributes, int input,
                         int output) {
  sigset_t all;
  sigfillset(&all);
  posix_spawnattr_setsigmask(attributes, &all);
  posix_spawnattr_setsigdefault(attributes, &all);
  posix_spawnattr_setflags(attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  int failure = posix_spawn_file_actions_adddup2(actions, input, STDIN_FILENO);
  if (!failure)
    failure = output < 0 ? posix_spawn_file_actions_addopen(actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0)
                         : posix_spawn_file_actions_adddup2(actions, output, STDOUT_FILENO);
  return failure ? failure : posix_spawn_file_actions_adddup2(actions, STDOUT_FILENO, STDERR_FILENO);
}

bool os_start(char *const arguments[], int input, int output, pid_t *pid) {
  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
  if ((errno = posix_spawn_file_actions_init(&actions))) return false;
  int failure = posix_spawnattr_init(&attributes);
  if (!failure) {
    failure = prepare_spawn(&actions, &attributes, input, output);
    if (!failure) failure = posix_spawn(pid, arguments[0], &actions, &attributes, arguments, environ);
    posix_spawnattr_destroy(&attributes);
  }
  posix_spawn_file_actions_destroy(&actions);
  errno = failure;
  return !failure;
}

void os_unblock_signals(void) {
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, NULL);
}

void os_close_from(int lowest) {
#ifdef SYS_close_range
  if (syscall(SYS_close_range, lowest, ~0u, 0) == 0) return;
#endif
  for (int descriptor = lowest; descriptor < 4096; descriptor++) close(descriptor);
}

void os_signal_on_parent_end(int signal) {
#ifdef __linux__
  prctl(PR_SET_PDEATHSIG, signal);
#endif
  (void)signal;
}

#define NAMED(signal) {signal, #signal}

const char *os_signal_name(int signal) {
  static const struct {
    int number;
    const char *name;
  } signals[] = {NAMED(SIGABRT), NAMED(SIGALRM), NAMED(SIGBUS),  NAMED(SIGFPE),  NAMED(SIGHUP),
                 NAMED(SIGILL),  NAMED(SIGINT),  NAMED(SIGKILL), NAMED(SIGPIPE), NAMED(SIGQUIT),
                 NAMED(SIGSEGV), NAMED(SIGSYS),  NAMED(SIGTERM), NAMED(SIGTRAP), NAMED(SIGUSR1),
                 NAMED(SIGUSR2), NAMED(SIGXCPU), NAMED(SIGXFSZ)};
  for (size_t i = 0; i < sizeof signals / sizeof *signals; i++)
    if (signals[i].number == signal) return signals[i].name;
  return "an unusual signal";
}

void os_describe_status(int status, char *text, size_t capacity) {
  if (WIFSIGNALED(status))
    snprintf(text, capacity, "was ended by %s", os_signal_name(WTERMSIG(status)));
  else
    snprintf(text, capacity, "exited with status %d", WEXITSTATUS(status));
}
