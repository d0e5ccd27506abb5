/* Lets the instances of a model use one of the vendor's objects, where that can run on several threads at
   once. They know each other by their "share" option. */
#ifndef TENON_SHARING_H
#define TENON_SHARING_H

#include "../backend.h"

/* The object of another instance, which the caller now uses too; or NULL. */
void *sharing_join(const tenon_request *request);
/* Lets later instances join. It does nothing for a request with no such option. */
void sharing_offer(const tenon_request *request, void *object);
/* True if no other instance uses the object, so that the caller must free it. */
bool sharing_leave(void *object);

#endif
