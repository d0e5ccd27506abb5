/* These calls on sockets and processes differ between Linux and macOS. After a failure errno says why. */
#ifndef TENON_OS_H
#define TENON_OS_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>
#include <sys/uio.h>

#define MOST_DESCRIPTORS 2

typedef struct descriptors {
  int each[MOST_DESCRIPTORS];
  size_t count;
  bool were_lost; /* some that were sent could not be received */
} descriptors;

/* No socket made here blocks, raises SIGPIPE or is inherited. Those that return one give -1 on failure. */
bool os_socket_pair(int ends[2]);
int os_connect(const char *path);
int os_listen(const char *path); /* only this user can open the file */
int os_accept(int listener);
bool os_peer_is_this_user(int socket);

/* This fails with EAGAIN if the socket is full. */
ssize_t os_send(int socket, struct iovec *parts, int count, const descriptors *with);
/* This adds to `with`, and closes those that do not fit. */
ssize_t os_receive(int socket, void *data, size_t size, descriptors *with);
void os_shut_down(int socket); /* in both directions */
/* This takes -1 too, and leaves -1 in the descriptor's place. */
void os_close(int *descriptor);

/* The reading end does not block, and neither is inherited. */
bool os_pipe(int ends[2]);
void os_set_inherited(int descriptor, bool is_inherited); /* takes -1 too */
/* This starts a program with `input` as its stdin, and `output`, or nothing if that is -1, as its stdout and
   stderr. Its signals are blocked, so that none ends it before it has chosen what to do with them. */
bool os_start(char *const arguments[], int input, int output, pid_t *pid);
void os_unblock_signals(void);
void os_close_from(int lowest);
/* Only Linux can do this. The signal is also sent if just the thread that started this process ends. */
void os_signal_on_parent_end(int signal);
const char *os_signal_name(int signal);
/* This completes a sentence about a process: "was ended by SIGKILL". */
void os_describe_status(int status, char *text, size_t capacity);

#endif
