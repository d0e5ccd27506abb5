// Programs tell onnxruntime-node's errors apart by class, so a wrong argument is a TypeError or a RangeError here too.
import { mapList } from "../../base/check.ts";
import { show, showAll } from "../../base/error.ts";
import { writeLog } from "../../base/log.ts";

const CODE = { code: "INVALID_ARGUMENT" };

export function wrongType(what: string, wanted: string, got: unknown): TypeError {
  return Object.assign(new TypeError(`${what} must be ${wanted}, got ${show(got)}`), CODE);
}

export function outOfRange(what: string, wanted: string, got: unknown): RangeError {
  return Object.assign(new RangeError(`${what} must be ${wanted}, got ${show(got)}`), CODE);
}

export function expectObject(value: unknown, what: string): Record<string, unknown> {
  if (typeof value !== "object" || value === null) throw wrongType(what, "an object", value);
  return value as Record<string, unknown>;
}

export function expectArray(value: unknown, what: string): readonly unknown[] {
  if (!Array.isArray(value)) throw wrongType(what, "an array", value);
  return value;
}

/** A copy, with each entry read once. */
export function expectList<T>(value: unknown, what: string, read: (entry: unknown) => T): T[] {
  return mapList(expectArray(value, what), what, read);
}

export function expectString(value: unknown, what: string): string {
  if (typeof value !== "string") throw wrongType(what, "a string", value);
  return value;
}

export function expectBoolean(value: unknown, what: string): boolean {
  if (typeof value !== "boolean") throw wrongType(what, "true or false", value);
  return value;
}

export function expectInteger(value: unknown, what: string, least = 0, most: number = Number.MAX_SAFE_INTEGER): number {
  if (typeof value !== "number") throw wrongType(what, "a number", value);
  if (Number.isInteger(value) && value >= least && value <= most) return value;
  throw outOfRange(what, `a whole number from ${least} ${most < Number.MAX_SAFE_INTEGER ? `to ${most}` : "up"}`, value);
}

export function expectChoice<T extends string>(value: unknown, what: string, choices: readonly T[]): T {
  if (!choices.includes(value as T)) throw wrongType(what, `one of ${showAll(choices)}`, value);
  return value as T;
}

const warned = new Set<string>();

export function warnOnce(message: string): void {
  if (warned.has(message)) return;
  warned.add(message);
  writeLog("warning", message);
}

export function warnUnused(what: string, reason = "it is not one that Tenon knows"): void {
  warnOnce(`${what} has no effect: ${reason}`);
}
