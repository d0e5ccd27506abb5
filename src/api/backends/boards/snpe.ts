import type { Inspection } from "./board.ts";

export const inspectSnpe: Inspection = () => [];
