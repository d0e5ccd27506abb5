import type { TensorInfo } from "../api/interpreter/info.ts";
import { type Command, printable, table } from "./command.ts";
import { describePlacement, MODEL_FLAGS, MODEL_OPERANDS, withModel } from "./model.ts";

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

export const info: Command = {
  summary: "Show a model's inputs, outputs and metadata",
  operands: MODEL_OPERANDS,
  flags: MODEL_FLAGS,
  run: (operands, flags) =>
    withModel(operands, flags, async (model) => {
      const { placement, inputs, outputs, graphs, metadata } = model;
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
        text: [table(facts), ...sections].join("\n\n"),
        json: { placement, inputs, outputs, graphs, metadata, zeroCopy },
      };
    }),
};
