import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import sharp from "sharp";
import { readLabels } from "../examples/support/labels.ts";
import { testWith } from "./support/assets.ts";
import { assertNear } from "./support/expect.ts";
import { float, node, writeModel } from "./support/models.ts";
import { folderWith, runScript } from "./support/process.ts";

async function example(name, args, cwd) {
  const { code, stdout, stderr } = await runScript(`examples/${name}.ts`, args, { cwd });
  assert.equal(code, 0, stderr);
  return [...stdout.matchAll(/^ {2}(-?\d\.\d+) {2}(.*)$/gm)].map(([, score, text]) => ({ score: Number(score), text }));
}

testWith(["resnet", "labels"], "ResNet-18 gives the photograph its published scores", async () => {
  const best = await example("classify", []);
  assert.equal(best.length, 5);
  assert.deepEqual(
    best.slice(0, 3).map(({ text }) => text),
    ["suit, suit of clothes (834)", "military uniform (652)", "bulletproof vest (465)"],
  );
  assertNear(
    best.slice(0, 3).map(({ score }) => score),
    [0.3435, 0.2336, 0.0785],
    2e-4,
  );
});

test("the classifier takes the user's own model, image and labels", async () => {
  const meanColour = node("ReduceMean", ["x"], ["y"], { axes: [1, 2], keepdims: 0 });
  const blank = (background, channels) => sharp({ create: { width: 9, height: 7, channels, background } });
  const cwd = folderWith({
    "m.onnx": writeModel({ inputs: { x: float(1, 4, 4, 3) }, outputs: { y: float(1, 3) }, nodes: [meanColour] }),
    "labels.txt": "red\ngreen\nblue\n",
    "short.txt": "red\n",
    "green.png": await blank("green", 4).png().toBuffer(),
    "grey.png": await blank("gray", 3).toColourspace("grey16").png().toBuffer(),
  });
  const flags = ["--model", "m.onnx", "--labels"];
  const best = await example("classify", [...flags, "labels.txt", "green.png", "grey.png"], cwd);
  assert.deepEqual([best[0].text, best[3].text], ["green (1)", "blue (2)"]);
  assert.match(
    (await runScript("examples/classify.ts", [...flags, "short.txt", "green.png"], { cwd })).stderr,
    /3 scores.*1 labels/,
  );
  assert.match(
    (await runScript("examples/classify.ts", [...flags, "labels.txt", "m.onnx"], { cwd })).stderr,
    /Cannot read the image m.onnx/,
  );
});

test("labels are the same however they were saved", () => {
  const files = {
    "windows.txt": "\ufeffcafé \r\n猫, cat\r\n\r\n",
    "mac.txt": "café\r猫, cat",
    "utf16.txt": Buffer.from("\ufeffcafé\r\n猫, cat\r\n", "utf16le"),
    "array.json": '\ufeff["café", "猫, cat"]',
    "config.json": '{"id2label": {"1": "猫, cat", "0": "café"}}',
    "keras.json": '{"0": ["n1", "café"], "1": ["n2", "猫, cat"]}',
  };
  const folder = folderWith({
    ...files,
    "empty.txt": "\n",
    "commented.json": '// ours\n["a"]',
    "latin1.txt": Buffer.from("café\n", "latin1"),
  });
  for (const name of Object.keys(files)) assert.deepEqual(readLabels(join(folder, name)), ["café", "猫, cat"], name);
  assert.throws(() => readLabels(join(folder, "latin1.txt")), /save it as UTF-8/);
  assert.throws(() => readLabels(join(folder, "empty.txt")), /has no labels/);
  assert.throws(() => readLabels(join(folder, "commented.json")), /not valid JSON/);
});

testWith(["miniLm"], "the search finds sentences by meaning, across batches and past the token limit", async () => {
  assert.match((await example("search", ["how", "is", "furniture", "built?"]))[0].text, /tenon/);
  const filler = Array.from({ length: 40 }, (_, index) => `Invoice ${index} is overdue.`);
  const cwd = folderWith({ "own.txt": [...filler, "word ".repeat(900), "The puppy barked."].join("\n") });
  assert.equal((await example("search", ["a noisy dog", "--sentences", "own.txt"], cwd))[0].text, "The puppy barked.");
});
