// Labels that come one a line, or all on one.
import { TenonError } from "../../base/error.ts";
import { ambiguous, CONCEPT_ID, MOST_CLASSES } from "./classes.ts";
import { fromNumberedLines } from "./numbered.ts";
import { fromPlainList } from "./plain-list.ts";
import { cellsOf, fromTable, isLabelHeading, separatorOf, unquote } from "./table.ts";

const LONGEST_LINE = 65_536;
/** "# 5" is the class "#" and its number. */
const COMMENT = /^(?:#+|\/\/|;)\s+(?!\d+$)\S/;
const SPECIAL_TOKEN = /^(?:<[^<>\s]+>|\[[A-Z]+\])$/;
const COLOUR = String.raw`\d{1,3}(?:[\s,;]{1,8}\d{1,3}){2}`;
const ID_PREFIX = new RegExp(String.raw`^${CONCEPT_ID}[\s,:;]+(?=\S)`);
/** What every line may have beside its label: a list's dash, or a colour before it or after, as CVAT writes too. */
const TRIMMINGS = [
  /^[-*] +/,
  new RegExp(String.raw`^${COLOUR}[\s,;]+(?=\p{L})`, "u"),
  new RegExp(String.raw`(?<=[^\s,:;])[\s,:;]+${COLOUR}(?::[^:]*:[^:]*)?$`),
];

function linesOf(text: string): string[] {
  const end = text.trimEnd().length;
  // A dictionary's last classes may be white space.
  const blankClasses = /^[^\S\r\n]*((?:\r{0,4}\n[^\S\r\n](?![^\r\n])|\r[^\S\r\n](?![^\r\n])){0,32})/.exec(
    text.slice(end),
  );
  // Python's csv module ends lines with CR CR LF on Windows.
  const lines = (text.slice(0, end) + blankClasses?.[1]).split(/\r{0,4}\n|\r/, MOST_CLASSES + 1);
  if (lines.length > MOST_CLASSES) throw new TenonError("LIMIT_EXCEEDED", `it has more than ${MOST_CLASSES} lines`);
  const long = lines.findIndex(({ length }) => length > LONGEST_LINE);
  if (long >= 0) throw new TenonError("LIMIT_EXCEEDED", `line ${long + 1} has more than ${LONGEST_LINE} characters`);
  return lines;
}

/** An OCR model's characters, or a vocabulary that opens with a token such as `<blank>`. */
function isDictionary(lines: string[]): boolean {
  const filled = lines.map((line) => line.trim()).filter(Boolean);
  return SPECIAL_TOKEN.test(filled[0] ?? "") || 2 * filled.filter((line) => /^.$/su.test(line)).length > filled.length;
}

/** Only a file that opens with a comment has comments. Each takes the blank lines and rules of `#` around it along. */
function withoutComments(lines: string[]): string[] {
  const opening = lines.findIndex((line) => /[^\s#]/.test(line));
  if (opening < 0 || !COMMENT.test(lines[opening].trim())) return lines;
  const isRule = isDictionary(lines.filter((line) => !COMMENT.test(line))) ? /^(?:##+)?$/ : /^(?:#.*)?\s*$/;
  const kept: string[] = [];
  let isAfterComment = false;
  for (const line of lines.slice(opening)) {
    const isComment = COMMENT.test(line.trim());
    if (isComment) while (kept.length > 0 && isRule.test(kept[kept.length - 1])) kept.pop();
    isAfterComment = isComment || (isAfterComment && isRule.test(line));
    if (!isAfterComment) kept.push(line);
  }
  return kept;
}

/** A list that is cut out of a program has these, and so has a spreadsheet with empty columns. */
function withoutLastCommas(lines: string[]): string[] {
  const filled = lines.map((line) => line.trim()).filter(Boolean);
  const haveCommas =
    filled.length > 1 && filled[0].length > 1 && filled.slice(0, -1).every((line) => /[,;]$/.test(line));
  return haveCommas ? lines.map((line) => line.trim().replace(/(?<![,;])[,;]+$/, "")) : lines;
}

function withoutTrimmings(lines: string[]): string[] {
  return TRIMMINGS.reduce(
    (rest, trimming) =>
      rest.every((line) => line.trim() === "" || trimming.test(line.trim()))
        ? rest.map((line) => line.trim().replace(trimming, ""))
        : rest,
    lines,
  );
}

/** A background class has no id, and Places365's hybrid list has them for ImageNet's classes alone. */
function withoutIds(labels: string[]): string[] {
  const haveIds = 2 * labels.filter((label) => ID_PREFIX.test(label)).length >= labels.filter(Boolean).length;
  return haveIds
    ? labels.map((label) => (ID_PREFIX.test(label) ? unquote(label.replace(ID_PREFIX, "")) : label))
    : labels;
}

/** The labels of a file that has only this line. */
function splitRow(line: string): string[] {
  const separator = separatorOf(line);
  const remedy = "put each on a line of its own";
  if (!separator) {
    if (line.split(/\s+/).length > 4) throw ambiguous(line, "several", remedy);
    return [line];
  }
  const cells = cellsOf(line.replace(/\t+/g, "\t"), separator);
  while (cells.at(-1) === "") cells.pop();
  const isOneNumberedLabel = cells.length === 2 ? /^[01](?:$|[: ])/.test(cells[0]) : /^0[: ]/.test(cells[0]);
  if (cells.length === 0 || (isOneNumberedLabel && !/^\d/.test(cells[1] ?? "0"))) return [line];
  // ImageNet's labels are like "tench, Tinca tinca".
  if (line === `${cells[0]}, ${cells[1]}` && cells.some((cell) => cell.includes(" ")))
    throw ambiguous(line, "two", remedy);
  return cells;
}

export function fromLines(text: string): string[] {
  // Excel names a CSV file's separator in a line of its own.
  let lines = withoutComments(linesOf(text.replace(/^sep=.\r?\n/, "")));
  const filled = lines.filter((line) => line.trim() !== "");
  if (filled.length === 0) return [];
  const row = filled.length === 1 ? splitRow(filled[0].trim()) : [];
  if (row.length > 1) lines = row;
  const table = fromTable(lines);
  if (table) return withoutIds(table);
  lines = withoutIds(withoutTrimmings(withoutLastCommas(lines)));
  const numbered = fromNumberedLines(lines);
  if (numbered) return withoutIds(numbered);
  if (!isDictionary(lines) || isLabelHeading(lines[0].trim())) return fromPlainList(lines);
  return lines.map((line) => (line.length === 1 ? line : line.trimEnd()));
}
