// Calls a node as its contract asks: in its execution mode, only while it is valid, and with its idle hooks.
import { messageOf, TenonError } from "../../base/error.ts";
import { IdleTimer } from "../../base/idle-timer.ts";
import { writeLog } from "../../base/log.ts";
import { type EngineNode, modeOf, type NodeCall } from "../factory/node.ts";
import { fleetOf } from "../manager/manager.ts";
import { USUAL_IDLE_TIME } from "../manager/settings.ts";

export class NodeKeeper {
  readonly node: EngineNode;
  readonly #label: string;
  readonly #isOwned: boolean;
  readonly #idleTimer: IdleTimer | undefined;
  readonly #generating = new Set<Promise<void>>();
  #calls = 0;
  #isReleased = false;
  /** The hooks take turns. It never rejects. */
  #hook: Promise<unknown> = Promise.resolve();
  #isClosed = false;

  constructor(node: EngineNode, label: string, isOwned: boolean) {
    this.node = node;
    this.#label = label;
    this.#isOwned = isOwned;
    // A manager keeps each of its models' time itself.
    const idles = node.idleRelease && !fleetOf(node);
    this.#idleTimer = idles ? new IdleTimer(node.maxIdleTime ?? USUAL_IDLE_TIME, () => this.#release()) : undefined;
    this.#idleTimer?.noteUse();
  }

  checkValid(): void {
    if (this.node.isValid?.() === false)
      throw new TenonError("INVALID_STATE", `The node of ${this.#label} is not valid`);
  }

  /** A promise, unless the node answers at once. */
  call(input: unknown, call: NodeCall): unknown {
    return this.#idleTimer ? this.#callAwake(input, call) : this.#process(input, call);
  }

  async *generate(input: unknown, call: NodeCall): AsyncGenerator<unknown> {
    let onEnded = () => {};
    const ended = new Promise<void>((resolve) => (onEnded = resolve));
    this.#generating.add(ended);
    this.#calls++;
    try {
      await this.#resume();
      this.checkValid();
      yield* (this.node.generate as NonNullable<EngineNode["generate"]>)(input, call);
    } finally {
      this.#generating.delete(ended);
      onEnded();
      this.#endCall();
    }
  }

  /** A node that the graph was given stays open, and is left resumed. */
  async close(): Promise<void> {
    if (this.#isClosed) return;
    if (this.#isOwned) await Promise.all(this.#generating);
    this.#idleTimer?.stop();
    await this.#hook;
    await (this.#isOwned ? this.node.close?.() : this.#resume());
    this.#isClosed = true;
  }

  #process(input: unknown, call: NodeCall): unknown {
    const { node } = this;
    this.checkValid();
    return modeOf(node) === "sync" ? node.processSync?.(input, call) : node.process?.(input, call);
  }

  async #callAwake(input: unknown, call: NodeCall): Promise<unknown> {
    this.#calls++;
    try {
      if (this.#isReleased) await this.#resume();
      return await this.#process(input, call);
    } finally {
      this.#endCall();
    }
  }

  #endCall(): void {
    if (--this.#calls === 0 && !this.#isClosed) this.#idleTimer?.noteUse();
  }

  #release(): void {
    if (this.#calls > 0 || this.#isReleased) return;
    this.#isReleased = true;
    this.#hook = this.#hook
      .then(() => this.node.idleRelease?.())
      .catch((error) => writeLog("error", `The idleRelease of ${this.#label} failed: ${messageOf(error)}`));
  }

  /** If it fails, the next item tries again. */
  #resume(): Promise<void> {
    const resumed = this.#hook.then(async () => {
      if (this.#isReleased) await this.node.idleResume?.();
      this.#isReleased = false;
    });
    this.#hook = resumed.catch(() => {});
    return resumed;
  }
}
