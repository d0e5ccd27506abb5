/* A TEST DOUBLE of a service, which answers one client from a script of messages, whatever it was asked.

   Two kinds are not sent: the body of WRITE_TABLE goes into the run's slot table at the byte `first`, and
   that of HOLD becomes the next reply's shared memory. What is left when the client leaves goes to its
   control socket. */
#include "../../support/raw-client.c"

#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>

#include "../../../shim/remote/protocol.h"

enum { WRITE_TABLE = 100, HOLD, MOST_REGIONS = 64 };

static int listener, control, work, wake, table;
static uint8_t *script, *next, *end;
static pthread_t thread;

/* Drops the body. `brought` gets two descriptors, or -1 for each that did not come. */
static bool receive(int socket, message_header *header, int brought[2]) {
  static uint8_t body[MOST_REQUEST_BYTES];
  _Alignas(struct cmsghdr) char extra[CMSG_SPACE(2 * sizeof(int))];
  struct msghdr message = {.msg_iov = &(struct iovec){header, sizeof *header},
                           .msg_iovlen = 1,
                           .msg_control = extra,
                           .msg_controllen = sizeof extra};
  brought[0] = brought[1] = -1;
  if (recvmsg(socket, &message, MSG_WAITALL | MSG_CMSG_CLOEXEC) != sizeof *header) return false;
  struct cmsghdr *part = CMSG_FIRSTHDR(&message);
  if (part) memcpy(brought, CMSG_DATA(part), part->cmsg_len - CMSG_LEN(0));
  return !header->size || recv(socket, body, header->size, MSG_WAITALL) > 0;
}

/* False if the script ran out first. */
static bool reply(void) {
  int held = -1;
  message_header header = {.kind = HOLD};
  while (header.kind == WRITE_TABLE || header.kind == HOLD) {
    if ((size_t)(end - next) < sizeof header) break;
    memcpy(&header, next, sizeof header);
    uint8_t *body = next + sizeof header;
    if (header.size > (size_t)(end - body)) header.kind = 0;
    int size = header.kind ? (int)header.size : (int)(end - body);
    if (header.kind == WRITE_TABLE)
      (void)!pwrite(table, body, (size_t)size, (off_t)(header.first % 4096));
    else if (header.kind == HOLD && held < 0)
      raw_write(held = raw_memory(size, true), body, size);
    else
      raw_send(work, next, (int)sizeof header + size, held, held >= 0);
    next = body + size;
  }
  close(held);
  send(wake, "", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
  return (size_t)(end - next) >= sizeof header;
}

static void *serve(void *unused) {
  struct {
    uint64_t id;
    int memory;
  } regions[MOST_REGIONS];
  message_header header;
  int brought[2], count = 0;
  if ((control = accept4(listener, NULL, NULL, SOCK_CLOEXEC)) < 0) return unused;
  bool goes_on = receive(control, &header, brought);
  work = brought[0], wake = brought[1], table = -1;
  for (goes_on = goes_on && reply(); goes_on;) {
    struct pollfd sockets[] = {{work, POLLIN, 0}, {control, POLLIN, 0}};
    if (poll(sockets, 2, -1) < 0) continue;
    if (!receive(sockets[0].revents ? work : control, &header, brought)) break;
    if (header.kind == ADD_REGION && count < MOST_REGIONS)
      regions[count].id = header.first, regions[count++].memory = brought[0];
    else
      close(brought[0]);
    for (int at = 0; header.kind == SET_SLOT_TABLE && at < count; at++)
      if (regions[at].id == header.first) table = regions[at].memory;
    if (header.kind >= REQUEST_INIT) goes_on = reply();
  }
  send(control, next, (size_t)(end - next), MSG_NOSIGNAL | MSG_DONTWAIT);
  while (count) close(regions[--count].memory);
  close(work), close(wake), close(control);
  return unused;
}

/* Serves the first client at `path`, on a thread. Returns 0 if it listens. */
int replay_start(const char *path, const uint8_t *messages, int size) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  strncpy(address.sun_path, path, sizeof address.sun_path - 1);
  unlink(path);
  listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  end = (next = script = memcpy(malloc((size_t)size + 1), messages, (size_t)size)) + size;
  return bind(listener, (struct sockaddr *)&address, sizeof address) || listen(listener, 1) ||
         pthread_create(&thread, NULL, serve, NULL);
}

/* Waits for the client to leave. */
int replay_end(void) {
  shutdown(listener, SHUT_RDWR);
  pthread_join(thread, NULL);
  free(script);
  return close(listener);
}
