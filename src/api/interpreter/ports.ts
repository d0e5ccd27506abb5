// A graph's inputs and outputs as the interpreter uses them, narrowed by what the Model declares.

import { invalid, show } from "../../base/error.ts";
import { isQuantized, type TensorInfo } from "../model/info.ts";
import type { TensorDeclaration, TensorDeclarations } from "../model/model.ts";
import type { DType, TypedArray } from "../tensor/dtype.ts";
import type { Layout } from "../tensor/layout.ts";
import {
  type ChannelQuantization,
  dequantize,
  dequantizeChannels,
  quantize,
  quantizeChannels,
} from "../tensor/quantize.ts";
import { type Dims, fitsPattern, showShape } from "../tensor/shape.ts";
import { showNames } from "./names.ts";

/** An input's or an output's name, or its index. */
export type TensorKey = string | number;

/** What the backend can do with a port. */
export interface Abilities {
  readonly zeroCopy?: boolean;
  readonly resizable?: boolean;
  /** Whether its first axis takes any size, or a scalar any shape, with no `resizeInput`. */
  readonly isLoose?: boolean;
}

export class Port {
  info: TensorInfo;
  readonly isOutput: boolean;
  /** This is its place in its list. It differs from the file's only where some ports are state. */
  index: number;
  /** Whether the config's `state` feeds it or takes it. */
  isState = false;
  readonly storedIndex: number;
  /** This is the file's shape, or else the declared one. */
  readonly storedShape: Dims | undefined;
  readonly name: string;
  readonly aliases: readonly string[] | undefined;
  /** This can start a sentence about the port. */
  readonly label: string;
  readonly dtype: DType;
  readonly layout: Layout | undefined;
  readonly isQuantized: boolean;
  /** Whether a run may leave the input out. */
  readonly isOmissible: boolean;
  /** If so, its description is only the server's advice, and its values cross no shim. */
  readonly isOnServer: boolean;
  /** Whether it crosses to the shim as packed bytes. */
  readonly packed: boolean;
  /** Whether the device converts its frames, so that it takes nothing else. */
  readonly sendsFrames: boolean;
  /** A shape must fit this. Files are often wrong about their outputs, so those must fit only what was declared. */
  pattern: Dims | undefined;
  /** This is the shape, if no dimension is dynamic. */
  fixedDims: Dims | undefined;
  /** This is the fixed shape, or else the one that `resize` last gave. */
  knownDims: Dims | undefined;
  readonly zeroCopy: boolean;
  /** Some servers write [] or [-1] for a shape that they do not know, so a Tensor's own is left to them. */
  readonly isVague: boolean;
  /** `resize` must keep to this, if the backend can change fixed dimensions. */
  readonly #resizeLimit: Dims | undefined;

  constructor(
    role: "Input" | "Output",
    stored: TensorInfo,
    declared: TensorDeclaration | undefined,
    { zeroCopy = false, resizable, isLoose }: Abilities,
    hasDefault: boolean,
    isOnServer: boolean,
  ) {
    this.label = `${role} ${show(stored.name)}`;
    const shape = narrow(this.label, stored, declared);
    this.layout = declared?.layout ?? stored.layout;
    this.info = { ...stored, ...(shape && { shape: [...shape] }), ...(this.layout && { layout: this.layout }) };
    this.isOutput = role === "Output";
    this.index = this.storedIndex = stored.index;
    this.storedShape = stored.shape ?? shape;
    this.name = stored.name;
    this.aliases = stored.aliases;
    this.dtype = stored.dtype;
    this.isQuantized = isQuantized(stored);
    this.isOmissible = hasDefault || stored.optional === true;
    this.isOnServer = isOnServer;
    this.packed = !isOnServer && (stored.kind !== undefined || stored.dtype === "string" || stored.optional === true);
    this.sendsFrames = stored.aipp?.mode === "dynamic";
    this.pattern = role === "Input" ? shape : declared?.shape;
    if (isLoose && shape?.length === 0) this.pattern = declared?.shape && shape;
    else if (isLoose) this.pattern = shape?.with(0, declared?.shape?.[0] ?? -1);
    this.fixedDims = shape?.includes(-1) ? undefined : shape;
    this.knownDims = this.fixedDims;
    this.isVague = isOnServer && shape !== undefined && shape.length <= 1 && (shape[0] ?? -1) === -1;
    this.zeroCopy = zeroCopy;
    this.#resizeLimit = resizable ? (declared?.shape ?? shape?.map(() => -1)) : undefined;
  }

  get isResizable(): boolean {
    return this.#resizeLimit !== undefined;
  }

  /** Makes `dims` a shape that the input takes, or throws. */
  resize(dims: Dims): void {
    if (this.pattern && this.#resizeLimit && fitsPattern(dims, this.#resizeLimit)) {
      this.pattern = this.pattern.map((dim, axis) => (dim === -1 ? dim : dims[axis]));
      this.fixedDims &&= dims;
    }
    this.checkDims(dims);
    this.knownDims = this.fixedDims ?? dims;
  }

  /** Only data of four dimensions has the port's layout. */
  layoutOf(dims: Dims): Layout | undefined {
    return dims.length === 4 ? this.layout : undefined;
  }

  quantize(dims: Dims, real: Float32Array, stored: TypedArray): void {
    const { dtype, info } = this;
    if (info.quantization) quantize(real, stored, dtype, info.quantization);
    else quantizeChannels(real, stored, dtype, this.#channelsFor(dims), dims);
  }

  dequantize(dims: Dims, stored: TypedArray, real: Float32Array): void {
    const { dtype, info } = this;
    if (info.quantization) dequantize(stored, real, dtype, info.quantization);
    else dequantizeChannels(stored, real, this.#channelsFor(dims), dims);
  }

  #channelsFor(dims: Dims): ChannelQuantization {
    const quantization = this.info.channelQuantization as ChannelQuantization;
    const { axis, channels } = quantization;
    if (dims[axis] === channels.length) return quantization;
    throw invalid(
      `${this.label} has scales for ${channels.length} channels on axis ${axis}, but the shape ${showShape(dims)}`,
    );
  }

  /** Whether data in this layout must be reordered. Where the port's is unknown, only NC4HW4 surely differs. */
  differsFrom(layout: Layout | undefined): boolean {
    return layout !== undefined && (this.layout ? layout !== this.layout : layout === "NC4HW4");
  }

  checkDims(dims: Dims): void {
    if (!this.pattern || fitsPattern(dims, this.pattern) || this.isVague) return;
    const layout = this.layout && this.pattern.length === 4 ? ` in ${this.layout}` : "";
    throw invalid(`${this.label} must have the shape ${this.showPattern()}${layout}, got ${showShape(dims)}`);
  }

  showPattern(): string {
    const dims = this.pattern?.map((dim, axis) => (dim === -1 ? this.info.dimNames?.[axis] || "any" : dim));
    return dims ? `[${dims.join(", ")}]` : "unknown";
  }
}

/** The result is a copy that is never frozen, since engines read frozen arrays slowly. */
function narrow(label: string, stored: TensorInfo, declared: TensorDeclaration = {}): Dims | undefined {
  const { dtype, shape, kind } = stored;
  if (declared.dtype && declared.dtype !== dtype && !(isQuantized(stored) && declared.dtype === "float32")) {
    throw invalid(`${label} is declared as ${declared.dtype}, but the model has ${dtype}`);
  }
  const wanted = declared.shape;
  if (wanted && kind) throw invalid(`${label} is a ${kind}, so it cannot have a declared shape`);
  if (!wanted || !shape) return (wanted ?? shape)?.slice();
  const merged = wanted.map((dim, axis) => (dim === -1 ? shape[axis] : dim));
  if (fitsPattern(merged, shape)) return merged;
  throw invalid(`${label} is declared with the shape ${showShape(wanted)}, but the model has ${showShape(shape)}`);
}

const namesOf = ({ name, aliases = [] }: TensorInfo): string[] => [name, ...aliases];

interface PortsOptions {
  readonly abilities?: ReadonlyMap<TensorInfo, Abilities>;
  readonly declarations?: TensorDeclarations | undefined;
  /** These further inputs have values in the file. */
  readonly defaults?: readonly TensorInfo[] | undefined;
  readonly isOnServer?: boolean;
}

export class Ports {
  /** Inputs that have a default value come last. */
  list: readonly Port[] = [];
  /** These are the ones that have none. */
  main: readonly Port[] = [];
  #byName: ReadonlyMap<string, Port> = new Map();
  #noun: string;
  #state: Ports | undefined;

  constructor(
    role: "Input" | "Output",
    stored: readonly TensorInfo[],
    { abilities, declarations = {}, defaults = [], isOnServer = false }: PortsOptions,
  ) {
    this.#noun = role.toLowerCase();
    const inOrder = Array.isArray(declarations);
    if (inOrder && declarations.length !== stored.length) {
      throw invalid(`${declarations.length} ${this.#noun}s are declared, but the model has ${stored.length}`);
    }
    const declared = new Map(Object.entries(declarations));
    const list = [...stored, ...defaults].map((info, at) => {
      const key = inOrder ? String(info.index) : (namesOf(info).find((name) => declared.has(name)) as string);
      return new Port(role, info, declared.get(key), abilities?.get(info) ?? {}, at >= stored.length, isOnServer);
    });
    this.#fill(list, stored.length);
    if (!inOrder) for (const name of declared.keys()) this.get(name);
  }

  /** Moves ports that are state to a list of their own, as the model loads. Both lists are then numbered from 0. */
  extractState(ports: readonly Port[]): Ports {
    const isLeft = (port: Port) => !ports.includes(port);
    const state = new Ports("Input", [], {});
    state.#noun = "state";
    for (const port of ports) port.isState = true;
    state.#fill(ports, ports.length);
    this.#fill(this.list.filter(isLeft), this.main.filter(isLeft).length);
    for (const { list } of [this, state])
      for (const [index, port] of list.entries()) Object.assign(port, { index, info: { ...port.info, index } });
    return (this.#state = state);
  }

  #fill(list: readonly Port[], mainCount: number): void {
    this.list = list;
    this.main = list.slice(0, mainCount);
    this.#byName = new Map(list.flatMap((port) => namesOf(port.info).map((name) => [name, port])));
  }

  find(key: unknown): Port | undefined {
    return typeof key === "number" ? this.list[key] : this.#byName.get(key as string);
  }

  get(key: unknown): Port {
    const port = this.find(key);
    if (port) return port;
    const state = typeof key === "string" && this.#state?.find(key);
    if (state) throw invalid(`${state.label} is state, which stays in the model; use getState or setState`);
    throw invalid(`The model has no ${this.#noun} ${show(key)}; its ${this.#noun}s are ${showNames(this.main, key)}`);
  }

  showNames(): string {
    return showNames(this.main);
  }
}
