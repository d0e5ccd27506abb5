// Kept values on a device: ONNX Runtime's real WebGPU provider, on a Vulkan driver that needs no GPU.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { assets } from "../../../support/assets.ts";
import { compileLibrary } from "../../../support/compiler.ts";
import { folderWith, runScript } from "../../../support/process.ts";
import { testWith } from "../../../support/test.ts";

const NODES_ON_THE_CPU = /^.*(Some nodes were not assigned|will show node assignments).*\n/gm;

let vulkan: Uint8Array | undefined;

async function onGpu(name) {
  vulkan ??= readFileSync(compileLibrary(join(import.meta.dirname, "gpu/vulkan.c"), "-ldl"));
  const folder = folderWith({ "libvulkan.so.1": vulkan, copies: "" });
  const env = { LD_LIBRARY_PATH: folder, VULKAN_DRIVER: assets.swiftShader, VULKAN_COPIES: join(folder, "copies") };
  const { code, stdout, stderr } = await runScript("test/api/backends/onnx/gpu/cases.program.ts", [name], { env });
  assert.deepEqual({ code, stderr: stderr.replace(NODES_ON_THE_CPU, "") }, { code: 0, stderr: "" });
  return JSON.parse(stdout);
}

const test = (name, body) => testWith(["swiftShader"], name, body);

test("a state leaves the device only for getState, unless the provider has an option that does not suit that", async () => {
  // The state has 4,096 bytes. A copy has at least 16, as that of the run's one result does.
  const kept = { runs: 16, read: 4096 };
  assert.deepEqual(await onGpu("copies"), { fixed: kept, open: kept, remote: kept, unsuited: { runs: 4096, read: 0 } });
});

test("each of a manager's sequences stays on the device", async () => assert.equal(await onGpu("sequences"), 16));

test("a decoder's cache stays on the device, in the drop-in too", async () => {
  // These are the sizes of a token's result, and of a cache of 111 tokens.
  assert.deepEqual(await onGpu("decoding"), { state: 128, dropIn: 128, byHand: 111 * 64 });
});

test("a state on the device is what would be fed by hand, under any order of calls", () => onGpu("property"));

test("so it is beside states that are inputs or weights, or that the CPU makes", () => onGpu("mixed"));

test("so is a cache that grows in place there, through failures, aborts and padding", () => onGpu("growth"));

test("the drop-in's caches keep the values of each step, whatever is done with them", () => onGpu("steps"));
