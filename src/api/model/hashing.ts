// Hashes a file, or bytes in memory, in pieces.
import type { Hash } from "node:crypto";
import { crypto } from "../../base/builtins.ts";
import type { Task } from "../../base/task.ts";
import { readPieces, type Source } from "./source.ts";

export function* addToHash(hash: Hash, source: Source, signal: AbortSignal): Task<void> {
  try {
    yield* readPieces(source, (piece) => {
      signal.throwIfAborted();
      hash.update(piece);
    });
  } finally {
    // The reason would be taken for a failure to read.
    signal.throwIfAborted();
  }
}

export function* sha256OfSource(source: Source, signal: AbortSignal): Task<string> {
  const hash = crypto().createHash("sha256");
  yield* addToHash(hash, source, signal);
  return hash.digest("hex");
}
