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
  /** The default is that of `into`, or else float32; NV12 is uint8. The 16-bit integers need `quantization`. */
  dtype?: D;
  /** The default is that of `into`, or else NCHW; NV12 is NHWC. */
  layout?: Layout;
  /** Makes integers of the normalised values. Without it, uint8 is the level and int8 the level less the mean, or less 128. */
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

/** How to turn a camera's frames into a model's input. It never changes, and holds no resource. */
export class Aipp implements Preprocessor {
  readonly #preparer: FramePreparer;

  constructor(options: AippOptions) {
    this.#preparer = new (preparers().FramePreparer)(this, options);
    registerPreparer(this.#preparer);
  }

  /** Reads the text or the bytes of an Ascend config that has one `aipp_op`. */
  static parse(config: string | Uint8Array, options?: { strict?: boolean }): Aipp {
    const all = Aipp.parseAll(config, options);
    if (all.length === 1) return all[0];
    throw invalid(`The config has ${all.length} aipp_op blocks, one for each input; Aipp.parseAll gives them all`);
  }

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

  /** Reads Ascend's binary block of dynamic parameters. */
  static fromBlock(block: Uint8Array): Aipp {
    const bytes = asBytes(block);
    if (!bytes) throw invalid(`A parameter block must be bytes, got ${show(block)}`);
    return new Aipp({ ...parameters().readParameters(bytes), ascendRules: true });
  }

  /** As they were given, frozen. They are plain data, so they can be stored or sent to a Worker. */
  get options(): Readonly<AippOptions> {
    return this.#preparer.options;
  }

  /** A new Aipp in which each option that is named is replaced; undefined removes one. */
  with(changes: AippOptions): Aipp {
    const options: Record<string, unknown> = { ...this.#preparer.options };
    for (const key in checkRecord(changes, "The changes to an Aipp"))
      Object.defineProperty(options, key, { value: changes[key as keyof AippOptions], enumerable: true });
    return new Aipp(options);
  }

  /** A new Aipp in which the sizes that were left out are those of a model's input. */
  fittedTo(input: Pick<TensorInfo, "shape" | "layout">): Aipp {
    const { shape, layout } = checkRecord(input, "A model's input");
    const dims = ifGiven(shape, (value) => checkShape(value, "The input's shape", -1));
    return new Aipp(
      this.#preparer.converterFor(this.#preparer.imageIn(dims, ifGiven(layout, checkLayoutName), "The input")).options,
    );
  }

  /** Converts on this thread, to a tensor [n, c, h, w], or [n, h, w, c] in NHWC. */
  apply<D extends ImageDType = "float32">(frames: Frames, options?: ApplyOptions<D>): Tensor<D> {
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
    const conversion = this.#preparer.converterFor(shape ?? {}).read(frames, output);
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
   * Where a point, a box, a mask or a whole detection in an item's output is in its frame. Its other properties are kept.
   * An upright box is cut to what the item shows, and any box gains the angle of a turned crop.
   */
  toSource<Found extends Point>(found: Found, item = 0): Found extends Box ? Found & { angle?: number } : Found {
    return mapping().toSource(this, found, item) as never;
  }

  /** Ascend's binary block of dynamic parameters. It rounds min and varReci to float16. */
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
