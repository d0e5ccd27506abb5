/* A report is what a backend says during a call: an error, or descriptions as JSON lines for TypeScript. */
#ifndef TENON_REPORT_H
#define TENON_REPORT_H

#include "../backend.h"

/* A rule is what the core remembers of a port, to check runs against. */
typedef struct port_rule {
  uint32_t graph;
  bool is_output, optional, packed, resizable, is_opaque;
  size_t element_size;
  int32_t rank;
  int64_t dims[TENON_MAX_RANK];
} port_rule;

struct tenon_report {
  char error[4096]; /* fixed, so that running out of memory can be reported */
  tenon_buffer text;
  tenon_buffer rules; /* port_rule[] */
  uint32_t graph_count;
  bool malformed; /* the backend described something impossible */
};

tenon_status report_fail(tenon_report *report, tenon_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* This fails if a description was lost or malformed. */
tenon_status report_check(tenon_report *report);
void report_clear(tenon_report *report);
void report_free(tenon_report *report);

extern const tenon_core core_table;

#endif
