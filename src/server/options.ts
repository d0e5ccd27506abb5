import { MAX_TENSOR_BYTES } from "../api/tensor/shape.ts";
import { between, checkFields, checkText, LONGEST_TIMEOUT } from "../base/check.ts";
import { invalid, show } from "../base/error.ts";

/** Options of `createHandler`. */
export interface HandlerOptions {
  /** Every route but /v2/health/live and /v2/health/ready then needs `Authorization: Bearer TOKEN`. */
  token?: string;
  /** The names that a request's Host may have, beyond localhost and IP addresses; "*" is any. With a token, any. */
  allowedHosts?: readonly string[];
  /** The web pages that may call it from another origin, such as "https://app.example"; "*" is any. */
  allowedOrigins?: readonly string[];
  /** Of one request, both before and after it is decompressed; 256 MiB by default. */
  maxBodyBytes?: number;
  /** Of one input; `maxBodyBytes` by default. */
  maxTensorBytes?: number;
  /** Of all bodies that have no answer yet, and all answers that have not been read; 8 times `maxBodyBytes` by default. */
  maxPendingBytes?: number;
  /** Milliseconds for a request to be queued and run. A client can ask for less. */
  timeout?: number;
  /** Milliseconds with no progress after which a body or an answer is dropped; 20,000 by default. */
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
