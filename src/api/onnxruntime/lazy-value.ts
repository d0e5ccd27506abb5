// The data of outputs that the program has not read. A decoder's cache starts with the cache of the step before, so
// one value serves the tensors of every step, and it does not matter that nothing says when those are dropped.
import { about } from "../../base/error.ts";
import type { LocalSession } from "../../ffi/local-session.ts";
import type { KeptNumbers } from "../interpreter/native/kept.ts";
import type { Port } from "../interpreter/ports.ts";
import type { KeptValue } from "../interpreter/runner.ts";
import { addressOf, bytesOf } from "../tensor/arrays.ts";
import { Contents } from "../tensor/contents.ts";
import type { NumericDType, TypedArray } from "../tensor/dtype.ts";
import { ARRAY_TYPES } from "../tensor/dtype.ts";
import { countElements, type Dims } from "../tensor/shape.ts";
import type { Tensor } from "./tensor.ts";

/** A session's lazy values share these. */
export interface Home {
  readonly session: LocalSession;
  readonly numbers: KeptNumbers;
  /** These are the values that the shim has, with the one that was used longest ago first. */
  readonly values: Set<LazyValue>;
  /** This is the sum of their costs. */
  bytes: number;
  /** The program has lately read a value of each of these outputs. */
  readonly wereRead: Set<Port>;
}

/** A value costs about this much apart from its data, so that there is a limit to the number of tiny ones. */
const OVERHEAD_BYTES = 4096;

export const bytesIn = ({ dtype }: Port, dims: Dims): number =>
  countElements(dims) * ARRAY_TYPES[dtype as NumericDType].BYTES_PER_ELEMENT;

/** It is a kept value until `moveOut`, and then an array that no caller can reach. It is never empty. */
export class LazyValue {
  /** This output gave it. */
  readonly port: Port;
  kept: KeptValue;
  /** Its claims, and the shim's buffer, can differ from it in length along this axis only. */
  axis: number | undefined;
  home: Home | undefined;
  claimCount = 0;
  #moved: TypedArray | undefined;
  #loss: unknown;

  constructor(home: Home, port: Port, kept: KeptValue) {
    this.home = home;
    this.port = port;
    this.kept = kept;
    home.values.add(this);
    home.bytes += this.cost;
  }

  get cost(): number {
    return bytesIn(this.port, this.kept.dims) + OVERHEAD_BYTES;
  }

  /** Becomes a value that is known to start with this one. */
  grow(longer: KeptValue): void {
    const home = this.home as Home;
    if (longer.kept !== this.kept.kept) home.numbers.release(this.kept.kept);
    home.bytes -= this.cost;
    this.kept = longer;
    home.bytes += this.cost;
  }

  /** Grows into `other` if that is longer along one axis, and starts with the same bytes. */
  tryToGrow(other: KeptValue): boolean {
    const { dims, kept } = this.kept;
    const axis = this.axis ?? dims.findIndex((dim, at) => dim !== other.dims[at]);
    const fits = (dim: number, at: number) => (at === axis ? dim < other.dims[at] : dim === other.dims[at]);
    if (axis < 0 || dims.length !== other.dims.length || !dims.every(fits)) return false;
    const rows = countElements(dims.slice(0, axis));
    if (!this.home?.session.matchKept(kept, other.kept, rows, bytesIn(this.port, dims) / rows)) return false;
    this.axis = axis;
    this.grow(other);
    return true;
  }

  /** Gives the start of the value that has this shape. With `isLast`, no other claim will want the value. */
  read(dims: Dims, isLast = false): TypedArray {
    if (this.#loss) throw this.#loss;
    if (this.#moved && isLast && dims === this.kept.dims) return this.#moved;
    const array = Contents.bare(this.port.dtype as NumericDType, dims).data(this.port.label) as TypedArray;
    const rows = countElements(dims.slice(0, this.axis ?? 0));
    const rowSize = array.byteLength / rows;
    if (this.home) this.home.session.copyKept(this.kept.kept, rows, rowSize, addressOf(array));
    else {
      const [from, to] = [bytesOf(this.#moved as TypedArray), bytesOf(array)];
      const stride = from.length / rows;
      for (let row = 0; row < rows; row++) to.set(from.subarray(row * stride, row * stride + rowSize), row * rowSize);
    }
    return array;
  }

  /** Leaves the value to the host's collector, which alone can tell whether the program still has its tensors. */
  moveOut(): void {
    this.#moved = this.read(this.kept.dims);
    this.free();
  }

  /** The value could not be moved out of a session that is closing. */
  lose(cause: unknown): void {
    this.#loss = about(`${this.port.label} was lost as its session was released`, cause);
    this.free();
  }

  free(): void {
    const { home } = this;
    if (!home) return;
    home.values.delete(this);
    home.bytes -= this.cost;
    home.numbers.release(this.kept.kept);
    this.home = undefined;
  }
}

/** A tensor or a pending run has one for as long as it needs a value as that was when the claim was made. */
export class Claim {
  readonly dtype: NumericDType;
  readonly dims: Dims;
  #value: LazyValue | undefined;

  constructor(value: LazyValue) {
    this.dtype = value.port.dtype as NumericDType;
    this.dims = value.kept.dims;
    this.#value = value;
    value.claimCount++;
  }

  /** Gives the value if a run in this home can read it where it is. */
  wholeIn(home: Home): LazyValue | undefined {
    const value = this.#value;
    return value?.home === home && value.kept.dims === this.dims ? value : undefined;
  }

  /** Gives an array of the caller's own, and releases the claim. */
  take(): Tensor.DataType {
    const value = this.#value as LazyValue;
    const data = value.read(this.dims, value.claimCount === 1);
    value.home?.wereRead.add(value.port);
    this.release();
    return data as Tensor.DataType;
  }

  release(): void {
    if (this.#value && --this.#value.claimCount === 0) this.#value.free();
    this.#value = undefined;
  }
}
