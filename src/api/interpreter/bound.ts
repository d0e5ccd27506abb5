// Inputs that stay set and the outputs of the last invoke. In native memory they are the fastest way to run a model.
// Each call first reads its arguments, which may run the caller's getters, and only then touches memory.
import { type Cancellation, readCancellation, UNCANCELLABLE } from "../../base/cancellation.ts";
import { checkBoolean, checkOptions } from "../../base/check.ts";
import { invalid, show, showAll, TenonError } from "../../base/error.ts";
import { bytesOf, cleanBools, copyElements } from "../tensor/arrays.ts";
import { Contents } from "../tensor/contents.ts";
import type { TensorData, TypedArray } from "../tensor/dtype.ts";
import type { Value } from "../tensor/packed.ts";
import { copyStrings } from "../tensor/plain.ts";
import { checkShape, checkSize, countElements, type Dims, sameDims } from "../tensor/shape.ts";
import { type Tensor, tensorOf } from "../tensor/tensor.ts";
import type { Port, Ports } from "./ports.ts";
import { checkPreparer } from "./prepared.ts";
import type { RequestReader } from "./reader.ts";
import { deliver, unpacked } from "./result.ts";
import type { Runner } from "./runner.ts";

/** The memory of one bound tensor, which its runner provides. */
export interface Store {
  /** This is the address of what `array` last gave. */
  readonly address: number;
  /** Gives `length` elements. They keep their values for as long as the length stays the same. */
  array(length: number): TensorData | TypedArray;
  /** This comes before a caller gets what `array` last gave. */
  expose?(): void;
  release(): void;
}

/** While a caller holds a view, its store is not collected, and so nor is its model. */
const keepers = new WeakMap<object, Store>();

export class BoundTensor {
  readonly port: Port;
  readonly store: Store;
  /** This is the shape of the data, or undefined while there is none. A packed port's data is a row of bytes. */
  dims: Dims | undefined;
  /** The data has this many elements. That follows from `dims`, unless a device has yet to convert it. */
  length = 0;
  #contents: Contents | undefined;
  #view: Tensor | undefined;

  constructor(port: Port, store: Store) {
    this.port = port;
    this.store = store;
  }

  /** Returns whether anything changed, in which case the old view is closed. */
  reshape(dims: Dims | undefined, length: number = dims ? countElements(dims) : 0): boolean {
    const isSame = dims && this.dims && sameDims(dims, this.dims) && length === this.length;
    this.dims = dims;
    this.length = length;
    if (isSame) return false;
    this.#contents?.close();
    this.#contents = this.#view = undefined;
    return true;
  }

  data(): TypedArray {
    return this.store.array(this.length) as TypedArray;
  }

  view(): Tensor {
    if (this.#contents?.intact && !this.#contents.closed) return this.#view as Tensor;
    const { port, store } = this;
    const [dims, data] = [this.dims as Dims, this.data()];
    store.expose?.();
    keepers.set(data, store);
    this.#contents = new Contents(port.dtype, dims, port.layoutOf(dims), data as TensorData, store.address);
    this.#view = tensorOf(this.#contents);
    return this.#view;
  }

  close(): void {
    this.reshape(undefined);
    this.store.release();
  }
}

const NO_OPTIONS: Readonly<Record<string, unknown>> = {};

function readInvokeOptions(options: unknown): Cancellation {
  if (options === undefined) return UNCANCELLABLE;
  const { signal, timeout } = checkOptions(options, ["signal", "timeout"], "invoke");
  return readCancellation(signal, timeout);
}

export class BoundTensors {
  /** There is one for each port, in order. Where a server describes none, they are those that have been set. */
  readonly inputs: BoundTensor[];
  outputs: readonly BoundTensor[];
  isClosed = false;
  readonly #runner: Runner;
  /** Any byte can be written through the views of these. */
  #boolInputs: readonly BoundTensor[] = [];
  #hasNewShapes = true;
  #hasOutputs = false;
  #pendingInvokes = 0;

  constructor(runner: Runner) {
    const { inputs, outputs } = runner.reader;
    const bind = (port: Port) => new BoundTensor(port, runner.createStore(port));
    this.#runner = runner;
    this.inputs = inputs.list.map(bind);
    this.outputs = outputs.list.map(bind);
  }

  setInput(key: unknown, value: unknown, options: unknown): void {
    const { reader } = this.#runner;
    const port = reader.inputFor(key, value);
    const { native = false, aipp } =
      options === undefined ? NO_OPTIONS : checkOptions(options, ["native", "aipp"], "setInput");
    const preparer = aipp === undefined ? undefined : checkPreparer(aipp, "setInput's aipp must be an Aipp");
    preparer?.checkServes(port);
    const known = this.inputs[port.index]?.port === port ? this.inputs[port.index] : undefined;
    const previous = port.packed ? undefined : known?.dims;
    const feed = reader.readFeed(port, value, checkBoolean(native, "native"), preparer, previous);
    if (!(feed instanceof Contents) && feed?.isEmpty)
      throw invalid(
        `${port.label} cannot be set to a batch of no items; run and runSync answer one with empty results`,
      );
    this.#claim("setInput");

    const input = known ?? this.#bindUndescribed(port);
    const { store } = input;
    if (feed instanceof Contents) {
      const data = feed.data(port.label);
      if (feed.dtype === "string") copyStrings(store.array(feed.length) as string[], data as string[], port.label);
      else copyElements(store.array(feed.length) as TypedArray, data as TypedArray);
    } else feed?.writeTo(store.array(feed.length) as TypedArray, store.address);
    if (input.reshape(feed?.dims, feed?.length)) this.#hasNewShapes = true;
  }

  resizeInput(key: unknown, shape: unknown): void {
    const input = this.#input(key, this.#runner.reader.inputs);
    const dims = checkShape(shape);
    this.#claim("resizeInput");
    const { port } = input;
    if (port.info.kind) throw invalid(`${port.label} is a ${port.info.kind}, and has no shape`);
    checkSize(port.dtype, countElements(dims), dims);
    const current = (port.packed ? undefined : input.dims) ?? port.knownDims;
    port.resize(dims);
    if (current && sameDims(current, dims)) return;
    input.reshape(undefined);
    this.#hasNewShapes = true;
  }

  getInput(key: unknown): Tensor {
    const input = this.#input(key, this.#claim("getInput").inputs);
    const { port } = input;
    if (port.packed || port.sendsFrames)
      throw new TenonError(
        "UNSUPPORTED",
        `${port.label} is ${port.packed ? "not plain numbers" : "made on the device"}, so it has no writable view; use setInput`,
      );
    if (input.dims) return input.view();
    const dims = port.knownDims;
    if (!dims)
      throw new TenonError(
        "INVALID_STATE",
        `${port.label} has the shape ${port.showPattern()}; call resizeInput or setInput first`,
      );
    const data = input.store.array(countElements(dims));
    if (Array.isArray(data)) data.fill("");
    else bytesOf(data).fill(0);
    input.reshape(dims);
    this.#hasNewShapes = true;
    return input.view();
  }

  getOutput(key: unknown, options: unknown): Value {
    const native =
      options !== undefined && checkBoolean(checkOptions(options, ["native"], "getOutput").native ?? false, "native");
    const output = this.#output(key, this.#claim("getOutput").outputs);
    if (!output) return null;
    const { port } = output;
    if (port.packed) return unpacked(port, output.data());
    const dequantizes = port.isQuantized && !native;
    if (!dequantizes && !port.isOnServer) return output.view();
    return deliver({ port, dequantizes, into: undefined }, output.data(), output.dims as Dims);
  }

  invoke(options: unknown): Promise<void> {
    const cancellation = readInvokeOptions(options);
    this.#pendingInvokes++;
    try {
      return this.#runner.invoke(this, cancellation, this.#onInvoked);
    } catch (error) {
      this.#onInvoked();
      throw error;
    }
  }

  readonly #onInvoked = (): void => void this.#pendingInvokes--;

  invokeSync(options: unknown): void {
    this.#runner.invokeSync(this, options === undefined ? undefined : readInvokeOptions(options).timeout);
  }

  /** A runner calls this as an invoke starts. It returns false if the last one succeeded and had the same shapes. */
  begin(): boolean {
    const isNew = this.#hasNewShapes || !this.#hasOutputs;
    this.#hasOutputs = false;
    if (this.#hasNewShapes) this.#checkInputs();
    for (let at = 0; at < this.#boolInputs.length; at++) cleanBools(this.#boolInputs[at].data());
    return isNew;
  }

  /** A runner calls this once an invoke has succeeded, and `outputs` has its results. */
  end(): void {
    this.#hasOutputs = true;
  }

  /** Empties every view. A job that is running keeps the memory until it ends. */
  close(): void {
    this.isClosed = true;
    for (const tensor of [...this.inputs, ...this.outputs]) tensor.close();
  }

  #checkInputs(): void {
    const unset = this.inputs.find(({ port, dims }) => !dims && !port.isOmissible);
    if (unset)
      throw new TenonError(
        "INVALID_STATE",
        `${unset.port.label} is not set; call setInput, or write to getInput, before invoke`,
      );
    this.#boolInputs = this.inputs.filter(({ port, dims }) => dims && port.dtype === "bool" && !port.packed);
    this.#hasNewShapes = false;
  }

  /** Pending runs do not use the bound tensors, so only an invoke is in the way. */
  #claim(call: string): RequestReader {
    const { reader } = this.#runner;
    if (this.#pendingInvokes === 0) return reader;
    throw new TenonError("BUSY", `${call} cannot be used while an invoke is pending; await that first`);
  }

  #input(key: unknown, ports: Ports): BoundTensor {
    const undescribed = ports.list.length === 0 ? this.inputs.find(({ port }) => port.name === key) : undefined;
    return undescribed ?? this.inputs[ports.get(key).index];
  }

  #bindUndescribed(port: Port): BoundTensor {
    const at = this.inputs.findIndex((input) => input.port.name === port.name);
    if (this.inputs[at]?.port.dtype === port.dtype) return this.inputs[at];
    this.inputs[at]?.close();
    const input = new BoundTensor(port, this.#runner.createStore(port));
    this.inputs[at < 0 ? this.inputs.length : at] = input;
    return input;
  }

  /** It gives undefined for an optional output that a server left out. */
  #output(key: unknown, ports: Ports): BoundTensor | undefined {
    const port = ports.find(key);
    const described = port && this.outputs[port.index];
    if (this.#hasOutputs && described && described.port === port) return described;
    // A server's answer counts over its description, and where it has none an index is the answer's.
    const answered = this.outputs.find(
      ({ port: { name } }, at) => name === (port?.name ?? key) || (!port && at === key),
    );
    if (!answered && ports.list.length > 0) ports.get(key);
    if (!this.#hasOutputs)
      throw new TenonError(
        "INVALID_STATE",
        `Output ${show(port?.name ?? key)} has no value until an invoke has succeeded`,
      );
    if (answered || port?.info.optional) return answered;
    const names = showAll(this.outputs.map((output) => output.port.name));
    throw invalid(`The server gave no output ${show(key)}; it gave ${names}`);
  }
}
