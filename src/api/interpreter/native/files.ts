// Gets all of a model's files into the form that a load takes: paths, or blocks.

import { fs, os, path } from "../../../base/builtins.ts";
import { about, invalid, messageOf, showAll, TenonError } from "../../../base/error.ts";
import { makeScratch, removeScratch } from "../../../base/scratch.ts";
import { TEMPORARY_VARIABLE } from "../../../base/system.ts";
import type { Task } from "../../../base/task.ts";
import type { Block } from "../../../ffi/block.ts";
import type { Session } from "../../../ffi/session.ts";
import type { Backend, LoadPlan, Pairs } from "../../backends/descriptor.ts";
import type { ModelParts } from "../../model/model.ts";
import type { OnnxOutline } from "../../model/onnx-file.ts";
import { checkFileSize, readPieces, type Source } from "../../model/source.ts";
import { findBeside, type NamedSource, openWeightsFile } from "../../model/weights.ts";
import { SPARE_BYTES } from "../../tensor/memory.ts";
import type { ModelDigest } from "./cache/key.ts";
import { PrivateCopy } from "./private-copy.ts";

const MAX_STRUCTURE_BYTES = 64_000_000;
/** Such a path names one of this process's descriptors, which a service does not have. */
const OWN_DESCRIPTOR = /^\/(dev\/(stdin$|fd\/)|proc\/self\/)/;

interface InMemory {
  readonly block: Block;
  readonly size: number;
}

function nameOfSecondFile(referenced: string[]): string {
  if (referenced.length === 1) return referenced[0];
  if (referenced.length === 0) throw invalid("The model refers to no external data, so it takes no second file");
  throw invalid(
    `The model refers to several files (${showAll(referenced)}); give them by name, as a Model's externalData`,
  );
}

function missingFiles({ label, path }: Source, names: string[], { takesExternalData }: Backend): TenonError {
  const advice = takesExternalData
    ? "Give that as a Model's externalData, or as the second file of a pair"
    : path
      ? "Put it there"
      : "Open it by its path";
  const where = path ? ", which is not in its folder" : "";
  return new TenonError(
    "INVALID_MODEL",
    `Cannot load ${label}: it keeps its weights in ${showAll(names)}${where}. ${advice}`,
  );
}

export class ModelFiles {
  /** What the plan read in them. */
  options: Pairs = [];
  readonly #privateCopy: PrivateCopy = new PrivateCopy();
  readonly #session: Session;
  readonly #signal: AbortSignal;
  readonly #digest: ModelDigest | undefined;
  readonly #files: [name: string, file: { path: string } | InMemory][] = [];
  readonly #blocks: Block[] = [];
  /** These are the names of the files that a vendor can find beside the first. */
  #beside: readonly string[] = [];
  #scratch: string | undefined;

  /** `digest` is given each file that is copied to memory. */
  constructor(session: Session, signal: AbortSignal, digest?: ModelDigest) {
    this.#digest = digest;
    this.#session = session;
    this.#signal = signal;
  }

  *gather(
    [source, second]: readonly Source[],
    externalData: ModelParts["externalData"],
    outline: OnnxOutline | undefined,
    backend: Backend,
    plan: LoadPlan,
  ): Task<void> {
    const { inMemory = [], inspect } = plan;
    if (externalData.length > 0 && !backend.takesExternalData)
      throw new TenonError("UNSUPPORTED", `${backend.title} takes no externalData; give a second file as a pair`);
    const first = inspect ? yield* this.#inspect(source, inspect) : source;
    if (plan.copyName) this.#files.push(["", { path: yield* this.#write(first, plan.copyName) }]);
    else this.#files.push(["", yield* this.#locate(first, inMemory[0])]);
    if (second && outline) this.#files.push([nameOfSecondFile([...outline.externalFiles]), yield* this.#copy(second)]);
    else if (second) this.#files.push(["", yield* this.#locate(second, inMemory[1])]);
    for (const [name, location] of externalData)
      this.#files.push([name, yield* this.#copy(yield* openWeightsFile(location, this.#signal), name)]);

    const { beside, missing } = yield* findBeside(
      source,
      outline,
      this.#files.map(([name]) => name),
      this.#signal,
    );
    this.#beside = beside.map(([name]) => name);
    if (missing.length > 0 && !plan.findsFilesElsewhere) throw missingFiles(source, missing, backend);
    const isLink = ([, file]: NamedSource) =>
      fs()
        .lstatSync(file.path as string)
        .isSymbolicLink();
    if (plan.needsPrivateCopy ? beside.length > 0 : plan.refusesLinks && beside.some(isLink))
      this.#files[0] = ["", { path: yield* this.#privateCopy.make(source, beside, plan.needsPrivateCopy === true) }];
    // A vendor that is given one of the files looks for no other.
    if (plan.takesFilesBeside && (!plan.needsPrivateCopy || this.#files.length > 1))
      for (const [name, file] of beside) this.#files.push([name, { path: file.path as string }]);
  }

  /** These are the files that the vendor is given by their paths, and those that the first one names. */
  get paths(): string[] {
    const { dirname, join } = path();
    const given = this.#files.map(([, file]) => ("path" in file ? file.path : ""));
    return [...given, ...this.#beside.map((name) => given[0] && join(dirname(given[0]), name))].filter(Boolean);
  }

  send(): void {
    for (const [name, file] of this.#files) this.#session.addFile(name, file);
  }

  release(): void {
    for (const block of this.#blocks.splice(0)) this.#session.releaseBlock(block);
  }

  /** Call this once the load has ended. */
  removeCopies(): void {
    this.#privateCopy.remove();
    if (this.#scratch) removeScratch(this.#scratch);
  }

  /** Returns the path of a copy that has this name. */
  *#write(source: Source, name: string): Task<string> {
    try {
      const file = path().join((this.#scratch = makeScratch(os().tmpdir())), name);
      yield* readPieces(source, (piece) => fs().appendFileSync(file, piece));
      return file;
    } catch (cause) {
      const advice = `Set ${TEMPORARY_VARIABLE} to a folder with room`;
      throw new TenonError("UNSUPPORTED", `Cannot copy ${source.label}: ${messageOf(cause)}. ${advice}`, { cause });
    }
  }

  *#locate(source: Source, isWantedInMemory: boolean | undefined): Task<{ path: string } | InMemory> {
    const { path } = source;
    const isReachable = path && !(this.#session.isRemote && OWN_DESCRIPTOR.test(path));
    return isReachable && !isWantedInMemory ? { path } : yield* this.#copy(source);
  }

  /** A job may not read JavaScript's memory, so it gets a copy. */
  *#copy(source: Source, name = ""): Task<InMemory> {
    checkFileSize(source.size, source.label);
    const block = this.#session.createBlock(source.size + SPARE_BYTES);
    this.#blocks.push(block);
    this.#digest?.begin(name, source.size);
    yield* readPieces(source, (piece, offset) => {
      block.write(offset, piece);
      this.#digest?.add(piece);
    });
    return { block, size: source.size };
  }

  /** Returns the file to load in its place. */
  *#inspect(source: Source, inspect: NonNullable<LoadPlan["inspect"]>): Task<Source> {
    const { label, head, size } = source;
    if (size > MAX_STRUCTURE_BYTES)
      throw new TenonError(
        "LIMIT_EXCEEDED",
        `Cannot load ${label}: a structure file has at most ${MAX_STRUCTURE_BYTES} bytes`,
      );
    const whole = new Uint8Array(size);
    yield* readPieces(source, (piece, offset) => whole.set(piece, offset));
    try {
      const { bytes, options = [] } = inspect(whole);
      this.options = options;
      return bytes ? { label, head, size: bytes.length, pieces: [bytes] } : source;
    } catch (error) {
      throw about(`Cannot load ${label}`, error);
    }
  }
}
