// Checks of callers' arguments. `what` names the argument in the message.
import { path } from "./builtins.ts";
import { invalid, show, showAll, TenonError } from "./error.ts";

/** A timer of more milliseconds than this fires at once. */
export const LONGEST_TIMEOUT: number = 2 ** 31 - 1;

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !ArrayBuffer.isView(value);
}

export function checkRecord(value: unknown, what: string): Record<string, unknown> {
  if (isRecord(value) && !(Symbol.iterator in value)) return value;
  // A string that is given in place of options may well be the key or the token that belongs in them.
  throw invalid(`${what} must be a plain object, got ${typeof value === "string" ? "a string" : show(value)}`);
}

/** Refuses unknown keys, because a misspelt option would otherwise do nothing. */
export function checkOptions(value: unknown, known: readonly string[], what: string): Record<string, unknown> {
  if (value === undefined) return {};
  const options = checkRecord(value, what);
  for (const key in options) {
    if (!known.includes(key)) throw invalid(`${what} has no option ${show(key)}; it takes ${known.join(", ")}`);
  }
  return options;
}

/** The same as a copy, for spreading, which would drop the options that `value` inherits or has getters for. */
export function copyOptions(value: unknown, known: readonly string[], what: string): Record<string, unknown> {
  const options = checkOptions(value, known, what);
  return Object.fromEntries(known.filter((key) => key in options).map((key) => [key, options[key]]));
}

export function checkChoice<T extends string>(value: unknown, choices: readonly T[], what: string): T {
  if (!choices.includes(value as T)) throw invalid(`${what} must be one of ${showAll(choices)}, got ${show(value)}`);
  return value as T;
}

export function checkInteger(value: unknown, least: number, most: number, what: string): number {
  if (typeof value !== "number" || !Number.isInteger(value) || value < least || value > most) {
    throw invalid(`${what} must be a whole number from ${least} to ${most}, got ${show(value)}`);
  }
  return value;
}

export function checkBoolean(value: unknown, what: string): boolean {
  if (typeof value !== "boolean") throw invalid(`${what} must be true or false, got ${show(value)}`);
  return value;
}

/** Text that can cross to C whole. */
export function checkText(value: unknown, what: string): string {
  if (typeof value !== "string" || value === "" || value.includes("\0")) {
    throw invalid(`${what} must be a non-empty string with no NUL character, got ${show(value)}`);
  }
  return value;
}

export type Check<T> = (value: unknown, what: string) => T;

/** Checks an options object by a check for each key, and copies it. */
export function checkFields<T>(value: unknown, what: string, checks: { [Key in keyof T]-?: Check<T[Key]> }): T {
  const keys = Object.keys(checks) as (keyof T & string)[];
  const given = checkOptions(value, keys, what);
  const checked = {} as T;
  for (const key of keys) {
    const field = given[key];
    const result = field === undefined ? undefined : checks[key](field, `${what}.${key}`);
    if (result !== undefined) checked[key] = result;
  }
  return checked;
}

export function oneOf<const T extends string>(choices: readonly T[] | Readonly<Record<T, unknown>>): Check<T> {
  return (value, what) => checkChoice(value, Array.isArray(choices) ? choices : Object.keys(choices), what);
}

export function between(least: number, most: number): Check<number> {
  return (value, what) => checkInteger(value, least, most, what);
}

/** A caller's array may be this long, where nothing sets another limit. */
export const LONGEST_LIST: number = 2 ** 24;

/** A Proxy of an array can give anything for its length, and something else each time. */
export function lengthOfList({ length }: readonly unknown[], what: string, most = Number.MAX_SAFE_INTEGER): number {
  if (!Number.isInteger(length) || length < 0) throw invalid(`${what} is an array whose length is ${show(length)}`);
  if (length > most) throw new TenonError("LIMIT_EXCEEDED", `${what} has at most ${most} entries, got ${length}`);
  return length;
}

/** Reads a caller's array once, by index: its own methods and iterator can do anything, and would skip its holes. */
export function mapList<T>(
  list: readonly unknown[],
  what: string,
  read: (entry: unknown, index: number) => T,
  most: number = LONGEST_LIST,
): T[] {
  const length = lengthOfList(list, what, most);
  const entries: T[] = [];
  for (let index = 0; index < length; index++) entries.push(read(list[index], index));
  return entries;
}

/** For an option that takes one value or an array of them. */
export function asList(value: unknown): readonly unknown[] {
  return Array.isArray(value) ? value : [value];
}

export function listOf<T>(check: Check<T>): Check<T[]> {
  return (value, what) => {
    const list = Array.isArray(value) ? mapList(value, what, (entry, index) => check(entry, `${what}[${index}]`)) : [];
    if (list.length === 0) throw invalid(`${what} must be a non-empty array, got ${show(value)}`);
    return list;
  };
}

/** The text of a URL, or undefined for any other value, even one with a URL's prototype. */
export function hrefOf(value: unknown): string | undefined {
  try {
    return value instanceof URL ? Reflect.get(URL.prototype, "href", value) : undefined;
  } catch {
    return undefined;
  }
}

/** A path, made absolute. */
export function checkPath(value: unknown, what: string): string {
  return path().resolve(checkText(value, what));
}

/** Applies a check unless the value is undefined. */
export function ifGiven<T>(value: unknown, check: (value: unknown) => T): T | undefined {
  return value === undefined ? undefined : check(value);
}

/** A list in a description has at most this many. */
const MOST_ENTRIES = 10_000;

export function checkArray(value: unknown, what: string): readonly unknown[] {
  if (!Array.isArray(value)) throw invalid(`${what} must be an array, got ${show(value)}`);
  return value;
}

export function checkString(value: unknown, what: string): string {
  if (typeof value !== "string") throw invalid(`${what} must be a string, got ${show(value)}`);
  return value;
}

/** Unlike that of `listOf`, the array may be empty. */
export function arrayOf<T>(check: Check<T>): Check<T[]> {
  return (value, what) => {
    return mapList(checkArray(value, what), what, (entry, index) => check(entry, `${what}[${index}]`), MOST_ENTRIES);
  };
}

/** Checks one of HiAI's enumerations: a name in any case, or its number there. */
export function enumOf<const T extends string>(numbers: Readonly<Record<T, number | undefined>>): Check<T> {
  const names = Object.keys(numbers) as T[];
  return (value, what) => {
    const name = names.find((known) =>
      typeof value === "string" ? known === value.toLowerCase() : numbers[known] === value,
    );
    if (name) return name;
    throw invalid(`${what} must be one of ${showAll(names)}, got ${show(value)}`);
  };
}

export function checkMilliseconds(value: unknown, what: string): number {
  if (typeof value === "number" && value >= 0 && value <= LONGEST_TIMEOUT) return value;
  throw invalid(`${what} must be milliseconds, from 0 to ${LONGEST_TIMEOUT}, got ${show(value)}`);
}

/** Infinity is never. */
export function checkIdleTime(value: unknown, what: string): number {
  return value === Number.POSITIVE_INFINITY ? value : checkMilliseconds(value, what);
}

export function checkPriority(value: unknown, what: string): number {
  if (typeof value === "number" && Number.isFinite(value)) return value;
  throw invalid(`${what} must be a finite number, got ${show(value)}`);
}

export function required<T>(value: T | undefined, what: string): T {
  if (value === undefined) throw invalid(`${what} is missing`);
  return value;
}
