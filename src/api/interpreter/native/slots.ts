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
import type { Port } from "../ports.ts";

class Slot {
  readonly #table: SlotTable;
  readonly #values: Float64Array;
  readonly #isInput: boolean;
  /** The slot is known to hold this shape. */
  #dims: Dims | undefined;

  constructor(table: SlotTable, values: Float64Array, isInput: boolean) {
    this.#table = table;
    this.#values = values;
    this.#isInput = isInput;
  }

  /** The memory is a block, or else an address. An output's `dims` are undefined where they are not known. */
  set(block: number, address: number, size: number, dims: Dims | undefined, image = 0): void {
    const values = this.#values;
    this.#setMode(dims ? PLACED : UNPLACED);
    if (this.#isInput && (values[SLOT_SIZE] !== size || values[SLOT_IMAGE] !== image)) this.#table.revision++;
    values[SLOT_BLOCK] = block;
    values[SLOT_ADDRESS] = address;
    values[SLOT_SIZE] = size;
    values[SLOT_IMAGE] = image;
    // The shim overwrites the shape of any result that was not as placed.
    const current = this.#isInput || values[SLOT_RESULT] === AS_PLACED ? this.#dims : undefined;
    this.#dims = dims;
    if (!dims || (current && sameDims(current, dims))) return;
    if (this.#isInput) this.#table.revision++;
    values[SLOT_RANK] = dims.length;
    for (let axis = 0; axis < dims.length; axis++) values[SLOT_DIMS + axis] = dims[axis];
  }

  clear(): void {
    this.#setMode(UNUSED);
  }

  /** This is the address of the caller's own memory if the slot is in use and was set to that, and otherwise 0. */
  get address(): number {
    return this.#values[SLOT_MODE] === UNUSED ? 0 : this.#values[SLOT_ADDRESS];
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

  /** This and `resultDims` are for an output that is not as placed. */
  get resultSize(): number {
    return this.#values[SLOT_RESULT_SIZE];
  }

  resultDims(): Dims {
    const dims: number[] = [];
    // A crashing vendor in a service can have written anything here.
    const rank = Math.min(this.#values[SLOT_RANK], MAX_RANK);
    for (let axis = 0; axis < rank; axis++) dims.push(this.#values[SLOT_DIMS + axis]);
    return dims;
  }

  #setMode(mode: number): void {
    if ((this.#values[SLOT_MODE] === UNUSED) !== (mode === UNUSED)) this.#table.revision++;
    this.#values[SLOT_MODE] = mode;
  }
}

export class SlotTable {
  readonly inputs: readonly Slot[];
  readonly outputs: readonly Slot[];
  /** This changes whenever a run may take a different time: with the inputs' shapes and programs, and the outputs chosen. */
  revision = 0;
  readonly #header: Float64Array;

  constructor(session: Session, graph: number, inputCount: number, outputCount: number) {
    const length = TABLE_HEADER + (inputCount + outputCount) * SLOT_LENGTH;
    const block = session.createBlock(length * Float64Array.BYTES_PER_ELEMENT);
    session.setSlotTable(graph, block, inputCount, outputCount);
    this.#header = new Float64Array(block.buffer);
    const slots = Array.from({ length: inputCount + outputCount }, (_, index) => {
      const start = TABLE_HEADER + index * SLOT_LENGTH;
      return new Slot(this, this.#header.subarray(start, start + SLOT_LENGTH), index < inputCount);
    });
    this.inputs = slots.slice(0, inputCount);
    this.outputs = slots.slice(inputCount);
  }

  /** The last job took this many milliseconds on its thread. */
  get elapsed(): number {
    return this.#header[TABLE_ELAPSED];
  }
}

const SMALLEST_BLOCK = 16 * 1024;

/** Native memory for one port's data, kept from run to run. It grows as needed, and then loses its contents. */
export class PortBuffer implements Store {
  readonly #session: Session;
  readonly #dtype: NumericDType;
  readonly #type: ArrayType;
  readonly elementSize: number;
  #block: Block | undefined;
  #array: TypedArray | undefined;

  constructor(session: Session, holds: Port | NumericDType) {
    this.#session = session;
    this.#dtype = typeof holds === "string" ? holds : holds.packed ? "uint8" : (holds.dtype as NumericDType);
    this.#type = ARRAY_TYPES[this.#dtype];
    this.elementSize = this.#type.BYTES_PER_ELEMENT;
  }

  get address(): number {
    return this.#reserve(0).address;
  }

  get handle(): number {
    return this.#reserve(0).handle;
  }

  /** Gives the first `length` elements. */
  array(length: number): TypedArray {
    if (this.#array && length > 0 && lengthOf(this.#array) === length) return this.#array;
    this.#array = new this.#type(this.#reserve(length).buffer, 0, length);
    return this.#array;
  }

  /** Points a slot at data of this shape, which the run first makes from `image` if that is a block. */
  place(slot: Slot, length: number, dims: Dims, image = 0): void {
    slot.set(this.#reserve(length).handle, 0, length * this.elementSize, dims, image);
  }

  /** Points a slot at the port's output: in place if its shape is known, or else as room for a copy. */
  offer(slot: Slot, port: Port): void {
    if (port.fixedDims && !port.packed) {
      this.place(slot, countElements(port.fixedDims), port.fixedDims);
    } else {
      const block = this.#reserve(0);
      slot.set(block.handle, 0, block.size - SPARE_BYTES, undefined);
    }
  }

  /** Gives an output that was not as placed, and fetches it from the backend if it did not fit. */
  receive(slot: Slot, port: Port): TypedArray {
    const array = this.array(slot.resultSize / this.elementSize);
    if (slot.isHeld) this.#session.readOutput(port.index, this.address, slot.resultSize);
    return array;
  }

  release(): void {
    if (this.#block) this.#session.releaseBlock(this.#block);
    this.#block = this.#array = undefined;
  }

  #reserve(length: number): Block {
    const needed = length * this.elementSize + SPARE_BYTES;
    if (this.#block && needed <= this.#block.size) return this.#block;
    checkSize(this.#dtype, length, [length]);
    // Pages that are never touched cost nothing.
    const size = Math.min(Math.max(2 ** Math.ceil(Math.log2(needed)), SMALLEST_BLOCK), MAX_TENSOR_BYTES + SPARE_BYTES);
    const block = this.#session.createBlock(size);
    this.release();
    this.#block = block;
    return block;
  }
}
