// `npm run format` generates this file from src/.
import { TypedArray, InvokeOptions, TensorInfo, ModelMetadata } from './client.js';
import { ImageMetadata, ModelSource, BoxMetadata } from './mod.js';
import { AippOptions, FrameFormat, CscPreset } from './mod.js';
import { Interpreter, Results } from './client.js';
import { OpenOptions } from './mod.js';
import { Aipp } from './mod.js';
import { Tensor } from './client.js';
import './shared/runner2.js';

/** The labels, by class, in a label file's text or bytes. A class with no label has "". */
declare function parseLabels(content: string | Uint8Array): string[];
/** `parseLabels` of a file. */
declare function readLabels(file: string | URL): string[];

/** An image's pixels. Without `data`, it is the options that describe this frame to an `Aipp`. */
interface DecodedImage {
    /** Three bytes a pixel, from the top left, with no gap between rows. */
    data: Uint8Array;
    format: "RGB";
    width: number;
    height: number;
}
/** Decodes a file or its bytes to 8-bit sRGB: upright by its EXIF data, and over white where it is transparent. */
declare function readImage(source: string | URL | Uint8Array): Promise<DecodedImage>;

/** A camera's frame, or what `readImage` gives. The fields are those of an Aipp. */
interface Frame extends Pick<AippOptions, "stride" | "heightStride" | "chromaStride"> {
    data: Uint8Array | Uint8ClampedArray | ArrayBuffer;
    format: FrameFormat;
    width: number;
    height: number;
    /** Of a YUV frame's colours; "bt601" by default. */
    standard?: CscPreset["standard"];
}
/** An image file, by its path or its bytes, or a frame. */
type Picture = string | URL | Uint8Array | ArrayBuffer | Frame;

/** A score for each class. A Tensor has them on its channels if it has a layout or is [n, classes, 1, 1], and else on its last axis. */
type Scores = Tensor | TypedArray | readonly number[];
/** A class and its score. */
interface ClassScore {
    classIndex: number;
    score: number;
    /** Present if the classes have names. */
    label?: string;
}
/** Probabilities from logits of any size, for each item of a batch and each pixel of a map. A NaN makes all of its item NaN. */
declare function softmax(scores: Tensor): Tensor<"float32">;
declare function softmax(scores: TypedArray | readonly number[]): Float32Array;
declare function softmax(scores: Scores): Tensor<"float32"> | Float32Array;
/** The `k` best classes, best first. Ties keep their order, and NaN ranks last. A batch needs an `item`. */
declare function topK(scores: Scores, k?: number, options?: {
    item?: number;
}): ClassScore[];

interface Size {
    readonly width: number;
    readonly height: number;
}
/** A point of a pose, such as a left elbow. */
interface Keypoint {
    x: number;
    y: number;
    /** How likely the point is to be visible, if the model says. */
    score?: number;
}
/** The whole pixels under a box. `data` has a byte for each, row by row, which is 1 on the object and 0 off it. */
interface Mask {
    x: number;
    y: number;
    width: number;
    height: number;
    data: Uint8Array;
}
/** An object that a detector found. `x` and `y` are the top left corner of its box. */
interface Detection extends ClassScore {
    x: number;
    y: number;
    width: number;
    height: number;
    /** The box is turned clockwise about its centre by this many radians. */
    angle?: number;
    keypoints?: Keypoint[];
    mask?: Mask;
}

declare const PRESETS: {
    readonly imagenet: Required<Pick<ImageMetadata, "mean" | "std">>;
    readonly inception: {
        readonly mean: readonly [127.5];
        readonly std: readonly [127.5];
    };
    readonly yolo: {
        readonly mean: readonly [0];
        readonly std: readonly [255];
        readonly fit: "letterbox";
    };
    readonly caffe: {
        readonly mean: readonly [103.939, 116.779, 123.68];
        readonly std: readonly [1];
        readonly channelOrder: "BGR";
    };
    readonly pixels: {
        readonly mean: readonly [0];
        readonly std: readonly [1];
    };
};
/** Names a common way to normalise pictures. */
type Preset = keyof typeof PRESETS;
declare const FITS: readonly ["stretch", "crop", "letterbox"];
/** How a model wants its pictures. Each of these replaces what the model says. */
interface PreparationOptions {
    /** A common way to normalise. */
    preset?: Preset;
    /** A value is (level − mean) / std, for levels from 0 to 255. Each is one number, or three in the model's order. */
    mean?: number | readonly number[];
    std?: number | readonly number[];
    /** Whether the model takes blue first. */
    bgr?: boolean;
    fit?: (typeof FITS)[number];
    /** For an input with no fixed size: its side, or its width and height. */
    size?: number | Size;
}
interface Preparation extends Size {
    /** Names what said how to normalise. */
    readonly source: string;
    readonly colours: "RGB" | "BGR" | "GRAY";
    /** The fraction of each side that is used, about the centre. */
    readonly window: number;
    readonly stages: Pick<AippOptions, "resize" | "mean" | "varReci" | "padding">;
}

/** The options that Classifier and Detector both open with. Those of `Interpreter.open` go to it. */
interface PictureModelOptions extends PreparationOptions, Omit<OpenOptions, "aipp"> {
    /** The classes' names, or a file of them. By default they are the model's own. */
    labels?: readonly string[] | string | URL;
}
/** A model that is ready for pictures, with the options that are its purpose's own. */
interface Opened<Own> {
    readonly model: Interpreter;
    readonly isBorrowed: boolean;
    readonly labels: readonly string[] | undefined;
    readonly preparation: Preparation;
    readonly own: Own;
}
declare abstract class PictureModel implements AsyncDisposable {
    #private;
    /** The Interpreter that runs the model. */
    readonly model: Interpreter;
    /** The classes' names, if the options or the model gave any. */
    readonly labels: readonly string[] | undefined;
    /** Names what said how to normalise pictures, such as "the preset imagenet". */
    readonly normalization: string;
    protected constructor({ model, labels, preparation, isBorrowed }: Opened<unknown>);
    /** Closes the model, unless it was borrowed. */
    close(): Promise<void>;
    [Symbol.asyncDispose](): Promise<void>;
    /** Runs the model on a picture, and lends its results to `read`. A frame has been copied when this returns. */
    protected run<T>(picture: unknown, options: InvokeOptions & Pick<AippOptions, "crop"> & {
        outputs?: number[];
    }, read: (results: Results, aipp: Aipp) => T): Promise<T>;
}

interface Top {
    /** How many classes to give; 5 by default. */
    top?: number;
}
/** Options of `Classifier.open`. */
interface ClassifierOptions extends PictureModelOptions, Top {
}
/** Options of `classify`. */
interface ClassifyOptions extends InvokeOptions, Top {
    /** The part of the picture to classify, such as a detection. */
    crop?: AippOptions["crop"];
}
/**
 * Says what is in pictures.
 *
 * @example
 * await using birds = await Classifier.open("birds.tflite");
 * const [{ label, score }] = await birds.classify("parrot.jpg");
 */
declare class Classifier extends PictureModel {
    #private;
    private constructor();
    /** Opens a model's file, or borrows an Interpreter. It throws if nothing says how to normalise pictures. */
    static open(source: ModelSource | Interpreter, options?: ClassifierOptions): Promise<Classifier>;
    /** The best classes with their probabilities, best first. */
    classify(picture: Picture, options?: ClassifyOptions): Promise<ClassScore[]>;
}

/** Options of `nonMaxSuppression`. */
interface SuppressionOptions {
    /** A box goes if its intersection over union with a better one is above this; 0.45 by default. */
    iouThreshold?: number;
    /** Lets a box suppress those of other classes too. */
    classAgnostic?: boolean;
    /** 300 by default. */
    maxDetections?: number;
}
/** The boxes that stay, best first, with ties in their order. One with a NaN or an infinite side is dropped. */
declare function nonMaxSuppression<T extends Detection>(boxes: readonly T[], options?: SuppressionOptions): T[];

type Anchors = readonly (readonly number[])[];
type BoxLayout = NonNullable<BoxMetadata["layout"]>;
type KeypointShape = NonNullable<BoxMetadata["keypoints"]>;
/** An Interpreter is one, and so is what `getModelInfo` or a manager's `describe` gives. */
interface DescribedModel {
    readonly inputs: readonly TensorInfo[];
    readonly metadata: ModelMetadata;
}
/** Which boxes to keep. */
interface SelectionOptions extends SuppressionOptions {
    /** The lowest score to keep; 0.25 by default. */
    minScore?: number;
}
/** What the outputs hold, for a model that does not say and whose values do not show it. */
interface LayoutOptions {
    layout?: BoxLayout;
    /** It is checked against the shape. */
    classCount?: number;
    /** The model has no sigmoid, so its scores are logits. */
    logits?: boolean;
    /** Each box has `count` points, and each point 2 `values`, or 3 with a score. */
    keypoints?: KeypointShape;
    /** Each box ends with its angle. */
    oriented?: boolean;
    /** For YOLOv5's heads, finest first. Each has its anchors' widths and heights in turn, in pixels; COCO's by default. */
    anchors?: Anchors;
    /** For YOLOv5's heads, finest first: the pixels of input to a cell. */
    strides?: readonly number[];
}
/** Options of `decodeDetections`. */
interface DecodeOptions extends SelectionOptions, LayoutOptions {
    /** The model that gave the outputs. Its input's size, its labels and its metadata are then used. */
    model?: DescribedModel;
    /** The size of the model's input, which is needed if coordinates turn out to be fractions of it. */
    inputSize?: Size;
    /** Says that coordinates are fractions, and of what size. */
    normalizedTo?: Size;
    /** Which item of a batch. */
    item?: number;
}
/** Options of `decodeYoloV5`. */
type YoloV5Options = Omit<DecodeOptions, "layout" | "keypoints" | "oriented">;
/** Options of `decodeYoloV8`. */
type YoloOptions = Omit<DecodeOptions, "layout" | "anchors" | "strides">;

/** A model's output, or all of its outputs: in an array, or as `run` returns them. */
type Outputs = Tensor | readonly Tensor[] | Readonly<Record<string, Tensor>>;
/** The objects in a detector's outputs, best first, in the pixels of its input. It recognises the layout, or says what it lacks. */
declare function decodeDetections(outputs: Outputs, options?: DecodeOptions): Detection[];
/** The same as `decodeDetections`, for only YOLOv5's table or its heads. */
declare function decodeYoloV5(outputs: Outputs, options?: YoloV5Options): Detection[];
/** The same as `decodeDetections`, for only the table of YOLOv8 and its successors. */
declare function decodeYoloV8(outputs: Outputs, options?: YoloOptions): Detection[];

/** Options of `Detector.open`. */
interface DetectorOptions extends PictureModelOptions, SelectionOptions, LayoutOptions {
}
/** Options of `detect`. They replace those of `open` for one picture. */
interface DetectOptions extends InvokeOptions, SelectionOptions {
}
/**
 * Finds objects in pictures, with their poses or masks if the model gives those.
 *
 * @example
 * await using detector = await Detector.open("yolo11n.onnx");
 * for (const { label, x, y, width, height } of await detector.detect("street.jpg")) console.log(label, x, y);
 */
declare class Detector extends PictureModel {
    #private;
    private constructor();
    /** Opens a model's file, or borrows an Interpreter. It throws if nothing says how to normalise pictures. */
    static open(source: ModelSource | Interpreter, options?: DetectorOptions): Promise<Detector>;
    /** The objects in a picture, best first, in its own pixels. */
    detect(picture: Picture, options?: DetectOptions): Promise<Detection[]>;
}

/** Gives a PNG file's bytes: the picture with each detection's box, label, keypoints and mask. The first ends up on top. */
declare function drawDetections(picture: Picture, detections: readonly Detection[]): Promise<Uint8Array>;

export { Classifier, Detector, decodeDetections, decodeYoloV5, decodeYoloV8, drawDetections, nonMaxSuppression, parseLabels, readImage, readLabels, softmax, topK };
export type { ClassScore, ClassifierOptions, ClassifyOptions, DecodeOptions, DecodedImage, DetectOptions, Detection, DetectorOptions, Frame, Keypoint, Mask, Picture, Preset, Scores, SuppressionOptions, YoloOptions, YoloV5Options };
