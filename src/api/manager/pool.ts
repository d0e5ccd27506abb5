// The instances of one version of a model, which are loaded and released together.
import { crypto } from "../../base/builtins.ts";
import { closedError, TenonError } from "../../base/error.ts";
import { writeLog } from "../../base/log.ts";
import { runTask, type Task } from "../../base/task.ts";
import type { NativePlacement } from "../interpreter/native/runner.ts";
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
  readonly #closing = new Set<Instance>();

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
    const changedFile = this.#signature && this.stored.changedFile;
    const managed = {
      frequency,
      instances: count,
      shareKey: count > 1 && !config.remote ? crypto().randomUUID() : undefined,
    };
    const instances = Array.from(
      { length: count },
      (_, instance) => new Instance(this.stored.parts, { ...config, managed: { ...managed, instance } }),
    );
    this.instances = instances;
    for (const instance of instances) yield* instance.load();
    if (this.instances !== instances) throw closedError();
    this.#signature ??= new Signature(instances[0].runner, this.settings.batching);
    for (const instance of instances) this.#checkFit(instance);
    this.#placement = instances[0].runner.facts.placement;
    if (changedFile)
      writeLog("warning", `${changedFile} changed while "${this.settings.name}" was released; it now serves that`);
    this.stored.acceptChanges();
  }

  /** Takes one out at once, while others still serve. Returns the one in its place, unless all were released first. */
  async replace(dead: Instance, delay: Promise<void>): Promise<Instance | undefined> {
    const fresh = new Instance(this.stored.parts, dead.config);
    this.instances = this.instances.filter((instance) => instance !== dead);
    this.#placement = this.instances[0].runner.facts.placement;
    this.#closing.add(dead).add(fresh);
    try {
      await Promise.all([dead.runner.close(), delay]);
      this.#closing.delete(dead);
      await runTask(fresh.load());
      this.#checkFit(fresh);
    } catch (error) {
      if (!fresh.runner.closed) throw error;
    }
    if (fresh.runner.closed) return undefined;
    this.#closing.delete(fresh);
    this.instances = [...this.instances, fresh];
    return fresh;
  }

  /** It also stops a load. If a vendor's clean-up fails it rejects, and the next call tries that again. */
  async release(): Promise<void> {
    for (const instance of this.instances) this.#closing.add(instance);
    this.instances = [];
    const outcomes = await Promise.allSettled(
      [...this.#closing].map((instance) => instance.runner.close().then(() => this.#closing.delete(instance))),
    );
    for (const outcome of outcomes) if (outcome.status === "rejected") throw outcome.reason;
  }

  #checkFit({ runner, death }: Instance): void {
    if (death) throw death;
    if (!this.signature.isThatOf(runner))
      throw new TenonError("INVALID_MODEL", "its file has changed, and has other inputs or outputs; replace the model");
  }
}
