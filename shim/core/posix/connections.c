#define _GNU_SOURCE
#define _DARWIN_C_SOURCE
#include <dirent.h>
#include <errno.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "../system.h"

/* This returns the far port of a TCP connection whose far end has not closed, or else -1. */
static int far_port_of(int descriptor) {
  union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
  } far;
  int type;
  if (getpeername(descriptor, &far.any, &(socklen_t){sizeof far}) ||
      (far.any.sa_family != AF_INET && far.any.sa_family != AF_INET6) ||
      getsockopt(descriptor, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type}) || type != SOCK_STREAM)
    return -1;
  ssize_t size = recv(descriptor, &(char){0}, 1, MSG_PEEK | MSG_DONTWAIT);
  if (size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR)) return -1;
  return ntohs(far.any.sa_family == AF_INET ? far.v4.sin_port : far.v6.sin6_port);
}

bool sys_list_far_ports(void (*take)(uint16_t port, void *context), void *context) {
  DIR *folder = opendir("/dev/fd");
  if (!folder) return false;
  for (struct dirent *entry; errno = 0, (entry = readdir(folder));) {
    int port = entry->d_name[0] == '.' ? -1 : far_port_of(atoi(entry->d_name));
    if (port >= 0) take((uint16_t)port, context);
  }
  bool is_whole = errno == 0;
  closedir(folder);
  return is_whole;
}
