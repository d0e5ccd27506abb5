import { headerOf } from "../api/backends/choice.ts";
import type { Header } from "../api/backends/descriptor.ts";
import type { Interpreter } from "../api/interpreter/interpreter.ts";
import type { Format } from "../api/model/format.ts";
import type { GraphInfo, TensorInfo } from "../api/model/info.ts";
import { codeOf, messageOf, showAll } from "../base/error.ts";
import { log } from "../base/log.ts";
import { type Command, type Outcome, printable, table } from "./command.ts";
import { describeDelegate } from "./delegates.ts";
import { entriesOf, factsOf } from "./metadata.ts";
import {
  configOf,
  describePlacement,
  firstFileOf,
  guarded,
  MODEL_FLAGS,
  MODEL_OPERANDS,
  sourceOf,
  withModel,
} from "./model.ts";
import { describeUncompiled } from "./uncompiled.ts";

const MOST_DEFAULTS = 5;
/** With one of these, the question is whether the model runs that way. */
const DEMANDS = ["accelerator", "threads", "precision", "delegate", "config", "library"];

function rowOf(
  role: string,
  {
    index,
    name,
    aliases,
    dtype,
    shape,
    dimNames,
    layout,
    quantization,
    channelQuantization,
    kind,
    optional,
  }: TensorInfo,
  zeroCopy: boolean,
): string[] {
  const dims = shape?.map((dim, axis) => (dim === -1 ? dimNames?.[axis] || "?" : dim));
  const notes = [
    layout,
    quantization && `scale ${quantization.scale}, zero point ${quantization.zeroPoint}`,
    channelQuantization && `a scale for each channel of axis ${channelQuantization.axis}`,
    aliases && `also named ${aliases.join(", ")}`,
    optional && "optional",
    zeroCopy && "zero-copy",
  ];
  return [
    `${role} ${index}`,
    name,
    dtype,
    kind ?? (dims ? `[${dims.join(", ")}]` : "any shape"),
    notes.filter(Boolean).join(", "),
  ];
}

function describeHeader({ id, title }: Format, { fields, shown }: Header): Outcome {
  const rows = Object.entries(shown).map((row) => row.map(String));
  return {
    text: `${title[0].toUpperCase()}${title.slice(1)}, of which only the header is read\n${table(rows, "  ")}`,
    json: { [id]: fields },
  };
}

/** Only the graph that runs is bound, and so has `zeroCopy`. */
function describeGraph(graph: GraphInfo, zeroCopy?: { inputs: boolean[]; outputs: boolean[] }): string {
  const { name, inputs, outputs, defaultInputs, stateful } = graph;
  const rows = [
    ...inputs.map((input) => rowOf("input", input, zeroCopy?.inputs[input.index] ?? false)),
    ...outputs.map((output) => rowOf("output", output, zeroCopy?.outputs[output.index] ?? false)),
  ];
  const defaults = defaultInputs?.map(({ name }) => name) ?? [];
  const more = defaults.length > MOST_DEFAULTS ? ` and ${defaults.length - MOST_DEFAULTS} more` : "";
  return [
    `graph ${printable(name)}`,
    table(rows, "  "),
    defaultInputs && `  inputs with default values: ${printable(showAll(defaults.slice(0, MOST_DEFAULTS)))}${more}`,
    stateful && "  It holds state from one run to the next.",
  ]
    .filter(Boolean)
    .join("\n");
}

async function describeLoaded(model: Interpreter): Promise<Outcome> {
  const { placement, inputs, outputs, graphs, metadata, delegates } = model;
  const facts = [["backend", describePlacement(model)], ["library", placement.library], ...factsOf(metadata)];
  const zeroCopy = {
    inputs: inputs.map(({ index }) => model.inputBinding(index).zeroCopy),
    outputs: outputs.map(({ index }) => model.outputBinding(index).zeroCopy),
  };
  const sections = graphs.map((graph) => describeGraph(graph, graph.inputs === inputs ? zeroCopy : undefined));
  const entries = entriesOf(metadata);
  if (entries.length > 0) sections.push(`metadata\n${table(entries, "  ")}`);
  return {
    text: [table(facts), ...sections, ...delegates.map(describeDelegate)].join("\n\n"),
    json: { placement, inputs, outputs, graphs, metadata, zeroCopy, delegates },
  };
}

function describeRefused(graphs: readonly GraphInfo[], message: string): Outcome {
  const [{ inputs, outputs }] = graphs;
  const reason = message.split("\n").map(printable).join("\n");
  return {
    text: [...graphs.map((graph) => describeGraph(graph)), `It cannot run here. ${reason}`].join("\n\n"),
    json: { inputs, outputs, graphs, cannotRun: message },
  };
}

export const info: Command = {
  summary: "Show a model's inputs, outputs and metadata",
  operands: MODEL_OPERANDS,
  flags: MODEL_FLAGS,
  async run(operands, flags) {
    // A vendor's warnings are about running the model.
    log.level = "error";
    const header = headerOf(await firstFileOf(operands, flags), flags.backend as string | undefined);
    if (header) return describeHeader(header.format, header);
    try {
      return await withModel(operands, flags, describeLoaded);
    } catch (error) {
      if (codeOf(error) !== "UNSUPPORTED" || DEMANDS.some((flag) => flags[flag] !== undefined)) throw error;
      const graphs = await describeUncompiled(sourceOf(operands), await guarded(configOf(flags))).catch(() =>
        Promise.reject(error),
      );
      return describeRefused(graphs, messageOf(error));
    }
  },
};
