// Puts a run's inputs in the slot table, and takes its outputs from there. A request's data goes through native
// buffers, which a job needs and which are also the cheapest way for small tensors. A run on this thread uses large
// tensors where they are. Bound tensors are in native buffers already.

import { SOURCE_PROGRAM } from "../../../ffi/abi.ts";
import type { Session } from "../../../ffi/session.ts";
import { cleanBools, copyElements, hasCleanBools, isSharedMemory, reinterpret } from "../../tensor/arrays.ts";
import { Contents } from "../../tensor/contents.ts";
import { ARRAY_TYPES, type NumericDType, type TypedArray } from "../../tensor/dtype.ts";
import type { Value } from "../../tensor/packed.ts";
import { countElements, type Dims, sameDims } from "../../tensor/shape.ts";
import { contentsOf, tensorOf } from "../../tensor/tensor.ts";
import type { BoundTensor, BoundTensors } from "../bound.ts";
import type { Port } from "../ports.ts";
import type { KernelSource, PreparedInput } from "../prepared.ts";
import { addResult, checkFits, deliver, deliverStrings, unpacked } from "../result.ts";
import type { CheckedFeed, Outputs, Request, WantedOutput } from "../runner.ts";
import type { Work } from "./scheduler.ts";
import { NativeBuffer, type PortBuffer, type SlotTable } from "./slots.ts";
import type { StateKeeper } from "./state.ts";

/** Copying less than this is cheaper than binding new memory to the backend. */
const SMALLEST_UNCOPIED = 8 * 1024;
/** A result of up to this many elements takes longer to allocate than to fill, and costs little if it is not used. */
const LONGEST_ANTICIPATED = 4096;

/** The native memory from which a run makes one prepared input. It is an image source in shim/tenon.h. */
class SourceBuffers {
  /** This is the last one that was given. */
  #program: Float64Array | undefined;
  readonly #header: NativeBuffer;
  readonly #bytes: NativeBuffer;

  constructor(session: Session, table: SlotTable) {
    this.#header = new NativeBuffer(session, "float64");
    this.#bytes = new NativeBuffer(session, "uint8");
    table.buffers.add(this.#bytes);
  }

  /** Returns the header's block. Only a run on this thread, `atOnce`, can read the caller's bytes where they are. */
  fill(source: KernelSource, atOnce: boolean): number {
    const { program, sourceBytes } = source;
    const numbers = this.#header.array(SOURCE_PROGRAM + program.length) as Float64Array;
    if (program !== this.#program) numbers.set(program, SOURCE_PROGRAM);
    this.#program = program;
    if (!atOnce) source.copySourceTo(this.#bytes.array(sourceBytes) as Uint8Array);
    numbers.set(atOnce ? [0, source.locateSource(), sourceBytes] : [this.#bytes.handle, 0, sourceBytes]);
    return this.#header.handle;
  }
}

/** A run uses this much of the caller's own memory. */
interface Extent {
  readonly start: number;
  readonly end: number;
  /** An input's extent has none. */
  readonly port: Port | undefined;
}

/** Each port's buffer is at the port's index. */
export interface PortBuffers {
  readonly inputs: readonly PortBuffer[];
  readonly outputs: readonly PortBuffer[];
}

/** The work of `run` and `runSync`. */
export class RequestTransfer implements Work<Request, Outputs> {
  readonly #session: Session;
  readonly #table: SlotTable;
  readonly #keeper: StateKeeper | undefined;
  readonly #inputs: readonly PortBuffer[];
  readonly #outputs: readonly PortBuffer[];
  readonly #sources: SourceBuffers[] = [];
  readonly #takesAnyMemory: boolean;
  /** For each output, this has the tensor that the backend was told to write to instead of the output's buffer. */
  readonly #destinations: (Contents | undefined)[];
  /** For each output, these have the shape of the last result that was allocated, and one that is ready for this run. */
  readonly #lastDims: (Dims | undefined)[];
  readonly #anticipated: (Contents | undefined)[];

  constructor(
    session: Session,
    table: SlotTable,
    keeper: StateKeeper | undefined,
    { inputs, outputs }: PortBuffers,
    takesAnyMemory: boolean,
  ) {
    this.#session = session;
    this.#table = table;
    this.#keeper = keeper;
    this.#inputs = inputs;
    this.#outputs = outputs;
    for (const buffer of [...inputs, ...outputs]) table.buffers.add(buffer);
    this.#takesAnyMemory = takesAnyMemory;
    this.#destinations = outputs.map(() => undefined);
    this.#lastDims = outputs.map(() => undefined);
    this.#anticipated = outputs.map(() => undefined);
  }

  /** With `atOnce`, the caller must run the table on this thread before any other code runs. */
  prepare({ feeds, wanted, backendOptions, state }: Request, atOnce = false): void {
    this.#table.isBound = false;
    for (let index = 0; index < feeds.length; index++) this.#placeInput(this.#inputs[index], feeds[index], atOnce);
    if (wanted.length < this.#outputs.length) this.#clearOthers(wanted);

    let usesTargets = false;
    for (let index = 0; index < wanted.length; index++) {
      const { port, into } = wanted[index];
      const buffer = this.#outputs[port.index];
      const destination = atOnce ? this.#chooseDestination(wanted[index], buffer) : undefined;
      this.#destinations[port.index] = destination;
      this.#anticipated[port.index] = undefined;
      if (!destination) buffer.offer();
      else buffer.slot.set(0, destination.locate(port.label), destination.length * buffer.elementSize, port.fixedDims);
      if (destination && into) usesTargets = true;
    }
    if (usesTargets) this.#avoidOverlaps(wanted);
    this.#keeper?.beginRun(feeds, state);
    if (backendOptions) for (const [key, value] of backendOptions) this.#session.addOption(key, value);
  }

  /** This allocates small results while the job runs, in the shapes of the last run. */
  anticipate({ wanted }: Request): void {
    for (let index = 0; index < wanted.length; index++) {
      const { port, into, dequantizes } = wanted[index];
      const dims = this.#lastDims[port.index];
      if (dims && !into && !dequantizes && countElements(dims) <= LONGEST_ANTICIPATED)
        this.#anticipated[port.index] = allocateResult(wanted[index], dims);
    }
  }

  collect({ wanted }: Request): Outputs {
    // With no prototype, "__proto__" and "constructor" are names like any other.
    const results: Outputs = Object.create(null);
    for (let index = 0; index < wanted.length; index++)
      addResult(results, wanted[index].port, this.#collectOutput(wanted[index]));
    this.#keeper?.endRun();
    return results;
  }

  /** Says why the vendor would not use a port's bound tensor, or in a run on this thread this tensor, where it is. */
  whyCopied(port: Port, tensor: Contents | undefined): string | undefined {
    if (port.packed) return "it is not plain numbers";
    if (!port.zeroCopy) return "the backend works in memory of its own";
    if (port.isOutput && !port.fixedDims) return "its shape is not known before a run";
    if (!tensor) return undefined;
    if (tensor.dtype !== port.dtype) return `the tensor is ${tensor.dtype}, not ${port.dtype}`;
    if (port.differsFrom(tensor.layout)) return `the tensor's layout, ${tensor.layout}, is converted`;
    return this.#whyBuffered(tensor, port);
  }

  #whyBuffered(contents: Contents, port: Port): string | undefined {
    if (this.#session.isRemote) return "the model is in another process, which shares only the bound tensors";
    if (contents.length * ARRAY_TYPES[port.dtype as NumericDType].BYTES_PER_ELEMENT < SMALLEST_UNCOPIED)
      return "the tensor is so small that copying it is faster";
    if (contents.address !== 0) return undefined;
    if (!this.#takesAnyMemory) return "the backend needs memory that is aligned and padded, as Tensor.alloc gives it";
    // Another thread could change it between a vendor's checking an index and using it.
    return isSharedMemory(contents.data(port.label) as TypedArray) ? "the tensor is in shared memory" : undefined;
  }

  #placeInput(buffer: PortBuffer, feed: CheckedFeed, atOnce: boolean): void {
    const { port, slot } = buffer;
    if (!feed) slot.clear();
    else if (!(feed instanceof Contents)) {
      buffer.place(feed.length, feed.dims, this.#placeSource(buffer, feed, atOnce));
    } else if (atOnce && !port.packed && !this.#whyBuffered(feed, port) && !hasOddBools(feed, port)) {
      slot.set(0, feed.locate(port.label), feed.length * buffer.elementSize, feed.dims);
    } else {
      const copy = buffer.array(feed.length);
      copyElements(copy, feed.data(port.label) as TypedArray);
      if (feed.dtype === "bool") cleanBools(copy);
      buffer.place(feed.length, feed.dims);
    }
  }

  /** Returns the block from which the run makes the input, or 0 if it has been made. */
  #placeSource(buffer: PortBuffer, input: PreparedInput, atOnce: boolean): number {
    const { source } = input;
    if (!source) {
      input.writeTo(buffer.array(input.length), buffer.address);
      return 0;
    }
    const buffers = (this.#sources[buffer.port.index] ??= new SourceBuffers(this.#session, this.#table));
    return buffers.fill(source, atOnce);
  }

  #clearOthers(wanted: readonly WantedOutput[]): void {
    const isWanted: boolean[] = new Array(this.#outputs.length);
    for (const { port } of wanted) isWanted[port.index] = true;
    for (const { port, slot } of this.#outputs) if (!isWanted[port.index]) slot.clear();
  }

  #chooseDestination({ port, dequantizes, into }: WantedOutput, buffer: PortBuffer): Contents | undefined {
    const dims = port.fixedDims;
    if (!dims || port.packed || dequantizes || countElements(dims) * buffer.elementSize < SMALLEST_UNCOPIED)
      return undefined;
    const target = contentsOf(into);
    if (!target) return Contents.allocate(port.dtype, dims, port.layoutOf(dims), false);
    const fits = !port.differsFrom(target.layout) && sameDims(target.dims, dims);
    return fits && !this.#whyBuffered(target, port) ? target : undefined;
  }

  /**
   * A backend must not write where it also reads or writes something else, so such a target is filled afterwards.
   * Addresses decide, since two buffers can share memory, as a view's does with the one that it was moved to.
   */
  #avoidOverlaps(wanted: readonly WantedOutput[]): void {
    const extents: Extent[] = [];
    for (const { slot } of this.#inputs)
      if (slot.address) extents.push({ start: slot.address, end: slot.address + slot.size, port: undefined });
    for (const { port } of wanted) {
      const { address, size } = this.#outputs[port.index].slot;
      if (address) extents.push({ start: address, end: address + size, port });
    }
    let furthest: Extent | undefined;
    for (const extent of extents.sort((a, b) => a.start - b.start)) {
      if (furthest && extent.start < furthest.end)
        for (const { port } of [furthest, extent]) if (port) this.#redirect(port);
      if (!furthest || extent.end > furthest.end) furthest = extent;
    }
  }

  #redirect(port: Port): void {
    this.#destinations[port.index] = undefined;
    this.#outputs[port.index].offer();
  }

  #collectOutput(wanted: WantedOutput): Value {
    const { port, into } = wanted;
    const buffer = this.#outputs[port.index];
    const destination = this.#destinations[port.index];
    this.#destinations[port.index] = undefined;
    if (port.packed) return deliverPacked(wanted, buffer.receive());

    const { slot } = buffer;
    const { isAsPlaced } = slot;
    // A batch's request has ports whose first axis is open, so the shape that was placed is the buffer's port's.
    const dims = isAsPlaced ? (buffer.port.fixedDims as Dims) : slot.resultDims();
    if (!isAsPlaced) port.checkDims(dims);
    if (wanted.dequantizes || (into && port.differsFrom(contentsOf(into)?.layout)))
      return deliver(wanted, buffer.receive(), dims);
    const target = into && checkFits(port, contentsOf(into) as Contents, dims);
    if (destination && sameDims(dims, destination.dims)) return into ?? tensorOf(destination);

    const result = target ?? this.#takeResult(wanted, dims);
    const data = result.data(port.label) as TypedArray;
    if (isAsPlaced) copyElements(data, buffer.array(result.length));
    else if (!slot.isHeld) copyElements(data, destination ? startOf(destination, dims, port) : buffer.receive());
    // A remote output goes through its buffer, which then grows, so that it fits the next time.
    else if (this.#session.isRemote) copyElements(data, buffer.receive());
    else this.#session.readOutput(slot.index, result.locate(port.label), slot.resultSize);
    return into ?? tensorOf(result);
  }

  #takeResult(wanted: WantedOutput, dims: Dims): Contents {
    const { index } = wanted.port;
    const ready = this.#anticipated[index];
    this.#anticipated[index] = undefined;
    this.#lastDims[index] = dims;
    return ready && sameDims(ready.dims, dims) ? ready : allocateResult(wanted, dims);
  }
}

function allocateResult({ port, isBare }: WantedOutput, dims: Dims): Contents {
  return isBare
    ? Contents.bare(port.dtype as NumericDType, dims)
    : Contents.allocate(port.dtype, dims, port.layoutOf(dims), false);
}

/** The work of `invoke` and `invokeSync`. */
export class BoundTransfer implements Work<BoundTensors, void> {
  /** The caller can write to the memory that the job reads. */
  readonly awaitsStop = true;
  readonly #table: SlotTable;
  readonly #keeper: StateKeeper | undefined;

  constructor(table: SlotTable, keeper: StateKeeper | undefined) {
    this.#table = table;
    this.#keeper = keeper;
  }

  prepare(bound: BoundTensors): void {
    // After a run that was not collected, nothing is known of what the shim wrote to the slots.
    if (bound.begin() || !this.#table.isBound) this.#place(bound);
    this.#keeper?.beginRun(bound.inputs);
  }

  collect(bound: BoundTensors): void {
    if (bound.isClosed) return;
    const { outputs } = bound;
    for (let index = 0; index < outputs.length; index++) {
      const output = outputs[index];
      if (!(output.store as PortBuffer).slot.isAsPlaced) this.#receive(output);
      else if (output.dims !== output.port.fixedDims) output.reshape(output.port.fixedDims);
    }
    this.#keeper?.endRun();
    bound.end();
  }

  #place({ inputs, outputs }: BoundTensors): void {
    for (const { store, dims, length } of inputs) {
      if (dims) (store as PortBuffer).place(length, dims);
      else (store as PortBuffer).slot.clear();
    }
    for (const { store } of outputs) (store as PortBuffer).offer();
    this.#table.isBound = true;
  }

  #receive(output: BoundTensor): void {
    const buffer = output.store as PortBuffer;
    const { port, slot } = buffer;
    // The shim has overwritten the slot's shape, and the buffer may be about to move.
    if (slot.isHeld || port.fixedDims) this.#table.isBound = false;
    const dims = port.packed ? [slot.resultSize] : slot.resultDims();
    if (!port.packed) port.checkDims(dims);
    output.reshape(dims);
    buffer.receive();
  }
}

/** The backend left an output at the start of a destination of another shape. */
function startOf(destination: Contents, dims: Dims, { label, dtype }: Port): TypedArray {
  return reinterpret(destination.data(label) as TypedArray, ARRAY_TYPES[dtype as NumericDType], countElements(dims));
}

/** The bools were clean as they were read, but a getter among the later arguments can have written to them. */
function hasOddBools(feed: Contents, port: Port): boolean {
  return feed.dtype === "bool" && !hasCleanBools(feed.data(port.label) as TypedArray);
}

function deliverPacked(wanted: WantedOutput, bytes: TypedArray): Value {
  const value = unpacked(wanted.port, bytes);
  if (!wanted.into) return value;
  const strings = contentsOf(value) as Contents;
  return deliverStrings(wanted, strings.data(wanted.port.label) as string[], strings.dims);
}
