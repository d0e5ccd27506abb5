import type { Inspection } from "./board.ts";

export const inspectRknn: Inspection = () => [];
