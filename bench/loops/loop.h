/* What each backend's C loop for ResNet-18 exports; bench/loop.ts binds it. */
#ifndef TENON_BENCH_LOOP_H
#define TENON_BENCH_LOOP_H

#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SIDE = 224, IMAGE_LENGTH = 3 * SIDE * SIDE, SCORE_COUNT = 1000 };

int32_t loop_open(const char *library, const char *model, const float *input, int32_t count);
/* Returns the first value of the output. */
double loop_run(int32_t count);
int32_t loop_close(void);

static inline void check(int status) {
  if (!status) return;
  fprintf(stderr, "The C loop failed with the status %d\n", status);
  exit(1);
}

#endif
