// Reads and checks the arguments of `run`. This is the only part of a run that can execute the caller's code.
import { checkOptions, checkRecord, isRecord } from "../../base/check.ts";
import { invalid, show, TenonError } from "../../base/error.ts";
import type { Pairs } from "../backends/descriptor.ts";
import type { Aipp } from "../image/aipp.ts";
import { Conversion, isFrames } from "../image/conversion.ts";
import { copyElements } from "../tensor/arrays.ts";
import { Contents } from "../tensor/contents.ts";
import { ARRAY_TYPES, type NumericDType, type TensorData, type TypedArray } from "../tensor/dtype.ts";
import { isMap } from "../tensor/packed.ts";
import type { Dims } from "../tensor/shape.ts";
import { contentsOf, type Tensor } from "../tensor/tensor.ts";
import { type Feed, readFeed } from "./feed.ts";
import { type Aipps, assignAipps, checkAipps, readFrames, unwrapFrames } from "./image-inputs.ts";
import { type InvokeOptions, type Limits, NO_LIMITS, readLimits } from "./limits.ts";
import type { Port, Ports, TensorKey } from "./ports.ts";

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

export interface Wish {
  readonly port: Port;
  readonly dequantizes: boolean;
  readonly into: Tensor | undefined;
  /** Asks for an array that is all of its buffer, and so neither aligned nor padded, where that saves a copy. */
  readonly isBare?: boolean;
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

export const RUN_OPTIONS: readonly string[] = ["signal", "timeout", "outputs", "into", "native", "aipp"];

/** The shape that a bare array has at this input, if it is known. */
export type DimsOf = (port: Port, value: unknown) => Dims | undefined;

type Natives = boolean | ReadonlySet<Port>;

function isNative(natives: Natives, port: Port): boolean {
  return typeof natives === "boolean" ? natives : natives.has(port);
}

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
    this.#allOutputs = this.#readWishes(undefined, undefined, false);
  }

  read(feeds: unknown, options: unknown, known = RUN_OPTIONS, call = "run"): Request {
    let wishes = this.#allOutputs;
    let limits = NO_LIMITS;
    let natives: Natives = false;
    let aipps: Aipps | undefined;
    if (options !== undefined) {
      const { signal, timeout, outputs, into, native, aipp } = checkOptions(options, known, call);
      limits = readLimits(signal, timeout);
      natives = this.#readNatives(native);
      if (aipp !== undefined) aipps = assignAipps(checkAipps(aipp), this.#inputs);
      if (outputs !== undefined || into !== undefined || natives) wishes = this.#readWishes(outputs, into, natives);
    }

    const ports = this.#inputs.list;
    const given = this.#arrange(feeds);
    const contents: Request["feeds"] = new Array(ports.length);
    for (let index = 0; index < ports.length; index++) {
      const port = ports[index];
      if (given[index] === undefined && !port.info.optional) {
        throw invalid(`${port.label} is missing; a run needs all of ${this.#inputs.showNames()}`);
      }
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

  #arrange(feeds: unknown): unknown[] {
    const inputs = this.#inputs;
    const count = inputs.list.length;
    const values: unknown[] = new Array(count);
    if (Array.isArray(feeds)) {
      if (feeds.length > count)
        throw invalid(
          `An array of feeds has one entry for each input (${inputs.showNames()}), but this has ${feeds.length}`,
        );
      for (let index = 0; index < count; index++) values[index] = feeds[index];
    } else if (!isRecord(feeds) || contentsOf(feeds)) {
      throw invalid(
        `A run takes its inputs by name or in an array, got ${contentsOf(feeds) ? "one Tensor" : show(feeds)}. They are ${inputs.showNames()}`,
      );
    } else if (Symbol.iterator in feeds && isMap(feeds)) {
      for (const [key, value] of feeds) {
        const { index, label } = inputs.get(key);
        if (index in values) throw invalid(`${label} is given twice`);
        values[index] = value;
      }
    } else {
      for (const name of Object.keys(feeds)) values[inputs.get(name).index] = feeds[name];
    }
    return values;
  }

  #readNatives(native: unknown): Natives {
    if (native === undefined || typeof native === "boolean") return native ?? false;
    if (!Array.isArray(native))
      throw invalid(`native must be true, false or an array of names and indices, got ${show(native)}`);
    const ports = new Set<Port>();
    for (const key of native) {
      const named = [this.#inputs.find(key), this.#outputs.find(key)].filter((port) => port !== undefined);
      if (named.length === 0) throw invalid(`native lists ${show(key)}, which is neither an input nor an output`);
      for (const port of named) ports.add(port);
    }
    return ports;
  }

  #readWishes(outputs: unknown, into: unknown, natives: Natives): Wish[] {
    if (outputs !== undefined && !Array.isArray(outputs))
      throw invalid(`outputs must be an array of names and indices, got ${show(outputs)}`);
    const ports = outputs ? Array.from(outputs, (key) => this.#outputs.get(key)) : this.#outputs.list;
    const repeated = outputs && ports.find((port, index) => ports.indexOf(port) !== index);
    if (repeated) throw invalid(`${repeated.label} is listed twice in outputs`);

    const targets: unknown[] = [];
    for (const [name, target] of into === undefined ? [] : Object.entries(checkRecord(into, "into"))) {
      const port = this.#outputs.get(name);
      if (!ports.includes(port)) throw invalid(`${port.label} is in into, but not in outputs`);
      if (target !== undefined && targets.includes(target))
        throw invalid(`${port.label} shares its tensor in into with another output`);
      targets[port.index] = target;
    }
    return ports.map((port) => {
      const dequantizes = port.quantization !== undefined && !isNative(natives, port);
      const target = targets[port.index];
      if (target !== undefined) checkTarget(port, target, dequantizes);
      return { port, dequantizes, into: target as Tensor | undefined };
    });
  }
}

function checkTarget(port: Port, target: unknown, dequantizes: boolean): void {
  const contents = contentsOf(target);
  if (!contents)
    throw invalid(`${port.label} needs a Tensor in into, got ${show(target)}; Tensor.wrap makes one of an array`);
  if (port.info.kind || port.info.optional)
    throw invalid(`${port.label} is not a plain tensor, so it cannot be written into one`);
  if (contents.closed) throw new TenonError("CLOSED", `${port.label} has a tensor in into that is closed`);
  const dtype = dequantizes ? "float32" : port.dtype;
  if (contents.dtype !== dtype) throw invalid(`${port.label} is ${dtype}, but its tensor in into is ${contents.dtype}`);
}
