/* A service or a worker comes to run when the launcher (launcher/main.c) opens this library and calls
   tenon_service_main. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../core/realm.h"
#include "../core/system.h"
#include "../tenon.h"
#include "service.h"

/* A command line is the launcher, the shim, a role, its numbers, and perhaps a path. */
enum { ROLE = 2, FIRST_NUMBER };
enum { SLOTS, OFFERED, SERVICE_NUMBERS };
enum { VERSION, WORK, WAKE, INSTANCE, AGREED, IS_SHARED, WORKER_NUMBERS };

static char **command(const char *launcher, const char *role, const long long *numbers, int count,
                      const char *path, command_words *words) {
  *words = (command_words){.each = {(char *)launcher, (char *)sys_own_path(), (char *)role}};
  for (int i = 0; i < count; i++)
    snprintf(words->each[FIRST_NUMBER + i] = words->numbers[i], sizeof *words->numbers, "%lld", numbers[i]);
  words->each[FIRST_NUMBER + count] = (char *)path;
  return words->each;
}

static long long number_in(char **arguments, int place) {
  return strtoll(arguments[FIRST_NUMBER + place], NULL, 10);
}

char **service_command(const char *launcher, const char *path, int slots, unsigned capabilities,
                       command_words *words) {
  return command(launcher, "service", (long long[]){slots, capabilities}, SERVICE_NUMBERS, path, words);
}

char **worker_command(const char *launcher, const worker_settings *settings, command_words *words) {
  const long long numbers[] = {WHOLE_VERSION,          settings->work,
                               settings->wake,         (long long)settings->instance,
                               settings->capabilities, settings->is_shared};
  return command(launcher, "worker", numbers, WORKER_NUMBERS, NULL, words);
}

/* This returns the socket that is stdin, or -1. What a vendor then reads from stdin is empty. */
static int take_input(void) {
  int socket = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  close(STDIN_FILENO);
  return open("/dev/null", O_RDONLY) == STDIN_FILENO ? socket : -1;
}

static int be_service(char **arguments) {
  const service_settings settings = {arguments[0], arguments[FIRST_NUMBER + SERVICE_NUMBERS],
                                     (size_t)number_in(arguments, SLOTS),
                                     (unsigned)number_in(arguments, OFFERED)};
  os_close_from(STDERR_FILENO + 1);
  int socket = take_input();
  return socket < 0 ? 2 : service_run(&settings, socket);
}

static int be_worker(int count, char **arguments) {
  if (count != FIRST_NUMBER + WORKER_NUMBERS || number_in(arguments, VERSION) != WHOLE_VERSION) {
    fputs("Tenon has been replaced by another version since the service started. Restart the service\n",
          stderr);
    return 2;
  }
  const worker_settings settings = {(int)number_in(arguments, WORK), (int)number_in(arguments, WAKE),
                                    (uint64_t)number_in(arguments, INSTANCE),
                                    (unsigned)number_in(arguments, AGREED), number_in(arguments, IS_SHARED)};
  os_set_inherited(settings.work, false);
  os_set_inherited(settings.wake, false);
  int lifeline = take_input();
  if (lifeline < 0) return 2;
  worker_run(&settings, lifeline);
}

int32_t tenon_service_main(int32_t count, char **arguments) {
  if (count > ROLE && strcmp(arguments[ROLE], "worker") == 0) return be_worker(count, arguments);
  return count == FIRST_NUMBER + SERVICE_NUMBERS + 1 ? be_service(arguments) : 2;
}

/* A service that was killed leaves its socket behind. Anything else at that path is left alone. */
static tenon_status clear_stale_socket(const char *path) {
  struct stat file;
  if (lstat(path, &file)) return TENON_OK;
  if (!S_ISSOCK(file.st_mode)) return realm_fail(TENON_INVALID_ARGUMENT, "it is a file, and not a socket");
  int probe = os_connect(path);
  bool is_stale = probe < 0 && errno == ECONNREFUSED;
  os_close(&probe);
  if (!is_stale) return realm_fail(TENON_BUSY, "something listens there already");
  unlink(path);
  return TENON_OK;
}

int32_t tenon_service_listen(const char *path) {
  tenon_status status = clear_stale_socket(path);
  if (status) return -(int32_t)status;
  int listener = os_listen(path);
  return listener >= 0 ? listener : -(int32_t)realm_fail(TENON_INVALID_ARGUMENT, "%s", sys_last_error());
}

int32_t tenon_service_become(const char *launcher, const char *path, int32_t listener, int32_t slots,
                             int32_t capabilities) {
  /* Hosts mark their own standard descriptors to be closed. */
  fcntl(STDOUT_FILENO, F_SETFD, 0);
  fcntl(STDERR_FILENO, F_SETFD, 0);
  if (dup2(listener, STDIN_FILENO) == STDIN_FILENO)
    execv(launcher, service_command(launcher, path, slots, (unsigned)capabilities, &(command_words){0}));
  return realm_fail(TENON_BACKEND_FAILED, "%s: %s", launcher, sys_last_error());
}
