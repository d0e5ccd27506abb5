// The leak check of tenon/testing: it passes clean work, and names each kind of leak.
import assert from "node:assert/strict";
import { closeSync, openSync } from "node:fs";
import { host } from "../../../src/ffi/shim.ts";
import { Interpreter, ModelManager, Tensor } from "../../../src/mod.ts";
import { assertNoLeaks } from "../../../src/testing.ts";
import { compileText } from "../../support/compiler.ts";
import { invalid } from "../../support/expect.ts";
import { negate, ramp } from "../../support/models.ts";
import { runProgram } from "../../support/process.ts";
import { test } from "../../support/test.ts";

const leaks = (work, message) =>
  assert.rejects(assertNoLeaks(work, { rounds: 10 }), { name: "AssertionError", message });

test("models that are closed leak nothing, local, remote or managed, and nor do dropped tensors", () =>
  assertNoLeaks(
    async () => {
      using local = await Interpreter.open(negate(3));
      await using remote = await Interpreter.open(negate(3), { implementation: "remote" });
      await using manager = await ModelManager.open([{ name: "net", data: negate(3) }]);
      await Promise.all([local.run([ramp(3)]), remote.run([ramp(3)]), manager.process([ramp(3)])]);
      Tensor.alloc("uint8", [1_000_000]);
    },
    { rounds: 25, bytesPerRound: 100_000 },
  ));

test("a model that is left to the collector is a leak, also in one round of two", () => {
  let round = 0;
  return leaks(async () => {
    const model = await Interpreter.open(negate(3), { threads: 1 });
    if (round++ % 2) await model.close();
  }, /models that were not closed: 0\.5/);
});

test("kept tensors, open files and native memory are each named", async () => {
  const kept = [];
  await leaks(() => kept.push(Tensor.alloc("uint8", [1_000_000])), /heap and buffers: (1[01]|9)\d{5}\b/);
  const files = [];
  await leaks(() => files.push(openSync(import.meta.filename, "r")), /open files and sockets: 1\b/);
  for (const file of files) closeSync(file);
  const source = "#include <stdlib.h>\nvoid *volatile lost; int lose(void) { return !!(lost = malloc(500000)); }";
  const { lose } = host().open(compileText(source), { lose: { parameters: [], result: "i32" } });
  await leaks(() => lose(), /native memory: [45]\d{5}\b/);
  await assert.rejects(assertNoLeaks(Promise.resolve()), invalid("takes a function"));
});

test("a short soak of every way to run gives right answers, and nothing grows", async () => {
  assert.ok(Number.parseInt(await runProgram("test/fuzz/soak.program.ts", ["5000"]), 10) >= 5000);
});
