// Checks that the descriptions share.
import { type Check, LONGEST_TIMEOUT, mapList } from "../../base/check.ts";
import { invalid, show, showAll } from "../../base/error.ts";

const MOST_ENTRIES = 10_000;

export function anyText(value: unknown, what: string): string {
  if (typeof value !== "string") throw invalid(`${what} must be a string, got ${show(value)}`);
  return value;
}

/** It may be empty. */
export function arrayOf<T>(check: Check<T>): Check<T[]> {
  return (value, what) => {
    if (!Array.isArray(value)) throw invalid(`${what} must be an array, got ${show(value)}`);
    return mapList(value, what, (entry, index) => check(entry, `${what}[${index}]`), MOST_ENTRIES);
  };
}

/** One of HiAI's enumerations: a name in any case, or its number there. */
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
