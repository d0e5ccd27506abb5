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
  /** The default is that of the typed array. Plain values become float32, int64, bool or string. */
  dtype?: D;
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

/** A tensor of one known dtype. Programs know this class by the name {@link Tensor}. */
export class TensorOf<D extends DType> implements Disposable {
  /** With this, `instanceof` narrows to a tensor whose `dtype` can be narrowed in turn. */
  declare static readonly [Symbol.hasInstance]: (value: unknown) => value is Tensor;
  readonly #contents: Contents;
  #shape: readonly number[] | undefined;

  static {
    Object.defineProperty(TensorOf, "name", { value: "Tensor" });
    readContents = (value) =>
      typeof value === "object" && value !== null && #contents in value ? value.#contents : undefined;
  }

  protected constructor(contents: Contents) {
    if (!(contents instanceof Contents)) throw invalid("Make a Tensor with Tensor.from, Tensor.alloc or Tensor.wrap");
    this.#contents = contents;
  }

  /** A tensor of zeros, or of empty strings, aligned to 512 bytes. */
  static alloc<D extends DType>(dtype: D, shape: readonly number[], options?: { layout?: Layout }): Tensor<D> {
    const dims = checkShape(shape);
    const layout = ifGiven(checkOptions(options, ["layout"], "Tensor.alloc").layout, (value) =>
      checkLayout(value, dims),
    );
    return tensorOf(Contents.allocate(checkDType(dtype), dims, layout, true));
  }

  /** An aligned copy of a typed array or of plain values. A Uint16Array gives float16 and bfloat16 their bits. */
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

  /** A tensor over the caller's own array, with no copy and so with that array's alignment. */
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

  /** The elements, in row-major order. Writing to them changes the tensor. */
  get data(): TensorData<D, ArrayBuffer> {
    return this.#open().data(THE_TENSOR) as TensorData<D, ArrayBuffer>;
  }

  get dtype(): D {
    return this.#contents.dtype as D;
  }

  get shape(): readonly number[] {
    this.#shape ??= Object.freeze([...this.#contents.dims]);
    return this.#shape;
  }

  /** Undefined unless one was given, or the model states one. */
  get layout(): Layout | undefined {
    return this.#contents.layout;
  }

  /** Where the data starts, for other native code; valid while the tensor is open and reachable. Not in `tenon/client`. */
  get address(): bigint {
    if (this.dtype === "string") throw new TenonError("UNSUPPORTED", "A string tensor has no address");
    return BigInt(this.#open().locate(THE_TENSOR));
  }

  /** The product of the shape. */
  get elementCount(): number {
    return countElements(this.#contents.dims);
  }

  /** The size of the data, with NC4HW4's padding; for strings, of their UTF-8. */
  get byteLength(): number {
    const { dtype, length } = this.#contents;
    if (dtype !== "string") return length * ARRAY_TYPES[dtype].BYTES_PER_ELEMENT;
    const encoder = new TextEncoder();
    return (this.data as string[]).reduce((total, text) => total + encoder.encode(text).length, 0);
  }

  /** This and the next three read the shape by its layout, or else as NCHW; a missing dimension is 1. */
  get batch(): number {
    return this.#imageAxis(0);
  }

  get channels(): number {
    return this.#imageAxis(1);
  }

  get height(): number {
    return this.#imageAxis(2);
  }

  get width(): number {
    return this.#imageAxis(3);
  }

  get closed(): boolean {
    return this.#contents.closed;
  }

  /**
   * The same data in another shape, with no copy and no layout. One dimension may be -1, and then takes what is left.
   * @throws INVALID_ARGUMENT if the shape holds another number of elements.
   * @example
   * Tensor.alloc("float32", [2, 6]).reshape([-1, 3]).shape; // [4, 3]
   */
  reshape(shape: readonly number[]): Tensor<D> {
    const wanted = checkShape(shape, "A shape", -1);
    const contents = this.#open();
    if (contents.layout === "NC4HW4") throw invalid('NC4HW4 has padding, so call toLayout("NCHW") before reshape');
    return tensorOf(contents.share(reshaped(contents.dims, wanted), undefined, 0, THE_TENSOR));
  }

  /**
   * Part of the first axis, from `start` up to `end`, which count as in an array's `slice`.
   * Numbers are shared with no copy. A slice of strings has an array of its own.
   * @example
   * Tensor.alloc("float32", [8, 3]).slice(-2).shape; // [2, 3]
   */
  slice(start = 0, end?: number): Tensor<D> {
    const contents = this.#open();
    const { dims, layout } = contents;
    if (dims.length === 0) throw invalid("A scalar has no axis to slice");
    const first = placeOnAxis(start, dims[0], "start");
    const count = Math.max((end === undefined ? dims[0] : placeOnAxis(end, dims[0], "end")) - first, 0);
    const offset = storedLength(dims.with(0, first), layout);
    return tensorOf(contents.share(dims.with(0, count), layout, offset, THE_TENSOR));
  }

  /** A copy in another layout. A tensor that has none is read as NCHW. */
  toLayout(layout: Layout): Tensor<D> {
    return tensorOf(this.#open().toLayout(checkLayout(layout, this.#contents.dims), THE_TENSOR));
  }

  /** A copy in another numeric dtype. Floats round to the nearest; integers drop the fraction, and saturate. */
  cast<T extends NumericDType>(dtype: T): Tensor<T> {
    if (checkDType(dtype) === "string" || this.#contents.dtype === "string")
      throw invalid("Only numbers and bools can be cast, not strings");
    return this.#mapped(dtype, (from, to) =>
      dtype === this.#contents.dtype ? copyElements(to, from) : cast(from, this.#contents.dtype, to, dtype),
    );
  }

  /** A float32 tensor as integers of up to 32 bits. It rounds ties to even, and saturates. */
  quantize<T extends QuantizedDType>(dtype: T, quantization: Quantization): Tensor<T> {
    const checked = checkQuantization(quantization);
    if (!isQuantizable(checkDType(dtype)) || this.#contents.dtype !== "float32")
      throw invalid(`quantize turns float32 into integers of up to 32 bits, not ${this.#contents.dtype} into ${dtype}`);
    return this.#mapped(dtype, (from, to) => quantize(from as Float32Array, to, dtype, checked));
  }

  /** The real values of a tensor of integers of up to 32 bits. */
  dequantize(quantization: Quantization): Tensor<"float32"> {
    const [checked, { dtype }] = [checkQuantization(quantization), this.#contents];
    if (!isQuantizable(dtype)) throw invalid(`dequantize takes integers of up to 32 bits, not ${dtype}`);
    return this.#mapped("float32", (from, to) => dequantize(from, to as Float32Array, dtype, checked));
  }

  /** Gives up the data. An array taken from `data` earlier may become empty, and never shows another tensor. */
  close(): void {
    this.#contents.close();
  }

  /** `JSON.stringify` calls this. */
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
 * A dense array of one dtype with a shape. Closing it is optional, and lets its memory be reused at once.
 * @example
 * const ids = Tensor.from([101, 2023, 102], [1, 3], { dtype: "int64" });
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
