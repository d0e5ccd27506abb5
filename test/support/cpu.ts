// What the processor can do. The tests read that for themselves, so that a fault in Tenon's reading shows.
import { readFileSync } from "node:fs";

const FLAGS =
  process.platform === "linux"
    ? /^(?:flags|Features)\s*:(.*)/m.exec(readFileSync("/proc/cpuinfo", "utf8"))?.[1].split(" ")
    : undefined;

/** Says whether the processor has any of these flags, by Linux's names. On another system that is "unknown". */
export const onCpuWith = (...flags) => (FLAGS ? flags.some((flag) => FLAGS.includes(flag)) : "unknown");
