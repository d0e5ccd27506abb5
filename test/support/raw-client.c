/* The system calls that a client of a service needs and that no host offers, with no checks at all. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <poll.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

int raw_connect(const char *path) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  strncpy(address.sun_path, path, sizeof address.sun_path - 1);
  int self = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  return connect(self, (struct sockaddr *)&address, sizeof address) ? -1 : self;
}

int raw_pair(int ends[2]) { return socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends); }

int raw_memory(int size, int is_sealed) {
  int memory = memfd_create("raw", MFD_CLOEXEC | MFD_ALLOW_SEALING);
  return ftruncate(memory, size) || (is_sealed && fcntl(memory, F_ADD_SEALS, F_SEAL_SHRINK)) ? -1 : memory;
}

int raw_write(int memory, uint8_t *bytes, int size) { return (int)pwrite(memory, bytes, (size_t)size, 0); }
int raw_read(int memory, uint8_t *bytes, int size) { return (int)pread(memory, bytes, (size_t)size, 0); }
int raw_hang_up(int socket) { return shutdown(socket, SHUT_WR); }
int raw_close(int descriptor) { return close(descriptor); }

/* With `copies` of the descriptor, at most 8. */
int raw_send(int socket, uint8_t *bytes, int size, int descriptor, int copies) {
  _Alignas(struct cmsghdr) char extra[CMSG_SPACE(8 * sizeof(int))] = {0};
  struct msghdr message = {.msg_iov = &(struct iovec){bytes, (size_t)size}, .msg_iovlen = 1};
  if (copies) {
    message.msg_control = extra;
    message.msg_controllen = CMSG_SPACE(copies * sizeof(int));
    struct cmsghdr *part = CMSG_FIRSTHDR(&message);
    *part = (struct cmsghdr){.cmsg_len = CMSG_LEN(copies * sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
    for (int i = 0; i < copies; i++) memcpy(CMSG_DATA(part) + i * sizeof(int), &descriptor, sizeof(int));
  }
  return (int)sendmsg(socket, &message, MSG_NOSIGNAL);
}

/* All of it, or else 0 at the end and -1 if nothing comes in time. */
int raw_receive(int socket, uint8_t *bytes, int size, int wait_ms) {
  if (poll(&(struct pollfd){socket, POLLIN, 0}, 1, wait_ms) < 1) return -1;
  return recv(socket, bytes, (size_t)size, MSG_WAITALL) == size ? size : 0;
}
