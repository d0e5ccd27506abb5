// One output that feeds an input, for every state of a model.
import { invalid } from "../../../base/error.ts";
import type { Session } from "../../../ffi/session.ts";
import { copyElements } from "../../tensor/arrays.ts";
import { Contents } from "../../tensor/contents.ts";
import type { TypedArray } from "../../tensor/dtype.ts";
import { countElements, type Dims, sameDims, showShape } from "../../tensor/shape.ts";
import { contentsOf, type Tensor } from "../../tensor/tensor.ts";
import type { Port } from "../ports.ts";
import type { RequestReader } from "../reader.ts";
import { deliver } from "../result.ts";
import type { KeptValue, StateValue } from "../runner.ts";
import type { KeptNumbers } from "./kept.ts";
import { PortBuffer, type SlotTable } from "./slots.ts";
import { type FirstSize, findFirstSizes, isStoredAlike, type Pair } from "./state-pairs.ts";

/** The feedbacks of one model share these. */
export interface Surroundings {
  readonly session: Session;
  readonly table: SlotTable;
  readonly numbers: KeptNumbers;
  /** Its inputs are those that are fed back. */
  readonly reader: RequestReader;
  /** These are the plain inputs that a caller feeds. */
  readonly fed: readonly Port[];
}

const copyOf = (port: Port, stored: TypedArray, dims: Dims): Tensor =>
  deliver({ port, dequantizes: port.isQuantized, into: undefined }, stored, dims);

/**
 * A run reads a state's kept value and writes a spare one, so a failure leaves the state whole. After a success the
 * two change places. A value of undefined is a fresh one.
 */
export class Feedback {
  readonly #input: PortBuffer;
  readonly #output: PortBuffer;
  readonly #around: Surroundings;
  readonly #firstSizes: readonly FirstSize[];
  /** If so, the two ports differ in layout or scale, and the value comes here as a result does and goes back as a feed. */
  readonly #isConverted: boolean;
  /** A decoder computes its encoder's cache in the first run, and from then on gives an empty tensor for it. */
  readonly #isMadeOnce: boolean;
  #spare = 0;
  /** Otherwise the input's buffer is all zeros, as a new block is. */
  #isInputWritten = false;

  constructor(pair: Pair, around: Surroundings) {
    [this.#input, this.#output] = pair.map((port) => new PortBuffer(around.session, port, around.table.slotOf(port)));
    this.#around = around;
    this.#firstSizes = findFirstSizes(pair, around.fed);
    this.#isConverted = !isStoredAlike(pair);
    this.#isMadeOnce = /\bencoder\b/.test(pair[0].name);
  }

  /** The fed inputs must be in their slots. Unless the result `isWanted`, the run need not make it. */
  place(value: StateValue | undefined, isWanted: boolean): void {
    const [input, output] = [this.#input, this.#output];
    if (!value || value instanceof Contents) {
      const dims = value ? this.#write(value) : this.#makeFresh(true);
      input.place(countElements(dims), dims);
    } else {
      if (this.#isInputWritten) this.#clearInput();
      input.placeKept(value.kept, value.dims);
    }
    if (!isWanted) output.slot.clear();
    else if (this.#isConverted) output.offer();
    else output.placeKept((this.#spare ||= this.#around.numbers.take()), output.port.fixedDims);
  }

  /** Readies the run to make `grown` of the value that it starts with, in the same buffer. */
  placeToGrow({ kept, bufferDims }: KeptValue): void {
    this.#input.placeKept(kept, bufferDims);
    this.#output.placeKept(kept, bufferDims);
  }

  /** Gives `grown`, unless the vendor has made the buffer another shape and so all of that is the value. */
  resultOfGrowing(grown: KeptValue): KeptValue {
    const { slot } = this.#output;
    const dims = slot.isAsPlaced ? undefined : slot.resultDims();
    return dims && !sameDims(dims, grown.bufferDims as Dims) ? { dims, kept: grown.kept } : grown;
  }

  /** Gives what the run has made of `value`, or throws. It changes nothing. */
  resultFor(value: StateValue | undefined): StateValue | undefined {
    const { port, slot } = this.#output;
    const dims = slot.isAsPlaced ? (port.fixedDims as Dims) : slot.resultDims();
    if (this.#isMadeOnce && dims.includes(0)) return value;
    port.checkDims(dims);
    const result = this.#isConverted ? this.#convert(dims) : { dims, kept: this.#spare };
    this.#input.port.checkDims(result.dims);
    const fed = this.#input.slot.dims as Dims;
    if (value || this.#firstSizes.every((size, axis) => typeof size !== "object" || result.dims[axis] === fed[axis]))
      return result;
    throw invalid(
      `${this.#input.port.label} started as ${showShape(fed)} to suit the feeds, but became ${showShape(result.dims)}; give it its first value with setState`,
    );
  }

  /** The state has taken what `resultFor` gave in place of `value`. */
  advance(value: StateValue | undefined, result: StateValue | undefined): void {
    if (result === value) return;
    if (value instanceof Contents) value.close();
    this.#spare = !value || value instanceof Contents ? 0 : value.kept;
  }

  release(value: StateValue | undefined): void {
    if (value instanceof Contents) value.close();
    else if (value) this.#around.numbers.release(value.kept);
  }

  /** Frees all that is not a state's own. */
  trim(): void {
    this.#around.numbers.release(this.#spare);
    this.#spare = 0;
    this.#clearInput();
  }

  /** Readies the output's slot for READ_KEPT, which then copies `value` if that is a kept one. */
  placeForReading(value: StateValue | undefined): void {
    if (!value || value instanceof Contents) this.#output.slot.clear();
    else this.#output.place(countElements(value.dims), value.dims, 0, value.kept);
  }

  read(value: StateValue | undefined): Tensor {
    const { port } = this.#input;
    if (value instanceof Contents) return copyOf(port, value.data(port.label) as TypedArray, value.dims);
    const dims = value?.dims ?? this.#makeFresh(false);
    const tensor = copyOf(port, (value ? this.#output : this.#input).array(countElements(dims)), dims);
    this.#output.release();
    return tensor;
  }

  #convert(dims: Dims): Contents {
    const result = copyOf(this.#output.port, this.#output.receive(), dims);
    const feed = this.#around.reader.readFeed(this.#input.port, result, false) as Contents;
    if (feed !== contentsOf(result)) result.close();
    return feed;
  }

  #write(contents: Contents): Dims {
    this.#isInputWritten = true;
    copyElements(this.#input.array(contents.length), contents.data(this.#input.port.label) as TypedArray);
    return contents.dims;
  }

  #clearInput(): void {
    this.#input.release();
    this.#isInputWritten = false;
  }

  /** Makes the input's buffer the zeros of a fresh state, and gives their shape. */
  #makeFresh(hasFeeds: boolean): Dims {
    const { port } = this.#input;
    const dims = this.#firstSizes.map((size, axis) => {
      if (typeof size === "number") return size;
      if (size !== "unknown") return (hasFeeds ? this.#around.table.slotOf(size.port).dims?.[size.axis] : 1) ?? 1;
      throw invalid(
        `${port.label} has the shape ${port.showPattern()}, and nothing tells the size of axis ${axis}; declare the shape in a Model, or give the first value with setState`,
      );
    });
    if (port.isQuantized) {
      const stored = this.#input.array(countElements(dims));
      port.quantize(dims, new Float32Array(stored.length), stored);
    } else if (this.#isInputWritten) this.#clearInput();
    return dims;
  }
}
