// The arbitraries of tenon/testing: what they make, what they shrink to, and how that prints.
import assert from "node:assert/strict";
import fc from "fast-check";
import { DTYPES } from "../../../src/api/tensor/dtype.ts";
import { toPlain } from "../../../src/api/tensor/plain.ts";
import { Aipp, Interpreter, Model, Tensor } from "../../../src/mod.ts";
import { aipps, assertClose, feeds, frames, shapes, tensors } from "../../../src/testing.ts";
import { invalid, PROPERTY, tenonError } from "../../support/expect.ts";
import { fixture, float, identity, negate, node, sumAndDifference, writeModel } from "../../support/models.ts";
import { test, testWith } from "../../support/test.ts";

const sample = (arbitrary, numRuns = 200) => fc.sample(arbitrary, { ...PROPERTY, numRuns });
const valuesOf = ({ data, dtype }) => toPlain(data, dtype);
const seen = (options) => new Set(sample(tensors({ shape: [16], ...options })).flatMap(valuesOf));
const distinct = (list) => [...new Set(list)].sort();

/** As a report prints it. */
function smallest(arbitrary, fails) {
  const { counterexample } = fc.check(
    fc.property(arbitrary, (value) => !fails(value)),
    { ...PROPERTY, numRuns: 5000 },
  );
  return fc.stringify(counterexample[0]);
}

test("shapes keep to their limits, reach them, and shrink", () => {
  const all = sample(shapes({ minRank: 1, maxRank: 3, minSize: 0, maxSize: 2 }));
  assert.deepEqual(
    [distinct(all.map(({ length }) => length)), distinct(all.flat())],
    [
      [1, 2, 3],
      [0, 1, 2],
    ],
  );
  assert.equal(
    smallest(shapes(), (shape) => shape.some((dim) => dim > 2)),
    "[3]",
  );
});

test("tensors come in every dtype and layout, and NC4HW4's padding is zero", () => {
  const all = sample(tensors({ dtype: "any", layout: "any", maxSize: 3, special: true }), 800);
  assert.equal(distinct(all.map(({ dtype, layout }) => dtype + layout)).length, 3 * DTYPES.length);
  for (const tensor of all.filter(({ layout }) => layout === "NC4HW4"))
    assert.deepEqual(valuesOf(tensor.toLayout("NCHW").toLayout("NC4HW4")), valuesOf(tensor));
  assert.deepEqual(distinct(sample(tensors({ shape: [-1, 7], maxSize: 2 })).map(({ shape }) => `${shape}`)), [
    "1,7",
    "2,7",
  ]);
});

test("awkward values come only on request, and then each of them does", () => {
  const floats = {
    float16: [2 ** -24, 2 ** -14, 65504],
    bfloat16: [2 ** -133, 2 ** -126, 255 * 2 ** 120],
    float32: [2 ** -149, 2 ** -126, 3.4028234663852886e38],
    float64: [Number.MIN_VALUE, 2 ** -1022, Number.MAX_VALUE],
  };
  for (const [dtype, [least, leastNormal, largest]] of Object.entries(floats)) {
    const odd = (special) =>
      distinct(
        [...seen({ dtype, special })].filter(
          (value) => value !== 0 && !(Math.abs(value) >= leastNormal && Math.abs(value) <= 100),
        ),
      );
    assert.deepEqual(odd(false), []);
    assert.deepEqual(odd(["nan"]), [Number.NaN]);
    assert.deepEqual(odd(["infinity", "limits"]), distinct([1 / 0, -1 / 0, largest, -largest]));
    assert.deepEqual(odd(["subnormal"]), distinct([least, -least, leastNormal - least]));
  }
  const limits = {
    int8: [-128, 127],
    uint32: [2 ** 32 - 1],
    int64: [-(2n ** 63n), 2n ** 63n - 1n],
    uint64: [2n ** 64n - 1n],
  };
  for (const [dtype, wanted] of Object.entries(limits)) {
    const beyond = (special) => distinct([...seen({ dtype, special })].filter((value) => value > 100 || value < -100));
    assert.deepEqual([beyond(false), beyond(true)], [[], wanted]);
  }
});

test("values stay in their range, as they are made and as they shrink", () => {
  const ranges = [
    ["float32", 0.1, 0.3],
    ["float16", -7.3, -2.2],
    ["bfloat16", 1000, 1010],
    ["float64", -1 / 0, 1 / 0],
    ["int8", -1000, -3.5],
    ["int32", -1 / 0, 1 / 0],
    ["uint64", 2n ** 63n, 2n ** 70n],
  ];
  for (const [dtype, min, max] of ranges) {
    const strays = [];
    let calls = 0;
    const property = fc.property(tensors({ dtype, min, max, shape: [-1, 3] }), (tensor) => {
      strays.push(
        ...valuesOf(tensor).filter((value) => !(value >= min && value <= max && Number.isFinite(Number(value)))),
      );
      return ++calls < 50 || calls % 7 !== 0;
    });
    assert.deepEqual([fc.check(property, PROPERTY).failed, strays], [true, []], dtype);
  }
  assert.ok([...seen({ min: 500 })].every((value) => value >= 500 && value <= 700));
});

test("tensors shrink to the least that fails, and print as the code that makes them", () => {
  const some = (fails) => (tensor) => valuesOf(tensor).some(fails);
  const cases = [
    [{}, some((value) => value > 42.5), "Tensor.from([43], [])"],
    [{ dtype: "int64", minRank: 1 }, some((value) => value < -42), 'Tensor.from([-43n], [1], { dtype: "int64" })'],
    [{ dtype: "float16", special: true }, some(Number.isNaN), 'Tensor.from([NaN], [], { dtype: "float16" })'],
    [{ dtype: "string" }, some((text) => text.includes("中")), 'Tensor.from(["中"], [], { dtype: "string" })'],
    [{ dtype: "bool", shape: [-1] }, some(Boolean), 'Tensor.from([true], [1], { dtype: "bool" })'],
    [{ layout: "NHWC" }, ({ channels }) => channels > 1, 'Tensor.from([0, 0], [1, 1, 1, 2], { layout: "NHWC" })'],
    [{ layout: "NC4HW4" }, ({ width }) => width > 1, 'Tensor.from([0, 0], [1, 1, 1, 2]).toLayout("NC4HW4")'],
  ];
  for (const [options, fails, printed] of cases) {
    assert.equal(smallest(tensors(options), fails), printed);
    assert.ok(fails(new Function("Tensor", `return ${printed}`)(Tensor)));
  }
});

test("an image's worth of values shrinks in few runs, and any failure in a bounded number", () => {
  let runs = 0;
  const printed = smallest(tensors({ dtype: "uint8", shape: [1, 3, 100, 100] }), ({ data }) => {
    runs++;
    return data[12345] >= 50;
  });
  assert.equal(printed, "Tensor uint8 [1, 3, 100, 100] { all 0 but 50 at [0, 1, 23, 45] }");
  assert.ok(runs < 100, `${runs} runs`);
  runs = 0;
  smallest(tensors({ shape: [500] }), ({ data }) => ++runs && new Set(data).size > 100 && runs % 3 === 0);
  assert.ok(runs < 2100, `${runs} runs`);
});

test("a property may change or close what it is given", () => {
  const printed = smallest(fc.tuple(fc.nat(), tensors({ dtype: "int8", shape: [1] })), ([count, tensor]) => {
    const fails = count > 9 && tensor.data[0] > 9;
    tensor.data.fill(-1);
    tensor.close();
    return fails;
  });
  assert.equal(printed, '[10,Tensor.from([10], [1], { dtype: "int8" })]');
});

test("every Aipp reads its frames, and gives the size that was asked for", () => {
  const cases = (options) => aipps(options).chain((aipp) => fc.tuple(fc.constant(aipp), frames(aipp)));
  const all = sample(cases(), 600);
  for (const [aipp, frame] of all) assert.ok(aipp.apply(frame.data).data.every(Number.isFinite));
  assert.equal(distinct(all.map(([, { format }]) => format)).length, 15);
  assert.deepEqual(
    distinct(all.flatMap(([{ options }]) => Object.keys(options))),
    "chromaStride crop csc format height heightStride mean min padding resize stride swapRbUv varReci width".split(" "),
  );
  for (const channels of [1, 3]) {
    for (const [aipp, frame] of sample(cases({ output: { width: 7, height: 4, channels } })))
      assert.deepEqual(aipp.apply(frame.data).shape, [1, channels, 4, 7]);
  }
  for (const { data, ...options } of sample(frames({ format: ["NV12", "YUYV"], height: 3 })))
    assert.deepEqual(new Aipp({ ...options, csc: { to: "RGB" } }).apply(data).shape, [1, 3, 3, options.width]);
});

test("frames and Aipps shrink, and print readably", () => {
  assert.equal(
    smallest(frames({ format: "RGB" }), ({ width, data }) => width > 2 && data[0] >= 200).replace(/\[200.*/, "[200"),
    "Frame RGB 3×1, repeating [200",
  );
  assert.equal(
    smallest(aipps(), ({ options }) => options.resize?.fit === "letterbox"),
    'new Aipp({"format":"NV12","width":1,"height":1,"csc":{"to":"RGB"},"resize":{"width":1,"height":1,"fit":"letterbox"}})',
  );
});

test("feeds share a named dimension, also while they shrink", async () => {
  await using model = await Interpreter.open(sumAndDifference("rows", "columns"));
  const property = fc.property(feeds(model, { dimensions: { columns: { minSize: 2, maxSize: 9 } } }), ({ a, b }) => {
    assertClose(
      model.runSync({ a, b }).sum,
      a.data.map((value, at) => value + b.data[at]),
    );
    return a.shape[0] < 3;
  });
  const zeros = "Tensor.from([0, 0, 0, 0, 0, 0], [3, 2])";
  assert.equal(fc.stringify(fc.check(property, PROPERTY).counterexample[0]), `{ "a": ${zeros}, "b": ${zeros} }`);
  const a = Tensor.alloc("float32", [7, 8]);
  for (const given of [a, { shape: [7, 8] }])
    for (const { b } of sample(feeds(model, { inputs: { a: given } }), 5)) assert.deepEqual(b.shape, [7, 8]);
});

test("a dimension that is a sum follows its terms, and a compiled batch keeps to its steps", () => {
  const input = (name, dimNames, more) => ({
    name,
    dtype: "float32",
    shape: dimNames.map(() => -1),
    dimNames,
    ...more,
  });
  const inputs = [input("past", ["", "past"], { batchSteps: [1, 8] }), input("mask", ["", "past + 1"])];
  const all = sample(feeds({ inputs }, { dimensions: { past: { minSize: 0, maxSize: 1 } } }));
  assert.deepEqual(distinct(all.map(({ past, mask }) => `${past.shape} ${mask.shape}`)), [
    "1,0 1,1",
    "1,1 1,2",
    "8,0 8,1",
    "8,1 8,2",
  ]);
});

test("feeds fit inputs of every dtype, sequences, maps and optionals", async () => {
  const viaMap = (key) =>
    writeModel({
      inputs: { x: { key, value: { dtype: "float32" } } },
      outputs: { y: float(1, 2) },
      nodes: [
        node(
          "DictVectorizer",
          ["x"],
          ["y"],
          key === "string" ? { string_vocabulary: ["a", "b"] } : { int64_vocabulary: [0, 1] },
          "ai.onnx.ml",
        ),
      ],
    });
  const types = [
    ...DTYPES.map((dtype) => ({ dtype, shape: ["n", 2] })),
    { sequence: float("n") },
    { optional: float(2) },
  ];
  for (const type of types) {
    await using model = await Interpreter.open(identity(type));
    const all = sample(feeds(model, { special: true }), 30);
    for (const inputs of all) assertClose(model.runSync(inputs).y, inputs.x, { absolute: 0 });
    assert.equal(
      all.some(({ x }) => x === null),
      "optional" in type,
    );
  }
  for (const key of ["string", "int64"]) {
    await using model = await Interpreter.open(viaMap(key));
    for (const { x } of sample(feeds(model, { minSize: 2 }), 10))
      assertClose(model.runSync({ x }).y, [...x.values()].slice(0, 2));
  }
});

testWith(["tflite"], "a quantised input gets real values over what it can hold", async () => {
  await using model = await Interpreter.open(fixture("branches/model.int8.tflite"));
  const [{ name, quantization }] = model.inputs;
  const stored = sample(feeds(model), 30).flatMap((inputs) =>
    [...inputs[name].data].map((value) => value / quantization.scale + quantization.zeroPoint),
  );
  assertClose([Math.min(...stored), Math.max(...stored)], [-128, 127], { absolute: 0.5 });
});

test("options that cannot be met are refused by name", async () => {
  await using model = await Interpreter.open(negate("n", 2));
  await using unranked = await Interpreter.open(new Model(identity({ dtype: "float32" })));
  const cases = [
    [() => tensors({ dtyp: "int8" }), '"dtyp"'],
    [() => tensors({ dtype: "uint8", max: -1 }), "uint8 has no value"],
    [() => tensors({ min: 2, max: 1 }), "from 2 to 1"],
    [() => tensors({ special: ["NaN"] }), '"nan"'],
    [() => tensors({ shape: [2], layout: "NHWC" }), "4 dimensions"],
    [() => shapes({ minSize: 3, maxSize: 2 }), "maxSize"],
    [() => frames(new Aipp({ format: "RGB", resize: {} })), "fittedTo"],
    [() => feeds(Promise.resolve(model)), "a Promise"],
    [() => feeds(model, { inputs: { z: {} } }), 'no input "z"'],
    [() => feeds(model, { dimensions: { m: 1 } }), 'no dimension "m"; it has "n"'],
    [() => feeds(model, { inputs: { x: { shape: [1, 3] } } }), "does not fit"],
    [() => feeds(unranked), 'add inputs: { "x": { shape } }'],
  ];
  for (const [make, part] of cases) assert.throws(make, invalid(part));
  assert.throws(() => sample(tensors({ shape: [1e5, 1e5] })), tenonError("LIMIT_EXCEEDED"));
  assert.deepEqual(sample(feeds(unranked, { inputs: { x: { shape: [2, 3] } } }), 1)[0].x.shape, [2, 3]);
});
