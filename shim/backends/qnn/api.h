/* The part of QNN's interface that we use. test/api/backends/qnn/README.md says what these layouts were
 * checked against. */
#ifndef TENON_QNN_API_H
#define TENON_QNN_API_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef uint64_t qnn_error;
typedef void qnn_log_callback(const char *format, uint32_t level, uint64_t time, va_list arguments);

enum { QNN_CPU = 3, QNN_GPU = 4, QNN_HTP = 6 };
enum { QNN_NOT_SUPPORTED = 1000 };
enum { QNN_LOG_ERRORS = 1, QNN_LOG_WARNINGS };

typedef struct qnn_step {
  float scale;
  int32_t offset; /* the zero point, negated */
} qnn_step;

enum { QNN_PER_TENSOR, QNN_PER_AXIS, QNN_NO_ENCODING = 0x7fffffff };

typedef struct qnn_quantization {
  uint32_t is_defined, encoding; /* `is_defined` is 1 for yes */
  union {
    qnn_step per_tensor;
    struct {
      int32_t axis;
      uint32_t count;
      const qnn_step *steps;
    } per_axis;
    uint64_t reserved[4];
  };
} qnn_quantization;

/* Versions 1 and 2 alike; in version 1 the tail can be garbage. */
typedef struct qnn_tensor {
  uint64_t version;
  uint32_t id;
  const char *name;
  uint32_t role, format, type;
  qnn_quantization quantization;
  uint32_t rank;
  uint32_t *dims;
  uint32_t memory_type; /* 0: `data` is an address. 1: it is a registered handle */
  void *data;
  uint32_t size;
  uint64_t tail[3];
} qnn_tensor;
_Static_assert(sizeof(qnn_tensor) == 144 && offsetof(qnn_tensor, rank) == 80, "QNN needs a 64-bit system");

static inline bool qnn_is_fixed_point(const qnn_tensor *tensor) {
  return tensor->type >> 8 == 3 || tensor->type >> 8 == 4;
}

typedef struct qnn_graph_ports {
  const char *name;
  uint32_t input_count;
  qnn_tensor *inputs;
  uint32_t output_count;
  qnn_tensor *outputs;
} qnn_graph_ports;

/* As libQnnSystem describes a graph. */
typedef struct qnn_graph_info {
  uint64_t version;
  qnn_graph_ports ports;
  uint64_t tail[5];
} qnn_graph_info;

/* As a model library does. */
typedef struct qnn_composed_graph {
  void *handle;
  qnn_graph_ports ports;
} qnn_composed_graph;

typedef struct qnn_graph_list {
  uint32_t count;
  const qnn_graph_info *graphs;
} qnn_graph_list;

typedef struct qnn_binary_info {
  uint64_t version;
  uint32_t backend_id;
  const char *build;
  uint64_t unused[9];
  qnn_graph_list from_version_3;
  uint64_t gap;
  qnn_graph_list before_version_3;
} qnn_binary_info;

static inline const qnn_graph_list *qnn_graphs_in(const qnn_binary_info *info) {
  return (uint32_t)info->version == 3 ? &info->from_version_3 : &info->before_version_3;
}

typedef struct qnn_core_info {
  uint64_t version;
  uint32_t id, type;
  void *extension;
} qnn_core_info;

typedef struct qnn_device_info {
  uint64_t version;
  uint32_t id, type, core_count;
  qnn_core_info *cores;
  void *extension;
} qnn_device_info;

typedef struct qnn_platform_info {
  uint64_t version;
  uint32_t device_count;
  qnn_device_info *devices;
} qnn_platform_info;

typedef struct qnn_device_config {
  uint64_t option; /* 1: `platform` says which devices and cores to use */
  const qnn_platform_info *platform;
} qnn_device_config;

/* Option 1 has the 16 words of a DCVS setting; options 2 and 3 have a time in microseconds. */
typedef struct qnn_power_config {
  uint32_t option, words[16];
} qnn_power_config;

typedef struct qnn_power {
  uint32_t kind; /* 0 */
  qnn_error (*create)(uint32_t device, uint32_t core, uint32_t *client);
  qnn_error (*destroy)(uint32_t client);
  qnn_error (*set)(uint32_t client, const qnn_power_config **configs);
} qnn_power;

typedef struct qnn_memory_info {
  uint32_t rank;
  uint32_t *dims;
  const char *shape_config;
  uint32_t type, kind; /* kind 1: `descriptor` is from rpcmem */
  int64_t descriptor;
  uint64_t tail[3];
} qnn_memory_info;

/* These list each function's position, name and parameters, in a backend's table and in libQnnSystem's. */
#define QNN_FUNCTIONS(X)                                                                                     \
  X(1, backendCreate, (void *, void *, void **))                                                             \
  X(4, backendGetBuildId, (const char **))                                                                   \
  X(8, backendFree, (void *))                                                                                \
  X(9, contextCreate, (void *, void *, void *, void **))                                                     \
  X(11, contextGetBinarySize, (void *, uint64_t *))                                                          \
  X(12, contextGetBinary, (void *, void *, uint64_t, uint64_t *))                                            \
  X(13, contextCreateFromBinary, (void *, void *, void *, const void *, uint64_t, void **, void *))          \
  X(14, contextFree, (void *, void *))                                                                       \
  X(19, graphFinalize, (void *, void *, void *))                                                             \
  X(20, graphRetrieve, (void *, const char *, void **))                                                      \
  X(21, graphExecute, (void *, const qnn_tensor *, uint32_t, qnn_tensor *, uint32_t, void *, void *))        \
  X(25, logCreate, (qnn_log_callback *, uint32_t, void **))                                                  \
  X(26, logSetLogLevel, (void *, uint32_t))                                                                  \
  X(27, logFree, (void *))                                                                                   \
  X(35, memRegister, (void *, const qnn_memory_info *, uint32_t, void **))                                   \
  X(36, memDeRegister, (void *const *, uint32_t))                                                            \
  X(37, deviceGetPlatformInfo, (void *, const qnn_platform_info **))                                         \
  X(38, deviceFreePlatformInfo, (void *, const qnn_platform_info *))                                         \
  X(39, deviceGetInfrastructure, (const qnn_power **))                                                       \
  X(40, deviceCreate, (void *, const qnn_device_config **, void **))                                         \
  X(43, deviceFree, (void *))
#define QNN_POSITIONS_USED 44
/* Whatever composes a graph calls this for each tensor. */
enum { QNN_CREATE_TENSOR = 24 };

#define QNN_SYSTEM_FUNCTIONS(X)                                                                              \
  X(0, create, (void **))                                                                                    \
  X(1, getBinaryInfo, (void *, const void *, uint64_t, const qnn_binary_info **, uint64_t *))                \
  X(3, free, (void *))

/* Only an SDK that can read DLC files has these functions. */
enum {
  QNN_SYSTEM_LOG_CREATE = 5,
  QNN_SYSTEM_LOG_FREE = 7,
  QNN_DLC_CREATE = 9,
  QNN_DLC_COMPOSE = 10,
  QNN_DLC_FREE = 12
};

typedef struct qnn_provider {
  uint32_t backend_id;
  const char *name;
  uint32_t core_version[3], backend_version[3];
  void *table[];
} qnn_provider;

typedef struct qnn_system_provider {
  uint32_t backend_id;
  const char *name;
  uint32_t version[3];
  void *table[];
} qnn_system_provider;

#endif
