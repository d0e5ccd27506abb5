// Names an entry by everything that decides what a vendor compiles.
import type { Hash } from "node:crypto";
import { crypto, fs, os, path } from "../../../../base/builtins.ts";
import { doesDenoGrant, isPermitted, platformName } from "../../../../base/places.ts";
import type { Task } from "../../../../base/task.ts";
import { version } from "../../../../base/version.ts";
import { readText, shim } from "../../../../ffi/shim.ts";
import type { LoadAttempt } from "../../../backends/descriptor.ts";
import type { Runtime } from "../../../backends/runtime.ts";
import { addToHash } from "../../../model/hashing.ts";
import { examineSource } from "../../../model/source.ts";

/** These options differ from one load to the next, and change nothing that is compiled. */
const INCIDENTAL = ["share", "verbose"];

const digestOf = (facts: unknown, length: number): string =>
  crypto().createHash("sha256").update(JSON.stringify(facts)).digest("hex").slice(0, length);

function describeProcessor(): unknown {
  const lines = readText(shim().tenon_read_cpu_info).match(/^(model name|flags|Features|CPU part)\s*:.*/gm);
  if (lines) return [...new Set(lines)];
  return doesDenoGrant({ name: "sys", kind: "cpus" }) === false ? "" : os().cpus()[0]?.model;
}

/** A library is too large to read for this. Whole seconds survive a copy into a container's image. */
function describeIfFile(text: string): unknown {
  try {
    const status = path().isAbsolute(text) && isPermitted(text) ? fs().statSync(text) : undefined;
    return status?.isFile() ? [text, status.size, Math.floor(status.mtimeMs / 1000)] : text;
  } catch {
    return text;
  }
}

function stampOf(file: string): string {
  const status = fs().statSync(file, { throwIfNoEntry: false });
  return status ? `${status.ino} ${status.size} ${status.mtimeMs} ${status.ctimeMs}` : "";
}

/** This is the digest of a model's files, as the vendor gets them. */
export class ModelDigest {
  readonly #hash: Hash = crypto().createHash("sha256");
  readonly #stamps = new Map<string, string>();
  #digest: string | undefined;

  /** Each file's pieces follow a call of this. */
  begin(name: string, size: number): void {
    this.#hash.update(JSON.stringify([name, size]));
  }

  add(piece: Uint8Array): void {
    this.#hash.update(piece);
  }

  /** Adds the files that the vendor reads itself. Only the first call reads them. */
  *finish(paths: readonly string[], signal: AbortSignal): Task<string> {
    if (this.#digest) return this.#digest;
    for (const [index, file] of [...new Set(paths)].entries()) {
      this.#stamps.set(file, stampOf(file));
      const source = yield* examineSource({ path: file }, signal);
      this.begin(index === 0 ? "" : path().basename(file), source.size);
      yield* addToHash(this.#hash, source, signal);
    }
    return (this.#digest = this.#hash.digest("hex"));
  }

  /** If so, the vendor may have compiled something else. */
  get hasChanged(): boolean {
    return [...this.#stamps].some(([file, stamp]) => stampOf(file) !== stamp);
  }
}

export interface Subject {
  readonly backend: string;
  readonly runtime: Runtime;
  /** This is the model's path, if it has one. */
  readonly place: string | undefined;
}

export interface Keys {
  readonly key: string;
  /** Entries share this if they are for the same use of the same path, so that a newer one may outdate the rest. */
  readonly lineage: string;
}

export function keysOf({ backend, runtime, place }: Subject, attempt: LoadAttempt, contents: string): Keys {
  const options = attempt.options.filter(([key]) => !INCIDENTAL.includes(key));
  const use = [backend, attempt.device, options];
  const given = [runtime.library, ...options.map(([, value]) => value), ...(attempt.cache?.dependsOn ?? [])];
  const tools = [version, runtime.version, given.map(describeIfFile), platformName(), describeProcessor()];
  return { key: digestOf([contents, use, tools], 32), lineage: digestOf([place ?? contents, use], 16) };
}
