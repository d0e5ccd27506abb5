// Keeps a file's contents readable, whatever happens to its path. They are in a copy on disk that has no name, which
// takes no memory and which the system frees however the process ends.

import { fs, path } from "./builtins.ts";
import { closedError, messageOf } from "./error.ts";
import { noteLog } from "./log.ts";
import { PIECE_BYTES, readAt, readFromDisk } from "./pieces.ts";
import { cacheFolder, doesDenoGrant, isPermitted } from "./places.ts";
import { makeScratch, removeScratch } from "./scratch.ts";
import { step, type Task } from "./task.ts";

/** This is the type of Linux's tmpfs, whose files are in memory. */
const TMPFS = 0x01021994;
const SECOND = 1000;

/** Makes a folder that only this user can read. The caller removes it soon. */
export function makeScratchFolder(parent: string): string {
  if (!isPermitted(parent, "write")) throw new Error(`this program may not write to ${parent}`);
  return makeScratch(parent);
}

export function removeScratchFolder(folder: string): void {
  try {
    removeScratch(folder);
  } catch (error) {
    noteLog("info", "tenon", `Cannot remove ${folder}: ${messageOf(error)}`);
  }
}

export const copiesFolder = (): string => path().join(cacheFolder(), "copies");

/** The time of the last change of status shows a write even where the time of modification was put back. */
function identityOf(file: string): string {
  try {
    const { dev, ino, size, mtimeMs, ctimeMs } = fs().statSync(file);
    return `${dev} ${ino} ${size} ${mtimeMs} ${ctimeMs}`;
  } catch {
    return "";
  }
}

/**
 * Deno and some file systems give times in whole seconds. This gives the end of the second in which a write could leave
 * the file's identity as it is, or 0 if it could not.
 */
function blindUntil(file: string): number {
  const { mtimeMs, ctimeMs } = fs().statSync(file);
  const isBlind = ctimeMs % SECOND === 0 && mtimeMs <= ctimeMs && Date.now() < ctimeMs + SECOND;
  return isBlind ? ctimeMs + SECOND : 0;
}

function haveSameBytes(file: string, descriptor: number, size: number): boolean {
  const other = fs().openSync(file, "r");
  try {
    const buffers = [new Uint8Array(PIECE_BYTES), new Uint8Array(PIECE_BYTES)];
    for (let at = 0; at < size; at += PIECE_BYTES)
      if (Buffer.compare(readAt(other, buffers[0], at), readAt(descriptor, buffers[1], at)) !== 0) return false;
    return true;
  } finally {
    fs().closeSync(other);
  }
}

function checkRoom(size: number): void {
  const { type, bavail, bsize } = fs().statfsSync(copiesFolder());
  if (type === TMPFS) throw new Error(`${copiesFolder()} is in memory`);
  // Loading from the copy takes as much again.
  if (bavail * bsize < 2 * size) throw new Error(`${copiesFolder()} has too little room`);
}

/** Gives the descriptor of a copy, which shares the original's blocks where the file system can. */
function* copyWithNoName(file: string): Task<number> {
  const folder = makeScratchFolder(copiesFolder());
  try {
    if (doesDenoGrant({ name: "sys", kind: "statfs" }) !== false) checkRoom(fs().statSync(file).size);
    const copy = [file, path().join(folder, "copy"), fs().constants.COPYFILE_FICLONE] as const;
    yield* step(
      () => fs().copyFileSync(...copy),
      () => fs().promises.copyFile(...copy),
    );
    return fs().openSync(copy[1], "r");
  } finally {
    removeScratchFolder(folder);
  }
}

const heldFiles = new Set<HeldFile>();

export class HeldFile {
  readonly path: string;
  /** If there is no copy, this says why. The file itself is then held open, which outlasts all but a write to it. */
  readonly whyNotCopied: string | undefined;
  readonly #identity: string;
  readonly #descriptor: number;
  readonly #status: { readonly size: number; readonly mtimeMs: number };
  #holders = 1;
  /** The contents are compared too, up to the first time that they agree after this moment. */
  #blindUntil = 0;

  private constructor(file: string, identity: string, descriptor: number, whyNotCopied: string | undefined) {
    this.path = file;
    this.whyNotCopied = whyNotCopied;
    this.#identity = identity;
    this.#descriptor = descriptor;
    this.#status = fs().fstatSync(descriptor);
    heldFiles.add(this);
  }

  /** Those who hold the same contents of one path share a copy. Each must `release` it. */
  static *hold(file: string): Task<HeldFile> {
    const [identity, blindness] = [identityOf(file), blindUntil(file)];
    for (const held of heldFiles) {
      if (held.path !== file || !held.isAtItsPath) continue;
      held.#holders++;
      return held;
    }
    let held: HeldFile;
    try {
      held = new HeldFile(file, identity, yield* copyWithNoName(file), undefined);
    } catch (error) {
      held = new HeldFile(file, identity, fs().openSync(file, "r"), messageOf(error));
      noteLog("info", "tenon", `No copy of ${file} is kept, so it must not be overwritten: ${messageOf(error)}`);
    }
    held.#blindUntil = blindness;
    if (held.isAtItsPath) return held;
    held.release();
    throw new Error("it changed while it was read");
  }

  get isAtItsPath(): boolean {
    if (identityOf(this.path) !== this.#identity) return false;
    if (!this.#blindUntil) return true;
    const isPast = Date.now() >= this.#blindUntil;
    try {
      if (!haveSameBytes(this.path, this.#descriptor, this.#status.size)) return false;
    } catch {
      return false;
    }
    if (isPast) this.#blindUntil = 0;
    return true;
  }

  *writeTo(target: string): Task<void> {
    this.#checkIntact();
    fs().mkdirSync(path().dirname(target), { recursive: true });
    const output = fs().openSync(target, "w");
    // The descriptor must stay open even if the caller lets go meanwhile.
    this.#holders++;
    try {
      yield* readFromDisk(this.#descriptor, this.#status.size, (piece) => fs().writeFileSync(output, piece));
      this.#checkIntact();
    } finally {
      this.release();
      fs().closeSync(output);
    }
  }

  release(): void {
    if (--this.#holders > 0) return;
    heldFiles.delete(this);
    fs().closeSync(this.#descriptor);
  }

  #checkIntact(): void {
    if (this.#holders === 0) throw closedError();
    const { size, mtimeMs } = fs().fstatSync(this.#descriptor);
    if (size !== this.#status.size || mtimeMs !== this.#status.mtimeMs)
      throw new Error(`it was overwritten, and no copy could be kept, because ${this.whyNotCopied}`);
  }
}
