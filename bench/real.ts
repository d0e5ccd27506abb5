// Real models: `await run`, the drop-in, `state` and a tuned config, each beside onnxruntime-node.
import { join } from "node:path";
import type { Host } from "../scripts/hosts.ts";
import type { Config, Tuning } from "../src/mod.ts";
import { fetchAsset } from "../test/support/fetch-assets.ts";
import { type Costs, onOneCore, timeApart } from "./apart.ts";
import type { RealJob } from "./measure-real.ts";
import { REAL_MODELS } from "./real-models.ts";
import { chosen, measured, report, roundsOr } from "./report.ts";
import { mean } from "./statistics.ts";
import { boldUnless, type Goal, judge, reportCosts, reportRate, setCell, setCosts, titleOf } from "./tables.ts";

const [WARM_UPS, ROUNDS] = [5, 17];
/** A turn has as many calls as the peer makes in this many milliseconds. */
const TURN = 35;
/** A call of under 2 ms gets longer turns to warm up in, since JavaScript is only optimised after a thousand calls or so. */
const [SHORT_CALL, LONG_TURN] = [2, 150];
/** An answer may differ from the peer's by this much of its largest value. Tuning may choose another vendor's kernels. */
const [TOLERANCE, TUNED_TOLERANCE] = [1e-5, 1e-3];

const GOALS = {
  run: { work: "`await run`, each model", bound: 1 },
  dropIn: { work: "The drop-in, each model", bound: 1 },
  pinned: { work: "Both, held to one core", bound: 0.95 },
  state: { work: "Silero VAD with `state`", bound: 1.15 },
  tuned: { work: "Tuned, each model", bound: 1 },
  tunedMean: { work: "Tuned, the geometric mean", bound: 1.2 },
} satisfies Record<string, Goal>;

interface Entrant {
  readonly name: string;
  readonly way: RealJob["way"];
  readonly config: Config;
  readonly goal: Goal;
}

interface Setting {
  readonly title: string;
  readonly peer: Config;
  entrants(tuned: () => Config): Entrant[];
}

const usual = (config: Config): Entrant[] => [
  { name: "`run`", way: "run", config, goal: GOALS.run },
  { name: "drop-in", way: "dropIn", config, goal: GOALS.dropIn },
  { name: "`state`", way: "state", config, goal: GOALS.state },
];

const pinned = (config: Config, suffix = ""): Entrant[] => [
  { name: `\`run\`${suffix}`, way: "run", config, goal: GOALS.pinned },
  { name: `drop-in${suffix}`, way: "dropIn", config, goal: GOALS.pinned },
];

/** Each key is the word that chooses the setting. */
const SETTINGS: Record<string, Setting> = {
  single: { title: "One thread", peer: { threads: 1 }, entrants: () => usual({ threads: 1 }) },
  default: { title: "Default threads", peer: {}, entrants: () => usual({}) },
  // One thread is the peer's best on one core, so Tenon's defaults are measured against that too.
  pinned: {
    title: "One core",
    peer: { threads: 1 },
    entrants: () => [...pinned({ threads: 1 }), ...pinned({}, ", defaults")],
  },
  tuned: {
    title: "Tuned",
    peer: {},
    entrants: (tuned) => [{ name: "tuned", way: "run", config: tuned(), goal: GOALS.tuned }],
  },
};

export const REAL_WORDS: string[] = [...Object.keys(REAL_MODELS), ...Object.keys(SETTINGS)];

const tunedConfigs = new Map<string, Config>();

/** A model is tuned once, on the first host, as a user would tune it once for a machine. */
function tunedConfig(host: Host, model: string, path: string): Config {
  const known = tunedConfigs.get(model);
  if (known) return known;
  const job: RealJob = { model, path, way: "tune", config: {} };
  const { config, trials } = measured<Tuning>(host, "measure-real", JSON.stringify(job));
  for (const { config, error, agrees, difference } of trials)
    if (!agrees) report("  dropped", `${JSON.stringify(config)}: ${error?.code ?? `differs by ${difference}`}`);
  report("  chosen", JSON.stringify(config));
  const { backend = "onnx", threads } = config;
  const choices = [
    `\`${backend}\``,
    threads && `${threads} thread${threads > 1 ? "s" : ""}`,
    backend in config && "fixed shapes",
  ];
  setCell(SETTINGS.tuned.title, "Model", REAL_MODELS[model].title, "Chosen", choices.filter(Boolean).join(", "));
  tunedConfigs.set(model, config);
  return config;
}

function agrees({ answer }: Costs, { answer: wanted }: Costs, tolerance: number): boolean {
  const allowed = tolerance * wanted.reduce((largest, value) => Math.max(largest, Math.abs(value)), 0);
  return answer.length === wanted.length && wanted.every((value, at) => Math.abs(answer[at] - value) <= allowed);
}

/** Gives each entrant's rate over the peer's. */
async function race(host: Host, word: string, model: string): Promise<number[]> {
  const [setting, { title, asset, file = "", state }] = [SETTINGS[word], REAL_MODELS[model]];
  const path = join(await fetchAsset(asset), file);
  console.log(`  ${title}: ${setting.title.toLowerCase()}`);
  const entrants = setting.entrants(() => tunedConfig(host, model, path)).filter(({ way }) => state || way !== "state");
  const commands = [{ name: "peer", way: "peer" as const, config: setting.peer }, ...entrants].map(
    ({ name, way, config }) => {
      const command = [
        ...host.run,
        "bench/measure-real.ts",
        JSON.stringify({ model, path, way, config } satisfies RealJob),
      ];
      return [name, word === "pinned" ? onOneCore(command) : command];
    },
  );
  const costs = await timeApart(Object.fromEntries(commands), {
    warmUps: WARM_UPS,
    rounds: roundsOr(ROUNDS),
    callsFor: (time, isWarmUp) => Math.max(1, Math.round((isWarmUp && time < SHORT_CALL ? LONG_TURN : TURN) / time)),
  });

  const { peer } = costs;
  const hostTitle = titleOf(host.name);
  reportCosts("  onnxruntime-node", peer);
  const names = ["peer", ...entrants.map(({ name }) => name)].join(" / ");
  setCosts(`Costs: ${setting.title.toLowerCase()}`, names, `${title}, ${hostTitle}`, Object.values(costs));
  return entrants.map(({ name, way, goal }) => {
    const own = costs[name];
    const isRight = agrees(own, peer, word === "tuned" ? TUNED_TOLERANCE : TOLERANCE);
    const { rate, cell } = reportRate(`  ${name.replaceAll("`", "")}`, { own, peer, isRight }, goal, host.name);
    if (word === "tuned") setCell(setting.title, "Model", title, hostTitle, cell);
    else if (way === "state") setCell("With state", title, setting.title, hostTitle, cell);
    else if (name.endsWith("defaults"))
      setCell(`${setting.title}, default threads`, "Model", title, `${hostTitle}, ${name.split(",")[0]}`, cell);
    else setCell(setting.title, "Model", title, `${hostTitle}, ${name}`, cell);
    return rate;
  });
}

export async function real(host: Host): Promise<void> {
  const models = chosen(Object.keys(REAL_MODELS));
  for (const word of chosen(Object.keys(SETTINGS))) {
    const rates: number[] = [];
    for (const model of models) rates.push(...(await race(host, word, model)));
    // The goal is for the mean of every model.
    if (word !== "tuned" || models.length < Object.keys(REAL_MODELS).length) continue;
    const geometricMean = Math.exp(mean(rates.map(Math.log)));
    const verdict = judge(GOALS.tunedMean, host.name, geometricMean);
    report("Tuned, the geometric mean", `${geometricMean.toFixed(2)}×`, verdict);
    const cell = boldUnless(verdict[1], geometricMean.toFixed(2));
    setCell(SETTINGS.tuned.title, "Model", "Geometric mean", titleOf(host.name), cell);
  }
}
