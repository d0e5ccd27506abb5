// A signature is checked against the model as it loads. test/types has what it means to the compiler.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { Interpreter } from "../../../src/mod.ts";
import { assertTensor, invalid, tenonError } from "../../support/expect.ts";
import { accumulator, float, mixed, negate, node, writeModel } from "../../support/models.ts";
import { folderWith, runScript } from "../../support/process.ts";
import { listenWith, openHandler } from "../../support/servers.ts";
import { test } from "../../support/test.ts";

const types = (cwd, ...args) => runScript("src/cli/main.ts", ["types", "model.onnx", ...args], { cwd });

async function signatureOf(model, ...args) {
  const cwd = folderWith({ "model.onnx": model });
  const { code, stderr } = await types(cwd, "-o", "model.mts", ...args);
  assert.equal(code, 0, stderr);
  return (await import(pathToFileURL(join(cwd, "model.mts")).href)).signature;
}

test("a model opens with what tenon types wrote for it", async () => {
  const signature = await signatureOf(mixed());
  assert.deepEqual(signature.inputs.x, float(-1, 2));
  assert.deepEqual(signature.inputs.gain, { ...float(), optional: true });
  assert.deepEqual(signature.outputs.scores, { dtype: "float32", kind: "sequence", keyDtype: "int64" });
  await using model = await Interpreter.open(mixed(), { signature });
  assertTensor((await model.run({ x: [1, 2], "ids:0": 5, word: "a" })).y, [1, 2], [2, 4]);
});

test("tenon types keeps any name as text, leaves out state, and replaces only its own file", async () => {
  const names = ["__proto__", '"}; throw 1; //', "a\u2028\u009b\n`b\\"];
  const outputs = Object.fromEntries(names.map((name) => [name, float(1)]));
  const odd = writeModel({ inputs: { x: float(1) }, outputs, nodes: names.map((name) => node("Neg", ["x"], [name])) });
  assert.deepEqual(Object.keys((await signatureOf(odd)).outputs), names);

  const config = { state: { state: "next_state" } };
  const signature = await signatureOf(accumulator(1), "--config", JSON.stringify(config));
  assert.deepEqual(Object.keys(signature.inputs), ["x"]);
  await (await Interpreter.open(accumulator(1), { ...config, signature })).close();

  const cwd = folderWith({ "model.onnx": negate(1), "app.ts": "mine" });
  const codes = [];
  for (const file of ["app.ts", "new.ts", "new.ts"]) codes.push((await types(cwd, "-o", file)).code);
  assert.deepEqual([codes, readFileSync(join(cwd, "app.ts"), "utf8")], [[1, 0, 0], "mine"]);
});

test("a model that differs from its signature is refused, in a file or on a server", async () => {
  const { manager, handler } = await openHandler({ m: negate("n", 2) });
  await using _manager = manager;
  using server = await listenWith(handler.fetch);
  const ways = [
    (signature) => Interpreter.open(negate("n", 2), { signature }),
    async (signature) => Interpreter.openSync(negate("n", 2), { signature }),
    (signature) => Interpreter.connect(`${server.url}/v2/models/m`, { signature }),
  ];
  const [x, y] = [float(-1, 2), float(-1, 2)];
  const refused = [
    [{ z: x }, { y }, 'It has no input "z"; its inputs are "x"'],
    [{}, { y }, 'Input "x" is not in the signature'],
    [{ x: { dtype: "int32" } }, { y }, 'Input "x" is float32, not int32'],
    [{ x: float(-1, 3) }, { y }, 'Input "x" has the shape [-1, 2], not [-1, 3]'],
    [{ x: { ...x, optional: true } }, { y }, 'Input "x" cannot be left out'],
    [{ x }, { y, w: y }, 'It has no output "w"'],
    [{ x }, { y: { ...y, kind: "sequence" } }, 'Output "y" is float32, not a sequence of float32'],
  ];
  for (const open of ways) {
    for (const [inputs, outputs, said] of refused)
      await assert.rejects(open({ inputs, outputs }), tenonError("INVALID_MODEL", said));
    await assert.rejects(open({ inputs: { x: { dtype: "f32" } }, outputs: {} }), invalid('signature.inputs["x"]'));
    await (await open({ inputs: { x: float(4, 2) }, outputs: {} })).close();
  }
});
