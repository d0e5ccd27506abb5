// MNN's GPUs, against a double over the real library: double.c.
import assert from "node:assert/strict";
import { join } from "node:path";
import { assertAnswers, feedsFor, openBranches } from "../../../support/branches.ts";
import { cacheOutcomes, doubleOver } from "../../../support/compiled.ts";
import { tenonError } from "../../../support/expect.ts";
import { testOnOneHostOf } from "../../../support/test.ts";
import { ROWS } from "./rows.ts";

const test = (name, body) => testOnOneHostOf("mnn", ["mnn"], `${name}, on a double`, body);
const row = Object.values(ROWS)[0];

const on = async (forward) => ({
  libraryPath: await doubleOver(row, join(import.meta.dirname, "double.c")),
  mnn: { forward },
});

test("OpenGL keeps to one thread and one model in a process, however it is called", async () => {
  const config = await on("opengl");
  await using first = await openBranches(row, undefined, config);
  await using second = await openBranches(row, undefined, config);
  for (const model of [first, second]) {
    assertAnswers(row, model, model.runSync(feedsFor(row)));
    assertAnswers(row, model, await model.run(feedsFor(row)));
  }
  await assert.rejects(
    openBranches(row, undefined, { ...config, implementation: "local" }),
    tenonError("UNSUPPORTED", "only on the thread that opened it"),
  );
});

test("OpenCL's kernels are compiled once", async () => {
  assert.deepEqual(await cacheOutcomes(row, await on("opencl")), ["miss compiled", "hit"]);
});
