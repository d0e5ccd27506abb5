/* A request is the options and files that TypeScript gathers for a session's next operation. All zeros is
   empty. */
#ifndef TENON_REQUEST_H
#define TENON_REQUEST_H

#include "block.h"

typedef struct request {
  tenon_buffer options; /* tenon_option[] */
  tenon_buffer files;   /* tenon_file *[] */
  tenon_buffer copies;  /* void *[], owned: the text and the files */
  tenon_buffer blocks;  /* block *[], retained */
} request;

/* Both copy their text, and return false if memory ran out. `memory` may be NULL. */
bool request_add_option(request *self, const char *key, const char *value);
bool request_add_file(request *self, const char *name, const char *path, block *memory, size_t size);
const char *request_option(const request *self, const char *key); /* NULL if absent */
/* This removes an option with the key and returns its text, which lasts until request_clear, or else NULL. */
const char *request_take_option(request *self, const char *key);
/* This changes with any of the files that are on disk. */
uint64_t request_stamp(const request *self);
tenon_request request_view(const request *self);
void request_clear(request *self);

#endif
