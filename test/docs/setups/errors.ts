import assert from "node:assert/strict";
import { existsSync } from "node:fs";

export default {
  blocks: { "log.toFile": { check: () => assert.ok(existsSync("tenon.log")) } },
};
