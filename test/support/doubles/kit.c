#define _POSIX_C_SOURCE 200809L
#include "kit.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct figure {
  char name[80];
  long value;
} figure;

typedef struct figures {
  size_t count;
  figure all[256];
} figures;

typedef struct handle {
  struct handle *next;
  const char *kind;
  char *memory;
  size_t size;
} handle;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static figures counts, settings;
static handle *handles;
static long steps, failing_step;
static const char *failed = "";
static char violation[512]; /* the first */

static figure *find(figures *list, const char *name, bool adds) {
  for (size_t i = 0; i < list->count; i++)
    if (strcmp(list->all[i].name, name) == 0) return &list->all[i];
  if (!adds) return NULL;
  if (list->count == sizeof list->all / sizeof *list->all) abort();
  figure *added = &list->all[list->count++];
  snprintf(added->name, sizeof added->name, "%s", name);
  added->value = 0;
  return added;
}

bool double_step(const char *call) {
  pthread_mutex_lock(&lock);
  find(&counts, call, true)->value++;
  bool fails = ++steps == failing_step;
  if (fails) failed = call;
  pthread_mutex_unlock(&lock);
  return fails;
}

void double_violation(const char *format, ...) {
  va_list values;
  va_start(values, format);
  pthread_mutex_lock(&lock);
  if (!violation[0]) vsnprintf(violation, sizeof violation, format, values);
  pthread_mutex_unlock(&lock);
  va_end(values);
}

void double_count(const char *name, long by) {
  pthread_mutex_lock(&lock);
  find(&counts, name, true)->value += by;
  pthread_mutex_unlock(&lock);
}

long double_setting(const char *name, long otherwise) {
  pthread_mutex_lock(&lock);
  figure *found = find(&settings, name, false);
  long value = found ? found->value : otherwise;
  pthread_mutex_unlock(&lock);
  return value;
}

void *double_create(const char *kind, size_t size) {
  handle *self = malloc(sizeof *self);
  void *memory;
  if (!self || posix_memalign(&memory, 64, size ? size : 1)) abort();
  pthread_mutex_lock(&lock);
  *self = (handle){handles, kind, memset(memory, 0, size), size};
  handles = self;
  pthread_mutex_unlock(&lock);
  return memory;
}

void *double_holding(const void *address, size_t size, const char *kind) {
  void *found = NULL;
  pthread_mutex_lock(&lock);
  for (handle *each = handles; each && !found; each = each->next) {
    size_t offset = (uintptr_t)address - (uintptr_t)each->memory;
    if (offset <= each->size && size <= each->size - offset && strcmp(each->kind, kind) == 0)
      found = each->memory;
  }
  pthread_mutex_unlock(&lock);
  return found;
}

bool double_is(const void *address, const char *kind) {
  return address && double_holding(address, 0, kind) == address;
}

void double_destroy(void *memory) {
  pthread_mutex_lock(&lock);
  handle **link = &handles;
  while (*link && (*link)->memory != memory) link = &(*link)->next;
  handle *found = *link;
  if (found) *link = found->next;
  pthread_mutex_unlock(&lock);
  if (!found) {
    double_violation("something was destroyed that is not a live handle");
    return;
  }
  /* Whoever still reads it gets wrong answers. */
  for (volatile char *byte = found->memory; byte < found->memory + found->size; byte++) *byte = 0x5a;
  free(found->memory);
  free(found);
}

/* Forgets all but the handles and the settings. The call of that number, from 1, will fail. */
EXPORT int double_restart(int failing) {
  pthread_mutex_lock(&lock);
  counts.count = 0;
  steps = 0;
  failing_step = failing;
  failed = "";
  violation[0] = 0;
  pthread_mutex_unlock(&lock);
  return 0;
}

/* An empty name forgets every setting. */
EXPORT int double_set(const char *name, double value) {
  pthread_mutex_lock(&lock);
  if (name[0])
    find(&settings, name, true)->value = (long)value;
  else
    settings.count = 0;
  pthread_mutex_unlock(&lock);
  return 0;
}

/* Lines of "topic<tab>text". Returns the whole length, even if that did not fit. */
EXPORT int double_read(char *text, int capacity) {
  char *whole;
  size_t size;
  FILE *stream = open_memstream(&whole, &size);
  pthread_mutex_lock(&lock);
  fprintf(stream, "steps\t%ld\nfailed\t%s\nviolation\t%s\n", steps, failed, violation);
  for (handle *each = handles; each; each = each->next) fprintf(stream, "live\t%s\n", each->kind);
  for (size_t i = 0; i < counts.count; i++)
    fprintf(stream, "count\t%s\t%ld\n", counts.all[i].name, counts.all[i].value);
  pthread_mutex_unlock(&lock);
  fclose(stream);
  if (size <= (size_t)capacity) memcpy(text, whole, size);
  free(whole);
  return (int)size;
}
