// A version's answers never change, whatever happens to its files.
import assert from "node:assert/strict";
import * as fs from "node:fs";
import { basename, dirname, join } from "node:path";
import { encryptModel, Interpreter, ModelManager, Tensor } from "../../../src/mod.ts";
import { configOf, needsOf, ROWS } from "../../conformance/rows.ts";
import { feedsFor } from "../../support/branches.ts";
import { tenonError } from "../../support/expect.ts";
import { recorded } from "../../support/log.ts";
import { answerOf, ids, lookUp, until } from "../../support/managers.ts";
import { addWeights, forkFile } from "../../support/models.ts";
import { folderWith, runProgram, withEmptyCache } from "../../support/process.ts";
import { exists, REMOTE, testOnLinux } from "../../support/remote.ts";
import { test, testWith } from "../../support/test.ts";

const HARMS = {
  overwritten: (file, bytes) => fs.writeFileSync(file, bytes),
  "overwritten with its time put back": (file, bytes) => {
    fs.writeFileSync(file, bytes);
    fs.utimesSync(file, 1000, 1000);
  },
  "renamed over": (file, bytes) => {
    fs.writeFileSync(`${file}.new`, bytes);
    fs.renameSync(`${file}.new`, file);
  },
  removed: (file) => fs.rmSync(file),
};

async function kill(pid) {
  process.kill(pid, "SIGKILL");
  await until(() => !exists(pid));
}

async function killWorker(manager) {
  const { loads } = manager.statistics("m");
  await kill(manager.describe("m").placement.pid);
  await until(() => manager.statistics("m").loads > loads);
}

/** Each has the options of the model "m", and a way to make it load again. */
const RELOADS = {
  "an idle release": [{}, (manager) => manager.idleRelease()],
  "an eviction": [{ memory: 10 }, (manager) => manager.load({ name: "other", data: lookUp(), memory: 1e6 })],
  "a worker's restart": [REMOTE, killWorker],
  "the restart of one worker of two": [{ ...REMOTE, instances: 2 }, killWorker],
};

const weights = (...values) => new Uint8Array(Float32Array.from(values).buffer);
const quietly = (body) => () => recorded("fatal", body);

for (const [reload, [options, cause]] of Object.entries(RELOADS)) {
  testOnLinux(
    `after ${reload}, a model or its external data that was changed or removed answers as before`,
    quietly(async () => {
      for (const [how, harm] of Object.entries(HARMS)) {
        const cases = [
          [{ "m.onnx": lookUp(10) }, "m.onnx", lookUp(30), ids(1), [11]],
          [
            { "m.onnx": addWeights(new Float32Array(2), "w/0"), "w/0": weights(1, 2) },
            "w/0",
            weights(7, 8),
            [[1, 1]],
            [2, 3],
          ],
        ];
        for (const [files, name, other, feeds, answer] of cases) {
          const folder = folderWith(files);
          fs.utimesSync(join(folder, name), 1000, 1000);
          const description = { name: "m", path: join(folder, "m.onnx"), ...options };
          await using manager = await ModelManager.open([description], { memoryBudget: 1e6 });
          harm(join(folder, name), other);
          await cause(manager);
          const answers = await Promise.all([0, 1].map(() => answerOf(manager.process("m", feeds))));
          assert.deepEqual([how, answers, manager.statistics("m").loads], [how, [answer, answer], 2]);
        }
      }
    }),
  );
}

test("a file that changes while its model is released, or is being loaded, is served only once it is replaced", async () => {
  const path = join(folderWith({ "m.onnx": lookUp(10) }), "m.onnx");
  for (const turns of [0, 2, 4, 6, 8]) {
    fs.writeFileSync(path, lookUp(10));
    await using manager = await ModelManager.open([{ name: "m", path, instances: 2 }]);
    await manager.idleRelease();
    const answers = Promise.all([1, 2].map((id) => answerOf(manager.process(ids(id)))));
    for (let turn = 0; turn < turns; turn++) await new Promise(setImmediate);
    fs.writeFileSync(path, lookUp(30));
    assert.deepEqual(await answers, [[11], [12]]);
    await manager.idleRelease();
    assert.deepEqual(await answerOf(manager.processSync(ids(1))), [11]);
    await manager.replace({ name: "m", path });
    assert.deepEqual(await answerOf(manager.process(ids(1))), [31]);
  }
});

const plain = (results) => Object.values(results).map(({ data }) => [...data]);
const copyOf = (files) => folderWith(Object.fromEntries(files.map((file) => [basename(file), fs.readFileSync(file)])));

/** An interpreter that has a process of its own must start it again with the same model too. */
async function assertOutlivesFolder(folder, path, config, feeds) {
  await using manager = await ModelManager.open([{ name: "m", path }], config);
  await using model = await Interpreter.open(path, config);
  const before = plain(await manager.process(feeds));
  for (const name of fs.readdirSync(folder)) fs.writeFileSync(join(folder, name), "no model");
  assert.deepEqual(plain(await manager.process(feeds)), before);
  await manager.idleRelease();
  assert.deepEqual([manager.describe().loaded, plain(await manager.process(feeds))], [false, before]);
  if (model.placement.pid === process.pid) return;
  const first = plain(await model.run(feeds));
  await recorded("warning", async (records) => {
    await kill(model.placement.pid);
    await until(() => records.some(({ message }) => /has lost its process.*SIGKILL/.test(message)));
  });
  assert.deepEqual(plain(await model.run(feeds)), first);
}

for (const [name, row] of Object.entries(ROWS)) {
  if (row.double || row.library || row.declaresNhwc) continue;
  testWith(needsOf(row), `${name}: a model whose files were overwritten loads again as it was`, () => {
    const folder = copyOf(row.files);
    return assertOutlivesFolder(folder, join(folder, basename(row.files[0])), configOf(row), feedsFor(row));
  });
}

testWith(["paddle"], "so does a Paddle model with a file for each weight", () => {
  const [program, two] = ["model.pdmodel", "model.pdiparams"].map((name) => fs.readFileSync(forkFile(name)));
  const folder = folderWith({ __model__: program, two });
  return assertOutlivesFolder(folder, join(folder, "__model__"), {}, [Tensor.from([-1, 3], [1, 1, 1, 2])]);
});

/** Gives the contents of the copies that this process holds. */
const heldCopies = () =>
  fs.readdirSync("/proc/self/fd").flatMap((descriptor) => {
    const link = `/proc/self/fd/${descriptor}`;
    try {
      return /tenon-partial-.*deleted/.test(fs.readlinkSync(link)) ? [fs.readFileSync(link)] : [];
    } catch (error) {
      // Another thread may have closed it since it was listed.
      if (error.code === "ENOENT") return [];
      throw error;
    }
  });

testOnLinux("a copy has no name, is shared, stays encrypted, and goes with its last model", async () => {
  const key = "correct horse battery staple";
  const bytes = Buffer.from(await encryptModel(lookUp(10), { key }));
  const path = join(folderWith({ "m.enc": bytes }), "m.enc");
  const before = heldCopies();
  const manager = await ModelManager.open(["a", "b"].map((name) => ({ name, path, key })));
  await assert.rejects(manager.load({ name: "c", path, key: "another key" }), tenonError("INVALID_KEY"));
  await manager.unload("a");
  fs.rmSync(path);
  await manager.idleRelease();
  assert.deepEqual(await answerOf(manager.process(ids(1))), [11]);
  const copies = heldCopies();
  assert.deepEqual([copies.length - before.length, copies.some((copy) => copy.equals(bytes))], [1, true]);
  await manager.close();
  assert.equal(heldCopies().length, before.length);
});

async function runOnFiles(prepare) {
  await using model = await Interpreter.open(lookUp());
  const env = withEmptyCache({ TENON_BACKEND_LIBRARY_DIR: dirname(model.placement.library) });
  const copies = join(env.TENON_CACHE_DIR, "copies");
  prepare(copies);
  return { copies, ...JSON.parse(await runProgram("test/api/manager/files.program.ts", [], { env })) };
}

test("what a crash left in the cache is swept, and nothing else is left there", async () => {
  const [old, fresh] = [1, 2].map((pid) => `.tenon-partial-elsewhere-${pid}-abcdef`);
  const { copies, ...outcomes } = await runOnFiles((copies) => {
    for (const name of [old, fresh]) fs.mkdirSync(join(copies, name), { recursive: true });
    fs.utimesSync(join(copies, old), 1000, 1000);
  });
  assert.deepEqual(outcomes, { removed: [11, true], overwritten: [11, true], staysLoaded: false });
  assert.deepEqual(fs.readdirSync(copies), [fresh]);
});

test("where no copy can be kept, a removed file still answers, and an overwritten one makes the model unready", async () => {
  const { removed, overwritten, staysLoaded } = await runOnFiles((copies) => fs.writeFileSync(copies, ""));
  assert.deepEqual([removed, overwritten[1], staysLoaded], [[11, true], false, true]);
  assert.match(overwritten[0], /it was overwritten, and no copy could be kept, because .*copies/);
});
