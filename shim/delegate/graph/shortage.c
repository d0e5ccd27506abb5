/* TFLite passes on only that a delegate failed, so the thread remembers when that was for want of memory. */
#include "graph.h"

static _Thread_local bool was_short;

void *note_if_null(void *allocated) {
  if (!allocated) was_short = true;
  return allocated;
}

bool take_shortage(void) {
  bool had_been = was_short;
  was_short = false;
  return had_been;
}
