import { withoutUrlSecrets } from "./secrets.ts";

/** What went wrong. docs/errors.md explains each code. Codes keep their meaning, and a release may add more. */
export type ErrorCode =
  | "INVALID_ARGUMENT"
  | "INVALID_MODEL"
  | "INVALID_KEY"
  | "INVALID_STATE"
  | "UNSUPPORTED"
  | "BACKEND_NOT_FOUND"
  | "BACKEND_FAILED"
  | "INSTALL_FAILED"
  | "SHIM_UNAVAILABLE"
  | "CLOSED"
  | "BUSY"
  | "QUEUE_FULL"
  | "SUPERSEDED"
  | "TIMEOUT"
  | "SERVICE_DIED"
  | "LIMIT_EXCEEDED"
  | "OUT_OF_MEMORY"
  | "UNAUTHORIZED"
  | "UNAVAILABLE"
  | "INVALID_RESPONSE";

/**
 * Every error that Tenon throws, apart from an abort signal's own reason. Its message never has a URL's credentials.
 *
 * @example
 * ```ts
 * try {
 *   await model.run({ image }, { timeout: 100 });
 * } catch (error) {
 *   if (!(error instanceof TenonError && error.code === "TIMEOUT")) throw error;
 * }
 * ```
 */
export class TenonError extends Error {
  override readonly name: string = "TenonError";
  /** Test this, and not the message, which may change. */
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: { cause?: unknown }) {
    super(withoutUrlSecrets(`${message}`), options);
    this.code = code;
  }
}

export function invalid(message: string): TenonError {
  return new TenonError("INVALID_ARGUMENT", message);
}

export function closedError(): TenonError {
  return new TenonError("CLOSED", "The interpreter is closed");
}

/** This and `codeOf` never throw, although a caller can throw anything. */
export function messageOf(error: unknown): string {
  try {
    return String(error instanceof Error ? error.message : error);
  } catch {
    return "a value that cannot be printed";
  }
}

/** The `code` of a TenonError or of a system error, such as ENOENT. */
export function codeOf(error: unknown): string | undefined {
  try {
    return (error as { code?: string } | undefined)?.code;
  } catch {
    return undefined;
  }
}

/** Why a file could not be read. */
export function fileProblemOf(error: unknown): string {
  return codeOf(error) === "ENOENT" ? "there is no such file" : messageOf(error);
}

/** A short rendering of a caller's value for a message. It calls none of the value's methods. */
export function show(value: unknown): string {
  if (typeof value === "string") {
    // A URL that is cut within its password would no longer be seen to have one.
    const text = value.length > 200 ? withoutUrlSecrets(value.slice(0, 10_000)) : value;
    return JSON.stringify(text.length > 200 ? `${text.slice(0, 200)}…` : text);
  }
  if (typeof value === "bigint") return `${value}n`;
  if (typeof value === "function") return "a function";
  if (typeof value !== "object" || value === null) return String(value);
  const kind = Object.prototype.toString.call(value).slice(8, -1);
  return `${/^[AEIO]/.test(kind) ? "an" : "a"} ${kind}`;
}

export function showAll(values: readonly unknown[], most = 20): string {
  const shown = values.slice(0, most).map(show).join(", ");
  return values.length > most ? `${shown} and ${values.length - most} more` : shown || "none";
}

/** The same error, saying what it is about. */
export function about(subject: string, error: unknown): unknown {
  return error instanceof TenonError
    ? new TenonError(error.code, `${subject}: ${error.message}`, { cause: error.cause })
    : error;
}
