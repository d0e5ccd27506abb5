// Writes models for the TEST DOUBLE of AscendCL: a real .om header and partition table, around double.h's
// `definition` and an ONNX model.
const SHAPINGS = ["batches", "imageSizes", "dims", "open"];
const FORMATS = { NCHW: 0, NHWC: 1, ND: 2 };
const FRAME_FORMATS = [undefined, "YUV420SP_U8", "XRGB8888_U8", "RGB888_U8", "YUV400_U8"];

const filled = (values, length, usual = 0) => Array.from({ length }, (_, at) => values?.[at] ?? usual);
const integers = (...values) => Buffer.from(BigInt64Array.from(values.flat(2), (value) => BigInt(value ?? 0)).buffer);

/** `aipp` is a static one. `maxSrcImageSize` makes a dynamic one. */
function writeInput({ shape = [], format = shape.length === 4 ? "NCHW" : "ND", aipp, maxSrcImageSize } = {}) {
  const { inputFormat, size, swapRbUv, swapAx, matrix, outputBias, inputBias, crop, padding } = aipp ?? {};
  const { mean, min, varReci } = aipp ?? {};
  return [
    integers(FORMATS[format], aipp ? 1 : maxSrcImageSize && 2, maxSrcImageSize, shape.length, filled(shape, 8)),
    integers(FRAME_FORMATS.indexOf(inputFormat), filled(size, 2), swapRbUv, swapAx, !!matrix, filled(matrix, 9)),
    integers(filled(outputBias, 3), filled(inputBias, 3), !!crop, filled(crop, 4), !!padding, filled(padding, 4)),
    Buffer.from(Float64Array.of(...filled(mean, 3), ...filled(min, 3), ...filled(varReci, 3, 1)).buffer),
  ];
}

/**
 * `inputs` are in the network's order, with -1 where `batches`, `imageSizes` or `dims` have gears, or if `open`.
 * `outputBytes` is what an open model states for each output.
 */
export function writeOm(onnx, inputs, options = {}) {
  const { outputFormat = "ND", outputBytes, platform = "Ascend310P3" } = options;
  const shaping = SHAPINGS.find((name) => options[name]);
  const gears = Array.isArray(options[shaping]) ? options[shaping] : [];
  const settings = filled(gears, 8).map((gear) => filled([gear].flat(), 8));
  const definition = Buffer.concat([
    integers(SHAPINGS.indexOf(shaping) + 1, gears.length, settings, FORMATS[outputFormat], outputBytes),
    ...filled(inputs, 4, {}).flatMap(writeInput),
  ]);
  const table = integers(2, [0, 0, definition.length], [1, definition.length, onnx.length]);
  const header = Buffer.alloc(256);
  header.write("IMOD");
  header.writeUInt32LE(256, 4);
  header.writeUInt32LE(0x2000_0000, 8);
  header.write("test double", 84);
  header.writeUInt32LE(1, 156);
  header.write(platform, 160);
  header.writeBigUInt64LE(BigInt(table.length + definition.length + onnx.length), 184);
  header[193] = Number(shaping === "open");
  return Buffer.concat([header, table, definition, onnx]);
}
