import type { TensorInfo } from "../api/interpreter/info.ts";
import { type Command, printable, table } from "./command.ts";
import { describePlacement, MODEL_FLAGS, MODEL_OPERANDS, withModel } from "./model.ts";

function rowOf(
  role: string,
  { index, name, dtype, shape, dimNames, layout, quantization, kind, optional }: TensorInfo,
): string[] {
  const dims = shape?.map((dim, axis) => (dim === -1 ? dimNames?.[axis] || "?" : dim));
  const notes = [
    layout,
    quantization && `scale ${quantization.scale}, zero point ${quantization.zeroPoint}`,
    optional && "optional",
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
      const sections = graphs.map((graph) => {
        const rows = [
          ...graph.inputs.map((input) => rowOf("input", input)),
          ...graph.outputs.map((output) => rowOf("output", output)),
        ];
        return `graph ${printable(graph.name)}\n${table(rows, "  ")}`;
      });
      if (Object.keys(custom).length > 0) sections.push(`metadata\n${table(Object.entries(custom), "  ")}`);
      return { text: [table(facts), ...sections].join("\n\n"), json: { placement, inputs, outputs, graphs, metadata } };
    }),
};
