import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Interpreter, log, Tensor } from "../../src/mod.ts";
import { double } from "../support/double.ts";
import { invalid } from "../support/expect.ts";
import { recorded } from "../support/log.ts";
import { negate, sumAndDifference, withUnusedWeight } from "../support/models.ts";
import { folderWith, runScript } from "../support/process.ts";
import { test } from "../support/test.ts";

const openAndClose = async (...args) => (await Interpreter.open(...args)).close();

test("by default a vendor's warning goes to stderr, and neither information nor a thrown error does", async () => {
  const { code, stdout, stderr } = await runScript("test/base/log.program.ts");
  assert.deepEqual([code, stdout], [0, ""]);
  assert.match(stderr, /^\[onnx\] warning: Removing initializer 'unused'[^\n]*\n$/);
});

test("the level decides what a callback gets, and the last message of each level is kept anyway", async () => {
  const sources = (records) => [...new Set(records.map(({ source, level }) => `${source} ${level}`))].sort();
  assert.deepEqual(sources(await recorded("info", () => openAndClose(withUnusedWeight("a")))), [
    "onnx info",
    "onnx warning",
    "tenon info",
  ]);
  assert.deepEqual(sources(await recorded("warning", () => openAndClose(withUnusedWeight("b")))), ["onnx warning"]);
  assert.deepEqual(await recorded("error", () => openAndClose(withUnusedWeight("c"))), []);
  assert.match(log.last("warning"), /'c'/);
  assert.match(log.last("info"), /Loaded the model's bytes on cpu/);
  assert.equal(log.last("fatal"), undefined);
});

test("a failure in the backend is logged as an error", async () => {
  await using model = await Interpreter.open(sumAndDifference("n"));
  const feeds = [2, 3].map((length) => Tensor.alloc("float32", [length]));
  const records = await recorded("error", () => assert.rejects(model.run(feeds)));
  assert.match(records.at(-1).message, /broadcast/);
  assert.equal(log.last("error"), records.at(-1).message);
});

test("a callback can use the interpreter whose message it is", async () => {
  await using model = await Interpreter.open(sumAndDifference("n"));
  const [two, three] = [2, 3].map((length) => Tensor.alloc("float32", [length]));
  const shapes = [];
  log.toCallback(() => shapes.push(model.runSync([two, two]).sum.shape[0]));
  assert.throws(() => model.runSync([two, three]));
  await assert.rejects(model.run([two, three]));
  log.toStderr();
  assert.deepEqual([shapes.length >= 2, new Set(shapes)], [true, new Set([2])]);
});

test("with the test double: a file is appended to, with times, and one message cannot pass for two", async () => {
  const file = join(folderWith({ "日志.log": "earlier\n" }), "日志.log");
  log.toFile(file);
  await openAndClose(...double());
  log.toStderr();
  await openAndClose(negate(1));
  assert.match(
    readFileSync(file, "utf8"),
    /^earlier\n\d{4}-\S+Z \[double\] warning: the double has "loaded"\n {2}its graphs\n$/,
  );
});

test("wrong settings are refused and change nothing", () => {
  assert.throws(() => (log.level = "debug"), invalid('"debug"', '"info"'));
  assert.throws(() => log.toFile(join(folderWith(), "missing/log")), invalid(join("missing", "log")));
  assert.throws(() => log.toCallback("console"), invalid("function"));
  assert.equal(log.level, "warning");
});
