// Gets all of a model's files into the form that a load takes: paths, or blocks.
import { path } from "../../base/builtins.ts";
import { invalid, showAll, TenonError } from "../../base/error.ts";
import type { Task } from "../../base/task.ts";
import type { Block } from "../../ffi/block.ts";
import type { Session } from "../../ffi/session.ts";
import type { BackendDescriptor, ReferenceFinder } from "../backends/descriptor.ts";
import { SPARE_BYTES } from "../tensor/memory.ts";
import type { ModelParts } from "./model.ts";
import { checkFileSize, openSource, readPieces, type Source } from "./source.ts";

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

export class ModelFiles {
  readonly #session: Session;
  readonly #signal: AbortSignal;
  readonly #files: [name: string, file: { path: string } | InMemory][] = [];
  readonly #blocks: Block[] = [];

  constructor(session: Session, signal: AbortSignal) {
    this.#session = session;
    this.#signal = signal;
  }

  *gather(source: Source, { files, externalData }: ModelParts, backend: BackendDescriptor): Task<void> {
    const finder = files.length > 1 || !source.path ? backend.findReferences?.() : undefined;
    this.#files.push(["", yield* this.#pathOrCopy(source, finder)]);
    const second = files.length > 1 ? yield* openSource(files[1], this.#signal) : undefined;
    if (finder && source.path) yield* readPieces(source, finder.add);
    const referenced = finder && [...finder.names];
    if (second)
      this.#files.push(
        referenced ? [nameOfSecondFile(referenced), yield* this.#copy(second)] : ["", yield* this.#pathOrCopy(second)],
      );
    for (const [name, location] of externalData)
      this.#files.push([name, yield* this.#copy(yield* openSource(location, this.#signal))]);
    if (referenced && !source.path) this.#checkAllGiven(referenced, source);
  }

  send(): void {
    for (const [name, file] of this.#files) this.#session.addFile(name, file);
  }

  release(): void {
    for (const block of this.#blocks) this.#session.releaseBlock(block);
  }

  /** A model that is not on disk has no folder to find the rest in. */
  #checkAllGiven(referenced: string[], { label }: Source): void {
    const { normalize } = path();
    const missing = referenced.filter((wanted) => !this.#files.some(([name]) => normalize(name) === normalize(wanted)));
    if (missing.length === 0) return;
    const advice = "Give that as a Model's externalData, or as the second file of a pair";
    throw new TenonError(
      "INVALID_MODEL",
      `Cannot load ${label}: it keeps its weights in ${showAll(missing)}. ${advice}`,
    );
  }

  /** A job may not read JavaScript's memory, so it gets a copy. `finder` sees it on the way. */
  *#copy(source: Source, finder?: ReferenceFinder): Task<InMemory> {
    checkFileSize(source.size, source.label);
    const block = this.#session.createBlock(source.size + SPARE_BYTES);
    this.#blocks.push(block);
    yield* readPieces(source, (piece, offset) => {
      block.write(offset, piece);
      finder?.add(piece);
    });
    return { block, size: source.size };
  }

  *#pathOrCopy(source: Source, finder?: ReferenceFinder): Task<{ path: string } | InMemory> {
    return source.path ? { path: source.path } : yield* this.#copy(source, finder);
  }
}
