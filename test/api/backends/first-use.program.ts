// Checks that importing loads nothing native, then opens the library that it is given.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { Interpreter } from "../../../src/mod.ts";
import { negate } from "../../support/models.ts";

const loaded = () => /libtenon|libonnxruntime|ffi-rs/.test(readFileSync("/proc/self/maps", "utf8"));
assert.equal(loaded(), false);
await assert.rejects(Interpreter.open(negate(1), { libraryPath: process.argv[2] }), { code: "BACKEND_NOT_FOUND" });
assert.equal(loaded(), true);
