// The store behind `cacheFolder`. Each backend's own tests show that its vendor takes what is kept.
import assert from "node:assert/strict";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { hasServices } from "../../../src/ffi/platforms.ts";
import { encryptModel, Interpreter, Model } from "../../../src/mod.ts";
import { invalid, sleep, tenonError } from "../../support/expect.ts";
import { recorded } from "../../support/log.ts";
import { addWeights } from "../../support/models.ts";
import { folderWith, runProgram } from "../../support/process.ts";
import { test as plainTest, testUnless } from "../../support/test.ts";
import { withCompiler } from "./compiling.ts";

const compiling = (body) => () => withCompiler((vendor) => body(folderWith(), vendor));
const test = (name, body) => plainTest(name, compiling(body));
const testApart = (name, body) => testUnless(!hasServices() && "Windows has no services", name, compiling(body));
const PLACES = hasServices() ? ["local", "isolated", "remote"] : ["local"];
const weights = (value) => new Float32Array(4).fill(value);
const adding = (value) => addWeights(weights(value));
const fileOf = (bytes) => join(folderWith({ "m.onnx": bytes }), "m.onnx");
const entriesIn = (folder) => fs.readdirSync(folder).map((name) => join(folder, name));
const added = async (model) => (await model.run([weights(0)])).y.data[0];

/** Gives whether the cache had the model, and what that adds. */
async function outcome(source, cacheFolder, config) {
  await using model = await Interpreter.open(source, { cacheFolder, ...config });
  return `${model.placement.cache} ${await added(model)}`;
}

test("a compiled model is found again by its contents, wherever it is and runs", async (folder) => {
  const cacheFolder = join(folder, "not yet", "模型");
  assert.equal(await outcome(fileOf(adding(1)), cacheFolder), "miss 1");
  for (const implementation of PLACES)
    assert.equal(await outcome(fileOf(adding(1)), cacheFolder, { implementation }), "hit 1");
  await using blocking = Interpreter.openSync(fileOf(adding(1)), { cacheFolder });
  assert.equal(blocking.placement.cache, "hit");
  await blocking.close();
  assert.equal(entriesIn(cacheFolder).length, 1);
});

test("other weights of the same size and time are compiled again, in whichever file they are", async (cacheFolder) => {
  const folder = folderWith({ "outside.onnx": addWeights(weights(0), "w.bin") });
  const outside = join(folder, "outside.onnx");
  const write = (name, bytes) => {
    fs.writeFileSync(join(folder, name), bytes);
    fs.utimesSync(join(folder, name), 1, 1);
    return join(folder, name);
  };
  const ways = [
    (value) => write("inside.onnx", adding(value)),
    (value) => write("w.bin", weights(value)) && outside,
    (value) => [outside, new Uint8Array(weights(value).buffer)],
    (value) => new Model(outside, { externalData: { "w.bin": new Uint8Array(weights(value).buffer) } }),
  ];
  let value = 0;
  for (const sourceFor of ways)
    for (const _ of [1, 2]) assert.equal(await outcome(sourceFor(++value), cacheFolder), `miss ${value}`);
});

test("another option or another library is compiled again", async (cacheFolder, vendor) => {
  const library = fileOf("version 1");
  vendor.dependsOn = [library];
  assert.equal(await outcome(adding(1), cacheFolder), "miss 1");
  assert.equal(
    await outcome(adding(1), cacheFolder, { onnx: { config: { "session.disable_prepacking": "1" } } }),
    "miss 1",
  );
  assert.equal(await outcome(adding(1), cacheFolder), "hit 1");
  fs.writeFileSync(library, "version 1.1");
  assert.equal(await outcome(adding(1), cacheFolder), "miss 1");
});

test("a damaged entry, or another model's, never reaches the vendor", async (cacheFolder) => {
  const others = folderWith();
  await outcome(adding(2), others);
  await outcome(adding(1), cacheFolder);
  const [entry] = entriesIn(cacheFolder);
  const sound = fs.readFileSync(entry);
  const flipped = (at) => sound.map((byte, index) => (index === at ? byte ^ 0x40 : byte));
  const damaged = [
    ...[0, 3, 14, sound.indexOf(Buffer.from(weights(1).buffer)) + 3, sound.length - 1].map(flipped),
    ...[0, 10, sound.length - 40, sound.length - 1].map((length) => sound.subarray(0, length)),
    Buffer.from(sound.toString("latin1").replace("compiled.onnx", "../piled.onnx"), "latin1"),
    fs.readFileSync(entriesIn(others)[0]),
  ];
  for (const bytes of damaged) {
    fs.writeFileSync(entry, bytes);
    const records = await recorded("warning", async () =>
      assert.equal(await outcome(adding(1), cacheFolder), "miss 1"),
    );
    assert.match(records[0].message, /Compiling again/);
    assert.equal(await outcome(adding(1), cacheFolder), "hit 1");
    assert.deepEqual(entriesIn(cacheFolder), [entry]);
  }
});

test("a sound entry that the vendor refuses is compiled again", async (cacheFolder, vendor) => {
  await outcome(adding(1), cacheFolder);
  vendor.refuses = true;
  await recorded("warning", async () => assert.equal(await outcome(adding(1), cacheFolder), "miss 1"));
  vendor.refuses = false;
  assert.equal(await outcome(adding(1), cacheFolder), "hit 1");
});

test("a model that the vendor cannot save loads without the cache", async (cacheFolder, vendor) => {
  vendor.saveAs = "no such folder/compiled.onnx";
  for (const implementation of PLACES) {
    const warnings = await recorded("warning", async () =>
      assert.equal(await outcome(fileOf(adding(1)), cacheFolder, { implementation }), "unused 1"),
    );
    assert.match(JSON.stringify(warnings), /Loaded without the cacheFolder/);
  }
  assert.deepEqual(entriesIn(cacheFolder), []);
});

/** Runs `action` as if a disk were full under each of these folders. */
async function withNoRoomIn(folders, action) {
  const system = process.getBuiltinModule("node:fs");
  const { openSync } = system;
  system.openSync = (file, flags, mode) => {
    if (flags !== "wx" || !folders.some((folder) => file.startsWith(folder))) return openSync(file, flags, mode);
    throw Object.assign(new Error("no space left on device"), { code: "ENOSPC" });
  };
  try {
    await recorded("warning", action);
  } finally {
    system.openSync = openSync;
  }
}

test("a full disk fails no load, and costs no entry", async (cacheFolder) => {
  await withNoRoomIn([cacheFolder], async () => assert.equal(await outcome(adding(1), cacheFolder), "miss 1"));
  assert.deepEqual(entriesIn(cacheFolder), []);
  await outcome(adding(1), cacheFolder);
  await withNoRoomIn([cacheFolder], async () => assert.equal(await outcome(adding(1), cacheFolder), "hit 1"));
  await withNoRoomIn([cacheFolder, tmpdir()], async () =>
    assert.equal(await outcome(adding(1), cacheFolder), "unused 1"),
  );
  assert.equal(await outcome(adding(1), cacheFolder), "hit 1");
  assert.equal(entriesIn(cacheFolder).length, 1);
});

test("opens that overlap leave one sound entry, and one that fails or is stopped leaves nothing", async (cacheFolder) => {
  await assert.rejects(
    outcome(adding(1).subarray(0, 40), cacheFolder, { backend: "onnx" }),
    tenonError("INVALID_MODEL"),
  );
  assert.deepEqual(entriesIn(cacheFolder), []);
  const outcomes = await Promise.all(Array.from({ length: 4 }, () => outcome(adding(1), cacheFolder)));
  for (const each of outcomes) assert.match(each, / 1$/);
  for (let turns = 0; turns < 16; turns++) {
    const model = Interpreter.build(adding(1), { cacheFolder });
    await model.init();
    const loading = model.load().catch(tenonError("CLOSED"));
    for (let turn = 0; turn < turns; turn++) await new Promise(setImmediate);
    await Promise.all([model.close(), loading]);
  }
  assert.equal(await outcome(adding(1), cacheFolder), "hit 1");
  assert.equal(entriesIn(cacheFolder).length, 1);
});

test("old entries go, and nothing else in the folder does", async (cacheFolder) => {
  const own = ["notes.txt", "tenon-1.compiled", `tenon-${"0".repeat(32)}-${"0".repeat(16)}.compiled/mine`];
  fs.cpSync(folderWith(Object.fromEntries(own.map((name) => [name, "mine"]))), cacheFolder, { recursive: true });
  await outcome(adding(100), cacheFolder);
  for (const each of entriesIn(cacheFolder)) fs.utimesSync(each, 1, 1);
  const file = fileOf("");
  for (let value = 1; value <= 6; value++) {
    fs.writeFileSync(file, adding(value));
    await outcome(file, cacheFolder);
  }
  assert.equal(entriesIn(cacheFolder).length, own.length + 4);
  assert.equal(await outcome(file, cacheFolder), "hit 6");
  assert.equal(await outcome(adding(100), cacheFolder), "miss 100");
  for (const name of own) assert.equal(fs.readFileSync(join(cacheFolder, name), "utf8"), "mine");
});

test("what a run compiles is kept: while the model is open, as it closes, and at exit", async (_, vendor) => {
  const file = fileOf(adding(1));
  const hasLater = async (cacheFolder) => {
    await using __ = await Interpreter.open(file, { cacheFolder });
    return fs.existsSync(join(vendor.folder, "later"));
  };
  for (const closes of [false, true]) {
    const cacheFolder = folderWith();
    await using model = await Interpreter.open(file, { cacheFolder });
    const entry = entriesIn(cacheFolder).find((each) => each.endsWith(".compiled"));
    const { size } = fs.statSync(entry);
    fs.writeFileSync(join(vendor.folder, "later"), "kernels");
    if (closes) await model.close();
    else for (let tries = 0; tries < 600 && fs.statSync(entry).size === size; tries++) await sleep(100);
    assert.ok(await hasLater(cacheFolder));
  }
  const cacheFolder = folderWith();
  await runProgram("test/api/interpreter/cache-folder.program.ts", [file, cacheFolder]);
  assert.equal(entriesIn(cacheFolder).length, 1);
  assert.ok(await hasLater(cacheFolder));
});

testApart(
  "what a vendor wrote before it crashed reaches neither the next process nor the entry",
  async (cacheFolder, vendor) => {
    for (const wanted of ["miss", "hit"]) {
      await using model = await Interpreter.open(adding(1), { cacheFolder, implementation: "isolated" });
      const torn = join(vendor.folder, "torn");
      assert.deepEqual([model.placement.cache, fs.existsSync(torn)], [wanted, false]);
      await recorded("fatal", async () => {
        process.kill(model.placement.pid, "SIGKILL");
        fs.writeFileSync(torn, "half");
        await added(model).catch(tenonError("BACKEND_FAILED", "crashed"));
        assert.equal(await added(model), 1);
      });
      assert.ok(!fs.existsSync(torn));
    }
  },
);

test("a decrypted model is never compiled to disk, and a folder that cannot be is named", async (cacheFolder) => {
  const key = "a passphrase for this test";
  const encrypted = await encryptModel(adding(1), { key });
  await assert.rejects(
    outcome(encrypted, cacheFolder, { key }),
    tenonError("UNSUPPORTED", "plain weights", "cacheFolder"),
  );
  assert.deepEqual(entriesIn(cacheFolder), []);
  await assert.rejects(outcome(adding(1), fileOf("")), invalid("cacheFolder", "m.onnx"));
});

plainTest("a backend that compiles nothing says so, and leaves the folder alone", async () => {
  const cacheFolder = folderWith();
  assert.equal(await outcome(adding(1), cacheFolder), "unused 1");
  assert.equal(await outcome(adding(1), undefined), "undefined 1");
  assert.deepEqual(entriesIn(cacheFolder), []);
});
