// These are the constants of shim/tenon.h and shim/backend.h.
import type { ErrorCode } from "../base/error.ts";

export const ABI = 18;
export const PRIVATE_BLOCK = 0;
export const LINKED_BLOCK = 1;
export const MIRRORED_BLOCK = 2;
export const MAX_RANK = 16;
export const MOST_KEPT = 0xffffff;
export const RESET_STATE = "reset-state";
export const RELEASE_KEPT = "release-kept";
export const TRIM = "trim-memory";
export const POOL_THREADS = "pool-threads";
export const TEAM_THREADS = "team-threads";
export const DESCRIBE_ONLY = "describe-only";

/** The index is a tenon_status, less one. */
export const ERROR_CODES: readonly ErrorCode[] = [
  "INVALID_ARGUMENT",
  "INVALID_MODEL",
  "UNSUPPORTED",
  "BACKEND_NOT_FOUND",
  "BACKEND_FAILED",
  "CLOSED",
  "BUSY",
  "LIMIT_EXCEEDED",
  "OUT_OF_MEMORY",
];
export const PENDING = 0xff;
export const SOON = 0xfe;
export const HAS_LOGS = 0x100;
export const HAS_TEXT = 0x200;
export const ENDED = 0x400;

export const INIT = 0;
export const LOAD = 1;
export const RUN = 2;
export const CLOSE = 3;
export const CONTROL = 4;
export const READ_KEPT = 5;
export type Operation = typeof INIT | typeof LOAD | typeof RUN | typeof CLOSE | typeof CONTROL | typeof READ_KEPT;

export const NOTHING = 0;
export const TENSOR = 1;
export const SEQUENCE = 2;
export const MAP = 3;

export const TABLE_ELAPSED = 0;
export const TABLE_HEADER = 1;

export const SLOT_MODE = 0;
export const SLOT_BLOCK = 1;
export const SLOT_ADDRESS = 2;
export const SLOT_SIZE = 3;
export const SLOT_IMAGE = 4;
export const SLOT_KEPT = 5;
export const SLOT_RESULT = 6;
export const SLOT_RESULT_SIZE = 7;
export const SLOT_RANK = 8;
export const SLOT_DIMS = 9;
export const SLOT_LENGTH: number = SLOT_DIMS + MAX_RANK;

export const SOURCE_PROGRAM = 3;

export const UNUSED = 0;
export const PLACED = 1;
export const UNPLACED = 2;

export const AS_PLACED = 0;
export const COPIED = 1;
export const HELD = 2;
export const KEPT = 3;
