// An entry is one file that holds a folder of a vendor's: the length of an index, the index, each file's bytes, and a
// digest of all that. Being one file, it is replaced whole, and what is checked is what was read.
import type { Hash } from "node:crypto";
import { crypto, fs, path } from "../../../../base/builtins.ts";
import { PIECE_BYTES } from "../../../../base/pieces.ts";
import { step, type Task } from "../../../../base/task.ts";

const [LENGTH_BYTES, DIGEST_BYTES] = [4, 32];
const LONGEST_INDEX = 4_000_000;
/** An unpacked file gets this time, so that a write shows even where times are in whole seconds. */
const LONG_AGO = new Date("2001-01-01");

/** This is a file or, with no size, a folder. Its name is relative, and has "/" on every system. */
export interface Member {
  readonly name: string;
  readonly size?: number;
  /** It changes when the file does. */
  readonly stamp?: string;
}

export function* listMembers(folder: string, prefix = ""): Generator<Member> {
  for (const name of fs().readdirSync(path().join(folder, prefix)).sort()) {
    const status = fs().lstatSync(path().join(folder, prefix, name));
    if (status.isFile()) yield { name: prefix + name, size: status.size, stamp: `${status.size} ${status.mtimeMs}` };
    if (!status.isDirectory()) continue;
    yield { name: prefix + name };
    yield* listMembers(folder, `${prefix}${name}/`);
  }
}

function* withOpen(file: string, flags: string, use: (descriptor: number) => Task<void>): Task<void> {
  const descriptor = fs().openSync(file, flags, 0o644);
  try {
    yield* use(descriptor);
  } finally {
    fs().closeSync(descriptor);
  }
}

/** A disk can stall for long, so the host's own threads read and write. */
function* transfer(call: "read" | "write", descriptor: number, bytes: Uint8Array): Task<Uint8Array> {
  for (let at = 0; at < bytes.length; ) {
    const range = [descriptor, bytes, at, bytes.length - at, null] as const;
    const count = yield* step(
      () => (fs()[`${call}Sync`] as (...given: unknown[]) => number)(...range),
      () =>
        new Promise<number>((resolve, reject) =>
          (fs()[call] as (...given: unknown[]) => void)(...range, (error: Error | null, done: number) =>
            error ? reject(error) : resolve(done),
          ),
        ),
    );
    if (count === 0) throw new Error("it is cut short");
    at += count;
  }
  return bytes;
}

function* copy(from: number, to: number, size: number, hash: Hash, signal?: AbortSignal): Task<void> {
  const buffer = new Uint8Array(Math.min(size, PIECE_BYTES));
  for (let rest = size; rest > 0; rest -= PIECE_BYTES) {
    signal?.throwIfAborted();
    const piece = yield* transfer("read", from, buffer.subarray(0, Math.min(rest, PIECE_BYTES)));
    hash.update(piece);
    yield* transfer("write", to, piece);
  }
}

/** The digest covers the key, so that an entry under another's name is refused. */
const digestFor = (key: string): Hash => crypto().createHash("sha256").update(key);

export function pack(folder: string, members: readonly Member[], entry: string, key: string): Task<void> {
  return withOpen(entry, "wx", function* (output) {
    const index = Buffer.from(JSON.stringify(members.map(({ name, size }) => ({ name, size }))));
    const head = Buffer.concat([Buffer.alloc(LENGTH_BYTES), index]);
    head.writeUInt32LE(index.length);
    const hash = digestFor(key).update(yield* transfer("write", output, head));
    for (const { name, size } of members)
      if (size) yield* withOpen(path().join(folder, name), "r", (input) => copy(input, output, size, hash));
    yield* transfer("write", output, hash.digest());
  });
}

/** It throws for a damaged entry, and may by then have written part of it to the folder. */
export function unpack(entry: string, folder: string, key: string, signal: AbortSignal): Task<void> {
  return withOpen(entry, "r", function* (input) {
    const hash = digestFor(key);
    const read = (size: number) => transfer("read", input, Buffer.alloc(size)) as Task<Buffer>;
    const length = yield* read(LENGTH_BYTES);
    if (length.readUInt32LE() > LONGEST_INDEX) throw new Error("it has no index");
    const index = yield* read(length.readUInt32LE());
    hash.update(length).update(index);
    for (const { name, size } of JSON.parse(index.toString()) as Member[]) {
      const target = path().join(folder, name);
      if (!target.startsWith(folder + path().sep)) throw new Error("it names a file outside itself");
      if (size === undefined) fs().mkdirSync(target);
      else {
        yield* withOpen(target, "wx", (output) => copy(input, output, size, hash, signal));
        fs().utimesSync(target, LONG_AGO, LONG_AGO);
      }
    }
    if (!hash.digest().equals(yield* read(DIGEST_BYTES))) throw new Error("it does not match its digest");
  });
}
