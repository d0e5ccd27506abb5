// assertClose and the differential check of tenon/testing.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { readNpy } from "../../../src/api/tensor/npy.ts";
import { Interpreter, Tensor } from "../../../src/mod.ts";
import { assertAgree, assertClose, findDisagreement } from "../../../src/testing.ts";
import { SEED } from "../../support/effort.ts";
import { assertTensor, invalid, tenonError } from "../../support/expect.ts";
import { fixture, float, identity, negate, node, ramp, unary, writeModel } from "../../support/models.ts";
import { folderWith } from "../../support/process.ts";
import { test, testWith } from "../../support/test.ts";

test("assertClose gives the worst element, its coordinates and how many differ", () => {
  const tensor = (values, dtype = "float32") => Tensor.from(values, [values.length], { dtype });
  const cases = [
    [
      Tensor.from([0, 1.5, 2, 3, 7, 5], [2, 3]),
      ramp(6),
      { absolute: 0.25, label: "y" },
      "y: 2 of 6 values differ; the worst, at [1, 1], is 7 instead of 4 (off by 3, where 0.25 is allowed)",
    ],
    [
      [1010, 0.2],
      [1000, 0.1],
      { relative: 0.01 },
      "1 of 2 values differs; the worst, at [1], is 0.2 instead of 0.1 (off by 0.1, where 0.001 is allowed)",
    ],
    [tensor([9, Number.NaN]), [0, 0], {}, "2 of 2 values differ; the worst, at [1], is NaN instead of 0"],
    [[1e308], [1 / 0], { relative: 1 }, "1 of 1 values differs; the worst, at [0], is 1e+308 instead of Infinity"],
    [
      [2n ** 62n + 1n],
      tensor([2n ** 62n], "int64"),
      {},
      /is 4611686018427387905n instead of 4611686018427387904n \(off by 1, where 0 is/,
    ],
    [tensor(["a"], "string"), ["b"], { absolute: 9 }, /is "a" instead of "b"$/],
    [Tensor.alloc("int8", [2, 3]), Tensor.alloc("int8", [3, 2]), {}, "the shape is [2, 3], and [3, 2] was expected"],
    [[1], [1, 2], {}, "there are 1 values, and 2 were expected"],
    [
      { a: [[1], [2]], c: 1 },
      { a: [[1], [3]], b: 1 },
      {},
      /^"a": item 1: 1 of 1 .*\n"b" is missing\n"c" was not expected$/,
    ],
    [new Map([[1n, 0.5]]), new Map([[1n, 0.6]]), {}, /^1n: 1 of 1/],
    [null, [1], {}, "got null, and an Array was expected"],
  ];
  for (const [actual, expected, options, message] of cases)
    assert.throws(() => assertClose(actual, expected, options), { name: "AssertionError", message });
  assert.throws(() => assertClose(Promise.resolve({}), {}), invalid("a Promise"));
  assert.throws(() => assertClose(undefined, undefined), invalid("undefined"));
  assert.throws(() => assertClose([1], [1], { absolute: Number.NaN }), invalid("absolute"));
});

test("assertClose reads layouts, and takes its usual tolerance from the coarser dtype", () => {
  const image = Tensor.from(ramp(24), [1, 3, 2, 4], { layout: "NCHW" });
  for (const layout of ["NHWC", "NC4HW4"]) {
    assertClose(image.toLayout(layout), image);
    assertClose(image, image.toLayout(layout));
  }
  assertClose([Number.NaN, 1 / 0, -0], [Number.NaN, 1 / 0, 0], { absolute: 0 });
  const third = (dtype) => Tensor.from([1 / 3], [], { dtype });
  for (const dtype of ["bfloat16", "float16", "float32"]) {
    assertClose(third(dtype), third("float64"));
    assert.throws(() => assertClose(third(dtype).cast("float64"), third("float64")), assert.AssertionError);
  }
});

const scalar = (value) => ({ dtype: "float32", shape: [], data: Float32Array.of(value) });
const clipped = (name, most) =>
  writeModel({
    inputs: { [name]: float("n", 2) },
    outputs: { y: float("n", 2) },
    nodes: [node("Min", [name, "most"], ["y"])],
    weights: { most: scalar(most) },
  });

async function between(first, second, options, config) {
  await using model = await Interpreter.open(first, config);
  await using reference = await Interpreter.open(second);
  return await findDisagreement(model, reference, { seed: SEED, ...options });
}

test("a disagreement is shrunk, saved as .npy and found again by its seed", async () => {
  const [name, folder] = ["../a b", folderWith()];
  const search = (seed) => between(clipped("x", 9.5), clipped(name, 99), { seed, min: 0, max: 10, folder });
  const found = await search(undefined);
  const [input, file] = [found.feeds[name], found.files[name]];
  assert.deepEqual(input.shape, [1, 2]);
  assert.deepEqual(input.data.toSorted(), Float32Array.of(0, 10));
  assert.equal(dirname(dirname(file)), folder);
  assertTensor(readNpy(readFileSync(file), file), [1, 2], input.data);
  for (const part of [
    `seed ${found.seed}:`,
    '"y": 1 of 2 values differs',
    "is 9.5 instead of 10",
    "Tensor.from([",
    file,
  ])
    assert.ok(found.message.includes(part), found.message);
  const again = await search(found.seed);
  assert.deepEqual([again.runs, again.feeds[name].data], [found.runs, input.data]);
});

test("assertAgree throws the report, even where nothing can be saved", async () => {
  await using model = await Interpreter.open(negate(2));
  await using reference = await Interpreter.open(identity(float(2)));
  const folder = join(folderWith({ file: "" }), "file");
  await assert.rejects(assertAgree(model, reference, { folder }), {
    name: "AssertionError",
    message: /seed \d+:\n"y".*could not be saved/s,
  });
  await assertAgree(model, reference, { absolute: 2 });
  await assert.rejects(assertAgree(model, {}), invalid("open Interpreters"));
  await model.close();
  await assert.rejects(assertAgree(model, reference), tenonError("CLOSED"));
});

test("NaN that only one gives, an output that is lost and an input that only one refuses all differ", async () => {
  const relu = unary("Relu", float(1));
  const squareOfRoot = writeModel({
    inputs: { x: float(1) },
    outputs: { y: float(1) },
    nodes: [node("Sqrt", ["x"], ["r"]), node("Mul", ["r", "r"], ["y"])],
  });
  assert.match((await between(squareOfRoot, relu)).message, /is NaN instead of 0/);
  assert.equal(await between(squareOfRoot, relu, { min: 0 }), undefined);
  const both = writeModel({
    inputs: { x: float(1) },
    outputs: { y: float(1), z: float(1) },
    nodes: [node("Relu", ["x"], ["y"]), node("Neg", ["x"], ["z"])],
  });
  assert.match((await between(relu, both)).message, /"z" is missing/);

  const lookUp = (length) =>
    writeModel({
      inputs: { x: { dtype: "int64", shape: [1] } },
      outputs: { y: float(1) },
      nodes: [node("Gather", ["table", "x"], ["y"])],
      weights: { table: { dtype: "float32", shape: [length], data: ramp(length) } },
    });
  const indices = (min) => ({ inputs: { x: { min, max: 30 } } });
  const { feeds, message } = await between(lookUp(5), lookUp(20), indices(0));
  assert.deepEqual([...feeds.x.data], [5n]);
  assert.match(message, /the model failed: .*out of data bounds/);
  await assert.rejects(between(lookUp(5), lookUp(20), indices(20)), invalid("refused all 100", "out of data bounds"));
});

test("channels move between the two where the shapes are open, and a square does not hide a transposition", async () => {
  const running = (shape, axis) =>
    writeModel({
      inputs: { x: float(...shape) },
      outputs: { y: float(...shape) },
      weights: { axis: { dtype: "int64", shape: [], data: BigInt64Array.of(BigInt(axis)) } },
      nodes: [node("CumSum", ["x", "axis"], ["y"])],
    });
  assert.equal(await between(running([1, "h", "w", 3], 3), running([1, 3, "h", "w"], 1)), undefined);
  assert.equal(await between(running([2, 4, 5, 3], 3), running(["n", 3, "h", "w"], 1)), undefined);
  assert.ok(await between(running([1, 3, 3, 3], 3), running([1, 3, 3, 3], 1)));
});

test("local and remote agree to the bit, awkward values included; a service that dies is reported", async () => {
  const bytes = unary("Exp", float("n", "m"));
  assert.equal(
    await between(bytes, bytes, { special: true, minSize: 0, absolute: 0 }, { implementation: "remote" }),
    undefined,
  );
  await using remote = await Interpreter.open(bytes, { implementation: "remote" });
  await using local = await Interpreter.open(bytes);
  process.kill(remote.placement.pid, "SIGKILL");
  assert.match((await findDisagreement(remote, local)).message, /the model failed: .*SIGKILL.*\nThe input is/s);
});

testWith(["tflite"], "an int8 model differs from its float form, where a float conversion does not", async () => {
  const reference = fixture("branches/model.onnx");
  assert.equal(await between(fixture("branches/model.tflite"), reference), undefined);
  const { feeds, message } = await between(fixture("branches/model.int8.tflite"), reference, { absolute: 0.2 });
  assert.deepEqual(feeds.image.shape, [1, 3, 13, 17]);
  assert.match(message, /"(features|probs)": .* where 0.2 is allowed/);
});
