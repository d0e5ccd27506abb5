// `npm test [-- --full] [HOST…] [WORD…]`: runs the tests, as docs/development.md describes.
// With TENON_TEST_NO_SKIPS set, a skipped test fails the run, unless it only needs TNN, which has no package.
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { availableParallelism, tmpdir } from "node:os";
import { join } from "node:path";
import { messageOf } from "../src/base/error.ts";
import { runTask } from "../src/base/task.ts";
import { compileOnce, LAUNCHER, NNRT_DELEGATE } from "../src/ffi/compile.ts";
import { hasModule } from "../src/ffi/platforms.ts";
import { hasDouble, isPresent } from "../test/support/assets.ts";
import { fetchAssetsFor, installBackends } from "../test/support/fetch-assets.ts";
import { ALL_HOSTS, type Host, NODE_26 } from "./hosts.ts";
import {
  type Choice,
  choose,
  filesOf,
  LESS_EFFORT,
  pathOf,
  type Request,
  readRequest,
  type Test,
  whyNotHere,
} from "./test-choice.ts";
import { type Result, runFile } from "./test-runners.ts";

/** There is one more than the cores, since many tests wait for a timer. */
const RUNNERS = Math.min(availableParallelism() + 1, 5);

interface Entry extends Result {
  readonly host: Host;
  readonly file: string;
}

async function inParallel<T>(items: readonly T[], action: (item: T) => Promise<unknown>): Promise<void> {
  const rest = items.values();
  const work = async () => {
    for (const item of rest) await action(item);
  };
  await Promise.all(Array.from({ length: RUNNERS }, work));
}

/** The runners would otherwise each compile their own. */
const compile = (modules: readonly (string | undefined)[]) =>
  inParallel(
    modules.filter((module) => hasModule(module)),
    (module) => runTask(compileOnce(module)),
  );

function modulesFor(tests: readonly Test[]): string[] {
  const backends = [...new Set(tests.flatMap((test) => test.backends))];
  const usable = backends.filter((name) => hasDouble(name) || isPresent(name));
  return usable.includes("tflite") ? [...usable, NNRT_DELEGATE] : usable;
}

function tally(results: readonly Result[]): string {
  const countOf = (kind: string) => `${results.filter(({ outcome }) => outcome === kind).length} ${kind}`;
  return ["passed", "failed", "skipped"].map(countOf).join(", ");
}

/** A runner's output is printed only if it fails, but for the lines that start with "Note: ". */
async function run({ file, tests, env }: Choice, host: Host): Promise<Entry[]> {
  if (host === NODE_26 && !isPresent("node26")) return [{ name: "all (needs node26)", outcome: "skipped", host, file }];
  const isLater = host !== (request.hosts[0] ?? ALL_HOSTS[0]);
  const effort = {
    ...((request.isQuick || isLater) && { TENON_TEST_EFFORT: LESS_EFFORT }),
    ...(isLater && { TENON_TEST_LATER_HOST: "1" }),
  };
  const expected = tests.filter(({ isForOneHost }) => !(isForOneHost && isLater)).length;
  const start = performance.now();
  const { results, output } = await runFile(host, pathOf(file), { ...effort, ...process.env, ...env }, scratch);
  const hasFailure = () => results.some(({ outcome }) => outcome === "failed");
  if (!hasFailure() && results.length !== expected)
    results.push({ name: `the runner reported ${results.length} of ${expected} tests`, outcome: "failed" });
  const seconds = ((performance.now() - start) / 1000).toFixed(1);
  console.log(`${hasFailure() ? "FAIL" : "ok  "} ${host.name.padEnd(6)} ${file}: ${tally(results)} (${seconds} s)`);
  for (const text of hasFailure() ? [output] : (output.match(/^Note: .*/gm) ?? [])) console.log(text);
  return results.map((result) => ({ ...result, host, file }));
}

function summarise(entries: readonly Entry[]): void {
  console.log();
  for (const kind of ["skipped", "failed"])
    for (const { outcome, host, file, name } of entries)
      if (outcome === kind) console.log(`${kind.toUpperCase()} on ${host.name}, in ${file}: ${name}`);
  for (const host of ALL_HOSTS) {
    const own = entries.filter((entry) => entry.host === host);
    if (own.length > 0) console.log(`On ${host.name}: ${tally(own)}.`);
  }
  console.log(`\n${tally(entries)}`);
}

function describeFullRun(leftOut: readonly Test[]): string {
  return `
This was the quick run, which uses only ONNX Runtime. The long tests ran on one host, with a quarter of their repetitions.
It left out ${leftOut.length} tests: the other vendors' libraries, real models, random graphs, the peers, Node 26 and the slowest.
  npm test -- --full    runs them too, on the backends that are installed. It first fetches up to 4 GB
  npm test -- openvino  installs one backend, and runs all of its tests
  .ci/run               installs every backend, and adds the lints, the sanitisers, NEON and the install check`;
}

let request: Request;
try {
  request = readRequest(process.argv.slice(2));
} catch (error) {
  console.error(`${messageOf(error)}\nusage: npm test -- [--full] [HOST…] [WORD…]`);
  process.exit(2);
}

const scratch = mkdtempSync(join(realpathSync.native(tmpdir()), "tenon-test-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));
process.env.ORT_DISABLE_TELEMETRY = "1";
// Hundreds of child processes would otherwise each strip the source's types.
process.env.NODE_COMPILE_CACHE = join(scratch, "compile-cache");

await compile([undefined, "onnx", LAUNCHER]);
await installBackends(["onnx", ...request.backends]);
const choices = choose(request, scratch);
const tests = choices.flatMap((choice) => choice.tests);
await fetchAssetsFor(tests);
await compile(modulesFor(tests));

const chosen = choices.filter((choice) => choice.tests.length > 0);
if (chosen.some(({ hosts }) => hosts.includes(NODE_26))) await fetchAssetsFor([{ needs: ["node26"], backends: [] }]);
const entries = filesOf(request).flatMap((file): Entry[] => {
  const reason = whyNotHere(file);
  return reason ? [{ name: `all (${reason})`, outcome: "skipped", host: request.hosts[0] ?? ALL_HOSTS[0], file }] : [];
});
console.log(`Running ${tests.length} tests from ${new Set(chosen.map(({ file }) => file)).size} files`);
await inParallel(
  chosen.flatMap((choice) => choice.hosts.map((host) => ({ choice, host }))),
  async ({ choice, host }) => entries.push(...(await run(choice, host))),
);
summarise(entries);
if (request.isQuick) console.log(describeFullRun(choices.flatMap((choice) => choice.leftOut)));

const isAvoidableSkip = ({ outcome, name }: Result) => outcome === "skipped" && !name.endsWith("(needs tnn)");
const hasFailed = entries.some(({ outcome }) => outcome === "failed");
process.exitCode = hasFailed || (process.env.TENON_TEST_NO_SKIPS && entries.some(isAvoidableSkip)) ? 1 : 0;
