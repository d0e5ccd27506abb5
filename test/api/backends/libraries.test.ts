import assert from "node:assert/strict";
import { copyFileSync, existsSync, readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";

import { Interpreter, Tensor } from "../../../src/mod.ts";
import { assets } from "../../support/assets.ts";
import { compileText } from "../../support/compiler.ts";
import { assertTensor, tenonError } from "../../support/expect.ts";
import { addWeights, counter, counting, FOREVER, fixture, identity, negate, ramp } from "../../support/models.ts";
import { folderWith, runProgram, runScript, withEmptyCache } from "../../support/process.ts";
import { test, testOnOneHostOf, testUnless, testWith } from "../../support/test.ts";

const { library } = (() => {
  using model = Interpreter.openSync(negate(1));
  return model.placement;
})();
const notLinux = process.platform !== "linux" && "needs Linux";

async function info(env, { flags = [], cwd } = {}) {
  const { stdout, stderr } = await runScript(
    "src/cli/main.ts",
    ["info", fixture("branches/model.onnx"), "--json", ...flags],
    { env, cwd },
  );
  const { placement, error } = JSON.parse(stdout);
  return { ...placement, ...error, stderr };
}

test("a missing, foreign or truncated library names the cause, and a good one works next", async () => {
  const folder = folderWith({
    "text.so": "not a library at all, however long it goes on; and it does go on for a while",
    "cut.so": readFileSync(library).subarray(0, 100_000),
  });
  const cases = [
    [join(folder, "missing.so"), "not found"],
    [join(folder, "text.so"), /ELF|mach-o|not a library for Windows/],
    [join(folder, "cut.so"), /truncated|extends beyond|not a library for Windows/],
    [compileText("int other;"), "not ONNX Runtime"],
    [folder, "no ONNX Runtime library"],
  ];
  for (const [libraryPath, cause] of cases) {
    await assert.rejects(
      Interpreter.open(negate(1), { libraryPath }),
      tenonError("BACKEND_NOT_FOUND", libraryPath, cause, "fix:"),
    );
    assert.throws(() => Interpreter.openSync(negate(1), { libraryPath }), tenonError("BACKEND_NOT_FOUND", cause));
  }
  for (const libraryPath of [library, dirname(library)]) {
    await using model = await Interpreter.open(negate(1), { libraryPath });
    assert.equal(model.placement.library, library);
  }
});

test("a library works under a path with CJK, emoji and spaces", async () => {
  const folder = join(folderWith({ "库 😀/.keep": "" }), "库 😀");
  copyFileSync(library, join(folder, basename(library)));
  assert.equal((await info({}, { flags: ["--library", folder] })).library, join(folder, basename(library)));
});

testWith(["oldestOnnx"], "ONNX Runtime 1.17 runs beside the pinned one, and says what it lacks", async () => {
  const config = { libraryPath: assets.oldestOnnx };
  await using model = await Interpreter.open(counter(), config);
  assert.equal(model.placement.version, "1.17.0");
  await assert.rejects(model.run(counting(FOREVER), { timeout: 10 }), tenonError("TIMEOUT"));
  assert.equal((await model.run(counting(3))).y.data[0], 3);
  await using strings = await Interpreter.open(identity({ sequence: { dtype: "string" } }), config);
  assertTensor(strings.runSync([[Tensor.from(["a\0模"], [1])]]).y[0], [1], ["a\0模"]);

  const [bytes, weights] = [addWeights(ramp(300), "w.bin"), new Uint8Array(ramp(300).buffer)];
  await using external = await Interpreter.open(
    join(folderWith({ "m.onnx": bytes, "w.bin": weights }), "m.onnx"),
    config,
  );
  assertTensor(external.runSync([new Float32Array(300)]).y, [300], ramp(300));
  await assert.rejects(Interpreter.open([bytes, weights], config), tenonError("UNSUPPORTED", "1.17.0", "1.18"));
});

testOnOneHostOf(
  "onnx",
  ["tooOldOnnx"],
  "a build that is too old is refused with its path and both versions, and an explicit path wins",
  async () => {
    const env = { TENON_BACKEND_LIBRARY_DIR: assets.tooOldOnnx };
    const refused = await info(env);
    assert.equal(refused.code, "BACKEND_NOT_FOUND");
    for (const part of [assets.tooOldOnnx, "1.16.3", "1.17 or later"])
      assert.ok(refused.message.includes(part), refused.message);
    assert.equal((await info(env, { flags: ["--library", library] })).version, "1.31.1");
  },
);

test("either folder variable is exclusive, and must be absolute", async () => {
  for (const variable of ["TENON_BACKEND_LIBRARY_DIR", "AIDLITE_BACKEND_LIBRARY_DIR"]) {
    assert.equal((await info(withEmptyCache({ [variable]: dirname(library) }))).library, library);
    assert.match(
      (await info({ [variable]: folderWith() })).message,
      new RegExp(`\\(${variable}\\): the folder has no`),
    );
    for (const folder of ["", "backends"])
      assert.match((await info({ [variable]: folder })).message, /must be an absolute path/);
  }
});

test("offline, with the library only in the working directory, nothing is found or fetched", async () => {
  const env = withEmptyCache();
  const { code, message, stderr } = await info(env, { cwd: dirname(library) });
  assert.equal(code, "BACKEND_NOT_FOUND");
  assert.match(message, /Tenon's cache\): not found.*TENON_OFFLINE.*tenon install onnx/s);
  assert.doesNotMatch(stderr, /Fetching/);
  assert.ok(!existsSync(join(env.TENON_CACHE_DIR, "backends")));
});

testUnless(notLinux, "the system's loader is the last resort, and the real path is reported", async () => {
  assert.equal((await info(withEmptyCache({ LD_LIBRARY_PATH: dirname(library) }))).library, library);
});

testUnless(notLinux, "importing loads no library, and telemetry is off before ONNX Runtime loads", async () => {
  const source =
    '#include <stdio.h>\n#include <stdlib.h>\n__attribute__((constructor)) static void tell(void) { dprintf(1, "%s", getenv("ORT_DISABLE_TELEMETRY")); }';
  const spy = compileText(source);
  assert.equal(
    await runProgram("test/api/backends/first-use.program.ts", [spy], { env: { ORT_DISABLE_TELEMETRY: "0" } }),
    "1",
  );
});

testWith(
  ["classicTflite", "plainMnn"],
  "a board's own copy is found with nothing installed, whatever version its name has",
  async () => {
    const folder = folderWith();
    copyFileSync(join(assets.classicTflite, "libtensorflowlite_c.so"), join(folder, "libtensorflowlite_c.so.2.9"));
    const env = withEmptyCache({ LD_LIBRARY_PATH: `${folder}:${dirname(assets.plainMnn)}` });
    for (const [model, version] of [
      ["model.tflite", "2.9.0"],
      ["model.mnn", "3.2.4"],
    ]) {
      const { stdout } = await runScript("src/cli/main.ts", ["info", fixture(`branches/${model}`), "--json"], { env });
      assert.equal(JSON.parse(stdout).placement.version, version);
    }
    const { stderr } = await runScript("src/cli/main.ts", ["info", fixture("branches/model.xml")], { env });
    assert.match(stderr, /Cannot load OpenVINO.*tenon install openvino/s);
    assert.doesNotMatch(stderr, /Fetching/);
  },
);
