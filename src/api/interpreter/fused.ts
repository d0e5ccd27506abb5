// A whole run: inputs in, outputs out. Data goes through native stages, which is both what a job needs and the
// cheapest way for small tensors. A run on this thread uses large tensors where they are.

import type { Session } from "../../ffi/session.ts";
import { Conversion } from "../image/conversion.ts";
import { bufferOf, cleanBools, copyElements, hasCleanBools, isSharedMemory, reinterpret } from "../tensor/arrays.ts";
import { Contents } from "../tensor/contents.ts";
import { ARRAY_TYPES, type NumericDType, type TypedArray } from "../tensor/dtype.ts";
import type { Value } from "../tensor/packed.ts";
import { copyStrings } from "../tensor/plain.ts";
import { countElements, type Dims, sameDims } from "../tensor/shape.ts";
import { contentsOf, tensorOf } from "../tensor/tensor.ts";
import { slotDims } from "./feed.ts";
import type { Frame } from "./frame.ts";
import { ImageStage, packFrames } from "./image-inputs.ts";
import type { Port } from "./ports.ts";
import type { Request, Wish } from "./request.ts";
import { addResult, checkFits, deliver, layoutOf, unpacked } from "./result.ts";
import { Stage } from "./stage.ts";

/** Copying less than this is cheaper than binding new memory to the backend. */
const SMALLEST_UNCOPIED = 8 * 1024;

export class FusedRun {
  readonly #session: Session;
  readonly #frame: Frame;
  readonly #inputs: readonly Port[];
  readonly #inputStages: readonly Stage[];
  readonly #outputStages: readonly Stage[];
  readonly #imageStages: ImageStage[] = [];
  readonly #takesAnyMemory: boolean;
  /** By output: the tensor that the backend was told to write to, if it is not the stage. */
  readonly #destinations: (Contents | undefined)[];

  constructor(
    session: Session,
    frame: Frame,
    inputs: readonly Port[],
    outputs: readonly Port[],
    takesAnyMemory: boolean,
  ) {
    this.#session = session;
    this.#frame = frame;
    this.#inputs = inputs;
    this.#inputStages = inputs.map((port) => new Stage(session, port));
    this.#outputStages = outputs.map((port) => new Stage(session, port));
    this.#takesAnyMemory = takesAnyMemory;
    this.#destinations = outputs.map(() => undefined);
  }

  /** With `atOnce`, the caller must run the frame on this thread before any other code runs. */
  prepare(request: Request, atOnce: boolean): void {
    const { feeds, wishes } = request;
    const frame = this.#frame;
    frame.isBound = false;
    for (let index = 0; index < feeds.length; index++) this.#prepareInput(this.#inputs[index], feeds[index], atOnce);
    if (wishes.length < frame.outputs.length) {
      frame.outputs.forEach((slot, index) => {
        if (!wishes.some(({ port }) => port.index === index)) slot.clear();
      });
    }
    for (let index = 0; index < wishes.length; index++) this.#prepareOutput(wishes[index], request, atOnce);
    if (request.settings) for (const [key, value] of request.settings) this.#session.addOption(key, value);
  }

  collect({ wishes }: Request): Record<string, Value> {
    // With no prototype, "__proto__" and "constructor" are names like any other.
    const results: Record<string, Value> = Object.create(null);
    for (let index = 0; index < wishes.length; index++)
      addResult(results, wishes[index].port, this.#collectOutput(wishes[index]));
    return results;
  }

  /** Why a run on this thread would not give the backend this memory as it is, if it would not. */
  whyStaged(contents: Contents, port: Port): string | undefined {
    if (this.#session.isRemote) return "the model is in another process, which shares only the bound tensors";
    if (contents.length * ARRAY_TYPES[port.dtype as NumericDType].BYTES_PER_ELEMENT < SMALLEST_UNCOPIED)
      return "the tensor is so small that copying it is faster";
    if (contents.address !== 0) return undefined;
    if (!this.#takesAnyMemory) return "the backend needs memory that is aligned and padded, as Tensor.alloc gives it";
    // Another thread could change it between a vendor's checking an index and using it.
    return isSharedMemory(contents.data(port.label) as TypedArray) ? "the tensor is in shared memory" : undefined;
  }

  #prepareInput(port: Port, feed: Contents | Conversion | undefined, atOnce: boolean): void {
    const slot = this.#frame.inputs[port.index];
    const stage = this.#inputStages[port.index];
    if (!feed) slot.clear();
    else if (feed instanceof Conversion && port.sendsFrames) {
      stage.place(slot, packFrames(feed, stage), feed.dims);
    } else if (feed instanceof Conversion) {
      const image = (this.#imageStages[port.index] ??= new ImageStage(this.#session));
      if (image.plan !== feed.plan) this.#frame.revision++;
      stage.place(slot, feed.plan.length, feed.dims, image.hold(feed, atOnce));
    } else if (atOnce && !port.packed && !this.whyStaged(feed, port) && !hasOddBools(feed, port)) {
      slot.set(0, feed.locate(port.label), feed.length * stage.elementSize, feed.dims);
    } else {
      const staged = stage.array(feed.length);
      copyElements(staged, feed.data(port.label) as TypedArray);
      if (feed.dtype === "bool") cleanBools(staged);
      stage.place(slot, feed.length, slotDims(port, feed.dims));
    }
  }

  #prepareOutput(wish: Wish, request: Request, atOnce: boolean): void {
    const { port } = wish;
    const slot = this.#frame.outputs[port.index];
    const stage = this.#outputStages[port.index];
    const destination = atOnce ? this.#chooseDestination(wish, request, stage) : undefined;
    const address = destination?.locate(port.label) ?? 0;
    const size = (destination?.length ?? 0) * stage.elementSize;
    const isInPlace = destination !== undefined && !(wish.into && this.#isTaken(address, size, wish, request));
    this.#destinations[port.index] = isInPlace ? destination : undefined;
    if (isInPlace) slot.set(0, address, size, port.fixedDims);
    else stage.offer(slot, port);
  }

  /** By an input or an earlier output. Two buffers can share memory, as a view's does with the one that it was moved to. */
  #isTaken(address: number, size: number, wish: Wish, { wishes }: Request): boolean {
    const { inputs, outputs } = this.#frame;
    for (let at = 0; at < inputs.length; at++) if (inputs[at].overlaps(address, size)) return true;
    for (let at = 0; wishes[at] !== wish; at++) if (outputs[wishes[at].port.index].overlaps(address, size)) return true;
    return false;
  }

  #chooseDestination({ port, dequantizes, into }: Wish, request: Request, stage: Stage): Contents | undefined {
    const dims = port.fixedDims;
    if (!dims || port.packed || dequantizes || countElements(dims) * stage.elementSize < SMALLEST_UNCOPIED)
      return undefined;
    const target = contentsOf(into);
    if (!target) return Contents.allocate(port.dtype, dims, layoutOf(port, dims), false);
    return !port.differsFrom(target.layout) &&
      sameDims(target.dims, dims) &&
      !this.whyStaged(target, port) &&
      !overlapsOthers(target, request)
      ? target
      : undefined;
  }

  #collectOutput(wish: Wish): Value {
    const { port, into } = wish;
    const slot = this.#frame.outputs[port.index];
    const stage = this.#outputStages[port.index];
    const destination = this.#destinations[port.index];
    this.#destinations[port.index] = undefined;
    if (port.packed) return deliverPacked(wish, unpacked(port, stage.receive(slot, port)));

    const dims = slot.isAsPlaced ? (port.fixedDims as Dims) : slot.resultDims();
    if (!slot.isAsPlaced) port.checkDims(dims);
    if (wish.dequantizes || (into && port.differsFrom(contentsOf(into)?.layout)))
      return deliver(wish, this.#stored(port, dims, undefined), dims);
    const target = into && checkFits(port, contentsOf(into) as Contents, dims);
    if (destination && sameDims(dims, destination.dims)) return into ?? tensorOf(destination);

    const result =
      target ??
      (wish.isBare
        ? Contents.bare(port.dtype as NumericDType, dims)
        : Contents.allocate(port.dtype, dims, layoutOf(port, dims), false));
    // Through the stage, a remote output makes that grow, and then fits the next time.
    if (slot.isHeld && !this.#session.isRemote)
      this.#session.readOutput(port.index, result.locate(port.label), slot.resultSize);
    else copyElements(result.data(port.label) as TypedArray, this.#stored(port, dims, destination));
    return into ?? tensorOf(result);
  }

  /** The output as the backend left it: in the stage, or at the start of a destination of another shape. */
  #stored(port: Port, dims: Dims, destination: Contents | undefined): TypedArray {
    const slot = this.#frame.outputs[port.index];
    const stage = this.#outputStages[port.index];
    if (!destination) return slot.isAsPlaced ? stage.array(countElements(dims)) : stage.receive(slot, port);
    const whole = destination.data(port.label) as TypedArray;
    return reinterpret(whole, ARRAY_TYPES[port.dtype as NumericDType], countElements(dims));
  }
}

/** They were clean as they were read, but a getter among the later arguments can have written to them. */
function hasOddBools(feed: Contents, port: Port): boolean {
  return feed.dtype === "bool" && !hasCleanBools(feed.data(port.label) as TypedArray);
}

/** A backend must not write where it also reads. */
function overlapsOthers(target: Contents, { feeds, wishes }: Request): boolean {
  const bufferIn = (contents: Contents) => bufferOf(contents.data("A tensor of the run") as TypedArray);
  const others = [...feeds, ...wishes.map(({ into }) => contentsOf(into)).filter((other) => other !== target)];
  return others.some(
    (other) => other instanceof Contents && other.dtype !== "string" && bufferIn(other) === bufferIn(target),
  );
}

function deliverPacked({ port, into }: Wish, value: Value): Value {
  if (!into) return value;
  const strings = contentsOf(value) as Contents;
  const target = checkFits(port, contentsOf(into) as Contents, strings.dims);
  copyStrings(target.data(port.label) as string[], strings.data(port.label) as string[], port.label);
  return into;
}
