import type { Inspection } from "./board.ts";

export const inspectAscend: Inspection = () => [];
