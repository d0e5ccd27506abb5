/* What a .ms file says that MindSpore Lite's C interface does not. */
#ifndef TENON_MINDSPORE_FILE_H
#define TENON_MINDSPORE_FILE_H

#include "../../support.h"

typedef struct ms_outline {
  bool is_whole; /* it is a .ms file, and all of its graph and weights are there */
  /* A model that has run gives wrong values, or corrupts its heap, even if only its batch changes. */
  bool keeps_sizes;
  /* Some tensor's shape depends on the data, as with NonZero. Several operators crash if it is empty. */
  bool selects;
  /* The inputs on whose values the kept sizes depend, each as ms_input_bit. */
  uint64_t shaping_inputs;
} ms_outline;

/* The last bit stands for all later inputs. */
static inline uint64_t ms_input_bit(size_t index) { return (uint64_t)1 << (index < 63 ? index : 63); }

/* Refuses a file that MindSpore Lite is known to fail or crash on. Any other format is assumed to keep sizes.
 */
tenon_status ms_read_outline(const tenon_core *core, const tenon_file *source, ms_outline *outline,
                             tenon_report *report);

/* The interface gives no quantisation, and some builds misreport layouts. This adds both to `port`. */
void ms_read_stored_facts(const tenon_file *source, bool is_output, size_t index, tenon_port *port);

#endif
