import assert from "node:assert/strict";
import { join } from "node:path";
import { cacheOutcomes, doubleOver } from "../../../support/compiled.ts";
import { testOnOneHostOf } from "../../../support/test.ts";
import { ROWS } from "./rows.ts";

testOnOneHostOf("ncnn", ["ncnn"], "Vulkan's shaders are compiled once, on a double", async () => {
  const libraryPath = await doubleOver(ROWS.ncnn, join(import.meta.dirname, "double.c"));
  assert.deepEqual(await cacheOutcomes(ROWS.ncnn, { libraryPath, accelerator: "gpu" }), ["miss compiled", "hit"]);
});
