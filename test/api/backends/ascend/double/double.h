/* A TEST DOUBLE of AscendCL: what its files share. om-writer.ts writes its models.
   With -DON_BOARD it runs on the device, as on an Atlas 200; otherwise on a computer with cards. */
#ifndef DOUBLE_ACL_H
#define DOUBLE_ACL_H

#include <stdatomic.h>
#include <string.h>

#include "../../../../support/doubles/kit.h"
#include "../../../../support/doubles/network.h"
#include "types.h"

#ifndef ON_BOARD
#define ON_BOARD 0
#endif

enum { INVALID = 100000, UNINITIALISED, NO_CONTEXT = 107002, BAD_FILE = 145006, BAD_GEAR = 145013 };
enum { NOT_SUPPORTED = 200001, NO_MEMORY = 207001, FAILED = 500001, RUN_FAILED = 507011 };
enum { JUNK = 0xa5, MOST_GEARS = 8, MOST_ITEMS = 127, MOST_INPUTS = 2 * NETWORK_MOST_PORTS + 1 };
enum { NHWC = 1, ND, UINT8 = 4, INT64 = 9 };

/* A refusal that the real library would make too, of something that its caller cannot know. */
#define REFUSE_IF(condition, code, message)                                                                  \
  do {                                                                                                       \
    if (condition) return refusal(code, message);                                                            \
  } while (0)

/* runtime.c */
aclError refusal(aclError code, const char *message);
bool is_initialised(void);
void *thread_context(void); /* NULL unless the thread has one that is alive */
void count_user(void *context, int by);
int device_of(void *context);
void *device_allocate(size_t size);
/* The bytes at a device's address, or NULL unless they are all in one allocation. */
uint8_t *device_bytes(const void *address, size_t size);

/* What an AIPP does to one image. */
typedef struct item_settings {
  int64_t crops, x, y, width, height, pads, top, bottom, left, right;
  double mean[3], min[3], factor[3];
} item_settings;

typedef struct frame_settings {
  int64_t format, width, height, swaps_rb_uv, swaps_ax, converts, matrix[9], output_bias[3], input_bias[3];
} frame_settings;

typedef enum shaping { FIXED, BY_BATCH, BY_IMAGE, BY_DIMS, OPEN } shaping;

/* The first partition of a file. Every number has 8 bytes. */
typedef struct definition {
  int64_t shaping, gear_count, gears[MOST_GEARS][8], output_format, output_bytes;
  struct {
    int64_t format, aipp, most_frame_bytes, rank, dims[NETWORK_MOST_RANK];
    frame_settings frame;
    item_settings item;
  } inputs[4];
} definition;

typedef struct shape {
  size_t rank;
  int64_t dims[NETWORK_MOST_RANK];
} shape;

typedef struct port {
  char name[300];
  aclDataType type;
  aclFormat format;
  size_t size;
  shape stated, as_bytes;
  aclmdlInputAippType aipp;
  int source; /* the network's input; -1 for one that the compiler added */
} port;

typedef struct model {
  uint32_t id;
  void *context;
  const void *file;
  definition defined;
  network net;
  size_t input_count, gear, largest;
  port inputs[MOST_INPUTS], outputs[NETWORK_MOST_PORTS];
  shape input_shapes[MOST_GEARS][NETWORK_MOST_PORTS], output_shapes[MOST_GEARS][NETWORK_MOST_PORTS];
  atomic_bool is_running;
} model;

struct aclDataBuffer {
  void *address;
  size_t size;
};

struct aclmdlAIPP {
  size_t count;
  frame_settings frame;
  item_settings items[MOST_ITEMS];
};

struct aclTensorDesc {
  shape of;
};

struct aclmdlDataset {
  size_t count;
  aclDataBuffer *buffers[MOST_INPUTS];
  bool has_shape[MOST_INPUTS];
  aclTensorDesc shapes[MOST_INPUTS];
};

/* model.c. NULL unless it is loaded, and the thread has the context that it was loaded in. */
model *find_model(uint32_t id);
void set_shape(network_tensor *tensor, const shape *from);
shape shape_of(const network_tensor *tensor);
void write_dims(aclmdlIODims *to, const shape *from);

/* datasets.c. The memory of an entry, or NULL unless it has that many bytes. */
uint8_t *entry_bytes(const aclmdlDataset *dataset, size_t index, size_t size);

/* aipp.c */
size_t frame_size(int64_t format, int64_t width, int64_t height);
/* Both fill a float32 tensor that has its shape. False if the AIPP does not give that shape. */
bool convert_static(const model *self, size_t index, const aclmdlDataset *inputs, network_tensor *to);
bool convert_dynamic(const model *self, size_t index, const aclmdlDataset *inputs, network_tensor *to);

#endif
