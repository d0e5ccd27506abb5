import assert from "node:assert/strict";
import { readFileSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { readParam } from "../src/api/backends/vendors/ncnn-param.ts";
import { Interpreter, Tensor } from "../src/mod.ts";
import { testWith } from "./support/assets.ts";
import { assertAnswer, assertRuns, feedsFor, openBranches } from "./support/branches.ts";
import { assertTensor, invalid, tenonError } from "./support/expect.ts";
import { ramp } from "./support/models.ts";
import { folderWith } from "./support/process.ts";
import { ROWS } from "./support/rows.ts";

const row = ROWS.ncnn;
const [param, weights] = [readFileSync(row.files[0], "utf8"), readFileSync(row.files[1])];
const netOf = (...layers) => Buffer.from(["7767517", `${layers.length} ${layers.length}`, ...layers].join("\n"));

testWith(
  ["ncnn"],
  "ncnn takes its shapes from the tensors, with a leading batch of 1 that the outputs get too",
  async () => {
    await using model = await Interpreter.open(row.fork);
    assert.equal(model.inputs[0].shape, undefined);
    for (const shape of [
      [1, 7],
      [1, 3, 5],
      [1, 3, 1, 5],
      [1, 3, 2, 1, 5],
    ]) {
      const x = ramp(shape.reduce((a, b) => a * b));
      assertTensor(model.runSync([Tensor.from(x, shape)]).positive, shape, x);
    }
    for (const shape of [[], [4], [2, 4], [3, 5, 5], [1, 1, 1, 1, 1, 1]])
      assert.throws(() => model.runSync([Tensor.alloc("float32", shape)]), invalid('"x"', "leading batch of 1"));
    assert.throws(() => model.runSync([Tensor.alloc("float32", [1, 0])]), tenonError("UNSUPPORTED", "0 bytes"));
    assert.throws(() => model.runSync([ramp(4)]), invalid("unknown", "Tensor"));
  },
);

testWith(["ncnn"], "ncnn is never given other channels than its first convolution has weights for", async () => {
  await using model = await openBranches(row);
  for (const shape of [
    [1, 2, 13, 17],
    [1, 64, 13, 17],
    [1, 13, 17, 3],
    [1, 3, 17],
    [1, 3],
    [1, 3, 2, 13, 17],
  ])
    assert.throws(
      () => model.runSync({ ...feedsFor(row), in0: Tensor.alloc("float32", shape) }),
      invalid('"in0" must have 3 channels'),
    );
});

testWith(["ncnn"], "nor another number of values than its first inner product has", async () => {
  // The weights start with a word that says that they are float32.
  const net = [
    netOf("Input x 0 1 x", "InnerProduct y 1 1 x y 0=1 2=4"),
    new Uint8Array(Float32Array.of(0, 1, 2, 3, 4).buffer),
  ];
  await using model = await Interpreter.open(net);
  assertTensor(model.runSync([Tensor.from([1, 1, 1, 1], [1, 4])]).y, [1, 1], [10]);
  assertTensor(model.runSync([Tensor.from(ramp(8), [1, 2, 4])]).y, [1, 2, 1], [20, 60]);
  for (const length of [3, 5, 400_000])
    assert.throws(() => model.runSync([Tensor.alloc("float32", [1, length])]), invalid("must have 4 values"));
});

testWith(["ncnn"], "an inner ncnn blob can be an output, beside those that are computed from it", async () => {
  for (const outputs of [
    ["5", "out0", "out1"],
    ["out1", "5", "in1", "out0"],
  ]) {
    await using model = await openBranches(row, undefined, { ncnn: { outputs } });
    const results = model.runSync(feedsFor(row));
    assert.deepEqual([Object.keys(results).sort(), results[5].shape], [outputs.toSorted(), [1, 6, 7, 9]]);
    assertAnswer(row, model, "features", results.out0);
    assertAnswer(row, model, "probs", results.out1);
  }
  await assert.rejects(openBranches(row, undefined, { ncnn: { outputs: ["nowhere"] } }), invalid('"nowhere"'));
});

testWith(["ncnn"], "an input that feeds an embedding is int32", async () => {
  const table = Buffer.concat([Buffer.alloc(4), Buffer.from(ramp(6).buffer)]);
  await using model = await Interpreter.open([netOf("Input ids 0 1 ids", "Embed embed 1 1 ids y 0=2 1=3 3=6"), table]);
  assertTensor(model.runSync([Tensor.from(Int32Array.of(2, 0), [1, 2])]).y, [1, 2, 2], [4, 5, 0, 1]);
});

testWith(["ncnn"], "ncnn's switches pass through, and its weights must be there and be all used", async () => {
  await assertRuns(row, undefined, { ncnn: { winograd: false, sgemm: false, packing: false } });
  await assert.rejects(openBranches(row, undefined, { ncnn: { gpuIndex: 0 } }), tenonError("UNSUPPORTED", "off a GPU"));
  const longer = [Buffer.from(param), Buffer.concat([weights, Buffer.alloc(64)])];
  await assert.rejects(
    openBranches(row, longer),
    tenonError("INVALID_MODEL", "1348 of the 1412 bytes", "allowUnusedWeights"),
  );
  await assertRuns(row, longer, { ncnn: { allowUnusedWeights: true } });
  await assert.rejects(openBranches(row, Buffer.from(param)), tenonError("INVALID_MODEL", "needs its weights"));
  await assert.rejects(
    Interpreter.open(netOf("Input x 0 1 x", "Unheard y 1 1 x y")),
    tenonError("INVALID_MODEL", "layer Unheard not exists"),
  );
});

testWith(["ncnn"], "a build for a better CPU than this one is passed over", async () => {
  const { placement } = await assertRuns(row);
  const folder = folderWith();
  symlinkSync(dirname(placement.library), join(folder, `ncnn-9+avx512-${process.platform}-${process.arch}`));
  const outcome = await assertRuns(row, undefined, { libraryPath: folder }).catch((error) => error.message);
  assert.equal(/needs a CPU with avx512/.test(outcome), !readFileSync("/proc/cpuinfo", "utf8").includes("avx512vl"));
});

test("a .param file's faults are named by line", () => {
  const faults = [
    [["Input x 0 1 x", "ReLU y 1 1 ghost y"], /line 4 reads the blob "ghost"/],
    [["Input x 0 1 x", "ReLU y 1 1 x x"], /line 4 makes the blob "x" a second time/],
    [["Input x 0 2 x"], /line 3 is not a whole layer/],
    [["Input x 0 1 x 0:3"], /line 3 has "0:3"/],
    [[`Input x 0 1 ${"x".repeat(300)}`], /line 3 has a name of over 240 bytes/],
  ];
  for (const [layers, cause] of faults)
    assert.throws(() => readParam(netOf(...layers).toString()), tenonError("INVALID_MODEL", cause));
});
