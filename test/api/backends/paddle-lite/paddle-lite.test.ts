// What is particular to Paddle Lite, and is not a case of the conformance suite.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Interpreter, Tensor } from "../../../../src/mod.ts";
import { ROWS } from "../../../conformance/rows.ts";
import { openBranches } from "../../../support/branches.ts";
import { invalid, tenonError } from "../../../support/expect.ts";
import { fixture } from "../../../support/models.ts";
import { folderWith, runScript } from "../../../support/process.ts";
import { testWith } from "../../../support/test.ts";

const LOCAL = { implementation: "local" };
const zeros = (...shape) => Tensor.alloc("float32", shape);

testWith(["paddle-lite"], "Paddle Lite is not given what it would crash on or get wrong, and says why", async () => {
  for (const [source, ...words] of [
    [fixture("paddle/lod.nb"), '"words" is a LoD'],
    [fixture("paddle/channels-last.nb"), '"conv2d" on NHWC'],
    [join(folderWith({ "npu.nb": "VPMN".padEnd(64, " ") }), "npu.nb"), "VeriSilicon"],
  ])
    await assert.rejects(Interpreter.open(source, LOCAL), tenonError("UNSUPPORTED", ...words));

  await using tall = await Interpreter.open(fixture("paddle/five-axes.nb"), LOCAL);
  assert.throws(() => tall.runSync([zeros(1, 2, 1, 1, 2)]), tenonError("UNSUPPORTED", '"reduce_sum"', "4 dimensions"));
  await using model = await Interpreter.open(fixture("cases/paddle-lite-wrong-shapes/model.nb"), LOCAL);
  assert.throws(
    () => model.runSync([zeros(1, 1, 4, 5), zeros(1, 2, 2, 2)]),
    invalid('"elementwise_add"', "[1, 2, 2, 3]", "[1, 2, 2, 2]"),
  );
});

testWith(["paddle-lite"], "an .nb file for Arm is described, though it cannot run here", async () => {
  const { stdout } = await runScript("src/cli/main.ts", ["info", fixture("fork/arm.nb")]);
  assert.match(stdout, /input 0 +x +float32.*output 1 +twice.*converted for Arm/s);
});

testWith(
  ["paddle-lite"],
  "Paddle Lite is never given what would abort it: another CPU's file, an unknown operator or a wrong shape",
  async () => {
    const row = ROWS["paddle-lite"];
    await assert.rejects(
      Interpreter.open(fixture("fork/arm.nb")),
      tenonError("UNSUPPORTED", "converted for Arm", "--valid_targets=x86"),
    );
    await assert.rejects(
      openBranches(row, undefined, { "paddle-lite": { powerMode: "low" } }),
      tenonError("UNSUPPORTED", "off an Arm CPU"),
    );
    const renamed = Buffer.from(readFileSync(row.files[0], "latin1").replaceAll("softmax\0", "softmix\0"), "latin1");
    await assert.rejects(Interpreter.open(renamed), tenonError("UNSUPPORTED", '"softmix"'));
    await using model = await openBranches(row, undefined, { "paddle-lite": { powerMode: "unbound" } });
    model.resizeInput("image", [1, 3, 40, 40]);
    const feeds = [Tensor.alloc("float32", [1, 3, 40, 40]), Tensor.alloc("float32", [1, 6, 7, 9])];
    assert.throws(() => model.runSync(feeds), invalid("[1, 6, 7, 9]"));
  },
);
