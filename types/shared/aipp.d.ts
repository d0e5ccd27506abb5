// `npm run format` generates this file from src/.
/// <reference lib="esnext.disposable" />
import { Preprocessor, TensorInfo, Frames, Layout, Quantization } from './arrays.js';
import { Tensor } from './tensor.js';
import { AippOptions } from './options.js';

type ImageDType = "float32" | "float16" | "uint8" | "int8" | "uint16" | "int16";
/** Options of `Aipp.apply`. */
interface ApplyOptions<D extends ImageDType = ImageDType> {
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
interface Point {
    readonly x: number;
    readonly y: number;
}
/** A rectangle, from its top left corner. */
interface Box extends Point {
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
declare class Aipp implements Preprocessor {
    #private;
    /**
     * Checks the options. What depends on the model's input is checked as the model loads or runs.
     *
     * @throws `INVALID_ARGUMENT` if an option is unknown, out of range, at odds with another, or would have no effect.
     * @throws `UNSUPPORTED` if `strict` is set and Huawei's chips lack a feature that the options use.
     * @throws `LIMIT_EXCEEDED` if the output would be too large.
     */
    constructor(options: AippOptions);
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
    static parse(config: string | Uint8Array, options?: {
        strict?: boolean;
    }): Aipp;
    /** Reads a config as `parse` does, and gives an Aipp for each of its `aipp_op` blocks. */
    static parseAll(config: string | Uint8Array, options?: {
        strict?: boolean;
    }): Aipp[];
    /**
     * Reads Ascend's binary block of dynamic parameters, `kAippDynamicPara`.
     *
     * @throws `INVALID_ARGUMENT` if the block is malformed.
     * @throws `UNSUPPORTED` if it asks for a format, a rotation or a kind of padding that Tenon lacks.
     */
    static fromBlock(block: Uint8Array): Aipp;
    /** The options as they were given, frozen. They are plain data, so they can be stored or sent to a Worker. */
    get options(): Readonly<AippOptions>;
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
    with(changes: AippOptions): Aipp;
    /**
     * Gives a new Aipp in which the sizes that were left out are those of a model's input, such as `model.inputs[0]`. A
     * run does this itself. `apply` and `toSource` have no model, so they need it done first.
     *
     * @throws `INVALID_ARGUMENT` if the input is not a picture, or does not fix a size that is needed.
     */
    fittedTo(input: Pick<TensorInfo, "shape" | "layout">): Aipp;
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
    apply<D extends ImageDType = "float32">(frames: Frames | Tensor<"uint8">, options?: ApplyOptions<D>): Tensor<D>;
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
    toSource<Found extends Point>(found: Found, item?: number): Found extends Box ? Found & {
        angle?: number;
    } : Found;
    /**
     * Writes Ascend's binary block of dynamic parameters, `kAippDynamicPara`: 64 bytes, and 96 for each item. It rounds
     * `min` and `varReci` to float16. No block has been tried on a real chip.
     *
     * @throws `UNSUPPORTED` if the Aipp pads with anything but 0, or uses a feature that `strict` refuses.
     */
    toBlock(): Uint8Array;
}

export { Aipp };
export type { ApplyOptions, Box, Point };
