// `npm run bench [-- WORD…]`: prints each measure beside its goal. docs/performance.md has the words and the method.
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { cpus } from "node:os";
import { join } from "node:path";
import { ALL_HOSTS, HOSTS, type Host, NODE_26, root } from "../scripts/hosts.ts";
import { resnet18 } from "../src/cli/samples/resnet18.ts";
import { fetchAsset } from "../test/support/fetch-assets.ts";
import { BACKEND_WORDS, backends } from "./backends.ts";
import { DECODING_WORDS, decoding } from "./decoding.ts";
import { detect } from "./detect.ts";
import { frames, tensors } from "./images.ts";
import { manager, overload } from "./manager.ts";
import type { Job } from "./measure.ts";
import { tinyModel } from "./models.ts";
import { onnxruntime } from "./onnxruntime.ts";
import { REAL_WORDS, real } from "./real.ts";
import { remote } from "./remote.ts";
import { chosen, compileLoop, measured, output, ROUNDS_WORD, report, roundsOr, scratch } from "./report.ts";
import type { Samples } from "./rounds.ts";
import { server } from "./server.ts";
import { median, pairedRatio, type Ratio } from "./statistics.ts";
import { boldUnless, type Goal, judge, printTables, setCell, titleOf } from "./tables.ts";
import { wine } from "./wine.ts";

const IMPORT_ROUNDS = 40;
process.env.ORT_DISABLE_TELEMETRY = "1";

function measure(host: Host, job: Omit<Job, "loop">): Samples {
  return measured(host, "measure", JSON.stringify({ ...job, loop: compileLoop("onnx") }));
}

const versionOf = (host: Host) => String(output([host.run[0], "--version"]).match(/\d[\d.]+/));

function tiny(host: Host): void {
  const model = join(scratch, "relu.onnx");
  writeFileSync(model, tinyModel());
  const samples = measure(host, { model, rounds: roundsOr(80), calls: 5000, gaps: false });
  const isNode = host.name.startsWith("node");
  const time = (name: string) => `${(median(samples[name]) * 1000).toFixed(2)} µs`;
  const setRow = (row: string, text: string) => setCell("A tiny model", "Work", row, titleOf(host.name), text);

  function reportRatio(row: string, name: string, { value, text }: Ratio, goal?: Goal): void {
    const verdict = goal && judge(goal, host.name, value);
    const [ratio, margin] = text.split("×");
    report(`tiny, ${name}`, `${time(name).padStart(9)}, ${text} ${row.split(" over ")[1]}`, verdict);
    setRow(row, boldUnless(verdict?.[1] ?? true, ratio) + margin);
  }

  for (const [name, row] of Object.entries({ c: "C loop", peer: "onnxruntime-node" })) {
    report(`tiny, ${row}`, time(name).padStart(9));
    setRow(row, time(name));
  }
  const overhead = { work: "Tiny model, `invokeSync`, time over the C loop's", bound: 1.3, isCeiling: true };
  const overC = pairedRatio(samples.invokeSync, samples.c, 2);
  reportRatio("`invokeSync` over the C loop's time", "invokeSync", overC, host === NODE_26 ? overhead : undefined);
  const awaited = { work: `Tiny model, \`await run\` on ${isNode ? "Node" : "Bun and Deno"}`, bound: isNode ? 1 : 1.5 };
  for (const [name, call] of Object.entries({ invokeSync: "invokeSync", runSync: "runSync", run: "await run" })) {
    const rate = pairedRatio(samples.peer, samples[name], 2);
    reportRatio(`\`${call}\` over the peer's rate`, name, rate, name === "run" ? awaited : undefined);
  }
}

async function resnet(host: Host): Promise<void> {
  const samples = measure(host, { model: await resnet18(), rounds: 250, calls: 1, gaps: true });
  for (const name of ["c", "peer", "invokeSync", "runSync", "invoke", "run"]) {
    const ratio = pairedRatio(samples[name], samples.c, 3);
    const other = { c: "C loop", peer: "onnxruntime-node" }[name];
    const figure = `${median(samples[name]).toFixed(2).padStart(6)} ms, ${ratio.text} the C loop's time`;
    report(`ResNet, ${other ?? name}`, figure, other ? undefined : ["≤ 1.02×", ratio.value <= 1.02]);
  }
  const gaps = {
    gapIdle: "no Tenon",
    gapPeerRuns: "peer's runs",
    gapPeerLoad: "peer's loads",
    gapRuns: "runs",
    gapLoad: "loads",
    gapFirstLoad: "first load",
  };
  for (const [name, during] of Object.entries(gaps)) {
    const longest = Math.max(...samples[name]);
    const figure = `${longest.toFixed(2).padStart(6)} ms at worst, ${median(samples[name]).toFixed(2)} ms in the median round`;
    report(`timer gap, ${during}`, figure, /Idle|Peer/.test(name) ? undefined : ["< 5 ms", longest < 5]);
  }
}

function importing(host: Host): void {
  const folder = join(scratch, host.name);
  mkdirSync(join(folder, "node_modules"), { recursive: true });
  symlinkSync(root, join(folder, "node_modules", "tenon"));
  writeFileSync(join(folder, "package.json"), JSON.stringify({ type: "module", dependencies: { tenon: "*" } }));
  const importOf = (from: string) => `import { version } from "${from}"; if (!version) throw 1;`;
  // A checkout gives Bun the source, and a release gives it the build.
  const scripts = {
    empty: "",
    import: importOf("tenon"),
    ...(host.name === "bun" && { "import, the build": importOf("./node_modules/tenon/dist/mod.js") }),
  };
  const cases = Object.entries(scripts).map(([name, text], index) => {
    writeFileSync(join(folder, `${index}.js`), text);
    return { name, file: `${index}.js`, times: [] as number[] };
  });
  for (let round = 0; round < IMPORT_ROUNDS; round++) {
    for (const { file, times } of cases) {
      const start = performance.now();
      output([...host.run, file], folder);
      times.push(performance.now() - start);
    }
  }
  const [{ times: empty }, ...imports] = cases;
  for (const { name, times } of imports) {
    const extra = median(times.map((time, round) => time - empty[round]));
    const figure = `${extra.toFixed(2).padStart(6)} ms on top of an empty script's ${median(empty).toFixed(1)} ms`;
    const goal = host.name === "bun" && name === "import" ? 25 : 15;
    report(name, figure, [`< ${goal} ms`, extra < goal]);
  }
}

const parts = {
  real,
  decoding,
  tiny,
  resnet,
  import: importing,
  backends,
  frames,
  detect,
  tensors,
  manager,
  overload,
  remote,
  server,
  onnxruntime,
  wine,
};
type Part = keyof typeof parts;
/** Each of these chooses its part, and some of that part's rows. */
const WORDS_OF_PARTS: Partial<Record<Part, string[]>> = {
  real: REAL_WORDS,
  decoding: DECODING_WORDS,
  backends: BACKEND_WORDS,
};

const words = process.argv.slice(2);
const [hostNames, partNames] = [ALL_HOSTS.map(({ name }) => name), Object.keys(parts) as Part[]];
const known = [...hostNames, ...partNames, ...Object.values(WORDS_OF_PARTS).flat()];
const unknown = words.find((word) => !known.includes(word) && !ROUNDS_WORD.test(word));
if (unknown) {
  console.error(`The benchmark has no word "${unknown}". It has rounds=N, ${known.join(", ")}`);
  process.exit(2);
}
const named = partNames.filter((part) => [part, ...(WORDS_OF_PARTS[part] ?? [])].some((word) => words.includes(word)));
/** Wine is set up only on Debian for x64, so that part must be named. */
const chosenParts = named.length > 0 ? named : partNames.filter((part) => part !== "wine");
/** Node 26 has a goal only for the tiny model, so it runs other parts only if it is named. */
const partsFor = (host: Host) =>
  chosenParts.filter((part) => host !== NODE_26 || part === "tiny" || words.includes(host.name));
const hosts = ALL_HOSTS.filter((host) => chosen(hostNames).includes(host.name) && partsFor(host).length > 0);
if (hosts.includes(NODE_26)) await fetchAsset("node26");

if (chosenParts.some((part) => part !== "wine")) output(["node", "scripts/setup.js", "bench", "--ignore-scripts"]);
// Bun runs the source.
if (hosts.some(({ name }) => name !== "bun") || chosenParts.includes("import"))
  output([join(root, "node_modules/.bin/tsup")]);
// The shim is compiled here, so that no measurement pays for it.
output([...HOSTS[0].run, "src/cli/main.ts", "backends", "onnx"]);

console.log(`${cpus().length} × ${cpus()[0].model}`);
try {
  for (const host of hosts) {
    console.log(`\n${host.name} ${versionOf(host)}`);
    for (const part of partsFor(host)) await parts[part](host);
  }
} finally {
  printTables();
}
