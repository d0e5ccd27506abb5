// Writes small TFLite models, and ResNet-18.
import { Builder } from "flatbuffers";

export const OP = {
  ADD: 0,
  AVERAGE_POOL_2D: 1,
  CONCATENATION: 2,
  CONV_2D: 3,
  DEPTHWISE_CONV_2D: 4,
  DEQUANTIZE: 6,
  FULLY_CONNECTED: 9,
  LOGISTIC: 14,
  MAX_POOL_2D: 17,
  MUL: 18,
  RELU: 19,
  RELU6: 21,
  RESHAPE: 22,
  RESIZE_BILINEAR: 23,
  SOFTMAX: 25,
  CUSTOM: 32,
  PAD: 34,
  GATHER: 36,
  TRANSPOSE: 39,
  MEAN: 40,
  SUB: 41,
  DIV: 42,
  SQUEEZE: 43,
  STRIDED_SLICE: 45,
  CAST: 53,
  MAXIMUM: 55,
  MINIMUM: 57,
  NEG: 59,
  SLICE: 65,
  EXPAND_DIMS: 70,
  SUM: 74,
  SHAPE: 77,
  REDUCE_PROD: 81,
  REDUCE_MAX: 82,
  PACK: 83,
  UNPACK: 88,
  REDUCE_MIN: 89,
  FLOOR_DIV: 90,
  FLOOR_MOD: 95,
  WHERE: 109,
  QUANTIZE: 114,
  HARD_SWISH: 117,
};
const TYPES = { float32: 0, float16: 1, int32: 2, uint8: 3, int64: 4, string: 5, bool: 6, complex64: 8, int8: 9 };

// Each of these makes a field's value: a scalar, or a function that writes it and returns its offset.
const byte = (value) => ({ add: "addFieldInt8", value });
const int = (value) => ({ add: "addFieldInt32", value });
const real = (value) => ({ add: "addFieldFloat32", value });
const text = (value) => (builder) => builder.createString(value);
const ints = (values) => array(Int32Array.from(values));

const array =
  (values, alignment = values.BYTES_PER_ELEMENT) =>
  (builder) => {
    builder.startVector(values.BYTES_PER_ELEMENT, values.length, alignment);
    builder.bb
      .bytes()
      .set(new Uint8Array(values.buffer, values.byteOffset, values.byteLength), (builder.space -= values.byteLength));
    return builder.endVector();
  };

const list = (items) => (builder) => {
  const offsets = items.map((item) => item(builder));
  builder.startVector(4, offsets.length, 4);
  for (const offset of offsets.reverse()) builder.addOffset(offset);
  return builder.endVector();
};

/** The fields go by their places in the schema. */
const table =
  (...fields) =>
  (builder) => {
    const written = fields.map((field) =>
      typeof field === "function" ? { add: "addFieldOffset", value: field(builder) } : field,
    );
    builder.startObject(fields.length);
    for (const [place, field] of written.entries()) if (field) builder[field.add](place, field.value, null);
    return builder.endObject();
  };

const VALID = byte(1);
/** Each is its number in the union of options, and its table. */
export const OPTIONS = {
  convolution: (stride) => [1, table(VALID, int(stride), int(stride))],
  pool: (side, stride) => [5, table(VALID, int(stride), int(stride), int(side), int(side))],
  dense: [8, table()],
  softmax: [9, table(real(1))],
  add: [11, table()],
  multiply: [21, table()],
  reduce: [27, table()],
};

/** Any other options: a letter for each field's type (b is a byte, i an int, f a float, l a list), and the values. */
export function optionsOf(kind, types, ...values) {
  return [kind, table(...values.map((value, at) => ({ b: byte, i: int, f: real, l: ints })[types[at]](value)))];
}

function tensorTable(name, { shape, dtype = "float32", scale, zeroPoint = 0, axis = 0 }, buffer) {
  const scales = Float32Array.from([scale].flat());
  const zeroPoints = new BigInt64Array(scales.length).fill(BigInt(zeroPoint));
  const quantization = scale && table(null, null, array(scales), array(zeroPoints), null, null, int(axis));
  const stored = ints(shape.map((dim) => (dim === -1 ? 1 : dim)));
  return table(
    stored,
    byte(TYPES[dtype]),
    int(buffer),
    text(name),
    quantization,
    null,
    null,
    shape.includes(-1) && ints(shape),
  );
}

/** These write any other FlatBuffer. */
export const FLAT = { byte, int, real, text, ints, array, list, table };

export function finishFlatBuffer(root, identifier) {
  const builder = new Builder();
  builder.finish(root(builder), identifier);
  return builder.asUint8Array().slice();
}

/**
 * A graph is `{ key?, tensors, inputs, outputs, nodes }`. `tensors` has `{ shape, dtype?, scale?, zeroPoint?, axis?, data? }`
 * by name, where `scale` can be a list along `axis`, and a node is `[code, inputs, outputs, options?]`. A code that is a
 * string names a custom operator. A graph with a key gets a signature. The first may have `metadata`, as bytes.
 */
export function writeTflite(...graphs) {
  const buffers = [table()];
  const codes = [...new Set(graphs.flatMap(({ nodes }) => nodes.map(([code]) => code)))];
  const signatures = [];
  const subgraphs = graphs.map(({ key, tensors, inputs, outputs, nodes }, index) => {
    const places = (names) => names.map((name) => Object.keys(tensors).indexOf(name));
    const entries = (names) => list(names.toSorted().map((name) => table(text(name), int(places([name])[0]))));
    if (key) signatures.push(table(entries(inputs), entries(outputs), text(key), null, int(index)));
    const bufferOf = ({ data }) =>
      data ? buffers.push(table(array(new Uint8Array(data.buffer, data.byteOffset, data.byteLength), 16))) - 1 : 0;
    return table(
      // A converter gives tensors other names than their signature does.
      list(
        Object.entries(tensors).map(([name, tensor]) =>
          tensorTable(key ? `${key}_${name}:0` : name, tensor, bufferOf(tensor)),
        ),
      ),
      ints(places(inputs)),
      ints(places(outputs)),
      list(
        nodes.map(([code, ins, outs, [kind, options] = []]) =>
          table(int(codes.indexOf(code)), ints(places(ins)), ints(places(outs)), kind && byte(kind), options),
        ),
      ),
      text(key ?? "main"),
    );
  });
  const codeTables = codes.map((code) =>
    typeof code === "string"
      ? table(byte(OP.CUSTOM), text(code), int(1), int(OP.CUSTOM))
      : table(byte(code), null, int(1), int(code)),
  );
  const [{ metadata }] = graphs;
  const entries = metadata && list([table(text("TFLITE_METADATA"), int(buffers.push(table(array(metadata, 16))) - 1))]);
  const named = signatures.length > 0 && list(signatures);
  return finishFlatBuffer(
    table(int(3), list(codeTables), list(subgraphs), null, list(buffers), null, entries, named),
    "TFL3",
  );
}

/** From the graph that the examples write as ONNX. It has only the operators of ResNet. */
export function convertResNet({ nodes: source, weights }) {
  const tensors = { image: { shape: [1, 224, 224, 3] } };
  const nodes = [];
  const whole = (name, values, shape) =>
    (tensors[name] = { dtype: "int32", shape, data: Int32Array.from(values) }) && name;
  const add = (code, inputs, output, shape, options) => {
    tensors[output] = { shape };
    nodes.push([code, inputs, [output], options]);
    return output;
  };
  function slide(code, [input, ...rest], output, { strides: [stride], pads: [pad] }, side, channels, options) {
    const [, size, , depth] = tensors[input].shape;
    const wide = size + 2 * pad;
    // Zeros are right for the pool too, since it follows a ReLU.
    const padded = pad
      ? add(OP.PAD, [input, whole(`${output}/pads`, [0, 0, pad, pad, pad, pad, 0, 0], [4, 2])], `${output}/padded`, [
          1,
          wide,
          wide,
          depth,
        ])
      : input;
    const result = Math.floor((wide - side) / stride) + 1;
    add(code, [padded, ...rest], output, [1, result, result, channels], options);
  }
  for (const [name, { shape, data }] of Object.entries(weights)) {
    const [count, depth, side] = shape;
    const area = side * side;
    const channelsLast = (_, at) =>
      data[at - (at % (depth * area)) + (at % depth) * area + (Math.floor(at / depth) % area)];
    tensors[name] = side ? { shape: [count, side, side, depth], data: data.map(channelsLast) } : { shape, data };
  }
  const renamed = {};
  for (const {
    op,
    inputs: named,
    outputs: [output],
    attributes,
  } of source) {
    const inputs = named.map((name) => renamed[name] ?? name);
    const [{ shape }, kernel] = inputs.map((name) => tensors[name]);
    const convert = {
      Conv: () =>
        slide(
          OP.CONV_2D,
          inputs,
          output,
          attributes,
          kernel.shape[1],
          kernel.shape[0],
          OPTIONS.convolution(attributes.strides[0]),
        ),
      MaxPool: () => slide(OP.MAX_POOL_2D, inputs, output, attributes, 3, shape[3], OPTIONS.pool(3, 2)),
      Relu: () => add(OP.RELU, inputs, output, shape),
      Add: () => add(OP.ADD, inputs, output, shape, OPTIONS.add),
      GlobalAveragePool: () =>
        add(OP.MEAN, [...inputs, whole("axes", [1, 2], [2])], output, [1, shape[3]], OPTIONS.reduce),
      Flatten: () => (renamed[output] = inputs[0]),
      Gemm: () => add(OP.FULLY_CONNECTED, inputs, output, [1, kernel.shape[0]], OPTIONS.dense),
      Softmax: () => add(OP.SOFTMAX, inputs, output, shape, OPTIONS.softmax),
    };
    convert[op]();
  }
  return writeTflite({ key: "serving_default", tensors, inputs: ["image"], outputs: ["probs"], nodes });
}
