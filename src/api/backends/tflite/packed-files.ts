// The text files that TFLite's metadata refers to, each of which has a line for each class.
import { show } from "../../../base/error.ts";
import type { ScoreCalibration } from "../../model/info.ts";
import { checkClassCount, checkLabels, numberOf, parseLabelText } from "../../model/metadata/values.ts";

/** A blank line is a class, unless it is behind the last of the `classes` that the model is known to have. */
function linesOf(text: string, classes: number | undefined): string[] {
  const lines = text.split(/\r{0,2}\n|\r/);
  if (lines.at(-1) === "") lines.pop();
  while (lines.length > (classes ?? 0) && lines.at(-1) === "") lines.pop();
  checkClassCount(lines.length);
  return lines;
}

/** Lines may start with their numbers or WordNet ids, but no reading of them may change how many there are. */
export function parsePackedLabels(text: string, classes: number | undefined): string[] {
  const lines = checkLabels(linesOf(text, classes).map((line) => line.trim() || line));
  if (!lines.slice(1).every((line) => /^n?\d/.test(line))) return lines;
  try {
    const labels = parseLabelText(text);
    return labels.length === lines.length ? labels : lines;
  } catch {
    return lines;
  }
}

export function parseCalibration(text: string, classes: number | undefined): ScoreCalibration["classes"] {
  // A last class with no curve has an empty line, with or without a line break behind it.
  const lines = linesOf(`${text}\n`, classes);
  if (classes !== undefined && lines.length !== classes)
    throw new Error(`it has ${lines.length} lines for ${classes} classes`);
  return lines.map((line, at) => {
    if (line.trim() === "") return null;
    const values = line.split(",", 5).map((cell) => numberOf(Number(cell.trim() || "x"), `a value in line ${at + 1}`));
    const [scale, slope, offset, minScore] = values;
    if (values.length < 3 || values.length > 4 || scale < 0)
      throw new Error(`line ${at + 1} is ${show(line)}, not a scale of 0 or more, a slope and an offset`);
    return { scale, slope, offset, ...(minScore !== undefined && { minScore }) };
  });
}
