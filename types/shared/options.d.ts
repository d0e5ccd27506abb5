// `npm run format` generates this file from src/.
/// <reference lib="esnext.disposable" />
import { TensorKey } from './tensor.js';

/**
 * How a frame's bytes are arranged. A packed format is named by the order of a pixel's bytes, and its A is dropped. The
 * last four are Ascend's names for "NV12", "RGBA", "RGB" and "GRAY".
 */
type FrameFormat = "NV12" | "NV21" | "I420" | "YUYV" | "RGB" | "BGR" | "RGBA" | "BGRA" | "ARGB" | "ABGR" | "GRAY" | "YUV420SP_U8" | "XRGB8888_U8" | "RGB888_U8" | "YUV400_U8";
/** A colour conversion by name, such as `{ to: "RGB" }`. The coefficients are Ascend's. */
interface CscPreset {
    /**
     * The channels that the model wants.
     *
     * - "GRAY" is one channel: a YUV frame's Y, or 76, 150 and 30 parts in 256 of R, G and B.
     * - "RGB" repeats a grey frame's one channel, and "YUV" keeps a YUV frame's three.
     * - "NV12" and "NV21" make a frame's bytes, as uint8 of the shape [n, 1.5 × height, width, 1]. Both sides must be
     *   even, each U and V is the mean of four pixels', and a single number for the padding is a grey.
     */
    to: "RGB" | "BGR" | "GRAY" | "YUV" | "YVU" | "NV12" | "NV21";
    /**
     * The YUV side's standard, only for a change between YUV and RGB. The default is "bt601", which has a narrow range.
     * "jpeg" is another name for "bt601-full".
     */
    standard?: "bt601" | "bt601-full" | "jpeg" | "bt709" | "bt709-full";
}
/**
 * A colour conversion by its numbers: out = clamp(((matrix × (in − inputBias) + 128) >> 8) + outputBias, 0, 255).
 *
 * Chroma is repeated, and not interpolated. The rounding is that of Huawei's software operator. Huawei does not
 * document how its chips round, so allow a difference of one level from a device.
 */
interface CscMatrix {
    /** Nine 16-bit integers, row by row, in which 256 is 1. If only the first row is set, it can feed a grey input. */
    matrix: readonly number[];
    /** Applies only to a YUV frame; zeros by default. */
    inputBias?: readonly number[];
    /** Applies only to an RGB frame; zeros by default. */
    outputBias?: readonly number[];
}
/** One number for all channels, or one for each output channel. A fourth goes only to Ascend's parameter block. */
type PerChannel = number | readonly number[];
/**
 * A window on the frame, in pixels. A detection is a crop as it is.
 *
 * The numbers may have fractions, and with no `resize` the output then has the nearest whole size. Pixels whose centres
 * are outside the frame become padding, so nothing shifts or stretches. A side under one pixel grows to one.
 *
 * A crop with fractions or an angle blends with the pixels around it. With the "bilinear" filter it is within one level
 * of OpenCV's `warpAffine`. The other filters first make a turned crop upright, and then shrink it.
 */
interface Crop {
    /** The left edge; 0 by default. */
    x?: number;
    /** The top edge; 0 by default. */
    y?: number;
    /**
     * By default this is the rest of the frame if there is a `resize`, and otherwise the model's width less any padding.
     */
    width?: number;
    /** Its default follows the same rule as that of `width`. */
    height?: number;
    /** Turns the window clockwise about its centre, in radians from −2π to 2π. The output is upright. */
    angle?: number | undefined;
}
/** The stages that can differ between the items of a batch. */
interface AippItem {
    /** The part of the frame to use. */
    crop?: Crop;
    /** Scales the picture. A `width` or a `height` that is left out is that of the model's input, less any padding. */
    resize?: {
        width?: number;
        height?: number;
        /**
         * What to do when the proportions differ. "stretch", the default, fills the size regardless. "crop" cuts the
         * picture about its centre. "letterbox" keeps all of the picture, centres it, and pads the rest.
         */
        fit?: "stretch" | "crop" | "letterbox";
        /** With the fit "crop", this much of the centred window is kept; 1 by default. Classifiers often use 0.875. */
        fraction?: number;
        /**
         * Each filter is within one level of the one that it follows.
         *
         * - "bilinear", the default and the fastest, is OpenCV's `INTER_LINEAR`. Detectors are trained on it.
         * - "antialias" is Pillow's `BILINEAR`, which averages as it shrinks. Most classifiers are trained on it or the
         *   next.
         * - "bicubic" is Pillow's `BICUBIC`. Tenon always resizes the rows first. Pillow 13 starts with the columns when
         *   the height shrinks over twice as much as the width, and can then differ by several levels at hard edges.
         */
        filter?: "bilinear" | "antialias" | "bicubic";
    };
    /**
     * Each value is (level − mean − min) × varReci, where a level is from 0 to 255. Each of the three is one number, or
     * an array by output channel.
     *
     * With none of the three, the levels span an 8-bit input's whole range, which suits most quantised models. A
     * normalisation that would saturate about half of the 256 levels, or more, is refused.
     */
    mean?: PerChannel;
    /** It is subtracted after `mean`; 0 by default. */
    min?: PerChannel;
    /** The factor, which is 1 over the standard deviation; 1 by default. */
    varReci?: PerChannel;
    /** Pixels to add at each side. Its `value` or `color` also fills a letterbox's bars, and a crop outside the frame. */
    padding?: {
        top?: number;
        bottom?: number;
        left?: number;
        right?: number;
        /** It is written as it is, with no normalising; 0 by default. */
        value?: number;
        /** Levels from 0 to 255, in place of `value`. They are normalised as pixels are. A letterbox has 114 by default. */
        color?: PerChannel;
    };
}
/**
 * Options of an `Aipp`. They describe the frame, and the stages that turn it into an input. The stages come in the
 * order `crop`, the swaps, `csc`, `resize`, normalising and `padding`, and each may be left out.
 */
interface AippOptions extends AippItem {
    /** The frame's format. It is required unless the Aipp is `dynamic`. */
    format?: FrameFormat;
    /**
     * The frame's width in pixels, at most 16,384. A YUV frame with an odd side has chroma for the next even one, as from
     * ffmpeg.
     */
    width?: number;
    /** The frame's height in pixels, at most 16,384. */
    height?: number;
    /** Bytes from one row to the next, in the first plane. A single frame may lack the padding after its last row. */
    stride?: number;
    /**
     * Bytes from one row of chroma to the next, in NV12, NV21 and I420. The default is `stride`, or half of that in I420.
     */
    chromaStride?: number;
    /** The rows that the first plane takes up, such as a decoder's 1088 for a height of 1080. */
    heightStride?: number;
    /** Exchanges R and B, or U and V. */
    swapRbUv?: boolean;
    /** Moves the first of a pixel's four bytes to the end. */
    swapAx?: boolean;
    /** The colour conversion. A YUV frame needs one. Without it, an RGB or a grey frame keeps its channels. */
    csc?: CscPreset | CscMatrix;
    /**
     * Makes a batch of up to 4,096. Each entry replaces the stages that it names, and all must come to one size. The
     * items share one frame, or have one each.
     *
     * An empty list gives a batch of 0. A run then skips the model, and each output has 0 for its first dimension.
     */
    items?: readonly AippItem[];
    /**
     * Refuses whatever no Huawei chip could do. An Aipp must then keep within these limits:
     *
     * - The frame has one of Ascend's four formats or their swaps, and no stride. It is 2 to 4,096 wide and up to 4,096
     *   high.
     * - A YUV frame has even sides, and its crop an even origin.
     * - A crop is whole pixels inside the frame, with no angle.
     * - A resize, which only phones have, is bilinear and by 1/16 to 16. Its sides are 16 to 4,096, and its result is at
     *   most 1,920 wide.
     * - Padding is a `value`, and up to 32 a side. The output is at most 4,096 wide.
     * - `mean` is whole, and it and `min` are from 0 to 255. `varReci` fits float16, and a matrix is from −32,677 to
     *   32,676.
     * - A batch has at most 127 items.
     */
    strict?: boolean;
    /**
     * Follows Ascend where Tenon would refuse. A YUV frame then needs no `csc`, plain int8 is the level less `mean` even
     * if that saturates, and a number that the output has no use for is ignored. `Aipp.parse` and `Aipp.fromBlock` set
     * it.
     */
    ascendRules?: boolean;
    /** The model's input that this Aipp is for; the first by default. */
    input?: TensorKey;
    /** Which of that input's consumers it is for, on Ascend. Elsewhere it must be absent or [0]. */
    inputEdges?: readonly number[];
    /** The Aipp has no parameters of its own, so each run must bring another, as with Ascend's `aipp_mode: dynamic`. */
    dynamic?: boolean;
    /** The most bytes of frames that a run may bring. */
    maxFrameBytes?: number;
}

export type { AippItem, AippOptions, Crop, CscMatrix, CscPreset, FrameFormat };
