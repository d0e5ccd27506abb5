// `npm run format` generates this file from src/.
import { DType, Layout, TensorData, NumericDType, TypedArray, DTYPE_OF_KIND, Quantization } from './config.js';

/** An element as a plain value. */
type Scalar = number | bigint | boolean | string;

type Dims = readonly number[];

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
    toLayout(layout: Layout, what: string): Contents;
    /** Vendors assume that a bool is 0 or 1. Returns this, or a copy in which any other byte has become 1. */
    withCleanBools(what: string): Contents;
    markPrivate(): this;
    /** Until `giveBack`, closing does not take the data away. */
    borrow(): void;
    giveBack(): void;
    close(): void;
}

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
/** A dense array of one dtype with a shape. Closing it is optional, and lets its memory be reused at once. */
declare class Tensor<D extends DType = DType> implements Disposable {
    #private;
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
    get data(): TensorData<D>;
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
    [Symbol.dispose](): void;
}

/** An input's or an output's name, or its index. */
type TensorKey = string | number;

export { Tensor };
export type { Dims, Scalar, TensorKey, TensorOptions };
