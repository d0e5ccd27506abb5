// Reads and checks the arguments of a run. This is the only part of a run that can execute the caller's code.

import { type InvokeOptions, readCancellation, UNCANCELLABLE } from "../../base/cancellation.ts";
import { checkOptions, checkRecord, isRecord, LONGEST_LIST, lengthOfList, mapList } from "../../base/check.ts";
import { invalid, show, TenonError } from "../../base/error.ts";
import { dtypeOfKind, kindOf, lengthOf, viewAs } from "../tensor/arrays.ts";
import { Contents } from "../tensor/contents.ts";
import { ARRAY_TYPES, type DType, type NumericDType, type TensorData, type TypedArray } from "../tensor/dtype.ts";
import { isMap, pack } from "../tensor/packed.ts";
import { checkFlat, fillFromPlain, isScalar, type Scalar } from "../tensor/plain.ts";
import { countElements, type Dims, showShape } from "../tensor/shape.ts";
import { contentsOf, type Tensor } from "../tensor/tensor.ts";
import { showNames } from "./names.ts";
import type { Port, Ports, TensorKey } from "./ports.ts";
import {
  assignPreparers,
  checkPreparers,
  type PreparedInput,
  type Preparer,
  type Preparers,
  type Preprocessor,
} from "./prepared.ts";
import type { CheckedFeed, Request, WantedOutput } from "./runner.ts";

/**
 * The value of one input. A Tensor is converted if its layout differs from the input's. A feed can also be:
 *
 * - A typed array or a flat array, if the input's shape is known. If only its first axis is open, the array's length
 *   decides that.
 * - A plain value, for a scalar.
 * - An array or a Map, for a sequence or a map.
 * - A frame's bytes, if the input has an Aipp.
 * - null, to leave out an optional input.
 *
 * An input can be empty on `onnx`, LiteRT's CPU, `mnn`, `paddle-lite` and `openvino`. `paddle` and `ncnn` allow that
 * only for a decoder's cache.
 */
export type Feed =
  | Tensor
  | TypedArray
  | ArrayBuffer
  | Scalar
  | readonly Scalar[]
  | readonly Feed[]
  | ReadonlyMap<string | number | bigint, Scalar>
  | null;

/** A feed for each input: in an object by name, in an array in the order of `inputs`, or in a Map by name or index. */
export type Feeds = Readonly<Record<string, Feed>> | readonly Feed[] | ReadonlyMap<TensorKey, Feed>;

/** Options of `run` and `runSync`. */
export interface RunOptions extends InvokeOptions {
  /** The outputs to return, by name or index. The default is all of them. */
  outputs?: readonly TensorKey[];
  /**
   * Your own tensors to write outputs to, by name. Each needs its output's dtype and shape, in any layout, and may also
   * be a feed. The run uses them until it settles, and a run that fails may have written to them.
   */
  into?: Readonly<Record<string, Tensor>>;
  /**
   * Quantised inputs take float32, and quantised outputs give it. `true` passes the stored integers instead, and a list
   * does so for those names. An index in the list means both that input and that output.
   *
   * An Aipp then fills a quantised input as plain uint8 or int8, unless that would lose part of its normalisation.
   */
  native?: boolean | readonly TensorKey[];
  /** The Aipps that convert this run's frames. Each replaces the config's `aipp` for the same input. */
  aipp?: Preprocessor | readonly Preprocessor[];
}

export const RUN_OPTIONS: readonly string[] = ["signal", "timeout", "outputs", "into", "native", "aipp"];

/** The ports whose quantised values pass as they are stored: all, none or some. */
type Natives = boolean | ReadonlySet<Port>;

export class RequestReader {
  readonly inputs: Ports;
  readonly outputs: Ports;
  /** These are the config's. */
  readonly attached: Preparers;
  readonly #allOutputs: readonly WantedOutput[];

  constructor(inputs: Ports, outputs: Ports, attached: Preparers = []) {
    this.inputs = inputs;
    this.outputs = outputs;
    this.attached = attached;
    this.#allOutputs = readWanted(outputs, undefined, undefined, false);
  }

  /** A caller with further options of its own gives all of their names as `known`. */
  read(feeds: unknown, options: unknown, known = RUN_OPTIONS, call = "run"): Request {
    const { inputs } = this;
    let wanted = this.#allOutputs;
    let listsOutputs = false;
    let cancellation = UNCANCELLABLE;
    let natives: Natives = false;
    let preparers: Preparers | undefined;
    if (options !== undefined) {
      const { signal, timeout, outputs, into, native, aipp } = checkOptions(options, known, call);
      cancellation = readCancellation(signal, timeout);
      natives = readNatives(native, inputs, this.outputs);
      if (aipp !== undefined) preparers = assignPreparers(checkPreparers(aipp), inputs);
      listsOutputs = outputs !== undefined;
      if (listsOutputs || into !== undefined || natives) wanted = readWanted(this.outputs, outputs, into, natives);
    }

    // Each value is replaced by what is read of it.
    const values = arrangeFeeds(feeds, inputs);
    for (let index = 0; index < values.length; index++) {
      const port = inputs.list[index];
      if (values[index] === undefined && !port.isOmissible) throw missing(inputs.list.slice(index), values);
      values[index] = this.readFeed(port, values[index], natives && isNative(natives, port), preparers?.[index]);
    }
    const isEmpty = (preparers ?? this.attached).length > 0 && values.some((feed) => (feed as PreparedInput)?.isEmpty);
    return { inputs, feeds: values as CheckedFeed[], wanted, listsOutputs, cancellation, isEmpty };
  }

  /** Finds the port to which `setInput` gives a value. */
  inputFor(key: unknown, _value: unknown): Port {
    return this.inputs.get(key);
  }

  /**
   * The result may be the caller's own memory. A call's `own` preparer must be given its source, while an attached one
   * lets the input itself pass. `previous` is the shape of the data that this replaces.
   */
  readFeed(port: Port, value: unknown, native: boolean, own?: Preparer, previous?: Dims): CheckedFeed {
    const attached = this.attached[port.index];
    const prepared = own ? own.read(port, value, native, attached) : attached?.readIfSource(port, value, native);
    if (prepared) return prepared;
    if (port.sendsFrames)
      throw invalid(`${port.label} was compiled with a dynamic AIPP, so it takes only frames' bytes, with an Aipp`);
    // The protocol's metadata cannot say that an input is optional, so null is left to the server.
    if (value === null ? port.isOmissible || port.isOnServer : value === undefined && port.isOmissible)
      return undefined;
    if (port.packed && port.info.kind) return packed(port, checkContainer(port, value));

    const quantizes = port.isQuantized && !native;
    const given = contentsOf(value);
    let contents = given ? fromTensor(port, given, quantizes) : fromArray(port, value, quantizes, previous);
    if (contents.dtype !== port.dtype) contents = quantized(port, contents);
    else if (port.dtype === "bool") contents = contents.withCleanBools(port.label);
    return port.packed ? packed(port, contents) : contents;
  }
}

function isNative(natives: Natives, port: Port): boolean {
  return typeof natives === "boolean" ? natives : natives.has(port);
}

function readNatives(native: unknown, inputs: Ports, outputs: Ports): Natives {
  if (native === undefined || typeof native === "boolean") return native ?? false;
  if (!Array.isArray(native))
    throw invalid(`native must be true, false or an array of names and indices, got ${show(native)}`);
  const ports = new Set<Port>();
  for (let at = 0, length = lengthOfList(native, "native", LONGEST_LIST); at < length; at++) {
    const key = native[at];
    const named = [inputs.find(key), outputs.find(key)].filter((port) => port !== undefined);
    if (named.length === 0) throw invalid(`native lists ${show(key)}, which is neither an input nor an output`);
    for (const port of named) ports.add(port);
  }
  return ports;
}

function readListed(all: Ports, outputs: unknown): Set<Port> {
  if (!Array.isArray(outputs)) throw invalid(`outputs must be an array of names and indices, got ${show(outputs)}`);
  const listed = new Set<Port>();
  for (const port of mapList(outputs, "outputs", (key) => all.get(key))) {
    if (listed.has(port)) throw invalid(`${port.label} is listed twice in outputs`);
    listed.add(port);
  }
  return listed;
}

/** The result is by output. */
function readTargets(all: Ports, listed: ReadonlySet<Port> | undefined, into: unknown): unknown[] {
  const entries = Object.entries(checkRecord(into, "into"));
  const targets: unknown[] = [];
  const seen = entries.length > 1 ? new Set() : undefined;
  for (const [name, target] of entries) {
    const port = all.get(name);
    if (listed && !listed.has(port)) throw invalid(`${port.label} is in into, but not in outputs`);
    if (target !== undefined && seen?.has(target))
      throw invalid(`${port.label} shares its tensor in into with another output`);
    seen?.add(target);
    targets[port.index] = target;
  }
  return targets;
}

function readWanted(all: Ports, outputs: unknown, into: unknown, natives: Natives): WantedOutput[] {
  const listed = outputs === undefined ? undefined : readListed(all, outputs);
  const targets = into === undefined ? undefined : readTargets(all, listed, into);
  return (listed ? [...listed] : all.list).map((port) => {
    const dequantizes = port.isQuantized && !isNative(natives, port);
    const target = targets?.[port.index];
    if (target !== undefined) checkTarget(port, target, dequantizes);
    return { port, dequantizes, into: target as Tensor | undefined };
  });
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

function setFeed(values: unknown[], { index, label }: Port, value: unknown): void {
  if (values[index] !== undefined) throw invalid(`${label} is given twice`);
  values[index] = value;
}

/** The result is by input. */
function arrangeFeeds(feeds: unknown, inputs: Ports): unknown[] {
  const values: unknown[] = new Array(inputs.list.length);
  if (Array.isArray(feeds)) {
    const count = inputs.main.length;
    const length = lengthOfList(feeds, "An array of feeds");
    if (length > count)
      throw invalid(`An array of feeds has one entry for each input (${inputs.showNames()}), but this has ${length}`);
    for (let index = 0; index < count; index++) values[index] = feeds[index];
  } else if (!isRecord(feeds) || contentsOf(feeds)) {
    throw invalid(
      `A run takes its inputs by name or in an array, got ${contentsOf(feeds) ? "one Tensor" : show(feeds)}. They are ${inputs.showNames()}`,
    );
  } else if (Symbol.iterator in feeds && isMap(feeds)) {
    for (const [key, value] of feeds) setFeed(values, inputs.get(key), value);
  } else {
    for (const name of Object.keys(feeds)) setFeed(values, inputs.get(name), feeds[name]);
  }
  return values;
}

/** The first of these inputs has no value. */
function missing([first, ...later]: readonly Port[], values: readonly unknown[]): TenonError {
  const others = later.filter((port) => values[port.index] === undefined && !port.isOmissible);
  const more = others.length > 0 ? `, and so ${others.length > 1 ? "are" : "is"} ${showNames(others)}` : "";
  return invalid(`${first.label} is missing${more}`);
}

function wrongType(port: Port, got: string): TenonError {
  const real = port.isQuantized ? ", or float32 unless it is native" : "";
  return invalid(`${port.label} takes ${port.dtype}${real}, got ${got}`);
}

/** Where only the first axis is open, and `resizeInput` has not set it, a bare array's length does. */
function dimsByLength({ pattern, knownDims }: Port, length: number): Dims | undefined {
  if (knownDims || pattern?.lastIndexOf(-1) !== 0) return undefined;
  const rows = length / -countElements(pattern);
  return pattern.with(0, Number.isInteger(rows) && rows > 0 ? rows : 1);
}

function dimsOfArray(port: Port, length: number, dtype: DType, previous: Dims | undefined): Dims {
  const usual = previous ?? port.knownDims;
  if (usual && countElements(usual) === length) return usual;
  const dims = dimsByLength(port, length) ?? usual;
  if (!dims) {
    const otherWay = port.isState ? "" : ", or call resizeInput first";
    throw invalid(
      `The shape of ${port.label.replace("I", "i")} is ${port.showPattern()}, so give it a Tensor${otherWay}`,
    );
  }
  const wanted = countElements(dims);
  if (length === wanted) return dims;
  const sized = (count: number) =>
    dtype === "string" ? "" : ` (${count * ARRAY_TYPES[dtype].BYTES_PER_ELEMENT} bytes)`;
  throw invalid(
    `${port.label} has the shape ${showShape(dims)} and takes ${wanted} values${sized(wanted)}, got ${length}${sized(length)}`,
  );
}

/** Whether the input is a scalar or a list that can have one entry. A file may also give a scalar the shape [1, 1]. */
function holdsOne({ pattern = [] }: Port): boolean {
  return pattern.every((dim) => dim === 1 || (dim === -1 && pattern.length === 1));
}

function fromArray(port: Port, value: unknown, quantizes: boolean, previous: Dims | undefined): Contents {
  const kind = kindOf(value);
  if (kind) {
    const dtype = quantizes && kind === "Float32Array" ? "float32" : port.dtype;
    const array = viewAs(dtype, value as TypedArray);
    if (!array) throw wrongType(port, `${show(value)} (${dtypeOfKind(kind)})`);
    return new Contents(dtype, dimsOfArray(port, lengthOf(array), dtype, previous), undefined, array as TensorData);
  }
  if (isScalar(value) && holdsOne(port)) return fromArray(port, [value], quantizes, port.pattern?.map(() => 1) ?? []);
  if (!Array.isArray(value)) throw invalid(`${port.label} takes a Tensor or a typed array, got ${show(value)}`);
  checkFlat(value, port.label);
  const dtype = quantizes ? "float32" : port.dtype;
  const dims = dimsOfArray(port, lengthOfList(value, port.label), dtype, previous);
  const contents = Contents.allocate(dtype, dims, undefined, false);
  fillFromPlain(contents.data(port.label), dtype, value, port.label);
  return contents.markPrivate();
}

function fromTensor(port: Port, given: Contents, quantizes: boolean): Contents {
  if (given.closed) throw new TenonError("CLOSED", `${port.label} was given a tensor that is closed`);
  if (given.dtype !== port.dtype && !(quantizes && given.dtype === "float32"))
    throw wrongType(port, `a ${given.dtype} tensor`);
  const contents = port.differsFrom(given.layout)
    ? given.toLayout(port.layout ?? "NCHW", port.label).markPrivate()
    : given;
  port.checkDims(contents.dims);
  return contents;
}

function quantized(port: Port, real: Contents): Contents {
  const stored = new ARRAY_TYPES[port.dtype as NumericDType](real.length);
  port.quantize(real.dims, real.data(port.label) as Float32Array, stored);
  return new Contents(port.dtype, real.dims, undefined, stored as TensorData).markPrivate();
}

function checkContainer({ info: { kind }, label }: Port, value: unknown): unknown {
  if (kind === "map" ? isMap(value) : Array.isArray(value)) return value;
  throw invalid(`${label} is a ${kind} and takes ${kind === "map" ? "a Map" : "an array"}, got ${show(value)}`);
}

function packed(port: Port, value: unknown): Contents {
  const bytes = pack(value, port.info, port.label);
  return new Contents("uint8", [bytes.length], undefined, bytes).markPrivate();
}
