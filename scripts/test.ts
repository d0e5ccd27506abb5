// `npm test [-- HOST… WORD…]`: runs the suite on each host with that host's own runner. A word picks test files.
// With TENON_TEST_NO_SKIPS set, a skipped test fails the run, unless it only needs TNN, which has no package.
import { spawnSync } from "node:child_process";
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fetchAssets } from "../test/support/fetch-assets.ts";
import { HOSTS, type Host, root } from "./hosts.ts";

const TEST_TIMEOUT_MS = 300_000;
const HOST_TIMEOUT_MS = 900_000;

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

function runOn({ name, run: [binary] }: Host, files: string[], scratch: string): Result[] {
  const report = join(scratch, `${name}.xml`);
  const options = { cwd: root, timeout: HOST_TIMEOUT_MS, env: { ...process.env, TMPDIR: scratch } };
  const { status, signal } = spawnSync(binary, [...ARGUMENTS[name](report), ...files], {
    ...options,
    stdio: ["ignore", 1, 1],
  });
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
const files = readdirSync(join(root, "test"))
  .filter((file) => file.endsWith(".test.ts") && (words.length === 0 || words.some((word) => file.includes(word))))
  .map((file) => `./test/${file}`);
if (files.length === 0) throw new Error(`No test file matches ${words.join(" or ")}`);

process.env.ORT_DISABLE_TELEMETRY = "1";
await fetchAssets();
const scratch = mkdtempSync(join(tmpdir(), "tenon-test-"));
// Hundreds of child processes would otherwise each strip the source's types.
process.env.NODE_COMPILE_CACHE = join(scratch, "compile-cache");
const all: Result[] = [];
for (const host of named.length > 0 ? named : HOSTS) {
  const start = performance.now();
  console.log(`\n── ${host.name} ──`);
  const results = runOn(host, files, scratch);
  console.log(`On ${host.name}, in ${Math.round((performance.now() - start) / 1000)} s: ${summarise(results)}.`);
  all.push(...results);
}
rmSync(scratch, { recursive: true, force: true });

console.log(`\n${summarise(all)}`);
const hasAvoidableSkip = skippedNames.some((name) => !name.endsWith("(needs tnn)"));
process.exitCode = all.includes("failed") || (process.env.TENON_TEST_NO_SKIPS && hasAvoidableSkip) ? 1 : 0;
