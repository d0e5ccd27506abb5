// Which ONNX Runtime is used where there are several.
import assert from "node:assert/strict";
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { explain } from "../../../../src/api/backends/onnx/meanings.ts";
import { recipes } from "../../../../src/api/backends/onnx/recipes.ts";
import { defaultRecipe } from "../../../../src/api/install/install.ts";
import { platformName } from "../../../../src/base/places.ts";
import { Interpreter } from "../../../../src/mod.ts";
import { assets } from "../../../support/assets.ts";
import { fixture, negate } from "../../../support/models.ts";
import { folderWith, runProgram, withEmptyCache } from "../../../support/process.ts";
import { test, testWith } from "../../../support/test.ts";

const pinned = (() => {
  using model = Interpreter.openSync(negate(1));
  return { library: model.placement.library, version: model.placement.version };
})();

const BRANCHES = fixture("branches/model.onnx");

/** This is the project whose node_modules has the asset. */
const projectOf = (asset) => asset.slice(0, asset.indexOf("node_modules"));

const found = async (project, env, file = BRANCHES, config = {}) =>
  JSON.parse(
    await runProgram("test/api/backends/onnx/finding.program.ts", [project, file, JSON.stringify(config)], { env }),
  );

/** Its cache has the pinned library under each of these versions. */
function cacheWith(...versions) {
  const env = withEmptyCache();
  for (const version of versions) {
    const folder = join(env.TENON_CACHE_DIR, "backends", `onnx-${version}-${platformName()}`);
    mkdirSync(folder, { recursive: true });
    symlinkSync(pinned.library, join(folder, basename(pinned.library)));
  }
  return env;
}

// The library of 1.26 has the same name to the system's loader as the pinned one.
testWith(
  ["oldestOnnx", "olderOnnx"],
  "a stray onnxruntime-node gives way to a newer library, and still loads",
  async () => {
    for (const asset of [assets.oldestOnnx, assets.olderOnnx])
      assert.deepEqual(await found(projectOf(asset), { LOADS_PACKAGE: "1" }), pinned);
  },
);

testWith(["oldestOnnx"], "the package serves where nothing is newer, and an error names it and the cure", async () => {
  const project = projectOf(assets.oldestOnnx);
  assert.equal((await found(project, cacheWith("1.16.0"))).version, "1.17.0");
  // The first field of the file is its IR version.
  const newer = join(folderWith({ "m.onnx": Uint8Array.from(negate(1)).with(1, 10) }), "m.onnx");
  const { message } = await found(project, withEmptyCache(), newer);
  for (const part of ["newer than ONNX Runtime 1.17.0", assets.oldestOnnx, "tenon install onnx", pinned.version])
    assert.ok(message.includes(part), message);
  assert.deepEqual(await found(project, {}, newer), pinned);
});

test("a package above the project's own is not used, whatever version it claims", async () => {
  const above = folderWith();
  const project = join(above, "project");
  for (const [folder, version, napi] of [
    [above, "99.0.0", "napi-v6"],
    [project, "98.0.0", "napi-v3"],
  ]) {
    const root = join(folder, "node_modules/onnxruntime-node");
    const libraries = join(root, "bin", napi, process.platform, process.arch);
    mkdirSync(libraries, { recursive: true });
    writeFileSync(join(root, "package.json"), JSON.stringify({ version }));
    symlinkSync(pinned.library, join(libraries, basename(pinned.library)));
  }
  const { library } = await found(project, {});
  assert.ok(library.startsWith(project), library);
});

testWith(["oldestOnnx"], "an install for a GPU wins over any other, unless WebGPU is named", async () => {
  const env = cacheWith("1.16.0+gpu", "1.31.1");
  for (const project of [folderWith(), projectOf(assets.oldestOnnx)])
    assert.match((await found(project, env)).library, /1\.16\.0\+gpu/);
  const config = { onnx: { providers: ["webgpu", "absent"] } };
  assert.match((await found(folderWith(), env, BRANCHES, config)).message, /onnx-1\.31\.1-/);
});

test("each platform has a pinned build, and only --gpu takes CUDA's", () => {
  const versionFor = (platform, gpu?) => defaultRecipe(recipes, platform, gpu).version;
  for (const platform of ["linux-x64", "linux-arm64", "darwin-arm64", "win32-x64"])
    assert.equal(versionFor(platform), "1.31.1");
  assert.equal(versionFor("darwin-x64"), "1.23.2");
  for (const platform of ["linux-x64", "linux-arm64"]) assert.equal(versionFor(platform, true), "1.32.0");
});

test("what the CUDA build says without a driver is explained", () => {
  const said =
    "Failed to load library libonnxruntime_providers_cuda.so with error: libcuda.so.1: cannot open shared object file";
  assert.match(explain(said, pinned), /NVIDIA's driver is not installed/);
  assert.match(explain(said.replace("libcuda.so.1", "libcublasLt.so.13"), pinned), /tenon install onnx --gpu/);
});
