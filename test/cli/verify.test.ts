// `tenon verify`.
import assert from "node:assert/strict";
import { basename } from "node:path";
import { compareModels } from "../../src/cli/agreement.ts";
import { Interpreter } from "../../src/mod.ts";
import { configOf, needsOf, ROWS } from "../conformance/rows.ts";
import { assertNear } from "../support/expect.ts";
import { fixture, float, identity, negate, node, sumAndDifference, unary, writeModel } from "../support/models.ts";
import { nnrt } from "../support/nnrt-delegate.ts";
import { folderWith, runScript } from "../support/process.ts";
import { test, testOf, testWith } from "../support/test.ts";

const REFERENCE = fixture("branches/model.onnx");
const INPUTS = ["image", "skip"].flatMap((name) => ["-i", `${name}=${fixture(`branches/${name}.f32`)}`]);
const verify = (args, cwd) => runScript("src/cli/main.ts", ["verify", ...args, "--runs", "2"], { cwd });

const names = Object.keys(ROWS).filter((name) => ROWS[name].double || ["ncnn", "LiteRT, int8"].includes(name));
for (const [name, row] of names.map((key) => [key, ROWS[key]])) {
  testOf(
    row.backend,
    needsOf(row),
    `${name} is verified against its ONNX original, whatever its names, layouts and types`,
    async () => {
      const given = [
        row.files[0],
        "--against",
        REFERENCE,
        ...INPUTS,
        "--config",
        JSON.stringify(configOf(row)),
        "--json",
      ];
      const { code, stdout, stderr } = await verify(given);
      assert.deepEqual({ code, stderr }, { code: 0, stderr: "" });
      const { agree, outputs, model, reference } = JSON.parse(stdout);
      assert.deepEqual(
        [agree, model.file, model.placement.backend, reference.placement.backend],
        [true, basename(row.files[0]), row.backend, "onnx"],
      );
      assert.deepEqual(outputs.map((output) => output.reference).sort(), ["features", "probs"]);
      assert.ok(outputs.every(({ cosine }) => cosine > 0.999) && model.p50 > 0);
    },
  );
}

test("the errors are right, and a wrong scale or a NaN differs although a cosine would not show it", async () => {
  const of = (op, inputs) =>
    writeModel({ inputs: { x: float(2) }, outputs: { y: float(2) }, nodes: [node(op, inputs, ["y"])] });
  const files = {
    "same.onnx": identity(float(2)),
    "twice.onnx": of("Add", ["x", "x"]),
    "root.onnx": of("Sqrt", ["x"]),
  };
  const cwd = folderWith({ ...files, "x.raw": new Uint8Array(Float32Array.of(3, -4).buffer) });
  const run = (model, ...more) => verify([model, "--against", "same.onnx", "-i", "x.raw", ...more], cwd);
  const { code, stdout } = await run("twice.onnx", "--json");
  const [{ maxError, meanError, relativeError, cosine }] = JSON.parse(stdout).outputs;
  assertNear([code, maxError, meanError, relativeError, cosine], [1, 4, 3.5, 1, 1], 1e-9);
  assert.equal((await run("twice.onnx", "--tolerance", "1")).code, 0);
  assert.match((await run("root.onnx")).stdout, /y +\[2\] +NaN.*DIFFERS\n\nNot every output/);
});

testWith(
  ["tflite"],
  "with the test double of NNRt: the report has the versions, the times and what the delegate took",
  async () => {
    const { stdout } = await verify([
      fixture("branches/model.tflite"),
      "--against",
      REFERENCE,
      "--config",
      JSON.stringify({ delegates: [nnrt()] }),
    ]);
    for (const line of [
      /^tenon +\d/m,
      /^host +(bun|deno|node) \d/m,
      /^model +model\.tflite, 3940 bytes: tflite .* npu/m,
      /delegate nnrt on double-npu: (\d+) of \1 nodes, in 1 partition$/m,
      /^reference +model\.onnx.*onnx 1\./m,
      /^time .*2 runs/m,
      /^probs +\[1, 10\].*1\.000000 +agrees$/m,
    ])
      assert.match(stdout, line);
  },
);

test("models that do not match are refused", async () => {
  const cwd = folderWith({
    "two.onnx": negate(2),
    "three.onnx": negate(3),
    "bytes.onnx": identity({ dtype: "uint8", shape: [2] }),
  });
  const cases = [
    [["two.onnx"], 2, /needs --against/],
    [["three.onnx", "--against", "two.onnx"], 1, /\[3\].*\[2\]/],
    [["bytes.onnx", "--against", "two.onnx"], 1, /uint8 with no quantisation/],
  ];
  for (const [args, wanted, message] of cases) {
    const { code, stderr } = await verify(args, cwd);
    assert.equal(code, wanted);
    assert.match(stderr, message);
  }
});

async function compare(converted, original, flags = {}) {
  await using model = await Interpreter.open(converted);
  await using reference = await Interpreter.open(original);
  return await compareModels(model, reference, flags, 1e-4);
}
const pairsOf = (list) => list.map(({ name, reference, arrangement }) => `${name}=${reference}, ${arrangement}`);
/** It sums along one axis, so it cannot agree in the wrong layout. */
const running = (shape, axis, output = shape, perm = shape.map((_, at) => at)) =>
  writeModel({
    inputs: { x: float(...shape) },
    outputs: { y: float(...output) },
    weights: { axis: { dtype: "int64", shape: [], data: BigInt64Array.of(BigInt(axis)) } },
    nodes: [node("CumSum", ["x", "axis"], ["sums"]), node("Transpose", ["sums"], ["y"], { perm })],
  });

test("made-up inputs differ from each other and from zero, in every type", async () => {
  const subtract = (...names) =>
    writeModel({ inputs: { a: float(8), b: float(8) }, outputs: { y: float(8) }, nodes: [node("Sub", names, ["y"])] });
  assert.equal((await compare(subtract("a", "b"), subtract("a", "b"))).agree, true);
  assert.equal((await compare(subtract("b", "a"), subtract("a", "b"))).agree, false);
  for (const dtype of ["float16", "int8", "int32", "int64"]) {
    const type = { dtype, shape: [8] };
    assert.equal((await compare(unary("Neg", type), identity(type))).agree, false, dtype);
  }
  for (const type of ["uint8", "bool"].map((dtype) => ({ dtype, shape: [8] })))
    assert.equal((await compare(identity(type), identity(type))).agree, true);
});

test("an output that the conversion lost is named, and fails", async () => {
  const inputs = { a: float(2), b: float(2) };
  const lost = writeModel({ inputs, outputs: { sum: float(2) }, nodes: [node("Add", ["a", "b"], ["sum"])] });
  const cwd = folderWith({ "lost.onnx": lost, "whole.onnx": sumAndDifference(2) });
  const { code, stdout } = await verify(["lost.onnx", "--against", "whole.onnx"], cwd);
  assert.equal(code, 1);
  assert.match(stdout, /^\(difference\) +MISSING\n\nThe model has no output for the reference's "difference"/m);
});

test("channels move at ranks 3 to 5, and where both layouts fit, the one that agrees is named", async () => {
  const cases = [
    [running([1, 5, 4], 2), running([1, 4, 5], 1), "channels last", "channels last"],
    [running([1, 2, 3, 4, 5], 4), running([1, 5, 2, 3, 4], 1), "channels last", "channels last"],
    [running([1, 2, 3, 4], 1), running([1, 3, 4, 2], 3), "channels first", "channels first"],
    [running([1, 3, 3, 3], 1), running([1, 3, 3, 3], 1), "as it is", "as it is"],
    [running([1, 3, 3, 3], 3), running([1, 3, 3, 3], 1), "channels last", "channels last"],
    [running([1, 3, 3, 3], 1, undefined, [0, 2, 3, 1]), running([1, 3, 3, 3], 1), "as it is", "channels last"],
  ];
  for (const [model, reference, going, coming] of cases) {
    const { agree, inputs, outputs } = await compare(model, reference);
    assert.deepEqual([agree, inputs[0].arrangement, outputs[0].arrangement], [true, going, coming]);
  }
  assert.equal((await compare(negate(1, 3, 3, 3), running([1, 3, 3, 3], 1))).agree, false);
});

test("what the reference leaves open is taken from the model, unless --shape gives it", async () => {
  const open = running(["n", 3, "h", "w"], 1);
  const fixed = await compare(running([2, 4, 5, 3], 3), open);
  assert.deepEqual([fixed.agree, fixed.outputs[0].shape], [true, [2, 4, 5, 3]]);
  const given = await compare(running([1, "h", "w", 3], 3), open, { shape: ["1,3,2,6"] });
  assert.deepEqual([given.agree, given.outputs[0].shape], [true, [1, 2, 6, 3]]);
});

test("outputs with other names are paired by their values and their shapes after the run", async () => {
  const makers = {
    mean: (name) => node("ReduceMean", ["x"], [name], { axes: [1] }),
    negated: (name) => node("Neg", ["x"], [name]),
    raised: (name) => node("Exp", ["x"], [name]),
    root: (name) => node("Sqrt", ["x"], [name]),
  };
  const modelOf = (prefix, ...kinds) =>
    writeModel({
      inputs: { x: float("n", 4) },
      outputs: Object.fromEntries(kinds.map((_, at) => [prefix + at, float("n", `width${at}`)])),
      nodes: kinds.map((kind, at) => makers[kind](prefix + at)),
    });
  const reference = modelOf("r", "negated", "raised", "mean");
  for (const [kind, agrees] of [
    ["raised", true],
    ["root", false],
  ]) {
    const { agree, outputs } = await compare(modelOf("m", kind, "mean", "negated"), reference);
    assert.deepEqual([agree, ...pairsOf(outputs)], [agrees, "m0=r1, as it is", "m1=r2, as it is", "m2=r0, as it is"]);
  }
});

test("--search finds what the first input missed, and --input repeats it from the file that is saved", async () => {
  const cwd = folderWith({ "same.onnx": identity(float(3)), "relu.onnx": unary("Relu", float(3)) });
  const run = (...more) => verify(["relu.onnx", "--against", "same.onnx", ...more], cwd);
  const searched = await run("--search", "50", "--seed", "7", "--out-dir", "found", "--json");
  const { agree, outputs, search } = JSON.parse(searched.stdout);
  assert.deepEqual([searched.code, agree, outputs[0].agrees, search.seed], [1, false, true, 7]);
  assert.match(
    search.disagreement.message,
    /"y" has a relative error of 1\.00.*Tensor\.from\(\[(0, )*-1(, 0)*\], \[3\]\)/s,
  );
  assert.match((await run("-i", search.disagreement.files.x)).stdout, /DIFFERS/);
  const within = await run("--search", "50", "--range", "0,255");
  assert.deepEqual([within.code, /also agree on 50 generated inputs, of seed \d+/.test(within.stdout)], [0, true]);
  assert.match((await run("--seed", "7")).stderr, /--seed needs --search/);
});
