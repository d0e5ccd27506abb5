// A model's files as a manager keeps them, so that it can load them again.
import { stampOf } from "../../base/file-stamp.ts";
import type { Task } from "../../base/task.ts";
import { keptParts, sourcesOf, takeInventory } from "../model/inventory.ts";
import type { ModelParts } from "../model/model.ts";
import type { Source } from "../model/source.ts";
import type { ModelSettings } from "./settings.ts";

export class StoredModel {
  readonly parts: ModelParts;
  /** All the files have this many bytes. */
  readonly size: number;
  /** Those that are in memory have this many. */
  readonly heldSize: number;
  readonly #stamps: Map<string, string>;

  private constructor(parts: ModelParts, sources: readonly Source[]) {
    const sizeOf = (some: readonly Source[]) => some.reduce((total, { size }) => total + size, 0);
    this.parts = parts;
    this.size = sizeOf(sources);
    this.heldSize = sizeOf(sources.filter(({ path }) => !path));
    this.#stamps = new Map(sources.flatMap(({ path }) => (path ? [[path, stampOf(path)]] : [])));
  }

  static *find({ model, config }: ModelSettings, signal: AbortSignal): Task<StoredModel> {
    const inventory = yield* takeInventory(model, config.config.backend, signal);
    return new StoredModel(keptParts(model, inventory), sourcesOf(inventory));
  }

  /** A file that is gone, or is not the one that was loaded. */
  get changedFile(): string | undefined {
    return [...this.#stamps].find(([path, stamp]) => stampOf(path) !== stamp)?.[0];
  }

  acceptChanges(): void {
    for (const path of this.#stamps.keys()) this.#stamps.set(path, stampOf(path));
  }
}
