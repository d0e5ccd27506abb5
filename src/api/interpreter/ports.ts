// A graph's inputs and outputs as the interpreter uses them, narrowed by what the Model declares.
import { invalid, show, showAll } from "../../base/error.ts";
import type { DType } from "../tensor/dtype.ts";
import type { Layout } from "../tensor/layout.ts";
import { isQuantizable, type Quantization } from "../tensor/quantize.ts";
import { type Dims, fitsPattern, showShape } from "../tensor/shape.ts";
import type { TensorInfo } from "./info.ts";
import type { TensorDeclaration, TensorDeclarations } from "./model.ts";

/** An input's or an output's name, or its index. */
export type TensorKey = string | number;

export class Port {
  readonly info: TensorInfo;
  readonly index: number;
  readonly name: string;
  /** Starts a sentence about it. */
  readonly label: string;
  readonly dtype: DType;
  readonly layout: Layout | undefined;
  readonly quantization: Quantization | undefined;
  /** Whether it crosses to the shim as packed bytes. */
  readonly packed: boolean;
  /** What a shape must fit. Files are often wrong about their outputs, so for those only what was declared. */
  readonly pattern: Dims | undefined;
  /** The shape, where no dimension is dynamic. */
  readonly fixedDims: Dims | undefined;

  constructor(role: "Input" | "Output", stored: TensorInfo, declared: TensorDeclaration | undefined) {
    this.label = `${role} ${show(stored.name)}`;
    const shape = narrow(this.label, stored, declared);
    this.info = shape ? { ...stored, shape: [...shape] } : stored;
    this.index = stored.index;
    this.name = stored.name;
    this.dtype = stored.dtype;
    this.layout = stored.layout;
    this.quantization = isQuantizable(stored.dtype) ? stored.quantization : undefined;
    this.packed = stored.kind !== undefined || stored.dtype === "string" || stored.optional === true;
    this.pattern = role === "Input" ? shape : declared?.shape;
    this.fixedDims = shape?.includes(-1) ? undefined : shape;
  }

  checkDims(dims: Dims): void {
    if (!this.pattern || fitsPattern(dims, this.pattern)) return;
    throw invalid(`${this.label} must have the shape ${this.showPattern()}, got ${showShape(dims)}`);
  }

  showPattern(): string {
    const dims = this.pattern?.map((dim, axis) => (dim === -1 ? this.info.dimNames?.[axis] || "any" : dim));
    return dims ? `[${dims.join(", ")}]` : "unknown";
  }
}

/** The result is a copy that is never frozen, since engines read frozen arrays slowly. */
function narrow(
  label: string,
  { dtype, shape, kind, quantization }: TensorInfo,
  declared: TensorDeclaration = {},
): Dims | undefined {
  if (declared.dtype && declared.dtype !== dtype && !(quantization && declared.dtype === "float32")) {
    throw invalid(`${label} is declared as ${declared.dtype}, but the model has ${dtype}`);
  }
  const wanted = declared.shape;
  if (wanted && kind) throw invalid(`${label} is a ${kind}, so it cannot have a declared shape`);
  if (!wanted || !shape) return (wanted ?? shape)?.slice();
  const merged = wanted.map((dim, axis) => (dim === -1 ? shape[axis] : dim));
  if (fitsPattern(merged, shape)) return merged;
  throw invalid(`${label} is declared with the shape ${showShape(wanted)}, but the model has ${showShape(shape)}`);
}

export class Ports {
  readonly list: readonly Port[];
  readonly #byName: ReadonlyMap<string, Port>;
  readonly #noun: string;

  constructor(role: "Input" | "Output", stored: readonly TensorInfo[], declarations: TensorDeclarations = {}) {
    this.#noun = role.toLowerCase();
    const inOrder = Array.isArray(declarations);
    if (inOrder && declarations.length !== stored.length) {
      throw invalid(`${declarations.length} ${this.#noun}s are declared, but the model has ${stored.length}`);
    }
    const declared = new Map(Object.entries(declarations));
    this.list = stored.map((info) => new Port(role, info, declared.get(inOrder ? String(info.index) : info.name)));
    this.#byName = new Map(this.list.map((port) => [port.name, port]));
    if (!inOrder) for (const name of declared.keys()) this.get(name);
  }

  find(key: unknown): Port | undefined {
    return typeof key === "number" ? this.list[key] : this.#byName.get(key as string);
  }

  get(key: unknown): Port {
    const port = this.find(key);
    if (port) return port;
    throw invalid(`The model has no ${this.#noun} ${show(key)}; its ${this.#noun}s are ${this.showNames()}`);
  }

  showNames(): string {
    return showAll(this.list.map(({ name }) => name));
  }
}
