import { url } from "../../base/builtins.ts";
import {
  checkChoice,
  checkOptions,
  checkPath,
  checkRecord,
  checkText,
  hrefOf,
  ifGiven,
  lengthOfList,
  listOf,
  mapList,
} from "../../base/check.ts";
import { invalid, messageOf, show } from "../../base/error.ts";
import { onDemand } from "../../base/on-demand.ts";
import { kindOf, sizeIfBuffer } from "../tensor/arrays.ts";
import { checkDType, type DType } from "../tensor/dtype.ts";
import { checkShape } from "../tensor/shape.ts";
import type { HubName } from "./hub/name.ts";
import { checkOnProgress, type OnProgress } from "./progress.ts";
import type { Source } from "./source.ts";

/**
 * A path, a `file:`, `http:` or `https:` URL, `hf://OWNER/NAME[@REVISION]/FILE`, or the file's bytes.
 *
 * The path may be a folder that has one model in it, or one level down. A URL's `user:password@` is sent as Basic
 * authentication, and does not follow a redirect to another origin. No message shows a URL's password or query.
 */
export type ModelFile = string | URL | ArrayBufferLike | ArrayBufferView;

/** What a call takes as a model: one file, a structure file and its weights, or a Model. See docs/models.md. */
export type ModelSource = ModelFile | readonly [ModelFile, ModelFile] | Model;

/** What an input or output must be. Every run must obey it, and one that contradicts the file fails the load. */
export interface TensorDeclaration {
  /** Narrows the file's shape, or gives one if the file has none. -1 leaves an axis as the file has it. */
  readonly shape?: readonly number[];
  readonly dtype?: DType;
  /** The layout, for a format that stores none. A feed that is marked with another layout is then converted. */
  readonly layout?: "NCHW" | "NHWC";
}

/** Tensors are declared by name, or all of them in the model's order. */
export type TensorDeclarations = readonly TensorDeclaration[] | Readonly<Record<string, TensorDeclaration>>;

/** Options of a `Model`. */
export interface ModelOptions {
  /** Declares inputs by name, or all of them in an array. */
  inputs?: TensorDeclarations;
  /** Declares outputs in the same way. */
  outputs?: TensorDeclarations;
  /** The files that the model refers to, by the names that it uses. Those beside a model on disk need no entry. */
  externalData?: Readonly<Record<string, ModelFile>>;
  /**
   * Each load checks the model against this digest, in hexadecimal, and throws `INVALID_MODEL` if it differs. A model
   * of several files needs a digest for each: the first file, the second, and then any external data in the order of
   * their names.
   */
  sha256?: string | readonly string[];
}

export type Location =
  | { readonly path: string }
  | { readonly url: URL; readonly onProgress?: OnProgress }
  | { readonly hub: HubName; readonly onProgress?: OnProgress }
  | { readonly bytes: Uint8Array }
  | { readonly source: Source };

export interface ModelParts {
  readonly files: readonly Location[];
  readonly externalData: readonly (readonly [name: string, file: Location])[];
  readonly inputs: TensorDeclarations | undefined;
  readonly outputs: TensorDeclarations | undefined;
  /** The files have not been checked against these yet. */
  readonly sha256?: readonly string[];
}

const MOST_DECLARATIONS = 65_536;

/** The web's two schemes also count after spaces and with a slash missing, as they do in `new URL`. */
const URL_START = /^(?:[a-z][a-z\d+.-]+:\/\/|\s*https?:\/)/i;

const hubNames: () => typeof import("./hub/name.ts") = onDemand(import.meta.url, () => require("./hub/name.ts"));

function locateUrl(text: string): Location {
  if (/^hf:/i.test(text)) return { hub: hubNames().readHubName(text) };
  // A host's own error would quote it.
  if (!URL.canParse(text))
    throw invalid('Cannot use the model\'s URL: it is not valid. A password must have its "/", "?" and "#" escaped');
  try {
    const address = new URL(text);
    if (address.protocol === "file:") return { path: checkText(url().fileURLToPath(address), "Its path") };
    if (address.protocol === "http:" || address.protocol === "https:") return { url: address };
    throw new Error(`it must be file:, http:, https: or hf:, not ${address.protocol}`);
  } catch (error) {
    throw invalid(`Cannot use the model's URL: ${messageOf(error)}`);
  }
}

function locate(file: unknown): Location {
  const href = hrefOf(file);
  if (href) return locateUrl(href);
  if (typeof file === "string") {
    return URL_START.test(file) ? locateUrl(file) : { path: checkPath(file, "A model's path") };
  }
  const size = sizeIfBuffer(file);
  if (size === undefined && !ArrayBuffer.isView(file))
    throw invalid(`A model must be a path, a URL, bytes or a pair of them, got ${show(file)}`);
  try {
    if (size !== undefined) return { bytes: new Uint8Array(file as ArrayBuffer, 0, size) };
    // Past any of the view's own properties.
    const read = (key: string) => Reflect.get(kindOf(file) ? Uint8Array.prototype : DataView.prototype, key, file);
    return { bytes: new Uint8Array(read("buffer"), read("byteOffset"), read("byteLength")) };
  } catch {
    throw invalid("The model's bytes are in a buffer that was detached or resized");
  }
}

function checkDeclaration(value: unknown): TensorDeclaration {
  const { shape, dtype, layout } = checkOptions(value, ["shape", "dtype", "layout"], "A declaration");
  return {
    shape: ifGiven(shape, (given) => checkShape(given, "A declared shape", -1)),
    dtype: ifGiven(dtype, checkDType),
    layout: ifGiven(layout, (given) => checkChoice(given, ["NCHW", "NHWC"], "A declared layout")),
  };
}

function checkDeclarations(value: unknown): TensorDeclarations {
  if (Array.isArray(value)) return mapList(value, "Declarations", checkDeclaration, MOST_DECLARATIONS);
  return Object.fromEntries(
    Object.entries(checkRecord(value, "Declarations")).map(([name, entry]) => [name, checkDeclaration(entry)]),
  );
}

function checkDigests(value: unknown): string[] {
  const check = (digest: unknown): string => {
    if (typeof digest === "string" && /^[\da-f]{64}$/i.test(digest)) return digest.toLowerCase();
    throw invalid(`sha256 must be 64 hexadecimal digits, or an array of such, got ${show(digest)}`);
  };
  return Array.isArray(value) ? listOf(check)(value, "sha256") : [check(value)];
}

const parts = new WeakMap<object, ModelParts>();

/** Unlike `instanceof`, this is false for a Proxy of one, and for whatever only has its prototype. */
export function isModel(value: unknown): value is Model {
  return parts.has(value as object);
}

export function toModel(source: ModelSource): Model {
  return isModel(source) ? source : new Model(source);
}

export function partsOf(model: Model): ModelParts {
  return parts.get(model) as ModelParts;
}

/** Checks a caller's `onProgress`, and has it told of these files' downloads. */
export function withProgress(model: ModelParts, listener: unknown): ModelParts {
  const onProgress = checkOnProgress(listener);
  const watched = (file: Location) => ("url" in file || "hub" in file ? { ...file, onProgress } : file);
  const externalData = model.externalData.map(([name, file]) => [name, watched(file)] as const);
  return { ...model, files: model.files.map(watched), externalData };
}

/**
 * A model's files, with declarations, external data or a digest. Making one reads nothing, and it can be opened many
 * times. Paths are made absolute at once. Bytes are not copied, and must not change while an interpreter loads them.
 *
 * @throws `INVALID_ARGUMENT` if the source or an option is malformed.
 * @example
 * ```ts
 * const source = new Model("encoder.onnx", { inputs: { ids: { shape: [1, 128], dtype: "int64" } } });
 * await using model = await Interpreter.open(source);
 * ```
 */
export class Model {
  readonly #parts: ModelParts;

  constructor(source: ModelFile | readonly [ModelFile, ModelFile], options?: ModelOptions) {
    const given = checkOptions(options, ["inputs", "outputs", "externalData", "sha256"], "Model");
    const count = Array.isArray(source) ? lengthOfList(source, "A pair of model files") : 2;
    if (count !== 2) throw invalid(`A pair of model files must have 2 entries, got ${count}`);
    const external = Object.entries(checkRecord(given.externalData ?? {}, "externalData"));
    this.#parts = {
      files: Array.isArray(source) ? [locate(source[0]), locate(source[1])] : [locate(source)],
      externalData: external.map(([name, file]) => [checkText(name, "A name in externalData"), locate(file)]),
      inputs: ifGiven(given.inputs, checkDeclarations),
      outputs: ifGiven(given.outputs, checkDeclarations),
      sha256: ifGiven(given.sha256, checkDigests),
    };
    parts.set(this, this.#parts);
  }

  /** The absolute path of the only file, or of the structure file. It is undefined for bytes or a download. */
  get path(): string | undefined {
    return this.#pathOf(0);
  }

  /** The absolute path of the second file of a pair. */
  get weightsPath(): string | undefined {
    return this.#pathOf(1);
  }

  #pathOf(index: number): string | undefined {
    const file = this.#parts.files[index];
    return file && "path" in file ? file.path : undefined;
  }
}
