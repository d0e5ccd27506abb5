import type { Block } from "../../ffi/block.ts";
import type { Session } from "../../ffi/session.ts";
import { lengthOf } from "../tensor/arrays.ts";
import { ARRAY_TYPES, type ArrayType, type NumericDType, type TypedArray } from "../tensor/dtype.ts";
import { SPARE_BYTES } from "../tensor/memory.ts";
import { checkSize, countElements, type Dims, MAX_TENSOR_BYTES } from "../tensor/shape.ts";
import type { Slot } from "./frame.ts";
import type { Port } from "./ports.ts";

const SMALLEST_BLOCK = 16 * 1024;

/** Native memory for one port's data, kept from run to run. It grows as needed, and then loses its contents. */
export class Stage {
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

  /** The first `length` elements. */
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

  /** An output that was not as placed, fetched from the backend if it did not fit. */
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
