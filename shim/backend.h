/* What a backend provides, and the services that the core lends it.
   A backend includes only this header, so that it can be built outside the project. */
#ifndef TENON_BACKEND_H
#define TENON_BACKEND_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TENON_EXPORT __attribute__((visibility("default")))
#define TENON_BACKEND_ABI 1
#define TENON_MAX_RANK 16

/* An option of `control`: the model's state becomes what it was after the load. A manager sends it before
   every run, so it should be quick. */
#define TENON_RESET_STATE "reset-state"
/* An option of `load`: the model will never be run. A backend that can report the graphs without compiling
   them should do only that. */
#define TENON_DESCRIBE_ONLY "describe-only"

typedef enum tenon_status {
  TENON_OK,
  TENON_INVALID_ARGUMENT,
  TENON_INVALID_MODEL,
  TENON_UNSUPPORTED,
  TENON_BACKEND_NOT_FOUND,
  TENON_BACKEND_FAILED,
  TENON_CLOSED,
  TENON_BUSY,
  TENON_LIMIT_EXCEEDED,
  TENON_OUT_OF_MEMORY,
} tenon_status;

typedef enum tenon_dtype {
  TENON_FLOAT32,
  TENON_FLOAT64,
  TENON_FLOAT16,
  TENON_BFLOAT16,
  TENON_INT8,
  TENON_INT16,
  TENON_INT32,
  TENON_INT64,
  TENON_UINT8,
  TENON_UINT16,
  TENON_UINT32,
  TENON_UINT64,
  TENON_BOOL,
  TENON_STRING,
  TENON_DTYPE_COUNT,
} tenon_dtype;

typedef enum tenon_kind { TENON_NOTHING, TENON_TENSOR, TENON_SEQUENCE, TENON_MAP } tenon_kind;

typedef enum tenon_log_level {
  TENON_LOG_INFO,
  TENON_LOG_WARNING,
  TENON_LOG_ERROR,
  TENON_LOG_FATAL,
} tenon_log_level;

/* One input or output of a graph. The core copies what it needs. */
typedef struct tenon_port {
  const char *name;
  tenon_kind kind;
  tenon_dtype dtype;     /* of the innermost values, for a sequence or a map */
  tenon_dtype key_dtype; /* where has_keys: of the maps that this is or holds */
  bool has_keys;
  bool optional;
  int32_t rank;                          /* -1 where the format stores no shape */
  int64_t dims[TENON_MAX_RANK];          /* -1 is dynamic */
  const char *dim_names[TENON_MAX_RANK]; /* each may be NULL */
  const char *layout;                    /* "NCHW", "NHWC", or NULL if unknown */
  double scale;                          /* 0 if not quantised; real = (q - zero_point) * scale */
  int64_t zero_point;
  bool zero_copy; /* the vendor reads or writes the caller's memory itself */
  bool resizable; /* an input whose fixed dimensions resizeInput may change; its rank stays */
} tenon_port;

/* Strings, sequences, maps and optional values travel packed, in the host's byte order:
     value    = u32 kind, u32 count, body
     nothing  : count is 0, and there is no body
     tensor   : count is the rank; i64 dims[rank], u64 dtype, u64 size, `size` bytes, zeros up to a multiple
                of 8. Each string in those bytes is a u32 length followed by UTF-8
     sequence : `count` values
     map      : count is 2; a tensor of keys, then a tensor of values */
static inline bool tenon_port_is_packed(const tenon_port *port) {
  return port->kind != TENON_TENSOR || port->dtype == TENON_STRING || port->optional;
}

/* The data of one port in one run: dense and row-major, or packed (then rank is 0). */
typedef struct tenon_value {
  bool used;   /* false for an optional input left out, or an output that nobody wants */
  bool placed; /* an output whose expected shape and destination are filled in below */
  uint32_t rank;
  int64_t dims[TENON_MAX_RANK];
  void *data;  /* never NULL in a used input or a placed output, even if size is 0 */
  size_t size; /* bytes */
} tenon_value;

typedef struct tenon_device {
  const char *name;
  const char *accelerator; /* "cpu", "gpu", "dsp" or "npu" */
  uint32_t id;
  uint32_t type; /* the vendor's own code, or 0 */
  uint32_t core_count;
  const uint32_t *core_ids; /* may be NULL if core_count is 0 */
} tenon_device;

/* One file of a model: on disk (path) or in memory (data and size), never both. */
typedef struct tenon_file {
  const char *name; /* empty, or the name by which the model refers to this file */
  const char *path;
  void *data; /* page-aligned, and followed by zeros, so text is terminated */
  size_t size;
} tenon_file;

/* Options are text, in the order that the backend's TypeScript descriptor gave; a key may repeat. */
typedef struct tenon_option {
  const char *key;
  const char *value;
} tenon_option;

/* Borrowed for the call, except the files' data where the backend sets borrows_files. */
typedef struct tenon_request {
  const tenon_file *files;
  size_t file_count;
  const tenon_option *options;
  size_t option_count;
} tenon_request;

/* Growable bytes; all zeros is empty. After a failed append it stays `failed` and takes no more. */
typedef struct tenon_buffer {
  uint8_t *data; /* from malloc */
  size_t size;
  size_t capacity;
  bool failed;
} tenon_buffer;

/* Where a call leaves its error message and descriptions. Valid only during that call. */
typedef struct tenon_report tenon_report;

/* Lives as long as the process. Slots are only ever appended. */
typedef struct tenon_core {
  uint32_t struct_size;
  /* Records the message and returns `status`. */
  tenon_status (*fail)(tenon_report *report, tenon_status status, const char *format, ...)
      __attribute__((format(printf, 3, 4)));
  void (*log)(tenon_log_level level, const char *message); /* from any thread */
  void *(*symbol)(void *library, const char *name);        /* NULL if absent */
  size_t (*dtype_size)(tenon_dtype dtype);                 /* 0 for strings */
  /* Returns where the bytes went, or NULL. With `data` NULL it appends zeros. */
  void *(*append)(tenon_buffer *buffer, const void *data, size_t size);
  /* For `probe`. */
  void (*add_version)(tenon_report *report, const char *version);
  void (*add_device)(tenon_report *report, const tenon_device *device);
  /* For `load`. Ports belong to the graph added last; `custom` marks a key that the model's author chose. */
  void (*add_graph)(tenon_report *report, const char *name);
  void (*add_port)(tenon_report *report, bool is_output, const tenon_port *port);
  void (*add_metadata)(tenon_report *report, bool custom, const char *key, const char *value);
  /* The vendor's own words, from any thread. They join the error of this thread's call, or else the log. */
  void (*quote)(const char *text);
  /* For a vendor's further libraries. They stay loaded. NULL sets `error`. */
  void *(*open_library)(const char *path, const char **error);
  const char *(*library_path)(void *library); /* NULL where the system does not say */
  /* For `load`. These three say more of the input that was added last.
     The sizes that its first axis was compiled for, in rising order. */
  void (*set_batch_steps)(tenon_report *report, const uint64_t *steps, size_t count);
  /* It is frames, which the device converts in a way that the model fixes. The format has Ascend's name. */
  void (*set_static_aipp)(tenon_report *report, const char *format);
  /* The device converts frames, of at most that many bytes each, as each run says. The port must be uint8.
     A value's dims are those of the result, and its data is Ascend's parameter block for dims[0] items, a u64
     for each that says where its frame starts among the frames, and the frames. The backend checks the size.
   */
  void (*set_dynamic_aipp)(tenon_report *report, size_t largest_frame);
  /* For `load`. The input that was added last has a value of its own, which a run uses when the input is not
     `used`. Such inputs come after all the others. */
  void (*set_default)(tenon_report *report);
  /* For `load`. The port that was added last also answers to this name. */
  void (*add_alias)(tenon_report *report, const char *name);
  /* For `load`. The port that was added last has a scale and a zero point for each index along `axis`. */
  void (*set_channel_quantization)(tenon_report *report, uint32_t axis, const float *scales,
                                   const int64_t *zero_points, size_t count);
  /* For `load`. The graph that was added last keeps values from run to run. `control` must then take
     TENON_RESET_STATE. */
  void (*set_stateful)(tenon_report *report);
  /* For `load`. A run of the graph that was added last can crash the vendor, and no check can rule that out.
     By default the model is then loaded again, in a process of its own. */
  void (*set_fragile)(tenon_report *report);
  /* For `load`. The format may have lost what the author left open in the input that was added last, which is
     resizable. Its shape stays the usual one, but its first axis takes any size, and a scalar any shape. */
  void (*set_loose)(tenon_report *report);
  void *(*join_shared)(const tenon_request *request);
  void (*offer_shared)(const tenon_request *request, void *object);
  bool (*leave_shared)(void *object);
} tenon_core;

/* A runtime is one opened vendor library; it is shared by all threads and never freed. A model gets one call
   at a time, from any thread, apart from `interrupt`. No call may throw or end the process. */
typedef struct tenon_backend {
  uint32_t abi;         /* TENON_BACKEND_ABI */
  uint32_t struct_size; /* slots are only ever appended */
  const char *name;
  bool borrows_files;  /* in-memory files must outlive `load`, until `destroy` succeeds */
  bool is_quiet;       /* the vendor never prints, so stdout and stderr need not be watched */
  bool closes_at_exit; /* the vendor crashes if the process exits with a model open */
  bool loads_in_turn;  /* of `probe`, `load` and `destroy`, the process makes one call at a time */

  /* Once for each library, never two at a time. */
  tenon_status (*open)(const tenon_core *core, void *library, void **runtime, tenon_report *report);
  /* Reports the version and the devices. */
  tenon_status (*probe)(void *runtime, tenon_report *report);

  /* Makes an empty model. On failure there is nothing to destroy. */
  tenon_status (*create)(void *runtime, void **model, tenon_report *report);
  /* Called once. Reports at least one graph. The model is destroyed whether this succeeds or not. */
  tenon_status (*load)(void *model, const tenon_request *request, tenon_report *report);

  /* The core has checked each input's size against its shape, and its shape against the port.
     Data is aligned to 512 bytes and has 64 spare bytes behind it, unless the descriptor waives that.
     Inputs are read-only: copy them if the vendor writes to its inputs.
     For each used output, either write a placed one where it is and leave the struct alone, or set rank,
     dims, data and size to memory of the model's own that lasts until its next call. */
  tenon_status (*run)(void *model, uint32_t graph, const tenon_value *inputs, tenon_value *outputs,
                      tenon_report *report);

  /* Optional; must not block. While `stop` is set, a load or run, begun or not, should fail soon. */
  void (*interrupt)(void *model, bool stop);
  /* On failure the model must stay valid for another `destroy`, and gets no other call. */
  tenon_status (*destroy)(void *model, tenon_report *report);
  /* Optional. Gives a loaded model options: settings for the run that comes next, or something to do now. */
  tenon_status (*control)(void *model, const tenon_request *request, tenon_report *report);
} tenon_backend;

/* A backend in a library of its own exports a function of this type as `tenon_backend_entry`. */
typedef const tenon_backend *tenon_backend_entry_fn(void);

#endif
