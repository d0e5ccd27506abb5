// Inputs that take frames: which Aipp each has, and the native memory from which a run converts them.
import { asList, mapList } from "../../base/check.ts";
import { invalid, show, TenonError } from "../../base/error.ts";
import { SOURCE_PLAN } from "../../ffi/abi.ts";
import type { Session } from "../../ffi/session.ts";
import { type Aipp, converterOf, optionsOf } from "../image/aipp.ts";
import { MAX_BATCH } from "../image/check.ts";
import { type Conversion, checkOutput, type Output, type Plan } from "../image/conversion.ts";
import { checkBeforeStaticAipp, deviceBlockOf } from "../image/device.ts";
import type { AippOptions } from "../image/options.ts";
import { imageShapeOf } from "../image/target.ts";
import { bytesOf } from "../tensor/arrays.ts";
import { contentsOf } from "../tensor/tensor.ts";
import type { Port, Ports } from "./ports.ts";
import { Stage } from "./stage.ts";

/** By input. */
export type Aipps = readonly (Aipp | undefined)[];

/** A flat uint8 Tensor is only bytes, so it can hold frames. One with rows has a frame in each. */
export function unwrapFrames(value: unknown, port: Port): unknown {
  const contents = contentsOf(value);
  if (contents?.dtype !== "uint8" || ![1, 2].includes(contents.dims.length)) return value;
  const [bytes, [rows, length]] = [bytesOf(contents.data(port.label) as Uint8Array), contents.dims];
  if (length === undefined) return bytes;
  if (rows > MAX_BATCH) throw new TenonError("LIMIT_EXCEEDED", `A batch has at most ${MAX_BATCH} frames, got ${rows}`);
  return Array.from({ length: rows }, (_, row) => bytes.subarray(row * length, (row + 1) * length));
}

export function checkAipps(value: unknown): Aipp[] {
  return mapList(asList(value), "aipp", (aipp) => {
    if (!optionsOf(aipp)) throw invalid(`aipp must be an Aipp or an array of them, got ${show(aipp)}`);
    return aipp as Aipp;
  });
}

export function checkServes(aipp: Aipp, port: Port): void {
  if (port.packed) throw invalid(`${port.label} is not plain numbers, so it cannot have an Aipp`);
  const compiled = port.info.aipp;
  if (compiled?.mode === "static") checkBeforeStaticAipp(optionsOf(aipp) as AippOptions, compiled.format, port.label);
  if (optionsOf(aipp)?.inputEdges?.some(Boolean))
    throw new TenonError(
      "UNSUPPORTED",
      `${port.label} is converted for all of its consumers, so inputEdges cannot choose among them`,
    );
}

export function assignAipps(aipps: readonly Aipp[], inputs: Ports): Aipps {
  const assigned: Aipp[] = [];
  for (const aipp of aipps) {
    const port = inputs.get(optionsOf(aipp)?.input ?? 0);
    if (assigned[port.index]) throw invalid(`${port.label} is given two Aipps; name each one's input`);
    checkServes(aipp, port);
    assigned[port.index] = aipp;
  }
  return assigned;
}

function shapeOf(port: Port, dims = port.pattern): ReturnType<typeof imageShapeOf> {
  return imageShapeOf(dims, port.layout, port.label);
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

/** Finds out as a model loads, rather than at its first frame, that an Aipp does not suit its input. */
export function checkAttached(aipps: Aipps, inputs: Ports): void {
  for (const port of inputs.list) {
    const aipp = aipps[port.index];
    const shape = aipp && !optionsOf(aipp)?.dynamic ? shapeOf(port) : undefined;
    if (!aipp || !shape) continue;
    checkOutput(optionsOf(aipp) as AippOptions, { ...shape, dtype: port.dtype, quantization: quantizationOf(port) });
    if (!shape.width || !shape.height) continue;
    const [{ options, stages }, device] = [converterOf(aipp, shape), deviceOf(port)];
    if (device) deviceBlockOf(options, stages, device);
    const { width, height } = stages;
    // The caller may yet resize an input that can be.
    if ((width !== shape.width || height !== shape.height) && !port.isResizable)
      throw invalid(`${port.label} is ${shape.width}×${shape.height}, but its Aipp gives ${width}×${height}`);
  }
}

/** `aipp` is the run's own or else the attached one, and `dims` the input's shape if it is known. */
export function readFrames(
  port: Port,
  frames: unknown,
  aipp: Aipp,
  attached: Aipp | undefined,
  dims: Port["pattern"],
  native: boolean,
): Conversion {
  const shape = shapeOf(port, dims);
  const output = {
    ...shape,
    dtype: port.dtype,
    quantization: native ? undefined : quantizationOf(port),
    device: deviceOf(port),
  };
  const conversion = converterOf(aipp, shape).read(frames, output, optionsOf(attached)?.maxFrameBytes);
  port.checkDims(conversion.dims);
  return conversion;
}

/** Fills the stage of an input whose frames the device converts. Returns how many bytes that took. */
export function packFrames(conversion: Conversion, stage: Stage): number {
  const { sentBytes } = conversion;
  conversion.packTo(stage.array(sentBytes) as Uint8Array);
  return sentBytes;
}

/** One input's image source (shim/tenon.h). */
export class ImageStage {
  readonly #source: Stage;
  readonly #pixels: Stage;
  #plan: Plan | undefined;

  constructor(session: Session) {
    this.#source = new Stage(session, "float64");
    this.#pixels = new Stage(session, "uint8");
  }

  /** The last one that was given. */
  get plan(): Plan | undefined {
    return this.#plan;
  }

  /** Returns the source's block. Only a run on this thread, `atOnce`, can read the caller's frames where they are. */
  hold(conversion: Conversion, atOnce: boolean): number {
    const { plan, frameBytes } = conversion;
    const numbers = this.#source.array(SOURCE_PLAN + plan.numbers.length) as Float64Array;
    if (plan !== this.#plan) numbers.set(plan.numbers, SOURCE_PLAN);
    this.#plan = plan;
    if (!atOnce) conversion.copyTo(this.#pixels.array(frameBytes) as Uint8Array);
    numbers.set(atOnce ? [0, conversion.locate(), frameBytes] : [this.#pixels.handle, 0, frameBytes]);
    return this.#source.handle;
  }
}
