#define _POSIX_C_SOURCE 200809L
#include "cgroup.h"

#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

enum { PATH_BYTES = 4096 };

static FILE *open_in(const char *folder, const char *name) {
  char path[PATH_BYTES];
  return snprintf(path, sizeof path, "%s/%s", folder, name) < (int)sizeof path ? fopen(path, "re") : NULL;
}

/* This reads a line without its newline. It passes over any that is too long, as an overlay's mount can be.
 */
static bool read_line(FILE *file, char line[PATH_BYTES]) {
  for (bool is_whole = true; fgets(line, PATH_BYTES, file);) {
    char *end = strchr(line, '\n');
    if (end) *end = '\0';
    if (is_whole && (end || feof(file))) return true;
    is_whole = end != NULL;
  }
  return false;
}

/* This reads the one or two numbers that a file starts with. It leaves alone those that are missing. */
static void read_numbers(const char *folder, const char *name, long long *first, long long *second) {
  FILE *file = open_in(folder, name);
  if (!file) return;
  if (fscanf(file, "%18lld", first) == 1 && second) (void)!fscanf(file, "%18lld", second);
  fclose(file);
}

/* A group with no quota has "max" in version 2, and -1 in version 1. */
static double quota_of(const char *folder, bool is_version_2) {
  long long quota = 0, period = 0;
  if (is_version_2) {
    read_numbers(folder, "cpu.max", &quota, &period);
  } else {
    read_numbers(folder, "cpu.cfs_quota_us", &quota, NULL);
    read_numbers(folder, "cpu.cfs_period_us", &period, NULL);
  }
  return quota > 0 && period > 0 ? (double)quota / (double)period : INFINITY;
}

static double most_threads_of(const char *folder, bool is_version_2) {
  (void)is_version_2;
  long long most = -1;
  read_numbers(folder, "pids.max", &most, NULL);
  return most >= 0 ? (double)most : INFINITY;
}

typedef struct controller {
  const char *name;
  double (*limit_of)(const char *folder, bool is_version_2);
} controller;

static bool lists(char *list, controller wanted) {
  for (char *rest, *word = strtok_r(list, ",", &rest); word; word = strtok_r(NULL, ",", &rest))
    if (strcmp(word, wanted.name) == 0) return true;
  return false;
}

/* Each line is ID:CONTROLLERS:PATH, and version 2's has no controllers. This returns the path, in `line`. */
static const char *find_group(const char *root, controller wanted, bool is_version_2, char line[PATH_BYTES]) {
  FILE *file = open_in(root, "proc/self/cgroup");
  if (!file) return NULL;
  const char *found = NULL;
  while (!found && read_line(file, line)) {
    char *controllers = strchr(line, ':'), *path = controllers ? strchr(++controllers, ':') : NULL;
    if (!path) continue;
    *path++ = '\0';
    if (is_version_2 ? !*controllers : lists(controllers, wanted)) found = path;
  }
  fclose(file);
  return found;
}

/* A mount's paths have spaces and backslashes as a backslash and three octal digits. */
static char *unescape(char *path) {
  char *to = path;
  for (const char *from = path; *from; to++) {
    bool is_escape = *from == '\\' && strspn(from + 1, "01234567") >= 3;
    *to = is_escape ? (char)((from[1] - '0') << 6 | (from[2] - '0') << 3 | (from[3] - '0')) : *from;
    from += is_escape ? 4 : 1;
  }
  *to = '\0';
  return path;
}

/* This returns the rest of `group`'s path, or NULL if the group is neither `top` nor below it. */
static const char *path_below(const char *top, const char *group) {
  size_t length = strcmp(top, "/") == 0 ? 0 : strlen(top);
  if (strncmp(group, top, length)) return NULL;
  const char *rest = group + length;
  /* A group outside the process's namespace starts with "/..". */
  bool is_outside = strncmp(rest, "/..", 3) == 0 && (!rest[3] || rest[3] == '/');
  return (*rest && *rest != '/') || is_outside ? NULL : rest;
}

/* The line is ID PARENT DEVICE TOP FOLDER … - TYPE SOURCE OPTIONS. The mount shows the group TOP at FOLDER,
   and in a container that group is often the container's own. */
static double limit_in_mount(const char *root, controller wanted, char *line) {
  char *rest, *tail = strstr(line, " - "), *fields[5];
  if (!tail) return INFINITY;
  *tail = '\0';
  tail += 3;
  bool is_version_2 = strncmp(tail, "cgroup2 ", 8) == 0;
  if (!is_version_2 && (strncmp(tail, "cgroup ", 7) || !lists(strrchr(tail, ' ') + 1, wanted)))
    return INFINITY;
  for (int i = 0; i < 5; i++)
    if (!(fields[i] = strtok_r(i ? NULL : line, " ", &rest))) return INFINITY;

  char group_line[PATH_BYTES], folder[PATH_BYTES];
  const char *group = find_group(root, wanted, is_version_2, group_line);
  const char *below = group ? path_below(unescape(fields[3]), group) : NULL;
  if (!below) return INFINITY;
  int length = snprintf(folder, sizeof folder, "%s%s%s", root, unescape(fields[4]), below);
  if (length >= (int)sizeof folder) return INFINITY;

  double least = INFINITY;
  for (char *end = folder + length, *within = end - strlen(below); end; end = strrchr(within, '/')) {
    *end = '\0';
    double limit = wanted.limit_of(folder, is_version_2);
    if (limit < least) least = limit;
  }
  return least;
}

static double strictest_limit(const char *root, controller wanted) {
  FILE *mounts = open_in(root, "proc/self/mountinfo");
  if (!mounts) return INFINITY;
  double least = INFINITY;
  for (char line[PATH_BYTES]; read_line(mounts, line);) {
    double limit = limit_in_mount(root, wanted, line);
    if (limit < least) least = limit;
  }
  fclose(mounts);
  return least;
}

double cgroup_cpu_quota(const char *root) { return strictest_limit(root, (controller){"cpu", quota_of}); }

double cgroup_thread_limit(const char *root) {
  return strictest_limit(root, (controller){"pids", most_threads_of});
}
