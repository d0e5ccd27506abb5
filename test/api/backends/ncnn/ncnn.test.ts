import assert from "node:assert/strict";
import { readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { textOfBinaryParam } from "../../../../src/api/backends/ncnn/binary.ts";
import { readParam } from "../../../../src/api/backends/ncnn/param.ts";
import { Interpreter, Tensor } from "../../../../src/mod.ts";
import { ROWS } from "../../../conformance/rows.ts";
import { assertAnswer, assertRuns, feedsFor, openBranches } from "../../../support/branches.ts";
import { assertNear, assertTensor, invalid, tenonError } from "../../../support/expect.ts";
import { recorded } from "../../../support/log.ts";
import { fixture, ramp } from "../../../support/models.ts";
import { folderWith } from "../../../support/process.ts";
import { test, testWith } from "../../../support/test.ts";
import { netOf, waves, weightsOf } from "./nets.ts";

const row = ROWS.ncnn;
const [param, weights] = [readFileSync(row.files[0], "utf8"), readFileSync(row.files[1])];
const ids = (...values) => Tensor.from(Int32Array.from(values), [1, values.length]);
/** Its rows are [0, 1], [2, 3] and so on. */
const TABLE = Buffer.concat([Buffer.alloc(4), Buffer.from(ramp(600).buffer)]);
const EMBED = "0=2 1=300 3=600";

testWith(
  ["ncnn"],
  "ncnn takes its shapes from the tensors, with a leading batch that the outputs get too",
  async () => {
    await using model = await Interpreter.open(row.fork);
    assert.equal(model.inputs[0].shape, undefined);
    for (const shape of [
      [1, 7],
      [1, 3, 5],
      [1, 3, 1, 5],
      [1, 3, 2, 1, 5],
      [2, 7],
      [3, 3, 5],
      [2, 3, 1, 5],
      [5, 3, 2, 1, 5],
    ]) {
      const x = ramp(shape.reduce((a, b) => a * b));
      assertTensor(model.runSync([Tensor.from(x, shape)]).positive, shape, x);
    }
    for (const shape of [[], [4], [1, 1, 1, 1, 1, 1]])
      assert.throws(() => model.runSync([Tensor.alloc("float32", shape)]), invalid('"x"', "leading batch"));
    assert.throws(() => model.runSync([Tensor.alloc("float32", [1, 0])]), tenonError("UNSUPPORTED", "0 bytes"));
    assert.throws(() => model.runSync([ramp(4)]), invalid("unknown", "Tensor"));
  },
);

testWith(["ncnn"], "an ncnn without batches refuses them, and runs the rest", async () => {
  const { placement } = await assertRuns(row);
  const older = readFileSync(placement.library);
  older.write("X", older.indexOf("ncnn_mat_get_nstep"));
  const config = { libraryPath: folderWith({ "libncnn.so.1": older }), implementation: "remote" };
  await using model = await Interpreter.open(row.fork, config);
  await assert.rejects(model.run([waves([2, 4])]), tenonError("UNSUPPORTED", "batch of 2", "only a batch of 1"));
  assertTensor((await model.run([Tensor.from([1, 2], [1, 2])])).twice, [1, 2], [2, 4]);
  await assert.rejects(
    Interpreter.open(fixture("cases/ncnn-batch-output/model.ncnn.param"), config),
    tenonError("UNSUPPORTED", '"reshape_1" reshapes a batch'),
  );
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

testWith(["ncnn"], "ids are int32 through every layer that only moves them, and exact at any precision", async () => {
  const net = netOf(
    ...["a", "b", "like"].map((name) => `Input ${name} 0 1 ${name}`),
    "Concat joined 2 1 a b joined",
    'Reshape table 2 1 joined like table 6="1w,-1"',
    "Permute turned 1 1 table turned 0=1",
    "Flatten flat 1 1 turned flat",
    "Slice parts 1 2 flat head rest -23300=2,3,-233",
    `Embed y 1 1 head y ${EMBED}`,
  );
  for (const precision of ["float32", "bfloat16"]) {
    await using model = await Interpreter.open([net, TABLE], { precision });
    assert.deepEqual(
      [...model.inputs, ...model.outputs].map(({ name, dtype }) => `${name} ${dtype}`),
      ["a int32", "b int32", "like float32", "rest int32", "y float32"],
    );
    const { y, rest } = model.runSync([ids(299, 1), ids(2, 77_777), waves([1, 2])]);
    assertTensor(y, [1, 3, 2], [598, 599, 4, 5, 2, 3]);
    assertTensor(rest, [1, 1], [77_777]);
  }
});

testWith(
  ["ncnn"],
  "a convolution of a pooled vector gives ncnn's answer without its warning in every run",
  async () => {
    const convolution = "Convolution y 1 1 pooled y 0=3 1=1 5=1 6=12 9=3 -23310=2,0.0,1.0";
    const open = (...layers) => Interpreter.open([netOf(...layers, convolution), weightsOf("+12 3")]);
    await using direct = await open("Input pooled 0 1 pooled");
    await using pooled = await open("Input x 0 1 x", "Pooling pooled 1 1 x pooled 4=1");
    const results = [];
    const warningsOf = (model, shape) => recorded("info", () => results.push(model.runSync([waves(shape)]).y));
    assert.match(JSON.stringify(await warningsOf(direct, [2, 4])), /deprecated/);
    assert.deepEqual(await warningsOf(pooled, [2, 4, 1, 1]), []);
    assert.deepEqual(results[1].shape, [2, 3]);
    // The two take different kernels of ncnn's, which round differently on some processors.
    assertNear(results[1].data, results[0].data, 1e-6);
  },
);

testWith(["ncnn"], "a Cast at either end of an ncnn model leaves its ports float32", async () => {
  const net = netOf("Input x 0 1 x", "Cast wide 1 1 x wide 0=2 1=1", "Cast y 1 1 wide y 0=1 1=2");
  await using model = await Interpreter.open(net, { ncnn: { outputs: ["y", "wide"] } });
  const { y, wide } = model.runSync([Tensor.from([1.5, 2048.25], [1, 2])]);
  assertTensor(wide, [1, 2], [1.5, 2048.25]);
  assertTensor(y, [1, 2], [1.5, 2048]);
});

testWith(["ncnn"], "a type of layer that ncnn lacks is named, with every other", async () => {
  const net = netOf("Input x 0 1 x", "YoloV5Focus a 1 1 x a", "torch.topk b 1 1 a b", "YoloV5Focus y 1 1 b y");
  await assert.rejects(Interpreter.open(net), tenonError("UNSUPPORTED", 'type "YoloV5Focus", "torch.topk". '));
  await assert.rejects(
    Interpreter.open(netOf("Input x 0 1 x", "Padding y 1 1 x y 4=9")),
    tenonError("INVALID_MODEL", "refuses its layers"),
  );
});

testWith(["ncnn"], "a layer that no input could run is the file's fault", async () => {
  await using model = await Interpreter.open(netOf("Input x 0 1 x", "Slice s 1 2 x a b", "Eltwise y 1 1 x y"));
  const run = (output) => () => model.runSync([waves([1, 4])], { outputs: [output] });
  assert.throws(run("a"), tenonError("INVALID_MODEL", 'Slice layer "s" needs the sizes of its parts'));
  assert.throws(run("y"), tenonError("INVALID_MODEL", 'Eltwise layer "y" needs 2 inputs'));
});

test("pnnx's own graph, and a binary .param file's faults, are named", () => {
  const graph = netOf("pnnx.Input pnnx_input_0 0 1 0 #0=(1,3)f32").toString();
  assert.throws(() => readParam(graph), tenonError("UNSUPPORTED", ".ncnn.param"));
  const bytes = readFileSync(fixture("cases/ncnn-binary-param/model.param.bin"));
  for (let length = 4; length < bytes.length; length++)
    assert.throws(() => textOfBinaryParam(bytes.subarray(0, length)), tenonError("INVALID_MODEL", "truncated"));
  const clipToNaN = new Uint8Array(Int32Array.of(7767517, 1, 0, 54, 0, 0, 1, 0x7fc00000, -233).buffer);
  assert.throws(() => textOfBinaryParam(clipToNaN), tenonError("INVALID_MODEL", "number is damaged"));
  // ncnn numbers custom layers from 256.
  bytes.writeInt32LE(256, 12);
  assert.throws(() => textOfBinaryParam(bytes), tenonError("UNSUPPORTED", "layer 0 has a custom or newer type"));
});

testWith(["ncnn"], "a loaded ncnn model does not depend on its files", async () => {
  const folder = folderWith({ "a.param": param, "a.bin": weights });
  await using model = await openBranches(row, join(folder, "a.param"));
  writeFileSync(join(folder, "a.bin"), Buffer.alloc(weights.length), { flag: "r+" });
  writeFileSync(join(folder, "a.param"), "");
  assertAnswer(row, model, "probs", model.runSync(feedsFor(row)).out1);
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
