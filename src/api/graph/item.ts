import type { ItemValue } from "../factory/node.ts";
import type { Engine } from "./engine.ts";

/**
 * How one item of a run ended. `value` is undefined if an engine dropped the item. After a failure, `engine` names the
 * one that threw.
 */
export type ItemResult<T = ItemValue> = { readonly index: number; readonly context: Record<string, unknown> } & (
  | { readonly ok: true; readonly value: T; readonly error?: undefined; readonly engine?: undefined }
  | { readonly ok: false; readonly value?: undefined; readonly error: unknown; readonly engine: string | undefined }
);

/** What the items of one run have in common. */
export interface Origin {
  readonly context: Readonly<Record<string, unknown>> | undefined;
  readonly signal: AbortSignal;
  /** The only source that gets them; by default all do. */
  readonly source: Engine | undefined;
  /** Gives what enters the graph for an input: a copy, unless the caller lends it. */
  readonly take: (input: unknown) => unknown;
}

/** One input on its way through a graph. It settles once. */
export class Item {
  readonly index: number;
  readonly origin: Origin;
  readonly context: Record<string, unknown>;
  /** It never rejects. */
  readonly result: Promise<ItemResult>;
  /** Of the destinations that it has passed. */
  readonly values: [engine: string, value: unknown][] = [];
  isSettled = false;
  #resolve!: (result: ItemResult) => void;

  constructor(index: number, origin: Origin) {
    this.index = index;
    this.origin = origin;
    this.context = { ...origin.context };
    this.result = new Promise((resolve) => (this.#resolve = resolve));
  }

  /** Whether any engine should still work on it. */
  get isWanted(): boolean {
    return !this.isSettled && !this.origin.signal.aborted;
  }

  succeed(value: unknown): void {
    this.#settle({ index: this.index, context: this.context, ok: true, value });
  }

  fail(error: unknown, engine?: string): void {
    this.#settle({ index: this.index, context: this.context, ok: false, error, engine });
  }

  #settle(result: ItemResult): void {
    this.isSettled = true;
    this.#resolve(result);
  }
}
