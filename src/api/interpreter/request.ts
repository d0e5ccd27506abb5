// Reads and checks the arguments of `run`. This is the only part of a run that can execute the caller's code.
import { checkOptions } from "../../base/check.ts";
import type { Pairs } from "../backends/descriptor.ts";
import type { Aipp } from "../image/aipp.ts";
import { Conversion, isFrames } from "../image/conversion.ts";
import { copyElements } from "../tensor/arrays.ts";
import { Contents } from "../tensor/contents.ts";
import { ARRAY_TYPES, type NumericDType, type TensorData, type TypedArray } from "../tensor/dtype.ts";
import type { Dims } from "../tensor/shape.ts";
import { contentsOf, type Tensor } from "../tensor/tensor.ts";
import {
  arrangeFeeds,
  isNative,
  missingInput,
  type Natives,
  RUN_OPTIONS,
  readNatives,
  readWishes,
  type Wish,
} from "./arguments.ts";
import { type Feed, readFeed } from "./feed.ts";
import { type Aipps, assignAipps, checkAipps, readFrames, unwrapFrames } from "./image-inputs.ts";
import { type InvokeOptions, type Limits, NO_LIMITS, readLimits } from "./limits.ts";
import type { Port, Ports, TensorKey } from "./ports.ts";

export { RUN_OPTIONS, type Wish };

/** Every input: by name, in the order of `inputs`, or in a Map by name or index. */
export type Feeds = Readonly<Record<string, Feed>> | readonly Feed[] | ReadonlyMap<TensorKey, Feed>;

/** Options of `run` and `runSync`. */
export interface RunOptions extends InvokeOptions {
  /** The outputs to return; all by default. */
  outputs?: readonly TensorKey[];
  /** Tensors to write outputs to, by name. Each must have its output's dtype and shape, in any layout. */
  into?: Readonly<Record<string, Tensor>>;
  /** Passes quantised values as they are stored, for all inputs and outputs or for those listed. */
  native?: boolean | readonly TensorKey[];
  /** How to convert this run's frames, instead of the config's `aipp` for the same input. */
  aipp?: Aipp | readonly Aipp[];
}

export interface Request {
  /** By input; undefined is an optional one that was left out. */
  readonly feeds: (Contents | Conversion | undefined)[];
  readonly wishes: readonly Wish[];
  readonly limits: Limits;
  /** As the caller gave them, by input. */
  readonly given: readonly unknown[];
  /** For the backend's C half, for this run only. */
  readonly settings?: Pairs | undefined;
}

/** The shape that a bare array has at this input, if it is known. */
export type DimsOf = (port: Port, value: unknown) => Dims | undefined;

export class RequestReader {
  readonly #inputs: Ports;
  readonly #outputs: Ports;
  readonly #dimsOf: DimsOf;
  readonly #attached: Aipps;
  readonly #allOutputs: readonly Wish[];

  constructor(inputs: Ports, outputs: Ports, dimsOf: DimsOf, attached: Aipps) {
    this.#inputs = inputs;
    this.#outputs = outputs;
    this.#dimsOf = dimsOf;
    this.#attached = attached;
    this.#allOutputs = readWishes(outputs, undefined, undefined, false);
  }

  read(feeds: unknown, options: unknown, known = RUN_OPTIONS, call = "run"): Request {
    let wishes = this.#allOutputs;
    let limits = NO_LIMITS;
    let natives: Natives = false;
    let aipps: Aipps | undefined;
    if (options !== undefined) {
      const { signal, timeout, outputs, into, native, aipp } = checkOptions(options, known, call);
      limits = readLimits(signal, timeout);
      natives = readNatives(native, this.#inputs, this.#outputs);
      if (aipp !== undefined) aipps = assignAipps(checkAipps(aipp), this.#inputs);
      if (outputs !== undefined || into !== undefined || natives)
        wishes = readWishes(this.#outputs, outputs, into, natives);
    }

    const ports = this.#inputs.list;
    const given = arrangeFeeds(feeds, this.#inputs);
    const contents: Request["feeds"] = new Array(ports.length);
    for (let index = 0; index < ports.length; index++) {
      const port = ports[index];
      if (given[index] === undefined && !port.isOmissible) throw missingInput(port, this.#inputs);
      contents[index] = this.readInput(
        port,
        given[index],
        this.#dimsOf(port, given[index]),
        isNative(natives, port),
        aipps?.[index],
      );
    }
    return { feeds: contents, wishes, limits, given };
  }

  /** With an Aipp attached, bytes are frames and anything else is the input itself. With its `own`, it must be frames. */
  readInput(
    port: Port,
    value: unknown,
    dims: Dims | undefined,
    native: boolean,
    own: Aipp | undefined,
  ): Contents | Conversion | undefined {
    const attached = this.#attached[port.index];
    const frames = own || attached ? unwrapFrames(value, port) : undefined;
    const aipp = own ?? (attached && isFrames(frames) ? attached : undefined);
    return aipp
      ? readFrames(port, frames, aipp, attached, this.#dimsOf(port, undefined), native)
      : readFeed(port, value, dims, native);
  }

  /** For a request that must wait: copies bare arrays and borrows Tensors. Returns how to give those back. */
  hold({ feeds, given, wishes }: Request, includingFeeds: boolean): (() => void) | undefined {
    let borrowed: Contents[] | undefined;
    for (let index = 0; includingFeeds && index < feeds.length; index++) {
      const feed = feeds[index];
      const port = this.#inputs.list[index];
      if (feed instanceof Conversion) feed.detach();
      if (!(feed instanceof Contents) || port.packed) continue;
      const data = feed.data(port.label) as TypedArray;
      if (feed === contentsOf(given[index])) (borrowed ??= []).push(feed);
      else if (!feed.address) {
        const copy = new ARRAY_TYPES[feed.dtype as NumericDType](feed.length);
        copyElements(copy, data);
        feeds[index] = new Contents(feed.dtype, feed.dims, undefined, copy as TensorData);
      }
    }
    for (const { into } of wishes) if (into) (borrowed ??= []).push(contentsOf(into) as Contents);
    if (!borrowed) return undefined;
    const all = borrowed;
    for (const contents of all) contents.borrow();
    return () => {
      for (const contents of all) contents.giveBack();
    };
  }
}
