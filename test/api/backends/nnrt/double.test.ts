// The TEST DOUBLE of NNRt is the delegate's judge, so its own kernels and checks are tested on values worked by hand.
import assert from "node:assert/strict";
import { truncateSync } from "node:fs";
import { join } from "node:path";
import { cString, host } from "../../../../src/ffi/shim.ts";
import { compileLibrary } from "../../../support/compiler.ts";
import { controlOf, watched } from "../../../support/doubles/kit.ts";
import { assertNear } from "../../../support/expect.ts";
import { folderWith } from "../../../support/process.ts";
import { test } from "../../../support/test.ts";
import { nnrtDouble } from "./rows.ts";

const testOfDouble = (name, body) => test(`NNRt's test double ${name}`, body);

const [ADD, AVG_POOL, CONCAT, CONV2D, DEPTHWISE, FULL_CONNECTION, HSWISH, MAX_POOL, MUL, PAD] = [
  1, 2, 7, 8, 10, 15, 17, 21, 22, 24,
];
const [SHAPE, SIGMOID, SOFTMAX, STACK, SLICE, SUB, TANH, MEAN, RESHAPE, RELU, RELU6, CAST] = [
  27, 28, 30, 36, 37, 38, 39, 42, 45, 47, 48, 52,
];

const typed =
  (type, Storage, element = Number) =>
  (shape, values = [], more = {}) => ({
    type,
    Storage,
    shape,
    values,
    data: Storage.from(values, element),
    ...more,
  });
const [bool, i8, i32, u8, f32] = [
  typed(1, Uint8Array),
  typed(2, Int8Array),
  typed(4, Int32Array),
  typed(6, Uint8Array),
  typed(11, Float32Array),
];
const i64 = typed(5, BigInt64Array, BigInt);
const parameter = (role, make, ...values) => make([values.length], values, { role });
const scaled = (scale, zeroPoint = 0) => ({ scales: [scale], zeroPoints: [zeroPoint] });
const list = (...values) => i32([values.length], values);
const upTo = (count) => Array.from({ length: count }, (_, index) => index + 1);

let client = null;
const takes = (...parameters) => ({ parameters, result: "i32" });
const bytesOf = ({ buffer, byteLength }) => (byteLength ? new Uint8Array(buffer) : new Uint8Array(1));

/** The first input is the model's, and the rest are constants. `declared` is a shape for the model to have instead. */
function run(code, inputs, parameters, output, { folder = "", version = 1, float16 = false, room = 1024 } = {}) {
  client ??= host().open(compileLibrary(join(import.meta.dirname, "client.c"), nnrtDouble()), {
    client_begin: takes(),
    client_add: takes("i32", "i32", "buffer", "i32", "buffer", "i32"),
    client_quantize: takes("buffer", "buffer", "buffer", "i32"),
    client_build: takes("i32", "i32", "buffer", "i32", "i32"),
    client_run: takes("buffer", "buffer", "i32", "buffer", "i32"),
  });
  client.client_begin();
  for (const each of [...inputs, ...parameters, output]) {
    const { type, role = 0, shape, declared = shape, data, scales, zeroPoints, bits = 8 } = each;
    const size = each === inputs[0] || each === output ? 0 : data.byteLength;
    client.client_add(type, role, bytesOf(Int32Array.from(declared)), declared.length, bytesOf(data), size);
    const arrays = scales && [
      Float64Array.from(scales),
      Int32Array.from(zeroPoints),
      Uint32Array.from(scales, () => bits),
    ];
    if (arrays) client.client_quantize(...arrays.map(bytesOf), scales.length);
  }
  const available = client.client_build(code, inputs.length, cString(folder), version, Number(float16)) === 1;
  const [shape, result, { data }] = [new Int32Array(11), new Uint8Array(room), inputs[0]];
  shape.set([inputs[0].shape.length, ...inputs[0].shape]);
  const status = client.client_run(bytesOf(shape), bytesOf(data), data.byteLength, result, room);
  const dims = [...shape.subarray(1, 1 + shape[0])];
  const count = dims.reduce((a, b) => a * b, 1);
  return { status, available, shape: dims, values: [...new output.Storage(result.buffer).subarray(0, count)] };
}

function assertGives(code, inputs, parameters, output, options) {
  const { status, shape, values } = run(code, inputs, parameters, output, options);
  assert.deepEqual({ status, shape }, { status: 0, shape: output.shape }, controlOf(nnrtDouble()).read().violation);
  if (output.Storage === Float32Array) assertNear(values, output.data, 1e-6);
  else assert.deepEqual(values, [...output.data]);
}

const image = f32([1, 3, 3, 1], upTo(9));
const matrix = f32([2, 3], upTo(6));
const steps = (strides, dilation, stride = 1, gap = 1) => [
  parameter(strides, i64, stride, stride),
  parameter(dilation, i64, gap, gap),
];
const pooling = (kernel, strides) => [parameter(kernel, i64, 2, 2), parameter(strides, i64, 2, 2)];
const ones = f32([1, 2, 2, 1], [1, 1, 1, 1]);
const layer = [matrix, f32([2, 3], [1, 0, 0, 1, 1, 1]), f32([2], [10, 20])];

const KERNELS = {
  "ADD, broadcast both ways, with ReLU6": [
    ADD,
    [f32([2, 1], [-2, 4]), f32([3], [1, 2, 3])],
    [parameter(1, i8, 2)],
    f32([2, 3], [0, 0, 1, 5, 6, 6]),
  ],
  "SUB of int64, exactly": [SUB, [i64([2], [2n ** 60n + 1n, 5]), i64([], [7])], [], i64([2], [2n ** 60n - 6n, -2])],
  "MUL of int32 with ReLU": [MUL, [list(3, -4), list(5, 6)], [parameter(41, i8, 1)], list(15, 0)],
  "ADD of uint8, rounded and saturated": [
    ADD,
    [u8([3], [10, 13, 255], scaled(1, 10)), u8([1], [1], scaled(0.3))],
    [],
    u8([3], [6, 12, 255], scaled(0.5, 5)),
  ],
  "AVG_POOL, not counting SAME's padding": [
    AVG_POOL,
    [image],
    [...pooling(2, 3), parameter(4, i8, 0)],
    f32([1, 2, 2, 1], [3, 4.5, 7.5, 9]),
  ],
  "AVG_POOL, global": [AVG_POOL, [image], [parameter(110, bool, 1)], f32([1, 1, 1, 1], [5])],
  "MAX_POOL with a list of paddings": [
    MAX_POOL,
    [image],
    [...pooling(36, 37), parameter(39, i64, 1, 0, 0, 0)],
    f32([1, 2, 1, 1], [2, 8]),
  ],
  "CONV2D, SAME with stride 2": [
    CONV2D,
    [image, ones, f32([1], [100])],
    [...steps(11, 13, 2), parameter(14, i8, 0)],
    f32([1, 2, 2, 1], [112, 109, 115, 109]),
  ],
  "CONV2D, VALID and dilated": [
    CONV2D,
    [image, ones, f32([1], [0])],
    [...steps(11, 13, 1, 2), parameter(14, i8, 1)],
    f32([1, 1, 1, 1], [20]),
  ],
  "CONV2D of int8, by channel": [
    CONV2D,
    [
      i8([1, 1, 1, 2], [3, 5], scaled(0.5, 1)),
      i8([2, 1, 1, 2], [1, 2, 3, 4], { scales: [1, 0.25], zeroPoints: [0, 0] }),
      list(2, 10),
    ],
    steps(11, 13),
    i8([1, 1, 1, 2], [2, -2], scaled(0.5, -10)),
  ],
  "DEPTHWISE_CONV2D_NATIVE with a multiplier": [
    DEPTHWISE,
    [f32([1, 1, 1, 2], [1, 10]), f32([4, 1, 1, 1], upTo(4)), f32([4], [0, 0, 0, 1])],
    steps(24, 26),
    f32([1, 1, 1, 4], [1, 2, 30, 41]),
  ],
  FULL_CONNECTION: [FULL_CONNECTION, layer, [parameter(111, bool, 1)], f32([2, 2], [11, 26, 14, 35])],
  "FULL_CONNECTION from an axis, with no bias": [
    FULL_CONNECTION,
    [f32([1, 2, 3], upTo(6)), layer[1]],
    [parameter(31, i64, 2)],
    f32([1, 2, 2], [1, 6, 4, 15]),
  ],
  "CONCAT, requantising": [
    CONCAT,
    [i8([2, 1], [1, 2], scaled(1)), i8([2, 1], [3, 4], scaled(2))],
    [parameter(10, i64, -1)],
    i8([2, 2], [1, 6, 2, 8], scaled(1)),
  ],
  STACK: [STACK, [list(1, 2), list(3, 4)], [parameter(53, i64, 1)], i32([2, 2], [1, 3, 2, 4])],
  "SOFTMAX along the first axis": [
    SOFTMAX,
    [f32([2, 2], [0, 7, Math.log(3), 7])],
    [parameter(46, i64, 0)],
    f32([2, 2], [0.25, 0.5, 0.75, 0.5]),
  ],
  "RESHAPE of a dynamic input": [
    RESHAPE,
    [{ ...matrix, declared: [-1, 3] }, list(3, -1)],
    [],
    f32([3, 2], upTo(6), { declared: [3, -1] }),
  ],
  "PAD with the zero point": [
    PAD,
    [u8([1, 2], [1, 2], scaled(1, 9)), i32([2, 2], [1, 0, 0, 1])],
    [parameter(43, f32, 0)],
    u8([2, 3], [9, 9, 9, 1, 2, 9], scaled(1, 9)),
  ],
  "PAD by reflection": [PAD, [list(1, 2, 3), i32([1, 2], [2, 1])], [parameter(116, i32, 1)], list(3, 2, 1, 2, 3, 2)],
  REDUCE_MEAN: [MEAN, [matrix, list(-2)], [parameter(60, bool, 1)], f32([1, 3], [2.5, 3.5, 4.5])],
  "STRIDED_SLICE backwards, shrinking": [
    SLICE,
    [matrix, list(-1, 0), list(0, 0), list(1, -2)],
    [parameter(54, i64, 2), parameter(55, i64, 2), parameter(58, i64, 1)],
    f32([2], [6, 4]),
  ],
  "STRIDED_SLICE with a new axis": [
    SLICE,
    [matrix, list(0, 1), list(0, 9), list(1, 1)],
    [parameter(57, i64, 1)],
    f32([1, 1, 3], [4, 5, 6]),
  ],
  QUANT_DTYPE_CAST: [
    CAST,
    [f32([3], [-100, 0.26, 1])],
    [parameter(72, i64, 43), parameter(73, i64, 32)],
    i8([3], [-128, 4, 5], scaled(0.5, 3)),
  ],
  SIGMOID: [SIGMOID, [f32([2], [0, Math.log(3)])], [], f32([2], [0.5, 0.75])],
  HSWISH: [HSWISH, [f32([3], [-1.5, 1.5, 4])], [], f32([3], [-0.375, 1.125, 4])],
  RELU: [RELU, [f32([2], [-1, 7])], [], f32([2], [0, 7])],
  RELU6: [RELU6, [f32([2], [-1, 7])], [], f32([2], [0, 6])],
  SHAPE: [SHAPE, [matrix], [], list(2, 3)],
};

for (const [name, operation] of Object.entries(KERNELS))
  testOfDouble(`computes ${name}`, async () => {
    const counts = await watched(nnrtDouble(), {}, () => assertGives(...operation));
    assert.deepEqual([counts.nodes, counts[`op ${operation[0]}`], counts["device 0"]], [1, 1, 1]);
  });

testOfDouble("notes each mistake that the real runtime or its driver refuses", () => {
  const control = controlOf(nnrtDouble());
  const mistakes = [
    [/wrong element type/, ADD, [matrix, layer[1]], [parameter(1, i32, 0)], matrix],
    [/not one of its own/, ADD, [matrix, layer[1]], [parameter(41, i8, 0)], matrix],
    [/out of range/, ADD, [matrix, layer[1]], [parameter(1, i8, 3)], matrix],
    [/wrong number of elements/, SOFTMAX, [matrix], [parameter(46, i64, 0, 1)], matrix],
    [/cannot have 1 inputs/, CONCAT, [matrix], [], matrix],
    [/cannot have 2 inputs/, CONV2D, [image, ones], steps(11, 13), image],
    [/SetTensorData needs size/, ADD, [matrix, f32([3], [1, 2])], [], matrix],
    [/bits\[i\] == 8/, RELU, [i8([1], [1], { ...scaled(1), bits: 32 })], [], i8([1])],
    [/dim > 0/, RELU, [f32([0])], [], matrix],
    [/has_bias_parameter/, FULL_CONNECTION, layer, [], f32([2, 2])],
    [
      /MindSpore's number, 43/,
      CAST,
      [matrix],
      [parameter(72, i64, 11), parameter(73, i64, 2)],
      i8([2, 3], [], scaled(1)),
    ],
    [/makes the shape \[2,3\], but tensor 1 was declared as \[3,2\]/, RELU, [matrix], [], f32([3, 2])],
    [/output_is_scalar/, MEAN, [matrix, list(0, 1)], [], f32([1])],
  ];
  for (const [pattern, ...operation] of mistakes) {
    const before = control.read().live;
    control.restart();
    assert.notEqual(run(...operation).status, 0);
    assert.match(control.read().violation, pattern);
    assert.deepEqual(control.read().live, before);
  }
});

testOfDouble("refuses what its device lacks, and an output with too little room", async () => {
  const dynamic = { ...matrix, declared: [-1, 3] };
  const cases = [
    [{ lacks: RELU }, RELU, {}, { status: 1, available: false }],
    [{}, TANH, {}, { status: 1, available: false }],
    [{ lacks_dynamic: 1 }, RELU, {}, { status: 1, available: true }],
    [{ lacks_hints: 1 }, RELU, { float16: true }, { status: 4, available: true }],
    [{ lacks_hints: 1 }, RELU, { folder: folderWith() }, { status: 4, available: true }],
    [{ largest_dim: 1 }, RELU, {}, { status: 2, available: true }],
    [{}, RELU, { room: 20 }, { status: 14, available: true }],
    [{ lacks_hints: 1, lacks: ADD }, RELU, { room: 24 }, { status: 0, available: true }],
  ];
  for (const [settings, code, options, wanted] of cases)
    await watched(nnrtDouble(), settings, () => {
      const { status, available } = run(code, [dynamic], [], { ...dynamic }, options);
      assert.deepEqual({ status, available }, wanted);
    });
});

testOfDouble("has no parameter for a bias at API level 11, and assumes one", () =>
  watched(nnrtDouble(), { level: 11 }, () => {
    const [code, inputs, parameters, output] = KERNELS.FULL_CONNECTION;
    assert.equal(run(code, inputs, parameters, output).status, 2);
    assertGives(code, inputs, [], output);
  }),
);

testOfDouble("rounds to float16 when that is enabled", async () => {
  const counts = await watched(nnrtDouble(), {}, () => {
    const { values } = run(RELU, [f32([4], [0.1, 2049, 70_000, 1e-7])], [], f32([4]), { float16: true });
    assert.deepEqual(values, [1638 / 2 ** 14, 2048, Infinity, 2 ** -23]);
  });
  assert.equal(counts.float16, 1);
});

testOfDouble(
  "runs what is in a cache, whatever the model, until the version rises or the cache is damaged",
  async () => {
    const folder = folderWith();
    const adding = (constant, version, at = folder) =>
      run(ADD, [list(1), list(constant)], [], list(0), { folder: at, version });
    const counts = await watched(nnrtDouble(), {}, () => {
      assert.deepEqual(
        [adding(10, 5), adding(20, 5), adding(30, 6)].map(({ values }) => values[0]),
        [11, 11, 31],
      );
      assert.equal(adding(40, 5).status, 4);
      truncateSync(join(folder, "0.nncache"), 100);
      assert.deepEqual(adding(50, 6).values, [51]);
      assert.equal(adding(60, 1, join(folder, "absent")).status, 2);
    });
    assert.deepEqual([counts.cache_writes, counts.cache_hits], [3, 1]);
  },
);
