// Lines with a class number before or after the label, and how they are told from labels that have numbers in them.
import { show } from "../../base/error.ts";
import { ambiguous, byIndex, mostlyDiffer } from "./classes.ts";
import { unquote } from "./table.ts";

/** A spreadsheet may write the number as `"1"` or `1.0`. */
const LEADING = /^(?:"(?=\d+"[,;\t]))?(\d+)(?:(?:"|\.0)(?=[,;\t]))?(\s*[:,;=\t]\s*|\s+-\s+|[.)]?\s+|$)(.*)$/s;
const LAST_DIGITS = /\d{1,9}$/;
/** In a list this long, numbers that mostly count up are no accident. */
const LONG_LIST = 10;

interface NumberedLine {
  readonly text: string;
  readonly index: string;
  readonly label: string;
  /** There is more than spaces between the two. */
  readonly isPunctuated: boolean;
}

type Meaning = "class numbers" | "parts of labels" | "either";
type Split = (text: string) => NumberedLine | undefined;

const splitLeading: Split = (line) => {
  const [text, index, separator, label] = LEADING.exec(line.trim()) ?? [];
  return text ? { text, index, label: unquote(label), isPunctuated: /[^ ]/.test(separator) } : undefined;
};

const splitTrailing: Split = (line) => {
  const text = line.trim();
  const index = LAST_DIGITS.exec(text)?.[0];
  if (!index) return undefined;
  // A speech model's list of tokens gives the space a number too.
  if (index === text) return { text, index, label: line[0] === " " ? " " : "", isPunctuated: false };
  const before = text.slice(0, -index.length);
  const words = before.trimEnd();
  const hasMark = words.length > 1 && /[:,;=]/.test(words.slice(-1));
  if (!hasMark && words === before) return undefined;
  const label = unquote(hasMark ? words.slice(0, -1).trimEnd() : words);
  return { text, index, label, isPunctuated: hasMark || before.endsWith("\t") };
};

const singular = (text: string): string => text.replace(/(?<=\w\w)s$/, "");
const firstWord = ({ label }: NumberedLine): string => label.split(" ", 1)[0];

function meaningOf(lines: NumberedLine[], isLeading: boolean): Meaning {
  const numbers = lines.map(({ index }) => Number(index));
  const [least, most] = [numbers.reduce((a, b) => Math.min(a, b)), numbers.reduce((a, b) => Math.max(a, b))];
  const areDistinct = new Set(numbers).size === numbers.length;
  const hasNoGap = areDistinct && most - least === lines.length - 1;
  const isDense = least <= 1 && most <= 2 * lines.length;
  const labelled = lines.filter(({ label }) => label !== "");
  if (2 * labelled.length <= lines.length) return "parts of labels";
  const namesDiffer = mostlyDiffer(labelled.map(({ label }) => singular(label)));

  if (labelled.every(({ isPunctuated }) => isPunctuated)) {
    // "1,000 won" and "4:3" only seem to have two parts.
    const splitsNumbers = lines.every(({ text }) => (isLeading ? /^\d+[,:]\d/ : /\d[,:]\d{1,9}$/).test(text));
    if (splitsNumbers && !(isDense && areDistinct)) return "parts of labels";
    if (isLeading) return "class numbers";
    // What follows a label may also be how many examples it has.
    return !namesDiffer ? "parts of labels" : least <= 1 && areDistinct ? "class numbers" : "either";
  }
  // "20 km/h" and "Boeing 737" do not count from the start, and "1 euro", "2 euro" name one thing.
  if (least > 1 || !namesDiffer) return "parts of labels";
  if (least === 0 && hasNoGap) return "class numbers";
  if (isLeading && lines.length > 1 && new Set(lines.map((line) => singular(firstWord(line)))).size === 1) {
    const isDeclined = new Set(lines.map(firstWord)).size > 1;
    if (isDeclined || !hasNoGap) return "parts of labels";
    if (lines.length < LONG_LIST) return "either";
  }
  if (hasNoGap) return isLeading || lines.length > 1 ? "class numbers" : "parts of labels";
  const isLikely = least === 0 || lines.length >= LONG_LIST;
  if (isDense) return isLikely && areDistinct ? "class numbers" : "either";
  return isLikely ? "either" : "parts of labels";
}

interface Reading {
  readonly meaning: Meaning;
  readonly numbered: NumberedLine[];
  /** It is the first line with no number that is neither the header nor a comment. */
  readonly stray?: string;
}

function readingBy(split: Split, lines: string[]): Reading | undefined {
  const numbered: NumberedLine[] = [];
  const others: string[] = [];
  for (const line of lines) {
    const parts = split(line);
    if (parts) numbered.push(parts);
    else if (!line.startsWith("#")) others.push(line);
  }
  const hasHeader = others[0] === lines[0] && numbered.length > 1;
  const strays = others.slice(hasHeader ? 1 : 0);
  if (numbered.length <= 3 * strays.length || 2 * numbered.length <= lines.length) return undefined;
  return { meaning: meaningOf(numbered, split === splitLeading), numbered, stray: strays[0] };
}

/** Undefined unless the lines have class numbers. Blank lines, comments and a first line with no number are left out. */
export function fromNumberedLines(lines: string[]): string[] | undefined {
  const filled = lines.filter((line) => /[^\s,;]/.test(line));
  let doubtful: NumberedLine | undefined;
  for (const split of [splitLeading, splitTrailing]) {
    const { meaning, numbered = [], stray } = readingBy(split, filled) ?? {};
    if (meaning === "either" && !stray) doubtful ??= numbered.at(-1);
    if (meaning !== "class numbers") continue;
    if (stray) throw new Error(`${show(stray)} has no class number, though most lines do; number all of them or none`);
    return byIndex(numbered.map(({ index, label }) => [index, label]));
  }
  if (!doubtful) return undefined;
  throw ambiguous(doubtful.text, "a label and a number", 'write each line as "0: cat", or with no number');
}
