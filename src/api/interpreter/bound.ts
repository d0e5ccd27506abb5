// The fastest path: inputs and outputs that stay in native memory, where a run needs no preparing.
import { invalid, TenonError } from "../../base/error.ts";
import type { Session } from "../../ffi/session.ts";
import { Conversion } from "../image/conversion.ts";
import { bytesOf, cleanBools, copyElements } from "../tensor/arrays.ts";
import { Contents } from "../tensor/contents.ts";
import type { TensorData, TypedArray } from "../tensor/dtype.ts";
import type { Value } from "../tensor/packed.ts";
import { checkSize, countElements, type Dims, sameDims } from "../tensor/shape.ts";
import { type Tensor, tensorOf } from "../tensor/tensor.ts";
import { slotDims } from "./feed.ts";
import type { Frame } from "./frame.ts";
import { packFrames } from "./image-inputs.ts";
import type { Port } from "./ports.ts";
import { dequantized, layoutOf, unpacked } from "./result.ts";
import { Stage } from "./stage.ts";

/** While a caller holds a view, its session is not collected. */
const keepers = new WeakMap<object, Session>();

class Binding {
  readonly port: Port;
  readonly stage: Stage;
  /** Of the data in the stage; undefined while there is none. For a packed port, its length in bytes. */
  dims: Dims | undefined;
  /** Of the data, where that is frames for the device and so is not of that shape. */
  sentBytes: number | undefined;
  readonly #session: Session;
  #contents: Contents | undefined;
  #view: Tensor | undefined;

  constructor(session: Session, port: Port) {
    this.#session = session;
    this.port = port;
    this.stage = new Stage(session, port);
  }

  /** False if nothing changed. A view of the old shape is closed. */
  reshape(dims: Dims | undefined): boolean {
    const isSame = dims && this.dims && sameDims(dims, this.dims);
    this.dims = dims;
    if (isSame) return false;
    this.#contents?.close();
    this.#contents = this.#view = undefined;
    return true;
  }

  array(): TypedArray {
    return this.stage.array(countElements(this.dims as Dims));
  }

  view(): Tensor {
    if (this.#contents?.intact && !this.#contents.closed) return this.#view as Tensor;
    const dims = this.dims as Dims;
    const array = this.array();
    keepers.set(array, this.#session);
    this.#contents = new Contents(
      this.port.dtype,
      dims,
      layoutOf(this.port, dims),
      array as TensorData,
      this.stage.address,
    );
    this.#view = tensorOf(this.#contents);
    return this.#view;
  }
}

export class BoundTensors {
  readonly #frame: Frame;
  readonly #inputs: readonly Binding[];
  readonly #outputs: readonly Binding[];
  /** Any byte can be written through their views. */
  readonly #boolInputs: readonly Binding[];
  readonly #resized: (Dims | undefined)[] = [];
  #hasOutputs = false;

  constructor(session: Session, frame: Frame, inputs: readonly Port[], outputs: readonly Port[]) {
    this.#frame = frame;
    this.#inputs = inputs.map((port) => new Binding(session, port));
    this.#boolInputs = this.#inputs.filter(({ port }) => port.dtype === "bool" && !port.packed);
    this.#outputs = outputs.map((port) => new Binding(session, port));
  }

  /** The shape that a bare array has in a run. */
  dimsOf(port: Port): Dims | undefined {
    return port.fixedDims ?? this.#resized[port.index];
  }

  /** The shape that a bare array has in `setInput`, which keeps that of the data before it. */
  currentDims(port: Port): Dims | undefined {
    return (port.packed ? undefined : this.#inputs[port.index].dims) ?? this.dimsOf(port);
  }

  resize(port: Port, dims: Dims): void {
    if (port.info.kind) throw invalid(`${port.label} is a ${port.info.kind}, and has no shape`);
    checkSize(port.dtype, countElements(dims), dims);
    const current = this.currentDims(port);
    port.resize(dims);
    this.#resized[port.index] = dims;
    if (!current || !sameDims(current, dims)) this.#reshapeInput(this.#inputs[port.index], undefined);
  }

  set(port: Port, feed: Contents | Conversion | undefined): void {
    const binding = this.#inputs[port.index];
    const { stage } = binding;
    if (feed instanceof Conversion && port.sendsFrames) {
      binding.sentBytes = packFrames(feed, stage);
      this.#frame.isBound = false;
    } else if (feed instanceof Conversion) {
      stage.array(feed.plan.length);
      feed.writeTo(stage.address, feed.plan.length * stage.elementSize);
    } else if (feed) {
      const data = feed.data(port.label) as TypedArray;
      copyElements(stage.array(feed.length), data);
    }
    this.#reshapeInput(binding, feed?.dims);
  }

  input(port: Port): Tensor {
    const binding = this.#inputs[port.index];
    if (port.packed || port.sendsFrames)
      throw new TenonError(
        "UNSUPPORTED",
        `${port.label} is ${port.packed ? "not plain numbers" : "made on the device"}, so it has no writable view; use setInput`,
      );
    if (binding.dims) return binding.view();
    const dims = this.dimsOf(port);
    if (!dims)
      throw new TenonError(
        "INVALID_STATE",
        `${port.label} has the shape ${port.showPattern()}; call resizeInput or setInput first`,
      );
    bytesOf(binding.stage.array(countElements(dims))).fill(0);
    this.#reshapeInput(binding, dims);
    return binding.view();
  }

  output(port: Port, native: boolean): Value {
    if (!this.#hasOutputs)
      throw new TenonError("INVALID_STATE", `${port.label} has no value until an invoke has succeeded`);
    const binding = this.#outputs[port.index];
    if (port.packed) return unpacked(port, binding.array());
    return port.isQuantized && !native
      ? tensorOf(dequantized(port, binding.array(), binding.dims as Dims))
      : binding.view();
  }

  /** Before a run. */
  prepare(): void {
    const frame = this.#frame;
    for (let at = 0; at < this.#boolInputs.length; at++) {
      if (this.#boolInputs[at].dims) cleanBools(this.#boolInputs[at].array());
    }
    // After a run that was not collected, nothing is known of what the shim wrote to the slots.
    const isReady = frame.isBound && this.#hasOutputs;
    this.#hasOutputs = false;
    if (isReady) return;
    for (const { port, stage, dims, sentBytes } of this.#inputs) {
      const slot = frame.inputs[port.index];
      if (dims) stage.place(slot, sentBytes ?? countElements(dims), slotDims(port, dims));
      else if (port.isOmissible) slot.clear();
      else
        throw new TenonError(
          "INVALID_STATE",
          `${port.label} is not set; call setInput, or write to getInput, before invoke`,
        );
    }
    for (const { port, stage } of this.#outputs) stage.offer(frame.outputs[port.index], port);
    frame.isBound = true;
  }

  /** After a run that succeeded. */
  collect(): void {
    const slots = this.#frame.outputs;
    for (let index = 0; index < slots.length; index++) {
      const binding = this.#outputs[index];
      if (!slots[index].isAsPlaced) this.#receive(binding);
      else if (binding.dims !== binding.port.fixedDims) binding.reshape(binding.port.fixedDims);
    }
    this.#hasOutputs = true;
  }

  /** Empties every view. A job that is running keeps the memory until it ends. */
  close(): void {
    for (const binding of [...this.#inputs, ...this.#outputs]) {
      binding.reshape(undefined);
      binding.stage.release();
    }
  }

  #receive(binding: Binding): void {
    const { port, stage } = binding;
    const slot = this.#frame.outputs[port.index];
    // The shim has overwritten the slot's shape, and the stage may be about to move.
    if (slot.isHeld || port.fixedDims) this.#frame.isBound = false;
    const dims = port.packed ? [slot.resultSize] : slot.resultDims();
    if (!port.packed) port.checkDims(dims);
    binding.reshape(dims);
    stage.receive(slot, port);
  }

  #reshapeInput(binding: Binding, dims: Dims | undefined): void {
    if (binding.reshape(dims)) this.#frame.isBound = false;
  }
}
