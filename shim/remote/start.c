/* A service comes to run when the launcher (launcher/main.c) opens this library and calls
   tenon_service_main. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../core/realm.h"
#include "../core/system.h"
#include "../tenon.h"
#include "service.h"

char **service_command(const char *launcher, const char *path, int slots, unsigned capabilities,
                       service_words *words) {
  snprintf(words->slots, sizeof words->slots, "%d", slots);
  snprintf(words->capabilities, sizeof words->capabilities, "%u", capabilities);
  const char *each[] = {launcher, sys_own_path(), words->slots, words->capabilities, path, NULL};
  for (size_t i = 0; i < sizeof each / sizeof *each; i++) words->each[i] = (char *)each[i];
  return words->each;
}

int32_t tenon_service_main(int32_t count, char **arguments) {
  if (count != 5) return 2;
  service_settings settings = {.slots = strtoul(arguments[2], NULL, 10),
                               .capabilities = (unsigned)strtoul(arguments[3], NULL, 10),
                               .path = arguments[4]};
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, NULL);
  os_close_from(STDERR_FILENO + 1);
  int socket = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  close(STDIN_FILENO);
  if (socket < 0 || open("/dev/null", O_RDONLY) != STDIN_FILENO) return 2;
  return service_run(&settings, socket);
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
    execv(launcher, service_command(launcher, path, slots, (unsigned)capabilities, &(service_words){0}));
  return realm_fail(TENON_BACKEND_FAILED, "%s: %s", launcher, sys_last_error());
}
