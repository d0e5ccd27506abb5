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

bool note_status(problem *self, const char *call, nn_code status) {
  if (!status) return !self->text[0];
  return note(self, "OH_NN%s failed (code %u: %s)", call, status, nnrt_explain(status));
}

bool note_handle(problem *self, const char *call, const void *handle) {
  return handle ? !self->text[0] : note(self, "OH_NN%s failed", call);
}

int tell_host(host_context *host, const problem *self) {
  if (!self->text[0]) return HOST_OK;
  host->complain(host, "The NNRt delegate: %s", self->text);
  return HOST_ERROR;
}
