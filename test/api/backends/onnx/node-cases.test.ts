import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { toPlain } from "../../../../src/api/tensor/plain.ts";
import { Interpreter, log, Tensor } from "../../../../src/mod.ts";
import { assets } from "../../../support/assets.ts";
import { assertNear } from "../../../support/expect.ts";
import { fixture } from "../../../support/models.ts";
import { readValue } from "../../../support/onnx-values.ts";
import { testWith } from "../../../support/test.ts";

function assertSame(got, wanted) {
  if (wanted === null) return assert.equal(got, null);
  if (!(wanted instanceof Tensor)) {
    assert.equal(got.length, wanted.length);
    return wanted.map((item, index) => assertSame(got[index], item));
  }
  assert.deepEqual([got.dtype, got.shape], [wanted.dtype, wanted.shape]);
  const [a, b] = [got, wanted].map(({ data, dtype }) => toPlain(data, dtype));
  if (wanted.dtype.includes("float")) assertNear(a, b, 1e-7, 1e-3);
  else assert.deepEqual(a, b);
}

async function runCase(folder) {
  await using model = await Interpreter.open(join(folder, "model.onnx"), { threads: 1 });
  const read = (role, infos) =>
    infos.map((info) => readValue(join(folder, `test_data_set_0/${role}_${info.index}.pb`), info));
  const feeds = read("input", model.inputs);
  const wanted = read("output", model.outputs);
  const inOrder = (results) => model.outputs.map(({ name }) => results[name]);

  assertSame(inOrder(model.runSync(feeds)), wanted);
  assertSame(inOrder(await model.run(feeds)), wanted);
  for (const [index, feed] of feeds.entries()) model.setInput(index, feed);
  model.invokeSync();
  assertSame(
    model.outputs.map(({ index }) => model.getOutput(index)),
    wanted,
  );
}

testWith(
  ["nodeCases"],
  "every ONNX node case that ONNX Runtime passes, passes by runSync, run and invokeSync",
  async () => {
    const excused = readFileSync(fixture("onnx-node-failures.txt"), "utf8").split("\n");
    const cases = readdirSync(assets.nodeCases).filter((name) => !excused.includes(name));
    const failures = [];
    log.toCallback(() => {});
    for (const name of cases)
      await runCase(join(assets.nodeCases, name)).catch((error) => failures.push(`${name}: ${error.message}`));
    log.toStderr();
    assert.deepEqual(failures, []);
    assert.equal(cases.length, 883);
  },
);
