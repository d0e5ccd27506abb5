// `node bench/chart.ts`: draws docs/performance.svg from the tables of docs/performance.md, where the figures stand.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { root } from "../scripts/hosts.ts";
import { REAL_MODELS } from "./real-models.ts";

export const CHART: string = join(root, "docs/performance.svg");

/** A bar's figures stand in a row of the first table under a heading, in each host's column that ends with `suffix`. */
interface Bar {
  readonly label: string;
  readonly peer: string;
  readonly heading: string;
  readonly row: string;
  readonly suffix?: string;
}

const PEER = "onnxruntime-node";
const BARS: readonly Bar[] = [
  ...Object.values(REAL_MODELS).map(({ title }) => ({
    label: title,
    peer: PEER,
    heading: "Default threads",
    row: title,
    suffix: ", `run`",
  })),
  { label: "Silero VAD with state", peer: PEER, heading: "With state", row: "Default threads" },
  { label: "Tuned, the geometric mean", peer: PEER, heading: "Tuned", row: "Geometric mean" },
  ...["32", "1,024", "4,000"].map((length) => ({
    label: `SmolLM2 at ${length} tokens`,
    peer: "transformers.js",
    heading: "Decoding",
    row: `\`generate\` at ${length} tokens, over transformers.js`,
  })),
];
const HOSTS = { Bun: "#e69f00", Deno: "#0072b2", Node: "#009e73" };
const [WIDTH, LEFT, TOP, BAR, GAP] = [740, 230, 44, 13, 14];

/** A host that was not measured has NaN. */
function figuresOf(page: string, { heading, row, suffix = "" }: Bar): number[] {
  const section = page.split(/^#+ /m).find((text) => text.startsWith(`${heading}\n`)) ?? "";
  const lines = section.split("\n").filter((line) => line.startsWith("|"));
  const [head, ...rows] = lines.map((line) => line.split("|").map((cell) => cell.trim()));
  const cells = rows.find(([, name]) => name === row);
  if (!cells) throw new Error(`The page has no row "${row}" under "${heading}"`);
  return Object.keys(HOSTS).map((host) => Number.parseFloat(cells[head.indexOf(host + suffix)]?.replaceAll("*", "")));
}

export function drawChart(): string {
  const page = readFileSync(join(root, "docs/performance.md"), "utf8");
  const rates = BARS.map((bar) => figuresOf(page, bar));
  const scale = (WIDTH - LEFT - 50) / Math.max(...rates.flat().filter(Number.isFinite));
  const xOf = (rate: number) => Math.round(LEFT + rate * scale);
  const bottom = TOP + BARS.length * (3 * BAR + GAP);
  const text = (x: number, y: number, words: string, more = "") => `<text x="${x}" y="${y}"${more}>${words}</text>`;
  const box = (x: number, y: number, width: number, fill: string) =>
    `<rect x="${x}" y="${y}" width="${width}" height="${BAR - 2}" fill="${fill}"/>`;
  const groups = BARS.flatMap(({ label, peer }, at) => {
    const top = TOP + at * (3 * BAR + GAP);
    return [
      text(LEFT - 10, top + 16, label, ' text-anchor="end" font-size="13"'),
      text(LEFT - 10, top + 31, `against ${peer}`, ' text-anchor="end" fill="#666"'),
      ...Object.values(HOSTS).flatMap((colour, host) => {
        const [rate, y] = [rates[at][host], top + host * BAR];
        if (Number.isNaN(rate)) return [];
        return [
          box(LEFT, y, xOf(rate) - LEFT, colour),
          text(xOf(Math.max(rate, 1)) + 5, y + 10, `${rate.toFixed(rate < 2 ? 2 : 1)}×`),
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
