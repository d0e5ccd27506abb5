// How a command writes a file. It replaces only its own earlier output, unless it has --force, and never half of one.

import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { MAGIC } from "../api/model/encryption.ts";
import { detectFormat, formatsWithWeightsIn } from "../api/model/format.ts";
import { HEAD_BYTES } from "../api/model/source.ts";
import { codeOf, invalid, messageOf, TenonError } from "../base/error.ts";
import { makeScratch, moveIntoPlace, removeScratch } from "../base/scratch.ts";
import { isReservedName, isWindows, withSlashes } from "../base/system.ts";
import { type Flag, type FlagValues, readStart } from "./command.ts";

export const FORCE_FLAG: Flag = { help: "replace files that this command reads, or did not write" };

/** A file that is in the way. `path` is its own, after any links. */
export interface Existing {
  readonly path: string;
  readonly size: number;
  /** These are its first bytes, as Latin-1. */
  readonly start: string;
}

/** Says whether the command could have written this file. */
export type IsOwn = (existing: Existing) => boolean;

/** The shell has opened these, whatever they lead to. */
const DESCRIPTOR = /^\/(dev\/(stdout$|stderr$|fd\/)|proc\/self\/fd\/)/;
/** On Windows these are devices and pipes, which not every host can examine. */
const DEVICE = /^\\\\\.\\(?![a-z]:)/i;
const isDevice = (path: string): boolean => isWindows && DEVICE.test(path);
/** Links can form a loop. */
const MOST_STEPS = 16;

/** Gives the file that writing to this name would reach, whether or not that exists yet. */
export function destinationOf(name: string, steps = 0): string {
  // The hosts would make a file of such a name, which few programs can then open or remove.
  if (isReservedName(name) && /^[^.\\/]+$/.test(name)) return `\\\\.\\${name}`;
  if (DESCRIPTOR.test(name) || isDevice(name) || steps > MOST_STEPS) return name;
  if (fs.existsSync(name)) return fs.realpathSync.native(name);
  const file = join(destinationOf(dirname(name), steps + 1), basename(name));
  try {
    return destinationOf(resolve(dirname(file), fs.readlinkSync(file)), steps + 1);
  } catch {
    // It is not a link.
    return file;
  }
}

/** Two names of one file have the same identity. A file that cannot be reached has none. */
function identityOf(file: string): string | undefined {
  try {
    const { dev, ino } = fs.statSync(file, { bigint: true });
    return `${dev} ${ino}`;
  } catch {
    return undefined;
  }
}

/** A device or a pipe is written to, and never replaced. */
function isStream(path: string): boolean {
  return DESCRIPTOR.test(path) || isDevice(path) || fs.statSync(path, { throwIfNoEntry: false })?.isFile() === false;
}

/** For a file that has no signature of a command's own: whether its name or its content says that it is something else. */
export function isModelKeyOrLibrary({ path, start }: Existing, trustsContent: boolean): boolean {
  const stem = withSlashes(path).replace(/\.[^./]*$/, "");
  const firstFiles = formatsWithWeightsIn(path).flatMap(({ extensions = [] }) => extensions.map((end) => stem + end));
  if (firstFiles.some((file) => fs.existsSync(file))) return true;
  if (/\.(key|pem|enc|dylib|dll|so(\.\d+)*|onnx[._]data|weight)$/i.test(path) || start.startsWith(MAGIC)) return true;
  return detectFormat(Buffer.from(trustsContent ? start : "", "latin1"), path) !== undefined;
}

type Write<T> = (descriptor: number) => T | Promise<T>;

async function writeInto<T>(file: string, write: Write<T>): Promise<T> {
  // Deno fails as it tries to truncate a device of Windows.
  const descriptor = fs.openSync(file, isDevice(file) ? fs.constants.O_WRONLY : "w");
  try {
    const result = await write(descriptor);
    if (!isDevice(file) && fs.fstatSync(descriptor).isFile()) fs.fsyncSync(descriptor);
    return result;
  } finally {
    fs.closeSync(descriptor);
  }
}

/** A file that is mounted by itself, as into a container, can be written but not renamed over. */
const CANNOT_RENAME = ["EBUSY", "EXDEV", "EACCES", "EPERM", "EROFS"];

function scratchFor(path: string): string {
  try {
    return makeScratch(dirname(path));
  } catch (error) {
    if (CANNOT_RENAME.includes(codeOf(error) ?? "") && fs.existsSync(path)) return makeScratch(tmpdir());
    throw error;
  }
}

async function replace<T>(path: string, write: Write<T>): Promise<T> {
  const scratch = scratchFor(path);
  try {
    const [made, old] = [join(scratch, "file"), fs.statSync(path, { throwIfNoEntry: false })];
    const result = await writeInto(made, write);
    if (old) fs.chmodSync(made, old.mode & 0o777);
    try {
      moveIntoPlace(made, path);
    } catch (error) {
      if (!CANNOT_RENAME.includes(codeOf(error) ?? "")) throw error;
      await writeInto(path, (descriptor) => fs.writeFileSync(descriptor, fs.readFileSync(made)));
    }
    return result;
  } finally {
    removeScratch(scratch);
  }
}

export class Saver {
  readonly #read: ReadonlySet<string>;
  readonly #isForced: boolean;

  /** `read` has the files that the command reads, apart from those that its usual flags name. */
  constructor(flags: FlagValues, read: readonly (string | undefined)[]) {
    const named = ["key-file", "weights", "labels", "library", "delegate"].flatMap((flag) => flags[flag] ?? []);
    this.#read = new Set([...read, ...named].flatMap((file) => (typeof file === "string" && identityOf(file)) || []));
    this.#isForced = flags.force === true;
  }

  /** Throws if the file may not be replaced. A command asks this of all its files before it writes any. */
  check(name: string, isOwn: IsOwn): void {
    const refusal = (reason: string) => invalid(`Cannot replace ${name} without --force: ${reason}`);
    try {
      const path = destinationOf(name);
      if (isDevice(path)) return;
      const status = fs.statSync(path, { throwIfNoEntry: false });
      if (status?.isDirectory() || withSlashes(name).endsWith("/")) throw new Error("it is a folder");
      if (!status?.isFile() || this.#isForced) return;
      if (this.#read.has(identityOf(path) as string)) throw refusal("it is one of the files that are read");
      if (status.size === 0 || DESCRIPTOR.test(path)) return;
      if (!(status.mode & 0o222)) throw refusal("it is read-only");
      const start = Buffer.from(readStart(path, HEAD_BYTES)).toString("latin1");
      if (!isOwn({ path, size: status.size, start })) throw refusal("it is not an earlier output of this command");
    } catch (error) {
      throw cannotWrite(name, error);
    }
  }

  /** The file has been checked. If this fails, the old one is as it was. */
  async save<T>(name: string, write: Write<T>): Promise<T> {
    try {
      const path = destinationOf(name);
      return await (isStream(path) ? writeInto : replace)(path, write);
    } catch (error) {
      throw cannotWrite(name, error);
    }
  }
}

function cannotWrite(name: string, error: unknown): TenonError {
  return error instanceof TenonError ? error : invalid(`Cannot write ${name}: ${messageOf(error)}`);
}
