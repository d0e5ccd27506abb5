import assert from "node:assert/strict";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { Interpreter, Tensor } from "../../../src/mod.ts";
import { Classifier, readImage } from "../../../src/vision.ts";
import { assertNear, invalid, tenonError } from "../../support/expect.ts";
import { float } from "../../support/models.ts";
import { constantOutputs, meanColour, sceneOf, ultralyticsKeys } from "../../support/picture-models.ts";
import { folderWith } from "../../support/process.ts";
import { test, testWith } from "../../support/test.ts";
import { OP, OPTIONS, writeTflite } from "../../support/tflite-writer.ts";

const COLOURS = ["red", "green", "blue"];
const LEVELS = [100, 102, 101];
const silent = meanColour(float(1, 3, 4, 4), [2, 3]);
const frameOf = (format, pixel) => ({
  data: Uint8Array.from({ length: 16 * pixel.length }, (_, at) => pixel[at % pixel.length]),
  ...{ format, width: 4, height: 4 },
});

/** Softmax loses only what the model's scores have in common, so this compares their differences. */
async function assertLogits(classifier, picture, logits, within = 1e-3) {
  const classes = (await classifier.classify(picture)).sort((a, b) => a.classIndex - b.classIndex);
  assertNear(
    classes.map(({ score }) => Math.log(score / classes[0].score)),
    logits.map((logit) => logit - logits[0]),
    within,
  );
}

test("a model that says nothing is refused, with the presets that would do", async () => {
  await assert.rejects(
    Classifier.open(silent),
    invalid("normalised", "imagenet", "inception", "yolo", "caffe", "pixels"),
  );
  await assert.rejects(Classifier.open(silent, { mean: 127.5 }), invalid("nothing says the std"));
});

test("each preset and option gives the model its values", async () => {
  const imagenet = [(100 / 255 - 0.485) / 0.229, (102 / 255 - 0.456) / 0.224, (101 / 255 - 0.406) / 0.225];
  const cases = [
    [{ preset: "imagenet" }, imagenet, "the preset imagenet"],
    [{ preset: "imagenet", bgr: true }, imagenet.toReversed(), "the preset imagenet"],
    [{ preset: "inception" }, LEVELS.map((level) => level / 127.5), "the preset inception"],
    [{ preset: "yolo" }, LEVELS.map((level) => level / 255), "the preset yolo"],
    [{ preset: "caffe" }, [101 - 103.939, 102 - 116.779, 100 - 123.68], "the preset caffe"],
    [{ preset: "pixels" }, LEVELS, "the preset pixels"],
    [{ preset: "pixels", std: 2 }, [50, 51, 50.5], "the given mean and std"],
    [{ mean: [90, 91, 92], std: 2, bgr: true }, [5.5, 5.5, 4], "the given mean and std"],
  ];
  for (const [options, logits, source] of cases) {
    await using classifier = await Classifier.open(silent, options);
    assert.equal(classifier.normalization, source);
    await assertLogits(classifier, frameOf("RGB", LEVELS), logits);
  }
});

test("a config beside the model gives its normalisation and its labels", async () => {
  const folder = folderWith({
    "model.onnx": silent,
    "config.json": JSON.stringify({
      architectures: ["ViTForImageClassification"],
      model_type: "vit",
      id2label: { ...COLOURS },
    }),
    "preprocessor_config.json": JSON.stringify({
      ...{ image_processor_type: "ViTImageProcessor", do_normalize: true, do_resize: true, size: 4 },
      ...{ image_mean: [0.2, 0.4, 0.6], image_std: [0.5, 0.5, 0.5] },
    }),
  });
  await using classifier = await Classifier.open(join(folder, "model.onnx"));
  assert.match(classifier.normalization, /preprocessor_config\.json/);
  await assertLogits(classifier, frameOf("RGB", LEVELS), [49 / 127.5, 0, -52 / 127.5]);
  assert.deepEqual(
    (await classifier.classify(frameOf("RGB", LEVELS), { top: 2 })).map(({ label }) => label),
    ["red", "green"],
  );
});

test("a config's central window and its independent classes are honoured", async () => {
  const folder = folderWith({
    "model.onnx": silent,
    "config.json": JSON.stringify({
      ...{ architectures: ["DeiTForImageClassification"], model_type: "deit", id2label: { ...COLOURS } },
      problem_type: "multi_label_classification",
    }),
    "preprocessor_config.json": JSON.stringify({
      ...{
        image_processor_type: "DeiTImageProcessor",
        size: { width: 8, height: 8 },
        crop_size: { width: 4, height: 4 },
      },
      ...{ image_mean: [0.5, 0.5, 0.5], image_std: [0.5, 0.5, 0.5] },
    }),
  });
  await using classifier = await Classifier.open(join(folder, "model.onnx"));
  const classes = await classifier.classify(await sceneOf(32, 16, ["#ff0", 8, 4, 16, 8]));
  assertNear(
    classes.map(({ score }) => score),
    [1, 1, -1].map((logit) => 1 / (1 + Math.exp(-logit))),
    1e-4,
  );
});

test("a picture is a file, its bytes or a frame in any format, and can be cropped", async () => {
  const png = await sceneOf(12, 8, ["#00f", 0, 0, 8, 8], ["#0f0", 8, 0, 4, 8]);
  const folder = folderWith({ "a.png": png, "labels.txt": COLOURS.join("\n") });
  const file = join(folder, "a.png");
  await using classifier = await Classifier.open(silent, {
    preset: "pixels",
    labels: join(folder, "labels.txt"),
    top: 1,
  });
  const labelOf = async (...args) => (await classifier.classify(...args)).map(({ label }) => label).join();
  const nv12 = {
    data: Uint8Array.from({ length: 24 }, (_, at) => (at < 16 ? 41 : [240, 110][at % 2])),
    format: "NV12",
    width: 4,
    height: 4,
  };
  const frames = [frameOf("BGR", [200, 0, 0]), frameOf("ARGB", [255, 0, 0, 200]), nv12, { ...nv12, standard: "bt709" }];
  for (const picture of [file, pathToFileURL(file), png, await readImage(png), ...frames])
    assert.equal(await labelOf(picture), "blue");
  assert.equal(await labelOf(frameOf("GRAY", [9])), "red");
  assert.equal(await labelOf(png, { crop: { x: 8.4, y: -1, width: 5, height: 6, score: 1, classIndex: 0 } }), "green");

  // A camera may reuse its buffer as soon as the call returns.
  const reused = frameOf("RGB", [0, 0, 0]);
  const answers = [0, 1, 2].map((channel) => {
    reused.data.set(
      frameOf(
        "RGB",
        [0, 1, 2].map((at) => (at === channel ? 200 : 0)),
      ).data,
    );
    return labelOf(reused);
  });
  assert.deepEqual(await Promise.all(answers), COLOURS);
});

function quantisedMeans(scale, zeroPoint) {
  const pixels = { dtype: "int8", scale, zeroPoint };
  return writeTflite({
    tensors: {
      x: { shape: [1, 4, 4, 3], ...pixels },
      axes: { shape: [2], dtype: "int32", data: Int32Array.of(1, 2) },
      y: { shape: [1, 3], ...pixels },
    },
    inputs: ["x"],
    outputs: ["y"],
    nodes: [[OP.MEAN, ["x", "axes"], ["y"], OPTIONS.reduce]],
  });
}

testWith(["tflite"], "a quantised input's range says how to normalise only if it is a known one", async () => {
  const frame = frameOf("RGB", [0, 64, 255]);
  await using signed = await Classifier.open(quantisedMeans(1 / 128, 0));
  assert.equal(signed.normalization, "the input's quantisation");
  await assertLogits(signed, frame, [-1, -0.5, 127 / 128]);
  await using imagenet = await Classifier.open(quantisedMeans(0.018658, -14));
  await assertLogits(imagenet, frame, [-0.485 / 0.229, (64 / 255 - 0.456) / 0.224, 0.594 / 0.225], 0.02);
  await assert.rejects(Classifier.open(quantisedMeans(1.08, -13)), invalid("preset"));
});

test("scores that each came through a sigmoid are left alone", async () => {
  const scores = Tensor.from([0.75, 0.5, ...Array(10).fill(0)], [1, 12]);
  await using classifier = await Classifier.open(constantOutputs(float(1, 3, 4, 4), { scores }), { preset: "pixels" });
  assert.deepEqual(await classifier.classify(frameOf("GRAY", [0]), { top: 2 }), [
    { classIndex: 0, score: 0.75 },
    { classIndex: 1, score: 0.5 },
  ]);
});

test("a Classifier closes the model that it opened, and not one that it borrowed", async () => {
  await using model = await Interpreter.open(silent);
  const classifiers = [
    await Classifier.open(model, { preset: "pixels" }),
    await Classifier.open(silent, { preset: "pixels", threads: 1 }),
  ];
  for (const classifier of classifiers) await classifier.close();
  assert.deepEqual(
    classifiers.map((classifier) => classifier.model.closed),
    [false, true],
  );
  await assert.rejects(classifiers[1].classify(frameOf("GRAY", [0])), tenonError("CLOSED"));
  await assert.rejects(Classifier.open(model, { preset: "pixels", threads: 1 }), invalid('no option "threads"'));
});

test("damaged metadata is an error, unless the options stand in for it", async () => {
  const damaged = meanColour(float(1, 3, 4, 4), [2, 3], {
    ...ultralyticsKeys("classify", COLOURS, [4, 4]),
    names: "{0: 'red",
  });
  await assert.rejects(Classifier.open(damaged), invalid("metadata cannot be read", "names"));
  await using classifier = await Classifier.open(damaged, { preset: "yolo", labels: COLOURS });
  assert.equal((await classifier.classify(frameOf("RGB", LEVELS)))[0].label, "green");
});

test("what a Classifier would get wrong is refused", async () => {
  const detector = meanColour(float(1, 3, 4, 4), [2, 3], ultralyticsKeys("detect", COLOURS, [4, 4]));
  const openings = [
    [detector, {}, "needs a Detector"],
    [silent, { mean: 0.5, std: 0.5 }, "levels from 0 to 255"],
    [silent, { mean: [1, 2], std: 1 }, "one number or three"],
    [silent, { preset: "keras" }, '"inception"'],
    [silent, { preset: "pixels", size: 8 }, "fixed at 4×4"],
    [silent, { preset: "pixels", labels: ["a", 2] }, "labels[1]"],
    [silent, { presett: "pixels" }, 'no option "presett"'],
  ];
  for (const [model, options, part] of openings) await assert.rejects(Classifier.open(model, options), invalid(part));

  await using classifier = await Classifier.open(silent, { preset: "pixels" });
  const frame = frameOf("RGB", LEVELS);
  const pictures = [
    [7, "A picture is"],
    [frame.data, "Cannot read the image"],
    [{ data: frame.data }, "format, width and height"],
    [{ ...frame, width: 5 }, "48"],
    [{ ...frame, strides: 12 }, '"strides"'],
  ];
  for (const [picture, part] of pictures) await assert.rejects(classifier.classify(picture), invalid(part));
  await assert.rejects(
    classifier.classify(frame, { signal: AbortSignal.abort("stop") }),
    (reason) => reason === "stop",
  );
});
