// Label files, in the forms that people save them.
import { FAILSAFE_SCHEMA, load } from "js-yaml";
import { fs } from "../../base/builtins.ts";
import { isRecord } from "../../base/check.ts";
import { fileProblemOf, invalid, messageOf, show, TenonError } from "../../base/error.ts";
import { pathOf } from "../../base/local-path.ts";
import { decodeText } from "../../base/text.ts";
import { bytesOf, isBytes } from "../tensor/arrays.ts";
import { byIndex, fromLines } from "./lines.ts";

/** The limit counts bytes, or a string's UTF-16 units. */
const LONGEST_FILE = 1 << 25;
/** A list or a mapping, perhaps assigned to a Python variable. A label such as "[PAD]" does not start one. */
const LITERAL = /^\s*(?:\w+\s*=\s*)?(?=\{\s*["'\d}]|\[\s*["'[{\]])/;
const NAMES_KEY = /^names[ \t]*:/m;
/** It matches a string that is not closed too, and repeats within bounds, to keep its time and its stack small. */
const STRING = /"(?:[^"\\\n]+|\\.){0,65536}"?|'((?:[^'\\\n]+|\\.){0,65536})('?)/g;

/** Python's dicts and lists are YAML too, once a string with escapes is in double quotes. */
function pythonToYaml(text: string): string {
  return text.replace(STRING, (literal, inner: string, closer?: string) =>
    closer && inner.includes("\\")
      ? `"${inner.replace(/\\.|"/g, (part) => (part === "\\'" ? "'" : part === '"' ? '\\"' : part))}"`
      : literal,
  );
}

/** The schema keeps labels such as `no` and `007` as text. */
function loadYaml(text: string): unknown {
  try {
    return load(text, { schema: FAILSAFE_SCHEMA });
  } catch (error) {
    throw new Error(`it is not valid JSON, YAML or Python: ${messageOf(error).split("\n")[0].slice(0, 200)}`);
  }
}

function fromStructure(root: unknown): string[] {
  const list = isRecord(root) ? (root.id2label ?? root.names ?? root) : root;
  if (!isRecord(list) && !Array.isArray(list)) throw new Error("it has no list or mapping of labels");
  const entries = Object.entries(list).map(([key, value]): [string, string] => {
    // Keras pairs each label with its WordNet id.
    const label = Array.isArray(value) && value.length === 2 ? value[1] : value;
    if (typeof label !== "string") throw new Error(`${show(key)} has ${show(value)} for a label`);
    return [key, label];
  });
  // PyTorch's class_to_idx is the other way round.
  const isInverse =
    entries.every(([, label]) => /^\d{1,20}$/.test(label)) && entries.some(([key]) => !/^\d+$/.test(key));
  return byIndex(isInverse ? entries.map(([label, index]) => [index, label]) : entries);
}

function checkSize(size: number, what: string): void {
  if (size > LONGEST_FILE)
    throw new TenonError("LIMIT_EXCEEDED", `Cannot read ${what}: a label file has at most ${LONGEST_FILE} bytes`);
}

function parse(content: string | Uint8Array, isStructured: boolean, what: string): string[] {
  checkSize(content.length, what);
  try {
    const text = typeof content === "string" ? content.replace(/^\ufeff/, "") : decodeText(content);
    if (/[\0\ufffd]/.test(text)) throw new Error("it is not UTF-8 or UTF-16 text; save it as UTF-8");
    let labels: string[];
    if (LITERAL.test(text)) labels = fromStructure(loadYaml(pythonToYaml(text.replace(LITERAL, ""))));
    else labels = isStructured || NAMES_KEY.test(text) ? fromStructure(loadYaml(text)) : fromLines(text);
    if (labels.length === 0) throw new Error("it has no labels");
    return labels;
  } catch (error) {
    const code = error instanceof TenonError ? error.code : "INVALID_ARGUMENT";
    throw new TenonError(code, `Cannot read ${what}: ${messageOf(error)}`);
  }
}

/** The labels, by class, in a label file's text or bytes. A class with no label has "". */
export function parseLabels(content: string | Uint8Array): string[] {
  if (typeof content !== "string" && !isBytes(content))
    throw invalid(`parseLabels takes text or bytes, got ${show(content)}`);
  return parse(typeof content === "string" ? content : bytesOf(content), false, "the labels");
}

/** `parseLabels` of a file. */
export function readLabels(file: string | URL): string[] {
  const path = pathOf(file, "readLabels's file");
  const what = `the labels in ${path}`;
  let bytes: Uint8Array;
  try {
    checkSize(fs().statSync(path).size, what);
    bytes = fs().readFileSync(path);
  } catch (error) {
    throw error instanceof TenonError ? error : invalid(`Cannot read ${what}: ${fileProblemOf(error)}`);
  }
  return parse(bytes, /\.(json|ya?ml)$/i.test(path), what);
}
