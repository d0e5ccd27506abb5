// Labels in a table with a header, as CSV with commas, semicolons or tabs.
import { show } from "../../base/error.ts";
import { byIndex, isConceptId, mostlyDiffer, WHOLE_NUMBER } from "./classes.ts";

/** A title may take the lines above the header. */
const LATEST_HEADER = 10;
/** These two lists have the likelier headings first. */
const NUMBER_HEADINGS = [
  /^((class|label|category)[ _-]?)?(id|idx|index|number|no\.?)$/i,
  /^(class|label|category|#|)$/i,
];
const LABEL_HEADINGS = [
  /^display[ _-]?names?$/i,
  /^((class|label|category|sign)[ _-]?)?names?$/i,
  /^(class[ _-]?labels?|class(es)?|labels?|category|categories)$/i,
];

export const isLabelHeading = (text: string): boolean => LABEL_HEADINGS.some((heading) => heading.test(text));

export function unquote(label: string): string {
  const [, quote, inner] = /^(["'])(.*)\1,?$/s.exec(label) ?? [];
  return quote ? inner.replaceAll(quote + quote, quote) : label;
}

export function separatorOf(line: string): string | undefined {
  const bare = line.replace(/"[^"]*"/g, "");
  return ["\t", ";", ",", "，"].find((separator) => bare.includes(separator));
}

export function cellsOf(line: string, separator: string): string[] {
  const cell = new RegExp(`(?:^|${separator}) *("(?:[^"]|"")*"|[^${separator}]*)`, "g");
  return Array.from(` ${line}`.matchAll(cell), ([, text]) => unquote(text.trim()));
}

function columnsHeaded(header: string[], headings: RegExp[]): number[] {
  return headings.flatMap((heading) => header.flatMap((cell, column) => (heading.test(cell) ? [column] : [])));
}

function columnsWithWords(rows: string[][]): Set<number> {
  const columns = new Set<number>();
  for (const row of rows)
    for (const [column, cell] of row.entries())
      if (Number.isNaN(Number(cell)) && !isConceptId(cell)) columns.add(column);
  return columns;
}

/** Undefined unless the first line is a header. A table that has no class numbers is in the order of its classes. */
function fromHeaderOn(lines: string[], isFirst: boolean): string[] | undefined {
  const separator = separatorOf(lines[0]);
  if (!separator) return undefined;
  const header = cellsOf(lines[0], separator);
  const [numbered, named] = [NUMBER_HEADINGS, LABEL_HEADINGS].map((headings) => columnsHeaded(header, headings));
  if (![...numbered, ...named].some((column) => header[column] !== "")) return undefined;
  const rows = lines.slice(1).flatMap((line) => {
    const row = line.startsWith("# ") ? [] : cellsOf(line, separator);
    return row.some(Boolean) ? [row] : [];
  });
  if (rows.length === 0) return undefined;

  const number = numbered.find((column) => WHOLE_NUMBER.test(rows[0][column] ?? ""));
  const withWords = columnsWithWords(rows);
  const hasWords = (column: number): boolean => withWords.has(column);
  const others = named.filter((column) => column !== number);
  let label = others.find(hasWords) ?? others.at(0);
  if (number === undefined) {
    const isTable = rows.every((row) => row.length >= (isFirst ? 2 : header.length)) && (isFirst || rows.length > 1);
    if (label === undefined || !isTable) return undefined;
    const labels = rows.map((row) => row[label as number] ?? "");
    if (mostlyDiffer(labels)) return labels;
    throw new Error(`its column ${show(header[label])} repeats its labels; a label file has one row for each class`);
  }
  if (label === undefined) {
    const rest = [...header.keys()].filter((column) => column !== number && header[column] !== "");
    const candidates = rest.length === 1 ? rest : rest.filter(hasWords);
    if (candidates.length !== 1)
      throw new Error(`the header ${show(lines[0])} does not say which column has the labels; call that one "name"`);
    label = candidates[0];
  }
  return byIndex(rows.map((row) => [row[number] ?? "", row[label] ?? ""]));
}

/** Undefined unless one of the first lines is a header that names a column of class numbers or of labels. */
export function fromTable(lines: string[]): string[] | undefined {
  const first = lines.findIndex(Boolean);
  for (let at = first; at < Math.min(first + LATEST_HEADER, lines.length); at++) {
    const labels = fromHeaderOn(lines.slice(at), at === first);
    if (labels) return labels;
  }
  return undefined;
}
