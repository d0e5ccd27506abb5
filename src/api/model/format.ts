// Tells a model's format from its first bytes, and failing that from its name. The backends add the formats.
// biome-ignore-all lint/suspicious/noControlCharactersInRegex: the patterns are over binary data

import { withSlashes } from "../../base/system.ts";
import type { MetadataReader } from "./metadata/statement.ts";
import { HEAD_BYTES } from "./source.ts";

/** A file that holds a model's weights, beside the one that holds its structure. */
export interface SecondFile {
  readonly extension: string;
  /** One that is "usually" needed may be absent or empty. One that "rarely" is, is only looked for on disk. */
  readonly need: "always" | "usually" | "rarely";
  /** The extension replaces this end of the first file's name. By default it replaces that file's extension. */
  readonly replaces?: RegExp;
  /** This gives its name by that of a first file that has no extension. */
  readonly renamed?: Readonly<Record<string, string>>;
}

/** A kind of file, as the backend that owns it describes it. */
export interface FormatDefinition {
  readonly id: string;
  /** It completes "The file is …". */
  readonly title: string;
  /** This recognises a file by up to 256 of its first bytes. A pattern reads them as Latin-1. */
  readonly signature?: RegExp | ((head: Uint8Array) => boolean);
  /** Other files start this way too, so it counts only together with an extension or a named backend. */
  readonly weakSignature?: RegExp;
  /** These are in lower case, each with its dot. */
  readonly extensions?: readonly string[];
  readonly second?: SecondFile;
  /** With no backend named, a later one that reads the format stands in for an earlier that is not installed. */
  readonly takesFirstInstalled?: boolean;
  /** The file is ONNX, which names the other files that it needs. */
  readonly namesItsFiles?: boolean;
  /** The file can look like anything, so every file is taken for one when its backend is named. */
  readonly isOpaque?: boolean;
  /**
   * A folder's model is found by its "extension" by default. "content" also tries the files whose names say nothing,
   * "both" needs the extension and the signature, and "never" passes the format over.
   */
  readonly foundInFolderBy?: "extension" | "content" | "both" | "never";
  /** This names the file that holds the same graph in another form, which a folder's search then passes over. */
  readonly twinOf?: (file: string) => string;
  /** This reads what a file says of itself, whichever backend has loaded it. */
  readonly readMetadata?: MetadataReader;
  /** This gives the files in which a vendor finds the weights by itself. */
  readonly findLooseWeights?: (file: string) => string[];
  /** This names those files from the model's folder, before they are there. A name that ends in "/" is a folder. */
  readonly nameLooseWeights?: (file: string) => string[];
  /** A file that has advice is no model, and the advice says what to do instead. */
  readonly advice?: string;
}

export interface Format extends FormatDefinition {
  /** These backends read it, the usual one first. A file that is no model has none. */
  readonly backends: readonly string[];
}

function noModel(title: string, signature: RegExp, advice?: string): Format {
  return { id: "", title, backends: [], signature, advice };
}

const EXPORT = "Export the model to ONNX first";

/** These are often saved in place of a file. */
const FAILED_DOWNLOADS = [
  noModel("a Git LFS pointer", /^version https:\/\/git-lfs/, "Fetch the real file with `git lfs pull`"),
  noModel(
    "a web page",
    /^(\xef\xbb\xbf)?(\s|<\?xml[^>]*>|<!--[^>]*>)*<(!doctype html|html|head>|body>|error>)/i,
    "Download the raw file, not the page that shows it",
  ),
];

export const TASK_BUNDLE: Format = noModel(
  "a MediaPipe task bundle",
  /^\0{0,4}PK\x03\x04.{26}([\w.-]+\.(tflite|task)|TF_LITE)/s,
);

/** These are often taken for models. A backend that does read one comes first. */
const LOOKALIKES = [
  TASK_BUNDLE,
  noModel("a GGUF file", /^GGUF/, EXPORT),
  noModel("a safetensors file, which has weights but no graph", /^.{4}\0{4}\{"/s, EXPORT),
  noModel("an HDF5 file", /^\x89HDF/, EXPORT),
  noModel("an image", /^(\x89PNG|\xff\xd8\xff)/),
  noModel("a zip archive, perhaps a PyTorch checkpoint", /^PK\x03\x04/, "Unpack it, or export the model to ONNX first"),
];

/** A signature that comes earlier wins. */
const formats: Format[] = [];
/** Each list is also its format's `backends`. */
const readersById = new Map<string, string[]>();

function readersOf(id: string): string[] {
  if (!readersById.has(id)) readersById.set(id, []);
  return readersById.get(id) as string[];
}

/** `alsoReads` has the ids of other backends' formats, which may be added later. */
export function addFormats(backend: string, own: readonly FormatDefinition[], alsoReads: readonly string[]): void {
  for (const format of own) {
    if (!format.advice) readersOf(format.id).unshift(backend);
    formats.push({ ...format, backends: readersOf(format.id) });
  }
  for (const id of alsoReads) readersOf(id).push(backend);
}

export function allFormats(): readonly Format[] {
  return formats;
}

/** Describes the second file of a pair, which people open by mistake. */
export function weightsFormat(extension: string, signature?: RegExp): FormatDefinition {
  const advice = "Open its structure file, which finds them";
  return { id: extension, title: "a model's weights", signature, extensions: [extension], advice };
}

function extensionOf(name: string): string {
  return (
    withSlashes(name)
      .match(/\.[^./]+$/)?.[0]
      .toLowerCase() ?? ""
  );
}

/** Gives the formats whose second file can have this name. */
export function formatsWithWeightsIn(name: string): Format[] {
  return formats.filter(({ second }) => second?.extension.toLowerCase() === extensionOf(name));
}

function matchContent(among: readonly Format[], head: Uint8Array): Format | undefined {
  const text = String.fromCharCode(...head);
  return among.find(({ signature }) =>
    signature instanceof RegExp ? signature.test(text) : signature?.(head.slice()),
  );
}

/** Raw weights have no signature, so this is all that can be told of them. */
export function detectFailedDownload(head: Uint8Array): Format | undefined {
  return matchContent(FAILED_DOWNLOADS, head);
}

/** With a backend named, what neither the content nor the name settles is taken as that backend's. */
export function detectFormat(start: Uint8Array, name: string, backend?: string): Format | undefined {
  const head = start.subarray(0, HEAD_BYTES);
  const named = formats.filter(({ backends }) => backend !== undefined && backends.includes(backend));
  const certain = named.find(({ isOpaque }) => isOpaque) ?? matchContent([...named, ...FAILED_DOWNLOADS], head);
  if (certain) return certain;

  const allowsContent = ({ signature, weakSignature }: Format) =>
    weakSignature?.test(String.fromCharCode(...head)) ?? !signature;
  const byName = (backend ? named : formats).find(({ extensions }) => extensions?.includes(extensionOf(name)));
  const likely = byName && allowsContent(byName) ? byName : undefined;
  return (
    (backend ? likely : undefined) ??
    matchContent(formats, head) ??
    likely ??
    named.find(allowsContent) ??
    matchContent(LOOKALIKES, head) ??
    byName ??
    named.find(({ backends }) => backends[0] === backend) ??
    named[0]
  );
}
