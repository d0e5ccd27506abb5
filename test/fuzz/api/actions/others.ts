// Values that are not plain numbers, runs that never end, the log, and what happens between calls.
import assert from "node:assert/strict";
import { join } from "node:path";
import { sha256Of } from "../../../support/hub.ts";
import { counter, counting, FOREVER, float, node, writeModel } from "../../../support/models.ts";
import { folderWith } from "../../../support/process.ts";
import { OWN, Step } from "../step.ts";
import { api } from "../surface.ts";
import { pick, plainValues, preceded } from "../twists.ts";
import { assertHolds, assertValues, collectGarbage } from "../world.ts";

const { Interpreter, Tensor, TenonError, log } = api.tenon;
const logFile = join(folderWith(), "log.txt");

const [text, list] = [{ dtype: "string", shape: [2] }, { sequence: { dtype: "float32" } }];
const MIXED = writeModel({
  inputs: { text, list, map: { key: "string", value: { dtype: "float32" } }, x: float(2) },
  outputs: { sameText: text, sameList: list, row: float(1, 2), y: float(2) },
  nodes: [
    node("Identity", ["text"], ["sameText"]),
    node("Identity", ["list"], ["sameList"]),
    node("DictVectorizer", ["map"], ["row"], { string_vocabulary: ["a", "b"] }, "ai.onnx.ml"),
    node("Neg", ["x"], ["y"]),
  ],
});

// No name, however it is twisted, may reach the network.
const COMMIT = "c".repeat(40);
const hubCache = folderWith({
  "models--me--net/refs/main": COMMIT,
  [`models--me--net/snapshots/${COMMIT}/m.onnx`]: MIXED,
});
Object.assign(process.env, { HF_HUB_CACHE: hubCache, HF_HUB_OFFLINE: "1" });

const opener = (file) => async (world) => {
  const real = await Interpreter.open(file, world.nets[0].config);
  world.endings.push(() => real.close());
  return { real };
};

export const otherSubjects = { mixed: opener(MIXED), counter: opener(counter()) };

function mixedFeeds(seed) {
  const [text, list] = [[`t${seed}`, "é"], [Tensor.from([seed], [1])]];
  return { text, list, map: new Map([["b", seed]]), x: plainValues([seed + 1, 1]) };
}

export const otherActions = {
  /** The array of a string tensor is the caller's to freeze, or to give accessors that run the model again. */
  runMixed: Object.assign(
    async (step, { a, b, c }, { real }) => {
      const target = Tensor.alloc("string", [2]);
      const runAgain = () =>
        step.world.meddle(() =>
          new Step(step.world).call(() => real.runSync(mixedFeeds(b + 1)), [], { may: ["BUSY"] }),
        );
      if (a % 4 === 0) Object.freeze(target.data);
      if (a % 4 === 1) {
        let held = "";
        Object.defineProperty(target.data, 0, { get: () => held, set: preceded(runAgain, (value) => (held = value)) });
      }
      const run = c % 2 ? (...args) => real.run(...args) : (...args) => real.runSync(...args);
      await step[c % 2 ? "start" : "call"](run, [mixedFeeds(b), { into: { sameText: target } }], {
        refuses: [a % 4 === 0 && "INVALID_ARGUMENT"],
        check({ sameText, sameList, row, y }) {
          assertValues(sameText.data, [`t${b}`, "é"]);
          assert.equal(sameText.byteLength, `t${b}`.length + 2);
          assertHolds(sameList[0], { shape: [1], values: [b] });
          assertHolds(row, { shape: [1, 2], values: [0, b] });
          assertHolds(y, { shape: [2], values: [-b - 1, -1] });
        },
      });
    },
    { subject: () => "mixed" },
  ),

  /** Its signal is aborted as its feeds are read, or afterwards. The next run must then get its answer. */
  abortEndlessRun: Object.assign(
    async (step, { a, b }, { real }) => {
      const controller = new AbortController();
      const abort = () => controller.abort(step.world.ownError(b));
      const { steps, x } = counting(FOREVER);
      const feeds = Object.defineProperty({ steps }, "x", {
        get: preceded(
          () => a % 3 === 0 && abort(),
          () => x,
        ),
        enumerable: true,
      });
      const ended = step.start((...args) => real.run(feeds, ...args), [{ signal: controller.signal }], {
        refuses: [OWN],
      });
      if (a % 3 === 1) await new Promise(setImmediate);
      abort();
      await ended;
      assertValues((await real.run(counting(3))).y.data, [3]);
    },
    { subject: () => "counter" },
  ),

  /** At the level "info" loads and requests are logged, so the callback runs often. */
  setLog(step, { a, b }) {
    const callback = () => {
      step.meddleLater();
    };
    step.call((level) => (log.level = level), [pick(["info", "warning"], b)]);
    if (a % 4 === 0) step.call((...args) => log.toFile(...args), [logFile, { stderr: false }]);
    else if (a % 4 === 1) log.toStderr();
    if (a % 4 !== 0) log.toCallback(callback);
    step.call((...args) => log.last(...args), ["fatal"], { check: (message) => assert.equal(message, undefined) });
    assert.ok(["info", "warning"].includes(log.level) && new TenonError("BUSY", api.tenon.version).code === "BUSY");
  },

  /** Deriving a key is slow, so this is rare, and has no model to load. */
  async encrypt(step, { a }) {
    if (a % 4) return;
    const check = (bytes) => assert.ok(bytes.length > MIXED.length && !Buffer.from(bytes).includes("sameText"));
    await step.start((source) => api.tenon.encryptModel(source, { key: "secret" }), [new Uint8Array(MIXED)], { check });
  },

  async fetchByName(step, { a }) {
    const check = (path) => assert.equal(path, join(hubCache, "models--me--net/snapshots", COMMIT, "m.onnx"));
    const args = [`hf://me/net${pick(["", `@${COMMIT}`], a)}/m.onnx`, { onProgress() {} }];
    await step.start((...given) => api.tenon.downloadFile(...given), args, { check });
  },

  /** Its signal is aborted some turns into the load. */
  async openChecked(step, { a, b, c }) {
    const controller = new AbortController();
    const source = new api.tenon.Model(pick(["hf://me/net/m.onnx", MIXED], a), {
      sha256: sha256Of(b % 4 ? MIXED : ""),
    });
    const config = { ...step.world.nets[0].config, signal: controller.signal, onProgress() {} };
    const check = (real) => {
      step.world.endings.push(() => real.close());
      assert.ok(b % 4 && real.inputs.length === 4, "only the right digest opens it");
    };
    const ended = step.start((...args) => Interpreter.open(source, ...args), [config], {
      check,
      may: [OWN, b % 4 === 0 && "INVALID_MODEL"],
    });
    for (let turn = 0; turn < c % 32; turn++) await new Promise(setImmediate);
    if (c % 3) controller.abort(step.world.ownError(b));
    await ended;
  },

  registerDelegate(step) {
    const provider = { name: "mine", library: "libmine.so", rank: 1 };
    step.call((...args) => api.tenon.registerDelegate(...args), [provider])?.[Symbol.dispose]();
    api.tenon.registerDelegate(provider)[Symbol.dispose]();
  },

  abort: ({ world }, { a }) => world.abort(a),
  collectGarbage,
  turn: () => new Promise(setImmediate),
  settle: ({ world }) => world.settle(),
};
