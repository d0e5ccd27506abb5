// Writes the model files of RKNN's TEST DOUBLE. The header, the toolkit's settings and the closing JSON are laid out
// as in a real file; in place of the compiled network are the tensors' descriptions and an ONNX model.

const TYPES = { float32: 0, float16: 1, int8: 2, uint8: 3, int16: 4, int32: 6, int64: 8, bool: 9, int4: 10 };
const [FIXED_POINT, AFFINE] = [1, 2];
/** The most channels with a mean of their own, and the most dimensions. */
const SLOTS = 8;

const padded = (values, filler) => Array.from({ length: SLOTS }, (_, at) => values[at] ?? filler);
const length = (size) => Buffer.from(BigUint64Array.of(BigInt(size)).buffer);

function numbersOf({ type = "float16", fl, zp = 0, scale = 1, mean = [0], std = [1] }) {
  return [
    TYPES[type],
    fl === undefined ? AFFINE : FIXED_POINT,
    fl ?? 0,
    zp,
    scale,
    ...padded(mean, mean[0]),
    ...padded(std, std[0]),
  ];
}

function settingsOf(tensors) {
  const entries = Object.entries(tensors).map(
    ([name, { mean = [0], std = [1] }], index) =>
      `'${name}': {'idx': ${index}, 'shape': [1, 64], 'mean': [${mean.join(", ")}], 'std': [${std.join(", ")}], 'rgb2bgr': False}`,
  );
  return `{'attrs': {${entries.join(", ")}}, 'dynamic_shapes': {}}`;
}

/**
 * `tensors` has the network's inputs and then its outputs, by name: `{ type, scale, zp, fl, mean, std }`.
 * A dynamic model has `shapes`, each a list of every input's shape in the network's own order.
 */
export function writeRknn(onnx, tensors, { shapes = [], custom = "", hasSettings = true } = {}) {
  const numbers = [...Object.values(tensors).flatMap(numbersOf), ...shapes.flat().flatMap((shape) => padded(shape, 0))];
  const text = Buffer.from(`${custom}\0${hasSettings ? settingsOf(tensors) : ""}`);
  const sizes = [Object.keys(tensors).length, shapes.length, 4 * numbers.length, text.length, onnx.length];
  const network = Buffer.concat([
    Buffer.from("\x1e\x0b\x0d\0RKNN"),
    Buffer.from(Float32Array.from([...sizes, ...numbers]).buffer),
    text,
    onnx,
  ]);
  const json = Buffer.from(JSON.stringify({ target_platform: ["rk3588"], version: "2.3.2" }));
  return Buffer.concat([
    Buffer.from("RKNN\0\0\0\0"),
    length(6),
    length(network.length),
    Buffer.alloc(40),
    network,
    length(json.length),
    json,
  ]);
}
