// Triton's classification extension: an output's highest values, as "VALUE:INDEX:LABEL".
import type { NamedTensor } from "../api/protocol/message.ts";
import type { TensorData } from "../api/tensor/dtype.ts";
import { toPlain } from "../api/tensor/plain.ts";
import { invalid, show, TenonError } from "../base/error.ts";

/** These bound the time that the event loop is held. */
const MAX_SCORES = 2 ** 18;
const MAX_CLASSES = 2 ** 14;

type Score = number | bigint;

/** Of equal scores the first goes first, and NaN goes last. */
function highest(scores: readonly Score[], count: number): number[] {
  const keys = Float64Array.from(scores, (score) => (Number.isNaN(score) ? Number.NEGATIVE_INFINITY : Number(score)));
  const least = keys.toSorted()[keys.length - count];
  const [above, level]: number[][] = [[], []];
  for (let index = 0; index < keys.length; index++) {
    if (keys[index] > least) above.push(index);
    else if (keys[index] === least && level.length < count) level.push(index);
  }
  return [...above.sort((a, b) => keys[b] - keys[a] || a - b), ...level].slice(0, count);
}

/** With `hasRows`, each row of the first axis is classified by itself. Labels are used if there is one for each class. */
export function classify(
  { name, dtype, dims, data }: NamedTensor,
  wanted: number,
  hasRows: boolean,
  labels: readonly string[] | undefined,
): NamedTensor {
  const what = `Output ${show(name)}`;
  if (dtype === "string" || dtype === "bool") throw invalid(`${what} is ${dtype}, and only numbers can be classified`);
  const rows = hasRows ? dims[0] : 1;
  const classes = rows && data.length / rows;
  const count = Math.min(wanted, classes);
  if (data.length > MAX_SCORES || rows * count > MAX_CLASSES)
    throw new TenonError(
      "LIMIT_EXCEEDED",
      `${what} would give ${rows * count} classes of ${data.length}, and the limits are ${MAX_CLASSES} of ${MAX_SCORES}`,
    );
  const names = labels?.length === classes ? labels : undefined;
  const texts = Array.from({ length: rows }, (_, row) => {
    const scores = toPlain(data.slice(row * classes, (row + 1) * classes) as TensorData, dtype) as Score[];
    return highest(scores, count).map((index) => `${scores[index]}:${index}${names ? `:${names[index]}` : ""}`);
  });
  return { name, dtype: "string", dims: hasRows ? [rows, count] : [count], data: texts.flat() };
}
