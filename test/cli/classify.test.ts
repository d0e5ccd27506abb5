import assert from "node:assert/strict";
import { join } from "node:path";
import sharp from "sharp";
import { assets } from "../support/assets.ts";
import { assertNear } from "../support/expect.ts";
import { float } from "../support/models.ts";
import { constantOutputs, meanColour } from "../support/picture-models.ts";
import { folderWith, root, runScript } from "../support/process.ts";
import { test, testWith } from "../support/test.ts";
import { OP, OPTIONS, writeTflite } from "../support/tflite-writer.ts";

const PHOTO = join(root, "docs/pictures/hopper.jpg");
const bare = (args, cwd) => runScript("src/cli/main.ts", ["classify", ...args], { cwd });
/** These models say nothing of themselves. */
const tenon = (args, cwd) => bare(args.includes("--aipp") ? args : ["--preset", "imagenet", ...args], cwd);

async function classesOf(args, cwd) {
  const { code, stdout, stderr } = await tenon([...args, "--json"], cwd);
  assert.deepEqual({ code, stderr }, { code: 0, stderr: "" });
  return JSON.parse(stdout).images[0].classes;
}

const MODELS = { onnx: "resnet", tflite: "resnetTflite", ncnn: "resnetNcnn", mnn: "resnetMnn", openvino: "resnet" };
for (const [backend, model] of Object.entries(MODELS)) {
  testWith([backend, model, "labels"], `classify gives ResNet-18's published scores on ${backend}`, async () => {
    const best = await classesOf([assets[model], PHOTO, "--backend", backend, "--labels", assets.labels, "--top", "3"]);
    assert.deepEqual(
      best.map(({ classIndex, label }) => `${classIndex} ${label}`),
      ["834 suit, suit of clothes", "652 military uniform", "465 bulletproof vest"],
    );
    assertNear(
      best.map(({ score }) => score),
      [0.3435, 0.2336, 0.0785],
      3e-4,
    );
  });
}

const constant = (scores) => constantOutputs(float(1, 3, 4, 4), { y: { shape: [1, scores.length], data: scores } });

const plain = (width, height, [r, g, b]) =>
  sharp({ create: { width, height, channels: 3, background: { r, g, b } } })
    .png()
    .toBuffer();
const lines = (count) => Array.from({ length: count }, (_, index) => `name${index}\n`).join("");
const peakAt = (index, length) => constant(Array.from({ length }, (_, at) => Number(at === index)));

const cwd = folderWith({
  "nchw.onnx": meanColour(float(1, 3, 4, 4), [2, 3], { names: "{0: 'red', 1: 'gr\\x1been', 2: 'blue'}" }),
  "nhwc.onnx": meanColour(float("n", 4, 4, 3), [1, 2]),
  "half.onnx": meanColour({ dtype: "float16", shape: [1, 3, 4, 4] }, [2, 3]),
  "bytes.onnx": meanColour({ dtype: "uint8", shape: [1, 4, 4, 3] }, [1, 2]),
  "signed.onnx": meanColour({ dtype: "int8", shape: [1, 4, 4, 3] }, [1, 2]),
  "bright.png": await plain(4, 4, [200, 202, 201]),
  "grey.onnx": meanColour(float(1, 1, 4, 4), [2, 3]),
  "rows.onnx": meanColour(float(1, 3, "h", "w"), [1, 3]),
  "map.onnx": meanColour(float(1, 3, 4, 4), [1]),
  "text.onnx": meanColour(float(1, 8), [1]),
  "probabilities.onnx": constant([0.25, 0.75]),
  "nan.onnx": constant([0, NaN]),
  "1000.onnx": peakAt(7, 1000),
  "1001.onnx": peakAt(7, 1001),
  "1000.txt": lines(1000),
  "1001.txt": `background\n${lines(1000)}`,
  "a.png": await plain(8, 4, [100, 102, 101]),
  "frame.rgb": Uint8Array.from({ length: 48 }, (_, at) => [100, 102, 101][at % 3]),
  "rgb.cfg": `aipp_op { aipp_mode: static input_format: RGB888_U8 src_image_size_w: 4 src_image_size_h: 4
    rbuv_swap_switch: true mean_chn_0: 100 mean_chn_1: 100 mean_chn_2: 100 }`,
  "square.png": await plain(4, 4, [100, 102, 101]),
  "yuv.cfg": "aipp_op { aipp_mode: static input_format: YUV420SP_U8 src_image_size_w: 4 src_image_size_h: 4 }",
  "dynamic.cfg": "aipp_op { aipp_mode: dynamic max_src_image_size: 48 }",
  "bad.cfg": "aipp_op {\n colour: 1\n}",
});

/** Softmax loses only what the model's scores have in common, so this compares their differences. */
async function assertLogits(args, logits, within = 1e-3) {
  const scores = (await classesOf(args, cwd)).sort((a, b) => a.classIndex - b.classIndex).map(({ score }) => score);
  assertNear(
    scores.map((score) => Math.log(score / scores[0])),
    logits.map((logit) => logit - logits[0]),
    within,
  );
}

test("classify normalises for each layout and type of input", async () => {
  const imagenet = [(100 / 255 - 0.485) / 0.229, (102 / 255 - 0.456) / 0.224, (101 / 255 - 0.406) / 0.225];
  await assertLogits(["nchw.onnx", "a.png"], imagenet);
  await assertLogits(["nhwc.onnx", "a.png", "--bgr"], imagenet.toReversed());
  await assertLogits(["half.onnx", "a.png"], imagenet, 5e-3);
  await assertLogits(["signed.onnx", "bright.png"], [72, 74, 73]);
  await assertLogits(["bytes.onnx", "a.png"], [100, 102, 101]);
  await assertLogits(["nchw.onnx", "a.png", "--mean", "90,91,92", "--std", "2"], [5, 5.5, 4.5]);
  await assertLogits(["nchw.onnx", "a.png", "--mean", "0,0.2,0.4", "--std", "1"], [100 / 255, 0.2, -1 / 255]);
  const [grey] = await classesOf(["grey.onnx", "a.png", "--mean", "0", "--std", "1"], cwd);
  assertNear([grey.score], [101], 0);
});

testWith(
  ["tflite"],
  "a quantised model gets quantised pixels, and keeps probabilities that have lost their sum",
  async () => {
    const pixels = { dtype: "int8", scale: 1 / 128, zeroPoint: 0 };
    const model = writeTflite({
      tensors: {
        x: { shape: [1, 4, 4, 3], ...pixels },
        axes: { shape: [2], dtype: "int32", data: Int32Array.of(1, 2) },
        means: { shape: [1, 3], ...pixels },
        y: { shape: [1, 3], dtype: "int8", scale: 1 / 256, zeroPoint: -128 },
      },
      inputs: ["x"],
      outputs: ["y"],
      nodes: [
        [OP.MEAN, ["x", "axes"], ["means"], OPTIONS.reduce],
        [OP.RELU, ["means"], ["y"]],
      ],
    });
    const file = join(folderWith({ "int8.tflite": model }), "int8.tflite");
    assert.deepEqual(await classesOf([file, "a.png", "--mean", "68,86,128", "--std", "128"], cwd), [
      { classIndex: 0, score: 0.25 },
      { classIndex: 1, score: 0.125 },
      { classIndex: 2, score: 0 },
    ]);
  },
);

test("--size and --fit shape an input with no fixed size", async () => {
  const flags = ["rows.onnx", "a.png", "--mean", "0", "--std", "13", "--size", "4"];
  await assertLogits([...flags, "--fit", "letterbox"], [1, 0, 0, 1]);
  await assertLogits([...flags, "--fit", "crop"], [0, 0, 0, 0]);
  assert.equal((await classesOf(["rows.onnx", "a.png", "--top", "999"], cwd)).length, 224);
});

test("--aipp takes raw frames, and images where its format is RGB", async () => {
  for (const file of ["frame.rgb", "square.png"])
    await assertLogits(["nchw.onnx", file, "--aipp", "rgb.cfg"], [1, 2, 0]);
});

test("probabilities are left alone, and a background class shifts no label", async () => {
  assert.deepEqual(await classesOf(["probabilities.onnx", "a.png", "--top", "1"], cwd), [
    { classIndex: 1, score: 0.75 },
  ]);
  const label = async (model, labels) => (await classesOf([model, "a.png", "--labels", labels], cwd))[0].label;
  assert.equal(await label("1001.onnx", "1000.txt"), "name6");
  assert.equal(await label("1000.onnx", "1001.txt"), "name7");
});

test("a bad image loses none of the others, and labels come from the model", async () => {
  const args = ["nchw.onnx", "gone.png", "a.png", "1000.txt"];
  const { code, stdout, stderr } = await tenon(args, cwd);
  assert.equal(code, 1);
  assert.match(stdout, /^a\.png\n {2}0\.\d{4} {2}blue \(2\)\n.*gr\\x1been \(1\)\n.*\n.* ms with onnx /m);
  assert.match(stderr, /gone.png: there is no such file\n.*1000.txt: .*unsupported image format/);
  const { images } = JSON.parse((await tenon([...args, "--json"], cwd)).stdout);
  assert.deepEqual(
    images.map(({ classes, error }) => error?.code ?? classes.length),
    ["INVALID_ARGUMENT", 3, "INVALID_ARGUMENT"],
  );
});

test("classify says where the normalisation came from, and guesses none", async () => {
  const { code, stderr } = await bare(["nchw.onnx", "a.png"], cwd);
  assert.equal(code, 1);
  assert.match(stderr, /Nothing in or beside the model says.*preset: imagenet/);
  assert.match((await tenon(["nchw.onnx", "a.png"], cwd)).stdout, /came from the preset imagenet\.\n$/);
  assert.equal(
    JSON.parse((await bare(["bytes.onnx", "a.png", "--json"], cwd)).stdout).normalization,
    "the input's type, uint8",
  );
});

test("classify refuses what it would get wrong", async () => {
  const cases = [
    ["nchw.onnx", 2, /needs an IMAGE\n/],
    ["nchw.onnx a.png --mean 1,2", 2, /--mean must be one or three/],
    ["nchw.onnx a.png --std 0", 2, /above 0/],
    ["nchw.onnx a.png --mean 127.5 --std 0.5", 2, /all be fractions/],
    ["nchw.onnx a.png --fit fill", 2, /stretch, crop, letterbox/],
    ["nchw.onnx a.png --size 8", 1, /fixed at 4×4/],
    ["nchw.onnx a.png --aipp rgb.cfg --bgr", 2, /--bgr cannot/],
    ["grey.onnx a.png --mean 1,2,3", 1, /grey/],
    ["bytes.onnx a.png --mean 1", 1, /pixels as they are/],
    ["nchw.onnx a.png --labels 1000.txt", 1, /3 scores.*1000 labels/],
    ["nchw.onnx a.png --aipp bad.cfg", 1, /bad.cfg.*colour/],
    ["nchw.onnx a.png --aipp dynamic.cfg", 1, /dynamic.cfg: it is dynamic/],
    ["nchw.onnx a.png --aipp yuv.cfg", 1, /a.png.*takes raw/],
    ["nchw.onnx frame.rgb --aipp yuv.cfg", 1, /frame.rgb.*(24.*48|48.*24)/],
    ["text.onnx a.png", 1, /"x" has the shape \[1, 8\]/],
    ["map.onnx a.png", 1, /"y" is \[1, 4, 4\]/],
    ["nan.onnx a.png", 1, /NaN/],
  ];
  for (const [line, expected, message] of cases) {
    const { code, stderr } = await tenon(line.split(" "), cwd);
    assert.equal(code, expected, `${line}: ${stderr}`);
    assert.match(stderr, message);
  }
});
