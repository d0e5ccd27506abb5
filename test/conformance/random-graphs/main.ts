// usage: main.ts TARGET… [--seeds N] [--from SEED] [--keep FOLDER] [--all]
// Prints each fault, and with --all each graph that does not agree. Those are kept, each in a folder of its own.
import { copyFileSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { parseArgs } from "node:util";
import { fetchAsset } from "../../support/fetch-assets.ts";
import { valuesOf } from "../zoo/answers.ts";
import { compareSeeds, summarise } from "./compare.ts";
import { listing } from "./generate.ts";
import { assetsOf, TARGETS } from "./targets.ts";

const SEEDS_AT_ONCE = 50;

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    seeds: { type: "string", default: "100" },
    from: { type: "string", default: "0" },
    keep: { type: "string", default: join(tmpdir(), "tenon-random-graphs") },
    all: { type: "boolean" },
  },
});
const [count, from] = [Number(values.seeds), Number(values.from)];
if (!(count > 0) || !Number.isInteger(from)) throw new Error("--seeds and --from take whole numbers");
if (positionals.length === 0 || positionals.some((name) => !(name in TARGETS)))
  throw new Error(`Name one or more of ${Object.keys(TARGETS).join(", ")}`);

/** Keeps the files, the graph in words, and each step's feeds with what ONNX Runtime, Tenon and the vendor gave. */
function keep(folder, { graph, files = [], runs, ours, theirs, verdict, reason }) {
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  copyFileSync(graph.onnx, join(folder, "source.onnx"));
  for (const file of files) copyFileSync(file, join(folder, basename(file).replace(/^-?\d+/, "model")));
  writeFileSync(join(folder, "graph.txt"), `${verdict}: ${reason}\n\n${listing(graph)}\n`);
  const steps = graph.steps.map(({ outputs }, at) => ({
    feeds: runs?.[at],
    onnxRuntime: outputs ?? "refused",
    tenon: ours?.runs?.[at] ?? ours,
    vendor: theirs?.[at],
  }));
  const readable = (_, value) => (value?.dtype ? { ...value, data: Array.from(valuesOf(value), Number) } : value);
  writeFileSync(join(folder, "steps.json"), JSON.stringify(steps, readable));
}

const scratch = mkdtempSync(join(tmpdir(), "tenon-"));
for (const name of positionals) {
  for (const asset of assetsOf(TARGETS[name])) await fetchAsset(asset);
  const verdicts = [];
  for (let done = 0; done < count; done += SEEDS_AT_ONCE) {
    const seeds = Array.from({ length: Math.min(SEEDS_AT_ONCE, count - done) }, (_, at) => from + done + at);
    for (const result of await compareSeeds(TARGETS[name], seeds, scratch)) {
      const { graph, verdict, reason } = result;
      verdicts.push({ verdict });
      if (verdict === "fault") process.exitCode = 1;
      else if (verdict === "agrees" || !values.all) continue;
      keep(join(values.keep, `${name}-${graph.seed}`), result);
      console.log(`${name}-${graph.seed} ${verdict}: ${reason.replace(/\/\S*\//g, "").slice(0, 600)}`);
    }
  }
  console.log(`Of ${count} graphs on ${name}, ${summarise(verdicts)}.`);
}
rmSync(scratch, { recursive: true });
console.log(`Any that were printed are in ${values.keep}`);
