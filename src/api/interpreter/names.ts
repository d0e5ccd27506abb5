// What messages say of the names of a model's inputs and outputs, and of their axes.
import { codeOf, messageOf, show, showAll, TenonError } from "../../base/error.ts";
import type { TensorInfo } from "../model/info.ts";
import type { Dims } from "../tensor/shape.ts";

const MOST_NAMES = 5;
const LONGEST_COMPARED = 200;

/** Counts the letters with which two names both start or both end, which is most of them after one slip. */
function likenessOf(name: string, other: string): number {
  const [a, b] = [name, other].map((text) => text.slice(0, LONGEST_COMPARED).toLowerCase());
  const shortest = Math.min(a.length, b.length);
  let [start, end] = [0, 0];
  while (start < shortest && a[start] === b[start]) start++;
  while (start + end < shortest && a.at(-1 - end) === b.at(-1 - end)) end++;
  return start + end;
}

/** Lists a few names. Where there are more, those most like `wanted` come first. */
export function showNames(named: readonly { readonly name: string }[], wanted?: unknown): string {
  const names = named.map(({ name }) => name);
  if (typeof wanted === "string" && names.length > MOST_NAMES)
    names.sort((a, b) => likenessOf(b, wanted) - likenessOf(a, wanted));
  return showAll(names, MOST_NAMES);
}

type Fed = readonly (readonly [TensorInfo, Dims])[];

/** Lists the sizes that the open axes were fed. An axis with no name goes by its place. */
function sizesOfOpenAxes(fed: Fed): string[] {
  const sizes = fed.flatMap(([{ name: input, shape, dimNames = [] }, dims]) =>
    dims.flatMap((size, axis) => {
      if (shape?.[axis] !== -1) return [];
      return `${size} for ${dimNames[axis] ? show(dimNames[axis]) : `axis ${axis} of ${show(input)}`}`;
    }),
  );
  return [...new Set(sizes)];
}

/** A file does not say how far an axis is open, so a text that is too long fails deep inside the model. */
function namingSizes(failure: unknown, fed: Fed): unknown {
  const [sizes, said] = [sizesOfOpenAxes(fed), messageOf(failure)];
  if (sizes.length === 0 || !/broadcast/i.test(said)) return failure;
  const shown = `${sizes.slice(0, MOST_NAMES).join(", ")}${sizes.length > MOST_NAMES ? ", …" : ""}`;
  const message = `The model may not take the sizes that it was fed: ${shown}. The backend says: ${said.trimEnd()}`;
  return new TenonError("INVALID_ARGUMENT", message, { cause: failure });
}

function clashOfAxes(fed: Fed): string | undefined {
  const firsts = new Map<string, { readonly size: number; readonly place: string }>();
  for (const [{ name: input, dimNames = [] }, dims] of fed) {
    for (const [axis, size] of dims.entries()) {
      const name = dimNames[axis];
      if (!name) continue;
      const place = `${size} in input ${show(input)} (axis ${axis})`;
      const first = firsts.get(name) ?? { size, place };
      if (first.size !== size) return `The axis ${show(name)} has the size ${first.place}, but ${place}`;
      firsts.set(name, first);
    }
  }
  return undefined;
}

/**
 * Gives the error of a failed run, which names any two axes that have one name and were fed different sizes. Exporters
 * also give one name to axes that may differ, so such a run is never refused. A failure over shapes is then the
 * caller's mistake, and one of another kind keeps its code and its words.
 */
export function namingAxes(failure: unknown, fed: Fed): unknown {
  const code = codeOf(failure);
  if (code !== "INVALID_ARGUMENT" && code !== "BACKEND_FAILED") return failure;
  const [clash, said] = [clashOfAxes(fed), messageOf(failure)];
  if (!clash) return namingSizes(failure, fed);
  return /broadcast|dimension|shape/i.test(said)
    ? new TenonError("INVALID_ARGUMENT", `${clash}, so the run failed`, { cause: failure })
    : new TenonError(code, `${said.replace(/\.?\s*$/, ".")} ${clash}`, { cause: failure });
}
