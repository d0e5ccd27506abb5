// What is particular to Paddle, and is not a case of the conformance suite.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { readPaddleJson } from "../../../../src/api/backends/paddle/json.ts";
import { repairPaddleJson } from "../../../../src/api/backends/paddle/repairs.ts";
import { Interpreter, Tensor } from "../../../../src/mod.ts";
import { ROWS } from "../../../conformance/rows.ts";
import { assertRuns, openBranches } from "../../../support/branches.ts";
import { assertNear, assertTensor, invalid, tenonError } from "../../../support/expect.ts";
import { fixture, ramp } from "../../../support/models.ts";
import { folderWith } from "../../../support/process.ts";
import { test, testWith } from "../../../support/test.ts";

const LOCAL = { implementation: "local" };
const bytesOf = (name) => readFileSync(fixture(name));
const edited = (name, from, to) => Buffer.from(bytesOf(name).toString("latin1").replaceAll(from, to), "latin1");
const first = (results) => Object.values(results)[0];
const zeros = (...shape) => Tensor.alloc("float32", shape);

const FORK = [bytesOf("fork/inference.json"), bytesOf("fork/inference.pdiparams")];
const PIXELS = Tensor.from([-1, 3], [1, 1, 1, 2]);

testWith(["paddle"], "a Paddle 3 model's ports have their types before any run, and others are named", async () => {
  await using ports = await Interpreter.open(fixture("cases/paddle-ports/model.json"));
  const types = ["bool", "int8", "uint8", "int32", "int64", "float32", "float64"];
  const described = (list) => list.map(({ dtype, shape }) => [dtype, shape.length]);
  assert.deepEqual(described(ports.inputs), [["float32", 0], ...types.map((dtype) => [dtype, 1])]);
  assert.deepEqual(described(ports.outputs).slice(0, 7), described(ports.inputs).slice(1));
  assert.deepEqual(described(ports.outputs).slice(-2), [
    ["float32", 0],
    ["int64", 2],
  ]);

  await using half = await Interpreter.open(fixture("paddle/half.json"));
  const doubled = first(half.runSync([Tensor.from([1.5, -3], [2], { dtype: "float16" })]));
  assert.deepEqual(doubled.data, Tensor.from([3, -6], [2], { dtype: "float16" }).data);
  await assert.rejects(Interpreter.open(fixture("paddle/complex.json")), tenonError("UNSUPPORTED", '"z"', "complex64"));
});

testWith(["paddle"], "a Paddle 3 model opens from memory or under any name, and leaves no file open", async () => {
  const folder = folderWith({ "model.txt": FORK[0], "model.pdiparams": FORK[1] });
  const openFiles = () => readdirSync("/proc/self/fd").length;
  let before = Number.POSITIVE_INFINITY;
  for (const source of [join(folder, "model.txt"), FORK, [fixture("fork/inference.json"), FORK[1]]]) {
    // An isolated model holds copies of its files, to restart from.
    await using model = await Interpreter.open(source, { implementation: "local" });
    assertTensor(model.runSync([PIXELS]).fetch_name_1, [1, 1, 1, 2], [-2, 6]);
    assert.ok(openFiles() <= before);
    before = openFiles();
  }
});

testWith(
  ["paddle"],
  "Paddle's weights are one file, a file each or none, and must be as many as it needs",
  async () => {
    const program = bytesOf("fork/model.pdmodel");
    const loose = folderWith({ __model__: program, two: bytesOf("fork/model.pdiparams") });
    await using model = await Interpreter.open(join(loose, "__model__"));
    assertTensor(model.runSync([PIXELS]).twice, [1, 1, 1, 2], [-2, 6]);
    for (const source of [fixture("paddle/unused-lod.pdmodel"), bytesOf("paddle/unused-lod.pdmodel")]) {
      await using bare = await Interpreter.open(source);
      assert.deepEqual(Array.from(first(bare.runSync([Tensor.from([0.5, 2], [1, 2])])).data, Number), [1, 0]);
    }

    const alone = join(folderWith({ "m.json": FORK[0] }), "m.json");
    await assert.rejects(Interpreter.open(alone), tenonError("INVALID_MODEL", alone.replace(/json$/, "pdiparams")));
    await assert.rejects(
      Interpreter.open([FORK[0], Buffer.concat([FORK[1], FORK[1]])]),
      tenonError("INVALID_MODEL", "another model's", "2 where it needs 1"),
    );
  },
);

testWith(["paddle"], "Paddle names an operator that it lacks, and a LoD input", async () => {
  for (const [program, name] of [
    [edited("fork/inference.json", '"1.relu"', '"3.my_relu"'), '"custom_op.my_relu"'],
    [edited("fork/model.pdmodel", "\x04relu", "\x04rexu"), "rexu"],
  ])
    await assert.rejects(Interpreter.open([program, FORK[1]]), tenonError("UNSUPPORTED", name));
  await assert.rejects(Interpreter.open(fixture("paddle/lod.pdmodel")), tenonError("UNSUPPORTED", '"words" is a LoD'));
});

testWith(["paddle"], "Paddle's refusal of a shape is one line, with or without oneDNN and fusing", async () => {
  for (const paddle of [{}, { oneDnn: false, optimize: false }]) {
    await using model = await Interpreter.open(fixture("cases/paddle-wrong-shapes/model.json"), { ...LOCAL, paddle });
    assert.throws(
      () => model.runSync([zeros(1, 1, 5, 5), zeros(1, 2, 2, 2)]),
      (error) => invalid()(error) && !/\n|Traceback|\.cc|\.h:/.test(error.message),
    );
    assert.throws(() => model.runSync([zeros(0, 1, 4, 4), zeros(1, 2, 2, 2)]), tenonError("UNSUPPORTED", '"x" has 0'));
    assert.deepEqual(first(model.runSync([zeros(1, 1, 4, 4), zeros(1, 2, 2, 2)])).shape, [1, 3]);
  }
});

testWith(
  ["paddle"],
  "a .pdmodel with NHWC operators is right, and one that writes to a weight is stateful",
  async () => {
    await using last = await Interpreter.open(fixture("paddle/channels-last.pdmodel"));
    assertTensor(first(last.runSync([Tensor.from(ramp(8), [1, 2, 2, 2])])), [1, 2, 2, 1], [4, 6, 8, 10]);
    assert.equal(last.stateful, false);

    await using total = await Interpreter.open(fixture("paddle/state.pdmodel"));
    const add = () => first(total.runSync([Tensor.from([1], [1])])).data[0];
    const start = add();
    assertNear([add()], [start + 2], 1e-6);
    await total.resetState();
    assert.deepEqual([total.stateful, add()], [true, start]);
  },
);

testWith(["paddle"], "by default, a matmul after a convolution gives what Paddle's own kernels give", async () => {
  const answers = [];
  for (const paddle of [{}, { oneDnn: false }]) {
    await using model = await Interpreter.open(fixture("paddle/convolved-matmul.json"), { paddle });
    answers.push(first(model.runSync([Tensor.from(ramp(48), [1, 8, 2, 3])])).data);
  }
  assertNear(...answers, 1e-3);
});

test("repairing a Paddle 3 program keeps its 64-bit numbers, and leaves a sound one alone", () => {
  assert.equal(repairPaddleJson(FORK[0], readPaddleJson(FORK[0]), true), undefined);
  const bare = edited("cases/paddle-no-weights/model.json", '"args":[]', '"args":[],"end":9223372036854775807');
  const repaired = repairPaddleJson(bare, readPaddleJson(bare), true);
  assert.equal(readPaddleJson(repaired).weights.length, 1);
  assert.match(new TextDecoder().decode(repaired), /9223372036854775807/);
});

testWith(
  ["paddle"],
  "Paddle takes its options, its oldest file names and Paddle 3's format, and survives its own exceptions",
  async () => {
    const row = ROWS.paddle;
    await assertRuns(row, undefined, { paddle: { optimize: false, oneDnn: false } });
    await assert.rejects(
      openBranches(row, undefined, { paddle: { gpuIndex: 0 } }),
      tenonError("UNSUPPORTED", "off a GPU"),
    );
    const [__model__, __params__] = row.files.map((file) => readFileSync(file));
    await assertRuns(row, join(folderWith({ __model__, __params__ }), "__model__"));
    await using newest = await Interpreter.open(fixture("fork/inference.json"));
    assertTensor(newest.runSync([Tensor.from([-1, 3], [1, 1, 1, 2])]).fetch_name_1, [1, 1, 1, 2], [-2, 6]);

    await using model = await openBranches(row);
    const skip = Tensor.alloc("float32", [1, 6, 7, 9]);
    model.resizeInput("image", [1, 3, 40, 40]);
    assert.throws(
      () => model.runSync([Tensor.alloc("float32", [1, 3, 40, 40]), skip]),
      invalid(/Broadcast|dimension/i),
    );
    model.resizeInput("image", [1, 3, 13, 17]);
    assert.deepEqual(model.runSync([Tensor.alloc("float32", [1, 3, 13, 17]), skip]).probs.shape, [1, 10]);
  },
);
