import type { InvokeOptions } from "../../base/cancellation.ts";
import { checkFields } from "../../base/check.ts";
import { invalid } from "../../base/error.ts";
import type { Aipp } from "../image/aipp.ts";
import { frameToOutput } from "../image/geometry.ts";
import type { Interpreter } from "../interpreter/interpreter.ts";
import type { ModelSource } from "../model/model.ts";
import { decode, readingOf, type Source } from "./decoding/decode.ts";
import { LAYOUT_CHECKS, type LayoutOptions, SELECTION_CHECKS, type SelectionOptions } from "./decoding/options.ts";
import type { Reading } from "./decoding/reading.ts";
import { isDetectionOutput } from "./decoding/ssd.ts";
import type { Detection } from "./detection.ts";
import type { Picture } from "./picture.ts";
import {
  type Opened,
  openFor,
  PictureModel,
  type PictureModelOptions,
  type Purpose,
  RUN_CHECKS,
} from "./picture-model.ts";

/** Options of `Detector.open`. */
export interface DetectorOptions extends PictureModelOptions, SelectionOptions, LayoutOptions {}

/** Options of `detect`. They replace those of `open` for one picture. */
export interface DetectOptions extends InvokeOptions, SelectionOptions {}

const PURPOSE: Purpose<SelectionOptions & LayoutOptions> = {
  name: "Detector",
  checks: { ...SELECTION_CHECKS, ...LAYOUT_CHECKS },
  habitsFor({ metadata, outputs }, { layout = metadata.boxes?.layout }) {
    if (metadata.task === "classify")
      throw invalid('The model\'s task is "classify", so it needs a Classifier, or `tenon classify`');
    // SSDs are trained on stretched pictures, and YOLOs on letterboxed ones.
    const isSsd = layout
      ? ["ssd", "detection-output"].includes(layout)
      : isDetectionOutput(outputs[0].shape) ||
        (outputs.length === 4 && outputs.some(({ shape }) => (shape?.length ?? 0) < 2));
    return { side: 640, fit: isSsd ? "stretch" : "letterbox", filter: "bilinear" };
  },
};
const DETECT_CHECKS = { ...SELECTION_CHECKS, ...RUN_CHECKS };

function sourceOf(aipp: Aipp): Source {
  const [across, , left, , down, top] = frameToOutput(aipp);
  const { width = 0, height = 0 } = aipp.options;
  return {
    placing: { x: { scale: across, offset: left, length: width }, y: { scale: down, offset: top, length: height } },
    toSource: (box) => aipp.toSource(box),
  };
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
export class Detector extends PictureModel {
  #reading: Reading;

  private constructor(opened: Opened<SelectionOptions & LayoutOptions>) {
    super(opened);
    const { model, labels, preparation, own } = opened;
    const inputSize = { width: preparation.width, height: preparation.height };
    // A model keeps its layout, so a later picture can neither cost that time nor raise a doubt.
    const onRecognised = (known: LayoutOptions) => void (this.#reading = { ...this.#reading, ...known });
    this.#reading = { ...readingOf({ ...own, model, inputSize }, "Detector"), labels, onRecognised };
  }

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
  static async open(source: ModelSource | Interpreter, options?: DetectorOptions): Promise<Detector> {
    return new Detector(await openFor(PURPOSE, source, options));
  }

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
  async detect(picture: Picture, options?: DetectOptions): Promise<Detection[]> {
    const { signal, timeout, ...selection } = checkFields<DetectOptions>(options, "detect", DETECT_CHECKS);
    return this.run(picture, { signal, timeout }, (results, aipp) =>
      decode(results, { ...this.#reading, ...selection }, sourceOf(aipp)),
    );
  }
}
