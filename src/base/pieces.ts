// Reads a file in pieces small enough to leave the event loop free.
import { fs } from "./builtins.ts";
import { pause, type Task } from "./task.ts";

export const PIECE_BYTES: number = 512 * 1024;

/** The piece is valid only during the call. */
export type UsePiece = (piece: Uint8Array, offset: number) => void;

/** Returns up to `length` bytes of a file. */
export type ReadAt = (offset: number, length: number) => Uint8Array;

export function readAt(descriptor: number, target: Uint8Array, position: number): Uint8Array {
  const size = fs().readSync(descriptor, target, 0, target.length, position);
  if (size === 0 && target.length > 0) throw new Error("it shrank while it was read");
  return target.subarray(0, size);
}

export function* readFromDisk(descriptor: number, size: number, use: UsePiece): Task<void> {
  const buffer = new Uint8Array(new ArrayBuffer(PIECE_BYTES));
  for (let at = 0; at < size; yield* pause()) {
    const piece = readAt(descriptor, buffer.subarray(0, Math.min(size - at, PIECE_BYTES)), at);
    use(piece, at);
    at += piece.length;
  }
}
