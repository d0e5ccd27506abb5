import assert from "node:assert/strict";
import { checkFloat16 } from "../../../src/api/backends/planning.ts";
import { test } from "../../support/test.ts";

test("float16 is allowed on Apple's processors, where no file lists the features", () => {
  const real = Object.getOwnPropertyDescriptors(process);
  Object.defineProperties(process, { platform: { value: "darwin" }, arch: { value: "arm64" } });
  try {
    assert.doesNotThrow(() => checkFloat16({ title: "A vendor", precision: "float16" }));
  } finally {
    Object.defineProperties(process, { platform: real.platform, arch: real.arch });
  }
});
