// `node bench/chart.ts`: draws docs/performance.svg from the tables of docs/performance.md, where the figures stand.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { root } from "../scripts/hosts.ts";

export const CHART: string = join(root, "docs/performance.svg");

/** Each has a label, its peer, and how its row in the page starts. A `time` is inverted to give a rate. */
const BARS: readonly (readonly [label: string, peer: string, row: string, kind?: "time"])[] = [
  ["Tiny model, invokeSync", "onnxruntime-node", "`invokeSync`, rate over"],
  ["Tiny model, await run", "onnxruntime-node", "`await run`, rate over"],
  ["64 clients, batched", "onnxruntime-node", "64 clients, batched"],
  ["NV12 frame to 224×224", "OpenCV", "NV12 to 224×224"],
  ["Frames through a model", "sharp and onnxruntime-node", "RGB through a"],
  ["HTTP requests", "MLServer", "`tenon serve`"],
  ["ResNet-18, as a drop-in", "onnxruntime-node", "ResNet-18, one thread", "time"],
];
const HOSTS = { Bun: "#e69f00", Deno: "#0072b2", Node: "#009e73" };
const [WIDTH, LEFT, TOP, BAR, GAP] = [740, 230, 44, 13, 14];

/** The row's last three cells are the hosts'. */
function figuresOf(page: string, start: string): number[] {
  const row = page.split("\n").find((line) => line.startsWith(`| ${start}`));
  if (!row) throw new Error(`No row of the page starts with ${start}`);
  return row
    .split("|")
    .slice(-4, -1)
    .map((cell) => Number.parseFloat(cell.replaceAll("*", "")));
}

export function drawChart(): string {
  const page = readFileSync(join(root, "docs/performance.md"), "utf8");
  const rates = BARS.map(([, , row, kind]) => figuresOf(page, row).map((figure) => (kind ? 1 / figure : figure)));
  const scale = (WIDTH - LEFT - 50) / Math.max(...rates.flat());
  const xOf = (rate: number) => Math.round(LEFT + rate * scale);
  const bottom = TOP + BARS.length * (3 * BAR + GAP);
  const text = (x: number, y: number, words: string, more = "") => `<text x="${x}" y="${y}"${more}>${words}</text>`;
  const box = (x: number, y: number, width: number, fill: string) =>
    `<rect x="${x}" y="${y}" width="${width}" height="${BAR - 2}" fill="${fill}"/>`;
  const groups = BARS.flatMap(([label, peer], at) => {
    const top = TOP + at * (3 * BAR + GAP);
    return [
      text(LEFT - 10, top + 16, label, ' text-anchor="end" font-size="13"'),
      text(LEFT - 10, top + 31, `against ${peer}`, ' text-anchor="end" fill="#666"'),
      ...Object.values(HOSTS).flatMap((colour, host) => {
        const [rate, y] = [rates[at][host], top + host * BAR];
        return [
          box(LEFT, y, xOf(rate) - LEFT, colour),
          text(xOf(rate) + 5, y + 10, `${rate.toFixed(rate < 2 ? 2 : 1)}×`),
        ];
      }),
    ];
  });
  const legend = Object.entries(HOSTS).flatMap(([name, colour], at) => [
    box(WIDTH - 190 + 60 * at, 14, BAR - 2, colour),
    text(WIDTH - 175 + 60 * at, 24, name),
  ]);
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${bottom + 20}" font-family="sans-serif" font-size="11">`,
    "<title>Tenon's rate over each peer's</title>",
    `<rect width="100%" height="100%" fill="#fff"/>`,
    text(LEFT, 24, "Rate over the peer's; more is better", ' font-size="13"'),
    ...legend,
    ...groups,
    `<path d="M${xOf(1)} ${TOP - 6}V${bottom - 6}" stroke="#000" stroke-dasharray="3"/>`,
    text(xOf(1), bottom + 8, "the peer", ' text-anchor="middle"'),
    "</svg>\n",
  ].join("\n");
}

if (import.meta.main) writeFileSync(CHART, drawChart());
