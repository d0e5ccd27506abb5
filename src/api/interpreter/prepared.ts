// Inputs that are made of something other than a tensor, as an Aipp makes one of a camera's frames.
import { asList, mapList } from "../../base/check.ts";
import { invalid, show, TenonError } from "../../base/error.ts";
import type { TypedArray } from "../tensor/dtype.ts";
import { nativeCode } from "../tensor/native.ts";
import type { Dims } from "../tensor/shape.ts";
import type { Port, Ports, TensorKey } from "./ports.ts";

/** From this the shim's kernels can make an input in the course of a run, off this thread. */
export interface KernelSource {
  /** These numbers tell the kernels what to do. */
  readonly program: Float64Array;
  readonly sourceBytes: number;
  copySourceTo(bytes: Uint8Array): void;
  /** The address holds until a caller's code next runs. */
  locateSource(): number;
}

/** An input that is not a tensor yet, but can be written straight to where a run needs it. */
export interface PreparedInput {
  readonly dims: Dims;
  /** It fills this many elements of the input's memory. */
  readonly length: number;
  /** If so it is a batch of no items, which is answered without the model. */
  readonly isEmpty?: boolean;
  /** If it has one, a run uses that instead of `writeTo`. */
  readonly source?: KernelSource | undefined;
  /** Fills the input's memory on this thread. `address` is that of `array`. */
  writeTo(array: TypedArray, address: number): void;
  /** Copies whatever the caller could change. */
  detach?(): void;
}

/** What a preparer reads can be part of a batch. */
export interface JoinableInput extends PreparedInput {
  /** Two that have the same kind can be joined. */
  readonly kind: string;
  /** Makes one batch of `all`, which starts with this one. Its last item is repeated until it has `rows`. */
  join(all: readonly this[], rows: number): PreparedInput;
}

/** One frame, the frames of a batch end to end, or an array of them. */
export type Frames =
  Uint8Array | Uint8ClampedArray | ArrayBuffer | readonly (Uint8Array | Uint8ClampedArray | ArrayBuffer)[];

/** How to prepare a model's input. An `Aipp` is one. */
export interface Preprocessor {
  readonly options: object;
}

/** The side of a preprocessor that only the interpreter sees. */
export interface Preparer {
  readonly owner: Preprocessor;
  /** The input that it serves, unless a call names another. */
  readonly input: TensorKey;
  /** Throws if it can never serve the port. */
  checkServes(port: Port): void;
  /** Throws as a model loads what its first run would. */
  checkAttached(port: Port): void;
  /** `attached` is the one that the config gave this port. */
  read(port: Port, value: unknown, native: boolean, attached: Preparer | undefined): JoinableInput;
  /** Reads for the port that it is attached to. It gives undefined if the value is the input itself. */
  readIfSource(port: Port, value: unknown, native: boolean): JoinableInput | undefined;
}

/** There is one, or a gap, for each input. */
export type Preparers = readonly (Preparer | undefined)[];

const preparers = new WeakMap<object, Preparer>();

export function registerPreparer(preparer: Preparer): void {
  preparers.set(preparer.owner, preparer);
}

/** It gives undefined for anything but a preprocessor. */
export function preparerOf(value: unknown): Preparer | undefined {
  return preparers.get(value as object);
}

/** `wanted` starts the message for any other value. */
export function checkPreparer(value: unknown, wanted: string): Preparer {
  const preparer = preparerOf(value);
  if (preparer) return preparer;
  if (!nativeCode()) throw new TenonError("UNSUPPORTED", 'An Aipp needs native code; import "tenon" for one');
  throw invalid(`${wanted}, got ${show(value)}`);
}

export function checkPreparers(value: unknown): Preparer[] {
  return mapList(asList(value), "aipp", (each) => checkPreparer(each, "aipp must be an Aipp or an array of them"));
}

export function assignPreparers(all: readonly Preparer[], inputs: Ports): Preparers {
  const assigned: Preparer[] = [];
  for (const preparer of all) {
    const port = inputs.get(preparer.input);
    if (assigned[port.index]) throw invalid(`${port.label} is given two Aipps; name each one's input`);
    preparer.checkServes(port);
    assigned[port.index] = preparer;
  }
  return assigned;
}
