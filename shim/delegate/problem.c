#include <stdarg.h>
#include <stdio.h>

#include "delegate.h"

bool note(problem *self, const char *format, ...) {
  va_list values;
  va_start(values, format);
  if (!self->text[0]) vsnprintf(self->text, sizeof self->text, format, values);
  va_end(values);
  return false;
}

static _Thread_local bool lacked_memory;

bool note_no_memory(problem *self) {
  lacked_memory = true;
  return note(self, "out of memory");
}

/* Whether a call on this thread has failed for that reason since the last time that it asked. */
TENON_EXPORT bool tenon_delegate_lacked_memory(void) {
  bool had_lacked = lacked_memory;
  lacked_memory = false;
  return had_lacked;
}

bool note_status(problem *self, const char *call, nn_code status) {
  if (!status) return !self->text[0];
  return note(self, "OH_NN%s failed (code %u: %s)", call, status, nnrt_explain(status));
}

bool note_handle(problem *self, const char *call, const void *handle) {
  return handle ? !self->text[0] : note(self, "OH_NN%s failed", call);
}

int tell_tflite(tfl_context *context, problem *self) {
  /* Whatever else seemed to be wrong followed from it. */
  if (take_shortage()) {
    self->text[0] = '\0';
    note_no_memory(self);
  }
  if (!self->text[0]) return TFL_OK;
  context->complain(context, "The NNRt delegate: %s", self->text);
  return TFL_ERROR;
}
