import { LONGEST_LIST, lengthOfList } from "../../base/check.ts";
import { invalid, messageOf, TenonError } from "../../base/error.ts";
import { bytesOf, type DTYPE_OF_KIND, dtypeOfKind, kindOf, lengthOf, viewAs } from "../tensor/arrays.ts";
import { ARRAY_TYPES, type DType, type NumericDType, type TensorData, type TypedArray } from "../tensor/dtype.ts";
import { fillFromPlain } from "../tensor/plain.ts";
import { checkSize, countElements, showShape } from "../tensor/shape.ts";
import { expectArray, expectList, outOfRange, wrongType } from "./complaints.ts";
import type { Claim } from "./lazy-value.ts";

/** These are for browsers, and throw here as they do in onnxruntime-node. */
interface BrowserMembers {
  readonly texture: never;
  readonly gpuBuffer: never;
  readonly mlTensor: never;
  toDataURL(options?: unknown): never;
  toImageData(options?: unknown): never;
}

/** A tensor of one element type. Any object with these `type`, `data` and `dims` can be fed to a session. */
export interface TypedTensor<T extends Tensor.Type> extends BrowserMembers {
  readonly type: T;
  readonly dims: readonly number[];
  /** The product of `dims`. */
  readonly size: number;
  /** It throws once the tensor is disposed. */
  readonly data: Tensor.DataTypeMap[T];
  /** "cpu", or "none" once it is disposed. */
  readonly location: Tensor.DataLocation;
  /** The same as `data`. */
  getData(releaseData?: boolean): Promise<Tensor.DataTypeMap[T]>;
  /** A tensor over the same data. */
  reshape(dims: readonly number[]): TypedTensor<T>;
  /** Lets go of the data. */
  dispose(): void;
}

/** A tensor of any element type. */
export interface Tensor extends TypedTensor<Tensor.Type> {}

/** What a session takes and gives. */
export type OnnxValue = Tensor;

/** The types that go with a tensor. */
export declare namespace Tensor {
  /** An element type, as onnxruntime-node's types have them, and so without "bfloat16". Two 4-bit values share a byte. */
  type Type = Exclude<DType, "bfloat16"> | "int4" | "uint4";
  /** The array that onnxruntime-node's types give each element type. */
  type DataTypeMap = { [T in Exclude<DType, "bfloat16" | "float16">]: TensorData<T> } & {
    float16: Uint16Array;
    int4: Int8Array;
    uint4: Uint8Array;
  };
  /** Any of those arrays. */
  type DataType = DataTypeMap[Type];
  /** Where data can be. Tenon's is always on the CPU. */
  type DataLocation = "none" | "cpu" | "cpu-pinned" | "texture" | "gpu-buffer" | "ml-tensor";
}

type Dims = readonly number[];
type Plain = readonly (number | bigint | boolean | string)[];

interface TensorConstructor {
  new <T extends Tensor.Type>(
    type: T,
    data: Tensor.DataTypeMap[T] | (T extends DType ? TensorData<T> : Uint8Array) | Uint8ClampedArray | Plain,
    dims?: Dims,
  ): TypedTensor<T>;
  new (type: "bfloat16", data: Uint16Array | Plain, dims?: Dims): Tensor;
  new <Kind extends keyof typeof DTYPE_OF_KIND>(
    data: { readonly [Symbol.toStringTag]: Kind },
    dims?: Dims,
  ): TypedTensor<(typeof DTYPE_OF_KIND)[Kind]>;
  new (data: readonly string[], dims?: Dims): TypedTensor<"string">;
  new (data: readonly boolean[], dims?: Dims): TypedTensor<"bool">;
  readonly prototype: Tensor;
  /** The same as `new Tensor`. */
  fromPinnedBuffer<T extends Tensor.Type>(type: T, buffer: Tensor.DataTypeMap[T], dims?: Dims): TypedTensor<T>;
  /** These four are for browsers, and throw. */
  fromImage(...unused: unknown[]): never;
  fromTexture(...unused: unknown[]): never;
  fromGpuBuffer(...unused: unknown[]): never;
  fromMLTensor(...unused: unknown[]): never;
}

function needsBrowser(member: string): never {
  throw new TenonError("UNSUPPORTED", `A tensor's ${member} is for browsers; here its data is always on the CPU`);
}

const isFourBit = (type: string): boolean => type === "int4" || type === "uint4";

function typeOf(data: unknown): Tensor.Type {
  const kind = kindOf(data);
  if (kind) return dtypeOfKind(kind) as Tensor.Type;
  const first = Array.isArray(data) ? typeof data[0] : undefined;
  if (first === "string" || first === "boolean") return first === "string" ? first : "bool";
  throw wrongType("The data of a tensor with no type", "a typed array, or strings or booleans", data);
}

/** Numbers wrap and are cut short as a typed array's own are. */
function fromPlain(dtype: NumericDType, values: Plain): TypedArray {
  const length = lengthOfList(values, "A tensor's data");
  checkSize(dtype, length, [length]);
  const array = new ARRAY_TYPES[dtype](length);
  const each = (convert: typeof Number | typeof BigInt) => Array.from({ length }, (_, at) => convert(values[at]));
  try {
    if (dtype.endsWith("float16")) fillFromPlain(array as TensorData, dtype, each(Number), "A tensor");
    else array.set((dtype.endsWith("int64") ? each(BigInt) : values) as never);
  } catch (cause) {
    const complain = cause instanceof RangeError ? outOfRange : wrongType;
    throw Object.assign(complain(`The data of a ${dtype} tensor`, `convertible (${messageOf(cause)})`, values), {
      cause,
    });
  }
  return array;
}

function readData(type: string, data: unknown): Tensor.DataType {
  if (type === "string") return expectArray(data, "A string tensor's data") as string[];
  const dtype = (isFourBit(type) ? "uint8" : type) as NumericDType;
  if (!Object.hasOwn(ARRAY_TYPES, dtype)) throw wrongType("A tensor's type", "an element type", type);
  if (Array.isArray(data) && dtype === type) return fromPlain(dtype, data) as Tensor.DataType;
  const kind = kindOf(data);
  if (kind === "Int8Array" && type === "int4") return bytesOf(data as TypedArray);
  if (kind === "Uint8ClampedArray" && type === "uint8") return bytesOf(data as TypedArray).slice();
  const array = kind && kind !== "Uint8ClampedArray" && viewAs(dtype, data as TypedArray);
  if (!array) throw wrongType(`The data of a ${type} tensor`, `a ${ARRAY_TYPES[dtype].name}`, data);
  return array as Tensor.DataType;
}

function readDimension(dim: unknown): number {
  if (!Number.isSafeInteger(dim)) throw wrongType("A dimension", "a whole number", dim);
  if ((dim as number) < 0) throw outOfRange("A dimension", "0 or more", dim);
  return dim as number;
}

function sizeOf(dims: readonly unknown[]): number {
  let size = 1;
  for (let axis = 0, rank = lengthOfList(dims, "A tensor's dims", LONGEST_LIST); axis < rank; axis++)
    size *= readDimension(dims[axis]);
  return size;
}

const LAZY = Symbol("lazy");

interface LazyState {
  readonly tensor: Tensor;
  readonly isCache: boolean;
  claim: Claim | undefined;
  /** These two stand in for the tensor's fields, for good if it has been frozen. */
  data: Tensor.DataType | undefined;
  location: Tensor.DataLocation;
}

type LazyTensor = Tensor & { readonly [LAZY]: LazyState };

class CpuTensor implements Tensor {
  // Libraries read and replace these two by name, so they are ordinary fields.
  cpuData: Tensor.DataType | undefined;
  dataLocation: Tensor.DataLocation = "cpu";
  readonly type: Tensor.Type;
  readonly dims: Dims;
  readonly size: number;

  constructor(first: unknown, second?: unknown, third?: unknown) {
    const hasType = typeof first === "string";
    this.type = hasType ? (first as Tensor.Type) : typeOf(first);
    const data = (this.cpuData = readData(this.type, hasType ? second : first));
    const length = Array.isArray(data) ? lengthOfList(data, "A tensor's data") : lengthOf(data);
    const dims = hasType ? third : second;
    this.dims = dims === undefined ? [length] : (dims as Dims);
    this.size = sizeOf(expectArray(this.dims, "A tensor's dims"));
    if (length !== this.size && !(isFourBit(this.type) && length === Math.ceil(this.size / 2)))
      throw invalid(
        `The dims ${showShape(expectList(this.dims, "A tensor's dims", readDimension))} hold ${this.size} values, got ${length}`,
      );
  }

  static fromPinnedBuffer(type: unknown, buffer: unknown, dims?: unknown): Tensor {
    return new CpuTensor(type, buffer, dims);
  }

  static fromImage = (): never => needsBrowser("fromImage");
  static fromTexture = (): never => needsBrowser("fromTexture");
  static fromGpuBuffer = (): never => needsBrowser("fromGpuBuffer");
  static fromMLTensor = (): never => needsBrowser("fromMLTensor");

  get texture(): never {
    return needsBrowser("texture");
  }

  get gpuBuffer(): never {
    return needsBrowser("gpuBuffer");
  }

  get mlTensor(): never {
    return needsBrowser("mlTensor");
  }

  toDataURL(): never {
    return needsBrowser("toDataURL");
  }

  toImageData(): never {
    return needsBrowser("toImageData");
  }

  get data(): Tensor.DataType {
    // `dataLocation` comes first, since reading that gives a lazy tensor its `cpuData`.
    const data = this.dataLocation !== "none" && this.cpuData;
    if (!data) throw new TenonError("CLOSED", "The tensor is disposed");
    return data;
  }

  get location(): Tensor.DataLocation {
    return claimOf(this) ? "cpu" : this.dataLocation;
  }

  async getData(): Promise<Tensor.DataType> {
    return this.data;
  }

  reshape(dims: Dims): Tensor {
    return new CpuTensor(this.type, this.data, dims);
  }

  dispose(): void {
    this.cpuData = undefined;
    this.dataLocation = "none";
  }
}

/**
 * Makes a tensor over a typed array, with no copy, or from plain values. Without `dims`, it has one axis. It also takes
 * "bfloat16", a Float16Array, and another realm's arrays.
 *
 * @throws `TypeError` or `RangeError` for a wrong type, array or dimension.
 * @throws `INVALID_ARGUMENT` if `dims` holds another number of values.
 * @example
 * ```ts
 * const ids = new Tensor("int64", [101, 102], [1, 2]);
 * ```
 */
export const Tensor: TensorConstructor = Object.defineProperty(CpuTensor, "name", { value: "Tensor" }) as never;

/** Gives the claim of a tensor that has yet to be read, written or disposed, and undefined for any other value. */
export const claimOf = (value: unknown): Claim | undefined => (value as LazyTensor | undefined)?.[LAZY]?.claim;

function write({ [LAZY]: state }: LazyTensor, value: Tensor.DataType | undefined): void {
  state.claim?.release();
  state.claim = undefined;
  Reflect.defineProperty(state.tensor, "dataLocation", { value: state.location, writable: true });
  state.data = Reflect.defineProperty(state.tensor, "cpuData", { value, writable: true }) ? undefined : value;
}

function read(tensor: LazyTensor): Tensor.DataType | undefined {
  const { claim, data } = tensor[LAZY];
  if (!claim) return data;
  const value = claim.take();
  write(tensor, value);
  return value;
}

/** All lazy tensors share these, since V8 would keep accessors of a tensor's own, and its data, until a full collection. */
const LAZY_FIELDS: PropertyDescriptorMap = {
  dataLocation: {
    enumerable: true,
    configurable: true,
    get(this: LazyTensor) {
      read(this);
      return this[LAZY].location;
    },
    set(this: LazyTensor, location) {
      this[LAZY].location = location;
    },
  },
  cpuData: {
    enumerable: true,
    configurable: true,
    get(this: LazyTensor) {
      return this[LAZY].isCache ? this[LAZY].data : read(this);
    },
    set(this: LazyTensor, value) {
      write(this, value);
    },
  },
  [Symbol.for("nodejs.util.inspect.custom")]: {
    value(this: LazyTensor) {
      return Object.assign(Object.create(CpuTensor.prototype), this);
    },
  },
};

/**
 * Makes a tensor that fetches its data when anything first looks at that, and is an ordinary one from then on.
 * transformers.js looks at the `cpuData` of all that it feeds, so a cache's does not count. Whatever copies a tensor
 * field by field, as `structuredClone` does, comes to `dataLocation` first.
 */
export function lazyTensor(claim: Claim, isCache: boolean): Tensor {
  const tensor: Tensor = Object.create(CpuTensor.prototype, LAZY_FIELDS);
  // Libraries that wrap objects in proxies leave a sealed one as it is.
  const state: LazyState = Object.seal({ tensor, isCache, claim, data: undefined, location: "cpu" });
  Object.defineProperty(tensor, LAZY, { value: state });
  return Object.assign(tensor, { type: claim.dtype, dims: claim.dims.slice(), size: countElements(claim.dims) });
}
