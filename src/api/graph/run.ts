// One stream of inputs through a graph. Inputs are read while results are awaited, so a live source that falls
// silent holds no result back.
import type { Flow } from "./flow.ts";
import { abandon, type Inputs, type Reader, readerOf } from "./inputs.ts";
import { Item, type ItemResult, type Origin } from "./item.ts";

export class Run {
  readonly #flow: Flow;
  readonly #origin: Origin;
  /** Those whose results have not been taken, in order. */
  readonly #items: Item[] = [];
  #reader: Reader | undefined;
  readonly #stopper = new AbortController();
  #isReading = true;
  #failure: { readonly reason: unknown } | undefined;
  #waiters: (() => void)[] = [];

  constructor(flow: Flow, origin: Origin) {
    this.#flow = flow;
    this.#origin = origin;
    origin.signal.addEventListener("abort", () => this.stopReading(origin.signal.reason));
  }

  /** Aborted once no more inputs are wanted. */
  get inputSignal(): AbortSignal {
    return this.#stopper.signal;
  }

  /** The items that were accepted still give their results. Then, unless the inputs had ended, it throws `reason`. */
  stopReading(reason: unknown): void {
    if (!this.#isReading) return;
    this.#isReading = false;
    this.#failure = { reason };
    this.#stopper.abort(reason);
    if (this.#reader) abandon(this.#reader, reason);
    this.#notify();
  }

  /** If the inputs throw, so does this, after the results of those that came before. */
  async *results(inputs: Inputs): AsyncGenerator<ItemResult, void> {
    const { signal } = this.#origin;
    this.#read(inputs);
    while (this.#isReading || this.#items.length > 0) {
      signal.throwIfAborted();
      const [item] = this.#items;
      if (!item?.isSettled) await this.#changed();
      else {
        this.#items.shift();
        this.#notify();
        yield await item.result;
      }
    }
    signal.throwIfAborted();
    if (this.#failure) throw this.#failure.reason;
  }

  async #read(inputs: Inputs): Promise<void> {
    try {
      const reader = readerOf(inputs);
      this.#reader = reader;
      for (let index = 0; this.#isReading; index++) {
        const { done, value } = await reader.next();
        if (done || !this.#isReading) break;
        const input = this.#origin.take(value);
        const item = new Item(index, this.#origin);
        this.#items.push(item);
        item.result.then(() => this.#notify());
        await new Promise<void>((resolve) => this.#flow.add(item, input, resolve));
        while (this.#isReading && this.#items.length >= this.#flow.capacity) await this.#changed();
      }
    } catch (reason) {
      this.#failure ??= { reason };
    }
    this.#isReading = false;
    this.#notify();
  }

  #changed(): Promise<void> {
    return new Promise((resolve) => this.#waiters.push(resolve));
  }

  #notify(): void {
    for (const resolve of this.#waiters.splice(0)) resolve();
  }
}
