// `bun --hot` evaluates every module again, in a thread that goes on. What the thread has only one of is kept here.
import { ABI } from "./abi.ts";

/** Another copy of Tenon has a shim of its own, and so shares nothing. */
const KEY = Symbol.for(`tenon ${ABI} at ${import.meta.url}`);

/** Whether this code has been evaluated before in this thread. */
export const isReloaded: boolean = KEY in globalThis;

/** This gives what `make` gave to the first evaluation that asked for the name. */
export function lasting<T>(name: string, make: () => T): T {
  if (!(KEY in globalThis)) Object.defineProperty(globalThis, KEY, { value: new Map() });
  const values = (globalThis as unknown as Record<symbol, Map<string, T>>)[KEY];
  if (!values.has(name)) values.set(name, make());
  return values.get(name) as T;
}
