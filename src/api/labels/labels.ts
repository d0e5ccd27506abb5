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

/**
 * Gives the class names in a label file's text or bytes, by class number. It recognises the form from the content, and
 * names a class that the file leaves out `""`. Bytes are UTF-8, or UTF-16 with a byte-order mark.
 *
 * - If the file opens with a line such as `# our classes`, every such line is a comment. Otherwise `# of legs` is a
 *   class.
 * - A first line such as `name`, `labels` or `Classes:` is a header.
 * - A blank line before the last label is a class named `""`, unless the lines are numbered or all double-spaced.
 * - Labels are trimmed. Where most lines are one character, as for OCR, a line of one space is the class `" "`.
 * - A number that only a space parts from its label is a class number if the numbers count from 0 or 1 and the labels
 *   mostly differ. So `20 km/h`, `Boeing 737` and the pair `Class 1`, `Class 2` stay whole.
 * - In CSV, the labels are in the column `display_name`, `name`, `label` or `class`, and the numbers in `id` or
 *   `index`.
 * - In a label map too, `display_name` wins over `name`.
 *
 * | Form | Example |
 * | --- | --- |
 * | One label a line | `tench` |
 * | All on one line | `cat,dog,bird` |
 * | Numbered | `0 tench`, `0: tench`, `airfield,0` |
 * | With an id or a colour, which is dropped | `n01440764 tench`, `0 0 64 sky` |
 * | CSV with a header | `index,mid,display_name` |
 * | TensorFlow's label map | `item { id: 1 name: "cat" }` |
 * | JSON or Python | `["cat"]`, `{"cat": 0}`, `{0: 'cat'}` |
 * | A JSON or YAML config | Hugging Face's `id2label`, Ultralytics' `names` |
 *
 * An OCR model often has classes that its dictionary leaves out. PaddleOCR's are `["", ...readLabels(path), " "]`.
 *
 * @throws `INVALID_ARGUMENT` if the content has no labels, is not text, or can be read in two ways.
 * @throws `LIMIT_EXCEEDED` if it is over 32 MiB, or has too many lines or too long a line.
 * @example
 * ```ts
 * import { parseLabels } from "tenon/vision";
 *
 * parseLabels("1: cat\n3: dog\n"); // ["", "cat", "", "dog"]
 * ```
 */
export function parseLabels(content: string | Uint8Array): string[] {
  if (typeof content !== "string" && !isBytes(content))
    throw invalid(`parseLabels takes text or bytes, got ${show(content)}`);
  return parse(typeof content === "string" ? content : bytesOf(content), false, "the labels");
}

/**
 * Reads a label file, blocking, and gives its class names as `parseLabels` does.
 *
 * @throws `INVALID_ARGUMENT` if the file cannot be read, and whatever `parseLabels` throws.
 * @example
 * ```ts
 * import { readLabels } from "tenon/vision";
 *
 * const labels = readLabels("labels.txt");
 * ```
 */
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
