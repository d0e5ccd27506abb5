import { KEYS } from "../../support/metadata.ts";
import { float, node, writeModel } from "../../support/models.ts";

const graph = { inputs: { x: float(1, 3, 1, 1) }, outputs: { y: float(1, 3) }, nodes: [node("Flatten", ["x"], ["y"])] };

export default { files: () => ({ "pets.onnx": writeModel(graph, { ...KEYS, task: "classify" }) }) };
