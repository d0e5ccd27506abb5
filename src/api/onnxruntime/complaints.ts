// Programs tell onnxruntime-node's errors apart by class, so a wrong argument is a TypeError or a RangeError here too.
import { type Check, checkArray, checkBoolean, checkString, mapList, oneOf } from "../../base/check.ts";
import { show, TenonError } from "../../base/error.ts";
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

/** Makes one of Tenon's own checks throw a TypeError. */
function withTypeError<T>(check: Check<T>): Check<T> {
  return (value, what) => {
    try {
      return check(value, what);
    } catch (error) {
      throw error instanceof TenonError ? Object.assign(new TypeError(error.message), CODE) : error;
    }
  };
}

export const expectArray: Check<readonly unknown[]> = withTypeError(checkArray);
export const expectString: Check<string> = withTypeError(checkString);
export const expectBoolean: Check<boolean> = withTypeError(checkBoolean);

/** Makes a copy, and reads each entry once. */
export function expectList<T>(value: unknown, what: string, read: (entry: unknown) => T): T[] {
  return mapList(expectArray(value, what), what, read);
}

export function expectInteger(value: unknown, what: string, least = 0, most: number = Number.MAX_SAFE_INTEGER): number {
  if (typeof value !== "number") throw wrongType(what, "a number", value);
  if (Number.isInteger(value) && value >= least && value <= most) return value;
  throw outOfRange(what, `a whole number from ${least} ${most < Number.MAX_SAFE_INTEGER ? `to ${most}` : "up"}`, value);
}

export function expectChoice<T extends string>(value: unknown, what: string, choices: readonly T[]): T {
  return withTypeError(oneOf(choices))(value, what);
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
