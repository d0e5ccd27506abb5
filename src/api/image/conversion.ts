// A caller's frames with the program (shim/tenon.h) that turns them into one tensor.

import { lengthOfList } from "../../base/check.ts";
import { invalid, show, TenonError } from "../../base/error.ts";
import { convertImage, simdFlag } from "../../ffi/kernels.ts";
import type { JoinableInput, KernelSource } from "../interpreter/prepared.ts";
import { addressOf, asBytes, bytesOf, lengthOf } from "../tensor/arrays.ts";
import type { DType, TypedArray } from "../tensor/dtype.ts";
import { fromNchw, type Layout, storedLength } from "../tensor/layout.ts";
import type { Quantization } from "../tensor/quantize.ts";
import { checkSize, type Dims } from "../tensor/shape.ts";
import { contentsOf } from "../tensor/tensor.ts";
import "../tensor/with-shim.ts";
import { MAX_BATCH } from "./check.ts";
import { channelCounts, makesFrame } from "./colour.ts";
import { type Device, type DeviceParameters, deviceParametersOf } from "./device.ts";
import { checkItemOptions } from "./effects.ts";
import { checkNormalisation } from "./normalisation.ts";
import type { AippOptions } from "./options.ts";
import { parameterBytes, RECORD_COUNT_AT } from "./parameters.ts";
import { ITEM_COUNT_AT, ITEM_LENGTH, writeProgram } from "./program.ts";
import { itemsOf, type Stages } from "./stages.ts";

/** The tensor that is wanted. Unless they are given, its channels and batch are what the Aipp and the frames make. */
export interface Output {
  readonly dtype: DType;
  readonly layout: Layout;
  readonly quantization?: Quantization | undefined;
  readonly channels?: number | undefined;
  readonly batch?: number | undefined;
  /** Set if the device converts the frames. */
  readonly device?: Device | undefined;
}

const OFFSET_BYTES = 8;

export function isFrames(value: unknown): boolean {
  return asBytes(Array.isArray(value) ? value[0] : value) !== undefined;
}

function readParts(value: unknown): Uint8Array[] {
  const count = Array.isArray(value) ? lengthOfList(value, "A batch") : 0;
  if (count > MAX_BATCH)
    throw new TenonError("LIMIT_EXCEEDED", `A batch has at most ${MAX_BATCH} frames, got ${count}`);
  return Array.from({ length: count || 1 }, (_, at) => {
    const part = count ? (value as unknown[])[at] : value;
    const bytes = asBytes(part);
    if (bytes) return bytes;
    const advice = contentsOf(part) ? "; if that is uint8, pass its data" : "";
    throw invalid(`A frame must be a Uint8Array or an ArrayBuffer, got ${show(part)}${advice}`);
  });
}

/** Returns the number of channels. */
export function checkOutput(options: AippOptions, output: Output): number {
  const possible = channelCounts(options);
  const { dtype, quantization, channels = possible[0] } = output;
  if (!possible.includes(channels))
    throw invalid(
      `The Aipp gives ${possible[0]} channels, and ${channels} are wanted. csc can convert to "GRAY" or to "RGB"`,
    );

  if (makesFrame(options) && (dtype !== "uint8" || output.layout === "NC4HW4"))
    throw invalid(`NV12 or NV21 as an output is uint8 in NHWC or NCHW, and ${dtype} in ${output.layout} is wanted`);
  const allowed = quantization ? ["uint8", "int8", "uint16", "int16"] : ["float32", "float16", "uint8", "int8"];
  if (!allowed.includes(dtype))
    throw new TenonError(
      "UNSUPPORTED",
      `An Aipp makes ${quantization ? "quantised " : ""}${allowed.join(", ")}, but not ${dtype}`,
    );
  // A device's input is the frames' bytes, whatever the network makes of them.
  if (!output.device) checkNormalisation(options, itemsOf(options), output, channels);
  return channels;
}

interface Program {
  readonly numbers: Float64Array;
  readonly dims: Dims;
  /** The tensor's data has this many elements. */
  readonly length: number;
  /** A device that converts the frames gets these, with a record for each item. */
  readonly parameters?: DeviceParameters | undefined;
}

/** An Aipp whose sizes are all known. It keeps its last program, since a stream of frames needs the same each time. */
export class Converter {
  readonly options: AippOptions;
  readonly stages: Stages;
  #last: { readonly key: string; readonly compiled: Program } | undefined;

  constructor(options: AippOptions, stages: Stages) {
    this.options = options;
    this.stages = stages;
  }

  /** This can run the caller's code. */
  read(frames: unknown, output: Output, modelsLimit = Number.POSITIVE_INFINITY): Conversion {
    const maxBytes = Math.min(modelsLimit, this.options.maxFrameBytes ?? modelsLimit);
    const { items } = this.options;
    const parts = items?.length === 0 && Array.isArray(frames) && frames.length === 0 ? [] : readParts(frames);
    const count = this.#countFrames(parts, items ? items.length || 1 : (output.batch ?? 1));
    if (items && count !== 1 && count !== items.length)
      throw invalid(`The Aipp has ${items.length} items, so it takes one frame or ${items.length}, got ${count}`);
    const { dtype, layout, quantization, channels, device } = output;
    const key = `${simdFlag()} ${count} ${dtype} ${layout} ${channels} ${quantization?.scale} ${quantization?.zeroPoint} ${device?.largestFrame}`;
    if (this.#last?.key !== key) this.#last = { key, compiled: this.#compile(output, count) };
    const conversion = new Conversion(this.#last.compiled, parts);
    if (conversion.sourceBytes > maxBytes)
      throw new TenonError(
        "LIMIT_EXCEEDED",
        `The frames have ${conversion.sourceBytes} bytes, and maxFrameBytes is ${maxBytes}`,
      );
    return conversion;
  }

  #countFrames(parts: readonly Uint8Array[], batch: number): number {
    const { width, height, bytes, trimmedBytes } = this.stages.frame;
    if (parts.length === 1 && parts[0].length === trimmedBytes) return 1;
    if (parts.length === 1 && parts[0].length === batch * bytes) return batch;
    const wrong = parts.find(({ length }) => length !== bytes);
    if (!wrong) return parts.length;
    const { format, stride } = this.options;
    const several = batch > 1 && parts.length === 1 ? `, and ${batch} of them ${batch * bytes}` : "";
    throw invalid(
      `A ${width}×${height} ${format} frame${stride ? ` with a stride of ${stride}` : ""} has ${bytes} bytes${several}, got ${wrong.length}`,
    );
  }

  #compile(output: Output, frameCount: number): Program {
    const { width, height } = this.stages;
    const { dtype, layout } = output;
    const channels = checkOutput(this.options, output);
    checkItemOptions(this.options, channels);
    const batch = this.options.items?.length ?? frameCount;
    const dims = fromNchw(
      makesFrame(this.options) ? [batch, 1, 1.5 * height, width] : [batch, channels, height, width],
      layout,
    );
    const length = storedLength(dims, layout);
    checkSize(dtype, length, dims);
    const numbers = writeProgram(this.options, this.stages, output, { batch, channels, frameCount });
    const parameters =
      output.device && batch ? deviceParametersOf(this.options, this.stages, output.device, batch) : undefined;
    return { numbers, dims, length, parameters };
  }
}

export class Conversion implements JoinableInput, KernelSource {
  readonly compiled: Program;
  readonly sourceBytes: number;
  #parts: readonly Uint8Array[];

  constructor(compiled: Program, parts: readonly Uint8Array[]) {
    this.compiled = compiled;
    this.#parts = parts;
    this.sourceBytes = sizeOf(parts);
  }

  get dims(): Dims {
    return this.compiled.dims;
  }

  get isEmpty(): boolean {
    return this.dims[0] === 0;
  }

  get kind(): string {
    return `${headOf(this.compiled).with(ITEM_COUNT_AT, 0).join()} ${this.compiled.parameters?.header.join() ?? ""}`;
  }

  get length(): number {
    const [count] = this.dims;
    return this.compiled.parameters
      ? parameterBytes(count) + count * OFFSET_BYTES + this.sourceBytes
      : this.compiled.length;
  }

  /** A device that converts the frames needs none. */
  get source(): KernelSource | undefined {
    return this.compiled.parameters ? undefined : this;
  }

  get program(): Float64Array {
    return this.compiled.numbers;
  }

  writeTo(array: TypedArray, address: number): void {
    if (this.compiled.parameters) this.#packTo(array as Uint8Array);
    else this.convertTo(address, bytesOf(array).length);
  }

  join(all: readonly Conversion[], count: number): Conversion {
    const { compiled } = this;
    const numbers = new Float64Array(headOf(compiled).length + count * ITEM_LENGTH);
    numbers.set(headOf(compiled).with(ITEM_COUNT_AT, count));
    let [at, offset] = [headOf(compiled).length, 0];
    for (const { compiled: own, sourceBytes } of all) {
      const items = own.numbers.subarray(headOf(own).length);
      numbers.set(items, at);
      for (const end = at + items.length; at < end; at += ITEM_LENGTH) numbers[at] += offset;
      offset += sourceBytes;
    }
    for (; at < numbers.length; at += ITEM_LENGTH) numbers.copyWithin(at, at - ITEM_LENGTH, at);
    const records = all.flatMap((conversion) => conversion.compiled.parameters?.records ?? []);
    const parameters = compiled.parameters && {
      header: compiled.parameters.header,
      records: Array.from({ length: count }, (_, item) => records[Math.min(item, records.length - 1)]),
    };
    return new Conversion(
      { numbers, dims: compiled.dims.with(0, count), length: (compiled.length / compiled.dims[0]) * count, parameters },
      all.flatMap((conversion) => conversion.#intactParts()),
    );
  }

  /** Puts the frames end to end. */
  copySourceTo(bytes: Uint8Array): void {
    let at = 0;
    for (const part of this.#intactParts()) {
      bytes.set(part, at);
      at += part.length;
    }
  }

  /** A device that converts the frames gets its parameters, where each item's frame is, and the frames (shim/backends/ascend/aipp.c). */
  #packTo(bytes: Uint8Array): void {
    const { header, records } = this.compiled.parameters as DeviceParameters;
    const [count, first] = [records.length, headOf(this.compiled).length];
    this.copySourceTo(bytes.subarray(bytes.length - this.sourceBytes));
    bytes.set(header);
    bytes[RECORD_COUNT_AT] = count;
    const offsets = new BigUint64Array(bytes.buffer, bytes.byteOffset + parameterBytes(count), count);
    for (let item = 0; item < count; item++) {
      bytes.set(records[item], parameterBytes(item));
      offsets[item] = BigInt(this.compiled.numbers[first + item * ITEM_LENGTH]);
    }
  }

  detach(): void {
    const copy = new Uint8Array(this.sourceBytes);
    this.copySourceTo(copy);
    this.#parts = [copy];
  }

  /** This puts the frames end to end if they are not. */
  locateSource(): number {
    if (this.#parts.length > 1) this.detach();
    return addressOf(this.#intactParts()[0]);
  }

  /** Converts on this thread. */
  convertTo(address: number, size: number): void {
    if (this.isEmpty) return;
    let frames = this.locateSource();
    if (frames < address + size && address < frames + this.sourceBytes) {
      this.detach();
      frames = this.locateSource();
    }
    convertImage(this.compiled.numbers, frames, this.sourceBytes, address, size);
  }

  #intactParts(): readonly Uint8Array[] {
    if (sizeOf(this.#parts) === this.sourceBytes) return this.#parts;
    throw invalid("A frame's buffer was detached or resized");
  }
}

function headOf({ numbers, dims }: Program): Float64Array {
  return numbers.subarray(0, numbers.length - dims[0] * ITEM_LENGTH);
}

function sizeOf(parts: readonly Uint8Array[]): number {
  return parts.reduce((total, part) => total + lengthOf(part), 0);
}
