import assert from "node:assert/strict";
import { existsSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { backendNamed } from "../../../src/api/backends/registry.ts";
import { agreementOf } from "../../../src/api/interpreter/tuning/agreement.ts";
import { shim } from "../../../src/ffi/shim.ts";
import { encryptModel, Interpreter, registerBackend, Tensor } from "../../../src/mod.ts";
import { assertNoLeaks } from "../../../src/testing.ts";
import { exampleWith } from "../../support/example-backend.ts";
import { assertTensor, invalid, tenonError } from "../../support/expect.ts";
import { accumulator, fixture, float, negate, node, ramp, sumAndDifference, writeModel } from "../../support/models.ts";
import { folderWith, runScript } from "../../support/process.ts";
import { test, testUnless, testWith } from "../../support/test.ts";
import { checksumDecoder } from "../text/decoders.ts";

const HEADERS = "#include <fcntl.h>\n#include <unistd.h>";
const QUICK = { seconds: 0 };
const row = (length) => Tensor.from(ramp(length), [1, length]);
const configsOf = ({ trials }, backend) => trials.flatMap(({ config }) => (config.backend === backend ? [config] : []));

/** Registers the manual's example backend, with some of its C replaced. */
function registerMaths(name, replacements, fields) {
  const edits = Object.entries({ '#include "support.h"': `#include "support.h"\n${HEADERS}`, ...replacements });
  const module = exampleWith(...edits.map((edit) => ["math.c", ...edit]));
  registerBackend({ name, module, libraries: ["libm.so.6", "libm.dylib"], inMemory: true, ...fields });
}

testUnless(
  process.platform !== "linux" && "needs Linux",
  "the fastest backend that gives the same answers is chosen",
  async () => {
    const sleeping = (microseconds) => ({ "(void)graph;": `usleep(${microseconds});` });
    const reader = { alsoReads: ["maths"] };
    registerMaths("own", sleeping(200_000), { formats: [{ id: "maths", title: "maths", signature: /^MATH/ }] });
    registerMaths("wrong", { "value * model->gain": "value + 1" }, reader);
    registerMaths("renaming", { 'port.name = "y"': 'port.name = "z"' }, reader);
    registerMaths("absent", {}, { ...reader, libraries: ["libnone.so"] });
    registerMaths("quick", sleeping(1000), reader);
    const [source, feeds] = [Buffer.from("MATH sqrtf"), { x: Tensor.from([4, 9], [2]) }];

    const { config, chosen, trials } = await Interpreter.tune(source, feeds, QUICK);
    assert.deepEqual(config, { backend: "quick" });
    assert.ok(chosen.speedup > 1.05 && chosen.time >= 1 && trials.includes(chosen));
    const defaults = trials.filter(({ config }) => !config.threads);
    assert.deepEqual(
      defaults.map(({ config, agrees, difference, time, error }) => [
        config.backend,
        agrees,
        difference,
        time > 0,
        error?.code,
      ]),
      [
        ["own", true, 0, true, undefined],
        ["wrong", false, 1, false, undefined],
        ["renaming", false, Number.POSITIVE_INFINITY, false, undefined],
        ["absent", undefined, undefined, false, "BACKEND_NOT_FOUND"],
        ["quick", true, 0, true, undefined],
      ],
    );
    await using model = await Interpreter.open(source, JSON.parse(JSON.stringify(config)));
    assertTensor((await model.run(feeds)).y, [2], [2, 3]);
  },
);

testUnless(process.platform !== "linux" && "needs Linux", "a trial that was fast only once is not chosen", async () => {
  const formats = [{ id: "steady", title: "steady", signature: /^LUCK/ }];
  const running = (code) => ({ '"MATH"': '"LUCK"', "(void)graph;": code });
  registerMaths("steady", running("usleep(20000);"), { formats });
  // A trial has two runs for its answer, and five in its race.
  registerMaths("lucky", running("static int runs; if (++runs > 7) usleep(200000);"), { alsoReads: ["steady"] });
  const { config, trials } = await Interpreter.tune(Buffer.from("LUCK sqrtf"), { x: Tensor.from([4], [1]) }, QUICK);
  assert.equal(config.backend, "steady");
  assert.ok(trials.find(({ config }) => config.backend === "lucky").speedup < 1);
});

testUnless(
  process.platform !== "linux" && "needs Linux",
  "with a double of the CPU's clock: a trial is not timed while another's threads spin",
  async () => {
    // This file stands for spinning threads, since real ones look idle on a busy machine. They stop after two glances.
    const spinning = join(folderWith({}), "spinning");
    const running = (code) => ({ '"MATH"': '"SPIN"', "(void)graph;": code.replace("FILE", JSON.stringify(spinning)) });
    const formats = [{ id: "spun", title: "spun", signature: /^SPIN/ }];
    registerMaths("spinner", running("usleep(100000); close(creat(FILE, 0600));"), { formats });
    registerMaths("hindered", running("if (!access(FILE, F_OK)) usleep(400000);"), { alsoReads: ["spun"] });
    const { cpuUsage } = process;
    let glances = 0;
    process.cpuUsage = (before) => {
      const isBusy = before && existsSync(spinning);
      if (isBusy && ++glances % 2 === 0) rmSync(spinning);
      return { user: isBusy ? 20_000 : 0, system: 0 };
    };
    const { config } = await Interpreter.tune(Buffer.from("SPIN sqrtf"), { x: Tensor.from([4], [1]) }, QUICK).finally(
      () => (process.cpuUsage = cpuUsage),
    );
    assert.equal(config.backend, "hindered");
  },
);

test("thread counts and fixed shapes are tried, and what the config names is kept", async () => {
  const [source, feeds] = [negate("batch", "length"), [row(5)]];
  const tuning = await Interpreter.tune(source, feeds, {
    ...QUICK,
    config: { backend: "onnx", onnx: { arena: false } },
  });
  const configs = configsOf(tuning, "onnx");
  assert.equal(configs.length, tuning.trials.length);
  assert.deepEqual(configs.slice(0, 2), [
    { backend: "onnx" },
    { backend: "onnx", onnx: { dimensions: { batch: 1, length: 5 } } },
  ]);
  assert.deepEqual([configs[2].threads, configs.at(-1).threads], [1, shim().tenon_usable_cpus()]);
  assert.deepEqual(tuning.config.onnx, { arena: false, ...tuning.chosen.config.onnx });

  const pinned = await Interpreter.tune(source, feeds, {
    ...QUICK,
    fixShapes: false,
    config: { backend: "onnx", threads: 1 },
  });
  assert.deepEqual([pinned.trials.length, pinned.config], [1, { backend: "onnx", threads: 1 }]);
});

test("a dimension that two inputs give different sizes stays open, and so do all of a model with state", async () => {
  const config = { backend: "onnx", threads: 1 };
  const broadcast = await Interpreter.tune(sumAndDifference("batch", "length"), [row(3), row(1)], { ...QUICK, config });
  assert.deepEqual(broadcast.trials[1].config.onnx, { dimensions: { batch: 1 } });
  const state = { state: "next_state" };
  const stateful = await Interpreter.tune(accumulator("batch", 2), { x: row(2) }, { ...QUICK, config: { state } });
  assert.deepEqual(stateful.config.state, state);
  assert.ok(configsOf(stateful, "onnx").length > 1);
  for (const { config, agrees, error } of stateful.trials)
    assert.ok(!(config.backend in config) && (agrees || error.code !== "INVALID_ARGUMENT"));
});

test("a decoder is tuned from an empty cache, which its mask suits", async () => {
  const ids = (...values) => Tensor.from(values, [1, values.length], { dtype: "int64" });
  const feeds = { input_ids: ids(1, 2, 3), attention_mask: ids(1, 1, 1), position_ids: ids(0, 1, 2) };
  const config = { state: "auto", backend: "onnx" };
  const { trials } = await Interpreter.tune(checksumDecoder(), feeds, { seconds: 0.05, config });
  assert.ok(trials.length > 1 && trials.every(({ agrees, time }) => agrees && time > 0));
});

test("the dimensions that a trial fixes join the caller's", async () => {
  const config = { backend: "onnx", threads: 1, onnx: { dimensions: { batch: 1 } } };
  const seen = [];
  const { plan } = backendNamed("onnx");
  backendNamed("onnx").plan = (settings) => {
    seen.push(settings.options.dimensionNames);
    return plan(settings);
  };
  await Interpreter.tune(negate("batch", "length"), [row(2)], { ...QUICK, config }).finally(
    () => (backendNamed("onnx").plan = plan),
  );
  // The trial is loaded once more if it happens to win.
  assert.deepEqual(seen.slice(0, 2), [["batch"], ["batch", "length"]]);
});

testWith(["openvino", "tflite", "paddle"], "every trial of a real file agrees, and its config opens", async () => {
  for (const file of ["model.onnx", "model.int8.tflite", "model.pdmodel"]) {
    await using own = await Interpreter.open(fixture(`branches/${file}`));
    const sizeOf = (shape) => shape.reduce((count, size) => count * size);
    const feeds = own.inputs.map(({ shape }) =>
      Tensor.from(
        ramp(sizeOf(shape)).map((at) => (at % 7) / 7),
        shape,
      ),
    );
    const tuning = await Interpreter.tune(own.context.model, feeds, QUICK);
    assert.deepEqual(
      tuning.trials.filter(({ agrees }) => !agrees),
      [],
      file,
    );
    assert.ok(configsOf(tuning, own.placement.backend).length > 1 && configsOf(tuning, "openvino").length > 1);
    await using tuned = await Interpreter.open(own.context.model, tuning.config);
    assert.deepEqual(Object.keys(await tuned.run(feeds)), Object.keys(await own.run(feeds)));
  }
});

testWith(["openvino"], "openvino.exactShapes is tried, and still takes any shape", async () => {
  const tuning = await Interpreter.tune(negate(1, -1), [row(4)], { ...QUICK, config: { threads: 1 } });
  const exact = tuning.trials.find(({ config }) => config.openvino?.exactShapes);
  assert.equal(exact.agrees, true);
  await using model = await Interpreter.open(negate(1, -1), exact.config);
  for (const length of [2, 3, 3, 2])
    assertTensor(
      (await model.run([row(length)])).y,
      [1, length],
      [...ramp(length)].map((value) => -value),
    );
});

testWith(["openvino"], "a backend that gives other numbers is not timed", async () => {
  // Each backend has a generator of its own.
  const nodes = [node("RandomUniformLike", ["x"], ["random"])];
  const source = writeModel({ inputs: { x: float(1, 50) }, outputs: { random: float(1, 50) }, nodes });
  const { config, trials } = await Interpreter.tune(source, [row(50)], { ...QUICK, config: { threads: 1 } });
  assert.deepEqual(
    [config.backend, trials[1].agrees, trials[1].output, trials[1].time],
    ["onnx", false, "random", undefined],
  );
});

test("a model at a URL is fetched once, and its key stays out of the config", async () => {
  const encrypted = await encryptModel(negate(1, 2), { key: "secret" });
  let fetches = 0;
  const server = createServer((_, response) => {
    fetches++;
    response.end(encrypted);
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  try {
    const url = `http://127.0.0.1:${server.address().port}/m.onnx.enc`;
    const tuning = await Interpreter.tune(url, [row(2)], { ...QUICK, config: { key: "secret", backend: "onnx" } });
    assert.ok(tuning.trials.length > 1 && tuning.trials.every(({ agrees }) => agrees));
    assert.deepEqual([fetches, JSON.stringify(tuning).includes("secret")], [1, false]);
  } finally {
    server.closeAllConnections();
    server.close();
  }
});

test("bad feeds and options are refused, an abort ends it, and no model stays open", async () => {
  const source = negate(1, 2);
  await Interpreter.tune(source, [row(2)], QUICK);
  await assertNoLeaks(
    async () => {
      await assert.rejects(Interpreter.tune(source, [row(3)]), invalid('"x"'));
      await assert.rejects(Interpreter.tune(source, [row(2)], { threads: 1 }), invalid('no option "threads"'));
      await assert.rejects(Interpreter.tune(source, [row(2)], { seconds: -1 }), invalid("seconds"));
      await assert.rejects(Interpreter.tune("absent.onnx", []), tenonError("INVALID_MODEL", "absent.onnx"));
      const signal = AbortSignal.timeout(100);
      await assert.rejects(Interpreter.tune(source, [row(2)], { signal, seconds: 600 }), { name: "TimeoutError" });
    },
    { rounds: 5, bytesPerRound: 2 ** 24 },
  );
});

test("floats agree within the tolerance, quantised values within four steps, and all else only if equal", () => {
  const agrees = (wanted, got, step = 0) => agreementOf([{ output: "y", wanted, got, step }], 1e-3).agrees;
  const of = (dtype, ...values) => Tensor.from(values, [values.length], { dtype });
  const cases = [
    [true, of("float32", 1000, Number.NaN, 1), of("float32", 1000, Number.NaN, 1.9)],
    [false, of("float32", 1000, 1), of("float32", 1000, 2.1)],
    [false, of("float32", 1), of("float32", Number.NaN)],
    [true, of("float16", 0, 2), of("float16", -0, 2)],
    [false, of("float32", 1), of("float64", 1)],
    [false, of("int64", 30_000n), of("int64", 30_001n)],
    [false, of("int64", 2n ** 60n), of("int64", 2n ** 60n + 1n)],
    [true, of("uint8", 10), of("uint8", 14), 1],
    [false, of("uint8", 10), of("uint8", 15), 1],
    [false, of("string", "1"), of("string", "01")],
    [true, [new Map([["a", 1]]), null], [new Map([["a", 1.0001]]), null]],
    [false, [new Map([["a", 1]])], [new Map([["b", 1]])]],
    [false, [of("int8", 1)], []],
    [false, null, undefined],
  ];
  assert.deepEqual(
    cases.map(([, ...given]) => agrees(...given)),
    cases.map(([wanted]) => wanted),
  );
});

test("tenon tune prints its trials, and a config that other commands take", async () => {
  const file = join(folderWith({ "m.onnx": negate("batch", "length") }), "m.onnx");
  const tenon = (...args) => runScript("src/cli/main.ts", args);
  assert.match((await tenon("tune", file)).stderr, /add --shape x=/);
  const { code, stdout } = await tenon("tune", file, "--shape", "x=1,8", "--seconds", "0.01", "--backend", "onnx");
  assert.deepEqual([code, stdout.match(/chosen/g).length], [0, 1]);
  assert.match(stdout, /^onnx +default +fixed +[\d.]+ [µm]s +[\d.]+× +agrees/m);
  const config = /^config: (.*)/m.exec(stdout)[1];
  assert.equal((await tenon("bench", file, "--shape", "x=1,8", "--runs", "1", "--config", config)).code, 0);
});
