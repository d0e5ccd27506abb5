import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { readImage } from "../../src/vision.ts";
import { rounded } from "../support/detector-outputs.ts";
import { colourDetector, sceneOf, ultralyticsKeys } from "../support/picture-models.ts";
import { folderWith, runScript } from "../support/process.ts";
import { test } from "../support/test.ts";

const scene = await sceneOf(256, 128, ["#f00", 32, 64, 32, 32]);
const cwd = folderWith({
  "boxes.onnx": colourDetector({}, ultralyticsKeys("detect", ["r\x1bed", "blue"], [64, 64])),
  "masks.onnx": colourDetector({ masks: true }, ultralyticsKeys("segment", ["red", "blue"], [64, 64])),
  "silent.onnx": colourDetector({}),
  "scene.png": scene,
  "scene.jpg": scene,
  "empty.png": await sceneOf(8, 8),
  "bar.png": await sceneOf(256, 128, ["#f00", 0, 0, 48, 128]),
});
const tenon = (line) => runScript("src/cli/main.ts", ["detect", ...line.split(" ")], { cwd });

test("detect lists each image's objects, and says where the normalisation came from", async () => {
  const { code, stdout, stderr } = await tenon("boxes.onnx scene.png gone.png empty.png");
  assert.equal(code, 1);
  assert.match(stdout, /^scene\.png\n {2}1\.0000 {2}r\\x1bed \(0\): 32×32 at 32, 64\n.* ms with onnx /);
  assert.match(
    stdout,
    /gone\.png\n {2}failed\nempty\.png\n {2}nothing found\n.*\nThe normalisation came from .*Ultralytics/,
  );
  assert.match(stderr, /gone.png: there is no such file/);
});

test("--json is classify's, with detections and with masks as runs", async () => {
  const plain = JSON.parse((await tenon("silent.onnx scene.png --preset yolo --json")).stdout);
  assert.deepEqual([plain.placement.backend, plain.normalization], ["onnx", "the preset yolo"]);
  assert.deepEqual(Object.keys(plain.images[0]), ["file", "milliseconds", "detections"]);
  assert.deepEqual(rounded(plain.images[0].detections), [
    { x: 32, y: 64, width: 32, height: 32, score: 1, classIndex: 0 },
  ]);
  const { detections } = JSON.parse((await tenon("masks.onnx bar.png --json")).stdout).images[0];
  const { mask } = detections.find(({ x, y }) => x === 32 && y === 64);
  assert.deepEqual(mask, { x: 32, y: 64, width: 32, height: 32, runs: [0, ...Array(64).fill(16)] });
});

test("--draw writes a file for one image and a folder for several, and never over an image", async () => {
  assert.match((await tenon("boxes.onnx scene.png --draw out.png")).stdout, /drawn in out.png/);
  const { data } = await readImage(join(cwd, "out.png"));
  assert.deepEqual([...data.subarray(3 * (96 * 256 + 48), 3 * (96 * 256 + 49))], [214, 39, 40]);
  assert.equal((await tenon("boxes.onnx scene.png scene.jpg empty.png --draw drawn")).code, 0);
  assert.deepEqual(readdirSync(join(cwd, "drawn")).sort(), ["empty.png", "scene-2.png", "scene.png"]);
  for (const target of [".", "./scene.png"])
    assert.match((await tenon(`boxes.onnx scene.png --draw ${target}`)).stderr, /one of the files that are read/);
  assert.match((await tenon("boxes.onnx scene.jpg --draw .")).stderr, /scene\.png without --force/);
  assert.deepEqual(readFileSync(join(cwd, "scene.png")), scene);
  assert.equal((await tenon("boxes.onnx empty.png --draw drawn")).code, 0);
});

test("detect refuses what it would get wrong", async () => {
  const cases = [
    ["silent.onnx scene.png", 1, /normalised.*preset.*yolo/],
    ["boxes.onnx scene.png --min-score 25", 2, /from 0 to 1/],
    ["boxes.onnx scene.png empty.png --draw one.png", 2, /a folder/],
    ["boxes.onnx scene.png --draw out.jpg", 2, /\.png/],
    ["boxes.onnx scene.png --layout ssd", 1, /\[1, 6, 64\].*"ssd"/],
  ];
  for (const [line, expected, message] of cases) {
    const { code, stderr } = await tenon(line);
    assert.equal(code, expected, `${line}: ${stderr}`);
    assert.match(stderr, message);
  }
});
