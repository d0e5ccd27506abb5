// A list of words with no class numbers, in which any line that is wrongly kept or dropped moves every class after it.
import { ambiguous } from "./classes.ts";
import { isLabelHeading, unquote } from "./table.ts";

const FORM_FIELDS = "address birth date dob email gender id phone photo price sex signature surname title total";
/** Each of these headings is a class in some lists: those of a form's or a package's parts, which have these words too. */
const COMPANIONS = new Map([
  ["name", FORM_FIELDS],
  ["class", FORM_FIELDS],
  ["category", FORM_FIELDS],
  ["label", "barcode bottle button cap checkbox logo price"],
]);

function mayBeClass(heading: string, rest: string[]): boolean {
  const companions = COMPANIONS.get(heading)?.split(" ");
  if (!companions) return false;
  const alike = rest.filter((label) => {
    const words = label.toLowerCase().split(/[ _-]/);
    return words.indexOf(heading) > 0 || words.some((word) => companions.includes(word));
  });
  return rest.length === 1 || 10 * alike.length >= rest.length;
}

function withoutHeader(lines: string[]): string[] {
  const hasTitle = lines.length > 3 && unquote(lines[1]) === "" && isLabelHeading(lines[2]);
  const [first, ...rest] = lines.slice(hasTitle ? 2 : 0);
  if (rest.length === 0 || !isLabelHeading(unquote(first).replace(/:$/, ""))) return lines;
  if (mayBeClass(first.toLowerCase(), rest)) throw ambiguous(first, "a header", "delete that line");
  return rest.slice(rest.findIndex(Boolean));
}

/** A sentence that a blank line parts from labels that are not sentences is a note, as in Coral's list for Pascal VOC. */
function withoutNote(labels: string[]): string[] {
  const blank = labels.lastIndexOf("");
  const [above, below] = [labels.slice(0, blank), labels.slice(blank + 1)];
  const isNote = below.at(-1)?.endsWith(".") && below.join(" ").split(" ", 8).length === 8;
  return blank > 0 && isNote && !above.some((label) => label.endsWith(".")) ? above : labels;
}

export function fromPlainList(lines: string[]): string[] {
  let labels = lines.map((line) => line.trim());
  labels.length = labels.findLastIndex((label) => /[^,;]/.test(label)) + 1;
  if (labels.length === 0) return [];
  if (/^#./.test(labels[0]) && 2 * labels.filter((label) => label.startsWith("#")).length < labels.length)
    throw ambiguous(labels[0], "a comment", 'put a space after the "#"');
  const isDoubleSpaced = labels.length > 3 && labels.every((label, at) => (label === "") === (at % 2 === 1));
  if (isDoubleSpaced) labels = labels.filter(Boolean);
  labels = withoutNote(withoutHeader(labels));
  // A spreadsheet quotes only the cells that need it.
  const areQuoted = labels.every((label) => label === "" || unquote(label) !== label);
  return labels.map((label) => (areQuoted || /^".*(?:[,;]|"")/.test(label) ? unquote(label) : label));
}
