// Text files as editors save them: UTF-8 or UTF-16, with or without a byte-order mark, with any line ending.
import { readFileSync } from "node:fs";

export function readText(file: string): string {
  const bytes = readFileSync(file);
  const mark = bytes.toString("hex", 0, 2);
  const encoding = mark === "fffe" ? "utf-16le" : mark === "feff" ? "utf-16be" : "utf-8";
  try {
    const text = new TextDecoder(encoding, { fatal: true }).decode(bytes);
    if (!text.includes("\0")) return text;
  } catch {
    // Reported below.
  }
  throw new Error(`${file} is not UTF-8 or UTF-16 text; save it as UTF-8`);
}

/** Trimmed, and without the blank ones. */
export function linesOf(text: string): string[] {
  return text
    .split(/[\r\n]+/)
    .map((line) => line.trim())
    .filter(Boolean);
}
