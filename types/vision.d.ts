// `npm run format` generates this file from src/.
/// <reference lib="esnext.disposable" />
import { TypedArray, InvokeOptions, TensorInfo, ModelMetadata } from './client.js';
import { ImageMetadata, ModelSource, BoxMetadata } from './mod.js';
import { AippOptions, FrameFormat, CscPreset } from './mod.js';
import { Interpreter, Results } from './client.js';
import { OpenOptions } from './mod.js';
import { Aipp } from './mod.js';
import { Tensor } from './client.js';
import './shared/runner2.js';

/**
 * Gives the class names in a label file's text or bytes, by class number. It recognises the form from the content, and
 * names a class that the file leaves out `""`. Bytes are UTF-8, or UTF-16 with a byte-order mark.
 *
 * - If the file opens with a line such as `# our classes`, every such line is a comment. Otherwise `# of legs` is a
 *   class.
 * - A first line such as `name`, `labels` or `Classes:` is a header.
 * - A blank line before the last label is a class named `""`, unless the lines are numbered or all double-spaced.
 * - Labels are trimmed. Where most lines are one character, as for OCR, a line of one space is the class `" "`.
 * - A number that only a space parts from its label is a class number if the numbers count from 0 or 1 and the labels
 *   mostly differ. So `20 km/h`, `Boeing 737` and the pair `Class 1`, `Class 2` stay whole.
 * - In CSV, the labels are in the column `display_name`, `name`, `label` or `class`, and the numbers in `id` or
 *   `index`.
 * - In a label map too, `display_name` wins over `name`.
 *
 * | Form | Example |
 * | --- | --- |
 * | One label a line | `tench` |
 * | All on one line | `cat,dog,bird` |
 * | Numbered | `0 tench`, `0: tench`, `airfield,0` |
 * | With an id or a colour, which is dropped | `n01440764 tench`, `0 0 64 sky` |
 * | CSV with a header | `index,mid,display_name` |
 * | TensorFlow's label map | `item { id: 1 name: "cat" }` |
 * | JSON or Python | `["cat"]`, `{"cat": 0}`, `{0: 'cat'}` |
 * | A JSON or YAML config | Hugging Face's `id2label`, Ultralytics' `names` |
 *
 * An OCR model often has classes that its dictionary leaves out. PaddleOCR's are `["", ...readLabels(path), " "]`.
 *
 * @throws `INVALID_ARGUMENT` if the content has no labels, is not text, or can be read in two ways.
 * @throws `LIMIT_EXCEEDED` if it is over 32 MiB, or has too many lines or too long a line.
 * @example
 * ```ts
 * import { parseLabels } from "tenon/vision";
 *
 * parseLabels("1: cat\n3: dog\n"); // ["", "cat", "", "dog"]
 * ```
 */
declare function parseLabels(content: string | Uint8Array): string[];
/**
 * Reads a label file, blocking, and gives its class names as `parseLabels` does.
 *
 * @throws `INVALID_ARGUMENT` if the file cannot be read, and whatever `parseLabels` throws.
 * @example
 * ```ts
 * import { readLabels } from "tenon/vision";
 *
 * const labels = readLabels("labels.txt");
 * ```
 */
declare function readLabels(file: string | URL): string[];

/** An image's pixels. Without `data`, it is the options that describe this frame to an `Aipp`. */
interface DecodedImage {
    /** Three bytes a pixel, from the top left, with no gap between rows. */
    data: Uint8Array;
    format: "RGB";
    width: number;
    height: number;
}
/**
 * Decodes an image file, or its bytes, to an 8-bit sRGB frame. The picture is turned upright by its EXIF data, and is
 * laid over white where it is transparent.
 *
 * The optional package `sharp` decodes JPEG, PNG, WebP, TIFF, AVIF and a GIF's first frame, off the event loop. A BMP
 * is decoded on the event loop and needs no package. OS/2's BMPs, and those that wrap a JPEG or a PNG, are not read.
 *
 * @throws `INVALID_ARGUMENT` if the file is missing, damaged or not an image.
 * @throws `UNSUPPORTED` if the format needs `sharp`, and that is not installed.
 * @throws `LIMIT_EXCEEDED` if a side is over 16,384 pixels.
 * @example
 * ```ts
 * import { readImage } from "tenon/vision";
 *
 * const { data, width, height } = await readImage("street.jpg");
 * ```
 */
declare function readImage(source: string | URL | Uint8Array): Promise<DecodedImage>;

/** A camera's frame, or what `readImage` gives. The fields mean what they do in `AippOptions`. */
interface Frame extends Pick<AippOptions, "stride" | "heightStride" | "chromaStride"> {
    /** `classify` and `detect` copy it before they return, so a camera may reuse its buffer. */
    data: Uint8Array | Uint8ClampedArray | ArrayBuffer;
    format: FrameFormat;
    width: number;
    height: number;
    /** The standard of a YUV frame's colours; "bt601" by default. */
    standard?: CscPreset["standard"];
}
/** An image file's path, `file:` URL or bytes, or else a frame. */
type Picture = string | URL | Uint8Array | ArrayBuffer | Frame;

/**
 * A score for each class. A Tensor may have any numeric dtype. Its classes are its channels if it has a layout or the
 * shape [n, classes, 1, 1], and otherwise they are on its last axis.
 */
type Scores = Tensor | TypedArray | readonly number[];
/** A class and its score. */
interface ClassScore {
    classIndex: number;
    score: number;
    /** Present if the classes have names. */
    label?: string;
}
/**
 * Turns logits into probabilities, for each item of a batch and each pixel of a map. A Tensor gives a float32 Tensor of
 * the same shape, and an array a `Float32Array`. No logit overflows, but a NaN makes all of its item NaN.
 *
 * @throws `INVALID_ARGUMENT` if the scores are not numbers.
 * @example
 * ```ts
 * import { softmax } from "tenon/vision";
 *
 * softmax([0, 0]); // [0.5, 0.5]
 * ```
 */
declare function softmax(scores: Tensor): Tensor<"float32">;
declare function softmax(scores: TypedArray | readonly number[]): Float32Array;
declare function softmax(scores: Scores): Tensor<"float32"> | Float32Array;
/**
 * Gives the `k` best classes, best first. Ties keep their order, and NaN ranks last.
 *
 * @throws `INVALID_ARGUMENT` if the scores are not numbers, or are a batch and no `item` is chosen.
 * @example
 * ```ts
 * import { topK } from "tenon/vision";
 *
 * topK([0.1, 0.7, 0.2], 1); // [{ classIndex: 1, score: 0.7 }]
 * ```
 */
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
    /** From a model for oriented boxes: the box is turned clockwise about its centre by this many radians. */
    angle?: number;
    /** The points of a pose, from a model that finds those. */
    keypoints?: Keypoint[];
    /** The object's pixels, from a model that segments. */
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
/**
 * Names a common way to normalise pictures.
 *
 * | Preset | The model gets |
 * | --- | --- |
 * | `imagenet` | RGB less ImageNet's mean, over its standard deviation |
 * | `inception` | RGB from −1 to 1 |
 * | `yolo` | RGB from 0 to 1, letterboxed |
 * | `caffe` | BGR less 103.939, 116.779 and 123.68 |
 * | `pixels` | RGB from 0 to 255 |
 */
type Preset = keyof typeof PRESETS;
declare const FITS: readonly ["stretch", "crop", "letterbox"];
/** How a model wants its pictures. Each of these replaces what the model says. */
interface PreparationOptions {
    /**
     * A common way to normalise. A model that states none needs this, or `mean` and `std`.
     *
     * An 8-bit input often says enough by itself. One with no quantisation always takes the pixels as they are. One that
     * is quantised from 0 to 1, from −1 to 1, over 256 levels or over ImageNet's range takes the pixels across that
     * range.
     */
    preset?: Preset;
    /** A value is (level − mean) / std, for levels from 0 to 255. Each is one number, or three in the model's order. */
    mean?: number | readonly number[];
    /** The standard deviation that goes with `mean`, also in levels. */
    std?: number | readonly number[];
    /** Whether the model takes blue first. If nothing says, it takes red first. */
    bgr?: boolean;
    /**
     * How the picture fills the input, as in an Aipp's `resize`. If nothing says, it is "letterbox" for a detector other
     * than an SSD, and otherwise "stretch".
     */
    fit?: (typeof FITS)[number];
    /**
     * For an input with no fixed size, this gives its side, or its width and height. If nothing says, the side is 224 for
     * a classifier and 640 for a detector.
     */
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
    /**
     * The classes' names, or a label file's path or `hf://` name. By default they are the model's own, and with none a
     * result has no `label`.
     */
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
 * ```ts
 * import { Classifier } from "tenon/vision";
 *
 * await using birds = await Classifier.open("birds.tflite");
 * const [best] = await birds.classify("parrot.jpg");
 * console.log(best?.label, best?.score);
 * ```
 */
declare class Classifier extends PictureModel {
    #private;
    private constructor();
    /**
     * Opens a model, or borrows an Interpreter that is open already.
     *
     * @throws `INVALID_ARGUMENT` if nothing says how to normalise pictures, the labels cannot be read, or the model is a
     * detector or takes more than one picture. Damaged metadata is refused too, unless the options give the
     * normalisation.
     * @throws `UNSUPPORTED` if the model's classes form a hierarchy, or the calibration of its scores is damaged.
     * @throws Whatever `Interpreter.open` throws.
     * @example
     * ```ts
     * import { Classifier } from "tenon/vision";
     *
     * await using resnet = await Classifier.open("resnet18.onnx", { preset: "imagenet", labels: "labels.txt" });
     * ```
     */
    static open(source: ModelSource | Interpreter, options?: ClassifierOptions): Promise<Classifier>;
    /**
     * Gives a picture's best classes, best first.
     *
     * The scores are the model's first float or quantised output. They go through a softmax, unless they are
     * probabilities already or there is only one. A model's metadata can ask instead for a sigmoid or a calibration, and
     * for a lowest score.
     *
     * There must be a label for each score, apart from a background class in front. So 1,000 labels fit 1,001 scores, and
     * a spare first label such as `background` is dropped.
     *
     * @throws `INVALID_ARGUMENT` if the picture cannot be read, the output is not one score for each class, or the labels
     * do not fit the scores.
     * @throws `BACKEND_FAILED` if a score is NaN.
     * @throws Whatever `readImage` and an interpreter's `run` throw.
     * @example
     * ```ts
     * import { Classifier } from "tenon/vision";
     *
     * await using birds = await Classifier.open("birds.tflite");
     * const classes = await birds.classify("garden.jpg", { top: 3, crop: { x: 40, y: 40, width: 200, height: 200 } });
     * ```
     */
    classify(picture: Picture, options?: ClassifyOptions): Promise<ClassScore[]>;
}

/** Options of `nonMaxSuppression`. */
interface SuppressionOptions {
    /**
     * A box is dropped if its intersection over union with a better one is above this. The default is the model's own, or
     * 0.45. An SSD or an end-to-end model has suppressed its own boxes, so Tenon drops more only if an option asks.
     */
    iouThreshold?: number;
    /** Lets a box suppress those of other classes too; false by default. */
    classAgnostic?: boolean;
    /** The most boxes to give; 300 by default. */
    maxDetections?: number;
}
/**
 * Of the boxes that cover one object, keeps the best. It returns your own objects, best first, with ties in their
 * order. A box may have an `angle`, and one with a NaN or an infinite side is dropped. The time grows at worst as the
 * number of boxes times `maxDetections`.
 *
 * @throws `INVALID_ARGUMENT` if a box lacks one of its numbers.
 * @example
 * ```ts
 * import { nonMaxSuppression } from "tenon/vision";
 *
 * const box = { x: 0, y: 0, width: 10, height: 10, score: 0.9, classIndex: 0 };
 * nonMaxSuppression([box, { ...box, x: 1, score: 0.8 }]).length; // 1
 * ```
 */
declare function nonMaxSuppression<T extends Detection>(boxes: readonly T[], options?: SuppressionOptions): T[];

/** For each of YOLOv5's heads, the width and the height of each of its anchors in turn. */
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
    /**
     * The lowest score to keep. The default is the model's own, or 0.25. YOLOv5's score is objectness × the class's
     * score.
     */
    minScore?: number;
}
/** What the outputs hold, for a model that does not say and whose values do not show it. */
interface LayoutOptions {
    /**
     * How the outputs are arranged. Outputs that plainly have another layout are refused, unless `classCount` fits too.
     *
     * | Layout | Outputs |
     * | --- | --- |
     * | `yolov8` | `[n, 4 + classes, boxes]`, or transposed |
     * | `yolov5` | `[n, boxes, 5 + classes]`, or transposed; or its heads |
     * | `end-to-end` | `[n, boxes, 6]`: left, top, right, bottom, score and class |
     * | `rt-detr` | `[n, boxes, 6]` or `[n, boxes, 4 + classes]`, with centres and sizes |
     * | `ssd` | Boxes, classes, scores and a count, in any order |
     * | `detection-output` | `[1, 1, boxes, 7]`: item, class, score and the edges |
     *
     * A YOLO's rows may end with keypoints, an angle, or the weights of a mask whose prototypes are a second output.
     *
     * YOLOv5's heads come in any order, with or without their sigmoid. With A anchors and F = 5 + classes, each is `[n,
     * h, w, A × F]`, `[n, A × F, h, w]`, `[n, A, h, w, F]`, `[n, A, F, h, w]` or `[n, h, w, A, F]`.
     */
    layout?: BoxLayout;
    /** The number of classes, which is checked against the shape. */
    classCount?: number;
    /** The table's scores have had no sigmoid. Without this, a score outside 0 to 1 is an error. */
    logits?: boolean;
    /** Each box has `count` points, and each point 2 `values`, or 3 with a score. */
    keypoints?: KeypointShape;
    /** Each box ends with its angle. */
    oriented?: boolean;
    /**
     * The anchors of YOLOv5's heads, finest first, as widths and heights in pixels: `[[10, 13, 16, 30, 33, 23], …]`. The
     * default is YOLOv5's for COCO. YOLOv7 and some retrained models have others.
     */
    anchors?: Anchors;
    /**
     * For each of YOLOv5's heads, finest first, a cell covers this many pixels of the input. By default the strides
     * follow from the input's size, or else the finest is 8.
     */
    strides?: readonly number[];
}
/** Options of `decodeDetections`. */
interface DecodeOptions extends SelectionOptions, LayoutOptions {
    /**
     * The Interpreter that gave the outputs, or a manager's `describe`. It supplies the input's size, the labels and the
     * metadata.
     */
    model?: DescribedModel;
    /** The size of the model's input, which is needed if coordinates turn out to be fractions of it. */
    inputSize?: Size;
    /** States that the coordinates are fractions of this size. */
    normalizedTo?: Size;
    /** Which item of a batch to decode. A batch needs it. */
    item?: number;
}
/** Options of `decodeYoloV5`. */
type YoloV5Options = Omit<DecodeOptions, "layout" | "keypoints" | "oriented">;
/** Options of `decodeYoloV8`. */
type YoloOptions = Omit<DecodeOptions, "layout" | "anchors" | "strides">;

/** A model's output, or all of its outputs: in an array, or as `run` returns them. */
type Outputs = Tensor | readonly Tensor[] | Readonly<Record<string, Tensor>>;
/**
 * Turns a detector's outputs into detections, best first, in the pixels of the model's input. It recognises the layout
 * from the metadata, the shapes and the values. An Aipp's `toSource` maps a detection on to the frame.
 *
 * TFLite's SSD numbers its classes without the background, so a first label such as `???` is dropped. The class 0 of
 * "detection-output" is usually the background, so its labels must start with that.
 *
 * @throws `INVALID_ARGUMENT` if the layout is unknown or in doubt, or the labels do not fit. The message names any
 * option that would settle the matter.
 * @throws `BACKEND_FAILED` if all of a YOLO's boxes are NaN.
 * @throws `LIMIT_EXCEEDED` if the masks would have over 2^30 pixels in all.
 * @example
 * ```ts
 * import { Interpreter, Tensor } from "tenon";
 * import { decodeDetections } from "tenon/vision";
 *
 * await using model = await Interpreter.open("yolo11n.onnx");
 * const outputs = await model.run([Tensor.alloc("float32", [1, 3, 640, 640])]);
 * const found = decodeDetections(outputs, { model, minScore: 0.5 });
 * ```
 */
declare function decodeDetections(outputs: Outputs, options?: DecodeOptions): Detection[];
/**
 * Decodes YOLOv5's table or its heads. It is `decodeDetections` with the layout "yolov5".
 *
 * @throws `INVALID_ARGUMENT` if the outputs have another layout, and whatever else `decodeDetections` throws.
 * @example
 * ```ts
 * const found = decodeYoloV5(await model.run(feeds), { model, minScore: 0.5 });
 * ```
 */
declare function decodeYoloV5(outputs: Outputs, options?: YoloV5Options): Detection[];
/**
 * Decodes the table of YOLOv8 or a successor. It is `decodeDetections` with the layout "yolov8".
 *
 * @throws `INVALID_ARGUMENT` if the outputs have another layout, and whatever else `decodeDetections` throws.
 * @example
 * ```ts
 * const poses = decodeYoloV8(await model.run(feeds), { model, keypoints: { count: 17, values: 3 } });
 * ```
 */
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
 * ```ts
 * import { Detector } from "tenon/vision";
 *
 * await using detector = await Detector.open("yolo11n.onnx");
 * for (const { label, x, y } of await detector.detect("street.jpg")) console.log(label, x, y);
 * ```
 */
declare class Detector extends PictureModel {
    #private;
    private constructor();
    /**
     * Opens a model, or borrows an Interpreter that is open already.
     *
     * @throws `INVALID_ARGUMENT` if nothing says how to normalise pictures, the labels cannot be read, or the model is a
     * classifier or takes more than one picture. Damaged metadata is refused too, unless the options give the
     * normalisation.
     * @throws `UNSUPPORTED` if the model's classes form a hierarchy, or the calibration of its scores is damaged.
     * @throws Whatever `Interpreter.open` throws.
     * @example
     * ```ts
     * import { Detector } from "tenon/vision";
     *
     * await using detector = await Detector.open("yolov5s.onnx", { preset: "yolo", labels: "coco.txt", minScore: 0.5 });
     * ```
     */
    static open(source: ModelSource | Interpreter, options?: DetectorOptions): Promise<Detector>;
    /**
     * Gives the objects in a picture, best first, in the picture's own pixels. A box is cut to the picture, unless it has
     * an angle.
     *
     * @throws Whatever `readImage`, an interpreter's `run` and `decodeDetections` throw.
     * @example
     * ```ts
     * import { Detector } from "tenon/vision";
     *
     * await using detector = await Detector.open("yolo11n.onnx");
     * const data = new Uint8Array(1920 * 1080 * 1.5);
     * const found = await detector.detect({ data, format: "NV12", width: 1920, height: 1080 }, { timeout: 500 });
     * ```
     */
    detect(picture: Picture, options?: DetectOptions): Promise<Detection[]>;
}

/**
 * Draws each detection's box, label, keypoints and mask over the picture, and gives the bytes of a PNG file. The first
 * detection ends up on top.
 *
 * @throws `INVALID_ARGUMENT` if the picture cannot be read, or a detection lacks one of its numbers.
 * @throws `UNSUPPORTED` if the package `sharp` is not installed.
 * @example
 * ```ts
 * import { writeFile } from "node:fs/promises";
 * import { drawDetections } from "tenon/vision";
 *
 * const car = { x: 24, y: 12, width: 16, height: 8, score: 0.9, classIndex: 2, label: "car" };
 * await writeFile("boxes.png", await drawDetections("street.jpg", [car]));
 * ```
 */
declare function drawDetections(picture: Picture, detections: readonly Detection[]): Promise<Uint8Array>;

export { Classifier, Detector, decodeDetections, decodeYoloV5, decodeYoloV8, drawDetections, nonMaxSuppression, parseLabels, readImage, readLabels, softmax, topK };
export type { ClassScore, ClassifierOptions, ClassifyOptions, DecodeOptions, DecodedImage, DetectOptions, Detection, DetectorOptions, Frame, Keypoint, Mask, Picture, Preset, Scores, SuppressionOptions, YoloOptions, YoloV5Options };
