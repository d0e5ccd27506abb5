// What a model says of itself. These readers refuse nothing: damage becomes one of the metadata's problems.
import assert from "node:assert/strict";
import { readExportKeys } from "../../../src/api/model/metadata/beside.ts";
import { readHuggingFace } from "../../../src/api/model/metadata/hugging-face.ts";
import { attempt } from "../../../src/api/model/metadata/statement.ts";
import { readDetails, writeDetails } from "../../../src/api/protocol/details.ts";
import { decodeText } from "../../../src/base/text.ts";
import * as made from "../../support/metadata.ts";
import { float, node, writeModel } from "../../support/models.ts";
import { assertUsefulMessage } from "./fuzzer.ts";

const { describeModel, element, graphOf, KEYS, PETS } = made;
const INPUT = [-1, 3, -1, -1];
const [CLASSIFIER, DETECTOR] = [graphOf(INPUT, [1, 3]), graphOf(INPUT, [1, 7, 126])];
const SSD = graphOf(INPUT, [1, 10, 4], [1, 10], [1, 10], [1]);

/** What is sound has the declared form, which is what a client checks of a server's. */
function assertSound(said) {
  const { labels, image, boxes, scores, problems } = said;
  const details = JSON.parse(JSON.stringify({ labels, image, boxes, scores, problems }));
  assert.deepEqual(readDetails(writeDetails(said)), details);
  assert.ok(!image?.std?.includes(0) && !(image?.fraction > 1) && labels?.length !== 0);
  for (const problem of problems ?? []) assertUsefulMessage(problem);
}

const target = (rest) => ({ codes: [], runs: 1000, check: (said) => [said].flat().forEach(assertSound), ...rest });

const labelled = (type) => [
  ["labels.txt", type],
  ["curves.txt", "calibration"],
];
const image = { image: { size: [4, 4] }, mean: [1, 2, 3], std: [4] };
const TFLITE_SAMPLES = [
  [CLASSIFIER, { name: "a", inputs: [image], outputs: [{ files: labelled("axisLabels"), calibration: [1, 0.1] }] }],
  [SSD, { outputs: [{ box: { order: [1, 0, 3, 2] } }, { files: labelled("valueLabels") }, { minScore: 0.5 }, {}] }],
];

export const tfliteMetadata = () =>
  target({
    samples: TFLITE_SAMPLES.flatMap(([graph, metadata]) =>
      [false, true].map((isDeflated) => ({
        parts: [made.writeTfliteMetadata(metadata), "0 a\n1 b\n2 c\n", "1,2,3\n\n1,2,3,4\n"],
        graph,
        isDeflated,
      })),
    ),
    forms: ["binary", "text"],
    join: ([metadata, labels, curves], { isDeflated }) =>
      made.withArchive(made.tfliteClassifier(metadata), { "labels.txt": labels, "curves.txt": curves }, { isDeflated }),
    read: (bytes, { graph }) => describeModel(graph, { name: "a.tflite", bytes }),
  });

export const tfliteArchives = () =>
  target({
    samples: [false, true].map((isDeflated) =>
      made.withArchive(
        made.tfliteClassifier(TFLITE_SAMPLES[0][1]),
        { "metadata.json": made.KEYS_AS_JSON },
        { isDeflated },
      ),
    ),
    forms: ["binary"],
    read: (bytes) => describeModel(DETECTOR, { name: "a.tflite", bytes }),
  });

const MORE_KEYS = { ...KEYS, kpt_shape: "(17, 3)", args: "{'nms': False, 'data': None}", end2end: "False" };

export const ultralyticsKeys = () =>
  target({
    samples: [{ parts: Object.values(MORE_KEYS) }],
    forms: ["text", "json"],
    tokens: ["True", "None", "nan", "classify", "rtdetr", "\\U0010ffff", "'", "(", "{"],
    join: (parts) => Buffer.from(parts.join("\0")),
    read(bytes) {
      const values = decodeText(bytes).split("\0");
      const custom = Object.fromEntries(Object.keys(MORE_KEYS).map((key, at) => [key, values[at] ?? ""]));
      return describeModel(DETECTOR, { custom });
    },
  });

export const metadataYaml = () =>
  target({
    samples: [made.KEYS_AS_YAML, `${made.KEYS_AS_YAML}args:\n  nms: true\nkpt_shape: [17, 3]\n`],
    forms: ["text"],
    tokens: ["&a", "*a", "null", "- ", "? ", "!!binary", "---"],
    read(bytes) {
      let said = [];
      const failed = attempt("metadata.yaml", () => {
        said = readExportKeys(decodeText(bytes), "metadata.yaml", DETECTOR, "ncnn");
        return {};
      });
      return [failed, ...said];
    },
  });

export const bizCodes = () =>
  target({
    samples: [made.withBizCode(made.KEYS_AS_JSON)],
    forms: ["binary"],
    read: (bytes) => describeModel(DETECTOR, { name: "a.mnn", bytes }),
  });

export const onnxEntries = () =>
  target({
    samples: [
      writeModel({ inputs: { x: float(1) }, outputs: { y: float(1) }, nodes: [node("Neg", ["x"], ["y"])] }, KEYS),
    ],
    forms: ["binary"],
    read: (bytes) => describeModel(DETECTOR, { bytes, backend: "openvino" }),
  });

export function irMetadata() {
  const settings = { model_type: "ssd", labels: "a&b c", mean_values: "1 2 3", scale_values: 255, pad_value: 114 };
  const info = element("model_info", { ...settings, resize_type: "fit_to_window_letterbox", iou_threshold: 0.5 });
  const layer = '<layer type="DetectionOutput"><data normalized="1"/></layer>';
  return target({
    samples: [made.irWith(info, layer), made.irWith(element("cli_parameters", { scale: 255, framework: "caffe" }))],
    forms: ["text"],
    tokens: ["&#x10ffff;", "&#999999;", "</edges>", "<model_info>", "None", "YOLO", "1e999"],
    read: (bytes) => describeModel(graphOf(INPUT, [1, 1, 200, 7]), { name: "a.xml", bytes }),
  });
}

export function huggingFaceConfigs() {
  const pretrained_cfg = { input_size: [3, 32, 32], crop_pct: 0.9, mean: [0.5], std: [0.5], crop_mode: "border" };
  const preprocessor = {
    size: { shortest_edge: 32 },
    crop_size: 28,
    crop_pct: 0.9,
    image_mean: [0.5, 0.5, 0.5],
    rescale_factor: 0.01,
  };
  const pairs = [
    [{ architectures: ["AForImageClassification"], model_type: "poolformer", id2label: { ...PETS } }, preprocessor],
    [{ num_classes: 3, label_names: PETS, label_descriptions: { cat: "a cat" }, pretrained_cfg }, { size: [32, 32] }],
  ];
  return target({
    samples: pairs.map((pair) => ({ parts: pair.map((config) => JSON.stringify(config)) })),
    forms: ["json"],
    tokens: ["resnet", "efficientnet", "height", "do_normalize", "test_input_size", "image_processor_type"],
    join: (parts) => Buffer.from(parts.join("\0")),
    read(bytes) {
      const [config, preprocessor = ""] = decodeText(bytes).split("\0");
      return readHuggingFace(config, preprocessor, CLASSIFIER);
    },
  });
}

export function serverDetails() {
  const calibration = { transform: "log", defaultScore: 0, classes: [null, { scale: 1, slope: 1, offset: 0 }] };
  const details = {
    labels: PETS,
    image: { mean: [1], fit: "crop" },
    boxes: { keypoints: { count: 1, values: 2 } },
    scores: { calibration },
  };
  return target({
    samples: Object.entries(details).map(([key, value]) => ({ key, parts: [JSON.stringify(value)] })),
    forms: ["json"],
    read: (bytes, { key }) => readDetails({ [`model_${key}`]: decodeText(bytes) }),
    check: (said) => assert.deepEqual(JSON.stringify(readDetails(writeDetails(said))), JSON.stringify(said)),
  });
}
