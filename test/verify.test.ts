// `tenon verify`.
import assert from "node:assert/strict";
import { basename } from "node:path";
import { testWith } from "./support/assets.ts";
import { assertNear } from "./support/expect.ts";
import { fixture, float, identity, negate, node, writeModel } from "./support/models.ts";
import { nnrt } from "./support/nnrt-delegate.ts";
import { folderWith, runScript } from "./support/process.ts";
import { configOf, needsOf, ROWS } from "./support/rows.ts";

const REFERENCE = fixture("branches/model.onnx");
const INPUTS = ["image", "skip"].flatMap((name) => ["-i", `${name}=${fixture(`branches/${name}.f32`)}`]);
const verify = (args, cwd) => runScript("src/cli/main.ts", ["verify", ...args, "--runs", "2"], { cwd });

const names = Object.keys(ROWS).filter((name) => ROWS[name].double || ["ncnn", "LiteRT, int8"].includes(name));
for (const [name, row] of names.map((key) => [key, ROWS[key]])) {
  testWith(
    [...needsOf(row), "onnx"],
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

testWith(
  ["onnx"],
  "the errors are right, and a wrong scale or a NaN differs although a cosine would not show it",
  async () => {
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
  },
);

testWith(
  ["tflite", "onnx"],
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

testWith(["onnx"], "models that do not match are refused", async () => {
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
