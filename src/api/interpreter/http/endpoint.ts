// One model's URL on a server: sends a request once, and turns each way in which that can fail into a TenonError.

import { type Cancellation, timedOut, watchCancellation } from "../../../base/cancellation.ts";
import { isRecord } from "../../../base/check.ts";
import { type ErrorCode, invalid, messageOf, show, TenonError } from "../../../base/error.ts";
import { hiderFor } from "../../../base/secrets.ts";
import { concatenate, type Encoded } from "../../protocol/message.ts";
import { fromWire } from "../../protocol/status.ts";

const MODEL_PATH = /^((.*\/v2)\/models\/[^/]+(?:\/versions\/[^/]+)?)(?:\/infer)?\/?$/;
const ERROR_BYTES = 64 * 1024;
const SHOWN_CHARACTERS = 2000;

function parseUrl(given: unknown): URL {
  const wanted = 'connect takes a URL such as "http://host/v2/models/NAME"';
  if (typeof given !== "string" && !(given instanceof URL)) throw invalid(`${wanted}, got ${show(given)}`);
  const url = URL.canParse(`${given}`) ? new URL(given) : undefined;
  if (url?.protocol !== "http:" && url?.protocol !== "https:") throw invalid(`${wanted}, with http: or https:`);
  if (url.username || url.password) throw invalid("The URL cannot hold a user or a password; give those in headers");
  if (!MODEL_PATH.test(url.pathname)) throw invalid(`${wanted}, got ${url.origin}${url.pathname}`);
  return url;
}

function parseHeaders(given: unknown): Record<string, string> {
  try {
    const entries = isRecord(given) && !(Symbol.iterator in given) ? Object.entries(given) : [...(given as never[])];
    if (entries.every(([, value]) => typeof value === "string"))
      return Object.fromEntries(new Headers(entries as never));
  } catch {
    // The host's message would quote the value.
  }
  throw invalid("headers must hold valid names, each with a string of Latin-1 on one line");
}

/** Stops once it has more than `limit`. */
async function readUpTo({ body }: Response, limit: number): Promise<Uint8Array[]> {
  const parts: Uint8Array[] = [];
  const reader = body?.getReader();
  for (let size = 0; reader; ) {
    const { done, value } = await reader.read();
    if (done) break;
    parts.push(value);
    if ((size += value.length) <= limit) continue;
    await reader.cancel();
    break;
  }
  return parts;
}

/** The protocol has "error", FastAPI's servers "detail", and proxies a page. */
function readFailure(text: string): { words: string; code?: unknown } {
  try {
    const { error, detail, message, code } = JSON.parse(text);
    const words = error ?? detail ?? message ?? text;
    return { words: typeof words === "string" ? words : JSON.stringify(words), code };
  } catch {
    return { words: /<title>([^<]*)</i.exec(text)?.[1] ?? text.trim() };
  }
}

/**
 * Uvicorn, which KServe runs on, closes the connection a moment after it has answered for an exception, and the host's
 * next request is lost with it. So that request had better be one which does not matter.
 */
function closesUnannounced({ status, headers }: Response): boolean {
  return status === 500 && headers.get("server") === "uvicorn";
}

/** Calls `action` with a signal that the cancellation aborts, and then rejects with its reason. */
export async function within<T>(
  { signal, timeout }: Cancellation,
  action: (signal?: AbortSignal) => Promise<T>,
): Promise<T> {
  if (!signal && timeout === undefined) return action();
  const stopper = new AbortController();
  // The global timer, since `watchCancellation` would take Node's.
  const timer = timeout === undefined ? undefined : setTimeout(() => stopper.abort(timedOut(timeout)), timeout);
  const unwatch = watchCancellation({ signal, timeout: undefined }, (reason) => stopper.abort(reason));
  try {
    return await action(stopper.signal);
  } catch (error) {
    throw stopper.signal.aborted ? stopper.signal.reason : error;
  } finally {
    clearTimeout(timer);
    unwatch();
  }
}

export class Endpoint {
  /** Both are without the query, which may be secret. */
  readonly modelUrl: string;
  readonly serverUrl: string;
  readonly #query: string;
  readonly #headers: Record<string, string>;
  readonly #hide: (words: string) => string;

  constructor(serverUrl: unknown, headers: unknown = {}) {
    const url = parseUrl(serverUrl);
    const [, model, server] = MODEL_PATH.exec(url.pathname) as string[];
    this.modelUrl = url.origin + model;
    this.serverUrl = url.origin + server;
    this.#query = url.search;
    this.#headers = parseHeaders(headers);
    this.#hide = hiderFor(url, this.#headers);
  }

  /** `words` come from outside, and may repeat a header. */
  failure(code: ErrorCode, what: string, words: string): TenonError {
    const safe = this.#hide(words);
    const shown = safe.length > SHOWN_CHARACTERS ? `${safe.slice(0, SHOWN_CHARACTERS)}…` : safe;
    return new TenonError(code, shown ? `${what}: ${shown}` : what);
  }

  /** A GET, or with a message a POST. It resolves only for a success. */
  async send(
    url: string,
    message: Encoded | undefined,
    limit: number,
    signal: AbortSignal | undefined,
  ): Promise<{ headers: Headers; body: Uint8Array }> {
    let response: Response;
    let parts: Uint8Array[];
    try {
      response = await fetch(url + this.#query, {
        method: message ? "POST" : "GET",
        // Hosts accept gzip unless told, and Triton then takes many times as long over a large answer.
        headers: { "accept-encoding": "identity", ...this.#headers, ...message?.headers },
        // Deno sends any other kind of body again when a connection breaks.
        body: message && new Blob([message.body]),
        // To follow one would send the headers, and the inputs, wherever it says.
        redirect: "manual",
        signal,
      });
      parts = await readUpTo(response, response.ok ? limit : ERROR_BYTES);
    } catch (error) {
      const { cause } = Object(error);
      throw this.failure("UNAVAILABLE", `No answer came from ${url}`, messageOf(cause ?? error) || messageOf(error));
    }
    if (message && closesUnannounced(response))
      await this.send(this.modelUrl, undefined, ERROR_BYTES, signal).catch(() => {});
    if (!response.ok) throw this.#refusal(url, response, concatenate(parts));
    if (parts.reduce((size, part) => size + part.length, 0) > limit)
      throw new TenonError("LIMIT_EXCEEDED", `${url} answered with more than ${limit} bytes`);
    return { headers: response.headers, body: parts.length === 1 ? parts[0] : concatenate(parts) };
  }

  #refusal(url: string, { status, headers }: Response, body: Uint8Array): TenonError {
    // A browser shows a redirect as status 0.
    if (status < 400) {
      const target = headers.get("location")?.replace(/[?#].*/, "") ?? "";
      return this.failure("INVALID_RESPONSE", `${url} redirects, which is not followed; connect to its target`, target);
    }
    const { words, code } = readFailure(new TextDecoder().decode(body));
    return this.failure(fromWire(status, code), `${url} answered ${status}`, words);
  }
}
