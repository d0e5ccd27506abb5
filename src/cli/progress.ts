// Shows downloads on stderr.
import { hidesProgress } from "../api/model/hub/settings.ts";
import type { Progress } from "../api/model/progress.ts";
import { writeToStderr } from "../base/stderr.ts";
import { printable } from "./command.ts";

const BAR_WIDTH = 24;
/** A smaller file is here before a bar could be read. */
const SMALLEST_SHOWN = 1e6;
/** With no total, a step is this share of as many bytes. */
const NOMINAL_SIZE = 1e8;
const CLEAR_LINE = "\x1b[2K";

/** This is the step that was last shown of each file that is arriving. */
const shown = new Map<string, number>();

const megabytes = (bytes: number) => (bytes / 1e6).toFixed(1);

function amountOf({ loaded, total }: Progress): string {
  if (total === undefined) return `${megabytes(loaded)} MB`;
  const bar = "█".repeat(Math.floor((BAR_WIDTH * loaded) / total)).padEnd(BAR_WIDTH, "░");
  return `${bar} ${megabytes(loaded)} of ${megabytes(total)} MB`;
}

/** Redraws one line on a terminal, and elsewhere prints one for each quarter. */
export function showProgress(progress: Progress): void {
  const { file, loaded, total } = progress;
  if ((total ?? loaded) < SMALLEST_SHOWN || hidesProgress()) return;
  const { isTTY, columns } = process.stderr;
  const isDone = loaded === total;
  const step = Math.floor(((isTTY ? 200 : 4) * loaded) / (total ?? NOMINAL_SIZE));
  if (step === shown.get(file) && !isDone) return;
  if (isDone) shown.delete(file);
  else shown.set(file, step);
  const [amount, name] = [amountOf(progress), printable(file)];
  // A line that wraps cannot be redrawn.
  const room = isTTY ? Math.max((columns || 80) - amount.length - 3, 2) : Infinity;
  const line = `${amount}  ${name.length > room ? `…${name.slice(1 - room)}` : name}`;
  writeToStderr(isTTY ? `${CLEAR_LINE}${line}${isDone ? "\n" : "\r"}` : `${line}\n`);
}
