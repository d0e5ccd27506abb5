// `npm run bench [-- HOST… tiny resnet import frames tensors manager overload remote server onnxruntime backends BACKEND…]`: prints each measure beside its goal. docs/performance.md has the method.
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { cpus } from "node:os";
import { join } from "node:path";
import { resnet18 } from "../examples/support/resnet18.ts";
import { HOSTS, type Host, root } from "../scripts/hosts.ts";
import { backends } from "./backends.ts";
import { frames, tensors } from "./images.ts";
import { manager, overload } from "./manager.ts";
import type { Job } from "./measure.ts";
import { tinyModel } from "./models.ts";
import { onnxruntime } from "./onnxruntime.ts";
import { remote } from "./remote.ts";
import { chosen, compileLoop, measured, output, report, scratch } from "./report.ts";
import type { Samples } from "./rounds.ts";
import { server } from "./server.ts";
import { median, pairedRatio } from "./statistics.ts";

const IMPORT_ROUNDS = 40;
process.env.ORT_DISABLE_TELEMETRY = "1";

function measure(host: Host, job: Omit<Job, "loop">): Samples {
  return measured(host, "measure", JSON.stringify({ ...job, loop: compileLoop("onnx") }));
}

function tiny(host: Host): void {
  const model = join(scratch, "relu.onnx");
  writeFileSync(model, tinyModel());
  const samples = measure(host, { model, rounds: 80, calls: 5000, gaps: false });
  const time = (name: string) => `${(median(samples[name]) * 1000).toFixed(2).padStart(6)} µs`;
  const rates =
    host.name === "node" ? { invokeSync: 2, runSync: 1.3, run: 1 } : { invokeSync: 4.5, runSync: 2.5, run: 1.5 };
  report("tiny, C loop", time("c"));
  report("tiny, onnxruntime-node", time("peer"));
  const overhead = pairedRatio(samples.invokeSync, samples.c, 3);
  report(
    "tiny, invokeSync",
    `${time("invokeSync")}, ${overhead.text} the C loop's time`,
    host.name === "node" ? undefined : ["≤ 1.15×", overhead.value <= 1.15],
  );
  for (const [name, goal] of Object.entries(rates)) {
    const rate = pairedRatio(samples.peer, samples[name], 2);
    report(`tiny, ${name}`, `${time(name)}, ${rate.text} the peer's rate`, [`≥ ${goal}×`, rate.value >= goal]);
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

output(["node", "scripts/setup.js", "bench", "--ignore-scripts"]);
output(["node", "scripts/build.ts"]);
// The shim is compiled here, so that no measurement pays for it.
output(["node", "src/cli/main.ts", "backends", "onnx"]);

const parts = {
  tiny,
  resnet,
  import: importing,
  backends,
  frames,
  tensors,
  manager,
  overload,
  remote,
  server,
  onnxruntime,
};
console.log(`${cpus().length} × ${cpus()[0].model}`);
for (const name of chosen(HOSTS.map((host) => host.name))) {
  const host = HOSTS.find((candidate) => candidate.name === name) as Host;
  console.log(`\n${name} ${output([host.run[0], "--version"]).match(/\d[\d.]+/)}`);
  for (const part of chosen(Object.keys(parts) as (keyof typeof parts)[])) await parts[part](host);
}
