// Writes the models of SNPE's TEST DOUBLE: zip archives that start as a DLC file does, and hold an ONNX model.

/** SNPE's numbers. */
export const RUNTIMES = { cpu: 0, gpu: 1, dsp: 2, "gpu-float16": 3, aip: 5 };

export const bitsOf = (names) => names.reduce((bits, name) => bits | (1 << RUNTIMES[name]), 0);

/** Little-endian numbers, each after its size in bytes. */
function fields(...pairs) {
  return Buffer.from(
    pairs.flatMap(([size, value]) => Array.from({ length: size }, (_, at) => Math.floor(value / 256 ** at) % 256)),
  );
}

/** Stored, and with no checksums, as Qualcomm's tools write it. */
function zip(entries) {
  const [files, directory] = [[], []];
  let offset = 0;
  for (const [name, data] of Object.entries(entries)) {
    const common = fields([2, 20], [12, 0], [4, data.length], [4, data.length], [2, name.length], [2, 0]);
    files.push(Buffer.concat([Buffer.from("PK\x03\x04"), common, Buffer.from(name), data]));
    directory.push(Buffer.from("PK\x01\x02\x14\0"), common, fields([10, 0], [4, offset]), Buffer.from(name));
    offset += files.at(-1).length;
  }
  const end = fields(
    [4, 0],
    [2, files.length],
    [2, files.length],
    [4, Buffer.concat(directory).length],
    [4, offset],
    [2, 0],
  );
  return Buffer.concat([...files, ...directory, Buffer.from("PK\x05\x06"), end]);
}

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
  return zip({ "dlc.metadata": Buffer.from(lines.join("\n")), model: onnx });
}
