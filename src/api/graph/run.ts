// One stream of inputs through a graph. Inputs are read while results are awaited, so a live source that falls
// silent holds no result back.
import { invalid, show } from "../../base/error.ts";
import type { Flow } from "./flow.ts";
import { Item, type ItemResult, type Origin } from "./item.ts";

export type Inputs = Iterable<unknown> | AsyncIterable<unknown> | ReadableStream;

interface Reader {
  next(): IteratorResult<unknown> | Promise<IteratorResult<unknown>>;
  return?(): unknown;
}

export function checkInputs(value: unknown): Inputs {
  const isIterable =
    typeof value === "object" && value !== null && (Symbol.asyncIterator in value || Symbol.iterator in value);
  if ((isIterable && !ArrayBuffer.isView(value)) || value instanceof ReadableStream) return value as Inputs;
  throw invalid(
    `run takes an iterable, an async iterable or a stream of items, got ${show(value)}; process takes one item`,
  );
}

export function readerOf(inputs: Inputs): Reader {
  if (inputs instanceof ReadableStream) {
    // A stream's own iterator cannot be ended while it waits for a chunk.
    const reader = inputs.getReader();
    return { next: () => reader.read() as Promise<IteratorResult<unknown>>, return: () => reader.cancel() };
  }
  return Symbol.asyncIterator in inputs ? inputs[Symbol.asyncIterator]() : inputs[Symbol.iterator]();
}

export class Run {
  readonly #flow: Flow;
  readonly #origin: Origin;
  /** Those whose results have not been taken, in order. */
  readonly #items: Item[] = [];
  #reader: Reader | undefined;
  #isReading = true;
  #failure: { readonly reason: unknown } | undefined;
  #waiters: (() => void)[] = [];

  constructor(flow: Flow, origin: Origin) {
    this.#flow = flow;
    this.#origin = origin;
    origin.signal.addEventListener("abort", () => this.stopReading());
  }

  /** The items that were accepted still give their results. */
  stopReading(): void {
    this.#isReading = false;
    const reader = this.#reader;
    this.#reader = undefined;
    // It may be waiting for its next item, so this is not awaited; and its failure has nobody left to hear it.
    if (reader)
      Promise.resolve()
        .then(() => reader.return?.())
        .catch(() => {});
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
        if (done) this.#reader = undefined;
        if (done || !this.#isReading) break;
        const item = new Item(index, this.#origin);
        this.#items.push(item);
        item.result.then(() => this.#notify());
        await new Promise<void>((resolve) => this.#flow.add(item, value, resolve));
        while (this.#isReading && this.#items.length >= this.#flow.capacity) await this.#changed();
      }
    } catch (reason) {
      if (this.#isReading) this.#failure = { reason };
      this.#reader = undefined;
    }
    this.stopReading();
  }

  #changed(): Promise<void> {
    return new Promise((resolve) => this.#waiters.push(resolve));
  }

  #notify(): void {
    for (const resolve of this.#waiters.splice(0)) resolve();
  }
}
