// ONNX Runtime's real WebGPU provider, on a Vulkan driver that needs no GPU.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { needsOtherLayout } from "../../../../src/api/backends/onnx/providers/webgpu.ts";
import { readOnnxOutline } from "../../../../src/api/model/onnx-file.ts";
import { runTaskSync } from "../../../../src/base/task.ts";
import { assets } from "../../../support/assets.ts";
import { compileLibrary } from "../../../support/compiler.ts";
import { float, node, writeModel } from "../../../support/models.ts";
import { folderWith, runScript } from "../../../support/process.ts";
import { test, testWith } from "../../../support/test.ts";

const NODES_ON_THE_CPU = /^.*(Some nodes were not assigned|will show node assignments).*\n/gm;

let vulkan: Uint8Array | undefined;

async function onGpu(name, more) {
  vulkan ??= readFileSync(compileLibrary(join(import.meta.dirname, "gpu/vulkan.c"), "-ldl"));
  const folder = folderWith({ "libvulkan.so.1": vulkan, copies: "" });
  const env = {
    LD_LIBRARY_PATH: folder,
    VULKAN_DRIVER: assets.swiftShader,
    VULKAN_COPIES: join(folder, "copies"),
    ...more,
  };
  const { code, stdout, stderr } = await runScript("test/api/backends/onnx/gpu/cases.program.ts", [name], { env });
  assert.deepEqual({ code, stderr: stderr.replace(NODES_ON_THE_CPU, "") }, { code: 0, stderr: "" });
  return JSON.parse(stdout);
}

const testOnGpu = (name, body) => testWith(["swiftShader"], name, body);

testOnGpu(
  "a state leaves the device only for getState, unless the provider has an option that does not suit that",
  async () => {
    // The state has 4,096 bytes. A copy has at least 16, as that of the run's one result does.
    const kept = { runs: 16, read: 4096 };
    assert.deepEqual(await onGpu("copies"), {
      fixed: kept,
      open: kept,
      remote: kept,
      unsuited: { runs: 4096, read: 0 },
    });
  },
);

testOnGpu("each of a manager's sequences stays on the device", async () => assert.equal(await onGpu("sequences"), 16));

testOnGpu("a decoder's cache stays on the device, in the drop-in too", async () => {
  // These are the sizes of a token's result, and of a cache of 111 tokens.
  assert.deepEqual(await onGpu("decoding"), { state: 128, dropIn: 128, byHand: 111 * 64 });
});

testOnGpu("a state on the device is what would be fed by hand, under any order of calls", () => onGpu("property"));

testOnGpu("so it is beside states that are inputs or weights, or that the CPU makes", () => onGpu("mixed"));

testWith(["swiftShader", "olderOnnx"], "so it is on 1.26, which does not say what WebGPU has taken", () =>
  onGpu("mixed", { TENON_BACKEND_LIBRARY_DIR: assets.olderOnnx }),
);

testOnGpu("so is a cache that grows in place there, through failures, aborts and padding", () => onGpu("growth"));

testOnGpu("the drop-in's caches keep the values of each step, whatever is done with them", () => onGpu("steps"));

testOnGpu("such a cache can be read while the next run extends it", () => onGpu("readDuringRuns"));

testOnGpu("a convolution that the vendor's layout gets wrong is right by default", async () => {
  for (const name of ["convolution", "convolutionOfFedFilter"])
    assert.deepEqual(await onGpu(name), { byDefault: true, vendorsLayout: false });
});

test("only a model that stores such a filter gets the slower layout, however its sizes are written", () => {
  const isChanged = (bytes) => {
    const outline = runTaskSync(readOnnxOutline((at, length) => bytes.subarray(at, at + length), bytes.length));
    return needsOtherLayout(outline);
  };
  // A graph with one weight, whose sizes are each a field or are packed into one.
  const model = (...weight) => Uint8Array.of(0x3a, weight.length + 2, 0x2a, weight.length, ...weight);
  for (const write of [(dims) => dims.flatMap((dim) => [8, dim]), (dims) => [10, dims.length, ...dims]]) {
    const changed = [1, 3, 5, 6, 9, 12, 64].filter((channels) => isChanged(model(...write([8, channels, 3, 3]))));
    assert.deepEqual([changed, isChanged(model(...write([8, 6])))], [[6, 9], false]);
  }
});

test("so does a model whose filter is fed or computed, and not one whose filter is only converted", () => {
  const isChanged = (filter, ...nodes) => {
    const bytes = writeModel({
      inputs: { x: float(1, 4, 4), fed: float(8, 4, 3) },
      outputs: { y: float(1, 8, 2) },
      nodes: [...nodes, node("Conv", ["x", filter], ["y"])],
      weights: { stored: { ...float(8, 4, 3), data: new Float32Array(96) } },
    });
    const outline = runTaskSync(readOnnxOutline((at, length) => bytes.subarray(at, at + length), bytes.length, true));
    return needsOtherLayout(outline);
  };
  const after = (op, from) => isChanged("made", node(op, [from], ["made"]));
  assert.deepEqual([isChanged("fed"), after("Transpose", "stored"), after("Cast", "fed")], [true, true, true]);
  assert.deepEqual([isChanged("stored"), after("Cast", "stored")], [false, false]);
});
