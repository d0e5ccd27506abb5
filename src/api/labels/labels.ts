// Label files, in the forms that people save them.
import { fs } from "../../base/builtins.ts";
import { fileProblemOf, invalid, messageOf, show, TenonError } from "../../base/error.ts";
import { pathOf } from "../../base/local-path.ts";
import { decodeText } from "../../base/text.ts";
import { bytesOf, isBytes } from "../tensor/arrays.ts";
import { fromLabelMap, LABEL_MAP } from "./label-map.ts";
import { fromLines } from "./lines.ts";
import { fromLiteral, fromYaml, hasYamlKey } from "./structure.ts";

/** The limit counts bytes, or a string's UTF-16 units. */
const LONGEST_FILE = 1 << 25;
/** What is often in a label file's place, and would pass for a list. */
const IMPOSTORS: readonly (readonly [RegExp, string])[] = [
  [/^version https:\/\/git-lfs/, "it is a Git LFS pointer; `git lfs pull` gets the file"],
  [/^```/, "it is in a Markdown fence; delete the lines that start with ```"],
  [/^<(?:!doctype|html|\?xml)\b/i, "it is HTML or XML; download the raw file, or save its labels one a line"],
  [/^\w[^\r\n]*[ =][[{(][ \t]*[\r\n]/, "it is source code; save its list alone, as JSON or one label a line"],
  [/^\d+(?: +\d*\.\d+){4}/, "it has the boxes of one picture; YOLO's labels are in classes.txt or data.yaml"],
];

/** The text from its first line that is neither blank nor starts with `#` or `//`. */
function bodyOf(text: string): string {
  return text.slice(/^[ \t]*(?!\/\/)[^\s#]/m.exec(text)?.index).trim();
}

function fromText(text: string, isStructured: boolean): string[] {
  if (text.trim() === "") return [];
  const body = bodyOf(text);
  if (LABEL_MAP.test(body)) return fromLabelMap(text);
  const literal = fromLiteral(body);
  if (literal) return literal;
  const impostor = IMPOSTORS.find(([start]) => start.test(body));
  if (impostor) throw new Error(impostor[1]);
  return isStructured || hasYamlKey(text) ? fromYaml(text) : fromLines(text);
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
    const labels = fromText(text, isStructured);
    if (!labels.some(Boolean)) throw new Error("it has no labels");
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
