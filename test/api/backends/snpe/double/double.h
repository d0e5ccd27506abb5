/* A TEST DOUBLE of libSNPE.so, written from Qualcomm's documents. README.md says which, and dlc.ts writes its
   models. Settings: `runtimes` has a bit for each runtime that is available; the others are named where they
   are read. */
#ifndef SNPE_DOUBLE_H
#define SNPE_DOUBLE_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../../../../support/doubles/kit.h"
#include "../../../../support/doubles/network.h"

#define MOST 16
#define NAME_BYTES 128

typedef unsigned code;
enum {
  CREATE_FAILURE = 10,
  DELETE_FAILURE = 12,
  BAD_HANDLE = 13,
  BAD_ARGUMENT = 14,
  WRONG_DIMENSIONS = 106,
  NAME_NOT_FOUND = 204,
  PARSING_FAILED = 300,
  BAD_FORMAT_VERSION = 312,
  EXECUTION_FAILED = 407,
  TARGET_UNAVAILABLE = 500,
  LAYER_NOT_ASSIGNED = 1009,
};
enum { CPU, GPU, DSP, GPU_HALF, AIP = 5 };
enum { FLOAT = 1, TF8 = 10, TF16 = 11 };

/* Keeps the error for this thread, and returns it. */
code fail(code error, const char *message);
#define NO_HANDLE(error, message) (fail(error, message), NULL)
#define STEP_HANDLE() STEP(NO_HANDLE(CREATE_FAILURE, __func__))
#define STEP_CODE() STEP(fail(BAD_ARGUMENT, __func__))

/* A handle of the kind `Kind` is deleted by Snpe_Kind_Delete, and by nothing else. */
#define DELETER(kind, condition, cleanup)                                                                    \
  EXPORT code Snpe_##kind##_Delete(void *handle) {                                                           \
    STEP(fail(DELETE_FAILURE, __func__));                                                                    \
    RULE(double_is(handle, #kind) && (condition), BAD_HANDLE);                                               \
    cleanup;                                                                                                 \
    double_destroy(handle);                                                                                  \
    return 0;                                                                                                \
  }

typedef struct shape {
  size_t rank, dims[MOST];
} shape;

/* A StringList, a TensorShapeMap or a UserBufferMap. */
typedef struct list {
  size_t count;
  char names[MOST][NAME_BYTES];
  shape shapes[MOST];
  void *buffers[MOST];
} list;

typedef struct order {
  size_t count;
  int runtimes[MOST];
} order;

typedef struct encoding {
  unsigned type;
  float step;
  uint64_t zero;
} encoding;

/* Its encoding comes second, so that the two handles differ. So does a user buffer's. */
typedef struct attributes {
  shape shape;
  encoding encoding;
} attributes;

typedef struct user_buffer {
  shape strides;
  encoding encoding;
  char *address;
  size_t size;
} user_buffer;

typedef struct stored_tensor {
  char name[NAME_BYTES], layer[NAME_BYTES]; /* an input's layer is "-" */
  unsigned refused;                         /* a bit for each runtime that lacks the layer */
  int is_consumed, is_open;
  encoding encoding; /* its type is 0 where it is the ONNX model's */
  shape shape;       /* of an input */
} stored_tensor;

typedef struct container {
  const uint8_t *onnx; /* in the caller's buffer */
  size_t onnx_size, count;
  int format, users;
  const uint8_t *bytes; /* the archive */
  uint8_t *owned;       /* the same, if it was read from a file */
  size_t size;
  char init_cache[NAME_BYTES]; /* what the DSP's graph was prepared for, or "". A saved file has it after the
                                  archive */
  char version[NAME_BYTES];
  stored_tensor tensors[MOST]; /* in the order of their layers */
} container;

typedef struct instance {
  container *container;
  network network;
  list inputs, outputs; /* with their shapes */
  unsigned runtimes;    /* a bit for each that has a layer */
} instance;

bool is_available(int runtime);
/* The index of the name, or -1. */
int find_name(const list *self, const char *name);
size_t add_name(list *self, const char *name);
void *copy_of(const char *kind, const void *from, size_t size);
const stored_tensor *stored_named(const container *self, const char *name);
network_tensor *computed_named(network *self, const char *name);
encoding encoding_of(instance *self, const char *name);

#endif
