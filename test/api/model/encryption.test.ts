// Encrypted models, and getModelInfo.
import assert from "node:assert/strict";
import { createDecipheriv, createHash, scryptSync } from "node:crypto";
import { readdirSync, readFileSync, watch } from "node:fs";
import { join, normalize } from "node:path";
import { EngineGraph } from "../../../src/graph.ts";
import { encryptModel, getModelInfo, Interpreter, Model, ModelManager } from "../../../src/mod.ts";
import { ROWS } from "../../conformance/rows.ts";
import { containerLists } from "../../fuzz/parsers/models.ts";
import { assertRuns } from "../../support/branches.ts";
import { assertTensor, invalid, sleep, tenonError } from "../../support/expect.ts";
import { recorded } from "../../support/log.ts";
import { answerOf, ids, lookUp } from "../../support/managers.ts";
import { addWeights, fixture, ramp } from "../../support/models.ts";
import { folderWith, runScript } from "../../support/process.ts";
import { test, testWith } from "../../support/test.ts";

const [FIXTURE, key] = [fixture("formats/encrypted-v1.enc"), "clé v1"];
const tenon = (args, cwd, env) => runScript("src/cli/main.ts", args, { cwd, env });

test("a version 1 container opens, with its key however an editor saved it", async () => {
  const saved = [`${key} \n\t\n`, `\ufeff${key}\r\n`, key.normalize("NFD")].map((text) => Buffer.from(text));
  for (const form of [key, ...saved, Buffer.from(`\ufeff${key}\r\n`, "utf16le")]) {
    await using model = Interpreter.openSync(FIXTURE, { key: form });
    assertTensor(model.runSync([[1, 1, 1]]).y, [3], [11, 12, 13]);
    assert.equal("key" in model.context.config, false);
  }
});

test("a container is what the docs say: AES-256-GCM under a key from scrypt, new each time", async () => {
  const [plain, secret] = [lookUp(0, { size: 300_000 }), Uint8Array.from({ length: 32 }, (_, at) => 200 - at)];
  const [file, again] = [
    Buffer.from(await encryptModel(plain, { key: secret })),
    await encryptModel(plain, { key: secret }),
  ];
  assert.notDeepEqual(file.subarray(12, 40), Buffer.from(again.subarray(12, 40)));
  const derived = scryptSync(secret, file.subarray(12, 28), 48, { N: 32768, r: 8, p: 1, maxmem: 1e8 });
  const cipher = createDecipheriv("aes-256-gcm", derived.subarray(0, 32), file.subarray(28, 40));
  cipher.setAAD(file.subarray(0, 72)).setAuthTag(file.subarray(-16));
  const payload = Buffer.concat([cipher.update(file.subarray(72, -16)), cipher.final()]);
  assert.ok(payload.subarray(4 + payload.readUInt32LE(0)).equals(plain));
  await using manager = await ModelManager.open([{ name: "m", data: file, key: secret, instances: 2 }]);
  await manager.idleRelease();
  assert.deepEqual(await answerOf(manager.processSync(ids(299_999))), [299_999]);
});

test("a wrong or missing key is a clear error that does not show it", async () => {
  await assert.rejects(Interpreter.open(FIXTURE), tenonError("INVALID_KEY", "is encrypted", "key"));
  await assert.rejects(
    Interpreter.open(FIXTURE, { key: "hunter2" }),
    tenonError("INVALID_KEY", /^(?!.*hunter2).*the key is wrong/),
  );
  await assert.rejects(ModelManager.open([{ name: "m", path: FIXTURE, key: "no" }]), tenonError("INVALID_KEY", '"m"'));
  await assert.rejects(Interpreter.open(lookUp(), { key }), tenonError("INVALID_MODEL", "not encrypted"));
  for (const bad of ["", 1234, "k".repeat(5000)])
    await assert.rejects(Interpreter.open(FIXTURE, { key: bad }), invalid("key must"));
});

test("any changed byte, and any other length, is a clear error", async () => {
  const file = new Uint8Array(readFileSync(FIXTURE));
  const damaged = tenonError("INVALID_MODEL", "damaged");
  // One interpreter that is tried again derives its key once.
  await using model = Interpreter.build(file, { key });
  for (const at of file.keys()) {
    file[at] ^= 1 << (at % 8);
    await assert.rejects(model.load(), damaged, `byte ${at}`);
    file[at] ^= 1 << (at % 8);
  }
  await model.load();
  for (const other of [file.subarray(0, 9), file.subarray(0, 72), file.subarray(0, -1), Uint8Array.of(...file, 0)])
    await assert.rejects(Interpreter.open(other, { key }), damaged);

  const newer = file.with(8, 2);
  newer.set(createHash("sha256").update(newer.subarray(0, 64)).digest().subarray(0, 8), 64);
  await assert.rejects(Interpreter.open(newer, { key }), tenonError("UNSUPPORTED", "version 2", "newer Tenon"));
});

test("a genuine container whose list of files is not one is damaged", async () => {
  const { join: seal, read } = await containerLists();
  const model = { role: "model", name: "m", size: 1 };
  for (const list of [[model, { name: "w", size: 1 }], [model, model], [{ ...model, size: 1.5 }], []]) {
    const file = seal([Buffer.from(JSON.stringify(list)), Buffer.from("12")]);
    await assert.rejects(read(file), tenonError("INVALID_MODEL", "list of files"));
  }
});

testWith(["ncnn"], "a second file can be encrypted by itself, under its own key", async () => {
  const [structure, weights] = ROWS.ncnn.files;
  const sealed = await encryptModel(weights, { key: "second" });
  await assertRuns(ROWS.ncnn, [structure, sealed], { subKey: "second" });
  await assertRuns(ROWS.ncnn, [await encryptModel(readFileSync(structure), { key }), sealed], {
    key,
    subKey: "second",
  });
  await assert.rejects(Interpreter.open([structure, sealed]), tenonError("INVALID_KEY", "subKey"));
  await assert.rejects(
    Interpreter.open([structure, weights], { subKey: "second" }),
    tenonError("INVALID_MODEL", "not encrypted"),
  );
});

test("tenon encrypt bundles a model with its external data, and no command writes anything else", async () => {
  const weights = ramp(3, 10);
  const cwd = folderWith({
    "m.onnx": addWeights(weights, "data/w.bin"),
    "data/w.bin": weights,
    "key.txt": "secret\r\n",
  });
  const temporary = folderWith();
  const written = new Set();
  const watchers = [cwd, temporary].map((folder) => watch(folder, (_, name) => written.add(name.replace(/\d+/, "N"))));
  const run = (...args) => tenon(args, cwd, { TMPDIR: temporary, NODE_DISABLE_COMPILE_CACHE: "1" });
  try {
    const { stdout, stderr } = await run("encrypt", "m.onnx", "--key-file", "key.txt", "--json");
    assert.deepEqual(JSON.parse(stdout).files, ["m.onnx", "data/w.bin"], stderr);
    const compared = await run("bench", "m.onnx.enc", "--key", "secret", "--runs", "1", "--all");
    assert.match(compared.stdout, /onnx/, compared.stderr);
    await sleep(50);
  } finally {
    for (const watcher of watchers) watcher.close();
  }
  const isInput = (name) => ["m.onnx", "key.txt", "data"].includes(name);
  const others = [...written].filter((name) => !isInput(name) && name !== "tenon-ffi-N.lock");
  assert.deepEqual(others.map((name) => name.replace(/(?<=partial).*/, "")).sort(), [".tenon-partial", "m.onnx.enc"]);
  const bytes = readFileSync(join(cwd, "m.onnx.enc"));
  assert.ok(!bytes.includes(Buffer.from(weights.buffer)) && !bytes.includes("w.bin"));
  await using model = await Interpreter.open(bytes, { key: "secret" });
  assertTensor(model.runSync([[0, 0, 0]]).y, [3], weights);
});

test("tenon encrypt refuses what would lose or leak something", async () => {
  const files = { "m.onnx": lookUp(), "in/outside.onnx": addWeights(ramp(1), "../key.txt"), "key.txt": "secret" };
  const cwd = folderWith(files);
  const cases = [
    [["m.onnx"], 2, /needs --key-file/],
    [["m.onnx", "--key", "k", "-o", "./m.onnx"], 1, /one of the files that are read/],
    [["m.onnx", "--key-file", "key.txt", "-o", "key.txt"], 1, /one of the files that are read/],
    [["in/outside.onnx", "--key", "k"], 1, /"\.\.\/key.txt", which must be in its folder/],
    [[FIXTURE, "--key", "k", "-o", "twice.enc"], 1, /encrypted already/],
  ];
  for (const [args, status, message] of cases) {
    const { code, stderr } = await tenon(["encrypt", ...args], cwd);
    assert.deepEqual([code, message.test(stderr)], [status, true], stderr);
  }
  assert.deepEqual(readdirSync(cwd, { recursive: true }).sort(), ["in", ...Object.keys(files).map(normalize)].sort());
});

test("getModelInfo describes a model, encrypted or not", async () => {
  const path = join(folderWith({ "table.onnx": lookUp() }), "table.onnx");
  const { name, format, backend, size, encrypted, inputs, metadata } = await getModelInfo(new Model(path));
  assert.deepEqual(
    [name, format, backend, size, encrypted, inputs[0].dtype, metadata.producer],
    ["table", "onnx", "onnx", lookUp().length, false, "int32", "tenon"],
  );
  const sealed = await getModelInfo(FIXTURE, { key });
  assert.deepEqual([sealed.encrypted, sealed.format, sealed.outputs[0].shape], [true, "onnx", [3]]);
  await assert.rejects(getModelInfo(FIXTURE), tenonError("INVALID_KEY"));
});

/** A header laid out by the format's description, with no model behind it. */
function omFile({ isWide }) {
  const file = Buffer.alloc(300);
  file.write("IMOD");
  file.writeUInt32LE(256, 4);
  file.writeUInt32LE(isWide ? 0x2000_0000 : 0x1000_0000, 8);
  file[82] = 1;
  file.write("模型_resnet18", 84);
  file.writeUInt32LE(2, 152);
  file.write(isWide ? "Ascend310P3" : "100.320.010", isWide ? 160 : 156);
  if (isWide) Object.assign(file, { 156: 1, 184: 44, 193: 1 });
  else Object.assign(file, { 76: 44, 184: 9 });
  return file;
}

test("getModelInfo and tenon info read an .om file's header, with no backend", async () => {
  const common = { name: "模型_resnet18", kind: "standard", encrypted: false, generatedOnline: false, irVersion: 2 };
  const wide = { ...common, version: 0x2000_0000, platform: "Ascend310P3", modelCount: 1, dynamicShape: true };
  const { name, format, backend, om } = await getModelInfo(omFile({ isWide: true }));
  assert.deepEqual({ name, format, backend, om }, { name: common.name, format: "om", backend: "ascend", om: wide });
  const phone = await getModelInfo(await encryptModel(omFile({}), { key }), { key });
  assert.deepEqual(phone.om, { ...common, version: 0x1000_0000, platform: "100.320.010" });
  for (const [isWide, kind] of [
    [true, "flow"],
    [false, 3],
  ])
    assert.equal((await getModelInfo(omFile({ isWide }).fill(3, 82, 83))).om.kind, kind);
  await assert.rejects(getModelInfo(omFile({}).subarray(0, 299)), tenonError("INVALID_MODEL", "truncated", "44", "43"));
  await assert.rejects(getModelInfo(omFile({}).subarray(0, 99)), tenonError("INVALID_MODEL", "256"));
  const { stdout } = await tenon(["info", "m.om"], folderWith({ "m.om": omFile({ isWide: true }) }));
  assert.match(stdout, /platform +Ascend310P3/);
});

testWith(["openvino"], "a key rules out the vendors' caches, which would hold the plain weights", async () => {
  const folder = folderWith();
  const configs = [
    { backend: "openvino", openvino: { cacheFolder: folder } },
    { backend: "openvino", openvino: { properties: { CACHE_DIR: folder } } },
    { onnx: { config: { "session.optimized_model_filepath": join(folder, "plain.onnx") } } },
  ];
  for (const config of configs)
    await assert.rejects(Interpreter.open(FIXTURE, { key, ...config }), tenonError("UNSUPPORTED", "plain weights"));
  assert.deepEqual(readdirSync(folder), []);
});

test("a structure file that has no weights beside it is encrypted with a warning", async () => {
  const path = join(folderWith({ "m.xml": readFileSync(fixture("branches/model.xml")) }), "m.xml");
  const [{ message }] = await recorded("warning", () => encryptModel(path, { key }));
  assert.match(message, /without weights.*\.bin/);
});

test("Atlas's passcode item is the key of an engine's own models too", async () => {
  const config = { items: [{ name: "passcode", value: key }] };
  await using graph = await EngineGraph.open({
    engines: [{ name: "e", config, models: [{ name: "m", path: FIXTURE }] }],
  });
  assertTensor((await graph.process([[1, 1, 1]])).y, [3], [11, 12, 13]);
});
