// The table through which a run is described to the shim (shim/tenon.h), so that it takes one call, and the native
// buffers that its slots point to.

import {
  AS_PLACED,
  HELD,
  MAX_RANK,
  PLACED,
  SLOT_ADDRESS,
  SLOT_BLOCK,
  SLOT_DIMS,
  SLOT_IMAGE,
  SLOT_KEPT,
  SLOT_LENGTH,
  SLOT_MODE,
  SLOT_RANK,
  SLOT_RESULT,
  SLOT_RESULT_SIZE,
  SLOT_SIZE,
  TABLE_ELAPSED,
  TABLE_HEADER,
  UNPLACED,
  UNUSED,
} from "../../../ffi/abi.ts";
import type { Block } from "../../../ffi/block.ts";
import type { Session } from "../../../ffi/session.ts";
import { lengthOf } from "../../tensor/arrays.ts";
import { ARRAY_TYPES, type ArrayType, type NumericDType, type TypedArray } from "../../tensor/dtype.ts";
import { SPARE_BYTES } from "../../tensor/memory.ts";
import { checkSize, countElements, type Dims, MAX_TENSOR_BYTES, sameDims } from "../../tensor/shape.ts";
import type { Store } from "../bound.ts";
import { namingAxes } from "../names.ts";
import type { Port } from "../ports.ts";

class Slot {
  /** This is the port's place among the graph's own inputs or outputs. */
  readonly index: number;
  readonly #values: Float64Array;
  readonly #isInput: boolean;
  /** It was last set to this shape. */
  dims: Dims | undefined;
  /** Its tensor has this many bytes, and has had at most the second since `takeLargest`. */
  #latest = 0;
  #largest = 0;

  constructor(values: Float64Array, isInput: boolean, index: number) {
    this.index = index;
    this.#values = values;
    this.#isInput = isInput;
  }

  /** The memory is a block, an address or a kept value. An output's `dims` are undefined where they are not known. */
  set(block: number, address: number, size: number, dims: Dims | undefined, image = 0, kept = 0): void {
    const values = this.#values;
    values[SLOT_MODE] = dims ? PLACED : UNPLACED;
    values[SLOT_BLOCK] = block;
    values[SLOT_ADDRESS] = address;
    values[SLOT_SIZE] = size;
    values[SLOT_IMAGE] = image;
    values[SLOT_KEPT] = kept;
    // The shim overwrites the shape of any result that was not as placed.
    const current = this.#isInput || values[SLOT_RESULT] === AS_PLACED ? this.dims : undefined;
    this.dims = dims;
    if (!dims) return;
    if (size !== this.#latest) this.#noteSize(size);
    if (current && sameDims(current, dims)) return;
    values[SLOT_RANK] = dims.length;
    for (let axis = 0; axis < dims.length; axis++) values[SLOT_DIMS + axis] = dims[axis];
  }

  clear(): void {
    this.#values[SLOT_MODE] = UNUSED;
  }

  get isUsed(): boolean {
    return this.#values[SLOT_MODE] !== UNUSED;
  }

  /** This is the address of the caller's own memory if the slot is in use and was set to that, and otherwise 0. */
  get address(): number {
    return this.isUsed ? this.#values[SLOT_ADDRESS] : 0;
  }

  get size(): number {
    return this.#values[SLOT_SIZE];
  }

  /** Whether the output has the expected shape, and was written in place. */
  get isAsPlaced(): boolean {
    return this.#values[SLOT_RESULT] === AS_PLACED;
  }

  /** Whether the output did not fit, and is still in the backend's memory. */
  get isHeld(): boolean {
    return this.#values[SLOT_RESULT] === HELD;
  }

  get resultSize(): number {
    return this.#values[this.isAsPlaced ? SLOT_SIZE : SLOT_RESULT_SIZE];
  }

  /** This is for an output that is not as placed. */
  resultDims(): Dims {
    const dims: number[] = [];
    // A crashing vendor in a service can have written anything here.
    const rank = Math.min(this.#values[SLOT_RANK], MAX_RANK);
    for (let axis = 0; axis < rank; axis++) dims.push(this.#values[SLOT_DIMS + axis]);
    this.#noteSize(this.#values[SLOT_RESULT_SIZE]);
    return dims;
  }

  takeLargest(): number {
    const largest = this.#largest;
    this.#largest = this.#latest;
    return largest;
  }

  #noteSize(size: number): void {
    this.#latest = size;
    if (size > this.#largest) this.#largest = size;
  }
}

export class SlotTable {
  /** Whether the slots still describe the bound tensors. */
  isBound = false;
  /** These buffers are trimmed after a spike. */
  readonly buffers: Set<NativeBuffer> = new Set();
  readonly #header: Float64Array;
  readonly #inputPorts: readonly Port[];
  readonly #inputs: readonly Slot[];
  readonly #outputs: readonly Slot[];

  constructor(session: Session, graph: number, inputs: readonly Port[], outputCount: number) {
    const inputCount = inputs.length;
    this.#inputPorts = inputs;
    const length = TABLE_HEADER + (inputCount + outputCount) * SLOT_LENGTH;
    const block = session.createBlock(length * Float64Array.BYTES_PER_ELEMENT);
    session.setSlotTable(graph, block, inputCount, outputCount);
    this.#header = new Float64Array(block.buffer);
    const slots = Array.from({ length: inputCount + outputCount }, (_, index) => {
      const start = TABLE_HEADER + index * SLOT_LENGTH;
      const values = this.#header.subarray(start, start + SLOT_LENGTH);
      return new Slot(values, index < inputCount, index < inputCount ? index : index - inputCount);
    });
    this.#inputs = slots.slice(0, inputCount);
    this.#outputs = slots.slice(inputCount);
  }

  slotOf({ isOutput, storedIndex }: Port): Slot {
    return (isOutput ? this.#outputs : this.#inputs)[storedIndex];
  }

  /** Gives the error to throw for a run of the table that has just failed. */
  explain(failure: unknown): unknown {
    const fed = this.#inputPorts.flatMap((port) => {
      const { isUsed, dims } = this.slotOf(port);
      return isUsed && dims ? [[port.info, dims] as const] : [];
    });
    return namingAxes(failure, fed);
  }

  /** For each slot, this gives the most bytes that its tensor has had since the last call. */
  takeLargest(): number[] {
    return [...this.#inputs, ...this.#outputs].map((slot) => slot.takeLargest());
  }

  /** The last job took this many milliseconds on its thread. */
  get elapsed(): number {
    return this.#header[TABLE_ELAPSED];
  }
}

const SMALLEST_BLOCK = 16 * 1024;
const SMALLEST_TRIMMED = 4 * 1024 * 1024;

/** Native memory that is kept from run to run. It grows as needed, and then loses its contents. */
export class NativeBuffer implements Store {
  readonly elementSize: number;
  /** This is its block's, once it has one. */
  handle = 0;
  /** The block has room for this many elements. */
  protected capacity = -1;
  protected readonly session: Session;
  readonly #dtype: NumericDType;
  readonly #type: ArrayType;
  #block: Block | undefined;
  #array: TypedArray | undefined;
  /** This many bytes must keep their values between runs. Only a bound tensor's buffer has any. */
  protected keptBytes = 0;

  constructor(session: Session, dtype: NumericDType) {
    this.session = session;
    this.#dtype = dtype;
    this.#type = ARRAY_TYPES[dtype];
    this.elementSize = this.#type.BYTES_PER_ELEMENT;
  }

  get address(): number {
    return (this.#block ?? this.grow(0)).address;
  }

  /** Gives the first `length` elements. */
  array(length: number): TypedArray {
    if (this.#array && length > 0 && lengthOf(this.#array) === length) return this.#array;
    const block = length > this.capacity ? this.grow(length) : (this.#block as Block);
    this.#array = new this.#type(block.buffer, 0, length);
    return this.#array;
  }

  /** Gives back the memory among these bytes that is not kept, and says whether it has more. There must be no job. */
  discard(start: number, end: number): boolean {
    const block = this.#block;
    if (!block || block.size < SMALLEST_TRIMMED) return false;
    block.discard(Math.max(start, this.keptBytes), Math.min(end, block.size));
    return end < block.size;
  }

  expose(): void {
    this.#block?.expose();
  }

  release(): void {
    if (this.#block) this.session.releaseBlock(this.#block);
    this.#block = this.#array = undefined;
    this.capacity = -1;
  }

  protected grow(length: number): Block {
    checkSize(this.#dtype, length, [length]);
    const needed = length * this.elementSize + SPARE_BYTES;
    // Pages that are never touched cost nothing.
    const size = Math.min(Math.max(2 ** Math.ceil(Math.log2(needed)), SMALLEST_BLOCK), MAX_TENSOR_BYTES + SPARE_BYTES);
    const block = this.session.createBlock(size);
    this.release();
    this.#block = block;
    this.handle = block.handle;
    this.capacity = (size - SPARE_BYTES) / this.elementSize;
    return block;
  }
}

/** The shim is told no shape for a packed port. */
const NO_DIMS: Dims = [];

/** A buffer for one port's data, with the slot that it can be put in. */
export class PortBuffer extends NativeBuffer {
  readonly port: Port;
  readonly slot: Slot;

  constructor(session: Session, port: Port, slot: Slot) {
    super(session, port.packed ? "uint8" : (port.dtype as NumericDType));
    this.port = port;
    this.slot = slot;
  }

  /** Points the slot at data of this shape, which the shim first makes from the block `image` or the value `kept`. */
  place(length: number, dims: Dims, image = 0, kept = 0): void {
    if (length > this.capacity) this.grow(length);
    this.slot.set(this.handle, 0, length * this.elementSize, this.port.packed ? NO_DIMS : dims, image, kept);
  }

  /** Points the slot at a value that the shim keeps, and not at this buffer. */
  placeKept(kept: number, dims: Dims | undefined): void {
    this.slot.set(0, 0, dims ? countElements(dims) * this.elementSize : 0, dims, 0, kept);
  }

  /** Points the slot at the port's output: in place if its shape is known, or else as room for a copy. */
  offer(): void {
    const { fixedDims, packed } = this.port;
    if (fixedDims && !packed) {
      this.place(countElements(fixedDims), fixedDims);
    } else {
      if (this.capacity < 0) this.grow(0);
      this.slot.set(this.handle, 0, this.capacity * this.elementSize, undefined);
    }
  }

  /** Gives the output of the last run, and fetches it from the backend if it did not fit. */
  receive(): TypedArray {
    const { slot } = this;
    const size = slot.resultSize;
    const array = this.array(size / this.elementSize);
    if (slot.isHeld) this.session.readOutput(slot.index, this.address, size);
    return array;
  }
}

/** A bound tensor's buffer, whose values last for as long as its length stays the same. */
export class BoundBuffer extends PortBuffer {
  override array(length: number): TypedArray {
    this.keptBytes = length * this.elementSize;
    return super.array(length);
  }

  /** A run writes an output of a fixed shape before anything asks for its array. */
  override place(length: number, dims: Dims): void {
    this.keptBytes = length * this.elementSize;
    super.place(length, dims);
  }
}
