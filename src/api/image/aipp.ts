import { checkBoolean, checkOptions, checkRecord, ifGiven } from "../../base/check.ts";
import { about, invalid, show } from "../../base/error.ts";
import { onDemand } from "../../base/on-demand.ts";
import type { Frames } from "../interpreter/prepared.ts";
import { type Preprocessor, preparerOf, registerPreparer } from "../interpreter/prepared.ts";
import type { TensorInfo } from "../model/info.ts";
import { asBytes } from "../tensor/arrays.ts";
import { Contents } from "../tensor/contents.ts";
import { ARRAY_TYPES, checkDType, type NumericDType } from "../tensor/dtype.ts";
import { checkLayoutName, type Layout } from "../tensor/layout.ts";
import { checkQuantization, type Quantization } from "../tensor/quantize.ts";
import { checkShape, sameDims, showShape } from "../tensor/shape.ts";
import { contentsOf, type Tensor, tensorOf } from "../tensor/tensor.ts";
import type { AippOptions } from "./options.ts";
import type { FramePreparer } from "./preparer.ts";

const preparers = onDemand<typeof import("./preparer.ts")>(import.meta.url, () => require("./preparer.ts"));
const configFiles = onDemand<typeof import("./config.ts")>(import.meta.url, () => require("./config.ts"));
const parameters = onDemand<typeof import("./parameters.ts")>(import.meta.url, () => require("./parameters.ts"));
const mapping = onDemand<typeof import("./to-source.ts")>(import.meta.url, () => require("./to-source.ts"));

type ImageDType = "float32" | "float16" | "uint8" | "int8" | "uint16" | "int16";

/** Options of `Aipp.apply`. */
export interface ApplyOptions<D extends ImageDType = ImageDType> {
  /**
   * The default is that of `into`, or else float32, or uint8 for NV12 and NV21.
   *
   * - float16 rounds its parameters and each step to float16, as Ascend does.
   * - Plain uint8 is the level, and takes no normalisation.
   * - Plain int8 is the level less `mean`, or less 128 if there is none. It takes no `min` or `varReci`.
   * - uint16 and int16 need `quantization`.
   */
  dtype?: D;
  /** The default is that of `into`, or else NCHW, or NHWC for NV12 and NV21. */
  layout?: Layout;
  /**
   * Quantises the normalised values, and a padding `value`. With no normalisation, 8-bit levels span the type's whole
   * range.
   */
  quantization?: Quantization;
  /** A tensor of the output's shape to write to. */
  into?: Tensor<D>;
}

/** Coordinates are continuous: pixel (0, 0) covers 0 to 1. */
export interface Point {
  readonly x: number;
  readonly y: number;
}

/** A rectangle, from its top left corner. */
export interface Box extends Point {
  readonly width: number;
  readonly height: number;
}

/**
 * Turns a camera's frames into a model's input, in one native pass and on any backend. An Aipp never changes, and needs
 * no closing. The name is that of Huawei's AI Preprocessing, whose config files it reads.
 *
 * @example
 * ```ts
 * import { Aipp, Interpreter } from "tenon";
 *
 * const aipp = new Aipp({ format: "NV12", width: 1920, height: 1080, csc: { to: "RGB" }, resize: { fit: "crop" } });
 * await using model = await Interpreter.open("model.onnx", { aipp });
 * const frame = new Uint8Array(1920 * 1080 * 1.5);
 * const results = await model.run([frame]);
 * ```
 */
export class Aipp implements Preprocessor {
  readonly #preparer: FramePreparer;

  /**
   * Checks the options. What depends on the model's input is checked as the model loads or runs.
   *
   * @throws `INVALID_ARGUMENT` if an option is unknown, out of range, at odds with another, or would have no effect.
   * @throws `UNSUPPORTED` if `strict` is set and Huawei's chips lack a feature that the options use.
   * @throws `LIMIT_EXCEEDED` if the output would be too large.
   */
  constructor(options: AippOptions) {
    this.#preparer = new (preparers().FramePreparer)(this, options);
    registerPreparer(this.#preparer);
  }

  /**
   * Reads an Ascend config that has one `aipp_op`. The config is in protobuf's text syntax, as UTF-8 or as UTF-16 with
   * a byte-order mark.
   *
   * Absent fields have the converter's defaults, so with `csc_switch` and no matrix, YUV becomes **BGR**. A size of 0
   * is one that is left out, and the numbers of a stage that is switched off have no effect. A dynamic config's
   * `max_src_image_size` becomes `maxFrameBytes`. The phones' `crop_func { … }` dialect is not read.
   *
   * @throws `INVALID_ARGUMENT` for a fault in the config, with its line and field.
   * @throws `UNSUPPORTED` for rotation, `single_line_mode`, `cpadding_value`, or a format other than Ascend's four and
   * `YUYV_U8`.
   * @throws `LIMIT_EXCEEDED` if the config is over 1 MiB.
   * @example
   * ```ts
   * import { Aipp } from "tenon";
   *
   * const aipp = Aipp.parse("aipp_op { aipp_mode: static input_format: YUV420SP_U8 csc_switch: true }");
   * ```
   */
  static parse(config: string | Uint8Array, options?: { strict?: boolean }): Aipp {
    const all = Aipp.parseAll(config, options);
    if (all.length === 1) return all[0];
    throw invalid(`The config has ${all.length} aipp_op blocks, one for each input; Aipp.parseAll gives them all`);
  }

  /** Reads a config as `parse` does, and gives an Aipp for each of its `aipp_op` blocks. */
  static parseAll(config: string | Uint8Array, options?: { strict?: boolean }): Aipp[] {
    const strict = ifGiven(checkOptions(options, ["strict"], "Aipp.parse").strict, (value) =>
      checkBoolean(value, "strict"),
    );
    const source = typeof config === "string" ? config : asBytes(config);
    if (source === undefined) throw invalid(`An AIPP config must be text or bytes, got ${show(config)}`);
    return configFiles()
      .readAippConfig(source, strict)
      .map(({ options, line }) => {
        try {
          return new Aipp({ ...options, strict, ascendRules: true });
        } catch (error) {
          throw about(`line ${line}: aipp_op`, error);
        }
      });
  }

  /**
   * Reads Ascend's binary block of dynamic parameters, `kAippDynamicPara`.
   *
   * @throws `INVALID_ARGUMENT` if the block is malformed.
   * @throws `UNSUPPORTED` if it asks for a format, a rotation or a kind of padding that Tenon lacks.
   */
  static fromBlock(block: Uint8Array): Aipp {
    const bytes = asBytes(block);
    if (!bytes) throw invalid(`A parameter block must be bytes, got ${show(block)}`);
    return new Aipp({ ...parameters().readParameters(bytes), ascendRules: true });
  }

  /** The options as they were given, frozen. They are plain data, so they can be stored or sent to a Worker. */
  get options(): Readonly<AippOptions> {
    return this.#preparer.options;
  }

  /**
   * Gives a new Aipp in which each option that is named is replaced. `undefined` removes one.
   *
   * @throws `INVALID_ARGUMENT` and the rest, as the constructor does.
   * @example
   * ```ts
   * import { Aipp } from "tenon";
   *
   * const whole = new Aipp({ format: "RGB", width: 640, height: 480, resize: { width: 112, height: 112 } });
   * const face = whole.with({ crop: { x: 200, y: 80, width: 160, height: 160 } });
   * ```
   */
  with(changes: AippOptions): Aipp {
    const options: Record<string, unknown> = { ...this.#preparer.options };
    for (const key in checkRecord(changes, "The changes to an Aipp"))
      Object.defineProperty(options, key, { value: changes[key as keyof AippOptions], enumerable: true });
    return new Aipp(options);
  }

  /**
   * Gives a new Aipp in which the sizes that were left out are those of a model's input, such as `model.inputs[0]`. A
   * run does this itself. `apply` and `toSource` have no model, so they need it done first.
   *
   * @throws `INVALID_ARGUMENT` if the input is not a picture, or does not fix a size that is needed.
   */
  fittedTo(input: Pick<TensorInfo, "shape" | "layout">): Aipp {
    const { shape, layout } = checkRecord(input, "A model's input");
    const dims = ifGiven(shape, (value) => checkShape(value, "The input's shape", -1));
    return new Aipp(
      this.#preparer.converterFor(this.#preparer.imageIn(dims, ifGiven(layout, checkLayoutName), "The input")).options,
    );
  }

  /**
   * Converts frames on the calling thread. The tensor is float32 of the shape [n, c, h, w] unless the options say
   * otherwise. As in a run, frames can also be a flat uint8 Tensor, or one with a frame in each row.
   *
   * @throws `INVALID_ARGUMENT` if a frame has the wrong number of bytes, a size is still left out, the dtype cannot
   * hold the normalised values, or `into` does not fit.
   * @throws `UNSUPPORTED` for a dtype that an Aipp does not make.
   * @throws `LIMIT_EXCEEDED` for over 4,096 frames, or more bytes than `maxFrameBytes`.
   * @example
   * ```ts
   * import { Aipp } from "tenon";
   *
   * const aipp = new Aipp({ format: "RGB", width: 640, height: 480, resize: { width: 224, height: 224 } });
   * const tensor = aipp.apply(new Uint8Array(640 * 480 * 3), { layout: "NHWC" });
   * tensor.shape; // [1, 224, 224, 3]
   * ```
   */
  apply<D extends ImageDType = "float32">(frames: Frames | Tensor<"uint8">, options?: ApplyOptions<D>): Tensor<D> {
    const {
      dtype: named,
      layout: order,
      quantization,
      into,
    } = checkOptions(options, ["dtype", "layout", "quantization", "into"], "apply");
    const target = contentsOf(into);
    if (into !== undefined && !target) throw invalid(`into must be a Tensor, got ${show(into)}`);
    const usual = this.#preparer.usualOutput;
    const dtype = ifGiven(named, checkDType) ?? target?.dtype ?? usual.dtype;
    const layout = ifGiven(order, checkLayoutName) ?? target?.layout ?? usual.layout;
    const shape = target && this.#preparer.imageIn(target.dims, layout, "The tensor in into");
    const output = { ...shape, dtype, layout, quantization: ifGiven(quantization, checkQuantization) };
    const conversion = this.#preparer
      .converterFor(shape ?? {})
      .read(preparers().unwrapFrames(frames, "The frames' tensor"), output);
    const { dims, length } = conversion;
    if (
      target &&
      !(
        target.dtype === dtype &&
        sameDims(target.dims, dims) &&
        target.length === length &&
        (target.layout ?? layout) === layout
      )
    ) {
      const given = `${target.dtype} ${showShape(target.dims)} ${target.layout ?? "with no layout"}`;
      throw invalid(`The Aipp gives ${dtype} ${showShape(dims)} ${layout}, but the tensor in into is ${given}`);
    }
    const result = target ?? Contents.allocate(dtype, dims, layout, false);
    conversion.convertTo(
      result.locate("The tensor in into"),
      length * ARRAY_TYPES[dtype as NumericDType].BYTES_PER_ELEMENT,
    );
    return (into ?? tensorOf(result)) as Tensor<D>;
  }

  /**
   * Maps something that a model found in this Aipp's output back to the frame, and keeps its other properties. `item`
   * is its place in a batch.
   *
   * - A point, `{ x, y }`, keeps its place even if that is outside the frame.
   * - A box is cut to what the output shows. Through a turned crop it gains an `angle` instead.
   * - A box with an `angle` is not cut. Under an unequal stretch it keeps its centre, its area and the side along its
   *   width.
   * - A mask, `{ x, y, width, height, data }`, becomes one of the frame's whole pixels. A `Uint8Array` takes the
   *   nearest value, and a `Float32Array` is blended.
   * - A detection has its box, its `keypoints` and its `mask` mapped.
   *
   * @throws `INVALID_ARGUMENT` if a coordinate is not finite, or if the Aipp still has a size left out.
   * @example
   * ```ts
   * import { Aipp } from "tenon";
   *
   * const aipp = new Aipp({ format: "RGB", width: 640, height: 480, resize: { width: 320, height: 240 } });
   * aipp.toSource({ x: 10, y: 20 }); // { x: 20, y: 40 }
   * ```
   */
  toSource<Found extends Point>(found: Found, item = 0): Found extends Box ? Found & { angle?: number } : Found {
    return mapping().toSource(this, found, item) as never;
  }

  /**
   * Writes Ascend's binary block of dynamic parameters, `kAippDynamicPara`: 64 bytes, and 96 for each item. It rounds
   * `min` and `varReci` to float16. No block has been tried on a real chip.
   *
   * @throws `UNSUPPORTED` if the Aipp pads with anything but 0, or uses a feature that `strict` refuses.
   */
  toBlock(): Uint8Array {
    const { options, stages } = this.#preparer.converterFor({});
    return parameters().writeParameters(options, stages);
  }
}

/** Gives the options of an Aipp, and undefined for any other value. */
export function optionsOf(value: unknown): AippOptions | undefined {
  const preparer = preparerOf(value);
  return preparer && preparer instanceof preparers().FramePreparer ? preparer.options : undefined;
}
