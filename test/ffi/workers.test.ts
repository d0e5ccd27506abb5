import assert from "node:assert/strict";
import { repeats } from "../support/effort.ts";
import { repeat, runProgram } from "../support/process.ts";
import { test } from "../support/test.ts";

test("16 Workers released together into first use all get their answers", () =>
  repeat(repeats(6), async () => assert.equal(await runProgram("test/ffi/workers.program.ts", ["barrier"]), "16")));

test("Workers terminated mid-run leave the others working, and nothing of theirs behind", () =>
  repeat(repeats(4), async () =>
    assert.equal(await runProgram("test/ffi/workers.program.ts", ["terminate"]), "clean"),
  ));

test("Workers that are stopped in the middle of a call into the shim do not end the process", () =>
  repeat(repeats(3), () => runProgram("test/ffi/workers.program.ts", ["calls"])));

test("the addresses of a Worker's blocks are used again once it has ended, unless its code had a view of them", async () =>
  assert.deepEqual(JSON.parse(await runProgram("test/ffi/workers.program.ts", ["addresses"])), {
    hidden: 1,
    exposed: 3,
  }));
