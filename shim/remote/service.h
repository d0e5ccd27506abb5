/* The service is one thread that admits clients, forks a worker for each, and says how that ended. */
#ifndef TENON_SERVICE_H
#define TENON_SERVICE_H

#include "channel.h"

/* A worker whose client has gone may take this long to finish and close its model, before it is killed. */
#define PRIVATE_PATIENCE_MS 1000
#define SHARED_PATIENCE_MS 10000

typedef struct service_settings {
  const char *path; /* of the socket; empty for a private service */
  size_t slots;
  unsigned capabilities;
} service_settings;

/* start.c makes the launcher's command line, which lives in `words`. Its stdin must be the listening socket,
   or a private service's control socket. */
typedef struct service_words {
  char *each[6];
  char slots[16], capabilities[16];
} service_words;

char **service_command(const char *launcher, const char *path, int slots, unsigned capabilities,
                       service_words *words);

/* This is in service.c, and returns the exit status. */
int service_run(const service_settings *settings, int socket);

/* This is in worker.c, and owns the descriptors. The lifeline is a socket to the service, and `wake` may be
   -1. */
_Noreturn void worker_run(int work, int wake, int lifeline, uint64_t instance, unsigned capabilities);

#endif
