// What `classify` and `detect` share: their flags, and their report on each picture.

import type { Interpreter } from "../api/interpreter/interpreter.ts";
import { formatsWithWeightsIn } from "../api/model/format.ts";
import { loadLabels } from "../api/vision/named-file.ts";
import { FITS, PRESET_NAMES, type PreparationOptions } from "../api/vision/preparation.ts";
import { TenonError } from "../base/error.ts";
import { writeToStderr } from "../base/stderr.ts";
import { choiceFlag, type Flag, type FlagValues, numberFlag, type Outcome, printable, UsageError } from "./command.ts";
import { describePlacement, MODEL_FLAGS, withModel } from "./model.ts";

export const LABELS_FLAG: Flag = { value: "FILE", help: "the classes' names; the model's own by default" };

export const PREPARATION_FLAGS: Readonly<Record<string, Flag>> = {
  preset: { value: "NAME", help: `how to normalise, for a model that does not say: ${PRESET_NAMES.join(", ")}` },
  mean: { value: "M[,M,M]", help: "subtracted from each pixel: 127.5, or as a fraction 0.5" },
  std: { value: "S[,S,S]", help: "what it is then divided by, in the same units" },
  bgr: { help: "the model takes blue first; so do --mean and --std" },
  fit: { value: "HOW", help: FITS.join(", ") },
  size: { value: "N", help: "the side, for an input with no fixed size" },
};

export const PICTURE_MODEL_FLAGS: Readonly<Record<string, Flag>> = {
  weights: { value: "FILE", help: "the model's second file, unless it is beside the first" },
  ...MODEL_FLAGS,
};

function numbersFlag(flags: FlagValues, name: "mean" | "std"): number[] | undefined {
  const text = flags[name] as string | undefined;
  if (text === undefined) return undefined;
  const values = text.split(",").map((part) => (part.trim() === "" ? Number.NaN : Number(part)));
  const areSound = values.every((value) => Number.isFinite(value) && (name === "mean" || value > 0));
  if (areSound && (values.length === 1 || values.length === 3)) return values;
  const wanted = name === "std" ? "one or three numbers above 0" : "one or three numbers";
  throw new UsageError(`--${name} must be ${wanted}, with commas between; got "${text}"`);
}

/** In levels from 0 to 255. No model has a mean or a deviation of under one level, so such a value is a fraction. */
function levelsFlags(flags: FlagValues): { mean?: number[]; std?: number[] } {
  const [mean, std] = [numbersFlag(flags, "mean"), numbersFlag(flags, "std")];
  const all = [...(mean ?? []), ...(std ?? [])];
  if (!all.some((value) => value > 0 && value < 1)) return { mean, std };
  if (all.some((value) => value > 1))
    throw new UsageError("--mean and --std must all be fractions, such as 0.5, or all be levels, such as 127.5");
  return { mean: mean?.map((value) => value * 255), std: std?.map((value) => value * 255) };
}

export async function preparationFlags(flags: FlagValues): Promise<PreparationOptions & { labels?: string[] }> {
  return {
    ...levelsFlags(flags),
    preset: choiceFlag(flags, "preset", PRESET_NAMES),
    bgr: flags.bgr as boolean | undefined,
    fit: choiceFlag(flags, "fit", FITS),
    size: numberFlag(flags, "size", "whole"),
    labels: flags.labels === undefined ? undefined : await loadLabels(flags.labels as string),
  };
}

/** What a command found in one picture. `fields` join its entry in the JSON. */
export interface Answer {
  readonly milliseconds: number;
  readonly fields: object;
  readonly lines: string[];
}

export interface Viewer {
  /** Names what said how to normalise. */
  readonly normalization: string;
  answer(file: string): Promise<Answer>;
}

export async function timed<T>(work: () => Promise<T>): Promise<[result: T, milliseconds: number]> {
  const start = performance.now();
  return [await work(), performance.now() - start];
}

/** A picture that fails is reported, and loses none of the others. */
export function viewEach(
  [source, ...files]: string[],
  flags: FlagValues,
  open: (model: Interpreter) => Promise<Viewer>,
): Promise<Outcome> {
  if (!flags.aipp && formatsWithWeightsIn(files[0]).length > 0)
    throw new UsageError(`${files[0]} is not an image; give a model's second file as --weights`);
  return withModel(flags.weights === undefined ? [source] : [source, flags.weights as string], flags, async (model) => {
    const { normalization, answer } = await open(model);
    const [images, text] = [[] as object[], [] as string[]];
    for (const file of files) {
      try {
        const { milliseconds, fields, lines } = await answer(file);
        images.push({ file, milliseconds, ...fields });
        text.push(
          file,
          ...lines.map((line) => `  ${line}`),
          `  ${milliseconds.toFixed(1)} ms with ${describePlacement(model)}`,
        );
      } catch (error) {
        if (!(error instanceof TenonError)) throw error;
        const { code, message } = error;
        writeToStderr(`tenon: ${printable(message.includes(file) ? message : `${file}: ${message}`)}\n`);
        images.push({ file, error: { code, message } });
        text.push(file, "  failed");
      }
    }
    return {
      text: [...text, `The normalisation came from ${normalization}.`].map(printable).join("\n"),
      json: { placement: model.placement, normalization, images },
      failed: images.some((image) => "error" in image),
    };
  });
}
