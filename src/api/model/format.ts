// Tells a model's format from its first bytes, and failing that from its name.
// biome-ignore-all lint/suspicious/noControlCharactersInRegex: the patterns are over binary data

export const HEAD_BYTES = 256;

export interface SecondFile {
  readonly extension: string;
  /** One that is "usually" needed may be absent or empty. One that "rarely" is, is only looked for on disk. */
  readonly need: "always" | "usually" | "rarely";
  /** Whether the extension follows the first file's own. */
  readonly isAppended?: boolean;
  /** Its name, by that of a first file that has no extension. */
  readonly renamed?: Readonly<Record<string, string>>;
}

export interface Format {
  readonly id: string;
  /** Completes "The file is …". */
  readonly title: string;
  /** Those that read it, the usual one first. Empty for a file that is no model. */
  readonly backends: readonly string[];
  /** With no backend named, a later one stands in for an earlier that is not installed. */
  readonly takesFirstInstalled?: boolean;
  /** A pattern is over the first bytes, read as Latin-1. */
  readonly signature?: RegExp | ((head: Uint8Array) => boolean);
  readonly extensions?: readonly string[];
  readonly second?: SecondFile;
  /** Whether the model says which other files it needs. */
  readonly namesItsFiles?: boolean;
  /** Whether any file is taken for this when its backend is named, since it may look like anything. */
  readonly isOpaque?: boolean;
  readonly advice?: string;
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

/** MNN's FlatBuffer has no identifier. Its root comes first, and has operators and tensor names. */
function looksLikeMnn(head: Uint8Array): boolean {
  if (head.length < 64) return false;
  const view = new DataView(head.buffer, head.byteOffset, head.length);
  const root = view.getUint32(0, true);
  const layout = root >= 24 && root <= 56 ? root - view.getInt32(root, true) : -1;
  if (layout < 4 || layout + 20 > root || layout + view.getUint16(layout, true) !== root) return false;
  return [3, 7].every((field) => view.getUint16(layout + 4 + 2 * field, true) !== 0);
}

function noModel(title: string, signature: RegExp | undefined, advice?: string, extensions?: string[]): Format {
  return { id: "", title, backends: [], signature, advice, extensions };
}

const EXPORT = "Export the model to ONNX first";
const PADDLE_WEIGHTS: SecondFile = {
  extension: ".pdiparams",
  need: "usually",
  renamed: { __model__: "__params__", model: "params" },
};

/** What is often saved in place of a file. */
const FAILED_DOWNLOADS = [
  noModel("a Git LFS pointer", /^version https:\/\/git-lfs/, "Fetch the real file with `git lfs pull`"),
  noModel(
    "a web page",
    /^(\xef\xbb\xbf)?(\s|<\?xml[^>]*>|<!--[^>]*>)*<(!doctype html|html|head>|body>|error>)/i,
    "Download the raw file, not the page that shows it",
  ),
];

/** A signature that comes earlier wins. */
const formats: Format[] = [
  {
    id: "onnx",
    title: "an ONNX model",
    backends: ["onnx", "openvino"],
    signature: looksLikeOnnx,
    extensions: [".onnx"],
    namesItsFiles: true,
  },
  { id: "ort", title: "an ORT-format model", backends: ["onnx"], signature: /^.{4}ORTM/s, extensions: [".ort"] },
  {
    id: "tflite",
    title: "a TensorFlow Lite model",
    backends: ["tflite", "openvino"],
    signature: /^.{4}TFL3/s,
    extensions: [".tflite", ".lite"],
  },
  { id: "ms", title: "a MindSpore Lite model", backends: ["mindspore"], signature: /^.{4}MSL\d/s, extensions: [".ms"] },
  {
    id: "mindir",
    title: "a MindIR model",
    backends: ["mindspore"],
    signature: /^\n[\x01-\x10][\d.]+\x12\tMindSpore/,
    extensions: [".mindir"],
  },
  {
    id: "ncnn",
    title: "an ncnn model",
    backends: ["ncnn"],
    signature: /^((\xef\xbb\xbf)?\s*7767517\s|\xdd\x85\x76\0)/,
    extensions: [".param"],
    second: { extension: ".bin", need: "usually" },
  },
  {
    id: "tnn",
    title: "a TNN model",
    backends: ["tnn"],
    signature: /^(\xef\xbb\xbf)?\s*"1 \d+ 1 (42066247\d\d )?,"/,
    extensions: [".tnnproto"],
    second: { extension: ".tnnmodel", need: "always" },
  },
  {
    id: "ir",
    title: "an OpenVINO model",
    backends: ["openvino"],
    signature: /^(\xef\xbb\xbf)?\s*(<\?xml[^>]*>\s*)?<net\s/,
    extensions: [".xml"],
    second: { extension: ".bin", need: "usually" },
  },
  {
    id: "paddle",
    title: "a Paddle model",
    backends: ["paddle", "openvino"],
    signature: /^\n[\x80-\xff]{0,4}[\0-\x7f]\x08\0\x10(\xff{9}\x01|\0)/,
    extensions: [".pdmodel"],
    second: PADDLE_WEIGHTS,
  },
  {
    id: "paddle-json",
    title: "a Paddle 3 model",
    backends: ["paddle"],
    signature: /^(\xef\xbb\xbf)?\s*\{\s*"base_code"\s*:\s*\{\s*"magic"\s*:\s*"pir"/,
    second: PADDLE_WEIGHTS,
  },
  {
    id: "paddle-lite",
    title: "a Paddle Lite model",
    backends: ["paddle-lite"],
    signature: /^[\x01\x02]\0(v\d[\w.-]+|[\da-f]{7,15})\0/,
    extensions: [".nb"],
  },
  {
    id: "binary",
    title: "a QNN context binary",
    backends: ["qnn"],
    signature: /^\0{3}[\x01-\x04]\0{3}[\0-\x08]\0{7}\x01/,
  },
  {
    id: "dlc",
    title: "a DLC model",
    backends: ["snpe", "qnn"],
    takesFirstInstalled: true,
    signature: /^PK\x03\x04.{26}(dlc\.metadata|model\.params|model[\x01P])/s,
    extensions: [".dlc"],
  },
  { id: "library", title: "a native library", backends: ["qnn"], signature: /^\x7fELF/, extensions: [".so"] },
  { id: "rknn", title: "an RKNN model", backends: ["rknn"], signature: /^RKNN/, extensions: [".rknn"] },
  { id: "om", title: "an Ascend model", backends: ["ascend"], signature: /^IMOD/, extensions: [".om"] },
  {
    id: "mnn",
    title: "an MNN model",
    backends: ["mnn"],
    signature: looksLikeMnn,
    extensions: [".mnn"],
    second: { extension: ".weight", need: "rarely", isAppended: true },
  },
  { id: "offline", title: "an NNRt device's offline model", backends: ["nnrt"], isOpaque: true },
  noModel("a model's weights", /^[\x02\x04]\0\xbc\xfa/, "Open its structure file, which finds them", [
    ".tnnmodel",
    ".pdiparams",
  ]),
  ...FAILED_DOWNLOADS,
  {
    id: "task",
    title: "a MediaPipe task bundle",
    backends: [],
    signature: /^\0{0,4}PK\x03\x04.{26}([\w.-]+\.(tflite|task)|TF_LITE)/s,
  },
  noModel("a GGUF file", /^GGUF/, EXPORT),
  noModel("a safetensors file, which has weights but no graph", /^.{4}\0{4}\{"/s, EXPORT),
  noModel("an HDF5 file", /^\x89HDF/, EXPORT),
  noModel("an image", /^(\x89PNG|\xff\xd8\xff)/),
];

const ZIP = noModel(
  "a zip archive, perhaps a PyTorch checkpoint",
  undefined,
  `Unpack it, or ${EXPORT.replace("E", "e")}`,
);

export function addFormat(format: Format): void {
  formats.push(format);
}

function matchContent(among: readonly Format[], head: Uint8Array): Format | undefined {
  const text = String.fromCharCode(...head.subarray(0, HEAD_BYTES));
  return among.find(({ signature }) => (signature instanceof RegExp ? signature.test(text) : signature?.(head)));
}

/** Raw weights have no signature, so this is all that can be told of them. */
export function detectFailedDownload(head: Uint8Array): Format | undefined {
  return matchContent(FAILED_DOWNLOADS, head);
}

/** With a backend named, what neither the content nor the name settles is taken as that backend's. */
export function detectFormat(head: Uint8Array, name: string, backend?: string): Format | undefined {
  const opaque = formats.find(({ isOpaque, backends }) => isOpaque && backends[0] === backend);
  if (opaque) return opaque;
  const byContent = matchContent(formats, head);
  if (byContent) return byContent;
  const extension = name.match(/\.[^./]+$/)?.[0].toLowerCase() ?? "";
  const possible = backend ? formats.filter(({ backends }) => backends.includes(backend)) : formats;
  const byName = possible.find(({ extensions }) => extensions?.includes(extension));
  // A DLC file is a zip archive too.
  const isZip = String.fromCharCode(...head.subarray(0, 4)) === "PK\x03\x04";
  const dlc = isZip && backend && possible.find(({ id }) => id === "dlc");
  if (dlc) return dlc;
  if (isZip && !backend && byName?.id !== "dlc") return ZIP;
  return byName ?? (backend ? possible.find(({ backends }) => backends[0] === backend) : undefined);
}
