// Writes the models of SNPE's TEST DOUBLE: zip archives that start as a DLC file does, and hold an ONNX model.
import { zip } from "../../../support/zip.ts";

/** SNPE's numbers. */
export const RUNTIMES = { cpu: 0, gpu: 1, dsp: 2, "gpu-float16": 3, aip: 5 };

export const bitsOf = (names) => names.reduce((bits, name) => bits | (1 << RUNTIMES[name]), 0);

/**
 * `inputs` has the shapes that are stored, and `layers` each layer's tensors, which are outputs of the ONNX model.
 * By name: `quantized` has [bits, scale, zero point], and `lacking` the runtimes that lack a layer. `consumed` lists
 * the tensors that a layer reads, and `open` those whose size depends on the data.
 */
export function writeDlc(
  onnx,
  { inputs, layers, quantized = {}, lacking = {}, consumed = [], open = [], version = "N/A", format = 2 },
) {
  function line(name, layer, shape = []) {
    const [bits, scale = 0, zeroPoint = 0] = quantized[name] ?? [];
    const flags = [consumed, open].map((names) => Number(names.includes(name)));
    const type = { 8: 10, 16: 11 }[bits] ?? 0;
    return [name, layer, bitsOf(lacking[layer] ?? []), ...flags, type, scale, zeroPoint, shape.length, ...shape].join(
      " ",
    );
  }
  const lines = [
    `${format} ${version}`,
    ...Object.entries(inputs).map(([name, shape]) => line(name, "-", shape)),
    ...Object.entries(layers).flatMap(([layer, names]) => names.map((name) => line(name, layer))),
  ];
  // Qualcomm's tools write no checksums.
  return zip({ "dlc.metadata": lines.join("\n"), model: onnx }, { claims: { checksum: 0 } });
}
