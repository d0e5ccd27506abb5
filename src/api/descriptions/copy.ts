import { arrayOf, isRecord } from "../../base/check.ts";
import { invalid } from "../../base/error.ts";

const DEEPEST_NESTING = 128;

/** Of arrays and plain objects only: a description can also hold bytes, Aipps and Models. An engine's node has state. */
export function copyDescription<T>(value: T, what = "A description", depth = 0): T {
  if (depth > DEEPEST_NESTING)
    throw invalid(`A description contains itself, or is nested over ${DEEPEST_NESTING} deep`);
  if (Array.isArray(value)) return arrayOf((entry) => copyDescription(entry, what, depth + 1))(value, what) as T;
  if (!isRecord(value) || Object.getPrototypeOf(value) !== Object.prototype) return value;
  const copy = ([key, field]: [string, unknown]) => [
    key,
    key === "node" ? field : copyDescription(field, key, depth + 1),
  ];
  return Object.fromEntries(Object.entries(value).map(copy));
}
