// What a Tensor holds. The interpreter works on these, so that nothing a caller can overwrite decides a size.
import { TenonError } from "../../base/error.ts";
import { addressOf, bytesOf, hasCleanBools, lengthOf, reinterpret } from "./arrays.ts";
import { ARRAY_TYPES, type DType, type NumericDType, type TensorData, type TypedArray } from "./dtype.ts";
import { fromNchw, type Layout, reorder, storedLength, toNchw } from "./layout.ts";
import { ALIGNMENT, allocate, createToFill, recycle, SMALLEST_POOLED } from "./memory.ts";
import { checkSize, type Dims, showShape } from "./shape.ts";

export class Contents {
  readonly dtype: DType;
  readonly dims: Dims;
  readonly layout: Layout | undefined;
  /** The data should have this many elements. */
  readonly length: number;
  /** This is the address of memory that we aligned and padded, and 0 for a caller's. Use it only straight after `data()`. */
  readonly address: number;
  /** If so, no caller can reach the data, and so a request that waits need not copy it. */
  isPrivate = false;
  #data: TensorData | undefined;
  /** The buffer to recycle. */
  #owned: ArrayBuffer | undefined;
  /** These contents share that one's buffer, and borrow it until they close. */
  #owner: Contents | undefined;
  /** These contents share that bound tensor's memory, and so close when it does. */
  #bound: Contents | undefined;
  #borrowers = 0;
  #closed = false;

  constructor(
    dtype: DType,
    dims: Dims,
    layout: Layout | undefined,
    data: TensorData,
    address = 0,
    owned?: ArrayBuffer,
  ) {
    this.dtype = dtype;
    this.dims = dims;
    this.layout = layout;
    this.length = storedLength(dims, layout);
    this.address = address;
    this.#data = data;
    this.#owned = owned;
  }

  /** Unless `zeroed`, the caller must overwrite all of the data. */
  static allocate(dtype: DType, dims: Dims, layout: Layout | undefined, zeroed: boolean): Contents {
    const length = storedLength(dims, layout);
    checkSize(dtype, length, dims);
    if (dtype === "string") return new Contents(dtype, dims, layout, new Array(length).fill(""));
    const type = ARRAY_TYPES[dtype];
    const { buffer, byteOffset, address } = allocate(length * type.BYTES_PER_ELEMENT, zeroed);
    const data = new type(buffer, byteOffset, length) as TensorData;
    return new Contents(dtype, dims, layout, data, address, address ? buffer : undefined);
  }

  /** Zeros in an ordinary array, which is all of its buffer, for the caller to fill. */
  static bare(dtype: NumericDType, dims: Dims): Contents {
    const length = storedLength(dims, undefined);
    checkSize(dtype, length, dims);
    const type = ARRAY_TYPES[dtype];
    const size = length * type.BYTES_PER_ELEMENT;
    // A small array is cheaper to make without its buffer.
    const data = size < SMALLEST_POOLED ? new type(length) : new type(createToFill(size), 0, length);
    return new Contents(dtype, dims, undefined, data as TensorData);
  }

  get closed(): boolean {
    return this.#closed || this.#bound?.closed === true;
  }

  /** Whether `data()` would succeed. */
  get intact(): boolean {
    const data = this.#data;
    if (data === undefined || this.#bound?.intact === false) return false;
    return (this.dtype === "string" ? data.length : lengthOf(data as TypedArray)) === this.length;
  }

  /** The data, checked to be all there. It stays so until a caller's code next runs. */
  data(what: string): TensorData {
    if (this.intact) return this.#data as TensorData;
    if (this.closed) throw new TenonError("CLOSED", `${what} is closed`);
    const cause = this.dtype === "string" ? "its array has changed length" : "its buffer was detached or resized";
    throw new TenonError(
      "INVALID_ARGUMENT",
      `${what} no longer holds the ${this.length} values of ${showShape(this.dims)}: ${cause}`,
    );
  }

  /** Where numeric data is now, whoever owns it. */
  locate(what: string): number {
    const array = this.data(what) as TypedArray;
    if (this.address || this.length === 0) return this.address;
    return addressOf(array);
  }

  /** Does what `share` does, but copies strings, since an array has no view of a part. */
  slice(dims: Dims, offset: number, what: string): Contents {
    const { dtype, layout } = this;
    if (dtype !== "string") return this.share(dims, layout, offset, what);
    const strings = this.data(what) as string[];
    return new Contents(dtype, dims, layout, strings.slice(offset, offset + storedLength(dims, layout)));
  }

  /**
   * Gives contents over this data from the element `offset` on, which outlive these unless these are bound.
   * Strings can only be shared whole.
   */
  share(dims: Dims, layout: Layout | undefined, offset: number, what: string): Contents {
    const [{ dtype }, data, length] = [this, this.data(what), storedLength(dims, layout)];
    if (dtype === "string") return new Contents(dtype, dims, layout, data);
    const type = ARRAY_TYPES[dtype];
    const skipped = offset * type.BYTES_PER_ELEMENT;
    const address = this.address && length && skipped % ALIGNMENT === 0 ? this.address + skipped : 0;
    const view = reinterpret(data as TypedArray, type, length, skipped) as TensorData;
    const part = new Contents(dtype, dims, layout, view, address);
    part.#owner = this.#owned ? this : this.#owner;
    part.#owner?.borrow();
    // Only a bound tensor has an address in memory that no contents own.
    part.#bound = this.#bound ?? (this.address && !part.#owner ? this : undefined);
    return part;
  }

  toLayout(layout: Layout, what: string): Contents {
    const source = this.data(what);
    const nchw = toNchw(this.dims, this.layout);
    const converted = Contents.allocate(this.dtype, fromNchw(nchw, layout), layout, false);
    reorder(this.dtype, nchw, source, this.layout ?? "NCHW", converted.data(what), layout);
    return converted;
  }

  /** Vendors assume that a bool is 0 or 1. Returns this, or a copy in which any other byte has become 1. */
  withCleanBools(what: string): Contents {
    if (this.dtype !== "bool") return this;
    const bytes = bytesOf(this.data(what) as TypedArray);
    if (hasCleanBools(bytes)) return this;
    return new Contents(
      this.dtype,
      this.dims,
      this.layout,
      bytes.map((byte) => Math.min(byte, 1)),
    );
  }

  markPrivate(): this {
    this.isPrivate = true;
    return this;
  }

  /** Until `giveBack`, closing does not take the data away. */
  borrow(): void {
    this.#borrowers++;
  }

  giveBack(): void {
    if (--this.#borrowers === 0 && this.#closed) this.close();
  }

  close(): void {
    this.#closed = true;
    if (this.#borrowers > 0) return;
    if (this.#owned) recycle(this.#owned);
    this.#owner?.giveBack();
    this.#data = this.#owned = this.#owner = undefined;
  }
}
