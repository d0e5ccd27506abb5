// Model API's settings, Model Optimizer's record and the DetectionOutput layer.
import assert from "node:assert/strict";
import { describeModel, element, graphOf, irWith, KEYS_AS_YAML, PETS } from "../../../support/metadata.ts";
import { test } from "../../../support/test.ts";

const source = "the file's OpenVINO model_info";
const INPUT = [1, 3, 64, 96];
const describe = (bytes, output = [1, 3], beside = undefined) =>
  describeModel(graphOf(INPUT, output), { name: "a.xml", bytes, beside });
const withInfo = (settings, more = "") => irWith(`<rt_info>${more}${element("model_info", settings)}</rt_info>`);

test("Model API's settings are read from an IR, and from an ONNX file's entries", async () => {
  const settings = {
    ...{ model_type: "Classification", labels: 'a&b <c> "猫"', multilabel: "True", confidence_threshold: "0.4" },
    ...{ mean_values: "1 2 3", scale_values: "4.5", reverse_input_channels: "YES", resize_type: "crop" },
  };
  const custom = Object.fromEntries(Object.entries(settings).map(([key, value]) => [`model_info ${key}`, value]));
  const wanted = {
    task: "classify",
    labels: ["a&b", "<c>", '"猫"'],
    image: { source, mean: [1, 2, 3], std: [4.5], channelOrder: "RGB", fit: "crop", filter: "bilinear" },
    scores: { multiLabel: true, minScore: 0.4 },
    custom,
  };
  assert.deepEqual(await describe(withInfo(settings)), wanted);
  assert.deepEqual(await describeModel(graphOf(INPUT, [1, 3]), { custom }), wanted);
});

test("Model API starts from BGR, and pads with 0", async () => {
  const levels = { source, mean: [0], std: [1], channelOrder: "BGR" };
  const letterbox = { fit: "letterbox", filter: "bilinear", paddingLevel: 0 };
  for (const [settings, image] of [
    [{ mean_values: "", scale_values: "" }, levels],
    [
      { scale_values: "1", reverse_input_channels: "NO", resize_type: "fit_to_window_letterbox" },
      { ...levels, ...letterbox },
    ],
    [{ embedded_processing: "YES", scale_values: "255", reverse_input_channels: "YES", resize_type: "crop" }, levels],
    [
      { intensity_mode: "scale_to_unit", mean_values: "0.5", scale_values: "2" },
      { ...levels, mean: [127.5], std: [510] },
    ],
    [{ model_type: "Classification" }, undefined],
  ])
    assert.deepEqual((await describe(withInfo(settings))).image, image);
});

test("Ultralytics' IR is completed by its own metadata.yaml, and by no other", async () => {
  const labels = PETS.map((label) => label.replace(" ", "_"));
  const bytes = withInfo({ model_type: "YOLO", labels: labels.join(" "), iou_threshold: 0.7 });
  const alone = await describe(bytes, [1, 7, 126]);
  assert.deepEqual(
    [alone.task, alone.labels, alone.boxes],
    ["detect", labels, { layout: "yolov8", iouThreshold: 0.7 }],
  );
  const yaml = `${KEYS_AS_YAML.replace("detect", "pose")}kpt_shape: [2, 3]\n`;
  const pose = await describe(bytes, [1, 13, 126], { "metadata.yaml": yaml });
  assert.deepEqual([pose.task, pose.labels, pose.image.source, pose.boxes.keypoints.count], ["pose", PETS, source, 2]);
  const other = await describe(bytes, [1, 13, 126], { "metadata.yaml": yaml.replace("cat", "cow") });
  assert.deepEqual([other.task, other.labels, other.boxes], [undefined, labels, { iouThreshold: 0.7 }]);
});

test("a graph into which Model Optimizer compiled a mean or a scale takes levels", async () => {
  const levels = { source: "the file's record of Model Optimizer's arguments", mean: [0], std: [1] };
  for (const [settings, image] of [
    [
      { framework: "caffe", mean_values: "data[88.0,107.0,102.0]" },
      { ...levels, channelOrder: "BGR" },
    ],
    [
      { framework: "onnx", scale_values: "0[255.0]", reverse_input_channels: "True" },
      { ...levels, channelOrder: "BGR" },
    ],
    [{ framework: "tf", scale: "255.0", reverse_input_channels: "False" }, levels],
    [{ framework: "onnx", mean_values: "()", scale_values: "()" }, undefined],
    [{ scale: "255", move_to_preprocess: "True" }, undefined],
  ])
    for (const [outer, inner] of [
      ["meta_data", "cli_parameters"],
      ["rt_info", "conversion_parameters"],
    ])
      assert.deepEqual((await describe(irWith(`<${outer}>${element(inner, settings)}</${outer}>`))).image, image);
  const both = withInfo({ scale_values: "2" }, element("conversion_parameters", { scale: "255" }));
  assert.deepEqual((await describe(both)).image.std, [2]);
});

test("a graph that ends in DetectionOutput says so, wherever in the file that layer is", async () => {
  const layer = (normalized) => `<layer type="DetectionOutput"><data normalized="${normalized}"/></layer>`;
  const boxesOf = async (layers, shape = [1, 1, 200, 7]) => (await describe(irWith("", layers), shape)).boxes;
  // The file is searched from its end in pieces of 128 KiB, and some of these put the layer's type across two.
  for (let gap = 130_980; gap < 131_030; gap += 7)
    assert.deepEqual(await boxesOf(layer("true") + " ".repeat(gap)), { layout: "detection-output", normalized: true });
  assert.equal((await boxesOf(layer("0"))).normalized, undefined);
  assert.equal((await boxesOf(layer('0" input_width="300'))).normalized, true);
  assert.equal(await boxesOf(layer("1"), [1, 200]), undefined);
  assert.equal(await boxesOf(""), undefined);
});

test("what is damaged, too large or beyond Tenon is named", async () => {
  for (const [settings, cause] of [
    [{ mean_values: "1 x 3" }, /the normalisation in the file's OpenVINO model_info: the mean is NaN/],
    [{ resize_type: "fit_to_window" }, /does not have the resize_type "fit_to_window"/],
    [{ intensity_mode: "window" }, /does not have the intensity_mode "window"/],
    [{ resize_type: "fit_to_window_letterbox", pad_value: "300" }, /pad_value is 300/],
    [{ iou_threshold: "high" }, /iou_threshold is "high"/],
    [{ hierarchical: "True" }, /hierarchy/],
    [{ labels: "a".repeat(8_000_000) }, /rt_info: it has more than 8000000 bytes/],
    [Object.fromEntries(Array.from({ length: 1001 }, (_, at) => [`k${at}`, ""])), /more than 1000 entries/],
  ])
    assert.match((await describe(withInfo(settings))).problems.join(), cause);
});
