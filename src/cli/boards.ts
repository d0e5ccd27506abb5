// What the commands say of a backend for boards.
import { Board, type Finding } from "../api/backends/board.ts";
import type { Backend } from "../api/backends/descriptor.ts";
import type { Runtime } from "../api/backends/runtime.ts";

export function noteOn({ isUnproven }: Backend): string | undefined {
  return isUnproven ? "tested against a double, not on hardware" : undefined;
}

export function findingsOf({ inspectBoard }: Backend, runtime: Runtime | undefined): Finding[] {
  return inspectBoard?.(new Board(), runtime) ?? [];
}

export function describeFinding({ subject, text, fix }: Finding): string {
  return fix ? `PROBLEM: ${subject}: ${text}; fix: ${fix}` : `${subject}: ${text}`;
}
