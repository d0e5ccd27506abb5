// Labels that come one a line: bare, numbered, after a WordNet id, or in a table.
import { show, TenonError } from "../../base/error.ts";

const MOST_CLASSES = 1_000_000;
const LONGEST_LINE = 65_536;
const NUMBERED = /^(\d+)(\s*[:,;=\t]\s*|[.)]?\s+)(.*)$/s;
const SYNSET = /^n\d{8}[\s,:]+/;
const NUMBER_COLUMN = /^(class|label|category)?[ _]?(id|idx|index|number)$/i;
const LABEL_COLUMN = /^((class|label|category|sign|display)?[ _]?name|class|label|category)$/i;

/** Classes that no entry names are "". */
export function byIndex(entries: [index: string, label: string][]): string[] {
  const labels: string[] = [];
  for (const [index, label] of entries) {
    // pandas writes "1.0" in a column that ever had a gap.
    if (!/^\d+(\.0+)?$/.test(index) || Number(index) >= MOST_CLASSES)
      throw new Error(`${show(index)} is not a class number from 0 to ${MOST_CLASSES - 1}`);
    if (Number(index) in labels) throw new Error(`class ${Number(index)} is named twice`);
    labels[Number(index)] = label;
  }
  return Array.from(labels, (label) => label ?? "");
}

function unquote(label: string): string {
  const [, quote, inner] = /^(["'])(.*)\1,?$/s.exec(label) ?? [];
  return quote ? inner.replaceAll(quote + quote, quote) : label;
}

function cellsOf(line: string, separator: string): string[] {
  const cell = new RegExp(`(?:^|${separator}) *("(?:[^"]|"")*"|[^${separator}]*)`, "g");
  return Array.from(` ${line}`.matchAll(cell), ([, text]) => unquote(text.trim()));
}

/** Undefined unless one of the first lines is a CSV header that names a column of numbers and one of labels. */
function fromTable(lines: string[]): string[] | undefined {
  for (const [at, line] of lines.slice(0, 10).entries()) {
    const separator = /[,;\t]/.exec(line)?.[0] ?? ",";
    const header = cellsOf(line, separator);
    const [number, label] = [NUMBER_COLUMN, LABEL_COLUMN].map((name) => header.findIndex((cell) => name.test(cell)));
    if (number < 0 || label < 0) continue;
    const rows = lines.slice(at + 1).map((row) => cellsOf(row, separator));
    return byIndex(rows.filter((row) => row.some(Boolean)).map((row) => [row[number] ?? "", row[label] ?? ""]));
  }
  return undefined;
}

/** Undefined unless the lines start with class numbers, as "20 km/h" and "1 euro", "2 euro" do not. */
function fromNumberedLines(lines: string[]): string[] | undefined {
  const matches = lines.filter(Boolean).map((line) => NUMBERED.exec(line));
  if (!matches.every((match) => match !== null)) return undefined;
  const entries = matches.map(([, index, , label]): [string, string] => [index, unquote(label)]);
  const countsUp = entries.some(([index]) => Number(index) <= 1);
  const isDense = entries.every(([index]) => Number(index) <= 2 * entries.length);
  const namesDiffer = new Set(entries.map(([, label]) => label)).size > 0.75 * entries.length;
  const isPunctuated = matches.every(([, , separator]) => /[^ ]/.test(separator));
  // Labels such as "1,000 won" and "4:3" only seem to start with an index.
  const splitsNumbers = lines.filter(Boolean).every((line) => /^\d+[,:]\d/.test(line));
  return countsUp && (isDense ? isPunctuated || namesDiffer : isPunctuated && !splitsNumbers)
    ? byIndex(entries)
    : undefined;
}

function linesOf(text: string): string[] {
  // Python's csv module ends lines with CR CR LF on Windows.
  const lines = text.trimEnd().split(/\r{0,4}\n|\r/, MOST_CLASSES + 1);
  if (lines.length > MOST_CLASSES) throw new TenonError("LIMIT_EXCEEDED", `it has more than ${MOST_CLASSES} lines`);
  const long = lines.findIndex(({ length }) => length > LONGEST_LINE);
  if (long >= 0) throw new TenonError("LIMIT_EXCEEDED", `line ${long + 1} has more than ${LONGEST_LINE} characters`);
  return lines.map((line) => line.trim());
}

export function fromLines(text: string): string[] {
  if (text.trim() === "") return [];
  const lines = linesOf(text);
  if (lines.some((line, at) => /^item\s*\{/.test(line) || (line === "item" && lines[at + 1]?.startsWith("{"))))
    throw new Error("it is a TensorFlow label map, which is not read; save its names one a line");
  const hasHeader = lines.length > 2 && /[,;\t]/.test(lines[0]) && /^[01][,;\t]/.test(lines[1]);
  const labels =
    fromTable(lines) ??
    fromNumberedLines(lines) ??
    (hasHeader ? fromNumberedLines(lines.slice(1)) : undefined) ??
    lines;
  // A background class has no WordNet id.
  const areSynsets = labels.slice(labels.length > 1 ? 1 : 0).every((label) => label === "" || SYNSET.test(label));
  return areSynsets ? labels.map((label) => label.replace(SYNSET, "")) : labels;
}
