/* How a TEST DOUBLE computes real results: its model files hold an ONNX model, which ONNX Runtime runs. */
#ifndef DOUBLE_NETWORK_H
#define DOUBLE_NETWORK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define NETWORK_MOST_PORTS 16
#define NETWORK_MOST_RANK 8

typedef struct network_tensor {
  char name[128];
  int type; /* ONNX's number: 1 is float32 */
  size_t rank;
  int64_t dims[NETWORK_MOST_RANK]; /* -1 is dynamic, until it is set or has run */
  void *data;                      /* dense and row-major */
} network_tensor;

typedef struct network {
  size_t input_count, output_count;
  network_tensor inputs[NETWORK_MOST_PORTS], outputs[NETWORK_MOST_PORTS];
  void *session, *results[NETWORK_MOST_PORTS];
} network;

/* False if the bytes are not a model. There is then nothing to close. */
bool network_open(network *self, const void *onnx, size_t size);
/* The caller has set each input's data and open dims. This sets the outputs', which last until the next call.
 */
bool network_run(network *self);
void network_close(network *self);

size_t network_count(const network_tensor *tensor);
size_t network_bytes(const network_tensor *tensor);

#endif
