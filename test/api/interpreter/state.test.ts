// Models whose vendor keeps values from run to run, on the first stateful case of each backend.
import assert from "node:assert/strict";
import { Interpreter, ModelManager, Tensor } from "../../../src/mod.ts";
import { CASES, feedsOf } from "../../conformance/cases.ts";
import { invalid, tenonError } from "../../support/expect.ts";
import { negate } from "../../support/models.ts";
import { listenWith, openHandler } from "../../support/servers.ts";
import { test, testWith } from "../../support/test.ts";

const valuesOf = (results) => Object.values(results).map(({ data }) => [...data]);

test("a model with no state says so, and resetting it does nothing until it is closed", async () => {
  const model = await Interpreter.open(negate(1));
  assert.deepEqual([model.stateful, await model.resetState()], [false, undefined]);
  await model.close();
  await assert.rejects(model.resetState(), tenonError("CLOSED"));
});

for (const name of ["openvino-state-reset", "tflite-fused-lstm"]) {
  const { backend, path, steps } = CASES.find((known) => known.name === name);
  const feeds = () => feedsOf(steps[0]);
  const withState = (title, body) =>
    testWith([backend], `on ${backend}, ${title}`, async () => {
      await using model = await Interpreter.open(path);
      const [first, second] = [1, 2].map(() => valuesOf(model.runSync(feeds())));
      assert.notDeepEqual(second, first);
      await model.resetState();
      await body(model, first, second);
    });

  withState("a reset takes its turn among the runs", async (model, first, second) => {
    const pending = [model.run(feeds()), model.run(feeds()), model.resetState(), model.run(feeds())];
    assert.deepEqual(
      (await Promise.all(pending)).map((results) => results && valuesOf(results)),
      [first, second, undefined, first],
    );
  });

  withState("a run that never reached the vendor leaves the state as it was", async (model, _, second) => {
    const stop = new AbortController();
    const [running, queued] = [model.run(feeds()), model.run(feeds(), { signal: stop.signal })];
    stop.abort("enough");
    await assert.rejects(queued, (reason) => reason === "enough");
    await running;
    assert.throws(() => model.runSync([new Float32Array(1)]), invalid());
    assert.deepEqual(valuesOf(model.runSync(feeds())), second);
  });

  withState("after a run that gave no results, no run goes on until a reset", async (model, first) => {
    const failures = [
      () => {
        const stop = new AbortController();
        const running = model.run(feeds(), { signal: stop.signal });
        stop.abort();
        return running;
      },
      async () => model.runSync(feeds(), { into: { [model.outputs[0].name]: Tensor.alloc("float32", [99]) } }),
    ];
    for (const fail of failures) {
      await assert.rejects(fail);
      await assert.rejects(model.run(feeds()), tenonError("INVALID_STATE", "resetState"));
      assert.throws(() => model.runSync(feeds()), tenonError("INVALID_STATE", "resetState"));
      await model.resetState();
      assert.deepEqual(valuesOf(await model.run(feeds())), first);
    }
  });

  withState("each request to a manager or a server starts fresh, and none is batched", async (_, first) => {
    await using served = await openHandler({ m: { path, instances: 2 } });
    using server = await listenWith(served.handler.fetch);
    await using client = await Interpreter.connect(`${server.url}/v2/models/m`);
    assert.deepEqual([served.manager.describe().stateful, client.stateful], [true, false]);
    const calls = [() => served.manager.process(feeds()), () => client.run(feeds())];
    const answers = await Promise.all(Array.from({ length: 12 }, (_, turn) => calls[turn % 2]()));
    for (const results of [...answers, served.manager.processSync(feeds())]) assert.deepEqual(valuesOf(results), first);
    await assert.rejects(
      ModelManager.open([{ name: "m", path, batching: { maxBatch: 4 } }]),
      tenonError("UNSUPPORTED", "cannot be batched", "holds state"),
    );
  });
}
