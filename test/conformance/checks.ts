// What every backend must do. Each check takes one of rows.ts's rows.
import assert from "node:assert/strict";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { encryptModel, Interpreter, Model, ModelManager, TenonError, Tensor } from "../../src/mod.ts";
import {
  assertAnswer,
  assertAnswers,
  assertRuns,
  feedsFor,
  inNchw,
  nameIn,
  openBranches,
  SHAPES,
} from "../support/branches.ts";
import { EFFORT, repeats, SEED } from "../support/effort.ts";
import { assertNear, invalid, tenonError } from "../support/expect.ts";
import { recorded } from "../support/log.ts";
import { fixture, floatsOf, ramp } from "../support/models.ts";
import { guarded } from "../support/probe.ts";
import { folderWith } from "../support/process.ts";
import { letTrim, withShortPeriod } from "../support/spikes.ts";
import { assertKeepsState } from "../support/state.ts";
import { configOf } from "./rows.ts";

/** float32 is right to within 1e-6, and float16 is off by some 2e-3. */
const MORE_THAN_FLOAT32_STRAYS = 1e-4;

const countOf = (shape) => shape.reduce((a, b) => a * b);
const valuesOf = (results) => Object.fromEntries(Object.entries(results).map(([name, { data }]) => [name, [...data]]));
const isRemote = (row) => row.config?.implementation === "remote" || Boolean(row.isFragile);
const negated = (value) => -value;
const unsupported = (...parts) => tenonError("UNSUPPORTED", ...parts);

/** Runs `fork` on NCHW values, and returns a function that checks its results, then or later. */
function runFork(model, x) {
  const [n, c, h, w] = x.shape;
  model.resizeInput("x", model.inputs[0].layout === "NHWC" ? [n, h, w, c] : x.shape);
  const before = x.data.slice();
  const { positive, twice } = model.runSync({ x });
  assert.deepEqual([...x.data], [...before]);
  return () => {
    assert.deepEqual([inNchw(positive).shape, inNchw(twice).shape], [x.shape, x.shape]);
    assertNear(
      inNchw(positive).data,
      before.map((value) => Math.max(value, 0)),
      0,
    );
    assertNear(
      inNchw(twice).data,
      before.map((value) => 2 * value),
      0,
    );
  };
}

const centredRamp = (shape) =>
  Tensor.from(ramp(countOf(shape), -Math.floor(countOf(shape) / 2)), shape, { layout: "NCHW" });

/** Damaged forms of a file: cut short at many places, and replaced. */
function* damagedFormsOf(bytes) {
  const isText = !bytes.includes(0);
  // Text that loses only the end of its last number is still well formed, and some formats end in padding.
  const last = isText ? bytes.lastIndexOf(10, bytes.length - 2) : Math.floor(bytes.length * 0.95);
  for (const size of [0, 1, 7, 30, ...[0.1, 0.3, 0.5, 0.7, 0.9, 1].map((share) => Math.floor(share * last))])
    yield [`its first ${size} bytes`, bytes.subarray(0, size)];
  yield ["text", Buffer.from("This is not a model. ".repeat(20))];
  yield ["noise", Buffer.from(Array.from({ length: 333 }, (_, at) => (at * at * 31 + 17) % 251))];
}

/** In these a vendor meets the host: its threads, its event loop, its memory and its strings. */
const FOR_EVERY_HOST = {
  async "gives the reference outputs from the very first run, by every call, and leaves its inputs alone"(row) {
    await using model = await openBranches(row);
    assert.deepEqual([model.placement.backend, model.placement.accelerator], [row.backend, row.accelerator ?? "cpu"]);
    assert.notEqual(model.placement.version, "");
    assert.equal(model.placement.pid !== process.pid, isRemote(row));
    const feeds = feedsFor(row);
    const into = {
      [nameIn(row, "features")]: Tensor.alloc("float32", SHAPES.features, { layout: "NCHW" }),
      [nameIn(row, "probs")]: Tensor.alloc("float32", SHAPES.probs),
    };
    for (const { data } of Object.values(into)) data.fill(Number.NaN);
    assertAnswers(row, model, model.runSync(feeds, { into }));
    assertAnswers(row, model, await model.run(feeds));
    assert.deepEqual(valuesOf(feeds), valuesOf(feedsFor(row)));

    for (const [name, feed] of Object.entries(feeds)) model.setInput(name, feed);
    const bound = () => model.inputs.map(({ index }) => [...model.getInput(index).data]);
    const before = bound();
    for (const invoke of ["invokeSync", "invoke", "invokeSync"]) {
      await model[invoke]();
      for (const name of ["features", "probs"]) assertAnswer(row, model, name, model.getOutput(nameIn(row, name)));
    }
    assert.deepEqual(bound(), before);
  },

  async "runs two interpreters at once, and carries on after an abort"(row) {
    const models = await Promise.all([openBranches(row), openBranches(row)]);
    const feeds = [feedsFor(row), feedsFor(row, negated)];
    const expected = feeds.map((feed) => valuesOf(models[0].runSync(feed)));
    // With a timeout, no run is done on this thread.
    const runs = Array.from({ length: 12 }, (_, turn) =>
      models[turn % 2].run(feeds[(turn % 3) % 2], { timeout: 60_000 }),
    );
    for (const [turn, results] of (await Promise.all(runs)).entries())
      assert.deepEqual(valuesOf(results), expected[(turn % 3) % 2]);

    const stop = new AbortController();
    const [running, queued] = [0, 1].map(() => models[0].run(feeds[1], { signal: stop.signal }));
    const next = models[0].run(feeds[0]);
    stop.abort("enough");
    for (const run of [running, queued]) await assert.rejects(run, (reason) => reason === "enough");
    assertAnswers(row, models[0], await next);
    await models[0].close();
    assertAnswers(row, models[1], models[1].runSync(feeds[0]));
    await models[1].close();
  },

  "gives the same answers after it has been trimmed, whatever has become of its files": (row) =>
    withShortPeriod(async () => {
      const folder = folderWith(Object.fromEntries(row.files.map((file) => [basename(file), readFileSync(file)])));
      await using model = await openBranches(row, join(folder, basename(row.files[0])));
      for (const call of ["run", "runSync"]) {
        assertAnswers(row, model, await model[call](feedsFor(row)));
        await letTrim();
        const last = join(folder, basename(row.files.at(-1)));
        const bytes = readFileSync(last);
        rmSync(last);
        writeFileSync(last, bytes.fill(0, bytes.length >> 1, (bytes.length >> 1) + 64));
      }
      assertAnswers(row, model, await model.run(feedsFor(row)));
    }),

  async "loads from bytes, as a pair, and under any name"(row) {
    const contents = row.files.map((file) => new Uint8Array(readFileSync(file)));
    const source = contents.length > 1 ? contents : contents[0];
    {
      await using model = await openBranches(row, source);
      for (const bytes of contents) bytes.fill(0);
      assertAnswers(row, model, model.runSync(feedsFor(row)));
    }
    const names = row.files.map((_, index) => `模型 😀/part ${index}`);
    const folder = folderWith(Object.fromEntries(names.map((name, index) => [name, readFileSync(row.files[index])])));
    const paths = names.map((name) => join(folder, name));
    await assertRuns(row, paths.length > 1 ? paths : paths[0]);
    if (paths.length > 1) await assertRuns(row, [paths[0], readFileSync(paths[1])]);
  },
};

const FOR_EVERY_FILE = {
  async "gives A, B, A for inputs A, B, A, and each output alone or in either order"(row) {
    await using model = await openBranches(row);
    const [first, other, again] = [undefined, negated, undefined].map((change) => model.runSync(feedsFor(row, change)));
    assertAnswers(row, model, first);
    assert.deepEqual(valuesOf(again), valuesOf(first));
    for (const name of Object.keys(first)) assert.notDeepEqual(valuesOf(other)[name], valuesOf(first)[name]);
    for (const names of [["probs"], ["features"], ["probs", "features"], ["features", "probs"]]) {
      const results = model.runSync(feedsFor(row), { outputs: names.map((name) => nameIn(row, name)) });
      for (const name of names) assertAnswer(row, model, name, results[nameIn(row, name)]);
    }
  },

  async "refuses an input that is missing, or of the wrong size, shape or type, and then runs"(row) {
    const [image, skip] = [nameIn(row, "image"), nameIn(row, "skip")];
    const declared = new Model(row.files[0], {
      inputs: { [image]: { shape: SHAPES.image }, [skip]: { shape: SHAPES.skip } },
    });
    await using model = await (row.hasNoShapes ? Interpreter.open(declared, configOf(row)) : openBranches(row));
    const feeds = feedsFor(row);
    const length = countOf(SHAPES.image);
    const batches = row.hasUnknownBatch ? [] : [[2, 3, 13, 17]];
    const cases = [
      [undefined, "missing"],
      ...[length - 1, length + 1].map((wrong) => [new Float32Array(wrong), `${length} values`, `got ${wrong}`]),
      ...[[1, 2, 13, 17], ...batches, [1, 3, 17, 13], [length]].map((shape) => [
        Tensor.alloc("float32", shape),
        "must have the shape",
      ]),
      [new Int32Array(length), "Int32Array"],
    ];
    for (const [value, ...parts] of cases) {
      assert.throws(() => model.runSync({ ...feeds, [image]: value }), invalid(`"${image}"`, ...parts));
      if (value) assert.throws(() => model.setInput(image, value), invalid(`"${image}"`, ...parts));
    }
    assert.throws(() => model.invokeSync(), tenonError("INVALID_STATE", "not set"));
    assertAnswers(row, model, model.runSync(feeds));
  },

  async "refuses a truncated, empty or foreign file, and then loads a good one"(row) {
    const intact = Object.fromEntries(row.files.map((file) => [basename(file), readFileSync(file)]));
    const foreign = ["another format", readFileSync(fixture("branches/model.ort"))];
    // Each remote load starts a process, and the row's usual run has given every form to the same parser.
    const stride = row.config?.implementation === "remote" && EFFORT <= 1 ? 4 : 1;
    for (const [name, bytes] of Object.entries(intact)) {
      const forms = [...damagedFormsOf(bytes), ...(row.backend === "onnx" ? [] : [foreign])];
      for (const [what, damaged] of forms.filter((_, at) => at % stride === 0)) {
        if (row.hasRawWeights && name !== basename(row.files[0]) && damaged.length >= bytes.length) continue;
        const path = join(folderWith({ ...intact, [name]: damaged }), basename(row.files[0]));
        const outcome = await openBranches(row, path, { backend: row.backend }).catch((error) => error);
        assert.ok(outcome instanceof TenonError, `${name} as ${what} gave ${outcome}`);
        assert.equal(outcome.code, "INVALID_MODEL", `${name} as ${what}: ${outcome.message}`);
      }
    }
    await assertRuns(row);
  },

  async "honours the common options, or refuses them"(row) {
    await assertRuns(row, undefined, { precision: "float32", accelerator: row.accelerator ?? "cpu" });
    for (const threads of [1, 2]) {
      if (row.refusesThreads) await assert.rejects(openBranches(row, undefined, { threads }), unsupported("threads"));
      else await assertRuns(row, undefined, { threads });
    }
    await assert.rejects(openBranches(row, undefined, { accelerator: row.lacks ?? "dsp" }), unsupported());
    if (!row.takesDelegates)
      await assert.rejects(
        openBranches(row, undefined, { delegates: [{ library: "any.so" }] }),
        unsupported("delegates"),
      );
    await assert.rejects(
      openBranches(row, undefined, { [row.backend]: { misspelt: 1 } }),
      invalid('no option "misspelt"'),
    );
  },

  async "computes in each lower precision that it has on this processor, and refuses the others"(row) {
    for (const precision of ["float16", "bfloat16"]) {
      const isAccepted = row.precisions?.[precision] ?? false;
      await using model = await openBranches(row, undefined, { precision }).catch((error) => {
        assert.notEqual(isAccepted, true, `${precision} was refused: ${error.message}`);
        unsupported()(error);
      });
      if (!model) continue;
      assert.notEqual(isAccepted, false, `${precision} was accepted`);
      const results = model.runSync(feedsFor(row));
      // A quantised network has no float arithmetic to lower.
      if (row.answers) assertAnswers(row, model, results);
      else {
        const [features, reference] = [
          inNchw(results[nameIn(row, "features")]).data,
          floatsOf("branches/features.f32"),
        ];
        assertNear(features, reference, 0.1);
        assert.throws(() => assertNear(features, reference, MORE_THAN_FLOAT32_STRAYS), `${precision} changed nothing`);
      }
    }
  },
};

/** In these a vendor reads and writes the host's arrays. */
const FOR_ARRAYS = {
  async "takes small, large and small shapes of any channel count, and earlier results stay whole"(row) {
    await using model = await Interpreter.open(row.fork, configOf(row));
    if (row.fixedShape) {
      assert.throws(() => model.resizeInput("x", [1, 3, 5, 5]), invalid("must have the shape"));
      return runFork(model, centredRamp(row.fixedShape))();
    }
    const shapes = row.shapes ?? [
      [1, 3, 5, 5],
      [1, 4, 99, 99],
      [1, 2, 1, 1],
      [1, 4, 9, 9],
      ...[1, 3, 4, 5].map((channels) => [2, channels, 3, 2]),
      [1, 3, 5, 5],
    ];
    for (const check of shapes.map((shape) => runFork(model, centredRamp(shape)))) check();
  },

  async "reads nothing past a caller's array, and says when it copies one"(row) {
    await using model = await Interpreter.open(row.fork, configOf(row));
    const shape = [1, 4, 32, 32];
    const aligned = centredRamp(shape);
    const arrays = [guarded(Float32Array, countOf(shape), 0), new Float32Array(countOf(shape) + 1).subarray(1)];
    for (const array of arrays) {
      array.set(aligned.data);
      const x = Tensor.wrap(array, shape, { layout: "NCHW" });
      runFork(model, x)();
      const { zeroCopy, reason } = model.inputBinding("x", x);
      assert.equal(zeroCopy, Boolean(row.sharesAnyArray) && !isRemote(row));
      const whenBoundIsShared = isRemote(row) ? /another process/ : /aligned/;
      if (!zeroCopy) assert.match(reason, model.inputBinding("x").zeroCopy ? whenBoundIsShared : /memory of its own/);
    }
    runFork(model, aligned)();
    const { sharesMemory = false } = row;
    assert.deepEqual(
      [model.inputBinding("x").zeroCopy, model.inputBinding("x", aligned).zeroCopy],
      [sharesMemory, sharesMemory && !isRemote(row)],
    );
  },
};

const FOR_EVERY_LIBRARY = {
  async "keeps a state that is what would be fed by hand, under any order of runs, aborts and resets"(row) {
    await using plain = await Interpreter.open(row.fork, configOf(row));
    const [{ shape: stored = [-1, -1, -1, -1], layout }] = plain.inputs;
    const [n, c, h, w] = row.fixedShape ?? row.shapes?.[0] ?? [1, 3, 5, 5];
    const shape = (layout === "NHWC" ? [n, h, w, c] : [n, c, h, w]).map((dim, at) =>
      stored[at] < 0 ? dim : stored[at],
    );
    // MindSpore does not say that its outputs are NCHW.
    const twice = { layout: plain.outputs.find(({ name }) => name === "twice").layout ?? "NCHW" };
    const model = new Model(row.fork, { inputs: { x: { shape } }, outputs: layout ? { twice } : {} });
    const open = (more) => Interpreter.open(model, configOf(row, more));
    await assertKeepsState({ open, pairs: { x: "twice" }, shapes: { x: shape } }, 10);
  },
};

const FOR_CHECKED_SHAPES = {
  async "runs again after shapes that it cannot take"(row) {
    await using model = await openBranches(row);
    const [feeds, stored] = [feedsFor(row), model.inputs.find(({ name }) => name === "image").shape];
    assertAnswers(row, model, model.runSync(feeds));
    const larger = stored.map((dim) => (dim > 3 ? 2 * dim : dim));
    for (const _ of [1, 2]) {
      model.resizeInput("image", larger);
      await recorded("fatal", () =>
        assert.throws(() => model.runSync({ ...feeds, image: Tensor.alloc("float32", larger) }), TenonError),
      );
      model.resizeInput("image", stored);
      assertAnswers(row, model, model.runSync(feeds));
    }
  },
};

const FOR_THE_MANAGER = {
  async "serves from a manager: two instances, each frequency, and again after a release"(row) {
    const frequencies = ["low", "medium", "high"];
    const models = frequencies.map((frequency) => ({ name: frequency, path: row.files[0], frequency, instances: 2 }));
    await using manager = await ModelManager.open(models, configOf(row));
    for (const name of [...frequencies, "low"]) {
      const feeds = [feedsFor(row), feedsFor(row, negated)];
      const results = await Promise.all([0, 1, 0, 0].map((at) => manager.process(name, feeds[at])));
      for (const at of [0, 2, 3]) assertAnswers(row, manager.describe(name), results[at]);
      await manager.idleRelease(name);
    }
    assert.equal(manager.describe("low").sharesWeights, Boolean(row.sharesWeights) && !isRemote(row));
  },

  async "batches requests, or says why it cannot"(row) {
    const opening = ModelManager.open([{ name: "m", path: row.fork, batching: { maxBatch: 4 } }], configOf(row));
    if (row.fixedShape) return assert.rejects(opening, tenonError("UNSUPPORTED", "fixed at 1"));
    await using manager = await opening;
    const shape = row.shapes?.[0] ?? inNchw(manager.createInputs("m", { shapes: { x: [1, 3, 3, 3] } }).x).shape;
    await recorded("fatal", async () => {
      const inputs = [1, 2, 3, 4, 5, 6].map((start) =>
        Tensor.from(ramp(countOf(shape), start), shape, { layout: "NCHW" }),
      );
      for (const [at, { twice }] of (await Promise.all(inputs.map((x) => manager.process({ x })))).entries())
        assertNear(
          inNchw(twice).data,
          inputs[at].data.map((value) => 2 * value),
          0,
        );
    });
    assert.equal(manager.describe().maxBatch, 4);
  },

  async "opens its files from one encrypted container"(row) {
    await assertRuns(row, await encryptModel(row.files[0], { key: "a key" }), { key: "a key" });
  },
};

const FOR_FLOATS = {
  async "agrees with ONNX Runtime on generated inputs"(row) {
    // Only now, since the programs that use the other checks would each load fast-check.
    const { assertAgree } = await import("../../src/testing.ts");
    await using model = await openBranches(row);
    await using reference = await Interpreter.open(fixture("branches/model.onnx"));
    await assertAgree(model, reference, { seed: SEED, numRuns: repeats(20), absolute: 10 * (row.tolerance ?? 1e-5) });
  },
};

export const checksFor = (row) =>
  Object.entries({
    ...FOR_EVERY_HOST,
    ...FOR_EVERY_FILE,
    ...(row.fork && { ...FOR_ARRAYS, ...FOR_EVERY_LIBRARY, ...FOR_THE_MANAGER }),
    ...(!row.answers && !row.double && FOR_FLOATS),
    ...(row.checksShapes && FOR_CHECKED_SHAPES),
  });

/** Any other check differs from ONNX Runtime's only in the backend's own code, which is the same on every host. */
export const meetsHost = (title) => title in FOR_EVERY_HOST || title in FOR_ARRAYS;
