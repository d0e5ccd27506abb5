import type { InvokeOptions } from "../../base/cancellation.ts";
import { between, checkFields } from "../../base/check.ts";
import { invalid, show } from "../../base/error.ts";
import type { AippOptions } from "../image/options.ts";
import type { Interpreter } from "../interpreter/interpreter.ts";
import type { ModelSource } from "../model/model.ts";
import { bestClasses, scoresOutputOf } from "./class-scores.ts";
import type { Picture } from "./picture.ts";
import {
  DETECTING_TASKS,
  type Opened,
  openFor,
  PictureModel,
  type PictureModelOptions,
  type Purpose,
  RUN_CHECKS,
} from "./picture-model.ts";
import type { ClassScore } from "./scores.ts";

interface Top {
  /** How many classes to give; 5 by default. */
  top?: number;
}

/** Options of `Classifier.open`. */
export interface ClassifierOptions extends PictureModelOptions, Top {}

/** Options of `classify`. */
export interface ClassifyOptions extends InvokeOptions, Top {
  /** The part of the picture to classify, such as a detection. */
  crop?: AippOptions["crop"];
}

const PURPOSE: Purpose<Top> = {
  name: "Classifier",
  checks: { top: between(1, Number.MAX_SAFE_INTEGER) },
  habitsFor({ metadata: { task } }) {
    if (task && DETECTING_TASKS.includes(task))
      throw invalid(`The model's task is ${show(task)}, so it needs a Detector, or \`tenon detect\``);
    return { side: 224, fit: "stretch", filter: "antialias" };
  },
};
const CLASSIFY_CHECKS = { ...PURPOSE.checks, ...RUN_CHECKS, crop: (crop: unknown) => crop as AippOptions["crop"] };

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
export class Classifier extends PictureModel {
  readonly #top: number | undefined;

  private constructor(opened: Opened<Top>) {
    super(opened);
    this.#top = opened.own.top;
  }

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
  static async open(source: ModelSource | Interpreter, options?: ClassifierOptions): Promise<Classifier> {
    return new Classifier(await openFor(PURPOSE, source, options));
  }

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
  async classify(picture: Picture, options?: ClassifyOptions): Promise<ClassScore[]> {
    const { top = this.#top, ...rest } = checkFields<ClassifyOptions>(options, "classify", CLASSIFY_CHECKS);
    const output = scoresOutputOf(this.model.outputs);
    return this.run(picture, { ...rest, outputs: [output.index] }, (results) =>
      bestClasses(results[output.name], output, { scores: this.model.metadata.scores, labels: this.labels }, top),
    );
  }
}
