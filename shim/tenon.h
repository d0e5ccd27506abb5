/* TypeScript calls these functions, and src/ffi/symbols.ts mirrors them.

   Sizes and addresses cross as doubles, the one wide type that is cheap on every host. Objects cross as
   positive handles, which belong to the thread that made them and are released when it ends.
   A function returns a tenon_status, or a handle or negated status where it says so. After a failure,
   tenon_read_reply gives the message. */
#ifndef TENON_H
#define TENON_H

#include "backend.h"

/* This rises with any change to the file's interface. */
#define TENON_ABI 18

/* tenon_finish returns this while the job is still running. */
#define TENON_PENDING 0xff
/* tenon_poll returns this in its place if another poll is worth while. */
#define TENON_SOON 0xfe
/* This is added to the status of an operation when tenon_read_logs has something to give. */
#define TENON_HAS_LOGS 0x100
/* tenon_link_wait adds the first if the reply has a body. It adds the second if there will be none, and the
   status is that of a refusal, or 0. Either way tenon_read_reply has the text. */
#define TENON_HAS_TEXT 0x200
#define TENON_ENDED 0x400

typedef enum tenon_operation {
  /* This opens the option "library" for the backend in "module", and replies. With no module, it only finds
     out whether the library loads. */
  TENON_INIT,
  TENON_LOAD,      /* loads the files with the options; replies */
  TENON_RUN,       /* runs the slot table, after giving the model any options */
  TENON_CLOSE,     /* destroys the model; may be repeated after a failure */
  TENON_CONTROL,   /* gives the model the options */
  TENON_READ_KEPT, /* copies to each output's memory the kept value that its slot names */
} tenon_operation;

/* A session keeps values between runs, under numbers from 1 to this that the caller chooses.
     An output's slot that names one has no memory, and the run's result becomes that value.
     An input's slot that names one reads it. If the slot's shape differs from the value's along one axis, the
     value is first cut there, or padded with zeros.
     If both name the same one, with the same shape, the backend is given one buffer for both. */
#define TENON_MOST_KEPT 0xffffff
/* With this option, a run or a control first releases the kept values that it lists, with spaces between. */
#define TENON_RELEASE_KEPT "release-kept"
/* With this option, a control makes the model give back what its runs have taken, if that is much. */
#define TENON_TRIM "trim-memory"
/* A load's option of either name says how many threads the vendor starts: once for the model, or for each
   thread that calls it. If they could not start, the operation is TENON_LIMIT_EXCEEDED. */
#define TENON_POOL_THREADS "pool-threads"
#define TENON_TEAM_THREADS "team-threads"

/* A slot table is a block of doubles: a header, then a slot for each input, then one for each output. */
enum { TENON_TABLE_ELAPSED /* out: milliseconds that the last job took */, TENON_TABLE_HEADER };
enum {
  TENON_SLOT_MODE,
  TENON_SLOT_BLOCK,   /* the block that holds the data, or 0: host memory, for calls on this thread only */
  TENON_SLOT_ADDRESS, /* of the host memory */
  TENON_SLOT_SIZE,    /* bytes of an input, or the capacity of an output's memory */
  TENON_SLOT_IMAGE,   /* 0, or the block of an image source, from which the run first fills this input */
  TENON_SLOT_KEPT,    /* 0, or the number of a kept value */
  TENON_SLOT_RESULT,  /* out: a tenon_slot_result */
  TENON_SLOT_RESULT_SIZE,
  TENON_SLOT_RANK, /* with the dims, overwritten unless the result is TENON_AS_PLACED */
  TENON_SLOT_DIMS,
  TENON_SLOT_LENGTH = TENON_SLOT_DIMS + TENON_MAX_RANK,
};
typedef enum tenon_slot_mode {
  TENON_UNUSED,
  TENON_PLACED,   /* an input, or an output that is expected to have this shape */
  TENON_UNPLACED, /* an output of unknown shape */
} tenon_slot_mode;
typedef enum tenon_slot_result {
  TENON_AS_PLACED,
  TENON_COPIED, /* it fitted in the memory given */
  TENON_HELD,   /* it did not: fetch it with tenon_read_output before the next operation */
  TENON_KEPT,   /* it is the kept value that the slot names */
} tenon_slot_result;

typedef enum tenon_layout { TENON_NCHW, TENON_NHWC, TENON_NC4HW4 } tenon_layout;
/* An image program's layout can also be this: uint8, with a plane of the first channel and then one that has
   the other two side by side, averaged over each 2×2 pixels. */
#define TENON_SEMI_PLANAR (TENON_NC4HW4 + 1)
typedef enum tenon_filter { TENON_BILINEAR, TENON_ANTIALIAS, TENON_BICUBIC } tenon_filter;

/* An image program is doubles, in this order:
     simd, the number of items
     output : width, height, channels, dtype, layout, scale (0 if not quantised), zero point
     frame  : width, height; for each of 3 components its offset, stride, step, x shift and y shift
     colours: whether they are converted; for each of 3 channels its row of the matrix and its constant
     items  : where its frame starts; for x and then y the crop's start and length, which may have fractions
              and leave the frame, the length once resized and the padding before it; the cosine and the sine
              of the crop's turn; filter; whether it is normalised, without which the levels span an 8-bit
              type; whether the padding is levels; for each of 3 channels its mean, min, factor and padding
   An image source is a block of doubles: where the frames are, as in a slot, and then a program. */
enum { TENON_SOURCE_BLOCK, TENON_SOURCE_ADDRESS, TENON_SOURCE_SIZE, TENON_SOURCE_PROGRAM };

TENON_EXPORT int32_t tenon_abi(void);
TENON_EXPORT int32_t tenon_online_cpus(void);
/* This counts those that the process's affinity and its container's CPU quota allow. */
TENON_EXPORT int32_t tenon_usable_cpus(void);
/* This copies the start of /proc/cpuinfo, which Deno reads only with every permission, and returns its
   length. */
TENON_EXPORT int32_t tenon_read_cpu_info(uint8_t *text, int32_t capacity);
TENON_EXPORT int32_t tenon_set_environment(const char *name, const char *value);
/* This sets bit `port & 7` of `ports[port >> 3]` for the far port of each of the process's TCP connections
   whose far end has not closed, and clears the rest. On Windows, other processes' connections count too. It
   returns 1, or 0 if it cannot tell. */
TENON_EXPORT int32_t tenon_connected_ports(uint8_t ports[8192]);
/* Deno has no cheap conversion of its own. */
TENON_EXPORT double tenon_address_of(const void *buffer);
/* Node calls this as it loads the shim as an addon. core/node.c says why it does so. */
TENON_EXPORT void *napi_register_module_v1(void *env, void *exports);
/* These count across all threads, for leak checks. */
TENON_EXPORT int32_t tenon_live_sessions(void);
TENON_EXPORT int32_t tenon_live_blocks(void);
/* This counts what malloc has handed out, or is 0 where the C library does not tell. */
TENON_EXPORT double tenon_allocated_bytes(void);
/* This gives the system the pages that malloc holds free. It can take milliseconds. */
TENON_EXPORT int32_t tenon_trim_heap(void);
/* This is a hint that new host memory is about to be filled. It changes no data, and never fails. */
TENON_EXPORT int32_t tenon_prefer_huge_pages(double address, double size);

/* Both return the full length of the text, and copy it only if it fits. Replies and logs are JSON lines,
   and errors plain text. Logs that were copied are forgotten. */
TENON_EXPORT int32_t tenon_read_reply(uint8_t *text, int32_t capacity);
TENON_EXPORT int32_t tenon_read_logs(uint8_t *text, int32_t capacity);

/* This opens a socket pair. The caller owns and reads fds[0], and gives fds[1] to tenon_submit. On Windows
   the caller connects to the pipe \\.\pipe\tenon-N, where N is fds[0], and what is written before that is
   lost. */
TENON_EXPORT int32_t tenon_wake_open(int32_t fds[2]);

/* A block can be mirrored unless it is private. A linked one can also be given to one link. */
typedef enum tenon_sharing { TENON_PRIVATE_BLOCK, TENON_LINKED_BLOCK, TENON_MIRRORED_BLOCK } tenon_sharing;

/* This returns a handle to zeroed, page-aligned memory. */
TENON_EXPORT int32_t tenon_block_create(double size, int32_t sharing);
/* This maps the block at `address` a second time, over whole pages of the host's, which the host unmaps. A
 * failure has no text. */
TENON_EXPORT int32_t tenon_block_mirror(double address, double mirror, double size);
TENON_EXPORT double tenon_block_address(int32_t block);
TENON_EXPORT int32_t tenon_block_write(int32_t block, double offset, const uint8_t *bytes, double size);
/* This gives back the whole pages among these bytes, which then read as zeros. No job may be using them. */
TENON_EXPORT int32_t tenon_block_discard(int32_t block, double offset, double size);
/* This says that a view has gone to code that may pass it to another thread. If this thread ends without
   releasing the block, its addresses are then never handed out again. */
TENON_EXPORT int32_t tenon_block_expose(int32_t block);
/* The memory goes once no job holds it. Unless `reusable` promises that no view of it is left, its addresses
   are never handed out again. */
TENON_EXPORT int32_t tenon_block_release(int32_t block, int32_t reusable);

/* This returns a handle. */
TENON_EXPORT int32_t tenon_session_create(void);
/* Options and files are copied, and used up by the next operation. A file has a path or a block. */
TENON_EXPORT int32_t tenon_session_add_option(int32_t session, const char *key, const char *value);
TENON_EXPORT int32_t tenon_session_add_file(int32_t session, const char *name, const char *path,
                                            int32_t block, double size);
TENON_EXPORT int32_t tenon_session_set_slot_table(int32_t session, int32_t graph, int32_t block);
/* This gives up the handle. A job is interrupted, and a model that is still open is closed in the
   background. */
TENON_EXPORT int32_t tenon_session_release(int32_t session);

/* This performs an operation on this thread. tenon_run is the same for TENON_RUN, with an argument less. */
TENON_EXPORT int32_t tenon_call(int32_t session, int32_t operation);
TENON_EXPORT int32_t tenon_run(int32_t session);
/* This starts an operation as a job on the session's thread, which then writes a byte to `wake_fd` (-1:
   none). Until tenon_finish has given its status, the session is TENON_BUSY. */
TENON_EXPORT int32_t tenon_submit(int32_t session, int32_t operation, int32_t wake_fd);
/* This starts a run as a job that wakes nobody, so tenon_poll or tenon_finish must follow if it returns
   TENON_PENDING. A short run may already have succeeded. Any failure means that the run did not start. */
TENON_EXPORT int32_t tenon_start_run(int32_t session);
/* This is tenon_finish with a wait of the shim's choosing, of at most a millisecond. A job that it leaves
   pending writes a byte to `wake_fd` as it ends. */
TENON_EXPORT int32_t tenon_poll(int32_t session, int32_t wake_fd);
/* This returns 1 if a processor is spare for this thread to wait awake for a job, and otherwise 0. */
TENON_EXPORT int32_t tenon_may_spin(void);
TENON_EXPORT int32_t tenon_finish(int32_t session, double wait_ms);
TENON_EXPORT int32_t tenon_interrupt(int32_t session);
TENON_EXPORT int32_t tenon_read_output(int32_t session, int32_t index, double address, double size);
/* These two take a kept value as `rows` equal rows, and use the first `row_size` bytes of each. They may be
   called during a job. The first copies those bytes, and the second gives 1 if two values have the same. */
TENON_EXPORT int32_t tenon_copy_kept(int32_t session, int32_t number, double rows, double row_size,
                                     double address);
TENON_EXPORT int32_t tenon_match_kept(int32_t session, int32_t number, int32_t other, double rows,
                                      double row_size);

/* A link is to one model in a service (remote/protocol.h): the shared one at `path`, or if that is empty a
   private one, which `launcher` starts. Replies can write a byte to `wake_fd`, and the link's end does to
   `news_fd`; either may be -1. This returns a handle, whose first reply is to be waited for. */
TENON_EXPORT int32_t tenon_link_open(const char *launcher, const char *path, int32_t wake_fd,
                                     int32_t news_fd);
/* These three send, which can block if a request is unanswered. That the service has gone shows only in the
 * wait. */
TENON_EXPORT int32_t tenon_link_send(int32_t link, int32_t kind, double first, double second,
                                     const uint8_t *texts, int32_t size);
TENON_EXPORT int32_t tenon_link_share(int32_t link, int32_t block);
TENON_EXPORT int32_t tenon_link_request(int32_t link, int32_t kind, int32_t index, int32_t wakes);
TENON_EXPORT int32_t tenon_link_wait(int32_t link, double wait_ms);
TENON_EXPORT int32_t tenon_link_read_output(int32_t link, int32_t index, double address, double size);
TENON_EXPORT int32_t tenon_link_interrupt(int32_t link);
/* This gives up the model, and any reply. The link has ended once the process that had the model is gone. */
TENON_EXPORT int32_t tenon_link_leave(int32_t link);
TENON_EXPORT int32_t tenon_link_release(int32_t link);

/* This returns a listening socket, or a negated status. */
TENON_EXPORT int32_t tenon_service_listen(const char *path);
/* This replaces this process with a shared service, and so returns only on failure. */
TENON_EXPORT int32_t tenon_service_become(const char *launcher, const char *path, int32_t listener,
                                          int32_t slots, int32_t capabilities);
TENON_EXPORT int32_t tenon_service_main(int32_t count, char **arguments); /* for the launcher */

/* These work on this thread, between memory that does not overlap. With `simd` 0 they use the scalar kernels.
 */
TENON_EXPORT int32_t tenon_has_simd(void);
TENON_EXPORT int32_t tenon_convert_image(const double *program, int32_t count, double frames,
                                         double frames_size, double output, double output_size);
TENON_EXPORT int32_t tenon_reorder(int32_t simd, double to, int32_t to_layout, double from,
                                   int32_t from_layout, double images, double channels, double pixels,
                                   int32_t element_size);
/* With a scale that is not 0, it quantises float32 or dequantises to it. */
TENON_EXPORT int32_t tenon_cast(int32_t simd, double to, int32_t to_dtype, double from, int32_t from_dtype,
                                double count, double scale, double zero_point);
/* Sets the mark of each row that has a value of at least `bar` in these fields. The table is `length` floats,
   and has each field's values together if it is turned. `marks` is a zero for each row. */
TENON_EXPORT int32_t tenon_mark_rows(double table, double length, int32_t is_turned, double first_field,
                                     double end_field, double bar, uint8_t *marks, double row_count);

#endif
