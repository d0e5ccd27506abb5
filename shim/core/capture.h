/* This collects what a vendor prints on this thread during one call. The text explains a failure, or goes to
   the log. */
#ifndef TENON_CAPTURE_H
#define TENON_CAPTURE_H

#include "report.h"

typedef struct capture {
  tenon_buffer text;
  bool is_echoed; /* to stderr: in a service, or once the vendor is about to end the process */
} capture;

void capture_begin(capture *self);
/* This adds the text to the error in `failed`, or logs it if that is NULL. */
void capture_end(capture *self, tenon_report *failed);
void capture_quote(const char *text);

#endif
