// Reads the YAML file in which Ultralytics puts its keys, for a format that has no room for them.
import { FAILSAFE_SCHEMA, load } from "js-yaml";
import { isRecord } from "../../../base/check.ts";
import { messageOf } from "../../../base/error.ts";
import { textsOf } from "./python.ts";

const WORDS: Readonly<Record<string, unknown>> = { true: true, false: false, null: null };

function typed(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(typed);
  if (isRecord(value)) return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, typed(item)]));
  if (typeof value !== "string") return value;
  return Object.hasOwn(WORDS, value) ? WORDS[value] : String(Number(value)) === value ? Number(value) : value;
}

/** Labels such as `no` and `007` stay text. Aliases are refused, since a few lines of them can stand for gigabytes. */
export function readKeys(text: string): Record<string, string> {
  let keys: unknown;
  try {
    keys = load(text, { schema: FAILSAFE_SCHEMA, maxAliases: 0 });
  } catch (error) {
    throw new Error(`it is not valid YAML: ${messageOf(error).split("\n")[0].slice(0, 200)}`);
  }
  return textsOf(isRecord(keys) ? { ...(typed(keys) as object), names: keys.names } : keys);
}
