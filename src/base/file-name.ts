import { isReservedName } from "./system.ts";

/** A model's own text as part of a file's name: it never chooses a folder or a device, or hides the file. */
export function fileStemOf(name: string): string {
  const stem = [...name.replace(/[^\p{L}\p{N}_.-]|^\./gu, "_")].slice(0, 50).join("");
  return isReservedName(stem) ? `_${stem}` : stem;
}
