// Each backend and format that random graphs are compared on, and how a graph gets there.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { base64, named } from "../zoo/answers.ts";
import { askPython, PACKAGES } from "../zoo/python.ts";
import { writeAsTflite } from "./tflite.ts";

/** Each result has the `files` that were made, or else is a failure. */
export const convertWith = (backend, jobs) =>
  askPython(backend, join(import.meta.dirname, "convert.py"), jobs).map((result) => ({
    ...result,
    files: result.files?.map((file) => join(result.folder, file)),
  }));

const asOnnx = (graphs) => graphs.map(({ onnx }) => ({ files: [onnx] }));
const fromOnnx = (backend) => (graphs) => convertWith(backend, asOnnx(graphs));

const toTflite = (graphs) =>
  graphs.map((graph) => {
    const file = graph.onnx.replace(/onnx$/, "tflite");
    writeFileSync(file, writeAsTflite(graph));
    return { files: [file] };
  });

/** pnnx takes a dimension for open if two sets of shapes differ in it. */
function toNcnn(graphs) {
  const TYPES = { float32: "f32", int32: "i32", int64: "i64" };
  const shapes = (feeds) => feeds.map(({ dtype, shape }) => `[${shape}]${TYPES[dtype]}`).join(",");
  const flagsOf = ([large, small]) => [`inputshape=${large}`, ...(large === small ? [] : [`inputshape2=${small}`])];
  const jobs = graphs.map(({ onnx, runs }) => ({ files: [onnx], flags: flagsOf(runs.map(shapes)) }));
  return convertWith("ncnn", jobs).map((result) => ({
    ...result,
    adapt: (feed, at) => ({ ...feed, key: at, shape: result.hasBatch[at] ? feed.shape : [1, ...feed.shape] }),
  }));
}

const toPaddle = (form) => (graphs) => {
  const plain = (_, value) => (ArrayBuffer.isView(value) ? base64(value) : value);
  const described = ({ inputs, nodes, outputs }) => JSON.parse(JSON.stringify({ inputs, nodes, outputs }, plain));
  const jobs = graphs.map((graph) => ({ files: [], graph: described(graph), form }));
  return convertWith("paddle", jobs);
};

function toPaddleLite(graphs) {
  const programs = toPaddle("for lite")(graphs);
  const jobs = programs.filter(({ files }) => files).map(({ files }) => ({ files }));
  const results = convertWith("paddle-lite", jobs);
  return programs.map((program) => (program.files ? results.shift() : program));
}

/** The converter renames an input that is also an output. */
const toMindSpore = (graphs) =>
  fromOnnx("mindspore")(graphs).map((result) => ({ ...result, adapt: (feed, at) => ({ ...feed, key: at }) }));

const byPlace = (outputs, _value, at) => outputs[at];
const inTflite = { convert: toTflite, limits: { without: ["branch"] }, find: byPlace };
const inPaddle = { limits: { without: ["branch"] }, find: byPlace };

const NCNN_LIMITS = {
  steps: [
    ...[
      "unary",
      "squash",
      "arithmetic",
      "convolution",
      "deconvolution",
      "upsample",
      "pool",
      "globalPool",
      "dense",
      "softmax",
    ],
    ...["reduce", "transpose", "flatten", "unsqueeze", "concat", "split", "slice"],
  ],
  isFloatOnly: true,
  passesThrough: false,
  keepsBatch: true,
};

/**
 * `convert` takes graphs, and gives each one's `files` and any way to `adapt` its feeds. `limits` is for `generate`.
 * `find` picks an output where the converter does not keep its name. `narrows` lists the types that become int32, and
 * `ignoresOnes` says that a shape may gain or lose dimensions of 1. `converters` names other vendors that it needs.
 */
export const TARGETS = {
  onnx: { backend: "onnx", convert: asOnnx },
  tflite: { backend: "tflite", ...inTflite },
  mnn: { backend: "mnn", convert: fromOnnx("mnn"), narrows: ["int64", "bool"] },
  ncnn: {
    backend: "ncnn",
    convert: toNcnn,
    limits: NCNN_LIMITS,
    find: (outputs, _value, at) => named(outputs, `out${at}`),
    ignoresOnes: true,
  },
  openvino: { backend: "openvino", convert: fromOnnx("openvino") },
  "openvino-onnx": { backend: "openvino", convert: asOnnx },
  "openvino-tflite": {
    backend: "openvino",
    ...inTflite,
    // OpenVINO lists a tensor once, however often the file does.
    find: (outputs, { name, original }) => named(outputs, original ?? name),
  },
  paddle: { backend: "paddle", convert: toPaddle("pdmodel"), ...inPaddle },
  "paddle-json": { backend: "paddle", convert: toPaddle("json"), ...inPaddle },
  "paddle-lite": {
    backend: "paddle-lite",
    convert: toPaddleLite,
    limits: { without: ["branch", "toScalar", "count"] },
    find: byPlace,
    converters: ["paddle"],
  },
  mindspore: { backend: "mindspore", convert: toMindSpore, narrows: ["int64"], find: byPlace },
};

export const assetsOf = ({ backend, converters = [] }) =>
  [...new Set(["onnx", backend, ...converters])].map((vendor) => PACKAGES[vendor]);
