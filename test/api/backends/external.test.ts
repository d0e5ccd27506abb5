import assert from "node:assert/strict";
import { join } from "node:path";
import { onnx } from "../../../src/api/backends/onnx/mod.ts";
import { runTask } from "../../../src/base/task.ts";
import { compileOnce } from "../../../src/ffi/compile.ts";
import { Interpreter, registerBackend, Tensor } from "../../../src/mod.ts";
import { compileText } from "../../support/compiler.ts";
import { exampleWith } from "../../support/example-backend.ts";
import { assertTensor, invalid, tenonError } from "../../support/expect.ts";
import { recorded } from "../../support/log.ts";
import { negate } from "../../support/models.ts";
import { folderWith, runScript } from "../../support/process.ts";
import { testUnless } from "../../support/test.ts";

const test = (name, body) => testUnless(process.platform !== "linux" && "needs Linux", name, body);

test("the example of a backend outside the project runs as the manual says", async () => {
  assert.deepEqual(await runScript("examples/backend/main.ts", [exampleWith()]), {
    code: 0,
    stdout: "math 2×2 10 20 30 90\n",
    stderr: "",
  });
});

test("a registered backend is chosen by extension, refuses what it did not list, and cannot take a name", async () => {
  const definition = {
    name: "sums",
    module: exampleWith(),
    libraries: ["libm.so.6", "libm.dylib"],
    extensions: [".Sums"],
    inMemory: true,
  };
  registerBackend(definition);
  const file = join(folderWith({ "m.sums": "MATH floorf" }), "m.sums");
  await using model = await Interpreter.open(file);
  assertTensor(model.runSync([Tensor.from([1.5], [1])]).y, [1], [1]);
  for (const config of [{ threads: 2 }, { precision: "float16" }, { accelerator: "gpu" }])
    await assert.rejects(Interpreter.open(file, config), tenonError("UNSUPPORTED"));
  await assert.rejects(Interpreter.open(file, { sums: { gain: 2 } }), invalid('no option "gain"'));
  await assert.rejects(
    Interpreter.open(Buffer.from("MATH system"), { backend: "sums" }),
    tenonError("UNSUPPORTED", '"system"'),
  );

  for (const name of ["sums", "onnx", "rknn", "threads", "constructor"])
    assert.throws(() => registerBackend({ ...definition, name }), invalid("is taken"));
  assert.throws(() => registerBackend({ name: "other" }), invalid("needs a name, a module and libraries"));
  registerBackend({ ...definition, name: "hollow", module: compileText("int other;"), extensions: undefined });
  await assert.rejects(
    Interpreter.open(file, { backend: "hollow" }),
    tenonError("BACKEND_NOT_FOUND", "no tenon_backend_entry"),
  );
});

test("a registered backend gets a file that looks like a known one, such as GGUF, if it is named or claims the file", async () => {
  const gguf = Buffer.from("GGUF floorf");
  const module = exampleWith(["math.c", '"MATH"', '"GGUF"']);
  const common = { module, libraries: ["libm.so.6", "libm.dylib"], inMemory: true };
  await assert.rejects(Interpreter.open(gguf), tenonError("INVALID_MODEL", "a GGUF file"));
  const assertRuns = async (source, config, backend) => {
    await using model = await Interpreter.open(source, config);
    assert.equal(model.placement.backend, backend);
    assertTensor(model.runSync([Tensor.from([1.5], [1])]).y, [1], [1]);
  };
  registerBackend({ ...common, name: "named" });
  await assertRuns(gguf, { backend: "named" }, "named");
  registerBackend({ ...common, name: "by-extension", extensions: [".gguf"] });
  await assertRuns(join(folderWith({ "m.gguf": gguf }), "m.gguf"), {}, "by-extension");
  registerBackend({ ...common, name: "by-content", formats: [{ id: "gguf", title: "GGUF", signature: /^GGUF/g }] });
  for (let time = 0; time < 2; time++) await assertRuns(gguf, {}, "by-content");
});

test("a built-in backend's own definition works through registerBackend, and its code loads on first need", async () => {
  let loads = 0;
  const { library } = await Interpreter.open(negate(2)).then((model) => model.close().then(() => model.placement));
  const definition = {
    name: "onnx-again",
    module: await runTask(compileOnce("onnx")),
    alsoReads: ["onnx"],
    descriptor() {
      loads++;
      return onnx.descriptor();
    },
  };
  assert.throws(() => registerBackend({ ...definition, formats: onnx.formats }), invalid("name it in alsoReads"));
  assert.throws(() => registerBackend({ ...definition, alsoReads: ["onxx"] }), invalid('"onxx"', "tflite"));
  registerBackend(definition);
  await using usual = await Interpreter.open(negate(2));
  assert.deepEqual([usual.placement.backend, loads], ["onnx", 0]);

  const config = { backend: "onnx-again", libraryPath: library, threads: 1 };
  await assert.rejects(Interpreter.open(negate(2), { ...config, "onnx-again": { gain: 1 } }), invalid('"gain"'));
  await using model = await Interpreter.open(negate(2), { ...config, "onnx-again": { optimization: "none" } });
  assert.deepEqual([model.placement.backend, loads], ["onnx-again", 1]);
  assertTensor((await model.run([Tensor.from([1, 2], [2])])).y, [2], [-1, -2]);
});

test("what a vendor prints goes to the log, or into the error that it explains", async () => {
  const talkative = (symbol) =>
    compileText(
      `#include <stdio.h>\nint ${symbol};\n__attribute__((constructor)) static void tell(void) { puts("on stdout"); fputs("on stderr\\n", stderr); }`,
    );
  registerBackend({ name: "talker", module: exampleWith(), libraries: ["none.so"], inMemory: true });
  const open = (libraryPath) => Interpreter.open(Buffer.from("MATH"), { backend: "talker", libraryPath });
  await assert.rejects(open(talkative("other")), tenonError("BACKEND_NOT_FOUND", "no expf\non stdout\non stderr"));
  const records = await recorded("info", async () => (await open(talkative("expf"))).close());
  assert.deepEqual(
    records.filter(({ source }) => source === "talker").map(({ level, message }) => [level, message]),
    [["info", "on stdout\non stderr"]],
  );
});

test("the program's own output is never swallowed, nor are a vendor's last words", async () => {
  assert.deepEqual(await runScript("test/api/backends/printing.program.ts"), {
    code: 7,
    stdout: "from our C\nfrom JavaScript\nfrom our C\n",
    stderr: "before\nCheck failed: its last words\n",
  });
});
