// Making Tenon give memory back soon, and seeing that it has.
import { readFileSync } from "node:fs";
import { SPIKE } from "../../src/base/spike.ts";
import { shim } from "../../src/ffi/shim.ts";
import { sleep } from "./expect.ts";

export const MEGABYTE = 1024 * 1024;

export async function withShortPeriod(action, periodMs = 20) {
  const usual = SPIKE.periodMs;
  SPIKE.periodMs = periodMs;
  try {
    return await action();
  } finally {
    SPIKE.periodMs = usual;
  }
}

/** The shim takes what the process gains during `action` for the work of the models that have run, and so trims them. */
export async function withBallast(action) {
  const size = 96 * MEGABYTE;
  const [block, piece] = [shim().tenon_block_create(size, 0), new Uint8Array(MEGABYTE).fill(1)];
  for (let at = 0; at < size; at += MEGABYTE) shim().tenon_block_write(block, at, piece, MEGABYTE);
  try {
    return await action();
  } finally {
    shim().tenon_block_release(block, 1);
  }
}

/** This waits until a model that opened `withShortPeriod` has been trimmed, unless the machine is very busy. */
export const letTrim = () => withBallast(() => sleep(6 * SPIKE.periodMs));

/** It sums a field of /proc's status, in megabytes. */
export function megabytesOf(field, ...pids) {
  const read = (pid) =>
    Number(new RegExp(`${field}:\\s*(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, "latin1"))[1]);
  return Math.round([...new Set(pids)].reduce((sum, pid) => sum + read(pid), 0) / 1024);
}

/** This gives `measure`'s value once that is at most `goal`, or else after 20 s. */
export async function settled(measure, goal, meanwhile = () => {}) {
  for (const deadline = performance.now() + 20_000; measure() > goal && performance.now() < deadline; await sleep(5))
    await meanwhile();
  return measure();
}
