/* A TEST DOUBLE of how macOS's kernel treats Unix sockets, after its sources (xnu-11417). It is preloaded on
   Linux, and changes only the calls of the C library. */
#define _GNU_SOURCE
#include <errno.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MOST_SOCKETS 4096
#define BUFFER_BYTES 8192

/* A socket counts as in flight from when it is sent until something comes from it to its sibling. */
static struct {
  atomic_int sibling; /* plus one */
  atomic_bool is_in_flight;
} sockets[MOST_SOCKETS];

/* These bytes came with descriptors for which there was no room. */
static _Thread_local struct {
  int socket;
  size_t size;
  char bytes[64];
} left;

int socketpair(int domain, int type, int protocol, int ends[2]) {
  if (syscall(SYS_socketpair, domain, type, protocol, ends)) return -1;
  for (int i = 0; i < 2; i++) {
    /* Linux doubles the number. */
    setsockopt(ends[i], SOL_SOCKET, SO_SNDBUF, &(int){BUFFER_BYTES / 2}, sizeof(int));
    if (ends[i] < MOST_SOCKETS) sockets[ends[i]].sibling = ends[1 - i] + 1;
  }
  return 0;
}

/* unp_gc shuts down the reading side of a socket that only a message holds. Here it always runs in time. */
int close(int descriptor) {
  if (descriptor >= 0 && descriptor < MOST_SOCKETS) {
    if (atomic_exchange(&sockets[descriptor].is_in_flight, 0)) shutdown(descriptor, SHUT_RD);
    sockets[descriptor].sibling = 0;
  }
  return (int)syscall(SYS_close, descriptor);
}

/* sosendcheck compares the size of the descriptors with what is left of the socket's room. */
ssize_t sendmsg(int socket, const struct msghdr *message, int flags) {
  struct cmsghdr *part = CMSG_FIRSTHDR(message);
  int first = -1;
  if (part) memcpy(&first, CMSG_DATA(part), sizeof first);
  if (first >= 0 && first < MOST_SOCKETS && sockets[first].sibling) sockets[first].is_in_flight = 1;
  ssize_t sent = syscall(SYS_sendmsg, socket, message, flags);
  if (sent < 0 && errno == EAGAIN && part) errno = EMSGSIZE;
  return sent;
}

/* There is no MSG_CMSG_CLOEXEC, and unp_externalize fails the call if the descriptors do not fit. */
ssize_t recvmsg(int socket, struct msghdr *message, int flags) {
  if (left.size && left.socket == socket) {
    size_t size = left.size;
    memcpy(message->msg_iov->iov_base, left.bytes, size);
    message->msg_controllen = message->msg_flags = left.size = 0;
    return (ssize_t)size;
  }
  ssize_t size = syscall(SYS_recvmsg, socket, message, flags & ~MSG_CMSG_CLOEXEC);
  if (size <= 0) return size;
  int sibling = socket < MOST_SOCKETS ? sockets[socket].sibling - 1 : -1;
  if (sibling >= 0 && sibling < MOST_SOCKETS) sockets[sibling].is_in_flight = 0;
  if (!(message->msg_flags & MSG_CTRUNC) || (size_t)size > sizeof left.bytes) return size;
  left.socket = socket;
  memcpy(left.bytes, message->msg_iov->iov_base, left.size = (size_t)size);
  errno = EMSGSIZE;
  return -1;
}
