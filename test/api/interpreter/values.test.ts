import assert from "node:assert/strict";
import fc from "fast-check";
import { bytesOf } from "../../../src/api/tensor/arrays.ts";
import { DTYPES } from "../../../src/api/tensor/dtype.ts";
import { Interpreter, Tensor } from "../../../src/mod.ts";
import { assertNear, assertTensor, invalid, PROPERTY, tenonError } from "../../support/expect.ts";
import { float, identity, node, unary, writeModel } from "../../support/models.ts";
import { runProgram } from "../../support/process.ts";
import { test } from "../../support/test.ts";

/** The output "y" by each of the four calls. */
async function everyWay(model, x) {
  model.setInput(0, x);
  const results = [model.runSync([x]).y, (await model.run([x])).y];
  model.invokeSync();
  results.push(model.getOutput("y"));
  await model.invoke();
  return [...results, model.getOutput("y")];
}

test("every numeric dtype keeps its bits, at rank 0 and when empty too", async () => {
  for (const dtype of DTYPES.filter((name) => name !== "string")) {
    await using model = await Interpreter.open(identity({ dtype }));
    assert.deepEqual(model.inputs, [{ index: 0, name: "x", dtype }]);
    for (const shape of [[], [0, 16], [1, 4, 0], [3, 5], [70, 300]]) {
      const x = Tensor.alloc(dtype, shape);
      bytesOf(x.data).set(bytesOf(x.data).map((_, index) => (dtype === "bool" ? index % 2 : index * 37 + 255)));
      for (const y of await everyWay(model, x))
        assert.deepEqual([y.dtype, y.shape, bytesOf(y.data)], [dtype, shape, bytesOf(x.data)]);
    }
  }
});

test("fixed shapes that are empty or of rank 0 work, with bare arrays too", async () => {
  for (const [shape, values] of [
    [[], [4]],
    [[0, 16], []],
    [[1, 4, 0], []],
  ]) {
    await using model = await Interpreter.open(identity(float(...shape)));
    for (const y of await everyWay(model, Float32Array.from(values))) assertTensor(y, shape, values);
  }
});

test("a detector that finds nothing gives an output with no rows", async () => {
  await using model = await Interpreter.open(unary("NonZero", float(3), { dtype: "int64", shape: [1, "found"] }));
  for (const y of await everyWay(model, Float32Array.of(0, 0, 0))) assertTensor(y, [1, 0], []);
  for (const y of await everyWay(model, Float32Array.of(5, 0, 5))) assertTensor(y, [1, 2], [0n, 2n]);
});

test("all 65,536 float16 patterns round-trip, with and without Float16Array", async () => {
  assert.equal(await runProgram("test/api/interpreter/float16.program.ts", ["with"]), "Float16Array");
  assert.equal(await runProgram("test/api/interpreter/float16.program.ts", ["without"]), "Uint16Array");
});

test("64-bit integers are exact to their extremes, and unsafe numbers are refused", async () => {
  const values = [2n ** 53n + 1n, -(2n ** 63n), 2n ** 63n - 1n];
  await using model = await Interpreter.open(identity({ dtype: "int64", shape: [3] }));
  for (const y of await everyWay(model, BigInt64Array.from(values))) assertTensor(y, [3], values);
  assertTensor(model.runSync([[1, -2, 2 ** 53 - 1]]).y, [3], [1n, -2n, 2n ** 53n - 1n]);
  assert.throws(() => model.runSync([[1, 2, 2 ** 53]]), invalid("index 2", "bigints"));
});

test("strings are exact: empty, CJK, emoji, NULs, a byte-order mark, long, and any text at all", async () => {
  await using model = await Interpreter.open(identity({ dtype: "string" }));
  const check = async (strings, shape = [strings.length]) => {
    for (const y of await everyWay(model, Tensor.from(strings, shape, { dtype: "string" })))
      assertTensor(y, shape, strings);
  };
  await check(["", "模型", "👩‍🔬", "a\0b\0", "\ufeffx", "long".repeat(50_000)], [2, 3]);
  await check(["alone"], []);
  await fc.assert(
    fc.asyncProperty(fc.array(fc.string({ unit: "binary" })), (strings) => check(strings)),
    PROPERTY,
  );

  const into = Tensor.alloc("string", [1]);
  assert.equal(model.runSync([Tensor.from(["kept"], [1])], { into: { y: into } }).y, into);
  assertTensor(into, [1], ["kept"]);
  assert.throws(() => model.runSync([Tensor.from(["ok", "\ud800"], [2])]), invalid("surrogate", "index 1"));
  into.data[0] = 5;
  assert.throws(() => model.runSync([into]), invalid("strings", "got 5"));
  assert.throws(() => model.getInput(0), tenonError("UNSUPPORTED", "setInput"));
});

/** What scikit-learn's converter makes of a logistic regression. */
function classifier(labels) {
  const [dtype, attribute] = typeof labels[0] === "string" ? ["string", "strings"] : ["int64", "ints"];
  const linear = {
    coefficients: Float32Array.of(1, 0, 0, 1),
    intercepts: Float32Array.of(0, 0),
    post_transform: "SOFTMAX",
  };
  return writeModel({
    inputs: { x: float("n", 2) },
    outputs: { label: { dtype, shape: ["n"] }, y: { sequence: { key: dtype, value: { dtype: "float32" } } } },
    nodes: [
      node(
        "LinearClassifier",
        ["x"],
        ["label", "scores"],
        { ...linear, [`classlabels_${attribute}`]: labels },
        "ai.onnx.ml",
      ),
      node(
        "ZipMap",
        ["scores"],
        ["y"],
        { [dtype === "string" ? "classlabels_strings" : "classlabels_int64s"]: labels },
        "ai.onnx.ml",
      ),
    ],
  });
}

test("a scikit-learn classifier gives its label and a Map of probabilities for each row", async () => {
  for (const [labels, keys] of [
    [
      ["cat", "狗"],
      ["cat", "狗"],
    ],
    [
      [3, 8],
      [3n, 8n],
    ],
  ]) {
    await using model = await Interpreter.open(classifier(labels));
    assert.deepEqual(model.outputs[1], {
      index: 1,
      name: "y",
      dtype: "float32",
      kind: "sequence",
      keyDtype: model.outputs[0].dtype,
    });
    const x = Tensor.from([Math.log(3), 0, 0, Math.log(9)], [2, 2]);
    for (const rows of await everyWay(model, x)) {
      assert.deepEqual(
        rows.map((row) => [...row.keys()]),
        [keys, keys],
      );
      assertNear(
        rows.flatMap((row) => [...row.values()]),
        [0.75, 0.25, 0.1, 0.9],
        1e-6,
      );
    }
    assertTensor(model.runSync([x], { outputs: ["label"] }).label, [2], keys);
  }
});

test("a map can be an input", async () => {
  const vectorize = node("DictVectorizer", ["x"], ["y"], { string_vocabulary: ["a", "b", "c"] }, "ai.onnx.ml");
  const inputs = { x: { key: "string", value: { dtype: "float32" } } };
  await using model = await Interpreter.open(writeModel({ inputs, outputs: { y: float(1, 3) }, nodes: [vectorize] }));
  for (const y of await everyWay(
    model,
    new Map([
      ["c", 2],
      ["a", 1],
    ]),
  ))
    assertTensor(y, [1, 3], [1, 0, 2]);
  assertTensor(model.runSync([new Map()]).y, [1, 3], [0, 0, 0]);
  assert.throws(() => model.runSync([[1]]), invalid("takes a Map"));
  assert.throws(() => model.runSync([new Map([[1, 1]])]), invalid());
});

test("sequences go in and out, empty ones too", async () => {
  await using model = await Interpreter.open(identity({ sequence: { dtype: "int32" } }));
  const items = [
    Tensor.from(Int32Array.of(1, 2, 3), [3]),
    Tensor.alloc("int32", [0, 2]),
    Tensor.from(Int32Array.of(4), []),
  ];
  const plain = (tensors) => tensors.map(({ shape, data }) => [shape, [...data]]);
  for (const x of [items, []]) for (const y of await everyWay(model, x)) assert.deepEqual(plain(y), plain(x));

  const endless = [];
  endless.push(endless);
  for (const x of [items[0], [1], [Tensor.alloc("float32", [1])], [items], endless, [new Map()]])
    assert.throws(() => model.runSync([x]), invalid());
});

test("an optional input can be left out, and an absent output is null", async () => {
  await using model = await Interpreter.open(identity({ optional: float(2) }));
  assert.equal(model.inputs[0].optional, true);
  for (const y of await everyWay(model, Float32Array.of(1, 2))) assertTensor(y, [2], [1, 2]);
  assert.deepEqual([...(await everyWay(model, null)), model.runSync({}).y], Array(5).fill(null));
});

test("an element type that Tenon lacks is refused by name", async () => {
  const model = writeModel({
    inputs: { x: float(2) },
    outputs: { z: { dtype: 17, shape: [2] } },
    nodes: [node("Cast", ["x"], ["z"], { to: 17 })],
  });
  // The type came with opset 19.
  const newer = Buffer.from(Buffer.from(model).toString("latin1").replace("\n\0\x10\x11", "\n\0\x10\x13"), "latin1");
  await assert.rejects(Interpreter.open(newer), tenonError("UNSUPPORTED", '"z" is float8e4m3fn'));
});

test("any byte but 0 is true", async () => {
  await using model = await Interpreter.open(unary("Not", { dtype: "bool", shape: [3] }));
  const mask = Uint8Array.of(0, 1, 255);
  for (const x of [mask, Tensor.wrap(mask, [3], { dtype: "bool" })])
    for (const y of await everyWay(model, x)) assertTensor(y, [3], [1, 0, 0]);
  assert.equal(mask[2], 255);
});
