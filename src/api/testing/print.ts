// Generated tensors in reports: a small one as the code that makes it, and a large one by what stands out in it.
import { showShape } from "../tensor/shape.ts";
import { coordinatesOf, type Draft, notableIn } from "./sample.ts";

const MOST_AS_CODE = 24;
const MOST_LISTED = 8;

export function printValues(draft: Draft): string {
  const { values, dims } = draft;
  const { show, simplest } = draft.pattern.domain;
  if (values.length <= MOST_AS_CODE) return `[${values.map(show).join(", ")}]`;
  const notable = notableIn(draft);
  if (values.every((value) => Object.is(value, values[0]))) return `{ all ${show(values[0])} }`;
  if (notable.length > values.length / 2) return `{ ${values.slice(0, MOST_LISTED).map(show).join(", ")}, … }`;
  const listed = notable
    .slice(0, MOST_LISTED)
    .map((at) => `${show(values[at])} at ${showShape(coordinatesOf(at, dims))}`);
  const more = notable.length > MOST_LISTED ? ` and ${notable.length - MOST_LISTED} more` : "";
  return `{ all ${show(simplest)} but ${listed.join(", ")}${more} }`;
}

export function printTensor(draft: Draft): string {
  const [{ dtype, layout }, shape, values] = [draft.pattern, showShape(draft.dims), printValues(draft)];
  if (draft.values.length > MOST_AS_CODE) return `Tensor ${dtype} ${shape}${layout ? ` ${layout}` : ""} ${values}`;
  const isPadded = layout === "NC4HW4";
  const options = [dtype !== "float32" && `dtype: "${dtype}"`, layout && !isPadded && `layout: "${layout}"`].filter(
    Boolean,
  );
  const code = `Tensor.from(${values}, ${shape}${options.length > 0 ? `, { ${options.join(", ")} }` : ""})`;
  return isPadded ? `${code}.toLayout("${layout}")` : code;
}
