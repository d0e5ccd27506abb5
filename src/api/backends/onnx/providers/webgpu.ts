// Keeps the WebGPU provider's convolutions right.
import type { OnnxOutline } from "../../../model/onnx-file.ts";
import type { SetUp } from "./setup.ts";

/** These give a tensor of their first input's shape. */
const KEEPS_SHAPE = ["Cast", "DequantizeLinear", "Identity", "QuantizeLinear"];

/** The channels of a filter that is fed or computed are not among the stored ones. */
function computesFilter({ nodes = [], inputs }: OnnxOutline): boolean {
  const computed = new Set(inputs.map(({ name }) => name));
  for (const node of nodes) {
    if (node.op === "Conv" && computed.has(node.inputs[1])) return true;
    if (node.op === "Constant" || (KEEPS_SHAPE.includes(node.op) && !computed.has(node.inputs[0]))) continue;
    for (const name of node.outputs) computed.add(name);
  }
  return false;
}

/**
 * In its default layout, WebGPU's Conv gives wrong values for 6, 9, 15, 18… input channels, such as Silero VAD's 129.
 * The other layout is right but slower, so it is only for a model that may have such a node.
 */
export function needsOtherLayout(outline: OnnxOutline | undefined): boolean {
  if (!outline || computesFilter(outline)) return true;
  return [...outline.filterChannels].some((count) => count > 3 && count % 3 === 0 && count % 4 > 0);
}

export const webgpu: SetUp = ({ settings }) => ({
  defaults: { preferredLayout: needsOtherLayout(settings.outline) && "NCHW" },
});
