// The server's answers in JSON, and which status each failure has.
import { toWire } from "../api/protocol/status.ts";
import { type ErrorCode, messageOf, TenonError } from "../base/error.ts";
import { writeLog } from "../base/log.ts";

/** A failure of HTTP's own, whose status is not its code's usual one. */
export class Refusal extends TenonError {
  readonly status: number;
  readonly headers: Record<string, string>;

  constructor(status: number, code: ErrorCode, message: string, headers: Record<string, string> = {}) {
    super(code, message);
    this.status = status;
    this.headers = headers;
  }
}

/** The header that ends a connection once the reply is sent. A client that is still sending may then miss the reply. */
export const LAST_REPLY = { connection: "close" };

export function stopping(headers?: Record<string, string>): Refusal {
  return new Refusal(503, "UNAVAILABLE", "The server is stopping, and did not run this request", headers);
}

export function reply(status: number, body: unknown, headers?: Record<string, string>): Response {
  return new Response(JSON.stringify(body), { status, headers: { "content-type": "application/json", ...headers } });
}

export function replyToError(error: unknown): Response {
  if (error instanceof Refusal) return reply(error.status, { error: error.message, code: error.code }, error.headers);
  if (!(error instanceof TenonError)) {
    writeLog("error", `The server failed: ${(error as Error | undefined)?.stack ?? messageOf(error)}`);
    return reply(500, { error: "The server failed; its log says why", code: "BACKEND_FAILED" });
  }
  const { status, code } = toWire(error.code);
  if (status === 500) writeLog("warning", `A request failed: ${error.message}`);
  return reply(status, { error: error.message, code }, status === 429 ? { "retry-after": "1" } : undefined);
}
