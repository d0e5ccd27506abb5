import { detectFormat } from "../api/backends/format.ts";
import type { TensorInfo } from "../api/interpreter/info.ts";
import { type OmHeader, readOmHeader } from "../api/interpreter/om-header.ts";
import { type Command, type Outcome, printable, table } from "./command.ts";
import { describeDelegate } from "./delegates.ts";
import { describePlacement, firstFileOf, MODEL_FLAGS, MODEL_OPERANDS, withModel } from "./model.ts";

function rowOf(
  role: string,
  { index, name, dtype, shape, dimNames, layout, quantization, kind, optional }: TensorInfo,
  zeroCopy: boolean,
): string[] {
  const dims = shape?.map((dim, axis) => (dim === -1 ? dimNames?.[axis] || "?" : dim));
  const notes = [
    layout,
    quantization && `scale ${quantization.scale}, zero point ${quantization.zeroPoint}`,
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

function describeOm(om: OmHeader): Outcome {
  const rows = Object.entries({ ...om, version: `0x${om.version.toString(16)}` });
  return {
    text: `An Ascend model, of which only the header is read\n${table(
      rows.map((row) => row.map(String)),
      "  ",
    )}`,
    json: { om },
  };
}

export const info: Command = {
  summary: "Show a model's inputs, outputs and metadata",
  operands: MODEL_OPERANDS,
  flags: MODEL_FLAGS,
  async run(operands, flags) {
    const file = await firstFileOf(operands, flags);
    if (detectFormat(file.head, file.label, flags.backend as string | undefined)?.id === "om")
      return describeOm(readOmHeader(file));
    return withModel(operands, flags, async (model) => {
      const { placement, inputs, outputs, graphs, metadata, delegates } = model;
      const { custom, ...standard } = metadata;
      const facts = [
        ["backend", describePlacement(model)],
        ["library", placement.library],
        ...Object.entries({ ...standard }),
      ];
      const zeroCopy = {
        inputs: inputs.map(({ index }) => model.inputBinding(index).zeroCopy),
        outputs: outputs.map(({ index }) => model.outputBinding(index).zeroCopy),
      };
      const sections = graphs.map((graph) => {
        // Only the graph that runs is bound.
        const isBound = graph.inputs === inputs;
        const rows = [
          ...graph.inputs.map((input) => rowOf("input", input, isBound && zeroCopy.inputs[input.index])),
          ...graph.outputs.map((output) => rowOf("output", output, isBound && zeroCopy.outputs[output.index])),
        ];
        return `graph ${printable(graph.name)}\n${table(rows, "  ")}`;
      });
      if (Object.keys(custom).length > 0) sections.push(`metadata\n${table(Object.entries(custom), "  ")}`);
      return {
        text: [table(facts), ...sections, ...delegates.map(describeDelegate)].join("\n\n"),
        json: { placement, inputs, outputs, graphs, metadata, zeroCopy, delegates },
      };
    });
  },
};
