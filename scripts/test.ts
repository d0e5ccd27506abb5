// `npm test [-- HOST… WORD…]`: runs the suite on each host with that host's own runner. A word picks test files.
// With TENON_TEST_NO_SKIPS set, a skipped test fails the run, unless it only needs TNN, which has no package.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, existsSync, mkdtempSync, openSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { availableParallelism, tmpdir } from "node:os";
import { join } from "node:path";
import { runTask } from "../src/base/task.ts";
import { compileOnce, LAUNCHER } from "../src/ffi/compile.ts";
import { fetchAssets } from "../test/support/fetch-assets.ts";
import { HOSTS, type Host, root } from "./hosts.ts";

const TEST_TIMEOUT_MS = 300_000;
const RUNNER_TIMEOUT_MS = 900_000;
/** One more than the cores, since many tests wait for a timer. */
const RUNNERS = Math.min(availableParallelism() + 1, 5);
/** Small enough that no runner is left working alone for long. */
const FILES_IN_A_SHARE = 12;
/** Most of what the long tests repeat is the same native code on every host. */
const LATER_HOSTS_EFFORT = "0.25";

const ARGUMENTS: Record<Host["name"], (report: string) => string[]> = {
  bun: (report) => [
    "test",
    `--timeout=${TEST_TIMEOUT_MS}`,
    "--only-failures",
    "--reporter=junit",
    `--reporter-outfile=${report}`,
  ],
  deno: (report) => ["test", "--allow-all", "--no-check", "--reporter=pretty", `--junit-path=${report}`],
  node: (report) => [
    "--test",
    `--test-timeout=${TEST_TIMEOUT_MS}`,
    "--test-concurrency=1",
    ...[
      "--test-reporter=dot",
      "--test-reporter-destination=stdout",
      "--test-reporter=junit",
      `--test-reporter-destination=${report}`,
    ],
  ],
};

type Result = "passed" | "failed" | "skipped";

const skippedNames: string[] = [];

/** The output is printed as the runner ends, so that two runners' never mix. */
async function runOn({ name, run: [binary] }: Host, files: string[], scratch: string): Promise<Result[]> {
  const folder = mkdtempSync(join(scratch, name));
  const [report, log] = [`${folder}.xml`, `${folder}.log`];
  const [start, output] = [performance.now(), openSync(log, "a")];
  const runner = spawn(binary, [...ARGUMENTS[name](report), ...files], {
    cwd: root,
    timeout: RUNNER_TIMEOUT_MS,
    env: { ...(name !== hosts[0].name && { TENON_TEST_EFFORT: LATER_HOSTS_EFFORT }), ...process.env, TMPDIR: folder },
    stdio: ["ignore", output, output],
  });
  const [status, signal] = await once(runner, "exit");
  closeSync(output);
  const seconds = Math.round((performance.now() - start) / 1000);
  console.log(`\n── ${name}: ${files.length} of the files, in ${seconds} s ──\n${readFileSync(log, "utf8")}`);
  const cases = existsSync(report) ? readFileSync(report, "utf8").split("<testcase ").slice(1) : [];
  const results = cases.map(
    (text): Result => (/<(failure|error)\b/.test(text) ? "failed" : /<skipped\b/.test(text) ? "skipped" : "passed"),
  );
  for (const [index, text] of cases.entries()) {
    if (results[index] !== "skipped") continue;
    skippedNames.push(/name="([^"]*)"/.exec(text)?.[1].replaceAll("&apos;", "'") ?? "");
    console.log(`SKIPPED on ${name}: ${skippedNames.at(-1)}`);
  }
  // A host can pass every test and then crash as it exits.
  if ((status !== 0 || results.length === 0) && !results.includes("failed")) {
    console.log(`FAILED: ${name} ran ${results.length} tests and ended with ${signal ?? status}`);
    results.push("failed");
  }
  return results;
}

function summarise(results: Result[]): string {
  return (["passed", "failed", "skipped"] as const)
    .map((kind) => `${results.filter((result) => result === kind).length} ${kind}`)
    .join(", ");
}

const words = process.argv.slice(2).filter((word) => !HOSTS.some(({ name }) => name === word));
const named = HOSTS.filter(({ name }) => process.argv.includes(name));
const files = readdirSync(join(root, "test"), { recursive: true, encoding: "utf8" })
  .filter((file) => file.endsWith(".test.ts") && (words.length === 0 || words.some((word) => file.includes(word))))
  .map((file) => `./test/${file}`);
if (files.length === 0) throw new Error(`No test file matches ${words.join(" or ")}`);

process.env.ORT_DISABLE_TELEMETRY = "1";
await fetchAssets();
// Here, or each runner would compile its own.
for (const module of [undefined, LAUNCHER]) await runTask(compileOnce(module));
const scratch = mkdtempSync(join(tmpdir(), "tenon-test-"));
// Hundreds of child processes would otherwise each strip the source's types.
process.env.NODE_COMPILE_CACHE = join(scratch, "compile-cache");
const hosts = named.length > 0 ? named : HOSTS;
const shareCount = Math.max(Math.ceil(files.length / FILES_IN_A_SHARE), Math.min(RUNNERS, files.length));
const shares = Array.from({ length: shareCount }, (_, share) => files.filter((_, at) => at % shareCount === share));
const jobs = shares.flatMap((share) => hosts.map((host) => ({ host, share })));
const byHost = new Map(hosts.map((host) => [host, [] as Result[]]));
console.log(`Running ${files.length} test files on ${hosts.map(({ name }) => name).join(", ")}`);
await Promise.all(
  Array.from({ length: RUNNERS }, async () => {
    for (let job = jobs.shift(); job; job = jobs.shift()) {
      const results = await runOn(job.host, job.share, scratch);
      byHost.get(job.host)?.push(...results);
    }
  }),
);
for (const [{ name }, results] of byHost) console.log(`On ${name}: ${summarise(results)}.`);
const all = [...byHost.values()].flat();
rmSync(scratch, { recursive: true, force: true });

console.log(`\n${summarise(all)}`);
const hasAvoidableSkip = skippedNames.some((name) => !name.endsWith("(needs tnn)"));
process.exitCode = all.includes("failed") || (process.env.TENON_TEST_NO_SKIPS && hasAvoidableSkip) ? 1 : 0;
