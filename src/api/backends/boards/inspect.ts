// What usually goes wrong on a board, by backend.

import { inspectAscend } from "../ascend/board.ts";
import { Board, type Finding, type Inspection } from "../board.ts";
import { inspectNnrt } from "../nnrt/board.ts";
import { inspectRknn } from "../rknn/board.ts";
import type { Runtime } from "../runtime.ts";
import { inspectSnpe } from "../snpe/board.ts";

export const ONLY_ON_A_DOUBLE = "tested against a double, not on hardware";

/** These are also the backends that have never run on their hardware. */
const INSPECTIONS = new Map<string, Inspection>([
  ["snpe", inspectSnpe],
  ["rknn", inspectRknn],
  ["ascend", inspectAscend],
  ["nnrt", inspectNnrt],
]);

export function isUnproven(backend: string): boolean {
  return INSPECTIONS.has(backend);
}

export function inspectBoard(backend: string, runtime: Runtime | undefined): Finding[] {
  return INSPECTIONS.get(backend)?.(new Board(), runtime) ?? [];
}

export function describeFinding({ subject, text, fix }: Finding): string {
  return fix ? `PROBLEM: ${subject}: ${text}; fix: ${fix}` : `${subject}: ${text}`;
}
