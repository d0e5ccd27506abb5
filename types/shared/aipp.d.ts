// `npm run format` generates this file from src/.
import { Preprocessor, TensorInfo, Frames, Layout, Quantization } from './arrays.js';
import { Tensor } from './tensor.js';
import { AippOptions } from './options.js';

type ImageDType = "float32" | "float16" | "uint8" | "int8" | "uint16" | "int16";
/** Options of `Aipp.apply`. */
interface ApplyOptions<D extends ImageDType = ImageDType> {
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
interface Point {
    readonly x: number;
    readonly y: number;
}
/** A rectangle, from its top left corner. */
interface Box extends Point {
    readonly width: number;
    readonly height: number;
}
/** How to turn a camera's frames into a model's input. It never changes, and holds no resource. */
declare class Aipp implements Preprocessor {
    #private;
    constructor(options: AippOptions);
    /** Reads the text or the bytes of an Ascend config that has one `aipp_op`. */
    static parse(config: string | Uint8Array, options?: {
        strict?: boolean;
    }): Aipp;
    static parseAll(config: string | Uint8Array, options?: {
        strict?: boolean;
    }): Aipp[];
    /** Reads Ascend's binary block of dynamic parameters. */
    static fromBlock(block: Uint8Array): Aipp;
    /** As they were given, frozen. They are plain data, so they can be stored or sent to a Worker. */
    get options(): Readonly<AippOptions>;
    /** A new Aipp in which each option that is named is replaced; undefined removes one. */
    with(changes: AippOptions): Aipp;
    /** A new Aipp in which the sizes that were left out are those of a model's input. */
    fittedTo(input: Pick<TensorInfo, "shape" | "layout">): Aipp;
    /** Converts on this thread, to a tensor [n, c, h, w], or [n, h, w, c] in NHWC. */
    apply<D extends ImageDType = "float32">(frames: Frames, options?: ApplyOptions<D>): Tensor<D>;
    /**
     * Where a point, a box, a mask or a whole detection in an item's output is in its frame. Its other properties are kept.
     * An upright box is cut to what the item shows, and any box gains the angle of a turned crop.
     */
    toSource<Found extends Point>(found: Found, item?: number): Found extends Box ? Found & {
        angle?: number;
    } : Found;
    /** Ascend's binary block of dynamic parameters. It rounds min and varReci to float16. */
    toBlock(): Uint8Array;
}

export { Aipp };
export type { ApplyOptions, Box, Point };
