// The conformance suite's cases: small models, each of a kind that a backend once got wrong, with the vendor's answers.
//
// A case is a folder of fixtures/cases whose name starts with its backend's. Its case.json has:
//   about      the kind
//   model      the file or folder to open, and `config`, any options for that
//   tolerance  relative to 1 + |value|; 1e-4 by default
//   stateful   true if the model must say so
//   except     by the name of a row of rows.ts, why that library cannot run it. It must then refuse
//   steps      runs of one interpreter, in order. Each has `feeds` and then `expect`, or else `refused`, the error's
//              code. Both hold { dtype, shape, data } by name or in order. `fresh` resets the state first
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { hasServices } from "../../src/ffi/platforms.ts";
import { Interpreter, ModelManager, Tensor } from "../../src/mod.ts";
import { assertNear, tenonError } from "../support/expect.ts";
import { recorded } from "../support/log.ts";
import { fixture } from "../support/models.ts";
import { configOf, ROWS } from "./rows.ts";

const BACKENDS = Object.values(ROWS)
  .map(({ backend }) => backend)
  .sort((a, b) => b.length - a.length);

export const CASES = readdirSync(fixture("cases"), { withFileTypes: true })
  .filter((entry) => entry.isDirectory())
  .map(({ name }) => {
    const stored = JSON.parse(readFileSync(fixture(`cases/${name}/case.json`), "utf8"));
    const backend = BACKENDS.find((known) => name.startsWith(`${known}-`));
    return { ...stored, name, backend, path: fixture(`cases/${name}/${stored.model}`) };
  });

const tensorOf = ({ data, shape, dtype }) => Tensor.from(data, shape, { dtype });
export const feedsOf = ({ feeds }) =>
  new Map(Object.entries(feeds).map(([key, value]) => [Array.isArray(feeds) ? Number(key) : key, tensorOf(value)]));

export function assertExpected({ expect }, { outputs }, results, tolerance = 1e-4) {
  for (const [key, { dtype, shape, data }] of Object.entries(expect)) {
    const got = results[Array.isArray(expect) ? outputs[key].name : key];
    assert.deepEqual({ key, dtype: got?.dtype, shape: got && [...got.shape] }, { key, dtype, shape });
    if (dtype === "string") assert.deepEqual([...got.data], data);
    else if (dtype.includes("float")) assertNear(got.data, data, tolerance, tolerance);
    else assert.deepEqual(Array.from(got.data, Number), data.map(Number));
  }
}

async function assertStep(step, described, run, tolerance) {
  if (step.refused)
    await recorded("fatal", () => assert.rejects(async () => run(feedsOf(step)), tenonError(step.refused)));
  else assertExpected(step, described, await run(feedsOf(step)), tolerance);
}

const CALLS = {
  run: (model, feeds) => model.run(feeds, { timeout: 60_000 }),
  runSync: (model, feeds) => model.runSync(feeds),
  invokeSync(model, feeds) {
    for (const { name } of model.defaultInputs) model.setInput(name, null);
    for (const [key, tensor] of feeds) model.setInput(key, tensor);
    model.invokeSync();
    const names = model.outputs.flatMap(({ name, aliases = [] }) => [name, ...aliases]);
    return Object.fromEntries(names.map((name) => [name, model.getOutput(name)]));
  },
};

async function assertInterpreter({ path, steps, stateful = false, tolerance }, config, calls) {
  await using model = await Interpreter.open(path, config);
  assert.equal(model.stateful, stateful);
  for (const call of calls) {
    for (const step of steps) {
      if (step.fresh) await model.resetState();
      await assertStep(step, model, (feeds) => CALLS[call](model, feeds), tolerance);
    }
    await model.resetState();
  }
}

/** Each request starts from a fresh state, so only the steps that do are asked, and twice. */
async function assertManager({ path, steps, stateful, tolerance }, config) {
  await using manager = await ModelManager.open([{ name: "m", path }], config);
  const first = steps.filter(({ fresh }, at) => !stateful || fresh || at === 0);
  for (const step of [...first, ...first])
    await assertStep(step, manager.describe(), (feeds) => manager.process(feeds), tolerance);
}

/** Runs a case on a row's library: by each call, in a service, and from a manager. */
export async function assertCase(testCase, rowName) {
  const config = configOf(ROWS[rowName], { backend: testCase.backend, ...testCase.config });
  if (testCase.except?.[rowName])
    return recorded("fatal", () =>
      assert.rejects(assertInterpreter(testCase, config, ["run"]), tenonError("UNSUPPORTED")),
    );
  for (const first of ["run", "runSync"]) await assertInterpreter(testCase, config, [first, "invokeSync"]);
  // A fragile row's models have already run in services.
  if (hasServices() && !ROWS[rowName].isFragile)
    await assertInterpreter(testCase, { ...config, implementation: "remote" }, ["run"]);
  await assertManager(testCase, config);
}
