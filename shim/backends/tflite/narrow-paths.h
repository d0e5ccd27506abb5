/* LiteRT opens its caches by paths of bytes. On Windows the C runtime reads those in the system's code page,
   unless the thread's locale is one of UTF-8. */
#ifndef TENON_TFLITE_NARROW_PATHS_H
#define TENON_TFLITE_NARROW_PATHS_H

#ifdef _WIN32
#include <locale.h>
#include <stdio.h>

typedef struct path_reading {
  int scope;
  char locale[256];
} path_reading;

static inline path_reading read_paths_as_utf8(void) {
  path_reading before = {.scope = _configthreadlocale(_ENABLE_PER_THREAD_LOCALE)};
  snprintf(before.locale, sizeof before.locale, "%s", setlocale(LC_CTYPE, NULL));
  setlocale(LC_CTYPE, ".UTF8");
  return before;
}

static inline void restore_path_reading(const path_reading *before) {
  setlocale(LC_CTYPE, before->locale);
  _configthreadlocale(before->scope);
}
#else
typedef int path_reading;

static inline path_reading read_paths_as_utf8(void) { return 0; }
static inline void restore_path_reading(const path_reading *before) { (void)before; }
#endif

#endif
