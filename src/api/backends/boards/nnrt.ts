import type { Inspection } from "./board.ts";

export const inspectNnrt: Inspection = () => [];
