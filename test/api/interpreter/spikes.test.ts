// Memory comes back after a spike, with no call from the program, and nothing else changes.
import assert from "node:assert/strict";
import { Interpreter, Tensor } from "../../../src/mod.ts";
import { needsOf, ROWS } from "../../conformance/rows.ts";
import { sleep } from "../../support/expect.ts";
import { accumulator, negate, ramp } from "../../support/models.ts";
import { runProgram } from "../../support/process.ts";
import { testOnLinux } from "../../support/remote.ts";
import { letTrim, withBallast, withShortPeriod } from "../../support/spikes.ts";
import { test, testOf, testOnOneHostOf } from "../../support/test.ts";

async function assertComesBack(...args) {
  const report = await runProgram("test/api/interpreter/spikes.program.ts", args);
  const { peak, left, goal } = JSON.parse(report);
  assert.ok(peak > 2 * goal && left <= goal, report);
}

for (const [name, row] of Object.entries(ROWS))
  if (process.platform === "linux" && row.fork && !row.double && !row.library && !row.fixedShape)
    (row.backend === "onnx" ? testOf : testOnOneHostOf)(
      row.backend,
      needsOf(row),
      `${name} gives back what a large run took`,
      () => assertComesBack("row", name),
    );

for (const [method, where] of [
  ["run", "local"],
  ["runSync", "local"],
  ["invoke", "local"],
  ["run", "remote"],
  ["invoke", "remote"],
])
  testOnLinux(`a large ${where} ${method}'s memory comes back while small ones go on`, () =>
    assertComesBack("call", method, where),
  );

testOnLinux("an arena that the inputs' values have grown comes back", () => assertComesBack("arena"));
testOnLinux("the pool of closed tensors is emptied", () => assertComesBack("pool"));
testOnLinux("results that slowly reuse the pool, and are dropped, come back", () => assertComesBack("drain"));

for (const implementation of ["local", "remote"]) {
  test(`a ${implementation} model keeps its bound tensors and its state through a trim`, () =>
    withShortPeriod(async () => {
      const length = 1_500_001;
      const x = Tensor.wrap(ramp(length), [length]);
      await using bound = await Interpreter.open(negate("n"), { implementation });
      await using fixed = await Interpreter.open(negate(length), { implementation });
      await using sums = await Interpreter.open(accumulator(length), {
        implementation,
        state: { state: "next_state" },
      });
      bound.setInput(0, Tensor.alloc("float32", [3 * length]));
      await bound.invoke();
      for (const model of [bound, fixed]) {
        model.setInput(0, x);
        await model.invoke();
      }
      await sums.run([x]);
      const view = bound.getOutput(0).data;
      await letTrim();
      const holds = (data, factor) => data.length === length && data.every((value, at) => value === factor * at);
      assert.ok(holds(view, -1) && holds(fixed.getOutput(0).data, -1));
      assert.ok(holds(bound.getInput(0).data, 1) && holds(fixed.getInput(0).data, 1));
      await sums.run([x]);
      assert.ok(holds((await sums.getState("state")).data, 2));
    }));

  test(`no call on a ${implementation} model is refused or wrong because a trim is under way`, () =>
    withShortPeriod(async () => {
      await using model = await Interpreter.open(negate("n"), { implementation });
      await model.run([Tensor.alloc("float32", [40_000_000])]);
      await withBallast(async () => {
        for (let round = 0; round < 120; round++) {
          const x = Tensor.wrap(ramp(round % 10 ? 3 : 300, round), [round % 10 ? 3 : 300]);
          const { y } = round % 3 ? model.runSync([x]) : await model.run([x]);
          assert.equal(y.data[2], -(round + 2));
          await sleep(round % 4);
        }
      });
    }, 1));
}
