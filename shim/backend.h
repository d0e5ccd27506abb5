/* This header says what a backend provides, and what the core lends it. A backend needs no other, though
   support.h, packed.h and module.h can save it work.

   The interface grows without a new ABI: fields are only ever appended, and zero always means what
   their absence did. So a struct that can grow crosses by pointer, with its size, and a backend never assigns
   to one of the core's as a whole. A backend that is built against a later header than the core's checks
   `struct_size` before it uses what was added. */
#ifndef TENON_BACKEND_H
#define TENON_BACKEND_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef _WIN32
#define TENON_EXPORT __declspec(dllexport)
#define TENON_HAS_WIDE_PATHS 1
typedef wchar_t tenon_system_char;
#else
#define TENON_EXPORT __attribute__((visibility("default")))
#define TENON_HAS_WIDE_PATHS 0
typedef char tenon_system_char;
#endif

/* A backend frees what the core has allocated, and reads its errno, so they must share a C runtime. */
#if defined(__MINGW32__) && !defined(_UCRT)
#error "This compiler builds for msvcrt.dll, and Tenon needs the Universal C Runtime. Use zig cc"
#endif

#define TENON_BACKEND_ABI 2
#define TENON_MAX_RANK 16

/* With this option, `control` makes the model's state what it was after the load. A manager sends it before
   every run, so it should be quick. */
#define TENON_RESET_STATE "reset-state"
/* With this option, `load` is told that the model will never be run. A backend that can report the graphs
   without compiling them should do only that. */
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

/* A port is one input or output of a graph. */
typedef struct tenon_port {
  const char *name;
  tenon_kind kind;
  tenon_dtype dtype;     /* a sequence or a map has that of its innermost values */
  tenon_dtype key_dtype; /* it counts only with has_keys */
  bool has_keys;         /* the port is a map, or holds maps */
  bool optional;
  int32_t rank;                          /* it is -1 where the format stores no shape */
  int64_t dims[TENON_MAX_RANK];          /* -1 is dynamic */
  const char *dim_names[TENON_MAX_RANK]; /* each may be NULL */
  const char *layout;                    /* it is "NCHW", "NHWC", or NULL if unknown */
  double scale;                          /* 0 is not quantised; real = (q - zero_point) * scale */
  int64_t zero_point;
  bool zero_copy; /* the vendor reads or writes the caller's memory itself */
  bool resizable; /* resizeInput may change this input's fixed dimensions, but not its rank */
} tenon_port;

/* Strings, sequences, maps and optional values travel packed, in the form that packed.h describes. */
static inline bool tenon_port_is_packed(const tenon_port *port) {
  return port->kind != TENON_TENSOR || port->dtype == TENON_STRING || port->optional;
}

/* A value is the data of one port in one run. It is dense and row-major, or it is packed and has rank 0. */
typedef struct tenon_value {
  uint32_t struct_size;
  bool used;   /* it is false for an optional input that is left out, and for an output that nobody wants */
  bool placed; /* this is an output, and the fields below have its expected shape and its destination */
  uint32_t rank;
  int64_t dims[TENON_MAX_RANK];
  void *data;  /* it is never NULL in a placed output, or in a used input with no `kept`, even if size is 0 */
  size_t size; /* it counts bytes */
  /* These two are only ever set for a backend that has `read_kept` and `release_kept`. */
  bool may_keep; /* this is an output that stays native, so the backend may answer with `kept` */
  void *kept;    /* it is NULL, or the backend's own object, which then stands in place of `data` */
} tenon_value;

/* A run has a value for each of the graph's ports, in the order that they were added. */
typedef const tenon_value *const *tenon_inputs;
typedef tenon_value *const *tenon_outputs;

typedef struct tenon_device {
  const char *name;
  const char *accelerator; /* it is "cpu", "gpu", "dsp" or "npu" */
  uint32_t id;
  uint32_t type; /* it is the vendor's own code, or 0 */
  uint32_t core_count;
  const uint32_t *core_ids; /* it may be NULL if core_count is 0 */
} tenon_device;

/* A model's file is on disk, with a path, or in memory, with data and a size. */
typedef struct tenon_file {
  uint32_t struct_size;
  const char *name; /* the model refers to the file by this name, or it is empty */
  const char *path;
  void *data; /* it is page-aligned and followed by zeros, so text is terminated */
  size_t size;
} tenon_file;

/* Options are text, in the order that the backend's descriptor gave, and a key may repeat. This struct never
   grows. */
typedef struct tenon_option {
  const char *key;
  const char *value;
} tenon_option;

/* A request is lent for one call. With TENON_BORROWS_FILES, the files' data is lent for longer. */
typedef struct tenon_request {
  uint32_t struct_size;
  const tenon_file *const *files;
  size_t file_count;
  const tenon_option *options;
  size_t option_count;
} tenon_request;

/* A buffer is bytes that can be appended to, and all zeros is an empty one. After a failed append it stays
   `failed` and takes no more. This struct never grows. */
typedef struct tenon_buffer {
  uint8_t *data; /* its owner frees it with free() */
  size_t size;
  size_t capacity;
  bool failed;
} tenon_buffer;

/* A call leaves its error message and its descriptions in a report, which is valid only during that call.
   The core copies whatever it is given. */
typedef struct tenon_report tenon_report;

/* The core's table lives as long as the process. */
typedef struct tenon_core {
  uint32_t struct_size;

  /* Messages */

  /* This records the message and returns `status`. */
  tenon_status (*fail)(tenon_report *report, tenon_status status, const char *format, ...)
      __attribute__((format(printf, 3, 4)));
  /* Any thread may log. */
  void (*log)(tenon_log_level level, const char *message);
  /* Any thread may quote the vendor. The words join the error of that thread's call, or else the log. */
  void (*quote)(const char *text);

  /* Libraries */

  /* This opens a further library of the vendor's, which stays loaded. If it returns NULL, it sets `error`. On
     Windows a bare name is sought on PATH, and never in the system's own folders. */
  void *(*open_library)(const char *path, const char **error);
  /* This returns NULL for a symbol that is absent. */
  void *(*symbol)(void *library, const char *name);
  /* This returns NULL where the system does not say. */
  const char *(*library_path)(void *library);

  /* Memory */

  /* A string's size is 0. */
  size_t (*dtype_size)(tenon_dtype dtype);
  /* This returns where the bytes went, or NULL. With `data` NULL it appends zeros. */
  void *(*append)(tenon_buffer *buffer, const void *data, size_t size);

  /* Sharing. The instances of a model can use one of the vendor's objects, if that runs on several threads at
     once. They know each other by their "share" option. */

  /* This returns another instance's object, which the caller now uses too, or NULL. */
  void *(*join_shared)(const tenon_request *request);
  /* This lets later instances join. It does nothing for a request with no such option. */
  void (*offer_shared)(const tenon_request *request, void *object);
  /* This returns true if no other instance uses the object, so that the caller must free it. */
  bool (*leave_shared)(void *object);

  /* What `probe` reports */

  void (*add_version)(tenon_report *report, const char *version);
  /* `struct_size` is sizeof *device. */
  void (*add_device)(tenon_report *report, const tenon_device *device, size_t struct_size);

  /* What `load` reports of the model and its graphs */

  /* `custom` marks a key that the model's author chose. */
  void (*add_metadata)(tenon_report *report, bool custom, const char *key, const char *value);
  void (*add_graph)(tenon_report *report, const char *name);
  /* The last graph keeps values from run to run. `control` must then take TENON_RESET_STATE. */
  void (*set_stateful)(tenon_report *report);
  /* A run of the last graph can crash the vendor, and no check can rule that out. By default the model is
     then loaded again, in a process of its own. */
  void (*set_fragile)(tenon_report *report);
  /* The port belongs to the last graph. `struct_size` is sizeof *port. */
  void (*add_port)(tenon_report *report, bool is_output, const tenon_port *port, size_t struct_size);

  /* What `load` reports of the last port */

  /* The port also answers to this name. */
  void (*add_alias)(tenon_report *report, const char *name);
  /* The port has a scale and a zero point for each index along `axis`. */
  void (*set_channel_quantization)(tenon_report *report, uint32_t axis, const float *scales,
                                   const int64_t *zero_points, size_t count);
  /* This says something of the port that has no function here. The core passes the text on to TypeScript. */
  void (*add_property)(tenon_report *report, const char *key, const char *value);

  /* What `load` reports of the last port, if that is an input */

  /* The input has a value of its own, which a run uses when the input is not `used`. Such inputs come after
     all the others. */
  void (*set_default)(tenon_report *report);
  /* The input's first axis was compiled for these sizes, which are in rising order. */
  void (*set_batch_steps)(tenon_report *report, const uint64_t *steps, size_t count);
  /* The input is resizable, and the format may have lost what the author left open in it. Its shape stays the
     usual one, but its first axis takes any size, and a scalar takes any shape. */
  void (*set_loose)(tenon_report *report);
  /* The input's bytes are in a form of the backend's own. The core still checks a value's shape against the
     port, but the backend must check its size. The port cannot be a packed one. */
  void (*set_opaque)(tenon_report *report);

  /* Files. Every path that crosses this interface is UTF-8, which fopen on Windows would misread. */

  /* This appends the whole file. If it returns false, errno has the cause. */
  bool (*read_file)(const char *path, tenon_buffer *bytes);
  /* The pages are read-only. If it returns NULL, errno has the cause. */
  void *(*map_file)(const char *path, size_t *size);
  void (*unmap_file)(void *data, size_t size);
  /* These give text as the system's own calls take it, or NULL if memory ran out. On Windows that is UTF-16
     in `memory`, which must be empty, and a path is also made absolute, and marked if it is long. Elsewhere
     it is the argument itself. */
  const tenon_system_char *(*system_path)(const char *path, tenon_buffer *memory);
  const tenon_system_char *(*system_text)(const char *text, tenon_buffer *memory);
} tenon_core;

/* These are the bits of a backend's `flags`. The core refuses a backend with one that it does not know. */
enum {
  /* The data of files in memory must outlive `load`, until `destroy` succeeds. */
  TENON_BORROWS_FILES = 1 << 0,
  /* Once a model has loaded the vendor never prints, so stdout and stderr need not be watched. */
  TENON_IS_QUIET = 1 << 1,
  /* The vendor crashes if the process exits with a model open. */
  TENON_CLOSES_AT_EXIT = 1 << 2,
  /* The process makes one call at a time of `probe`, `load` and `destroy`. */
  TENON_LOADS_IN_TURN = 1 << 3,
};

/* No call may throw or end the process. */
typedef struct tenon_backend {
  uint32_t abi; /* it is TENON_BACKEND_ABI */
  uint32_t struct_size;
  const char *name;
  uint32_t flags;

  /* A runtime is one opened library of the vendor's. All threads share it, and it is never freed. */

  /* The core calls this once for each library, and never for two at a time. */
  tenon_status (*open)(const tenon_core *core, void *library, void **runtime, tenon_report *report);
  /* This reports the version and the devices. */
  tenon_status (*probe)(void *runtime, tenon_report *report);

  /* A model gets one call at a time, from any thread, apart from `interrupt` and what `make_updatable` says.
   */

  /* This makes an empty model. After a failure there is nothing to destroy. */
  tenon_status (*create)(void *runtime, void **model, tenon_report *report);
  /* The core calls this once, and destroys the model even after a failure. It reports at least one graph. */
  tenon_status (*load)(void *model, const tenon_request *request, tenon_report *report);
  /* After a failure the model must stay valid for another `destroy`. It gets no other call. */
  tenon_status (*destroy)(void *model, tenon_report *report);

  /* The core has checked each input's size against its shape, and its shape against the port.
     Data is aligned to 512 bytes and has 64 spare bytes behind it, unless the descriptor waives that.
     Inputs are read-only, so the backend copies them if the vendor writes to its inputs.
     For each used output, the backend either writes a placed one where it is and leaves the struct alone, or
     sets rank, dims, data and size to memory of the model's own that lasts until its next call. */
  tenon_status (*run)(void *model, uint32_t graph, tenon_inputs inputs, tenon_outputs outputs,
                      tenon_report *report);
  /* This may be NULL. It gives a loaded model options: settings for the next run, or something to do now. */
  tenon_status (*control)(void *model, const tenon_request *request, tenon_report *report);
  /* This may be NULL, and must not block. While `stop` is set, a load or a run should fail soon, whether it
     has begun or not. */
  void (*interrupt)(void *model, bool stop);

  /* Kept values. A backend has both of these functions or neither; without them the core keeps a copy.

     For an output with `may_keep`, `run` may set rank, dims, size and `kept`, an object of its own that has
     the value, for example on a device. The core owns that from then on, even if the run fails. It lends it
     to later runs of this model as the `kept` of any input whose elements have the same size. So the object
     must never change, nor depend on an input's data. If `run` sets `data` too, that must last as long. */

  /* This copies the value to `data`, dense and row-major. */
  tenon_status (*read_kept)(void *model, void *kept, void *data, size_t size, tenon_report *report);
  /* The core calls this once for each object, and before `destroy` unless the process is exiting. */
  void (*release_kept)(void *model, void *kept);
  /* This may be NULL. The next run has `value` both as an input and as the output of this index. The backend
     may answer with an object that holds a copy, and that is the one kind which changes: each run that
     updates the value then has it as the `kept` of both, and leaves the output's struct alone. `read_kept`
     may be called for it from another thread at any time, and a part that is then being written may have any
     data. */
  tenon_status (*make_updatable)(void *model, size_t output, const tenon_value *value, void **kept,
                                 tenon_report *report);

  /* This may be NULL. Large runs are over, so the model frees the memory that it only keeps for the next run,
     the last one's outputs included. Its state and its answers must stay the same.
     It returns false if only another load would free that. If the backend has TENON_BORROWS_FILES and no kept
     values of its own, the core then loads a second model from the same request, and keeps one of the two.
     It does not if one of the request's files has changed on disk. */
  bool (*trim)(void *model);
} tenon_backend;

/* A backend's module exports a function of this type as `tenon_backend_entry`. */
typedef const tenon_backend *tenon_backend_entry_fn(void);

#endif
