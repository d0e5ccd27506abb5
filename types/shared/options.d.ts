// `npm run format` generates this file from src/.
import { TensorKey } from './tensor.js';

/** Packed formats are named by their bytes in memory; an A is dropped. The last four are Ascend's names. */
type FrameFormat = "NV12" | "NV21" | "I420" | "YUYV" | "RGB" | "BGR" | "RGBA" | "BGRA" | "ARGB" | "ABGR" | "GRAY" | "YUV420SP_U8" | "XRGB8888_U8" | "RGB888_U8" | "YUV400_U8";
/** A colour conversion by name. */
interface CscPreset {
    /** "NV12" and "NV21" make a frame of bytes, with the shape [n, 1.5 × height, width, 1]. */
    to: "RGB" | "BGR" | "GRAY" | "YUV" | "YVU" | "NV12" | "NV21";
    /** Of the YUV side, where the other is RGB; "bt601", with narrow range, by default. "jpeg" is "bt601-full". */
    standard?: "bt601" | "bt601-full" | "jpeg" | "bt709" | "bt709-full";
}
/** out = clamp(((matrix × (in − inputBias) + 128) >> 8) + outputBias). */
interface CscMatrix {
    /** Nine 16-bit integers, row by row, in which 256 is 1. */
    matrix: readonly number[];
    /** Applies only to a YUV frame; zeros by default. */
    inputBias?: readonly number[];
    /** Applies only to an RGB frame; zeros by default. */
    outputBias?: readonly number[];
}
/** One number for all channels, or one for each output channel. A fourth goes only to Ascend's parameter block. */
type PerChannel = number | readonly number[];
/** A window on the frame. It may have fractions, and what of it is outside the frame is padding. A detection is one. */
interface Crop {
    x?: number;
    y?: number;
    width?: number;
    height?: number;
    /** Turns the window clockwise about its centre, in radians. */
    angle?: number | undefined;
}
/** What can differ between the items of a batch. A width or a height that is left out is the model input's. */
interface AippItem {
    crop?: Crop;
    resize?: {
        width?: number;
        height?: number;
        /** "crop" fills the size from the centre, and "letterbox" pads up to it. "stretch" by default. */
        fit?: "stretch" | "crop" | "letterbox";
        /** With "crop": how much of the largest centred window to keep, such as 0.875; 1 by default. */
        fraction?: number;
        /** "bilinear", the default, is OpenCV's. "antialias" is Pillow's bilinear, and "bicubic" Pillow's bicubic. */
        filter?: "bilinear" | "antialias" | "bicubic";
    };
    /** A value is (level − mean − min) × varReci. With none of the three, the levels span an 8-bit input's whole range. */
    mean?: PerChannel;
    min?: PerChannel;
    varReci?: PerChannel;
    padding?: {
        top?: number;
        bottom?: number;
        left?: number;
        right?: number;
        /** Written as it is, with no normalising; 0 by default. */
        value?: number;
        /** Instead of `value`: levels from 0 to 255, normalised as pixels are. A letterbox has 114 by default. */
        color?: PerChannel;
    };
}
/** Options of an `Aipp`. */
interface AippOptions extends AippItem {
    /** Needed unless `dynamic`. */
    format?: FrameFormat;
    /** A frame is this many pixels wide. */
    width?: number;
    height?: number;
    /** Bytes from one row to the next, in the first plane. */
    stride?: number;
    /** The same in the chroma planes of NV12, NV21 and I420. By default it is `stride`, or half of that in I420. */
    chromaStride?: number;
    /** Rows from the first plane to the second, where that is more than the height. */
    heightStride?: number;
    /** Exchanges R and B, or U and V. */
    swapRbUv?: boolean;
    /** Moves the first of a pixel's four bytes to the end. */
    swapAx?: boolean;
    /** A YUV frame needs one. Without it, an RGB or a grey frame's channels pass through. */
    csc?: CscPreset | CscMatrix;
    /** A batch, which may be empty. Each entry replaces those options above that it names. */
    items?: readonly AippItem[];
    /** Refuses what Huawei's chips would. */
    strict?: boolean;
    /** As on Ascend, a YUV frame needs no `csc` and a number may have no effect. Config files and parameter blocks set it. */
    ascendRules?: boolean;
    /** The model input that it is for; the first by default. */
    input?: TensorKey;
    /** Which of that input's consumers it is for, on Ascend. Elsewhere it must be absent or [0]. */
    inputEdges?: readonly number[];
    /** It has no parameters of its own: each run brings an Aipp. */
    dynamic?: boolean;
    /** The most bytes of frames that a run may bring. */
    maxFrameBytes?: number;
}

export type { AippItem, AippOptions, Crop, CscMatrix, CscPreset, FrameFormat };
