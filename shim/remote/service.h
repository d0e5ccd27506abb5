/* The service is one thread that admits clients, starts a worker for each, and says how that ended. */
#ifndef TENON_SERVICE_H
#define TENON_SERVICE_H

#include "channel.h"

/* A worker whose client has gone may take this long to finish and close its model, before it is killed. */
#define PRIVATE_PATIENCE_MS 1000
#define SHARED_PATIENCE_MS 10000

typedef struct service_settings {
  const char *launcher;
  const char *path; /* of the socket; empty for a private service */
  size_t slots;
  unsigned capabilities;
} service_settings;

typedef struct worker_settings {
  int work, wake; /* inherited; `wake` may be -1 */
  uint64_t instance;
  unsigned capabilities;
  bool is_shared;
} worker_settings;

/* start.c makes the launcher's command lines, which live in `words`. */
typedef struct command_words {
  char *each[10];
  char numbers[6][24];
} command_words;

/* Its stdin must be the listening socket, or a private service's control socket. */
char **service_command(const char *launcher, const char *path, int slots, unsigned capabilities,
                       command_words *words);
/* Its stdin must be the lifeline, which is a socket to the service. */
char **worker_command(const char *launcher, const worker_settings *settings, command_words *words);

/* These two are in service.c. The first returns the exit status. */
int service_run(const service_settings *settings, int socket);
/* A terminal and a supervisor send stop signals to a whole group, and a client that catches them still needs
   its model. So a private service, and its worker, ignore them. `terminate` is for SIGTERM. */
void service_handle_stop_signals(void (*terminate)(int), void (*others)(int));

/* This is in worker.c, and owns the descriptors. */
_Noreturn void worker_run(const worker_settings *settings, int lifeline);

#endif
