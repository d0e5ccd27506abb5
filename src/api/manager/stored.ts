// A model's files as a manager keeps them, so that each load gives the same model.
import { Snapshot } from "../../base/snapshot.ts";
import type { Task } from "../../base/task.ts";
import { keptParts, sourcesOf, takeInventory } from "../model/inventory.ts";
import type { Location, ModelParts } from "../model/model.ts";
import type { Source } from "../model/source.ts";
import { looseWeightsOf } from "../model/weights.ts";
import { findInteraction } from "./audit.ts";
import type { ModelSettings } from "./settings.ts";

export class StoredModel {
  /** All the files have this many bytes. */
  readonly size: number;
  /** Those that are in memory have this many. */
  readonly heldSize: number;
  readonly snapshot: Snapshot;
  /** This says why requests must not be merged, if they would be and the file shows it. */
  readonly interaction: string | undefined;
  readonly #parts: ModelParts;

  private constructor(
    parts: ModelParts,
    sources: readonly Source[],
    interaction: string | undefined,
    snapshot: Snapshot,
  ) {
    const sizeOf = (some: readonly Source[]) => some.reduce((total, { size }) => total + size, 0);
    this.#parts = parts;
    this.size = sizeOf(sources);
    this.heldSize = sizeOf(sources.filter(({ path }) => !path));
    this.interaction = interaction;
    this.snapshot = snapshot;
  }

  /** The caller must release its snapshot. */
  static *find({ model, config, batching }: ModelSettings, signal: AbortSignal): Task<StoredModel> {
    const inventory = yield* takeInventory(model, config.config.backend, signal);
    const sources = sourcesOf(inventory);
    const paths = [...sources.flatMap(({ path }) => path ?? []), ...looseWeightsOf(inventory.files, inventory.format)];
    const interaction = batching && !batching.inexact ? yield* findInteraction(inventory) : undefined;
    return new StoredModel(keptParts(model, inventory), sources, interaction, yield* Snapshot.take(paths));
  }

  /** Gives `load` the files as they were at first. It is called a second time if they change under it. */
  *use<T>(load: (parts: ModelParts) => Task<T>): Task<T> {
    const { snapshot } = this;
    if (!snapshot.hasChanged) {
      try {
        const loaded = yield* load(this.#parts);
        if (!snapshot.hasChanged) return loaded;
      } catch (error) {
        if (!snapshot.hasChanged) throw error;
      }
    }
    const { locate, remove } = yield* snapshot.restore();
    const move = (file: Location): Location => ("path" in file ? { path: locate(file.path) } : file);
    const { files, externalData } = this.#parts;
    try {
      return yield* load({
        ...this.#parts,
        files: files.map(move),
        externalData: externalData.map(([name, file]) => [name, move(file)]),
      });
    } finally {
      remove();
    }
  }
}
