import assert from "node:assert/strict";
import { join } from "node:path";
import { fixture, float, node, writeModel } from "../support/models.ts";
import { folderWith, runScript, withEmptyCache } from "../support/process.ts";
import { testWith } from "../support/test.ts";

const bench = (model, flags = [], env = {}) =>
  runScript("src/cli/main.ts", ["bench", model, "--all", "--runs", "3", ...flags], { env });

testWith(
  ["openvino", "tflite", "paddle"],
  "bench --all times every backend that reads a file, and finds that they agree",
  async () => {
    for (const [file, first] of [
      ["model.onnx", "onnx"],
      ["model.int8.tflite", "tflite"],
      ["model.pdmodel", "paddle"],
    ]) {
      const { code, stdout, stderr } = await bench(fixture(`branches/${file}`), ["--json"]);
      const { agree, backends } = JSON.parse(stdout);
      assert.deepEqual([code, stderr, agree], [0, "", true], stdout);
      assert.deepEqual(
        backends.map(({ backend, runs }) => [backend, runs]),
        [
          [first, 3],
          ["openvino", 3],
        ],
      );
    }
  },
);

testWith(["openvino"], "bench --all fails when backends differ, and says where", async () => {
  // Each backend has a generator of its own.
  const nodes = [node("Neg", ["x"], ["same"]), node("RandomUniformLike", ["x"], ["random"])];
  const model = writeModel({ inputs: { x: float(50) }, outputs: { same: float(50), random: float(50) }, nodes });
  const file = join(folderWith({ "m.onnx": model }), "m.onnx");
  const { code, stdout } = await bench(file);
  assert.equal(code, 1);
  assert.match(stdout, /^onnx .* the reference\nopenvino .* DIFFERS: 0\.\d+ at most, in "random"$/m);
  assert.equal((await bench(file, ["--tolerance", "2"])).code, 0);
});

testWith(["tflite"], "bench --all passes over a backend that is not installed, unless all are", async () => {
  const { stdout: found } = await runScript("src/cli/main.ts", ["backends", "tflite", "--json"]);
  const only = { TENON_BACKEND_LIBRARY_DIR: join(JSON.parse(found)[0].library, "..") };
  const { code, stdout } = await bench(fixture("branches/model.tflite"), [], only);
  assert.deepEqual([code, /^openvino +not installed$/m.test(stdout)], [0, true]);
  assert.match((await bench(fixture("branches/model.tflite"), [], withEmptyCache())).stderr, /tenon install tflite/);
});
