// Reads a model's files, in pieces small enough to leave the event loop free.
import { fs } from "../../base/builtins.ts";
import { codeOf, fileProblemOf, messageOf, TenonError } from "../../base/error.ts";
import { PIECE_BYTES, type ReadAt, readAt, readFromDisk, type UsePiece } from "../../base/pieces.ts";
import { isEmbedded } from "../../base/places.ts";
import { hiderFor } from "../../base/secrets.ts";
import { pause, step, type Task } from "../../base/task.ts";
import type { Location } from "./model.ts";
import { type OnProgress, reportProgress } from "./progress.ts";

/** A format is recognised from this many of a file's first bytes. */
export const HEAD_BYTES = 256;
const MAX_FILE_BYTES = 4_000_000_000;

/** A file that exists: on disk, or in pieces in memory. */
export interface Source {
  /** Messages call the source this. */
  readonly label: string;
  readonly head: Uint8Array;
  readonly size: number;
  readonly path?: string;
  readonly pieces?: readonly Uint8Array[];
}

function unreadable(label: string, reason: string, cause?: unknown): TenonError {
  return new TenonError("INVALID_MODEL", `Cannot read ${label}: ${reason}`, { cause });
}

export function checkFileSize(size: number, label: string, advice = "Open the model by its path"): void {
  if (size <= MAX_FILE_BYTES) return;
  throw new TenonError(
    "LIMIT_EXCEEDED",
    `Cannot hold ${label} in memory: the limit is ${MAX_FILE_BYTES} bytes. ${advice}`,
  );
}

/** A missing file with no extension may be a repository's name, which other libraries take as it is. */
function adviceFor(path: string, error: unknown): string {
  return codeOf(error) === "ENOENT" && !/\.[a-z]\w*$/i.test(path)
    ? ". For a model on Hugging Face, write hf://OWNER/NAME/FILE"
    : "";
}

function* withFile<T>(path: string, use: (descriptor: number, size: number) => Task<T>): Task<T> {
  let descriptor: number | undefined;
  try {
    const status = fs().statSync(path);
    if (!status.isFile())
      throw new Error(status.isDirectory() ? "it is a folder, not a file" : "it is not a regular file");
    descriptor = fs().openSync(path, "r");
    return yield* use(descriptor, status.size);
  } catch (error) {
    throw unreadable(path, fileProblemOf(error) + adviceFor(path, error), error);
  } finally {
    if (descriptor !== undefined) fs().closeSync(descriptor);
  }
}

/** Not every host takes credentials in a URL. Each drops this header at a redirect to another origin. */
export function credentialsOf({ username, password }: URL): Record<string, string> {
  if (!username && !password) return {};
  const toByte = (escaped: string) => String.fromCharCode(Number.parseInt(escaped.slice(1), 16));
  return { authorization: `Basic ${btoa(`${username}:${password}`.replace(/%[\da-f]{2}/gi, toByte))}` };
}

async function download(
  { url, onProgress }: { url: URL; onProgress?: OnProgress },
  label: string,
  signal: AbortSignal,
): Promise<Uint8Array[]> {
  const headers = credentialsOf(url);
  const pieces: Uint8Array[] = [];
  const abandon = new AbortController();
  const onAbort = () => abandon.abort();
  signal.addEventListener("abort", onAbort);
  try {
    signal.throwIfAborted();
    const response = await fetch(label + url.search, { headers, signal: abandon.signal });
    if (!response.ok) throw new Error(`the server answered ${response.status} ${response.statusText}`.trim());
    const length = Number(response.headers.get("content-length")) || 0;
    checkFileSize(length, label);
    // A length counts the bytes before they are decompressed.
    const total = length > 0 && !response.headers.has("content-encoding") ? length : undefined;
    let size = 0;
    reportProgress(onProgress, { file: label, loaded: 0, total });
    for await (const piece of response.body ?? []) {
      checkFileSize((size += piece.length), label);
      pieces.push(piece);
      reportProgress(onProgress, { file: label, loaded: size, total });
    }
    if (size !== total) reportProgress(onProgress, { file: label, loaded: size, total: size });
    return pieces;
  } catch (error) {
    abandon.abort();
    signal.throwIfAborted();
    if (error instanceof TenonError) throw error;
    // The host's error is not kept as the cause, since it holds the whole URL.
    throw unreadable(label, hiderFor(url, headers)(messageOf((error as Error).cause ?? error) || messageOf(error)));
  } finally {
    signal.removeEventListener("abort", onAbort);
  }
}

export function inMemory(label: string, pieces: readonly Uint8Array[]): Source {
  const size = pieces.reduce((total, piece) => total + piece.length, 0);
  checkFileSize(size, label);
  const head = size ? Buffer.concat(pieces, Math.min(size, HEAD_BYTES)) : new Uint8Array(0);
  return { label, head, size, pieces };
}

/** A vendor cannot open it, and nor can every host other than whole. */
function readEmbedded(path: string): Source {
  try {
    return inMemory(path, [fs().readFileSync(path)]);
  } catch (error) {
    throw unreadable(path, `${fileProblemOf(error)} in this executable`, error);
  }
}

/** Unlike `openSource`, this takes an empty file. */
export function* examineSource(location: Location, signal: AbortSignal): Task<Source> {
  if ("source" in location) return location.source;
  if ("bytes" in location) return inMemory("the model's bytes", [location.bytes]);
  if ("path" in location && isEmbedded(location.path)) return readEmbedded(location.path);
  if ("path" in location) {
    return yield* withFile(location.path, function* (descriptor, size) {
      const head = readAt(descriptor, new Uint8Array(Math.min(size, HEAD_BYTES)), 0);
      yield* pause();
      return { label: location.path, path: location.path, head, size };
    });
  }
  if ("hub" in location)
    throw new TenonError("INVALID_STATE", "A name on Hugging Face must be resolved before it is read");
  // A URL's query and credentials are often secrets.
  const label = location.url.origin + location.url.pathname;
  const refuse = (): never => {
    throw new TenonError("UNSUPPORTED", `Cannot fetch ${label} synchronously; use Interpreter.open`);
  };
  return inMemory(label, yield* step(refuse, () => download(location, label, signal)));
}

export function* openSource(location: Location, signal: AbortSignal): Task<Source> {
  const source = yield* examineSource(location, signal);
  if (source.size === 0) throw unreadable(source.label, "it is empty (0 bytes)");
  return source;
}

function* readFromMemory({ pieces = [], size, label }: Source, use: UsePiece): Task<void> {
  let at = 0;
  let pausedAt = 0;
  for (const whole of pieces) {
    for (let from = 0; from < whole.length && at < size; from += PIECE_BYTES) {
      const piece = whole.subarray(from, from + Math.min(size - at, PIECE_BYTES));
      use(piece, at);
      at += piece.length;
      if (at - pausedAt < PIECE_BYTES) continue;
      pausedAt = at;
      yield* pause();
    }
  }
  if (at !== size) throw unreadable(label, "the buffer was detached or resized while it was read");
}

/** Each piece is valid only during its call. */
export function readPieces(source: Source, use: UsePiece): Task<void> {
  if (!source.path) return readFromMemory(source, use);
  return withFile(source.path, (descriptor) => readFromDisk(descriptor, source.size, use));
}

/** It is quickest for reads that go forwards. */
function readerOfPieces({ pieces = [] }: Source): ReadAt {
  let [index, start] = [0, 0];
  return (offset, length) => {
    if (offset < start) [index, start] = [0, 0];
    while (index < pieces.length && start + pieces[index].length <= offset) start += pieces[index++].length;
    const parts: Uint8Array[] = [];
    for (let at = index, from = offset - start, rest = length; rest > 0 && at < pieces.length; from = 0) {
      parts.push(pieces[at++].subarray(from, from + rest));
      rest -= parts[parts.length - 1].length;
    }
    return parts.length === 1 ? parts[0] : Buffer.concat(parts);
  };
}

export function withRandomAccess<T>(source: Source, use: (read: ReadAt) => Task<T>): Task<T> {
  if (!source.path) return use(readerOfPieces(source));
  return withFile(source.path, (descriptor, size) =>
    use((offset, length) => readAt(descriptor, new Uint8Array(Math.max(Math.min(length, size - offset), 0)), offset)),
  );
}
