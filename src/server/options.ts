import { MAX_TENSOR_BYTES } from "../api/tensor/shape.ts";
import { between, checkFields, checkText, LONGEST_TIMEOUT } from "../base/check.ts";
import { invalid, show } from "../base/error.ts";

/** Options of `createHandler`. */
export interface HandlerOptions {
  /** With a token, every route but /v2/health/live and /v2/health/ready needs `Authorization: Bearer TOKEN`. */
  token?: string;
  /**
   * The names that a request's `Host` may have, beyond localhost and IP addresses, which stops DNS rebinding. "*"
   * allows any, and so does a `token`.
   */
  allowedHosts?: readonly string[];
  /**
   * The origins whose web pages may call the server, such as "https://app.example", or "*" for any. It turns CORS on
   * for them.
   */
  allowedOrigins?: readonly string[];
  /**
   * The most bytes in one request's body, both before and after it is decompressed. The default is 256 MiB, or
   * `maxTensorBytes` if that is more.
   */
  maxBodyBytes?: number;
  /** The most bytes in one input; `maxBodyBytes` by default. */
  maxTensorBytes?: number;
  /**
   * The most bytes held for all unanswered requests and unread answers; 8 times `maxBodyBytes` by default. Beyond it a
   * request gets 429.
   *
   * To make room, the server first drops any client that moves under 1/64 of its bytes in a second. A request that is
   * alone may pass the limit, and so may the answer to a sequence's request, since its state has changed. An answer of
   * up to 64 KiB does not count.
   */
  maxPendingBytes?: number;
  /**
   * Milliseconds for a request to be queued and run, after which it gets 504. By default there is no limit. A client
   * can ask for less.
   */
  timeout?: number;
  /**
   * Milliseconds that a client may make no progress; 20,000 by default. A body that stalls gets 408, and an answer that
   * is not read ends short. The server sees a reader's progress only when the system's buffer has room again, which can
   * take a megabyte or two.
   */
  stallTimeout?: number;
}

export type Settings = HandlerOptions & Required<Omit<HandlerOptions, "token" | "timeout">>;

const USUAL_BODY_BYTES: number = 256 * 1024 * 1024;
const USUAL_STALL_TIMEOUT = 20_000;

function checkToken(value: unknown): string {
  if (typeof value === "string" && /^[!-~]+$/.test(value)) return value;
  throw invalid("The token must be one word of visible ASCII characters, and not empty");
}

/** `read` gives an entry's usual spelling, or undefined for one that is wrong. */
function listOrAny(wanted: string, read: (text: string) => string | undefined) {
  return (value: unknown, what: string): string[] => {
    if (!Array.isArray(value)) throw invalid(`${what} must be an array, got ${show(value)}`);
    return value.map((entry) => {
      const spelled = entry === "*" ? entry : read(checkText(entry, `Each of ${what}`));
      if (spelled) return spelled;
      throw invalid(`${show(entry)} is not ${wanted}`);
    });
  };
}

const parseUrl = (text: string): URL | undefined => (URL.canParse(text) ? new URL(text) : undefined);

function readOrigin(text: string): string | undefined {
  const url = parseUrl(text);
  return url?.host && url.pathname.length <= 1 && !text.includes("*") ? `${url.protocol}//${url.host}` : undefined;
}

export function readSettings(options: unknown): Settings {
  const given = checkFields<HandlerOptions>(options, "options", {
    token: checkToken,
    allowedHosts: listOrAny("a host's name, with no port", (text) =>
      /[:/*]/.test(text) ? undefined : parseUrl(`http://${text}`)?.hostname,
    ),
    allowedOrigins: listOrAny('an origin, such as "https://app.example"', readOrigin),
    maxBodyBytes: between(1, MAX_TENSOR_BYTES),
    maxTensorBytes: between(1, MAX_TENSOR_BYTES),
    maxPendingBytes: between(1, Number.MAX_SAFE_INTEGER),
    timeout: between(1, LONGEST_TIMEOUT),
    stallTimeout: between(1, LONGEST_TIMEOUT),
  });
  const { maxBodyBytes = Math.max(USUAL_BODY_BYTES, given.maxTensorBytes ?? 0) } = given;
  return {
    allowedHosts: [],
    allowedOrigins: [],
    maxBodyBytes,
    maxTensorBytes: maxBodyBytes,
    maxPendingBytes: 8 * maxBodyBytes,
    stallTimeout: USUAL_STALL_TIMEOUT,
    ...given,
  };
}
