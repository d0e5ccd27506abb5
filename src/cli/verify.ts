// Runs a converted model and its ONNX original on the same inputs, and prints what a bug report needs.
import { statSync } from "node:fs";
import { release, type } from "node:os";
import { basename } from "node:path";
import { Board } from "../api/backends/boards/board.ts";
import { describeFinding, inspectBoard, isUnproven, ONLY_ON_A_DOUBLE } from "../api/backends/boards/inspect.ts";
import type { Config } from "../api/interpreter/config.ts";
import { Interpreter } from "../api/interpreter/interpreter.ts";
import { toPlain } from "../api/tensor/plain.ts";
import { showShape } from "../api/tensor/shape.ts";
import type { Tensor } from "../api/tensor/tensor.ts";
import { invalid, show } from "../base/error.ts";
import { platformName } from "../base/places.ts";
import { version } from "../base/version.ts";
import { hostName } from "../ffi/shim.ts";
import { type Command, type FlagValues, numberFlag, printable, table, UsageError } from "./command.ts";
import { summariseDelegate } from "./delegates.ts";
import { INPUT_FLAGS, readInputs } from "./inputs.ts";
import { configOf, describePlacement, MODEL_FLAGS, MODEL_OPERANDS, sourceOf } from "./model.ts";
import { arranged, inTypeOf, pairUp } from "./pairing.ts";
import { makeUp, showTime, TIMING_FLAGS, type Timing, timerFor } from "./timing.ts";

/** A cosine of about 0.99, which a well quantised model reaches. */
const USUAL_TOLERANCE = 0.15;

interface Errors {
  readonly maxError: number;
  readonly meanError: number;
  /** The difference's length over the reference's. Unlike the cosine, it notices a wrong scale. */
  readonly relativeError: number;
  readonly cosine: number;
}

/** NaN if only one of the two has a finite number somewhere. */
function errorsOf(got: Tensor, wanted: Tensor): Errors {
  const [left, right] = [got, wanted].map(({ data, dtype }) => toPlain(data, dtype).map(Number));
  const sums = { largest: 0, absolute: 0, squared: 0, product: 0, left: 0, right: 0 };
  for (const [index, value] of left.entries()) {
    if (!Number.isFinite(value) && Object.is(value, right[index])) continue;
    const gap = Math.abs(value - right[index]);
    sums.largest = Math.max(sums.largest, gap);
    sums.absolute += gap;
    sums.squared += gap * gap;
    sums.product += value * right[index];
    sums.left += value * value;
    sums.right += right[index] ** 2;
  }
  const isExact = sums.squared === 0;
  return {
    maxError: sums.largest,
    meanError: isExact ? 0 : sums.absolute / left.length,
    relativeError: isExact ? 0 : Math.sqrt(sums.squared / sums.right),
    cosine: isExact ? 1 : sums.product / Math.sqrt(sums.left * sums.right),
  };
}

/** RKNN would otherwise apply the model's mean and deviation to values that have had them. */
function withoutPreprocessing(config: Config): Config {
  return { ...config, rknn: { inputType: "stored", ...config.rknn } };
}

function feedBoth(model: Interpreter, reference: Interpreter, flags: FlagValues): void {
  const feeds = readInputs(reference, flags, makeUp);
  for (const [index, feed] of feeds.entries()) reference.setInput(index, feed);
  for (const [index, original] of pairUp(model.inputs, reference.inputs).entries()) {
    const [input, feed] = [model.inputs[index], original && feeds[original.index]];
    if (!feed)
      throw invalid(`The reference has no input like ${show(input.name)}, which is ${showShape(input.shape ?? [])}`);
    model.setInput(index, inTypeOf(arranged(feed, input), input));
  }
}

function compareOutputs(model: Interpreter, reference: Interpreter, tolerance: number) {
  const tensors = reference.outputs.filter(({ kind, dtype }) => !kind && dtype !== "string");
  return pairUp(model.outputs, tensors).map((original, index) => {
    const { name, layout } = model.outputs[index];
    if (!original) throw invalid(`The reference has no output like ${show(name)}`);
    const got = model.getOutput(index);
    const errors = errorsOf(got, arranged(reference.getOutput(original.index), { name, layout, shape: got.shape }));
    return { name, reference: original.name, shape: got.shape, ...errors, agrees: errors.relativeError <= tolerance };
  });
}

function describeSide(file: string, model: Interpreter, timing: Timing) {
  const size = statSync(file, { throwIfNoEntry: false })?.size;
  const line = `${basename(file)}${size ? `, ${size} bytes` : ""}: ${describePlacement(model)}`;
  const time = `${showTime(timing.p50)} (p99 ${showTime(timing.p99)}, ${timing.runs} runs)`;
  return { line, time, json: { file: basename(file), size, placement: model.placement, ...timing } };
}

function describeMachine(): Record<string, string | undefined> {
  return {
    tenon: version,
    host: `${hostName} ${process.versions[hostName]}`,
    system: `${type()} ${release()}, ${platformName()}`,
    board: new Board().read("/proc/device-tree/model"),
  };
}

export const verify: Command = {
  summary: "Compare a converted model's answers with its ONNX original's",
  operands: MODEL_OPERANDS,
  flags: {
    against: { value: "FILE", help: "the ONNX model that it was made from; --input and --shape are in its terms" },
    tolerance: { value: "X", help: `the largest relative error that agrees (${USUAL_TOLERANCE})` },
    ...INPUT_FLAGS,
    ...TIMING_FLAGS,
    ...MODEL_FLAGS,
  },
  async run(operands, flags) {
    const against = flags.against as string | undefined;
    if (!against) throw new UsageError("verify needs --against REFERENCE.onnx");
    const [time, tolerance] = [timerFor(flags), numberFlag(flags, "tolerance", "any") ?? USUAL_TOLERANCE];
    const opened = [await Interpreter.open(sourceOf(operands), withoutPreprocessing(configOf(flags)))];
    try {
      opened.push(await Interpreter.open(against, { backend: "onnx" }));
      const [model, reference] = opened;
      feedBoth(model, reference, flags);
      for (const each of opened) each.invokeSync();
      const outputs = compareOutputs(model, reference, tolerance);
      const [own, original] = [operands[0], against].map((file, at) =>
        describeSide(file, opened[at], time(opened[at])),
      );

      const { backend, library, version: itsVersion } = model.placement;
      const findings = inspectBoard(backend, { library, version: itsVersion, origin: "", devices: model.devices });
      const [machine, agree] = [describeMachine(), outputs.every(({ agrees }) => agrees)];
      const facts = [
        ...Object.entries(machine),
        ["model", own.line],
        ["library", `${library}${isUnproven(backend) ? ` (${ONLY_ON_A_DOUBLE})` : ""}`],
        ...model.delegates.map((delegation) => ["", summariseDelegate(delegation)]),
        ...findings.map((finding) => ["", describeFinding(finding)]),
        ["reference", original.line],
        [
          "inputs",
          (flags.input as string[] | undefined)?.map((file) => basename(file)).join(", ") ??
            "made up; real ones, by --input, tell more",
        ],
        ["time", `${own.time}, and the reference ${original.time}`],
      ];
      const rows = outputs.map(
        ({ name, reference: other, shape, maxError, meanError, relativeError, cosine, agrees }) => [
          name === other ? name : `${name} (${other})`,
          showShape(shape),
          ...[maxError, meanError, relativeError].map((error) => error.toPrecision(3)),
          cosine.toFixed(6),
          agrees ? "agrees" : "DIFFERS",
        ],
      );
      const header = ["output", "shape", "max error", "mean error", "relative error", "cosine", ""];
      const verdict = `${agree ? "Every output is" : "Not every output is"} within a relative error of ${tolerance}.`;
      return {
        text: [
          table(facts.filter(([, text]) => text) as string[][]),
          table([header, ...rows]),
          printable(verdict),
        ].join("\n\n"),
        json: {
          agree,
          tolerance,
          outputs,
          model: own.json,
          reference: original.json,
          delegates: model.delegates,
          findings,
          ...machine,
        },
        failed: !agree,
      };
    } finally {
      await Promise.all(opened.map((each) => each.close()));
    }
  },
};
