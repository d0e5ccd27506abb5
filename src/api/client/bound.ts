// The bound tensors of a model on a server: inputs that stay set, and the outputs of the last invoke.
import { invalid, show, showAll, TenonError } from "../../base/error.ts";
import type { Port, Ports } from "../interpreter/ports.ts";
import { layoutOf } from "../interpreter/result.ts";
import type { NamedTensor } from "../protocol/message.ts";
import { copyElements } from "../tensor/arrays.ts";
import { Contents } from "../tensor/contents.ts";
import type { TypedArray } from "../tensor/dtype.ts";
import { fillFromPlain } from "../tensor/plain.ts";
import { checkSize, countElements, type Dims, sameDims } from "../tensor/shape.ts";
import { type Tensor, tensorOf } from "../tensor/tensor.ts";
import { named } from "./feeds.ts";
import { deliverAnswer } from "./results.ts";

interface BoundInput {
  readonly port: Port;
  readonly contents: Contents;
  /** Over the same data, so that a caller who closes it does not unset the input. */
  view?: Tensor;
}

export class BoundValues {
  readonly #described: Ports;
  readonly #inputs = new Map<string, BoundInput>();
  readonly #resized = new Map<string, Dims>();
  #outputs: readonly NamedTensor[] | undefined;

  constructor(described: Ports) {
    this.#described = described;
  }

  /** One that the server describes, or else one that has been set. */
  portOf(key: unknown): Port {
    return this.#inputs.get(key as string)?.port ?? this.#described.get(key);
  }

  /** The shape that a bare array has in a run. */
  dimsOf(port: Port): Dims | undefined {
    return port.fixedDims ?? this.#resized.get(port.name);
  }

  /** The shape that a bare array has in `setInput`, which keeps that of the data before it. */
  currentDims(port: Port): Dims | undefined {
    return this.#inputs.get(port.name)?.contents.dims ?? this.dimsOf(port);
  }

  resize(port: Port, dims: Dims): void {
    checkSize(port.dtype, countElements(dims), dims);
    const current = this.currentDims(port);
    port.resize(dims);
    this.#resized.set(port.name, dims);
    if (!current || !sameDims(current, dims)) this.unset(port);
  }

  unset({ name }: Port): void {
    this.#inputs.get(name)?.view?.close();
    this.#inputs.delete(name);
  }

  set(port: Port, feed: Contents): void {
    const source = feed.data(port.label);
    const target = this.#shaped(port, feed.dims).contents.data(port.label);
    if (port.dtype === "string") fillFromPlain(target, "string", source as string[], port.label);
    else copyElements(target as TypedArray, source as TypedArray);
  }

  input(port: Port): Tensor {
    const dims = this.currentDims(port);
    if (!dims)
      throw new TenonError(
        "INVALID_STATE",
        `${port.label} has the shape ${port.showPattern()}; call resizeInput or setInput first`,
      );
    const bound = this.#shaped(port, dims);
    if (bound.view && !bound.view.closed) return bound.view;
    const { dtype, layout, address } = bound.contents;
    return (bound.view = tensorOf(new Contents(dtype, dims, layout, bound.contents.data(port.label), address)));
  }

  /** Before an invoke. */
  prepare(): NamedTensor[] {
    this.#outputs = undefined;
    const unset = this.#described.list.find(({ name, isOmissible }) => !isOmissible && !this.#inputs.has(name));
    if (unset)
      throw new TenonError(
        "INVALID_STATE",
        `${unset.label} is not set; call setInput, or write to getInput, before invoke`,
      );
    return Array.from(this.#inputs.values(), ({ port, contents }) => named(port, contents.withCleanBools(port.label)));
  }

  collect(outputs: readonly NamedTensor[]): void {
    this.#outputs = outputs;
  }

  /** `port` is undefined where the server describes none, and an index then counts in its answer. */
  output(key: unknown, port: Port | undefined, native: boolean): Tensor | null {
    const outputs = this.#outputs;
    if (!outputs)
      throw new TenonError("INVALID_STATE", `Output ${show(key)} has no value until an invoke has succeeded`);
    const found = outputs.find(({ name }, index) => (port ? name === port.name : name === key || index === key));
    if (found) return deliverAnswer(found, port && { port, dequantizes: port.isQuantized && !native, into: undefined });
    if (port?.info.optional) return null;
    throw invalid(`The server gave no output ${show(key)}; it gave ${showAll(outputs.map(({ name }) => name))}`);
  }

  close(): void {
    for (const { port } of this.#inputs.values()) this.unset(port);
    this.#outputs = undefined;
  }

  #shaped(port: Port, dims: Dims): BoundInput {
    const known = this.#inputs.get(port.name);
    if (known?.contents.intact && known.port.dtype === port.dtype && sameDims(known.contents.dims, dims)) return known;
    this.unset(port);
    const created = { port, contents: Contents.allocate(port.dtype, dims, layoutOf(port, dims), true) };
    this.#inputs.set(port.name, created);
    return created;
  }
}
