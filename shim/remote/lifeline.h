/* The lifeline is a worker's second thread, which hears from the service while the first is in the vendor's
   code. */
#ifndef TENON_LIFELINE_H
#define TENON_LIFELINE_H

#include "../core/session.h"

/* When the client leaves, it interrupts the session and shuts `work` down. It ends the process with the
 * service. */
bool lifeline_start(int lifeline, session *interrupted, int work);
/* These two go around each request, so that an interruption reaches only the one that it was meant for. */
void lifeline_begin(uint64_t sequence);
void lifeline_end(void);

#endif
