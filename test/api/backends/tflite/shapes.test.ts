// Shapes that a TFLite model computes, leaves open or empties: on the CPU, and over the test double of NNRt.
import assert from "node:assert/strict";
import { Tensor } from "../../../../src/mod.ts";
import { assertTensor } from "../../../support/expect.ts";
import { recorded } from "../../../support/log.ts";
import { ramp } from "../../../support/models.ts";
import { compare, nnrt, openOn } from "../../../support/nnrt-delegate.ts";
import { testWith } from "../../../support/test.ts";
import { countOf, Net } from "../../../support/tflite-net.ts";
import { OP, optionsOf } from "../../../support/tflite-writer.ts";

const counted = (...shape) => Tensor.from(ramp(countOf(shape)), shape);
const reasonsOf = ({ nodes }) => nodes.flatMap(({ reason }) => reason ?? []);
const [SCALAR, ONE] = [{ shape: [] }, { shape: [1] }];
const item = (net, list, at) => net.slice(list, [], [[at], [at + 1], [1]], [0, 0, 0, 0, 1]);
const scalar = (net, value) => net.numbers([value], []);
const gather = (net, list, ...places) =>
  net.node("GATHER", [list, net.numbers(places)], { shape: [places.length] }, optionsOf(23, "i", 0));
const reduce = (net, operator, list, keeps = false) =>
  net.node(operator, [list, net.numbers([0])], keeps ? ONE : SCALAR, optionsOf(27, "b", keeps));

/** Each makes a first dimension from the shape `s` of [n, t, 4], and says what that is for n = 2 and t = 3. */
const DIMENSIONS = [
  [6, (net, s) => net.arithmetic("MUL", item(net, s, 0), item(net, s, 1))],
  [6, (net, s) => reduce(net, "REDUCE_PROD", gather(net, s, 0, 1))],
  [6, (net, s) => reduce(net, "SUM", gather(net, s, 1, 1))],
  [3, (net, s) => reduce(net, "REDUCE_MAX", gather(net, s, 0, 1))],
  [2, (net, s) => reduce(net, "REDUCE_MIN", s)],
  [4, (net, s) => net.arithmetic("ADD", item(net, s, 0), item(net, s, 0))],
  [2, (net, s) => net.arithmetic("SUB", item(net, s, 2), scalar(net, 2))],
  [12, (net, s) => net.node("DIV", [reduce(net, "REDUCE_PROD", s), scalar(net, 2)], SCALAR, optionsOf(29, "b", 0))],
  [2, (net, s) => net.node("NEG", [net.node("FLOOR_DIV", [item(net, s, 2), scalar(net, -3)])])],
  [2, (net, s) => net.node("FLOOR_MOD", [net.node("NEG", [item(net, s, 2)]), scalar(net, 3)])],
  [3, (net, s) => net.node("MAXIMUM", [item(net, s, 0), item(net, s, 1)])],
  [2, (net, s) => net.node("MINIMUM", [item(net, s, 0), item(net, s, 1)])],
  [
    3,
    (net, s) =>
      net.node("SQUEEZE", [net.node("SLICE", [s, net.numbers([1]), net.numbers([1])], ONE)], SCALAR, optionsOf(30, "")),
  ],
  [3, (net, s) => net.node("CAST", [net.node("CAST", [item(net, s, 1)], { dtype: "int64" })], { dtype: "int32" })],
  [2, (net, s) => net.reshape(net.node("EXPAND_DIMS", [item(net, s, 0), scalar(net, 0)], ONE), [])],
  [
    3,
    (net, s) => {
      const parts = [0, 1, 2].map(() => net.add({ shape: [], dtype: "int32" }));
      net.nodes.push([OP.UNPACK, [s.name], parts.map(({ name }) => name), optionsOf(64, "ii", 3, 0)]);
      return parts[1];
    },
  ],
];

for (const library of ["tflite", "liteRt22", "classicTflite"]) {
  const isClassic = library === "classicTflite";
  const test = (name, body) => testWith([library], `${library}: ${name}`, body);
  const alone = (name, body) => test(name, () => body({}));
  const delegated = (name, body) =>
    test(`with the test double of NNRt, ${name}`, () => recorded("fatal", () => body({ delegates: [nnrt()] })));
  const both = (name, body) => [alone, delegated].map((each) => each(name, body));

  both("a reshape follows arithmetic on shapes", async (config) => {
    const net = new Net();
    const x = net.input([-1, -1, 4]);
    const shape = net.shapeOf(x);
    const outputs = DIMENSIONS.map(([, make]) =>
      net.reshape(x, [-1, -1], net.pack([make(net, shape), scalar(net, -1)], 0)),
    );
    await using model = await openOn(library, net.write(...outputs), config);
    model.runSync([counted(1, 1, 4)]);
    const results = model.runSync([counted(2, 3, 4)]);
    for (const [at, [rows]] of DIMENSIONS.entries())
      assertTensor(results[outputs[at].name], [rows, 24 / rows], ramp(24));
  });

  both("Keras's dense layer runs on sequences of any length", async (config) => {
    const net = new Net();
    const x = net.input([-1, -1, 4]);
    const shape = net.shapeOf(x);
    const [outer, inner] = [gather(net, shape, 0, 1), gather(net, shape, 2)];
    const rows = net.reshape(
      x,
      [-1, -1],
      net.pack(
        [outer, inner].map((each) => reduce(net, "REDUCE_PROD", each)),
        0,
      ),
    );
    const weights = net.add({ shape: [1, 4], dtype: "float32", data: Float32Array.of(0, 1, 0, 0) });
    const picked = net.node("FULLY_CONNECTED", [rows, weights, undefined], { shape: [-1, 1] }, optionsOf(8, "b", 0));
    const y = net.reshape(picked, [-1, -1, 1], net.concatenate([outer, net.numbers([1])], 0));
    await using model = await openOn(library, net.write(y), config);
    for (const [n, t] of [
      [2, 3],
      [1, 1],
      [1, 5],
    ])
      assertTensor(
        model.runSync([counted(n, t, 4)])[y.name],
        [n, t, 1],
        ramp(n * t).map((row) => 4 * row + 1),
      );
  });

  both("a tensor of unknown rank is not taken for a scalar", async (config) => {
    const net = new Net();
    const hidden = net.node("NEG", [net.input([2, 3, 4])], SCALAR);
    const shape = Object.assign(net.shapeOf(hidden), { shape: [-1] });
    const outer = net.slice(shape, [-1], [[0], [-1], [1]]);
    const open = Object.assign(net.concatenate([outer, net.numbers([-1])], 0), { shape: [-1] });
    const unknown = net.node("CAST", [shape], SCALAR);
    const flat = net.input([24]);
    const outputs = [open, shape, unknown].map((list) => net.reshape(flat, [-1, -1, -1], list));
    await using model = await openOn(library, net.write(...outputs), config);
    const results = model.runSync([counted(2, 3, 4), counted(24)]);
    for (const { name } of outputs) assertTensor(results[name], [2, 3, 4], ramp(24));
  });

  both("a slice's ends are offsets where the library has those", async (config) => {
    const net = new Net();
    const lists = [[2], [3], [1]].map((list) => net.numbers(list));
    const y = net.node(
      "STRIDED_SLICE",
      [net.input([8]), ...lists],
      { shape: [-1] },
      optionsOf(32, "iiiiib", 0, 0, 0, 0, 0, 1),
    );
    await using model = await openOn(library, net.write(y), config);
    assert.deepEqual([...model.runSync([counted(8)])[y.name].data], isClassic ? [2] : [2, 3, 4]);
  });

  both("an output has the shape that the data gave it, not the file's", async (config) => {
    const net = new Net();
    const y = net.node("NEG", [net.reshape(net.input([6]), [2, 3], net.input([2], "int32"))]);
    await using model = await openOn(library, net.write(y), config);
    for (const shape of [
      [2, 3],
      [3, 2],
      [3, 2],
      [2, 3],
    ])
      assert.deepEqual(model.runSync([ramp(6), shape])[y.name].shape, shape);
  });

  delegated("pools of open height and width are delegated, and compiled at the first real size", async () => {
    const net = new Net();
    let y = net.input([1, -1, -1, 2]);
    for (let stage = 0; stage < 3; stage++)
      y = net.pool("MAX_POOL_2D", net.convolution(y, { size: [3, 3], channels: 2 }), {
        size: [2, 2],
        strides: [2, 2],
        padding: "valid",
      });
    const outputs = [net.dense(net.mean(y, [1, 2], false), { channels: 2 })];
    for (const dynamicDimensions of [false, true]) {
      const report = await compare(library, net, outputs, { sizes: [8, 17], options: { dynamicDimensions } });
      assert.deepEqual(reasonsOf(report), []);
      if (!isClassic) assert.equal(report.counts.OH_NNCompilation_Build, dynamicDimensions ? 1 : 2);
    }
  });

  delegated("an index past the file's stand-in for an open dimension is delegated", async () => {
    const net = new Net();
    const y = net.slice(
      net.input([1, -1, 2]),
      [1, 2],
      [
        [0, 3, 0],
        [1, 4, 2],
        [1, 1, 1],
      ],
      [0, 0, 0, 0, 2],
    );
    assert.deepEqual(reasonsOf(await compare(library, net, [y], { sizes: [5] })), []);
  });

  delegated("tensors can become empty, and fill again", async () => {
    for (const [dtype, dynamicDimensions] of [
      ["float32", false],
      ["int8", false],
      ["float32", true],
    ]) {
      const net = new Net(dtype);
      const x = net.input([1, -1, 2]);
      const tail = net.node("RELU", [
        net.slice(
          x,
          [1, -1, 2],
          [
            [0, 1, 0],
            [1, 0, 2],
            [1, 1, 1],
          ],
          [0, 2],
        ),
      ]);
      const open = (tensor) => Object.assign(tensor, { shape: [1, -1, 2] });
      const padded = net.pad(tail, [
        [0, 0],
        [1, 1],
        [0, 0],
      ]);
      const outputs = [
        open(net.concatenate([tail, x], 1)),
        open(net.concatenate([tail, net.constant([1, 1, 2])], 1)),
        padded,
        net.arithmetic("ADD", padded, net.constant([2])),
        net.shapeOf(tail),
      ];
      await using model = await openOn(library, net.write(...outputs), { delegates: [nnrt({ dynamicDimensions })] });
      await using plain = await openOn(
        library,
        net.write(...outputs),
        isClassic ? {} : { tflite: { kernels: "builtin" } },
      );
      assert.deepEqual(reasonsOf(model.delegates[0]), []);
      for (const length of [3, 1, 1, 2]) {
        const [got, wanted] = [model, plain].map((each) => each.runSync([counted(1, length, 2)]));
        for (const { name } of outputs) assertTensor(got[name], wanted[name].shape, [...wanted[name].data]);
      }
    }
  });

  delegated("the data can empty a tensor", async () => {
    const net = new Net();
    const found = net.node("WHERE", [net.input([3], "bool")], { shape: [-1, 1], dtype: "int64" });
    const y = Object.assign(net.concatenate([found, net.numbers([9], [1, 1], "int64")], 0), { shape: [-1, 1] });
    await using model = await openOn(library, net.write(y), { delegates: [nnrt()] });
    assert.equal(model.delegates[0].nodes[1].partition, 0);
    for (const [flags, places] of [
      [
        [1, 0, 1],
        [0n, 2n, 9n],
      ],
      [[0, 0, 0], [9n]],
      [
        [0, 1, 0],
        [1n, 9n],
      ],
    ])
      assertTensor(model.runSync([Uint8Array.from(flags)])[y.name], [places.length, 1], places);
  });
}
