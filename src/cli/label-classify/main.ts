// Stands in for OpenHarmony's label_classify, whose users' scripts read its lines; so those keep its spelling.
import { readFileSync, statSync } from "node:fs";
import { Interpreter } from "../../api/interpreter/with-native.ts";
import { type Dims, sameDims } from "../../api/tensor/shape.ts";
import { readImage } from "../../api/vision/image.ts";
import { fetchIfNamed } from "../../api/vision/named-file.ts";
import { floatsOf } from "../../api/vision/numbers.ts";
import { codeOf, fileProblemOf, invalid, TenonError } from "../../base/error.ts";
import { log } from "../../base/log.ts";
import { decodeText } from "../../base/text.ts";
import { print, UsageError } from "../command.ts";
import { describeNode } from "../delegates.ts";
import { guarded } from "../model.ts";
import { bestClasses, say, showNumber } from "./output.ts";
import { depthOf, geometryOf, prepare } from "./pixels.ts";
import { withAlpha } from "./rgba.ts";
import { readSettings, type Settings, usage } from "./settings.ts";
import { readMainSubgraph, type Subgraph } from "./subgraph.ts";

const MOST_PRINTED = 1000;

function readLabelLines(file: string): string[] {
  try {
    return decodeText(readFileSync(file)).split(/\r\n|[\r\n]/);
  } catch (error) {
    throw invalid(
      `Labels file ${file} ${codeOf(error) === "ENOENT" ? "not found" : `cannot be read: ${fileProblemOf(error)}`}`,
    );
  }
}

async function open({ model, nnrt, verbose, implementation }: Settings): Promise<Interpreter> {
  const config = await guarded({ backend: "tflite", implementation });
  try {
    return await Interpreter.open(model, { ...config, delegates: nnrt && [{ name: "nnrt", options: nnrt }] });
  } catch (error) {
    if (!nnrt || codeOf(error) !== "BACKEND_NOT_FOUND") throw error;
    const onCpu = await Interpreter.open(model, config);
    say("WARN", `NNRT acceleration is unsupported on this platform.${verbose ? ` ${(error as Error).message}` : ""}`);
    return onCpu;
  }
}

function describe({ tensors, inputs, nodeCount }: Subgraph, model: Interpreter): void {
  const lines = [
    `tensors size: ${tensors.length}`,
    `nodes size: ${nodeCount}`,
    `inputs: ${inputs.length}`,
    `input(0) name: ${tensors[inputs[0]].name}`,
    ...tensors.map(
      ({ name, bytes, type, scale, zeroPoint }, index) =>
        `${index}: ${name}, ${bytes}, ${type}, ${showNumber(scale)}, ${zeroPoint}`,
    ),
    `number of inputs: ${inputs.length}`,
    `number of outputs: ${model.outputs.length}`,
    ...(model.delegates[0]?.nodes ?? []).map((node) => describeNode(node).join(" ")),
  ];
  for (const line of lines) say("INFO", line);
}

/** Gives every input its shape, and zeros. An input goes by its tensor's name, or by its signature's. */
function shapeInputs(model: Interpreter, { tensors, inputs }: Subgraph, { shapes }: Settings): Dims[] {
  const dims = model.inputs.map(({ shape = [] }) => shape.map(Math.abs));
  for (const [name, wanted] of shapes) {
    const at = model.inputs.findIndex((input) => [input.name, tensors[inputs[input.index]]?.name].includes(name));
    if (at < 0)
      throw invalid(
        `The input name is error: ${name}. The model has ${inputs.map((index) => tensors[index].name).join(", ")}`,
      );
    if (sameDims(dims[at], wanted)) say("WARNING", "The input shape is same as the model shape, not resize.");
    else say("INFO", `Susccess to resize index ${inputs[at]}.`);
    dims[at] = wanted;
  }
  for (const [index, shape] of dims.entries()) {
    model.resizeInput(index, shape);
    model.setInput(index, model.getInput(index), { native: true });
  }
  return dims;
}

function time(model: Interpreter, { warmUps, count }: Settings): void {
  if (warmUps > 0) say("INFO", `Warm-up for ${warmUps} times`);
  for (let run = 0; run < warmUps; run++) model.invokeSync();
  say("INFO", `Invoke for ${count} times`);
  const start = performance.now();
  for (let run = 0; run < count; run++) model.invokeSync();
  say("INFO", `invoked, average time: ${showNumber((performance.now() - start) / count)} ms`);
}

async function printOutputs(model: Interpreter): Promise<void> {
  say("INFO", "Outputs Data:");
  for (const { index, name } of model.outputs) {
    const values = floatsOf(model.getOutput(index, { native: true }), name).slice(0, MOST_PRINTED);
    await print(Array.from(values, (value) => `${showNumber(value)}\t`).join(""));
  }
}

async function classifyWith(model: Interpreter, settings: Settings): Promise<void> {
  const [labels, opaque] = [readLabelLines(await fetchIfNamed(settings.labels)), await readImage(settings.image)];
  if (model.inputs.length === 0 || model.outputs.length === 0) throw invalid("The model has no input, or no output");
  const graph = readMainSubgraph(readFileSync(settings.model));
  if (settings.verbose) describe(graph, model);
  for (const index of settings.shapes.size > 0 ? graph.inputs : []) say("INFO", `input index: ${index}`);
  if (model.delegates.length > 0) say("INFO", "Applied NNRT delegate.");
  const [shape] = shapeInputs(model, graph, settings);
  const image = geometryOf(shape).channels === 4 ? await withAlpha(settings.image, opaque) : opaque;
  if (settings.verbose) {
    say("INFO", `len: ${statSync(settings.image).size}`);
    say("INFO", `width, height, channels: ${image.width}, ${image.height}, ${depthOf(image)}`);
    say("INFO", `input: ${graph.inputs[0]}`);
  }
  model.setInput(0, prepare(image, model.inputs[0], shape, settings));
  time(model, settings);
  if (settings.printsOutputs) await printOutputs(model);
  for (const [score, index] of bestClasses(model.getOutput(0), model.outputs[0], settings.results))
    say("INFO", `${showNumber(score)}: ${index} ${labels[index] ?? ""}`);
}

/** Returns the exit code. */
export async function labelClassify(args: string[]): Promise<number> {
  // A backend's errors are thrown too.
  log.toCallback(({ level, message }) => level === "warning" && say("WARN", message));
  try {
    const given = readSettings(args);
    if (!given) {
      say("INFO", usage());
      return 1;
    }
    // The file is read here too, for its graph.
    const settings = { ...given, model: await fetchIfNamed(given.model) };
    const model = await open(settings);
    await classifyWith(model, settings).finally(() => model.close());
    return 0;
  } catch (error) {
    if (!(error instanceof UsageError || error instanceof TenonError)) throw error;
    say("ERROR", error.message);
    if (error instanceof UsageError) say("INFO", usage());
    return 1;
  }
}
