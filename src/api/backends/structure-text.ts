// What ncnn's and TNN's structure files share: they are text, with an entry for each layer.
import { TenonError } from "../../base/error.ts";

const LONGEST_TEXT = 1 << 24;
const MOST_ENTRIES = 1 << 18;

function tooMany(limit: number, things: string): TenonError {
  return new TenonError(
    "LIMIT_EXCEEDED",
    `it has more than ${limit} ${things}, the limit for a structure file in text`,
  );
}

/** `things` names the entries in a message. What follows the last separator is an entry too, and is not counted. */
export function splitStructure(text: string, separator: RegExp | string, things: string): string[] {
  if (text.length > LONGEST_TEXT) throw tooMany(LONGEST_TEXT, "characters");
  const entries = text.split(separator, MOST_ENTRIES + 2);
  if (entries.length > MOST_ENTRIES + 1) throw tooMany(MOST_ENTRIES, things);
  return entries;
}
