// Writes models that describe themselves, and reads what they say without a backend.
import { join } from "node:path";
import { detectFormat } from "../../src/api/model/format.ts";
import { gatherMetadata } from "../../src/api/model/metadata/gather.ts";
import { inMemory } from "../../src/api/model/source.ts";
import { runTask } from "../../src/base/task.ts";
import "../../src/mod.ts";
import { folderWith } from "./process.ts";
import { FLAT, finishFlatBuffer, OP, writeTflite } from "./tflite-writer.ts";
import { zip } from "./zip.ts";

const { byte, int, real, text, ints, array, list, table } = FLAT;
const FILE_TYPES = { axisLabels: 2, valueLabels: 3, calibration: 4, vocabulary: 5 };
const floats = (values) => array(Float32Array.from(values));

/**
 * A tensor is `{ name?, image?, box?, mean?, std?, calibration?, minScore?, files? }`. `image` is `{ colour?, size? }`,
 * `box` is `{ order, type?, coordinates? }`, `calibration` is `[transform, default]` and a file is `[name, type, locale?]`.
 */
function tensorTable({ name, image, box, mean, std, calibration, minScore, files = [] }) {
  const content = image
    ? table(byte(2), table(byte(image.colour ?? 1), image.size && table(...image.size.map(int))))
    : box && table(byte(3), table(ints(box.order), byte(box.type ?? 1), byte(box.coordinates ?? 0)));
  const units = [
    mean && table(byte(1), table(floats(mean), floats(std))),
    calibration && table(byte(2), table(byte(calibration[0]), real(calibration[1]))),
    minScore && table(byte(3), table(real(minScore))),
  ];
  const named = files.map(([file, type, locale]) =>
    table(text(file), null, byte(FILE_TYPES[type]), locale && text(locale)),
  );
  return table(name && text(name), null, null, content, list(units.filter(Boolean)), null, list(named));
}

export function writeTfliteMetadata({ name, description, version, author, inputs = [], outputs = [] }) {
  const subgraph = table(null, null, list(inputs.map(tensorTable)), list(outputs.map(tensorTable)));
  const [head, tail] = [[name, description, version], [author]].map((texts) => texts.map((each) => each && text(each)));
  return finishFlatBuffer(table(...head, list([subgraph]), ...tail), "M001");
}

/** The bytes of a model, with `files` packed behind it. */
export function withArchive(model, files, options) {
  return files ? Buffer.concat([model, zip(files, { start: model.length, ...options })]) : model;
}

/** It takes a picture of one pixel, and gives the three channels as its classes' scores. */
export function tfliteClassifier(metadata, dtype = "float32") {
  const type = dtype === "float32" ? {} : { dtype, scale: 1 / 128, zeroPoint: dtype === "uint8" ? 128 : 0 };
  return writeTflite({
    tensors: {
      image: { shape: [1, 1, 1, 3], ...type },
      shape: { shape: [2], dtype: "int32", data: Int32Array.of(1, 3) },
      scores: { shape: [1, 3], ...type },
    },
    inputs: ["image"],
    outputs: ["scores"],
    nodes: [[OP.RESHAPE, ["image", "shape"], ["scores"]]],
    metadata: metadata instanceof Uint8Array ? metadata : metadata && writeTfliteMetadata(metadata),
  });
}

/** An MNN file's root, with only its bizCode. */
export const withBizCode = (code) => finishFlatBuffer(table(text(code)));

const attributeOf = (value) => `${value}`.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll('"', "&quot;");
export const element = (name, settings) =>
  `<${name}>${Object.entries(settings)
    .map(([key, value]) => `\n\t<${key} value="${attributeOf(value)}" />`)
    .join("")}</${name}>`;

/** The outline of an IR, with `tail` behind its graph. */
export const irWith = (tail, layers = "") => `<net name="n"><layers>${layers}</layers><edges></edges>${tail}</net>`;

/** A port is its shape, or `{ name?, dtype?, shape? }`. */
export function graphOf(input, ...outputs) {
  const portOf = (port, index) => ({
    index,
    name: `port${index}`,
    dtype: "float32",
    ...(Array.isArray(port) ? { shape: port } : port),
  });
  return { name: "main", inputs: [portOf(input, 0)], outputs: outputs.map(portOf) };
}

/** `name` gives the format, `custom` is what a backend would have reported, and `beside` has the folder's other files. */
export function describeModel(graph, { name = "net.onnx", bytes = "", backend = "onnx", custom = {}, beside }) {
  const subject = {
    source: inMemory(name, [Buffer.from(bytes)]),
    file: beside && join(folderWith({ ...beside, [name]: bytes }), name),
    format: detectFormat(Buffer.from(name.endsWith(".xml") ? "<net " : ""), name),
    backend,
    graph,
  };
  return runTask(gatherMetadata({ custom }, subject));
}

/** As Ultralytics writes them in an ONNX file. */
export const KEYS = {
  description: "Ultralytics YOLO11n model trained on pets.yaml",
  version: "8.3.40",
  stride: "32",
  task: "detect",
  imgsz: "[64, 96]",
  names: "{0: 'cat', 1: \"farmer's dog\", 2: 'guinea pig'}",
};
export const KEYS_AS_YAML = `description: Ultralytics YOLO11n model trained on pets.yaml
version: 8.3.40
stride: 32
task: detect
imgsz:
- 64
- 96
names:
  0: cat
  1: farmer's dog
  2: guinea pig
`;
export const PETS = ["cat", "farmer's dog", "guinea pig"];
export const KEYS_AS_JSON = JSON.stringify({ ...KEYS, stride: 32, imgsz: [64, 96], names: { ...PETS } });
