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
 * await using birds = await Classifier.open("birds.tflite");
 * const [{ label, score }] = await birds.classify("parrot.jpg");
 */
export class Classifier extends PictureModel {
  readonly #top: number | undefined;

  private constructor(opened: Opened<Top>) {
    super(opened);
    this.#top = opened.own.top;
  }

  /** Opens a model's file, or borrows an Interpreter. It throws if nothing says how to normalise pictures. */
  static async open(source: ModelSource | Interpreter, options?: ClassifierOptions): Promise<Classifier> {
    return new Classifier(await openFor(PURPOSE, source, options));
  }

  /** The best classes with their probabilities, best first. */
  async classify(picture: Picture, options?: ClassifyOptions): Promise<ClassScore[]> {
    const { top = this.#top, ...rest } = checkFields<ClassifyOptions>(options, "classify", CLASSIFY_CHECKS);
    const output = scoresOutputOf(this.model.outputs);
    return this.run(picture, { ...rest, outputs: [output.index] }, (results) =>
      bestClasses(results[output.name], output, { scores: this.model.metadata.scores, labels: this.labels }, top),
    );
  }
}
