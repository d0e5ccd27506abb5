import { checkOptions, ifGiven, lengthOfList } from "../../base/check.ts";
import { invalid, show, TenonError } from "../../base/error.ts";
import { copyElements, type DTYPE_OF_KIND, dtypeOfKind, kindOf, lengthOf, viewAs } from "./arrays.ts";
import { cast } from "./cast.ts";
import { Contents } from "./contents.ts";
import { ARRAY_TYPES, checkDType, type DType, type NumericDType, type TensorData, type TypedArray } from "./dtype.ts";
import { checkLayout, clearPadding, type Layout, storedLength, toNchw } from "./layout.ts";
import { checkFlat, dtypeOfScalar, fillFromPlain, type Scalar, toJsonValue, toPlain } from "./plain.ts";
import { checkQuantization, dequantize, isQuantizable, type Quantization, quantize } from "./quantize.ts";
import { checkShape, checkSize, countElements, type Dims, placeOnAxis, reshaped, showShape } from "./shape.ts";

/** Options of `Tensor.from` and `Tensor.wrap`. */
export interface TensorOptions<D extends DType = DType> {
  /**
   * By default a typed array keeps its own type, and plain numbers, bigints, booleans and strings become float32,
   * int64, bool and string. A Uint16Array can give the bits of float16 or bfloat16, and a Uint8Array can be bool.
   */
  dtype?: D;
  /** Marks the tensor as pictures in this layout. The shape must then have four axes. */
  layout?: Layout;
}

/** The dtype that values have when none is given. */
type DTypeOf<V> = V extends readonly Scalar[]
  ? V[number] extends string
    ? "string"
    : V[number] extends bigint
      ? "int64"
      : V[number] extends boolean
        ? "bool"
        : "float32"
  : V extends { readonly [Symbol.toStringTag]: infer Kind extends keyof typeof DTYPE_OF_KIND }
    ? (typeof DTYPE_OF_KIND)[Kind]
    : DType;

type QuantizedDType = "int8" | "uint8" | "int16" | "uint16" | "int32" | "uint32";

const THE_TENSOR = "The tensor";

/** Only the class's own body can name its private field, so it makes this function. */
let readContents!: (value: unknown) => Contents | undefined;

/** What `JSON.stringify` writes for a tensor. */
export interface TensorJson {
  dtype: DType;
  shape: number[];
  layout?: Layout;
  /** A value that a JSON number cannot hold is text, such as "NaN" or "9007199254740993". */
  data: (number | boolean | string)[];
}

/**
 * A tensor of one known dtype. Programs know this class by the name {@link Tensor}.
 *
 * A shape has 0 to 16 axes, and an axis may have the size 0. A call that uses the data throws `CLOSED` after `close`,
 * and `INVALID_ARGUMENT` if the data's buffer was transferred or shrunk.
 *
 * @example
 * ```ts
 * const ids = Tensor.from([101, 2023, 102], [1, 3], { dtype: "int64" });
 * console.log(ids.dtype, ids.shape, ids.data);
 * ```
 */
export class TensorOf<D extends DType> implements Disposable {
  /** With this, `instanceof` narrows to a tensor whose `dtype` can be narrowed in turn. */
  declare static readonly [Symbol.hasInstance]: (value: unknown) => value is Tensor;
  readonly #contents: Contents;
  #shape: readonly number[] | undefined;

  static {
    Object.defineProperty(TensorOf, "name", { value: "Tensor" });
    // Messages name a caller's value by this.
    Object.defineProperty(TensorOf.prototype, Symbol.toStringTag, { value: "Tensor" });
    readContents = (value) =>
      typeof value === "object" && value !== null && #contents in value ? value.#contents : undefined;
  }

  protected constructor(contents: Contents) {
    if (!(contents instanceof Contents)) throw invalid("Make a Tensor with Tensor.from, Tensor.alloc or Tensor.wrap");
    this.#contents = contents;
  }

  /**
   * Makes a tensor of zeros, or of empty strings. Its data is aligned to 512 bytes and has 64 spare bytes behind it, so
   * that a backend can use it where it is. A tensor of `tenon/client` is not aligned.
   *
   * @throws `INVALID_ARGUMENT` for an unknown dtype, or a size that is negative or not whole.
   * @throws `LIMIT_EXCEEDED` for more than 16 axes, 4,000,000,000 bytes or 16,777,216 strings.
   * @throws `OUT_OF_MEMORY` if the memory cannot be had.
   * @example
   * ```ts
   * const image = Tensor.alloc("float32", [1, 3, 224, 224], { layout: "NCHW" });
   * image.data.fill(0.5);
   * ```
   */
  static alloc<D extends DType>(dtype: D, shape: readonly number[], options?: { layout?: Layout }): Tensor<D> {
    const dims = checkShape(shape);
    const layout = ifGiven(checkOptions(options, ["layout"], "Tensor.alloc").layout, (value) =>
      checkLayout(value, dims),
    );
    return tensorOf(Contents.allocate(checkDType(dtype), dims, layout, true));
  }

  /**
   * Copies a typed array, or a flat array of plain values, to a tensor that is aligned as one from `alloc` is.
   *
   * Plain floats are rounded to the dtype, with ties to even. An integer dtype takes whole numbers in its range, which
   * must be bigints from 2^53 on. `bool` takes booleans, 0 and 1. NC4HW4 data must include its padding.
   * With a `dtype`, it also takes the text that `JSON.stringify(tensor)` gives for a number, such as "NaN".
   *
   * @throws `INVALID_ARGUMENT` if the shape holds another number of values, or a value does not fit the dtype.
   * @throws `LIMIT_EXCEEDED` as `alloc` does.
   * @example
   * ```ts
   * const ids = Tensor.from([101, 2023, 102], [1, 3], { dtype: "int64" });
   * ```
   */
  static from<V extends TypedArray | readonly Scalar[], D extends DType = DTypeOf<V>>(
    values: V,
    shape: readonly number[],
    options?: TensorOptions<D>,
  ): Tensor<NoInfer<D>> {
    const { dtype, dims, layout, array } = describe(values, shape, options, "Tensor.from");
    const contents = Contents.allocate(dtype, dims, layout, false);
    if (array) copyElements(contents.data(THE_TENSOR) as TypedArray, array);
    else fillFromPlain(contents.data(THE_TENSOR), dtype, values as readonly Scalar[], THE_TENSOR);
    return tensorOf(contents);
  }

  /**
   * Makes a tensor over your own typed array, with no copy. Closing the tensor leaves the array alone. The array may
   * have an offset, or a shared or resizable buffer.
   *
   * @throws `INVALID_ARGUMENT` if the shape holds another number of values, or the array cannot hold the dtype.
   * @example
   * ```ts
   * const samples = new Float32Array(512);
   * const chunk = Tensor.wrap(samples, [1, 512]);
   * ```
   */
  static wrap<V extends TypedArray, D extends DType = DTypeOf<V>>(
    values: V,
    shape: readonly number[],
    options?: TensorOptions<D>,
  ): Tensor<NoInfer<D>> {
    if (!kindOf(values))
      throw invalid(`Tensor.wrap takes a typed array, got ${show(values)}; Tensor.from copies plain values`);
    const { dtype, dims, layout, array } = describe(values, shape, options, "Tensor.wrap");
    return tensorOf(new Contents(dtype, dims, layout, array as TensorData));
  }

  /**
   * The elements, in row-major order. Writing to them changes the tensor. The array's `buffer` can be larger than the
   * array, so pass on the array itself.
   */
  get data(): TensorData<D, ArrayBuffer> {
    return this.#open().data(THE_TENSOR) as TensorData<D, ArrayBuffer>;
  }

  /** The type of the elements. Checking it narrows the type of `data`. */
  get dtype(): D {
    return this.#contents.dtype as D;
  }

  /** The size of each axis. A scalar's shape is empty. */
  get shape(): readonly number[] {
    this.#shape ??= Object.freeze([...this.#contents.dims]);
    return this.#shape;
  }

  /** This is undefined unless you gave a layout, or the model states one. */
  get layout(): Layout | undefined {
    return this.#contents.layout;
  }

  /**
   * Where the data starts, for other native code. It is valid while the tensor is open and reachable.
   *
   * @throws `UNSUPPORTED` for strings, and in `tenon/client`.
   */
  get address(): bigint {
    if (this.dtype === "string") throw new TenonError("UNSUPPORTED", "A string tensor has no address");
    return BigInt(this.#open().locate(THE_TENSOR));
  }

  /** The product of the shape. */
  get elementCount(): number {
    return countElements(this.#contents.dims);
  }

  /** The size of the data, including NC4HW4's padding. For strings it is the size of their UTF-8. */
  get byteLength(): number {
    const { dtype, length } = this.#contents;
    if (dtype !== "string") return length * ARRAY_TYPES[dtype].BYTES_PER_ELEMENT;
    const encoder = new TextEncoder();
    return (this.data as string[]).reduce((total, text) => total + encoder.encode(text).length, 0);
  }

  /** The size of the axis N. A tensor with no layout is read as NCHW, and an axis that it lacks has the size 1. */
  get batch(): number {
    return this.#imageAxis(0);
  }

  /** The size of the axis C, read as `batch` is. */
  get channels(): number {
    return this.#imageAxis(1);
  }

  /** The size of the axis H, read as `batch` is. */
  get height(): number {
    return this.#imageAxis(2);
  }

  /** The size of the axis W, read as `batch` is. */
  get width(): number {
    return this.#imageAxis(3);
  }

  /** Whether the tensor has been closed. */
  get closed(): boolean {
    return this.#contents.closed;
  }

  /**
   * Gives a tensor over the same data, in another shape and with no layout. One axis may be -1, and takes what is left.
   * Closing either tensor leaves the other open, but a part of a bound tensor closes with that tensor.
   *
   * @throws `INVALID_ARGUMENT` if the shape holds another number of elements, or the layout is NC4HW4.
   * @example
   * ```ts
   * Tensor.alloc("float32", [2, 6]).reshape([-1, 3]).shape; // [4, 3]
   * ```
   */
  reshape(shape: readonly number[]): Tensor<D> {
    const wanted = checkShape(shape, "A shape", -1);
    const contents = this.#open();
    if (contents.layout === "NC4HW4") throw invalid('NC4HW4 has padding, so call toLayout("NCHW") before reshape');
    return tensorOf(contents.share(reshaped(contents.dims, wanted), undefined, 0, THE_TENSOR));
  }

  /**
   * Gives part of the first axis, from `start` up to `end`. A negative index counts from the end, as in an array's
   * `slice`. The part shares numbers with this tensor, as `reshape` does. Strings are copied.
   *
   * @throws `INVALID_ARGUMENT` for a scalar, or an index that is not whole.
   * @example
   * ```ts
   * Tensor.alloc("float32", [8, 3]).slice(-2).shape; // [2, 3]
   * ```
   */
  slice(start = 0, end?: number): Tensor<D> {
    const contents = this.#open();
    const { dims, layout } = contents;
    if (dims.length === 0) throw invalid("A scalar has no axis to slice");
    const first = placeOnAxis(start, dims[0], "start");
    const count = Math.max((end === undefined ? dims[0] : placeOnAxis(end, dims[0], "end")) - first, 0);
    const offset = storedLength(dims.with(0, first), layout);
    return tensorOf(contents.slice(dims.with(0, count), offset, THE_TENSOR));
  }

  /**
   * Makes a copy in another layout. A tensor with no layout is read as NCHW.
   *
   * @throws `INVALID_ARGUMENT` unless the tensor has four axes.
   * @example
   * ```ts
   * Tensor.alloc("uint8", [1, 3, 48, 64]).toLayout("NHWC").shape; // [1, 48, 64, 3]
   * ```
   */
  toLayout(layout: Layout): Tensor<D> {
    return tensorOf(this.#open().toLayout(checkLayout(layout, this.#contents.dims), THE_TENSOR));
  }

  /**
   * Makes a copy in another numeric dtype.
   *
   * - To a float, a value rounds to the nearest, with ties to even. One that is too large becomes infinite.
   * - To an integer, a value loses its fraction and saturates. NaN becomes 0.
   * - To `bool`, any value but 0 is true.
   *
   * @throws `INVALID_ARGUMENT` if either dtype is `string`.
   * @example
   * ```ts
   * Tensor.from([1.75, 300], [2]).cast("uint8").data; // [1, 255]
   * ```
   */
  cast<T extends NumericDType>(dtype: T): Tensor<T> {
    if (checkDType(dtype) === "string" || this.#contents.dtype === "string")
      throw invalid("Only numbers and bools can be cast, not strings");
    return this.#mapped(dtype, (from, to) =>
      dtype === this.#contents.dtype ? copyElements(to, from) : cast(from, this.#contents.dtype, to, dtype),
    );
  }

  /**
   * Makes a copy of a float32 tensor as integers of up to 32 bits. As ONNX does, it divides by the scale in float32,
   * rounds ties to even, adds the zero point and saturates. NaN is taken as 0.
   *
   * @throws `INVALID_ARGUMENT` for any other dtypes, or a scale that is not above 0.
   * @example
   * ```ts
   * Tensor.from([0.5, -1], [2]).quantize("int8", { scale: 0.25, zeroPoint: 1 }).data; // [3, -3]
   * ```
   */
  quantize<T extends QuantizedDType>(dtype: T, quantization: Quantization): Tensor<T> {
    const checked = checkQuantization(quantization);
    if (!isQuantizable(checkDType(dtype)) || this.#contents.dtype !== "float32")
      throw invalid(`quantize turns float32 into integers of up to 32 bits, not ${this.#contents.dtype} into ${dtype}`);
    return this.#mapped(dtype, (from, to) => quantize(from as Float32Array, to, dtype, checked));
  }

  /**
   * Gives the real values of a tensor of integers: (stored − zeroPoint) × scale.
   *
   * @throws `INVALID_ARGUMENT` unless the tensor has integers of up to 32 bits, and the scale is above 0.
   * @example
   * ```ts
   * Tensor.from(Int8Array.of(3, -3), [2]).dequantize({ scale: 0.25, zeroPoint: 1 }).data; // [0.5, -1]
   * ```
   */
  dequantize(quantization: Quantization): Tensor<"float32"> {
    const [checked, { dtype }] = [checkQuantization(quantization), this.#contents];
    if (!isQuantizable(dtype)) throw invalid(`dequantize takes integers of up to 32 bits, not ${dtype}`);
    return this.#mapped("float32", (from, to) => dequantize(from, to as Float32Array, dtype, checked));
  }

  /**
   * Gives up the data, as `using` does. This is optional, and may be repeated.
   *
   * A buffer of about 64 KiB to 64 MiB goes to a pool of at most 128 MiB, where the next tensor of that size finds it.
   * It leaves the pool after 3 to 6 s unused. An array that was taken from `data` may become empty, and never shows
   * another tensor's data.
   */
  close(): void {
    this.#contents.close();
  }

  /**
   * `JSON.stringify` calls this. It gives the dtype, the shape, any layout, and every value. `Tensor.from` takes them
   * back unchanged, except that `JSON.stringify` writes -0 as 0.
   *
   * @example
   * ```ts
   * const { data, shape, dtype, layout } = JSON.parse(JSON.stringify(Tensor.from([1, Number.NaN], [2])));
   * const copy = Tensor.from(data, shape, { dtype, layout });
   * ```
   */
  toJSON(): TensorJson {
    const { dtype, dims, layout } = this.#contents;
    return { dtype, shape: [...dims], ...(layout && { layout }), data: toPlain(this.data, dtype).map(toJsonValue) };
  }

  [Symbol.dispose](): void {
    this.close();
  }

  [Symbol.for("nodejs.util.inspect.custom")](): string {
    const { dtype, dims, layout, length, closed, intact } = this.#contents;
    const shown = closed || !intact ? ["closed"] : toPlain(this.#contents.data(THE_TENSOR), dtype, 8).map(show);
    if (shown.length === 8 && length > 8) shown.push("…");
    return `Tensor ${dtype} ${showShape(dims)}${layout ? ` ${layout}` : ""} { ${shown.join(", ")} }`;
  }

  #open(): Contents {
    if (this.#contents.closed) throw new TenonError("CLOSED", "The tensor is closed");
    return this.#contents;
  }

  #mapped<T extends NumericDType>(dtype: T, convert: (from: TypedArray, to: TypedArray) => void): Tensor<T> {
    const source = this.#open();
    const from = source.data(THE_TENSOR) as TypedArray;
    const result = Contents.allocate(dtype, source.dims, source.layout, false);
    const to = result.data(THE_TENSOR) as TypedArray;
    convert(from, to);
    if (source.layout === "NC4HW4") clearPadding(to, source.dims);
    return tensorOf(result);
  }

  #imageAxis(axis: number): number {
    return toNchw(this.#contents.dims, this.#contents.layout)[axis] ?? 1;
  }
}

/**
 * A dense array of one dtype, with a shape. {@link TensorOf} has its members.
 *
 * @example
 * ```ts
 * const ids = Tensor.from([101, 2023, 102], [1, 3], { dtype: "int64" });
 * ```
 */
export const Tensor: typeof TensorOf = TensorOf;

/** A tensor of any of these dtypes. Checking its `dtype` narrows its `data`. */
export type Tensor<D extends DType = DType> = { [Each in D]: TensorOf<Each> }[D];

/** Gives the contents of a Tensor, and undefined for any other value. */
export const contentsOf: (value: unknown) => Contents | undefined = readContents;

export function tensorOf<D extends DType = DType>(contents: Contents): Tensor<D> {
  return new (TensorOf as unknown as new (contents: Contents) => Tensor<D>)(contents);
}

interface Description {
  dtype: DType;
  dims: Dims;
  layout: Layout | undefined;
  /** The values, if they are a typed array. */
  array: TypedArray | undefined;
}

function describe(values: unknown, shape: unknown, options: unknown, what: string): Description {
  const given = checkOptions(options, ["dtype", "layout"], what);
  const dims = checkShape(shape);
  const layout = ifGiven(given.layout, (value) => checkLayout(value, dims));
  const kind = kindOf(values);
  if (!kind && !Array.isArray(values))
    throw invalid(`${what} takes a typed array or an array of values, got ${show(values)}`);
  if (!kind) checkFlat(values as unknown[], what);
  const dtype =
    ifGiven(given.dtype, checkDType) ?? (kind ? dtypeOfKind(kind) : dtypeOfScalar((values as unknown[])[0]));

  const array = kind ? viewAs(dtype, values as TypedArray) : undefined;
  if (kind && !array)
    throw invalid(`${what} cannot read ${show(values)} as ${dtype}. To convert the numbers, pass Array.from(values)`);
  const wanted = storedLength(dims, layout);
  checkSize(dtype, wanted, dims);
  const length = array ? lengthOf(array) : lengthOfList(values as unknown[], "The values");
  if (length !== wanted) {
    const padding = layout === "NC4HW4" ? " with NC4HW4's padding" : "";
    throw invalid(`The shape ${showShape(dims)} holds ${wanted} values${padding}, got ${length}`);
  }
  return { dtype, dims, layout, array };
}
