// Checks of callers' arguments. `what` names the argument in the message.
import { path } from "./builtins.ts";
import { invalid, show, showAll } from "./error.ts";

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !ArrayBuffer.isView(value);
}

export function checkRecord(value: unknown, what: string): Record<string, unknown> {
  if (!isRecord(value) || Symbol.iterator in value) throw invalid(`${what} must be a plain object, got ${show(value)}`);
  return value;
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
  const given = checkOptions(value, Object.keys(checks), what);
  const checked = Object.entries<Check<unknown>>(checks).map(([key, check]) => [
    key,
    ifGiven(given[key], (field) => check(field, `${what}.${key}`)),
  ]);
  return Object.fromEntries(checked.filter(([, field]) => field !== undefined));
}

export function oneOf<const T extends string>(choices: readonly T[] | Readonly<Record<T, unknown>>): Check<T> {
  return (value, what) => checkChoice(value, Array.isArray(choices) ? choices : Object.keys(choices), what);
}

export function between(least: number, most: number): Check<number> {
  return (value, what) => checkInteger(value, least, most, what);
}

export function listOf<T>(check: Check<T>): Check<T[]> {
  return (value, what) => {
    if (!Array.isArray(value) || value.length === 0)
      throw invalid(`${what} must be a non-empty array, got ${show(value)}`);
    return Array.from(value, (entry, index) => check(entry, `${what}[${index}]`));
  };
}

/** A path, made absolute. */
export function checkPath(value: unknown, what: string): string {
  return path().resolve(checkText(value, what));
}

/** Applies a check unless the value is undefined. */
export function ifGiven<T>(value: unknown, check: (value: unknown) => T): T | undefined {
  return value === undefined ? undefined : check(value);
}
