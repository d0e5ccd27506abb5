// `npm run format` generates this file from src/.
import { DType, Layout, TensorData, NumericDType, TypedArray, DTYPE_OF_KIND, Quantization } from './arrays.js';

type Dims = readonly number[];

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
    /** Gives contents over this data from the element `offset` on, which outlive these unless these are bound. */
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
    /** The default is that of the typed array. Plain values become float32, int64, bool or string. */
    dtype?: D;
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
/** A tensor of one known dtype. Programs know this class by the name {@link Tensor}. */
declare class TensorOf<D extends DType> implements Disposable {
    #private;
    /** With this, `instanceof` narrows to a tensor whose `dtype` can be narrowed in turn. */
    static readonly [Symbol.hasInstance]: (value: unknown) => value is Tensor;
    protected constructor(contents: Contents);
    /** A tensor of zeros, or of empty strings, aligned to 512 bytes. */
    static alloc<D extends DType>(dtype: D, shape: readonly number[], options?: {
        layout?: Layout;
    }): Tensor<D>;
    /** An aligned copy of a typed array or of plain values. A Uint16Array gives float16 and bfloat16 their bits. */
    static from<V extends TypedArray | readonly Scalar[], D extends DType = DTypeOf<V>>(values: V, shape: readonly number[], options?: TensorOptions<D>): Tensor<NoInfer<D>>;
    /** A tensor over the caller's own array, with no copy and so with that array's alignment. */
    static wrap<V extends TypedArray, D extends DType = DTypeOf<V>>(values: V, shape: readonly number[], options?: TensorOptions<D>): Tensor<NoInfer<D>>;
    /** The elements, in row-major order. Writing to them changes the tensor. */
    get data(): TensorData<D, ArrayBuffer>;
    get dtype(): D;
    get shape(): readonly number[];
    /** Undefined unless one was given, or the model states one. */
    get layout(): Layout | undefined;
    /** Where the data starts, for other native code; valid while the tensor is open and reachable. Not in `tenon/client`. */
    get address(): bigint;
    /** The product of the shape. */
    get elementCount(): number;
    /** The size of the data, with NC4HW4's padding; for strings, of their UTF-8. */
    get byteLength(): number;
    /** This and the next three read the shape by its layout, or else as NCHW; a missing dimension is 1. */
    get batch(): number;
    get channels(): number;
    get height(): number;
    get width(): number;
    get closed(): boolean;
    /**
     * The same data in another shape, with no copy and no layout. One dimension may be -1, and then takes what is left.
     * @throws INVALID_ARGUMENT if the shape holds another number of elements.
     * @example
     * Tensor.alloc("float32", [2, 6]).reshape([-1, 3]).shape; // [4, 3]
     */
    reshape(shape: readonly number[]): Tensor<D>;
    /**
     * Part of the first axis, from `start` up to `end`, which count as in an array's `slice`.
     * Numbers are shared with no copy. A slice of strings has an array of its own.
     * @example
     * Tensor.alloc("float32", [8, 3]).slice(-2).shape; // [2, 3]
     */
    slice(start?: number, end?: number): Tensor<D>;
    /** A copy in another layout. A tensor that has none is read as NCHW. */
    toLayout(layout: Layout): Tensor<D>;
    /** A copy in another numeric dtype. Floats round to the nearest; integers drop the fraction, and saturate. */
    cast<T extends NumericDType>(dtype: T): Tensor<T>;
    /** A float32 tensor as integers of up to 32 bits. It rounds ties to even, and saturates. */
    quantize<T extends QuantizedDType>(dtype: T, quantization: Quantization): Tensor<T>;
    /** The real values of a tensor of integers of up to 32 bits. */
    dequantize(quantization: Quantization): Tensor<"float32">;
    /** Gives up the data. An array taken from `data` earlier may become empty, and never shows another tensor. */
    close(): void;
    /** `JSON.stringify` calls this. */
    toJSON(): TensorJson;
    [Symbol.dispose](): void;
}
/**
 * A dense array of one dtype with a shape. Closing it is optional, and lets its memory be reused at once.
 * @example
 * const ids = Tensor.from([101, 2023, 102], [1, 3], { dtype: "int64" });
 */
declare const Tensor: typeof TensorOf;
/** A tensor of any of these dtypes. Checking its `dtype` narrows its `data`. */
type Tensor<D extends DType = DType> = {
    [Each in D]: TensorOf<Each>;
}[D];

export { Tensor, TensorOf };
export type { Dims, Scalar, TensorJson, TensorKey, TensorOptions };
