// An Aipp as the interpreter uses it: it makes a port's input of frames.
import { invalid, TenonError } from "../../base/error.ts";
import { deepFreeze } from "../../base/freeze.ts";
import type { Port, TensorKey } from "../interpreter/ports.ts";
import type { Preparer, Preprocessor } from "../interpreter/prepared.ts";
import { bytesOf } from "../tensor/arrays.ts";
import type { Layout } from "../tensor/layout.ts";
import type { Dims } from "../tensor/shape.ts";
import { contentsOf } from "../tensor/tensor.ts";
import { checkAippOptions, MAX_BATCH } from "./check.ts";
import { checkChipRanges } from "./chip.ts";
import { cscOf, makesFrame } from "./colour.ts";
import { type Conversion, Converter, checkOutput, isFrames, type Output } from "./conversion.ts";
import { checkBeforeStaticAipp, deviceParametersOf } from "./device.ts";
import { checkColourOptions } from "./effects.ts";
import { findLostTerm } from "./normalisation.ts";
import type { AippOptions } from "./options.ts";
import {
  checkFilledCrops,
  checkWithOpenSizes,
  fillSizes,
  findOpenSize,
  itemsOf,
  resolveStages,
  type Size,
} from "./stages.ts";
import { type ImageShape, imageShapeOf, pixelsOfFrames } from "./target.ts";

function makeConverter(options: AippOptions): Converter {
  const stages = resolveStages(options);
  if (options.strict) checkChipRanges(options, stages);
  return new Converter(options, stages);
}

/** A flat uint8 Tensor is only bytes, so it can hold frames. One with rows has a frame in each. */
export function unwrapFrames(value: unknown, label: string): unknown {
  const contents = contentsOf(value);
  if (contents?.dtype !== "uint8" || ![1, 2].includes(contents.dims.length)) return value;
  const [bytes, [rows, length]] = [bytesOf(contents.data(label) as Uint8Array), contents.dims];
  if (length === undefined) return bytes;
  if (rows > MAX_BATCH) throw new TenonError("LIMIT_EXCEEDED", `A batch has at most ${MAX_BATCH} frames, got ${rows}`);
  return Array.from({ length: rows }, (_, row) => bytes.subarray(row * length, (row + 1) * length));
}

function quantizationOf({ info, isQuantized, label }: Port): Output["quantization"] {
  if (!info.channelQuantization) return isQuantized ? info.quantization : undefined;
  throw new TenonError(
    "UNSUPPORTED",
    `${label} is quantised per channel, which an Aipp cannot do in a run; feed it the float32 result of aipp.apply`,
  );
}

function deviceOf({ info: { aipp }, label }: Port): Output["device"] {
  return aipp?.mode === "dynamic" ? { label, largestFrame: aipp.largestFrame } : undefined;
}

export class FramePreparer implements Preparer {
  readonly owner: Preprocessor;
  readonly options: AippOptions;
  readonly input: TensorKey;
  #converter: Converter | undefined;
  /** The converter's open sizes were taken from this, if it has any. */
  #model: Size | undefined;

  constructor(owner: Preprocessor, given: AippOptions) {
    const options = deepFreeze(checkAippOptions(given));
    this.owner = owner;
    this.options = options;
    this.input = options.input ?? 0;
    if (options.dynamic) return;
    cscOf(options);
    if (findOpenSize(options)) checkWithOpenSizes(options);
    else this.#converter = makeConverter(options);
    checkColourOptions(options);
  }

  /** What `apply` gives unless it is told otherwise. */
  get usualOutput(): Pick<Output, "dtype" | "layout"> {
    return makesFrame(this.options) ? { dtype: "uint8", layout: "NHWC" } : { dtype: "float32", layout: "NCHW" };
  }

  /** The image that a tensor of this shape holds, if this Aipp fills it. */
  imageIn(dims: Dims | undefined, layout: Layout | undefined, label: string): ImageShape {
    if (!makesFrame(this.options)) return imageShapeOf(dims, layout, label);
    return pixelsOfFrames(imageShapeOf(dims, layout ?? (dims?.[1] === 1 ? "NCHW" : "NHWC"), label), label);
  }

  /** Sizes that the Aipp leaves out are taken from the argument. */
  converterFor({ width, height }: Size): Converter {
    const isStale = this.#model && (this.#model.width !== width || this.#model.height !== height);
    if (this.#converter && !isStale) return this.#converter;
    const converter = makeConverter(fillSizes(this.options, { width, height }));
    checkFilledCrops(this.options, converter.stages);
    this.#converter = converter;
    this.#model = { width, height };
    return this.#converter;
  }

  checkServes({ info, label }: Port): void {
    if (info.kind || info.optional || info.dtype === "string")
      throw invalid(`${label} is not plain numbers, so it cannot have an Aipp`);
    if (info.aipp?.mode === "static") checkBeforeStaticAipp(this.options, info.aipp.format, label);
    if (this.options.inputEdges?.some(Boolean))
      throw new TenonError(
        "UNSUPPORTED",
        `${label} is converted for all of its consumers, so inputEdges cannot choose among them`,
      );
  }

  checkAttached(port: Port): void {
    if (this.options.dynamic) return;
    const [shape, device] = [this.imageIn(port.pattern, port.layout, port.label), deviceOf(port)];
    checkOutput(this.options, { ...shape, dtype: port.dtype, quantization: quantizationOf(port), device });
    if (!shape.width || !shape.height || this.options.items?.length === 0) return;
    const { options, stages } = this.converterFor(shape);
    if (device) deviceParametersOf(options, stages, device);
    const { width, height } = stages;
    // The caller may yet resize an input that can be.
    if ((width !== shape.width || height !== shape.height) && !port.isResizable)
      throw invalid(`${port.label} is ${shape.width}×${shape.height}, but its Aipp gives ${width}×${height}`);
  }

  read(port: Port, value: unknown, native: boolean, attached: Preparer | undefined): Conversion {
    return this.#convert(port, unwrapFrames(value, port.label), native, attached);
  }

  readIfSource(port: Port, value: unknown, native: boolean): Conversion | undefined {
    const frames = unwrapFrames(value, port.label);
    return isFrames(frames) ? this.#convert(port, frames, native, this) : undefined;
  }

  #convert(port: Port, frames: unknown, native: boolean, attached: Preparer | undefined): Conversion {
    const shape = this.imageIn(port.knownDims ?? port.pattern, port.layout, port.label);
    // A run that is native for its outputs' sake must not lose the normalisation.
    const isStored = native && !findLostTerm(itemsOf(this.options), port.dtype);
    const output = {
      ...shape,
      dtype: port.dtype,
      quantization: isStored ? undefined : quantizationOf(port),
      device: deviceOf(port),
    };
    const maxBytes = attached instanceof FramePreparer ? attached.options.maxFrameBytes : undefined;
    const conversion = this.converterFor(shape).read(frames, output, maxBytes);
    if (conversion.isEmpty) return conversion;
    const [count] = conversion.dims;
    if (this.options.items && count > 1 && port.pattern?.[0] === 1)
      throw invalid(
        `${port.label} takes a batch of 1, and the Aipp has ${count} items. Run them one at a time: for (const crop of boxes) await model.run([frame], { aipp: aipp.with({ crop }) })`,
      );
    port.checkDims(conversion.dims);
    return conversion;
  }
}
