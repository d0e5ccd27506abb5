// `npm run format` generates this file from src/.
/// <reference lib="esnext.disposable" />
import { DType, Layout, TensorData, NumericDType, TypedArray, DTYPE_OF_KIND, Quantization } from './arrays.js';

type Dims = readonly number[];

/** How far one file's download has come. A file that is already cached has no reports. */
interface Progress {
    /** The file's `hf://` name, or its URL without credentials or query. */
    readonly file: string;
    /** The bytes that have come so far, starting at 0. */
    readonly loaded: number;
    /** The file's size. If the server does not state it, only the last report has this. */
    readonly total: number | undefined;
}
type OnProgress = (progress: Progress) => void;
/** Options of each call that may download a model. */
interface DownloadOptions {
    /** Stops the download or the load, and rejects the call with its reason. A synchronous call only checks it first. */
    signal?: AbortSignal;
    /** Hears how each download is going. What it throws is logged. */
    onProgress?: OnProgress;
}

/** An input's or an output's name, or its index. */
type TensorKey = string | number;

declare class Contents {
    #private;
    readonly dtype: DType;
    readonly dims: Dims;
    readonly layout: Layout | undefined;
    /** The data should have this many elements. */
    readonly length: number;
    /** This is the address of memory that we aligned and padded, and 0 for a caller's. Use it only straight after `data()`. */
    readonly address: number;
    /** If so, no caller can reach the data, and so a request that waits need not copy it. */
    isPrivate: boolean;
    constructor(dtype: DType, dims: Dims, layout: Layout | undefined, data: TensorData, address?: number, owned?: ArrayBuffer);
    /** Unless `zeroed`, the caller must overwrite all of the data. */
    static allocate(dtype: DType, dims: Dims, layout: Layout | undefined, zeroed: boolean): Contents;
    /** Zeros in an ordinary array, which is all of its buffer, for the caller to fill. */
    static bare(dtype: NumericDType, dims: Dims): Contents;
    get closed(): boolean;
    /** Whether `data()` would succeed. */
    get intact(): boolean;
    /** The data, checked to be all there. It stays so until a caller's code next runs. */
    data(what: string): TensorData;
    /** Where numeric data is now, whoever owns it. */
    locate(what: string): number;
    /** Does what `share` does, but copies strings, since an array has no view of a part. */
    slice(dims: Dims, offset: number, what: string): Contents;
    /**
     * Gives contents over this data from the element `offset` on, which outlive these unless these are bound.
     * Strings can only be shared whole.
     */
    share(dims: Dims, layout: Layout | undefined, offset: number, what: string): Contents;
    toLayout(layout: Layout, what: string): Contents;
    /** Vendors assume that a bool is 0 or 1. Returns this, or a copy in which any other byte has become 1. */
    withCleanBools(what: string): Contents;
    markPrivate(): this;
    /** Until `giveBack`, closing does not take the data away. */
    borrow(): void;
    giveBack(): void;
    close(): void;
}

/** An element as a plain value. */
type Scalar = number | bigint | boolean | string;

/** Options of `Tensor.from` and `Tensor.wrap`. */
interface TensorOptions<D extends DType = DType> {
    /**
     * By default a typed array keeps its own type, and plain numbers, bigints, booleans and strings become float32,
     * int64, bool and string. A Uint16Array can give the bits of float16 or bfloat16, and a Uint8Array can be bool.
     */
    dtype?: D;
    /** Marks the tensor as pictures in this layout. The shape must then have four axes. */
    layout?: Layout;
}
/** The dtype that values have when none is given. */
type DTypeOf<V> = V extends readonly Scalar[] ? V[number] extends string ? "string" : V[number] extends bigint ? "int64" : V[number] extends boolean ? "bool" : "float32" : V extends {
    readonly [Symbol.toStringTag]: infer Kind extends keyof typeof DTYPE_OF_KIND;
} ? (typeof DTYPE_OF_KIND)[Kind] : DType;
type QuantizedDType = "int8" | "uint8" | "int16" | "uint16" | "int32" | "uint32";
/** What `JSON.stringify` writes for a tensor. */
interface TensorJson {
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
declare class TensorOf<D extends DType> implements Disposable {
    #private;
    /** With this, `instanceof` narrows to a tensor whose `dtype` can be narrowed in turn. */
    static readonly [Symbol.hasInstance]: (value: unknown) => value is Tensor;
    protected constructor(contents: Contents);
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
    static alloc<D extends DType>(dtype: D, shape: readonly number[], options?: {
        layout?: Layout;
    }): Tensor<D>;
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
    static from<V extends TypedArray | readonly Scalar[], D extends DType = DTypeOf<V>>(values: V, shape: readonly number[], options?: TensorOptions<D>): Tensor<NoInfer<D>>;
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
    static wrap<V extends TypedArray, D extends DType = DTypeOf<V>>(values: V, shape: readonly number[], options?: TensorOptions<D>): Tensor<NoInfer<D>>;
    /**
     * The elements, in row-major order. Writing to them changes the tensor. The array's `buffer` can be larger than the
     * array, so pass on the array itself.
     */
    get data(): TensorData<D, ArrayBuffer>;
    /** The type of the elements. Checking it narrows the type of `data`. */
    get dtype(): D;
    /** The size of each axis. A scalar's shape is empty. */
    get shape(): readonly number[];
    /** This is undefined unless you gave a layout, or the model states one. */
    get layout(): Layout | undefined;
    /**
     * Where the data starts, for other native code. It is valid while the tensor is open and reachable.
     *
     * @throws `UNSUPPORTED` for strings, and in `tenon/client`.
     */
    get address(): bigint;
    /** The product of the shape. */
    get elementCount(): number;
    /** The size of the data, including NC4HW4's padding. For strings it is the size of their UTF-8. */
    get byteLength(): number;
    /** The size of the axis N. A tensor with no layout is read as NCHW, and an axis that it lacks has the size 1. */
    get batch(): number;
    /** The size of the axis C, read as `batch` is. */
    get channels(): number;
    /** The size of the axis H, read as `batch` is. */
    get height(): number;
    /** The size of the axis W, read as `batch` is. */
    get width(): number;
    /** Whether the tensor has been closed. */
    get closed(): boolean;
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
    reshape(shape: readonly number[]): Tensor<D>;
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
    slice(start?: number, end?: number): Tensor<D>;
    /**
     * Makes a copy in another layout. A tensor with no layout is read as NCHW.
     *
     * @throws `INVALID_ARGUMENT` unless the tensor has four axes.
     * @example
     * ```ts
     * Tensor.alloc("uint8", [1, 3, 48, 64]).toLayout("NHWC").shape; // [1, 48, 64, 3]
     * ```
     */
    toLayout(layout: Layout): Tensor<D>;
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
    cast<T extends NumericDType>(dtype: T): Tensor<T>;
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
    quantize<T extends QuantizedDType>(dtype: T, quantization: Quantization): Tensor<T>;
    /**
     * Gives the real values of a tensor of integers: (stored − zeroPoint) × scale.
     *
     * @throws `INVALID_ARGUMENT` unless the tensor has integers of up to 32 bits, and the scale is above 0.
     * @example
     * ```ts
     * Tensor.from(Int8Array.of(3, -3), [2]).dequantize({ scale: 0.25, zeroPoint: 1 }).data; // [0.5, -1]
     * ```
     */
    dequantize(quantization: Quantization): Tensor<"float32">;
    /**
     * Gives up the data, as `using` does. This is optional, and may be repeated.
     *
     * A buffer of about 64 KiB to 64 MiB goes to a pool of at most 128 MiB, where the next tensor of that size finds it.
     * It leaves the pool after 3 to 6 s unused. An array that was taken from `data` may become empty, and never shows
     * another tensor's data.
     */
    close(): void;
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
    toJSON(): TensorJson;
    [Symbol.dispose](): void;
}
/**
 * A dense array of one dtype, with a shape. {@link TensorOf} has its members.
 *
 * @example
 * ```ts
 * const ids = Tensor.from([101, 2023, 102], [1, 3], { dtype: "int64" });
 * ```
 */
declare const Tensor: typeof TensorOf;
/** A tensor of any of these dtypes. Checking its `dtype` narrows its `data`. */
type Tensor<D extends DType = DType> = {
    [Each in D]: TensorOf<Each>;
}[D];

export { Tensor, TensorOf };
export type { Dims, DownloadOptions, Progress, Scalar, TensorJson, TensorKey, TensorOptions };
