// Labels in JSON, YAML or a Python literal.
import { FAILSAFE_SCHEMA, load } from "js-yaml";
import { isRecord } from "../../base/check.ts";
import { messageOf, show } from "../../base/error.ts";
import { byIndex, type Entry, isConceptId } from "./classes.ts";

/** A config keeps its labels under one of these. The first that it has counts. */
const KEYS = ["id2label", "names", "class_names", "label_list", "labels", "classes", "categories", "label2id"];
const YAML_KEY = new RegExp(String.raw`^(?:names[ \t]*:|(?:${KEYS.join("|")})[ \t]*:\s*(?:[[{]|- ))`, "m");
/** A list or a mapping, perhaps assigned to a Python variable. A label such as "[PAD]" does not start one. */
const LITERAL = /^(?:\w+\s*=\s*)?(?=\{\s*(?:["'\d}]|\w+: )|\[\s*["'[{\]]|\(\s*["']\S|\[[^\n\r,\]]+,[^\n\r]*\]$)/;
/** It matches a string that is not closed too, and repeats within bounds, to keep its time and its stack small. */
const STRING = /"(?:[^"\\\n]+|\\.){0,65536}"?|'((?:[^'\\\n]+|\\.){0,65536})('?)/g;
/** A dictionary of characters may open with brackets and quotes. */
const SINGLE_CHARACTERS = /^(?:.[\r\n]{1,3}){3}/u;
const NUMBER_AFTER_QUOTED_KEY = /^\{\s*["']\d+["']\s*:\s*\d/;

/** Python's dicts and lists are YAML too, once a string with escapes is in double quotes and a tuple is a list. */
function pythonToYaml(text: string): string {
  const listed = text.startsWith("(") && text.endsWith(")") ? `[${text.slice(1, -1)}]` : text;
  return listed.replace(STRING, (literal, inner: string, closer?: string) =>
    closer && inner.includes("\\")
      ? `"${inner.replace(/\\.|"/g, (part) => (part === "\\'" ? "'" : part === '"' ? '\\"' : part))}"`
      : literal,
  );
}

/** The schema keeps labels such as `no` and `007` as text. */
function loadYaml(text: string): unknown {
  try {
    return load(text, { schema: FAILSAFE_SCHEMA });
  } catch (error) {
    throw new Error(`it is not valid JSON, YAML or Python: ${messageOf(error).split("\n")[0].slice(0, 200)}`);
  }
}

const isCollection = (value: unknown): value is object => isRecord(value) || Array.isArray(value);

function entryOf([key, value]: [string, unknown]): Entry {
  // COCO's categories are records, and Keras pairs each label with its WordNet id.
  const record = isRecord(value) ? value : {};
  const isPair = Array.isArray(value) && value.length === 2 && /^n?\d{1,20}$/.test(value[0]);
  const label = isPair ? value[1] : (record.display_name ?? record.name ?? record.label ?? value);
  if (typeof label !== "string") throw new Error(`${show(key)} has ${show(value)} for a label`);
  const index = record.index ?? record.id ?? (isPair && value[0][0] !== "n" ? value[0] : key);
  return [typeof index === "string" && !isConceptId(index) ? index : key, label];
}

/** `quotesKeys` tells `{"10": 0}`, whose label is the key, from `{10: "0"}`. */
function fromRoot(root: unknown, quotesKeys: boolean): string[] {
  const list = (isRecord(root) && KEYS.map((key) => root[key]).find(isCollection)) || root;
  if (!isCollection(list)) throw new Error("it has no list or mapping of labels");
  const entries = Object.entries(list).map(entryOf);
  // PyTorch's class_to_idx is the other way round.
  const isInverse =
    entries.every(([, label]) => /^\d{1,20}$/.test(label)) &&
    (entries.some(([key]) => !/^\d+$/.test(key)) ||
      (quotesKeys && entries.every(([, label]) => Number(label) < entries.length)));
  if (isInverse) return byIndex(entries.map(([label, index]) => [index, label]));
  return entries.every(([key]) => isConceptId(key)) ? entries.map(([, label]) => label) : byIndex(entries);
}

/** Undefined unless `body`, which is trimmed and has no opening comment, is a list or a mapping. */
export function fromLiteral(body: string): string[] | undefined {
  if (!LITERAL.test(body) || SINGLE_CHARACTERS.test(body)) return undefined;
  const literal = body.replace(LITERAL, "");
  return fromRoot(loadYaml(pythonToYaml(literal)), NUMBER_AFTER_QUOTED_KEY.test(literal));
}

export const hasYamlKey = (text: string): boolean => YAML_KEY.test(text);

export const fromYaml = (text: string): string[] => fromRoot(loadYaml(text), false);
