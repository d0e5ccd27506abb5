// What Classifier and Detector share: a model, its labels, and an Aipp for the pictures that come.
import type { InvokeOptions } from "../../base/cancellation.ts";
import { type Check, checkFields, checkString, copyOptions, mapList } from "../../base/check.ts";
import { invalid } from "../../base/error.ts";
import { writeLog } from "../../base/log.ts";
import { Aipp } from "../image/aipp.ts";
import type { AippOptions } from "../image/options.ts";
import type { Results } from "../interpreter/interpreter.ts";
import { isInterpreter } from "../interpreter/interpreter.ts";
import { type OpenOptions, openOptions } from "../interpreter/opening.ts";
import { Interpreter } from "../interpreter/with-native.ts";
import type { ModelSource } from "../model/model.ts";
import { checkScoresUsable } from "./class-scores.ts";
import { loadLabels } from "./named-file.ts";
import { FRAME_FIELDS, type Frame, frameOf, readingAs } from "./picture.ts";
import {
  type CheckedPreparation,
  type Habits,
  PREPARATION_CHECKS,
  type Preparation,
  type PreparationOptions,
  preparationOf,
} from "./preparation.ts";

/** The options that Classifier and Detector both open with. Those of `Interpreter.open` go to it. */
export interface PictureModelOptions extends PreparationOptions, Omit<OpenOptions, "aipp"> {
  /**
   * The classes' names, or a label file's path or `hf://` name. By default they are the model's own, and with none a
   * result has no `label`.
   */
  labels?: readonly string[] | string | URL;
}

export const DETECTING_TASKS: readonly string[] = ["detect", "segment", "pose", "obb"];
/** The run itself checks these. */
export const RUN_CHECKS = {
  signal: (signal: unknown) => signal as AbortSignal,
  timeout: (timeout: unknown) => timeout as number,
};

type Labels = NonNullable<PictureModelOptions["labels"]>;

/** A file is checked as it is read. */
function checkLabels(value: unknown, what: string): Labels {
  if (!Array.isArray(value)) return value as string | URL;
  return Object.freeze(mapList(value, what, (label, index) => checkString(label, `${what}[${index}]`)));
}

/** What tells a Classifier from a Detector as it opens. */
export interface Purpose<Own> {
  readonly name: string;
  readonly checks: { [Key in keyof Own]-?: Check<Own[Key]> };
  /** Throws if the model is for another task. */
  habitsFor(model: Interpreter, options: Own): Habits;
}

/** Metadata that could not be read may be what says how to prepare pictures, so only the caller can stand in for it. */
function checkProblems({ metadata }: Interpreter, { preset, mean, std }: CheckedPreparation): void {
  checkScoresUsable(metadata.scores);
  if (!metadata.problems?.length) return;
  const message = `The model's metadata cannot be read whole: ${metadata.problems.join("; ")}`;
  if (!preset && !(mean && std)) throw invalid(`${message}. To do without it, give a preset, or a mean and std`);
  writeLog("warning", message);
}

/** A model that is ready for pictures, with the options that are its purpose's own. */
export interface Opened<Own> {
  readonly model: Interpreter;
  readonly isBorrowed: boolean;
  readonly labels: readonly string[] | undefined;
  readonly preparation: Preparation;
  readonly own: Own;
}

export async function openFor<Own>(
  purpose: Purpose<Own>,
  source: ModelSource | Interpreter,
  options: unknown,
): Promise<Opened<Own>> {
  const what = `${purpose.name}.open`;
  const isBorrowed = isInterpreter(source);
  const shared = { labels: checkLabels, ...PREPARATION_CHECKS };
  const configKeys = isBorrowed ? [] : openOptions().filter((key) => key !== "aipp");
  const given = copyOptions(options, [...Object.keys({ ...shared, ...purpose.checks }), ...configKeys], what);
  const pick = (keys: string[]) => Object.fromEntries(Object.entries(given).filter(([key]) => keys.includes(key)));
  const checked = checkFields<CheckedPreparation & { labels?: Labels }>(pick(Object.keys(shared)), what, shared);
  const own = checkFields<Own>(pick(Object.keys(purpose.checks)), what, purpose.checks);
  const labels: readonly string[] | undefined =
    checked.labels === undefined || Array.isArray(checked.labels)
      ? checked.labels
      : await loadLabels(checked.labels as string | URL, pick(["signal", "onProgress"]));

  const model = isBorrowed ? source : await Interpreter.open(source, pick(configKeys));
  try {
    const habits = purpose.habitsFor(model, own);
    checkProblems(model, checked);
    const preparation = preparationOf(model.inputs, model.metadata.image ?? {}, checked, habits);
    return { model, isBorrowed, labels: labels ?? model.metadata.labels, preparation, own };
  } catch (error) {
    if (!isBorrowed) await model.close();
    throw error;
  }
}

export abstract class PictureModel implements AsyncDisposable {
  /** The Interpreter that runs the model. */
  readonly model: Interpreter;
  /** The classes' names, if the options or the model gave any. */
  readonly labels: readonly string[] | undefined;
  /** Names what said how to normalise pictures, such as "the preset imagenet". */
  readonly normalization: string;
  readonly #preparation: Preparation;
  readonly #isBorrowed: boolean;
  /** A camera's frames are all alike, so one Aipp serves them. */
  #last: { fields: unknown[]; aipp: Aipp } | undefined;

  protected constructor({ model, labels, preparation, isBorrowed }: Opened<unknown>) {
    this.model = model;
    this.labels = labels;
    this.normalization = preparation.source;
    this.#preparation = preparation;
    this.#isBorrowed = isBorrowed;
  }

  /** Closes the model, unless it was borrowed. */
  async close(): Promise<void> {
    if (!this.#isBorrowed) await this.model.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  /** Runs the model on a picture, and lends its results to `read`. A frame has been copied when this returns. */
  protected async run<T>(
    picture: unknown,
    options: InvokeOptions & Pick<AippOptions, "crop"> & { outputs?: number[] },
    read: (results: Results, aipp: Aipp) => T,
  ): Promise<T> {
    const { crop, ...runOptions } = options;
    const given = frameOf(picture);
    const frame = given instanceof Promise ? await given : given;
    const whole = this.#aippFor(frame);
    const aipp = crop ? whole.with({ crop }) : whole;
    // Both calls join the model's queue now, so no other picture comes between them.
    const [, results] = await Promise.all([
      this.model.stateful && this.model.resetState(),
      this.model.run([frame.data as Uint8Array], { ...runOptions, aipp }),
    ]);
    try {
      return read(results, aipp);
    } finally {
      for (const output of Object.values(results)) output?.close?.();
    }
  }

  #aippFor(frame: Frame): Aipp {
    const fields = FRAME_FIELDS.map((name) => frame[name]);
    if (this.#last?.fields.every((value, index) => value === fields[index])) return this.#last.aipp;
    const { width, height } = frame;
    const { colours, stages, window } = this.#preparation;
    const centred = (side: number) => [Math.round((side * (1 - window)) / 2), Math.ceil(side * window)];
    const [[x, across], [y, down]] = [centred(width), centred(height)];
    const crop =
      window < 1 ? { x, y, width: Math.min(across, width - x), height: Math.min(down, height - y) } : undefined;
    const aipp = new Aipp({ ...readingAs(frame, colours), crop, ...stages });
    this.#last = { fields, aipp };
    return aipp;
  }
}
