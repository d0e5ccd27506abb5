// This measures what the process holds, for leak checks.
import { fs } from "../base/builtins.ts";
import { codeOf } from "../base/error.ts";
import { unclosedCount } from "./session-resources.ts";
import { hostName, shim } from "./shim.ts";

export interface Usage {
  /** These are this thread's. One that was left to the collector still counts. */
  readonly models: number;
  /** These two are 0 where the system does not tell. */
  readonly files: number;
  readonly threads: number;
  readonly heapBytes: number;
  /** This is what malloc has handed out, or the resident size where it does not tell. */
  readonly nativeBytes: number;
}

let collect: (() => void) | undefined;

function findCollector(): () => void {
  if (hostName === "bun") return () => (globalThis as unknown as { Bun: { gc(now: boolean): void } }).Bun.gc(true);
  process.getBuiltinModule("node:v8").setFlagsFromString("--expose-gc");
  return process.getBuiltinModule("node:vm").runInNewContext("gc");
}

/** It collects in full and does nothing else. It sets a flag of V8's for good, which only a test may do. */
export function collectBeforeMeasuring(): void {
  (collect ??= findCollector())();
}

function countEntries(folder: string): number {
  try {
    return fs().readdirSync(folder).length;
  } catch (error) {
    if (codeOf(error) === "ENOENT") return 0;
    throw error;
  }
}

export function readUsage(): Usage {
  const { heapUsed, external, rss } = process.memoryUsage();
  return {
    models: unclosedCount(),
    files: countEntries("/dev/fd"),
    threads: countEntries("/proc/self/task"),
    // Bun counts buffers in both.
    heapBytes: heapUsed + (hostName === "bun" ? 0 : external),
    nativeBytes: shim().tenon_allocated_bytes() || rss,
  };
}
