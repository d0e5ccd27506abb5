// The NNRt delegate's operators, in the real LiteRT and the real classic TFLite, over the test double of NNRt.

import assert from "node:assert/strict";
import fc from "fast-check";
import { repeats } from "../../support/effort.ts";
import { PROPERTY } from "../../support/expect.ts";
import { compare } from "../../support/nnrt-delegate.ts";
import { testWith } from "../../support/test.ts";
import { countOf, Net } from "../../support/tflite-net.ts";
import { OPTIONS } from "../../support/tflite-writer.ts";

const IMAGE = [2, 7, 6, 4];
const REAL = ["float32", "int8", "uint8"];
const WHOLE = [...REAL, "int32", "int64"];
const ACTIVATIONS = ["none", "relu", "relu6"];

const arithmetic = (operator) => (net, x) => [
  ...(net.dtype.startsWith("int") && !x.scale ? ["none"] : ACTIVATIONS).map((activation) =>
    net.arithmetic(operator, x, net.input(IMAGE), activation),
  ),
  net.arithmetic(operator, net.constant([4], 3), x),
  net.arithmetic(operator, x, net.input([])),
  net.arithmetic(operator, net.input([2, 1, 6, 1]), net.input([7, 1, 4])),
];
const pool = (operator) => (net, x) => [
  net.pool(operator, x, { size: [3, 2], strides: [2, 1] }),
  net.pool(operator, x, { size: [2, 3], strides: [1, 2], padding: "valid", activation: "relu6" }),
];
const WINDOWS = [
  { size: [3, 2], strides: [2, 1], activation: "relu" },
  { size: [2, 3], dilations: [3, 2], padding: "valid", activation: "relu6" },
  { size: [1, 1], perChannel: false },
];

/** By operator: NNRt's number for it, the types that it has, and each form of it, on an input `x` of the shape IMAGE. */
const OPERATORS = {
  ADD: [1, WHOLE, arithmetic("ADD")],
  SUB: [38, WHOLE, arithmetic("SUB")],
  MUL: [22, WHOLE, arithmetic("MUL")],
  AVERAGE_POOL_2D: [2, REAL, pool("AVERAGE_POOL_2D")],
  MAX_POOL_2D: [21, REAL, pool("MAX_POOL_2D")],
  CONV_2D: [8, REAL, (net, x) => WINDOWS.map((window) => net.convolution(x, { channels: 5, ...window }))],
  DEPTHWISE_CONV_2D: [
    10,
    REAL,
    (net, x) => WINDOWS.map((window, at) => net.convolution(x, { multiplier: at + 1, ...window })),
  ],
  FULLY_CONNECTED: [
    15,
    REAL,
    (net, x) => [
      net.dense(net.input([3, 5]), { channels: 4, activation: "relu" }),
      net.dense(x, { channels: 3, hasBias: false }),
      net.dense(x, { channels: 3, width: 7 * 6 * 4 }),
      net.dense(x, { channels: 5, keepsDims: true }),
    ],
  ],
  CONCATENATION: [
    7,
    [...WHOLE, "bool"],
    (net, x) => [
      net.concatenate([x, net.input([2, 3, 6, 4]), x], 1),
      net.concatenate([net.constant([2, 7, 6, 1]), x], -1),
    ],
  ],
  PACK: [36, WHOLE, (net, x) => [0, 2, -1].map((axis) => net.pack([x, net.input(IMAGE)], axis))],
  SOFTMAX: [30, REAL, (net, x) => [x, net.input([3, 10]), net.input([5])].map((each) => net.squash("SOFTMAX", each))],
  RESHAPE: [
    45,
    [...WHOLE, "bool"],
    (net, x) => [
      net.reshape(x, [14, 24], net.numbers([-1, 24])),
      net.reshape(x, [2, 168], null),
      net.reshape(net.input([]), [1, 1]),
    ],
  ],
  PAD: [
    24,
    WHOLE,
    (net, x) => [
      net.pad(x, [
        [0, 0],
        [1, 2],
        [3, 0],
        [0, 1],
      ]),
      net.pad(net.input([2, 3]), [
        [1, 0],
        [0, 2],
      ]),
    ],
  ],
  MEAN: [
    42,
    REAL,
    (net, x) => [net.mean(x, [1, 2], true), net.mean(x, [-1, 1, 3], false), net.mean(net.input([2, 3]), [0, 1], false)],
  ],
  STRIDED_SLICE: [
    37,
    WHOLE,
    (net, x) => [
      net.slice(
        x,
        [1, 3, 5, 4],
        [
          [1, 1, -5, 0],
          [2, 99, 6, 4],
          [1, 2, 1, 1],
        ],
      ),
      net.slice(
        x,
        [2, 7, 2, 4],
        [
          [0, 3, 4, 0],
          [0, 0, -6, 0],
          [1, -1, -2, 1],
        ],
        [0b1011, 0b1011],
      ),
      net.slice(
        x,
        [7, 4],
        [
          [-1, 0, 2, 0],
          [0, 7, 3, 4],
          [1, 1, 1, 1],
        ],
        [0, 0, 0, 0, 0b101],
      ),
      net.slice(
        x,
        [2, 1, 7, 6, 2],
        [
          [0, 0, 0, 1],
          [2, 0, 0, 3],
          [1, 1, 1, 1],
        ],
        [0, 0, 0b100, 0b10],
      ),
      net.slice(net.input([5]), [], [[3], [4], [1]], [0, 0, 0, 0, 1]),
    ],
  ],
  QUANTIZE: [52, REAL, (net, x) => [net.cast(x, "int8", 1 / 8), net.cast(x, "uint8", 1 / 16)]],
  DEQUANTIZE: [52, ["int8", "uint8"], (net, x) => [net.cast(x, "float32")]],
  LOGISTIC: [28, REAL, (net, x) => [net.squash("LOGISTIC", x)]],
  HARD_SWISH: [17, REAL, (net, x) => [net.node("HARD_SWISH", [x])]],
  SHAPE: [27, WHOLE, (net, x) => [net.shapeOf(x)]],
  RELU: [47, REAL, (net, x) => [net.node("RELU", [x])]],
  RELU6: [48, REAL, (net, x) => [net.node("RELU6", [x])]],
};

/** Each gives the next tensor of a random graph, or nothing if `x` does not suit it. */
const SUPPORTED = [
  (net, x, y) => String(x.shape) === String(y.shape) && net.arithmetic("ADD", x, y, "relu6"),
  (net, x, y) => String(x.shape) === String(y.shape) && net.arithmetic("SUB", x, y),
  (net, x) => net.arithmetic("MUL", x, net.constant([x.shape[3]])),
  (net, x) => net.convolution(x, { size: [3, 3], channels: 3, activation: "relu" }),
  (net, x) => net.convolution(x, { size: [2, 3], multiplier: 1 }),
  (net, x) => net.pool("MAX_POOL_2D", x, { size: [2, 2], strides: [1, 1] }),
  (net, x) => net.pool("AVERAGE_POOL_2D", x, { size: [3, 3], strides: [2, 2] }),
  (net, x, y) => String(x.shape.slice(0, 3)) === String(y.shape.slice(0, 3)) && net.concatenate([x, y], 3),
  (net, x) =>
    net.pad(x, [
      [0, 0],
      [1, 0],
      [0, 1],
      [0, 0],
    ]),
  (net, x) => net.mean(x, [1], true),
  (net, x) => net.reshape(x, [-1, 1, countOf(x.shape.slice(1, 3)), x.shape[3]]),
  (net, x) => net.dense(x, { channels: 3, keepsDims: true }),
  (net, x) => net.node("RELU", [x]),
];
const UNSUPPORTED = [
  (net, x) => net.transpose(x, [0, 2, 1, 3]),
  (net, x, y) => String(x.shape) === String(y.shape) && net.node("MAXIMUM", [x, y]),
  (net, x) => net.arithmetic("ADD", x, net.constant([1]), "unit"),
  (net, x) => net.convolution(x, { size: [1, 1], channels: 3, activation: "unit" }),
];

for (const library of ["tflite", "classicTflite"]) {
  const test = (name, body) => testWith([library], `${library}, with the test double of NNRt: ${name}`, body);

  for (const [operator, [code, dtypes, forms]] of Object.entries(OPERATORS)) {
    test(`${operator} is delegated in ${dtypes.join(", ")}, and gives the CPU's results`, async () => {
      for (const dtype of dtypes) {
        const net = new Net(dtype);
        const outputs = forms(net, net.input(IMAGE));
        const { nodes, counts } = await compare(library, net, outputs).catch((error) =>
          assert.fail(`In ${dtype}: ${error.stack}`),
        );
        assert.deepEqual(
          nodes.map((node) => [node.operator, node.reason]),
          outputs.map(() => [operator, undefined]),
        );
        assert.equal(counts[`op ${code}`], outputs.length);
      }
    });
  }

  test("random graphs that mix supported and other nodes give the CPU's results through resizes, and the right ones run on NNRt", async () => {
    const kinds = [...SUPPORTED, ...UNSUPPORTED];
    const step = fc.tuple(fc.nat(kinds.length - 1), fc.nat(3), fc.nat(3), fc.boolean());
    const graphs = fc.tuple(fc.constantFrom(...REAL), fc.array(step, { minLength: 4, maxLength: 14, size: "max" }));
    const sizes = [1, 3, 2, 1];
    let splitGraphs = 0;
    const property = fc.asyncProperty(graphs, async ([dtype, steps]) => {
      const net = new Net(dtype);
      const made = [net.input([-1, 5, 4, 3]), net.input([-1, 5, 4, 3])];
      const [expected, kept] = [[], []];
      for (const [kind, first, second, isKept] of steps) {
        const output = kinds[kind](net, ...[first, second].map((back) => made.at(-1 - (back % made.length))));
        if (!output) continue;
        made.push(output);
        expected.push(kind < SUPPORTED.length);
        if (isKept) kept.push(output);
      }
      const isRead = ({ name }) => net.nodes.some(([, inputs]) => inputs.includes(name));
      const outputs = made.slice(2).filter((tensor) => kept.includes(tensor) || !isRead(tensor));
      fc.pre(outputs.length > 0);
      const { nodes, counts } = await compare(library, net, outputs, { sizes });
      assert.deepEqual(
        nodes.map(({ reason }) => !reason),
        expected,
      );
      const taken = nodes.filter(({ reason }) => !reason);
      const partitions = new Set(taken.map(({ partition }) => partition)).size;
      // A dense layer here has a reshape on each side.
      const operations = taken.length + 2 * taken.filter(({ operator }) => operator === "FULLY_CONNECTED").length;
      const { nodes: ran = 0, OH_NNCompilation_Build: built = 0 } = counts;
      assert.equal(ran, operations * sizes.length);
      // Where the classic library's XNNPACK refuses a graph, the load starts again without it.
      assert.ok(
        built === partitions * sizes.length ||
          (library === "classicTflite" && built === partitions * (sizes.length + 1)),
      );
      if (partitions > 1) splitGraphs++;
    });
    await fc.assert(property, { ...PROPERTY, numRuns: repeats(100) });
    assert.ok(splitGraphs >= repeats(4), `${splitGraphs} graphs were split`);
  });

  test("float16 weights are unpacked for NNRt", async () => {
    const net = new Net();
    const features = net.convolution(net.input(IMAGE), { size: [3, 3], channels: 5, half: true });
    const output = net.dense(net.convolution(features, { size: [3, 3], multiplier: 1, half: true }), {
      channels: 2,
      half: true,
    });
    const { nodes } = await compare(library, net, [output]);
    for (const { operator, reason } of nodes) assert.equal(/float16 weights/.test(reason), operator === "DEQUANTIZE");
    assert.equal(nodes.filter(({ partition }) => partition === 0).length, 3);
  });

  test("only what is fed at each run counts towards a partition's 200 inputs", async () => {
    const chain = (length, extend) => {
      const net = new Net();
      let y = net.input([1, 1, 1, 2]);
      for (let at = 0; at < length; at++) y = extend(net, y);
      return compare(library, net, [y]);
    };
    const add = (net, y) => net.arithmetic("ADD", y, net.input([2]));
    const convolve = (net, y) => net.convolution(y, { size: [1, 1], channels: 2, half: true });
    assert.equal((await chain(101, convolve)).counts.nodes, 101);
    assert.equal((await chain(199, add)).counts.nodes, 199);
    assert.match((await chain(200, add)).nodes[0].reason, /over 200 inputs/);
  });

  test("each node that stays says why, and the CPU runs it", async () => {
    const net = new Net();
    const x = net.input(IMAGE);
    const hybrid = net.add({ shape: [3, 4], dtype: "int8", scale: 0.01, data: new Int8Array(12).fill(9) });
    const cases = [
      [net.node("NEG", [x]), "NEG", "does not have this operator"],
      [net.squash("SOFTMAX", x, 0.5), "SOFTMAX", "beta"],
      [net.arithmetic("ADD", x, x, "unit"), "ADD", "activation"],
      [net.arithmetic("ADD", net.constant([2]), net.constant([2])), "ADD", "all of its inputs are constant"],
      [
        net.node("FULLY_CONNECTED", [x, hybrid, undefined], { shape: [84, 3] }, OPTIONS.dense),
        "FULLY_CONNECTED",
        "another type",
      ],
      [
        net.node("FULLY_CONNECTED", [x, net.input([3, 4]), undefined], { shape: [84, 3] }, OPTIONS.dense),
        "FULLY_CONNECTED",
        "constant",
      ],
      [net.shapeOf(x, "int64"), "SHAPE", "int32"],
      [net.node("HARD_SWISH", [x]), "HARD_SWISH", "the device does not support it"],
      [net.node("RELU", [x]), "RELU", undefined],
    ];
    const { nodes, counts } = await compare(
      library,
      net,
      cases.map(([output]) => output),
      { settings: { lacks: 17 } },
    );
    for (const [index, [, operator, reason]] of cases.entries()) {
      assert.deepEqual([nodes[index].index, nodes[index].operator], [index, operator]);
      assert.ok(reason ? nodes[index].reason.includes(reason) : nodes[index].partition === 0, nodes[index].reason);
    }
    assert.equal(counts.nodes, 1);
  });
}

testWith(
  ["classicTflite"],
  "with the test double of NNRt: what only moves values stays if it would rescale",
  async () => {
    for (const change of [{ scale: 1 / 8 }, { zeroPoint: 100 }]) {
      const net = new Net("uint8");
      const x = net.input(IMAGE);
      const operators = ["RESHAPE", "MAX_POOL_2D", "AVERAGE_POOL_2D", "PAD", "STRIDED_SLICE", "CONCATENATION"];
      const outputs = operators.flatMap((operator) => OPERATORS[operator][2](net, x));
      for (const output of outputs) Object.assign(output, change);
      const { nodes } = await compare("classicTflite", net, outputs);
      for (const { reason } of nodes) assert.match(reason, /another scale or zero point/);
    }
  },
);

testWith(["tflite"], "with the test double of NNRt: forms that only LiteRT has are delegated too", async () => {
  const net = new Net("int8");
  const x = net.input(IMAGE);
  const batch = net.slice(net.shapeOf(x), [], [[0], [1], [1]], [0, 0, 0, 0, 1]);
  const outputs = [
    net.dense(x, { channels: 5, perChannel: true }),
    net.convolution(x, { size: [3, 3], channels: 6, groups: 2 }),
    net.pad(
      x,
      [
        [0, 0],
        [1, 2],
        [3, 0],
        [0, 1],
      ],
      "int64",
    ),
    net.reshape(x, [2, 168], net.pack([batch, net.numbers([168], [])], 0)),
    net.pack([batch, batch], 0),
    net.pack([x], 1),
  ];
  const { nodes } = await compare("tflite", net, outputs);
  assert.deepEqual(
    nodes.filter(({ partition }) => partition !== 0),
    [],
  );
});
