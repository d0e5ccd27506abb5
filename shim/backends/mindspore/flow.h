/* Follows a graph's inputs to the operators whose sizes their values decide, in either format. */
#ifndef TENON_MINDSPORE_FLOW_H
#define TENON_MINDSPORE_FLOW_H

#include "file.h"

enum { MS_SHAPE = 130 };

/* The graph's inputs on whose values a tensor's values, and its shape, depend. */
typedef struct ms_sources {
  uint64_t of_values, of_shape;
  bool varies; /* it is no constant */
} ms_sources;

/* A node whose inputs are being added. Its type is the number that a .ms file gives the operator. */
typedef struct ms_step {
  uint8_t type;
  uint32_t input_count;
  ms_sources result;
} ms_step;

/* Gives the type of an operator that MindIR names, or 0 for one that decides no size. */
uint8_t ms_type_named(const char *name, size_t length);

/* NULL is a constant. */
void ms_add_input(ms_step *step, const ms_sources *input, ms_outline *outline);
ms_sources ms_result_of(const ms_step *step, ms_outline *outline);

/* Adds what a MindIR file's main graph shows to `outline`. Damage is left for MindSpore Lite to report. */
tenon_status ms_follow_mindir(const tenon_core *core, const tenon_file *source, ms_outline *outline,
                              tenon_report *report);

#endif
