import assert from "node:assert/strict";
import { join } from "node:path";
import { Interpreter, Model, Tensor } from "../../../../src/mod.ts";
import { assertCase, CASES } from "../../../conformance/cases.ts";
import { ROWS } from "../../../conformance/rows.ts";
import { assets } from "../../../support/assets.ts";
import { assertRuns } from "../../../support/branches.ts";
import { compileLibrary, compileText } from "../../../support/compiler.ts";
import { assertTensor, invalid, tenonError } from "../../../support/expect.ts";
import { recorded } from "../../../support/log.ts";
import { fixture, ramp } from "../../../support/models.ts";
import { nnrt } from "../../../support/nnrt-delegate.ts";
import { folderWith, runScript } from "../../../support/process.ts";
import { testWith } from "../../../support/test.ts";
import { Net } from "../../../support/tflite-net.ts";
import { OP, OPTIONS, writeTflite } from "../../../support/tflite-writer.ts";

const unsupported = (...parts) => tenonError("UNSUPPORTED", ...parts);
const unary = (code, x, y = x, key = undefined) => ({
  key,
  tensors: { x, y },
  inputs: ["x"],
  outputs: ["y"],
  nodes: [[code, ["x"], ["y"]]],
});
const three = { shape: [3] };
const signatures = writeTflite(
  unary(OP.RELU, three, three, "rectify"),
  unary(OP.NEG, { shape: [-1, 2] }, { shape: [-1, 2] }, "negate"),
);

for (const library of ["tflite", "liteRt23", "liteRt22", "classicTflite"]) {
  const open = (source, config) => Interpreter.open(source, { libraryPath: assets[library], ...config });
  const test = (name, body) => testWith([library], `${library}: ${name}`, body);

  test("signatures are graphs, with their own names for their tensors", async () => {
    await using first = await open(signatures);
    assert.deepEqual(
      first.graphs.map(({ name, inputs, outputs }) => [name, inputs[0].name, inputs[0].shape, outputs[0].name]),
      [
        ["rectify", "x", [3], "y"],
        ["negate", "x", [-1, 2], "y"],
      ],
    );
    assertTensor(first.runSync({ x: [-1, 0, 2] }).y, [3], [0, 0, 2]);
    await using second = await open(signatures, { graph: "negate" });
    const run = () => second.runSync([Tensor.from([1, 2, 3, -4], [2, 2])]).y;
    if (library === "classicTflite") assert.throws(run, unsupported("2.9.0", "only the main graph"));
    else assertTensor(run(), [2, 2], [-1, -2, -3, 4]);
  });

  test("int8 and uint8 report their parameters, round ties to even and saturate", async () => {
    for (const [dtype, zeroPoint, stored] of [
      ["int8", -3, [-3, -1, 127, -3]],
      ["uint8", 200, [200, 202, 255, 200]],
    ]) {
      await using model = await open(writeTflite(unary(OP.RELU, { shape: [4], dtype, scale: 0.5, zeroPoint })));
      assert.deepEqual(model.inputs, [
        { index: 0, name: "x", dtype, shape: [4], quantization: { scale: 0.5, zeroPoint } },
      ]);
      const x = Float32Array.of(0.25, 0.75, 1000, -1000);
      assertTensor(
        model.runSync([x]).y,
        [4],
        stored.map((value) => (value - zeroPoint) * 0.5),
      );
      assertTensor(model.runSync([x], { native: ["y"] }).y, [4], stored);
      model.setInput(0, x);
      assert.equal(model.getInput(0).data[3], dtype === "int8" ? -128 : 0);
    }
  });

  test("resizeInput changes a fixed shape, within what is declared, and survives one that cannot work", async () => {
    const tensors = { a: three, b: three, sum: three };
    const bytes = writeTflite({
      tensors,
      inputs: ["a", "b"],
      outputs: ["sum"],
      nodes: [[OP.ADD, ["a", "b"], ["sum"], OPTIONS.add]],
    });
    await using model = await open(bytes);
    assert.throws(() => model.runSync([Tensor.from(ramp(5), [5]), ramp(3)]), invalid("[3]", "[5]"));
    assert.throws(() => model.resizeInput("a", [5, 1]), invalid("[5, 1]"));
    model.resizeInput("a", [5]);
    assert.throws(() => model.runSync([ramp(5), ramp(3)]), invalid("cannot take inputs of these shapes"));
    for (const length of [5, 9000, 2]) {
      for (const name of ["a", "b"]) model.resizeInput(name, [length]);
      const doubled = ramp(length).map((value) => 2 * value);
      assertTensor((await model.run([ramp(length), ramp(length)])).sum, [length], doubled);
      for (const name of ["a", "b"]) model.setInput(name, ramp(length));
      model.invokeSync();
      assertTensor(model.getOutput(0), [length], doubled);
    }
    await using declared = await open(new Model(bytes, { inputs: { a: three } }));
    assert.throws(() => declared.resizeInput("a", [5]), invalid("[3]"));
  });

  test("one tensor can be an input and several outputs", async () => {
    await using model = await open(writeTflite({ ...unary(OP.NEG, three), outputs: ["y", "x", "y"] }));
    for (const x of [ramp(3, 1), ramp(3, 5)]) {
      const results = Object.entries(model.runSync([x])).map(([name, { data }]) => [name, ...data]);
      assert.deepEqual(results, [
        ["y", ...x.map((value) => -value)],
        ["x", ...x],
        ["y_2", ...x.map((value) => -value)],
      ]);
    }
  });

  test("an output's length can depend on the data, and be 0", async () => {
    await using model = await open(
      writeTflite(unary(OP.WHERE, { shape: [4], dtype: "bool" }, { shape: [-1, 1], dtype: "int64" })),
    );
    for (const [x, places] of [
      [
        [0, 1, 0, 1],
        [1n, 3n],
      ],
      [[0, 0, 0, 0], []],
      [
        [1, 1, 1, 0],
        [0n, 1n, 2n],
      ],
    ])
      assertTensor(model.runSync([Uint8Array.from(x)]).y, [places.length, 1], places);
  });

  test("a missing operator and an element type are refused as it loads, by name", async () => {
    for (const shape of [[3], [-1]])
      for (const [name, cause] of [
        ["NoSuchOperator", "custom operator"],
        ["FlexErf", "Flex delegate"],
        ["edgetpu-custom-op", "Edge TPU"],
      ])
        await assert.rejects(open(writeTflite(unary(name, { shape }))), unsupported(`"${name}"`, cause));
    await assert.rejects(
      open(writeTflite(unary(OP.NEG, { shape: [1], dtype: "complex64" }))),
      unsupported('input "x"', "complex64"),
    );
  });

  test("a signature runs though another lacks an operator", async () => {
    const [saves, infers] = [unary("FlexSave", three, three, "save"), unary(OP.NEG, three, three, "infer")];
    const isClassic = library === "classicTflite";
    await using model = await open(isClassic ? writeTflite(infers, saves) : writeTflite(saves, infers), {
      graph: "infer",
    });
    assertTensor(model.runSync([[1, 2, 3]]).y, [3], [-1, -2, -3]);
    await using saving = await open(writeTflite(saves, infers));
    assert.throws(() => saving.runSync([[1, 2, 3]]), unsupported("FlexSave"));
  });

  test("an output whose shape the file lacks has its true one, or none", async () => {
    for (const [shape, reported] of [
      [
        [1, 3],
        [1, 3],
      ],
      [[-1, 3], undefined],
    ]) {
      await using model = await open(writeTflite(unary(OP.NEG, { shape }, { shape: [] })));
      assert.deepEqual(model.outputs[0].shape, reported);
      assertTensor(model.runSync([Tensor.from([1, 2, 3], [1, 3])]).y, [1, 3], [-1, -2, -3]);
    }
  });

  test("a reshape whose shape is computed follows each resize, inside a graph or as its output", async () => {
    const net = new Net();
    const rows = net.flatten(net.input([-1, 2, 2]), 4);
    const [again, negated] = [net.flatten(net.flatten(rows, 4), 4), net.node("NEG", [rows])];
    await using model = await open(net.write(again, negated));
    for (const batch of [1, 3, 3, 2]) {
      const values = ramp(4 * batch, batch);
      const results = model.runSync([Tensor.from(values, [batch, 2, 2])]);
      assertTensor(results[again.name], [batch, 4], values);
      assertTensor(
        results[negated.name],
        [batch, 4],
        values.map((value) => -value),
      );
    }
  });

  test("a reshape can take its shape from the data, as an output or on the way to one", async () => {
    const net = new Net();
    const reshaped = net.reshape(net.input([4]), [-1, -1], net.input([2], "int32"));
    const means = net.node("NEG", [net.mean(reshaped, [1], false)]);
    await using model = await open(net.write(reshaped, means));
    for (const [shape, wanted] of [
      [
        [2, 2],
        [-2, -6],
      ],
      [[1, 4], [-4]],
      [
        [4, 1],
        [-1, -3, -5, -7],
      ],
      [
        [2, 2],
        [-2, -6],
      ],
    ]) {
      const results = model.runSync([[1, 3, 5, 7], shape]);
      assertTensor(results[reshaped.name], shape, [1, 3, 5, 7]);
      assertTensor(results[means.name], [shape[0]], wanted);
    }
  });

  async function assertCasesBehind(delegate, ...kinds) {
    const row = Object.keys(ROWS).find((name) => (ROWS[name].library ?? ROWS[name].backend) === library);
    for (const kind of kinds) {
      const found = CASES.find(({ name }) => name === `tflite-${kind}`);
      const steps = found.steps.filter(({ refused }) => !refused);
      await recorded("fatal", () => assertCase({ ...found, steps, config: { delegates: [delegate] } }, row));
    }
  }

  test("state and ten dimensions work behind a delegate that needs fixed shapes", () =>
    assertCasesBehind(
      { library: compileLibrary(join(import.meta.dirname, "../../../support/delegate.c")) },
      "svdf-state",
      "ten-dimensions",
    ));

  testWith([library], `${library}: with the test double of NNRt, state, strings and late shapes work`, () =>
    assertCasesBehind(nnrt(), "resource-variables", "strings", "data-shape", "growing-loop"),
  );

  test("external delegates get their options and their nodes, in order, and the CPU the rest", async () => {
    const delegate = compileLibrary(join(import.meta.dirname, "../../../support/delegate.c"));
    const tensors = Object.fromEntries(["a", "b", "sum", "negated", "result"].map((name) => [name, three]));
    const nodes = [
      [OP.ADD, ["a", "b"], ["sum"], OPTIONS.add],
      [OP.NEG, ["sum"], ["negated"]],
      [OP.ADD, ["negated", "b"], ["result"], OPTIONS.add],
    ];
    const bytes = writeTflite({ tensors, inputs: ["a", "b"], outputs: ["result"], nodes });
    const adding = (...extras) => ({ delegates: extras.map((extra) => ({ library: delegate, options: { extra } })) });
    for (const [extras, shift] of [
      [[], 0],
      [[10], -10],
      [[10, 100], 90],
    ]) {
      await using model = await open(bytes, adding(...extras));
      assertTensor(
        (
          await model.run([
            [1, 2, 3],
            [7, 7, 7],
          ])
        ).result,
        [3],
        [-1, -2, -3].map((value) => value + shift),
      );
      assert.equal(model.device.name, extras.length ? "delegate" : "cpu");
    }
    await assertRuns({ ...ROWS["LiteRT 2.4"], library }, undefined, adding(0));

    const failing = { delegates: [{ library: delegate, options: { fail: "no driver here" } }] };
    await assert.rejects(open(bytes, failing), unsupported("did not start", "no driver here"));
    for (const [other, cause] of [
      ["/no/such.so", /no such file/i],
      [compileText("int other;"), "exports no"],
    ])
      await assert.rejects(
        open(bytes, { delegates: [{ library: other }] }),
        tenonError("BACKEND_NOT_FOUND", other, cause),
      );
  });
}

testWith(["tflite"], "tenon info describes a file for an Edge TPU, and says why it cannot run", async () => {
  const folder = folderWith({ "coral.tflite": writeTflite(unary("edgetpu-custom-op", three)) });
  const { stdout, stderr } = await runScript("src/cli/main.ts", ["info", join(folder, "coral.tflite")]);
  assert.match(stdout, /input 0 +x +float32 +\[3\]\n +output 0 +y +float32 +\[3\]/);
  assert.match(stdout + stderr, /compiled for an Edge TPU/);
});

testWith(["tflite"], "a tensor is NHWC only if it reaches an image operator with its axes unchanged", async () => {
  await using branches = await Interpreter.open(fixture("branches/model.int8.tflite"));
  assert.deepEqual(
    [...branches.inputs, ...branches.outputs].map(({ layout }) => layout),
    ["NHWC", "NHWC", "NHWC", undefined],
  );
  const turned = { shape: [1, 2, 2, 3] };
  const tensors = {
    x: { shape: [1, 3, 2, 2] },
    order: { shape: [4], dtype: "int32", data: Int32Array.of(0, 2, 3, 1) },
    turned,
    y: turned,
  };
  const nodes = [
    [OP.TRANSPOSE, ["x", "order"], ["turned"]],
    [OP.MAX_POOL_2D, ["turned"], ["y"], OPTIONS.pool(1, 1)],
  ];
  await using model = await Interpreter.open(writeTflite({ tensors, inputs: ["x"], outputs: ["y"], nodes }));
  assert.deepEqual([model.inputs[0].layout, model.outputs[0].layout], [undefined, "NHWC"]);
  assertTensor(
    model.runSync([Tensor.from(ramp(12), [1, 3, 2, 2], { layout: "NCHW" })]).y.toLayout("NCHW"),
    [1, 3, 2, 2],
    ramp(12),
  );
});

testWith(
  ["tflite", "classicTflite"],
  "LiteRT takes its own options, and the classic library refuses them",
  async () => {
    for (const tflite of [{ kernels: "builtin" }, { kernels: "reference" }, { kernels: "xnnpack" }]) {
      await assertRuns(ROWS["LiteRT 2.4"], undefined, { tflite });
      await assert.rejects(
        assertRuns(ROWS["classic TFLite"], undefined, { tflite }),
        unsupported(Object.keys(tflite)[0], "classic"),
      );
    }
    for (const tflite of [{ allowPartial: true }, { npuFolder: folderWith() }])
      await assert.rejects(assertRuns(ROWS["LiteRT 2.4"], undefined, { tflite }), unsupported(Object.keys(tflite)[0]));
    await assert.rejects(assertRuns(ROWS["LiteRT 2.4"], undefined, { accelerator: "npu" }), unsupported("npuFolder"));
    const idle = { accelerator: "gpu", tflite: { kernels: "builtin" } };
    await assert.rejects(assertRuns(ROWS["LiteRT 2.4"], undefined, idle), unsupported("tflite.kernels"));
    const config = { accelerator: "npu", tflite: { npuFolder: folderWith() } };
    await recorded("fatal", () =>
      assert.rejects(assertRuns(ROWS["LiteRT 2.4"], undefined, config), unsupported("accelerator is absent")),
    );
  },
);

// LiteRT prints its news once, so this needs a new process.
testWith(["tflite"], "info describes a file that needs Flex, and ends with the cause", async () => {
  const cwd = folderWith({ "flex.tflite": writeTflite(unary("FlexErf", three)) });
  const { stdout } = await runScript("src/cli/main.ts", ["info", "flex.tflite"], { cwd });
  assert.match(stdout, /x +float32 +\[3\].*"FlexErf", which needs the Flex delegate\n$/s);
});
