// What has to be done in another way on Windows. Each test holds on every system.
import assert from "node:assert/strict";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { devNull } from "node:os";
import { basename, dirname, join } from "node:path";
import { commandIn, execute } from "../../src/base/execute.ts";
import { codeFoldersFrom, platformName } from "../../src/base/places.ts";
import { findOnPath } from "../../src/base/programs.ts";
import { makeScratch, removeScratch, writeExecutable } from "../../src/base/scratch.ts";
import { isWindows } from "../../src/base/system.ts";
import { runTask } from "../../src/base/task.ts";
import { compileOnce, fileOf } from "../../src/ffi/compile.ts";
import { findPrebuilt } from "../../src/ffi/prebuilt.ts";
import { host } from "../../src/ffi/shim.ts";
import { ModelManager } from "../../src/mod.ts";
import { answerOf, ids, lookUp } from "../support/managers.ts";
import { float, node, writeModel } from "../support/models.ts";
import { folderWith, runProgram } from "../support/process.ts";
import { test } from "../support/test.ts";

test("a command in a variable may have spaces in its path, alone or in quotes", () => {
  const program = join(folderWith({ "Program Files/cc": "" }), "Program Files/cc");
  for (const [text, words] of [
    [program, [program]],
    [`"${program}" -O2 -I"a b"`, [program, "-O2", "-Ia b"]],
    [" zig  cc ", ["zig", "cc"]],
  ]) {
    process.env.TENON_TEST_COMMAND = text;
    assert.deepEqual(commandIn("TENON_TEST_COMMAND", "cc"), words);
  }
});

test("a program is never taken from the working folder", async () => {
  const cwd = folderWith({ "tenon-stray.exe": "", "tenon-stray": "" });
  await assert.rejects(runTask(execute(["tenon-stray"], { cwd })), { code: "ENOENT" });
});

test("the PATH is found in a Worker's environment, where its name's case counts", () => {
  const real = Object.getOwnPropertyDescriptor(process, "env");
  Object.defineProperty(process, "env", { configurable: true, value: { Path: `"${dirname(process.execPath)}"` } });
  try {
    assert.equal(findOnPath(basename(process.execPath)), process.execPath);
  } finally {
    Object.defineProperty(process, "env", real);
  }
});

test("code is looked for up to the root, except that of C:, where any user can make a folder", () => {
  if (isWindows) assert.deepEqual(codeFoldersFrom("C:\\Users\\me"), ["C:\\Users\\me", "C:\\Users"]);
  else assert.deepEqual(codeFoldersFrom("/app"), ["/app", "/"]);
});

test("an abort ends a program, and those that it started", async () => {
  const stop = new AbortController();
  const flags = process.versions.deno ? ["run", "--allow-all"] : [];
  let grandchild = 0;
  const onOutput = (text) => {
    grandchild = Number.parseInt(text, 10);
    stop.abort("enough");
  };
  const command = [process.execPath, ...flags, join(import.meta.dirname, "system.program.ts")];
  const start = performance.now();
  await assert.rejects(runTask(execute(command, { signal: stop.signal, onOutput })), (reason) => reason === "enough");
  // The output stays open for as long as either lives, which would be two minutes.
  assert.ok(grandchild > 0 && performance.now() - start < 120_000);
});

test("outputs with the names of devices are saved as files, and the null device takes an output", async () => {
  const names = ["aux", "NUL", "con.1", "dropped"];
  const model = writeModel({
    inputs: { x: float(1) },
    outputs: Object.fromEntries(names.map((name) => [name, float(1)])),
    nodes: names.map((name) => node("Neg", ["x"], [name])),
  });
  const cwd = folderWith({ "v1.0/model": model, "a=b/x.f32": new Uint8Array(4) });
  const files = [join("v1.0", "model"), "--input", join(cwd, "a=b", "x.f32"), "--out-dir", "out"];
  for (const nothing of isWindows ? ["nul", devNull] : [devNull])
    await runProgram("src/cli/main.ts", ["run", ...files, "--output", `dropped=${nothing}`], { cwd });
  const saved = ["NUL", "aux", "con.1"].map((name) => `${isWindows ? "_" : ""}${name}.npy`);
  assert.deepEqual(readdirSync(join(cwd, "out")).sort(), saved);
  assert.deepEqual(readdirSync(cwd).sort(), ["a=b", "out", "v1.0"]);
});

test("a manager loads a model again as it was, after its file has been overwritten", async () => {
  const path = join(folderWith({ "模型 1/model.onnx": lookUp(10) }), "模型 1/model.onnx");
  await using manager = await ModelManager.open([{ name: "m", path }]);
  const before = await answerOf(manager.process(ids(1)));
  writeFileSync(path, lookUp(20, { size: 50 }));
  await manager.idleRelease("m");
  assert.deepEqual(await answerOf(manager.process(ids(1))), before);
});

test("a library that is loaded can be written again, and its scratch folder given up", async () => {
  const bytes = readFileSync(findPrebuilt() ?? (await runTask(compileOnce())));
  const scratch = makeScratch(folderWith());
  const file = join(scratch, fileOf("copy", platformName()));
  writeExecutable(file, bytes);
  const library = host().open(file, { tenon_online_cpus: { parameters: [], result: "i32" } });
  writeExecutable(file, bytes);
  assert.deepEqual(readFileSync(file), bytes);
  if (isWindows) assert.throws(() => writeExecutable(file, bytes.subarray(1)), /A running program may be using it/);
  removeScratch(scratch);
  assert.ok(library.tenon_online_cpus() > 0);
});
