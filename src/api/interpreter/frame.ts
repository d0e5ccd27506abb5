// The slots through which a run is described to the shim (shim/tenon.h), so that it takes one call.
import {
  AS_PLACED,
  FRAME_ELAPSED,
  FRAME_HEADER,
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
  UNPLACED,
  UNUSED,
} from "../../ffi/abi.ts";
import type { Session } from "../../ffi/session.ts";
import { type Dims, sameDims } from "../tensor/shape.ts";

export class Slot {
  readonly #frame: Frame;
  readonly #values: Float64Array;
  readonly #isInput: boolean;
  /** What the slot is known to hold. */
  #dims: Dims | undefined;

  constructor(frame: Frame, values: Float64Array, isInput: boolean) {
    this.#frame = frame;
    this.#values = values;
    this.#isInput = isInput;
  }

  /** The memory is a block, or else an address. An output's `dims` are undefined where they are not known. */
  set(block: number, address: number, size: number, dims: Dims | undefined, image = 0): void {
    const values = this.#values;
    this.#setMode(dims ? PLACED : UNPLACED);
    if (this.#isInput && (values[SLOT_SIZE] !== size || values[SLOT_IMAGE] !== image)) this.#frame.revision++;
    values[SLOT_BLOCK] = block;
    values[SLOT_ADDRESS] = address;
    values[SLOT_SIZE] = size;
    values[SLOT_IMAGE] = image;
    // The shim overwrites the shape of any result that was not as placed.
    const current = this.#isInput || values[SLOT_RESULT] === AS_PLACED ? this.#dims : undefined;
    this.#dims = dims;
    if (!dims || (current && sameDims(current, dims))) return;
    if (this.#isInput) this.#frame.revision++;
    values[SLOT_RANK] = dims.length;
    for (let axis = 0; axis < dims.length; axis++) values[SLOT_DIMS + axis] = dims[axis];
  }

  clear(): void {
    this.#setMode(UNUSED);
  }

  /** Whether it was last set to the caller's own memory, and some of that is in this range. */
  overlaps(address: number, size: number): boolean {
    const values = this.#values;
    const start = values[SLOT_ADDRESS];
    return values[SLOT_MODE] !== UNUSED && start !== 0 && start < address + size && address < start + values[SLOT_SIZE];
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
    if ((this.#values[SLOT_MODE] === UNUSED) !== (mode === UNUSED)) this.#frame.revision++;
    this.#values[SLOT_MODE] = mode;
  }
}

export class Frame {
  readonly inputs: readonly Slot[];
  readonly outputs: readonly Slot[];
  /** Changes with the inputs' shapes and conversions, and with the choice of outputs: that is, whenever a run may take a different time. */
  revision = 0;
  /** Whether the slots still describe the bound tensors. */
  isBound = false;
  readonly #header: Float64Array;

  constructor(session: Session, graph: number, inputCount: number, outputCount: number) {
    const length = FRAME_HEADER + (inputCount + outputCount) * SLOT_LENGTH;
    const block = session.createBlock(length * Float64Array.BYTES_PER_ELEMENT);
    session.setFrame(graph, block, inputCount, outputCount);
    this.#header = new Float64Array(block.buffer);
    const slots = Array.from({ length: inputCount + outputCount }, (_, index) => {
      const start = FRAME_HEADER + index * SLOT_LENGTH;
      return new Slot(this, this.#header.subarray(start, start + SLOT_LENGTH), index < inputCount);
    });
    this.inputs = slots.slice(0, inputCount);
    this.outputs = slots.slice(inputCount);
  }

  /** Milliseconds that the last job took on its thread. */
  get elapsed(): number {
    return this.#header[FRAME_ELAPSED];
  }
}
