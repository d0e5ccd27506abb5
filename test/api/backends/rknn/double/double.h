/* A TEST DOUBLE of librknnrt.so 2.3.2. With OLD it is 1.4.0, which has no dynamic shapes and no
   rknn_mem_sync. With PLAIN it has only the seven functions that every version has.

   Settings: `cores` (3), `workingCores` (all), `groupBytes` of NC1HWC2 and of a row's alignment (16),
   `spareBytes` behind each native tensor (0), `chip` (3588), `initError`, `runError`, `noDriver` and
   `dupFails`. */
#ifndef DOUBLE_RKNN_H
#define DOUBLE_RKNN_H

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../../../../support/doubles/kit.h"
#include "../../../../support/doubles/network.h"
#include "abi.h"

#if !defined(OLD) && !defined(PLAIN)
#define NEWEST
#endif

#define JUNK 0x7b

/* One tensor, as model.ts writes it. */
typedef struct description {
  float type, qnt_type, fl, zp, scale, mean[8], std[8];
} description;

typedef struct memory {
  rknn_tensor_mem public;
  struct context *owner;
  char *device; /* what the NPU sees; virt_addr is the CPU's cache of it */
} memory;

typedef struct tensor {
  description stored;
  network_tensor *source;
  bool is_input;
  uint32_t index;
  double
      *values; /* in the stored type's units, and in the network's order; NULL until it is set or has run */
  memory *memory;
  rknn_tensor_attr bound; /* the form of `memory` */
  void *lent;             /* by rknn_outputs_get */
} tensor;

typedef struct context {
  char *file; /* the weights, which belong to the original */
  size_t file_size;
  struct context *original;
  atomic_int copies;
  atomic_bool is_running;
  network network;
  size_t tensor_count;
  tensor tensors[2 * NETWORK_MOST_PORTS];
  const float *shapes; /* each has NETWORK_MOST_RANK numbers for each input */
  uint32_t shape_count;
  const char *custom;
  bool has_shape, uses_copies, uses_memory, owes_release;
  unsigned core_mask;
  int memories;
} context;

static inline context *context_of(rknn_context handle) {
  return double_is((void *)(uintptr_t)handle, "context") ? (context *)(uintptr_t)handle : NULL;
}

/* tensors.c */
size_t size_of_type(uint32_t type);
rknn_tensor_attr attributes_of(const tensor *self, bool is_native);
/* The bytes that a tensor spans in this form. */
size_t extent_of(const tensor *self, const rknn_tensor_attr *form);
void read_input(tensor *self, const rknn_tensor_attr *form, const void *data);
void write_output(const tensor *self, const rknn_tensor_attr *form, void *data);
/* An input that has no values is taken as zeros. */
bool compute(context *self);
void forget_values(context *self);

#endif
