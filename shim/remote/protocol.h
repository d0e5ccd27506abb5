/* A client and a service send each other these messages, which src/ffi/protocol.ts mirrors. The protocol is
   Tenon's own, and does not talk to AidLux's Android service.

   A client has two stream sockets for each model. The control socket goes to the service, which never runs a
   vendor's code. The work socket goes to the worker, the process that the service starts for that model.
   A shared service's socket has the mode 0600, and each side checks that the other is the same user.

   The client sends HELLO. The service starts a worker, which answers with an instance id and the capabilities
   that both have. The service then only exchanges heartbeats, passes on interruptions, and says how the
   worker ended. A message that is malformed, too long, out of sequence or for another instance ends the
   connection.

   Tensors are in regions of shared memory with no name, which are passed as descriptors and sealed against
   shrinking. A worker takes no addresses, and copies a run's description before it checks it. A client checks
   each reply, and each output's size against its shape. The first run of a model with hundreds of inputs
   sends more regions than the socket holds, and so waits on the caller's thread for the worker to read them.

   On macOS, a worker that is stopped when its service is killed would be left behind. */
#ifndef TENON_PROTOCOL_H
#define TENON_PROTOCOL_H

#include <stdint.h>

/* The magic spells "TENON". The version rises with any change that a capability does not cover. */
#define PROTOCOL_MAGIC 0x54454e4f4eull
#define PROTOCOL_VERSION 1
#define WHOLE_VERSION ((int64_t)PROTOCOL_VERSION << 32 | TENON_ABI)

#define MOST_REQUEST_BYTES (256u << 10)
#define MOST_MODEL_INFO_BYTES (4u << 20)
#define MOST_REPLY_BYTES (MOST_MODEL_INFO_BYTES + 1)
#define MOST_ENDING_BYTES 4096

#define HEARTBEAT_MS 500
#define FIRST_GRACE_MS 15000
#define LATER_GRACE_MS 2000

enum { FUSED_RUN = 1 /* one request does a whole run */, ALL_CAPABILITIES = FUSED_RUN };

typedef enum message_kind {
  /* These travel on the control socket. */
  HELLO =
      1, /* the magic and WHOLE_VERSION; flags: capabilities. Brings the worker's end of
            the work socket, which the client keeps open until the first reply, and perhaps a wake socket */
  HEARTBEAT,
  INTERRUPT, /* the request with this sequence should fail soon */
  ENDED,     /* from the service, last; flags: the status of a refusal, or 0; the body says why */

  /* These travel between the service and a worker. */
  LEAVE,
  CLEAN_UP_FAILED,

  /* These travel on the work socket, and have no reply. Texts end with a zero byte. */
  SET_ENVIRONMENT = 16, /* texts: name, value */
  ADD_OPTION,           /* texts: key, value */
  ADD_FILE,             /* a region or 0, and its size; texts: name, path */
  ADD_REGION,           /* an id, and a size. Brings shared memory that cannot shrink */
  DROP_REGION,          /* its id */
  SET_SLOT_TABLE,       /* a region, and the graph. In its slots, a block is a region's id */

  /* These are requests, with flags 1 if the reply should be followed by a byte on the wake socket. */
  REQUEST_INIT = 32, /* these four are in tenon_operation's order */
  REQUEST_LOAD,
  REQUEST_RUN,
  REQUEST_CLOSE,
  GET_MODEL_INFO,
  SET_INPUT, /* its index. These three are a run in steps */
  INVOKE,
  GET_OUTPUT, /* its index */
  REQUEST_CONTROL,
  REQUEST_READ_KEPT,

  /* Flags: a status. The body is a reply or an error, a zero byte, and logs. The first answers HELLO. That to
     a run brings shared memory if any output was held: a u64 offset and size for each output, and the data.
   */
  REPLY = 64,
} message_kind;

/* A header is in the machine's byte order, and the body follows it. */
typedef struct message_header {
  uint32_t size;
  uint16_t kind;
  uint16_t flags;
  uint64_t instance; /* given by the first reply, and never to another model */
  uint64_t sequence; /* counts requests from 1; a reply has its request's */
  uint64_t first, second;
} message_header;

_Static_assert(sizeof(message_header) == 40, "the header has no padding");

#endif
