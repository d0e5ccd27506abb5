import assert from "node:assert/strict";
import { cpSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { HOSTS } from "../../scripts/hosts.ts";
import { platformName } from "../../src/base/places.ts";
import { runTask } from "../../src/base/task.ts";
import { compileOnce } from "../../src/ffi/compile.ts";
import { Interpreter } from "../../src/mod.ts";
import { negate } from "../support/models.ts";
import { folderWith, runProgram } from "../support/process.ts";
import { testOnLinux } from "../support/remote.ts";

testOnLinux("a host that only calls its platform OpenHarmony runs a model, as on Linux with musl", async () => {
  await using model = await Interpreter.open(negate(1));
  const [cache, platform] = [folderWith(), `linux-${process.arch}-musl`];
  // These copies save compiling the same again under the other name.
  for (const module of [undefined, "onnx"]) {
    const built = dirname(await runTask(compileOnce(module)));
    cpSync(built, join(cache, "shim", basename(built).replace(platformName(), platform)), { recursive: true });
  }
  // Bun has its own FFI, where Node would look for an addon that was built for musl.
  const options = { host: HOSTS.find(({ name }) => name === "bun"), env: { TENON_CACHE_DIR: cache } };
  assert.equal(
    await runProgram("test/ffi/openharmony.program.ts", [model.placement.library], options),
    `${platform} -3`,
  );
});
