import type { Interpreter } from "../api/interpreter/interpreter.ts";
import { parseLabels, readLabels } from "../api/labels/labels.ts";
import { formatsWithWeightsIn } from "../api/model/format.ts";
import { isQuantized, type TensorInfo } from "../api/model/info.ts";
import { showShape } from "../api/tensor/shape.ts";
import { type Floats, floatsOf } from "../api/vision/numbers.ts";
import { softmax, topK } from "../api/vision/scores.ts";
import { invalid, show, showAll, TenonError } from "../base/error.ts";
import { type FrameReader, frameReaderFor, PREPARING_FLAGS } from "./classify-input.ts";
import { type Command, numberFlag, printable, UsageError } from "./command.ts";
import { describePlacement, MODEL_FLAGS, withModel } from "./model.ts";

const BACKGROUND = /^(_*background_*|dummy|\?+|)$/i;

type Answer =
  | { file: string; milliseconds: number; classes: { classIndex: number; label?: string; score: number }[] }
  | { file: string; error: { code: string; message: string } };

/** TensorFlow's ImageNet models, and their label files, may each have a background class before the rest. */
function labelsFor(count: number, labels: string[]): string[] {
  if (labels.length === count) return labels;
  if (labels.length === count + 1 && BACKGROUND.test(labels[0])) return labels.slice(1);
  if (labels.length === 1000 && count === 1001) return ["background", ...labels];
  throw invalid(`The model gives ${count} scores, but there are ${labels.length} labels; give its own with --labels`);
}

/** Quantised probabilities lose their small shares and so their sum, but their steps cover no more than 0 to 1. */
function areProbabilities(scores: Floats, { dtype, quantization }: TensorInfo): boolean {
  if (!scores.every((score) => score >= 0 && score <= 1.01)) return false;
  const steps = 2 ** Number(dtype.replace(/\D+/, ""));
  if (quantization && quantization.scale * steps <= 1.01) return true;
  return Math.abs((scores as Float32Array).reduce((sum, score) => sum + score, 0) - 1) < 0.01;
}

/** Softmax would make a lone score 1. */
function probabilitiesOf(scores: Floats, output: TensorInfo): Floats {
  if (scores.some(Number.isNaN)) throw new TenonError("BACKEND_FAILED", "The model's scores include NaN");
  return scores.length === 1 || areProbabilities(scores, output) ? scores : softmax(scores);
}

function scoresOutputOf({ inputs, outputs }: Interpreter): TensorInfo {
  if (inputs.length !== 1)
    throw invalid(`classify needs a model with one input, but this has ${showAll(inputs.map(({ name }) => name))}`);
  // Some exports give the best class's number as well as the scores.
  const output = outputs.find((info) => !info.kind && (isQuantized(info) || info.dtype.includes("float")));
  return output ?? outputs[0];
}

async function scoresOf(model: Interpreter, output: TensorInfo, { frame, aipp }: Awaited<ReturnType<FrameReader>>) {
  await model.resetState();
  const start = performance.now();
  const tensor = (await model.run([frame], { aipp, outputs: [output.index] }))[output.name];
  const milliseconds = performance.now() - start;
  if (output.kind || tensor.shape.filter((size) => size !== 1).length > 1) {
    const got = output.kind ? `a ${output.kind}` : showShape(tensor.shape);
    throw invalid(`classify needs one score for each class, but the output ${show(output.name)} is ${got}`);
  }
  return { scores: floatsOf(tensor, `The output ${show(output.name)}`), milliseconds };
}

function linesOf(answer: Answer, placement: string): string[] {
  if ("error" in answer) return [answer.file, "  failed"];
  const classes = answer.classes.map(
    ({ classIndex, label, score }) => `  ${score.toFixed(4)}  ${label || "class"} (${classIndex})`,
  );
  return [answer.file, ...classes, `  ${answer.milliseconds.toFixed(1)} ms with ${placement}`];
}

export const classify: Command = {
  summary: "Say what is in images",
  operands: ["MODEL", "IMAGE…"],
  flags: {
    labels: { value: "FILE", help: "the classes' names, as text, CSV, JSON or YAML" },
    top: { value: "N", help: "how many classes to show; 5 by default" },
    ...PREPARING_FLAGS,
    weights: { value: "FILE", help: "the model's second file, unless it is beside the first" },
    ...MODEL_FLAGS,
  },
  run([source, ...files], flags) {
    const top = numberFlag(flags, "top", "whole");
    if (!flags.aipp && formatsWithWeightsIn(files[0]).length > 0)
      throw new UsageError(`${files[0]} is not an image; give a model's second file as --weights`);
    const readerFor = frameReaderFor(flags);
    const given = flags.labels === undefined ? undefined : readLabels(flags.labels as string);
    return withModel(
      flags.weights === undefined ? [source] : [source, flags.weights as string],
      flags,
      async (model) => {
        const output = scoresOutputOf(model);
        const read = readerFor(model.inputs[0]);
        const { names } = model.metadata.custom;
        const labels = given ?? (names ? parseLabels(names) : undefined);

        const answers: Answer[] = [];
        for (const file of files) {
          try {
            const { scores, milliseconds } = await scoresOf(model, output, await read(file));
            const named = labels && labelsFor(scores.length, labels);
            const best = topK(probabilitiesOf(scores, output), top);
            answers.push({
              file,
              milliseconds,
              classes: best.map((one) => ({ ...one, label: named?.[one.classIndex] })),
            });
          } catch (error) {
            if (!(error instanceof TenonError)) throw error;
            const { code, message } = error;
            console.error(printable(`tenon: ${message.includes(file) ? "" : `${file}: `}${message}`));
            answers.push({ file, error: { code, message } });
          }
        }
        const lines = answers.flatMap((answer) => linesOf(answer, describePlacement(model)));
        return {
          text: lines.map(printable).join("\n"),
          json: { placement: model.placement, images: answers },
          failed: answers.some((answer) => "error" in answer),
        };
      },
    );
  },
};
