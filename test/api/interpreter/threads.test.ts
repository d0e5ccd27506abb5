// The number of threads that a model gets when its config names none.
import assert from "node:assert/strict";
import { join } from "node:path";
import { backendNamed } from "../../../src/api/backends/registry.ts";
import { shim } from "../../../src/ffi/shim.ts";
import { assets } from "../../support/assets.ts";
import { SHAPES } from "../../support/branches.ts";
import { fixture } from "../../support/models.ts";
import { runProgram } from "../../support/process.ts";
import { test, testWith } from "../../support/test.ts";

const CPU = { name: "cpu", accelerator: "cpu", type: 1 };
const [TINY, LARGE] = [128 * 1024 - 1, 128 * 1024];

/** This gives the count that a backend's C half is sent, if any. */
function planned(backend, modelBytes, processors, threads) {
  const devices = backend === "tflite" ? [CPU, { ...CPU, accelerator: "gpu" }] : [CPU];
  const settings = {
    devices,
    delegates: [],
    options: {},
    paths: [],
    library: "",
    version: "9",
    modelBytes,
    processors,
    threads,
  };
  const { options } = backendNamed(backend).plan(settings).attempts[0];
  const [, count] = /threads\W+(\d+)/i.exec(options.join(" ").replaceAll("\n", " ")) ?? [];
  return count && Number(count);
}

test("a default depends on the model's size and its share of the processors, and a given count is kept", () => {
  const machine = shim().tenon_online_cpus();
  const [many, few] = [Math.max(machine, 64), machine > 1 ? 1 : undefined];
  // The columns are a tiny model and a large one on many processors, and a large one on one.
  const table = {
    tflite: [1, 4, 1],
    mnn: [1, 4, 1],
    mindspore: [1, 4, 1],
    paddle: [1, 4, 1],
    "paddle-lite": process.arch === "x64" ? [1, 4, 1] : [undefined, undefined, undefined],
    ncnn: [1, undefined, few],
    openvino: [undefined, undefined, few],
  };
  for (const [backend, wanted] of Object.entries(table)) {
    const got = [planned(backend, TINY, many), planned(backend, LARGE, many), planned(backend, LARGE, 1)];
    assert.deepEqual(got, wanted, backend);
    assert.deepEqual([planned(backend, TINY, 1, 7), planned(backend, LARGE, many, 1)], [7, 1], backend);
  }
});

const observe = async (backend, file, shapes) =>
  JSON.parse(await runProgram("test/api/interpreter/pools.program.ts", [backend, file, JSON.stringify(shapes)]));

for (const [backend, file] of Object.entries({
  tflite: "model.tflite",
  ncnn: "model.ncnn.param",
  mnn: "model.mnn",
  mindspore: "model.ms",
  paddle: "model.pdmodel",
  "paddle-lite": "model.nb",
}))
  if (process.platform === "linux")
    testWith([backend], `${backend} starts no thread for a tiny model`, async () => {
      const { withOne, added } = await observe(backend, fixture(`branches/${file}`), [SHAPES.image, SHAPES.skip]);
      assert.deepEqual({ withOne, added }, { withOne: 0, added: 0 });
    });

for (const [backend, asset, file, shape] of [
  ["tflite", "zooTflite", "tflite/face_landmark.tflite", [1, 192, 192, 3]],
  ["paddle", "zooPaddle", "paddle/ppocr4_det.pdmodel", [1, 3, 64, 64]],
])
  if (process.platform === "linux")
    testWith([backend, asset], `${backend} gives a real model a pool, with the same answers and no leak`, async () => {
      const { added, leaked, difference } = await observe(backend, join(assets[asset], file), [shape]);
      assert.deepEqual({ added, leaked }, { added: Math.min(shim().tenon_usable_cpus(), 4) - 1, leaked: 0 });
      assert.ok(difference < 1e-4, String(difference));
    });
