/* What the TEST DOUBLES of vendors' libraries share: failing on demand, keeping track of handles, and noting
   broken rules. kit.ts controls it. Every function may be called from any thread. */
#ifndef DOUBLE_KIT_H
#define DOUBLE_KIT_H

#include <stdbool.h>
#include <stddef.h>

#define EXPORT __attribute__((visibility("default")))

/* Starts each function that can fail. It counts the call, and returns `failure` when its turn has come. */
#define STEP(failure)                                                                                        \
  do {                                                                                                       \
    if (double_step(__func__)) return failure;                                                               \
  } while (0)

/* A documented rule. Breaking it is noted, which fails the test, and returns `failure`. */
#define RULE(condition, failure)                                                                             \
  do {                                                                                                       \
    if (!(condition)) {                                                                                      \
      double_violation("%s needs %s", __func__, #condition);                                                 \
      return failure;                                                                                        \
    }                                                                                                        \
  } while (0)

bool double_step(const char *call);
void double_violation(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* A figure for the tests to read, such as how many nodes ran. Each STEP has one, under its function's name.
 */
void double_count(const char *name, long by);
/* What a test has set, such as the number of cores. */
long double_setting(const char *name, long otherwise);

/* Zeroed, 64-aligned memory that counts as a live handle until it is destroyed. `kind` is a literal. */
void *double_create(const char *kind, size_t size);
bool double_is(const void *handle, const char *kind);
/* The live handle of that kind which holds all of these bytes, or NULL. */
void *double_holding(const void *address, size_t size, const char *kind);
void double_destroy(void *handle);

#endif
