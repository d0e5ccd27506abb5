/* These are `join_shared`, `offer_shared` and `leave_shared` of backend.h. */
#ifndef TENON_SHARING_H
#define TENON_SHARING_H

#include "../backend.h"

void *sharing_join(const tenon_request *request);
void sharing_offer(const tenon_request *request, void *object);
bool sharing_leave(void *object);

#endif
