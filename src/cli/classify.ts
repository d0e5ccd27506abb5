import type { Aipp } from "../api/image/aipp.ts";
import type { Interpreter } from "../api/interpreter/interpreter.ts";
import { bestClasses, scoresOutputOf } from "../api/vision/class-scores.ts";
import { Classifier, type ClassifierOptions } from "../api/vision/classifier.ts";
import { readImage } from "../api/vision/image.ts";
import type { ClassScore } from "../api/vision/scores.ts";
import { readAipp, readFrame } from "./classify-aipp.ts";
import { type Command, numberFlag, UsageError } from "./command.ts";
import {
  type Answer,
  LABELS_FLAG,
  PICTURE_MODEL_FLAGS,
  PREPARATION_FLAGS,
  preparationFlags,
  timed,
  type Viewer,
  viewEach,
} from "./pictures.ts";

function answerOf(classes: ClassScore[], milliseconds: number): Answer {
  const lines = classes.map(
    ({ classIndex, label, score }) => `${score.toFixed(4)}  ${label || "class"} (${classIndex})`,
  );
  return { milliseconds, fields: { classes }, lines };
}

async function imageViewer(model: Interpreter, options: ClassifierOptions): Promise<Viewer> {
  const classifier = await Classifier.open(model, options);
  return {
    normalization: classifier.normalization,
    async answer(file) {
      const image = await readImage(file);
      return answerOf(...(await timed(() => classifier.classify(image))));
    },
  };
}

async function frameViewer(
  model: Interpreter,
  aipp: Aipp,
  labels: readonly string[] | undefined,
  top?: number,
): Promise<Viewer> {
  const output = scoresOutputOf(model.outputs);
  return {
    normalization: "the AIPP file",
    async answer(file) {
      const frame = await readFrame(file, aipp, model.inputs[0]);
      await model.resetState();
      const [results, milliseconds] = await timed(() => model.run([frame], { aipp, outputs: [output.index] }));
      return answerOf(
        bestClasses(results[output.name], output, { ...model.metadata, labels: labels ?? model.metadata.labels }, top),
        milliseconds,
      );
    },
  };
}

export const classify: Command = {
  summary: "Say what is in images",
  operands: ["MODEL", "IMAGE…"],
  flags: {
    labels: LABELS_FLAG,
    top: { value: "N", help: "how many classes to show; 5 by default" },
    ...PREPARATION_FLAGS,
    aipp: { value: "FILE", help: "an Ascend aipp_op file, instead of those six; an IMAGE may then be a raw frame" },
    ...PICTURE_MODEL_FLAGS,
  },
  async run(operands, flags) {
    const options = { ...(await preparationFlags(flags)), top: numberFlag(flags, "top", "whole") };
    if (flags.aipp === undefined) return viewEach(operands, flags, (model) => imageViewer(model, options));
    const other = Object.keys(PREPARATION_FLAGS).find((name) => flags[name] !== undefined);
    if (other) throw new UsageError(`--aipp says how images are prepared, so --${other} cannot come with it`);
    const aipp = readAipp(flags.aipp as string);
    return viewEach(operands, flags, (model) => frameViewer(model, aipp, options.labels, options.top));
  },
};
