// Tenon's error codes as HTTP statuses, and back.
import type { ErrorCode } from "../../base/error.ts";

/** The codes that a server of ours sends as they are, in "code". */
const STATUSES = new Map<unknown, number>([
  ["INVALID_ARGUMENT", 400],
  ["UNSUPPORTED", 400],
  ["UNAUTHORIZED", 401],
  ["SUPERSEDED", 409],
  ["INVALID_STATE", 409],
  ["LIMIT_EXCEEDED", 413],
  ["QUEUE_FULL", 429],
  ["BACKEND_FAILED", 500],
  // Not 503, at which a proxy would take a request that kills its process to the next replica.
  ["SERVICE_DIED", 500],
  ["OUT_OF_MEMORY", 500],
  ["UNAVAILABLE", 503],
  ["TIMEOUT", 504],
]);

const CODES: Readonly<Record<number, ErrorCode>> = {
  401: "UNAUTHORIZED",
  403: "UNAUTHORIZED",
  404: "INVALID_MODEL",
  405: "UNSUPPORTED",
  408: "TIMEOUT",
  413: "LIMIT_EXCEEDED",
  415: "UNSUPPORTED",
  429: "QUEUE_FULL",
  501: "UNSUPPORTED",
  502: "UNAVAILABLE",
  503: "UNAVAILABLE",
  504: "TIMEOUT",
};

/** Any other code, such as CLOSED, would mislead a client about its own state. */
export function toWire(code: ErrorCode): { code: ErrorCode; status: number } {
  const sent = STATUSES.has(code) ? code : code === "CLOSED" ? "UNAVAILABLE" : "BACKEND_FAILED";
  return { code: sent, status: STATUSES.get(sent) as number };
}

export function fromWire(status: number, code: unknown): ErrorCode {
  // A model's process that was killed from outside is no fault of the request's, and comes with 503.
  if (STATUSES.get(code) === status || (code === "SERVICE_DIED" && status === 503)) return code as ErrorCode;
  return CODES[status] ?? (status >= 500 ? "BACKEND_FAILED" : status >= 400 ? "INVALID_ARGUMENT" : "INVALID_RESPONSE");
}
