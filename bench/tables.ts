// Collects figures as they are measured, and prints them at the end as the Markdown tables of docs/performance.md.
import type { Costs } from "./apart.ts";
import { report } from "./report.ts";
import { pairedRatio } from "./statistics.ts";

/** Each table has its corner's text, and its cells by row and then by column. */
const tables = new Map<string, { corner: string; rows: Map<string, Map<string, string>> }>();

export function setCell(title: string, corner: string, row: string, column: string, text: string): void {
  const table = tables.get(title) ?? { corner, rows: new Map() };
  tables.set(title, table);
  table.rows.set(row, (table.rows.get(row) ?? new Map()).set(column, text));
}

/** A goal of the headline, which a host meets if every figure that counts towards it does. */
export interface Goal {
  readonly work: string;
  readonly bound: number;
  /** The bound is the most that a figure may be, and not the least. */
  readonly isCeiling?: boolean;
}

const figures = new Map<string, { value: number; met: boolean }[]>();

export const titleOf = (host: string): string => host[0].toUpperCase() + host.slice(1).replace(/\d/, " $&");
export const boldUnless = (met: boolean, text: string): string => (met ? text : `**${text}**`);

/** Counts a figure towards a goal, and gives the verdict as `report` takes it. A wrong answer meets no goal. */
export function judge(goal: Goal, host: string, value: number, isRight = true): [text: string, met: boolean] {
  const bound = `${goal.isCeiling ? "≤" : "≥"} ${goal.bound}`;
  const met = isRight && (goal.isCeiling ? value <= goal.bound : value >= goal.bound);
  const all = [...(figures.get(host + goal.work) ?? []), { value, met }];
  figures.set(host + goal.work, all);
  const values = all.map((figure) => figure.value);
  const range = [...new Set([Math.min(...values), Math.max(...values)].map((end) => end.toFixed(2)))].join(" to ");
  const missed = all.filter((figure) => !figure.met).length;
  const verdict = missed === 0 ? "met" : all.length === 1 ? "missed" : `${missed} of ${all.length} missed`;
  setCell("Goals", "Work", goal.work, "Goal", bound);
  setCell("Goals", "Work", goal.work, titleOf(host), `${boldUnless(missed === 0, range)}, ${verdict}`);
  if (!isRight) process.exitCode = 1;
  return [`${bound}×${isRight ? "" : ", with a WRONG ANSWER"}`, met];
}

const milliseconds = (time: number) => (time < 100 ? time.toPrecision(3) : time.toFixed(0));
const costsText = ({ wall, cpu, peak }: Costs) =>
  `${milliseconds(wall).padStart(6)} ms, CPU ${milliseconds(cpu).padStart(6)}, ${peak.toFixed(0).padStart(4)} MB`;

export function reportCosts(work: string, costs: Costs): void {
  report(work, costsText(costs));
}

/** Reports a contender's rate over a peer's, and gives that with the text of its cell. */
export function reportRate(
  work: string,
  { own, peer, isRight }: { own: Costs; peer: Costs; isRight: boolean },
  goal: Goal,
  host: string,
): { rate: number; cell: string } {
  const { value, text } = pairedRatio(peer.times, own.times, 2);
  const verdict = judge(goal, host, value, isRight);
  report(work, `${costsText(own)}, ${text}`, verdict);
  const [rate, margin] = text.split("×");
  return { rate: value, cell: isRight ? boldUnless(verdict[1], rate) + margin : "**wrong answer**" };
}

/** Adds a row that has each contender's costs side by side. */
export function setCosts(title: string, corner: string, row: string, costs: readonly Costs[]): void {
  const columns = {
    "Wall time, ms": ({ wall }: Costs) => milliseconds(wall),
    "CPU time, ms": ({ cpu }: Costs) => milliseconds(cpu),
    "Peak memory, MB": ({ peak }: Costs) => peak.toFixed(0),
  };
  for (const [column, show] of Object.entries(columns))
    setCell(title, corner, row, column, costs.map(show).join(" / "));
}

export function printTables(): void {
  const rankOf = (title: string) => (title.startsWith("Costs") ? 0 : title === "Goals" ? 2 : 1);
  for (const [title, { corner, rows }] of [...tables].sort(([a], [b]) => rankOf(a) - rankOf(b))) {
    const columns = [...new Set([...rows.values()].flatMap((row) => [...row.keys()]))];
    const body = [...rows].map(([name, row]) => [name, ...columns.map((column) => row.get(column) ?? "")]);
    const head = [corner, ...columns];
    const widths = head.map((_, at) => Math.max(3, ...[head, ...body].map((cells) => cells[at].length)));
    const lines = [head, widths.map((width) => "-".repeat(width)), ...body].map(
      (cells) => `| ${cells.map((cell, at) => cell.padEnd(widths[at])).join(" | ")} |`,
    );
    console.log(`\n### ${title}\n\n${lines.join("\n")}`);
  }
}
