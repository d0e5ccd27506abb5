// A model-based test of the scheduler, on the real ONNX Runtime.

import assert from "node:assert/strict";
import fc from "fast-check";
import { shim } from "../../../src/ffi/shim.ts";
import { ModelManager } from "../../../src/mod.ts";
import { repeats } from "../../support/effort.ts";
import { PROPERTY, sleep } from "../../support/expect.ts";
import { recorded } from "../../support/log.ts";
import { ids, lookUp, until } from "../../support/managers.ts";
import { test } from "../../support/test.ts";

const [NAMES, BAD_ID] = [["a", "b"], 5000];
const seen = new Set();

/** What is true of a manager whatever its timing. */
class Expectations {
  requests = [];
  /** Every promise that has been made, each checked as it settles. */
  pending = [];
  isClosed = false;
  lastVersion = 0;
  /** By name: the versions that a request made now can go to. */
  versions = { a: new Set([0]), b: new Set([0]) };

  constructor(options) {
    this.options = options;
  }

  /** The faults are kept for the end, so that none is an unhandled rejection. */
  watch(promise) {
    this.pending.push(
      promise.then(
        () => undefined,
        (fault) => fault,
      ),
    );
  }

  allowingClosed(promise, ...codes) {
    return promise.catch((error) =>
      assert.ok(codes.includes(error.code) || (error.code === "CLOSED" && this.isClosed), error),
    );
  }
}

const baseOf = (name, version) => 1000 * (2 * version + NAMES.indexOf(name));
const describe = (name, version, options) => ({
  name,
  version,
  data: lookUp(baseOf(name, version)),
  memory: 1,
  ...options,
});

function checkAnswer(request, { y }) {
  assert.ok(!request.isBad && !request.mustBeRefused);
  assert.deepEqual(
    [...y.data],
    request.values.map((id) => baseOf(request.name, request.version) + id),
  );
  seen.add("answered");
}

function checkFailure(model, request, reason) {
  const allowed = {
    ABORTED: reason === request.stopper?.signal.reason,
    TIMEOUT: request.timeout !== undefined,
    CLOSED: model.isClosed,
    INVALID_ARGUMENT: request.isBad,
    QUEUE_FULL: request.mustBeRefused,
    SUPERSEDED:
      model.options.latestOnly && model.requests.some((other) => other.id > request.id && other.name === request.name),
    BUSY: request.isSync,
  };
  assert.ok(allowed[reason.code], `request ${request.id} failed with ${reason.code}: ${reason.message}`);
  seen.add(reason.code);
}

function submit(model, manager, { name, rows, isBad, priority, timeout, canAbort, isSync }) {
  const id = model.requests.length;
  const values = Array.from({ length: rows }, (_, row) => (isBad ? BAD_ID : (3 * id + row) % 1000));
  const stopper = canAbort ? new AbortController() : undefined;
  const { queueLimit, latestOnly } = model.options;
  const isOpen = !model.isClosed;
  const version = isOpen && Number(manager.describe(name).version);
  const mustBeRefused = !isOpen || (!isSync && !latestOnly && manager.statistics(name).queued === queueLimit);
  assert.ok(!isOpen || model.versions[name].has(version), `version ${version} serves`);
  const request = { id, name, values, isBad, timeout, stopper, version, mustBeRefused, isSync, heard: isSync ? 1 : 0 };
  model.requests.push(request);
  const options = { priority, timeout, signal: stopper?.signal, requestId: id };
  const call = async () => manager.processSync(name, ids(...values), options);
  const answer = isSync ? call() : manager.process(name, ids(...values), options);
  model.watch(
    answer.then(
      (results) => checkAnswer(request, results),
      (reason) => checkFailure(model, request, reason),
    ),
  );
}

const ACTIONS = {
  submit(model, manager, requests) {
    for (const request of requests) submit(model, manager, request);
  },
  abort(model, _, back) {
    model.requests
      .filter(({ stopper }) => stopper)
      .at(-1 - back)
      ?.stopper.abort({ code: "ABORTED" });
  },
  replace(model, manager, { name, fails }) {
    const version = ++model.lastVersion;
    if (!fails) model.versions[name].add(version);
    const replaced = manager.replace({
      ...describe(name, version, model.options),
      ...(fails && { data: lookUp().subarray(0, 60) }),
    });
    const retireOlder = () => {
      assert.ok(!fails);
      for (const older of model.versions[name]) if (older < version) model.versions[name].delete(older);
      seen.add("replaced");
    };
    model.watch(model.allowingClosed(replaced.then(retireOlder), fails && "INVALID_MODEL"));
  },
  idleRelease: (model, manager, name) => model.watch(model.allowingClosed(manager.idleRelease(name))),
  idleResume: (model, manager, name) => model.watch(model.allowingClosed(manager.idleResume(name))),
  waitForRoom: (model, manager, name) => model.watch(model.allowingClosed(manager.waitForRoom(name))),
  wait: (_, __, how) =>
    ({ microtask: () => null, turn: () => new Promise(setImmediate), timer: () => sleep(2) })[how](),
  close(model, manager) {
    model.isClosed = true;
    model.watch(manager.close());
  },
};

const aName = fc.constantFrom(...NAMES);
const rarely = (odds) => fc.nat(odds).map((value) => value === odds);
const aRequest = fc.record({
  name: aName,
  rows: fc.integer({ min: 1, max: 3 }),
  isBad: rarely(9),
  priority: fc.nat(2),
  timeout: fc.constantFrom(undefined, undefined, undefined, 1, 3),
  canAbort: fc.boolean(),
  isSync: rarely(14),
});

function command(action, argument, weight) {
  const arbitrary = argument.map((value) => ({
    check: () => true,
    run: async (model, manager) => {
      const waiting = ACTIONS[action](model, manager, value);
      if (action === "wait") await waiting;
    },
    toString: () => `${action}(${JSON.stringify(value)})`,
  }));
  return { arbitrary, weight };
}

const commands = fc.oneof(
  command("submit", fc.array(aRequest, { minLength: 1, maxLength: 6 }), 40),
  command("wait", fc.constantFrom("microtask", "turn", "turn", "timer"), 40),
  command("abort", fc.nat(4), 16),
  command("replace", fc.record({ name: aName, fails: rarely(3) }), 8),
  command("idleRelease", aName, 8),
  command("idleResume", aName, 3),
  command("waitForRoom", aName, 3),
  command("close", fc.constant(null), 1),
);

const someOptions = fc.record({
  instances: fc.integer({ min: 1, max: 2 }),
  batching: fc.option(
    fc.record({
      maxBatch: fc.integer({ min: 1, max: 6 }),
      maxDelay: fc.nat(2),
      steps: fc.constantFrom(undefined, [3, 6]),
    }),
    { nil: undefined, freq: 2 },
  ),
  queueLimit: fc.constantFrom(2, 5, 100),
  latestOnly: rarely(5),
  maxIdleTime: fc.constantFrom(60_000, 0, 2),
  threads: fc.constant(1),
});

async function checkInterleaving(options, memoryBudget, steps) {
  const model = new Expectations(options);
  const manager = await ModelManager.open(
    NAMES.map((name) => describe(name, 0, options)),
    { memoryBudget },
  );
  manager.setListener({ onProcessDone: ({ requestId }) => model.requests[requestId].heard++ });
  try {
    await fc.asyncModelRun(() => ({ model, real: manager }), steps);
    let faults = null;
    Promise.all(model.pending).then((all) => (faults = all.filter(Boolean)));
    await until(() => faults);
    if (faults.length > 0) throw faults[0];
    assert.ok(model.requests.every(({ heard }) => heard === 1));
    manager.setListener(null);
    for (const name of manager.names) {
      const { queued, running, completed, refused, superseded, timedOut, aborted, failed } = manager.statistics(name);
      const ended = completed + refused + superseded + timedOut + aborted + failed;
      assert.deepEqual(
        [queued, running, ended],
        [0, 0, model.requests.filter((request) => request.name === name).length],
      );
      assert.deepEqual(
        [...(await manager.process(name, ids(1))).y.data],
        [baseOf(name, Math.max(...model.versions[name])) + 1],
      );
    }
  } finally {
    await manager.close();
  }
}

test("any interleaving of submit, abort, timeout, replace, idle and close settles every request once, with its own answer", async () => {
  const sessions = shim().tenon_live_sessions();
  const steps = fc.array(commands, { maxLength: 50, size: "max" });
  const property = fc.asyncProperty(someOptions, fc.constantFrom(undefined, 1, 2), steps, checkInterleaving);
  await recorded("fatal", () => fc.assert(property, { ...PROPERTY, numRuns: repeats(120) }));
  await until(() => shim().tenon_live_sessions() <= sessions);
  const outcomes = [
    "answered",
    "replaced",
    "ABORTED",
    "TIMEOUT",
    "CLOSED",
    "INVALID_ARGUMENT",
    "QUEUE_FULL",
    "SUPERSEDED",
    "BUSY",
  ];
  assert.deepEqual([...seen].sort(), outcomes.sort());
});
