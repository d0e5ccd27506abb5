// Tells a model's format from its first bytes, and failing that from its name.
import type { BackendName } from "./descriptor.ts";

export const HEAD_BYTES = 256;

export interface Format {
  /** Completes "The file is …". */
  readonly title: string;
  /** Undefined for a file that is no model. */
  readonly backend?: BackendName;
  readonly advice?: string;
}

const EXPORT = "Export the model to ONNX first";

/** Patterns over the first bytes, read as Latin-1. */
const SIGNATURES: readonly (readonly [RegExp, Format])[] = [
  [/^.{4}ORTM/s, { title: "an ORT-format model", backend: "onnx" }],
  [/^.{4}TFL3/s, { title: "a TensorFlow Lite model", backend: "tflite" }],
  [/^.{4}MSL\d/s, { title: "a MindSpore Lite model", backend: "mindspore" }],
  [/^(\xef\xbb\xbf)?7767517\s/, { title: "an ncnn model", backend: "ncnn" }],
  [/^RKNN/, { title: "an RKNN model", backend: "rknn" }],
  [/^IMOD/, { title: "an Ascend model", backend: "ascend" }],
  [/^version https:\/\/git-lfs/, { title: "a Git LFS pointer", advice: "Fetch the real file with `git lfs pull`" }],
  [
    /^(\xef\xbb\xbf)?\s*<(!doctype html|html)/i,
    { title: "a web page", advice: "Download the raw file, not the page that shows it" },
  ],
  [/^GGUF/, { title: "a GGUF file", advice: EXPORT }],
  [/^.{4}\0{4}\{"/s, { title: "a safetensors file, which has weights but no graph", advice: EXPORT }],
  [/^\x89HDF/, { title: "an HDF5 file", advice: EXPORT }],
  [/^(\x89PNG|\xff\xd8\xff)/, { title: "an image" }],
];

const ZIP: Format = {
  title: "a zip archive, perhaps a PyTorch checkpoint",
  advice: `Unpack it, or ${EXPORT.replace("E", "e")}`,
};
const ONNX: Format = { title: "an ONNX model", backend: "onnx" };

const EXTENSIONS: Readonly<Record<string, BackendName>> = {
  ".onnx": "onnx",
  ".ort": "onnx",
  ".tflite": "tflite",
  ".param": "ncnn",
  ".mnn": "mnn",
  ".tnnproto": "tnn",
  ".pdmodel": "paddle",
  ".nb": "paddle-lite",
  ".ms": "mindspore",
  ".mindir": "mindspore",
  ".xml": "openvino",
  ".dlc": "qnn",
  ".rknn": "rknn",
  ".om": "ascend",
};

function textOf(head: Uint8Array): string {
  return String.fromCharCode(...head.subarray(0, HEAD_BYTES));
}

export function isOrtFormat(head: Uint8Array): boolean {
  return textOf(head).startsWith("ORTM", 4);
}

/** ONNX has no signature, but starts with its IR version and then another of ModelProto's fields. */
function looksLikeOnnx([tag, irVersion, nextTag]: Uint8Array): boolean {
  return (
    tag === 0x08 &&
    irVersion > 0 &&
    irVersion < 0x80 &&
    [0x12, 0x1a, 0x22, 0x28, 0x32, 0x3a, 0x42, 0x72].includes(nextTag)
  );
}

export function formatByContent(head: Uint8Array): Format | undefined {
  const text = textOf(head);
  return SIGNATURES.find(([pattern]) => pattern.test(text))?.[1] ?? (looksLikeOnnx(head) ? ONNX : undefined);
}

export function detectFormat(head: Uint8Array, name: string): Format | undefined {
  const extension = name.match(/\.[^./]+$/)?.[0].toLowerCase() ?? "";
  const backend = EXTENSIONS[extension];
  // A .dlc file is a zip archive too.
  if (extension !== ".dlc" && textOf(head).startsWith("PK\x03\x04")) return ZIP;
  return formatByContent(head) ?? (backend && { title: `a ${extension} model`, backend });
}
