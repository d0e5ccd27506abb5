// What the commands have in common.

import { closeSync, openSync, readFileSync, readSync } from "node:fs";
import { codeOf, fileProblemOf, invalid } from "../base/error.ts";
import { withoutUrlSecrets } from "../base/secrets.ts";

export interface Flag {
  /** What its value is called in the help; a flag without one is a switch. */
  readonly value?: string;
  readonly short?: string;
  readonly repeats?: boolean;
  readonly help: string;
}

export type FlagValues = Readonly<Record<string, string | boolean | string[] | undefined>>;

export interface Outcome {
  readonly text: string;
  /** Printed instead of the text under --json. */
  readonly json: unknown;
  /** Makes the exit code 1, although there is a result to print. */
  readonly failed?: boolean;
}

export interface Command {
  readonly summary: string;
  /** As the usage line shows them; one in brackets is optional. */
  readonly operands: readonly string[];
  readonly flags: Readonly<Record<string, Flag>>;
  run(operands: string[], flags: FlagValues): Promise<Outcome>;
}

/** The command line is wrong, which is exit code 2. */
export class UsageError extends Error {
  constructor(message: string) {
    super(withoutUrlSecrets(message));
  }
}

export function numberFlag(flags: FlagValues, name: string, kind: "whole" | "any"): number | undefined {
  const text = flags[name] as string | undefined;
  if (text === undefined) return undefined;
  const value = Number(text);
  if (value > 0 && (kind === "whole" ? Number.isSafeInteger(value) : Number.isFinite(value))) return value;
  throw new UsageError(`--${name} must be a ${kind === "whole" ? "whole " : ""}number above 0, got "${text}"`);
}

/** Unlike other numbers, these may be 0. */
export function countFlag(flags: FlagValues, name: string, most: number): number | undefined {
  const text = flags[name] as string | undefined;
  if (text === undefined) return undefined;
  if (/^\d+$/.test(text) && Number(text) <= most) return Number(text);
  throw new UsageError(`--${name} must be a whole number from 0 to ${most}, got "${text}"`);
}

export function choiceFlag<T extends string>(flags: FlagValues, name: string, choices: readonly T[]): T | undefined {
  const value = flags[name] as T | undefined;
  if (value === undefined || choices.includes(value)) return value;
  throw new UsageError(`--${name} must be one of ${choices.join(", ")}; got "${value}"`);
}

/** `what` comes before the file's name in an error. */
export function readFile(file: string, what: string): Uint8Array {
  try {
    return readFileSync(file);
  } catch (error) {
    throw invalid(`Cannot read ${what} ${file}: ${fileProblemOf(error)}`);
  }
}

/** The file can be a pipe. */
export function readStart(file: string, most: number): Uint8Array {
  const [descriptor, bytes] = [openSync(file, "r"), new Uint8Array(most)];
  let size = 0;
  for (let more = 1; more > 0 && size < most; size += more) more = readSync(descriptor, bytes, size, most - size, null);
  closeSync(descriptor);
  return bytes.subarray(0, size);
}

/** Keeps a model's own text from moving the cursor or starting a line. */
export function printable(text: string): string {
  return text.replace(/\p{Cc}/gu, (character) => `\\x${character.charCodeAt(0).toString(16).padStart(2, "0")}`);
}

export function table(rows: readonly (readonly string[])[], indent = ""): string {
  const cells = rows.map((row) => row.map(printable));
  const widths = cells[0]?.map((_, column) => cells.reduce((widest, row) => Math.max(widest, row[column].length), 0));
  return cells
    .map((row) => (indent + row.map((cell, column) => cell.padEnd(widths[column])).join("  ")).trimEnd())
    .join("\n");
}

/** Unlike console.log, this notices a full disk. A reader that has gone is no failure. */
export function print(text: string): Promise<void> {
  return new Promise((resolve, reject) => {
    const onWritten = (error?: Error | null) =>
      error && codeOf(error) !== "EPIPE" ? reject(invalid(`Cannot write to stdout: ${error.message}`)) : resolve();
    try {
      process.stdout.on("error", onWritten).write(`${text}\n`, onWritten);
    } catch (error) {
      onWritten(error as Error);
    }
  });
}
