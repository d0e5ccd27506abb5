import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import sharp from "sharp";
import { readWav } from "../../examples/support/wav.ts";
import { readImage } from "../../src/vision.ts";
import { assets } from "../support/assets.ts";
import { assertNear } from "../support/expect.ts";
import { float, node, writeModel } from "../support/models.ts";
import { colourDetector, sceneOf, ultralyticsKeys } from "../support/picture-models.ts";
import { folderWith, runProgram, runScript } from "../support/process.ts";
import { test, testWith } from "../support/test.ts";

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
  const flags = ["--model", "m.onnx", "--preset", "imagenet", "--labels"];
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

test("the detector prints and draws what it finds", async () => {
  const cwd = folderWith({
    "scene.png": await sceneOf(256, 128, ["#f00", 32, 64, 32, 32], ["#00c", 160, 32, 32, 32]),
    "m.onnx": colourDetector({}, ultralyticsKeys("detect", ["red", "blue"], [64, 64])),
  });
  assert.deepEqual(await example("detect", ["--model", "m.onnx", "scene.png"], cwd), [
    { score: 1, text: "red: 32×32 at 32, 64" },
    { score: 0.8, text: "blue: 32×32 at 160, 32" },
  ]);
  const { data, width, height } = await readImage(join(cwd, "detections.png"));
  const pixel = (x, y) => [...data.subarray(3 * (y * width + x), 3 * (y * width + x + 1))];
  assert.deepEqual(
    [width, height, pixel(48, 80), pixel(48, 96), pixel(48, 99)],
    [256, 128, [255, 0, 0], [214, 39, 40], [0, 0, 0]],
  );
  assert.match((await runScript("examples/detect.ts", [], { cwd })).stderr, /--model FILE/);
});

testWith(["miniLm"], "the search finds sentences by meaning, across batches and past the token limit", async () => {
  assert.match((await example("search", ["how", "is", "furniture", "built?"]))[0].text, /tenon/);
  const filler = Array.from({ length: 40 }, (_, index) => `Invoice ${index} is overdue.`);
  const cwd = folderWith({ "own.txt": [...filler, "word ".repeat(900), "The puppy barked."].join("\n") });
  assert.equal((await example("search", ["a noisy dog", "--sentences", "own.txt"], cwd))[0].text, "The puppy barked.");
});

test("the video pipeline turns raw frames on stdin into JSON lines, in order", async () => {
  const meanColour = node("ReduceMean", ["x"], ["y"], { axes: [2, 3], keepdims: 0 });
  const cwd = folderWith({
    "m.onnx": writeModel({ inputs: { x: float(1, 3, 4, 4) }, outputs: { y: float(1, 3) }, nodes: [meanColour] }),
    "labels.txt": "red\ngreen\nblue\n",
  });
  const colours = Object.entries({ red: [81, 90, 240], green: [145, 54, 34], blue: [41, 240, 110] });
  const video = Array.from({ length: 40 }, (_, frame) => colours[((frame * frame) % 7) % 3]);
  const nv12 = ([, [y, ...uv]]) => Buffer.concat([Buffer.alloc(128 * 72, y), Buffer.alloc(64 * 72, Buffer.from(uv))]);
  const input = Buffer.concat([...video.map(nv12), Buffer.alloc(5)]);
  const args = ["--size", "128x72", "--model", "m.onnx", "--labels", "labels.txt"];
  const unsaid = await runScript("examples/video.ts", args, { cwd });
  assert.deepEqual([unsaid.code, unsaid.stdout, /preset/.test(unsaid.stderr)], [1, "", true]);
  const { code, stdout, stderr } = await runScript("examples/video.ts", [...args, "--preset", "imagenet"], {
    cwd,
    input,
  });
  assert.deepEqual(
    stdout
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line))
      .map(({ frame, top }) => [frame, top[0].label]),
    video.map(([label], frame) => [frame, label]),
  );
  assert.deepEqual([code, /ended 5 bytes into a frame/.test(stderr)], [1, true]);
});

testWith(
  ["miniLm", "miniLmQuantized"],
  "the int8 MiniLM is caught straying from the float one, on a short text",
  async () => {
    const { code, stdout, stderr } = await runScript("examples/disagree.ts", ["--seed", "1", "--tolerance", "0.1"]);
    assert.equal(code, 0, stderr);
    assert.match(
      stdout,
      /seed 1:\n"last_hidden_state": .* where 0.1 is allowed.*input_ids\.npy.*As text, that is "\S+( \S+){0,2}"/s,
    );
  },
);

testWith(["smolLm"], "the chat answers each line, and remembers the conversation", async () => {
  const input = "What is the capital of France?\n\nWhich river flows through that city?\n";
  const answers = await runProgram("examples/chat.ts", ["--max-tokens", "16"], { input });
  assert.match(answers, /^The capital of France is Paris\.\n.*Seine/);
});

/** `encode` gives the bytes of one sample. The last channel has the sound, and any others are silent. */
function wavOf(samples, { rate, channels = 1, tag = 1, encode }) {
  const data = Buffer.concat([...samples].flatMap((value) => [...Array(channels - 1).fill(0), value].map(encode)));
  const size = encode(0).length;
  const chunk = (name, body) => Buffer.concat([Buffer.from(name), bytesOf(Uint32Array, body.length), body]);
  const format = Buffer.concat([
    bytesOf(Uint16Array, tag, channels),
    bytesOf(Uint32Array, rate, rate * channels * size),
    bytesOf(Uint16Array, channels * size, 8 * size),
  ]);
  const odd = [chunk("note", Buffer.from("odd")), Buffer.alloc(1)];
  return chunk("RIFF", Buffer.concat([Buffer.from("WAVE"), chunk("fmt ", format), ...odd, chunk("data", data)]));
}

const bytesOf = (type, ...values) => Buffer.from(type.from(values).buffer);
const integers = (size) => (value) => bytesOf(Int32Array, value * 2 ** 31).subarray(4 - size);

test("a WAV file of any width, rate and channel count is read as one channel, and another file is refused", () => {
  const read = (bytes) => [...readWav(join(folderWith({ "a.wav": bytes }), "a.wav"), 16_000)];
  const samples = [0.5, -0.25, -1, 0];
  for (const [form, wanted] of [
    [{ rate: 16_000, encode: integers(2) }, samples],
    [{ rate: 32_000, encode: integers(3) }, [0.125, -0.5]],
    [{ rate: 8000, encode: integers(4) }, samples.flatMap((value) => [value, value])],
    [{ rate: 16_000, channels: 2, tag: 3, encode: (value) => bytesOf(Float32Array, value) }, [0.25, -0.125, -0.5, 0]],
  ])
    assert.deepEqual(read(wavOf(samples, form)), wanted);
  assert.throws(() => read(wavOf(samples, { rate: 16_000, encode: integers(1) })), /16, 24 or 32 bits/);
  assert.throws(() => read(wavOf(samples, { rate: 0, encode: integers(2) })), /8,000 samples a second/);
  assert.throws(() => read(readFileSync(join(import.meta.dirname, "../../LICENSE"))), /not a WAV file/);
});

testWith(["zooOnnx", "speech"], "Silero VAD finds the two words of a recording, and nothing in noise", async () => {
  const detect = (name) =>
    runProgram("examples/vad.ts", ["--model", join(assets.zooOnnx, "onnx/silero_vad.onnx"), join(assets.speech, name)]);
  const times = (await detect("Front_Center.wav")).match(/[\d.]+/g).map(Number);
  // These are where the recording's level passes 2% of its peak, to the nearest 0.05 s.
  assertNear(times, [0, 0.45, 0.75, 1.35], 0.15);
  assert.equal(await detect("Noise.wav"), "No speech");
});
