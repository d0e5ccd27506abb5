// The instances of one version of a model, which are loaded and released together.
import { crypto } from "../../base/builtins.ts";
import { closedError, TenonError } from "../../base/error.ts";
import { allEnded, runTask, type Task } from "../../base/task.ts";
import type { CheckedConfig } from "../interpreter/config.ts";
import type { NativePlacement } from "../interpreter/native/runner.ts";
import type { ModelParts } from "../model/model.ts";
import { Instance } from "./instance.ts";
import type { ModelSettings } from "./settings.ts";
import { Signature } from "./signature.ts";
import type { StoredModel } from "./stored.ts";

export class Pool {
  readonly settings: ModelSettings;
  readonly stored: StoredModel;
  instances: readonly Instance[] = [];
  #signature: Signature | undefined;
  #placement: NativePlacement | undefined;
  /** A release must close these too: those whose clean-up has not yet succeeded, and those on their way in. */
  readonly #outOfService = new Set<Instance>();
  /** A load that finds this changed is no longer wanted. */
  #releases = 0;

  constructor(settings: ModelSettings, stored: StoredModel) {
    this.settings = settings;
    this.stored = stored;
  }

  /** It is known from the first load on. */
  get signature(): Signature {
    return this.#signature as Signature;
  }

  /** This is the first instance's, as it was last loaded. */
  get placement(): NativePlacement {
    return this.#placement as NativePlacement;
  }

  /** The weights, once for each copy of them, and each instance's inputs and outputs. */
  get estimatedBytes(): number {
    const { memory, instances, config } = this.settings;
    const signature = this.#signature;
    // Until the first load has shown otherwise, instances are taken to share.
    const copies = signature?.facts.sharesWeights === false || config.remote ? instances : 1;
    return memory ?? this.stored.size * copies + this.stored.heldSize + (signature?.tensorBytes ?? 0) * instances;
  }

  /** After a failure the caller must `release`. */
  *load(): Task<void> {
    const { config, frequency, instances: count } = this.settings;
    const instances = yield* this.#loadInstances(() => {
      const shareKey = count > 1 && !config.remote ? crypto().randomUUID() : undefined;
      return Array.from({ length: count }, (_, instance) => ({
        ...config,
        managed: { frequency, instances: count, shareKey, instance },
      }));
    });
    this.#signature ??= new Signature(instances[0].runner, this.settings);
    if (this.stored.interaction) this.#signature.batcher?.stopMerging(this.stored.interaction);
    this.#admit(instances);
  }

  /** Takes one out at once, while others still serve. Returns the one in its place, unless all were released first. */
  async replace(dead: Instance, delay: Promise<void>): Promise<Instance | undefined> {
    const releases = this.#releases;
    this.instances = this.instances.filter((instance) => instance !== dead);
    this.#placement = this.instances[0].runner.facts.placement;
    try {
      await Promise.all([this.#close(dead), delay]);
      if (releases !== this.#releases) return undefined;
      const [fresh] = await runTask(this.#loadInstances(() => [dead.config]));
      if (releases !== this.#releases) return undefined;
      this.#admit([fresh]);
      return fresh;
    } catch (error) {
      if (releases === this.#releases) throw error;
      return undefined;
    }
  }

  /** It also stops a load. If a vendor's clean-up fails it rejects, and the next call tries that again. */
  async release(): Promise<void> {
    const all = [...this.instances, ...this.#outOfService];
    this.instances = [];
    this.#releases++;
    await allEnded(all.map((instance) => this.#close(instance)));
  }

  /** Each attempt gets configs of its own, so that it shares no weights with one whose files changed. */
  *#loadInstances(makeConfigs: () => CheckedConfig[]): Task<Instance[]> {
    const releases = this.#releases;
    const checkWanted = (): void => {
      if (releases !== this.#releases) throw closedError();
    };
    let instances: Instance[] = [];
    const begin = (parts: ModelParts): Instance[] => {
      checkWanted();
      // The next release tries a clean-up that fails again, and reports it.
      for (const stale of instances) this.#close(stale).catch(() => {});
      instances = makeConfigs().map((config) => new Instance(parts, config));
      for (const instance of instances) this.#outOfService.add(instance);
      return instances;
    };
    yield* this.stored.use(function* (parts) {
      for (const instance of begin(parts)) yield* instance.load();
    });
    checkWanted();
    return instances;
  }

  #admit(instances: readonly Instance[]): void {
    for (const { runner, death } of instances) {
      if (death) throw death;
      if (!this.signature.isThatOf(runner))
        throw new TenonError("INVALID_MODEL", "it has other inputs or outputs than at first; replace the model");
    }
    for (const instance of instances) this.#outOfService.delete(instance);
    this.instances = [...this.instances, ...instances];
    this.#placement = this.instances[0].runner.facts.placement;
  }

  async #close(instance: Instance): Promise<void> {
    this.#outOfService.add(instance);
    await instance.runner.close();
    this.#outOfService.delete(instance);
  }
}
