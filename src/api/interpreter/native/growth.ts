// Decides when a decoder's cache is extended where it is, and how long its buffer is.
import type { GrowingCaches } from "../../backends/descriptor.ts";
import { Contents } from "../../tensor/contents.ts";
import type { TypedArray } from "../../tensor/dtype.ts";
import { BoundTensor } from "../bound.ts";
import type { Port, Ports } from "../ports.ts";
import type { CheckedFeed, KeptValue, State, StateValue } from "../runner.ts";
import { isStoredAlike, type Pair } from "./state-pairs.ts";

/** These are a run's fed inputs, by index. */
export type FedInputs = readonly (CheckedFeed | BoundTensor)[];

/** A buffer's length is a multiple of this, and grows by about a quarter, so that copying stays linear in all. */
const STEP = 64;
const lengthFor = (tokens: number): number => Math.ceil((1.25 * tokens) / STEP) * STEP;

function isAllOnes(mask: FedInputs[number], { label }: Port): boolean {
  if (!(mask instanceof Contents || mask instanceof BoundTensor)) return false;
  const values = mask.data(label) as TypedArray;
  for (let at = 0; at < mask.length; at++) if (Number(values[at]) !== 1) return false;
  return true;
}

const isKept = (value: StateValue | undefined): value is KeptValue =>
  value !== undefined && !(value instanceof Contents);

/**
 * A run in place writes only behind the tokens that the cache has, so a failure still leaves the state whole. That is
 * known only for a mask of ones that covers exactly those tokens and the new ones. Any other run makes a new value.
 */
export class Growth {
  readonly #mask: Port;
  readonly #tokens: Port;
  readonly #axis: number;
  /** These are the indices of the states that can grow. */
  readonly #indices: readonly number[];
  /** An ordinary run has shown that the caches become as long as the mask. */
  #followsMask = false;
  /** The mask of the run that is under way has this many columns. */
  #total: number | undefined;

  private constructor(mask: Port, tokens: Port, axis: number, indices: readonly number[]) {
    this.#mask = mask;
    this.#tokens = tokens;
    this.#axis = axis;
    this.#indices = indices;
  }

  /** The vendor needs a layer's values to have one length, so they grow only if all of them are fed back as they are. */
  static of({ mask, tokens, axis, layers }: GrowingCaches, pairs: readonly Pair[], fed: Ports): Growth | undefined {
    const byInput = new Map(pairs.map((pair, index) => [pair[0].name, index]));
    const indexOf = ([past, present]: readonly [string, string]): number => {
      const index = byInput.get(past) ?? -1;
      const pair = pairs[index];
      const isOpen = pair?.every(({ info }) => info.shape?.[axis] === -1);
      return isOpen && pair[1].name === present && isStoredAlike(pair) ? index : -1;
    };
    const indices = layers.map((layer) => layer.map(indexOf)).filter((layer) => !layer.includes(-1));
    const ports = [fed.find(mask), fed.find(tokens)];
    if (indices.length === 0 || !ports[0] || !ports[1] || ports[0].packed) return undefined;
    return new Growth(ports[0], ports[1], axis, indices.flat());
  }

  /** Gives, by state, what each value that this run can extend in place will be after it. */
  begin({ values }: Pick<State, "values">, feeds: FedInputs): KeptValue[] | undefined {
    const axis = this.#axis;
    const mask = feeds[this.#mask.index];
    const total = (this.#total = mask?.dims?.length === 2 ? mask.dims[1] : undefined);
    const added = feeds[this.#tokens.index]?.dims?.[1];
    if (!this.#followsMask || !total || !added) return undefined;
    const fits = (value: StateValue | undefined) => isKept(value) && value.dims[axis] + added === total;
    if (!this.#indices.every((index) => fits(values[index])) || !isAllOnes(mask, this.#mask)) return undefined;

    const grown: KeptValue[] = [];
    for (const index of this.#indices) {
      const { dims, kept, bufferDims } = values[index] as KeptValue;
      const hasRoom = bufferDims !== undefined && bufferDims[axis] >= total;
      grown[index] = {
        dims: dims.with(axis, total),
        kept,
        bufferDims: hasRoom ? bufferDims : dims.with(axis, lengthFor(total)),
      };
    }
    return grown;
  }

  /** The run has succeeded, and left these values. */
  end({ values }: Pick<State, "values">): void {
    this.#followsMask ||= this.#indices.every((index) => (values[index]?.dims[this.#axis] ?? -1) === this.#total);
  }
}
