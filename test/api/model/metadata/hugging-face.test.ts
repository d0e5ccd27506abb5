// Hugging Face's configs beside a model.
import assert from "node:assert/strict";
import { describeModel, graphOf, KEYS, PETS } from "../../../support/metadata.ts";
import { test } from "../../../support/test.ts";

const source = "preprocessor_config.json beside the model";
const ANY_SIZE = [-1, 3, -1, -1];
const CONFIG = { architectures: ["ViTForImageClassification"], model_type: "vit", id2label: { ...PETS } };
const HALVES = { image_mean: [0.5], image_std: [0.5] };

function filesOf(config, preprocessor) {
  const files = Object.entries({ "config.json": config, "preprocessor_config.json": preprocessor });
  return Object.fromEntries(
    files
      .filter(([, value]) => value)
      .map(([name, value]) => [name, value.constructor === Object ? JSON.stringify(value) : value]),
  );
}
const describe = (config, preprocessor, graph = graphOf(ANY_SIZE, [-1, 3]), name = "model.onnx") =>
  describeModel(graph, { name, beside: filesOf(config, preprocessor) });
const imageOf = async (kind, settings) =>
  (await describe(undefined, { image_processor_type: `${kind}ImageProcessor`, ...settings })).image;

test("the configs are read beside a model or above its folder, however they were saved", async () => {
  const text = `\ufeff${JSON.stringify(CONFIG, null, 2).replaceAll("\n", "\r\n")}`;
  const levels = { source, mean: [127.5], std: [127.5], channelOrder: "RGB" };
  for (const [name, config] of [
    ["pets.onnx", CONFIG],
    ["onnx/model_quantized.onnx", text],
    ["openvino/a.onnx", Buffer.from(text, "utf16le")],
  ])
    assert.deepEqual(await describe(config, { size: 32 }, undefined, name), {
      task: "classify",
      labels: PETS,
      image: { ...levels, width: 32, height: 32, fit: "stretch", filter: "antialias" },
      custom: {},
    });
  assert.deepEqual(await describe(CONFIG, { size: 32 }, undefined, "other/model.onnx"), { custom: {} });
});

test("each class of processor resizes by its own rule", async () => {
  for (const [kind, settings, ...wanted] of [
    ["ViT", { size: { height: 32, width: 48 }, do_center_crop: true, crop_size: 8 }, 48, 32, "stretch", undefined],
    ["ViT", { size: [32, 48] }, 48, 32, "stretch", undefined],
    ["ViT", { do_resize: false }, undefined, undefined, undefined, undefined],
    ["ConvNext", { size: 224 }, 224, 224, "crop", 0.875],
    ["ConvNext", { size: { shortest_edge: 224 }, crop_pct: 0.9 }, 224, 224, "crop", 224 / 248],
    ["ConvNext", { size: 384, crop_pct: 0.9 }, 384, 384, "stretch", undefined],
    ["PoolFormer", {}, 224, 224, "crop", 224 / 248],
    ["Levit", {}, 224, 224, "crop", 0.875],
    ["CLIP", { size: 224, crop_size: 224 }, 224, 224, "crop", undefined],
    [
      "MobileNetV2",
      { size: { shortest_edge: 192 }, crop_size: { height: 160, width: 160 } },
      160,
      160,
      "crop",
      160 / 192,
    ],
    ["Beit", { size: 224, do_center_crop: false }, 224, 224, "stretch", undefined],
    ["Beit", { size: 224, crop_size: 224 }, 224, 224, "stretch", undefined],
    ["Detr", { size: { shortest_edge: 800, longest_edge: 1333 } }, undefined, undefined, "stretch", undefined],
    ["Novel", { size: { shortest_edge: 40 }, crop_size: 30 }, 30, 30, "crop", 0.75],
  ]) {
    const { width, height, fit, fraction } = await imageOf(kind, settings);
    assert.deepEqual([width, height, fit, fraction], wanted, `${kind} ${JSON.stringify(settings)}`);
  }
  const { fit, window, fraction } = await imageOf("DeiT", {});
  assert.deepEqual([fit, window, fraction], ["stretch", 0.875, undefined]);
  assert.equal((await imageOf("ViT", { resample: 3 })).filter, "bicubic");
});

test("a mean and a std are given in levels, after any rescaling, and are not made up for an unknown class", async () => {
  for (const [kind, settings, ...wanted] of [
    ["Detr", {}, [123.675, 116.28, 103.53], [58.395, 57.12, 57.375], "RGB"],
    ["ViT", { do_normalize: false }, [0], [255], "RGB"],
    ["ViT", { do_rescale: false, image_mean: 100, image_std: null }, [100], [0.5], "RGB"],
    ["ViT", { rescale_factor: 0.01 }, [50], [50], "RGB"],
    ["RTDetr", HALVES, [0], [255], "RGB"],
    ["MobileViT", { ...HALVES, size: 288, do_normalize: true }, [0], [255], "BGR"],
    ["Novel", { image_mean: [0, 0, 1], image_std: 1, do_flip_channel_order: true }, [255, 0, 0], [255], "BGR"],
    ["EfficientNet", {}, [127.5], [63.75], "RGB"],
    ["EfficientNet", { rescale_factor: 0.01, rescale_offset: true, include_top: false }, [150], [50], "RGB"],
    ["Novel", { size: 32 }, undefined, undefined, undefined],
  ]) {
    const { mean, std, channelOrder } = await imageOf(kind, settings);
    assert.deepEqual([mean, std, channelOrder], wanted, `${kind} ${JSON.stringify(settings)}`);
  }
  const { image } = await describe(undefined, { feature_extractor_type: "ConvNextFeatureExtractor", size: 224 });
  assert.equal(image.fraction, 0.875);
});

test("timm's config gives the picture for the size that was exported, and any labels", async () => {
  const sizes = { input_size: [3, 32, 32], test_input_size: [3, 48, 48], crop_pct: 0.95, test_crop_pct: 1 };
  const pretrained_cfg = { ...sizes, interpolation: "bicubic", mean: [0.5], std: [0.25] };
  const config = {
    architecture: "a",
    num_classes: 2,
    label_names: ["n1", "constructor"],
    label_descriptions: { n1: "cat" },
  };
  const common = {
    source: "config.json beside the model",
    mean: [127.5],
    std: [63.75],
    channelOrder: "RGB",
    fit: "crop",
    filter: "bicubic",
  };
  const at = (side, given, classes = 2) => describe(given, undefined, graphOf([1, 3, side, side], [1, classes]));
  for (const given of [
    { ...config, pretrained_cfg },
    { ...config, ...pretrained_cfg },
  ]) {
    const image = { ...common, width: 32, height: 32, fraction: 0.95 };
    assert.deepEqual(await at(32, given), { task: "classify", labels: ["cat", "constructor"], image, custom: {} });
    assert.deepEqual((await at(48, given)).image, { ...common, width: 48, height: 48 });
    assert.deepEqual(await at(32, given, 5), { custom: {} });
  }
});

test("the config gives the task and the kind of scores, and placeholders are no labels", async () => {
  const detr = await describe(
    { ...CONFIG, architectures: ["DetrForObjectDetection"] },
    undefined,
    graphOf(ANY_SIZE, [1, 100, 4]),
  );
  assert.deepEqual([detr.task, detr.labels, detr.boxes], ["detect", PETS, undefined]);
  assert.deepEqual((await describe({ ...CONFIG, problem_type: "multi_label_classification" })).scores, {
    multiLabel: true,
  });
  assert.deepEqual(await describe({ model_type: "bert", id2label: ["LABEL_0", "LABEL_1", "LABEL_2"] }), { custom: {} });
});

test("configs that are about something else say nothing", async () => {
  for (const described of [
    describe({ port: 80, labels: ["a", "b", "c"] }),
    describe("// settings\n{ port: 80 }"),
    describe(undefined, { feature_extractor_type: "WhisperFeatureExtractor", feature_size: 80 }),
    describe(CONFIG, { size: 32 }, graphOf(ANY_SIZE, [1, 1000])),
    describe(CONFIG, { size: 32 }, graphOf([1, 3, 64, 64], [1, 3])),
    describe(CONFIG, undefined, graphOf([-1, -1], [-1, -1, 384])),
    describeModel(graphOf(ANY_SIZE, [1, 3]), { beside: { ...filesOf(CONFIG, { size: 32 }), "other.onnx": "" } }),
    describeModel(graphOf(ANY_SIZE, [1, 3]), { beside: { "config.json/a": "" } }),
  ])
    assert.deepEqual(await described, { custom: {} });
});

test("transformers' own export keeps its normalisation at another size, and without its classifier", async () => {
  const graph = graphOf({ name: "pixel_values", shape: [1, 3, 64, 64] }, [1, 17, 768]);
  const { labels, task, image } = await describe(CONFIG, { size: 32 }, graph);
  assert.deepEqual([labels, task, image.mean, image.width], [undefined, undefined, [127.5], undefined]);
});

test("what is in the file wins", async () => {
  const beside = filesOf({ ...CONFIG, id2label: ["a", "b", "c"] }, { size: 32 });
  const graph = graphOf(ANY_SIZE, [1, 3]);
  for (const custom of [{ ...KEYS, task: "classify" }, { names: KEYS.names }])
    assert.deepEqual(await describeModel(graph, { custom, beside }), await describeModel(graph, { custom }));
});

test("a damaged or oversized config is named, and the other is still read", async () => {
  const sound = { ...HALVES, size: 32 };
  for (const [config, cause] of [
    ['{"id2label": {', /^Cannot read config.json beside the model: it is not valid JSON$/],
    [{ id2label: { a: "cat" } }, /"a" is not a class number/],
    [" ".repeat(8_000_001), /the limit is 8000000/],
  ]) {
    const { problems, image } = await describe(config, sound);
    assert.match(problems.join(), cause);
    assert.deepEqual(image.mean, [127.5]);
  }
  for (const [settings, cause] of [
    [{ image_std: 0 }, /the std is 0/],
    [{ size: "big" }, /a side of size is "big"/],
  ]) {
    const { problems, image, labels } = await describe(CONFIG, { ...sound, ...settings });
    assert.match(problems.join(), cause);
    assert.deepEqual([image, labels], [undefined, PETS]);
  }
});
