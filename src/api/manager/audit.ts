// Finds out whether a request's answer depends on who shares its batch, as it does under dynamic quantisation. It
// uses only real requests, since made-up inputs can crash a model or keep it running for ever.
import type { Task } from "../../base/task.ts";
import type { Port } from "../interpreter/ports.ts";
import type { Request } from "../interpreter/runner.ts";
import type { Inventory } from "../model/inventory.ts";
import { outlineOf } from "../model/weights.ts";
import { bytesOf } from "../tensor/arrays.ts";
import { Contents } from "../tensor/contents.ts";
import type { TensorData, TypedArray } from "../tensor/dtype.ts";
import { toPlain } from "../tensor/plain.ts";

/** An output is trusted once so many batches of different requests have left it as it was. */
const PASSES = 3;
/** After that, a batch is checked each time that their count has doubled, from this. */
const FIRST_RECHECK = 16;

/** Says why, if the graph itself shows that rows affect each other. */
export function* findInteraction({ files: [first], format }: Inventory): Task<string | undefined> {
  const outline = yield* outlineOf(first, format, true);
  const node = outline?.nodes?.find(({ op }) => op.startsWith("DynamicQuantize"));
  return node && `it is dynamically quantised, and its ${node.op} takes one scale from a whole batch`;
}

export function areSame(a: TypedArray, b: TypedArray): boolean {
  return Buffer.compare(bytesOf(a), bytesOf(b)) === 0;
}

export const hasFrames = ({ feeds }: Request): boolean => feeds.some((feed) => feed && !(feed instanceof Contents));

/** Frames are not compared. */
export function haveSameTensors(a: Request, b: Request): boolean {
  const dataOf = (feed: unknown) => (feed as Contents).data("An input") as TypedArray;
  return a.feeds.every((feed, at) => !(feed instanceof Contents) || areSame(dataOf(feed), dataOf(b.feeds[at])));
}

function numbersOf({ dtype }: Port, data: TypedArray): ArrayLike<unknown> {
  return dtype.endsWith("float16") ? toPlain(data as TensorData, dtype) : data;
}

export function largestOf(port: Port, data: TypedArray): number {
  const values = numbersOf(port, data);
  let largest = 0;
  for (let at = 0; at < values.length; at++) {
    const size = Math.abs(Number(values[at]));
    if (size > largest && Number.isFinite(size)) largest = size;
  }
  return largest;
}

/** Gives the largest difference between two elements. It is infinite if the lengths differ. */
export function gapBetween(port: Port, a: TypedArray, b: TypedArray): number {
  if (a.length !== b.length) return Number.POSITIVE_INFINITY;
  if (areSame(a, b)) return 0;
  const [left, right] = [numbersOf(port, a), numbersOf(port, b)];
  let gap = 0;
  for (let at = 0; at < left.length; at++)
    if (!Object.is(left[at], right[at])) gap = Math.max(gap, Math.abs(Number(left[at]) - Number(right[at])));
  return Number.isNaN(gap) ? Number.POSITIVE_INFINITY : gap;
}

/** Decides which of a model's batches are checked. */
export class Audit {
  /** A batch of equal requests shows little, so only the first is checked. */
  hasSeenEqualRequests = false;
  readonly #passes = new Map<Port, number>();
  #batches = 0;
  #nextRecheck = FIRST_RECHECK;

  /** It counts the batch, whose merged request this is. */
  isDue({ wanted }: Request): boolean {
    return ++this.#batches >= this.#nextRecheck || wanted.some(({ port }) => (this.#passes.get(port) ?? 0) < PASSES);
  }

  notePass({ wanted }: Request): void {
    for (const { port } of wanted) this.#passes.set(port, (this.#passes.get(port) ?? 0) + 1);
    this.#nextRecheck = Math.max(2 * this.#batches, FIRST_RECHECK);
  }
}
